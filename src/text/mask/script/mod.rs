//! A text as the shell would read it, with the place of every word.
//!
//! The analyser's parser will not do here: its tree has no places, it gives nothing for a text that is cut or is no
//! shell at all, and it needs a larger stack than the threads that mask have.

mod command;
mod feeds;
mod reader;
mod word;

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

pub use self::command::{Command, LAUNCHER_REACH, Role};
pub use self::feeds::{Feed, Feeds};
use self::reader::Reading;
pub use self::word::{HOLE, Kind, Word, is_variable_name};
use super::command_context::run_variables;

/// How deep scripts within scripts are followed.
const MAX_NESTING: usize = 4;

pub struct Script<'a> {
    pub text: &'a str,
    /// In the order in which they start. Some are empty.
    pub commands: Vec<Command>,
    /// Where the text starts that could not be followed. It is the end, if all of it could.
    pub unread: usize,
    /// How many scripts this one lies within.
    nesting: usize,
    /// The names of the functions that the text defines.
    functions: HashSet<String>,
    run_variables: OnceCell<HashSet<String>>,
    /// Every name that the text has other than after a `$`, and so may give a value.
    set_names: OnceCell<HashSet<String>>,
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

    /// Whether a word can be read as a script. An expansion could bring quotes or operators into it, if the text has
    /// any say in the value.
    fn has_known_syntax(&self, word: &Word) -> bool {
        let set_names = || self.set_names.get_or_init(|| set_names(self.text));
        let comes_from_outside = |name: &str| !set_names().contains(name);
        word.variables(self.text).all(|variable| variable.is_some_and(comes_from_outside))
    }
}

fn set_names(text: &str) -> HashSet<String> {
    let is_expanded = |start: usize| text[..start].ends_with('$') || text[..start].ends_with("${");
    let names = super::words(text).filter(|word| !is_expanded(word.start));
    names.map(|word| text[word].to_owned()).collect()
}
