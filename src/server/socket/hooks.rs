//! Serves the shim: hook events, reports of cost, and launches.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};

use super::admission::{self, Progress, Via};
use super::listener::OUT_OF_DESCRIPTORS;
use super::response::{Addition, Channel, Response};
use crate::agent::{self, Awaited, Invocation, Occasion};
use crate::broker::{Gating, PaneEntry, Requester};
use crate::call::{AgentKind, Confinable, Operation, SessionId, Usage};
use crate::platform::{process, tmux};
use crate::project::Project;
use crate::protocol::{HookCall, HookEvent, HookKind, Launch, PaneId};
use crate::server::panes::launch;
use crate::server::shared::Shared;
use crate::server::{confine, processes, undo};

const PANE_HAS_GONE: &str = "this session's pane is no longer in cube";
/// An agent writes its last total to the transcript as it exits, which is after its last hook.
const LAST_TOTAL_AFTER: Duration = Duration::from_secs(1);

/// `shim` is the shim's process. It is `None` for a hook that came over HTTP.
pub fn serve(shared: &Arc<Shared>, arguments: &[String], payload: &[u8], shim: Option<i32>) -> Response {
    if let Some(pid) = shim
        && let Some(flag) = arguments.iter().position(|word| word == "--launch")
    {
        let search_path = String::from_utf8_lossy(payload);
        return Response::Launch(launch_typed_agent(shared, &arguments[flag + 1..], &search_path, pid));
    }
    let key = pane_key(arguments);
    let kind = agent_behind(shared, key);
    let serve = || {
        if arguments.iter().any(|word| word == "--status-line") {
            report_usage(shared, kind, key, payload)?;
            return Ok(Response::Noted);
        }
        serve_event(shared, kind, key, payload, shim)
    };
    let served = catch_unwind(AssertUnwindSafe(serve)).unwrap_or_else(|_| Err(anyhow!("cube met a fault of its own")));
    served.unwrap_or_else(|error| refuse(shared, arguments, payload, &describe(&error)))
}

/// The response when something went wrong: a tool call is blocked, and any other event goes on.
pub fn refuse(shared: &Shared, arguments: &[String], payload: &[u8], cause: &str) -> Response {
    let kind = agent_behind(shared, pane_key(arguments));
    if agent::of(kind).is_call(payload) {
        Response::Refused(Channel::Hook(kind, Awaited::Call), cause.to_owned())
    } else {
        Response::Noted
    }
}

fn pane_key(arguments: &[String]) -> Option<&str> {
    arguments.windows(2).find(|pair| pair[0] == "--pane").map(|pair| pair[1].as_str())
}

fn describe(error: &anyhow::Error) -> String {
    let code = error.root_cause().downcast_ref().and_then(io::Error::raw_os_error);
    if code == Some(libc::EMFILE) { OUT_OF_DESCRIPTORS.into() } else { format!("{error:#}") }
}

/// A hook that names no pane was installed by `cube install`, and so is the default agent's.
fn agent_behind(shared: &Shared, key: Option<&str>) -> AgentKind {
    shared.read_broker(|broker| broker.directory().with_key(key?)?.session.agent).unwrap_or_default()
}

