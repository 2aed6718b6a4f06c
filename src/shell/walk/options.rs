//! Follows `set`, which changes the shell's options and its arguments.

use super::Walker;
use super::command::Command;
use super::state::{Flow, State};
use crate::call::Class;
use crate::shell::Guard;
use crate::shell::scripts::ENVIRONMENT;
use crate::shell::value::Value;

/// The options that leave the meaning of later commands as it is, by letter and by name.
const HARMLESS_LETTERS: &str = "euxvEC";
const HARMLESS_NAMES: [&str; 7] = ["pipefail", "errexit", "nounset", "xtrace", "verbose", "errtrace", "noclobber"];

pub fn run_set(walker: &mut Walker, command: Command, before: &State) -> Flow {
    let mut part = walker.step(command, before).part;
    let mut state = before.clone();
    // Alone, it prints every variable.
    if command.arguments().is_empty() {
        part.trip(Guard::Secrets, ENVIRONMENT);
    }

    let mut words = command.arguments().iter();
    while let Some(word) = words.next() {
        if word.is("--") || !word.text.starts_with(['-', '+']) {
            set_arguments(word, words.as_slice(), &mut state);
            if word.is_open() {
                part.raise(Class::Exec, format!("{} could turn out to be any option", word.shown()));
            }
            break;
        }
        let letters = &word.text[1..];
        let name = if letters.ends_with('o') { words.next().map_or("", |name| &name.text) } else { "" };
        if letters.contains('x') || name == "xtrace" {
            walker.tracing = true;
        }
        if letters.contains('u') || name == "nounset" {
            state.stops_at_unset = word.text.starts_with('-');
        }
        if !is_harmless(letters, name) {
            part.raise(Class::Exec, "the option changes how later commands are read");
        }
    }
    walker.parts.push(part);
    Flow::either(vec![state], Value::unknown())
}

/// `first` is the word that ends the options.
fn set_arguments(first: &Value, rest: &[Value], state: &mut State) {
    let mut arguments = Vec::new();
    if !first.is("--") {
        arguments.push(first.clone());
    }
    arguments.extend_from_slice(rest);
    state.set("@", arguments);
}

/// `name` is the word after `-o`, and is empty if there is none.
fn is_harmless(letters: &str, name: &str) -> bool {
    let has_harmless_name = name.is_empty() || HARMLESS_NAMES.contains(&name);
    let has_harmless_letters = letters.trim_end_matches('o').chars().all(|letter| HARMLESS_LETTERS.contains(letter));
    !letters.is_empty() && has_harmless_name && has_harmless_letters
}
