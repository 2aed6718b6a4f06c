//! Describes what is known of the shell at one point of a command line.

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::shell::budget::cost;
use crate::shell::value::Value;

/// More ways than this through a command line are folded into one.
const MAX_STATES: usize = 8;
/// What copying an alteration costs, besides its text.
const COST_OF_AN_ALTERATION: usize = 4;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct State {
    pub cwd: Option<Rc<str>>,
    /// Where `cd -` leads.
    pub previous: Option<Rc<str>>,
    /// The folders that `pushd` has left.
    pub pushed: Vec<Option<Rc<str>>>,
    /// Each as an array. The arguments are under `@`. A name that is missing comes from the environment.
    pub variables: Rc<BTreeMap<Rc<str>, Rc<[Value]>>>,
    /// Positions in the walker's list of bodies. `None` if it depends on the way taken.
    pub functions: Rc<BTreeMap<Rc<str>, Option<usize>>>,
    pub alterations: Vec<Alteration>,
    /// The git branch that an earlier command switched to.
    pub branch: Option<Rc<str>>,
    /// After `set -u`, a variable that is not set ends the shell.
    pub stops_at_unset: bool,
}

/// Something that changes what later words mean.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Alteration {
    pub text: Rc<str>,
    pub kind: Altering,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Altering {
    /// A variable that only some programs could heed.
    Variable,
    /// Another user, as with `sudo`.
    Identity,
    /// A variable such as `PATH` or `LD_PRELOAD`.
    Everything,
}

impl State {
    pub fn set(&mut self, name: &str, values: impl Into<Rc<[Value]>>) {
        Rc::make_mut(&mut self.variables).insert(name.into(), values.into());
    }

    pub fn alter(&mut self, text: impl Into<Rc<str>>, kind: Altering) {
        let alteration = Alteration { text: text.into(), kind };
        if !self.alterations.contains(&alteration) {
            self.alterations.push(alteration);
        }
    }

    /// What it costs to copy.
    pub fn size(&self) -> usize {
        let price = |alteration: &Alteration| COST_OF_AN_ALTERATION + cost::of_copying(&alteration.text);
        let altered: usize = self.alterations.iter().map(price).sum();
        self.variables.len() + self.functions.len() + self.pushed.len() + altered
    }

    /// A new shell. It sees only those variables that were exported, which is not tracked, so none can be relied on.
    pub fn for_new_shell(&self) -> Self {
        let blurred = self.variables.iter().map(|(name, values)| (name.clone(), Rc::from([blur(values)])));
        Self {
            variables: Rc::new(blurred.collect()),
            functions: Rc::default(),
            pushed: Vec::new(),
            stops_at_unset: false,
            ..self.clone()
        }
    }

    /// A state that covers both.
    fn widen(mut self, other: &Self) -> Self {
        self.cwd = self.cwd.filter(|cwd| Some(cwd) == other.cwd.as_ref());
        self.previous = self.previous.filter(|previous| Some(previous) == other.previous.as_ref());
        self.branch = self.branch.filter(|branch| Some(branch) == other.branch.as_ref());
        self.stops_at_unset &= other.stops_at_unset;
        if self.pushed != other.pushed {
            self.pushed = vec![None];
        }
        self.widen_variables(other);
        self.widen_functions(other);
        for alteration in &other.alterations {
            self.alter(alteration.text.clone(), alteration.kind);
        }
        self
    }

    fn widen_variables(&mut self, other: &Self) {
        let names: Vec<_> = self.variables.keys().chain(other.variables.keys()).cloned().collect();
        for name in names {
            let ours = self.variables.get(&name).map(Rc::as_ref);
            let theirs = other.variables.get(&name).map(Rc::as_ref);
            if ours == theirs {
                continue;
            }
            let either = match (ours, theirs) {
                (Some([ours]), Some([theirs])) => ours.clone().or(theirs),
                _ => blur(&[ours.unwrap_or_default(), theirs.unwrap_or_default()].concat()),
            };
            self.set(&name, [either]);
        }
    }

    fn widen_functions(&mut self, other: &Self) {
        let names: Vec<_> = self.functions.keys().chain(other.functions.keys()).cloned().collect();
        for name in names {
            if self.functions.get(&name) != other.functions.get(&name) {
                Rc::make_mut(&mut self.functions).insert(name, None);
            }
        }
    }
}

/// An unknown value that stands for all of these, and keeps their taint. It is one word only if they are one.
pub fn blur(values: &[Value]) -> Value {
    let is_one_word = matches!(values, [only] if !only.splits);
    let mut blurred = Value { splits: !is_one_word, ..Value::unknown() };
    for value in values {
        blurred.taint.absorb(&value.taint);
    }
    blurred
}

/// What is known of a stream of which some may be missing, as when an earlier command could read from it.
pub fn leftover(input: &Value) -> Value {
    if input.is("") || input.is_hole() { input.clone() } else { input.blurred() }
}

/// The distinct states, folded into one if there are too many.
pub fn distinct(states: impl IntoIterator<Item = State>) -> Vec<State> {
    let mut distinct = Vec::new();
    for state in states {
        if !distinct.contains(&state) {
            distinct.push(state);
        }
        if distinct.len() > MAX_STATES {
            distinct = folded(distinct);
        }
    }
    distinct
}

/// One state that covers them all, or none if there are none.
pub fn folded(states: Vec<State>) -> Vec<State> {
    let widest = states.into_iter().reduce(|all, state| all.widen(&state));
    Vec::from_iter(widest)
}

/// The states in which a command can end, and what it prints.
#[derive(Default)]
pub struct Flow {
    pub succeeded: Vec<State>,
    pub failed: Vec<State>,
    pub output: Value,
}

impl Flow {
    /// It may succeed or fail.
    pub fn either(states: Vec<State>, output: Value) -> Self {
        Self { succeeded: states.clone(), failed: states, output }
    }

    pub fn silent(state: State) -> Self {
        Self::either(vec![state], Value::default())
    }

    pub fn states(&self) -> Vec<State> {
        distinct(self.succeeded.iter().chain(&self.failed).cloned())
    }

    /// The same with success and failure swapped, as after `!`.
    pub fn negated(self) -> Self {
        Self { succeeded: self.failed, failed: self.succeeded, output: self.output }
    }

    /// One or the other happens.
    pub fn or(self, other: Self) -> Self {
        Self {
            succeeded: distinct(self.succeeded.into_iter().chain(other.succeeded)),
            failed: distinct(self.failed.into_iter().chain(other.failed)),
            output: self.output.or(&other.output),
        }
    }
}
