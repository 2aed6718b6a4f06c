//! Reads the last turn, and the tokens used, from one of Codex's rollout files.

use anyhow::Result;
use serde_json::{Value, json};

use super::Codex;
use crate::agent::backwards::rows;
use crate::agent::{Transcripts, Turn};
use crate::call::{Call, Transcript, Usage};

impl Transcripts for Codex {
    fn last_turn(&self, transcript: &Transcript) -> Result<Turn> {
        let mut turn = Turn::default();
        for row in rows(&transcript.file)? {
            let Some(item) = completed_item(&row) else { continue };
            match item["type"].as_str().unwrap_or_default() {
                "AgentMessage" => turn.prepend_reply(&text_of(item)),
                "UserMessage" => {
                    turn.set_prompt(&text_of(item));
                    break;
                }
                _ => calls_in(item).iter().for_each(|call| turn.prepend_call(call)),
            }
        }
        Ok(turn.finish())
    }

    fn last_answer(&self, transcript: &Transcript) -> Option<String> {
        let answer = |row: Value| completed_item(&row).filter(|item| item["type"] == "AgentMessage").map(text_of);
        rows(&transcript.file).ok()?.find_map(answer)
    }

    fn last_usage(&self, transcript: &Transcript) -> Option<Usage> {
        let is_count = |row: &Value| row["payload"]["type"] == "token_count" && row["payload"]["info"].is_object();
        let row = rows(&transcript.file).ok()?.find(is_count)?;
        let counts = &row["payload"]["info"];
        let in_context = counts["last_token_usage"]["total_tokens"].as_f64();
        let window = counts["model_context_window"].as_f64().filter(|window| *window > 0.0);
        Some(Usage {
            conversation: transcript.conversation.clone(),
            total_tokens: counts["total_token_usage"]["total_tokens"].as_u64(),
            context_percent: in_context.zip(window).map(|(used, window)| (100.0 * used / window) as f32),
            ..Usage::default()
        })
    }
}

fn completed_item(row: &Value) -> Option<&Value> {
    (row["payload"]["type"] == "item_completed").then(|| &row["payload"]["item"])
}

fn text_of(item: &Value) -> String {
    let blocks = item["content"].as_array().into_iter().flatten();
    blocks.filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n")
}

/// A command, or an edit for each file of a patch.
fn calls_in(item: &Value) -> Vec<Call> {
    let cwd = item["cwd"].as_str().and_then(|url| url.strip_prefix("file://")).unwrap_or("/");
    if let Some(command) = item["command"].as_array().and_then(|words| words.last()?.as_str()) {
        return vec![Call::shell(command, cwd)];
    }
    let files = item["changes"].as_object().into_iter().flatten();
    files.map(|(path, _)| Call { tool: "Edit".into(), input: json!({ "file_path": path }), cwd: cwd.into() }).collect()
}
