//! Secrets whose name is itself a piece of data: an XML tag, a call's first argument, or the `name` beside a `value`.
//!
//! A value must start on the line of what introduces it, since a shell would run the start of the next.

use std::ops::Range;

use super::value::{self, Place, QUOTES, skip_separator, skip_spaces};
use super::vocabulary::{is_name_label, is_value_label, names_header, names_secret, takes_secret};
use super::{is_word_byte, text_from};

/// The most that lies between the halves of a pair, or within a name or a tag.
const REACH: usize = 200;
/// The most that an element holds.
const ELEMENT_REACH: usize = 4096;
/// What is in the names of functions that take a setting's name and then its value.
const SETTERS: &[&str] = &["set", "put", "env", "header", "define", "insert"];

/// A secret, with the word that showed it to be one.
pub struct Labelled {
    pub label: Range<usize>,
    pub secret: Range<usize>,
}

/// The halves seen so far of `name: API_KEY` and `value: x`, which come in either order.
#[derive(Default)]
pub struct Pair {
    name: Option<Range<usize>>,
    value: Option<PairValue>,
}

#[derive(Clone)]
struct PairValue {
    /// The word `value`, or one like it.
    label: Range<usize>,
    start: usize,
}

impl Pair {
    /// Takes in the next word. If that completes the pair of a secret, returns the secret with its value's label.
    pub fn advance(&mut self, text: &str, gap: &str, word: Range<usize>) -> Option<Labelled> {
        let label = &text[word.clone()];
        let starts_new_item = label == "-" || gap.contains(['{', '}']) || gap.contains("/>");
        if starts_new_item {
            *self = Self::default();
        }
        let is_plist_string = label == "string" && gap.ends_with('<');
        if is_name_label(label) {
            self.name = Some(name_after_label(text, word)?);
        } else if is_value_label(label) || is_plist_string {
            let start = after_label(text, word.clone())?;
            self.value = Some(PairValue { label: word, start });
        }
        let (name, value) = self.take_halves()?;
        let place = place_of_value(text, name.clone(), &value);
        let secret = value_of(text, &text[name], value.start, place)?;
        Some(Labelled { label: value.label, secret })
    }

    /// Takes both halves if they are close enough to belong together. If they are not, it forgets the earlier one.
    fn take_halves(&mut self) -> Option<(Range<usize>, PairValue)> {
        let name = self.name.clone()?;
        let value = self.value.clone()?;
        if name.start.abs_diff(value.start) <= REACH {
            *self = Self::default();
            return Some((name, value));
        }
        if name.start < value.start {
            self.name = None;
        } else {
            self.value = None;
        }
        None
    }
}

fn name_after_label(text: &str, label: Range<usize>) -> Option<Range<usize>> {
    let quoted_start = after_label(text, label)?;
    let rest = text[quoted_start..].trim_start_matches(['\\', '"', '\'']);
    let start = text.len() - rest.len();
    let length = rest.bytes().take(REACH).take_while(is_name_byte).count();
    Some(start..start + length)
}

fn place_of_value(text: &str, name: Range<usize>, value: &PairValue) -> Place {
    let is_flag = text[value.label.clone()].starts_with('-');
    let is_tag = text[value.label.end..].starts_with('>');
    if is_flag || is_tag {
        return Place::Argument;
    }
    // In code a bare word is a variable or a type. Where the name needs no quotes, the value needs none either.
    let has_quote_at = |index: usize| text[index..].starts_with(['\\', '"', '\'']);
    let are_both_bare = !has_quote_at(name.end) && !has_quote_at(value.start);
    let is_variable = !text[name].contains(char::is_lowercase);
    if are_both_bare && (is_variable || reaches_line_end(&text[value.start..])) {
        return Place::Argument;
    }
    Place::Setting { key: value.label.start }
}

/// Whether the line ends before any of the signs that follow a value in code.
fn reaches_line_end(rest: &str) -> bool {
    let ending = rest.bytes().take(REACH).find(|byte| b"\n,;)".contains(byte));
    matches!(ending, None | Some(b'\n'))
}

/// Where the text starts that follows `label: `, `label=`, `--label ` or `<label>`.
fn after_label(text: &str, label: Range<usize>) -> Option<usize> {
    let after = &text[label.end..];
    let is_tag = text[..label.start].ends_with('<') && after.starts_with('>');
    if is_tag {
        return Some(label.end + 1);
    }
    if text[label.clone()].starts_with("--") && after.starts_with(' ') {
        let start = skip_spaces(text, label.end);
        let is_next_flag = text[start..].starts_with('-');
        return if is_next_flag { None } else { Some(start) };
    }
    skip_separator(text, label.end)
}

