//! Turns the running totals that the agent reports into amounts that are each counted once.
//!
//! A total belongs to a conversation, and includes its subagents. In Claude Code, `/clear` and `/branch` start a new
//! conversation at zero, `--fork-session` starts one at its parent's total, and a resumed one starts at the total saved
//! on its last clean exit, which is less than was last reported if the agent was killed.
//!
//! The `meters` table has the last total for each session and conversation, and how much of it that session spent.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, params};

use super::excerpt::stored;
use super::store::Store;
use crate::call::{SessionId, Usage};

/// Amounts closer than this differ only by rounding.
const ROUNDING: f64 = 1e-9;
/// A total as high as this can only be a mistake.
const MAX_TOTAL_USD: f64 = 1e9;

/// A running total, with the session that reported it.
pub struct UsageReport<'a> {
    pub usage: &'a Usage,
    pub session: &'a str,
    pub session_id: &'a SessionId,
    pub project: &'a Path,
    pub time: Timestamp,
}

#[derive(Clone, Copy, PartialEq)]
enum Amount {
    Spent,
    /// It moves what was counted already from one model to another.
    Correction,
}

pub fn record(store: &Store, report: &UsageReport) -> Result<f64> {
    let UsageReport { usage, session_id, .. } = *report;
    let total = usage.total_cost_usd.unwrap_or_default();
    ensure!((0.0..MAX_TOTAL_USD).contains(&total), "{total} is not a cost");
    store.transact(|connection| {
        let spent = advance_meter(connection, usage, total, session_id)?;
        if spent > 0.0 {
            insert_cost(connection, report, &usage.model, spent, Amount::Spent)?;
        }
        for (model, usd) in corrections(connection, usage)? {
            insert_cost(connection, report, &model, usd, Amount::Correction)?;
        }
        let mut select = connection.prepare_cached("SELECT total(spent) FROM meters WHERE session_key = ?")?;
        Ok(select.query_row([session_id], |row| row.get(0))?)
    })
}

pub fn add_for_judge(store: &Store, usd: f64) -> Result<()> {
    let sql = "INSERT INTO costs (time, session, project, model, usd) SELECT ?1, '', '', 'judge', ?2 WHERE ?2 > 0";
    store.execute(sql, params![Timestamp::now().as_millisecond(), usd])?;
    Ok(())
}

fn insert_cost(connection: &Connection, report: &UsageReport, model: &str, usd: f64, amount: Amount) -> Result<()> {
    let is_correction = amount == Amount::Correction;
    let tokens = if is_correction { None } else { report.usage.tokens };
    connection.execute(
        "INSERT INTO costs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        params![
            report.time.as_millisecond(),
            stored(report.session),
            report.project.to_string_lossy(),
            report.usage.conversation,
            stored(model),
            usd,
            is_correction,
            tokens.map(|tokens| tokens.input),
            tokens.map(|tokens| tokens.output),
            tokens.map(|tokens| tokens.cache_read),
            tokens.map(|tokens| tokens.cache_write),
        ],
    )?;
    Ok(())
}

/// Moves the session's meter for the conversation to the reported total, and returns how much of that is new.
fn advance_meter(connection: &Connection, usage: &Usage, total: f64, session_id: &SessionId) -> Result<f64> {
    let mut select =
        connection.prepare_cached("SELECT total FROM meters WHERE session_key = ? AND conversation = ?")?;
    let meter: Option<f64> = select.query_row(params![session_id, usage.conversation], |row| row.get(0)).optional()?;
    if let Some(meter) = meter {
        let is_unchanged = meter == total && usage.lineage.is_none();
        let was_overtaken_by_later_report = !usage.just_opened && total < meter - ROUNDING;
        if is_unchanged || was_overtaken_by_later_report {
            return Ok(0.0);
        }
    }
    let already_counted = match meter {
        // The conversation may have been carried on in another session meanwhile.
        Some(_) if usage.just_opened => highest_meter(connection, usage, f64::MAX)?,
        Some(meter) => meter,
        None if usage.just_opened => total,
        None => highest_meter(connection, usage, total)?,
    };
    let increase = total - already_counted;
    let spent = if increase > ROUNDING { increase } else { 0.0 };
    connection.execute(
        "INSERT INTO meters VALUES (?1, ?2, ?3, ?4, ?5)
         ON CONFLICT DO UPDATE SET lineage = ifnull(?3, lineage), total = ?4, spent = spent + ?5",
        params![session_id, usage.conversation, usage.lineage, total, spent],
    )?;
    Ok(spent)
}

/// The highest total up to `limit` that any session has reported for this conversation or its lineage.
fn highest_meter(connection: &Connection, usage: &Usage, limit: f64) -> Result<f64> {
    let sql = "SELECT ifnull(max(total), 0) FROM meters WHERE (conversation = ? OR lineage = ?) AND total <= ?";
    Ok(connection.query_row(sql, params![usage.conversation, usage.lineage, limit + ROUNDING], |row| row.get(0))?)
}

/// What to add to each model so that it has its true share. The status line puts a subagent's cost on the main model.
fn corrections(connection: &Connection, usage: &Usage) -> Result<BTreeMap<String, f64>> {
    let mut missing = usage.by_model.clone();
    if missing.is_empty() {
        return Ok(missing);
    }
    let mut select = connection.prepare("SELECT model, total(usd) FROM costs WHERE conversation = ? GROUP BY model")?;
    for share in select.query_map([&usage.conversation], |row| row.try_into())? {
        let (model, usd): (String, f64) = share?;
        *missing.entry(model).or_default() -= usd;
    }
    // If part of the total was counted elsewhere, there is no telling which models that part went to.
    let all_counted_here = missing.values().sum::<f64>().abs() < ROUNDING;
    if !all_counted_here {
        return Ok(BTreeMap::new());
    }
    missing.retain(|_, usd| usd.abs() > ROUNDING);
    Ok(missing)
}
