//! Holds what one walk of a command line has found so far, and takes the walk from node to node.

use super::arithmetic::NumericVariables;
use super::command::Command;
use super::functions::Functions;
use super::loops::Jumps;
use super::state::{Altering, Flow, State, leftover};
use super::suppositions::{Supposing, Suppositions};
use super::{arithmetic, branches, command, conditions, functions, loops, redirect, syntax_part};
use crate::call::Class;
use crate::shell::budget::cost;
use crate::shell::commands::{self, Step};
use crate::shell::syntax::{self, Node};
use crate::shell::value::{Gap, HOLE, Value};
use crate::shell::world::{self, World};
use crate::shell::{Guard, Part, PartKind, Word, names};

const MAX_BYTES: usize = 2 << 20;
const MAX_DEPTH: usize = 200;
/// How many lines may be taken off the end of a script in search of a start that parses.
const MAX_LINES_DROPPED: usize = 8;
/// A node copies its state about this many times.
const STATE_COPIES_PER_NODE: usize = 4;

pub struct Walker<'a> {
    pub world: &'a World<'a>,
    pub parts: Vec<Part>,
    pub suppositions: Suppositions,
    pub functions: Functions,
    pub jumps: Jumps,
    pub numeric_variables: NumericVariables,
    /// The word being expanded is only tested for being empty.
    pub testing_presence: bool,
    /// `set -x` prints every expanded word.
    pub tracing: bool,
    /// Some variable has been made an array.
    pub has_arrays: bool,
    /// Only some guards look at the text that is being walked, and nothing is approved on the strength of it.
    pub is_glimpsing: bool,
    depth: usize,
}

/// Which variables can change what a command does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Heeds {
    /// Only those that steer every program, such as `PATH`.
    SteeringVariables,
    AnyVariable,
}

impl<'a> Walker<'a> {
    pub fn walk(command: &str, world: &'a World<'a>, supposing: Supposing) -> Self {
        world.forget_changes();
        let mut walker = Self {
            world,
            parts: Vec::new(),
            suppositions: Suppositions::new(supposing),
            functions: Functions::default(),
            jumps: Jumps::default(),
            numeric_variables: NumericVariables::default(),
            testing_presence: false,
            tracing: false,
            has_arrays: false,
            is_glimpsing: false,
            depth: 0,
        };
        if command.len() > MAX_BYTES {
            walker.note_doubt(command, "it is longer than the limit of 2 MB");
        } else if command.contains(HOLE) {
            walker.note_doubt(command, "it holds a NUL character");
        } else if command.contains(names::is_reserved) {
            walker.note_doubt(command, "it holds a private-use character that cube cannot tell from a stray byte");
        } else {
            let cwd = world::text_of(world.context.cwd);
            let state = State { cwd: Some(cwd.into()), ..State::default() };
            walker.run_script(command, state, &Value::default());
            functions::run_uncalled(&mut walker);
        }
        walker
    }

    /// Records text that cannot be worked out.
    pub fn note_doubt(&mut self, text: &str, why: &str) {
        let mut part = syntax_part(text);
        part.cast_doubt(why);
        self.parts.push(part);
    }

    /// Records text that is no command, but can make code run.
    pub fn note_exec(&mut self, text: &str, why: impl Into<String>) {
        let mut part = syntax_part(text);
        part.raise(Class::Exec, why);
        self.parts.push(part);
    }

    /// Records the use of a variable that may hold a secret.
    pub fn note_secret_variable(&mut self, name: &str) {
        let mut part = syntax_part(&format!("${name}"));
        part.trip(Guard::Secrets, name);
        self.parts.push(part);
    }

