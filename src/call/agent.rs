//! Which agent makes a call, and where that agent keeps its files.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// Displayed, it is the name that the agent's makers give it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[derive(strum::Display, strum::VariantArray)]
#[serde(rename_all = "lowercase")]
pub enum AgentKind {
    /// The one that a new pane runs, and that a hook belongs to unless it names another.
    #[default]
    #[strum(serialize = "Claude Code")]
    Claude,
}

/// The places that an agent declares, so that the analyser can guard them. Names may hold wildcards.
#[derive(Debug, Clone)]
pub struct AgentFiles {
    /// The user's folder of settings, credentials and conversations.
    pub user_folder: PathBuf,
    /// The name of its folder in a project.
    pub project_folder: &'static str,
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
