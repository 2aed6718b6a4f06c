//! The history of every call and decision, in SQLite, with the grants and costs that live beside it.
//!
//! This file lists all that an [`Audit`] can do. Each method hands the work to the module for its topic, which reaches
//! the database through the `Store`.

mod brief;
mod browse;
mod changes;
mod connect;
mod cost_report;
mod costs;
mod excerpt;
pub mod figures;
mod files;
mod grants;
mod index;
mod journal;
mod overview;
mod precedents;
mod query;
mod record;
mod retention;
mod row;
mod schema;
mod search;
mod settings;
mod stats;
mod store;
#[cfg(test)]
pub(crate) mod tests;
mod trust;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use jiff::{Timestamp, ZonedDateTime};

pub use self::brief::Brief;
pub use self::browse::{Anchor, BrowserPage, BrowserQuery, Period};
pub use self::changes::{Changes, MOST_LISTED_CHANGES, SessionRef, TimelineCall, UNDO_TOOL};
pub use self::cost_report::{ApiCall, CostReport, Share};
use self::costs::UsageReport;
pub use self::grants::{NewGrant, StoredGrant};
use self::index::Progress;
pub use self::overview::{Activity, ClassCounts, Overview};
pub use self::query::Filter;
pub use self::record::Entry;
pub use self::row::{Row, Standing};
pub use self::stats::Stats;
use self::store::{Access, Store};
use crate::call::{Call, ChangedPath, Guess, Outcome, RequestId, SessionId, StepId, Usage};

/// Every method may block on the disk, so none belongs on the event loop.
///
/// A method whose name ends in `_at` takes the time as an argument instead of reading the clock.
pub struct Audit {
    store: Store,
}

impl Audit {
    // Opening and upkeep.

