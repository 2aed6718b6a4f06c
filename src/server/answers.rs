//! Ends requests. Every answer, from wherever it comes, is committed here before its caller hears it.

use std::sync::{Arc, mpsc};

use anyhow::{Context, Result, ensure};

use super::Server;
use super::admission::Asker;
use super::chores::Chore;
use super::queue::Channel;
use super::shared::Shared;
use crate::agent::claude::hook;
use crate::call::{Action, Answer, Decision, Outcome, Request, RequestId, Responder, Scope, Suggestion};
use crate::protocol::{HookReply, ServerEvent};

impl Server {
    fn check_answer(&self, id: RequestId, answer: &Answer) -> Result<()> {
        let request = &self.queue.get(id)?.0.request;
        let by_person = answer.responder.is_person();
        ensure!(by_person || answer.approve && request.judge_may_approve(), "only a person can answer request {id}");
        let reasoned = answer.reason.is_some() || !answer.choices.is_empty() || !self.config.permissions.require_reason;
        ensure!(reasoned || !by_person, "an answer needs a reason, as `require_reason` is on");
        let lacks_choices = answer.approve && request.is_question() && answer.choices.is_empty();
        ensure!(!lacks_choices, "request {id} is a question; answer it in the pane of {}", request.session);
        Ok(())
    }

    /// `done` hears, on another thread, whether the answer took effect.
    pub(super) fn answer(&mut self, id: RequestId, answer: Answer, done: impl FnOnce(Result<()>) + Send + 'static) {
        if let Err(error) = self.check_answer(id, &answer) {
            return done(Err(error));
        }
        let decision = if answer.approve { Decision::Approved } else { Decision::Denied };
        let chosen = || answer.choices.values().cloned().collect::<Vec<_>>().join("; ");
        let outcome = Outcome::new(decision, answer.responder, answer.reason.clone().unwrap_or_else(chosen));
        self.settle(id, outcome, Some(answer), done);
    }

    /// Takes the request out of the queue at once, so that the first answer wins.
    pub(super) fn settle(
        &mut self,
        id: RequestId,
        outcome: Outcome,
        answer: Option<Answer>,
        done: impl FnOnce(Result<()>) + Send + 'static,
    ) {
        let Some((request, held)) = self.queue.remove(id) else { return done(self.queue.get(id).map(drop)) };
        self.chores.cancel(Chore::Expire(id));
        self.changed = true;
        let shared = self.shared.clone();
        self.shared.commits.run(move || {
            let took = held.since.elapsed();
            let committed = match request.dialog {
                true => shared.audit.revise(id, &outcome),
                false => shared.audit.close(id, &outcome, took),
            };
            let outcome = match &committed {
                Err(error) if outcome.decision == Decision::Approved => Outcome::new(
                    Decision::Denied,
                    Responder::System,
                    format!("its approval could not be written to the audit: {error:#}"),
                ),
                _ => outcome,
            };
            if outcome.decision == Decision::Approved && outcome.responder.is_person() && !request.dialog {
                shared.rulebook.note_approved(&request.call, &held.asker.caller);
            }
            let reply = held
                .reply
                .map(|(channel, sender)| (word(channel, &held.asker, &request, &outcome, answer.as_ref()), sender));
            let (session, recorded) = (held.asker.session, committed.is_ok());
            // The loop must know of the approval before the dialog that may follow it is raised.
            shared.post(move |server| {
                if !recorded {
                    server.history.unrecorded.push((id, outcome.clone()));
                }
                session.inspect(|&session| server.call_settled(session, &request, &outcome));
                server.announce(ServerEvent::Closed { request, outcome });
                server.history_changed();
            });
            if let Some((reply, sender)) = reply {
                _ = sender.send(reply);
            }
            done(committed.context("the answer could not be written to the audit, so the call was refused"));
        });
    }
}

fn word(channel: Channel, asker: &Asker, request: &Request, outcome: &Outcome, answer: Option<&Answer>) -> HookReply {
    let advice = request.verdict.advice_if_denied.as_deref();
    match channel {
        Channel::ToolHook => hook::pre_tool_use(outcome, advice),
        // That the pane said yes is only inferred, so it must never be what lets the call run.
        Channel::Dialog if outcome.responder == Responder::Dialog => HookReply::default(),
        Channel::Dialog => hook::permission_request(&request.call, outcome, answer, asker.mode_after_plan),
        Channel::Run => run_reply(outcome, advice),
    }
}

/// `cube run` goes ahead on code 0.
pub fn run_reply(outcome: &Outcome, advice: Option<&str>) -> HookReply {
    match outcome.decision {
        Decision::Approved | Decision::Skipped => HookReply::default(),
        _ => HookReply { code: 126, output: hook::refusal(outcome, advice) },
    }
}

/// Answers from another thread, and waits for the commit.
pub fn answer(shared: &Shared, id: RequestId, answer: Answer) -> Result<()> {
    let (sender, result) = mpsc::channel();
    shared.post(move |server| server.answer(id, answer, move |done| _ = sender.send(done)));
    result.recv().context("the server is ending")?
}

/// Saves the grants, approves the request, and then every waiting one that the grants cover.
pub fn allow_similar(
    shared: &Arc<Shared>,
    id: RequestId,
    patterns: &[Suggestion],
    scope: Scope,
    approval: Answer,
) -> Result<()> {
    ensure!(!patterns.is_empty(), "there is no pattern to allow");
    ensure!(approval.responder.is_person(), "only a person can make a grant");
    let checked = approval.clone();
    let caller = shared.ask(move |server| {
        server.check_answer(id, &checked).and_then(|()| Ok(server.queue.get(id)?.1.asker.caller.clone()))
    })??;
    shared.rulebook.grant(patterns, scope, &caller)?;
    let approved = answer(shared, id, approval);
    let waiting: Vec<_> = shared.ask(|server| {
        let held_by_cube = server.queue.iter().filter(|(request, _)| !request.dialog);
        held_by_cube.map(|(request, held)| (request.id, request.call.clone(), held.asker.caller.clone())).collect()
    })?;
    for (id, call, caller) in waiting {
        let verdict = shared.rulebook.decide(&call, &caller, &shared.config());
        if verdict.action == Action::Allow && verdict.responder == Responder::Grant {
            let outcome = Outcome::new(Decision::Approved, verdict.responder, verdict.reason);
            shared.post(move |server| server.settle(id, outcome, None, drop));
        }
    }
    approved
}
