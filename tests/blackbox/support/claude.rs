//! Real Claude Code, pinned and installed from npm under `target/`, set up to talk only to a scripted API.

use std::env::consts::{ARCH, OS};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::json;

use super::{Sandbox, ScriptedApi, Terminal, eventually, holds_within, npm_package};

const VERSION: &str = "2.1.358";
pub const API_KEY: &str = "sk-ant-not-a-key-only-for-cubes-tests";
/// On Claude Code's screen once it takes a prompt, in the mode that cube starts it in.
pub const CLAUDE_READY: &str = "manual mode on";

/// Installs it on first use.
pub fn claude_program() -> PathBuf {
    let system = if OS == "macos" { "darwin" } else { OS };
    let processor = if ARCH == "aarch64" { "arm64" } else { "x64" };
    // The package that holds the program itself: the main one needs an install script, which npm may skip.
    npm_package(&format!("@anthropic-ai/claude-code-{system}-{processor}"), VERSION).join("claude")
}

/// Claude Code ignores keys for a moment after a dialog opens. A key too many would mean something else, so each has time.
#[track_caller]
pub fn press_until(terminal: &Terminal, key: &str, mut done: impl FnMut() -> bool) {
    eventually(&format!("{key} has its effect"), || {
        terminal.press(key);
        holds_within(Duration::from_secs(4), &mut done)
    });
}

impl Sandbox {
    /// Puts `claude` on the PATH, past its first-run questions, with the project trusted.
    pub fn with_claude(self, api: &ScriptedApi) -> Self {
        symlink(claude_program(), self.bin.join("claude")).unwrap();
        let state = json!({
            "hasCompletedOnboarding": true,
            "theme": "dark",
            "customApiKeyResponses": {"approved": [API_KEY[API_KEY.len() - 20..]], "rejected": []},
        });
        self.write("~/.claude.json", state.to_string());
        self.write("~/.claude/settings.json", "{}");
        self.trust_in_claude(&self.project);
        let temporary = self.root.join("tmp");
        self.with_env("ANTHROPIC_BASE_URL", &api.url)
            .with_env("ANTHROPIC_API_KEY", API_KEY)
            .with_env("CLAUDE_CODE_TMPDIR", temporary)
            .with_env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
            .with_env("DISABLE_AUTOUPDATER", "1")
            .with_env("DISABLE_ERROR_REPORTING", "1")
            .with_env("DISABLE_TELEMETRY", "1")
    }

    /// Spares a folder Claude Code's trust dialog. Call it before Claude Code starts.
    pub fn trust_in_claude(&self, folder: &Path) {
        let mut state: serde_json::Value = serde_json::from_str(&self.read("~/.claude.json")).unwrap();
        state["projects"][folder.to_str().unwrap()] = json!({"hasTrustDialogAccepted": true});
        self.write("~/.claude.json", state.to_string());
    }

    /// Opens Claude Code in a pane, and returns once it takes a prompt.
    #[track_caller]
    pub fn open_claude(&self, name: &str) {
        self.cube(&["new", "--detach", "--name", name, "--size", "120x40"]).success();
        self.wait_in_pane(name, CLAUDE_READY);
    }
}
