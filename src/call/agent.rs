//! Which agent makes a call, and where that agent keeps its files.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use strum::VariantArray;

/// Displayed, it is the name that the agent's makers give it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[derive(strum::Display, strum::VariantArray)]
#[serde(rename_all = "lowercase")]
pub enum AgentKind {
    /// The one that a new pane runs, and that a hook belongs to unless it names another.
    #[default]
    #[strum(serialize = "Claude Code")]
    Claude,
    Codex,
    #[strum(serialize = "Gemini CLI")]
    Gemini,
    OpenCode,
}

impl AgentKind {
    /// What people type to start it, and what JSON and the audit call it.
    pub fn command(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::OpenCode => "opencode",
        }
    }

    /// Whether a command may ask to leave the agent's own sandbox only after cube has judged it.
    pub fn may_leave_own_sandbox(self) -> bool {
        self == Self::Codex
    }
}

impl std::str::FromStr for AgentKind {
    type Err = String;

    fn from_str(command: &str) -> Result<Self, String> {
        let found = Self::VARIANTS.iter().find(|kind| kind.command() == command);
        found.copied().ok_or_else(|| format!("`{command}` is not an agent that cube knows"))
    }
}

/// One of an agent's conversations, and the file that it is kept in.
#[derive(Debug, Clone, PartialEq)]
pub struct Transcript {
    pub agent: AgentKind,
    pub file: PathBuf,
    pub conversation: String,
}

/// The places that an agent declares, so that the analyser can guard them. Names may hold wildcards.
#[derive(Debug, Clone)]
pub struct AgentFiles {
    /// The user's folder of settings, credentials and conversations.
    pub user_folder: PathBuf,
    /// The name of its folder in a project.
    pub project_folder: &'static str,
    /// It obeys what appears in that folder while it runs, so the walls must protect the folder before it exists.
    pub reloads_settings: bool,
    /// Where in a project it makes worktrees, if it does.
    pub worktrees: Option<&'static str>,
    /// A pattern for the folders that it tells its model to keep temporary files in.
    pub scratch: Option<&'static str>,
    /// The entries of either folder that steer the agent. What they link to is guarded too.
    pub settings: &'static [&'static str],
    /// The entries of the user's folder that may be read unasked. All else there is private.
    pub readable: &'static [&'static str],
    /// The entries of the user's folder that the agent writes as it works. All else there counts as settings.
    pub working_files: &'static [&'static str],
}

/// What an agent's shell needs from outside the project, even to start.
#[derive(Debug, Clone, Default)]
pub struct ShellNeeds {
    pub files: Vec<PathBuf>,
    /// The PATH that the shell sets for itself.
    pub search_path: Vec<PathBuf>,
}
