//! The agents that cube gates.

pub mod claude;

use crate::call::{AgentFiles, Caller};
use crate::config::Paths;
use crate::gate::AgentRules;

/// What a rulebook needs to know of every agent.
pub fn rules() -> Vec<Box<dyn AgentRules>> {
    vec![Box::new(claude::rules::ClaudeRules::default())]
}

/// Where every agent keeps its files by default.
pub fn files(paths: &Paths) -> Vec<AgentFiles> {
    rules().iter().map(|agent| agent.files(paths, &Caller::default())).collect()
}
