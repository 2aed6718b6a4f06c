//! One command of a script: its words, its redirects and its place in a pipeline.

use std::ops::Range;

use super::word::Word;
use crate::text::mask::vocabulary::{DECLARERS, LAUNCHERS, SWITCHES_OF_LAUNCHERS, TAKES_FILES, is_shell, runs_text};

/// A launcher's program is looked for among this many words.
pub const LAUNCHER_REACH: usize = 32;

/// Other commands are referred to by their index in the script.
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
    pub role: Role,
}

#[derive(Default, Clone, Copy, PartialEq)]
pub enum Role {
    #[default]
    Plain,
    /// What it prints becomes part of another command.
    Substitution,
    /// It is no command, but the items of an array.
    Array,
}

impl Command {
    pub(super) fn is_empty(&self) -> bool {
        let has_redirects = !self.inputs.is_empty() || !self.sources.is_empty() || !self.outputs.is_empty();
        self.words.is_empty() && self.members.is_empty() && !has_redirects
    }

    /// The index of the first word that is not an assignment.
    pub fn program_index(&self) -> usize {
        self.words.iter().take_while(|word| word.assigned_name().is_some()).count()
    }

    /// The words from the program on, without the assignments before it.
    pub fn invocation(&self) -> &[Word] {
        &self.words[self.program_index()..]
    }

    pub fn program(&self) -> &str {
        self.invocation().first().map_or("", Word::file_name)
    }

    /// The words that give a variable its value.
    pub fn assignments(&self) -> impl Iterator<Item = (&str, &Word)> {
        let declares = DECLARERS.contains(&self.program());
        let end = if declares { self.words.len() } else { self.program_index() };
        self.words[..end].iter().filter_map(|word| Some((word.assigned_name()?, word)))
    }

    /// The index of the word that runs one of these programs, directly or through a launcher such as `sudo` or `npx`.
    pub fn position_of(&self, programs: &[&str]) -> Option<usize> {
        let first = self.program_index();
        let reach = if LAUNCHERS.contains(&self.program()) { LAUNCHER_REACH } else { 1 };
        let mut previous = "";
        for (index, word) in self.words.iter().enumerate().skip(first).take(reach) {
            let takes_value = previous.starts_with('-') && !previous.contains('=');
            let is_value = takes_value && !SWITCHES_OF_LAUNCHERS.contains(&previous);
            if programs.contains(&word.file_name()) && !is_value {
                return Some(index);
            }
            if TAKES_FILES.contains(&word.file_name()) {
                return None;
            }
            previous = &word.value;
        }
        None
    }

    /// The index of the first word whose program hands the words after it to a shell.
    pub fn first_runner(&self) -> Option<usize> {
        let first = self.program_index();
        let is_runner = |index: &usize| {
            let previous = index.checked_sub(1).map_or("", |before| self.words[before].file_name());
            runs_text(previous, self.words[*index].file_name())
        };
        (first..self.words.len()).find(is_runner)
    }

    /// Whether a shell reads the word at `index` again, as it does with all that follows `ssh host`.
    pub fn has_runner_before(&self, index: usize) -> bool {
        self.first_runner().is_some_and(|runner| runner < index)
    }

    /// The word that a shell reads as a whole script, as after `sh -c` or `ssh host`.
    pub(super) fn script_argument(&self) -> Option<&Word> {
        let runner = self.first_runner()?;
        let arguments = &self.words[runner + 1..];
        let is_script_flag = |word: &Word| word.value.starts_with('-') && word.value.ends_with('c');
        if is_shell(self.words[runner].file_name()) {
            let flag = arguments.iter().position(is_script_flag)?;
            return arguments.get(flag + 1);
        }
        // The others join their arguments, so a quote in an earlier one would change what the last one means.
        let (last, earlier) = arguments.split_last()?;
        let is_plain = |word: &Word| !word.value.contains(['\'', '"', '\\', '`', '#', '<', '(']);
        let is_script = earlier.iter().all(is_plain) && !last.is_bare();
        let has_second_runner = earlier.iter().any(|word| runs_text("", word.file_name()));
        (is_script && !has_second_runner).then_some(last)
    }
}
