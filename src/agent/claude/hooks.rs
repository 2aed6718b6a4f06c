//! Decodes what Claude Code's hooks send, and encodes the replies that it understands.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Claude, script, usage};
use crate::agent::hooks::with_context;
use crate::agent::{Abilities, Awaited, Hooks, Occasion, fingerprint};
use crate::call::{Action, Call, Decision, MODE_AFTER_PLAN, Operation, PermissionMode, Responder, Usage};
use crate::protocol::{AnsweredBy, BatchedCall, HookCall, HookEvent, HookKind, HookReply, OwnPrompts, Subagent, wire};
use crate::release::Released;

impl Hooks for Claude {
    fn abilities(&self) -> Abilities {
        Abilities { has_call_ids: true, has_own_prompts: true, has_status_line: true, next_notice: Occasion::Call }
    }

    fn decode(&self, payload: &[u8]) -> Result<Option<HookEvent>> {
        let payload: Payload = crate::agent::json::parse(payload).context("its input could not be read")?;
        Ok(payload.into_event())
    }

    fn decode_usage(&self, payload: &[u8]) -> Result<Usage> {
        usage::parse(payload)
    }

    fn encode(&self, awaited: Awaited, released: &Released) -> HookReply {
        match awaited {
            Awaited::Call => with_ticket(call_reply(released), released),
            Awaited::Dialog { mode_after_plan } => dialog_reply(released, mode_after_plan),
        }
    }

    fn refuse(&self, awaited: Awaited, cause: &str) -> HookReply {
        let message = format!("cube blocked this call: {cause}. Stop, and tell the user.");
        match awaited {
            Awaited::Call => HookReply { code: wire::BLOCK, output: message },
            Awaited::Dialog { .. } => dialog_decision(json!({ "behavior": "deny", "message": message })),
        }
    }

