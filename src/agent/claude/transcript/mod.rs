//! The last turn of a Claude Code transcript: its prompt, tool calls and reply, and never a tool's output.

mod backwards;

use std::fmt;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Serialize;
use serde_json::Value;

pub(super) use self::backwards::Backwards;
use crate::call::Call;
use crate::shell::redact::{Remarks, Withheld, mask_call};
use crate::text::mask::mask;
use crate::text::{clip, count};

const MAX_SCANNED_BYTES: u64 = 64 << 20;
const MAX_CALLS: usize = 8;
pub const MAX_REPLY_BYTES: usize = 1500;

/// Its texts are masked and shortened. Displayed, it is the summary that needs no model.
#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Turn {
    prompt: Option<String>,
    earlier_calls: usize,
    /// Oldest first.
    calls: Vec<String>,
    reply: Option<String>,
    /// The secrets in the turn's calls, which its prompt and its reply may repeat.
    #[serde(skip)]
    secrets: Vec<Remarks>,
}

/// A subagent's rows count only in its own file, `SESSION/subagents/agent-ID.jsonl`.
pub fn last_turn(path: &Path) -> Result<Turn> {
    let is_subagents = path.parent().is_some_and(|folder| folder.ends_with("subagents"));
    let read = || -> Result<Turn> {
        let mut lines = Backwards::open(path, MAX_SCANNED_BYTES)?;
        let mut turn = Turn::default();
        while let (None, Some(line)) = (&turn.prompt, lines.previous_line()?) {
            if let Ok(row) = super::json::parse::<Value>(&line)
                && (is_subagents || row["isSidechain"] != true)
            {
                turn.prepend(&row);
            }
        }
        turn.prompt = turn.prompt.as_deref().map(|prompt| turn.without_secrets(prompt));
        turn.reply = turn.reply.as_deref().map(|reply| turn.without_secrets(reply));
        Ok(turn)
    };
    read().with_context(|| format!("cannot read the transcript {}", path.display()))
}

/// Claude Code submits task notifications, messages between agents and local commands as prompts, wrapped in a tag.
pub fn is_synthetic(prompt: &str) -> bool {
    let tag = prompt.trim_start().strip_prefix('<').and_then(|rest| rest.split(['>', ' ']).next());
    tag.is_some_and(|name| name.contains(['-', '_']) && name != "pasted_content")
        || prompt.contains("<task-notification>")
        || prompt.starts_with("[Request interrupted")
}

/// The start and the end of a long text, which say most. It is masked first, so that no cut can hide a secret's shape.
pub fn abridge(text: &str, max_bytes: usize) -> String {
    let text = mask(text.trim());
    if text.len() <= max_bytes {
        return text.to_string();
    }
    let (head, tail) = (text.floor_char_boundary(max_bytes / 2), text.ceil_char_boundary(text.len() - max_bytes / 2));
    format!("{} […] {}", &text[..head], &text[tail..])
}

impl Turn {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn set_reply(&mut self, reply: &str) {
        if !reply.trim().is_empty() {
            self.reply = Some(abridge(&self.without_secrets(reply), MAX_REPLY_BYTES));
        }
    }

    pub fn without_secrets(&self, text: &str) -> String {
        self.secrets.iter().fold(text.to_owned(), |text, secrets| secrets.text(&text))
    }

    fn prepend(&mut self, row: &Value) {
        if ["isMeta", "isCompactSummary"].iter().any(|flag| row[flag] == true) {
            return;
        }
        let content = &row["message"]["content"];
        let blocks = |kind: &'static str| content.as_array().into_iter().flatten().filter(move |it| it["type"] == kind);
        let texts = content.as_str().into_iter().chain(blocks("text").filter_map(|block| block["text"].as_str()));
        let text = Some(texts.collect::<Vec<_>>().join("\n")).filter(|text| !text.trim().is_empty());
        if row["type"] == "assistant" {
            self.reply = self.reply.take().or_else(|| text.map(|text| abridge(&text, MAX_REPLY_BYTES)));
            blocks("tool_use").rev().for_each(|block| self.prepend_call(block, row["cwd"].as_str().unwrap_or("/")));
        } else if row["type"] == "user"
            && row["origin"]["kind"].as_str().is_none_or(|kind| kind == "human")
            && blocks("tool_result").next().is_none()
        {
            self.prompt = text.filter(|text| !is_synthetic(text)).map(|text| abridge(&text, 600));
        }
    }

    fn prepend_call(&mut self, block: &Value, cwd: &str) {
        let tool = block["name"].as_str().unwrap_or("?").to_owned();
        let call = Call { tool, input: block["input"].clone(), cwd: cwd.into() };
        self.secrets.extend(Some(Remarks::about(&Withheld::from(&call))).filter(|secrets| !secrets.is_empty()));
        if self.calls.len() == MAX_CALLS {
            self.earlier_calls += 1;
            return;
        }
        self.calls.insert(0, clip(&format!("{}: {}", call.tool, mask_call(&call).summary()), 100));
    }
}

impl fmt::Display for Turn {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_empty() {
            return formatter.write_str("Nothing has been said yet.");
        }
        let earlier = (self.earlier_calls > 0).then(|| count(self.earlier_calls, "earlier call"));
        let calls: String = earlier.iter().chain(&self.calls).map(|call| format!("\n• {call}")).collect();
        let sections = [
            self.prompt.as_ref().map(|prompt| format!("Prompt: {prompt}")),
            (!calls.is_empty()).then(|| format!("Tool calls:{calls}")),
            self.reply.as_ref().map(|reply| format!("Reply: {reply}")),
        ];
        formatter.write_str(&sections.into_iter().flatten().collect::<Vec<_>>().join("\n\n"))
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Seek, SeekFrom, Write};

    use serde_json::json;

    use super::*;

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
