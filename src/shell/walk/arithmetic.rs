//! Judges arithmetic. bash evaluates a variable's text as an expression, and a subscript in it can run a command.

use std::collections::HashSet;

use super::state::State;
use super::{Walker, expand, variables};
use crate::shell::syntax::{Piece, is_name};
use crate::shell::value::{Gap, HOLE, Value};
use crate::shell::world::LISTS;

pub const CAN_RUN: &str = "arithmetic on text that is not known to be a number can run a command";
/// The shell fills these with text from earlier commands.
const FILLED_BY_SHELL: &str = "_ PWD OLDPWD REPLY MAPFILE OPTARG FUNCNAME DIRSTACK MATCH argv match reply dirstack \
    funcstack functions jobtexts";
/// What a name or a number in an expression costs, besides a copy of the state.
const COST_OF_AN_OPERAND: usize = 40;

/// The variables that arithmetic has made. In zsh they stay numeric.
#[derive(Default)]
pub struct NumericVariables {
    names: HashSet<String>,
    /// The arithmetic in such a variable's new value is being followed, and must not set off more of the same.
    is_calculating: bool,
}

pub fn is_number(value: &Value) -> bool {
    let is_numeric = |byte: u8| byte.is_ascii_digit() || b" \n-+.".contains(&byte);
    value.with_numbers().is_some_and(|text| text.bytes().all(is_numeric))
}

pub fn expand_and_calculate(walker: &mut Walker, pieces: &[Piece], state: &mut State, input: &Value) -> Value {
    let expression = expand::to_one_value(walker, pieces, state, input);
    calculate(walker, &expression, state);
    Value::hole(Gap::Number)
}

/// Follows what an expression assigns, and records a part if it could run a command.
pub fn calculate(walker: &mut Walker, expression: &Value, state: &mut State) {
    let text = expression.text.as_str();
    let mut is_safe = matches!(expression.gap, Gap::None | Gap::Number) && !text.contains(['$', '`', '\\']);
    let mut rest = text;
    while let Some(operand) = Operand::first_in(rest) {
        if !walker.world.budget.spend(COST_OF_AN_OPERAND + state.size()) {
            break;
        }
        rest = operand.after;
        if operand.is_constant() {
            continue;
        }
        let name = operand.text;
        variables::check_secret(walker, name, state);
        is_safe &= holds_number(name, state) || operand.is_only_overwritten(text);
        if operand.may_be_changed(text) {
            if !state.variables.contains_key(name) {
                walker.numeric_variables.names.insert(name.to_owned());
            }
            let value = if is_safe { Value::hole(Gap::Number) } else { Value::unknown() };
            variables::assign(walker, name, vec![value], state);
        }
    }
    if !is_safe {
        walker.note_exec(&format!("(({}))", expression.shown()), CAN_RUN);
    }
}

/// zsh takes what is assigned to one of its numeric variables as arithmetic.
pub fn check_numeric_assignment(walker: &mut Walker, name: &str, value: &Value, state: &mut State) {
    let is_numeric = LISTS.numeric_variables.has(name) || walker.numeric_variables.names.contains(name);
    if !is_numeric || is_number(value) || walker.numeric_variables.is_calculating {
        return;
    }
    walker.numeric_variables.is_calculating = true;
    calculate(walker, value, state);
    walker.numeric_variables.is_calculating = false;
}

/// A variable that the line has not set is taken for a number, unless the shell itself puts text in it.
fn holds_number(name: &str, state: &State) -> bool {
    if let Some(values) = state.variables.get(name) {
        return values.iter().all(is_number);
    }
    let is_shells_own =
        FILLED_BY_SHELL.split(' ').any(|filled| filled == name) || name.starts_with("BASH") || name.starts_with("ZSH");
    is_name(name) && !is_shells_own
}

/// A name or a number in an expression.
struct Operand<'a> {
    /// The text since the last operand.
    before: &'a str,
    text: &'a str,
    /// The rest of the expression.
    after: &'a str,
}

impl<'a> Operand<'a> {
    fn first_in(expression: &'a str) -> Option<Self> {
        let belongs = |letter: char| letter.is_ascii_alphanumeric() || matches!(letter, '_' | '#' | HOLE);
        let start = expression.find(belongs)?;
        let (before, rest) = expression.split_at(start);
        let length = rest.find(|letter| !belongs(letter)).unwrap_or(rest.len());
        let (text, after) = rest.split_at(length);
        Some(Self { before, text, after })
    }

    fn is_constant(&self) -> bool {
        let known_text = self.text.trim_start_matches(HOLE);
        known_text.is_empty() || known_text.starts_with(|first: char| first.is_ascii_digit())
    }

    fn may_be_changed(&self, expression: &str) -> bool {
        let before = self.before.trim_end();
        let after = self.after.trim_start();
        let is_stepped = ["++", "--"].iter().any(|step| before.ends_with(step) || after.starts_with(step));
        let after_operator = after.trim_start_matches(['+', '-', '*', '/', '%', '&', '|', '^']);
        let is_assigned = after_operator.starts_with('=') && !after.starts_with("==");
        let is_shifted = after.starts_with("<<=") || after.starts_with(">>=");
        let may_set_element = after.starts_with('[') && expression.contains('=');
        is_stepped || is_assigned || is_shifted || may_set_element
    }

    /// Whether the expression starts by giving it a new value, and does not evaluate the old one.
    ///
    /// Any other assignment may be skipped, or fail, so it does not make the variable's text safe for later.
    fn is_only_overwritten(&self, expression: &str) -> bool {
        let after = self.after.trim_start();
        let is_set = after.starts_with('=') && !after.starts_with("==");
        if !is_set {
            return false;
        }
        let may_be_skipped = expression.contains(['?', '&', '|']);
        if may_be_skipped || !expression.trim_start().starts_with(self.text) {
            return false;
        }
        let new_value = after.split([';', ',']).next().unwrap_or_default();
        !new_value.contains(self.text)
    }
}
