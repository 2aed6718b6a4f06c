//! Holds all that is particular to Gemini CLI.
//!
//! No hook can answer Gemini's prompts, and a project's settings can switch every hook off. So Gemini is never launched
//! in YOLO mode. cube presses the key for that mode once it has heard the hooks of the very process that gets the key.

mod home;
mod hooks;
mod launcher;
mod screen;
mod tools;
mod transcript;

use std::path::PathBuf;

use super::{Agent, Lookup, Wrapping};
use crate::gate::AgentRules;

pub struct Gemini;

impl Agent for Gemini {
    fn rules(&self) -> Box<dyn AgentRules> {
        Box::new(tools::RULES)
    }
}

impl Wrapping for Gemini {
    fn start_folder(&self, variable: Lookup) -> Option<PathBuf> {
        variable("GEMINI_PROJECT_DIR").map(PathBuf::from)
    }
}
