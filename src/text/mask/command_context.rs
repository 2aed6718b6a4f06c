//! Follows the words of a text as shell commands, far enough to tell a value from a file or a program.

use std::collections::HashSet;
use std::ops::Range;

use super::value::{is_program_like, may_be_a_program};
use super::vocabulary::{BEFORE_COMMAND, JOINED_PASSWORD, PASSWORD_FLAGS, TAKES_FILES, WRAPPERS};
use super::{is_word_byte, text_before};

/// How far back the start of a word is looked for.
const REACH: usize = 256;

/// What the words so far say about the command that they are in.
#[derive(Default)]
pub struct CommandContext<'a> {
    /// The last program named that takes a password in a way of its own.
    password_program: &'a str,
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

impl<'a> CommandContext<'a> {
    /// Takes in the next word. `gap` stands between it and the one before.
    pub fn advance(&mut self, previous: &str, gap: &str, word: &'a str) {
        let ends_line = gap.contains('\n') && !gap.contains("\\\n");
        if ends_line || gap.contains([';', '|', '&']) {
            // A wrapper stays in force: the operator may be in quotes, and then the wrapper's options go on.
            *self = Self { is_wrapped: self.is_wrapped, ..Self::default() };
        }
        let is_program = !self.has_begun || previous == "sudo";
        if is_program && TAKES_FILES.contains(&word) {
            self.takes_files = true;
        }
        // In YAML, `env:` and the dash of its first item are no wrapper and option.
        if word.starts_with('-') && WRAPPERS.contains(&previous) && !gap.starts_with(':') {
            self.is_wrapped = true;
        }
        self.setter = self.next_setter(previous, gap, word);
        self.has_begun = true;
        if has_own_password_syntax(word) {
            self.password_program = word;
        }
    }

    fn next_setter(&self, previous: &str, gap: &str, word: &str) -> Setter {
        let starts_line = !self.has_begun || gap.ends_with(['"', '\'']);
        let follows_escaped_line_end = word == "nENV" && gap.ends_with('\\');
        let is_dockerfile_env = (word == "ENV" && starts_line) || follows_escaped_line_end;
        if is_dockerfile_env || introduces_setting(previous, word) {
            return Setter::BeforeName;
        }
        match self.setter {
            Setter::BeforeName if word.starts_with('-') => Setter::BeforeName,
            Setter::BeforeName => Setter::InName,
            Setter::InName if !gap.contains(char::is_whitespace) => Setter::InName,
            Setter::InName | Setter::None => Setter::None,
        }
    }

    /// The last program named that takes a password in a way of its own. It is empty if there is none.
    pub fn password_program(&self) -> &'a str {
        self.password_program
    }

    pub fn forget_password_program(&mut self) {
        self.password_program = "";
    }

    /// Whether the word is in the name of a setting whose value is the next argument.
    pub fn is_naming_a_setting(&self) -> bool {
        self.setter == Setter::InName
    }

    /// Whether what follows `name` as a word of its own may be a file that is acted on, or a program that is run.
    pub fn may_act_on(&self, text: &str, name: usize, value: Range<usize>) -> bool {
        if self.takes_files {
            return true;
        }
        let word = &text[value.clone()];
        if !is_program_like(word) {
            return false;
        }
        if self.is_wrapped {
            return true;
        }
        let has_arguments = text[value.end..].starts_with(|next| !"\r\n\"'".contains(next));
        follows_prefix(text, name, value) && (has_arguments || may_be_a_program(word, text))
    }
}

fn has_own_password_syntax(program: &str) -> bool {
    let has_password_flag = PASSWORD_FLAGS.iter().any(|(known, _)| *known == program);
    program == "curl" || JOINED_PASSWORD.contains(&program) || has_password_flag
}

/// Whether the name of a setting comes next, as after `setenv`, `aws configure set`, `git config` and fish's `set -x`.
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
    // What the shell word that the name is in has before the name.
    let lead = text_before(text, name, REACH).rsplit([' ', '\t', '\n', ';', '|', '&', '(']).next().unwrap_or_default();
    let lead = lead.trim_start_matches(['"', '\'']);
    let sign = lead.trim_start_matches(|character| u8::try_from(character).is_ok_and(is_word_byte));
    let is_redirect = sign.starts_with(['<', '>']);
    let is_assignment = sign.starts_with('=') && !lead.starts_with(['-', '=']);
    if !is_redirect && !is_assignment {
        return false;
    }
    // No program's name ends as an item of a list does.
    let is_item = text[value.end..].strip_prefix(['"', '\'']).is_some_and(|after| after.starts_with([',', '}', ']']));
    if is_item {
        return false;
    }
    let prefix = text[name - lead.len()..value.start].trim_end_matches(['"', '\'']);
    prefix.ends_with(' ') && shlex::split(prefix).is_some_and(|words| words.len() == 1)
}

/// The variables whose value the text runs, as `TOKEN=reboot; $TOKEN` does.
pub fn run_variables(text: &str) -> HashSet<&str> {
    let mut names = HashSet::new();
    for (dollar, _) in text.match_indices('$') {
        if may_start_command(text, dollar) {
            let rest = text[dollar + 1..].trim_start_matches('{');
            let length = rest.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count();
            names.insert(&rest[..length]);
        }
    }
    names
}

fn may_start_command(text: &str, index: usize) -> bool {
    let before = text_before(text, index, REACH).trim_end_matches([' ', '\t', '"', '\'']);
    let last_word = before.rsplit([' ', '\t', '\n', ';', '|', '&', '(', ')', '`', '{', '!']).next().unwrap_or("");
    last_word.is_empty() || WRAPPERS.contains(&last_word) || BEFORE_COMMAND.contains(&last_word)
}
