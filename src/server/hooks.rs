//! Serves the shim: hook events, status lines and launches.

use std::hash::{BuildHasher, RandomState};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering;
use std::sync::{Arc, LazyLock};

use anyhow::{Context, Result, anyhow};

use super::Server;
use super::admission::{self, Asker, CallTrace, Subagent};
use super::directory::Identity;
use super::listener::{OUT_OF_DESCRIPTORS, Response};
use super::opening::claude_command;
use super::queue::Channel;
use super::sessions::Launch;
use super::shared::Shared;
use crate::agent::claude::arguments::Arguments;
use crate::agent::claude::hook::{self, HookEvent, Payload};
use crate::agent::claude::launch::settings_folder;
use crate::agent::claude::{json, status_line};
use crate::call::{Call, Caller, Decision, Origin, Outcome, Responder, Usage};
use crate::platform::process;
use crate::project::Project;
use crate::protocol::{HookReply, wire};

/// The reply when something went wrong: a tool call is blocked, and any other event goes on.
pub fn failure(payload: &[u8], cause: &str) -> HookReply {
    if wire::is_tool_call(payload) { hook::block(cause) } else { HookReply::default() }
}

pub fn serve(shared: &Arc<Shared>, arguments: &[String], payload: &[u8], shim: Option<i32>) -> Response {
    if let Some((at, pid)) = arguments.iter().position(|word| word == "--launch").zip(shim) {
        let reply = launch(shared, &arguments[at + 1..], &String::from_utf8_lossy(payload), pid);
        return Response::Now(
            reply.unwrap_or_else(|error| HookReply { code: 127, output: format!("cube: {error:#}") }),
        );
    }
    let key = arguments.windows(2).find(|pair| pair[0] == "--pane").map(|pair| pair[1].as_str());
    let serve = || match arguments.iter().any(|word| word == "--status-line") {
        true => report_cost(shared, key, payload).map(|()| Response::Now(HookReply::default())),
        false => event(shared, key, payload, shim),
    };
    let served = catch_unwind(AssertUnwindSafe(serve)).unwrap_or_else(|_| Err(anyhow!("cube met a fault of its own")));
    served.unwrap_or_else(|error| {
        let is_starved = error.root_cause().downcast_ref().and_then(std::io::Error::raw_os_error) == Some(libc::EMFILE);
        Response::Now(failure(payload, &if is_starved { OUT_OF_DESCRIPTORS.into() } else { format!("{error:#}") }))
    })
}

fn by_key(shared: &Shared, key: &str) -> Result<Identity> {
    shared.directory.find(|known| known.key == key).context("this session's pane is no longer in cube")
}

fn event(shared: &Arc<Shared>, key: Option<&str>, payload: &[u8], shim: Option<i32>) -> Result<Response> {
    let mut payload: Payload = json::parse(payload).context("its input could not be read")?;
    let event = payload.hook_event_name;
    let identity = match key {
        _ if event == HookEvent::Other => None,
        Some(key) => Some(by_key(shared, key)?),
        None => shared.directory.of_installed_hook(
            shim,
            &payload.session_id,
            &payload.cwd,
            event == HookEvent::SessionStart,
        ),
    };
    let Some(identity) = identity else { return Ok(Response::Now(HookReply::default())) };
    if let Some(mode) = payload.mode_after_plan() {
        shared.directory.update(identity.id, |known| known.mode_after_plan = mode);
    }
    let call = Arc::new(payload.take_call());
    let asker = matches!(event, HookEvent::PreToolUse | HookEvent::PermissionRequest)
        .then(|| asker(shared, &identity, &payload, &call));
    if event == HookEvent::SessionStart && shared.rulebook.untrusted(&identity.project) {
        let note = format!("{}: its .cube/rules.yaml only tightens until you run `cube rules trust`", identity.name);
        shared.post(|server| server.tell(note));
    }
    let may_have_moved = matches!(event, HookEvent::SessionStart | HookEvent::Stop | HookEvent::PostToolUse);
    let branch = (may_have_moved && payload.agent_id.is_none()).then(|| Project::of(&payload.cwd).branch());
    shared.post(move |server| server.heard(&identity, payload, branch));
    match asker {
        Some(asker) if event == HookEvent::PreToolUse => tool_call(shared, asker, call),
        Some(asker) => dialog(shared, asker, call),
        None => Ok(Response::Now(HookReply::default())),
    }
}

