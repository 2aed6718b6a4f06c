//! Defines what the `cube` program and the server say to each other.
//!
//! After [`GREETING`] comes one frame of JSON each way. An attached client then goes on in tagged frames.

use std::ffi::OsString;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Ask, NewPane, Presence};
use crate::call::{AgentKind, Class, Guess, OnObstacle, PartVerdict, Request, RequestId, RequestName};
use crate::text::path;

pub const GREETING: &[u8; 4] = b"CUBE";
/// Raise this when an older program would misread a message. `KillServer`, `Restart` and `Vouch` are taken from any
/// version.
pub const VERSION: u32 = 1;
pub const UNKNOWN_COMMAND: &str = "the command is not known";
/// A server of another version says this as it refuses a command.
pub const RESTART_ADVICE: &str = "`cube restart` replaces it, and ends no session";

#[derive(Debug, Serialize, Deserialize)]
pub struct Envelope {
    pub version: u32,
    /// A [`Command`], left unread until the version is known.
    pub command: Value,
}

pub type Reply = Result<Value, String>;

#[derive(Debug, Serialize, Deserialize)]
pub enum Command {
    Status,
    /// What is wrong now, by the part that found it.
    Problems,
    List,
    Pending,
    /// Answered with a [`Snapshot`](super::Snapshot). Each later frame is a [`ServerEvent`](super::ServerEvent).
    Subscribe,
    Capture {
        pane: String,
        history: bool,
    },
    /// Answered twice: first with the request's id if it waits, and then with a frame like the shim's, whose code is
    /// 0 if the command may run.
    Run {
        command: String,
        #[serde(with = "path")]
        cwd: PathBuf,
    },
    Attach(Attach),
    /// Sent by `cube` from inside a pane. The clients that show that pane then show the target.
    Switch {
        from_pane: String,
        target: Target,
    },
    New(NewPane),
    Send {
        pane: String,
        text: String,
    },
    /// As `Send`, but the agent can take the text for nothing but a prompt.
    Prompt {
        pane: String,
        text: String,
    },
    /// Each is a key by tmux's name for it, or else a text.
    SendKeys {
        pane: String,
        keys: Vec<String>,
    },
    /// Answered with a [`Progress`](super::Progress) for each.
    Progress {
        panes: Vec<String>,
    },
    LastAnswer {
        pane: String,
    },
    Kill {
        pane: String,
    },
    KillServer {
        keep_layout: bool,
    },
    /// Has the server hand all that it holds to this program. The answer comes from whichever of them then serves.
    Restart {
        #[serde(with = "path")]
        program: PathBuf,
    },
    Answer {
        id: RequestName,
        approve: bool,
        reason: Option<String>,
    },
    /// Both are answered with an [`UndoReport`](crate::call::UndoReport).
    PreviewUndo(UndoTarget),
    Undo {
        target: UndoTarget,
        on_obstacle: OnObstacle,
    },
    SetPresence(Presence),
    /// Succeeds if the caller is not traced to an agent.
    Vouch,
    Reload,
    /// Answered with a [`HostsReport`](super::HostsReport), in which an agent gets no session and no request.
    Hosts,
    /// As `Reload`, and each link that is down is tried again in this environment.
    Relink {
        environment: Vec<(OsString, OsString)>,
    },
    OnHost {
        host: String,
        ask: Box<Ask>,
    },
    /// From `cube link`, which then sends the two descriptors that are the host's end of a [link](super::ToHost).
    Link {
        version: u32,
        environment: Vec<(OsString, OsString)>,
    },
}

impl Command {
    /// An agent may only read or ask. It may not subscribe, which would show it every session's secrets.
    pub fn is_open_to_agents(&self) -> bool {
        matches!(
            self,
            Self::Status
                | Self::Problems
                | Self::List
                | Self::Pending
                | Self::Capture { .. }
                | Self::Progress { .. }
                | Self::LastAnswer { .. }
                | Self::Run { .. }
                | Self::Reload
                | Self::Hosts
        )
    }

    /// The name of the one pane that it acts on, which may be another host's.
    pub fn pane_mut(&mut self) -> Option<&mut String> {
        match self {
            Self::Capture { pane, .. }
            | Self::Send { pane, .. }
            | Self::Prompt { pane, .. }
            | Self::SendKeys { pane, .. }
            | Self::LastAnswer { pane }
            | Self::Kill { pane } => Some(pane),
            _ => None,
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Attach {
    pub size: (u16, u16),
    pub environment: Vec<(OsString, OsString)>,
    pub target: Target,
    /// When the client's program was installed.
    pub installed_at: Option<Timestamp>,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Target {
    /// A pane of this folder's project, opened like this if there is none.
    Project(NewPane),
    New(NewPane),
    /// The pane of another host that has this name.
    Remote(String),
    /// No pane, but all that waits.
    Inbox,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum UndoTarget {
    Calls(Vec<RequestId>),
    /// The last turn of the session with this name that changed anything, and has not been undone.
    LastTurn {
        session: String,
    },
}

/// A request as `cube pending` lists it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Waiting {
    pub id: RequestName,
    pub session: String,
    #[serde(serialize_with = "path::lossy")]
    pub cwd: PathBuf,
    pub tool: String,
    pub command: String,
    pub classification: Class,
    pub confidence: f32,
    pub reason: String,
    pub rule: Option<String>,
    pub parts: Vec<PartVerdict>,
    pub dialog: bool,
    pub asked_at: Timestamp,
    pub deadline: Option<Timestamp>,
    pub guess: Option<Guess>,
    pub removal: Option<String>,
    pub judge_note: Option<String>,
    /// What undo can and cannot do about it.
    pub undo: Option<String>,
    /// Whether it will run inside the walls if it is approved.
    #[serde(default)]
    pub confined: bool,
    /// `None` if a program asks.
    pub agent: Option<AgentKind>,
    /// `None` for this one.
    pub host: Option<String>,
}

impl From<Request> for Waiting {
    fn from(request: Request) -> Self {
        let (id, undo, agent) = (request.name(), request.undo_remark(), request.agent);
        let Request { session, call, verdict, dialog, asked_at, deadline, guess, removal, judge_note, .. } = request;
        Self {
            host: id.host.clone(),
            id,
            session,
            cwd: call.cwd.clone(),
            tool: call.tool.clone(),
            command: call.summary(),
            classification: verdict.class,
            confidence: verdict.confidence,
            reason: verdict.reason.clone(),
            rule: verdict.rule.clone(),
            parts: verdict.parts.clone(),
            dialog,
            asked_at,
            deadline,
            guess,
            removal,
            judge_note,
            undo,
            confined: verdict.is_confined(),
            agent,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::wire;

    #[test]
    fn only_the_event_name_marks_a_tool_call() {
        assert!(wire::is_tool_call(b"{\"hook_event_name\" :\n \"PreToolUse\", \"tool_inp"));
        let quoted = serde_json::json!({ "hook_event_name": "Stop", "text": r#""hook_event_name":"PreToolUse""# });
        assert!(!wire::is_tool_call(quoted.to_string().as_bytes()));
    }
}
