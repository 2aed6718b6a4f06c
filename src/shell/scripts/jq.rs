//! Finds where a jq or yq filter reaches past its input: the environment, and other files.

use super::{Deed, ENVIRONMENT, RUNS, split_word};
use crate::call::Class;

const LOADS_FILES: Deed = Deed::Other(Class::Read, "loads other files");

pub fn jq(filter: &str) -> Vec<Deed> {
    let code = without_strings(filter);
    let mut deeds = Vec::new();
    let mut rest = code.as_str();
    let mut is_field = false;
    while let Some(letter) = rest.chars().next() {
        let (word, after) = split_word(rest);
        let is_key = after.starts_with(':') && !after.starts_with("::");
        if !is_field && !is_key {
            deeds.extend(deed_of(word, after));
        }
        is_field = letter == '.';
        rest = if word.is_empty() { &rest[letter.len_utf8()..] } else { after };
    }
    deeds
}

/// What a function or a keyword does, given the text after it.
fn deed_of(word: &str, after: &str) -> Option<Deed> {
    match word {
        "env" | "ENV" | "strenv" | "envsubst" => {
            let inside = after.strip_prefix(['.', '(']).unwrap_or_default();
            let (name, _) = split_word(inside);
            if name.is_empty() { Some(Deed::Secret(ENVIRONMENT)) } else { Some(Deed::Variable(name.to_owned())) }
        }
        "import" | "include" | "eval" | "modulemeta" | "strload" | "load" => Some(LOADS_FILES),
        "system" => Some(RUNS),
        _ if word.starts_with("load_") => Some(LOADS_FILES),
        _ => None,
    }
}

/// What an open parenthesis stands in.
#[derive(PartialEq, Eq)]
enum Opened {
    InCode,
    InString,
}

/// Empties each string, but keeps the code inside `\(…)`.
/// A comment could hide a quote, so a filter with one is kept whole.
fn without_strings(filter: &str) -> String {
    let mut code = String::new();
    let mut in_string = false;
    let mut parentheses = Vec::new();
    let mut letters = filter.chars();
    while let Some(letter) = letters.next() {
        if letter == '"' {
            in_string = !in_string;
        } else if in_string {
            let escaped = if letter == '\\' { letters.next() } else { None };
            if escaped != Some('(') {
                continue;
            }
            parentheses.push(Opened::InString);
            in_string = false;
        } else if letter == '#' {
            return filter.to_owned();
        } else if letter == '(' {
            parentheses.push(Opened::InCode);
        } else if letter == ')' {
            in_string = parentheses.pop() == Some(Opened::InString);
        }
        code.push(letter);
    }
    code
}
