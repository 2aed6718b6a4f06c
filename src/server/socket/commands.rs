//! Serves the `cube` program's commands, and refuses an agent those that are the user's alone.

use std::io::Write;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Serialize;
use serde_json::Value;

use super::admission::{self, Progress, Via};
use super::listener::{Descriptors, OUT_OF_DESCRIPTORS};
use super::pane_commands::{self, Reader};
use super::response::{Channel, Response};
use super::subscription;
use crate::broker::Requester;
use crate::call::{Answer, Call, Origin, Responder};
use crate::project::Project;
use crate::protocol::{
    Command, Envelope, HostsReport, LINK_VERSION, Progress as SessionProgress, RESTART_ADVICE, Reply, Target,
    UNKNOWN_COMMAND, VERSION, Waiting, wire,
};
use crate::server::api::LocalApi;
use crate::server::environment::Environment;
use crate::server::history::stored_problems;
use crate::server::hosts::routing::{self, Remote};
use crate::server::lifetime::SavedLayout;
use crate::server::processes::traces_to_agent;
use crate::server::shared::Shared;
use crate::server::{environment, guests, settings, view};
use crate::services::api::ServerApi;
use crate::shell::redact::mask_request;

const NOT_FOR_AGENTS: &str =
    "refused: this process was started by an agent, or detached from a pane, and only the user may do that";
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
        Command::Capture { .. }
        | Command::Send { .. }
        | Command::Prompt { .. }
        | Command::SendKeys { .. }
        | Command::LastAnswer { .. }
        | Command::Kill { .. }
        | Command::PreviewUndo(_)
        | Command::Undo { .. } => reply(&stream, on_pane(shared, command, pid)),
        Command::Run { command, cwd } => run(shared, stream, &command, cwd),
        Command::Attach(request) => shared.ask(|server| {
            if !matches!(request.target, Target::Inbox) {
                server.panes.set_environment(request.environment.clone());
                environment::follow_ssh_agent(&server.shared.home, &request.environment);
                server.restore_layout();
            }
            server.hosts.set_environment(request.environment.clone());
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
        Command::Progress { panes } => reply(&stream, progress(shared, &panes, pid)),
        Command::Restart { program } => {
            shared.post(move |server| server.begin_restart(program, stream));
            Ok(())
        }
        Command::KillServer { keep_layout } => {
            let layout = if keep_layout { SavedLayout::Keep } else { SavedLayout::Forget };
            shared.post(move |server| server.end(layout));
            let replied = reply(&stream, Ok(()));
            // The caller knows that the server has gone when this closes, with the process.
            std::mem::forget(stream);
            replied
        }
        Command::Answer { id, approve, reason } => {
            let answer = Answer::new(approve, Responder::Cli, reason);
            reply(
                &stream,
                if id.host.is_some() { routing::answer(shared, id, answer) } else { api.answer(id.id, answer) },
            )
        }
        Command::SetPresence(presence) => {
            api.set_presence(presence);
            reply(&stream, Ok(()))
        }
        Command::Vouch => reply(&stream, Ok(())),
        Command::Reload => reply(&stream, settings::reload(shared)),
        Command::Hosts => reply(&stream, hosts_report(shared, reader_of(shared, pid))),
        Command::Relink { environment } => {
            shared.post(|server| server.hosts.set_environment(environment));
            reply(&stream, settings::reload(shared))
        }
        Command::OnHost { host, ask } => reply(&stream, routing::ask_host(shared, &host, *ask)),
        Command::Link { version, environment } => link(shared, stream, version, environment),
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
    let keeps_a_descriptor = matches!(
        command,
        Command::Attach(_) | Command::New(_) | Command::Run { .. } | Command::Subscribe | Command::Link { .. }
    );
    ensure!(descriptors == Descriptors::Enough || !keeps_a_descriptor, OUT_OF_DESCRIPTORS);
    if !command.is_open_to_agents() && !is_shown_to_be_the_user(shared, pid) {
        tracing::warn!("refused a command from process {pid}, which belongs to an agent");
        bail!(NOT_FOR_AGENTS);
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

/// An agent learns only how the links stand.
fn hosts_report(shared: &Shared, reader: Reader) -> Result<HostsReport> {
    shared.ask(move |server| {
        let mut report = HostsReport { hosts: server.hosts.statuses(), ..HostsReport::default() };
        if reader == Reader::User {
            report.sessions = server.hosts.sessions.list();
            report.waiting = server.hosts.pending().into_iter().map(Waiting::from).collect();
        }
        report
    })
}

/// Carries it out here, or on the host of the pane that it names.
fn on_pane(shared: &Arc<Shared>, mut command: Command, pid: i32) -> Result<Value> {
    let remote = command.pane_mut().and_then(|name| Remote::named(shared, name));
    let reader = if command.is_open_to_agents() { reader_of(shared, pid) } else { Reader::User };
    let Some(remote) = remote else { return pane_commands::carry_out(shared, command, reader) };
    ensure!(reader == Reader::User, NOT_FOR_AGENTS);
    remote.carry_out(command)
}

fn progress(shared: &Shared, panes: &[String], pid: i32) -> Result<Vec<SessionProgress>> {
    let names_remote = panes.iter().any(|name| Remote::named(shared, name).is_some());
    ensure!(!names_remote || is_shown_to_be_the_user(shared, pid), NOT_FOR_AGENTS);
    routing::progress_of(shared, panes)
}

fn reader_of(shared: &Shared, pid: i32) -> Reader {
    if traces_to_agent(shared, pid) { Reader::Agent } else { Reader::User }
}

fn link(shared: &Arc<Shared>, stream: UnixStream, version: u32, environment: Environment) -> Result<()> {
    if version != LINK_VERSION {
        return reply::<()>(&stream, Err(anyhow!("the running server has another version of links. {RESTART_ADVICE}")));
    }
    reply(&stream, Ok(()))?;
    guests::serve(shared, stream, environment)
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
