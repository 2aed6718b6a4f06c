//! What the broker asks the server to do.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Moment, Requester};
use crate::call::{AgentKind, Guess, Outcome, RequestId, Settlement};
use crate::protocol::{PaneId, ServerEvent};

/// The server performs these in order.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Action {
    /// Commit the outcome, report it with [`Broker::released`](super::Broker::released), and then tell the caller.
    Release(Box<Settlement>, Box<Requester>),
    Record(RequestId, Record),
    Announce(Box<ServerEvent>),
    /// Get the attention of a user who is not looking at this pane.
    Notify {
        pane: PaneId,
        title: String,
        detail: String,
    },
    /// Call [`Broker::tick`](super::Broker::tick) no later than this.
    WakeAt(Moment),
    /// Look at a pane's screen and processes after this delay.
    Inspect(PaneId, Duration),
    /// A session outside cube has appeared, and only a look at its process will show when it ends.
    WatchOutside,
    /// Nothing uses this hook key any more.
    KeyRetired(String),
    /// What [`Broker::describe`](super::Broker::describe) says of a session may have changed.
    SessionChanged,
    Redraw,
}

/// Something to add to a call's row in the audit, which no caller waits for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Record {
    Ran {
        succeeded: bool,
    },
    /// It was let through, and its batch ended without it.
    NeverRan,
    /// It never ran because its agent's own permissions, mode or hooks refused it.
    RefusedBy(AgentKind),
    AnsweredInDialog(Outcome),
    Guessed(Guess),
}
