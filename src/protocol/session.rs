//! Sessions, as the server describes them and is asked to open them.

use std::ffi::OsString;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::path_text;
use crate::gate::PermissionMode;

crate::named_enum! {
    #[derive(Default)]
    pub enum SessionState {
        #[default]
        Idle = "idle",
        Working = "working",
        NeedsYou = "needs you",
        Done = "done",
        Error = "error",
        TimedOut = "timed out",
        /// The server went down in the middle of a turn.
        CutShort = "cut short",
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SessionInfo {
    pub name: String,
    /// What its hooks name it by: `CUBE_PANE` in its environment.
    pub key: String,
    pub state: SessionState,
    #[serde(serialize_with = "path_text::lossy")]
    pub cwd: PathBuf,
    #[serde(serialize_with = "path_text::lossy")]
    pub project: PathBuf,
    /// Whether Claude Code runs in it, rather than a shell or another program.
    pub claude: bool,
    /// A Claude Code that runs without cube's hooks.
    pub ungated: bool,
    /// Not in one of cube's panes.
    pub outside: bool,
    pub pid: Option<i32>,
    pub mode: Option<PermissionMode>,
    pub branch: Option<String>,
    /// Claude Code's id for the current conversation.
    pub conversation: Option<String>,
    pub transcript: Option<PathBuf>,
    pub cost_usd: Option<f64>,
    pub context_percent: Option<f64>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct NewPane {
    pub name: Option<String>,
    #[serde(with = "path_text")]
    pub cwd: PathBuf,
    /// Columns and rows, until a client shows the pane.
    pub size: Option<(u16, u16)>,
    pub worktree: Option<String>,
    pub prompt: Option<String>,
    /// Empty for Claude Code.
    pub command: Vec<String>,
    /// Empty for that of the client last attached.
    pub environment: Vec<(OsString, OsString)>,
}
