//! Works out the values of `$name` and `${…}`.

use std::rc::Rc;

use super::state::{State, blur};
use super::suppositions::Supposing;
use super::variables::{self, COST_OF_AN_ELEMENT};
use super::{Walker, arithmetic, expand};
use crate::shell::budget::{Budget, cost};
use crate::shell::syntax::{Parameter, Piece, Quoting, ZshSuffix};
use crate::shell::value::{Gap, HOLE, Value};
use crate::shell::{wildcard, world};

/// Trimming tries every cut, so it is done only for short values.
const MAX_TRIMMED: usize = 512;
/// How many steps of trimming cost one unit of the budget.
const TRIM_STEPS_PER_UNIT: usize = 32;

/// The elements that a name and its subscript pick.
struct Selection {
    values: Vec<Value>,
    is_whole_array: bool,
}

impl Selection {
    fn element(value: Value) -> Self {
        Self { values: vec![Value { splits: false, ..value }], is_whole_array: false }
    }
}

pub fn expand(
    walker: &mut Walker,
    parameter: &Parameter,
    quoting: Quoting,
    state: &mut State,
    input: &Value,
) -> Vec<Value> {
    let name = &parameter.name;
    if shows_contents(walker, parameter) {
        variables::check_secret(walker, name, state);
    }
    // `rm${IFS}-rf` is read as bash would read it, for the guards' sake.
    if quoting == Quoting::Unquoted && is_default_ifs(parameter, state) {
        walker.note_exec("$IFS", "it hides where words end");
        return vec![Value::known(" ")];
    }
    walker.suppositions.settle_variable(walker.world, parameter, state);
    let selection = select(walker, parameter, quoting, state, input);
    if parameter.zsh_suffix == ZshSuffix::Evaluates {
        let why = "zsh takes the text after this variable for arithmetic, which can run a command";
        walker.note_exec(&format!("${name}"), why);
    }
    if parameter.zsh_suffix != ZshSuffix::None {
        return vec![blur(&selection.values)];
    }

    let operand = match parameter.operator {
        ":" => arithmetic::expand_and_calculate(walker, &parameter.operand, state, input),
        _ => expand::to_one_value(walker, &parameter.operand, state, input),
    };
    check_indirection(walker, parameter, &selection, &operand);

    let mut sources = selection.values.clone();
    sources.push(operand.clone());
    let fallback = fallback_of(parameter, &selection.values, &operand, state);
    let unknown = Value { splits: selection.is_whole_array, fallback, ..blur(&sources) };
    if parameter.operator.ends_with('=') {
        variables::assign(walker, name, vec![unknown.clone()], state);
    }
    let known = apply_operator(walker, parameter, quoting, selection, operand, &unknown.fallback);
    known.unwrap_or_else(|| vec![unknown])
}

/// Whether more can come out than the variable's length, or whether it is set.
fn shows_contents(walker: &Walker, parameter: &Parameter) -> bool {
    let is_only_tested = walker.testing_presence && !walker.tracing;
    let is_replaced = parameter.operator.ends_with('+');
    let is_length = parameter.prefix == Some('#');
    !is_only_tested && !is_replaced && !is_length
}

fn is_default_ifs(parameter: &Parameter, state: &State) -> bool {
    let is_plain = parameter.operator.is_empty() && parameter.prefix.is_none() && parameter.subscript.is_none();
    parameter.name == "IFS" && is_plain && !state.variables.contains_key("IFS")
}

fn select(walker: &mut Walker, parameter: &Parameter, quoting: Quoting, state: &mut State, input: &Value) -> Selection {
    let name = parameter.name.as_str();
    let values = variables::lookup(walker.world, parameter.variable(), state);
    let price = values.iter().map(|value| COST_OF_AN_ELEMENT + cost::of_copying(&value.text)).sum();
    walker.world.budget.spend(price);

    let selector = match parameter.subscript.as_deref() {
        Some([Piece::Quoted(all)]) if all == "@" || all == "*" => all,
        Some(index) => {
            arithmetic::expand_and_calculate(walker, index, state, input);
            return Selection::element(blur(&values).blurred());
        }
        None => name,
    };
    match (selector, parameter.position()) {
        ("*", _) if quoting == Quoting::Quoted => Selection::element(blur(&values)),
        ("@" | "*", _) => {
            // An unknown value may be a whole array.
            let element = |value: &Value| Value { splits: value.splits || value.is_open(), ..value.clone() };
            Selection { values: values.iter().map(element).collect(), is_whole_array: true }
        }
        (_, Some(position)) => Selection::element(argument_at(position, &values)),
        // zsh takes `$name` for the whole array, and bash for its first element.
        _ if values.len() > 1 => Selection { values: vec![blur(&values)], is_whole_array: false },
        _ => Selection::element(values.first().cloned().unwrap_or_default()),
    }
}

/// Positions count from 1. An argument that splits moves the later ones by a number that is not known.
fn argument_at(position: usize, arguments: &[Value]) -> Value {
    let first_to_split = arguments.iter().take(position).position(|value| value.splits);
    match first_to_split {
        Some(index) if index + 1 == arguments.len() => arguments[index].clone(),
        Some(_) => blur(arguments),
        None => arguments.get(position - 1).cloned().unwrap_or_default(),
    }
}

