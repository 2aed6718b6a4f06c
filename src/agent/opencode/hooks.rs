//! Decodes what cube's plugin sends from inside OpenCode, and encodes the replies that it understands.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{OpenCode, tools};
use crate::agent::hooks::{hook_call, pass_or_block};
use crate::agent::translate::Native;
use crate::agent::{Abilities, Awaited, Hooks, Occasion, json};
use crate::call::{Decision, Responder};
use crate::protocol::{AnsweredBy, HookCall, HookEvent, HookKind, HookReply, Subagent};
use crate::release::Released;

/// The exit code on which the plugin blocks the call, and ends the turn too.
const BLOCK_AND_STOP: u8 = 3;

impl Hooks for OpenCode {
    fn abilities(&self) -> Abilities {
        Abilities::FEW
    }

    fn decode(&self, payload: &[u8]) -> Result<Option<HookEvent>> {
        let payload: Payload = json::parse(payload).context("its input could not be read")?;
        let event = HookEvent::new(payload.kind()?, payload.conversation, payload.folder);
        let subagent = payload.subagent.map(|kind| Subagent { kind, transcript: None });
        Ok(Some(HookEvent { transcript: payload.database, subagent, ..event }))
    }

    fn encode(&self, awaited: Awaited, released: &Released) -> HookReply {
        let outcome = released.outcome();
        let answer = match (awaited, outcome.decision) {
            (Awaited::Call, Decision::Timeout) => return HookReply { code: BLOCK_AND_STOP, ..pass_or_block(released) },
            (Awaited::Call, _) => return pass_or_block(released),
            // That the pane said yes is only inferred, so it must never be what lets the call run.
            _ if outcome.responder == Responder::Dialog => return HookReply::default(),
            (_, Decision::Approved) => json!({ "reply": "once" }),
            (_, Decision::Denied) => json!({ "reply": "reject", "message": released.refusal() }),
            _ => return HookReply::default(),
        };
        HookReply { code: 0, output: answer.to_string() }
    }

    fn add_notice(&self, reply: HookReply, _: Occasion, notice: &str) -> HookReply {
        HookReply { output: notice.into(), ..reply }
    }
}

#[derive(Deserialize)]
struct Payload {
    #[serde(flatten)]
    event: Event,
    folder: PathBuf,
    /// That of the main agent, for a subagent's events too.
    #[serde(default)]
    conversation: String,
    subagent: Option<String>,
    database: Option<PathBuf>,
}

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "lowercase")]
enum Event {
    Loaded,
    Prompt {
        text: String,
    },
    Call {
        call: ToolCall,
    },
    /// OpenCode asks in a dialog. `is_routine` says that it does so by default, and by no rule of the user's.
    Permission {
        call: ToolCall,
        is_routine: bool,
    },
    Result {
        call: ToolCall,
        succeeded: bool,
    },
    Finished {
        text: String,
    },
    Failed {
        text: String,
    },
    Interrupted {
        refused_dialog: bool,
    },
}

#[derive(Deserialize)]
struct ToolCall {
    id: Option<String>,
    tool: String,
    #[serde(default)]
    input: Value,
    /// For a tool of an MCP server, whose name `tool` is then without.
    server: Option<String>,
}

impl Payload {
    fn kind(&self) -> Result<HookKind> {
        Ok(match &self.event {
            Event::Loaded => HookKind::SessionStarted,
            Event::Prompt { text } => HookKind::Prompted { text: text.clone(), is_task_news: false },
            Event::Call { call } => HookKind::Call(self.call(call)?),
            Event::Permission { call, is_routine } => {
                let answered_by = if *is_routine { AnsweredBy::Anyone } else { AnsweredBy::Person };
                HookKind::Dialog(HookCall { answered_by, ..self.call(call)? })
            }
            Event::Result { call, succeeded } => {
                HookKind::CallEnded { call: self.call(call)?, succeeded: Some(*succeeded) }
            }
            Event::Finished { text } => HookKind::stopped(text.clone()),
            Event::Failed { text } => HookKind::Failed { error: "unknown".into(), last_message: text.clone() },
            Event::Interrupted { refused_dialog } => HookKind::Interrupted { refused_dialog: *refused_dialog },
        })
    }

    fn call(&self, sent: &ToolCall) -> Result<HookCall> {
        let native = Native { tool: &sent.tool, input: &sent.input, cwd: &self.folder };
        let call = match &sent.server {
            Some(server) => native.of_server(server, &sent.tool),
            None => tools::translate(native)?,
        };
        Ok(hook_call(call, sent.id.as_deref(), &self.conversation, self.subagent.as_deref()))
    }
}
