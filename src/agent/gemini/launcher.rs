//! Starts Gemini with cube's hooks, and resumes it.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::tools::FOLDER;
use super::{Gemini, home};
use crate::agent::flags::{self, Flags, Syntax};
use crate::agent::launcher::{is_named, program_of};
use crate::agent::wrapping::StandIn;
use crate::agent::{Invocation, Launcher, Lookup, Prepared, Profile, Wiring};
use crate::call::{AgentKind, PermissionMode};
use crate::config::parse;
use crate::protocol::{Habits, Launch, wrapper};

const HOME_VARIABLE: &str = "GEMINI_CLI_HOME";
/// Gemini sets it for the commands of its shell tool.
const IN_SHELL_VARIABLE: &str = "GEMINI_CLI_IN_SHELL";

const PROFILE: Profile = Profile {
    kind: AgentKind::Gemini,
    tried_version: Some("0.72.0"),
    habits: Habits { starts_slowly: true, takes_text_between_turns: true, needs_enter_apart: true, ..Habits::NONE },
    install_hint: "npm install -g @google/gemini-cli",
    settings_variable: HOME_VARIABLE,
    process_variable: None,
    session_variables: &["GEMINI_CLI", IN_SHELL_VARIABLE, "GEMINI_CLI_NO_RELAUNCH"],
};

const SYNTAX: Syntax = Syntax {
    with_value: &[
        "-m",
        "--model",
        "-p",
        "--prompt",
        "-i",
        "--prompt-interactive",
        "-w",
        "--worktree",
        "--approval-mode",
        "-r",
        "--resume",
        "--session-file",
        "--session-id",
        "--delete-session",
        "-o",
        "--output-format",
        "--policy",
        "--admin-policy",
        "--allowed-mcp-server-names",
        "--allowed-tools",
        "-e",
        "--extensions",
        "--include-directories",
    ],
    with_values: &[],
};

const UTILITIES: &[&str] = &["mcp", "extensions", "extension", "skills", "skill", "hooks", "hook", "gemma", "models"];
const UTILITY_FLAGS: &[&str] = &[
    "-h",
    "--help",
    "-v",
    "--version",
    "-l",
    "--list-extensions",
    "--list-models",
    "--list-sessions",
    "--delete-session",
];
const FIRST_PROMPT: [&str; 2] = ["-i", "--prompt-interactive"];
const RESUME: [&str; 2] = ["-r", "--resume"];

const STAND_IN: StandIn = StandIn {
    template: include_str!("../../../hooks/gemini-bash.sh"),
    shell: "bash",
    changed_variables: &["PATH", HOME_VARIABLE],
};

impl Launcher for Gemini {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn is_run_by(&self, arguments: &[String]) -> bool {
        program_of(arguments).is_some_and(|program| is_named(program, "gemini") || program.contains("/gemini-cli/"))
    }

    fn settings_folder(&self, variable: Lookup, home: &Path, cwd: &Path) -> PathBuf {
        PROFILE.settings_folder(variable, "", home, cwd)
    }

    fn invocation(&self, words: &[String]) -> Invocation {
        let flags = SYNTAX.read(words);
        if flags.starts_with(UTILITIES) || flags.has(UTILITY_FLAGS) {
            Invocation::Utility
        } else if flags.has(&["-p", "--prompt", "--acp", "--experimental-acp"]) {
            Invocation::Unattended
        } else {
            // A number or `latest` may mean another conversation tomorrow.
            let id = flags.last_value(&RESUME).filter(|value| value.contains('-'));
            Invocation::Conversation { resumes: id.map(str::to_owned) }
        }
    }

    fn starts_a_turn(&self, words: &[String]) -> bool {
        let flags = SYNTAX.read(words);
        let prompt = flags.last_value(&FIRST_PROMPT).or(flags.operands.first().copied());
        matches!(self.invocation(words), Invocation::Conversation { .. }) && flags::starts_a_turn(prompt)
    }

    fn with_prompt(&self, words: &[String], prompt: &str) -> Vec<String> {
        [words, &[format!("--prompt-interactive={prompt}")]].concat()
    }

    fn prepare(&self, launch: &Launch, wiring: &Wiring) -> Result<Prepared> {
        let mut prepared = Prepared { words: launch.words.clone(), ..Prepared::default() };
        let invocation = self.invocation(&launch.words);
        if invocation == Invocation::Utility {
            return Ok(prepared);
        }
        let flags = SYNTAX.read(&launch.words);
        if flags.has(&["-e", "--extensions"]) && !flags.values(&["-e", "--extensions"]).contains(&"none") {
            prepared.words.insert(0, format!("--extensions={}", home::EXTENSION));
        }
        let mode = mode_of(&flags);
        prepared.mode = Some(mode);
        prepared.relies_on_cube =
            mode != PermissionMode::Bypass && invocation != Invocation::Unattended && wiring.config.permissions.enabled;

        let home = home::furnish(&launch.settings_folder, wiring)?;
        let mut set = |name: &str, value: &str| prepared.variables.push((name.into(), value.into()));
        set(HOME_VARIABLE, &home.to_string_lossy());
        set(wrapper::PANE_VARIABLE, wiring.key);
        // These two may be left from an agent that starts this one.
        set(wrapper::SOCKET_VARIABLE, "");
        set(IN_SHELL_VARIABLE, "");
        if let Some(search_path) = (wiring.variable)("PATH").filter(|_| !has_own_sandbox(launch, &flags, wiring)) {
            STAND_IN.write(wiring)?;
            set("PATH", &format!("{}:{search_path}", wiring.folder.display()));
        }
        Ok(prepared)
    }

    fn for_fork(&self, _: &[String], _: &str, _: Option<PermissionMode>) -> Option<Vec<String>> {
        None
    }

    fn for_relaunch(&self, words: &[String], conversation: Option<&str>, _: Option<PermissionMode>) -> Vec<String> {
        let of_one_launch = [FIRST_PROMPT, RESUME, ["-w", "--worktree"], ["--session-file", "--session-id"]];
        let resuming = conversation.map(|id| vec!["--resume", id]).unwrap_or_default();
        SYNTAX.read(words).all_but(of_one_launch.as_flattened(), &resuming)
    }
}

/// Only a flag counts, since a project's settings can choose a mode too.
fn mode_of(flags: &Flags) -> PermissionMode {
    match flags.last_value(&["--approval-mode"]) {
        Some("yolo") => PermissionMode::Bypass,
        Some("auto_edit") => PermissionMode::AcceptEdits,
        None if flags.is_on(&["-y", "--yolo"]) => PermissionMode::Bypass,
        _ => PermissionMode::Manual,
    }
}

/// From inside Gemini's own sandbox, the stand-in for its shell could not reach the server.
fn has_own_sandbox(launch: &Launch, flags: &Flags, wiring: &Wiring) -> bool {
    let switches_it_on = |folder: &PathBuf| {
        let text = parse::read(&folder.join(FOLDER).join("settings.json")).ok().flatten().unwrap_or_default();
        let settings: Value = jsonc_parser::parse_to_serde_value(&text, &Default::default()).unwrap_or_default();
        let values = [&settings["tools"]["sandbox"], &settings["security"]["toolSandboxing"]];
        values.iter().any(|value| !value.is_null() && **value != false)
    };
    flags.is_on(&["-s", "--sandbox"])
        || (wiring.variable)("GEMINI_SANDBOX").is_some_and(|value| !matches!(value.as_str(), "0" | "false"))
        || [&launch.settings_folder, &launch.cwd].into_iter().any(switches_it_on)
}
