//! Starts an agent with cube's hooks, resumes it, and knows its process.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Lookup;
use crate::call::{AgentKind, PermissionMode, StartedWith};
use crate::config::{Config, Paths};
use crate::protocol::Launch;

/// The fixed facts about an agent's program.
pub struct Profile {
    pub kind: AgentKind,
    /// What people type to start it.
    pub command: &'static str,
    /// The command that installs it.
    pub install_hint: &'static str,
    /// The variable that moves the user's folder of settings.
    pub settings_variable: &'static str,
    /// The variable that gives the commands that it runs its process id.
    pub process_variable: &'static str,
    /// The variables that describe one run of it, and so must not reach a new pane.
    pub session_variables: &'static [&'static str],
}

/// What a command line asks the agent to do.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Invocation {
    /// It prints its help or manages its settings, and makes no calls.
    Utility,
    /// It makes calls, but leaves nothing in its pane to come back to.
    Unattended,
    /// `resumes` is the conversation that the command line names.
    Conversation { resumes: Option<String> },
}

/// How one launch reaches the server.
pub struct Wiring<'a> {
    pub paths: &'a Paths,
    pub config: &'a Config,
    pub shim: &'a Path,
    pub socket: &'a str,
    /// What the launch's hooks name their pane by.
    pub key: &'a str,
    /// The environment that the agent is started in.
    pub variable: Lookup<'a>,
    /// A private file for this launch's settings. A command line would show them, and any key in them, to other users.
    pub file: &'a Path,
}

impl Wiring<'_> {
    pub fn shim_arguments(&self) -> Vec<String> {
        ["--socket", self.socket, "--pane", self.key].map(String::from).into()
    }
}

#[derive(Debug, Clone)]
pub struct Prepared {
    /// The arguments to start the program with.
    pub words: Vec<String>,
    /// The mode that they choose, if they choose one.
    pub mode: Option<PermissionMode>,
    pub ungated: Option<Ungated>,
}

/// Why a launch will run without cube's hooks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ungated {
    /// The user typed a flag that says so.
    ByFlag,
    /// By this setting, which the user may have forgotten.
    BySetting(&'static str),
}

pub trait Launcher {
    fn profile(&self) -> &'static Profile;

    /// The program that the settings name for it.
    fn program(&self, config: &Config, paths: &Paths) -> String;

    /// Whether a process with these arguments is the agent, however it was installed.
    fn is_run_by(&self, arguments: &[String]) -> bool;

    /// Fails, with what to do, if the output of `--version` is of a release that cube cannot gate safely.
    fn check_version(&self, version: &str) -> Result<()>;

    /// The user's folder of settings, for a launch in `cwd` with these variables.
    fn settings_folder(&self, variable: &dyn Fn(&str) -> Option<String>, home: &Path, cwd: &Path) -> PathBuf;

    fn invocation(&self, words: &[String]) -> Invocation;

    /// Whether these arguments hold a first prompt that will start a turn.
    fn starts_a_turn(&self, words: &[String]) -> bool;

    /// The arguments with a first prompt added.
    fn with_prompt(&self, words: &[String], prompt: &str) -> Vec<String>;

    /// Writes what the launch needs to reach cube's hooks. The user's own files are only read.
    fn prepare(&self, launch: &Launch, wiring: &Wiring) -> Result<Prepared>;

    /// What the gate must know of a process that was started in `cwd` with these arguments.
    fn started_with(&self, words: &[String], cwd: &Path, settings_folder: Option<PathBuf>) -> StartedWith;

    /// As [`Self::for_relaunch`], for a new conversation that starts as a copy of this one.
    fn for_fork(&self, words: &[String], conversation: &str, mode: Option<PermissionMode>) -> Vec<String>;

    /// The arguments that carry over to a later launch in the same folder. They repeat no prompt.
    fn for_relaunch(&self, words: &[String], conversation: Option<&str>, mode: Option<PermissionMode>) -> Vec<String>;
}
