//! How requests and their outcomes read on the phone.

use jiff::tz::TimeZone;

use super::buttons::{Action, Keyboard};
use super::cards::{Attachment, Card, Subject};
use super::questionnaire::Questionnaire;
use super::rich::{RichText, outgoing, units};
use crate::call::{Call, Decision, FileChange, FileEdit, Operation, Outcome, Request, Responder};
use crate::config::Paths;
use crate::shell::redact::{mask_call, mask_request};
use crate::text::mask::{MASK, mask};
use crate::text::{clip, visible};

/// With the lines around it, a call of this length fits one message uncut.
const MAX_CALL_UNITS: usize = 2600;
/// How much is shown of a longer call, which is sent whole as a file.
const PREVIEW_UNITS: usize = 600;
const MAX_HINT_UNITS: usize = 60;
const MAX_FOLDER_UNITS: usize = 150;
const MAX_REASON_UNITS: usize = 250;
const MAX_REMARK_UNITS: usize = 200;
const MAX_FINDINGS: usize = 8;
const MAX_FINDING_LENGTH: usize = 80;

pub fn request_card(request: Request, paths: &Paths) -> Card {
    let questionnaire = Questionnaire::of(&request);
    let file = if questionnaire.is_none() { attachment(&request) } else { None };
    let subject = Subject::Request(request.into(), questionnaire);
    let mut card = Card::new(subject, RichText::default(), Keyboard::default());
    card.file = file;
    redraw(&mut card, paths);
    card
}

/// The whole call as a file, if it is too long for a message.
fn attachment(request: &Request) -> Option<Attachment> {
    let masked_call = mask_call(&request.call);
    let whole = outgoing(&contents(&masked_call));
    if units(&whole) <= MAX_CALL_UNITS {
        return None;
    }
    Some(Attachment { name: file_name(request), contents: whole })
}

/// Brings a request's card up to date with its subject.
pub fn redraw(card: &mut Card, paths: &Paths) {
    let Subject::Request(request, questionnaire) = &card.subject else { return };
    let (text, keyboard) = match questionnaire {
        Some(questionnaire) => questionnaire.render(&request.session),
        None => call(request, paths),
    };
    let footer = match request.deadline {
        Some(deadline) => {
            let local_time = deadline.to_zoned_datetime(TimeZone::system());
            local_time.strftime("Expires at %H:%M:%S %Z.").to_string()
        }
        None if questionnaire.is_some() => "Or reply in your own words.".into(),
        None => String::new(),
    };
    // The entities are not compared, as they are dropped from a card if Telegram rejects them.
    let is_unchanged = text.text == card.text.text && keyboard == card.keyboard && footer == card.footer;
    if is_unchanged {
        return;
    }
    card.text = text;
    card.keyboard = keyboard;
    card.footer = footer;
    card.dirty = true;
}

fn call(request: &Request, paths: &Paths) -> (RichText, Keyboard) {
    let masked = &mask_request(request);
    let keyboard = Keyboard::default().row(&[("Approve", Action::Approve), ("Deny", Action::Deny)]);
    if matches!(masked.call.operation(), Operation::Plan { .. }) {
        let text = title_and_contents(&format!("{} has a plan", masked.session), masked);
        return (text, keyboard.row(&[("Details", Action::Details)]));
    }

    let class = masked.verdict.class;
    let title = format!("{} {class} · {} · {}", class.sign(), masked.session, masked.call.tool);
    let mut text = title_and_contents(&title, masked);
    text = text.line(&format!("In {}", paths.abbreviate(&masked.call.cwd)), MAX_FOLDER_UNITS);
    text = text.line(&masked.verdict.reason, MAX_REASON_UNITS);
    if let Some(removal) = &masked.removal {
        text = text.line(&format!("Removes: {removal}"), MAX_REMARK_UNITS);
    }
    for remark in masked.confinement_remark().into_iter().chain(masked.undo_remark()) {
        text = text.line(&remark, MAX_REMARK_UNITS);
    }
    if let Some(note) = &masked.judge_note {
        text = text.line(&format!("Judge: {note}"), MAX_REMARK_UNITS);
    }
    (text, keyboard.row(&[("Allow similar", Action::Similar), ("Details", Action::Details)]))
}

