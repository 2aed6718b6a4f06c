//! Masks tokens, passwords and keys in text that is stored or sent away.
//!
//! Only literal values are masked. A mask never covers anything that a shell could run, so it cannot hide a command.
//!
//! `named` and `shapes` scan any text word by word. `arguments` reads it as a `script`, and so knows where a quoted
//! value ends. `shell::redact` builds on these to mask a whole call.

pub mod arguments;
mod command_context;
mod echoes;
mod json;
mod named;
pub mod next_line;
mod pairs;
mod recipes;
pub mod script;
mod shapes;
#[cfg(test)]
mod tests;
pub mod value;
pub mod vocabulary;

use std::borrow::Cow;
use std::ops::Range;

pub use self::echoes::Echoes;
pub use self::json::{mask_field, mask_json, named_fields, named_items};
use self::next_line::TextKind;
use self::script::Script;

pub const MASK: &str = "‹masked›";

/// Masks what the text alone shows to be secret.
/// For a call, `shell::redact::mask_call` also knows which files are secret.
pub fn mask(text: &str) -> Cow<'_, str> {
    let secrets = secrets(text);
    if secrets.is_empty() { Cow::Borrowed(text) } else { Cow::Owned(cover(text, &secrets)) }
}

/// Where the secrets are, in order and with no two touching.
pub fn secrets(text: &str) -> Vec<Range<usize>> {
    let mut secrets: Vec<Range<usize>> = Vec::new();
    let mut names = named::Scanner::new(text);
    for word in words(text) {
        let is_covered = secrets.last().is_some_and(|secret| secret.start <= word.start && word.end <= secret.end);
        if is_covered {
            continue;
        }
        secrets.extend(shapes::in_word(text, word.clone()));
        secrets.extend(names.secrets_at(word).into_iter().flatten());
    }
    secrets.extend(shapes::url_passwords(text));
    secrets.extend(shapes::private_keys(text));
    secrets.extend(next_line::secrets(text, TextKind::MayRun));
    secrets.extend(arguments::secrets(&Script::read(text)));
    merged(text, secrets)
}

/// Puts the secrets in order, joins those that touch, and drops those that are masks already.
pub fn merged(text: &str, mut secrets: Vec<Range<usize>>) -> Vec<Range<usize>> {
    secrets.sort_unstable_by_key(|secret| secret.start);
    secrets.dedup_by(|next, kept| {
        let touches = next.start <= kept.end;
        if touches {
            kept.end = kept.end.max(next.end);
        }
        touches
    });
    secrets.retain(|secret| !secret.is_empty() && text[secret.clone()] != *MASK);
    secrets
}

/// Replaces each secret with [`MASK`]. The secrets must be in order and must not overlap.
pub fn cover(text: &str, secrets: &[Range<usize>]) -> String {
    let mut masked = String::with_capacity(text.len());
    let mut done = 0;
    for secret in secrets {
        masked.push_str(&text[done..secret.start]);
        masked.push_str(MASK);
        done = secret.end;
    }
    masked.push_str(&text[done..]);
    masked
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-')
}

/// The range moved right by `offset`: from a place in a piece of text to a place in the whole.
pub fn shifted(range: Range<usize>, offset: usize) -> Range<usize> {
    offset + range.start..offset + range.end
}

/// Up to `limit` bytes of the text that end at `end`.
fn text_before(text: &str, end: usize, limit: usize) -> &str {
    &text[text.ceil_char_boundary(end.saturating_sub(limit))..end]
}

/// Up to `limit` bytes of the text that start at `start`.
fn text_from(text: &str, start: usize, limit: usize) -> &str {
    &text[start..text.floor_char_boundary(start + limit)]
}

/// Each run of letters, digits, `_` and `-`.
pub fn words(text: &str) -> impl Iterator<Item = Range<usize>> {
    let bytes = text.as_bytes();
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + bytes[end..].iter().position(|byte| is_word_byte(*byte))?;
        end = start + bytes[start..].iter().take_while(|byte| is_word_byte(**byte)).count();
        Some(start..end)
    })
}
