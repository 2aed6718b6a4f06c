//! Walks a command line again under another supposition, for what the first walk could not see.
//!
//! Only what is grave is kept from these walks, so they add no question about an ordinary command.

use super::Walker;
use super::state::{Flow, State};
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
    let is_grave = |part: &Part| !part.findings.is_empty() || !part.writes.is_empty();
    for other in Walker::walk(command, world, Supposing::Unsplit).parts.into_iter().filter(is_grave) {
        let is_news = |part: &Part| part.harmless || part.findings.len() < other.findings.len();
        if parts.iter().filter(|part| part.text == other.text).all(is_news) {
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

impl Walker<'_> {
    /// Settles a variable that comes from the environment, if the walk supposes it empty.
    pub fn suppose_variable(&mut self, parameter: &Parameter, state: &mut State) {
        let is_argument = parameter.name == "*" || parameter.name.parse::<usize>().is_ok_and(|position| position > 0);
        let name = if is_argument { "@" } else { parameter.name.as_str() };
        if self.supposing == Supposing::Empty {
            self.expanded_names.push(name.to_owned());
        }
        let is_from_environment = !state.variables.contains_key(name) && self.lookup(name, state)[0].is_open();
        // Where `cd` has led nobody knows where, these two are still set.
        if !is_from_environment || matches!(name, "PWD" | "OLDPWD" | "0") {
            return;
        }
        self.has_unknown_value = true;
        if self.supposing != Supposing::Empty {
            return;
        }
        let stops_if_unset = parameter.operator.ends_with('?') || state.stops_at_unset && parameter.operator.is_empty();
        if stops_if_unset {
            state.set(name, self.lookup(name, state));
        } else if is_argument {
            state.set(name, []);
        } else {
            state.set(name, [Value::default()]);
        }
    }

    /// The output of a substitution whose parts start at `mark`.
    pub fn suppose_output(&mut self, output: Value, mark: usize) -> Value {
        let makes_temporary = |part: &Part| part.words.first().is_some_and(|program| program.text == "mktemp");
        if !output.is_open() || self.parts[mark..].iter().any(makes_temporary) {
            return output;
        }
        self.has_unknown_value = true;
        if self.supposing == Supposing::Empty { Value::default() } else { output }
    }

    /// A line that `read` takes from text that is not known may be blank.
    pub fn suppose_line(&mut self, line: Value) -> Value {
        self.has_unknown_value |= line.is_open();
        if line.is_open() && self.supposing == Supposing::Empty { Value::default() } else { line }
    }

    /// Where a test such as `[ -n "$folder" ]` goes the way that an empty value cannot, its variables are not empty.
    pub fn after_test(&self, words: &[Value], state: State) -> Flow {
        let texts: Vec<&str> = words.iter().map(|word| word.text.as_str()).collect();
        let Some(holds_if_empty) = outcome_of(&texts).filter(|_| self.supposing == Supposing::Empty) else {
            return Flow::silent(state);
        };
        let mut filled = state.clone();
        for name in &self.expanded_names {
            filled.set(name, [Value::unknown()]);
        }
        let (succeeded, failed) = if holds_if_empty { (state, filled) } else { (filled, state) };
        Flow { succeeded: vec![succeeded], failed: vec![failed], ..Flow::default() }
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
