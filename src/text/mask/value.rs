//! Decides how much of a secret's value can be masked without covering anything that might run.
//!
//! The text may be a script, or an argument that another shell will parse again, so quotes prove little. A mask stops
//! at the first space or operator, unless the quotes are shown to hold plain data.

use std::ops::Range;

use super::script::{HOLE, is_variable_name};
use super::vocabulary::{SCHEMES, TAKES_DATA, reads_commands};
use super::{MASK, is_word_byte};

const NOT_SECRETS: &[&str] =
    &["true", "false", "null", "none", "nil", "yes", "no", "on", "off", "0", "1", "str", "string"];
/// Quotes are followed only this far into a text, and a value is at most this long.
const REACH: usize = 8192;

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    /// Right after `NAME=` or a flag, where anything is a value.
    Argument,
    /// After `name:` or `name =`, where a bare word is likely to be code. The name starts at `key`.
    Setting { key: usize },
    /// After a space, where only what looks like a secret is one.
    Prose,
}

/// The part to mask of the value that starts at `start`.
pub fn at(text: &str, start: usize, place: Place) -> Option<Range<usize>> {
    let opening = ["\\\"", "\"", "'"].into_iter().find(|quote| text[start..].starts_with(quote)).unwrap_or("");
    let inside = start + opening.len();
    let rest = &text[inside..text.floor_char_boundary(inside + REACH)];
    if ["./", "~/", "{", "%", "*", MASK].iter().any(|sign| rest.starts_with(sign)) {
        return None;
    }
    let (run, after) = rest.split_at(inert_start(rest).len());
    let is_path = run.contains("../") || (run.starts_with('/') && !is_random(run));
    if is_path || NOT_SECRETS.iter().any(|word| word.eq_ignore_ascii_case(run)) {
        return None;
    }
    let is_code = after.starts_with('(') || (run.ends_with('[') && after.starts_with(['"', '\'']));
    let is_secret = match place {
        Place::Prose => is_random(run),
        _ if !opening.is_empty() => {
            let whole = rest.find(opening).filter(|end| *end > run.len()).map(|end| inside..inside + end);
            if let Some(whole) = whole.filter(|whole| is_data(text, whole.clone(), place)) {
                return Some(whole);
            }
            !run.is_empty()
        }
        Place::Argument => !run.is_empty() && !is_code,
        Place::Setting { key } => {
            !is_code && (is_unusual(run) || is_yaml_line(&text[..key], &text[key..start], run, after))
        }
    };
    is_secret.then_some(inside..inside + run.len())
}

/// As [`at`], for the value of an `Authorization` header, whose scheme is left showing.
pub fn credentials(text: &str, start: usize, place: Place) -> Option<Range<usize>> {
    let rest = text[start..].trim_start_matches(['\\', '"', '\'']);
    let (scheme, credentials) = rest.split_at(rest.bytes().take_while(u8::is_ascii_alphabetic).count());
    match SCHEMES.iter().any(|known| known.eq_ignore_ascii_case(scheme)) && credentials.starts_with(' ') {
        true => at(text, text.len() - credentials.len() + 1, Place::Argument),
        false => at(text, start, place),
    }
}

/// Where the value starts, after a key's closing quote and a `:`, `=`, `:=` or `=>`.
pub fn skip_separator(text: &str, name_end: usize) -> Option<usize> {
    let rest = text[name_end..].trim_start_matches(['\\', '"', '\'', ']']).trim_start_matches(' ');
    let rest = [":=", "=>", ":", "="].into_iter().find_map(|separator| rest.strip_prefix(separator))?;
    // A declaration has its type first: `key: &str = "…"`.
    let is_in_type = |character: char| character.is_ascii_alphanumeric() || "_&<>[] ".contains(character);
    let typed = rest.trim_start_matches(is_in_type).strip_prefix("= ").filter(|value| value.starts_with(['"', '\'']));
    let rest = typed.unwrap_or(rest);
    (!rest.starts_with([':', '='])).then(|| skip_spaces(text, text.len() - rest.len()))
}

pub fn skip_spaces(text: &str, from: usize) -> usize {
    text.len() - text[from..].trim_start_matches(' ').len()
}

/// The part to mask of a value whose end is known, such as the password in a URL.
pub fn within_argument(text: &str, value: Range<usize>) -> Option<Range<usize>> {
    let run = inert_start(&text[value.clone()]);
    let is_reference = text[value.clone()].starts_with(['$', '{']) || text[value.clone()].starts_with(MASK);
    let end = if run.len() < value.len() && is_data(text, value.clone(), Place::Argument) {
        value.end
    } else {
        value.start + run.len()
    };
    (!is_reference && end > value.start).then_some(value.start..end)
}

/// The start of a text, up to the first character that could end a word, make several or start a command.
pub fn inert_start(text: &str) -> &str {
    text[..text.find(|c| !is_inert(c)).unwrap_or(text.len())].trim_end_matches(']')
}

pub fn is_inert(character: char) -> bool {
    character.is_alphanumeric() || "-_.+/=:@%^*!?#~[]".contains(character)
}

