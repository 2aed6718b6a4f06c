//! A text as the shell would read it, with the place of every word.
//!
//! The analyser's parser will not do here: its tree has no places, it gives nothing for a text that is cut or is no
//! shell at all, and it needs a larger stack than the threads that mask have.

mod feeds;
mod reader;
mod word;

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

pub use self::feeds::{Feed, Feeds};
use self::reader::Reading;
pub use self::word::{HOLE, Kind, Word, is_variable_name};
use super::command::run_variables;
use super::vocabulary::{DECLARERS, LAUNCHERS, SWITCHES_OF_LAUNCHERS, TAKES_FILES, is_shell, runs_text};

/// How deep scripts within scripts are followed.
const MAX_NESTING: usize = 4;
/// A launcher's program is looked for among this many words.
pub const LAUNCHER_REACH: usize = 32;

pub struct Script<'a> {
    pub text: &'a str,
    /// In the order in which they start. Some are empty.
    pub commands: Vec<Command>,
    /// Where the text starts that could not be followed. It is the end, if all of it could.
    pub unread: usize,
    nesting: usize,
    functions: HashSet<String>,
    run_variables: OnceCell<HashSet<String>>,
    /// Every name that the text has other than after a `$`, and so may give a value.
    set_names: OnceCell<HashSet<String>>,
}

#[derive(Default)]
pub struct Command {
    pub words: Vec<Word>,
    /// Heredocs and here-strings.
    pub inputs: Vec<Word>,
    /// The files after `<`.
    pub sources: Vec<Word>,
    /// The files that standard output goes to.
    pub outputs: Vec<Word>,
    pub piped_from: Option<usize>,
    pub piped_to: Option<usize>,
    /// For the end of a group or a loop, the commands inside it.
    pub members: Range<usize>,
    pub setting: Setting,
}

#[derive(Default, Clone, Copy, PartialEq)]
pub enum Setting {
    #[default]
    Plain,
    /// What it prints becomes part of another command.
    Substitution,
    /// It is no command, but the items of an array.
    Array,
}

impl Command {
    fn is_empty(&self) -> bool {
        let has_redirects = !(self.inputs.is_empty() && self.sources.is_empty() && self.outputs.is_empty());
        self.words.is_empty() && self.members.is_empty() && !has_redirects
    }

    /// The words from the program on, without the assignments before it.
    pub fn invocation(&self) -> &[Word] {
        let assignments = self.words.iter().take_while(|word| word.assigned_name().is_some()).count();
        &self.words[assignments..]
    }

    pub fn program(&self) -> &str {
        self.invocation().first().map_or("", Word::file_name)
    }

    /// The words that give a variable its value.
    pub fn assignments(&self) -> impl Iterator<Item = (&str, &Word)> {
        let declares = DECLARERS.contains(&self.program());
        let end = if declares { self.words.len() } else { self.words.len() - self.invocation().len() };
        self.words[..end].iter().filter_map(|word| Some((word.assigned_name()?, word)))
    }

    /// The index of the word that runs one of these programs, directly or through a launcher such as `sudo` or `npx`.
    pub fn position_of(&self, programs: &[&str]) -> Option<usize> {
        let first = self.words.len() - self.invocation().len();
        let reach = if LAUNCHERS.contains(&self.program()) { LAUNCHER_REACH } else { 1 };
        let mut previous = "";
        for (index, word) in self.words.iter().enumerate().skip(first).take(reach) {
            let takes_value = previous.starts_with('-') && !previous.contains('=');
            let is_value = takes_value && !SWITCHES_OF_LAUNCHERS.contains(&previous);
            if programs.contains(&word.file_name()) && !is_value {
                return Some(index);
            } else if TAKES_FILES.contains(&word.file_name()) {
                return None;
            }
            previous = &word.value;
        }
        None
    }

    /// The index of the first word whose program hands the words after it to a shell.
    pub fn first_runner(&self) -> Option<usize> {
        let first = self.words.len() - self.invocation().len();
        let is_runner = |index: &usize| {
            let previous = index.checked_sub(1).map_or("", |before| self.words[before].file_name());
            runs_text(previous, self.words[*index].file_name())
        };
        (first..self.words.len()).find(is_runner)
    }

    /// The word that a shell reads as a whole script, as after `sh -c` or `ssh host`.
    fn script_argument(&self) -> Option<&Word> {
        let runner = self.first_runner()?;
        let arguments = &self.words[runner + 1..];
        let is_script_flag = |word: &Word| word.value.starts_with('-') && word.value.ends_with('c');
        if is_shell(self.words[runner].file_name()) {
            return arguments.get(arguments.iter().position(is_script_flag)? + 1);
        }
        // The others join their arguments, so a quote in an earlier one would change what the last one means.
        let (last, earlier) = arguments.split_last()?;
        let is_plain = |word: &Word| !word.value.contains(['\'', '"', '\\', '`', '#', '<', '(']);
        let is_script = earlier.iter().all(is_plain) && !last.is_bare();
        let has_second_runner = earlier.iter().any(|word| runs_text("", word.file_name()));
        (is_script && !has_second_runner).then_some(last)
    }
}

impl<'a> Script<'a> {
    pub fn read(text: &'a str) -> Self {
        let Reading { commands, functions, unread } = reader::read(text);
        Self {
            text,
            commands,
            unread,
            nesting: 0,
            functions: functions.into_iter().collect(),
            run_variables: OnceCell::new(),
            set_names: OnceCell::new(),
        }
    }

    /// Whether the text defines the command's program itself, so that its name says nothing.
    pub fn redefines(&self, command: &Command) -> bool {
        self.functions.contains(command.program())
    }

    /// Whether the text runs the variable's value as a command.
    pub fn runs_variable(&self, name: &str) -> bool {
        let find = || run_variables(self.text).into_iter().map(String::from).collect();
        self.run_variables.get_or_init(find).contains(name)
    }

    /// The words that give each variable a value.
    pub fn assignments(&self) -> HashMap<&str, Vec<&Word>> {
        let mut assignments: HashMap<_, Vec<_>> = HashMap::new();
        for (name, word) in self.commands.iter().flat_map(Command::assignments) {
            assignments.entry(name).or_default().push(word);
        }
        assignments
    }

    /// What `find` finds in the scripts and heredocs within this one, as places in this one's text.
    pub fn find_in_nested(&self, mut find: impl FnMut(&Script) -> Vec<Range<usize>>) -> Vec<Range<usize>> {
        let mut places = Vec::new();
        if self.nesting == MAX_NESTING {
            return places;
        }
        for command in &self.commands {
            for word in command.script_argument().into_iter().chain(&command.inputs) {
                if !self.has_known_syntax(word) {
                    continue;
                }
                let nested = Script { nesting: self.nesting + 1, ..Script::read(&word.value) };
                for part in find(&nested) {
                    places.extend(word.places_of(part));
                }
            }
        }
        places
    }

    /// An expansion could bring quotes or operators into a script, if the text has any say in its value.
    fn has_known_syntax(&self, word: &Word) -> bool {
        let set_names = || self.set_names.get_or_init(|| set_names(self.text));
        word.variables(self.text).all(|variable| variable.is_some_and(|name| !set_names().contains(name)))
    }
}

fn set_names(text: &str) -> HashSet<String> {
    let is_expanded = |start: usize| text[..start].ends_with('$') || text[..start].ends_with("${");
    super::words(text).filter(|word| !is_expanded(word.start)).map(|word| text[word].to_owned()).collect()
}
