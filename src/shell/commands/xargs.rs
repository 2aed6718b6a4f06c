//! Works out the commands that `xargs` builds from its input.

use super::wrappers::fill;
use super::{CommandAnalyser, Invocation};
use crate::shell::value::{Gap, HOLE, Value};

// Past these limits the input counts as unknown, so that no input makes too many words or commands.
const MAX_LINES_WITH_PLACEHOLDER: usize = 64;
const MAX_BYTES_IN_ONE_RUN: usize = 1 << 14;
const MAX_BYTES_ONE_BY_ONE: usize = 1 << 10;

/// How many items go into one run of the command.
#[derive(Clone, Copy, PartialEq, Eq)]
enum BatchSize {
    /// No flag limits it.
    Unlimited,
    /// The last flag that limits it has the value 1.
    One,
    Other,
}

struct Xargs<'a> {
    call: &'a Invocation<'a>,
    input: &'a Value,
    /// The text that each item replaces, as with `-I`.
    placeholder: Option<&'a str>,
    batch_size: BatchSize,
}

/// `words` are the command that xargs is given.
pub fn analyse(command: &mut CommandAnalyser, words: &[Value]) {
    let echo = [Value::known("echo")];
    let words = if words.is_empty() { &echo } else { words };
    let xargs = Xargs::new(command.call, command.input);
    for items in xargs.batches() {
        let folder = command.step.cwd.clone();
        command.run_for_each(xargs.command_for(words, items), folder);
    }
}

impl<'a> Xargs<'a> {
    fn new(call: &'a Invocation<'a>, input: &'a Value) -> Self {
        let replacing = call.flag(&["I", "i", "J", "replace"]);
        let placeholder = replacing.map(|flag| flag.value.as_ref().map_or("{}", |value| &value.text));
        let batch_size = match call.flag(&["n", "L", "l", "s", "max-args", "max-lines", "max-chars"]) {
            None => BatchSize::Unlimited,
            Some(flag) if flag.value.as_ref().is_some_and(|size| size.is("1")) => BatchSize::One,
            Some(_) => BatchSize::Other,
        };
        Self { call, input, placeholder, batch_size }
    }

    /// The items for each run of the command.
    fn batches(&self) -> Vec<Vec<Value>> {
        // With nothing known to come in, the command is analysed all the same.
        if self.input.text.trim().is_empty() {
            return vec![vec![Value { splits: true, ..self.input.blurred() }]];
        }
        self.known_batches().unwrap_or_else(|| vec![vec![self.unknown_items()]])
    }

    /// `None` unless the input is known, is small, and is split in a plain way.
    fn known_batches(&self) -> Option<Vec<Vec<Value>>> {
        let text = self.input.literal()?;
        let splits_otherwise = self.call.has_flag(&["a", "arg-file", "d", "delimiter", "E", "e", "0", "null"]);
        if splits_otherwise || text.contains(['"', '\'', '\\']) {
            return None;
        }
        let item = |text: &str| self.input.with_text(text);
        match (self.placeholder, self.batch_size) {
            (Some(_), _) if text.lines().count() <= MAX_LINES_WITH_PLACEHOLDER => {
                Some(text.lines().map(|line| vec![item(line.trim_start())]).collect())
            }
            (None, BatchSize::Unlimited) if text.len() <= MAX_BYTES_IN_ONE_RUN => {
                Some(vec![text.split_whitespace().map(item).collect()])
            }
            (None, BatchSize::One) if self.call.has_flag(&["n"]) && text.len() <= MAX_BYTES_ONE_BY_ONE => {
                Some(text.split_whitespace().map(|word| vec![item(word)]).collect())
            }
            _ => None,
        }
    }

    /// One value that stands for all the items.
    fn unknown_items(&self) -> Value {
        let reads_input = !self.call.has_flag(&["a", "arg-file"]);
        let delimiter = self.call.flag_value(&["d", "delimiter"]);
        let splits_at_lines = delimiter.is_none_or(|delimiter| delimiter.is("\\n") || delimiter.is("\n"));
        let is_of_one_kind = self.input.is_hole() && self.input.gap != Gap::NumberedLines;
        let mut items = if reads_input && splits_at_lines && is_of_one_kind {
            self.input.with_text(&HOLE.to_string())
        } else {
            self.input.blurred()
        };
        items.splits = self.placeholder.is_none() || self.call.has_flag(&["J"]);
        items
    }

    fn command_for(&self, words: &[Value], items: Vec<Value>) -> Vec<Value> {
        let (Some(placeholder), Some(item)) = (self.placeholder, items.first()) else {
            return [words, &items].concat();
        };
        let mut filled = fill(words, placeholder, item);
        let uses_placeholder = words.iter().any(|word| word.text.contains(placeholder));
        // A later -n or -L makes GNU xargs append after all.
        if self.batch_size == BatchSize::Other || !uses_placeholder {
            filled.extend(items);
        }
        filled
    }
}
