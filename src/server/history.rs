//! Keeps the sidebar's figures and the audit browsers current, and the database tidy, all off the loop.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::Server;
use super::chores::Chore;
use super::shared::Shared;
use crate::audit::{BrowserQuery, Overview};
use crate::call::{Outcome, RequestId};
use crate::mux::PaneId;
use crate::ui::browser::Browser;

const REFRESH_AFTER: Duration = Duration::from_millis(100);
const TIDY_AFTER: Duration = Duration::from_millis(500);
const PRUNE_EVERY: Duration = Duration::from_secs(3600);

#[derive(Default)]
pub struct History {
    pub overview: Overview,
    pub browsers: BTreeMap<PaneId, BrowserPane>,
    /// How requests ended while the audit could not be written. None is an approval.
    pub unrecorded: Vec<(RequestId, Outcome)>,
    refreshing: bool,
    tidying: bool,
}

#[derive(Default)]
pub struct BrowserPane {
    pub view: Browser,
    /// What it shows the result of. `None` once the audit has changed.
    answered: Option<BrowserQuery>,
    loading: bool,
}

/// What is wrong with the audit and the rules, which takes a look at the disk.
pub fn stored_troubles(shared: &Shared) -> [(&'static str, Option<String>); 2] {
    let rules = shared.rulebook.problems();
    [("audit", shared.audit.problem()), ("rules", (!rules.is_empty()).then(|| rules.join("; ")))]
}

impl Server {
    pub(super) fn history_changed(&mut self) {
        self.chores.schedule(Chore::RefreshHistory, REFRESH_AFTER);
        self.chores.schedule(Chore::TidyHistory, TIDY_AFTER);
    }

    pub(super) fn refresh_history(&mut self) {
        if self.history.refreshing {
            return self.chores.schedule(Chore::RefreshHistory, REFRESH_AFTER);
        }
        self.history.browsers.values_mut().for_each(|browser| browser.answered = None);
        self.clients.values().for_each(|client| self.load_costs(client));
        let (watched, recent) = (!self.clients.is_empty(), self.config.sidebar.max_recent_items);
        self.history.refreshing = true;
        let read = move |shared: &Arc<Shared>| {
            // Until there is a database, SQLite is not even loaded.
            let overview =
                (watched && shared.audit.path().exists()).then(|| shared.audit.overview(recent).ok()).flatten();
            (overview, stored_troubles(shared))
        };
        self.in_background(read, |server, (overview, troubles)| {
            server.history.refreshing = false;
            troubles.into_iter().for_each(|(part, trouble)| server.set_trouble(part, trouble));
            if let Some(overview) = overview {
                // The last hour and the day move on by themselves.
                if overview.today > 0 {
                    server.chores.schedule(Chore::RefreshHistory, Duration::from_secs(60));
                }
                server.history.overview = overview;
                server.changed = true;
            }
        });
    }

    /// Runs the query of each browser on screen that is out of date, one at a time for each.
    pub(super) fn load_browsers(&mut self) {
        let mut wanted = Vec::new();
        for (&id, browser) in &mut self.history.browsers {
            let query = browser.view.query();
            if !browser.loading
                && browser.answered.as_ref() != Some(&query)
                && self.clients.values().any(|client| client.shows(id))
            {
                (browser.loading, browser.answered) = (true, Some(query.clone()));
                wanted.push((id, query));
            }
        }
        for (id, query) in wanted {
            self.in_background(
                move |shared| shared.audit.browse(&query),
                move |server, page| {
                    let Some(browser) = server.history.browsers.get_mut(&id) else { return };
                    (browser.loading, server.changed) = (false, true);
                    match page {
                        Ok(page) => browser.view.show(page),
                        Err(error) => browser.view.fail(format!("{error:#}")),
                    }
                },
            );
        }
    }

    pub(super) fn tidy_history(&mut self) {
        if std::mem::replace(&mut self.history.tidying, true) {
            return self.chores.schedule(Chore::TidyHistory, TIDY_AFTER);
        }
        let mut unrecorded = std::mem::take(&mut self.history.unrecorded);
        let tidy = move |shared: &Arc<Shared>| {
            let is_lost = |id| shared.audit.get(id).is_ok_and(|row| row.is_none());
            unrecorded.retain(|(id, outcome)| !is_lost(*id) && shared.audit.revise(*id, outcome).is_err());
            if let Err(error) = shared.audit.tidy() {
                tracing::warn!("{error:#}");
            }
            unrecorded
        };
        self.in_background(tidy, |server, unrecorded| {
            server.history.tidying = false;
            server.history.unrecorded.extend(unrecorded);
            if !server.history.unrecorded.is_empty() {
                server.chores.schedule(Chore::TidyHistory, Duration::from_secs(2));
            }
        });
    }

    pub(super) fn prune_history(&mut self) {
        let keep = self.config.audit.retention_records;
        self.chores.schedule(Chore::PruneHistory, PRUNE_EVERY);
        if self.shared.audit.path().exists() {
            self.in_background(
                move |shared| shared.audit.maintain(keep),
                |server, pruned| {
                    server.set_trouble(
                        "retention",
                        pruned.err().map(|error| format!("old rows were not archived: {error:#}")),
                    );
                    server.history_changed();
                },
            );
        }
    }
}
