//! The agents that cube gates. Each is one folder that implements [`Agent`], and no other code knows its formats.

mod backwards;
pub mod claude;
mod codex;
mod flags;
mod gemini;
mod hooks;
mod installer;
mod json;
mod launcher;
mod opencode;
mod patch;
mod plain_rules;
mod screen;
#[cfg(test)]
mod tests;
mod translate;
mod turn;
mod wrapping;

use anyhow::Result;
use strum::VariantArray;

pub use self::hooks::{Abilities, Awaited, Hooks, Occasion, fingerprint, read_event};
pub use self::installer::{Edit, Guidance, InstallState, Installer};
pub use self::launcher::{Invocation, Launcher, Prepared, Profile, Ungated, Wiring};
pub use self::screen::ScreenReader;
pub use self::turn::{MAX_REPLY_BYTES, Turn, abridge};
pub use self::wrapping::{Lookup, Wrapping};
use crate::call::{AgentFiles, AgentKind, Caller, Transcript, Usage};
use crate::config::Paths;
use crate::gate::AgentRules;
use crate::platform::process;

pub trait Agent: Hooks + Launcher + ScreenReader + Transcripts + Wrapping + Sync {
    /// What one rulebook asks about the agent's tools, files and own permissions.
    fn rules(&self) -> Box<dyn AgentRules>;
}

/// Reads the files in which the agent keeps its conversations.
pub trait Transcripts {
    fn last_turn(&self, transcript: &Transcript) -> Result<Turn>;

    /// The last thing that the agent said, whole.
    fn last_answer(&self, transcript: &Transcript) -> Option<String>;

    /// The last total that the agent saved.
    fn last_usage(&self, transcript: &Transcript) -> Option<Usage>;

    /// Whether the agent wrote this prompt itself, as it does to tell of a task that has ended.
    fn is_own_prompt(&self, _prompt: &str) -> bool {
        false
    }
}

pub fn of(kind: AgentKind) -> &'static dyn Agent {
    match kind {
        AgentKind::Claude => &claude::Claude,
        AgentKind::Codex => &codex::Codex,
        AgentKind::Gemini => &gemini::Gemini,
        AgentKind::OpenCode => &opencode::OpenCode,
    }
}

/// Only Claude Code is gated in sessions that cube does not start.
pub fn installer() -> &'static dyn Installer {
    &claude::Claude
}

/// The agent that a new pane runs.
pub fn default() -> &'static dyn Agent {
    of(AgentKind::default())
}

pub fn all() -> impl Iterator<Item = &'static dyn Agent> {
    AgentKind::VARIANTS.iter().copied().map(of)
}

/// The agent that a process runs, if it runs one.
pub fn of_process(pid: i32) -> Option<AgentKind> {
    let arguments = process::arguments(pid);
    all().find(|agent| agent.is_run_by(&arguments)).map(|agent| agent.profile().kind)
}

pub fn is_agent(pid: i32) -> bool {
    of_process(pid).is_some()
}

/// The process that reads an agent's keyboard. What npm installs is often only a launcher, which waits for it.
pub fn innermost(pid: i32) -> i32 {
    let kind = of_process(pid);
    let is_same_agent = |child: &i32| kind.is_some() && of_process(*child) == kind;
    process::borrowers_of_terminal(pid).into_iter().find(is_same_agent).map_or(pid, innermost)
}

/// What a rulebook needs to know of every agent.
pub fn rules() -> Vec<Box<dyn AgentRules>> {
    all().map(|agent| agent.rules()).collect()
}

/// Where every agent keeps its files by default.
pub fn files(paths: &Paths) -> Vec<AgentFiles> {
    rules().iter().map(|agent| agent.files(paths, &Caller::default())).collect()
}
