//! Finds the text that a script of `sed` looks for and puts in, and never what it would run.

use std::ops::Range;

/// The patterns and replacements of the script's `s` commands, its addresses, and the text of `a`, `i` and `c`.
/// It stops at anything else, since the command `e` and the flag `e` run their text.
pub fn texts(script: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut at = 0;
    while let Some(command) = read_command(script, at) {
        for text in command.texts {
            found.extend(without_pattern_signs(script, text));
        }
        at = command.end;
    }
    found
}

struct SedCommand {
    texts: Vec<Range<usize>>,
    end: usize,
}

fn read_command(script: &str, start: usize) -> Option<SedCommand> {
    let mut texts = Vec::new();
    let mut at = skip(script, start, " \n;0123456789$,{}");
    while script[at..].starts_with('/') {
        let address = delimited(script, at + 1, '/')?;
        at = skip(script, address.end + 1, " 0123456789$,!{");
        texts.push(address);
    }
    let end = match script[at..].chars().next()? {
        's' => {
            let substitution = read_substitution(script, at + 1)?;
            texts.extend(substitution.texts);
            substitution.end
        }
        'a' | 'i' | 'c' => {
            let text_start = skip(script, at + 1, " \\\n");
            let end = line_end(script, text_start);
            texts.push(text_start..end);
            end
        }
        'd' | 'p' => at + 1,
        _ => return None,
    };
    Some(SedCommand { texts, end })
}

/// Reads the `/pattern/replacement/flags` that follows an `s`.
fn read_substitution(script: &str, start: usize) -> Option<SedCommand> {
    let delimiter = script[start..].chars().next().filter(char::is_ascii_punctuation)?;
    let pattern = delimited(script, start + 1, delimiter)?;
    let replacement = delimited(script, pattern.end + 1, delimiter)?;
    let end = skip(script, replacement.end + 1, "gIiMmp0123456789 ");
    let has_other_flag = script[end..].starts_with(|next| !";\n}".contains(next));
    if has_other_flag {
        return None;
    }
    Some(SedCommand { texts: vec![pattern, replacement], end })
}

/// The first place from `start` on that has none of these characters.
fn skip(script: &str, start: usize, characters: &str) -> usize {
    let rest = script[start..].trim_start_matches(|character| characters.contains(character));
    script.len() - rest.len()
}

/// The first line end from `start` on that no backslash comes before.
fn line_end(script: &str, start: usize) -> usize {
    let mut line_ends = script[start..].match_indices('\n').map(|(offset, _)| start + offset);
    line_ends.find(|end| !script[..*end].ends_with('\\')).unwrap_or(script.len())
}

/// The text from `start` up to the next delimiter that is not escaped.
fn delimited(script: &str, start: usize, delimiter: char) -> Option<Range<usize>> {
    let mut characters = script[start..].char_indices();
    while let Some((index, character)) = characters.next() {
        if character == delimiter {
            return Some(start..start + index);
        } else if character == '\\' {
            characters.next();
        }
    }
    None
}

/// Leaves out a leading `^`, and the whole of a pattern such as `^NAME=.*`, which holds no value.
fn without_pattern_signs(script: &str, text: Range<usize>) -> Option<Range<usize>> {
    let content = &script[text.clone()];
    let is_name = |name: &str| name.bytes().all(|byte| byte.is_ascii_uppercase() || b"^_".contains(&byte));
    let matches_any_value = ["=", "=.*", "=.*$"].iter().any(|end| content.strip_suffix(end).is_some_and(is_name));
    if matches_any_value {
        return None;
    }
    let start = if content.starts_with('^') { text.start + 1 } else { text.start };
    Some(start..text.end)
}
