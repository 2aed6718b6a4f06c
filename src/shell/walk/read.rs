//! Follows `read`, `mapfile` and `readarray`, which set variables from their input.

use super::arithmetic::is_number;
use super::command::Command;
use super::state::{Flow, State};
use super::walker::Heeds;
use super::{Walker, variables};
use crate::shell::Part;
use crate::shell::syntax::is_name;
use crate::shell::value::{Gap, HOLE, Value};

/// The flags whose value is text: a prompt or a delimiter.
const TEXT_FLAGS: [char; 2] = ['p', 'd'];
/// The flags whose value is a number. zsh takes any other value for arithmetic, or for the name of a variable.
const NUMBER_FLAGS: [char; 4] = ['n', 'N', 't', 'u'];

/// What the arguments ask for.
struct Request<'a> {
    names: Vec<&'a str>,
    /// No flag may make it read something other than whole lines of the input.
    reads_whole_lines: bool,
    fills_array: bool,
}

pub fn run(walker: &mut Walker, command: Command, before: &State) -> Flow {
    let mut part = walker.step(command, before).part;
    let mut state = before.clone();
    let request = parse_arguments(command, &mut part);
    walker.has_arrays |= request.fills_array;

    let input = command.input;
    let takes_line_unchanged = request.reads_whole_lines && request.names.len() == 1;
    let lines_are_like_input = input.is_hole() && input.gap != Gap::NumberedLines;
    let line =
        if takes_line_unchanged && lines_are_like_input { input.with_text(&HOLE.to_string()) } else { input.blurred() };
    let line = walker.suppositions.unknown_text(line);
    for name in request.names {
        let value = Value { splits: request.fills_array, ..line.clone() };
        variables::assign(walker, name, vec![value], &mut state);
    }
    walker.record_altered(part, before, Heeds::SteeringVariables);
    Flow::silent(state)
}

/// Raises the part for each word that is not understood.
fn parse_arguments<'a>(command: Command<'a>, part: &mut Part) -> Request<'a> {
    let is_read = command.name() == "read";
    let flags_without_effect: &[char] = if is_read { &['r', 's', 'e'] } else { &['t'] };
    let mut request = Request { names: Vec::new(), reads_whole_lines: true, fills_array: !is_read };
    let mut words = command.arguments().iter();
    while let Some(word) = words.next() {
        let Some(letters) = word.text.strip_prefix('-') else {
            if is_name(&word.text) {
                request.names.push(&word.text);
            } else {
                variables::raise_for_odd_name(part, word);
            }
            continue;
        };
        match letters.trim_start_matches(flags_without_effect) {
            "" => {}
            "a" => {
                request.fills_array = true;
                request.reads_whole_lines = false;
            }
            "d" => {
                let splits_at_nul = words.next().is_some_and(|delimiter| delimiter.is(""));
                request.reads_whole_lines &= splits_at_nul;
            }
            flag => {
                if take_harmless_value(word, flag, &mut words) {
                    request.reads_whole_lines = false;
                } else {
                    variables::raise_for_odd_name(part, word);
                }
            }
        }
    }
    if request.names.is_empty() {
        request.names.push(if is_read { "REPLY" } else { "MAPFILE" });
    }
    request
}

/// Takes the value of the flag that ends `word`, which is attached or comes next, and says whether both are harmless.
fn take_harmless_value<'a>(word: &Value, flag: &str, later: &mut impl Iterator<Item = &'a Value>) -> bool {
    match (flag.strip_prefix(TEXT_FLAGS), flag.strip_prefix(NUMBER_FLAGS)) {
        (Some(""), _) => later.next().is_some_and(|value| !value.splits),
        (Some(_), _) => !word.splits,
        (_, Some("")) => later.next().is_some_and(is_number),
        (_, Some(attached)) => is_number(&word.with_text(attached)),
        (None, None) => false,
    }
}
