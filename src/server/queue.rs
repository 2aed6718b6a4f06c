//! The requests that wait: how they enter the queue, what is learnt about them, and their time running out.

use std::collections::HashMap;
use std::task::Context;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use tokio::sync::oneshot;

use super::Server;
use super::admission::Asker;
use super::chores::Chore;
use crate::call::{Class, Decision, Outcome, Request, RequestId, Responder};
use crate::mux::{Activity, PaneId};
use crate::protocol::{HookReply, ServerEvent, TurnEnd};
use crate::shell::redact::mask_call;
use crate::text::mask::mask;
use crate::ui::overlay::Item;

/// What is waiting for the answer, which decides how it is worded.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Channel {
    ToolHook,
    Dialog,
    Run,
}

pub struct Held {
    pub asker: Asker,
    pub reply: Option<(Channel, oneshot::Sender<HookReply>)>,
    pub since: Instant,
}

#[derive(Default)]
pub struct Queue {
    /// Oldest first.
    pub items: Vec<Item>,
    held: HashMap<RequestId, Held>,
}

impl Queue {
    pub fn get(&self, id: RequestId) -> anyhow::Result<(&Item, &Held)> {
        let found = self.items.iter().find(|item| item.request.id == id).zip(self.held.get(&id));
        found.ok_or_else(|| anyhow::anyhow!("request {id} is not waiting: it was answered, withdrawn or timed out"))
    }

    pub fn holds(&self, id: RequestId) -> bool {
        self.held.contains_key(&id)
    }

    pub fn item_mut(&mut self, id: RequestId) -> Option<&mut Item> {
        self.items.iter_mut().find(|item| item.request.id == id)
    }

    pub fn remove(&mut self, id: RequestId) -> Option<(Request, Held)> {
        let index = self.items.iter().position(|item| item.request.id == id)?;
        Some((self.items.remove(index).request, self.held.remove(&id)?))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Request, &Held)> {
        self.items.iter().filter_map(|item| Some((&item.request, self.held.get(&item.request.id)?)))
    }

    pub fn of_session(&self, session: PaneId) -> impl Iterator<Item = (&Request, &Held)> {
        self.iter().filter(move |(_, held)| held.asker.session == Some(session))
    }
}

impl Server {
    fn tell_of_request(&mut self, request: &Request, session: Option<PaneId>, summary: &str) {
        let (class, title) = (request.verdict.class, format!("{} needs you", request.session));
        if request.call.shell_command().is_none() {
            return self.call_for_attention(session, &title, &format!("{class} {}", mask(summary)));
        }
        // To mask what a command writes into a secret file takes a look at the disk, which the loop must not wait for.
        let call = request.call.clone();
        self.in_background(
            move |_| crate::text::clip(&mask_call(&call).summary(), 2000),
            move |server, command| server.call_for_attention(session, &title, &format!("{class} {command}")),
        );
    }

    pub(super) fn enqueue(&mut self, item: Item, held: Held) {
        let (request, session) = (item.request.clone(), held.asker.session);
        let id = request.id;
        // Two dialogs about identical calls can race to one row. The first is then left to its pane.
        if let Some(first) = self.queue.held.insert(id, held) {
            return first.reply.into_iter().for_each(|(_, hook)| _ = hook.send(HookReply::default()));
        }
        let summary = crate::text::clip(item.summary(), 2000);
        self.queue.items.push(item);
        self.changed = true;
        if self.ending || session.is_some_and(|session| !self.sessions.contains_key(&session)) {
            return self.cancel(id, "Its session ended.");
        }
        self.start_clock(id);
        self.announce(ServerEvent::Opened(request.clone()));
        self.tell_of_request(&request, session, &summary);

        if request.verdict.class == Class::Delete {
            self.preview_removal(id);
        }
        if let Some(command) = request.call.shell_command().filter(|_| request.verdict.class == Class::Exec) {
            let shared = self.shared.clone();
            self.model.guess(
                command,
                Box::new(move |guess| {
                    let Some(guess) = guess else { return };
                    shared.post(move |server| {
                        server.amend(id, |request| request.guess = Some(guess.clone()));
                        server.commit(move |shared| shared.audit.set_guess(id, &guess));
                    });
                }),
            );
        }
    }

    pub(super) fn amend(&mut self, id: RequestId, change: impl FnOnce(&mut Request)) {
        let Some(item) = self.queue.item_mut(id) else { return };
        change(&mut item.request);
        let request = item.request.clone();
        self.changed = true;
        self.announce(ServerEvent::Changed(request));
    }

    /// Gives a request its full time from now. A dialog of Claude Code's has no limit.
    fn start_clock(&mut self, id: RequestId) {
        let ttl = Duration::from_secs(self.config.permissions.ttl_seconds.into());
        // The hook's own time-out must never come first.
        let ttl = ttl.min(Duration::from_secs(14 * 86_400));
        let Some(item) = self.queue.item_mut(id) else { return };
        item.request.deadline = (!item.request.dialog && !ttl.is_zero()).then(|| Timestamp::now() + ttl);
        self.chores.cancel(Chore::Expire(id));
        if item.request.deadline.is_some() {
            self.chores.schedule(Chore::Expire(id), ttl);
        }
    }

    pub(super) fn restart_clocks(&mut self) {
        for id in self.queue.held.keys().copied().collect::<Vec<_>>() {
            self.start_clock(id);
            self.amend(id, |_| {});
        }
    }

    /// Time-outs run on the steady clock. This keeps the deadlines that are shown true when the wall clock jumps.
    pub(super) fn correct_deadlines(&mut self) {
        let (now, clock) = (Instant::now(), Timestamp::now());
        for Item { request, .. } in &mut self.queue.items {
            let due = self.chores.due(Chore::Expire(request.id)).map(|due| clock + due.saturating_duration_since(now));
            if request.deadline.zip(due).is_some_and(|(shown, due)| shown.duration_since(due).abs().as_secs() >= 1) {
                request.deadline = due;
            }
        }
    }

    pub(super) fn pending(&mut self) -> Vec<Request> {
        self.correct_deadlines();
        self.queue.items.iter().map(|item| item.request.clone()).collect()
    }

    pub(super) fn expire(&mut self, id: RequestId) {
        let Ok((_, held)) = self.queue.get(id) else { return };
        let session = held.asker.session;
        self.settle(id, Outcome::new(Decision::Timeout, Responder::System, "Nobody answered in time."), None, drop);
        if let Some(session) = session {
            // The turn ends without a hook.
            self.sessions.entry(session).and_modify(|session| session.sent_text.turn_broke_off());
            self.note_activity(session, Activity::TimedOut);
            self.end_turn(session, TurnEnd::TimedOut);
        }
    }

    pub(super) fn cancel(&mut self, id: RequestId, reason: &str) {
        self.settle(id, Outcome::new(Decision::Cancelled, Responder::System, reason), None, drop);
    }

    pub(super) fn cancel_all_of(&mut self, session: PaneId, reason: &str) {
        let ids: Vec<_> = self.queue.of_session(session).map(|(request, _)| request.id).collect();
        ids.into_iter().for_each(|id| self.cancel(id, reason));
    }

    /// Notices callers that have stopped waiting: Esc in Claude Code ends the shim.
    pub(super) fn poll_withdrawals(&mut self, context: &mut Context) {
        let withdrawn =
            |(id, held): (&RequestId, &mut Held)| held.reply.as_mut()?.1.poll_closed(context).is_ready().then_some(*id);
        for id in self.queue.held.iter_mut().filter_map(withdrawn).collect::<Vec<_>>() {
            self.cancel(id, "The caller stopped waiting.");
        }
    }
}
