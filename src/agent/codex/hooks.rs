//! Decodes what Codex's hooks send, and encodes the replies that it understands.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Codex;
use crate::agent::hooks::{hook_call, pass_or_block, with_context};
use crate::agent::translate::Native;
use crate::agent::{Abilities, Awaited, Hooks, Occasion, json, patch};
use crate::call::{Call, Decision, Responder};
use crate::protocol::{AnsweredBy, HookCall, HookEvent, HookKind, HookReply, Subagent};
use crate::release::Released;

impl Hooks for Codex {
    fn abilities(&self) -> Abilities {
        Abilities::FEW
    }

    fn decode(&self, payload: &[u8]) -> Result<Option<HookEvent>> {
        let payload: Payload = json::parse(payload).context("its input could not be read")?;
        let Some(kind) = payload.kind()? else { return Ok(None) };
        let subagent = payload.agent_id.is_some().then(|| Subagent { kind: "subagent".into(), transcript: None });
        let event = HookEvent::new(kind, payload.session_id, payload.cwd);
        Ok(Some(HookEvent { transcript: payload.transcript_path, subagent, ..event }))
    }

    fn encode(&self, awaited: Awaited, released: &Released) -> HookReply {
        let outcome = released.outcome();
        let decision = match outcome.decision {
            // Codex takes a hook's `allow` for a failure.
            _ if awaited == Awaited::Call => return pass_or_block(released),
            Decision::Approved if outcome.responder != Responder::Dialog => json!({ "behavior": "allow" }),
            Decision::Denied => json!({ "behavior": "deny", "message": released.refusal() }),
            // Codex then opens its own dialog.
            _ => return HookReply::default(),
        };
        let output = json!({ "hookSpecificOutput": { "hookEventName": "PermissionRequest", "decision": decision } });
        HookReply { code: 0, output: output.to_string() }
    }

    fn add_notice(&self, reply: HookReply, occasion: Occasion, notice: &str) -> HookReply {
        with_context(reply, if occasion == Occasion::Prompt { "UserPromptSubmit" } else { "PostToolUse" }, notice)
    }
}

/// The fields that cube uses, of all events.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Payload {
    hook_event_name: String,
    session_id: String,
    transcript_path: Option<PathBuf>,
    /// For a command, the folder that it runs in.
    cwd: PathBuf,
    /// Set for a subagent's events.
    agent_id: Option<String>,
    tool_name: String,
    tool_input: Value,
    tool_use_id: Option<String>,
    /// Set for a patch that Codex has taken out of a command.
    parent_tool_use_id: Option<String>,
    tool_target_is_remote: bool,
    prompt: String,
    last_assistant_message: Option<String>,
}

impl Payload {
    fn kind(&self) -> Result<Option<HookKind>> {
        let is_subagents = self.agent_id.is_some();
        Ok(Some(match self.hook_event_name.as_str() {
            "PreToolUse" if self.parent_tool_use_id.is_some() => HookKind::Call(self.call(AnsweredBy::Anyone)?),
            "PreToolUse" => HookKind::Call(self.call(AnsweredBy::NothingEarlier)?),
            // Nothing shows whether this asks to leave the sandbox, so it is taken to.
            "PermissionRequest" => HookKind::Dialog(self.call(AnsweredBy::User)?),
            "PostToolUse" => HookKind::CallEnded { call: self.call(AnsweredBy::NothingEarlier)?, succeeded: None },
            _ if is_subagents => return Ok(None),
            "SessionStart" => HookKind::SessionStarted,
            "SessionEnd" => HookKind::SessionEnded { process_goes_on: true },
            "UserPromptSubmit" => HookKind::Prompted { text: self.prompt.clone(), is_task_news: false },
            "Stop" => HookKind::stopped(self.last_assistant_message.clone().unwrap_or_default()),
            "Interrupt" => HookKind::Interrupted { refused_dialog: false },
            _ => return Ok(None),
        }))
    }

    fn call(&self, answered_by: AnsweredBy) -> Result<HookCall> {
        ensure!(!self.tool_target_is_remote, "it acts on another machine, where cube cannot look");
        let call = translate(Native { tool: &self.tool_name, input: &self.tool_input, cwd: &self.cwd })?;
        let id = self.parent_tool_use_id.as_deref().or(self.tool_use_id.as_deref());
        Ok(HookCall { answered_by, ..hook_call(call, id, &self.session_id, self.agent_id.as_deref()) })
    }
}

fn translate(native: Native) -> Result<Call> {
    let command = native.input["command"].as_str().unwrap_or_default();
    match native.tool {
        "Bash" => match patch_in(command) {
            Some(text) => patch::read(text, native.cwd),
            // Only Codex's question about a command has its description, and the two must be the same call.
            None => native.translated("Bash", &[("command", "command")]),
        },
        "apply_patch" => patch::read(command, native.cwd),
        "view_image" => native.translated("Read", &[("path", "file_path")]),
        _ => Ok(native.unknown()),
    }
}

/// The patch, if the command is `apply_patch` with a quoted here-document and nothing else.
fn patch_in(command: &str) -> Option<&str> {
    let (first_line, rest) = command.trim_end_matches('\n').split_once('\n')?;
    let quoted_tag = first_line.strip_prefix("apply_patch <<")?.trim_start();
    let tag = ['\'', '"'].iter().find_map(|&quote| quoted_tag.strip_prefix(quote)?.strip_suffix(quote))?;
    let (patch, last_line) = rest.rsplit_once('\n')?;
    let is_word = !tag.is_empty() && tag.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    (is_word && last_line == tag && patch.split('\n').all(|line| line != tag)).then_some(patch)
}
