//! Follows a call from its verdict, through any dialog of Claude Code's own, to its result.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::super::Server;
use super::super::admission::{Asker, CallTrace, is_handed_back};
use super::super::chores::Chore;
use crate::agent::claude::hook::BatchedCall;
use crate::call::{Call, Decision, Outcome, Request, RequestId, Responder, Verdict};
use crate::mux::PaneId;
use crate::protocol::{ServerEvent, Submitted};

const MOST_OPEN_CALLS: usize = 64;
/// How long a person's approval also stands for Claude Code's dialog about the same call.
const JUST_NOW: Duration = Duration::from_secs(30);
/// A "No" ends the dialog's hook within this time of the dialog closing. A "Yes" leaves it running.
const REFUSAL_TAKES: Duration = Duration::from_millis(700);

pub struct OpenCall {
    id: RequestId,
    trace: CallTrace,
    verdict: Arc<Verdict>,
    approved_by_person_at: Option<Instant>,
    /// Claude Code put it in a dialog, and the audit does not have the answer yet.
    in_dialog: bool,
}

pub struct EarlierCall {
    pub id: RequestId,
    pub verdict: Arc<Verdict>,
    pub just_approved: bool,
}

fn in_dialog(decision: Decision) -> Outcome {
    Outcome::new(decision, Responder::Dialog, "Answered in Claude Code's own dialog.")
}

/// Keeps what cube had decided, and who decided it, in the reason.
fn refused_after(earlier: &Outcome) -> Outcome {
    let Outcome { decision, responder, reason } = earlier;
    let reason = format!("Claude Code refused it. In cube it was {decision} ({responder}). {reason}");
    Outcome::new(Decision::Denied, Responder::Agent, reason.trim_end())
}

impl Server {
    pub(in super::super) fn classified(&mut self, asker: &Asker, call: Arc<Call>, submitted: Submitted) {
        let Submitted { id, verdict, outcome, .. } = submitted;
        let may_run = outcome.as_ref().is_none_or(|outcome| outcome.decision != Decision::Denied);
        if let Some(session) = asker.session.and_then(|id| self.sessions.get_mut(&id)).filter(|_| may_run) {
            let in_dialog = outcome.as_ref().is_some_and(|outcome| is_handed_back(&verdict, outcome));
            session.calls.truncate(MOST_OPEN_CALLS);
            session.calls.push_front(OpenCall {
                id,
                trace: asker.trace.clone(),
                verdict: verdict.clone(),
                approved_by_person_at: None,
                in_dialog,
            });
        }
        self.announce(ServerEvent::Classified { id, session: asker.name.clone(), call, verdict, outcome });
        self.history_changed();
    }

    pub(in super::super) fn call_settled(&mut self, session: PaneId, request: &Request, outcome: &Outcome) {
        let Some(calls) = self.sessions.get_mut(&session).map(|session| &mut session.calls) else { return };
        let Some(index) = calls.iter().position(|call| call.id == request.id) else { return };
        match outcome.decision {
            // An inferred "Yes" stays open to correction.
            Decision::Approved if request.dialog => calls[index].in_dialog = outcome.responder == Responder::Dialog,
            Decision::Approved => calls[index].approved_by_person_at = outcome.responder.is_person().then(Instant::now),
            // It may have been answered in the pane first, as a later event will then show.
            _ if request.dialog => {}
            _ => drop(calls.remove(index)),
        }
        self.chores.schedule(Chore::Inspect(session), REFUSAL_TAKES);
    }

    /// Finds the call that a dialog is about. A person's approval of it answers one dialog, and no more.
    pub(in super::super) fn dialog_raised(&mut self, session: PaneId, fingerprint: u64) -> Option<EarlierCall> {
        let held_by_cube = |call: &OpenCall| self.queue.get(call.id).is_ok();
        let calls = &mut self.sessions.get_mut(&session)?.calls;
        let call = calls.iter_mut().find(|call| call.trace.fingerprint == fingerprint && !held_by_cube(call))?;
        let just_approved = call.approved_by_person_at.take().is_some_and(|at| at.elapsed() < JUST_NOW);
        call.in_dialog = !just_approved;
        Some(EarlierCall { id: call.id, verdict: call.verdict.clone(), just_approved })
    }

