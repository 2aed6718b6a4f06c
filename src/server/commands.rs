//! Serves the `cube` program's commands, and refuses an agent those that are the user's alone.

use std::io::Write;
use std::os::unix::net::UnixStream;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::admission::{Asker, admit};
use super::answers::run_reply;
use super::api::LocalApi;
use super::listener::{OUT_OF_DESCRIPTORS, Response, respond};
use super::queue::Channel;
use super::shared::Shared;
use super::{attach, settings};
use crate::call::{Answer, Call, Origin, Responder};
use crate::protocol::{Command, Envelope, Reply, ServerApi, VERSION, Waiting, wire};

pub fn serve(shared: &Arc<Shared>, stream: UnixStream, message: &[u8], pid: i32, starved: bool) -> Result<()> {
    let command = match accept(shared, message, pid, starved) {
        Ok(command) => command,
        Err(error) => return reply(&stream, Err(error)),
    };
    match command {
        Command::Attach(request) => attach::serve(shared, stream, request),
        Command::Run { command, cwd } => {
            let asker = Asker::program("cube run", Origin::Batch, &cwd);
            let (submitted, later) =
                match admit(shared, asker, Arc::new(Call::shell(&command, cwd)), Some(Channel::Run)) {
                    Ok(admitted) => admitted,
                    Err(error) => return reply(&stream, Err(error)),
                };
            reply(&stream, Ok(json!(later.as_ref().map(|_| submitted.id))))?;
            let now = submitted.outcome.map(|outcome| Response::Now(run_reply(&outcome, None)));
            respond(shared, stream, later.map(Response::Later).or(now).context("it has no outcome")?)
        }
        Command::KillServer { keep_layout } => {
            shared.post(move |server| server.end(keep_layout));
            let replied = reply(&stream, Ok(Value::Null));
            // The caller knows that the server has gone when this closes, with the process.
            std::mem::forget(stream);
            replied
        }
        // One session's request may hold a secret that another's agent must not read.
        Command::Pending if shared.directory.traces_to_agent(pid) => {
            let pending = LocalApi(shared.clone()).pending();
            let masked: Vec<_> = pending.iter().map(crate::shell::redact::mask_request).map(Waiting::from).collect();
            reply(&stream, Ok(serde_json::to_value(masked)?))
        }
        // So may its screen, as in the command that started it.
        Command::Capture { .. } if shared.directory.traces_to_agent(pid) => {
            reply(&stream, carry_out(shared, command).map(|screen| crate::text::mask::mask_json(&screen)))
        }
        command => reply(&stream, carry_out(shared, command)),
    }
}

pub fn reply(mut stream: &UnixStream, result: Result<Value>) -> Result<()> {
    let reply: Reply = result.map_err(|error| format!("{error:#}"));
    let mut frame = Vec::new();
    wire::put_frame(&mut frame, &[&serde_json::to_vec(&reply)?]);
    Ok(stream.write_all(&frame)?)
}

fn accept(shared: &Shared, message: &[u8], pid: i32, starved: bool) -> Result<Command> {
    let envelope: Envelope = serde_json::from_slice(message).context("the message cannot be read")?;
    let command = serde_json::from_value(envelope.command);
    ensure!(
        envelope.version == VERSION || matches!(command, Ok(Command::KillServer { .. } | Command::Vouch)),
        "the running server is cube {}, another version than this program. Its sessions are safe. \
         Run `cube kill-server --keep-layout` and then `cube`: the layout comes back, and conversations are resumed",
        env!("CARGO_PKG_VERSION")
    );
    let command = command.context("the command is not known")?;
    ensure!(
        !starved || !matches!(command, Command::Attach(_) | Command::New(_) | Command::Run { .. }),
        OUT_OF_DESCRIPTORS
    );
    // A trace that cannot be read counts as an agent's, and reading fails for a moment when descriptors run short.
    let is_agent = |attempt| {
        std::thread::sleep(std::time::Duration::from_millis(30) * attempt);
        shared.directory.traces_to_agent(pid)
    };
    if !command.is_open_to_agents() && (0..6).all(is_agent) {
        tracing::warn!("refused a command from process {pid}, which belongs to an agent");
        bail!("refused: this process was started by an agent, or detached from a pane, and only the user may do that");
    }
    Ok(command)
}

fn carry_out(shared: &Arc<Shared>, command: Command) -> Result<Value> {
    let desk = LocalApi(shared.clone());
    Ok(match command {
        Command::Status => serde_json::to_value(desk.status())?,
        Command::List => serde_json::to_value(desk.sessions())?,
        Command::Pending => serde_json::to_value(desk.pending().into_iter().map(Waiting::from).collect::<Vec<_>>())?,
        Command::Capture { pane, history } => json!(shared.ask(move |server| {
            let found = server.panes.get(&server.session_named(&pane)?);
            found
                .map(|pane| pane.terminal.text(history))
                .with_context(|| format!("{pane} runs outside cube, which has no screen of it"))
        })??),
        Command::Switch { from_pane, target } => json!(shared.ask(move |server| server.switch(&from_pane, target))??),
        Command::New(pane) => json!(desk.open(pane)?),
        Command::Send { pane, text } => json!(desk.send(&pane, &text, false)?),
        Command::Kill { pane } => json!(shared.ask(move |server| {
            let id = server.session_named(&pane)?;
            ensure!(server.panes.contains_key(&id), "{pane} runs outside cube, so cube does not end it");
            server.close_pane(id);
            Ok(())
        })??),
        Command::Answer { id, approve, reason } => {
            json!(desk.answer(id, Answer::new(approve, Responder::Cli, reason))?)
        }
        Command::SetPresence(presence) => json!(desk.set_presence(presence)),
        Command::Reload => json!(settings::reload(shared)?),
        Command::Vouch | Command::Attach(_) | Command::Run { .. } | Command::KillServer { .. } => Value::Null,
    })
}
