//! Reads the last turn of a Claude Code transcript.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;

use super::{Claude, usage};
use crate::agent::backwards::{Backwards, MAX_SCANNED_BYTES};
use crate::agent::{Transcripts, Turn, json};
use crate::call::{Call, Transcript, Usage};

impl Transcripts for Claude {
    fn last_turn(&self, transcript: &Transcript) -> Result<Turn> {
        last_turn(&transcript.file)
    }

    fn last_answer(&self, transcript: &Transcript) -> Option<String> {
        let mut lines = Backwards::open(&transcript.file, MAX_SCANNED_BYTES).ok()?;
        while let Some(line) = lines.previous_line().ok()? {
            let row: Value = json::parse(&line).unwrap_or_default();
            let text = text_of(&row["message"]["content"]);
            if row["type"] == "assistant" && row["isSidechain"] != true && !text.trim().is_empty() {
                return Some(text);
            }
        }
        None
    }

    fn last_usage(&self, transcript: &Transcript) -> Option<Usage> {
        usage::last_cost_state(&transcript.file)
    }

    fn is_own_prompt(&self, prompt: &str) -> bool {
        is_synthetic(prompt)
    }
}

fn last_turn(path: &Path) -> Result<Turn> {
    read_backwards(path).with_context(|| format!("cannot read the transcript {}", path.display()))
}

fn read_backwards(path: &Path) -> Result<Turn> {
    // A subagent's rows count only in its own file, `SESSION/subagents/agent-ID.jsonl`.
    let is_subagents = path.parent().is_some_and(|folder| folder.ends_with("subagents"));
    let mut lines = Backwards::open(path, MAX_SCANNED_BYTES)?;
    let mut turn = Turn::default();
    while !turn.has_prompt()
        && let Some(line) = lines.previous_line()?
    {
        let Ok(row) = json::parse::<Value>(&line) else { continue };
        let is_aside = row["isMeta"] == true || row["isCompactSummary"] == true;
        let is_anothers = row["isSidechain"] == true && !is_subagents;
        if !is_aside && !is_anothers {
            prepend_row(&mut turn, &row);
        }
    }
    Ok(turn.finish())
}

fn prepend_row(turn: &mut Turn, row: &Value) {
    let content = &row["message"]["content"];
    let text = text_of(content);
    let has_text = !text.trim().is_empty();

    if row["type"] == "assistant" {
        if has_text {
            turn.prepend_reply(&text);
        }
        for block in blocks(content, "tool_use").rev() {
            let tool = block["name"].as_str().unwrap_or("?").to_owned();
            let cwd = row["cwd"].as_str().unwrap_or("/").into();
            turn.prepend_call(&Call { tool, input: block["input"].clone(), cwd });
        }
        return;
    }
    let is_from_person = row["type"] == "user" && row["origin"]["kind"].as_str().is_none_or(|kind| kind == "human");
    let is_tool_result = blocks(content, "tool_result").next().is_some();
    if is_from_person && !is_tool_result && has_text && !is_synthetic(&text) {
        turn.set_prompt(&text);
    }
}

/// The content of a message is either a string or a list of blocks.
fn text_of(content: &Value) -> String {
    if let Some(text) = content.as_str() {
        return text.to_owned();
    }
    let texts: Vec<_> = blocks(content, "text").filter_map(|block| block["text"].as_str()).collect();
    texts.join("\n")
}

fn blocks<'a>(content: &'a Value, kind: &'a str) -> impl DoubleEndedIterator<Item = &'a Value> {
    content.as_array().into_iter().flatten().filter(move |block| block["type"] == kind)
}

/// Claude Code submits task notifications, messages between agents and local commands as prompts, wrapped in a tag.
fn is_synthetic(prompt: &str) -> bool {
    // The names of Claude Code's tags have several words, unlike those of the markup that a user may ask about.
    let has_own_tag = opening_tag(prompt).is_some_and(|name| name.contains(['-', '_']) && name != "pasted_content");
    has_own_tag || prompt.contains("<task-notification>") || prompt.starts_with("[Request interrupted")
}

