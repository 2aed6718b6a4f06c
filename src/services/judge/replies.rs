//! The judge's work with words, none of which decides a call by itself: reading a reply, summarizing, drafting a rule.

use serde::Deserialize;
use serde_json::json;

use super::{Judge, Paid, Question};
use crate::agent::Turn;
use crate::call::Action;
use crate::text::mask::mask;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Intent {
    Approve,
    Deny,
    ApproveAndTell,
    ApproveAndRule,
    ApproveAndPolicy,
    Unclear,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reading {
    pub intent: Intent,
    pub policy: String,
    pub sure: bool,
}

#[derive(Debug, Deserialize)]
pub struct Summary {
    pub summary: String,
}

#[derive(Debug, Deserialize)]
pub struct RuleDraft {
    pub action: Action,
    /// The leading words of each command.
    pub commands: Vec<String>,
}

impl Judge<'_> {
    /// The model sees only the person's words, so that nothing in the call can turn their no into a yes.
    pub fn read_reply(self, reply: &str) -> Paid<Reading> {
        let intents = ["approve", "deny", "approve_and_tell", "approve_and_rule", "approve_and_policy", "unclear"];
        self.ask(&Question {
            instructions: include_str!("instructions/intent.txt"),
            input: json!({ "reply": mask(reply) }),
            fields: json!({
                "intent": { "type": "string", "enum": intents },
                "policy": { "type": "string" },
                "sure": { "type": "boolean" },
            }),
        })
    }

    pub fn summarize(self, turn: &Turn) -> Paid<Summary> {
        self.ask(&Question {
            instructions: include_str!("instructions/summary.txt"),
            input: json!(turn),
            fields: json!({ "summary": { "type": "string" } }),
        })
    }

    pub fn draft_rule(self, policy: &str) -> Paid<RuleDraft> {
        self.ask(&Question {
            instructions: include_str!("instructions/rule.txt"),
            input: json!({ "policy": mask(policy) }),
            fields: json!({
                "action": { "type": "string", "enum": ["allow", "ask", "deny"] },
                "commands": { "type": "array", "items": { "type": "string" } },
            }),
        })
    }
}
