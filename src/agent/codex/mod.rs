//! Holds all that is particular to Codex.
//!
//! Codex keeps its own sandbox and prompts. cube answers a prompt only about a call that has been approved in cube.

mod hooks;
mod launcher;
mod rules;
mod screen;
mod transcript;

use super::{Agent, Lookup, Wrapping};
use crate::gate::AgentRules;

pub struct Codex;

impl Agent for Codex {
    fn rules(&self) -> Box<dyn AgentRules> {
        Box::new(rules::RULES)
    }
}

impl Wrapping for Codex {
    /// cube's walls cannot stand inside Codex's sandbox, and that sandbox lets a command read any secret.
    fn check_wrapper(&self, _: Lookup, _: &str) -> Result<(), String> {
        Err("Codex has its own sandbox, so its commands ask".into())
    }
}
