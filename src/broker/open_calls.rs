//! Follows a session's calls from their verdicts, through any dialog of the agent's own, to their results.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Moment, Queue, Requester};
use crate::call::{Call, Class, Decision, Outcome, Request, RequestId, Responder, Verdict};
use crate::protocol::{Fingerprint, HookCall};

const MOST_OPEN_CALLS: usize = 64;
/// How long a person's approval also stands for the agent's dialog about the same call.
const APPROVAL_LASTS: Duration = Duration::from_secs(30);

#[derive(Debug, Serialize, Deserialize)]
pub struct OpenCall {
    pub id: RequestId,
    call_id: Option<String>,
    fingerprint: Fingerprint,
    verdict: Arc<Verdict>,
    approved_by_person_at: Option<Moment>,
    #[serde(default)]
    approved_by: Option<Responder>,
    /// It is no command, and changes nothing.
    #[serde(default)]
    is_plain_read: bool,
    #[serde(default)]
    command_hash: Option<String>,
    /// A person may have moved it to the other side of the walls since its verdict.
    #[serde(default)]
    is_confined: bool,
    /// The agent put it in a dialog, and the audit does not have the answer yet.
    pub awaits_dialog: bool,
}

/// The call that a dialog is about.
#[derive(Debug)]
pub struct EarlierCall {
    pub id: RequestId,
    pub verdict: Arc<Verdict>,
    /// A person has just approved it in cube, which answers the dialog too.
    pub just_approved: bool,
}

/// How a call that has no result yet was approved.
#[derive(Debug)]
pub struct Approval {
    pub id: RequestId,
    pub verdict: Arc<Verdict>,
    pub responder: Responder,
}

/// Newest first.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct OpenCalls(VecDeque<OpenCall>);

fn hash_of(command: &str) -> String {
    blake3::hash(command.as_bytes()).to_string()
}

impl OpenCalls {
    /// `outcome` is `None` while the call waits.
    pub fn add(
        &mut self,
        id: RequestId,
        requester: &Requester,
        call: &Call,
        verdict: &Arc<Verdict>,
        outcome: Option<&Outcome>,
    ) {
        if outcome.is_some_and(|outcome| outcome.decision == Decision::Denied) {
            return;
        }
        self.0.truncate(MOST_OPEN_CALLS);
        self.0.push_front(OpenCall {
            id,
            call_id: requester.call_id.clone(),
            fingerprint: requester.fingerprint,
            verdict: verdict.clone(),
            is_plain_read: verdict.class == Class::Read && call.shell_command().is_none(),
            command_hash: call.shell_command().map(hash_of),
            is_confined: verdict.is_confined(),
            approved_by_person_at: None,
            approved_by: outcome.filter(|outcome| outcome.decision == Decision::Approved).map(|by| by.responder),
            awaits_dialog: outcome.is_some_and(|outcome| outcome.hands_back(verdict)),
        });
    }

    pub fn note_release(&mut self, request: &Request, outcome: &Outcome, now: Moment) {
        let Some(index) = self.0.iter().position(|call| call.id == request.id) else { return };
        let call = &mut self.0[index];
        match outcome.decision {
            // An inferred "Yes" stays open to correction.
            Decision::Approved if request.dialog => call.awaits_dialog = outcome.responder == Responder::Dialog,
            Decision::Approved => {
                call.is_confined = request.verdict.is_confined();
                call.approved_by = Some(outcome.responder);
                call.approved_by_person_at = outcome.responder.is_person().then_some(now);
            }
            // It may have been answered in the pane first, as a later event will then show.
            _ if request.dialog => {}
            _ => _ = self.0.remove(index),
        }
    }

    /// Finds the call that a dialog is about. A person's approval of it answers one dialog, and no more.
    pub fn match_dialog(&mut self, fingerprint: Fingerprint, queue: &Queue, now: Moment) -> Option<EarlierCall> {
        let call = self.0.iter_mut().find(|call| call.fingerprint == fingerprint && !queue.holds(call.id))?;
        let approved_at = call.approved_by_person_at.take();
        let just_approved = approved_at.is_some_and(|at| now.since(at) < APPROVAL_LASTS);
        call.awaits_dialog = !just_approved;
        Some(EarlierCall { id: call.id, verdict: call.verdict.clone(), just_approved })
    }

    /// The approval of the newest call that this one repeats.
    pub fn approval_of(&self, repeat: &HookCall) -> Option<Approval> {
        let has_its_id = |call: &OpenCall| repeat.id.is_none() || call.call_id == repeat.id;
        let call = self.0.iter().find(|call| call.fingerprint == repeat.fingerprint && has_its_id(call))?;
        Some(Approval { id: call.id, verdict: call.verdict.clone(), responder: call.approved_by? })
    }

    /// Uses up a person's approval for a dialog that does not say which command or edit it is about. So each one that
    /// is open must have been approved by a person.
    pub fn take_approval_for_unnamed(&mut self, now: Moment) -> bool {
        let is_persons = |call: &OpenCall| call.approved_by.is_some_and(Responder::is_person);
        if !self.0.iter().all(|call| call.is_plain_read || is_persons(call)) {
            return false;
        }
        let mut approvals = self.0.iter_mut().rev().map(|call| &mut call.approved_by_person_at);
        approvals.any(|approved_at| approved_at.take().is_some_and(|at| now.since(at) < APPROVAL_LASTS))
    }

    /// Whether a command that matches no ticket could be a confined call that its agent has changed.
    pub fn may_have_changed_into(&self, command: &str) -> bool {
        let hash = Some(hash_of(command));
        let is_an_unconfined_call = self.0.iter().any(|call| !call.is_confined && call.command_hash == hash);
        !is_an_unconfined_call && self.0.iter().any(|call| call.is_confined)
    }

    pub fn has_approval_by_person(&self) -> bool {
        self.0.iter().any(|call| call.approved_by_person_at.is_some())
    }

    /// For an agent that tells of no call that it did not run.
    pub fn forget_all(&mut self) {
        self.0.clear();
    }

    /// The newest call that is in a dialog, which the user has just refused there.
    pub fn take_refused(&mut self) -> Option<OpenCall> {
        self.take(|call| call.awaits_dialog)
    }

    pub fn find(&self, call_id: &str) -> Option<(RequestId, Arc<Verdict>)> {
        let call = self.0.iter().find(|call| call.call_id.as_deref() == Some(call_id))?;
        Some((call.id, call.verdict.clone()))
    }

    pub fn take_ended(&mut self, call_id: &str) -> Option<OpenCall> {
        self.take(|call| call.call_id.as_deref() == Some(call_id))
    }

    /// A call that is still open at the end of its batch did not run. The answer to a dialog has events of its own.
    pub fn take_unrun(&mut self, call_id: &str) -> Option<OpenCall> {
        self.take(|call| !call.awaits_dialog && call.call_id.as_deref() == Some(call_id))
    }

    fn take(&mut self, is_wanted: impl Fn(&OpenCall) -> bool) -> Option<OpenCall> {
        let index = self.0.iter().position(is_wanted)?;
        self.0.remove(index)
    }
}
