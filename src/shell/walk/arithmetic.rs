//! Arithmetic and tests. bash evaluates a variable's text as an expression, and a subscript in it can run a command.

use std::rc::Rc;

use super::Walker;
use super::command::Command;
use super::state::{Flow, State};
use crate::call::Class;
use crate::shell::syntax::{Piece, Word, is_name};
use crate::shell::value::{Gap, HOLE, Value};
use crate::shell::world::LISTS;
use crate::shell::{Part, PartKind};

const CAN_RUN: &str = "arithmetic on text that is not known to be a number can run a command";
/// The shell fills these with text from earlier commands.
const FILLED_BY_SHELL: &str = "_ PWD OLDPWD REPLY MAPFILE OPTARG FUNCNAME DIRSTACK MATCH argv match reply dirstack \
    funcstack functions jobtexts";

pub fn is_number(value: &Value) -> bool {
    value.with_numbers().is_some_and(|text| text.bytes().all(|byte| byte.is_ascii_digit() || b" \n-+.".contains(&byte)))
}

impl Walker<'_> {
    pub fn arithmetic(&mut self, pieces: &[Piece], state: &mut State, input: &Value) -> Value {
        let expression = self.joined(pieces, state, input);
        self.calculate(&expression, state);
        Value::hole(Gap::Number)
    }

    pub fn calculate(&mut self, expression: &Value, state: &mut State) {
        let text = expression.text.as_str();
        let mut is_safe = matches!(expression.gap, Gap::None | Gap::Number) && !text.contains(['$', '`', '\\']);
        let is_word = |letter: char| letter.is_ascii_alphanumeric() || matches!(letter, '_' | '#' | HOLE);
        let mut rest = text;
        while let Some(start) = rest.find(is_word).filter(|_| self.world.budget.spend(40 + state.size())) {
            let (name, after) =
                rest[start..].split_at(rest[start..].find(|letter| !is_word(letter)).unwrap_or(rest.len() - start));
            let before = rest[..start].trim_end();
            rest = after;
            if name.trim_start_matches(HOLE).starts_with(|first: char| first.is_ascii_digit())
                || name.chars().all(|letter| letter == HOLE)
            {
                continue;
            }
            let after = after.trim_start();
            let is_set = after.starts_with('=') && !after.starts_with("==");
            let is_changed = [before.get(before.len().saturating_sub(2)..).unwrap_or_default(), after]
                .iter()
                .any(|side| side.starts_with("++") || side.starts_with("--"))
                || after.trim_start_matches(['+', '-', '*', '/', '%', '&', '|', '^']).starts_with('=')
                    && !after.starts_with("==")
                || after.starts_with("<<=")
                || after.starts_with(">>=")
                || after.starts_with('[') && text.contains('=');
            self.check_secret_variable(name, state);
            let was_number = match state.variables.get(name) {
                Some(values) => values.iter().all(is_number),
                None => {
                    is_name(name)
                        && !FILLED_BY_SHELL.split(' ').any(|filled| filled == name)
                        && !name.starts_with("BASH")
                        && !name.starts_with("ZSH")
                }
            };
            // An assignment may be skipped, or fail, so it does not make text safe for later.
            is_safe &= was_number
                || is_set
                    && !text.contains(['?', '&', '|'])
                    && text.trim_start().starts_with(name)
                    && !after.split([';', ',']).next().is_some_and(|value| value.contains(name));
            if is_changed {
                if !state.variables.contains_key(name) {
                    self.numeric_variables.insert(name.to_owned());
                }
                self.assign(name, vec![if is_safe { Value::hole(Gap::Number) } else { Value::unknown() }], state);
            }
        }
        if !is_safe {
            self.note(&format!("(({}))", expression.shown()), |part| part.raise(Class::Exec, CAN_RUN));
        }
    }

    /// zsh takes what is assigned to one of its numeric variables as arithmetic.
    pub fn check_numeric_variable(&mut self, name: &str, value: &Value, state: &mut State) {
        let is_numeric = LISTS.numeric_variables.has(name) || self.numeric_variables.contains(name);
        if is_numeric && !is_number(value) && !self.is_calculating_assignment {
            self.is_calculating_assignment = true;
            self.calculate(value, state);
            self.is_calculating_assignment = false;
        }
    }

    /// `[[ … ]]`.
    pub fn extended_test(&mut self, words: &[Rc<Word>], mut state: State, input: &Value) -> Flow {
        let operator = |index: Option<usize>| index.and_then(|index| words.get(index)).and_then(|word| word.bare());
        let text = format!("[[ {} ]]", words.iter().map(|word| word.written.as_str()).collect::<Vec<_>>().join(" "));
        let mut part = Part::new(PartKind::Syntax, text.replace(HOLE, "…"));
        let mut values = Vec::new();
        self.expanded_names.clear();
        for (index, word) in words.iter().enumerate() {
            let (before, after) = (operator(index.checked_sub(1)), operator(Some(index + 1)));
            self.testing_presence = matches!(before, Some("-n" | "-z"));
            let value = self.joined(&word.pieces, &mut state, input);
            self.testing_presence = false;
            let compares = |side: &Option<&str>| matches!(side, Some("-eq" | "-ne" | "-lt" | "-le" | "-gt" | "-ge"));
            if [before, after].iter().any(compares) || before == Some("-t") {
                self.calculate(&value, &mut state);
            } else if matches!(before, Some("-v" | "-R")) && !is_name(&value.text) {
                part.raise(Class::Exec, CAN_RUN);
            }
            values.push(value);
        }
        self.parts.push(part);
        self.after_test(&values, state)
    }

    /// `test` and `[`, where `-v` evaluates a subscript, and so does zsh's `-t`.
    pub fn test(&mut self, command: Command, state: &State) -> Flow {
        let mut step = self.step(command, state);
        let words = &command.words[1..];
        let may_be_flag = |word: &Value| {
            word.is("-v") || word.is("-R") || word.is_open() && word.text.trim_start_matches('-').starts_with(HOLE)
        };
        let may_run = |word: &Value| word.is_open() || word.text.contains('[') || matches!(word.gap, Gap::Listed(_));
        if words.iter().any(|word| word.splits && word.is_open())
            || words.windows(2).any(|pair| may_be_flag(&pair[0]) && may_run(&pair[1]))
        {
            step.part.raise(Class::Read, "an unknown word could make the test evaluate a subscript");
        }
        for pair in words.windows(2).filter(|pair| pair[0].is("-t")) {
            self.calculate(&pair[1], &mut state.clone());
        }
        for word in words.iter().filter(|word| word.splits) {
            if let Gap::Listed(listing) = &word.gap {
                step.check_names(listing);
            }
        }
        self.finish(step.part, state, true);
        let has_bracket = words.last().is_some_and(|last| last.is("]"));
        self.after_test(&words[..words.len() - usize::from(has_bracket)], state.clone())
    }
}
