//! Sums up the calls that meet a filter.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Serialize;

use super::overview::mean_and_p95;
use super::query::{Finder, Order};
use super::schema::{Parsed, Time};
use super::{Audit, Filter};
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

impl Audit {
    /// Reads every call that matches.
    pub fn stats(&self, filter: &Filter) -> Result<Stats> {
        let zone = TimeZone::system();
        self.store.read(|connection| {
            let mut select = connection.prepare(
                "SELECT time, class, ifnull(decision, 'waiting'), tool, session, project, responder, confidence,
                    microseconds FROM calls WHERE id = ?",
            )?;
            let (mut stats, mut confidence, mut answers) = (Stats::default(), 0.0, Vec::new());
            for id in Finder::new(connection, filter).find(0..=i64::MAX, Order::OldestFirst, usize::MAX)? {
                select.query_row([id], |row| {
                    let Time(time) = row.get(0)?;
                    stats.total += 1;
                    stats.first = Some(stats.first.map_or(time, |first| first.min(time)));
                    stats.last = stats.last.max(Some(time));
                    count(&mut stats.by_day, &time.to_zoned_datetime(zone.clone()).date().to_string());
                    let Stats { by_class, by_decision, by_tool, by_session, by_project, .. } = &mut stats;
                    for (counts, column) in
                        [by_class, by_decision, by_tool, by_session, by_project].into_iter().zip(1..)
                    {
                        count(counts, row.get_ref(column)?.as_str()?);
                    }
                    if let Some(Parsed::<Responder>(responder)) = row.get(6)? {
                        count(&mut stats.by_responder, responder.name());
                        answers.extend(responder.is_person().then(|| row.get::<_, i64>(8)).transpose()?);
                    }
                    confidence += row.get::<_, f64>(7)?;
                    Ok(())
                })?;
            }
            stats.mean_confidence = (stats.total > 0).then(|| confidence / stats.total as f64);
            (stats.mean_answer_seconds, stats.p95_answer_seconds) =
                mean_and_p95(answers).map(|(mean, p95)| (mean.as_secs_f64(), p95.as_secs_f64())).unzip();
            Ok(stats)
        })
    }
}

fn count(counts: &mut BTreeMap<String, usize>, name: &str) {
    match counts.get_mut(name) {
        Some(count) => *count += 1,
        None => _ = counts.insert(name.to_owned(), 1),
    }
}
