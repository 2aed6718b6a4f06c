//! Masks tokens, passwords and keys in text that is stored or sent away.
//!
//! Only literal values are masked. A mask never covers anything that a shell could run, so it cannot hide a command.

mod command;
mod json;
mod named;
mod pairs;
mod shapes;
#[cfg(test)]
mod tests;
mod value;
mod vocabulary;

use std::borrow::Cow;
use std::ops::Range;

pub use self::json::{mask_field, mask_json, named_fields, named_items};

pub const MASK: &str = "‹masked›";

pub fn mask(text: &str) -> Cow<'_, str> {
    let secrets = secrets(text);
    if secrets.is_empty() {
        return Cow::Borrowed(text);
    }
    let (mut masked, mut done) = (String::with_capacity(text.len()), 0);
    for secret in secrets {
        masked.extend([&text[done..secret.start], MASK]);
        done = secret.end;
    }
    Cow::Owned(masked + &text[done..])
}

/// Where the secrets are, in order and with no two touching.
pub fn secrets(text: &str) -> Vec<Range<usize>> {
    let mut secrets: Vec<Range<usize>> = Vec::new();
    let mut names = named::Scanner::new(text);
    for word in words(text) {
        if !secrets.last().is_some_and(|secret| secret.start <= word.start && word.end <= secret.end) {
            secrets.extend(shapes::in_word(text, word.clone()));
            secrets.extend(names.secrets_at(word).into_iter().flatten());
        }
    }
    secrets.extend(shapes::url_passwords(text));
    secrets.extend(shapes::private_keys(text));
    secrets.sort_unstable_by_key(|secret| secret.start);
    secrets.dedup_by(|next, kept| {
        let touches = next.start <= kept.end;
        if touches {
            kept.end = kept.end.max(next.end);
        }
        touches
    });
    secrets
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-')
}

/// Each run of letters, digits, `_` and `-`.
fn words(text: &str) -> impl Iterator<Item = Range<usize>> {
    let (bytes, mut end) = (text.as_bytes(), 0);
    std::iter::from_fn(move || {
        let start = end + bytes[end..].iter().position(|byte| is_word_byte(*byte))?;
        end = start + bytes[start..].iter().take_while(|byte| is_word_byte(**byte)).count();
        Some(start..end)
    })
}
