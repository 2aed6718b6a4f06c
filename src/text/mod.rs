//! Makes text from agents and users safe to show: nothing in it moves the cursor, hides or is cut without a sign.

pub mod mask;
mod named;
pub mod path;

use std::borrow::Cow;
use std::fmt::Write;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

pub use self::named::Named;

/// Bounds the work of [`clip`] on a huge input. The margin is for combining marks, which take no column.
const MAX_BYTES_A_COLUMN: usize = 16;

/// Whether a character would act on a terminal, take no room, or pass for a plain space.
fn is_hidden(character: char) -> bool {
    character.is_control()
        || (character.is_whitespace() && character != ' ')
        || matches!(character,
            '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}'
            | '\u{180b}'..='\u{180f}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}'
            | '\u{2800}' | '\u{3164}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' | '\u{ffa0}' | '\u{fff0}'..='\u{fffb}'
            | '\u{1bca0}'..='\u{1bca3}' | '\u{1d173}'..='\u{1d17a}' | '\u{e0000}'..='\u{e0fff}')
}

/// One line in which every control or invisible character, newlines too, has a visible stand-in.
pub fn visible(text: &str) -> Cow<'_, str> {
    if !text.chars().any(is_hidden) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\n' => shown.push('↵'),
            '\t' => shown.push('⇥'),
            hidden if is_hidden(hidden) => _ = write!(shown, "‹U+{:04X}›", u32::from(hidden)),
            plain => shown.push(plain),
        }
    }
    Cow::Owned(shown)
}

/// For an agent's own words that go back to it in a prompt. It would read whatever file follows an `@` there, without a
/// call that cube could stop.
pub fn without_mentions(text: &str) -> String {
    text.replace('@', "＠")
}

/// As [`visible`], but lines stay lines.
pub fn visible_lines(text: &str) -> String {
    text.split('\n').map(visible).collect::<Vec<_>>().join("\n")
}

/// A [`visible`] line of at most `columns`, ending in `…` if anything was left out.
pub fn clip(text: &str, columns: usize) -> String {
    let most_bytes = columns.saturating_mul(MAX_BYTES_A_COLUMN);
    let head = &text[..text.ceil_char_boundary(most_bytes)];
    let shown = visible(head);
    if head.len() == text.len() && shown.width() <= columns {
        return shown.into_owned();
    }
    if columns == 0 {
        return String::new();
    }
    let end = fitting(&shown, columns - 1);
    format!("{}…", &shown[..end])
}

/// As [`clip`], but keeps the end, which says most about a path.
pub fn clip_start(text: &str, columns: usize) -> String {
    let backwards: String = visible(text).chars().rev().collect();
    clip(&backwards, columns).chars().rev().collect()
}

/// [`visible`] rows of at most `columns` that together hold every character of the text.
pub fn wrap(text: &str, columns: usize) -> Vec<String> {
    let mut rows = Vec::new();
    for line in text.split('\n') {
        let line = visible(line);
        let mut rest = line.as_ref();
        loop {
            let end = end_of_row(rest, columns);
            rows.push(rest[..end].to_owned());
            rest = &rest[end..];
            if rest.is_empty() {
                break;
            }
        }
    }
    rows
}

/// Where the first row ends: after its last space, unless that would leave half of the row empty.
fn end_of_row(text: &str, columns: usize) -> usize {
    // A row takes at least one character, or the text would never run out.
    let end = fitting(text, columns).max(text.ceil_char_boundary(1));
    if end == text.len() {
        return end;
    }
    match text[..end].rfind(' ') {
        Some(space) if space > end / 2 => space + 1,
        _ => end,
    }
}

/// The length in bytes of the longest start of `text` that fits in `columns`.
fn fitting(text: &str, columns: usize) -> usize {
    let mut used = 0;
    for (start, character) in text.char_indices() {
        used += character.width().unwrap_or(0);
        if used > columns {
            return start;
        }
    }
    text.len()
}

/// "1 file", "2 files".
pub fn count(number: usize, noun: &str) -> String {
    let ending = if number == 1 { "" } else { "s" };
    format!("{number} {noun}{ending}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hidden_characters_get_stand_ins() {
        assert_eq!(visible("ls\x1b[2K\r\u{202e}a\u{a0}b\n"), "ls‹U+001B›[2K‹U+000D›‹U+202E›a‹U+00A0›b↵");
        assert_eq!(visible("naïve 日本"), "naïve 日本");
    }

    #[test]
    fn a_cut_is_always_marked() {
        assert_eq!(clip("日本語です", 6), "日本…");
        assert_eq!(clip("short", 5), "short");
        assert!(clip(&format!("a{}; rm x", "\u{301}".repeat(500)), 20).ends_with('…'));
        assert_eq!(clip_start("/one/two/three", 8), "…o/three");
    }

    #[test]
    fn wrapping_keeps_every_character() {
        let text = "echo 日本語 and   some more words";
        for columns in 0..12 {
            assert_eq!(wrap(text, columns).concat(), text);
        }
        assert_eq!(wrap("a\n\nb", 5), ["a", "", "b"]);
    }
}
