//! Walks a command line again under another supposition, for what the first walk could not see.
//!
//! Only what is grave is kept from these walks, so they add no question about an ordinary command.

use super::state::{Flow, State};
use super::{Walker, variables};
use crate::call::Class;
use crate::shell::syntax::Parameter;
use crate::shell::value::Value;
use crate::shell::world::World;
use crate::shell::{Guard, Part};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Supposing {
    Nothing,
    /// The shell is zsh, which does not split the value of a variable into words.
    Unsplit,
    /// Each variable that the line does not set, and each output that is not known, is empty.
    Empty,
}

/// Adds what the line would print or change if zsh kept its variables whole.
pub fn add_unsplit(command: &str, world: &World, parts: &mut Vec<Part>) {
    for other in Walker::walk(command, world, Supposing::Unsplit).parts {
        let is_grave = !other.findings.is_empty() || !other.writes.is_empty();
        if !is_grave {
            continue;
        }
        let says_less = |part: &Part| part.harmless || part.findings.len() < other.findings.len();
        let is_news = parts.iter().filter(|part| part.text == other.text).all(says_less);
        if is_news {
            parts.push(other);
        }
    }
}

/// Trips the `loss` guard where an empty value would make a part wreck something, as in `rm -rf "$UNSET"/*`.
///
/// That is no reason to block it, since the variable may well be set in the agent's shell.
pub fn add_empty(command: &str, world: &World, parts: &mut [Part]) {
    for other in Walker::walk(command, world, Supposing::Empty).parts {
        let destroys = |guard: Guard| matches!(guard, Guard::Wipe | Guard::Loss) || other.class == Class::Delete;
        let Some(finding) = other.findings.iter().find(|finding| destroys(finding.guard)) else { continue };
        // A wrapped command is spelt with its values, so its text may differ between the walks.
        let same_text = parts.iter().position(|part| part.text == other.text);
        let Some(index) = same_text.or_else(|| parts.iter().position(changes_what_is_not_known)) else { continue };
        if parts[index].findings.is_empty() {
            parts[index].trip(Guard::Loss, format!("{}, if a variable or an output is empty", finding.subject));
        }
    }
}

pub fn changes_what_is_not_known(part: &Part) -> bool {
    part.unlisted_changes && part.class >= Class::Update
}

/// What one walk supposes, and what it has met that would make another walk worth while.
pub struct Suppositions {
    pub supposing: Supposing,
    /// The value of some variable has been split into words.
    pub has_split_variable: bool,
    /// Some variable or output is not known, and may be empty.
    pub has_unknown_value: bool,
    /// The variables in the words of the command that is being expanded.
    expanded_names: Vec<String>,
}

impl Suppositions {
    pub fn new(supposing: Supposing) -> Self {
        Self { supposing, has_split_variable: false, has_unknown_value: false, expanded_names: Vec::new() }
    }

    pub fn start_command(&mut self) {
        self.expanded_names.clear();
    }

    /// Settles a variable that comes from the environment, if the walk supposes it empty.
    pub fn settle_variable(&mut self, world: &World, parameter: &Parameter, state: &mut State) {
        let name = parameter.variable();
        if self.supposing == Supposing::Empty {
            self.expanded_names.push(name.to_owned());
        }
        // The shell always sets these, even where a `cd` has led to a folder that is not known.
        let is_always_set = matches!(name, "PWD" | "OLDPWD" | "0");
        if is_always_set || state.variables.contains_key(name) {
            return;
        }
        let inherited = variables::lookup(world, name, state);
        if !inherited[0].is_open() {
            return;
        }
        self.has_unknown_value = true;
        if self.supposing != Supposing::Empty {
            return;
        }
        let stops_by_option = state.stops_at_unset && parameter.operator.is_empty();
        let stops_if_unset = parameter.operator.ends_with('?') || stops_by_option;
        if stops_if_unset {
            state.set(name, inherited);
        } else if parameter.is_taken_from_arguments() {
            state.set(name, []);
        } else {
            state.set(name, [Value::default()]);
        }
    }

    /// The output of a substitution with these parts. That of `mktemp` is never supposed empty.
    pub fn output_of(&mut self, parts: &[Part], output: Value) -> Value {
        let makes_temporary = |part: &Part| part.words.first().is_some_and(|program| program.text == "mktemp");
        if !output.is_open() || parts.iter().any(makes_temporary) {
            return output;
        }
        self.unknown_text(output)
    }

    /// Text that is not known may be empty, as a line that `read` takes may be blank.
    pub fn unknown_text(&mut self, text: Value) -> Value {
        if !text.is_open() {
            return text;
        }
        self.has_unknown_value = true;
        if self.supposing == Supposing::Empty { Value::default() } else { text }
    }

    /// Where a test such as `[ -n "$folder" ]` goes the way that an empty value cannot, its variables are not empty.
    pub fn after_test(&self, words: &[Value], state: State) -> Flow {
        if self.supposing != Supposing::Empty {
            return Flow::silent(state);
        }
        let texts: Vec<&str> = words.iter().map(|word| word.text.as_str()).collect();
        let Some(holds_if_empty) = outcome_of(&texts) else { return Flow::silent(state) };
        let mut filled = state.clone();
        for name in &self.expanded_names {
            filled.set(name, [Value::unknown()]);
        }
        let flow = Flow { succeeded: vec![state], failed: vec![filled], ..Flow::default() };
        if holds_if_empty { flow } else { flow.negated() }
    }
}

/// How a test of an empty word comes out. `None` for any other test.
fn outcome_of(words: &[&str]) -> Option<bool> {
    match words {
        ["!", rest @ ..] if !rest.is_empty() => outcome_of(rest).map(|holds| !holds),
        [] | [""] | ["-n" | "-d" | "-e" | "-f" | "-w", ""] | ["", "!=", ""] => Some(false),
        ["-z", ""] | ["", "=" | "==", ""] => Some(true),
        _ => None,
    }
}
