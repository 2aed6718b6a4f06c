//! Serves the `cube` program's commands, and refuses an agent those that are the user's alone.

use std::io::Write;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;
use serde_json::Value;

use super::admission::{self, Progress, Via};
use super::listener::{Descriptors, OUT_OF_DESCRIPTORS};
use super::response::{Channel, Response};
use super::subscription;
use crate::agent;
use crate::broker::Requester;
use crate::call::{Answer, Call, Origin, Responder};
use crate::project::Project;
use crate::protocol::{
    Command, Envelope, RESTART_ADVICE, Reply, SendAs, Target, UNKNOWN_COMMAND, VERSION, Waiting, wire,
};
use crate::server::api::LocalApi;
use crate::server::history::stored_problems;
use crate::server::lifetime::SavedLayout;
use crate::server::processes::traces_to_agent;
use crate::server::shared::Shared;
use crate::server::{environment, settings, undo, view};
use crate::services::api::ServerApi;
use crate::shell::redact::mask_request;
use crate::text::mask::mask_json;

/// A trace that cannot be read counts as an agent's, and reading fails for a moment when descriptors run short.
const TRACE_ATTEMPTS: u32 = 6;
const TRACE_BACKOFF: Duration = Duration::from_millis(30);

pub fn serve(
    shared: &Arc<Shared>,
    stream: UnixStream,
    message: &[u8],
    pid: i32,
    descriptors: Descriptors,
) -> Result<()> {
    let command = match accept(shared, message, pid, descriptors) {
        Ok(command) => command,
        Err(error) => return reply::<()>(&stream, Err(error)),
    };
    let api = LocalApi(shared.clone());
    match command {
        Command::Status => reply(&stream, Ok(api.status())),
        Command::Problems => {
            for problem in stored_problems(shared) {
                shared.report(problem);
            }
            reply(&stream, shared.ask(|server| server.problems_by_component()))
        }
        Command::List => reply(&stream, Ok(api.sessions())),
        Command::Pending => reply(&stream, Ok(pending(&api, pid))),
        Command::Subscribe => subscription::serve(shared, stream),
        Command::Capture { pane, history } => reply(&stream, capture(shared, pane, history, pid)),
        Command::Run { command, cwd } => run(shared, stream, &command, cwd),
        Command::Attach(request) => shared.ask(|server| {
            if !matches!(request.target, Target::Inbox) {
                server.panes.set_environment(request.environment.clone());
                environment::follow_ssh_agent(&server.shared.home, &request.environment);
                server.restore_layout();
            }
            server.branches.measure_all(&mut server.timers);
            if request.installed_at > server.installed_at {
                server
                    .clients
                    .tell("A newer cube is installed. `cube restart` switches to it, and ends no session.".into());
            }
            view::attach(&mut server.view(), stream, request)
        })?,
        Command::Switch { from_pane, target } => {
            reply(&stream, shared.ask(move |server| view::switch(&mut server.view(), &from_pane, target)).flatten())
        }
        Command::New(pane) => reply(&stream, api.open(pane)),
        Command::Send { pane, text } => reply(&stream, api.send(&pane, &text, SendAs::Typed)),
        Command::Prompt { pane, text } => reply(&stream, api.send(&pane, &text, SendAs::Prompt)),
        Command::SendKeys { pane, keys } => {
            reply(&stream, shared.ask(move |server| server.panes.send_keys(&pane, &keys)).flatten())
        }
        Command::Progress { panes } => {
            reply(&stream, shared.ask(move |server| server.panes.progress_of(&panes)).flatten())
        }
        Command::LastAnswer { pane } => reply(&stream, last_answer(shared, &pane, pid)),
        Command::Restart { program } => {
            shared.post(move |server| server.begin_restart(program, stream));
            Ok(())
        }
        Command::Kill { pane } => reply(&stream, shared.ask(move |server| server.panes.close_named(&pane)).flatten()),
        Command::KillServer { keep_layout } => {
            let layout = if keep_layout { SavedLayout::Keep } else { SavedLayout::Forget };
            shared.post(move |server| server.end(layout));
            let replied = reply(&stream, Ok(()));
            // The caller knows that the server has gone when this closes, with the process.
            std::mem::forget(stream);
            replied
        }
        Command::Answer { id, approve, reason } => {
            reply(&stream, api.answer(id, Answer::new(approve, Responder::Cli, reason)))
        }
        Command::PreviewUndo(target) => reply(&stream, undo::requests::preview(shared, &target)),
        Command::Undo { target, on_obstacle } => {
            reply(&stream, undo::requests::carry_out(shared, &target, on_obstacle, Responder::Cli))
        }
        Command::SetPresence(presence) => {
            api.set_presence(presence);
            reply(&stream, Ok(()))
        }
        Command::Vouch => reply(&stream, Ok(())),
        Command::Reload => reply(&stream, settings::reload(shared)),
    }
}

