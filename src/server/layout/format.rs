//! The format of `layout.json`. A field is only ever added, with a default.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::call::{AgentKind, PermissionMode, SessionId};
use crate::mux::{Node, PaneId};
use crate::text::path::{self, ExactPath};

pub const FORMAT: u32 = 1;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    pub format: u32,
    pub tabs: Vec<SavedTab>,
    /// A pane that is not here is an audit browser.
    pub sessions: BTreeMap<PaneId, SavedSession>,
    pub last_focus: Option<PaneId>,
    pub recent_folders: Vec<ExactPath>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SavedTab {
    /// A file may leave it out; its tabs then count from 0.
    #[serde(default)]
    pub number: u16,
    /// If a file leaves it out, it is the project of the tab's first session.
    #[serde(default)]
    pub workspace: Option<ExactPath>,
    #[serde(default)]
    pub is_shown_in_workspace: bool,
    pub root: Node,
    pub focus: PaneId,
    pub zoomed: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SavedSession {
    pub name: String,
    #[serde(with = "path")]
    pub cwd: PathBuf,
    #[serde(rename = "claude")]
    pub agent: Option<SavedAgent>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SavedAgent {
    #[serde(default)]
    pub kind: AgentKind,
    pub program: String,
    /// Without the first prompt, which must not run again. Saving moves them to `flags_file`.
    pub flags: Vec<String>,
    /// See [`SavedFlags`](super::flags::SavedFlags).
    #[serde(default)]
    pub flags_file: Option<PathBuf>,
    /// Where its settings and its conversation are.
    #[serde(default)]
    pub settings_folder: Option<ExactPath>,
    #[serde(rename = "life")]
    pub session_id: SessionId,
    pub conversation: Option<String>,
    pub transcript: Option<PathBuf>,
    pub mode: Option<PermissionMode>,
    pub in_a_turn: bool,
}
