//! Reads what Claude Code says about cost: the payload of its status line, and the `cost-state` rows of a transcript.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;

use super::transcript::Backwards;
use crate::call::{Tokens, Usage};

/// The row is written as a conversation is left, so it is among the last.
const TAIL_BYTES: u64 = 256 << 10;

/// The JSON that a status line command gets on its standard input.
pub fn parse(payload: &[u8]) -> Result<Usage> {
    let payload: Value = super::json::parse(payload).context("the status line's payload is not JSON")?;
    let window = &payload["context_window"];
    let usage = &window["current_usage"];
    let count = |kind: &str| usage[kind].as_u64().and_then(|count| count.try_into().ok()).unwrap_or(0);
    Ok(Usage {
        conversation: payload["session_id"].as_str().context("the status line's payload has no session_id")?.into(),
        model: payload["model"]["id"].as_str().unwrap_or("unknown").into(),
        total_cost_usd: payload["cost"]["total_cost_usd"].as_f64().context("the status line's payload has no cost")?,
        just_opened: payload["prompt_cache"]["requests"].as_u64().unwrap_or(0) == 0,
        context_percent: window["used_percentage"].as_f64().map(|percent| percent as f32),
        tokens: usage.is_object().then(|| Tokens {
            input: count("input_tokens"),
            output: count("output_tokens"),
            cache_read: count("cache_read_input_tokens"),
            cache_write: count("cache_creation_input_tokens"),
        }),
        ..Usage::default()
    })
}

/// The last total saved in a transcript. It covers runs without a status line, and tells the models apart.
pub fn last_cost_state(transcript: &Path) -> Option<Usage> {
    let mut rows = Backwards::open(transcript, TAIL_BYTES).ok()?;
    std::iter::from_fn(|| rows.previous_line().ok()?).find_map(|row| cost_state(&row))
}

fn cost_state(row: &[u8]) -> Option<Usage> {
    let row = super::json::parse::<Value>(row).ok().filter(|row| row["type"] == "cost-state")?;
    let usage = row["modelUsage"].as_object().into_iter().flatten();
    let by_model: Vec<_> =
        usage.filter_map(|(model, usage)| Some((model.clone(), usage["costUSD"].as_f64()?))).collect();
    let dearest = by_model.iter().max_by(|one, other| one.1.total_cmp(&other.1));
    Some(Usage {
        conversation: row["sessionId"].as_str()?.into(),
        model: dearest.map_or("unknown", |(model, _)| model).into(),
        total_cost_usd: row["totalCostUSD"].as_f64()?,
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
        let sample = parse(include_bytes!("../../../tests/fixtures/costs/status-line.after-turn.json")).unwrap();
        assert_eq!(
            (sample.model.as_str(), sample.total_cost_usd, sample.just_opened),
            ("claude-opus-5-6", 0.033, false)
        );
        assert_eq!(sample.tokens, Some(Tokens { input: 1000, output: 50, cache_read: 3000, cache_write: 200 }));
        assert_eq!(sample.context_percent, Some(1.0));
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
        let sample = last_cost_state(transcript.path()).unwrap();
        assert_eq!((sample.total_cost_usd, sample.by_model["claude-opus-5-6"]), (0.033, 0.033));
    }
}
