//! Finds values in text that is code in some other language than the shell's, where all else must stay in sight.

use std::ops::Range;

use crate::text::mask::script::is_variable_name;
use crate::text::mask::value::inert_start;
use crate::text::mask::words;

/// What stands between double quotes, as the strings of a `jq` filter do.
pub fn quoted_texts(filter: &str) -> Vec<Range<usize>> {
    let mut texts = Vec::new();
    let mut opening = None;
    for (quote, _) in filter.match_indices('"') {
        if filter[..quote].ends_with('\\') {
            continue;
        }
        match opening.take() {
            Some(opening) => texts.push(opening + 1..quote),
            None => opening = Some(quote),
        }
    }
    texts
}

/// The values in `"NAME=value"` and on lines of that form, as far as they cannot be code.
pub fn assigned_values(code: &str) -> Vec<Range<usize>> {
    let mut values = Vec::new();
    let mut value_end = 0;
    for word in words(code) {
        // After an escaped line end, the word starts with the `n` of `\n`.
        let name = code[word.clone()].trim_start_matches('n');
        let is_variable = is_variable_name(name) && !name.contains(char::is_lowercase);
        let is_in_last_value = word.start < value_end;
        if is_in_last_value || !is_variable || !code[word.end..].starts_with('=') {
            continue;
        }
        let start = word.end + 1;
        value_end = start + inert_start(&code[start..]).len();
        let is_call = code[value_end..].starts_with('(');
        if value_end > start && !is_call {
            values.push(start..value_end);
        }
    }
    values
}

/// The strings in the code that look like the path of a file.
pub fn quoted_paths(code: &str) -> impl Iterator<Item = &str> {
    let is_path = |text: &&str| text.contains(['.', '/']) && !text.contains([' ', '\n', '(', ')', '=']);
    code.split(['"', '\'']).filter(is_path)
}
