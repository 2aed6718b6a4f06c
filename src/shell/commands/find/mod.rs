//! Reads the arguments of `find`, and records what its actions do with the files that it picks.

mod selection;

use std::rc::Rc;

use self::selection::{Polarity, Selection};
use super::needs::{Shown, note_listed};
use super::wrappers::fill;
use super::{Alteration, CommandAnalyser, Extent, Reading, Step};
use crate::call::Class;
use crate::shell::value::{Gap, HOLE, Value};

/// The flags that come before the folders to start from.
const ABOUT_OWNERS: &str = "-ls -printf -user -group -uid -gid -nouser -nogroup";
const LEADING_FLAGS: &str = "-H -L -P -E -X -d -s -x -O0 -O1 -O2 -O3 --";
/// Programs that are taken to succeed on every file.
const ALWAYS_TRUE: &str = "echo printf ls chmod chown chattr";
/// What the budget is charged for each word of the expression, besides a copy of the selection.
const COST_OF_A_WORD: usize = 20;

/// Goes through the expression of one `find` from left to right.
struct Find<'c, 'a, 'w> {
    command: &'c mut CommandAnalyser<'a, 'w>,
    selection: Selection,
    /// What each action so far prints by itself.
    printed: Vec<Value>,
}

pub fn analyse(command: &mut CommandAnalyser, words: &[Value]) {
    let (roots, expression) = split_arguments(words);
    let selection = Selection::new(command.step, roots, words);
    let splitting_words = words.iter().filter(|word| word.splits);
    let unknown_roots = roots.iter().filter(|root| root.text.starts_with(HOLE));
    for word in splitting_words.chain(unknown_roots) {
        check_possible_action(command.step, word);
    }
    let is_about_owners = words.iter().any(|word| is_in(ABOUT_OWNERS, &word.text));
    for root in roots {
        note_listed(command.step, root, if is_about_owners { Shown::Owners } else { Shown::Names });
    }
    command.step.part.needs.sees_system |= words.iter().any(|word| word.is("-writable"));
    let mut find = Find { command, selection, printed: Vec::new() };
    find.read_expression(expression);
    find.record_output(expression);
}

/// The folders to start from, and the expression.
fn split_arguments(words: &[Value]) -> (&[Value], &[Value]) {
    let flag_count = words.iter().take_while(|word| is_in(LEADING_FLAGS, &word.text)).count();
    let after_flags = &words[flag_count..];
    let starts_expression = |word: &Value| word.text.starts_with('-') || word.is("(") || word.is("!");
    let root_count = after_flags.iter().take_while(|word| !starts_expression(word)).count();
    after_flags.split_at(root_count)
}

fn check_possible_action(step: &mut Step, word: &Value) {
    if let Gap::Listed(listing) = &word.gap {
        step.check_names(listing);
    } else if word.is_open() {
        step.part.raise(Class::Read, format!("{} could turn out to be any action", word.shown()));
    }
}

impl Find<'_, '_, '_> {
    fn read_expression(&mut self, expression: &[Value]) {
        let mut at = 0;
        while let Some(word) = expression.get(at) {
            if !self.command.step.world.budget.spend(COST_OF_A_WORD + self.selection.cost_to_copy()) {
                return;
            }
            let polarity = match expression[..at].last() {
                Some(previous) if previous.is("!") || previous.is("-not") => Polarity::Negated,
                _ => Polarity::Plain,
            };
            let taken = self.read_word(word, &expression[at + 1..], polarity);
            at += 1 + taken;
        }
    }

    /// Reads an action, a test or an operator, and returns how many of the following words it takes.
    fn read_word(&mut self, word: &Value, following: &[Value], polarity: Polarity) -> usize {
        match word.text.as_str() {
            "-print" | "-print0" => {
                self.printed.push(self.selection.files());
                0
            }
            "-ls" => {
                self.printed.push(Value::unknown());
                0
            }
            "-printf" => {
                self.printed.push(Value::unknown());
                1
            }
            "-delete" => {
                self.selection.spare_full_folders();
                self.command.step.alter(&self.selection.files(), Alteration::Delete, Extent::Single);
                0
            }
            "-fprint" | "-fprint0" | "-fls" | "-fprintf" if let Some(file) = following.first() => {
                self.command.step.write(file);
                if word.is("-fprintf") { 2 } else { 1 }
            }
            "-exec" | "-execdir" | "-ok" | "-okdir" => self.read_exec(&word.text, following),
            "-files0-from" if let Some(file) = following.first() => {
                self.command.step.read(file, &Reading::default());
                self.command.refuse(word);
                1
            }
            _ => self.read_test(word, following, polarity),
        }
    }

    fn read_test(&mut self, word: &Value, following: &[Value], polarity: Polarity) -> usize {
        let next = following.first().map_or("", |next| next.text.as_str());
        if let Some(taken) = self.selection.apply(&word.text, next, polarity) {
            return taken;
        }
        // A stray plain word, as from an unquoted pattern that matched several files, makes find stop with an error.
        if word.gap != Gap::None || word.text.starts_with('-') {
            self.command.refuse(word);
        }
        0
    }

    /// Reads `-exec` or an action like it, and returns how many of the following words it takes.
    fn read_exec(&mut self, action: &str, following: &[Value]) -> usize {
        self.printed.push(Value::default());
        // `-ok` asks about each file.
        if action.starts_with("-ok") {
            self.selection.narrow();
        }
        let (words, from_end) = following.split_at(command_length(following));
        check_hidden_end(self.command.step, words);

        let runs_in_their_folders = action.ends_with("dir");
        let folder = if runs_in_their_folders { None } else { self.command.step.cwd.clone() };
        let mut files = self.selection.files();
        files.splits = from_end.first().is_some_and(|end| end.is("+"));
        if let Gap::Listed(listing) = &mut files.gap {
            Rc::make_mut(listing).base.clone_from(&folder);
        }
        if !words.is_empty() {
            self.command.run_for_each(fill(words, "{}", &files), folder);
        }

        // The command is a test too, for the actions after it.
        let always_succeeds = following.first().is_some_and(|program| is_in(ALWAYS_TRUE, &program.text));
        if !always_succeeds {
            self.selection.narrow();
        }
        words.len() + 1
    }

    fn record_output(mut self, expression: &[Value]) {
        let outcome = &mut self.command.outcome;
        outcome.prints_too = self.printed.iter().any(|output| !output.is(""));
        // Without an action, pruned names are printed too.
        if expression.iter().any(|word| word.is("-prune")) {
            self.selection.let_others_through();
        }
        let printed_by_actions = self.printed.into_iter().reduce(|all, more| all.or(&more));
        outcome.output = printed_by_actions.unwrap_or_else(|| self.selection.files());
    }
}

/// How many words come before the `;`, or before the `+` that follows a `{}`.
fn command_length(words: &[Value]) -> usize {
    for (index, word) in words.iter().enumerate() {
        let follows_placeholder = index > 0 && words[index - 1].is("{}");
        if word.is(";") || (word.is("+") && follows_placeholder) {
            return index;
        }
    }
    words.len()
}

/// An unknown word in the command of an `-exec` could be the `;`, and leave what follows it to find.
fn check_hidden_end(step: &mut Step, words: &[Value]) {
    let Some(index) = words.iter().position(|word| word.is_open() && word.is_hole()) else { return };
    let action_may_follow = words[index + 1..].iter().any(|word| word.text.starts_with(['-', HOLE]));
    if action_may_follow {
        step.unresolved(Class::Read, &words[index]);
    }
}

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}
