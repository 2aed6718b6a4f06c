//! Finds where a jq or yq filter reaches past its input: the environment, and other files.

use super::{Deed, ENVIRONMENT, split_word};
use crate::call::Class;

pub fn jq(filter: &str) -> Vec<Deed> {
    let code = without_strings(filter);
    let (mut deeds, mut rest, mut after_dot) = (Vec::new(), code.as_str(), false);
    while let Some(letter) = rest.chars().next() {
        let (word, after) = split_word(rest);
        match word {
            _ if after_dot || after.starts_with(':') && !after.starts_with("::") => {}
            "env" | "ENV" | "strenv" | "envsubst" => {
                let name =
                    after.strip_prefix(['.', '(']).map(|inside| split_word(inside).0).filter(|name| !name.is_empty());
                deeds.push(name.map_or(Deed::Secret(ENVIRONMENT), |name| Deed::Variable(name.to_owned())));
            }
            "import" | "include" | "eval" | "modulemeta" | "strload" => {
                deeds.push(Deed::Other(Class::Read, "loads other files"))
            }
            "system" => deeds.push(super::RUNS),
            _ if word == "load" || word.starts_with("load_") => {
                deeds.push(Deed::Other(Class::Read, "loads other files"))
            }
            _ => {}
        }
        after_dot = letter == '.';
        rest = if word.is_empty() { &rest[letter.len_utf8()..] } else { after };
    }
    deeds
}

/// Keeps the code inside `\(…)`. A comment could hide a quote, so a filter with one is kept whole.
fn without_strings(filter: &str) -> String {
    let (mut code, mut in_string) = (String::new(), false);
    // For each open parenthesis, whether a string goes on after it.
    let mut open = Vec::new();
    let mut letters = filter.chars();
    while let Some(letter) = letters.next() {
        match (in_string, letter) {
            (_, '"') => in_string = !in_string,
            (true, '\\') if letters.next() == Some('(') => {
                open.push(true);
                in_string = false;
            }
            (true, _) => continue,
            (false, '#') => return filter.to_owned(),
            (false, '(') => open.push(false),
            (false, ')') => in_string = open.pop() == Some(true),
            _ => {}
        }
        code.push(letter);
    }
    code
}
