//! The agents that cube gates. Each is one folder that implements [`Agent`], and no other code knows its formats.

pub mod claude;
mod hooks;
mod installer;
mod launcher;
#[cfg(test)]
mod tests;
mod turn;
mod wrapping;

use std::path::Path;

use anyhow::Result;
use strum::VariantArray;

pub use self::hooks::{Abilities, Awaited, Hooks, Occasion, fingerprint, read_event};
pub use self::installer::{Edit, Guidance, InstallState, Installer};
pub use self::launcher::{Invocation, Launcher, Prepared, Profile, Ungated, Wiring};
pub use self::turn::{MAX_REPLY_BYTES, Turn, abridge};
pub use self::wrapping::{Lookup, Wrapping};
use crate::call::{AgentFiles, AgentKind, Caller, Usage};
use crate::config::Paths;
use crate::gate::AgentRules;
use crate::platform::process;
use crate::protocol::{Draft, Message, Screen, ShownDialog};

pub trait Agent: Hooks + Launcher + ScreenReader + Transcripts + Installer + Wrapping + Sync {
    /// What one rulebook asks about the agent's tools, files and own permissions.
    fn rules(&self) -> Box<dyn AgentRules>;
}

/// Reads the agent's terminal, and types into it.
pub trait ScreenReader {
    /// `text` has a line for each row.
    fn read_screen(&self, text: &str) -> Screen;

    /// The dialog that the screen ends in, and the option that Enter would choose there.
    fn read_dialog(&self, text: &str) -> (ShownDialog, Option<usize>);

    /// The keys that put the draft aside, if there is one, and submit the message.
    fn keystrokes(&self, message: &Message, draft: Draft) -> Vec<u8>;

    /// Whether the agent ended because it could not find the conversation that it was to resume.
    fn lost_its_conversation(&self, text: &str) -> bool;
}

/// Reads the files in which the agent keeps its conversations.
pub trait Transcripts {
    fn last_turn(&self, transcript: &Path) -> Result<Turn>;

    /// The last thing that the agent said, whole.
    fn last_answer(&self, transcript: &Path) -> Option<String>;

    /// The total that the agent saved as it left the conversation.
    fn last_usage(&self, transcript: &Path) -> Option<Usage>;

    /// Whether the agent wrote this prompt itself, as it does to tell of a task that has ended.
    fn is_own_prompt(&self, prompt: &str) -> bool;
}

pub fn of(kind: AgentKind) -> &'static dyn Agent {
    match kind {
        AgentKind::Claude => &claude::Claude,
    }
}

/// The agent that a new pane runs, and that `cube install` sets up.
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

/// What a rulebook needs to know of every agent.
pub fn rules() -> Vec<Box<dyn AgentRules>> {
    all().map(|agent| agent.rules()).collect()
}

/// Where every agent keeps its files by default.
pub fn files(paths: &Paths) -> Vec<AgentFiles> {
    rules().iter().map(|agent| agent.files(paths, &Caller::default())).collect()
}
