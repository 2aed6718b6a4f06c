//! Secrets that are known by their place in a shell command. Here a value's true end is known, whatever it holds.

use std::ops::Range;

use super::is_word_byte;
use super::recipes::{self, Recipe, Takes};
use super::script::{Command, Feed, Feeds, HOLE, Kind, LAUNCHER_REACH, Script, Setting, Word, is_variable_name};
use super::value::{inert_start, is_placeholder, is_program_like, may_be_a_program};
use super::vocabulary::*;

pub fn secrets(script: &Script) -> Vec<Range<usize>> {
    let mut finder = Finder {
        script,
        feeds: Feeds::new(script),
        may_run_variables: may_run_variables(script.text),
        found: Vec::new(),
    };
    for command in &script.commands {
        if command.words.is_empty() || command.setting == Setting::Array || script.redefines(command) {
            continue;
        }
        finder.named_values(command);
        let programs = command.invocation().iter().take(LAUNCHER_REACH).map(Word::file_name);
        for recipe in programs.flat_map(recipes::of) {
            finder.follow(recipe, command);
        }
        finder.announced_input(command);
        finder.password_for_sudo(command);
    }
    let mut found = finder.found;
    found.extend(script.find_in_nested(secrets));
    found
}

struct Finder<'s> {
    script: &'s Script<'s>,
    feeds: Feeds<'s>,
    may_run_variables: bool,
    found: Vec<Range<usize>>,
}

impl<'s> Finder<'s> {
    /// `NAME=value`, `--flag value`, `name: "value"` and their like, where the name is that of a secret.
    fn named_values(&mut self, command: &Command) {
        let program = command.program();
        let passes_words_on = PASSES_WORDS_ON.contains(&program) || TAKES_FILES.contains(&program);
        let assignments = command.words.len() - command.invocation().len();
        // A shell that is given a file hands the later words to it as they are.
        let runs_a_file = |runner: &usize| {
            let script = command.words.get(runner + 1);
            is_shell(command.words[*runner].file_name()) && script.is_some_and(|script| !script.value.starts_with('-'))
        };
        let runner = command.first_runner().filter(|runner| !runs_a_file(runner));
        let data = if passes_words_on { assignments } else { runner.unwrap_or(command.words.len()) };
        for (index, word) in command.words[..data].iter().enumerate() {
            let Some(value) = named_value(&command.words, index, program) else { continue };
            let text = &word.value[value.clone()];
            let is_called = self.script.text[word.written.end..].starts_with('(');
            let is_run = word.assigned_name().is_some_and(|name| self.script.runs_variable(name));
            let may_be_wrapped = value.start == 0 && WRAPPERS.contains(&program) && is_program_like(text);
            if !(is_called || is_run || may_be_wrapped || self.may_run_variables || is_placeholder(text)) {
                self.found.extend(word.places_of(value));
            }
        }
    }

    fn follow(&mut self, recipe: &Recipe, command: &'s Command) {
        let Some(program) = command.position_of(recipe.programs) else { return };
        let words = &command.words[program + 1..];
        let arguments: Vec<&str> = words.iter().map(|word| word.value.as_str()).collect();
        let Some(operands) = recipe.subcommands.iter().find_map(|subcommand| end_of(subcommand, &arguments)) else {
            return;
        };
        match recipe.takes {
            Takes::Input => self.take_input(command, None),
            Takes::Accounts => self.take_input(command, Some(':')),
            _ => {}
        }
        let is_read_again = command.first_runner().is_some_and(|runner| runner < program);
        for (index, start) in recipe.takes.find(&arguments, operands) {
            let value = &arguments[index][start..];
            let names_a_file = value.starts_with('@') || value.starts_with("file://");
            if !(names_a_file || is_placeholder(value)) {
                let length = if is_read_again { inert_start(value).len() } else { value.len() };
                self.found.extend(words[index].places_of(start..start + length));
            }
            self.take_variables(&words[index]);
        }
    }

    /// The input of a command with a flag such as `--password-stdin`.
    fn announced_input(&mut self, command: &'s Command) {
        let Some(flag) = command.words.iter().position(|word| announces_secret_input(&word.value)) else { return };
        if !command.words[..flag].iter().any(|word| reads_commands(word.file_name())) {
            self.take_input(command, None);
        }
    }

    /// `sudo -S` reads one line. If it needs no password, that line goes to the command instead, which may run it.
    fn password_for_sudo(&mut self, command: &'s Command) {
        let Some(sudo) = command.position_of(&["sudo"]) else { return };
        let arguments = &command.words[sudo + 1..];
        let words: Vec<&str> = arguments.iter().flat_map(|word| word.value.split([' ', ';', '|', '&'])).collect();
        let has_option = |letter: char| {
            let is_option = |index: &usize| words[*index].starts_with('-');
            let is_before_command = |index: &usize| is_option(index) || (*index > 0 && is_option(&(index - 1)));
            let options = (0..words.len()).take_while(is_before_command).filter(is_option);
            options.map(|index| words[index]).any(|word| !word.starts_with("--") && word.contains(letter))
        };
        if !has_option('S') && !words.contains(&"--stdin") {
            return;
        }
        let has_own_script = |index: usize| words[index + 1..].iter().take(3).any(|word| *word == "-c");
        let reads_a_script = |index: usize| {
            let program = words[index].rsplit('/').next().unwrap_or_default();
            reads_commands(program) && !has_own_script(index)
        };
        let may_run_input = has_option('s') || has_option('i') || (0..words.len()).any(reads_a_script);
        let may_store_input = command.piped_to.is_some() || words.iter().any(|word| STORES_INPUT.contains(word));

        let feeds = self.feeds.input_of(command);
        let lines = feeds.iter().flat_map(|feed| feed.lines().into_iter().map(move |line| (feed.word, line)));
        let Some((word, line)) = lines.into_iter().find(|(word, line)| !is_format(&word.value[line.clone()])) else {
            return;
        };
        let text = &word.value[line.clone()];
        let is_password = if may_run_input {
            inert_start(text) == text && !may_be_a_program(text, self.script.text)
        } else {
            !(may_store_input && text.contains(' '))
        };
        if is_password {
            self.found.extend(word.places_of(line));
        }
        if !may_run_input {
            self.take_variables(word);
        }
    }

