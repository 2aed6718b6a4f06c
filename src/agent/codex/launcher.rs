//! Starts Codex with cube's hooks in its flags, and resumes it.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::Codex;
use super::rules::FOLDER;
use crate::agent::flags::{self, Flags, Syntax};
use crate::agent::{Invocation, Launcher, Lookup, Prepared, Profile, Ungated, Wiring};
use crate::call::{AgentKind, PermissionMode};
use crate::protocol::{Habits, Launch, wire};

const PROFILE: Profile = Profile {
    kind: AgentKind::Codex,
    tried_version: Some("0.177.4"),
    habits: Habits {
        greets_at_first_prompt: true,
        fails_without_hook: true,
        takes_text_between_turns: true,
        reports_end_after_time_out: true,
        ..Habits::NONE
    },
    install_hint: "npm install -g @openai/codex",
    settings_variable: "CODEX_HOME",
    process_variable: None,
    session_variables: &["CODEX_SESSION_ID", "CODEX_THREAD_ID", "CODEX_TOOL_CALL_ID"],
};

const SYNTAX: Syntax = Syntax {
    with_value: &[
        "-c",
        "--config",
        "--enable",
        "--disable",
        "--remote",
        "--remote-auth-token-env",
        "--env",
        "-m",
        "--model",
        "--local-provider",
        "-p",
        "--profile",
        "-s",
        "--sandbox",
        "-C",
        "--cd",
        "--add-dir",
        "-a",
        "--ask-for-approval",
    ],
    with_values: &["-i", "--image"],
};

const UTILITIES: &str = "login logout mcp plugin completion update doctor sandbox debug queue archive delete unarchive \
                         migrate-rollouts migrate-nfs-db features help";
/// Their calls are made by a server that cube's flags do not reach.
const SERVERS: &[&str] = &["agents", "app-server", "remote-control", "exec-server"];
const REOPENING: &[&str] = &["resume", "fork"];
/// The flags that belong to one launch.
const NOT_REPEATED: &[&str] = &["-i", "--image", "--last", "--all", "--worktree"];
const NO_DAEMON: &str = "--no-daemon";

/// Longer than the shim waits.
const HELD_SECONDS: u32 = 30 * 86_400;
/// Each event, with its name in the key of its trust, and how many seconds its hook may take.
const EVENTS: [(&str, &str, u32); 8] = [
    ("PreToolUse", "pre_tool_use", HELD_SECONDS),
    ("PermissionRequest", "permission_request", HELD_SECONDS),
    ("PostToolUse", "post_tool_use", 60),
    ("SessionStart", "session_start", 60),
    ("UserPromptSubmit", "user_prompt_submit", 60),
    ("Stop", "stop", 60),
    ("Interrupt", "interrupt", 3),
    ("SessionEnd", "session_end", 3),
];

impl Launcher for Codex {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn settings_folder(&self, variable: Lookup, home: &Path, cwd: &Path) -> PathBuf {
        PROFILE.settings_folder(variable, FOLDER, home, cwd)
    }

    fn invocation(&self, words: &[String]) -> Invocation {
        let flags = SYNTAX.read(words);
        let utilities: Vec<_> = UTILITIES.split_whitespace().collect();
        if flags.starts_with(&utilities) || flags.has(&["-h", "--help", "-V", "--version"]) {
            Invocation::Utility
        } else if flags.starts_with(&["exec", "e", "review"]) || flags.starts_with(SERVERS) {
            Invocation::Unattended
        } else {
            let names_one = flags.starts_with(&["resume"]) && !flags.has(&["--last"]);
            Invocation::Conversation { resumes: flags.operands.get(1).filter(|_| names_one).map(|id| id.to_string()) }
        }
    }

    fn starts_a_turn(&self, words: &[String]) -> bool {
        let flags = SYNTAX.read(words);
        let position = if flags.starts_with(REOPENING) { 2 } else { 0 };
        let is_conversation = matches!(self.invocation(words), Invocation::Conversation { .. });
        is_conversation && flags::starts_a_turn(flags.operands.get(position).copied())
    }

