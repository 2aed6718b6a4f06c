//! Takes a snapshot before a call that can write is released, and a second one when a hook says that it is over.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use crate::agent::Occasion;
use crate::broker::Requester;
use crate::call::{
    Action, Call, Decision, Operation, Origin, Outcome, RequestId, Responder, Settlement, UndoForecast, Verdict,
};
use crate::config::Config;
use crate::gate::is_from_a_pack;
use crate::project::Project;
use crate::protocol::{HookEvent, HookKind, PaneId};
use crate::server::shared::Shared;
use crate::undo::{Author, Before, Ending, Intent, new_step_id};

/// `None` for a call that undo does not follow: one that cannot write or will not run, or whose end no hook tells.
pub fn keep(shared: &Shared, call: &Call, verdict: &Verdict, requester: &Requester, config: &Config) -> Option<Before> {
    if !config.undo.enabled || requester.origin != Origin::Interactive || verdict.action == Action::Deny {
        return None;
    }
    // The command that makes the connection has a snapshot of its own.
    if matches!(call.operation(), Operation::Connect(_)) {
        return None;
    }
    let intent = Intent::of(call, verdict, &requester.caller.project.worktree)?;
    // Whatever the agent has left running must not take the blame for this call's changes.
    log_failure(shared.undo.store.end(requester.conversation.as_deref()?, Ending::MovedOn).map(drop));
    Some(shared.undo.store.before(&intent, &config.undo))
}

/// Puts a call that would destroy something for good to a person, unless their own rules or grants cover all of it.
pub fn weigh_loss(verdict: &mut Verdict, forecast: &UndoForecast, config: &Config) {
    let UndoForecast::Loss(loss) = forecast else { return };
    let is_allowed_by_name = matches!(verdict.responder, Responder::Rule | Responder::Grant);
    let is_users_choice =
        verdict.action == Action::Allow && is_allowed_by_name && !verdict.parts.iter().any(is_from_a_pack);
    if is_users_choice || !config.permissions.enabled {
        return;
    }
    if verdict.action != Action::Ask {
        verdict.stays_with_agent = verdict.action == Action::Pass;
        let reason = format!("this cannot be undone: {loss}. Apart from that: {}", verdict.reason);
        verdict.overrule(Action::Ask, Responder::System, &reason);
    }
    verdict.needs_person = true;
}

/// The call is about to be told that it may run.
pub fn begin(shared: &Shared, id: RequestId, before: &Before, requester: &Requester) {
    let step = new_step_id();
    let author = Author {
        call: id,
        session_id: requester.caller.session_id.clone(),
        conversation: requester.conversation.clone().unwrap_or_default(),
        call_id: requester.call_id.clone(),
    };
    let failure = shared.undo.store.begin(step, before, author).err();
    let failure = failure.map(|error| format!("nothing could be kept: {error:#}"));
    let note = failure.as_deref().or(before.forecast.warning());
    log_failure(shared.audit.set_step(id, step, note));
}

/// Whether a request that has ended needs [`keep_for_approval`] before it is released.
pub fn needs_snapshot(settlement: &Settlement) -> bool {
    // The step of a dialog's call has begun already, since the pane can say yes too.
    settlement.outcome.allows() && settlement.request.undo.is_some() && !settlement.request.dialog
}

/// The files may have changed while the request waited. If something can now be lost, the approval does not stand.
pub fn keep_for_approval(shared: &Shared, settlement: &mut Settlement, requester: &Requester) {
    let request = &settlement.request;
    let Some(before) = keep(shared, &request.call, &request.verdict, requester, &shared.config()) else { return };
    let was_warned = matches!(request.undo, Some(UndoForecast::Loss(_)));
    match &before.forecast {
        UndoForecast::Loss(loss) if !was_warned => {
            let reason = format!("since it was asked about, it has become impossible to undo: {loss}. Ask again");
            settlement.outcome = Outcome::new(Decision::Denied, Responder::System, reason);
        }
        _ => {
            begin(shared, request.id, &before, requester);
            if let Some(confinement) = &mut Arc::make_mut(&mut settlement.request.verdict).confinement {
                confinement.walls.unkept = before.unkept.unwrap_or_default();
            }
        }
    }
}

