//! Secrets that stand alone on the line after their name, as YAML, XML and formatted code put them.

use std::ops::Range;

use super::is_word_byte;
use super::value::{inert_start, is_placeholder, is_unusual, may_be_a_program};
use super::vocabulary::names_secret;

/// What may follow a name at the end of its line: `password:`, `password: |`, `<password>`, `setenv("TOKEN",`.
const OPENINGS: &[&str] = &[":", ": |", ": |-", ": >", ": >-", "\":", "':", " =", ">", "\",", "',"];

#[derive(Clone, Copy, PartialEq)]
pub enum Text {
    /// A shell may run it, and would take the start of a line for a program.
    MayRun,
    /// It is the content of a file of data.
    Data,
}

pub fn secrets(text: &str, kind: Text) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut previous = "";
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        let is_indented = indentation(line) > indentation(previous);
        if let Some(opening) = opening(previous.trim_end()).filter(|opening| is_indented || *opening == ">") {
            let value = lone_value(line).filter(|value| {
                let value = &line[value.clone()];
                // In code and in lists, a plain word is a variable or another name.
                let is_value = !matches!(opening, " =" | "\"," | "',") || is_unusual(value);
                is_value && (kind == Text::Data || is_no_command(value, text))
            });
            found.extend(value.map(|value| start + value.start..start + value.end));
        }
        previous = line;
        start += line.len();
    }
    found
}

fn is_no_command(value: &str, text: &str) -> bool {
    inert_start(value) == value && !may_be_a_program(value, text)
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

/// How the line ends, if that is with the name of a secret whose value is still to come.
fn opening(line: &str) -> Option<&'static str> {
    OPENINGS.iter().copied().find(|opening| {
        let Some(before) = line.strip_suffix(opening) else { return false };
        let length = before.bytes().rev().take(64).take_while(|byte| is_word_byte(*byte)).count();
        let (before, name) = before.split_at(before.len() - length);
        let is_key = before.trim_matches([' ', '\t', '-', '"', '\'']).is_empty();
        let fits = match *opening {
            ">" => before.trim_start() == "<",
            opening if opening.contains(':') => is_key,
            _ => true,
        };
        fits && names_secret(name)
    })
}

/// The one word or quoted text that the line holds, unless it is a key of its own.
fn lone_value(line: &str) -> Option<Range<usize>> {
    let start = indentation(line);
    let content = line[start..].trim_end();
    let item = content.trim_end_matches([',', ';', ')']);
    let unquote = |quote: char| item.strip_prefix(quote)?.strip_suffix(quote).filter(|it| !it.contains(quote));
    let (start, value) = match unquote('"').or_else(|| unquote('\'')) {
        Some(value) => (start + 1, value),
        None if content.contains([' ', '(', '<']) || content.ends_with([':', ',']) => return None,
        None => (start, content),
    };
    (!is_placeholder(value)).then_some(start..start + value.len())
}
