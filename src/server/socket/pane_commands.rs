//! Carries out the commands about this host's panes and their changes, for the `cube` program here or for a guest.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

use crate::agent;
use crate::call::Responder;
use crate::protocol::{Command, Message, SendAs};
use crate::server::shared::Shared;
use crate::server::{panes, undo};
use crate::text::mask::mask_json;

/// A screen or an answer may hold a secret that an agent must not read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reader {
    User,
    Agent,
}

pub fn carry_out(shared: &Arc<Shared>, command: Command, reader: Reader) -> Result<Value> {
    let for_reader = |text: String| if reader == Reader::Agent { mask_json(&text.into()) } else { text.into() };
    let send = |pane: String, text, send_as| panes::send(shared, &pane, Message { text, send_as });
    Ok(match command {
        Command::Capture { pane, history } => for_reader(capture(shared, pane, history)?),
        Command::LastAnswer { pane } => for_reader(last_answer(shared, &pane)?),
        Command::Send { pane, text } => json!(send(pane, text, SendAs::Typed)?),
        Command::Prompt { pane, text } => json!(send(pane, text, SendAs::Prompt)?),
        Command::SendKeys { pane, keys } => json!(shared.ask(move |server| server.panes.send_keys(&pane, &keys))??),
        Command::Progress { panes } => {
            serde_json::to_value(shared.ask(move |server| server.panes.progress_of(&panes))??)?
        }
        Command::Kill { pane } => json!(shared.ask(move |server| server.panes.close_named(&pane))??),
        Command::PreviewUndo(target) => json!(undo::requests::preview(shared, &target)?),
        Command::Undo { target, on_obstacle } => {
            json!(undo::requests::carry_out(shared, &target, on_obstacle, Responder::Cli)?)
        }
        _ => bail!("that command is about no pane"),
    })
}

fn capture(shared: &Shared, name: String, with_history: bool) -> Result<String> {
    shared.ask(move |server| {
        let pane = server.panes.get(server.panes.id_named(&name)?);
        let pane = pane.with_context(|| format!("{name} runs outside cube, which has no screen of it"))?;
        Ok(if with_history { pane.terminal.text_with_history() } else { pane.terminal.text() })
    })?
}

/// From the agent's last hook, or else from its transcript.
fn last_answer(shared: &Shared, name: &str) -> Result<String> {
    let (heard, kind, transcript) = shared.read_broker(|broker| -> Result<_> {
        let session = &broker.directory().named(name)?.session;
        let transcript = broker.describe(broker.directory().named(name)?.id).and_then(|info| info.transcript());
        Ok((session.last_answer.clone(), session.agent, transcript))
    })?;
    let kind = kind.with_context(|| format!("{name} runs no agent; `cube capture` prints its screen"))?;
    let answer = heard.or_else(|| agent::of(kind).last_answer(&transcript?));
    answer.with_context(|| format!("{name} has not answered anything yet"))
}
