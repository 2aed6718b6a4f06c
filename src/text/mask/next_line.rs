//! Secrets that stand alone on the line after their name, as YAML, XML and formatted code put them.

use std::ops::Range;

use super::value::{inert_start, inside_quotes, is_placeholder, is_unusual, may_be_a_program};
use super::vocabulary::names_secret;
use super::{is_word_byte, shifted};

/// What may follow a name at the end of its line: `password:`, `password: |`, `<password>`, `setenv("TOKEN",`.
const OPENINGS: &[&str] = &[":", ": |", ": |-", ": >", ": >-", "\":", "':", " =", ">", "\",", "',"];
const LONGEST_NAME: usize = 64;

#[derive(Clone, Copy, PartialEq)]
pub enum TextKind {
    /// A shell may run it, and would take the start of a line for a program.
    MayRun,
    /// It is the content of a file of data.
    Data,
}

pub fn secrets(text: &str, kind: TextKind) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut previous = "";
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        if let Some(value) = value_after_name(previous, line)
            && (kind == TextKind::Data || is_no_command(&line[value.clone()], text))
        {
            found.push(shifted(value, start));
        }
        previous = line;
        start += line.len();
    }
    found
}

/// The value in `line`, if the line before it ends with the name of a secret.
fn value_after_name(previous: &str, line: &str) -> Option<Range<usize>> {
    let opening = opening(previous.trim_end())?;
    let is_indented = indentation(line) > indentation(previous);
    let is_in_element = opening == ">";
    if !is_indented && !is_in_element {
        return None;
    }
    let value = lone_value(line)?;
    // In code and in lists, a plain word is a variable or another name.
    let is_code = matches!(opening, " =" | "\"," | "',");
    if is_code && !is_unusual(&line[value.clone()]) {
        return None;
    }
    Some(value)
}

fn is_no_command(value: &str, text: &str) -> bool {
    inert_start(value) == value && !may_be_a_program(value, text)
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

/// How the line ends, if that is with the name of a secret whose value is still to come.
fn opening(line: &str) -> Option<&'static str> {
    OPENINGS.iter().copied().find(|opening| ends_with_secret_name(line, opening))
}

fn ends_with_secret_name(line: &str, opening: &str) -> bool {
    let Some(line) = line.strip_suffix(opening) else { return false };
    let name_length = line.bytes().rev().take(LONGEST_NAME).take_while(|byte| is_word_byte(*byte)).count();
    let (before, name) = line.split_at(line.len() - name_length);
    // A tag or a key must be all that its line holds.
    let is_well_placed = if opening == ">" {
        before.trim_start() == "<"
    } else if opening.contains(':') {
        before.trim_matches([' ', '\t', '-', '"', '\'']).is_empty()
    } else {
        true
    };
    is_well_placed && names_secret(name)
}

/// The one word or quoted text that the line holds, unless it is a key of its own.
fn lone_value(line: &str) -> Option<Range<usize>> {
    let start = indentation(line);
    let content = line[start..].trim_end();
    let item = content.trim_end_matches([',', ';', ')']);
    let quoted = inside_quotes(item, '"').or_else(|| inside_quotes(item, '\''));
    let value = match quoted {
        Some(inside) => start + 1..start + 1 + inside.len(),
        None if content.contains([' ', '(', '<']) || content.ends_with([':', ',']) => return None,
        None => start..start + content.len(),
    };
    if is_placeholder(&line[value.clone()]) {
        return None;
    }
    Some(value)
}