/// Records `${!name}`, and a `${name@…}` that does more than quote or change case.
fn check_indirection(walker: &mut Walker, parameter: &Parameter, selection: &Selection, operand: &Value) {
    let Parameter { prefix, name, operator, .. } = parameter;
    let is_indirect = *prefix == Some('!') && !selection.is_whole_array;
    let is_odd_transformation = *operator == "@" && !matches!(operand.text.as_str(), "Q" | "U" | "u" | "L");
    if is_indirect || is_odd_transformation {
        let prefix = prefix.map(String::from).unwrap_or_default();
        let why = "an indirect expansion can show any variable, and run code";
        walker.note_exec(&format!("${{{prefix}{name}{operator}…}}"), why);
    }
}

/// The default in `${name:-text}`, if that is known and the variable comes from the environment.
fn fallback_of(parameter: &Parameter, values: &[Value], operand: &Value, state: &State) -> Option<Rc<str>> {
    let [value] = values else { return None };
    let has_default = matches!(parameter.operator, ":-" | "-" | ":=" | "=") && parameter.prefix.is_none();
    let is_from_environment = value.is_hole() && !state.variables.contains_key(parameter.name.as_str());
    if !has_default || !is_from_environment {
        return None;
    }
    let default = operand.by_default().unwrap_or_else(|| operand.clone());
    let text = default.literal()?;
    let may_be_path = !text.is_empty() && text.len() <= world::MAX_PATH;
    may_be_path.then(|| text.into())
}

/// What the prefix and the operator make of the selected values. `None` if that cannot be worked out.
fn apply_operator(
    walker: &Walker,
    parameter: &Parameter,
    quoting: Quoting,
    selection: Selection,
    operand: Value,
    fallback: &Option<Rc<str>>,
) -> Option<Vec<Value>> {
    match parameter.prefix {
        Some('#') => return Some(vec![Value::hole(Gap::Number)]),
        Some(_) => return None,
        None => {}
    }
    let Selection { values, is_whole_array } = selection;
    let is_filled = values.first().is_some_and(|value| value.text.contains(|letter| letter != HOLE));
    let is_empty = values.first().is_none_or(|value| value.is(""));
    let is_supposed_unset =
        walker.suppositions.supposing == Supposing::Empty && values.iter().all(|value| value.is(""));
    // Quotes inside the operand hold even if the whole is not quoted.
    let operand_is_plain = quoting == Quoting::Quoted || !operand.text.contains([' ', '\t', '\n', '*', '?', '[']);
    match parameter.operator {
        "" => Some(values),
        ":?" | "?" if is_filled => Some(values),
        "-" | "=" if is_supposed_unset => Some(vec![operand]),
        ":-" | "-" | ":=" | "=" if is_filled => Some(values),
        ":-" | ":=" if is_empty && operand_is_plain => Some(vec![operand]),
        ":-" if let [value] = values.as_slice() => {
            let either = value.clone().or(&operand);
            Some(vec![Value { splits: is_whole_array, fallback: fallback.clone(), ..either }])
        }
        ":+" | "+" if is_filled && operand_is_plain => Some(vec![operand]),
        "#" | "##" | "%" | "%%" if is_usable_pattern(&parameter.operand, &operand) => {
            let trimmed = |value| trim(value, parameter.operator, operand.literal()?, walker.world.budget);
            values.iter().map(trimmed).collect()
        }
        _ => None,
    }
}

/// `#` takes the shortest match off the start, and `%` off the end. Doubled, they take the longest.
fn trim(value: &Value, operator: &str, pattern: &str, budget: &Budget) -> Option<Value> {
    let text = value.literal()?;
    if text.len() > MAX_TRIMMED || wildcard::is_pattern(text) {
        return None;
    }
    if !budget.spend(text.len() * text.len() * pattern.len() / TRIM_STEPS_PER_UNIT) {
        return None;
    }
    let mut cuts: Vec<usize> = (0..=text.len()).filter(|cut| text.is_char_boundary(*cut)).collect();
    let prefers_late_cut = matches!(operator, "##" | "%");
    if prefers_late_cut {
        cuts.reverse();
    }
    for cut in cuts {
        let (start, end) = text.split_at(cut);
        let (removed, kept) = if operator.starts_with('#') { (start, end) } else { (end, start) };
        if wildcard::matches(pattern, removed) {
            return Some(value.with_text(kept));
        }
    }
    Some(value.with_text(text))
}

/// Whether the operand's text can be taken as the pattern: it has no quoted wildcard, and no bracket or backslash.
fn is_usable_pattern(pieces: &[Piece], operand: &Value) -> bool {
    let is_unquoted = matches!(pieces, [Piece::Bare(_)]);
    let may_quote_wildcard = !is_unquoted && wildcard::is_pattern(&operand.text);
    !may_quote_wildcard && !operand.text.contains(['[', '\\', '('])
}
