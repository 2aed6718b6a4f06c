//! Reads the last turn, the tokens and the cost of a conversation from OpenCode's database.

use anyhow::{Context, Result};
use rusqlite::{Connection, OpenFlags};
use serde_json::Value;

use super::{OpenCode, tools};
use crate::agent::translate::Native;
use crate::agent::{Transcripts, Turn, json};
use crate::call::{Transcript, Usage};

/// The newest texts and calls, each with its message's role. What a tool printed is left in the database.
const PARTS: &str = "SELECT message.data ->> 'role', json_remove(part.data, '$.state.output', '$.state.metadata')
    FROM message JOIN part ON part.message_id = message.id
    WHERE message.session_id = ? AND part.data ->> 'type' IN ('text', 'tool') AND part.data ->> 'synthetic' IS NULL
    ORDER BY message.time_created DESC, part.id DESC LIMIT 500";

/// A subagent has a session of its own.
const TOTALS: &str = "SELECT total(cost),
      sum(tokens_input + tokens_output + tokens_reasoning + tokens_cache_read + tokens_cache_write),
      (SELECT model ->> 'id' FROM session WHERE id = ?1)
    FROM session WHERE id = ?1 OR parent_id = ?1";

impl Transcripts for OpenCode {
    fn last_turn(&self, transcript: &Transcript) -> Result<Turn> {
        let mut turn = Turn::default();
        let parts = parts(transcript).with_context(|| format!("cannot read {}", transcript.file.display()))?;
        for (role, part) in parts {
            match (part["text"].as_str(), part["tool"].as_str()) {
                (Some(text), _) if role == "user" => {
                    turn.set_prompt(text);
                    break;
                }
                (Some(text), _) if !text.trim().is_empty() => turn.prepend_reply(text),
                (_, Some(tool)) => {
                    let native = Native { tool, input: &part["state"]["input"], cwd: "/".as_ref() };
                    turn.prepend_call(&native.for_summary(tools::translate));
                }
                _ => {}
            }
        }
        Ok(turn.finish())
    }

    fn last_answer(&self, transcript: &Transcript) -> Option<String> {
        let mut answers = parts(transcript).ok()?.into_iter().filter(|(role, _)| role == "assistant");
        answers.find_map(|(_, part)| part["text"].as_str().map(str::to_owned))
    }

    fn last_usage(&self, transcript: &Transcript) -> Option<Usage> {
        let totals = open(transcript).ok()?.query_row(TOTALS, [&transcript.conversation], |row| row.try_into());
        let (cost, tokens, model): (f64, i64, Option<String>) = totals.ok()?;
        Some(Usage {
            conversation: transcript.conversation.clone(),
            model: model.unwrap_or_else(|| "unknown".into()),
            // A model that has no price, as under a subscription, costs 0.
            total_cost_usd: (cost > 0.0).then_some(cost),
            total_tokens: tokens.try_into().ok(),
            ..Usage::default()
        })
    }
}

fn open(transcript: &Transcript) -> rusqlite::Result<Connection> {
    Connection::open_with_flags(&transcript.file, OpenFlags::SQLITE_OPEN_READ_ONLY)
}

fn parts(transcript: &Transcript) -> rusqlite::Result<Vec<(String, Value)>> {
    let database = open(transcript)?;
    let mut select = database.prepare(PARTS)?;
    let read = |row: &rusqlite::Row| {
        let part: String = row.get(1)?;
        Ok((row.get(0)?, json::parse(part.as_bytes()).unwrap_or_default()))
    };
    select.query_map([&transcript.conversation], read)?.collect()
}