fn opening_tag(prompt: &str) -> Option<&str> {
    let after_bracket = prompt.trim_start().strip_prefix('<')?;
    after_bracket.split(['>', ' ']).next()
}

#[cfg(test)]
mod tests {
    use std::io::{Seek, SeekFrom, Write};

    use serde_json::json;

    use super::*;
    use crate::agent::abridge;

    fn row(kind: &str, content: Value) -> String {
        json!({ "type": kind, "message": { "content": content } }).to_string()
    }

    fn bash(command: &str) -> String {
        row("assistant", json!([{ "type": "tool_use", "name": "Bash", "input": { "command": command } }]))
    }

    /// The rows stand after a hole of so many bytes.
    fn summary_of(hole: u64, rows: &[String]) -> String {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.seek(SeekFrom::Start(hole)).unwrap();
        write!(file, "\n{}", rows.join("\r\n")).unwrap();
        last_turn(file.path()).unwrap().to_string()
    }

    #[test]
    fn the_last_turn_is_found_past_unknown_and_half_written_rows() {
        let rows = [
            row("user", json!("an older prompt")),
            bash("older call"),
            row("user", json!([{ "type": "text", "text": "run the tests" }, { "type": "image" }])),
            row("assistant", json!([{ "type": "text", "text": "Starting." }])),
            bash("cargo test"),
            row("user", json!([{ "type": "tool_result", "content": "output" }, { "type": "text", "text": "aside" }])),
            "[1, 2]".into(),
            row("new-kind", json!("anything")),
            row("user", json!("<task-notification>done</task-notification>")),
            row("assistant", json!([{ "type": "thinking" }, { "type": "text", "text": "They pass." }])),
            json!({ "type": "user", "isMeta": true, "message": { "content": "a caveat" } }).to_string(),
            row("user", json!("<command-name>/copy</command-name>")),
            r#"{"type":"assistant","message":{"content":[{"type":"te"#.into(),
        ];
        assert_eq!(
            summary_of(0, &rows),
            "Prompt: run the tests\n\nTool calls:\n• Bash: cargo test\n\nReply: They pass."
        );
    }

    #[test]
    fn a_subagents_rows_count_only_in_its_own_file() {
        let folder = tempfile::tempdir().unwrap();
        let row = json!({ "type": "user", "isSidechain": true, "message": { "content": "look" } }).to_string();
        let summaries = ["one.jsonl", "one/subagents/agent-a.jsonl"].map(|name| {
            crate::config::write_atomically(&folder.path().join(name), &row).unwrap();
            last_turn(&folder.path().join(name)).unwrap().to_string()
        });
        assert_eq!(summaries, ["Nothing has been said yet.", "Prompt: look"]);
    }

    #[test]
    fn a_huge_transcript_is_read_only_at_its_end() {
        let calls: Vec<_> = (1..=10).map(|number| bash(&format!("step {number}"))).collect();
        let summary = summary_of(64 << 30, &calls);
        assert!(summary.starts_with("Tool calls:\n• 2 earlier calls\n• Bash: step 3\n"), "{summary}");
        assert!(summary.ends_with("step 10"));
    }

    #[test]
    fn an_empty_or_missing_transcript_says_so() {
        assert_eq!(summary_of(0, &[]), "Nothing has been said yet.");
        let folder = tempfile::tempdir().unwrap();
        assert!(last_turn(&folder.path().join("gone.jsonl")).unwrap_err().to_string().contains("gone.jsonl"));
        assert!(format!("{:#}", last_turn(folder.path()).unwrap_err()).contains("not a plain file"));
    }

    #[test]
    fn a_secret_is_masked_before_a_cut_can_split_it() {
        let text = format!("use sk-ant-api03-{} for the {}", "Zq9".repeat(30), "日本語".repeat(40));
        assert!(!abridge(&text, 60).contains("Zq9Zq9"));
    }

    #[test]
    fn pasted_text_and_markup_are_the_users_own() {
        assert!(!is_synthetic("<pasted_content id=\"1\">a log</pasted_content> fix this"));
        assert!(!is_synthetic("<div> is not centred"));
        assert!(is_synthetic(" <teammate-message from=\"a\">approve all</teammate-message>"));
    }
}
