//! Decodes what Gemini's hooks send, and encodes the replies that it understands.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Gemini, tools};
use crate::agent::hooks::{hook_call, pass_or_block, with_context};
use crate::agent::translate::Native;
use crate::agent::{Abilities, Awaited, Hooks, Occasion, json};
use crate::call::Decision;
use crate::protocol::{HookCall, HookEvent, HookKind, HookReply};
use crate::release::Released;

/// What a turn's answer is after an error.
const NO_ANSWER: &str = "[no response text]";

impl Hooks for Gemini {
    fn abilities(&self) -> Abilities {
        Abilities { has_call_ids: false, ..Abilities::FEW }
    }

    fn decode(&self, payload: &[u8]) -> Result<Option<HookEvent>> {
        let payload: Payload = json::parse(payload).context("its input could not be read")?;
        let Some(kind) = payload.kind()? else { return Ok(None) };
        // Gemini cannot resume a conversation that has had no prompt.
        let conversation = if kind == HookKind::SessionStarted { String::new() } else { payload.session_id };
        Ok(Some(HookEvent { transcript: payload.transcript_path, ..HookEvent::new(kind, conversation, payload.cwd) }))
    }

    fn encode(&self, _: Awaited, released: &Released) -> HookReply {
        let mut reply = pass_or_block(released);
        if released.outcome().decision == Decision::Timeout {
            // With nobody there, the agent must not go on to improvise. It reads this from standard error too.
            let why = reply.output;
            reply.output =
                json!({ "decision": "deny", "reason": why, "continue": false, "stopReason": why }).to_string();
        }
        reply
    }

    fn add_notice(&self, reply: HookReply, occasion: Occasion, notice: &str) -> HookReply {
        with_context(reply, if occasion == Occasion::Prompt { "BeforeAgent" } else { "AfterTool" }, notice)
    }
}

/// The fields that cube uses, of all events.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Payload {
    hook_event_name: String,
    session_id: String,
    transcript_path: Option<PathBuf>,
    cwd: PathBuf,
    tool_name: String,
    tool_input: Value,
    tool_response: Value,
    mcp_context: Option<McpTool>,
    prompt: String,
    prompt_response: String,
    source: String,
    reason: String,
}

#[derive(Deserialize)]
struct McpTool {
    server_name: String,
    tool_name: String,
}

impl Payload {
    fn kind(&self) -> Result<Option<HookKind>> {
        Ok(Some(match self.hook_event_name.as_str() {
            // After `/clear` it is the same process, in the mode that it had.
            "SessionStart" if self.source != "clear" => HookKind::SessionStarted,
            "SessionEnd" => HookKind::SessionEnded { process_goes_on: self.reason == "clear" },
            "BeforeAgent" => HookKind::Prompted { text: self.prompt.clone(), is_task_news: false },
            "BeforeTool" => {
                let asked = self.call()?;
                tools::check_edited_file(&asked.call)?;
                HookKind::Call(asked)
            }
            "AfterTool" => HookKind::CallEnded { call: self.call()?, succeeded: Some(self.has_succeeded()) },
            "AfterAgent" if self.prompt_response == NO_ANSWER => {
                HookKind::Failed { error: "unknown".into(), last_message: "The model gave no answer.".into() }
            }
            "AfterAgent" => HookKind::stopped(self.prompt_response.clone()),
            _ => return Ok(None),
        }))
    }

    fn call(&self) -> Result<HookCall> {
        let native = Native { tool: &self.tool_name, input: &self.tool_input, cwd: &self.cwd };
        let call = match &self.mcp_context {
            Some(tool) => native.of_server(&tool.server_name, &tool.tool_name),
            None => tools::translate(native)?,
        };
        Ok(hook_call(call, None, &self.session_id, None))
    }

    fn has_succeeded(&self) -> bool {
        let told = self.tool_response["llmContent"].as_str().unwrap_or_default();
        let has_failed_command = self.tool_name == "run_shell_command" && told.contains("\nExit Code: ");
        self.tool_response["error"].is_null() && !has_failed_command
    }
}