fn serve_event(
    shared: &Arc<Shared>,
    kind: AgentKind,
    key: Option<&str>,
    payload: &[u8],
    shim: Option<i32>,
) -> Result<Response> {
    let Some(event) = agent::read_event(agent::of(kind), payload)? else { return Ok(Response::Noted) };
    let pane = match key {
        Some(key) => {
            Some(shared.read_broker(|broker| Some(broker.directory().with_key(key)?.id)).context(PANE_HAS_GONE)?)
        }
        None => processes::pane_of_installed_hook(shared, shim, &event),
    };
    // The same event comes through the hooks of the agent's launch too, and is answered there.
    let Some(pane) = pane else { return Ok(Response::Noted) };

    look_around(shared, kind, pane, &event);
    let of_session = || {
        let here = Project::of(&event.cwd);
        shared.read_broker(|broker| broker.requester_in(pane, here))
    };
    confine::calls::follow(shared, &event, of_session);
    undo::calls::follow(shared, pane, &event);
    end_grants_with_turn(shared, pane, &event)?;
    shared.update_broker(|broker, now| broker.heard(pane, kind, &event, now));
    let notice = |occasion| {
        let text = undo::calls::take_notice(shared, &event, occasion)?;
        Some(Addition::Notice { agent: kind, occasion, text })
    };
    match &event.kind {
        HookKind::Call(call) => {
            let mut requester = requester(shared, pane, &event, call)?;
            if call.call.shell_command().is_some() {
                requester.caller.confinable = confine::calls::assess(shared, &requester.caller, shim);
            }
            let copy = confine::calls::private_copy(shared, &call.call, &requester.caller);
            let redirect = copy.map(|file| Addition::Redirect { agent: kind, call: call.call.clone(), file });
            let admission = admission::admit(shared, requester, call.call.clone(), Via::Connection)?;
            let response = Response::Call(Channel::Hook(kind, Awaited::Call), admission.progress);
            Ok(response.with(redirect).with(notice(Occasion::Call)))
        }
        HookKind::SessionStarted => {
            if let Some(Requester { caller, .. }) = of_session()
                && confine::calls::assess(shared, &caller, shim) == Confinable::Everything
            {
                confine::calls::warm_up(shared, caller);
            }
            Ok(Response::Noted)
        }
        HookKind::Prompted { .. } => Ok(Response::Noted.with(notice(Occasion::Prompt))),
        HookKind::Dialog(call) => {
            let requester = requester(shared, pane, &event, call)?;
            let channel = Channel::Hook(kind, Awaited::Dialog { mode_after_plan: requester.mode_after_plan });
            Ok(match serve_dialog(shared, pane, requester, call) {
                Ok(Some(progress)) => Response::Call(channel, progress),
                Ok(None) => Response::Noted,
                Err(error) => Response::Refused(channel, describe(&error)),
            })
        }
        _ => Ok(Response::Noted),
    }
}

/// Does the I/O that an event calls for, which the broker cannot.
fn look_around(shared: &Arc<Shared>, kind: AgentKind, pane: PaneId, event: &HookEvent) {
    let may_have_changed_branch = matches!(
        event.kind,
        HookKind::SessionStarted | HookKind::Stopped { .. } | HookKind::CallEnded { succeeded: true, .. }
    );
    if may_have_changed_branch && event.subagent.is_none() {
        let branch = Project::of(&event.cwd).branch();
        shared.update_broker(|broker, _| broker.set_branch(pane, branch));
    }
    match (&event.kind, &event.transcript) {
        (HookKind::SessionStarted, _) => mention_untrusted_rules(shared, pane),
        (HookKind::SessionEnded { .. }, Some(transcript)) => count_last_usage(shared, kind, pane, transcript.clone()),
        _ => {}
    }
}

/// A turn can end without any event, so the next prompt counts as its end too.
fn end_grants_with_turn(shared: &Shared, pane: PaneId, event: &HookEvent) -> Result<()> {
    let ends_turn = matches!(
        event.kind,
        HookKind::Prompted { is_task_news: false, .. }
            | HookKind::Stopped { background_tasks: 0, .. }
            | HookKind::Failed { .. }
            | HookKind::Interrupted { .. }
    );
    let session = || shared.read_broker(|broker| Some(broker.directory().session(pane)?.id.clone()));
    match ends_turn.then(session).flatten() {
        Some(id) => shared.rulebook.end_turn(&id),
        None => Ok(()),
    }
}

fn mention_untrusted_rules(shared: &Shared, pane: PaneId) {
    let Some(session) = shared.read_broker(|broker| broker.directory().get(pane).map(SessionLabel::of)) else { return };
    if shared.rulebook.untrusted(&session.project) {
        shared.tell(format!("{}: its .cube/rules.yaml only tightens until you run `cube rules trust`", session.name));
    }
}

fn requester(shared: &Shared, pane: PaneId, event: &HookEvent, call: &HookCall) -> Result<Requester> {
    let here = Project::of(&call.call.cwd);
    shared.read_broker(|broker| broker.requester(pane, event, call, here)).context(PANE_HAS_GONE)
}

/// Whether the session is an interactive one in tmux. Its dialog shows there while the hook waits, so the request can stay
/// in the queue for `cube inbox`.
fn shows_dialogs_in_tmux(shared: &Shared, pane: PaneId) -> bool {
    let running =
        shared.read_broker(|broker| broker.directory().session(pane).and_then(|one| one.agent.zip(one.process)));
    let Some((kind, pid)) = running else { return false };
    let arguments = process::arguments(pid);
    let invocation = agent::of(kind).invocation(arguments.get(1..).unwrap_or_default());
    matches!(invocation, agent::Invocation::Conversation { .. }) && tmux::locate(pid).is_some()
}

