//! Secrets that are known by their place in a shell command. Here a value's true end is known, whatever it holds.

use std::ops::Range;

use super::is_word_byte;
use super::recipes::{self, Recipe, Takes, ValueStart};
use super::script::{Command, Feed, Feeds, HOLE, Kind, LAUNCHER_REACH, Role, Script, Word, is_variable_name};
use super::value::{inert_start, is_placeholder, is_program_like, may_be_a_program};
use super::vocabulary::{
    CONTAINER_ENGINES, DECLARERS, PASSES_WORDS_ON, SETS_A_VARIABLE, STORES_INPUT, TAKES_FILES, WRAPPERS,
    announces_secret_input, is_scheme, is_shell, may_run_variables, names_secret, reads_commands, takes_secret,
};

/// A shell's `-c` is looked for among this many of the words after it.
const SCRIPT_FLAG_REACH: usize = 3;

pub fn secrets(script: &Script) -> Vec<Range<usize>> {
    let mut finder = Finder {
        script,
        feeds: Feeds::new(script),
        may_run_variables: may_run_variables(script.text),
        found: Vec::new(),
    };
    for command in &script.commands {
        if command.words.is_empty() || command.role == Role::Array || script.redefines(command) {
            continue;
        }
        finder.named_values(command);
        let programs = command.invocation().iter().take(LAUNCHER_REACH).map(Word::file_name);
        for recipe in programs.flat_map(recipes::of) {
            finder.follow_recipe(recipe, command);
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
        for index in 0..count_data_words(command) {
            let word = &command.words[index];
            let Some(value) = named_value(&command.words, index, program) else { continue };
            let text = &word.value[value.clone()];
            let is_called = self.script.text[word.written.end..].starts_with('(');
            let is_run = word.assigned_name().is_some_and(|name| self.script.runs_variable(name));
            let may_be_wrapped = value.start == 0 && WRAPPERS.contains(&program) && is_program_like(text);
            let may_be_code = is_called || is_run || may_be_wrapped || self.may_run_variables;
            if !may_be_code && !is_placeholder(text) {
                self.found.extend(word.places_of(value));
            }
        }
    }

    fn follow_recipe(&mut self, recipe: &Recipe, command: &'s Command) {
        let Some(program) = command.position_of(recipe.programs) else { return };
        let words = &command.words[program + 1..];
        let arguments: Vec<&str> = words.iter().map(|word| word.value.as_str()).collect();
        let subcommand_end = recipe.subcommands.iter().find_map(|subcommand| end_of(subcommand, &arguments));
        let Some(first_operand) = subcommand_end else { return };
        match recipe.takes {
            Takes::Input => self.take_input(command, None),
            Takes::Accounts => self.take_input(command, Some(':')),
            _ => {}
        }
        let is_read_again = command.has_runner_before(program);
        for ValueStart { index, start } in recipe.takes.find(&arguments, first_operand) {
            let value = &arguments[index][start..];
            let names_a_file = value.starts_with('@') || value.starts_with("file://");
            if !names_a_file && !is_placeholder(value) {
                let length = if is_read_again { inert_start(value).len() } else { value.len() };
                self.found.extend(words[index].places_of(start..start + length));
            }
            self.take_variables(&words[index]);
        }
    }

    /// The input of a command with a flag such as `--password-stdin`.
    fn announced_input(&mut self, command: &'s Command) {
        let Some(flag) = command.words.iter().position(|word| announces_secret_input(&word.value)) else { return };
        let may_run_input = command.words[..flag].iter().any(|word| reads_commands(word.file_name()));
        if !may_run_input {
            self.take_input(command, None);
        }
    }

    /// `sudo -S` reads one line. If it needs no password, that line goes to the command instead, which may run it.
    fn password_for_sudo(&mut self, command: &'s Command) {
        let Some(sudo) = command.position_of(&["sudo"]) else { return };
        let arguments = &command.words[sudo + 1..];
        let words: Vec<&str> = arguments.iter().flat_map(|word| word.value.split([' ', ';', '|', '&'])).collect();
        let reads_password = sudo_has_option(&words, 'S') || words.contains(&"--stdin");
        if !reads_password {
            return;
        }
        let starts_shell = sudo_has_option(&words, 's') || sudo_has_option(&words, 'i');
        let may_run_input = starts_shell || has_script_reader(&words);
        let may_store_input = command.piped_to.is_some() || words.iter().any(|word| STORES_INPUT.contains(word));

        let feeds = self.feeds.input_of(command);
        let Some((word, line)) = first_line_with_text(&feeds) else { return };
        let text = &word.value[line.clone()];
        let is_password = if may_run_input {
            inert_start(text) == text && !may_be_a_program(text, self.script.text)
        } else {
            let may_be_stored_script = may_store_input && text.contains(' ');
            !may_be_stored_script
        };
        if is_password {
            self.found.extend(word.places_of(line));
        }
        if !may_run_input {
            self.take_variables(word);
        }
    }

    /// Masks a command's standard input. With a separator, what stands before it on each line is left showing.
    fn take_input(&mut self, command: &'s Command, separator: Option<char>) {
        for feed in self.feeds.input_of(command) {
            self.take_lines(&feed, separator);
            self.take_variables(feed.word);
        }
    }

    /// Masks the values that the script gives to the variables in a word.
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

/// How many words at the start of a command are plain data. A shell may read the rest again, or they name files.
fn count_data_words(command: &Command) -> usize {
    let program = command.program();
    if PASSES_WORDS_ON.contains(&program) || TAKES_FILES.contains(&program) {
        return command.program_index();
    }
    let Some(runner) = command.first_runner() else { return command.words.len() };
    // A shell that is given a file hands the later words to it as they are.
    let is_given_a_file = command.words.get(runner + 1).is_some_and(|next| !next.value.starts_with('-'));
    if is_shell(command.words[runner].file_name()) && is_given_a_file {
        return command.words.len();
    }
    runner
}

/// Whether `sudo` itself is given a short option. Its options end at a word that is neither one nor right after one.
fn sudo_has_option(words: &[&str], letter: char) -> bool {
    let mut follows_option = false;
    for word in words {
        let is_option = word.starts_with('-');
        if !is_option && !follows_option {
            return false;
        }
        if is_option && !word.starts_with("--") && word.contains(letter) {
            return true;
        }
        follows_option = is_option;
    }
    false
}

/// Whether any of the words names a program that would run its standard input, having no script of its own.
fn has_script_reader(words: &[&str]) -> bool {
    words.iter().enumerate().any(|(index, word)| {
        let program = word.rsplit('/').next().unwrap_or_default();
        let has_own_script = words[index + 1..].iter().take(SCRIPT_FLAG_REACH).any(|later| *later == "-c");
        reads_commands(program) && !has_own_script
    })
}

/// The first line that is more than a format, with the word that it is in.
fn first_line_with_text<'s>(feeds: &[Feed<'s>]) -> Option<(&'s Word, Range<usize>)> {
    for feed in feeds {
        for line in feed.lines() {
            if !is_format(&feed.word.value[line.clone()]) {
                return Some((feed.word, line));
            }
        }
    }
    None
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
    let secret = match value.split_once(' ') {
        Some((scheme, credentials)) if is_scheme(scheme) => credentials,
        _ => value,
    };
    let is_secret = names_secret(name) || name.to_lowercase().ends_with("authorization");
    if !is_secret || secret.is_empty() {
        return None;
    }
    Some(header.len() - secret.len())
}