/// `password: hunter` on a line of its own, but not `password: String` or `token: self.token`.
fn is_yaml_line(before: &str, key_and_separator: &str, value: &str, after: &str) -> bool {
    let starts_line = before.trim_end_matches([' ', '-']).chars().next_back().is_none_or(|last| last == '\n');
    let ends_line = after.chars().next().is_none_or(|next| matches!(next, '\r' | '\n'));
    let is_word = value.len() >= 4 && !value.contains(['.', '[']) && !value.starts_with(char::is_uppercase);
    starts_line && ends_line && is_word && key_and_separator.contains(':')
}

/// Whether a whole value only stands for a secret, or is too plain to be one: `$NAME`, `{{ name }}`, a path, `true`.
pub fn is_placeholder(value: &str) -> bool {
    let is_variable =
        value.strip_prefix('$').is_some_and(|name| is_variable_name(name) || name.starts_with(['{', '(']));
    let is_template = (value.starts_with('{') && value.ends_with('}') && !value.contains('"'))
        || (value.starts_with('%') && (value.len() == 2 || value.ends_with('%') || value.starts_with("%(")));
    let is_absolute = value.starts_with('/') && !is_random(value);
    let is_path = is_absolute || value.starts_with("./") || value.starts_with("~/") || value.contains("../");
    let is_plain =
        !value.contains(char::is_alphanumeric) || NOT_SECRETS.iter().any(|it| it.eq_ignore_ascii_case(value));
    is_variable || is_template || is_path || is_plain || value.starts_with(HOLE)
}

/// Whether a word is spelt as the names of programs are.
pub fn is_program_like(word: &str) -> bool {
    let is_usual = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"._-/".contains(&byte);
    word.len() < 20 && word.bytes().all(is_usual)
}

/// Whether a word that a shell would run with no arguments may name a program, or something that `text` defines.
/// Few programs have a digit in their name, and most passwords do.
pub fn may_be_a_program(word: &str, text: &str) -> bool {
    let is_a_path = word.contains('/') && !is_random(word);
    let is_a_name = is_program_like(word) && (!is_unusual(word) || word.contains('.') || reads_commands(word));
    let is_defined = || text.len() <= 8 * REACH && text.matches(word).nth(1).is_some();
    is_a_path || is_a_name || (is_program_like(word) && is_defined())
}

/// Whether a word is unlike those of prose and code.
pub fn is_unusual(word: &str) -> bool {
    (word.len() >= 6 && word.bytes().any(|byte| byte.is_ascii_digit())) || is_random(word)
}

/// Whether a word has the mix of capitals and small letters of Base64, or of letters and digits of hexadecimal.
fn is_random(word: &str) -> bool {
    let share = |kind: fn(&u8) -> bool| word.bytes().filter(kind).count() * 5 >= word.len();
    let is_hexadecimal = share(u8::is_ascii_digit) && word.bytes().all(|byte| byte.is_ascii_alphanumeric());
    word.len() >= 16 && (is_hexadecimal || (share(u8::is_ascii_uppercase) && share(u8::is_ascii_lowercase)))
}

/// Whether a value lies in quotes that no shell will take off and parse again.
fn is_data(text: &str, value: Range<usize>, place: Place) -> bool {
    let content = &text[value.clone()];
    let is_variable = content.starts_with('$') && !content[1..].contains('$');
    if is_variable || content.contains(['\n', '`', '\\']) || content.contains("$(") || content.contains("${") {
        return false;
    }
    let Some((words, quote)) = open_command(&text[..value.start]) else { return false };
    let may_evaluate = text.len() > 8 * REACH || ["eval", "ssh", "sh -c"].iter().any(|word| text.contains(word));
    let is_assignment = |word: &&str| word.split_once('=').is_some_and(|(name, _)| name.bytes().all(is_word_byte));
    let takes_data = match (words.iter().find(|word| !is_assignment(word)), place) {
        (None, _) => !may_evaluate,
        // A line of a settings file: as a command, it would be named after the key.
        (Some(first), Place::Setting { key }) if text[key..].starts_with(first.trim_start_matches(['"', '\''])) => true,
        (Some(program), _) => TAKES_DATA.contains(program) && !may_evaluate,
    };
    takes_data && !content.contains(quote) && (quote == '\'' || !content.contains('$'))
}

/// The words so far of the command that `before` ends in, and the quote that is open there.
/// `None` if no quote is open, or if the text has anything that makes quotes hard to follow.
fn open_command(before: &str) -> Option<(Vec<&str>, char)> {
    if before.len() > REACH || ["<<", "$'", "$(", "${", "`"].iter().any(|sign| before.contains(sign)) {
        return None;
    }
    let (mut words, mut word_start, mut quote) = (Vec::new(), 0, None);
    let mut characters = before.char_indices();
    while let Some((index, character)) = characters.next() {
        match (quote, character) {
            (Some(open), _) if open == character => quote = None,
            (Some('"') | None, '\\') => _ = characters.next(),
            (Some(_), _) => {}
            (None, '"' | '\'') => quote = Some(character),

            (None, '#') if index == word_start => {
                word_start = characters.find(|(_, next)| *next == '\n')?.0 + 1;
                words.clear();
            }
            (None, ' ' | '\t') => {
                words.extend(Some(&before[word_start..index]).filter(|word| !word.is_empty()));
                word_start = index + 1;
            }
            (None, '\n' | ';' | '|' | '&' | '(' | ')') => {
                words.clear();
                word_start = index + 1;
            }
            (None, _) => {}
        }
    }
    words.push(&before[word_start..]);
    Some((words, quote?))
}
