//! Reads the last turn, and the tokens used, from one of Gemini's session files.

use std::collections::HashSet;

use anyhow::Result;
use serde_json::Value;

use super::{Gemini, tools};
use crate::agent::backwards::rows;
use crate::agent::translate::Native;
use crate::agent::{Transcripts, Turn};
use crate::call::{Transcript, Usage};

impl Transcripts for Gemini {
    fn last_turn(&self, transcript: &Transcript) -> Result<Turn> {
        let mut turn = Turn::default();
        for message in messages(transcript)? {
            let text = text_of(&message);
            if message["type"] == "user" && !text.is_empty() {
                turn.set_prompt(&text);
                break;
            }
            if message["type"] == "gemini" && !text.is_empty() {
                turn.prepend_reply(&text);
            }
            for call in message["toolCalls"].as_array().into_iter().flatten().rev() {
                let native =
                    Native { tool: call["name"].as_str().unwrap_or("?"), input: &call["args"], cwd: "/".as_ref() };
                turn.prepend_call(&native.for_summary(tools::translate));
            }
        }
        Ok(turn.finish())
    }

    fn last_answer(&self, transcript: &Transcript) -> Option<String> {
        let answers = messages(transcript).ok()?.filter(|message| message["type"] == "gemini");
        answers.map(|message| text_of(&message)).find(|text| !text.is_empty())
    }

    fn last_usage(&self, transcript: &Transcript) -> Option<Usage> {
        let tokens = messages(transcript).ok()?.filter_map(|message| message["tokens"]["total"].as_u64());
        let total_tokens = tokens.reduce(u64::saturating_add);
        Some(Usage { conversation: transcript.conversation.clone(), total_tokens, ..Usage::default() })
    }
}

/// Newest first. Gemini writes a message again whenever it changes, and only the last copy counts.
fn messages(transcript: &Transcript) -> Result<impl Iterator<Item = Value>> {
    let mut seen = HashSet::new();
    Ok(rows(&transcript.file)?.filter(move |row| row["id"].as_str().is_some_and(|id| seen.insert(id.to_owned()))))
}

fn text_of(message: &Value) -> String {
    let content = &message["content"];
    let blocks = content.as_array().into_iter().flatten().filter_map(|block| block["text"].as_str());
    content.as_str().into_iter().chain(blocks).collect::<Vec<_>>().join("\n").trim().to_owned()
}
