//! Follows `printf`, whose format decides whether the shell assigns to an argument or evaluates it.

use super::command::{Command, run_program};
use super::state::{Flow, State, blur};
use super::{Walker, arithmetic};
use crate::shell::value::{Gap, HOLE, Value};

/// The conversions that zsh takes as arithmetic.
const NUMERIC: &str = "diouxXeEfFgGaA";
/// These give the size of a number, as in `%ld`, and are no conversions.
const LENGTH_MODIFIERS: &str = "hjlLtz";
/// The code of `%`, in hexadecimal and in octal.
const PERCENT_CODES: [&str; 2] = ["25", "45"];

/// What a format does with one argument.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Use {
    Prints,
    Evaluates,
    /// `%n` assigns to the variable that its argument names.
    Assigns,
}

pub fn run(walker: &mut Walker, command: Command, mut state: State) -> Flow {
    let operands = match command.arguments() {
        [first, rest @ ..] if first.is("--") => rest,
        all => all,
    };
    let Some((format, arguments)) = operands.split_first() else {
        return run_program(walker, command, state);
    };
    let uses = uses_of(&format.text);
    if uses.contains(&Use::Assigns) || may_assign_otherwise(format, arguments) {
        walker.record_exec(command, &state, "may assign to a variable, whose subscript can run code");
        return Flow::either(vec![state.for_new_shell()], blur(command.arguments()).blurred());
    }

    if uses.contains(&Use::Evaluates) {
        // `%2$d` picks its own argument, and a word that splits moves the later ones along.
        let is_in_order = !format.text.contains('$') && !arguments.iter().any(|word| word.splits);
        for (argument, usage) in arguments.iter().zip(uses.iter().cycle()) {
            if *usage == Use::Evaluates || !is_in_order {
                arithmetic::calculate(walker, argument, &mut state);
            }
        }
    }
    run_program(walker, command, state)
}

/// Whether what seems to be the format may be the flag `-v`, or may hide a `%n`.
fn may_assign_otherwise(format: &Value, arguments: &[Value]) -> bool {
    let is_known = matches!(format.gap, Gap::None | Gap::Number | Gap::Name) && !hides_by_escape(&format.text);
    let may_be_flag = format.text.trim_start_matches('-').starts_with(HOLE) && format.is_open();
    let may_have_arguments = format.splits || !arguments.is_empty();
    let may_hide_conversion = !is_known && may_have_arguments;
    format.text.starts_with("-v") || may_be_flag || may_hide_conversion
}

/// zsh reads a format's escapes first, so `\u0025d` and `%\144` are both `%d`.
fn hides_by_escape(format: &str) -> bool {
    let has_escaped_conversion = |directive: &str| {
        directive.trim_start_matches(|letter: char| !letter.is_alphabetic() && letter != '\\').starts_with('\\')
    };
    let spells_percent = |escape: &str| {
        let digits = escape.trim_start_matches(['u', 'U', 'x', '0']);
        PERCENT_CODES.iter().any(|code| digits.starts_with(code))
    };
    let mut escapes = format.split('\\').skip(1);
    if escapes.any(spells_percent) {
        return true;
    }
    let without_literal_percents = format.replace("%%", "");
    let mut directives = without_literal_percents.split('%').skip(1);
    directives.any(has_escaped_conversion)
}

/// One for each argument that a round of the format takes.
fn uses_of(format: &str) -> Vec<Use> {
    let is_conversion = |letter: char| letter == '%' || (letter.is_alphabetic() && !LENGTH_MODIFIERS.contains(letter));
    let mut uses = Vec::new();
    let mut rest = format;
    while let Some((_, directive)) = rest.split_once('%') {
        let length = directive.find(is_conversion).unwrap_or(directive.len());
        let options = &directive[..length];
        let mut after = directive[length..].chars();
        // A star takes the width or the precision from an argument.
        uses.extend(options.matches('*').map(|_| Use::Evaluates));
        match after.next() {
            Some('%') | None => {}
            Some('n') => uses.push(Use::Assigns),
            Some(letter) if NUMERIC.contains(letter) => uses.push(Use::Evaluates),
            Some(_) => uses.push(Use::Prints),
        }
        rest = after.as_str();
    }
    uses
}
