//! Judges a call and takes it to the exit, on the caller's thread. Only what must wait goes to the event loop.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use tokio::sync::oneshot;

use crate::audit::Entry;
use crate::broker::{EarlierCall, Moment, Queued, Requester};
use crate::call::{
    Action, Call, Decision, FileChange, FileEdit, Operation, Outcome, Preview, Request, RequestId, Responder,
    UndoForecast, Verdict,
};
use crate::config::parse;
use crate::release::Released;
use crate::server::requests::Arrival;
use crate::server::shared::Shared;
use crate::server::{confine, undo};
use crate::text::visible;
use crate::ui::diff;
use crate::ui::overlay::WaitingRequest;

/// How a call comes to the gate.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Via {
    /// From a hook or `cube run`, which waits on its connection and withdraws the call by hanging up.
    Connection,
    /// As a dialog of the agent's own.
    Dialog,
    /// From a program that looks up the outcome later.
    Api,
}

pub enum Progress {
    Released(Released),
    Waiting(RequestId, oneshot::Receiver<Released>),
}

pub struct Admission {
    pub id: RequestId,
    pub verdict: Arc<Verdict>,
    pub deadline: Option<Timestamp>,
    pub progress: Progress,
}

/// After an error the call must not run.
pub fn admit(shared: &Shared, requester: Requester, call: Arc<Call>, via: Via) -> Result<Admission> {
    let _busy = shared.activity.begin();
    let arrived = shared.now().steady;
    let config = shared.config();
    let mut verdict = shared.rulebook.decide(&call, &requester.caller, &config);
    confine::calls::make_ready(shared, &verdict, &requester.caller);
    let kept = undo::calls::keep(shared, &call, &verdict, &requester, &config);
    if let Some(kept) = &kept {
        undo::calls::weigh_loss(&mut verdict, &kept.forecast, &config);
        confine::calls::weigh_unkept(&mut verdict, kept);
    }
    let verdict = Arc::new(verdict);
    let outcome = outcome_without_a_person(&verdict, &requester, via);
    let entry = Entry {
        session: &requester.name,
        agent: requester.agent(),
        session_id: &requester.caller.session_id,
        conversation: requester.conversation.as_deref(),
        tool_use_id: requester.call_id.as_deref(),
        project: &requester.caller.project.root,
        origin: requester.origin,
        mode: requester.caller.mode,
        call: &call,
        verdict: &verdict,
        outcome: outcome.as_ref(),
        took: shared.now().steady.since(arrived),
    };
    let admitted = match shared.release.admit(&entry, &call, &verdict) {
        Ok(admitted) => admitted,
        Err(error) => {
            // So that the user is shown what is wrong with the audit.
            shared.audit_changed();
            return Err(error);
        }
    };
    let id = admitted.id;
    // A dialog can be answered in its pane, without cube. Any other call that waits is kept again when it is approved.
    let may_run_now = outcome.as_ref().map_or(via == Via::Dialog, Outcome::may_run);
    if let Some(kept) = kept.as_ref().filter(|_| may_run_now) {
        undo::calls::begin(shared, id, kept, &requester);
    }
    shared.update_broker(|broker, _| broker.classified(id, &requester, call.clone(), verdict.clone(), outcome));
    if let Some(released) = admitted.released {
        return Ok(Admission { id, verdict, deadline: None, progress: Progress::Released(released) });
    }

    let ttl = Duration::from_secs(config.permissions.ttl_seconds.into());
    let can_expire = !ttl.is_zero() && via != Via::Dialog;
    let deadline = can_expire.then(|| Timestamp::now() + ttl);
    let undo = kept.map(|kept| kept.forecast);
    let request = Request { undo, ..new_request(id, &requester, call, verdict.clone(), via) };
    let progress = queue(shared, request, requester, via, arrived);
    Ok(Admission { id, verdict, deadline, progress })
}

/// Queues a dialog about a call that is already in the audit.
pub fn relay_dialog(shared: &Shared, requester: Requester, call: Arc<Call>, earlier: EarlierCall) -> Progress {
    let undo_note = shared.audit.get(earlier.id).ok().flatten().and_then(|row| row.changes.note);
    let undo = undo_note.map(UndoForecast::Partial);
    let request = Request { undo, ..new_request(earlier.id, &requester, call, earlier.verdict, Via::Dialog) };
    queue(shared, request, requester, Via::Dialog, shared.now().steady)
}

/// `None` if the call must wait for an answer.
fn outcome_without_a_person(verdict: &Verdict, requester: &Requester, via: Via) -> Option<Outcome> {
    let decision = match verdict.action {
        Action::Deny => Decision::Denied,
        // No rule answers an agent's own dialog.
        _ if via == Via::Dialog => return None,
        Action::Allow if verdict.responder != Responder::Waiver => Decision::Approved,
        Action::Allow | Action::Pass => Decision::Skipped,
        Action::Ask => return requester.outcome_if_asked.clone(),
    };
    Some(Outcome::new(decision, verdict.responder, &verdict.reason))
}

fn new_request(id: RequestId, requester: &Requester, call: Arc<Call>, verdict: Arc<Verdict>, via: Via) -> Request {
    Request {
        id,
        remote: None,
        session: requester.name.clone(),
        agent: requester.agent(),
        project: requester.caller.project.root.clone(),
        call,
        verdict,
        dialog: via == Via::Dialog,
        asked_at: Timestamp::now(),
        // The broker starts the clock.
        deadline: None,
        guess: None,
        removal: None,
        undo: None,
        judge_note: None,
    }
}

fn queue(shared: &Shared, request: Request, requester: Requester, via: Via, arrived: Moment) -> Progress {
    let suggestions = match via {
        Via::Dialog => Vec::new(),
        Via::Connection | Via::Api => shared.rulebook.suggest(&request.call, &requester.caller, &shared.config()),
    };
    let mut wider_suggestions = Vec::new();
    if via != Via::Dialog {
        let wider = shared.rulebook.suggest_wider(&request.call, &requester.caller, &shared.config());
        wider_suggestions = if wider == suggestions { Vec::new() } else { wider };
    }
    let subagent = requester.subagent.as_ref().map(|subagent| subagent.kind.clone());
    let preview = Preview { diff: diff_of(&request.call).map(Arc::from), suggestions, wider_suggestions, subagent };
    let id = request.id;
    let (sender, release) = oneshot::channel();
    let arrival = Arrival {
        card: WaitingRequest::new(request.clone(), preview.clone()),
        queued: Queued::new(request, preview, requester, arrived),
        reply: (via != Via::Api).then_some(sender),
    };
    shared.post(|server| server.open_request(arrival));
    Progress::Waiting(id, release)
}

/// What an edit would change. If it is of several files, each has its name above it.
fn diff_of(call: &Call) -> Option<String> {
    let Operation::Edit(files) = call.operation() else { return None };
    if let [file] = &files[..] {
        return diff_of_file(file, &call.cwd);
    }
    let with_name = |file: &FileEdit| Some(format!("@ {}\n{}", visible(file.path), diff_of_file(file, &call.cwd)?));
    files.iter().map(with_name).collect()
}

fn diff_of_file(file: &FileEdit, cwd: &Path) -> Option<String> {
    if matches!(file.change, FileChange::Other | FileChange::Hunks(_)) {
        return diff::of_change(file.change, None);
    }
    match parse::read(&cwd.join(file.path)) {
        Ok(current) => diff::of_change(file.change, current.as_deref()),
        Err(_) => {
            let diff = diff::of_change(file.change, None)?;
            Some(format!("@ What the file holds now is not shown.\n{diff}"))
        }
    }
}
