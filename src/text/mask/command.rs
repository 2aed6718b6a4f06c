//! Follows the words of a text as shell commands, far enough to tell a value from a file or a program.

use std::collections::HashSet;
use std::ops::Range;

use super::is_word_byte;
use super::value::{is_program_like, may_be_a_program};
use super::vocabulary::*;

/// How far back the start of a word is looked for.
const REACH: usize = 256;

/// What the words so far say about the command that they are in.
#[derive(Default)]
pub struct Command<'a> {
    /// The last program named that takes a password in a way of its own.
    pub program: &'a str,
    setter: Setter,
    has_begun: bool,
    /// Its arguments are files, whatever flag or name they follow.
    takes_files: bool,
    /// A wrapper was given options, so any word may be the program: `sudo -p password: python3`.
    is_wrapped: bool,
}

/// How far a command such as `ENV NAME value` has got.
#[derive(Default, Clone, Copy, PartialEq)]
enum Setter {
    #[default]
    None,
    BeforeName,
    InName,
}

impl<'a> Command<'a> {
    /// Takes in the next word. `gap` stands between it and the one before.
    pub fn advance(&mut self, previous: &str, gap: &str, word: &'a str) {
        if gap.contains([';', '|', '&']) || (gap.contains('\n') && !gap.contains("\\\n")) {
            // The operator may be in quotes, and the wrapper's options go on.
            *self = Self { is_wrapped: self.is_wrapped, ..Self::default() };
        }
        self.takes_files |= (!self.has_begun || previous == "sudo") && TAKES_FILES.contains(&word);
        // In YAML, `env:` and the dash of its first item are no wrapper and option.
        self.is_wrapped |= word.starts_with('-') && WRAPPERS.contains(&previous) && !gap.starts_with(':');
        let starts_line = !self.has_begun || gap.ends_with(['"', '\'']);
        let in_dockerfile = (word == "ENV" && starts_line) || (word == "nENV" && gap.ends_with('\\'));
        self.setter = match self.setter {
            _ if in_dockerfile || introduces_setting(previous, word) => Setter::BeforeName,
            Setter::BeforeName if word.starts_with('-') => Setter::BeforeName,
            Setter::BeforeName => Setter::InName,
            Setter::InName if !gap.contains(char::is_whitespace) => Setter::InName,
            _ => Setter::None,
        };
        self.has_begun = true;
        if word == "curl" || JOINED_PASSWORD.contains(&word) || PASSWORD_FLAGS.iter().any(|(known, _)| *known == word) {
            self.program = word;
        }
    }

    /// Whether the word is in the name of a setting whose value is the next argument.
    pub fn is_naming_a_setting(&self) -> bool {
        self.setter == Setter::InName
    }

    /// Whether what follows `name` as a word of its own may be a file that is acted on, or a program that is run.
    pub fn may_act_on(&self, text: &str, name: usize, value: Range<usize>) -> bool {
        let word = &text[value.clone()];
        let is_alone = text[value.end..].chars().next().is_none_or(|next| "\r\n\"'".contains(next));
        let may_be_run = || follows_prefix(text, name, value) && (!is_alone || may_be_a_program(word, text));
        self.takes_files || (is_program_like(word) && (self.is_wrapped || may_be_run()))
    }
}

/// As `setenv` does, `aws configure set`, `git config` and fish's `set -x`.
fn introduces_setting(previous: &str, word: &str) -> bool {
    matches!(
        (previous, word),
        (_, "setenv" | "SetEnv" | "setx")
            | ("config" | "configure", "set")
            | ("git", "config")
            | ("set", "-x" | "-gx" | "-Ux")
    )
}

/// Whether the name is in an assignment or a redirect, after which a program may come: `X=--token reboot`.
fn follows_prefix(text: &str, name: usize, value: Range<usize>) -> bool {
    let before = &text[text.ceil_char_boundary(name.saturating_sub(REACH))..name];
    let start = before.rsplit([' ', '\t', '\n', ';', '|', '&', '(']).next().unwrap_or_default();
    let start = start.trim_start_matches(['"', '\'']);
    let sign = start.trim_start_matches(|character| u8::try_from(character).is_ok_and(is_word_byte));
    let is_prefix = sign.starts_with(['<', '>']) || (sign.starts_with('=') && !start.starts_with(['-', '=']));
    let word = text[name - start.len()..value.start].trim_end_matches(['"', '\'']);
    // No program's name ends as an item of a list does.
    let is_item = text[value.end..].strip_prefix(['"', '\'']).is_some_and(|after| after.starts_with([',', '}', ']']));
    is_prefix && !is_item && word.ends_with(' ') && shlex::split(word).is_some_and(|words| words.len() == 1)
}

/// The variables whose value the text runs, as `TOKEN=reboot; $TOKEN` does.
pub fn run_variables(text: &str) -> HashSet<&str> {
    let is_run = |(index, _): &(usize, &str)| {
        let before = &text[text.ceil_char_boundary(index.saturating_sub(REACH))..*index];
        let before = before.trim_end_matches([' ', '\t', '"', '\'']);
        let last_word = before.rsplit([' ', '\t', '\n', ';', '|', '&', '(', ')', '`', '{', '!']).next().unwrap_or("");
        last_word.is_empty() || WRAPPERS.contains(&last_word) || BEFORE_COMMAND.contains(&last_word)
    };
    let name = |(index, _): (usize, &str)| {
        let rest = text[index + 1..].trim_start_matches('{');
        &rest[..rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(rest.len())]
    };
    text.match_indices('$').filter(is_run).map(name).collect()
}