    /// Starts the part for a command.
    pub fn step(&self, command: Command, state: &State) -> Step<'a> {
        let word = |value: &Value| Word { text: value.shown(), resolved: value.gap == Gap::None };
        let mut part = Part::new(PartKind::Command, command.text);
        part.words = command.words.iter().map(word).collect();
        part.words[0].text = commands::plain_name(&part.words[0].text).to_owned();
        part.name_length = 1;
        Step::new(self.world, part, state.cwd.clone())
    }

    /// Records a part, with what the state does to its meaning.
    pub fn record_altered(&mut self, mut part: Part, state: &State, heeds: Heeds) {
        for alteration in &state.alterations {
            part.altered_by.push(alteration.text.to_string());
            match alteration.kind {
                Altering::Variable if heeds == Heeds::SteeringVariables => {}
                Altering::Identity => {
                    part.raise(Class::Read, format!("runs under `{}`", alteration.text));
                    part.needs.go_outside(format!("runs under `{}`", alteration.text));
                }
                Altering::Variable => part.raise(Class::Read, format!("`{}` may change what it does", alteration.text)),
                Altering::Everything => part.raise(Class::Exec, format!("`{}` can change what runs", alteration.text)),
            }
        }
        self.parts.push(part);
    }

    /// Records a builtin that does no harm by itself.
    pub fn record_harmless(&mut self, command: Command, state: &State) {
        let part = self.step(command, state).part;
        self.record_altered(part, state, Heeds::SteeringVariables);
    }

    /// Records a builtin that can make code run.
    pub fn record_exec(&mut self, command: Command, state: &State, why: &str) {
        let mut part = self.step(command, state).part;
        part.raise(Class::Exec, why);
        self.record_altered(part, state, Heeds::SteeringVariables);
    }

    pub fn run_script(&mut self, text: &str, state: State, input: &Value) -> Flow {
        let why = match syntax::parse(text, self.world.budget) {
            Ok(node) => return self.run(&node, state, input),
            Err(why) => why,
        };
        // The shell runs the lines before the one that it cannot read, so a disaster in them must be seen.
        for (end, _) in text.rmatch_indices('\n').take(MAX_LINES_DROPPED) {
            if let Ok(node) = syntax::parse(&text[..end], self.world.budget) {
                self.run(&node, state.clone(), input);
                break;
            }
        }
        self.note_doubt(text, why);
        Flow::either(vec![state], input.blurred())
    }

    /// The input of a command that follows others. A guard must suppose that they have read none of it.
    pub fn input_left(&self, input: &Value) -> Value {
        if self.is_glimpsing { input.clone() } else { leftover(input) }
    }

    /// Runs a node once in each of the states.
    pub fn run_each(&mut self, node: &Node, states: Vec<State>, input: &Value) -> Flow {
        let mut flows = Vec::new();
        for state in states {
            flows.push(self.run(node, state, input));
        }
        flows.into_iter().reduce(Flow::or).unwrap_or_default()
    }

    /// Code that seems never to be reached is judged all the same, in the states nearest to it.
    pub fn run_reached(&mut self, node: &Node, states: Vec<State>, nearest: &[State], input: &Value) -> Flow {
        if states.is_empty() && self.suppositions.supposing != Supposing::Empty {
            self.run_each(node, nearest.to_vec(), input);
        }
        self.run_each(node, states, input)
    }

    /// Pays the price and runs `work` one level deeper. Past the limit of depth or of work, nothing runs.
    pub fn nested(&mut self, price: usize, state: State, work: impl FnOnce(&mut Self, State) -> Flow) -> Flow {
        if self.depth >= MAX_DEPTH {
            self.world.budget.exhaust();
        }
        if !self.world.budget.spend(price) {
            return Flow::silent(state);
        }
        self.depth += 1;
        let flow = work(self, state);
        self.depth -= 1;
        flow
    }

    pub fn run(&mut self, node: &Node, state: State, input: &Value) -> Flow {
        let price = cost::WORD + state.size() * STATE_COPIES_PER_NODE + cost::of_copying(&input.text);
        self.nested(price, state, |walker, state| walker.run_node(node, state, input))
    }

    fn run_node(&mut self, node: &Node, mut state: State, input: &Value) -> Flow {
        match node {
            Node::Simple { words, redirects } => command::run_simple(self, words, redirects, state, input),
            Node::Sequence(nodes) => branches::run_sequence(self, nodes, state, input),
            Node::Chain(first, rest) => branches::run_chain(self, first, rest, state, input),
            Node::Pipeline(nodes) => branches::run_pipeline(self, nodes, state, input),
            Node::Not(node) => self.run(node, state, input).negated(),
            Node::Subshell(node) => {
                let output = self.run_subshell(node, &state, input);
                Flow::either(vec![state], output)
            }
            Node::If(arms, otherwise) => branches::run_if(self, arms, otherwise.as_deref(), state, input),
            Node::Loop { condition, body } => loops::run_while(self, condition, body, state, input),
            Node::For { name, values, body } => loops::run_for(self, name, values.as_deref(), body, state, input),
            Node::Case { words, arms } => branches::run_case(self, words, arms, state, input),
            Node::Test(words) => conditions::run_extended_test(self, words, state, input),
            Node::Arithmetic(word) => {
                arithmetic::expand_and_calculate(self, &word.pieces, &mut state, input);
                Flow::silent(state)
            }
            Node::Function { name, body } => functions::define(self, name, body, state),
            Node::Redirected(node, redirects) => {
                let streams = redirect::open(self, redirects, &mut state, input);
                let flow = self.run(node, state.clone(), &streams.input);
                streams.apply(self, flow, state)
            }
        }
    }

    /// Returns what the subshell prints. Nothing else that it does to the shell lasts.
    pub fn run_subshell(&mut self, node: &Node, state: &State, input: &Value) -> Value {
        let jumps_before = self.jumps.count();
        let was_testing_presence = std::mem::take(&mut self.testing_presence);
        let output = self.run(node, state.clone(), input).output;
        self.jumps.forget_since(jumps_before);
        self.testing_presence = was_testing_presence;
        output
    }
}
