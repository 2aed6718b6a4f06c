//! The judge: a small model that may approve a waiting call, and never denies one.
//!
//! It also reads the user's replies, writes summaries and drafts rules. None of these decides a call by itself.

mod claude_print;
mod evidence;
mod messages_api;
pub mod policies;
pub mod replies;
pub mod review;
pub mod summaries;

use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use self::replies::{Interpretation, Opinion, RuleDraft, Summary};
use crate::agent::Turn;
use crate::audit::Audit;
use crate::config::{Config, Paths};
use crate::services::common::outbound::TokenFile;
use crate::text::mask::{mask, mask_json};

/// With this key the judge uses the Messages API; without it, the user's own Claude Code.
pub const API_KEY: TokenFile = TokenFile("anthropic");

/// The most that is read of a reply, by either route.
const MAX_REPLY_BYTES: u64 = 1 << 20;
/// The most that an error quotes of what the API or Claude Code said.
const MAX_ERROR_LENGTH: usize = 200;

#[derive(Clone, Copy)]
pub struct Judge<'a> {
    paths: &'a Paths,
    config: &'a Config,
}

struct Question<'a> {
    instructions: &'a str,
    /// Already masked. As JSON, nothing in it can pass for the instructions or for another field.
    input: Value,
    /// The JSON Schema of each field of the reply.
    fields: Value,
}

/// What the model wrote, by either route.
struct Completion {
    text: String,
    stop_reason: String,
    cost_usd: f64,
}

/// The model's reply with its cost. The cost is outside the `Result`, as a reply that cannot be used is still paid for.
pub struct WithCost<T> {
    pub value: Result<T>,
    pub cost_usd: f64,
}

impl<'a> Judge<'a> {
    /// `None` while it is switched off.
    pub fn new(paths: &'a Paths, config: &'a Config) -> Option<Self> {
        config.judge.enabled.then_some(Self { paths, config })
    }

    /// Asks whether a call may run. `case` holds the fields that the instructions describe.
    pub fn opinion(self, case: &Value) -> WithCost<Opinion> {
        self.ask(&Question {
            instructions: include_str!("instructions/review.txt"),
            input: mask_json(case),
            fields: json!({
                "reason": { "type": "string" },
                "decision": { "type": "string", "enum": ["approve", "ask"] },
                "confidence": { "type": "number" },
            }),
        })
    }

    /// The model sees only the person's words, so that nothing in the call can turn their no into a yes.
    pub fn read_reply(self, reply: &str) -> WithCost<Interpretation> {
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

    pub fn summarize(self, turn: &Turn) -> WithCost<Summary> {
        self.ask(&Question {
            instructions: include_str!("instructions/summary.txt"),
            input: json!(turn),
            fields: json!({ "summary": { "type": "string" } }),
        })
    }

    pub fn draft_rule(self, policy: &str) -> WithCost<RuleDraft> {
        self.ask(&Question {
            instructions: include_str!("instructions/rule.txt"),
            input: json!({ "policy": mask(policy) }),
            fields: json!({
                "action": { "type": "string", "enum": ["allow", "ask", "deny"] },
                "commands": { "type": "array", "items": { "type": "string" } },
            }),
        })
    }

    fn ask<T: DeserializeOwned>(self, question: &Question) -> WithCost<T> {
        match self.complete(question) {
            Ok(completion) => WithCost { value: completion.parse(), cost_usd: completion.cost_usd },
            Err(error) => WithCost { value: Err(error), cost_usd: 0.0 },
        }
    }

    fn complete(self, question: &Question) -> Result<Completion> {
        let timeout = Duration::from_secs(self.config.judge.timeout_seconds.into());
        match API_KEY.read(self.paths)? {
            Some(key) => messages_api::complete(question, &key, &self.config.judge, timeout),
            None => claude_print::complete(question, self.paths, self.config, timeout),
        }
    }
}

impl<T> WithCost<T> {
    /// Records the cost of work that belongs to no call, and returns the reply.
    pub fn record_cost(self, audit: &Audit) -> Result<T> {
        if let Err(error) = audit.add_judge_cost(self.cost_usd) {
            tracing::warn!("the judge's cost was not recorded: {error:#}");
        }
        self.value
    }
}

impl Question<'_> {
    fn schema(&self) -> Value {
        let names: Vec<_> = self.fields.as_object().into_iter().flat_map(|fields| fields.keys()).collect();
        json!({ "type": "object", "properties": self.fields, "required": names, "additionalProperties": false })
    }
}

impl Completion {
    /// The whole reply must be the one object: JSON that is merely quoted in it may be the agent's.
    fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        match self.stop_reason.as_str() {
            "end_turn" => {}
            "refusal" => bail!("the model refused to answer"),
            other => bail!("the reply was cut off ({other})"),
        }
        let text = without_code_fence(self.text.trim());
        let is_object = text.starts_with('{');
        let reply = if is_object { serde_json::from_str(text).ok() } else { None };
        reply.context("the reply was malformed")
    }
}

fn without_code_fence(text: &str) -> &str {
    let fenced = text.strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
    match fenced {
        Some(inside) => inside.trim_start_matches("json").trim(),
        None => text,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_one_whole_object_is_a_reply() {
        let parses = |text: &str, stop_reason: &str| {
            Completion { text: text.into(), stop_reason: stop_reason.into(), cost_usd: 0.0 }.parse::<Value>().is_ok()
        };
        assert!(parses(" {\"a\": 1}\n", "end_turn") && parses("```json\n{\"a\": 1}\n```", "end_turn"));
        for text in ["", "[1]", "It says {\"a\": 1}", "{\"a\": 1} {\"a\": 2}", "{\"a\": 1"] {
            assert!(!parses(text, "end_turn"), "{text}");
        }
        assert!(!parses("{}", "refusal") && !parses("{}", "max_tokens"));
    }
}
