//! Matches shell patterns (`*`, `?`, `[…]`). They are not compiled, because most are used only once.

pub fn is_pattern(text: &str) -> bool {
    text.contains(['*', '?']) || text.find('[').is_some_and(|open| text[open..].contains(']'))
}

/// A bracket with a named class, such as `[[:upper:]]`, matches any character: too many is the safe side.
pub fn matches(pattern: &str, text: &str) -> bool {
    if ends_differently(pattern, text) {
        return false;
    }
    let mut pattern = pattern;
    let mut text = text;
    // The pattern after the last star, and the text that this star has not yet taken.
    let mut retry = None;
    while let Some(letter) = text.chars().next() {
        if let Some(after_star) = pattern.strip_prefix('*') {
            if after_star.is_empty() {
                return true;
            }
            pattern = after_star;
            retry = Some((pattern, text));
        } else if let Some(rest) = match_one(pattern, letter) {
            pattern = rest;
            text = &text[letter.len_utf8()..];
        } else if let Some((after_star, untaken)) = retry {
            // The star takes one more character.
            pattern = after_star;
            text = &untaken[untaken.ceil_char_boundary(1)..];
            retry = Some((pattern, text));
        } else {
            return false;
        }
    }
    pattern.bytes().all(|byte| byte == b'*')
}

/// A quick way to rule out a match: the pattern ends with a letter or digit, and the text ends with something else.
fn ends_differently(pattern: &str, text: &str) -> bool {
    match (pattern.bytes().last(), text.bytes().last()) {
        (Some(wanted), Some(found)) => wanted != found && wanted.is_ascii_alphanumeric(),
        _ => false,
    }
}

/// Matches as a glob does a file name: a leading dot must be written out.
pub fn matches_name(pattern: &str, name: &str) -> bool {
    let is_hidden_from_pattern = name.starts_with('.') && !pattern.starts_with(['.', '\\', '[']);
    !is_hidden_from_pattern && matches(pattern, name)
}

/// What a text may cost if it is used as a pattern: each bracket that is not closed is read to the end.
pub fn cost(text: &str) -> usize {
    let opened = text.matches('[').count();
    let closed = text.matches(']').count();
    opened.saturating_sub(closed).saturating_mul(text.len())
}

pub fn escape(text: &str, into: &mut String) {
    for letter in text.chars() {
        if matches!(letter, '*' | '?' | '[' | ']' | '\\') {
            into.push('\\');
        }
        into.push(letter);
    }
}

pub fn unescape(pattern: &str) -> String {
    let mut text = String::new();
    let mut letters = pattern.chars();
    while let Some(letter) = letters.next() {
        match letter {
            '\\' => text.push(letters.next().unwrap_or('\\')),
            _ => text.push(letter),
        }
    }
    text
}

/// The rest of the pattern, if its first element matches the letter.
fn match_one(pattern: &str, letter: char) -> Option<&str> {
    let mut rest = pattern.chars();
    let matched = match rest.next()? {
        '?' => true,
        '\\' => rest.next().unwrap_or('\\') == letter,
        '[' => match match_bracket(rest.as_str(), letter) {
            Some((matched, after)) => return matched.then_some(after),
            None => letter == '[',
        },
        literal => literal == letter,
    };
    matched.then_some(rest.as_str())
}

/// Given the pattern after a `[`: whether the bracket matches the letter, and the pattern after its `]`.
/// `None` if it is not closed.
fn match_bracket(inside: &str, letter: char) -> Option<(bool, &str)> {
    let is_negated = inside.starts_with(['!', '^']);
    let mut rest = inside.chars();
    if is_negated {
        rest.next();
    }
    let mut is_listed = false;
    let mut has_named_class = false;
    let mut is_first = true;
    loop {
        let low = match rest.next()? {
            ']' if !is_first => break,
            '[' if rest.as_str().starts_with([':', '=', '.']) && rest.as_str().contains(']') => {
                let (_, after_class) = rest.as_str().split_once(']')?;
                rest = after_class.chars();
                has_named_class = true;
                '['
            }
            '\\' => rest.next()?,
            low => low,
        };
        let is_range = rest.as_str().starts_with('-') && !rest.as_str().starts_with("-]");
        let high = if is_range { rest.nth(1)? } else { low };
        is_listed |= (low..=high).contains(&letter);
        is_first = false;
    }
    let matched = has_named_class || is_listed != is_negated;
    Some((matched, rest.as_str()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_match_as_in_the_shell() {
        let matching =
            [("*.rs", "a.rs"), ("a*b*c", "abxbc"), ("?é", "日é"), ("[a-c]x", "bx"), ("[!a]", "b"), ("[]]", "]")];
        for (pattern, text) in
            matching.into_iter().chain([("a\\*", "a*"), ("[", "["), ("[[:upper:]]x", "Ax"), ("*", "")])
        {
            assert!(matches(pattern, text), "{pattern} {text}");
        }
        for (pattern, text) in [("*.rs", "a.rs~"), ("[!a]", "a"), ("a\\*", "ab"), ("?", ""), ("a*b", "ac")] {
            assert!(!matches(pattern, text), "{pattern} {text}");
        }
        assert!(!matches_name("*", ".env") && matches_name(".e*", ".env"));
    }
}
