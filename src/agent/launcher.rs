//! Starts an agent with cube's hooks, resumes it, and knows its process.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Lookup;
use crate::call::{AgentKind, PermissionMode, StartedWith};
use crate::config::{Config, Paths};
use crate::protocol::{Habits, Launch};
use crate::text::path::ExactPath;

/// The fixed facts about an agent's program.
pub struct Profile {
    pub kind: AgentKind,
    /// The release that cube's tests run, for an agent whose hooks may still change with any other.
    pub tried_version: Option<&'static str>,
    pub habits: Habits,
    /// The command that installs it.
    pub install_hint: &'static str,
    /// The variable that moves the user's folder of settings.
    pub settings_variable: &'static str,
    /// The variable that gives the commands that it runs its process id.
    pub process_variable: Option<&'static str>,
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
    /// A private folder for this launch's other files. It may not exist yet.
    pub folder: &'a Path,
    /// A private folder for what outlives a launch. It may not exist yet.
    pub lasting_folder: &'a Path,
}

impl Wiring<'_> {
    pub fn shim_arguments(&self) -> Vec<String> {
        ["--socket", self.socket, "--pane", self.key].map(String::from).into()
    }

    /// The shim and its arguments, for the hooks of an agent that is not the default one.
    pub(super) fn hook_command(&self, agent: AgentKind) -> Vec<String> {
        let shim = self.shim.to_string_lossy().into_owned();
        [vec![shim, "--agent".into(), agent.command().into()], self.shim_arguments()].concat()
    }
}

#[derive(Debug, Clone, Default)]
pub struct Prepared {
    /// The arguments to start the program with.
    pub words: Vec<String>,
    /// The mode that they choose, if they choose one.
    pub mode: Option<PermissionMode>,
    pub ungated: Option<Ungated>,
    /// What to add to its environment.
    pub variables: Vec<(String, String)>,
    /// cube is to switch its own prompts off, once its hooks have been heard.
    pub relies_on_cube: bool,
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
    fn program(&self, _config: &Config, _paths: &Paths) -> String {
        self.profile().kind.command().into()
    }

    /// Whether a process with these arguments is the agent, however it was installed.
    fn is_run_by(&self, arguments: &[String]) -> bool {
        program_of(arguments).is_some_and(|program| is_named(program, self.profile().kind.command()))
    }

    /// Fails, with what to do, if the output of `--version` is of a release that cube cannot gate safely.
    fn check_version(&self, _version: &str) -> Result<()> {
        Ok(())
    }

    /// The folder that its `settings_variable` stands for, for a launch in `cwd` with these variables.
    fn settings_folder(&self, variable: &dyn Fn(&str) -> Option<String>, home: &Path, cwd: &Path) -> PathBuf;

    fn invocation(&self, words: &[String]) -> Invocation;

    /// Whether these arguments hold a first prompt that will start a turn.
    fn starts_a_turn(&self, words: &[String]) -> bool;

    /// The arguments with a first prompt added.
    fn with_prompt(&self, words: &[String], prompt: &str) -> Vec<String>;

    /// Writes what the launch needs to reach cube's hooks. The user's own files are only read.
    fn prepare(&self, launch: &Launch, wiring: &Wiring) -> Result<Prepared>;

    /// What the gate must know of a process that was started in `cwd` with these arguments.
    fn started_with(&self, _words: &[String], _cwd: &Path, settings_folder: Option<PathBuf>) -> StartedWith {
        StartedWith { settings_folder: settings_folder.map(ExactPath), ..StartedWith::default() }
    }

    /// As [`Self::for_relaunch`], for a new conversation that starts as a copy of this one. `None` if it has no such thing.
    fn for_fork(&self, words: &[String], conversation: &str, mode: Option<PermissionMode>) -> Option<Vec<String>>;

    /// The arguments that carry over to a later launch in the same folder. They repeat no prompt.
    fn for_relaunch(&self, words: &[String], conversation: Option<&str>, mode: Option<PermissionMode>) -> Vec<String>;
}

impl Profile {
    /// The version in the output of `--version`, unless it is the one that cube has been tried with.
    pub fn untried_version(&self, output: &str) -> Option<String> {
        let version = output.split_whitespace().find(|word| word.starts_with(|first: char| first.is_ascii_digit()));
        let version = version.unwrap_or("unknown");
        (version != self.tried_version?).then(|| version.to_owned())
    }

    /// The folder that the `settings_variable` names, or else `usual` below home.
    pub(super) fn settings_folder(&self, variable: Lookup, usual: &str, home: &Path, cwd: &Path) -> PathBuf {
        let path_in = |name| variable(name).filter(|value| !value.is_empty()).map(|value| cwd.join(value));
        let in_home = || path_in("HOME").unwrap_or_else(|| home.to_owned()).join(usual).components().collect();
        path_in(self.settings_variable).unwrap_or_else(in_home)
    }
}

pub(super) fn is_named(path: &str, name: &str) -> bool {
    Path::new(path).file_stem().is_some_and(|stem| stem == name)
}

/// The native program that a process runs, or the script if it runs an interpreter.
pub(super) fn program_of(arguments: &[String]) -> Option<&str> {
    let (program, rest) = arguments.split_first()?;
    let is_interpreter = is_named(program, "node") || is_named(program, "bun");
    let script = rest.iter().find(|word| !word.starts_with('-')).filter(|_| is_interpreter);
    Some(script.unwrap_or(program))
}
