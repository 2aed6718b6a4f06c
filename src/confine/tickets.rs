//! Tickets, by which the shell wrapper learns how the gate let a call through. Each is good once.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::places::real;
use crate::call::{Call, RequestId, SessionId, Verdict};

/// The agent may refuse a call that has a ticket, and nobody then redeems it. The oldest of those are dropped.
const MOST_OUTSTANDING: usize = 512;

/// The call that a ticket was given to.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Ticketed {
    pub id: RequestId,
    pub call: Arc<Call>,
    pub verdict: Arc<Verdict>,
}

#[derive(Default)]
pub struct Tickets(Mutex<VecDeque<(String, Ticketed)>>);

impl Tickets {
    /// `None` for a call that runs as it should without one.
    pub fn issue(&self, id: RequestId, call: &Arc<Call>, verdict: &Arc<Verdict>) -> Option<String> {
        if !verdict.is_confined() && !verdict.confinement.as_ref()?.always_needs_ticket {
            return None;
        }
        let ticket = crate::platform::random_key() + &crate::platform::random_key();
        let mut outstanding = self.0.lock();
        outstanding.truncate(MOST_OUTSTANDING - 1);
        outstanding.push_front((ticket.clone(), Ticketed { id, call: call.clone(), verdict: verdict.clone() }));
        Some(ticket)
    }

    pub fn hand_over(&self) -> VecDeque<(String, Ticketed)> {
        self.0.lock().clone()
    }

    pub fn take_over(&self, handed: VecDeque<(String, Ticketed)>) {
        *self.0.lock() = handed;
    }

    pub fn redeem(&self, ticket: &str) -> Option<Ticketed> {
        self.take(|known, _| known == ticket)
    }

    /// The newest ticket for this very command, for an agent whose commands do not carry their tickets.
    pub fn redeem_for(&self, session: &SessionId, command: &str, folder: &Path) -> Option<Ticketed> {
        self.take(|_, Ticketed { call, verdict, .. }| {
            let is_sessions = verdict.confinement.as_ref().is_some_and(|its| its.walls.session_id == *session);
            is_sessions && call.shell_command() == Some(command) && real(&call.cwd) == folder
        })
    }

    fn take(&self, is_wanted: impl Fn(&str, &Ticketed) -> bool) -> Option<Ticketed> {
        let mut outstanding = self.0.lock();
        let index = outstanding.iter().position(|(ticket, call)| is_wanted(ticket, call))?;
        outstanding.remove(index).map(|(_, call)| call)
    }
}
