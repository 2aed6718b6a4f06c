//! Decides how much of a secret's value can be masked without covering anything that might run.
//!
//! The text may be a script, or an argument that another shell will parse again, so quotes prove little. A mask stops
//! at the first space or operator, unless the quotes are shown to hold plain data.

use std::ops::Range;

use super::script::{HOLE, is_variable_name};
use super::vocabulary::{TAKES_DATA, is_among, is_scheme, reads_commands};
use super::{MASK, is_word_byte, text_from};

const NOT_SECRETS: &[&str] =
    &["true", "false", "null", "none", "nil", "yes", "no", "on", "off", "0", "1", "str", "string"];
/// Quotes are followed only this far into a text, and a value is at most this long.
const REACH: usize = 8192;
/// A longer text is not searched whole for each of its values, as that would be slow.
const MAX_SEARCHED_TEXT: usize = 8 * REACH;
/// The names of programs are shorter than this.
const PROGRAM_NAME_LIMIT: usize = 20;
/// The shortest values that count: a plain word in YAML, a word with a digit, and a word of random characters.
const MIN_YAML_WORD: usize = 4;
const MIN_WORD_WITH_DIGIT: usize = 6;
const MIN_RANDOM_WORD: usize = 16;

/// The quotes around a string, with the escaped one that a string within a string has.
pub const QUOTES: [&str; 3] = ["\\\"", "\"", "'"];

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
    let quote = QUOTES.into_iter().find(|quote| text[start..].starts_with(quote));
    let inside = start + quote.map_or(0, str::len);
    let rest = text_from(text, inside, REACH);
    let stands_for_value = ["./", "~/", "{", "%", "*", MASK].iter().any(|sign| rest.starts_with(sign));
    if stands_for_value {
        return None;
    }
    let inert = inert_start(rest);
    let after = &rest[inert.len()..];
    let is_path = inert.contains("../") || (inert.starts_with('/') && !is_random(inert));
    if is_path || is_among(NOT_SECRETS, inert) {
        return None;
    }
    let is_call = after.starts_with('(');
    let is_lookup = inert.ends_with('[') && after.starts_with(['"', '\'']);
    let is_code = is_call || is_lookup;
    let is_secret = match (place, quote) {
        (Place::Prose, _) => is_random(inert),
        (_, Some(quote)) => {
            if let Some(length) = rest.find(quote)
                && length > inert.len()
                && is_data(text, inside..inside + length, place)
            {
                return Some(inside..inside + length);
            }
            !inert.is_empty()
        }
        (Place::Argument, None) => !inert.is_empty() && !is_code,
        (Place::Setting { key }, None) => {
            !is_code && (is_unusual(inert) || is_yaml_line(&text[..key], &text[key..start], inert, after))
        }
    };
    is_secret.then_some(inside..inside + inert.len())
}

/// As [`at`], for the value of an `Authorization` header, whose scheme is left showing.
pub fn credentials(text: &str, start: usize, place: Place) -> Option<Range<usize>> {
    let rest = text[start..].trim_start_matches(['\\', '"', '\'']);
    let scheme_length = rest.bytes().take_while(u8::is_ascii_alphabetic).count();
    let (scheme, after_scheme) = rest.split_at(scheme_length);
    if is_scheme(scheme)
        && let Some(credentials) = after_scheme.strip_prefix(' ')
    {
        return at(text, text.len() - credentials.len(), Place::Argument);
    }
    at(text, start, place)
}

/// Where the value starts, after a key's closing quote and a `:`, `=`, `:=` or `=>`.
pub fn skip_separator(text: &str, name_end: usize) -> Option<usize> {
    let rest = text[name_end..].trim_start_matches(['\\', '"', '\'', ']']).trim_start_matches(' ');
    let rest = [":=", "=>", ":", "="].into_iter().find_map(|separator| rest.strip_prefix(separator))?;
    // A declaration has its type first: `key: &str = "…"`.
    let is_in_type = |character: char| character.is_ascii_alphanumeric() || "_&<>[] ".contains(character);
    let typed = rest.trim_start_matches(is_in_type).strip_prefix("= ").filter(|value| value.starts_with(['"', '\'']));
    let rest = typed.unwrap_or(rest);
    // In code, `::` and `==` give no value.
    if rest.starts_with([':', '=']) {
        return None;
    }
    Some(skip_spaces(text, text.len() - rest.len()))
}