    /// Does no I/O: the database is opened on first use, and again after a fault.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { store: Store::new(path.into(), Access::ReadWrite) }
    }

    /// Works with or without a server, and creates nothing. A missing file is an empty history.
    pub fn read_only(path: impl Into<PathBuf>) -> Self {
        Self { store: Store::new(path.into(), Access::ReadOnly) }
    }

    pub fn path(&self) -> &Path {
        self.store.path()
    }

    /// Why the last write failed, or else what became of a database that was damaged or taken away.
    pub fn problem(&self) -> Option<String> {
        self.store.problem()
    }

    /// Does the work that writes put off, so that they stay quick. Call it from another thread, shortly after them.
    pub fn tidy(&self) -> Result<()> {
        loop {
            self.store.checkpoint()?;
            let progress = self.store.write_when_quiet(index::catch_up)?;
            if progress == Progress::CaughtUp {
                return self.store.note_last_id();
            }
        }
    }

    /// Forgets what has expired, and archives all but the newest `retention_records` calls. With 0 it keeps every
    /// call. Returns how many it archived.
    pub fn maintain(&self, retention_records: u64) -> Result<usize> {
        retention::maintain(&self.store, retention_records)
    }

    // Recording calls.

    /// Adds a call to the history. Once this returns, the row survives the death of the process.
    pub fn record(&self, entry: &Entry) -> Result<RequestId> {
        self.record_at(entry, Timestamp::now())
    }

    pub fn record_at(&self, entry: &Entry, time: Timestamp) -> Result<RequestId> {
        record::insert(&self.store, entry, time)
    }

    /// Records the answer to a call that waits. The first answer wins: a second one fails.
    pub fn close(&self, id: RequestId, outcome: &Outcome, took: Duration) -> Result<()> {
        record::close(&self.store, id, outcome, took)
    }

    /// Replaces a call's outcome, as when it was left to the agent and then answered in the agent's own dialog.
    pub fn revise(&self, id: RequestId, outcome: &Outcome) -> Result<()> {
        record::revise(&self.store, id, outcome)
    }

    /// Records that a call which waited is to run inside the walls.
    pub fn mark_confined(&self, id: RequestId) -> Result<()> {
        record::mark_confined(&self.store, id)
    }

    /// Records the class that the local model guessed for a call.
    pub fn set_guess(&self, id: RequestId, guess: &Guess) -> Result<()> {
        record::set_guess(&self.store, id, guess)
    }

    /// Records what the judge said, and adds what asking it cost to the costs.
    pub fn set_judge(&self, id: RequestId, reason: &str, cost_usd: Option<f64>) -> Result<()> {
        record::set_judge(&self.store, id, reason, cost_usd)
    }

    /// Records whether the tool succeeded once it was let through.
    pub fn set_result(&self, id: RequestId, succeeded: bool) -> Result<()> {
        record::set_result(&self.store, id, succeeded)
    }

    /// Closes the requests that an earlier server left waiting, and says how many there were.
    pub fn cancel_open(&self) -> Result<usize> {
        record::cancel_open(&self.store)
    }

    // Turns, and what calls changed.

    /// The conversation's next calls belong to this prompt.
    pub fn add_turn(&self, conversation: &str, prompt: &str) -> Result<()> {
        changes::add_turn(&self.store, conversation, prompt)
    }

    /// Ties a call to what the undo store keeps for it.
    pub fn set_step(&self, id: RequestId, step: StepId, note: Option<&str>) -> Result<()> {
        changes::set_step(&self.store, id, step, note)
    }

    /// Records what a call of this session changed, with whatever must be said about that.
    pub fn set_changes(
        &self,
        id: RequestId,
        step: StepId,
        session_id: &SessionId,
        paths: &[ChangedPath],
        note: Option<&str>,
    ) -> Result<()> {
        changes::set_changes(&self.store, id, step, session_id, paths, note)
    }

    pub fn set_undo_note(&self, id: RequestId, step: StepId, note: Option<&str>) -> Result<()> {
        changes::set_note(&self.store, id, step, note)
    }

    /// The call turned out to change nothing.
    pub fn drop_step(&self, id: RequestId, step: StepId) -> Result<()> {
        changes::drop_step(&self.store, id, step)
    }

    /// `ids` are newest first.
    pub fn mark_undone(&self, ids: &[RequestId]) -> Result<()> {
        changes::mark_undone(&self.store, ids)
    }

    /// The last session of this name that changed anything.
    pub fn session_named(&self, name: &str) -> Result<Option<SessionRef>> {
        self.store.read(|connection| changes::session_named(connection, name))
    }

    /// The session's calls that changed anything or may have, and its undos, newest first.
    pub fn timeline(&self, session: &SessionRef) -> Result<Vec<TimelineCall>> {
        self.store.read(|connection| changes::timeline(connection, session))
    }

    /// How many paths the calls since a conversation's last prompt have changed.
    pub fn changed_in_last_turn(&self, conversation: &str) -> Result<usize> {
        self.store.read(|connection| changes::changed_in_last_turn(connection, conversation))
    }

    // Reading the history.

    pub fn get(&self, id: RequestId) -> Result<Option<Row>> {
        self.store.read(|connection| query::get(connection, id))
    }

    /// The calls that meet a filter, newest first. For the next page, pass the id of this one's last row as `before`.
    pub fn page(&self, filter: &Filter, before: Option<RequestId>, limit: usize) -> Result<Vec<Row>> {
        query::page(&self.store, filter, before, limit)
    }

    /// Visits up to `limit` calls, newest first, holding few of them in memory.
    pub fn stream(&self, filter: &Filter, limit: usize, visit: impl FnMut(Row) -> Result<()>) -> Result<()> {
        query::stream(&self.store, filter, limit, visit)
    }

    /// Everything that one screen of the audit browser shows, from one snapshot.
    pub fn browse(&self, query: &BrowserQuery) -> Result<BrowserPage> {
        self.browse_at(query, &ZonedDateTime::now())
    }

    pub fn browse_at(&self, query: &BrowserQuery, now: &ZonedDateTime) -> Result<BrowserPage> {
        browse::page(&self.store, query, now)
    }

    /// Today's figures for the sidebar, with the `recent` newest calls.
    pub fn overview(&self, recent: usize) -> Result<Overview> {
        self.overview_at(recent, &ZonedDateTime::now())
    }

    fn overview_at(&self, recent: usize, now: &ZonedDateTime) -> Result<Overview> {
        overview::read(&self.store, recent, now)
    }

    /// Sums up the calls that meet a filter. It reads every one of them.
    pub fn stats(&self, filter: &Filter) -> Result<Stats> {
        stats::read(&self.store, filter)
    }

    /// Calls of the same tool that a person approved or denied: the most alike first, and the newest among equals.
    /// Commands are alike in their leading words, files in their folder, and addresses in their host.
    pub fn precedents(&self, call: &Call, limit: usize) -> Result<Vec<Row>> {
        precedents::find(&self.store, call, limit)
    }

    // Costs.

    /// Counts what is new in `usage`, and returns what the session has spent in all its conversations.
    pub fn record_cost(&self, usage: &Usage, session: &str, session_id: &SessionId, project: &Path) -> Result<f64> {
        self.record_cost_at(usage, session, session_id, project, Timestamp::now())
    }

    pub fn record_cost_at(
        &self,
        usage: &Usage,
        session: &str,
        session_id: &SessionId,
        project: &Path,
        time: Timestamp,
    ) -> Result<f64> {
        let report = UsageReport { usage, session, session_id, project, time };
        costs::record(&self.store, &report)
    }

    /// Counts what the judge spent on anything but a call, such as a summary.
    pub fn add_judge_cost(&self, usd: f64) -> Result<()> {
        costs::add_for_judge(&self.store, usd)
    }

    /// What was spent: in all, and by project, session, model and day.
    pub fn cost_report(&self) -> Result<CostReport> {
        self.cost_report_at(&ZonedDateTime::now())
    }

    pub fn cost_report_at(&self, now: &ZonedDateTime) -> Result<CostReport> {
        self.store.read(|connection| cost_report::read(connection, Timestamp::MIN, now))
    }

    /// The same, of what was spent from this time on.
    pub fn cost_report_since(&self, since: Timestamp) -> Result<CostReport> {
        self.store.read(|connection| cost_report::read(connection, since, &ZonedDateTime::now()))
    }

    // Grants.

    /// Stores a grant, and returns its id.
    pub fn add_grant(&self, grant: &NewGrant) -> Result<i64> {
        self.store.write(|connection| grants::add(connection, grant))
    }

    /// The grants that have not expired, oldest first.
    pub fn grants(&self) -> Result<Vec<StoredGrant>> {
        self.store.read(grants::unexpired)
    }

    /// Removes a grant, and says whether there was one with this id.
    pub fn revoke_grant(&self, id: i64) -> Result<bool> {
        grants::revoke(&self.store, id)
    }

    /// Uses up a grant for one call. Of all who try, only one gets `true`.
    pub fn consume_grant(&self, id: i64) -> Result<bool> {
        grants::consume(&self.store, id)
    }

    // Trusted rule files.

    /// Trusts this content of a rules file, in place of any that was trusted before.
    pub fn trust(&self, file: &Path, hash: &str) -> Result<()> {
        trust::add(&self.store, file, hash)
    }

    /// Stops trusting a file, and says whether it was trusted.
    pub fn untrust(&self, file: &Path) -> Result<bool> {
        trust::remove(&self.store, file)
    }

    /// Each trusted file, with the hash of its trusted content.
    pub fn trusted(&self) -> Result<Vec<(PathBuf, String)>> {
        self.store.read(trust::all)
    }

    // Values that services remember.

    pub fn value(&self, key: &str) -> Result<Option<String>> {
        settings::get(&self.store, key)
    }

    /// Stores a value as it is, unmasked, or with `None` forgets it.
    pub fn set_value(&self, key: &str, value: Option<&str>) -> Result<()> {
        settings::set(&self.store, key, value)
    }
}
