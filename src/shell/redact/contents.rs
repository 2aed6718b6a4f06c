//! Finds the values in a secret file's text, or in a piece of it. The names stay, as they say what was changed.

use std::ops::Range;

use super::places::FileKind;
use crate::text::mask::arguments::is_format;
use crate::text::mask::next_line::{self, TextKind};
use crate::text::mask::script::{Command, Script};
use crate::text::mask::value::inside_quotes;

const LONGEST_NAME: usize = 64;
/// The settings that decide what is run, besides those that end in `command`. They are in lower case, and without
/// `_` and `-`.
const COMMAND_SETTINGS: &[&str] = &[
    "credentialprocess",
    "scriptshell",
    "match",
    "include",
    "nodeoptions",
    "bashenv",
    "ldpreload",
    "dyldinsertlibraries",
    "pythonstartup",
    "path",
    "editor",
    "pager",
    "gitssh",
    "gitaskpass",
    "sshaskpass",
];

pub fn secrets(text: &str, kind: FileKind) -> Vec<Range<usize>> {
    let is_a_lone_value = !text.contains(char::is_whitespace) && !text.contains('=');
    match kind {
        FileKind::SecretsOrCommands if !is_a_lone_value => assigned_values(text),
        FileKind::Secrets | FileKind::SecretsOrCommands => in_every_line(text),
        FileKind::Data => next_line::secrets(text, TextKind::Data),
        FileKind::NoSecrets => Vec::new(),
    }
}

fn in_every_line(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut start = 0;
    for line in text.split('\n') {
        found.extend(in_line(text, start..start + line.len()));
        start += line.len() + 1;
    }
    found
}

/// The values that a script gives to variables, unless it goes on to run them.
pub fn assigned_values(text: &str) -> Vec<Range<usize>> {
    let script = Script::read(text);
    let mut found = Vec::new();
    for (name, word) in script.commands.iter().flat_map(Command::assignments) {
        if !script.runs_variable(name) && !sets_a_command(name) {
            found.extend(word.places_of(name.len() + 1..word.value.len()));
        }
    }
    found
}

/// All of a line, except for a name at its start and for what a shell would run if it read the file.
pub fn in_line(text: &str, line: Range<usize>) -> Vec<Range<usize>> {
    let whole = text[line.clone()].trim_end();
    let content = whole.trim_start();
    if sets_a_command(content) {
        return Vec::new();
    }
    let value = after_name(content).unwrap_or(content);
    let end = line.start + whole.len();
    let start = end - value.len();
    let is_punctuation = value.chars().all(|character| "{}[],\"'".contains(character));
    if is_punctuation || is_format(value) {
        return Vec::new();
    }
    let mut parts = Vec::new();
    match substitution(value) {
        Some(command) => {
            parts.push(start..start + command.start);
            parts.push(start + command.end..end);
        }
        None => parts.push(start..end),
    }
    parts.retain(|part| !text[part.clone()].trim_matches('"').is_empty());
    parts
}

/// A setting or a variable whose value is a command, or decides what code a program loads.
fn sets_a_command(line: &str) -> bool {
    let line = line.strip_prefix("export ").unwrap_or(line);
    let name = line.split([' ', '\t', '=', ':']).next().unwrap_or_default();
    if name.len() > LONGEST_NAME {
        return false;
    }
    let letters = name.to_ascii_lowercase().replace(['_', '-'], "");
    letters.ends_with("command") || COMMAND_SETTINGS.contains(&letters.as_str())
}

/// What follows the name in `NAME=value`, `export NAME=value`, `name = value` and `"name": value`.
fn after_name(line: &str) -> Option<&str> {
    let line = line.strip_prefix("export ").unwrap_or(line);
    let line = line.strip_prefix('"').unwrap_or(line);
    let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.".contains(byte);
    let name_length = line.bytes().take_while(is_in_name).count();
    let (name, rest) = line.split_at(name_length);
    let separators = ["=", " =", ": ", "\":"];
    let value = separators.iter().find_map(|separator| rest.strip_prefix(separator))?.trim_start();
    // A line of Base64 may end in `=`, and a piece of a key may be anything.
    let is_padding = value.bytes().all(|byte| byte == b'=') && !name.contains('_');
    let is_name = (1..=LONGEST_NAME).contains(&name.len()) && !name.starts_with(|first: char| first.is_ascii_digit());
    (is_name && !is_padding).then_some(value)
}

/// From the start of the first `$(…)` or pair of backquotes to the end of the last, unless single quotes disarm them.
fn substitution(value: &str) -> Option<Range<usize>> {
    if inside_quotes(value, '\'').is_some() {
        return None;
    }
    let start = [value.find("$("), value.find('`')].into_iter().flatten().min()?;
    let end = value.rfind([')', '`']).filter(|end| *end > start)?;
    Some(start..end + 1)
}