fn asker(shared: &Shared, identity: &Identity, payload: &Payload, call: &Call) -> Asker {
    static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    let budget =
        shared.config().cost.session_budget_usd.filter(|budget| *budget > 0.0 && identity.spent_usd >= *budget);
    // The session may have moved to another worktree of its project.
    let here = Some(Project::of(&call.cwd)).filter(|here| here.root == identity.project.root);
    Asker {
        session: Some(identity.id),
        name: identity.name.clone(),
        origin: Origin::Interactive,
        conversation: Some(payload.session_id.clone()),
        caller: Caller {
            session_id: identity.life.as_str().into(),
            agent: Default::default(),
            project: here.unwrap_or_else(|| identity.project.clone()),
            mode: Some(payload.mode().unwrap_or_default()),
            started_with: identity.started_with.clone(),
            must_ask: budget
                .map(|budget| format!("this session has spent ${:.2} of its ${budget:.2} budget", identity.spent_usd)),
        },
        trace: CallTrace {
            tool_use_id: payload.tool_use_id.clone(),
            fingerprint: HASHER.hash_one((&payload.session_id, &payload.agent_id, &call.tool, &call.input)),
            subagent: payload.agent_id.as_ref().map(|id| Subagent {
                kind: if payload.agent_type.is_empty() { "subagent".into() } else { payload.agent_type.clone() },
                transcript: (payload.transcript_path.as_ref())
                    .map(|parent| parent.with_extension("").join(format!("subagents/agent-{id}.jsonl"))),
            }),
        },
        mode_after_plan: identity.mode_after_plan,
        unheard: (identity.pane_process.is_none() && !shared.somebody_listens.load(Ordering::SeqCst)).then(|| {
            match payload.has_known_mode() {
                true => {
                    Outcome::new(Decision::Skipped, Responder::Agent, "Nobody was there to ask, so Claude Code asked.")
                }
                false => Outcome::new(
                    Decision::Denied,
                    Responder::System,
                    "it needs a person, and nobody is attached to cube",
                ),
            }
        }),
    }
}

fn tool_call(shared: &Arc<Shared>, asker: Asker, call: Arc<Call>) -> Result<Response> {
    let (submitted, later) = admission::admit(shared, asker, call, Some(Channel::ToolHook))?;
    let verdict = &submitted.verdict;
    Ok(match (submitted.outcome, later) {
        (_, Some(later)) => Response::Later(later),
        (Some(outcome), _) if admission::is_handed_back(verdict, &outcome) => {
            Response::Now(hook::ask_in_dialog(&verdict.reason))
        }
        (outcome, _) => Response::Now(hook::pre_tool_use(&outcome.context("it has no outcome")?, None)),
    })
}

/// One of Claude Code's own dialogs, about a call that PreToolUse has nearly always seen.
fn dialog(shared: &Arc<Shared>, asker: Asker, call: Arc<Call>) -> Result<Response> {
    let (session, fingerprint) = (asker.session, asker.trace.fingerprint);
    let earlier = shared.ask(move |server| server.dialog_raised(session?, fingerprint))?;
    let mode_after_plan = asker.mode_after_plan;
    let reply = |outcome| Response::Now(hook::permission_request(&call, &outcome, None, mode_after_plan));
    Ok(match earlier {
        // Approving that a question be asked is no answer to it.
        Some(earlier) if earlier.just_approved && call.operation() != crate::call::Operation::Question => {
            reply(Outcome::new(Decision::Approved, Responder::System, ""))
        }
        // While the hook waits a background agent shows no dialog, so it must not wait for nobody.
        _ if asker.unheard.is_some() => Response::Now(HookReply::default()),
        Some(earlier) => Response::Later(admission::relay_dialog(shared, asker, call, earlier.id, earlier.verdict)),
        None => match admission::admit(shared, asker, call.clone(), Some(Channel::Dialog))? {
            (_, Some(later)) => Response::Later(later),
            (submitted, None) => reply(submitted.outcome.context("it has no outcome")?),
        },
    })
}

fn report_cost(shared: &Shared, key: Option<&str>, payload: &[u8]) -> Result<()> {
    let sample = status_line::parse(payload)?;
    let identity = match key {
        Some(key) => by_key(shared, key)?,
        None => shared.directory.of_conversation(&sample.conversation).context("its session is not known")?,
    };
    count_cost(shared, &identity, &sample)
}

pub fn count_cost(shared: &Shared, identity: &Identity, sample: &Usage) -> Result<()> {
    let spent =
        shared.audit.record_cost(sample, &identity.name, &identity.life.as_str().into(), &identity.project.root)?;
    let (id, context) = (identity.id, sample.context_percent.map(f64::from));
    shared.directory.update(id, |known| known.spent_usd = spent);
    shared.post(move |server: &mut Server| server.set_cost(id, spent, context));
    Ok(())
}

/// `claude` was typed in a shell pane. The shim becomes the command in the reply, and so keeps its process id.
fn launch(shared: &Arc<Shared>, words: &[String], search_path: &str, pid: i32) -> Result<HookReply> {
    let cwd = process::folder(pid).context("the current folder cannot be read")?;
    let program = shared.config().claude.program(&shared.paths);
    let settings_folder = settings_folder(|name| process::variable(pid, name), &shared.paths.home, &cwd);
    let launch = Launch { program, words: words.to_vec(), cwd, settings_folder };
    let arguments = Arguments::parse(words);
    let command = if arguments.is_subcommand() || arguments.has(&["-h", "--help", "-v", "--version"]) {
        claude_command(shared, &launch, search_path, None)?
    } else {
        let identity = shared.directory.of_agent(pid, &launch.cwd);
        let identity = shared.directory.update(identity.id, |known| known.launched = true).unwrap_or(identity);
        let command = claude_command(shared, &launch, search_path, Some(&identity.key))?;
        let launched = command.clone();
        shared.post(move |server| server.launched(&identity, launch, &launched));
        command
    };
    Ok(HookReply { code: 0, output: command.words.join("\0") })
}
