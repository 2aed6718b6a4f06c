//! Serves the shim: hook events, reports of cost, and launches.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};

use super::admission::{self, Progress, Via};
use super::listener::OUT_OF_DESCRIPTORS;
use super::response::{Addition, Channel, Response};
use super::usage;
use crate::agent::{self, Awaited, Invocation, Occasion};
use crate::broker::{Gating, PaneEntry, Requester};
use crate::call::{AgentKind, Confinable, Operation, Responder};
use crate::gate::is_from_a_pack;
use crate::platform::{process, tmux};
use crate::project::Project;
use crate::protocol::{AnsweredBy, HookCall, HookEvent, HookKind, Launch, PaneId, wire};
use crate::release::Released;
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
        let kind = agent_named(&arguments[..flag]);
        return Response::Launch(launch_typed_agent(shared, kind, &arguments[flag + 1..], &search_path, pid));
    }
    let key = value_of("--pane", arguments);
    let kind = agent_named(arguments);
    let serve = || {
        if arguments.iter().any(|word| word == "--status-line") {
            usage::count_reported(shared, kind, key, payload)?;
            return Ok(Response::Noted);
        }
        let event = agent::read_event(agent::of(kind), payload)?;
        let is_call = event.as_ref().is_some_and(|event| matches!(event.kind, HookKind::Call(_)));
        ensure!(
            is_call || !arguments.iter().any(|word| word == wire::CALL_FLAG),
            "its hook sent something else than a call"
        );
        event.map_or(Ok(Response::Noted), |event| serve_event(shared, kind, key, event, shim))
    };
    let served = catch_unwind(AssertUnwindSafe(serve)).unwrap_or_else(|_| Err(anyhow!("cube met a fault of its own")));
    served.unwrap_or_else(|error| refuse(arguments, payload, &describe(&error)))
}

/// The response when something went wrong: a tool call is blocked, and any other event goes on.
pub fn refuse(arguments: &[String], payload: &[u8], cause: &str) -> Response {
    if wire::is_call(arguments, payload) {
        Response::Refused(Channel::Hook(agent_named(arguments), Awaited::Call), cause.to_owned())
    } else {
        Response::Noted
    }
}

fn value_of<'a>(flag: &str, arguments: &'a [String]) -> Option<&'a str> {
    arguments.windows(2).find(|pair| pair[0] == flag).map(|pair| pair[1].as_str())
}

fn describe(error: &anyhow::Error) -> String {
    let code = error.root_cause().downcast_ref().and_then(io::Error::raw_os_error);
    if code == Some(libc::EMFILE) { OUT_OF_DESCRIPTORS.into() } else { format!("{error:#}") }
}

/// A hook that names no agent is the default one's.
fn agent_named(arguments: &[String]) -> AgentKind {
    value_of("--agent", arguments).and_then(|name| name.parse().ok()).unwrap_or_default()
}