/// One of the agent's own dialogs, about a call that cube has nearly always seen. `None` leaves it to its pane.
fn serve_dialog(shared: &Shared, pane: PaneId, requester: Requester, dialog: &HookCall) -> Result<Option<Progress>> {
    let call = dialog.call.clone();
    let earlier = shared.update_broker(|broker, now| broker.match_dialog(pane, dialog.fingerprint, now));
    // Approving that a question be asked is no answer to it.
    if let Some(earlier) = &earlier
        && earlier.just_approved
        && call.operation() != Operation::Question
    {
        let released = shared.release.repeat_approval(earlier.id, &call, &earlier.verdict)?;
        return Ok(Some(Progress::Released(released)));
    }
    // While the hook waits a background agent shows no dialog, so it must not wait for nobody.
    let nobody_can_be_asked = requester.outcome_if_asked.is_some();
    if nobody_can_be_asked && (requester.subagent.is_some() || !shows_dialogs_in_tmux(shared, pane)) {
        return Ok(None);
    }
    Ok(Some(match earlier {
        Some(earlier) => admission::relay_dialog(shared, requester, call, earlier),
        None => admission::admit(shared, requester, call, Via::Dialog)?.progress,
    }))
}

/// What a session is called, copied out of the broker's lock.
struct SessionLabel {
    id: SessionId,
    name: String,
    project: Project,
}

impl SessionLabel {
    fn of(entry: &PaneEntry) -> Self {
        Self { id: entry.session.id.clone(), name: entry.name.clone(), project: entry.session.location.project.clone() }
    }
}

fn report_usage(shared: &Shared, kind: AgentKind, key: Option<&str>, payload: &[u8]) -> Result<()> {
    let usage = agent::of(kind).decode_usage(payload)?;
    let session = shared.read_broker(|broker| match key {
        Some(key) => broker.directory().with_key(key).map(SessionLabel::of),
        None => broker.directory().with_conversation(&usage.conversation).map(SessionLabel::of),
    });
    let session = session.context("its session is not known")?;
    shared.update_broker(|broker, _| broker.set_usage_limits(&session.id, usage.limits.clone()));
    count_usage(shared, &session, &usage)
}

/// A run without a status line has its cost only in the transcript.
fn count_last_usage(shared: &Arc<Shared>, kind: AgentKind, pane: PaneId, transcript: PathBuf) {
    let Some(session) = shared.read_broker(|broker| broker.directory().get(pane).map(SessionLabel::of)) else { return };
    shared.spawn(move |shared| {
        std::thread::sleep(LAST_TOTAL_AFTER);
        if let Some(usage) = agent::of(kind).last_usage(&transcript) {
            _ = count_usage(shared, &session, &usage);
        }
    });
}

fn count_usage(shared: &Shared, session: &SessionLabel, usage: &Usage) -> Result<()> {
    let spent = shared.audit.record_cost(usage, &session.name, &session.id, &session.project.root)?;
    let context_percent = usage.context_percent.map(f64::from);
    shared.update_broker(|broker, _| broker.set_cost(&session.id, spent, context_percent));
    shared.audit_changed();
    Ok(())
}

/// An agent's command was typed in a shell pane. The shim becomes the command returned, and so keeps its process id.
fn launch_typed_agent(shared: &Shared, words: &[String], search_path: &str, pid: i32) -> Result<Vec<String>> {
    let kind = AgentKind::default();
    let agent = agent::of(kind);
    let cwd = process::folder(pid).context("the current folder cannot be read")?;
    let launch = Launch {
        agent: kind,
        program: agent.program(&shared.config(), &shared.paths),
        words: words.to_vec(),
        settings_folder: agent.settings_folder(&|name| process::variable(pid, name), &shared.paths.home, &cwd),
        cwd,
    };
    let program = launch::find_agent(&launch, search_path)?;
    let arguments = if agent.invocation(words) == Invocation::Utility {
        launch.words
    } else {
        let pane = processes::enter_agent(shared, kind, pid, &launch.cwd, Gating::Silent(shared.now().steady));
        launch::give_hooks(shared, pane, launch, &|name| process::variable(pid, name))?
    };
    Ok([vec![program], arguments].concat())
}