    fn add_notice(&self, plain: HookReply, occasion: Occasion, notice: &str) -> HookReply {
        if plain.code != 0 {
            return HookReply { output: format!("{}\n{notice}", plain.output), ..plain };
        }
        let event = match occasion {
            Occasion::Prompt => "UserPromptSubmit",
            Occasion::Call => "PreToolUse",
            Occasion::CallEnd => "PostToolUse",
        };
        with_context(plain, event, notice)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
enum EventName {
    SessionStart,
    SessionEnd,
    UserPromptSubmit,
    PreToolUse,
    PermissionRequest,
    PostToolUse,
    PostToolUseFailure,
    PostToolBatch,
    Stop,
    StopFailure,
    Interrupt,
    #[default]
    #[serde(other)]
    Other,
}

/// The fields that cube uses, of all events.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Payload {
    hook_event_name: EventName,
    session_id: String,
    transcript_path: Option<PathBuf>,
    cwd: PathBuf,
    permission_mode: Option<String>,
    /// Set for a subagent's calls.
    agent_id: Option<String>,
    agent_type: String,
    tool_name: String,
    tool_input: Value,
    tool_use_id: Option<String>,
    tool_calls: Vec<ToolResult>,
    prompt: String,
    last_assistant_message: Option<String>,
    background_tasks: Vec<BackgroundTask>,
    error: Option<String>,
    source: Option<String>,
    reason: Option<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct BackgroundTask {
    #[serde(rename = "type")]
    kind: String,
}

impl BackgroundTask {
    fn is_shell(&self) -> bool {
        matches!(self.kind.as_str(), "shell" | "monitor")
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct ToolResult {
    tool_use_id: String,
    tool_response: Value,
}

impl ToolResult {
    /// A tool's output could read like a refusal, so `was_refused` counts only for a call that is known not to have run.
    fn to_batched_call(&self) -> BatchedCall {
        let told = self.tool_response.as_str().unwrap_or_default();
        let by_permissions = told.starts_with("Permission ") && told.contains(" denied");
        let by_hook = told.starts_with("PreToolUse:");
        BatchedCall { id: self.tool_use_id.clone(), was_refused: by_permissions || by_hook }
    }
}

impl Payload {
    fn into_event(mut self) -> Option<HookEvent> {
        Some(HookEvent {
            kind: self.take_kind()?,
            mode: self.mode(),
            mode_after_plan: self.mode_after_plan(),
            subagent: self.subagent(),
            conversation: self.session_id,
            transcript: self.transcript_path,
            cwd: self.cwd,
        })
    }

    fn take_kind(&mut self) -> Option<HookKind> {
        let last_message = self.last_assistant_message.take().unwrap_or_default();
        let reason = self.reason.as_deref();
        Some(match self.hook_event_name {
            EventName::SessionStart => HookKind::SessionStarted,
            EventName::SessionEnd => HookKind::SessionEnded { process_goes_on: reason == Some("clear") },
            EventName::UserPromptSubmit => HookKind::Prompted {
                is_task_news: self.prompt.starts_with("<task-notification>"),
                text: std::mem::take(&mut self.prompt),
            },
            EventName::PreToolUse => HookKind::Call(self.take_call()),
            EventName::PermissionRequest => HookKind::Dialog(self.take_call()),
            EventName::PostToolUse => HookKind::CallEnded { call: self.take_call(), succeeded: Some(true) },
            EventName::PostToolUseFailure => HookKind::CallEnded { call: self.take_call(), succeeded: Some(false) },
            EventName::PostToolBatch => {
                HookKind::BatchEnded(self.tool_calls.iter().map(ToolResult::to_batched_call).collect())
            }
            EventName::Stop => {
                let background_shells = self.background_tasks.iter().filter(|task| task.is_shell()).count();
                let background_tasks = self.background_tasks.len() - background_shells;
                HookKind::Stopped { last_message, background_tasks, background_shells }
            }
            EventName::StopFailure => HookKind::Failed { error: self.error.take().unwrap_or_default(), last_message },
            EventName::Interrupt => {
                let by_user = self.source.as_deref() == Some("user");
                HookKind::Interrupted { refused_dialog: by_user && reason == Some("permission_denied") }
            }
            EventName::Other => return None,
        })
    }

    /// Claude Code's tools have the names that cube uses, so nothing is translated.
    fn take_call(&mut self) -> HookCall {
        let mut call = Call { tool: self.tool_name.clone(), input: self.tool_input.take(), cwd: self.cwd.clone() };
        // Later events show the command as cube rewrote it.
        if self.hook_event_name != EventName::PreToolUse
            && let Some((_, command)) = call.shell_command().and_then(script::take_ticket)
        {
            call.input["command"] = command.into();
        }
        // In each mode that cube knows, a hook's `ask` has been seen to prompt.
        let knows_mode = self.permission_mode.as_ref().is_some_and(|mode| mode.parse::<PermissionMode>().is_ok());
        HookCall {
            id: self.tool_use_id.take(),
            fingerprint: fingerprint(&self.session_id, self.agent_id.as_deref(), &call),
            own_prompts: if knows_mode { OwnPrompts::Available } else { OwnPrompts::UnknownMode },
            answered_by: AnsweredBy::NothingEarlier,
            call: Arc::new(call),
        }
    }

    /// A mode that cube does not know counts as manual, in which it asks most.
    fn mode(&self) -> Option<PermissionMode> {
        self.permission_mode.as_ref().map(|mode| mode.parse().unwrap_or_default())
    }

    /// An agent that chooses to plan gets back the mode that it had. Any other plan leads to manual mode.
    fn mode_after_plan(&self) -> Option<PermissionMode> {
        let mode = self.mode()?;
        if mode == PermissionMode::Plan || self.agent_id.is_some() {
            return None;
        }
        Some(if self.tool_name == "EnterPlanMode" { mode } else { PermissionMode::Manual })
    }

    fn subagent(&self) -> Option<Subagent> {
        let id = self.agent_id.as_ref()?;
        let kind = if self.agent_type.is_empty() { "subagent" } else { &self.agent_type };
        let conversation_folder = self.transcript_path.as_ref().map(|parent| parent.with_extension(""));
        let transcript = conversation_folder.map(|folder| folder.join(format!("subagents/agent-{id}.jsonl")));
        Some(Subagent { kind: kind.to_owned(), transcript })
    }
}

fn reply(output: Value) -> HookReply {
    HookReply { code: 0, output: output.to_string() }
}

fn call_decision(action: Action, reason: &str) -> Value {
    let decision =
        json!({ "hookEventName": "PreToolUse", "permissionDecision": action, "permissionDecisionReason": reason });
    json!({ "hookSpecificOutput": decision })
}

fn call_reply(released: &Released) -> HookReply {
    let outcome = released.outcome();
    let verdict = released.verdict();
    if outcome.hands_back(verdict) {
        return reply(call_decision(Action::Ask, &format!("cube: {}", verdict.reason)));
    }
    if outcome.allows() && verdict.stays_with_agent {
        return HookReply::default();
    }
    if outcome.allows() {
        return reply(call_decision(Action::Allow, &format!("Approved in cube ({})", outcome.responder)));
    }
    if outcome.decision == Decision::Skipped && outcome.responder == Responder::Agent {
        return HookReply::default();
    }
    let refusal = released.refusal();
    let mut output = call_decision(Action::Deny, &refusal);
    if outcome.decision == Decision::Timeout {
        // With nobody there, the agent must not go on to improvise.
        output["continue"] = false.into();
        output["stopReason"] = refusal.into();
    }
    reply(output)
}

/// Puts the call's ticket on a line before its command.
fn with_ticket(plain: HookReply, released: &Released) -> HookReply {
    let (Some(ticket), Some(command)) = (released.ticket(), released.call().shell_command()) else { return plain };
    let mut output: Value = serde_json::from_str(&plain.output).unwrap_or_default();
    let decision = &mut output["hookSpecificOutput"];
    let is_binding = decision["permissionDecision"] == "allow" && released.verdict().is_confined();
    let mut input = released.call().input.clone();
    let add_ticket = if is_binding { script::with_binding_ticket } else { script::with_plain_ticket };
    input["command"] = add_ticket(command, ticket).into();
    decision["hookEventName"] = "PreToolUse".into();
    decision["updatedInput"] = input;
    reply(output)
}

fn dialog_decision(decision: Value) -> HookReply {
    reply(json!({ "hookSpecificOutput": { "hookEventName": "PermissionRequest", "decision": decision } }))
}

/// Anything but a yes or a no leaves the dialog open.
fn dialog_reply(released: &Released, mode_after_plan: PermissionMode) -> HookReply {
    let outcome = released.outcome();
    match outcome.decision {
        // That the pane said yes is only inferred, so it must never be what lets the call run.
        _ if outcome.responder == Responder::Dialog => HookReply::default(),
        Decision::Approved => dialog_decision(dialog_approval(released, mode_after_plan)),
        Decision::Denied => dialog_decision(json!({ "behavior": "deny", "message": released.refusal() })),
        Decision::Skipped | Decision::Timeout | Decision::Cancelled => HookReply::default(),
    }
}

/// A plan and a question go on prompting unless their input comes back.
fn dialog_approval(released: &Released, mode_after_plan: PermissionMode) -> Value {
    let call = released.call();
    match call.operation() {
        Operation::Plan { .. } => {
            // Left to itself Claude Code returns to the last mode, even one that Shift-Tab only passed through.
            let chosen = released.choices().get(MODE_AFTER_PLAN).and_then(|mode| mode.parse().ok());
            let mode = chosen.filter(|mode| *mode == PermissionMode::AcceptEdits).unwrap_or(mode_after_plan);
            let set_mode = json!({ "type": "setMode", "mode": mode, "destination": "session" });
            json!({ "behavior": "allow", "updatedInput": call.input, "updatedPermissions": [set_mode] })
        }
        Operation::Question => {
            let mut input = call.input.clone();
            if input.is_object() && !released.choices().is_empty() {
                input["answers"] = json!(released.choices());
            }
            json!({ "behavior": "allow", "updatedInput": input })
        }
        _ => json!({ "behavior": "allow" }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::call::Outcome;
    use crate::release::tests::Exit;
    use crate::text::Named;

    #[test]
    fn only_an_approval_or_the_waiver_lets_a_call_run() {
        let exit = Exit::new();
        for &decision in Decision::ALL {
            for &responder in Responder::ALL {
                let released = exit.at_once(Outcome::new(decision, responder, "why")).unwrap();
                let output = Claude.encode(Awaited::Call, &released).output;
                let is_skipped = decision == Decision::Skipped;
                let is_waived = is_skipped && responder == Responder::Waiver;
                assert_eq!(output.contains("\"allow\""), decision == Decision::Approved || is_waived);
                assert_eq!(output.is_empty(), is_skipped && responder == Responder::Agent);
                assert_eq!(output.contains("\"continue\":false"), decision == Decision::Timeout);
            }
        }
    }

    #[test]
    fn a_yes_that_was_only_inferred_from_the_pane_answers_no_dialog() {
        let exit = Exit::new();
        let answer = |responder| {
            let released = exit.at_once(Outcome::new(Decision::Approved, responder, "")).unwrap();
            Claude.encode(Awaited::Dialog { mode_after_plan: PermissionMode::Manual }, &released).output
        };
        assert!(answer(Responder::Overlay).contains("\"allow\""));
        assert_eq!(answer(Responder::Dialog), "");
    }

    #[test]
    fn unknown_events_fields_and_modes_are_tolerated() {
        assert_eq!(Claude.decode(br#"{"hook_event_name":"New","y":[1]}"#).unwrap(), None);
        let event = Claude.decode(br#"{"hook_event_name":"PreToolUse","permission_mode":"x"}"#).unwrap().unwrap();
        assert_eq!(event.mode, Some(PermissionMode::Manual));
        assert!(matches!(event.kind, HookKind::Call(HookCall { own_prompts: OwnPrompts::UnknownMode, .. })));
    }
}