    fn with_prompt(&self, words: &[String], prompt: &str) -> Vec<String> {
        // A lone word such as `update` would be taken for a subcommand.
        let prompt = if prompt.contains(' ') { prompt.to_owned() } else { format!("{prompt} ") };
        [words, &["--".to_owned(), prompt]].concat()
    }

    fn prepare(&self, launch: &Launch, wiring: &Wiring) -> Result<Prepared> {
        let flags = SYNTAX.read(&launch.words);
        let mut prepared = Prepared { words: launch.words.clone(), ..Prepared::default() };
        if switches_hooks_off(&flags) {
            prepared.ungated = Some(Ungated::ByFlag);
        } else if self.invocation(&launch.words) != Invocation::Utility {
            prepared.words = [hook_flags(&flags, wiring)?, prepared.words].concat();
        }
        let is_bypassed = flags.has(&["--yolo", "--dangerously-bypass-approvals-and-sandbox"]);
        prepared.mode = Some(if is_bypassed { PermissionMode::Bypass } else { PermissionMode::Manual });
        Ok(prepared)
    }

    fn for_fork(&self, words: &[String], conversation: &str, _: Option<PermissionMode>) -> Option<Vec<String>> {
        Some(reopening("fork", words, conversation))
    }

    fn for_relaunch(&self, words: &[String], conversation: Option<&str>, _: Option<PermissionMode>) -> Vec<String> {
        match conversation {
            Some(conversation) => reopening("resume", words, conversation),
            None => SYNTAX.read(words).all_but(NOT_REPEATED, &[]),
        }
    }
}

/// It is launched in the conversation's own folder, from where a relative `--cd` would lead elsewhere.
fn reopening(subcommand: &str, words: &[String], conversation: &str) -> Vec<String> {
    SYNTAX.read(words).all_but(&[NOT_REPEATED, &["-C", "--cd"]].concat(), &[subcommand, conversation])
}

fn switches_hooks_off(flags: &Flags) -> bool {
    // A later setting replaces an earlier one whole.
    let replaces_hooks = |setting: &&str| {
        let key = setting.split('=').next().unwrap_or_default().trim();
        matches!(key, "hooks" | "hooks.state" | "hooks.PreToolUse")
    };
    flags.starts_with(SERVERS)
        || flags.has(&["--remote", "--cloud"])
        || flags.values(&["--disable"]).contains(&"hooks")
        || flags.values(&["-c", "--config"]).iter().any(replaces_hooks)
}

fn hook_flags(given: &Flags, wiring: &Wiring) -> Result<Vec<String>> {
    // `--enable` beats a project's settings. With a terminal, a shell could be fed commands that raise no hook.
    let mut words = ["--enable", "hooks", "--disable", "unified_exec_tty"].map(String::from).to_vec();
    // The shared daemon would run commands with the variables of whichever session started it.
    if !given.has(&[NO_DAEMON]) {
        words.push(NO_DAEMON.into());
    }
    let command = shlex::try_join(wiring.hook_command(AgentKind::Codex).iter().map(String::as_str))?;
    let mut trusted = json!({});
    for (event, label, timeout) in EVENTS {
        // The keys must be in order, as they are for Codex's own hash.
        let handler = if event == "PreToolUse" {
            let command = format!("{command} {}", wire::CALL_FLAG);
            json!({ "async": false, "command": command, "onFailure": "block", "timeout": timeout, "type": "command" })
        } else {
            json!({ "async": false, "command": command, "timeout": timeout, "type": "command" })
        };
        // Codex skips a hook whose hash it has not been told to trust.
        let hash = hex::encode(Sha256::digest(json!({ "event_name": label, "hooks": [handler] }).to_string()));
        let key = format!("/<session-flags>/config.toml:{label}:0:0");
        trusted[key] = json!({ "enabled": true, "trusted_hash": format!("sha256:{hash}") });
        words.extend(setting(event, json!([{ "hooks": [handler] }]))?);
    }
    words.extend(setting("state", trusted)?);
    Ok(words)
}

fn setting(name: &str, value: Value) -> Result<[String; 2]> {
    Ok(["-c".into(), format!("hooks.{name}={}", toml::Value::try_from(value)?)])
}
