//! Sessions, as the server describes them and is asked to open them.

use std::ffi::OsString;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::call::{AgentKind, Forward, PermissionMode, Transcript, UsageLimit};
use crate::text::path;

/// Names a pane. A terminal outside cube in which an agent runs has one too.
pub type PaneId = u32;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum SessionState {
    #[default]
    Idle,
    Working,
    #[serde(rename = "needs you")]
    #[strum(serialize = "needs you")]
    NeedsYou,
    Done,
    Error,
    #[serde(rename = "timed out")]
    #[strum(serialize = "timed out")]
    TimedOut,
    /// The server went down in the middle of a turn.
    #[serde(rename = "cut short")]
    #[strum(serialize = "cut short")]
    CutShort,
}

impl SessionState {
    pub fn in_a_turn(self) -> bool {
        matches!(self, Self::Working | Self::NeedsYou)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SessionInfo {
    pub name: String,
    /// What its hooks name it by: `CUBE_PANE` in its environment.
    pub key: String,
    pub state: SessionState,
    #[serde(serialize_with = "path::lossy")]
    pub cwd: PathBuf,
    #[serde(serialize_with = "path::lossy")]
    pub project: PathBuf,
    /// `None` for a shell or another program.
    pub agent: Option<AgentKind>,
    /// Whether that is Claude Code. Only scripts read this.
    pub claude: bool,
    /// The agent's version, if cube has not been tried with it.
    pub untried_version: Option<String>,
    /// An agent that runs without cube's hooks.
    pub ungated: bool,
    /// Not in one of cube's panes.
    pub outside: bool,
    pub pid: Option<i32>,
    pub mode: Option<PermissionMode>,
    pub branch: Option<String>,
    /// The agent's id for the current conversation.
    pub conversation: Option<String>,
    pub transcript: Option<PathBuf>,
    pub cost_usd: Option<f64>,
    /// What the conversation has used, for an agent that gives a total.
    pub tokens: Option<u64>,
    pub context_percent: Option<f64>,
    /// A file that it and another live session have both changed.
    pub shared_file: Option<String>,
    /// The `confined` pack is on, and works in this session.
    #[serde(default)]
    pub confined: bool,
    /// Why the pack does not work in this session, if it is on.
    pub unconfined_because: Option<String>,
    /// The ports that its confined calls listen on.
    #[serde(default)]
    pub ports: Vec<Forward>,
    /// What its branch has changed since its base.
    pub changes: Option<BranchWork>,
    /// Those of its subscription, as it last reported them.
    #[serde(default)]
    pub limits: Vec<UsageLimit>,
    /// When the limit that stopped its last turn resets.
    pub limited_until: Option<Timestamp>,
    /// `None` for this one.
    pub host: Option<String>,
    /// Its host's link is down, so all of this is as it was last heard.
    #[serde(default)]
    pub unreachable: bool,
}

impl SessionInfo {
    pub fn has_agent(&self) -> bool {
        self.agent.is_some()
    }

    /// Without its host's name, for where that is shown already.
    pub fn own_name(&self) -> &str {
        self.host.as_ref().and_then(|host| self.name.get(host.len() + 1..)).unwrap_or(&self.name)
    }

    pub fn transcript(&self) -> Option<Transcript> {
        let conversation = self.conversation.clone()?;
        Some(Transcript { agent: self.agent?, file: self.transcript.clone()?, conversation })
    }
}

/// How an agent behaves in its pane. Each is false for one that tells cube everything.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Habits {
    /// Its hooks say nothing until its first prompt.
    pub greets_at_first_prompt: bool,
    /// It may show nothing for many seconds after its launch.
    pub starts_slowly: bool,
    /// Only its terminal hears of a turn that an error has ended.
    pub fails_without_hook: bool,
    /// No hook says which turn takes a text that arrives in the middle of one, so such a text waits.
    pub takes_text_between_turns: bool,
    /// It takes an Enter that comes with a paste for a line break.
    pub needs_enter_apart: bool,
    /// A turn in which a request has timed out goes on until a hook tells of its end.
    pub reports_end_after_time_out: bool,
}

impl Habits {
    pub const NONE: Self = Self {
        greets_at_first_prompt: false,
        starts_slowly: false,
        fails_without_hook: false,
        takes_text_between_turns: false,
        needs_enter_apart: false,
        reports_end_after_time_out: false,
    };
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct BranchWork {
    pub added: u64,
    pub removed: u64,
    /// Its number and state, as in `#12 open`.
    pub pull_request: Option<String>,
}

/// How far a session has come. A later one is worse for a script that waits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Stage {
    Working,
    Done,
    NeedsPerson,
    Failed,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub stage: Stage,
    /// A dialog keeps text that was sent to it from being typed.
    pub is_held_back: bool,
    pub turns_ended: u64,
    /// The last of those ended with an answer.
    pub has_answered: bool,
    /// `None` once its pane has closed.
    pub session: Option<SessionInfo>,
}

impl Progress {
    pub const ENDED: Self =
        Self { stage: Stage::Done, is_held_back: false, turns_ended: 0, has_answered: false, session: None };
}

/// Whether a session's commands run confined.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Confined {
    /// The `confined` pack is off.
    #[default]
    No,
    Yes,
    Cannot(String),
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct NewPane {
    pub name: Option<String>,
    #[serde(with = "path")]
    pub cwd: PathBuf,
    /// Columns and rows, until a client shows the pane.
    pub size: Option<(u16, u16)>,
    /// The name of the worktree that `cwd` is, which also names the session unless `name` does.
    pub worktree: Option<String>,
    pub prompt: Option<String>,
    /// Empty for the default agent.
    pub command: Vec<String>,
    /// Empty for that of the client last attached.
    pub environment: Vec<(OsString, OsString)>,
}

/// How an agent was started, without what cube added.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Launch {
    pub agent: AgentKind,
    pub program: String,
    pub words: Vec<String>,
    #[serde(with = "path")]
    pub cwd: PathBuf,
    /// Where it finds the user's settings and conversations.
    #[serde(with = "path")]
    pub settings_folder: PathBuf,
}
