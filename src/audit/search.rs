//! What a search means, and the tokens under which the index files a call.
//!
//! A term matches from the start of a word. Every start of every word is a token of its own, since FTS5 answers a
//! prefix query by merging all its matches, and so would slow down as the history grows.

use std::collections::BTreeSet;
use std::fmt::Write;

/// The lengths of word starts that are indexed. A term is looked up by the longest that it has.
const START_LENGTHS: [usize; 11] = [1, 2, 3, 4, 5, 6, 7, 8, 12, 16, 24];
const LONGEST_START: usize = START_LENGTHS[START_LENGTHS.len() - 1];

/// Whether a character is of a script that is written without spaces, where each character is taken for a word.
fn stands_alone(character: char) -> bool {
    matches!(character, '\u{e00}'..='\u{eff}' | '\u{2e80}'..='\u{d7ff}' | '\u{20000}'..='\u{3ffff}')
}

fn continues_word(before: char, character: char) -> bool {
    let joins_others = |character: char| character.is_alphanumeric() && !stands_alone(character);
    joins_others(before) && joins_others(character)
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|character: char| !character.is_alphanumeric());
        let first = rest.chars().next()?;
        let next_break = rest.char_indices().skip(1).find(|(_, next)| !continues_word(first, *next));
        let end = next_break.map_or(rest.len(), |(index, _)| index);
        let word = &rest[..end];
        rest = &rest[end..];
        Some(word)
    })
}

/// The indexed starts of a word, shortest first.
fn starts(word: &str) -> impl Iterator<Item = &str> {
    let ends = word.char_indices().map(|(index, character)| index + character.len_utf8());
    let indexed_ends = ends.zip(1..=LONGEST_START).filter(|(_, length)| START_LENGTHS.contains(length));
    indexed_ends.map(|(end, _)| &word[..end])
}

/// Puts a text in lower case character by character, so that the start of a word folds as the whole word does.
pub fn fold_case(text: &str) -> String {
    if text.is_ascii() { text.to_ascii_lowercase() } else { text.chars().flat_map(char::to_lowercase).collect() }
}

/// The tokens of a text, each followed by a space.
pub fn text_tokens(text: &str) -> String {
    let text = fold_case(text);
    let mut words: Vec<_> = words(&text).collect();
    words.sort_unstable();
    words.dedup();
    let mut tokens = String::new();
    for start in words.into_iter().flat_map(starts) {
        tokens.push_str(start);
        tokens.push(' ');
    }
    for token in sign_tokens(&text) {
        tokens.push_str(&token);
        tokens.push(' ');
    }
    tokens
}

/// A token for each sign, so that a search for `>>` has the index's help too.
fn sign_tokens(text: &str) -> impl Iterator<Item = String> {
    let is_sign = |character: &char| !character.is_alphanumeric() && !character.is_whitespace();
    let signs: BTreeSet<_> = text.chars().filter(is_sign).collect();
    signs.into_iter().map(|sign| format!("¶{:x}", u32::from(sign)))
}

/// The token for a column's value. No word holds its first character.
pub fn value_token(column: &str, value: &str) -> String {
    let mut token = format!("§{column}");
    for byte in value.bytes() {
        match byte.to_ascii_lowercase() {
            plain @ (b'a'..=b'z' | b'0'..=b'9') => token.push(plain.into()),
            other => _ = write!(token, "{other:02x}"),
        }
    }
    token
}

/// Terms that must all be found, in any order and any letter case.
pub struct Search {
    terms: Vec<String>,
}

impl Search {
    pub fn new(text: &str) -> Self {
        Self { terms: text.split_whitespace().map(fold_case).collect() }
    }

    pub fn is_empty(&self) -> bool {
        self.terms.is_empty()
    }

    /// Tokens that every matching call has.
    pub fn tokens(&self) -> impl Iterator<Item = String> {
        let words = self.terms.iter().flat_map(|term| words(term));
        let longest_starts = words.filter_map(|word| starts(word).last());
        let signs = self.terms.iter().flat_map(|term| sign_tokens(term));
        longest_starts.map(str::to_owned).chain(signs)
    }

    pub fn matches(&self, text: &str) -> bool {
        let text = fold_case(text);
        self.terms.iter().all(|term| has_at_word_start(&text, term))
    }
}

fn has_at_word_start(text: &str, term: &str) -> bool {
    let starts_word = |index: usize| match (text[..index].chars().next_back(), term.chars().next()) {
        (Some(before), Some(first)) => !continues_word(before, first),
        _ => true,
    };
    // Every position is tried, because matches may overlap and only a later one may start a word.
    text.char_indices().any(|(index, _)| text[index..].starts_with(term) && starts_word(index))
}
