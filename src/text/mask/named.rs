//! Secrets that are known by what comes before them: a variable, a key, a flag or a header.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::ops::Range;

use super::command_context::{CommandContext, run_variables};
use super::pairs::{self, Labelled, Pair};
use super::value::{self, Place, is_inert, skip_separator, skip_spaces};
use super::vocabulary::{JOINED_PASSWORD, PASSWORD_FLAGS, names_header, names_secret, takes_secret};

/// A run is a stretch of text with no character that ends a value. Each name has its value read to the end of the run
/// that it is in, so more names than this in one run would be slow.
const MAX_NAMES_IN_RUN: usize = 16;
/// The most that is read of a `Cookie` header.
const COOKIES_REACH: usize = 4096;
/// The most that is read of each half of `user:password`.
const LOGIN_REACH: usize = 256;

/// Finds the secrets that words introduce. It must be given the words of its text in order.
pub struct Scanner<'a> {
    text: &'a str,
    previous: Range<usize>,
    command: CommandContext<'a>,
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
            command: CommandContext::default(),
            pair: Pair::default(),
            names_in_run: 0,
            cookies_end: 0,
            has_curl: false,
            run_variables: OnceCell::new(),
        }
    }

    /// The secret of a pair that the word completes, and the secret that the word introduces.
    pub fn secrets_at(&mut self, word: Range<usize>) -> [Option<Range<usize>>; 2] {
        let text = self.text;
        let name = &text[word.clone()];
        let previous = &text[self.previous.clone()];
        let gap = &text[self.previous.end..word.start];
        self.previous = word.clone();
        self.command.advance(previous, gap, name);
        if name == "curl" {
            self.has_curl = true;
        }

        if !gap.chars().all(is_inert) {
            self.names_in_run = 0;
        } else if names_secret(name) || names_header(name) || self.is_in_cookies(&word) {
            self.names_in_run += 1;
        }
        if self.names_in_run > MAX_NAMES_IN_RUN {
            return [None, None];
        }

        let paired = self.pair.advance(text, gap, word.clone()).filter(|found| !self.is_run(found.label.clone()));
        let named = self.introduced_by(word.clone(), previous).map(|secret| Labelled { label: word, secret });
        [paired, named].map(|found| self.unless_acted_on(found?))
    }

    /// Drops a secret that is a word of its own, if that word may as well be a file or a program.
    fn unless_acted_on(&self, found: Labelled) -> Option<Range<usize>> {
        let Labelled { label, secret } = found;
        let is_own_word = secret.start < label.end || self.text[label.end..secret.start].contains([' ', '\t']);
        if is_own_word && self.command.may_act_on(self.text, label.start, secret.clone()) {
            return None;
        }
        Some(secret)
    }

    /// Whether the text runs the variable's value as a command.
    fn is_run(&self, variable: Range<usize>) -> bool {
        let run_variables = self.run_variables.get_or_init(|| run_variables(self.text));
        run_variables.contains(&self.text[variable])
    }

    fn is_in_cookies(&self, word: &Range<usize>) -> bool {
        word.start < self.cookies_end
    }

    fn introduced_by(&mut self, word: Range<usize>, previous: &str) -> Option<Range<usize>> {
        let text = self.text;
        let before = &text[..word.start];
        let name = &text[word.clone()];
        let after = &text[word.end..];

        let is_expanded = before.ends_with('$') || before.ends_with("${");
        if is_expanded {
            return None;
        }
        if name.starts_with('-') {
            return pairs::in_arguments(text, word.clone()).or_else(|| self.after_flag(word));
        }
        if name.eq_ignore_ascii_case("cookie") && after.starts_with(": ") {
            let length = after.bytes().take(COOKIES_REACH).take_while(|byte| !b"\"'\n".contains(byte)).count();
            self.cookies_end = word.end + length;
            return None;
        }
        if names_header(name) {
            return self.after_header(word);
        }
        if name == "Bearer" && after.starts_with(' ') {
            return value::at(text, word.end + 1, Place::Prose);
        }
        if introduces_password(previous, name, after) {
            return value::at(text, word.end + 1, Place::Argument);
        }
        if names_secret(name) || self.is_in_cookies(&word) {
            return self.after_name(word);
        }
        if name.eq_ignore_ascii_case("key") && before.ends_with(['?', '&']) && after.starts_with('=') {
            // In an address, `key` is as often the name of a record as a credential.
            return value::at(text, word.end + 1, Place::Prose);
        }
        None
    }

    fn after_header(&self, name: Range<usize>) -> Option<Range<usize>> {
        match skip_separator(self.text, name.end) {
            Some(start) => value::credentials(self.text, start, Place::Setting { key: name.end }),
            None => self.in_element_or_arguments(name),
        }
    }

    fn in_element_or_arguments(&self, name: Range<usize>) -> Option<Range<usize>> {
        pairs::in_element(self.text, name.clone()).or_else(|| pairs::in_arguments(self.text, name))
    }

    fn after_flag(&mut self, word: Range<usize>) -> Option<Range<usize>> {
        let text = self.text;
        let flag = &text[word.clone()];
        let has_equals = text[word.end..].starts_with('=');
        let value_start = if has_equals { word.end + 1 } else { skip_spaces(text, word.end) };
        let is_separated = value_start > word.end;
        let has_value = has_equals || (is_separated && !text[value_start..].starts_with('-'));

        if self.has_curl {
            // `-ume:password`.
            let includes_user = flag.starts_with("-u") && text[word.end..].starts_with(':');
            if includes_user {
                return password_after_user(text, word.start);
            }
            if is_user_flag_of_curl(flag) {
                return password_after_user(text, value_start);
            }
        }
        if has_value && takes_secret(flag) {
            return value::at(text, value_start, Place::Argument);
        }

        let program = self.command.password_program();
        let is_joined_to_p = flag.starts_with("-p") && (flag != "-p" || !is_separated);
        let password_start = if is_joined_to_p && JOINED_PASSWORD.contains(&program) {
            word.start + "-p".len()
        } else if has_value && PASSWORD_FLAGS.contains(&(program, flag)) {
            value_start
        } else {
            return None;
        };
        // A second `-p` belongs to the command that this one runs.
        self.command.forget_password_program();
        let password = value::at(text, password_start, Place::Argument)?;
        if is_port_mapping(&text[password.clone()]) {
            return None;
        }
        Some(password)
    }

    /// The value in `NAME=value`, `name = value`, `"name": "value"` and their like.
    fn after_name(&self, name: Range<usize>) -> Option<Range<usize>> {
        let text = self.text;
        let after = &text[name.end..];
        if after.starts_with('=') {
            if self.is_run(name.clone()) || after.starts_with("==") {
                return None;
            }
            return value::at(text, name.end + 1, Place::Argument);
        }
        if let Some(start) = skip_separator(text, name.end) {
            return value::at(text, start, Place::Setting { key: name.start });
        }
        if self.command.is_naming_a_setting()
            && let Some(start) = next_argument(text, name.end)
            && !self.is_run(name.clone())
        {
            return value::at(text, start, Place::Argument);
        }
        if let Some(secret) = self.in_element_or_arguments(name.clone()) {
            return Some(secret);
        }
        if after.starts_with(' ') {
            return value::at(text, name.end + 1, Place::Prose);
        }
        None
    }
}

