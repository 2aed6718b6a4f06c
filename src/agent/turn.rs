//! Gathers one turn of a conversation for a summary: its prompt, calls and reply, and never a tool's output.

use std::fmt;

use serde::Serialize;

use crate::call::Call;
use crate::shell::redact::{Remarks, Withheld, mask_input};
use crate::text::mask::mask;
use crate::text::{clip, count};

const MAX_CALLS: usize = 8;
const MAX_CALL_COLUMNS: usize = 100;
const MAX_PROMPT_BYTES: usize = 600;
pub const MAX_REPLY_BYTES: usize = 1500;

/// A turn whose texts are masked and shortened. Its `Display` form is the summary that needs no model.
///
/// A transcript is read backwards, so a turn is built from its end: the reply, the calls, and last the prompt.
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

impl Turn {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn has_prompt(&self) -> bool {
        self.prompt.is_some()
    }

    /// Only the last thing that the agent said is kept.
    pub fn prepend_reply(&mut self, reply: &str) {
        if self.reply.is_none() {
            self.reply = Some(abridge(reply, MAX_REPLY_BYTES));
        }
    }

    pub fn prepend_call(&mut self, call: &Call) {
        let withheld = Withheld::from(call);
        let secrets = Remarks::about(&withheld);
        if !secrets.is_empty() {
            self.secrets.push(secrets);
        }
        if self.calls.len() == MAX_CALLS {
            self.earlier_calls += 1;
            return;
        }
        let line = format!("{}: {}", call.tool, mask_input(&withheld.call).summary());
        self.calls.insert(0, clip(&line, MAX_CALL_COLUMNS));
    }

    pub fn set_prompt(&mut self, prompt: &str) {
        self.prompt = Some(abridge(prompt, MAX_PROMPT_BYTES));
    }

    /// Call it once all the calls are known, to mask what the prompt and the reply repeat of their secrets.
    pub fn finish(mut self) -> Self {
        self.prompt = self.prompt.as_deref().map(|prompt| self.without_secrets(prompt));
        self.reply = self.reply.as_deref().map(|reply| self.without_secrets(reply));
        self
    }

    /// Replaces the reply of a finished turn, unless this one is blank.
    pub fn set_reply(&mut self, reply: &str) {
        if !reply.trim().is_empty() {
            self.reply = Some(abridge(&self.without_secrets(reply), MAX_REPLY_BYTES));
        }
    }

    pub fn without_secrets(&self, text: &str) -> String {
        let mut masked = text.to_owned();
        for secrets in &self.secrets {
            masked = secrets.text(&masked);
        }
        masked
    }

    /// Each item starts with its newline.
    fn list_of_calls(&self) -> String {
        let mut list = String::new();
        if self.earlier_calls > 0 {
            list.push_str(&format!("\n• {}", count(self.earlier_calls, "earlier call")));
        }
        for call in &self.calls {
            list.push_str(&format!("\n• {call}"));
        }
        list
    }
}

impl fmt::Display for Turn {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_empty() {
            return formatter.write_str("Nothing has been said yet.");
        }
        let mut sections = Vec::new();
        if let Some(prompt) = &self.prompt {
            sections.push(format!("Prompt: {prompt}"));
        }
        let calls = self.list_of_calls();
        if !calls.is_empty() {
            sections.push(format!("Tool calls:{calls}"));
        }
        if let Some(reply) = &self.reply {
            sections.push(format!("Reply: {reply}"));
        }
        formatter.write_str(&sections.join("\n\n"))
    }
}

/// Keeps the start and the end of a long text, which say most.
///
/// The text is masked first, as a secret that had been cut in two might no longer look like one.
pub fn abridge(text: &str, max_bytes: usize) -> String {
    let text = mask(text.trim());
    if text.len() <= max_bytes {
        return text.to_string();
    }
    let head = text.floor_char_boundary(max_bytes / 2);
    let tail = text.ceil_char_boundary(text.len() - max_bytes / 2);
    format!("{} […] {}", &text[..head], &text[tail..])
}
