//! The I/O around the broker's queue: each request's card, its previews, and the caller who waits for its release.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::task::Context;

use anyhow::{Context as _, Result};
use tokio::sync::oneshot;

use super::notifier::{self, MASKED_COLUMNS};
use super::previews::Previews;
use super::shared::Shared;
use super::undo;
use crate::broker::{Queued, Requester};
use crate::call::{Answer, Class, Decision, Request, RequestId, Settlement};
use crate::model::{Model, ModelStatus};
use crate::release::{Released, Settled};
use crate::rulebook::removal_preview;
use crate::shell::redact::mask_call;
use crate::text::clip;
use crate::ui::overlay::WaitingRequest;

/// The way to a caller that waits. It carries nothing but a [`Released`], and closes when the caller hangs up.
pub type PendingReply = oneshot::Sender<Released>;

/// Hears, on another thread, whether an answer took effect.
type AnswerReceipt = Box<dyn FnOnce(Result<()>) + Send>;

/// A call that must wait, with all that was worked out for it off the loop.
pub struct Arrival {
    pub queued: Queued,
    pub card: WaitingRequest,
    /// `None` for a caller that looks up the outcome later.
    pub reply: Option<PendingReply>,
}

pub struct Requests {
    shared: Arc<Shared>,
    /// Oldest first.
    cards: Vec<WaitingRequest>,
    replies: HashMap<RequestId, PendingReply>,
    receipts: HashMap<RequestId, AnswerReceipt>,
    previews: Previews,
    model: Model,
}

impl Requests {
    pub fn new(shared: Arc<Shared>) -> Self {
        Self {
            model: new_model(&shared),
            cards: Vec::new(),
            replies: HashMap::new(),
            receipts: HashMap::new(),
            previews: Previews::default(),
            shared,
        }
    }

    pub fn cards(&self) -> &[WaitingRequest] {
        &self.cards
    }

    /// The requests that a caller waits for.
    pub fn awaited(&self) -> impl Iterator<Item = RequestId> {
        self.replies.keys().copied()
    }

    pub fn model_status(&self) -> ModelStatus {
        self.model.status()
    }

    pub fn replace_model(&mut self) {
        self.model = new_model(&self.shared);
    }

    /// Of two dialogs that race to one request, the first is dropped here, and so left to its pane.
    pub fn hold(&mut self, card: WaitingRequest, reply: Option<PendingReply>) {
        let id = card.request.id;
        self.replies.extend(reply.map(|reply| (id, reply)));
        if self.card(id).is_none() {
            self.cards.push(card);
        }
    }

    /// Puts another host's card among these, by its age. Nothing else here is done for it.
    pub fn show_remote(&mut self, card: WaitingRequest) {
        self.take_down(card.request.id);
        let place = self.cards.iter().position(|other| other.request.asked_at > card.request.asked_at);
        self.cards.insert(place.unwrap_or(self.cards.len()), card);
    }

    pub fn take_down(&mut self, id: RequestId) {
        self.cards.retain(|card| card.request.id != id);
    }

    /// Starts on what tells the user of a request, and what helps them judge it.
    pub fn opened(&mut self, request: &Request) {
        self.changed(request);
        self.notify_of(request);
        match request.verdict.class {
            Class::Delete => {
                self.previews.add(request.id);
                self.start_preview();
            }
            Class::Exec => self.ask_model(request),
            Class::Read | Class::Create | Class::Update => {}
        }
    }

    pub fn changed(&mut self, request: &Request) {
        if let Some(card) = self.card_mut(request.id) {
            card.request = request.clone();
        }
    }

    pub fn set_background(&mut self, id: RequestId, summary: String) {
        if let Some(card) = self.card_mut(id) {
            card.background = Some(summary);
        }
    }

    /// `receipt` hears of a refusal at once, and of anything else once the answer has been committed.
    pub fn answer(&mut self, id: RequestId, answer: Answer, receipt: impl FnOnce(Result<()>) + Send + 'static) {
        if let Err(error) = self.shared.update_broker(|broker, now| broker.answer(id, answer, now)) {
            receipt(Err(error));
            return;
        }
        // The next key of the same read must not meet this card again.
        self.take_down(id);
        self.receipts.insert(id, Box::new(receipt));
    }

