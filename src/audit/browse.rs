//! Answers the audit browser: everything that one screen of it shows, from one snapshot.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp, ZonedDateTime};
use rusqlite::Connection;

use super::overview::{Activity, Buckets, activity};
use super::query::{self, Finder, Order};
use super::store::Store;
use super::{Brief, Filter, Row, index};
use crate::call::RequestId;

/// How many calls a page holds on each side of its anchor: more than a screen is high.
const ROWS_PER_SIDE: usize = 150;
/// How many sessions, projects and tools are offered as filters.
const MAX_NAMES: usize = 100;
/// Of the calls that the index has not caught up with, this many are read for their names.
const MAX_UNINDEXED_CALLS: usize = 1000;
/// How the chart divides the last hour, and the last day.
const HOUR_CHART: Buckets = Buckets { count: 60, minutes_each: 1 };
const DAY_CHART: Buckets = Buckets { count: 288, minutes_each: 5 };

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(strum::Display, strum::EnumString, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Period {
    #[strum(serialize = "last hour")]
    Hour,
    Today,
    #[strum(serialize = "last 24 hours")]
    Day,
    #[strum(serialize = "last 7 days")]
    Week,
    #[strum(serialize = "last 30 days")]
    Month,
}

impl Period {
    fn start(self, now: &ZonedDateTime) -> Result<Timestamp> {
        let hours = match self {
            Self::Today => return Ok(now.start_of_day()?.timestamp()),
            Self::Hour => 1,
            Self::Day => 24,
            Self::Week => 7 * 24,
            Self::Month => 30 * 24,
        };
        Ok(now.timestamp().checked_sub(SignedDuration::from_hours(hours))?)
    }
}

/// Which part of the history a page shows.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Anchor {
    #[default]
    Newest,
    Around(RequestId),
    Oldest,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct BrowserQuery {
    pub filter: Filter,
    /// Stands in for `filter.since`, and moves with the clock.
    pub period: Option<Period>,
    pub anchor: Anchor,
    /// The call to load whole.
    pub detail: Option<RequestId>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct BrowserPage {
    /// What was asked, as the browser may have moved on since.
    pub query: BrowserQuery,
    /// Newest first.
    pub rows: Vec<Brief>,
    pub has_newer: bool,
    pub has_older: bool,
    pub detail: Option<Row>,
    /// What that call changed. The audit does not hold this, so it is empty until the server fills it in.
    pub diff: String,
    /// Of all calls, whatever the filter: over the last hour if that is the period, and else the last day.
    pub activity: Activity,
    /// The values to filter by, most recently used first.
    pub sessions: Vec<String>,
    pub projects: Vec<String>,
    pub tools: Vec<String>,
}

pub fn page(store: &Store, query: &BrowserQuery, now: &ZonedDateTime) -> Result<BrowserPage> {
    let since = match query.period {
        Some(period) => Some(period.start(now)?),
        None => query.filter.since,
    };
    let filter = Filter { since, ..query.filter.clone() };
    let anchor_id = match query.anchor {
        Anchor::Newest => i64::MAX - 1,
        Anchor::Around(id) => id,
        Anchor::Oldest => 0,
    };
    let chart = if query.period == Some(Period::Hour) { HOUR_CHART } else { DAY_CHART };
    store.read(|connection| {
        // One more than fits is asked for, to learn whether the history goes on.
        let finder = Finder::new(connection, &filter);
        let newer = finder.find(anchor_id + 1..=i64::MAX, Order::OldestFirst, ROWS_PER_SIDE + 1)?;
        let older = finder.find(0..=anchor_id, Order::NewestFirst, ROWS_PER_SIDE + 1)?;
        let shown_newer = newer.iter().take(ROWS_PER_SIDE).rev();
        let shown_older = older.iter().take(ROWS_PER_SIDE);
        let rows = briefs(connection, shown_newer.chain(shown_older).copied())?;
        let detail = match query.detail {
            Some(id) => query::get(connection, id)?,
            None => None,
        };
        Ok(BrowserPage {
            query: query.clone(),
            rows,
            has_newer: newer.len() > ROWS_PER_SIDE,
            has_older: older.len() > ROWS_PER_SIDE,
            detail,
            diff: String::new(),
            activity: activity(connection, now.timestamp(), chart)?,
            sessions: names(connection, "session")?,
            projects: names(connection, "project")?,
            tools: names(connection, "tool")?,
        })
    })
}

fn briefs(connection: &Connection, ids: impl Iterator<Item = RequestId>) -> Result<Vec<Brief>> {
    let mut select = connection.prepare_cached(&format!("SELECT {} FROM calls WHERE id = ?", Brief::COLUMNS))?;
    let mut briefs = Vec::new();
    for id in ids {
        briefs.push(select.query_row([id], Brief::read)?);
    }
    Ok(briefs)
}

/// The values that a column has had, most recently used first.
fn names(connection: &Connection, column: &str) -> Result<Vec<String>> {
    let mut select = connection.prepare_cached(&format!(
        "SELECT name FROM (
            SELECT * FROM (
                SELECT name, last_id FROM names WHERE kind = '{column}' ORDER BY last_id DESC LIMIT {MAX_NAMES}
            ) UNION ALL SELECT * FROM (
                SELECT {column}, id FROM calls WHERE id > ? ORDER BY id DESC LIMIT {MAX_UNINDEXED_CALLS}
            )
         ) GROUP BY name ORDER BY max(last_id) DESC LIMIT {MAX_NAMES}"
    ))?;
    let last_indexed = index::last_indexed(connection)?;
    let names = select.query_map([last_indexed], |row| row.get(0))?;
    Ok(names.collect::<Result<_, _>>()?)
}
