//! Turns the running totals that Claude Code reports into amounts that are each counted once.
//!
//! A total belongs to a conversation, and includes its subagents. `/clear` and `/branch` start a new conversation at
//! zero, `--fork-session` starts one at its parent's total, and a resumed one starts at the total saved on its last
//! clean exit, which is less than was last reported if Claude Code was killed.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, params};

use super::Audit;
use super::record::stored;
use crate::call::{SessionId, Tokens, Usage};

/// Amounts closer than this differ only by rounding.
const ROUNDING: f64 = 1e-9;

impl Audit {
    /// Counts what is new in a sample, and returns what the session has spent in all its conversations.
    pub fn record_cost(&self, sample: &Usage, session: &str, session_id: &SessionId, project: &Path) -> Result<f64> {
        self.record_cost_at(sample, session, session_id, project, Timestamp::now())
    }

    /// Counts what the judge spent on anything but a call, such as a summary.
    pub fn add_judge_cost(&self, usd: f64) -> Result<()> {
        let sql = "INSERT INTO costs (time, session, project, model, usd) SELECT ?1, '', '', 'judge', ?2 WHERE ?2 > 0";
        self.execute(sql, params![Timestamp::now().as_millisecond(), usd]).map(drop)
    }

    pub fn record_cost_at(
        &self,
        sample: &Usage,
        session: &str,
        session_id: &SessionId,
        project: &Path,
        time: Timestamp,
    ) -> Result<f64> {
        ensure!((0.0..1e9).contains(&sample.total_cost_usd), "{} is not a cost", sample.total_cost_usd);
        self.store.transact(|connection| {
            let add = |model: &str, usd: f64, correction: bool| {
                let tokens = sample.tokens.filter(|_| !correction);
                let count = |kind: fn(Tokens) -> u32| tokens.map(kind);
                connection.execute(
                    "INSERT INTO costs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                    params![
                        time.as_millisecond(),
                        stored(session),
                        project.to_string_lossy(),
                        sample.conversation,
                        stored(model),
                        usd,
                        correction,
                        count(|tokens| tokens.input),
                        count(|tokens| tokens.output),
                        count(|tokens| tokens.cache_read),
                        count(|tokens| tokens.cache_write),
                    ],
                )
            };
            let spent = advance_meter(connection, sample, session_id)?;
            if spent > 0.0 {
                add(&sample.model, spent, false)?;
            }
            for (model, usd) in corrections(connection, sample)? {
                add(&model, usd, true)?;
            }
            let mut select = connection.prepare_cached("SELECT total(spent) FROM meters WHERE session_key = ?")?;
            Ok(select.query_row([session_id], |row| row.get(0))?)
        })
    }
}

/// Moves the session's meter for the conversation to the sample's total, and returns how much of that is new.
fn advance_meter(connection: &Connection, sample: &Usage, session_id: &SessionId) -> Result<f64> {
    let Usage { conversation, lineage, total_cost_usd: total, .. } = sample;
    let mut select =
        connection.prepare_cached("SELECT total FROM meters WHERE session_key = ? AND conversation = ?")?;
    let own: Option<f64> = select.query_row(params![session_id, conversation], |row| row.get(0)).optional()?;
    let highest_up_to = |limit: f64| {
        let sql = "SELECT ifnull(max(total), 0) FROM meters WHERE (conversation = ? OR lineage = ?) AND total <= ?";
        connection.query_row(sql, params![conversation, lineage, limit + ROUNDING], |row| row.get::<_, f64>(0))
    };
    let counted = match (own, sample.just_opened) {
        (Some(own), _) if own == *total && lineage.is_none() => return Ok(0.0),
        // A report that was overtaken by a later one.
        (Some(own), false) if *total < own - ROUNDING => return Ok(0.0),
        (Some(own), false) => own,
        // It may have been carried on in another session meanwhile.
        (Some(_), true) => highest_up_to(f64::MAX)?,
        (None, true) => *total,
        (None, false) => highest_up_to(*total)?,
    };
    let spent = Some(total - counted).filter(|spent| *spent > ROUNDING).unwrap_or(0.0);
    connection.execute(
        "INSERT INTO meters VALUES (?1, ?2, ?3, ?4, ?5)
         ON CONFLICT DO UPDATE SET lineage = ifnull(?3, lineage), total = ?4, spent = spent + ?5",
        params![session_id, conversation, lineage, total, spent],
    )?;
    Ok(spent)
}

/// What to add to each model so that it has its true share. The status line puts a subagent's cost on the main model.
fn corrections(connection: &Connection, sample: &Usage) -> Result<BTreeMap<String, f64>> {
    let mut missing = sample.by_model.clone();
    if missing.is_empty() {
        return Ok(missing);
    }
    let mut select = connection.prepare("SELECT model, total(usd) FROM costs WHERE conversation = ? GROUP BY model")?;
    for share in select.query_map([&sample.conversation], |row| row.try_into())? {
        let (model, usd): (String, f64) = share?;
        *missing.entry(model).or_default() -= usd;
    }
    // If part of the total was counted elsewhere, there is no telling which models that part went to.
    let all_counted_here = missing.values().sum::<f64>().abs() < ROUNDING;
    missing.retain(|_, usd| all_counted_here && usd.abs() > ROUNDING);
    Ok(missing)
}