pub fn skip_spaces(text: &str, from: usize) -> usize {
    text.len() - text[from..].trim_start_matches(' ').len()
}

/// The part to mask of a value whose end is known, such as the password in a URL.
pub fn within_argument(text: &str, value: Range<usize>) -> Option<Range<usize>> {
    let content = &text[value.clone()];
    let is_reference = content.starts_with(['$', '{']) || content.starts_with(MASK);
    if is_reference {
        return None;
    }
    let inert = inert_start(content);
    if inert.len() < content.len() && is_data(text, value.clone(), Place::Argument) {
        return Some(value);
    }
    if inert.is_empty() {
        return None;
    }
    Some(value.start..value.start + inert.len())
}

/// The content of a text that is one quoted string and nothing more.
pub fn inside_quotes(text: &str, quote: char) -> Option<&str> {
    let inside = text.strip_prefix(quote)?.strip_suffix(quote)?;
    if inside.contains(quote) { None } else { Some(inside) }
}

/// The start of a text, up to the first character that could end a word, make several or start a command.
pub fn inert_start(text: &str) -> &str {
    let end = text.find(|character| !is_inert(character)).unwrap_or(text.len());
    text[..end].trim_end_matches(']')
}

/// Whether a character can neither end a word nor start a command.
pub fn is_inert(character: char) -> bool {
    character.is_alphanumeric() || "-_.+/=:@%^*!?#~[]".contains(character)
}

/// `password: hunter` on a line of its own, but not `password: String` or `token: self.token`.
fn is_yaml_line(before: &str, key_and_separator: &str, value: &str, after: &str) -> bool {
    let starts_line = before.trim_end_matches([' ', '-']).chars().next_back().is_none_or(|last| last == '\n');
    let ends_line = after.chars().next().is_none_or(|next| matches!(next, '\r' | '\n'));
    let is_word = value.len() >= MIN_YAML_WORD && !value.contains(['.', '[']) && !value.starts_with(char::is_uppercase);
    starts_line && ends_line && is_word && key_and_separator.contains(':')
}

/// Whether a whole value only stands for a secret, or is too plain to be one: `$NAME`, `{{ name }}`, a path, `true`.
pub fn is_placeholder(value: &str) -> bool {
    let is_variable =
        value.strip_prefix('$').is_some_and(|name| is_variable_name(name) || name.starts_with(['{', '(']));
    let is_braced_template = value.starts_with('{') && value.ends_with('}') && !value.contains('"');
    // `%s`, `%NAME%` and `%(name)s`.
    let is_percent_template =
        value.starts_with('%') && (value.len() == 2 || value.ends_with('%') || value.starts_with("%("));
    let is_template = is_braced_template || is_percent_template;
    let is_absolute = value.starts_with('/') && !is_random(value);
    let is_path = is_absolute || value.starts_with("./") || value.starts_with("~/") || value.contains("../");
    let is_plain = !value.contains(char::is_alphanumeric) || is_among(NOT_SECRETS, value);
    is_variable || is_template || is_path || is_plain || value.starts_with(HOLE)
}

/// Whether a word is spelt as the names of programs are.
pub fn is_program_like(word: &str) -> bool {
    let is_usual = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"._-/".contains(&byte);
    word.len() < PROGRAM_NAME_LIMIT && word.bytes().all(is_usual)
}

