//! Starts OpenCode with cube's plugin, and resumes it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::OpenCode;
use crate::agent::flags::{self, Syntax};
use crate::agent::wrapping::StandIn;
use crate::agent::{Invocation, Launcher, Lookup, Prepared, Profile, Ungated, Wiring};
use crate::call::{AgentKind, PermissionMode};
use crate::config::write_atomically;
use crate::protocol::{Habits, Launch};

const PROFILE: Profile = Profile {
    kind: AgentKind::OpenCode,
    tried_version: Some("1.19.5"),
    habits: Habits {
        starts_slowly: true,
        takes_text_between_turns: true,
        reports_end_after_time_out: true,
        ..Habits::NONE
    },
    install_hint: "npm install -g opencode-ai",
    settings_variable: "XDG_CONFIG_HOME",
    process_variable: Some("OPENCODE_PID"),
    session_variables: &["OPENCODE", "OPENCODE_PID"],
};

const SYNTAX: Syntax = Syntax {
    with_value: &[
        "--log-level",
        "--port",
        "--hostname",
        "--mdns-domain",
        "-m",
        "--model",
        "-s",
        "--session",
        "--prompt",
        "--agent",
        "--replay-limit",
        "--attach",
    ],
    with_values: &["--cors"],
};

const UTILITIES: &str =
    "completion mcp debug providers auth agent upgrade uninstall models stats export import session plugin plug db";
const SESSION: [&str; 2] = ["-s", "--session"];

/// Settings that OpenCode merges over those of its files.
const SETTINGS_VARIABLE: &str = "OPENCODE_CONFIG_CONTENT";
const PURE_VARIABLE: &str = "OPENCODE_PURE";
/// OpenCode ignores a plugin that does not load. So it is launched with this permission, which matches every tool and
/// comes last, set to `deny`. Only the plugin takes it out again. No user would write this key for a rule of theirs.
const LOCK: &str = "*********";
const PLUGIN: &str = include_str!("../../../hooks/opencode.js");

impl Launcher for OpenCode {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn settings_folder(&self, variable: Lookup, home: &Path, cwd: &Path) -> PathBuf {
        PROFILE.settings_folder(variable, ".config", home, cwd)
    }

    fn invocation(&self, words: &[String]) -> Invocation {
        let flags = SYNTAX.read(words);
        let utilities: Vec<_> = UTILITIES.split_whitespace().collect();
        if flags.starts_with(&utilities) || flags.has(&["-h", "--help", "-v", "--version"]) {
            Invocation::Utility
        } else if flags.starts_with(&["run", "serve", "web", "acp", "attach", "github", "pr"]) {
            Invocation::Unattended
        } else {
            let resumes = flags.last_value(&SESSION).filter(|_| !flags.has(&["--fork"]));
            Invocation::Conversation { resumes: resumes.map(str::to_owned) }
        }
    }

    fn starts_a_turn(&self, words: &[String]) -> bool {
        flags::starts_a_turn(SYNTAX.read(words).last_value(&["--prompt"]))
    }

    fn with_prompt(&self, words: &[String], prompt: &str) -> Vec<String> {
        [words, &[format!("--prompt={prompt}")]].concat()
    }

    fn prepare(&self, launch: &Launch, wiring: &Wiring) -> Result<Prepared> {
        let flags = SYNTAX.read(&launch.words);
        let mut prepared = Prepared { words: launch.words.clone(), ..Prepared::default() };
        prepared.mode = Some(if flags.is_on(&["--auto"]) { PermissionMode::Bypass } else { PermissionMode::Manual });
        let is_pure =
            (wiring.variable)(PURE_VARIABLE).is_some_and(|value| matches!(&*value.to_lowercase(), "1" | "true"));
        if flags.is_on(&["--pure"]) || flags.has(&["--attach"]) || flags.starts_with(&["attach"]) {
            prepared.ungated = Some(Ungated::ByFlag);
        } else if is_pure {
            prepared.ungated = Some(Ungated::BySetting(PURE_VARIABLE));
        } else if self.invocation(&launch.words) != Invocation::Utility {
            prepared.variables.push((SETTINGS_VARIABLE.into(), settings_with_plugin(wiring)?.to_string()));
        }
        Ok(prepared)
    }

    fn for_fork(&self, words: &[String], conversation: &str, mode: Option<PermissionMode>) -> Option<Vec<String>> {
        Some([self.for_relaunch(words, Some(conversation), mode), vec!["--fork".into()]].concat())
    }

    fn for_relaunch(&self, words: &[String], conversation: Option<&str>, _: Option<PermissionMode>) -> Vec<String> {
        let of_one_launch = [SESSION, ["-c", "--continue"], ["--fork", "--prompt"]];
        let resuming = conversation.map(|id| vec!["--session", id]).unwrap_or_default();
        SYNTAX.read(words).all_but(of_one_launch.as_flattened(), &resuming)
    }
}

/// The user's own settings in the variable, if they have any, with cube's added.
fn settings_with_plugin(wiring: &Wiring) -> Result<Value> {
    let users = (wiring.variable)(SETTINGS_VARIABLE).unwrap_or_else(|| "{}".into());
    let unreadable = || format!("{SETTINGS_VARIABLE} does not hold OpenCode's settings");
    let mut settings: Value =
        jsonc_parser::parse_to_serde_value(&users, &Default::default()).with_context(unreadable)?;
    ensure!(settings.is_object(), unreadable());

    let plugin = wiring.folder.join("cube.js");
    write_atomically(&plugin, PLUGIN)?;
    let options = json!({
        "hook": wiring.hook_command(AgentKind::OpenCode),
        "socket": wiring.socket,
        "shell": write_stand_in(wiring)?,
        "database": database(wiring),
        "lock": LOCK,
    });
    let mut plugins = settings["plugin"].as_array().cloned().unwrap_or_default();
    plugins.push(json!([plugin, options]));
    settings["plugin"] = plugins.into();

    if !settings["permission"].is_object() {
        let for_all = settings["permission"].take();
        settings["permission"] = if for_all.is_null() { json!({}) } else { json!({ "*": for_all }) };
    }
    settings["permission"][LOCK] = "deny".into();
    Ok(settings)
}

/// cube can judge the commands of bash and zsh, so any other login shell gives way to bash.
fn write_stand_in(wiring: &Wiring) -> Result<PathBuf> {
    let shell = (wiring.variable)("SHELL").filter(|shell| shell.ends_with("/bash") || shell.ends_with("/zsh"));
    let stand_in = StandIn {
        template: include_str!("../../../hooks/opencode-shell.sh"),
        shell: shell.as_deref().unwrap_or("bash"),
        changed_variables: &[SETTINGS_VARIABLE],
    };
    stand_in.write(wiring)
}

/// Where OpenCode keeps all its conversations.
fn database(wiring: &Wiring) -> PathBuf {
    let path_in = |name| (wiring.variable)(name).map(PathBuf::from);
    let home = path_in("HOME").unwrap_or_else(|| wiring.paths.home.clone());
    let data = path_in("XDG_DATA_HOME").unwrap_or_else(|| home.join(".local/share"));
    data.join("opencode").join(path_in("OPENCODE_DB").unwrap_or_else(|| "opencode.db".into()))
}
