//! A tool call, and the circumstances in which it is judged.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::project::Project;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub tool: String,
    pub input: Value,
    pub cwd: PathBuf,
}

impl ToolCall {
    pub fn bash(command: &str, cwd: impl Into<PathBuf>) -> Self {
        Self { tool: "Bash".into(), input: json!({ "command": command }), cwd: cwd.into() }
    }

    pub fn field(&self, name: &str) -> Option<&str> {
        self.input.get(name)?.as_str()
    }

    /// The shell text, for the tools that run it.
    pub fn shell_command(&self) -> Option<&str> {
        self.field("command").filter(|_| matches!(self.tool.as_str(), "Bash" | "Monitor"))
    }

    /// What lists show for the call: its command, path or address, or else its whole input.
    pub fn summary(&self) -> String {
        let main_field = match self.tool.as_str() {
            "Read" | "Write" | "Edit" | "MultiEdit" => self.field("file_path"),
            "NotebookEdit" => self.field("notebook_path"),
            "Grep" | "Glob" => self.field("pattern"),
            "WebFetch" => self.field("url"),
            "WebSearch" => self.field("query"),
            "ExitPlanMode" => self.field("plan"),
            "AskUserQuestion" => self.input["questions"][0]["question"].as_str(),
            _ => self.shell_command(),
        };
        main_field.map_or_else(|| self.input.to_string(), str::to_owned)
    }
}

crate::named_enum! {
    /// Claude Code's permission modes, as its hooks name them.
    #[derive(Default)]
    pub enum PermissionMode {
        #[default]
        Manual = "default",
        AcceptEdits = "acceptEdits",
        Plan = "plan",
        Auto = "auto",
        DontAsk = "dontAsk",
        Bypass = "bypassPermissions",
    }
}

/// Who makes a call, and what else bears on the verdict.
#[derive(Debug, Clone, Default)]
pub struct Caller {
    /// Stays the same for a session's whole life, and is never used again; session grants hang on it.
    pub session_key: String,
    pub project: Project,
    /// `None` when no Claude Code stands behind the call (`cube run`, HTTP), so that nothing can be passed to it.
    pub mode: Option<PermissionMode>,
    /// Why every call of this session must be put to a person, such as a spent budget.
    pub must_ask: Option<String>,
    pub started_with: Arc<StartedWith>,
}

/// What a session's own command line and environment tell its Claude Code, beside the usual files.
#[derive(Debug, Default)]
pub struct StartedWith {
    /// The user's folder of settings. `None` if it is taken to be the server's.
    pub settings_folder: Option<PathBuf>,
    /// The `deny` and `ask` entries that its flags bring.
    pub restrictions: Vec<String>,
}
