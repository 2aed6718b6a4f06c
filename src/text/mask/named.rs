//! Secrets that are known by what comes before them: a variable, a key, a flag or a header.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::ops::Range;

use super::command::{Command, run_variables};
use super::pairs::{self, Pair};
use super::value::{self, Place, is_inert, skip_separator, skip_spaces};
use super::vocabulary::*;

/// Each name has its value read to the end of the run that it is in, so more than this in one run would be slow.
const NAMES_IN_A_RUN: usize = 16;

/// Is shown the words of a text in order.
pub struct Scanner<'a> {
    text: &'a str,
    previous: Range<usize>,
    command: Command<'a>,
    pair: Pair,
    /// How many names of secrets there have been since the last character that ends a value.
    names_in_run: usize,
    /// Where the value of a `Cookie` header ends.
    cookies_end: usize,
    /// Stays set, since curl's quoted arguments are full of operators and other programs' names.
    has_curl: bool,
    run_variables: OnceCell<HashSet<&'a str>>,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            text,
            previous: 0..0,
            command: Command::default(),
            pair: Pair::default(),
            names_in_run: 0,
            cookies_end: 0,
            has_curl: false,
            run_variables: OnceCell::new(),
        }
    }

    /// The secret that the word introduces, and that of a pair which it completes.
    pub fn secrets_at(&mut self, word: Range<usize>) -> [Option<Range<usize>>; 2] {
        let (text, name) = (self.text, &self.text[word.clone()]);
        let (previous, gap) = (&text[self.previous.clone()], &text[self.previous.end..word.start]);
        self.previous = word.clone();
        self.command.advance(previous, gap, name);
        self.has_curl |= name == "curl";
        let is_name = || names_secret(name) || names_header(name) || word.start < self.cookies_end;
        self.names_in_run = if gap.chars().all(is_inert) { self.names_in_run + usize::from(is_name()) } else { 0 };
        if self.names_in_run > NAMES_IN_A_RUN {
            return [None, None];
        }
        let paired = self.pair.advance(text, gap, word.clone()).filter(|(label, _)| !self.is_run(label.clone()));
        let named = self.candidate(word.clone(), previous).map(|secret| (word, secret));
        let literal = |(name, secret): (Range<usize>, Range<usize>)| {
            let is_own_word = secret.start < name.end || text[name.end..secret.start].contains([' ', '\t']);
            (!is_own_word || !self.command.may_act_on(text, name.start, secret.clone())).then_some(secret)
        };
        [paired, named].map(|found| found.and_then(literal))
    }

    fn is_run(&self, variable: Range<usize>) -> bool {
        self.run_variables.get_or_init(|| run_variables(self.text)).contains(&self.text[variable])
    }

    fn candidate(&mut self, word: Range<usize>, previous: &str) -> Option<Range<usize>> {
        let (before, name, after) = (&self.text[..word.start], &self.text[word.clone()], &self.text[word.end..]);
        if before.ends_with('$') || before.ends_with("${") {
            None
        } else if name.starts_with('-') {
            pairs::in_arguments(self.text, word.clone()).or_else(|| self.after_flag(word))
        } else if name.eq_ignore_ascii_case("cookie") && after.starts_with(": ") {
            self.cookies_end = word.end + after.bytes().take(4096).take_while(|byte| !b"\"'\n".contains(byte)).count();
            None
        } else if names_header(name) {
            match skip_separator(self.text, word.end) {
                Some(start) => value::credentials(self.text, start, Place::Setting { key: word.end }),
                None => pairs::in_element(self.text, word.clone()).or_else(|| pairs::in_arguments(self.text, word)),
            }
        } else if name == "Bearer" && after.starts_with(' ') {
            value::at(self.text, word.end + 1, Place::Prose)
        } else if introduces_password(previous, name, after) {
            value::at(self.text, word.end + 1, Place::Argument)
        } else if names_secret(name) || word.start < self.cookies_end {
            self.after_name(word)
        } else if name.eq_ignore_ascii_case("key") && before.ends_with(['?', '&']) && after.starts_with('=') {
            // In an address, `key` is as often the name of a record as a credential.
            value::at(self.text, word.end + 1, Place::Prose)
        } else {
            None
        }
    }

    fn after_flag(&mut self, word: Range<usize>) -> Option<Range<usize>> {
        let (text, flag, program) = (self.text, &self.text[word.clone()], self.command.program);
        let joined = text[word.end..].starts_with('=');
        let start = if joined { word.end + 1 } else { skip_spaces(text, word.end) };
        let has_value = start > word.end && (joined || !text[start..].starts_with('-'));
        let is_short = !flag.starts_with("--");
        let names_user = matches!(flag, "--user" | "--proxy-user") || is_short && flag.ends_with('u');
        let joins_user = is_short && flag.starts_with("-u") && text[word.end..].starts_with(':');
        if self.has_curl && (names_user || joins_user) {
            let start = if joins_user { word.start } else { start };
            let user = start + text[start..].bytes().take(256).take_while(|byte| !b": \n;|&".contains(byte)).count();
            let password = text.get(user..)?.strip_prefix(':')?;
            let length =
                password.chars().take(256).take_while(|c| !" \n\"'".contains(*c)).map(char::len_utf8).sum::<usize>();
            return value::within_argument(text, user + 1..user + 1 + length);
        }
        if has_value && takes_secret(flag) {
            return value::at(text, start, Place::Argument);
        }
        let start =
            match JOINED_PASSWORD.contains(&program) && flag.starts_with("-p") && (flag.len() > 2 || start == word.end)
            {
                true => word.start + 2,
                false => (has_value && PASSWORD_FLAGS.contains(&(program, flag))).then_some(start)?,
            };
        // A second `-p` belongs to the command that this one runs.
        self.command.program = "";
        let is_port_map =
            |value: &str| value.contains(':') && value.bytes().all(|byte| b"0123456789:.".contains(&byte));
        value::at(text, start, Place::Argument).filter(|value| !is_port_map(&text[value.clone()]))
    }

    /// The value in `NAME=value`, `name = value`, `"name": "value"` and their like.
    fn after_name(&self, name: Range<usize>) -> Option<Range<usize>> {
        let (text, after) = (self.text, &self.text[name.end..]);
        if after.starts_with('=') {
            return (!self.is_run(name.clone()) && !after.starts_with("=="))
                .then(|| value::at(text, name.end + 1, Place::Argument))?;
        }
        if let Some(start) = skip_separator(text, name.end) {
            return value::at(text, start, Place::Setting { key: name.start });
        }
        if self.command.is_naming_a_setting() {
            let rest = after.strip_prefix(['"', '\'']).unwrap_or(after);
            let value = rest.trim_start_matches([' ', '\t']);
            if value.len() < rest.len() && !value.starts_with(['-', '#']) && !self.is_run(name.clone()) {
                return value::at(text, text.len() - value.len(), Place::Argument);
            }
        }
        pairs::in_element(text, name.clone())
            .or_else(|| pairs::in_arguments(text, name.clone()))
            .or_else(|| after.starts_with(' ').then(|| value::at(text, name.end + 1, Place::Prose))?)
    }
}

/// As OpenSSL's `-passin pass:` does, and SQL's `IDENTIFIED BY '`.
fn introduces_password(previous: &str, name: &str, after: &str) -> bool {
    let pairs = [("identified", "by"), ("with", "password"), ("encrypted", "password"), ("login", "password")];
    let is_pair =
        |(first, second): &(&str, &str)| first.eq_ignore_ascii_case(previous) && second.eq_ignore_ascii_case(name);
    let in_sql = after.starts_with(" '") && (name == "PASSWORD" || pairs.iter().any(is_pair));
    in_sql || (previous.starts_with("-pass") && name == "pass" && after.starts_with(':'))
}
