//! Follows `[[ … ]]`, `test` and `[`. Some of their operators evaluate a word as arithmetic, which can run a command.

use std::rc::Rc;

use super::arithmetic::{self, CAN_RUN};
use super::command::{Command, written_line};
use super::state::{Flow, State};
use super::walker::Heeds;
use super::{Walker, expand, syntax_part};
use crate::call::Class;
use crate::shell::syntax::{Word, is_name};
use crate::shell::value::{Gap, HOLE, Value};

/// `[[ … ]]`.
pub fn run_extended_test(walker: &mut Walker, words: &[Rc<Word>], mut state: State, input: &Value) -> Flow {
    let mut part = syntax_part(&format!("[[ {} ]]", written_line(words)));
    let mut values = Vec::new();
    walker.suppositions.start_command();
    for (index, word) in words.iter().enumerate() {
        let before = words[..index].last().and_then(|word| word.bare());
        let after = words.get(index + 1).and_then(|word| word.bare());
        walker.testing_presence = matches!(before, Some("-n" | "-z"));
        let value = expand::to_one_value(walker, &word.pieces, &mut state, input);
        walker.testing_presence = false;

        let is_arithmetic = compares_numbers(before) || compares_numbers(after) || before == Some("-t");
        let is_variable_name = matches!(before, Some("-v" | "-R"));
        if is_arithmetic {
            arithmetic::calculate(walker, &value, &mut state);
        } else if is_variable_name && !is_name(&value.text) {
            part.raise(Class::Exec, CAN_RUN);
        }
        values.push(value);
    }
    part.needs.sees_system = asks_about_rights(&values);
    walker.parts.push(part);
    walker.suppositions.after_test(&values, state)
}

/// Inside the walls, a read finds no file writable.
fn asks_about_rights(words: &[Value]) -> bool {
    words.iter().any(|word| word.is("-w"))
}

fn compares_numbers(operator: Option<&str>) -> bool {
    matches!(operator, Some("-eq" | "-ne" | "-lt" | "-le" | "-gt" | "-ge"))
}

/// `test` and `[`, where `-v` evaluates a subscript, and so does zsh's `-t`.
pub fn run_test(walker: &mut Walker, command: Command, state: &State) -> Flow {
    let mut step = walker.step(command, state);
    let words = command.arguments();
    if may_evaluate_subscript(words) {
        step.part.raise(Class::Read, "an unknown word could make the test evaluate a subscript");
    }
    for [flag, operand] in words.array_windows() {
        if flag.is("-t") {
            arithmetic::calculate(walker, operand, &mut state.clone());
        }
    }
    for word in words {
        if word.splits
            && let Gap::Listed(listing) = &word.gap
        {
            step.check_names(listing);
        }
    }
    step.part.needs.sees_system = asks_about_rights(words);
    walker.record_altered(step.part, state, Heeds::SteeringVariables);

    let expression = match words.split_last() {
        Some((last, before_bracket)) if last.is("]") => before_bracket,
        _ => words,
    };
    walker.suppositions.after_test(expression, state.clone())
}

fn may_evaluate_subscript(words: &[Value]) -> bool {
    let may_be_any_words = |word: &Value| word.splits && word.is_open();
    let may_test_variable = |word: &Value| {
        let may_be_any_flag = word.is_open() && word.text.trim_start_matches('-').starts_with(HOLE);
        word.is("-v") || word.is("-R") || may_be_any_flag
    };
    let may_have_subscript =
        |word: &Value| word.is_open() || word.text.contains('[') || matches!(word.gap, Gap::Listed(_));
    words.iter().any(may_be_any_words)
        || words.array_windows().any(|[flag, operand]| may_test_variable(flag) && may_have_subscript(operand))
}
