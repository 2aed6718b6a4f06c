//! Traces a command's input or output back to the words that it is written in.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::{Command, Script, Word};
use crate::text::mask::vocabulary::{FILTERS, may_run_variables};

/// A word whose text flows somewhere.
pub struct Feed<'s> {
    pub word: &'s Word,
    /// Where the text starts in the word's value.
    start: usize,
    /// In an argument of `echo` or `printf`, `\n` ends a line too.
    line_ends: &'static [&'static str],
}

impl Feed<'_> {
    pub fn text(&self) -> Range<usize> {
        self.start..self.word.value.len()
    }

    /// Where each line is in the word's value.
    pub fn lines(&self) -> Vec<Range<usize>> {
        let value = &self.word.value;
        let mut ends: Vec<_> = self.line_ends.iter().flat_map(|end| value.match_indices(end)).collect();
        ends.sort_unstable();
        let mut lines = Vec::new();
        let mut start = self.start;
        for (index, end) in ends {
            lines.push(start..index);
            start = index + end.len();
        }
        lines.push(start..value.len());
        lines
    }
}

/// Finds the feeds of a script. It returns each only once, so that a long pipeline costs no more than its length.
pub struct Feeds<'s> {
    script: &'s Script<'s>,
    /// The commands whose output has been traced already.
    traced: HashSet<usize>,
    /// The assignments that have not been returned yet. Those whose value may be run are left out.
    assignments: HashMap<&'s str, Vec<&'s Word>>,
}

impl<'s> Feeds<'s> {
    pub fn new(script: &'s Script<'s>) -> Self {
        let mut assignments = script.assignments();
        if !assignments.is_empty() && may_run_variables(script.text) {
            assignments.clear();
        }
        assignments.retain(|name, _| !script.runs_variable(name));
        Self { script, traced: HashSet::new(), assignments }
    }

    /// What the command reads from standard input.
    pub fn input_of(&mut self, command: &'s Command) -> Vec<Feed<'s>> {
        let mut feeds: Vec<_> = command.inputs.iter().map(whole).collect();
        if let Some(source) = command.piped_from {
            feeds.extend(self.output_of(source));
        }
        feeds
    }

    /// The values that the script gives to the variables in a word.
    pub fn variables_in(&mut self, word: &Word) -> Vec<Feed<'s>> {
        let mut feeds = Vec::new();
        for name in word.variables(self.script.text).flatten() {
            for word in self.assignments.remove(name).unwrap_or_default() {
                feeds.push(Feed { start: name.len() + 1, ..whole(word) });
            }
        }
        feeds
    }

    /// What the command at this index prints.
    pub fn output_of(&mut self, index: usize) -> Vec<Feed<'s>> {
        let mut to_trace = vec![index];
        let commands = &self.script.commands;
        let mut feeds = Vec::new();
        while let Some(index) = to_trace.pop() {
            let command = &commands[index];
            if !self.traced.insert(index) || self.script.redefines(command) {
                continue;
            }
            if let Some(program) = command.position_of(&["echo", "printf", "yes"]) {
                if !command.has_runner_before(program) {
                    feeds.extend(printed_words(&command.words[program..]));
                }
            } else if command.position_of(FILTERS).is_some() {
                feeds.extend(command.inputs.iter().map(whole));
                to_trace.extend(command.piped_from);
            }
            let prints_to_the_group = |member: &usize| {
                let member = &commands[*member];
                member.outputs.is_empty() && member.piped_to.is_none() && member.role == command.role
            };
            to_trace.extend(command.members.clone().rev().filter(prints_to_the_group));
        }
        feeds
    }
}

fn whole(word: &Word) -> Feed<'_> {
    Feed { word, start: 0, line_ends: &["\n"] }
}

/// The arguments that `echo`, `printf` or `yes` prints.
fn printed_words(invocation: &[Word]) -> Vec<Feed<'_>> {
    let arguments = &invocation[1..];
    let is_option = |word: &&Word| matches!(word.value.as_str(), "-n" | "-e" | "-E" | "-ne" | "-en" | "--");
    let prints_to_a_variable =
        invocation[0].file_name() == "printf" && arguments.first().is_some_and(|word| word.value == "-v");
    if prints_to_a_variable {
        return Vec::new();
    }
    let printed = arguments.iter().skip_while(is_option);
    printed.map(|word| Feed { word, start: 0, line_ends: &["\n", "\\n"] }).collect()
}
