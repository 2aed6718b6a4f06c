//! Tells whether the patterns of a search, as grep and ripgrep read them, may match a text.

use regex::{Regex, RegexBuilder};

use crate::shell::budget::{Budget, cost};

const MAX_PATTERN_BYTES: usize = 4096;
const MAX_COMPILED_BYTES: usize = 1 << 20;
/// In a basic regex these are operators with a backslash and plain without, which is the reverse of elsewhere.
const REVERSED_IN_BASIC: &str = "(){}|+?";
/// The letters that mean the same after a backslash in every dialect.
const COMMON_ESCAPES: &str = "bBsSwW";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Fixed,
    Basic,
    Extended,
}

/// Lines are printed if they match one of the patterns.
pub struct Search<'a> {
    pub patterns: Vec<&'a str>,
    pub dialect: Dialect,
    pub ignore_case: bool,
    /// The lines around a match are printed too.
    pub surrounds: bool,
}

impl Search<'_> {
    /// True if in doubt.
    pub(super) fn may_match(&self, text: &str, budget: &Budget) -> bool {
        // Search programs decode UTF-16 and drop a byte order mark. Without those bytes, the ASCII in the text reads
        // as it does to them.
        let decoded = text.replace(['\0', '\r', '\u{feff}', char::REPLACEMENT_CHARACTER], "");
        let is_garbled = text.contains(['\0', char::REPLACEMENT_CHARACTER]);
        for pattern in self.patterns.iter().flat_map(|patterns| patterns.split('\n')) {
            let is_affordable =
                pattern.len() <= MAX_PATTERN_BYTES && budget.spend(cost::REGEX + cost::of_scanning(text));
            if !is_affordable {
                return true;
            }
            let Some(regex) = self.compile(pattern) else { return true };
            let may_match_lost_text = is_garbled && !pattern.is_ascii();
            if regex.is_match(text) || regex.is_match(&decoded) || may_match_lost_text {
                return true;
            }
        }
        false
    }

    fn compile(&self, pattern: &str) -> Option<Regex> {
        let source = self.translate(pattern)?;
        let mut builder = RegexBuilder::new(&source);
        builder.case_insensitive(self.ignore_case).multi_line(true).size_limit(MAX_COMPILED_BYTES);
        builder.build().ok()
    }

    /// The pattern as the `regex` crate writes it. `None` where the dialects could disagree.
    fn translate(&self, pattern: &str) -> Option<String> {
        if self.dialect == Dialect::Fixed {
            return Some(regex::escape(pattern));
        }
        let is_reversed = |letter| self.dialect == Dialect::Basic && REVERSED_IN_BASIC.contains(letter);
        let mut source = String::new();
        let mut in_bracket = false;
        let mut letters = pattern.chars();
        while let Some(letter) = letters.next() {
            match letter {
                '\\' | '&' | '~' if in_bracket => return None,
                '[' => {
                    in_bracket = true;
                    source.push(letter);
                }
                ']' => {
                    // The bracket stays open after `[]`, `[^]` and a named class such as `[:alpha:]`.
                    in_bracket = in_bracket && source.ends_with(['[', '^', ':']);
                    source.push(letter);
                }
                _ if in_bracket => source.push(letter),
                '\\' => match letters.next()? {
                    escaped if is_reversed(escaped) => source.push(escaped),
                    '`' | '\'' => return None,
                    // grep reads `\d` as a plain d, and ripgrep as a digit.
                    'd' => source.push_str("[d0-9]"),
                    escaped if escaped.is_ascii_alphanumeric() && !COMMON_ESCAPES.contains(escaped) => return None,
                    escaped => source.extend(['\\', escaped]),
                },
                _ if is_reversed(letter) => source.extend(['\\', letter]),
                _ => source.push(letter),
            }
        }
        Some(source)
    }
}