/// The content of `<password>x</password>`. The closing tag tells it from `Option<Token>` and `login <password>`.
pub fn in_element(text: &str, name: Range<usize>) -> Option<Range<usize>> {
    let starts_tag = text[..name_start(text, name.start)].ends_with('<');
    let is_closing_tag = text[..name.start].ends_with('/');
    if !starts_tag || is_closing_tag {
        return None;
    }
    let rest = text_from(text, name.end, ELEMENT_REACH);
    let content = after_opening_tag(rest)?;
    let is_closed = closing_tag(content)?.ends_with(&text[name.clone()]);
    // A shell would take the content for the file after a `>`, and a mask must not hide one such as `.bashrc`.
    if !is_closed || content.starts_with('.') {
        return None;
    }
    let start = name.end + rest.len() - content.len();
    value_of(text, &text[name], start, Place::Argument)
}

/// The text from where an element's content starts, given what follows the name in its opening tag.
fn after_opening_tag(after_name: &str) -> Option<&str> {
    if !after_name.starts_with(['>', ' ']) {
        return None;
    }
    let tag_end = after_name.bytes().take(REACH).position(|byte| b"<>\n".contains(&byte))?;
    let content = after_name[tag_end..].strip_prefix('>')?;
    let content = content.strip_prefix("<![CDATA[").unwrap_or(content);
    Some(content.trim_start_matches(' '))
}

/// The name in the next tag, if that is a closing one on the same line.
fn closing_tag(content: &str) -> Option<&str> {
    let content_end = content.find(['<', '\n'])?;
    let tag = content[content_end..].strip_prefix("</")?;
    let length = tag.bytes().take(REACH).position(|byte| byte == b'>')?;
    Some(&tag[..length])
}

/// The second string of `setenv("API_KEY", "x")`, or of `"--password", "x"` in a list of arguments.
pub fn in_arguments(text: &str, name: Range<usize>) -> Option<Range<usize>> {
    let quote = QUOTES.into_iter().find(|quote| text[name.end..].starts_with(quote))?;
    let comma = name.end + quote.len();
    if !text[comma..].starts_with(',') {
        return None;
    }
    let start = skip_spaces(text, comma + 1);
    let content = text[start..].strip_prefix(quote)?;
    if content.starts_with('-') {
        return None;
    }
    let before = text[..name_start(text, name.start)].strip_suffix(quote)?;
    let name = &text[name];
    if name.starts_with('-') {
        return if takes_secret(name) { value::at(text, start, Place::Argument) } else { None };
    }
    let callee = callee(before)?;
    let secret = value_of(text, name, start, Place::Argument)?;
    // Any other pair of strings may well be a list of names, or a label and its text.
    let is_upper_case = content.bytes().take(secret.len()).all(|byte| !byte.is_ascii_lowercase());
    let is_a_name = is_upper_case && text[secret.clone()].contains('_');
    let is_unusual = value::is_unusual(&text[secret.clone()]) && !is_a_name;
    let is_setter = SETTERS.iter().any(|setter| callee.contains(setter));
    (is_unusual || is_setter).then_some(secret)
}

/// The name, in lower case, before the bracket that a text ends with: `setenv` for `os.Setenv(`.
fn callee(before: &str) -> Option<String> {
    let before_bracket = before.trim_end().strip_suffix(['(', '['])?;
    let path = &before_bracket[name_start(before_bracket, before_bracket.len())..];
    let last_part = path.rsplit('.').next()?;
    Some(last_part.to_ascii_lowercase())
}

/// The part to mask of the value at `start`, if `name` is that of a secret.
fn value_of(text: &str, name: &str, start: usize, place: Place) -> Option<Range<usize>> {
    if names_header(name) {
        value::credentials(text, start, place)
    } else if names_secret(name) {
        value::at(text, start, place)
    } else {
        None
    }
}

/// A name may have several parts: `db.password`, `wsse:Password`, `/app/token`.
fn is_name_byte(byte: &u8) -> bool {
    is_word_byte(*byte) || b".:/".contains(byte)
}

/// Where the name starts that reaches up to `end`.
fn name_start(text: &str, end: usize) -> usize {
    end - text[..end].bytes().rev().take(REACH).take_while(is_name_byte).count()
}
