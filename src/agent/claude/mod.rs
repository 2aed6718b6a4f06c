//! Holds all that is particular to Claude Code.

pub(crate) mod arguments;
mod dialog;
mod hooks;
mod installer;
mod launch_settings;
mod launcher;
pub(crate) mod permissions;
mod rules;
mod screen;
// The shim uses the rest of it.
#[allow(dead_code)]
mod script;
mod settings;
mod tools;
mod transcript;
mod usage;
mod wrapping;

use super::Agent;
use crate::gate::AgentRules;

pub struct Claude;

impl Agent for Claude {
    fn rules(&self) -> Box<dyn AgentRules> {
        Box::new(rules::ClaudeRules::default())
    }
}
