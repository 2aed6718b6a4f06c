//! What two cubes say to each other over a link. The *guest* has run `ssh`, and shows the sessions of the *host*.
//!
//! Trust goes one way: [`ToHost`] can ask for anything that the user can, and [`FromHost`] can only tell.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use terminput::Event;

use super::{Command, NewPane, Reply, ServerEvent, SessionInfo, SessionState, ShownDialog, Waiting};
use crate::call::{Answer, Outcome, Preview, Request, RequestId, Scope, Stamp, Suggestion};

/// Raise this when a cube of the last version would misread a message, or a type in one.
pub const LINK_VERSION: u32 = 1;
/// Starts the line with which `cube link` says that its server listens. The link's version and cube's follow.
pub const LINK_GREETING: &str = "cube link ";
/// Follows a host's name in the error of anything that found its link down.
pub const IS_UNREACHABLE: &str = "is unreachable";

/// Names one showing of one pane, so that the frames of an earlier one are not taken for its own.
pub type ScreenId = u64;
pub type TunnelId = u64;

#[derive(Debug, Serialize, Deserialize)]
pub enum ToHost {
    /// The first message. `rules` is `None` if the guest's file of rules cannot be read.
    Hello {
        guest: GuestName,
        rules: Option<String>,
    },
    /// The user's deny and ask rules, as a file of rules.
    Rules(String),
    /// Whether a person is at the guest, or at its phone.
    CanBeAsked(bool),
    Ask {
        number: u64,
        ask: Box<Ask>,
    },
    Screen(ScreenId, ScreenInput),
    Tunnel(TunnelId, TunnelMessage),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct GuestName {
    /// What the audit calls the guest.
    pub machine: String,
    /// Stays the same when the machine's name changes.
    pub id: String,
}

/// Each is answered with one [`FromHost::Reply`]. Panes and requests are named as the host names them.
#[derive(Debug, Serialize, Deserialize)]
pub enum Ask {
    /// One that [acts on a pane](Command::pane_mut), or undoes.
    Command(Command),
    /// Answered with the pane's name, as is `Fork`.
    Open(Opening),
    Fork {
        pane: String,
    },
    MarkSeen {
        pane: String,
    },
    Choose {
        pane: String,
        dialog: ShownDialog,
        option: usize,
    },
    Request {
        id: RequestId,
        stamp: Stamp,
        ask: RequestAsk,
    },
    /// The user is removing the host.
    ForgetRules,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum RequestAsk {
    Answer(Answer),
    AllowSimilar { patterns: Vec<Suggestion>, scope: Scope, answer: Answer },
    CountCovered { patterns: Vec<Suggestion>, scope: Scope },
    SavePolicy { text: String, everywhere: bool },
    SwitchWalls,
    Summarize,
}

/// A pane to open on a host. Its folder counts from the home there, and its environment is the host's own.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Opening {
    pub pane: NewPane,
    pub program: Program,
    /// These three say where the pane's worktree starts, if it has one.
    pub base: Option<String>,
    pub branch: Option<String>,
    pub pull_request: Option<u64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Program {
    #[default]
    AsGiven,
    AgentOrShell,
    Shell,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum ScreenInput {
    /// `lost_dialog`: the link broke while one of cube's own dialogs was over this pane.
    Open {
        pane: String,
        lost_dialog: bool,
    },
    Resize(u16, u16),
    Event(Event),
    Command(ScreenCommand),
    /// The guest has taken in this many more bytes of frames.
    Shown(usize),
    Close,
}

/// The keys after the prefix that the host carries out, in the pane's own place on the screen.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub enum ScreenCommand {
    CopyMode,
    PageUp,
    Review,
    Timeline,
    Rename,
    Close,
}

/// One connection to a port that a confined call listens on.
#[derive(Debug, Serialize, Deserialize)]
pub enum TunnelMessage {
    /// Only a guest's counts.
    Open {
        port: u16,
    },
    Data(Bytes),
    /// One `Data` has been passed on.
    Taken,
    /// No more `Data` will come.
    End,
    Broken,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum FromHost {
    /// It is new, or has changed. The same goes for `Request`.
    Session(Box<HostedSession>),
    SessionGone {
        key: String,
    },
    Request(Box<HostedRequest>),
    Closed {
        id: RequestId,
        outcome: Outcome,
    },
    /// All sessions and requests have now been sent once.
    Synced,
    /// A session has started or ended, or one of its turns has.
    Event(Box<ServerEvent>),
    Notify {
        key: Option<String>,
        title: String,
        detail: String,
    },
    /// Why the guest's rules are not in force. `None` if they are.
    RulesRefused(Option<String>),
    Reply {
        number: u64,
        reply: Reply,
    },
    /// Output for a terminal of the screen's size.
    Frame {
        screen: ScreenId,
        bytes: Bytes,
        has_dialog: bool,
    },
    Tunnel(TunnelId, TunnelMessage),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct HostedSession {
    pub info: SessionInfo,
    /// Its item in the inbox, with a number that changes when another takes its place.
    pub notice: Option<(u64, News)>,
}

/// Something of a session's that waits for the user, and is no request.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum News {
    Dialog(ShownDialog),
    Turn { state: SessionState, answer: Arc<str> },
}

impl News {
    pub fn text(&self) -> &str {
        match self {
            Self::Dialog(dialog) => &dialog.text,
            Self::Turn { answer, .. } => answer,
        }
    }

    pub fn state(&self) -> SessionState {
        match self {
            Self::Dialog(_) => SessionState::NeedsYou,
            Self::Turn { state, .. } => *state,
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct HostedRequest {
    pub request: Request,
    pub preview: Preview,
    /// An approval must give this back.
    pub stamp: Stamp,
    /// Of the session that asks, if one does.
    pub key: Option<String>,
    /// By the host's clock, which may differ from the guest's.
    pub sent_at: Timestamp,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum HostState {
    /// The first attempt has not ended yet.
    Connecting,
    Connected,
    Unreachable,
    /// Its cube is of another version.
    Incompatible,
}

/// How one host stands, as `cube host ls` lists it.
#[derive(Debug, Serialize, Deserialize)]
pub struct HostStatus {
    pub name: String,
    pub destination: String,
    pub state: HostState,
    pub problem: Option<String>,
}

/// All that the server knows of other hosts.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct HostsReport {
    pub hosts: Vec<HostStatus>,
    pub sessions: Vec<SessionInfo>,
    pub waiting: Vec<Waiting>,
}

/// Written as base64, which is a third of the size of JSON's list of numbers.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Bytes(pub Vec<u8>);

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&STANDARD.encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        STANDARD.decode(String::deserialize(deserializer)?).map(Self).map_err(serde::de::Error::custom)
    }
}
