//! How requests and their outcomes read on the phone.

use jiff::tz::TimeZone;

use super::buttons::{Action, Keyboard};
use super::cards::{Card, Subject};
use super::questionnaire::Interview;
use super::rich::{Rich, outgoing, units};
use crate::call::{Call, Decision, FileChange, FileEdit, Operation, Outcome, Request, Responder};
use crate::config::Paths;
use crate::shell::redact::{mask_call, mask_request};
use crate::text::mask::{MASK, mask};
use crate::text::{clip, visible};

/// With the lines around it, a call of this length fits one message uncut.
const MAX_CALL_UNITS: usize = 2600;
const PREVIEW_UNITS: usize = 600;

pub fn request_card(request: Request, paths: &Paths) -> Card {
    let interview = Interview::of(&request);
    let whole = outgoing(&contents(&mask_call(&request.call)));
    let file = (interview.is_none() && units(&whole) > MAX_CALL_UNITS).then(|| (file_name(&request), whole));
    let mut card = Card::new(Subject::Request(request.into(), interview), Rich::default(), Keyboard::default());
    card.file = file;
    redraw(&mut card, paths);
    card
}

/// Brings a request's card up to date with its subject.
pub fn redraw(card: &mut Card, paths: &Paths) {
    let Subject::Request(request, interview) = &card.subject else { return };
    let (text, keyboard) = interview.as_ref().map_or_else(|| call(request, paths), |it| it.render(&request.session));
    let footer = match (request.deadline, interview) {
        (Some(deadline), _) => {
            deadline.to_zoned_datetime(TimeZone::system()).strftime("Expires at %H:%M:%S %Z.").to_string()
        }
        (None, Some(_)) => "Or reply in your own words.".into(),
        (None, None) => String::new(),
    };
    // Not the entities, which are dropped from a card if Telegram rejects them.
    if (&text.text, &keyboard, &footer) != (&card.text.text, &card.keyboard, &card.footer) {
        (card.text, card.keyboard, card.footer, card.dirty) = (text, keyboard, footer, true);
    }
}

fn call(request: &Request, paths: &Paths) -> (Rich, Keyboard) {
    let request = &mask_request(request);
    let class = request.verdict.class;
    let is_plan = matches!(request.call.operation(), Operation::Plan { .. });
    let title = match is_plan {
        true => format!("{} has a plan", request.session),
        false => format!("{} {class} · {} · {}", class.sign(), request.session, request.call.tool),
    };
    let contents = contents(&request.call);
    let mut text = Rich::title(&title);
    text = match units(&outgoing(&contents)) {
        ..=MAX_CALL_UNITS => text.block(&contents, MAX_CALL_UNITS),
        _ => text.block(&contents, PREVIEW_UNITS).line(&format!("Only the start: read {}.", file_name(request)), 60),
    };
    if mask(&contents).contains(MASK) {
        text = text.line("Part of it is masked, as it looks like a secret.", 60);
    }
    let keyboard = Keyboard::default().row(&[("Approve", Action::Approve), ("Deny", Action::Deny)]);
    if is_plan {
        return (text, keyboard.row(&[("Details", Action::Details)]));
    }
    text = text.line(&format!("In {}", paths.abbreviate(&request.call.cwd)), 150).line(&request.verdict.reason, 250);
    for (label, line) in [("Removes", &request.removal), ("Judge", &request.judge_note)] {
        if let Some(line) = line {
            text = text.line(&format!("{label}: {line}"), 200);
        }
    }
    (text, keyboard.row(&[("Allow similar", Action::Similar), ("Details", Action::Details)]))
}

fn file_name(request: &Request) -> String {
    format!("request-{}.txt", request.id)
}

/// All that a masked call would do.
fn contents(call: &Call) -> String {
    let readable = match call.operation() {
        Operation::Shell { command, .. } => Some(command.to_owned()),
        Operation::Plan { text } => text.map(|text| text.replace("\r\n", "\n")),
        Operation::Read { path } => Some(visible(path).into_owned()),
        Operation::Edit(files) => files.iter().map(edit).collect::<Option<Vec<_>>>().map(|edits| edits.join("\n")),
        _ => None,
    };
    readable.unwrap_or_else(|| format!("{:#}", call.input))
}

fn edit(file: &FileEdit) -> Option<String> {
    let path = visible(file.path);
    let marked = |sign: char, text: &str| text.split('\n').map(|line| format!("\n{sign} {line}")).collect::<String>();
    let unix = |text: &str| text.replace("\r\n", "\n");
    match file.change {
        FileChange::Contents(contents) => Some(format!("{path}{}", marked('+', unix(contents).trim_end_matches('\n')))),
        FileChange::Replace { old, new, every_match } => {
            let extent = if every_match { " (every match)" } else { "" };
            Some(format!("{path}{extent}{}{}", marked('-', &unix(old)), marked('+', &unix(new))))
        }
        FileChange::Other => None,
    }
}

/// The analyser's findings, part by part.
pub fn findings(request: &Request) -> String {
    let request = mask_request(request);
    let parts = request.verdict.parts.iter().take(8);
    let short = |text: &str| clip(text, 80);
    parts.map(|part| format!("{} {}: {}\n", part.class.sign(), short(&part.text), short(&part.reason))).collect()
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
