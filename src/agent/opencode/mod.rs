//! Holds all that is particular to OpenCode, whose hooks are the plugin in `hooks/opencode.js`.

mod hooks;
mod launcher;
mod screen;
mod tools;
mod transcript;

use super::{Agent, Wrapping};
use crate::gate::AgentRules;

pub struct OpenCode;

impl Agent for OpenCode {
    fn rules(&self) -> Box<dyn AgentRules> {
        Box::new(tools::RULES)
    }
}

impl Wrapping for OpenCode {}
