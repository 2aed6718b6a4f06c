//! Follows `export`, `declare`, `typeset`, `local`, `readonly` and `unset`.

use super::Walker;
use super::command::Command;
use super::state::{Flow, State, blur};
use super::variables::{self, raise_for_odd_name};
use crate::call::Class;
use crate::shell::scripts::ENVIRONMENT;
use crate::shell::syntax::{Word, is_name};
use crate::shell::value::{HOLE, Value};
use crate::shell::{Guard, Part};

/// Of the other flags, `-i` and `-n` make later assignments evaluate their text, and some change it.
const HARMLESS_FLAG_LETTERS: &str = "-axpfF";
/// These are arrays from the start, as are many whose names begin with `BASH`.
const SHELL_ARRAYS: [&str; 4] = ["DIRSTACK", "PIPESTATUS", "GROUPS", "FUNCNAME"];

/// Expands an argument of `export` or its like to the one word `name=value`.
pub fn expand_argument(walker: &mut Walker, name: &str, word: &Word, state: &mut State, input: &Value) -> Value {
    let (_, values) = variables::expand_assignment(walker, word, state, input);
    let mut whole = Value::known(format!("{name}="));
    match values.as_slice() {
        [only] if !only.splits => whole.append(only),
        several => whole.append(&blur(several).blurred()),
    }
    Value { written: Some(word.written.as_str().into()), ..whole }
}

pub fn run_declare(walker: &mut Walker, command: Command, before: &State) -> Flow {
    let (flags, operands) = command.flags_and_operands(|word| word.starts_with(['-', '+']));
    let mut declaration = Declaration {
        builtin: command.name(),
        flags,
        may_be_in_function: !before.functions.is_empty(),
        part: walker.step(command, before).part,
        state: before.clone(),
    };
    let is_harmless = |flag: &Value| flag.text.chars().all(|letter| HARMLESS_FLAG_LETTERS.contains(letter));
    if let Some(odd) = flags.iter().find(|flag| !is_harmless(flag)) {
        raise_for_odd_name(&mut declaration.part, odd);
    }

    let is_about_functions = declaration.has_flag('f') || declaration.has_flag('F');
    if !is_about_functions {
        // Without a name, it prints every variable.
        if operands.is_empty() {
            declaration.part.trip(Guard::Secrets, ENVIRONMENT);
        }
        for word in operands {
            declaration.declare(walker, word);
        }
    }
    walker.parts.push(declaration.part);
    Flow::silent(declaration.state)
}

/// One run of `declare` or its like.
struct Declaration<'a> {
    builtin: &'a str,
    flags: &'a [Value],
    may_be_in_function: bool,
    part: Part,
    state: State,
}

impl Declaration<'_> {
    fn has_flag(&self, letter: char) -> bool {
        self.flags.iter().any(|flag| flag.text.contains(letter))
    }

    /// Takes one operand, which is `name` or `name=value`.
    fn declare(&mut self, walker: &mut Walker, word: &Value) {
        let (name, given) = match word.text.split_once('=') {
            Some((name, text)) => (name, Some(word.with_text(text))),
            None => (word.text.as_str(), None),
        };
        let makes_array = self.has_flag('a');
        walker.has_arrays |= makes_array;
        let may_be_array = walker.has_arrays || SHELL_ARRAYS.contains(&name) || name.starts_with("BASH");
        // Text such as `(a $(b))` is expanded again if the variable is an array.
        let may_expand_again = may_be_array && given.as_ref().is_some_and(may_be_list) && !is_written_list(word, name);
        if !is_name(name) || word.splits || may_expand_again {
            raise_for_odd_name(&mut self.part, word);
            return;
        }

        // Without a value these print the variable. Outside a function, so does zsh's `local`.
        let makes_new = self.builtin == "local" && self.may_be_in_function;
        if given.is_none() && !makes_new && self.builtin != "export" {
            variables::check_secret(walker, name, &self.state);
        }
        let value = match given {
            Some(value) if !makes_array => value,
            _ if self.builtin == "export" => {
                variables::lookup(walker.world, name, &self.state).first().cloned().unwrap_or_default()
            }
            _ => Value::unknown(),
        };
        self.set(walker, name, value);
    }

    fn set(&mut self, walker: &mut Walker, name: &str, value: Value) {
        let only_prints = self.has_flag('p');
        let is_read_only = self.builtin == "readonly";
        let exports = self.builtin == "export" || self.has_flag('x');
        if exports && !only_prints && !is_read_only {
            variables::export(walker, name, &value, &mut self.state);
            if variables::steers(name, &value) {
                self.part.raise(Class::Exec, variables::reason_for_steering(name));
            }
            return;
        }

        walker.functions.make_local(name);
        if only_prints {
            return;
        }
        if is_read_only {
            self.part.raise(Class::Read, "a read-only variable makes later assignments fail, which is not followed");
        }
        // Outside a function `local` fails, and the old value stays.
        let fails = self.builtin == "local" && !self.may_be_in_function;
        let value = if fails { value.blurred() } else { value };
        variables::assign(walker, name, vec![value], &mut self.state);
    }
}

fn may_be_list(value: &Value) -> bool {
    let may_start_with_anything = value.text.starts_with(HOLE) && value.is_open();
    value.text.starts_with('(') || may_start_with_anything
}

fn is_written_list(word: &Value, name: &str) -> bool {
    word.written.as_deref().is_some_and(|written| written.starts_with(&format!("{name}=(")))
}

pub fn run_unset(walker: &mut Walker, command: Command, before: &State) -> Flow {
    let mut part = walker.step(command, before).part;
    let mut state = before.clone();
    for word in command.arguments().iter().filter(|word| !word.is("-v")) {
        let is_variable = is_name(&word.text) && !state.functions.contains_key(word.text.as_str());
        if is_variable {
            variables::assign(walker, &word.text, Vec::new(), &mut state);
        } else {
            raise_for_odd_name(&mut part, word);
        }
    }
    walker.parts.push(part);
    Flow::silent(state)
}