    pub(in super::super) fn dialog_showing(&mut self, id: PaneId, showing: bool) {
        let Some(session) = self.sessions.get_mut(&id) else { return };
        match (std::mem::replace(&mut session.in_dialog, showing), showing) {
            (true, false) => {
                let on_screen = self
                    .queue
                    .of_session(id)
                    .filter(|(request, held)| request.dialog && held.asker.trace.subagent.is_none());
                session.closed_dialogs.extend(on_screen.map(|(request, _)| request.id));
                self.chores.postpone(Chore::DialogClosed(id), REFUSAL_TAKES);
            }
            (_, true) => session
                .closed_dialogs
                .retain(|closed| self.queue.of_session(id).any(|(request, _)| request.id > *closed)),
            _ => {}
        }
    }

    /// The dialog left the screen, and its hook still waits: that is how a "Yes" in the pane shows.
    pub(in super::super) fn dialog_closed(&mut self, session: PaneId) {
        let closed = self.sessions.get_mut(&session).map(|session| std::mem::take(&mut session.closed_dialogs));
        for id in closed.unwrap_or_default() {
            self.settle(id, in_dialog(Decision::Approved), None, drop);
        }
    }

    pub(super) fn dialog_refused(&mut self, session: PaneId) {
        let Some(calls) = self.sessions.get_mut(&session).map(|session| &mut session.calls) else { return };
        if let Some(call) = calls.iter().position(|call| call.in_dialog).and_then(|index| calls.remove(index)) {
            self.record_dialog_answer(call.id, Decision::Denied);
        }
    }

    pub(super) fn call_ran(&mut self, session: PaneId, tool_use_id: Option<&str>, succeeded: bool) {
        let Some(calls) = self.sessions.get_mut(&session).map(|session| &mut session.calls) else { return };
        let is_it = |call: &OpenCall| tool_use_id.is_some() && call.trace.tool_use_id.as_deref() == tool_use_id;
        let Some(call) = calls.iter().position(is_it).and_then(|index| calls.remove(index)) else { return };
        if call.in_dialog {
            self.record_dialog_answer(call.id, Decision::Approved);
        }
        self.commit(move |shared| shared.audit.set_result(call.id, succeeded));
    }

    /// A call that is still open at the end of its batch has reported no result, so it did not run.
    pub(super) fn call_is_over(&mut self, session: PaneId, over: &BatchedCall) {
        let Some(calls) = self.sessions.get_mut(&session).map(|session| &mut session.calls) else { return };
        // The answer to a dialog has events of its own.
        let is_it = |call: &OpenCall| !call.in_dialog && call.trace.tool_use_id.as_ref() == Some(&over.tool_use_id);
        let Some(call) = calls.iter().position(is_it).and_then(|index| calls.remove(index)) else { return };
        let was_refused = over.was_refused();
        self.commit(move |shared| {
            let outcome = shared.audit.get(call.id)?.and_then(|row| row.outcome);
            let was_let_through =
                |outcome: &Outcome| matches!(outcome.decision, Decision::Approved | Decision::Skipped);
            let Some(outcome) = outcome.filter(was_let_through) else { return Ok(()) };
            if was_refused {
                shared.audit.revise(call.id, &refused_after(&outcome))?;
            }
            shared.audit.set_result(call.id, false)
        });
    }

    fn record_dialog_answer(&mut self, id: RequestId, decision: Decision) {
        match self.queue.get(id) {
            Ok((item, _)) if item.request.dialog => self.settle(id, in_dialog(decision), None, drop),
            // Only an answer through cube ends a request that cube holds.
            Ok(_) => {}
            Err(_) => self.commit(move |shared| shared.audit.revise(id, &in_dialog(decision))),
        }
    }
}
