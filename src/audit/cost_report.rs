//! Sums up what was spent: in all, and by project, session, model and day.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::civil::Date;
use jiff::{Timestamp, ZonedDateTime};
use rusqlite::Connection;
use serde::Serialize;

use super::schema::Time;
use crate::call::Tokens;

/// How many of the latest API calls a report lists.
const RECENT_CALLS: usize = 100;

/// Amounts are in US dollars, and days are local.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct CostReport {
    pub total_usd: f64,
    pub today_usd: f64,
    /// Today and the six days before it.
    pub last_7_days_usd: f64,
    pub last_30_days_usd: f64,
    /// Dearest first.
    pub by_project: Vec<Share>,
    pub by_session: Vec<Share>,
    pub by_model: Vec<Share>,
    /// Newest first, named as `2031-12-31`.
    pub by_day: Vec<Share>,
    /// Newest first.
    pub recent: Vec<ApiCall>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Share {
    pub name: String,
    pub usd: f64,
}

/// What one report added. Requests in quick succession come in one report, with the tokens of the last.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ApiCall {
    pub time: Timestamp,
    pub session: String,
    pub model: String,
    pub usd: f64,
    pub tokens: Option<Tokens>,
}

impl CostReport {
    pub fn totals(&self) -> [(&'static str, f64); 4] {
        [
            ("Today", self.today_usd),
            ("7 days", self.last_7_days_usd),
            ("30 days", self.last_30_days_usd),
            ("In all", self.total_usd),
        ]
    }
}

pub fn read(connection: &Connection, since: Timestamp, now: &ZonedDateTime) -> Result<CostReport> {
    let since = since.as_millisecond();
    let mut sessions = BTreeMap::new();
    let mut projects = BTreeMap::new();
    let mut models = BTreeMap::new();
    let mut days = BTreeMap::new();
    let mut select = connection.prepare("SELECT time, project, session, model, usd FROM costs WHERE time >= ?")?;
    for cost in select.query_map([since], |row| row.try_into())? {
        let (Time(time), project, session, model, usd): (Time, String, String, String, f64) = cost?;
        let [project, session] = [project, session].map(|name| if name.is_empty() { "(none)".into() } else { name });
        let day = time.to_zoned_datetime(now.time_zone().clone()).date();
        *projects.entry(project).or_insert(0.0) += usd;
        *sessions.entry(session).or_insert(0.0) += usd;
        *models.entry(model).or_insert(0.0) += usd;
        *days.entry(day).or_insert(0.0) += usd;
    }
    let today = now.date();
    let newest_days_first = days.iter().rev().map(|(day, usd)| (day.to_string(), *usd));
    Ok(CostReport {
        total_usd: rounded(days.values().sum()),
        today_usd: total_of_last_days(&days, today, 1),
        last_7_days_usd: total_of_last_days(&days, today, 7),
        last_30_days_usd: total_of_last_days(&days, today, 30),
        by_project: dearest_first(projects),
        by_session: dearest_first(sessions),
        by_model: dearest_first(models),
        by_day: shares(newest_days_first),
        recent: recent_calls(connection, since)?,
    })
}

/// What was spent in the `count` days that end with today.
fn total_of_last_days(days: &BTreeMap<Date, f64>, today: Date, count: i64) -> f64 {
    let mut total = 0.0;
    for (day, usd) in days {
        let hours_ago = today.duration_since(*day).as_hours();
        if (0..count * 24).contains(&hours_ago) {
            total += usd;
        }
    }
    rounded(total)
}

fn recent_calls(connection: &Connection, since: i64) -> Result<Vec<ApiCall>> {
    let mut select = connection.prepare(&format!(
        "SELECT time, session, model, usd, input_tokens, output_tokens, cache_read_tokens, cache_write_tokens
         FROM costs WHERE NOT correction AND time >= ? ORDER BY id DESC LIMIT {RECENT_CALLS}"
    ))?;
    let calls = select.query_map([since], ApiCall::read)?;
    Ok(calls.collect::<Result<_, _>>()?)
}

impl ApiCall {
    fn read(row: &rusqlite::Row) -> rusqlite::Result<Self> {
        let (Time(time), session, model, usd, input, output, cache_read, cache_write) = row.try_into()?;
        let tokens = match (input, output, cache_read, cache_write) {
            (Some(input), Some(output), Some(cache_read), Some(cache_write)) => {
                Some(Tokens { input, output, cache_read, cache_write })
            }
            _ => None,
        };
        Ok(Self { time, session, model, usd: rounded(usd), tokens })
    }
}

fn shares(amounts: impl IntoIterator<Item = (String, f64)>) -> Vec<Share> {
    let shares = amounts.into_iter().map(|(name, usd)| Share { name, usd: rounded(usd) });
    shares.filter(|share| share.usd != 0.0).collect()
}

fn dearest_first(amounts: BTreeMap<String, f64>) -> Vec<Share> {
    let mut shares = shares(amounts);
    shares.sort_by(|one, other| other.usd.total_cmp(&one.usd));
    shares
}

/// Rounds away the errors that summing leaves.
fn rounded(usd: f64) -> f64 {
    const STEPS_PER_DOLLAR: f64 = 1e8;
    // Adding zero turns a negative zero into a plain one.
    (usd * STEPS_PER_DOLLAR).round() / STEPS_PER_DOLLAR + 0.0
}
