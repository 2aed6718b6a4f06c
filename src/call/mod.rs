//! A tool call in terms that no agent owns: what it does, the verdict on it, and how it ends.

mod agent;
mod caller;
mod changes;
mod class;
mod confinement;
mod endpoint;
mod hazard;
mod operation;
mod question;
mod remote;
mod request;
#[cfg(test)]
pub mod testing;
mod usage;
mod verdict;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use self::agent::{AgentFiles, AgentKind, ShellNeeds, Transcript};
pub use self::caller::{Caller, SessionId, StartedWith};
pub use self::changes::*;
pub use self::class::Class;
pub use self::confinement::*;
pub use self::endpoint::{Endpoint, THIS_MACHINE};
pub use self::hazard::{Hazard, HazardKind};
pub use self::operation::{
    EDITING_TOOLS, FileChange, FileEdit, NETWORK_TOOL, Operation, PATCH_TOOL, SHELL_TOOL, Search,
};
pub use self::question::{Choice, Question};
pub use self::remote::{Guest, RequestName, Stamp, is_remote};
pub use self::request::*;
pub use self::usage::{Tokens, Usage, UsageLimit};
pub use self::verdict::*;
pub use crate::config::PermissionMode;

/// Rules match `tool` and `input`, and the audit stores them. All other code asks for the [`Operation`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub tool: String,
    pub input: Value,
    #[serde(with = "crate::text::path")]
    pub cwd: PathBuf,
}

impl Call {
    pub fn shell(command: &str, cwd: impl Into<PathBuf>) -> Self {
        Self { tool: SHELL_TOOL.into(), input: json!({ "command": command }), cwd: cwd.into() }
    }

    /// A connection that a confined command is trying to make.
    pub fn connection(to: &Endpoint, command: &str, cwd: impl Into<PathBuf>) -> Self {
        Self { tool: NETWORK_TOOL.into(), input: json!({ "address": to.to_string(), "for": command }), cwd: cwd.into() }
    }

    /// It is read from the input each time, so that a masked call cannot keep an unmasked copy.
    pub fn operation(&self) -> Operation<'_> {
        Operation::of(self)
    }

    pub fn field(&self, name: &str) -> Option<&str> {
        self.input.get(name)?.as_str()
    }

    /// Models send `"true"` and `"3"` as well as `true` and `3`.
    fn is_set(&self, name: &str) -> bool {
        match &self.input[name] {
            Value::Null | Value::Bool(false) => false,
            Value::Number(number) => number.as_u64() != Some(0),
            Value::String(text) => !matches!(text.as_str(), "null" | "false" | "0"),
            _ => true,
        }
    }

    /// Whether the agent is told that it has ended as soon as it has started.
    pub fn runs_in_background(&self) -> bool {
        self.tool == "Monitor" || self.is_set("run_in_background")
    }

    pub fn shell_command(&self) -> Option<&str> {
        match self.operation() {
            Operation::Shell { command, .. } => Some(command),
            _ => None,
        }
    }

    /// Empty if the call asks nothing, or if its questions cannot be read.
    pub fn questions(&self) -> Vec<Question> {
        if self.operation() != Operation::Question {
            return Vec::new();
        }
        Vec::deserialize(&self.input["questions"]).unwrap_or_default()
    }

    /// What lists show for the call: its command, path or address, or else its whole input.
    pub fn summary(&self) -> String {
        let main_field = match self.operation() {
            Operation::Shell { command, .. } => Some(command),
            Operation::Read { path } => Some(path),
            Operation::Edit(files) => return files.iter().map(|file| file.path).collect::<Vec<_>>().join(", "),
            Operation::List { pattern, .. } => pattern,
            Operation::Search(search) => Some(search.pattern),
            Operation::Fetch { url } => url,
            Operation::WebSearch { query } => query,
            Operation::Connect(_) => self.field("address"),
            Operation::Plan { text } => text,
            Operation::Question => self.input["questions"][0]["question"].as_str(),
            Operation::Incomplete { .. } | Operation::Other => None,
        };
        main_field.map_or_else(|| self.input.to_string(), str::to_owned)
    }
}
