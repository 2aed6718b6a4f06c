//! The figures for the sidebar and the chart of activity, from tallies that are kept as calls are recorded.

use std::ops::{Index, IndexMut};
use std::time::Duration;

use anyhow::Result;
use jiff::{Timestamp, ZonedDateTime};
use rusqlite::Connection;

use super::schema::Parsed;
use super::{Audit, Brief};
use crate::call::{Class, Decision, Responder};
use crate::text::Named;

/// Word for word the condition of the `answers` index, or SQLite would not use it.
pub const BY_PEOPLE: &str = "responder IN ('overlay', 'cli', 'telegram', 'http', 'dialog')";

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

impl Audit {
    pub fn overview(&self, recent: usize) -> Result<Overview> {
        self.overview_at(recent, &ZonedDateTime::now())
    }

    pub(super) fn overview_at(&self, recent: usize, now: &ZonedDateTime) -> Result<Overview> {
        let midnight = now.start_of_day()?.timestamp();
        self.store.read(|connection| {
            let sql = format!("SELECT {} FROM calls ORDER BY id DESC LIMIT ?", Brief::COLUMNS);
            let mut select = connection.prepare_cached(&sql)?;
            let recent = select.query_map([i64::try_from(recent)?], Brief::read)?.collect::<Result<_, _>>()?;
            let last_hour = activity(connection, now.timestamp(), 60, 1)?.buckets[0];
            let mut overview = Overview { recent, last_hour, ..Overview::default() };
            overview.count_decisions(connection, midnight, now.timestamp())?;

            let mut select = connection.prepare_cached(&format!(
                "SELECT microseconds FROM calls INDEXED BY answers WHERE {BY_PEOPLE} AND time BETWEEN ? AND ?"
            ))?;
            let period = [midnight, now.timestamp()].map(Timestamp::as_millisecond);
            let times = select.query_map(period, |row| row.get(0))?.collect::<Result<_, _>>()?;
            (overview.mean_answer, overview.p95_answer) = mean_and_p95(times).unzip();
            Ok(overview)
        })
    }
}

impl Overview {
    fn count_decisions(&mut self, connection: &Connection, from: Timestamp, to: Timestamp) -> Result<()> {
        let sql = "SELECT decision, responder, calls, confidence FROM tallies WHERE minute BETWEEN ? AND ?";
        let mut select = connection.prepare_cached(sql)?;
        let mut rows = select.query([minute(from), minute(to)])?;
        let mut confidence = 0.0;
        while let Some(row) = rows.next()? {
            let calls = row.get::<_, u32>(2)? as usize;
            self.today += calls;
            confidence += row.get::<_, f64>(3)?;
            let (decision, responder) = (row.get_ref(0)?.as_str()?, row.get_ref(1)?.as_str()?);
            match decision.parse() {
                Ok(Decision::Approved) => self.approved += calls,
                Ok(Decision::Denied) => self.denied += calls,
                Ok(Decision::Timeout) => self.timeouts += calls,
                _ => {}
            }
            if responder.parse().is_ok_and(|who: Responder| !who.is_person() && who != Responder::System) {
                self.automatic += calls;
            }
        }
        self.mean_confidence = (self.today > 0).then(|| (confidence / self.today as f64) as f32);
        Ok(())
    }
}

pub fn activity(connection: &Connection, now: Timestamp, minutes_each: u16, buckets: u16) -> Result<Activity> {
    let width = i64::from(minutes_each);
    let first = minute(now) + 1 - width * i64::from(buckets);
    let mut counts = vec![ClassCounts::default(); buckets.into()];
    let mut select =
        connection.prepare_cached("SELECT minute, class, calls FROM tallies WHERE minute BETWEEN ? AND ?")?;
    for tally in select.query_map([first, minute(now)], |row| row.try_into())? {
        let (minute, Parsed(class), calls): (i64, Parsed<Class>, u32) = tally?;
        counts[((minute - first) / width) as usize][class] += calls as usize;
    }
    Ok(Activity { bucket: Duration::from_mins(minutes_each.into()), buckets: counts })
}

pub fn mean_and_p95(mut microseconds: Vec<i64>) -> Option<(Duration, Duration)> {
    let count = microseconds.len();
    let rank = (count * 95).div_ceil(100).checked_sub(1)?;
    let mean = microseconds.iter().map(|each| *each as f64).sum::<f64>() / count as f64;
    let p95 = microseconds.select_nth_unstable(rank).1.unsigned_abs();
    Some((Duration::from_micros(mean as u64), Duration::from_micros(p95)))
}

pub fn minute(time: Timestamp) -> i64 {
    time.as_second() / 60
}
