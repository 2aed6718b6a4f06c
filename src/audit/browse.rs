//! Answers the audit browser: everything that one screen of it shows, from one snapshot.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp, ZonedDateTime};
use rusqlite::Connection;

use super::overview::{Activity, activity};
use super::query::{self, Finder, Order};
use super::{Audit, Brief, Filter, Row, index};
use crate::call::RequestId;

/// How many calls a page holds on each side of its anchor: more than a screen is high.
const REACH: usize = 150;
/// How many sessions, projects and tools are offered as filters.
const NAMES: usize = 100;

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray
)]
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
    /// Of all calls, whatever the filter: over the last hour if that is the period, and else the last day.
    pub activity: Activity,
    /// The values to filter by, most recently used first.
    pub sessions: Vec<String>,
    pub projects: Vec<String>,
    pub tools: Vec<String>,
}

impl Audit {
    pub fn browse(&self, query: &BrowserQuery) -> Result<BrowserPage> {
        self.browse_at(query, &ZonedDateTime::now())
    }

    pub fn browse_at(&self, query: &BrowserQuery, now: &ZonedDateTime) -> Result<BrowserPage> {
        let since = query.period.map(|period| period.start(now)).transpose()?.or(query.filter.since);
        let filter = Filter { since, ..query.filter.clone() };
        let pivot = match query.anchor {
            Anchor::Newest => i64::MAX - 1,
            Anchor::Around(id) => id,
            Anchor::Oldest => 0,
        };
        let (minutes_each, buckets) = if query.period == Some(Period::Hour) { (1, 60) } else { (5, 288) };
        self.store.read(|connection| {
            let finder = Finder::new(connection, &filter);
            let newer = finder.find(pivot + 1..=i64::MAX, Order::OldestFirst, REACH + 1)?;
            let older = finder.find(0..=pivot, Order::NewestFirst, REACH + 1)?;
            let mut select =
                connection.prepare_cached(&format!("SELECT {} FROM calls WHERE id = ?", Brief::COLUMNS))?;
            let ids = newer.iter().take(REACH).rev().chain(older.iter().take(REACH));
            Ok(BrowserPage {
                query: query.clone(),
                rows: ids.map(|id| select.query_row([id], Brief::read)).collect::<Result<_, _>>()?,
                has_newer: newer.len() > REACH,
                has_older: older.len() > REACH,
                detail: query.detail.map(|id| query::get(connection, id)).transpose()?.flatten(),
                activity: activity(connection, now.timestamp(), minutes_each, buckets)?,
                sessions: names(connection, "session")?,
                projects: names(connection, "project")?,
                tools: names(connection, "tool")?,
            })
        })
    }
}

fn names(connection: &Connection, column: &str) -> Result<Vec<String>> {
    let mut select = connection.prepare_cached(&format!(
        "SELECT name FROM (
            SELECT * FROM (SELECT name, last_id FROM names WHERE kind = '{column}' ORDER BY last_id DESC LIMIT {NAMES})
            UNION ALL SELECT * FROM (SELECT {column}, id FROM calls WHERE id > ? ORDER BY id DESC LIMIT 1000)
         ) GROUP BY name ORDER BY max(last_id) DESC LIMIT {NAMES}"
    ))?;
    Ok(select.query_map([index::indexed(connection)?], |row| row.get(0))?.collect::<Result<_, _>>()?)
}