    /// With a separator, what stands before it on each line is left showing.
    fn take_input(&mut self, command: &'s Command, separator: Option<char>) {
        for feed in self.feeds.input_of(command) {
            self.take_lines(&feed, separator);
            self.take_variables(feed.word);
        }
    }

    fn take_variables(&mut self, word: &Word) {
        for feed in self.feeds.variables_in(word) {
            self.take_lines(&feed, None);
        }
    }

    fn take_lines(&mut self, feed: &Feed, separator: Option<char>) {
        for line in feed.lines() {
            let text = &feed.word.value[line.clone()];
            let shown = separator.and_then(|separator| text.find(separator)).map_or(0, |index| index + 1);
            if !is_format(&text[shown..]) {
                self.found.extend(feed.word.places_of(line.start + shown..line.end));
            }
        }
    }
}

/// Whether a text is empty, or only says where `printf` is to put its arguments.
pub fn is_format(text: &str) -> bool {
    text.split("%s").all(|rest| rest.chars().all(|character| " :\r".contains(character)))
}

/// The index after the subcommand's last word.
fn end_of(subcommand: &[&str], arguments: &[&str]) -> Option<usize> {
    if subcommand.is_empty() {
        return Some(0);
    }
    let start = arguments.windows(subcommand.len()).position(|words| words == subcommand)?;
    Some(start + subcommand.len())
}

/// The part of a word's value that a secret's name introduces, in that word or before it.
fn named_value(words: &[Word], index: usize, program: &str) -> Option<Range<usize>> {
    let word = &words[index];
    let earlier = |distance: usize| index.checked_sub(distance).map_or("", |index| &words[index].value);
    let previous = earlier(1);
    if is_secret_flag(previous) && !word.value.starts_with('-') {
        return Some(0..word.value.len());
    }
    if matches!(previous, "-H" | "--header")
        && let Some(start) = secret_in_header(&word.value)
    {
        return Some(start..word.value.len());
    }
    let key = if matches!(previous, "=" | ":=" | "=>") { Some(earlier(2)) } else { previous.strip_suffix(':') };
    if key.is_some_and(is_secret_key) {
        // In code and settings, what follows the closing quote is no part of the value.
        let is_quoted = |kind| matches!(kind, Kind::Quoted | Kind::Escaped);
        let last = word.pieces.iter().take_while(|piece| is_quoted(piece.kind)).last()?;
        return Some(0..last.value.end);
    }
    value_after_equals(word, previous, program)
}

/// Where the secret starts in `Authorization: Bearer …` or `X-Api-Key: …`.
fn secret_in_header(header: &str) -> Option<usize> {
    let (name, value) = header.split_once(':')?;
    let value = value.trim_start();
    let after_scheme =
        value.split_once(' ').filter(|(scheme, _)| SCHEMES.iter().any(|it| it.eq_ignore_ascii_case(scheme)));
    let secret = after_scheme.map_or(value, |(_, secret)| secret);
    let is_secret = names_secret(name) || name.to_lowercase().ends_with("authorization");
    (is_secret && !secret.is_empty()).then_some(header.len() - secret.len())
}

/// The value in `NAME=value`, `--flag=value` and `--env=NAME=value`.
fn value_after_equals(word: &Word, previous: &str, program: &str) -> Option<Range<usize>> {
    let (first, rest) = word.value.split_once('=')?;
    let (name, value, flag) = match rest.split_once('=') {
        Some((name, value)) if SETS_A_VARIABLE.contains(&first) => (name, value, first),
        _ => (first, rest, previous),
    };
    let start = word.value.len() - value.len();
    if name.starts_with('-') {
        return is_secret_flag(name).then_some(start..word.value.len());
    }
    if !is_secret_key(name) || value.starts_with(['=', HOLE]) {
        return None;
    }
    // With the name inside the quotes, the word could as well be a script for the program to run.
    let is_name_quoted = word.pieces[0].kind != Kind::Bare || word.pieces[0].value.end < start;
    let takes_variable = SETS_A_VARIABLE.contains(&flag) || (flag == "-e" && CONTAINER_ENGINES.contains(&program));
    let declares = DECLARERS.contains(&program) || (program == "env" && flag == "env");
    if is_name_quoted && !takes_variable && !declares {
        return None;
    }
    // In code, a lower-case name is likely to be one of a call's several arguments.
    let is_variable = is_variable_name(name) && !name.contains(char::is_lowercase);
    let has_bare_comma =
        word.pieces.iter().any(|it| it.kind == Kind::Bare && word.value[it.value.clone()].contains(','));
    let is_value = if word.is_bare() { is_variable && !value.ends_with([',', '}']) } else { !has_bare_comma };
    is_value.then_some(start..word.value.len())
}

fn is_secret_flag(word: &str) -> bool {
    word.starts_with('-') && word.bytes().all(is_word_byte) && takes_secret(word)
}

fn is_secret_key(word: &str) -> bool {
    word.bytes().all(|byte| is_word_byte(byte) || byte == b'.') && names_secret(word)
}