pub fn reply<T: Serialize>(stream: &UnixStream, result: Result<T>) -> Result<()> {
    let value = result.and_then(|value| Ok(serde_json::to_value(value)?));
    let reply: Reply = value.map_err(|error| format!("{error:#}"));
    write_frame(stream, &reply)
}

pub fn write_frame(mut stream: &UnixStream, message: &impl Serialize) -> Result<()> {
    let mut frame = Vec::new();
    wire::put_frame(&mut frame, &[&serde_json::to_vec(message)?]);
    Ok(stream.write_all(&frame)?)
}

fn accept(shared: &Shared, message: &[u8], pid: i32, descriptors: Descriptors) -> Result<Command> {
    let envelope: Envelope = serde_json::from_slice(message).context("the message cannot be read")?;
    let command = serde_json::from_value(envelope.command);
    let holds_across_versions =
        matches!(command, Ok(Command::KillServer { .. } | Command::Restart { .. } | Command::Vouch));
    ensure!(
        envelope.version == VERSION || holds_across_versions,
        "the running server is cube {}, another version than this program. {RESTART_ADVICE}",
        env!("CARGO_PKG_VERSION")
    );
    let command = command.with_context(|| format!("{UNKNOWN_COMMAND} to the running server. {RESTART_ADVICE}"))?;
    let keeps_a_descriptor =
        matches!(command, Command::Attach(_) | Command::New(_) | Command::Run { .. } | Command::Subscribe);
    ensure!(descriptors == Descriptors::Enough || !keeps_a_descriptor, OUT_OF_DESCRIPTORS);
    if !command.is_open_to_agents() && !is_shown_to_be_the_user(shared, pid) {
        tracing::warn!("refused a command from process {pid}, which belongs to an agent");
        bail!("refused: this process was started by an agent, or detached from a pane, and only the user may do that");
    }
    Ok(command)
}

fn is_shown_to_be_the_user(shared: &Shared, pid: i32) -> bool {
    for attempt in 0..TRACE_ATTEMPTS {
        std::thread::sleep(TRACE_BACKOFF * attempt);
        if !traces_to_agent(shared, pid) {
            return true;
        }
    }
    false
}

/// One session's request may hold a secret that another's agent must not read.
fn pending(api: &LocalApi, pid: i32) -> Vec<Waiting> {
    let is_for_agent = traces_to_agent(&api.0, pid);
    let shown = |request| if is_for_agent { mask_request(&request) } else { request };
    api.pending().into_iter().map(shown).map(Waiting::from).collect()
}

/// A screen may hold a secret that an agent must not read, as in the command that started its program.
fn capture(shared: &Shared, name: String, with_history: bool, pid: i32) -> Result<Value> {
    let is_for_agent = traces_to_agent(shared, pid);
    let text = shared.ask(move |server| -> Result<_> {
        let pane = server.panes.get(server.panes.id_named(&name)?);
        let pane = pane.with_context(|| format!("{name} runs outside cube, which has no screen of it"))?;
        Ok(if with_history { pane.terminal.text_with_history() } else { pane.terminal.text() })
    })??;
    let text = Value::from(text);
    Ok(if is_for_agent { mask_json(&text) } else { text })
}

/// From the agent's last hook, or else from its transcript. Like a screen, it is masked for an agent.
fn last_answer(shared: &Shared, name: &str, pid: i32) -> Result<Value> {
    let (heard, kind, transcript) = shared.read_broker(|broker| -> Result<_> {
        let session = &broker.directory().named(name)?.session;
        let transcript = broker.describe(broker.directory().named(name)?.id).and_then(|info| info.transcript());
        Ok((session.last_answer.clone(), session.agent, transcript))
    })?;
    let kind = kind.with_context(|| format!("{name} runs no agent; `cube capture` prints its screen"))?;
    let answer = heard.or_else(|| agent::of(kind).last_answer(&transcript?));
    let answer = Value::from(answer.with_context(|| format!("{name} has not answered anything yet"))?);
    Ok(if traces_to_agent(shared, pid) { mask_json(&answer) } else { answer })
}

fn run(shared: &Arc<Shared>, stream: UnixStream, command: &str, cwd: PathBuf) -> Result<()> {
    let requester = Requester::program("cube run", Origin::Batch, Project::of(&cwd));
    let admission = match admission::admit(shared, requester, Arc::new(Call::shell(command, cwd)), Via::Connection) {
        Ok(admission) => admission,
        Err(error) => return reply::<()>(&stream, Err(error)),
    };
    let waits = matches!(admission.progress, Progress::Waiting(..));
    reply(&stream, Ok(waits.then_some(admission.id)))?;
    Response::Call(Channel::Run, admission.progress).send(shared, stream)
}
