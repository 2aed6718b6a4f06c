//! Plays Claude Code's part towards the real `cube-hook`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering};

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use super::{Running, Sandbox, hook_program, process};

/// A conversation whose hook events the test makes up.
pub struct Session<'a> {
    sandbox: &'a Sandbox,
    pub id: String,
    /// The shim's arguments.
    pub arguments: Vec<String>,
    /// The variables that the agent has, beyond the sandbox's.
    pub variables: Vec<(String, String)>,
    /// Laid over every payload.
    fields: Value,
}

impl Sandbox {
    /// A session started outside cube. Its questions are held only while a person can be reached.
    pub fn outside_session(&self, id: &str) -> Session<'_> {
        Session { sandbox: self, id: id.into(), arguments: Vec::new(), variables: Vec::new(), fields: json!({}) }
    }

    /// A session in the pane of this name, which is opened with `cat` if there is none. Its questions are held.
    #[track_caller]
    pub fn pane_session(&self, name: &str) -> Session<'_> {
        if self.server_pid().is_none() || self.listed(name).is_null() {
            self.open_pane(name, &["cat"]);
        }
        let key = &self.listed(name)["key"];
        let key = key.as_str().map_or_else(|| key.to_string(), String::from);
        let arguments = vec!["--socket".into(), self.paths.socket.display().to_string(), "--pane".into(), key];
        Session { arguments, ..self.outside_session(&format!("conversation-{name}")) }
    }
}

impl Session<'_> {
    /// Sets a field of every payload, such as `permission_mode` or `cwd`.
    pub fn with(mut self, field: &str, value: impl Into<Value>) -> Self {
        self.fields[field] = value.into();
        self
    }

    /// Gives a session in a pane the variables that send its shell calls through the wrapper.
    pub fn with_wrapper(mut self) -> Self {
        self.variables = vec![
            ("CLAUDE_CODE_SHELL_PREFIX".into(), self.prefix().display().to_string()),
            ("CUBE_WRAP_SOCKET".into(), self.sandbox.paths.socket.display().to_string()),
            ("CUBE_WRAP_PANE".into(), self.arguments.last().unwrap().clone()),
        ];
        self
    }

    fn prefix(&self) -> PathBuf {
        self.sandbox.paths.state.join("bin/cube-wrap")
    }

    /// The script that Claude Code makes of a command.
    pub fn script_for(&self, command: &str) -> String {
        static CALLS: AtomicU64 = AtomicU64::new(0);
        let folder_file = self.sandbox.root.join(format!("tmp/cwd-{}", CALLS.fetch_add(1, Ordering::Relaxed)));
        let quoted = command.replace('\'', r#"'"'"'"#);
        format!("true && eval '{quoted}' < /dev/null && pwd -P >| {}", folder_file.display())
    }

    pub fn wrapper(&self, script: &str) -> Command {
        let mut wrapper = self.sandbox.command(self.prefix());
        wrapper.arg(script).envs(self.variables.clone());
        wrapper.current_dir(self.fields["cwd"].as_str().map_or(self.sandbox.project.as_path(), Path::new));
        wrapper
    }

    pub fn payload(&self, event: &str, fields: Value) -> Value {
        let mut payload = json!({
            "session_id": self.id,
            "transcript_path": self.sandbox.paths.claude.join(format!("projects/project/{}.jsonl", self.id)),
            "cwd": self.sandbox.project,
            "permission_mode": "default",
            "hook_event_name": event,
        });
        for (name, value) in [&self.fields, &fields].into_iter().filter_map(Value::as_object).flatten() {
            payload[name] = value.clone();
        }
        payload
    }

    /// A PreToolUse payload, with an id of its own.
    pub fn tool_payload(&self, tool: &str, input: Value) -> Value {
        static CALLS: AtomicU64 = AtomicU64::new(0);
        let id = format!("toolu_{:024x}", CALLS.fetch_add(1, Ordering::Relaxed));
        self.payload("PreToolUse", json!({"tool_name": tool, "tool_input": input, "tool_use_id": id}))
    }

    pub fn shim(&self) -> Command {
        let mut command = self.sandbox.command(hook_program());
        command.args(&self.arguments).envs(self.variables.clone());
        command
    }

    /// Starts the shim on any bytes.
    pub fn raw(&self, payload: impl AsRef<[u8]>) -> Hook {
        Hook(Running::start(&mut self.shim(), payload))
    }

    pub fn tool(&self, tool: &str, input: Value) -> Hook {
        self.raw(self.tool_payload(tool, input).to_string())
    }

    pub fn bash(&self, command: &str) -> Hook {
        self.tool("Bash", json!({"command": command}))
    }

    /// Starts the shim on any other event.
    pub fn event(&self, event: &str, fields: Value) -> Hook {
        self.raw(self.payload(event, fields).to_string())
    }
}

/// A shim under way. The server may hold it; dropping it kills it.
#[must_use = "dropping it kills the shim"]
pub struct Hook(Running);

impl Hook {
    pub fn is_held(&mut self) -> bool {
        self.0.is_running()
    }

    /// Ends it as Claude Code does on Esc.
    pub fn interrupt(self) {
        process::signal(self.0.pid(), Signal::SIGTERM);
        self.0.finish();
    }

    #[track_caller]
    pub fn reply(self) -> Reply {
        let finished = self.0.finish();
        let json = serde_json::from_str(&finished.stdout).unwrap_or_default();
        Reply { code: finished.code, json, stdout: finished.stdout, stderr: finished.stderr }
    }
}

#[derive(Debug, Clone)]
pub struct Reply {
    pub code: Option<i32>,
    /// Null if the output is not JSON.
    pub json: Value,
    pub stdout: String,
    pub stderr: String,
}

impl Reply {
    /// `allow`, `deny` or `ask`; `pass` for no opinion; `blocked` for exit 2.
    #[track_caller]
    pub fn decision(&self) -> &str {
        let output = &self.json["hookSpecificOutput"];
        let given = output["permissionDecision"].as_str().or(output["decision"]["behavior"].as_str());
        match self.code {
            Some(0) if self.json.is_object() || self.stdout.trim().is_empty() => given.unwrap_or("pass"),
            Some(2) => "blocked",
            _ => panic!("Claude Code would not understand {self:?}"),
        }
    }

    /// What the agent is told.
    pub fn reason(&self) -> &str {
        let output = &self.json["hookSpecificOutput"];
        output["permissionDecisionReason"].as_str().or(output["decision"]["message"].as_str()).unwrap_or(&self.stderr)
    }
}
