//! What Claude Code's hooks send, and the replies that it understands.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::call::{Action, Answer, Call, Decision, Outcome, PermissionMode, Responder};
use crate::protocol::{HookReply, wire};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
pub enum HookEvent {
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

/// A call of a batch that is over. No other event tells of one that Claude Code refused to run.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct BatchedCall {
    pub tool_use_id: String,
    tool_response: Value,
}

impl BatchedCall {
    /// Whether the agent was told that a permission rule, the mode or another hook refused the call.
    /// A tool's output could say the same, so this holds only for a call that is known not to have run.
    pub fn was_refused(&self) -> bool {
        let told = self.tool_response.as_str().unwrap_or_default();
        let by_permissions = told.starts_with("Permission ") && told.contains(" denied");
        by_permissions || told.starts_with("PreToolUse:")
    }
}

/// The fields that cube uses, of all events.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Payload {
    pub hook_event_name: HookEvent,
    pub session_id: String,
    pub transcript_path: Option<PathBuf>,
    pub cwd: PathBuf,
    permission_mode: Option<String>,
    /// Set for a subagent's calls.
    pub agent_id: Option<String>,
    pub agent_type: String,
    tool_name: String,
    tool_input: Value,
    pub tool_use_id: Option<String>,
    pub tool_calls: Vec<BatchedCall>,
    pub prompt: String,
    pub last_assistant_message: Option<String>,
    pub background_tasks: Vec<serde::de::IgnoredAny>,
    pub error: Option<String>,
    pub source: Option<String>,
    pub reason: Option<String>,
}

impl Payload {
    /// A mode that cube does not know counts as manual, in which it asks most.
    pub fn mode(&self) -> Option<PermissionMode> {
        self.permission_mode.as_ref().map(|mode| mode.parse().unwrap_or_default())
    }

    /// In each mode that cube knows, a hook's `ask` has been seen to prompt.
    pub fn has_known_mode(&self) -> bool {
        self.permission_mode.as_ref().is_some_and(|mode| mode.parse::<PermissionMode>().is_ok())
    }

    /// What this event settles about the mode that an approved plan leads to. An agent that chooses to plan gets back
    /// the mode that it had. Any other plan leads to manual mode.
    pub fn mode_after_plan(&self) -> Option<PermissionMode> {
        let mode = self.mode().filter(|mode| *mode != PermissionMode::Plan && self.agent_id.is_none())?;
        Some(if self.tool_name == "EnterPlanMode" { mode } else { PermissionMode::Manual })
    }

    pub fn take_call(&mut self) -> Call {
        Call { tool: self.tool_name.clone(), input: self.tool_input.take(), cwd: self.cwd.clone() }
    }
}

fn reply(output: Value) -> HookReply {
    HookReply { code: 0, output: output.to_string() }
}

fn tool_decision(action: Action, reason: &str) -> Value {
    let decision =
        json!({ "hookEventName": "PreToolUse", "permissionDecision": action, "permissionDecisionReason": reason });
    json!({ "hookSpecificOutput": decision })
}

/// Blocks a tool call that cube could not judge or record.
pub fn block(cause: &str) -> HookReply {
    HookReply { code: wire::BLOCK, output: format!("cube blocked this call: {cause}. Stop, and tell the user.") }
}

/// Hands the question to Claude Code's own dialog.
pub fn ask_in_dialog(reason: &str) -> HookReply {
    reply(tool_decision(Action::Ask, &format!("cube: {reason}")))
}

/// What the agent reads about a call that did not run.
pub fn refusal(outcome: &Outcome, advice: Option<&str>) -> String {
    let told = match (outcome.decision, outcome.reason.as_str()) {
        (Decision::Timeout, _) => "Nobody answered cube's request in time, so this call did not run.".into(),
        (_, "") => "The user denied this call in cube. Do not retry it, or reach the same end another way.".into(),
        (_, reason) if outcome.responder.is_person() => format!("The user denied this call in cube: {reason}"),
        (_, reason) => format!("cube blocked this call: {reason}"),
    };
    advice.map_or(told.clone(), |advice| format!("{told}\n{advice}"))
}

pub fn pre_tool_use(outcome: &Outcome, advice: Option<&str>) -> HookReply {
    if outcome.allows() {
        return reply(tool_decision(Action::Allow, &format!("Approved in cube ({})", outcome.responder)));
    }
    if (outcome.decision, outcome.responder) == (Decision::Skipped, Responder::Agent) {
        return HookReply::default();
    }
    let refusal = refusal(outcome, advice);
    let mut output = tool_decision(Action::Deny, &refusal);
    if outcome.decision == Decision::Timeout {
        // With nobody there, the agent must not go on to improvise.
        output["continue"] = false.into();
        output["stopReason"] = refusal.into();
    }
    reply(output)
}

/// Answers one of Claude Code's own dialogs. Anything but a yes or a no leaves it open.
pub fn permission_request(
    call: &Call,
    outcome: &Outcome,
    answer: Option<&Answer>,
    mode_after_plan: PermissionMode,
) -> HookReply {
    // A plan and a question go on prompting unless their input comes back.
    let decision = match (outcome.decision, call.tool.as_str()) {
        (Decision::Approved, "ExitPlanMode") => {
            // Left to itself Claude Code returns to the last mode, even one that Shift-Tab only passed through.
            let set_mode = json!({ "type": "setMode", "mode": mode_after_plan, "destination": "session" });
            json!({ "behavior": "allow", "updatedInput": call.input, "updatedPermissions": [set_mode] })
        }
        (Decision::Approved, "AskUserQuestion") => {
            let mut input = call.input.clone();
            if let Some((fields, answer)) =
                input.as_object_mut().zip(answer.filter(|answer| !answer.choices.is_empty()))
            {
                fields.insert("answers".into(), json!(answer.choices));
            }
            json!({ "behavior": "allow", "updatedInput": input })
        }
        (Decision::Approved, _) => json!({ "behavior": "allow" }),
        (Decision::Denied, _) => json!({ "behavior": "deny", "message": refusal(outcome, None) }),
        _ => return HookReply::default(),
    };
    reply(json!({ "hookSpecificOutput": { "hookEventName": "PermissionRequest", "decision": decision } }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::Named;

    #[test]
    fn only_an_approval_or_the_waiver_lets_a_call_run() {
        for (&decision, &responder) in Decision::ALL.iter().flat_map(|d| Responder::ALL.iter().map(move |r| (d, r))) {
            let output = pre_tool_use(&Outcome::new(decision, responder, "why"), None).output;
            let waived = (decision, responder) == (Decision::Skipped, Responder::Waiver);
            assert_eq!(output.contains("\"allow\""), decision == Decision::Approved || waived);
            assert_eq!(output.is_empty(), (decision, responder) == (Decision::Skipped, Responder::Agent));
            assert_eq!(output.contains("\"continue\":false"), decision == Decision::Timeout);
        }
    }

    #[test]
    fn unknown_events_fields_and_modes_are_tolerated() {
        let payload: Payload =
            serde_json::from_str(r#"{"hook_event_name":"New","permission_mode":"x","y":[1]}"#).unwrap();
        assert_eq!((payload.hook_event_name, payload.mode()), (HookEvent::Other, Some(PermissionMode::Manual)));
    }
}
