//! Sums up the calls that meet a filter.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Serialize;

use super::Filter;
use super::overview::AnswerTimes;
use super::query::{Finder, Order};
use super::schema::{Parsed, Time};
use super::store::Store;
use crate::call::Responder;
use crate::text::Named;

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Stats {
    pub total: usize,
    pub first: Option<Timestamp>,
    pub last: Option<Timestamp>,
    pub by_class: BTreeMap<String, usize>,
    pub by_decision: BTreeMap<String, usize>,
    pub by_responder: BTreeMap<String, usize>,
    pub by_tool: BTreeMap<String, usize>,
    pub by_session: BTreeMap<String, usize>,
    pub by_project: BTreeMap<String, usize>,
    /// In local time.
    pub by_day: BTreeMap<String, usize>,
    pub mean_confidence: Option<f64>,
    /// How long people took to answer.
    pub mean_answer_seconds: Option<f64>,
    pub p95_answer_seconds: Option<f64>,
}

pub fn read(store: &Store, filter: &Filter) -> Result<Stats> {
    let zone = TimeZone::system();
    store.read(|connection| {
        let mut select = connection.prepare(
            "SELECT time, class, ifnull(decision, 'waiting'), tool, session, project, responder, confidence,
                microseconds FROM calls WHERE id = ?",
        )?;
        let ids = Finder::new(connection, filter).find(0..=i64::MAX, Order::OldestFirst, usize::MAX)?;
        let mut totals = Totals::default();
        for id in ids {
            select.query_row([id], |row| totals.add(row, &zone))?;
        }
        Ok(totals.into_stats())
    })
}

/// The counts so far, with what is needed to work out the means at the end.
#[derive(Default)]
struct Totals {
    stats: Stats,
    confidence: f64,
    answer_microseconds: Vec<i64>,
}

impl Totals {
    /// Adds a row of the query in [`read`].
    fn add(&mut self, row: &rusqlite::Row, zone: &TimeZone) -> rusqlite::Result<()> {
        let stats = &mut self.stats;
        let Time(time) = row.get(0)?;
        stats.total += 1;
        stats.first = Some(stats.first.map_or(time, |first| first.min(time)));
        stats.last = stats.last.max(Some(time));
        let day = time.to_zoned_datetime(zone.clone()).date();
        count(&mut stats.by_day, &day.to_string());
        count(&mut stats.by_class, row.get_ref(1)?.as_str()?);
        count(&mut stats.by_decision, row.get_ref(2)?.as_str()?);
        count(&mut stats.by_tool, row.get_ref(3)?.as_str()?);
        count(&mut stats.by_session, row.get_ref(4)?.as_str()?);
        count(&mut stats.by_project, row.get_ref(5)?.as_str()?);
        if let Some(Parsed::<Responder>(responder)) = row.get(6)? {
            count(&mut stats.by_responder, responder.name());
            if responder.is_person() {
                self.answer_microseconds.push(row.get(8)?);
            }
        }
        self.confidence += row.get::<_, f64>(7)?;
        Ok(())
    }

    fn into_stats(self) -> Stats {
        let mut stats = self.stats;
        if stats.total > 0 {
            stats.mean_confidence = Some(self.confidence / stats.total as f64);
        }
        if let Some(times) = AnswerTimes::of(self.answer_microseconds) {
            stats.mean_answer_seconds = Some(times.mean.as_secs_f64());
            stats.p95_answer_seconds = Some(times.p95.as_secs_f64());
        }
        stats
    }
}

/// Unlike `entry`, it copies a name only the first time that it meets it.
fn count(counts: &mut BTreeMap<String, usize>, name: &str) {
    if let Some(count) = counts.get_mut(name) {
        *count += 1;
    } else {
        counts.insert(name.to_owned(), 1);
    }
}
