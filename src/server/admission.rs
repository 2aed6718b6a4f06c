//! Judges a call and commits it to the audit, on the caller's thread. Only what must wait goes to the event loop.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use jiff::Timestamp;
use tokio::sync::oneshot;

use super::Server;
use super::queue::{Channel, Held};
use super::shared::Shared;
use crate::audit::Entry;
use crate::call::{
    Action, Call, Caller, Decision, FileChange, Operation, Origin, Outcome, PermissionMode, Request, RequestId,
    Responder, Verdict,
};
use crate::config::parse;
use crate::mux::PaneId;
use crate::project::Project;
use crate::protocol::{HookReply, Submitted};
use crate::ui::diff;
use crate::ui::overlay::Item;

#[derive(Debug, Clone)]
pub struct Asker {
    pub session: Option<PaneId>,
    pub name: String,
    pub origin: Origin,
    pub conversation: Option<String>,
    pub caller: Caller,
    pub trace: CallTrace,
    /// What becomes of a question, if there is nobody to put it to.
    pub unheard: Option<Outcome>,
    /// The mode that approving its plan puts it in.
    pub mode_after_plan: PermissionMode,
}

/// What later events know a call by.
#[derive(Debug, Clone, Default)]
pub struct CallTrace {
    pub tool_use_id: Option<String>,
    /// Of its conversation, agent, tool and input: a dialog has no id.
    pub fingerprint: u64,
    pub subagent: Option<Subagent>,
}

#[derive(Debug, Clone)]
pub struct Subagent {
    pub kind: String,
    pub transcript: Option<PathBuf>,
}

impl Asker {
    /// A caller that is not Claude Code. Its key cannot be a session's, so it shares no session's grants.
    pub fn program(name: &str, origin: Origin, cwd: &Path) -> Self {
        let caller =
            Caller { session_id: format!("{origin}:{name}").into(), project: Project::of(cwd), ..Caller::default() };
        Self {
            session: None,
            name: name.into(),
            origin,
            conversation: None,
            caller,
            trace: CallTrace::default(),
            unheard: None,
            mode_after_plan: PermissionMode::Manual,
        }
    }
}

pub type Reply = oneshot::Receiver<HookReply>;

/// Whether the call needed a person, and Claude Code's own dialog is to ask them.
pub fn is_handed_back(verdict: &Verdict, outcome: &Outcome) -> bool {
    verdict.action == Action::Ask && outcome.decision == Decision::Skipped
}

/// With a channel, a call that has to wait also gives the reply that will come.
pub fn admit(
    shared: &Arc<Shared>,
    asker: Asker,
    call: Arc<Call>,
    channel: Option<Channel>,
) -> Result<(Submitted, Option<Reply>)> {
    let started = Instant::now();
    let config = shared.config();
    let verdict = Arc::new(shared.rulebook.decide(&call, &asker.caller, &config));
    let decided = |decision| Some(Outcome::new(decision, verdict.responder, &verdict.reason));
    let outcome = match verdict.action {
        Action::Deny => decided(Decision::Denied),
        // No rule answers a dialog of Claude Code's.
        _ if channel == Some(Channel::Dialog) => None,
        Action::Allow if verdict.responder != Responder::Waiver => decided(Decision::Approved),
        Action::Allow | Action::Pass => decided(Decision::Skipped),
        Action::Ask => asker.unheard.clone(),
    };
    let recorded = shared.recover().and_then(|()| {
        shared.audit.record(&Entry {
            session: &asker.name,
            session_id: &asker.caller.session_id,
            conversation: asker.conversation.as_deref(),
            tool_use_id: asker.trace.tool_use_id.as_deref(),
            project: &asker.caller.project.root,
            origin: asker.origin,
            mode: asker.caller.mode,
            call: &call,
            verdict: &verdict,
            outcome: outcome.as_ref(),
            took: started.elapsed(),
        })
    });
    let id = recorded
        .inspect_err(|_| shared.post(Server::history_changed))
        .context("it could not be written to the audit")?;

    let ttl = Duration::from_secs(config.permissions.ttl_seconds.into());
    let deadline =
        (outcome.is_none() && !ttl.is_zero() && channel != Some(Channel::Dialog)).then(|| Timestamp::now() + ttl);
    let submitted = Submitted { id, verdict, outcome, deadline };
    let (for_asker, for_call, for_loop) = (asker.clone(), call.clone(), submitted.clone());
    shared.post(move |server| server.classified(&for_asker, for_call, for_loop));
    if submitted.outcome.is_some() {
        return Ok((submitted, None));
    }
    let (sender, reply) = oneshot::channel();
    let held = Held { asker, reply: channel.map(|channel| (channel, sender)), since: started };
    hold(shared, held, call, &submitted);
    Ok((submitted, channel.map(|_| reply)))
}

/// Queues a dialog about a call that is already in the audit.
pub fn relay_dialog(
    shared: &Arc<Shared>,
    asker: Asker,
    call: Arc<Call>,
    id: RequestId,
    verdict: Arc<Verdict>,
) -> Reply {
    let (sender, reply) = oneshot::channel();
    let held = Held { asker, reply: Some((Channel::Dialog, sender)), since: Instant::now() };
    hold(shared, held, call, &Submitted { id, verdict, outcome: None, deadline: None });
    reply
}

fn hold(shared: &Shared, held: Held, call: Arc<Call>, submitted: &Submitted) {
    let dialog = matches!(held.reply, Some((Channel::Dialog, _)));
    let diff = diff_of(&call);
    let suggestions =
        if dialog { Vec::new() } else { shared.rulebook.suggest(&call, &held.asker.caller, &shared.config()) };
    let request = Request {
        id: submitted.id,
        session: held.asker.name.clone(),
        project: held.asker.caller.project.root.clone(),
        call,
        verdict: submitted.verdict.clone(),
        dialog,
        asked_at: Timestamp::now(),
        deadline: submitted.deadline,
        guess: None,
        removal: None,
        judge_note: None,
    };
    let mut item = Item::new(request, diff, suggestions);
    item.subagent = held.asker.trace.subagent.as_ref().map(|subagent| subagent.kind.clone());
    shared.post(|server| server.enqueue(item, held));
}

fn diff_of(call: &Call) -> Option<String> {
    let Operation::Edit(files) = call.operation() else { return None };
    let [file] = files[..] else { return None };
    if file.change == FileChange::Other {
        return None;
    }
    match parse::read(&call.cwd.join(file.path)) {
        Ok(current) => diff::of_change(file.change, current.as_deref()),
        Err(_) => {
            diff::of_change(file.change, None).map(|diff| format!("@ What the file holds now is not shown.\n{diff}"))
        }
    }
}
