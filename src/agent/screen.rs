//! Reads an agent's terminal, and types into it.

use crate::protocol::{Draft, Keypress, Message, Screen, SendAs, ShownDialog};

pub trait ScreenReader {
    /// `text` has a line for each row.
    fn read_screen(&self, text: &str) -> Screen;

    /// The dialog that the screen ends in, and the option that Enter would choose there.
    fn read_dialog(&self, text: &str) -> (ShownDialog, Option<usize>);

    /// The keys that put the draft aside, if there is one, and submit the message.
    fn keystrokes(&self, message: &Message, _draft: Draft) -> Vec<u8> {
        format!("{}\r", pasted(message)).into_bytes()
    }

    /// Nothing, for an agent whose habits and screen never call for the key.
    fn key_for(&self, _keypress: Keypress) -> &'static [u8] {
        b""
    }

    /// Whether the agent ended because it could not find the conversation that it was to resume.
    fn lost_its_conversation(&self, text: &str) -> bool;
}

pub(super) fn paste(text: &str) -> String {
    format!("\x1b[200~{text}\x1b[201~")
}

pub(super) fn without_controls(text: &str) -> String {
    let is_unsafe = |character: char| character.is_control() && !matches!(character, '\n' | '\t');
    text.replace("\r\n", "\n").replace(is_unsafe, " ")
}

/// Puts a word before the text if its first character could make it a command.
pub(super) fn plain(text: &str) -> String {
    let text = without_controls(text);
    let lead = if text.trim_start().starts_with(char::is_alphanumeric) { "" } else { "Message: " };
    format!("{lead}{}", text.trim())
}

/// The message as one paste.
pub(super) fn pasted(message: &Message) -> String {
    let text = match message.send_as {
        SendAs::Typed => without_controls(&message.text),
        SendAs::Prompt => plain(&message.text),
    };
    // After a word such as `@file`, Enter would only accept a completion.
    let opens_completion = text.rsplit(char::is_whitespace).next().is_some_and(|word| word.starts_with(['@', '$']));
    paste(&if opens_completion { text + " " } else { text })
}

/// A dialog whose options are numbered from 1, with `pointer` before the chosen one. Any other is only text.
pub(super) fn numbered_list(rows: &[&str], pointer: char) -> (ShownDialog, Option<usize>) {
    let label_of = |row: &str, number: usize| {
        let text = row.trim().trim_start_matches(pointer).trim_start();
        text.strip_prefix(&format!("{number}. ")).map(str::to_owned)
    };
    let start = rows.iter().rposition(|row| label_of(row, 1).is_some()).unwrap_or(rows.len());
    let mut options = Vec::new();
    let mut pointed = None;
    for row in &rows[start..] {
        let Some(label) = label_of(row, options.len() + 1) else { continue };
        if row.trim_start().starts_with(pointer) {
            pointed = Some(options.len());
        }
        options.push(label);
    }
    let has_boxes_to_tick = options.iter().any(|label| label.starts_with('['));
    if pointed.is_none() || has_boxes_to_tick {
        return (ShownDialog { text: text_of(rows), options: Vec::new() }, None);
    }
    (ShownDialog { text: text_of(&rows[..start]), options }, pointed)
}

pub(super) fn indent(row: &str) -> usize {
    row.len() - row.trim_start_matches(' ').len()
}

/// The rows without the margin that they share.
pub(super) fn text_of(rows: &[&str]) -> String {
    let margin = rows.iter().filter(|row| !row.trim().is_empty()).map(|row| indent(row)).min().unwrap_or(0);
    let lines: Vec<_> = rows.iter().map(|row| row.get(margin..).unwrap_or_default()).collect();
    lines.join("\n").trim_matches('\n').to_owned()
}