/// Does what one of an agent's events means for undo. Call it before the event is answered.
pub fn follow(shared: &Arc<Shared>, pane: PaneId, event: &HookEvent) {
    let conversation = &event.conversation;
    match &event.kind {
        HookKind::SessionStarted => warm_up(shared, Project::of(&event.cwd).worktree),
        HookKind::Prompted { text, is_task_news: false } => {
            // A turn can end without any event. A call that does still run will report its end, and be looked at again.
            end(shared, conversation, Ending::Everything);
            log_failure(shared.audit.add_turn(conversation, text));
        }
        HookKind::CallEnded { call, .. } => {
            let Some(id) = &call.id else { return };
            // A command that outlasts its time-out goes on in the background, and its wrapper will report the real end.
            let open = shared.read_broker(|broker| broker.open_call(pane, id));
            if !open.is_some_and(|(row, _)| shared.confine.still_runs(row)) {
                end(shared, conversation, Ending::Call(id));
            }
        }
        HookKind::BatchEnded(calls) => {
            let ids: Vec<_> = calls.iter().map(|call| call.id.as_str()).collect();
            end(shared, conversation, Ending::Batch(&ids));
        }
        HookKind::Stopped { background_tasks, background_shells, .. } => {
            let goes_on = background_tasks + background_shells > 0;
            end(shared, conversation, if goes_on { Ending::MovedOn } else { Ending::Everything });
            // The news of a finished turn says how many files it changed.
            log_failure(shared.undo.store.compare(&Project::of(&event.cwd).worktree, &shared.config().undo));
        }
        HookKind::Interrupted { refused_dialog: false } => end(shared, conversation, Ending::Interrupted),
        HookKind::Interrupted { .. } | HookKind::Failed { .. } | HookKind::SessionEnded { .. } => {
            end(shared, conversation, Ending::Everything);
        }
        HookKind::Prompted { .. } | HookKind::Call(_) | HookKind::Dialog(_) => {}
    }
}

pub fn end(shared: &Arc<Shared>, conversation: &str, ending: Ending) {
    let projects = shared.undo.store.end(conversation, ending).inspect_err(|error| tracing::warn!("{error:#}"));
    for project in projects.unwrap_or_default() {
        shared.spawn(move |shared| {
            let settings = &shared.config().undo;
            log_failure(shared.undo.store.compare(&project, settings));
            log_failure(shared.undo.store.prune_if_full(settings));
        });
    }
}

fn warm_up(shared: &Arc<Shared>, project: PathBuf) {
    if !shared.config().undo.enabled {
        return;
    }
    shared.spawn(move |shared| {
        let settings = &shared.config().undo;
        if let Err(error) = shared.undo.store.warm_up(&project, settings) {
            shared.tell(format!("{}: {error:#}", shared.paths.abbreviate(&project)));
        }
        log_failure(shared.undo.store.prune_if_full(settings));
    });
}

/// What the agent has yet to be told about undos.
pub fn take_notice(shared: &Shared, event: &HookEvent, occasion: Occasion) -> Option<String> {
    if event.subagent.is_some() {
        return None;
    }
    let is_known_to_have_one = shared.undo.to_tell.lock().remove(&event.conversation);
    // An earlier server may have left one.
    if !is_known_to_have_one && occasion != Occasion::Prompt {
        return None;
    }
    let notices = shared.undo.store.take_notices(&event.conversation).ok()?;
    (!notices.is_empty()).then(|| notices.join("\n"))
}

fn log_failure(result: Result<()>) {
    if let Err(error) = result {
        tracing::warn!("{error:#}");
    }
}
