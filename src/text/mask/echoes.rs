//! Masks a call's secrets where they are repeated without the name or flag that showed them to be secret: in a part,
//! a reason or a reply.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::MASK;

/// A shorter value is as likely to be a word of the sentence.
const SHORTEST_VALUE: usize = 4;
/// Each value costs a pass over the text, so only the longest ones are looked for whole.
const MOST_VALUES: usize = 64;

/// What to look for in a text that may repeat some secrets: each of them whole, and the words that they are made of.
#[derive(Debug, Default, PartialEq)]
pub struct Echoes {
    values: Vec<String>,
    words: HashSet<String>,
}

impl Echoes {
    /// `shown` is the call as it reads once masked. What still shows there is left alone, as it may be a command.
    pub fn of(secrets: &[&str], shown: &str) -> Self {
        if secrets.is_empty() {
            return Self::default();
        }
        let mut values: Vec<&str> = secrets.iter().map(|value| value.trim_matches(['"', '\'', ','])).collect();
        values.retain(|value| value.len() >= SHORTEST_VALUE);
        values.sort_unstable_by_key(|value| (Reverse(value.len()), *value));
        values.dedup();
        values.truncate(MOST_VALUES);
        values.retain(|value| !shown.contains(value));

        let shown_words: HashSet<&str> = words(shown).collect();
        let words = secrets.iter().flat_map(|value| words(value)).filter(|word| !shown_words.contains(word));
        Self { values: values.into_iter().map(String::from).collect(), words: words.map(String::from).collect() }
    }

    /// For prose, which quotes a value whole or not at all.
    pub fn mask_values(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for value in &self.values {
            text = text.replace(value, MASK);
        }
        text
    }

    /// For a part of the command, which may spell a value in another way.
    pub fn mask_words(&self, text: &str) -> String {
        let text = self.mask_values(text);
        if self.words.is_empty() {
            return text;
        }
        let mut masked = String::with_capacity(text.len());
        for piece in text.split_inclusive(is_separator) {
            let word = piece.trim_end_matches(is_separator);
            masked.push_str(if self.words.contains(word) { MASK } else { word });
            masked.push_str(&piece[word.len()..]);
        }
        masked
    }
}

fn is_separator(character: char) -> bool {
    !character.is_alphanumeric()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(is_separator).filter(|word| !word.is_empty())
}
