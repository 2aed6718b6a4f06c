//! Keeps the sidebar's figures current, and the audit and the undo store tidy, all off the loop.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;

use super::panes::Browsers;
use super::problems::{Report, report};
use super::shared::Shared;
use super::timers::{Timer, Timers};
use super::view::{self, Clients};
use crate::audit::Overview;
use crate::protocol::Component;

const REFRESH_AFTER: Duration = Duration::from_millis(100);
/// The last hour and the day move on by themselves.
const REFRESH_EVERY: Duration = Duration::from_secs(60);
const TIDY_AFTER: Duration = Duration::from_millis(500);
const RETRY_COMMITS_AFTER: Duration = Duration::from_secs(2);
const PRUNE_EVERY: Duration = Duration::from_secs(3600);

pub struct History {
    shared: Arc<Shared>,
    overview: Overview,
    is_refreshing: bool,
    is_tidying: bool,
}

/// What is wrong with the audit and the rules, which takes a look at the disk.
pub fn stored_problems(shared: &Shared) -> [Report; 2] {
    let rules = shared.rulebook.problems();
    [(Component::Audit, shared.audit.problem()), (Component::Rules, (!rules.is_empty()).then(|| rules.join("; ")))]
}

impl History {
    pub fn new(shared: Arc<Shared>) -> Self {
        Self { shared, overview: Overview::default(), is_refreshing: false, is_tidying: false }
    }

    pub fn overview(&self) -> &Overview {
        &self.overview
    }

    pub fn note_change(&self, timers: &mut Timers) {
        timers.schedule(Timer::RefreshHistory, REFRESH_AFTER);
        timers.schedule(Timer::TidyHistory, TIDY_AFTER);
    }

    /// Has everything that shows the audit read it again.
    pub fn refresh(&mut self, clients: &Clients, browsers: &mut Browsers, timers: &mut Timers) {
        if self.is_refreshing {
            timers.schedule(Timer::RefreshHistory, REFRESH_AFTER);
            return;
        }
        self.is_refreshing = true;
        browsers.mark_outdated();
        for client in clients.iter() {
            view::load_costs(&self.shared, client);
        }
        let is_watched = !clients.is_empty();
        let read = move |shared: &Arc<Shared>| {
            // Until there is a database, SQLite is not even loaded.
            let is_wanted = is_watched && shared.audit.path().exists();
            let recent_calls = shared.config().sidebar.max_recent_items;
            let overview = if is_wanted { shared.audit.overview(recent_calls).ok() } else { None };
            (overview, stored_problems(shared))
        };
        self.shared.in_background(read, |server, (overview, problems)| {
            for problem in problems {
                server.report(problem);
            }
            server.history.is_refreshing = false;
            let Some(overview) = overview else { return };
            if overview.today > 0 {
                server.timers.schedule(Timer::RefreshHistory, REFRESH_EVERY);
            }
            server.history.overview = overview;
            server.clients.redraw();
        });
    }

    pub fn tidy(&mut self, timers: &mut Timers) {
        if self.is_tidying {
            timers.schedule(Timer::TidyHistory, TIDY_AFTER);
            return;
        }
        self.is_tidying = true;
        let tidy = |shared: &Arc<Shared>| {
            let unrecorded = shared.release.record_missing();
            if let Err(error) = shared.audit.tidy() {
                tracing::warn!("{error:#}");
            }
            unrecorded
        };
        self.shared.in_background(tidy, |server, unrecorded| {
            server.history.is_tidying = false;
            if unrecorded > 0 {
                server.timers.schedule(Timer::TidyHistory, RETRY_COMMITS_AFTER);
            }
        });
    }

    pub fn prune(&self, timers: &mut Timers) {
        timers.schedule(Timer::PruneHistory, PRUNE_EVERY);
        if !self.shared.audit.path().exists() && !self.shared.paths.undo().exists() {
            return;
        }
        self.shared.spawn(|shared| {
            if let Err(error) = shared.undo.store.prune(&shared.config().undo) {
                tracing::warn!("the undo store was not pruned: {error:#}");
            }
            if !shared.audit.path().exists() {
                return;
            }
            let pruned = shared.audit.maintain(shared.config().audit.retention_records);
            shared.report(report(Component::Retention, pruned.context("old rows were not archived")));
            shared.audit_changed();
        });
    }
}
