//! Builds and recognises what cube registers with Claude Code: the hooks, and the wrapper round the status line.

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};

const EVENTS: [&str; 11] = [
    "SessionStart",
    "SessionEnd",
    "UserPromptSubmit",
    "PreToolUse",
    "PermissionRequest",
    "PostToolUse",
    "PostToolUseFailure",
    "PostToolBatch",
    "Stop",
    "StopFailure",
    "Interrupt",
];

/// Claude Code runs a call whose hook timed out, so a hook that holds a question must outlast any wait for a person.
const HOLDING_SECONDS: u32 = 2_000_000;
const TELLING_SECONDS: u32 = 10;

// Both scripts take the shim as `$1` and the socket as `$2`, and let Claude Code carry on once the shim is gone.
// Their `$0` marks them as cube's, so that every release knows the entries of every other.
const HOOK_SCRIPT: &str = include_str!("../../../../hooks/hook.sh");
const STATUS_LINE_SCRIPT: &str = include_str!("../../../../hooks/status-line.sh");
const SHELL: &str = "/bin/sh";
const HOOK_MARK: &str = "cube-hook";
const STATUS_LINE_MARK: &str = "cube-status-line";
const BORROWED_STATUS_LINE_MARK: &str = "cube-status-line-borrowed";

/// The value of `"hooks"` in Claude Code's settings that runs one program at every event that cube follows.
pub fn hook_table(command: &str, args: &[String]) -> Value {
    let mut table = Map::new();
    for event in EVENTS {
        let handler = handler(event, command, args);
        table.insert(event.to_owned(), json!([{ "hooks": [handler] }]));
    }
    Value::Object(table)
}

fn handler(event: &str, command: &str, args: &[String]) -> Value {
    let holds_question = matches!(event, "PreToolUse" | "PermissionRequest");
    let timeout = if holds_question { HOLDING_SECONDS } else { TELLING_SECONDS };
    // `args`, even empty, selects the exec form, which a project's shell prefix cannot divert.
    let mut handler = json!({ "type": "command", "command": command, "args": args, "timeout": timeout });
    if event == "PreToolUse" {
        handler["onFailure"] = "block".into();
        handler["statusMessage"] = "Waiting for cube".into();
    }
    handler
}

/// The user's own status-line command: unwrapped if it is in cube's wrapper, and `None` if that wraps nothing.
pub fn own_status_line(command: &str) -> Option<String> {
    match Wrapper::parse(command) {
        Some(wrapper) => wrapper.inner,
        None => Some(command.to_owned()),
    }
}

/// The shim that installed hooks run, and the socket that it is pinned to.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Shim {
    pub program: String,
    pub socket: String,
}

impl Shim {
    pub fn hooks(&self) -> Value {
        let args = ["-c", one_line(HOOK_SCRIPT), HOOK_MARK, &self.program, &self.socket];
        hook_table(SHELL, &args.map(str::to_owned))
    }

    /// The shim that a handler runs, if the handler is one that cube installed.
    pub fn of_handler(handler: &Value) -> Option<Self> {
        let args = handler["args"].as_array()?;
        let [_flag, _script, mark, program, socket, ..] = args.as_slice() else { return None };
        if handler["command"] != SHELL || *mark != HOOK_MARK {
            return None;
        }
        Some(Self { program: program.as_str()?.to_owned(), socket: socket.as_str()?.to_owned() })
    }

    pub fn status_line(&self, wrapper: &Wrapper) -> Result<String> {
        let mark = if wrapper.borrowed { BORROWED_STATUS_LINE_MARK } else { STATUS_LINE_MARK };
        let words = [SHELL, "-c", one_line(STATUS_LINE_SCRIPT), mark, &self.program, &self.socket];
        shlex::try_join(words.into_iter().chain(wrapper.inner.as_deref())).context("cannot quote the status line")
    }
}

/// What cube's status-line command goes on to run.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Wrapper {
    pub inner: Option<String>,
    /// The command belongs to a settings file that this one overrides, so uninstalling leaves no copy of it.
    pub borrowed: bool,
}

impl Wrapper {
    pub fn parse(command: &str) -> Option<Self> {
        let words = shlex::split(command)?;
        let [shell, _flag, _script, mark, _program, _socket, inner @ ..] = words.as_slice() else { return None };
        let borrowed = mark == BORROWED_STATUS_LINE_MARK;
        let has_mark = borrowed || mark == STATUS_LINE_MARK;
        if shell != SHELL || !has_mark || inner.len() > 1 {
            return None;
        }
        Some(Self { inner: inner.first().cloned(), borrowed })
    }
}

/// A script of `hooks/` without its opening comments.
fn one_line(script: &str) -> &str {
    script.lines().last().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_status_line_comes_back_out_of_its_wrapper() {
        let shim = Shim { program: "/opt/it's here/cube-hook".into(), socket: "/run/$x/socket".into() };
        for own in ["~/line.sh", "jq -r '\"\\(.cwd)\"' # naïve", "a\\\nb\t!^`c`", ""] {
            let wrapped = shim.status_line(&Wrapper { inner: Some(own.into()), borrowed: false }).unwrap();
            assert_eq!(own_status_line(&wrapped).as_deref(), Some(own));
            assert_eq!(own_status_line(own).as_deref(), Some(own));
        }
        assert_eq!(own_status_line(&shim.status_line(&Wrapper { inner: None, borrowed: true }).unwrap()), None);
    }
}
