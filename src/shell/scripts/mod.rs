//! Looks inside the small languages that commands carry, for what they do besides printing.

mod awk;
mod inline;
mod jq;
mod sed;
mod sql;

pub use self::awk::awk;
pub use self::inline::shell_equivalents;
pub use self::jq::jq;
pub use self::sed::sed;
pub use self::sql::sql;
use crate::call::Class;

/// The subject of a finding about all variables at once.
pub const ENVIRONMENT: &str = "the environment";

#[derive(Debug, PartialEq, Eq)]
pub enum Deed {
    Reads(String),
    Writes(String),
    /// Shell text that it runs.
    Runs(String),
    /// It reads one variable of the environment.
    Variable(String),
    Secret(&'static str),
    /// The text follows "its script".
    Other(Class, &'static str),
}

const RUNS: Deed = Deed::Other(Class::Exec, "runs a command");
const UNCLEAR: Deed = Deed::Other(Class::Exec, "cannot be worked out");

/// Splits off the letters, digits and underscores at the start.
fn split_word(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count())
}

/// Splits at the first `end` that has no backslash before it, and drops that.
/// With `brackets`, one inside a regular expression's `[…]` does not count.
fn split_delimited(text: &str, end: char, brackets: bool) -> Option<(&str, &str)> {
    let mut rest = text;
    loop {
        let letter = rest.chars().next()?;
        let inside = &text[..text.len() - rest.len()];
        rest = &rest[letter.len_utf8()..];
        match letter {
            _ if letter == end => return Some((inside, rest)),
            '\\' => rest = &rest[rest.chars().next()?.len_utf8()..],
            '[' if brackets => rest = after_bracket(rest)?,
            _ => {}
        }
    }
}

fn after_bracket(inside: &str) -> Option<&str> {
    let inside = inside.strip_prefix('^').unwrap_or(inside);
    let mut rest = inside.strip_prefix(']').unwrap_or(inside);
    loop {
        let (before, after) = rest.split_once(']')?;
        if !(before.contains("[:") && before.ends_with(':')) {
            return Some(after);
        }
        rest = after;
    }
}
