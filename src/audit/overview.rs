//! The figures for the sidebar and the chart of activity, from tallies that are kept as calls are recorded.

use std::ops::{Index, IndexMut};
use std::time::Duration;

use anyhow::Result;
use jiff::{Timestamp, ZonedDateTime};
use rusqlite::Connection;

use super::Brief;
use super::schema::Parsed;
use super::store::Store;
use crate::call::{Class, Decision, Responder};
use crate::text::Named;

/// The calls that a person answered. It must be word for word the condition of the `answers` index, or SQLite would
/// not use that index.
pub const BY_PEOPLE: &str = "responder IN ('overlay', 'cli', 'telegram', 'http', 'dialog')";
const LAST_HOUR: Buckets = Buckets { count: 1, minutes_each: 60 };

/// A number of calls for each class: `counts[Class::Read]`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct ClassCounts([usize; Class::ALL.len()]);

impl ClassCounts {
    pub fn total(&self) -> usize {
        self.0.iter().sum()
    }
}

impl Index<Class> for ClassCounts {
    type Output = usize;

    fn index(&self, class: Class) -> &usize {
        &self.0[class as usize]
    }
}

impl IndexMut<Class> for ClassCounts {
    fn index_mut(&mut self, class: Class) -> &mut usize {
        &mut self.0[class as usize]
    }
}

/// All but `recent` and `last_hour` is about today, in local time.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Overview {
    /// Newest first.
    pub recent: Vec<Brief>,
    pub last_hour: ClassCounts,
    pub today: usize,
    pub approved: usize,
    pub denied: usize,
    pub timeouts: usize,
    /// Calls that were approved, denied or passed on without a person.
    pub automatic: usize,
    pub mean_confidence: Option<f32>,
    /// How long people took to answer.
    pub mean_answer: Option<Duration>,
    pub p95_answer: Option<Duration>,
}

/// Calls over time, in buckets of equal length.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Activity {
    pub bucket: Duration,
    /// Oldest first. The last one ends with the present minute.
    pub buckets: Vec<ClassCounts>,
}

/// How to divide the time up to the present minute.
#[derive(Clone, Copy)]
pub struct Buckets {
    pub count: u16,
    pub minutes_each: u16,
}

/// How long people took to answer.
pub struct AnswerTimes {
    pub mean: Duration,
    pub p95: Duration,
}

impl AnswerTimes {
    /// `None` if there were no answers.
    pub fn of(mut microseconds: Vec<i64>) -> Option<Self> {
        if microseconds.is_empty() {
            return None;
        }
        let count = microseconds.len();
        let total: f64 = microseconds.iter().map(|time| *time as f64).sum();
        let mean = total / count as f64;
        let p95_index = (count * 95).div_ceil(100) - 1;
        let (_, p95, _) = microseconds.select_nth_unstable(p95_index);
        Some(Self { mean: Duration::from_micros(mean as u64), p95: Duration::from_micros(p95.unsigned_abs()) })
    }
}

pub fn read(store: &Store, recent: usize, now: &ZonedDateTime) -> Result<Overview> {
    let midnight = now.start_of_day()?.timestamp();
    let now = now.timestamp();
    store.read(|connection| {
        let recent = newest_calls(connection, recent)?;
        let last_hour = activity(connection, now, LAST_HOUR)?.buckets[0];
        let mut overview = Overview { recent, last_hour, ..Overview::default() };
        overview.count_decisions(connection, midnight, now)?;
        if let Some(times) = answer_times(connection, midnight, now)? {
            overview.mean_answer = Some(times.mean);
            overview.p95_answer = Some(times.p95);
        }
        Ok(overview)
    })
}

fn newest_calls(connection: &Connection, count: usize) -> Result<Vec<Brief>> {
    let sql = format!("SELECT {} FROM calls ORDER BY id DESC LIMIT ?", Brief::COLUMNS);
    let mut select = connection.prepare_cached(&sql)?;
    let calls = select.query_map([i64::try_from(count)?], Brief::read)?;
    Ok(calls.collect::<Result<_, _>>()?)
}

fn answer_times(connection: &Connection, from: Timestamp, to: Timestamp) -> Result<Option<AnswerTimes>> {
    let mut select = connection.prepare_cached(&format!(
        "SELECT microseconds FROM calls INDEXED BY answers WHERE {BY_PEOPLE} AND time BETWEEN ? AND ?"
    ))?;
    let rows = select.query_map([from.as_millisecond(), to.as_millisecond()], |row| row.get(0))?;
    let microseconds = rows.collect::<Result<_, _>>()?;
    Ok(AnswerTimes::of(microseconds))
}

impl Overview {
    fn count_decisions(&mut self, connection: &Connection, from: Timestamp, to: Timestamp) -> Result<()> {
        let sql = "SELECT decision, responder, calls, confidence FROM tallies WHERE minute BETWEEN ? AND ?";
        let mut select = connection.prepare_cached(sql)?;
        let mut rows = select.query([minute(from), minute(to)])?;
        let mut total_confidence = 0.0;
        while let Some(row) = rows.next()? {
            let calls = row.get::<_, u32>(2)? as usize;
            self.today += calls;
            total_confidence += row.get::<_, f64>(3)?;
            let decision = row.get_ref(0)?.as_str()?;
            match decision.parse() {
                Ok(Decision::Approved) => self.approved += calls,
                Ok(Decision::Denied) => self.denied += calls,
                Ok(Decision::Timeout) => self.timeouts += calls,
                _ => {}
            }
            let responder = row.get_ref(1)?.as_str()?;
            if responder.parse().is_ok_and(is_automatic) {
                self.automatic += calls;
            }
        }
        if self.today > 0 {
            self.mean_confidence = Some((total_confidence / self.today as f64) as f32);
        }
        Ok(())
    }
}

fn is_automatic(responder: Responder) -> bool {
    !responder.is_person() && responder != Responder::System
}

pub fn activity(connection: &Connection, now: Timestamp, buckets: Buckets) -> Result<Activity> {
    let minutes_each = i64::from(buckets.minutes_each);
    let last_minute = minute(now);
    let first_minute = last_minute + 1 - minutes_each * i64::from(buckets.count);
    let mut counts = vec![ClassCounts::default(); buckets.count.into()];
    let mut select =
        connection.prepare_cached("SELECT minute, class, calls FROM tallies WHERE minute BETWEEN ? AND ?")?;
    for tally in select.query_map([first_minute, last_minute], |row| row.try_into())? {
        let (minute, Parsed(class), calls): (i64, Parsed<Class>, u32) = tally?;
        let bucket = ((minute - first_minute) / minutes_each) as usize;
        counts[bucket][class] += calls as usize;
    }
    Ok(Activity { bucket: Duration::from_mins(buckets.minutes_each.into()), buckets: counts })
}

/// The key in the `tallies` table for a time.
pub fn minute(time: Timestamp) -> i64 {
    time.as_second() / 60
}
