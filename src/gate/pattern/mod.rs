//! The patterns that rules are made of.

mod arguments;
mod command;
mod field;
mod path;

pub use self::arguments::{has_barred_word, has_only_flags, stays_within};
pub use self::command::{CommandPattern, Fit, FurtherWords, may_split, spelling};
pub use self::field::FieldPattern;
pub use self::path::PathPattern;

/// Which way a pattern errs: one that lets calls through is read narrowly, and one that stops them widely.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stance {
    Loosen,
    Tighten,
}

/// Whether the whole text fits a pattern in which `*` stands for anything, and nothing else is special.
pub fn wildcard(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let Some(after_start) = text.strip_prefix(start) else { return false };
    let Some(mut unmatched) = after_start.strip_suffix(end) else { return false };
    for piece in middle.split('*') {
        let Some(found) = unmatched.find(piece) else { return false };
        unmatched = &unmatched[found + piece.len()..];
    }
    true
}

pub fn wildcard_in_any_case(pattern: &str, text: &str) -> bool {
    if pattern.contains('*') {
        wildcard(&pattern.to_ascii_lowercase(), &text.to_ascii_lowercase())
    } else {
        pattern.eq_ignore_ascii_case(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_stands_for_anything_and_pieces_do_not_overlap() {
        for (pattern, text) in [("a*", "a"), ("*-pro", "o3-pro"), ("a*b*c", "a-b-b-c"), ("*", ""), ("[a]?", "[a]?")] {
            assert!(wildcard(pattern, text), "{pattern} {text}");
        }
        for (pattern, text) in [("ab*ba", "aba"), ("a*b*c", "a-c"), ("a", "ab"), ("*b*a*", "ab")] {
            assert!(!wildcard(pattern, text), "{pattern} {text}");
        }
    }
}
