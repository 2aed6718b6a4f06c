//! The requests that wait, oldest first.

use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{Moment, Now, Requester};
use crate::call::{Preview, Request, RequestId};
use crate::protocol::PaneId;

/// The hook's own time-out must never come first.
const LONGEST_WAIT: Duration = Duration::from_secs(14 * 86_400);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Queued {
    pub request: Request,
    pub preview: Preview,
    pub requester: Requester,
    pub arrived: Moment,
    expires: Option<Moment>,
}

impl Queued {
    pub fn new(request: Request, preview: Preview, requester: Requester, arrived: Moment) -> Self {
        Self { request, preview, requester, arrived, expires: None }
    }

    /// Gives it its full time from now. There is no limit with a zero `ttl`, nor for an agent's own dialog.
    pub(super) fn start_clock(&mut self, ttl: Duration, now: Now) -> Option<Moment> {
        let can_expire = !self.request.dialog && !ttl.is_zero();
        let ttl = ttl.min(LONGEST_WAIT);
        self.request.deadline = can_expire.then(|| now.wall + ttl);
        self.expires = can_expire.then(|| now.steady + ttl);
        self.expires
    }

    /// Keeps the deadline that is shown true when the wall clock jumps. Says whether it had to.
    pub(super) fn correct_deadline(&mut self, now: Now) -> bool {
        let (Some(shown), Some(expires)) = (self.request.deadline, self.expires) else { return false };
        let real = now.wall + expires.since(now.steady);
        let is_wrong = shown.duration_since(real).abs().as_secs() >= 1;
        if is_wrong {
            self.request.deadline = Some(real);
        }
        is_wrong
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Queue(Vec<Queued>);

impl Queue {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Queued> {
        self.0.iter()
    }

    pub fn of_pane(&self, pane: PaneId) -> impl Iterator<Item = &Queued> {
        self.iter().filter(move |queued| queued.requester.pane == Some(pane))
    }

    pub fn get(&self, id: RequestId) -> Result<&Queued> {
        let found = self.iter().find(|queued| queued.request.id == id);
        found.with_context(|| format!("request {id} is not waiting: it was answered, withdrawn or timed out"))
    }

    pub fn holds(&self, id: RequestId) -> bool {
        self.iter().any(|queued| queued.request.id == id)
    }

    pub(super) fn ids_where(&self, is_wanted: impl Fn(&Queued) -> bool) -> Vec<RequestId> {
        self.iter().filter(|queued| is_wanted(queued)).map(|queued| queued.request.id).collect()
    }

    pub(super) fn expired(&self, now: Moment) -> Vec<RequestId> {
        self.ids_where(|queued| queued.expires.is_some_and(|expires| expires <= now))
    }

    pub(super) fn next_expiry(&self) -> Option<Moment> {
        self.iter().filter_map(|queued| queued.expires).min()
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Queued> {
        self.0.iter_mut()
    }

    pub(super) fn get_mut(&mut self, id: RequestId) -> Option<&mut Queued> {
        self.iter_mut().find(|queued| queued.request.id == id)
    }

    pub(super) fn push(&mut self, queued: Queued) {
        self.0.push(queued);
    }

    pub(super) fn remove(&mut self, id: RequestId) -> Option<Queued> {
        let index = self.0.iter().position(|queued| queued.request.id == id)?;
        Some(self.0.remove(index))
    }
}
