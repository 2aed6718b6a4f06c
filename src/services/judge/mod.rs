//! The judge: a small model that may approve a waiting call, and never denies one. It also reads and writes for people.

mod claude_print;
mod evidence;
mod messages_api;
pub mod policies;
pub mod replies;
pub mod review;

use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::config::{Config, Paths};
use crate::services::common::outbound::TokenFile;

/// With this key the judge uses the Messages API; without it, the user's own Claude Code.
pub const API_KEY: TokenFile = TokenFile("anthropic");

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

/// A reply that cannot be used has still been paid for.
pub struct Paid<T> {
    pub value: Result<T>,
    pub cost_usd: f64,
}

impl<'a> Judge<'a> {
    /// `None` while it is switched off.
    pub fn new(paths: &'a Paths, config: &'a Config) -> Option<Self> {
        config.judge.enabled.then_some(Self { paths, config })
    }

    fn ask<T: DeserializeOwned>(self, question: &Question) -> Paid<T> {
        let timeout = Duration::from_secs(self.config.judge.timeout_seconds.into());
        let completion = API_KEY.read(self.paths).and_then(|key| match key {
            Some(key) => messages_api::complete(question, &key, &self.config.judge, timeout),
            None => claude_print::complete(question, self.paths, self.config, timeout),
        });
        let cost_usd = completion.as_ref().map_or(0.0, |completion| completion.cost_usd);
        Paid { value: completion.and_then(|completion| completion.parse()), cost_usd }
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
        let text = self.text.trim();
        let fenced = text.strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
        let text = fenced.map_or(text, |inside| inside.trim_start_matches("json")).trim();
        let object = Some(text).filter(|text| text.starts_with('{'));
        object.and_then(|text| serde_json::from_str(text).ok()).context("the reply was malformed")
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