fn title_and_contents(title: &str, masked: &Request) -> RichText {
    let contents = contents(&masked.call);
    let mut text = RichText::title(title);
    if units(&outgoing(&contents)) <= MAX_CALL_UNITS {
        text = text.block(&contents, MAX_CALL_UNITS);
    } else {
        text = text.block(&contents, PREVIEW_UNITS);
        text = text.line(&format!("Only the start: read {}.", file_name(masked)), MAX_HINT_UNITS);
    }
    if mask(&contents).contains(MASK) {
        text = text.line("Part of it is masked, as it looks like a secret.", MAX_HINT_UNITS);
    }
    text
}

fn file_name(request: &Request) -> String {
    format!("request-{}.txt", request.name().id)
}

/// All that a masked call would do.
fn contents(call: &Call) -> String {
    let readable = match call.operation() {
        Operation::Shell { command, .. } => Some(command.to_owned()),
        Operation::Plan { text } => text.map(with_unix_newlines),
        Operation::Read { path } => Some(visible(path).into_owned()),
        Operation::Edit(files) => {
            let edits: Option<Vec<_>> = files.iter().map(edit).collect();
            edits.map(|edits| edits.join("\n"))
        }
        _ => None,
    };
    readable.unwrap_or_else(|| format!("{:#}", call.input))
}

fn edit(file: &FileEdit) -> Option<String> {
    let path = visible(file.path);
    match file.change {
        FileChange::Contents(contents) => {
            let contents = with_unix_newlines(contents);
            let added = marked_lines('+', contents.trim_end_matches('\n'));
            Some(format!("{path}{added}"))
        }
        FileChange::Replace { old, new, every_match } => {
            let extent = if every_match { " (every match)" } else { "" };
            let removed = marked_lines('-', &with_unix_newlines(old));
            let added = marked_lines('+', &with_unix_newlines(new));
            Some(format!("{path}{extent}{removed}{added}"))
        }
        FileChange::Hunks(hunks) => Some(format!("{path}\n{}", with_unix_newlines(hunks).trim_end())),
        FileChange::Removal => Some(format!("{path} (removed)")),
        FileChange::Other => None,
    }
}

/// Puts a line break and the sign before each line.
fn marked_lines(sign: char, text: &str) -> String {
    text.split('\n').map(|line| format!("\n{sign} {line}")).collect()
}

fn with_unix_newlines(text: &str) -> String {
    text.replace("\r\n", "\n")
}

/// The analyser's findings, part by part.
pub fn findings(request: &Request) -> String {
    let masked = mask_request(request);
    let mut lines = String::new();
    for part in masked.verdict.parts.iter().take(MAX_FINDINGS) {
        let text = clip(&part.text, MAX_FINDING_LENGTH);
        let reason = clip(&part.reason, MAX_FINDING_LENGTH);
        lines.push_str(&format!("{} {text}: {reason}\n", part.class.sign()));
    }
    lines
}

pub fn outcome(outcome: &Outcome) -> String {
    let place = match outcome.responder {
        Responder::Telegram => "here".into(),
        Responder::Overlay | Responder::Dialog => "at the keyboard".into(),
        Responder::Cli => "on the command line".into(),
        Responder::Http => "over HTTP".into(),
        other => format!("by the {other}"),
    };
    let what = match outcome.decision {
        Decision::Approved => format!("✓ Approved {place}"),
        Decision::Denied => format!("✗ Denied {place}"),
        Decision::Timeout => return "Expired, and so denied.".into(),
        Decision::Skipped | Decision::Cancelled => "No longer waits".into(),
    };
    if outcome.reason.is_empty() { format!("{what}.") } else { format!("{what}: {}", outcome.reason) }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_change_to_a_file_is_shown_whole_and_cannot_pass_for_another_line() {
        let shown = |tool: &str, input| contents(&Call { tool: tool.into(), input, cwd: "/work".into() });
        let edit = json!({ "file_path": "a.rs", "old_string": "x", "new_string": "y\n- z", "replace_all": true });
        assert_eq!(shown("Edit", edit), "a.rs (every match)\n- x\n+ y\n+ - z");
        assert_eq!(shown("Write", json!({ "file_path": "a.rs", "content": "one\r\ntwo\r\n" })), "a.rs\n+ one\n+ two");
        assert_eq!(shown("Write", json!({ "file_path": "a.rs\n+ /../b", "content": "" })), "a.rs↵+ /../b\n+ ");
        assert_eq!(shown("Write", json!({ "file_path": 7 })), "{\n  \"file_path\": 7\n}");
    }
}