/// Whether a word that a shell would run with no arguments may name a program, or something that `text` defines.
/// Few programs have a digit in their name, and most passwords do.
pub fn may_be_a_program(word: &str, text: &str) -> bool {
    let is_a_path = word.contains('/') && !is_random(word);
    if is_a_path {
        return true;
    }
    if !is_program_like(word) {
        return false;
    }
    let is_a_name = !is_unusual(word) || word.contains('.') || reads_commands(word);
    let is_repeated = || text.len() <= MAX_SEARCHED_TEXT && text.matches(word).nth(1).is_some();
    is_a_name || is_repeated()
}

/// Whether a word is unlike those of prose and code.
pub fn is_unusual(word: &str) -> bool {
    let has_digit = word.bytes().any(|byte| byte.is_ascii_digit());
    (word.len() >= MIN_WORD_WITH_DIGIT && has_digit) || is_random(word)
}

/// Whether a word has the mix of capitals and small letters of Base64, or of letters and digits of hexadecimal.
fn is_random(word: &str) -> bool {
    if word.len() < MIN_RANDOM_WORD {
        return false;
    }
    let has_a_fifth = |kind: fn(&u8) -> bool| word.bytes().filter(kind).count() * 5 >= word.len();
    let is_like_hexadecimal = has_a_fifth(u8::is_ascii_digit) && word.bytes().all(|byte| byte.is_ascii_alphanumeric());
    is_like_hexadecimal || (has_a_fifth(u8::is_ascii_uppercase) && has_a_fifth(u8::is_ascii_lowercase))
}

/// Whether a value lies in quotes that no shell will take off and parse again.
fn is_data(text: &str, value: Range<usize>, place: Place) -> bool {
    let content = &text[value.clone()];
    let is_variable = content.starts_with('$') && !content[1..].contains('$');
    let may_expand = content.contains(['\n', '`', '\\']) || content.contains("$(") || content.contains("${");
    if is_variable || may_expand {
        return false;
    }
    let Some(OpenCommand { words, quote }) = open_command(&text[..value.start]) else { return false };
    let may_evaluate =
        text.len() > MAX_SEARCHED_TEXT || ["eval", "ssh", "sh -c"].iter().any(|word| text.contains(word));
    let program = words.iter().find(|word| !is_assignment(word));
    let takes_data = match (program, place) {
        (None, _) => !may_evaluate,
        // A line of a settings file: as a command, it would be named after the key.
        (Some(first), Place::Setting { key }) if text[key..].starts_with(first.trim_start_matches(['"', '\''])) => true,
        (Some(program), _) => TAKES_DATA.contains(program) && !may_evaluate,
    };
    let stays_in_quotes = !content.contains(quote);
    let is_literal = quote == '\'' || !content.contains('$');
    takes_data && stays_in_quotes && is_literal
}

fn is_assignment(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, _)| name.bytes().all(is_word_byte))
}

/// A command that is cut off inside quotes.
struct OpenCommand<'a> {
    /// Its words so far.
    words: Vec<&'a str>,
    /// The quote that is open.
    quote: char,
}

/// The command that `before` ends in.
/// `None` if no quote is open, or if the text has anything that makes quotes hard to follow.
fn open_command(before: &str) -> Option<OpenCommand<'_>> {
    if before.len() > REACH || ["<<", "$'", "$(", "${", "`"].iter().any(|sign| before.contains(sign)) {
        return None;
    }
    let mut words = Vec::new();
    let mut word_start = 0;
    let mut quote = None;
    let mut characters = before.char_indices();
    while let Some((index, character)) = characters.next() {
        match (quote, character) {
            (Some(open), _) if open == character => quote = None,
            (Some('"') | None, '\\') => _ = characters.next(),
            (Some(_), _) => {}
            (None, '"' | '\'') => quote = Some(character),
            (None, '#') if index == word_start => {
                let (comment_end, _) = characters.find(|(_, next)| *next == '\n')?;
                word_start = comment_end + 1;
                words.clear();
            }
            (None, ' ' | '\t') => {
                let word = &before[word_start..index];
                if !word.is_empty() {
                    words.push(word);
                }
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
    Some(OpenCommand { words, quote: quote? })
}
