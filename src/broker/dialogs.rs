//! Follows an agent's own dialogs on its screen, as that is the only sign of a "Yes" given in the pane.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Moment, Queued};
use crate::call::RequestId;

/// A "No" ends the dialog's hook within this time of the dialog closing. A "Yes" leaves it running.
pub const REFUSAL_TAKES: Duration = Duration::from_millis(700);

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Dialogs {
    is_showing: bool,
    /// The requests whose dialogs have just left the screen.
    closed: Vec<RequestId>,
    /// When those that still wait count as approved.
    approved_at: Option<Moment>,
}

impl Dialogs {
    pub fn is_showing(&self) -> bool {
        self.is_showing
    }

    pub fn due(&self) -> Option<Moment> {
        self.approved_at
    }

    /// A dialog that comes back is the same one, unless the session has raised a later request since.
    pub fn appeared<'a>(&mut self, waiting: impl Iterator<Item = &'a Queued>) {
        self.is_showing = true;
        let latest = waiting.map(|queued| queued.request.id).max();
        self.closed.retain(|closed| latest.is_some_and(|latest| latest > *closed));
    }

    pub fn disappeared<'a>(&mut self, waiting: impl Iterator<Item = &'a Queued>, now: Moment) {
        if !self.is_showing {
            return;
        }
        self.is_showing = false;
        // While its hook waits, a subagent shows no dialog.
        let on_screen = waiting.filter(|queued| queued.request.dialog && queued.requester.subagent.is_none());
        self.closed.extend(on_screen.map(|queued| queued.request.id));
        self.approved_at = Some(now + REFUSAL_TAKES);
    }

    /// The dialogs that left the screen long enough ago for a "No" to have shown.
    pub fn take_approved(&mut self, now: Moment) -> Vec<RequestId> {
        if self.approved_at.take_if(|due| *due <= now).is_none() {
            return Vec::new();
        }
        std::mem::take(&mut self.closed)
    }
}