/// A `NAME=value` that reaches to the end of its word.
struct Assignment<'a> {
    /// The flag that it is the value of, or else the word before it.
    introduced_by: &'a str,
    name: &'a str,
    value: &'a str,
}

impl<'a> Assignment<'a> {
    fn in_word(word: &'a str, previous: &'a str) -> Option<Self> {
        let (first, rest) = word.split_once('=')?;
        if SETS_A_VARIABLE.contains(&first)
            && let Some((name, value)) = rest.split_once('=')
        {
            return Some(Self { introduced_by: first, name, value });
        }
        Some(Self { introduced_by: previous, name: first, value: rest })
    }
}

/// The value in `NAME=value`, `--flag=value` and `--env=NAME=value`.
fn value_after_equals(word: &Word, previous: &str, program: &str) -> Option<Range<usize>> {
    let Assignment { introduced_by, name, value } = Assignment::in_word(&word.value, previous)?;
    let start = word.value.len() - value.len();
    let place = start..word.value.len();
    if name.starts_with('-') {
        return is_secret_flag(name).then_some(place);
    }
    if !is_secret_key(name) || value.starts_with(['=', HOLE]) {
        return None;
    }
    // With the name inside the quotes, the word could as well be a script for the program to run.
    let first_piece = &word.pieces[0];
    let is_name_quoted = first_piece.kind != Kind::Bare || first_piece.value.end < start;
    if is_name_quoted && !expects_variable(program, introduced_by) {
        return None;
    }
    let is_value = if word.is_bare() {
        // In code, a lower-case name is likely to be one of a call's several arguments.
        let is_variable = is_variable_name(name) && !name.contains(char::is_lowercase);
        is_variable && !value.ends_with([',', '}'])
    } else {
        !has_bare_comma(word)
    };
    is_value.then_some(place)
}

/// Whether the program takes what follows `previous` for a variable to set.
fn expects_variable(program: &str, previous: &str) -> bool {
    let is_container_variable = previous == "-e" && CONTAINER_ENGINES.contains(&program);
    let is_first_argument_of_env = program == "env" && previous == "env";
    SETS_A_VARIABLE.contains(&previous)
        || DECLARERS.contains(&program)
        || is_container_variable
        || is_first_argument_of_env
}

fn has_bare_comma(word: &Word) -> bool {
    word.pieces.iter().any(|piece| piece.kind == Kind::Bare && word.value[piece.value.clone()].contains(','))
}

fn is_secret_flag(word: &str) -> bool {
    word.starts_with('-') && word.bytes().all(is_word_byte) && takes_secret(word)
}

fn is_secret_key(word: &str) -> bool {
    word.bytes().all(|byte| is_word_byte(byte) || byte == b'.') && names_secret(word)
}
