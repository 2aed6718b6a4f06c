//! Says how Claude Code's program is started, resumed and recognised.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::Value;

use super::Claude;
use super::arguments::Arguments;
use super::launch_settings::{LaunchSettings, flag_settings};
use super::tools::PROJECT_FOLDER;
use crate::agent::launcher::{is_named, program_of};
use crate::agent::{Invocation, Launcher, Prepared, Profile, Wiring};
use crate::call::{AgentKind, PermissionMode, StartedWith};
use crate::config::{Config, Paths};
use crate::protocol::{Habits, Launch};
use crate::text::path::ExactPath;

const PROFILE: Profile = Profile {
    kind: AgentKind::Claude,
    tried_version: None,
    habits: Habits::NONE,
    install_hint: "npm install -g @anthropic-ai/claude-code",
    settings_variable: "CLAUDE_CONFIG_DIR",
    process_variable: Some("CLAUDE_PID"),
    session_variables: &["CLAUDECODE", "CLAUDE_PID", "CLAUDE_PROJECT_DIR", "CLAUDE_CODE_SESSION_ID"],
};

/// The first release whose hooks can fail closed.
const OLDEST_VERSION: [u32; 3] = [2, 1, 295];

const FORK: &str = "--fork-session";

impl Launcher for Claude {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn program(&self, config: &Config, paths: &Paths) -> String {
        config.claude.program(paths)
    }

    /// The native program under any of its names, or an npm install under an interpreter.
    fn is_run_by(&self, arguments: &[String]) -> bool {
        let Some(program) = program_of(arguments) else { return false };
        is_named(program, "claude") || program.contains("/claude/versions/") || program.contains("/claude-code/cli.")
    }

    fn check_version(&self, version: &str) -> Result<()> {
        let numbers: Vec<u32> = version.split(['.', ' ']).map_while(|number| number.parse().ok()).collect();
        let oldest = OLDEST_VERSION.map(|number| number.to_string()).join(".");
        ensure!(
            numbers[..] >= OLDEST_VERSION[..],
            "`{version}` is older than {oldest}, whose hooks can fail closed; run `claude update`"
        );
        Ok(())
    }

    fn settings_folder(&self, variable: &dyn Fn(&str) -> Option<String>, home: &Path, cwd: &Path) -> PathBuf {
        PROFILE.settings_folder(variable, PROJECT_FOLDER, home, cwd)
    }

    fn invocation(&self, words: &[String]) -> Invocation {
        let arguments = Arguments::parse(words);
        if arguments.is_subcommand() || arguments.has(&["-h", "--help", "-v", "--version"]) {
            Invocation::Utility
        } else if arguments.has(&["-p", "--print", "--bg", "--background", "--desktop", "--cloud"]) {
            Invocation::Unattended
        } else {
            // A fork gets a conversation of its own.
            let resumes = arguments.value("--resume").filter(|_| !arguments.has(&[FORK]));
            Invocation::Conversation { resumes: resumes.map(str::to_owned) }
        }
    }

    fn starts_a_turn(&self, words: &[String]) -> bool {
        let arguments = Arguments::parse(words);
        // A command such as `/help` starts none.
        arguments.prompt().is_some_and(|prompt| !prompt.trim().is_empty() && !prompt.starts_with(['/', '!']))
    }

    fn with_prompt(&self, words: &[String], prompt: &str) -> Vec<String> {
        let mut words = words.to_vec();
        words.push("--".into());
        // A lone word such as `update` would be taken for a subcommand.
        words.push(if prompt.contains(' ') { prompt.to_owned() } else { format!("{prompt} ") });
        words
    }

    fn prepare(&self, launch: &Launch, wiring: &Wiring) -> Result<Prepared> {
        LaunchSettings { launch, wiring }.prepare()
    }

    fn started_with(&self, words: &[String], cwd: &Path, settings_folder: Option<PathBuf>) -> StartedWith {
        let arguments = Arguments::parse(words);
        // Claude Code does not start with broken settings in a flag.
        let settings = arguments.value("--settings").and_then(|given| flag_settings(given, cwd).ok());
        let settings = Value::from(settings.unwrap_or_default());
        let mut restrictions = arguments.disallowed_tools();
        for key in ["deny", "ask"] {
            let entries = settings["permissions"][key].as_array().into_iter().flatten();
            restrictions.extend(entries.filter_map(Value::as_str).map(str::to_owned));
        }
        let has_sandbox = settings["sandbox"]["enabled"] == true;
        StartedWith {
            settings_folder: settings_folder.map(ExactPath),
            restrictions,
            has_sandbox,
            relies_on_cube: false,
        }
    }

    fn for_fork(&self, words: &[String], conversation: &str, mode: Option<PermissionMode>) -> Option<Vec<String>> {
        Some([self.for_relaunch(words, Some(conversation), mode), vec![FORK.to_owned()]].concat())
    }

    fn for_relaunch(&self, words: &[String], conversation: Option<&str>, mode: Option<PermissionMode>) -> Vec<String> {
        Arguments::parse(words).for_relaunch(conversation, mode)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn claude_is_known_however_it_was_installed() {
        let runs = |line: &str| Claude.is_run_by(&line.split(' ').map(String::from).collect::<Vec<_>>());
        assert!(runs("claude --resume x"));
        assert!(runs("/opt/bin/claude.exe"));
        assert!(runs("/h/.local/share/claude/versions/2.1.3"));
        assert!(runs("node /usr/lib/node_modules/@anthropic-ai/claude-code/cli.js"));
        assert!(!runs("vim claude") && !runs("node server.js") && !runs("claude-monitor"));
    }
}
