//! Whether the user is there, and whether anybody could answer a request.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Moment;
use crate::protocol::{Presence, Service};

#[derive(Debug, Serialize, Deserialize)]
pub struct User {
    /// What the user has said about it.
    pub presence: Presence,
    pub attached_clients: usize,
    pub last_input: Moment,
    pub reachable: BTreeSet<Service>,
    is_away: bool,
}

impl Default for User {
    fn default() -> Self {
        Self {
            presence: Presence::Auto,
            attached_clients: 0,
            last_input: Moment::default(),
            reachable: BTreeSet::new(),
            is_away: true,
        }
    }
}

impl User {
    pub fn is_away(&self) -> bool {
        self.is_away
    }

    /// The judge does not count, as it leaves some requests to a person.
    pub fn can_be_asked(&self) -> bool {
        self.attached_clients > 0 || self.reachable.iter().any(|service| *service != Service::Judge)
    }

    /// When an untouched keyboard will make the user count as away.
    pub(super) fn goes_idle_at(&self, idle_after: Duration) -> Option<Moment> {
        let can_go_idle = self.presence == Presence::Auto && !self.is_away;
        can_go_idle.then(|| self.last_input + idle_after)
    }

    /// Works out again whether the user is away, and says whether that has changed.
    pub(super) fn review(&mut self, idle_after: Duration, now: Moment) -> bool {
        let was_away = self.is_away;
        self.is_away = match self.presence {
            Presence::Auto => self.attached_clients == 0 || now.since(self.last_input) >= idle_after,
            Presence::Away => true,
            Presence::Here => false,
        };
        self.is_away != was_away
    }
}