fn serve_event(
    shared: &Arc<Shared>,
    kind: AgentKind,
    key: Option<&str>,
    event: HookEvent,
    shim: Option<i32>,
) -> Result<Response> {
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
        if occasion != Occasion::Prompt && occasion != agent::of(kind).abilities().next_notice {
            return None;
        }
        let text = undo::calls::take_notice(shared, &event, occasion)?;
        Some(Addition::Notice { agent: kind, occasion, text })
    };
    match &event.kind {
        HookKind::Call(call) => {
            if let Some(released) = repeat_approval(shared, pane, call)? {
                return Ok(Response::Call(Channel::Hook(kind, Awaited::Call), Progress::Released(released)));
            }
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
        HookKind::CallEnded { .. } => Ok(Response::Noted.with(notice(Occasion::CallEnd))),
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
        HookKind::SessionStarted | HookKind::Stopped { .. } | HookKind::CallEnded { succeeded: Some(true) | None, .. }
    );
    if may_have_changed_branch && event.subagent.is_none() {
        let branch = Project::of(&event.cwd).branch();
        shared.update_broker(|broker, _| broker.set_branch(pane, branch));
    }
    match event.kind {
        HookKind::SessionStarted => mention_untrusted_rules(shared, pane),
        HookKind::SessionEnded { .. } => usage::count_saved(shared, kind, pane, event, LAST_TOTAL_AFTER),
        HookKind::Stopped { .. } | HookKind::Failed { .. } | HookKind::Interrupted { .. }
            if !agent::of(kind).abilities().has_status_line =>
        {
            usage::count_saved(shared, kind, pane, event, Duration::ZERO);
        }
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
    let label = |entry: &PaneEntry| (entry.name.clone(), entry.session.location.project.clone());
    let Some((name, project)) = shared.read_broker(|broker| broker.directory().get(pane).map(label)) else { return };
    if shared.rulebook.untrusted(&project) {
        shared.tell(format!("{name}: its .cube/rules.yaml only tightens until you run `cube rules trust`"));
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

/// Answers an agent's second question about a call with the call's approval, if that is of a kind that counts.
fn repeat_approval(shared: &Shared, pane: PaneId, repeat: &HookCall) -> Result<Option<Released>> {
    if repeat.answered_by == AnsweredBy::NothingEarlier {
        return Ok(None);
    }
    let Some(approval) = shared.read_broker(|broker| broker.approval_of(pane, repeat)) else { return Ok(None) };
    let is_by_users_rule = |responder| {
        let is_by_pack = approval.verdict.parts.iter().any(is_from_a_pack);
        matches!(responder, Responder::Rule | Responder::Grant) && !is_by_pack
    };
    let counts = |responder: Responder| match repeat.answered_by {
        AnsweredBy::NothingEarlier => false,
        AnsweredBy::Person => responder.is_person(),
        AnsweredBy::User => responder.is_person() || is_by_users_rule(responder),
        AnsweredBy::Anyone => true,
    };
    if !counts(approval.responder) {
        return Ok(None);
    }
    shared.release.repeat_approval(approval.id, &repeat.call, &approval.verdict, counts).map(Some)
}

/// One of the agent's own dialogs, about a call that cube has nearly always seen. `None` leaves it to its pane.
fn serve_dialog(shared: &Shared, pane: PaneId, requester: Requester, dialog: &HookCall) -> Result<Option<Progress>> {
    if let Some(released) = repeat_approval(shared, pane, dialog)? {
        return Ok(Some(Progress::Released(released)));
    }
    let call = dialog.call.clone();
    let earlier = shared.update_broker(|broker, now| broker.match_dialog(pane, dialog.fingerprint, now));
    // Approving that a question be asked is no answer to it.
    if let Some(earlier) = &earlier
        && earlier.just_approved
        && call.operation() != Operation::Question
    {
        let released = shared.release.repeat_approval(earlier.id, &call, &earlier.verdict, Responder::is_person)?;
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

/// An agent's command was typed in a shell pane. The shim becomes the command returned, and so keeps its process id.
///
/// The words start with the variables to set, and an empty word.
fn launch_typed_agent(
    shared: &Arc<Shared>,
    kind: AgentKind,
    words: &[String],
    search_path: &str,
    pid: i32,
) -> Result<Vec<String>> {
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
    if agent.invocation(words) == Invocation::Utility {
        return Ok([vec![String::new(), program], launch.words].concat());
    }
    let pane = processes::enter_agent(shared, kind, pid, &launch.cwd, Gating::Silent(shared.now().steady));
    let environment = process::environment(pid).into_iter().map(|(name, value)| (name.into(), value.into())).collect();
    let prepared = launch::give_hooks(shared, pane, launch, &program, &environment)?;
    let assignments = prepared.variables.iter().map(|(name, value)| format!("{name}={value}")).collect();
    Ok([assignments, vec![String::new(), program], prepared.words].concat())
}
