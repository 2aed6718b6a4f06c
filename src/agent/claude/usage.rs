//! Reads what Claude Code says about cost: the payload of its status line, and the `cost-state` rows of a transcript.

use std::path::Path;

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde_json::Value;

use crate::agent::backwards::Backwards;
use crate::call::{Tokens, Usage, UsageLimit};

/// The row is written as a conversation is left, so it is among the last.
const TAIL_BYTES: u64 = 256 << 10;
const UNKNOWN_MODEL: &str = "unknown";
/// Each of a subscription's limits, with cube's name for it.
const LIMITS: [(&str, &str); 3] = [("five_hour", "5h"), ("seven_day", "7d"), ("spend_limit", "spend")];

/// Reads the JSON that a status line command gets on its standard input.
pub fn parse(payload: &[u8]) -> Result<Usage> {
    let payload: Value = crate::agent::json::parse(payload).context("the status line's payload is not JSON")?;
    let conversation = payload["session_id"].as_str().context("the status line's payload has no session_id")?;
    let total_cost_usd = payload["cost"]["total_cost_usd"].as_f64().context("the status line's payload has no cost")?;
    let requests = payload["prompt_cache"]["requests"].as_u64().unwrap_or(0);
    let window = &payload["context_window"];
    Ok(Usage {
        conversation: conversation.into(),
        model: payload["model"]["id"].as_str().unwrap_or(UNKNOWN_MODEL).into(),
        total_cost_usd: Some(total_cost_usd),
        just_opened: requests == 0,
        context_percent: window["used_percentage"].as_f64().map(|percent| percent as f32),
        tokens: tokens(&window["current_usage"]),
        limits: LIMITS.iter().filter_map(|(field, span)| limit(span, &payload["rate_limits"][field])).collect(),
        ..Usage::default()
    })
}

fn limit(span: &str, facts: &Value) -> Option<UsageLimit> {
    let resets_at = Timestamp::from_second(facts["resets_at"].as_f64()? as i64).ok()?;
    Some(UsageLimit { span: span.into(), used_percent: facts["used_percentage"].as_f64()?, resets_at })
}

fn tokens(counts: &Value) -> Option<Tokens> {
    if !counts.is_object() {
        return None;
    }
    let count = |kind: &str| counts[kind].as_u64().and_then(|count| count.try_into().ok()).unwrap_or(0);
    Some(Tokens {
        input: count("input_tokens"),
        output: count("output_tokens"),
        cache_read: count("cache_read_input_tokens"),
        cache_write: count("cache_creation_input_tokens"),
    })
}

/// The last total saved in a transcript. It covers runs without a status line, and tells the models apart.
pub fn last_cost_state(transcript: &Path) -> Option<Usage> {
    let mut rows = Backwards::open(transcript, TAIL_BYTES).ok()?;
    while let Ok(Some(row)) = rows.previous_line() {
        if let Some(usage) = cost_state(&row) {
            return Some(usage);
        }
    }
    None
}

fn cost_state(row: &[u8]) -> Option<Usage> {
    let row: Value = crate::agent::json::parse(row).ok()?;
    if row["type"] != "cost-state" {
        return None;
    }
    let mut by_model = Vec::new();
    for (model, usage) in row["modelUsage"].as_object().into_iter().flatten() {
        if let Some(cost) = usage["costUSD"].as_f64() {
            by_model.push((model.clone(), cost));
        }
    }
    let dearest = by_model.iter().max_by(|(_, cost), (_, other_cost)| cost.total_cmp(other_cost));
    Some(Usage {
        conversation: row["sessionId"].as_str()?.into(),
        model: dearest.map_or(UNKNOWN_MODEL, |(model, _)| model).into(),
        total_cost_usd: Some(row["totalCostUSD"].as_f64()?),
        lineage: row["startTime"].as_i64(),
        by_model: by_model.into_iter().collect(),
        ..Usage::default()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_status_line_gives_the_total_and_the_last_request() {
        let usage = parse(include_bytes!("../../../tests/fixtures/costs/status-line.after-turn.json")).unwrap();
        assert_eq!(
            (usage.model.as_str(), usage.total_cost_usd, usage.just_opened),
            ("claude-opus-5-6", Some(0.033), false)
        );
        assert_eq!(usage.tokens, Some(Tokens { input: 1000, output: 50, cache_read: 3000, cache_write: 200 }));
        assert_eq!(usage.context_percent, Some(1.0));
        let start = parse(include_bytes!("../../../tests/fixtures/costs/status-line.startup.json")).unwrap();
        assert_eq!((start.just_opened, start.tokens, start.context_percent), (true, None, None));
        assert!(["", "[]", r#"{"session_id": "a"}"#].iter().all(|junk| parse(junk.as_bytes()).is_err()));
    }

    #[test]
    fn the_last_saved_total_is_found_among_other_rows() {
        let row = include_str!("../../../tests/fixtures/costs/cost-state.jsonl");
        let others = format!("{{\"type\":\"user\",\"text\":\"{}\",\"about\":\"cost-state\"}}\n", "é".repeat(1000));
        let transcript = tempfile::NamedTempFile::new().unwrap();
        let text = [&others.repeat(200), &row.replace("0.033", "0.01"), row, &others, &row[..40]].concat();
        std::fs::write(&transcript, text).unwrap();
        let usage = last_cost_state(transcript.path()).unwrap();
        assert_eq!((usage.total_cost_usd, usage.by_model["claude-opus-5-6"]), (Some(0.033), 0.033));
    }
}