    /// Commits how a request ended, off the loop, and only then lets its caller hear.
    pub fn release(&mut self, mut settlement: Settlement, requester: Requester) {
        let id = settlement.request.id;
        self.take_down(id);
        let reply = self.replies.remove(&id);
        let receipt = self.receipts.remove(&id);
        if !undo::calls::needs_snapshot(&settlement) {
            return commit(&self.shared, settlement, requester, reply, receipt);
        }
        // A slow snapshot must hold up no other answer.
        self.shared.spawn(move |shared| {
            undo::calls::keep_for_approval(shared, &mut settlement, &requester);
            commit(shared, settlement, requester, reply, receipt);
        });
    }

    /// Notices callers that have stopped waiting, as when Esc ends an agent's hook.
    pub fn poll_withdrawals(&mut self, context: &mut Context) {
        for (id, reply) in &mut self.replies {
            if reply.poll_closed(context).is_ready() {
                self.shared.update_broker(|broker, now| broker.cancel(*id, "The caller stopped waiting.", now));
            }
        }
    }

    pub fn card(&self, id: RequestId) -> Option<&WaitingRequest> {
        self.cards.iter().find(|card| card.request.id == id)
    }

    fn card_mut(&mut self, id: RequestId) -> Option<&mut WaitingRequest> {
        self.cards.iter_mut().find(|card| card.request.id == id)
    }

    fn notify_of(&self, request: &Request) {
        let Some(card) = self.card(request.id) else { return };
        let pane = self.shared.read_broker(|broker| broker.queue().get(request.id).ok()?.requester.pane);
        let summary = clip(card.summary(), MASKED_COLUMNS);
        let call = request.call.clone();
        // To mask what a command writes into a secret file takes a look at the disk, which the loop must not wait for.
        let mask = move |_: &Arc<Shared>| match call.shell_command() {
            Some(_) => clip(&mask_call(&call).summary(), MASKED_COLUMNS),
            None => notifier::masked(&summary),
        };
        let title = format!("{} needs you", request.session);
        let class = request.verdict.class;
        self.shared
            .in_background(mask, move |server, summary| server.notify(pane, &title, &format!("{class} {summary}")));
    }

    fn ask_model(&self, request: &Request) {
        let Some(command) = request.call.shell_command() else { return };
        let id = request.id;
        let shared = self.shared.clone();
        let use_guess = move |guess| {
            if let Some(guess) = guess {
                shared.update_broker(|broker, _| broker.set_guess(id, guess));
            }
        };
        self.model.guess(command, Box::new(use_guess));
    }

    fn start_preview(&mut self) {
        let is_held = |id| self.cards.iter().any(|card| card.request.id == id);
        let Some(id) = self.previews.start_next(is_held) else { return };
        let verdict = self.card(id).map(|card| card.request.verdict.clone());
        let preview = move |shared: &Arc<Shared>| {
            // A fault must still give its place to the next.
            let preview = catch_unwind(AssertUnwindSafe(|| removal_preview(&*verdict?, &shared.paths)));
            let removal = preview.unwrap_or_default();
            shared.update_broker(|broker, _| broker.amend(id, |request| request.removal = removal));
        };
        self.shared.in_background(preview, |server, ()| {
            server.requests.previews.finished();
            server.requests.start_preview();
        });
    }
}

fn commit(
    shared: &Arc<Shared>,
    settlement: Settlement,
    requester: Requester,
    reply: Option<PendingReply>,
    receipt: Option<AnswerReceipt>,
) {
    let commits = &shared.commits;
    let shared = shared.clone();
    let busy = shared.activity.begin();
    commits.run(move || {
        let _busy = busy;
        let Settled { released, committed } = shared.release.settle(&settlement);
        let request = settlement.request;
        let outcome = released.outcome().clone();
        if outcome.decision == Decision::Approved && outcome.responder.is_person() && !request.dialog {
            shared.rulebook.note_approved(&request.call, &requester.caller);
        }
        shared.update_broker(|broker, now| broker.released(request, &requester, outcome, now));
        if let Some(reply) = reply {
            _ = reply.send(released);
        }
        if let Some(receipt) = receipt {
            receipt(committed.context("the answer could not be written to the audit, so the call was refused"));
        }
    });
}

fn new_model(shared: &Arc<Shared>) -> Model {
    let for_changes = shared.clone();
    let on_change = move || for_changes.post(|server| server.clients.redraw());
    Model::new(&shared.paths, &shared.config().model, Box::new(on_change))
}
