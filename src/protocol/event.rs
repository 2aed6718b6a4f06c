//! What the server tells those who subscribe: its state, and then each change.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::SessionInfo;
use crate::call::{Call, Outcome, Request, RequestId, Verdict};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    pub sessions: Vec<SessionInfo>,
    /// Oldest first.
    pub pending: Vec<Request>,
    pub away: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum ServerEvent {
    /// A call is in the audit. With no outcome it waits, and `Opened` follows.
    Classified {
        id: RequestId,
        session: String,
        call: Arc<Call>,
        verdict: Arc<Verdict>,
        outcome: Option<Outcome>,
    },
    Opened(Request),
    /// The request has a new deadline, or gained a guess or a note.
    Changed(Request),
    /// Sent once the request has been released.
    Closed {
        request: Request,
        outcome: Outcome,
    },
    /// The user left or came back. On leaving, with Telegram reachable, the time of waiting requests starts again.
    Away(bool),
    /// The whole list, whenever it has changed. Only subscribers on the socket are sent this.
    Sessions(Vec<SessionInfo>),
    /// A session's agent has named its conversation.
    SessionStarted(SessionInfo),
    SessionEnded(SessionInfo),
    /// The agent has taken a prompt, which may be one that it wrote for itself.
    Prompted {
        session: SessionInfo,
        prompt: String,
    },
    TurnEnded {
        session: SessionInfo,
        end: TurnEnd,
    },
    /// The config folder's files, or a token, changed.
    Reconfigured,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum TurnEnd {
    Stopped {
        last_message: String,
        background_tasks: usize,
    },
    /// An API error: `rate_limit`, `server_error`, `unknown` and so on.
    Failed {
        error: String,
        last_message: String,
    },
    /// Esc, or "No" in a dialog.
    Interrupted,
    /// A request of this turn ran out of time.
    TimedOut,
}
