//! Finds the text that a script of `sed` looks for and puts in, and never what it would run.

use std::ops::Range;

/// The patterns and replacements of the script's `s` commands, its addresses, and the text of `a`, `i` and `c`.
/// It stops at anything else, since the command `e` and the flag `e` run their text.
pub fn texts(script: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut at = 0;
    while let Some(end) = command(script, at, &mut found) {
        at = end;
    }
    found
}

/// Reads one command, and returns where it ends.
fn command(script: &str, start: usize, found: &mut Vec<Range<usize>>) -> Option<usize> {
    let skip = |at: usize, signs: &str| script.len() - script[at..].trim_start_matches(|it| signs.contains(it)).len();
    let mut texts = Vec::new();
    let mut at = skip(start, " \n;0123456789$,{}");
    while script[at..].starts_with('/') {
        let address = delimited(script, at + 1, '/')?;
        at = skip(address.end + 1, " 0123456789$,!{");
        texts.push(address);
    }
    let end = match script[at..].chars().next()? {
        's' => {
            let delimiter = script[at + 1..].chars().next().filter(char::is_ascii_punctuation)?;
            let pattern = delimited(script, at + 2, delimiter)?;
            let replacement = delimited(script, pattern.end + 1, delimiter)?;
            let end = skip(replacement.end + 1, "gIiMmp0123456789 ");
            if script[end..].starts_with(|next| !";\n}".contains(next)) {
                return None;
            }
            texts.extend([pattern, replacement]);
            end
        }
        'a' | 'i' | 'c' => {
            let text = skip(at + 1, " \\\n");
            let is_end = |index: &usize| !script[..*index].ends_with('\\');
            let end = script[text..].match_indices('\n').map(|(index, _)| text + index).find(is_end);
            let end = end.unwrap_or(script.len());
            texts.push(text..end);
            end
        }
        'd' | 'p' => at + 1,
        _ => return None,
    };
    found.extend(texts.into_iter().filter_map(|text| without_pattern_signs(script, text)));
    Some(end)
}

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

/// `^NAME=.*` holds no value.
fn without_pattern_signs(script: &str, text: Range<usize>) -> Option<Range<usize>> {
    let content = &script[text.clone()];
    let matches_any_value = ["=", "=.*", "=.*$"]
        .iter()
        .filter_map(|end| content.strip_suffix(end))
        .any(|name| name.bytes().all(|byte| byte.is_ascii_uppercase() || b"^_".contains(&byte)));
    let anchor = usize::from(content.starts_with('^'));
    (!matches_any_value).then_some(text.start + anchor..text.end)
}
