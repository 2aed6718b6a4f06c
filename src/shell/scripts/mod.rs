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

/// Something that a script does besides printing.
#[derive(Debug, PartialEq, Eq)]
pub enum Deed {
    /// A file that it reads.
    Reads(String),
    /// A file that it writes.
    Writes(String),
    /// Shell text that it runs.
    Runs(String),
    /// It reads one variable of the environment.
    Variable(String),
    /// A secret that it may show, as the subject of a finding.
    Secret(&'static str),
    /// Anything else. In the reason, the text follows the words "its script".
    Other(Class, &'static str),
}

const RUNS: Deed = Deed::Other(Class::Exec, "runs a command");
const UNCLEAR: Deed = Deed::Other(Class::Exec, "cannot be worked out");

/// What `[…]` does to a delimiter inside it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Brackets {
    /// They are a regular expression's set of characters, in which the delimiter does not count.
    HideDelimiter,
    /// They are characters like any other.
    Plain,
}

/// Splits off the letters, digits and underscores at the start.
fn split_word(text: &str) -> (&str, &str) {
    let length = text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count();
    text.split_at(length)
}

/// Splits at the first `delimiter` that has no backslash before it, and drops that delimiter.
fn split_delimited(text: &str, delimiter: char, brackets: Brackets) -> Option<(&str, &str)> {
    let mut rest = text;
    loop {
        let letter = rest.chars().next()?;
        let inside = &text[..text.len() - rest.len()];
        rest = &rest[letter.len_utf8()..];
        if letter == delimiter {
            return Some((inside, rest));
        }
        if letter == '\\' {
            let escaped = rest.chars().next()?;
            rest = &rest[escaped.len_utf8()..];
        } else if letter == '[' && brackets == Brackets::HideDelimiter {
            rest = after_brackets(rest)?;
        }
    }
}

/// What follows the `]` that closes a set of characters. `inside` starts just after the `[`.
fn after_brackets(inside: &str) -> Option<&str> {
    let inside = inside.strip_prefix('^').unwrap_or(inside);
    // A `]` that comes first is a member of the set.
    let mut rest = inside.strip_prefix(']').unwrap_or(inside);
    loop {
        let (before, after) = rest.split_once(']')?;
        let closes_named_class = before.contains("[:") && before.ends_with(':');
        if !closes_named_class {
            return Some(after);
        }
        rest = after;
    }
}