/// Where the argument after a name starts, unless a flag or a comment comes instead.
fn next_argument(text: &str, name_end: usize) -> Option<usize> {
    let after = &text[name_end..];
    let after_quote = after.strip_prefix(['"', '\'']).unwrap_or(after);
    let argument = after_quote.trim_start_matches([' ', '\t']);
    let is_separated = argument.len() < after_quote.len();
    if !is_separated || argument.starts_with(['-', '#']) {
        return None;
    }
    Some(text.len() - argument.len())
}

/// `--user`, or short options that end in `u`, such as `-su`.
fn is_user_flag_of_curl(flag: &str) -> bool {
    if flag.starts_with("--") { matches!(flag, "--user" | "--proxy-user") } else { flag.ends_with('u') }
}

/// The password of the `user:password` that starts at `start`.
fn password_after_user(text: &str, start: usize) -> Option<Range<usize>> {
    let user_length = text[start..].bytes().take(LOGIN_REACH).take_while(|byte| !b": \n;|&".contains(byte)).count();
    let colon = start + user_length;
    let rest = text.get(colon..)?.strip_prefix(':')?;
    let password = rest.chars().take(LOGIN_REACH).take_while(|character| !" \n\"'".contains(*character));
    let length: usize = password.map(char::len_utf8).sum();
    value::within_argument(text, colon + 1..colon + 1 + length)
}

/// As in `docker run mysql -p 3306:3306`.
fn is_port_mapping(value: &str) -> bool {
    value.contains(':') && value.bytes().all(|byte| b"0123456789:.".contains(&byte))
}

/// Whether a password comes next, as after OpenSSL's `-passin pass:` and SQL's `IDENTIFIED BY '`.
fn introduces_password(previous: &str, name: &str, after: &str) -> bool {
    const SQL_PHRASES: [(&str, &str); 4] =
        [("identified", "by"), ("with", "password"), ("encrypted", "password"), ("login", "password")];
    let is_phrase =
        |(first, second): &(&str, &str)| first.eq_ignore_ascii_case(previous) && second.eq_ignore_ascii_case(name);
    let in_sql = after.starts_with(" '") && (name == "PASSWORD" || SQL_PHRASES.iter().any(is_phrase));
    let in_openssl = previous.starts_with("-pass") && name == "pass" && after.starts_with(':');
    in_sql || in_openssl
}
