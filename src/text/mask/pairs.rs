//! Secrets whose name is itself a piece of data: an XML tag, a call's first argument, or the `name` beside a `value`.
//!
//! A value must start on the line of what introduces it, since a shell would run the start of the next.

use std::ops::Range;

use super::value::{self, Place, skip_separator, skip_spaces};
use super::vocabulary::{is_name_label, is_value_label, names_header, names_secret, takes_secret};

/// The most that lies between the halves of a pair, or within a name or a tag.
const REACH: usize = 200;
/// The most that an element holds.
const ELEMENT_REACH: usize = 4096;
/// What is in the names of functions that take a setting's name and then its value.
const SETTERS: &[&str] = &["set", "put", "env", "header", "define", "insert"];

/// The halves seen so far of `name: API_KEY` and `value: x`, which come in either order.
#[derive(Default)]
pub struct Pair {
    name: Option<Range<usize>>,
    /// The label, and where its value starts.
    value: Option<(Range<usize>, usize)>,
}

impl Pair {
    /// Takes in the next word. If that completes the pair of a secret, returns its value's label and the secret.
    pub fn advance(&mut self, text: &str, gap: &str, word: Range<usize>) -> Option<(Range<usize>, Range<usize>)> {
        let label = &text[word.clone()];
        if label == "-" || gap.contains(['{', '}']) || gap.contains("/>") {
            *self = Self::default();
        }
        if is_name_label(label) {
            let start = after_label(text, word)?;
            let start = text.len() - text[start..].trim_start_matches(['\\', '"', '\'']).len();
            self.name = Some(start..start + text[start..].bytes().take(REACH).take_while(is_name_byte).count());
        } else if is_value_label(label) || (label == "string" && gap.ends_with('<')) {
            self.value = Some((word.clone(), after_label(text, word)?));
        }
        let (name, (label, start)) = self.name.clone().zip(self.value.clone())?;
        if name.start.abs_diff(start) > REACH {
            if name.start < start {
                self.name = None
            } else {
                self.value = None
            }
            return None;
        }
        *self = Self::default();
        let is_quoted = |start: usize| text[start..].starts_with(['\\', '"', '\'']);
        let ends_line =
            || text[start..].bytes().take(REACH).find(|byte| b"\n,;)".contains(byte)).is_none_or(|it| it == b'\n');
        let is_variable = !text[name.clone()].contains(char::is_lowercase);
        // In code a bare word is a variable or a type. Where the name needs no quotes, the value needs none either.
        let is_plain = !is_quoted(name.end) && (is_variable || ends_line());
        let is_argument = text[label.clone()].starts_with('-') || text[label.end..].starts_with('>');
        let place = match is_argument || (is_plain && !is_quoted(start)) {
            true => Place::Argument,
            false => Place::Setting { key: label.start },
        };
        Some((label, value_of(text, &text[name], start, place)?))
    }
}

/// Where the text starts that follows `label: `, `label=`, `--label ` or `<label>`.
fn after_label(text: &str, label: Range<usize>) -> Option<usize> {
    if text[..label.start].ends_with('<') && text[label.end..].starts_with('>') {
        Some(label.end + 1)
    } else if text[label.clone()].starts_with("--") && text[label.end..].starts_with(' ') {
        Some(skip_spaces(text, label.end)).filter(|start| !text[*start..].starts_with('-'))
    } else {
        skip_separator(text, label.end)
    }
}

/// The content of `<password>x</password>`. The closing tag tells it from `Option<Token>` and `login <password>`.
pub fn in_element(text: &str, name: Range<usize>) -> Option<Range<usize>> {
    text[..name_start(text, name.start)].strip_suffix('<').filter(|_| !text[..name.start].ends_with('/'))?;
    let rest = &text[name.end..text.floor_char_boundary(name.end + ELEMENT_REACH)];
    let tag_end = rest.bytes().take(REACH).position(|byte| b"<>\n".contains(&byte))?;
    let content = rest[tag_end..].strip_prefix('>').filter(|_| rest.starts_with(['>', ' ']))?;
    let content = content.strip_prefix("<![CDATA[").unwrap_or(content).trim_start_matches(' ');
    let closing = content[content.find(['<', '\n'])?..].strip_prefix("</")?;
    let closing = &closing[..closing.bytes().take(REACH).position(|byte| byte == b'>')?];
    let start = name.end + rest.len() - content.len();
    // To a shell it follows a `>`, so it must not pass for a file of settings.
    let is_value = closing.ends_with(&text[name.clone()]) && !content.starts_with('.');
    is_value.then(|| value_of(text, &text[name], start, Place::Argument))?
}

/// The second string of `setenv("API_KEY", "x")`, or of `"--password", "x"` in a list of arguments.
pub fn in_arguments(text: &str, name: Range<usize>) -> Option<Range<usize>> {
    let quote = ["\\\"", "\"", "'"].into_iter().find(|quote| text[name.end..].starts_with(quote))?;
    let comma = name.end + quote.len();
    let start = text[comma..].starts_with(',').then(|| skip_spaces(text, comma + 1))?;
    let content = text[start..].strip_prefix(quote).filter(|content| !content.starts_with('-'))?;
    let before = text[..name_start(text, name.start)].strip_suffix(quote)?;
    if text[name.clone()].starts_with('-') {
        return takes_secret(&text[name]).then(|| value::at(text, start, Place::Argument))?;
    }
    let callee = before.trim_end().strip_suffix(['(', '['])?;
    let callee = callee[name_start(callee, callee.len())..].rsplit('.').next()?.to_ascii_lowercase();
    let secret = value_of(text, &text[name], start, Place::Argument)?;
    // Any other pair of strings may well be a list of names, or a label and its text.
    let is_a_name =
        content.bytes().take(secret.len()).all(|byte| !byte.is_ascii_lowercase()) && text[secret.clone()].contains('_');
    let is_unusual = value::is_unusual(&text[secret.clone()]) && !is_a_name;
    (is_unusual || SETTERS.iter().any(|setter| callee.contains(setter))).then_some(secret)
}

fn value_of(text: &str, name: &str, start: usize, place: Place) -> Option<Range<usize>> {
    match names_header(name) {
        true => value::credentials(text, start, place),
        false => names_secret(name).then(|| value::at(text, start, place))?,
    }
}

/// A name may have several parts: `db.password`, `wsse:Password`, `/app/token`.
fn is_name_byte(byte: &u8) -> bool {
    super::is_word_byte(*byte) || b".:/".contains(byte)
}

/// Where the name starts that reaches up to `end`.
fn name_start(text: &str, end: usize) -> usize {
    end - text[..end].bytes().rev().take(REACH).take_while(is_name_byte).count()
}
