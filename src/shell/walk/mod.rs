//! Follows every way through a command line, with what is known of the folder and the variables on each.

mod arithmetic;
mod braces;
mod branches;
mod builtins;
mod command;
mod expand;
mod inner;
mod loops;
mod parameters;
mod printf;
mod redirect;
mod state;
mod suppositions;
mod variables;

use std::collections::HashSet;
use std::rc::Rc;

use self::state::{Flow, State, distinct};
use self::suppositions::Supposing;
use super::budget::{Budget, TOO_MUCH, cost};
use super::syntax::{self, Node};
use super::value::{HOLE, Value};
use super::world::{self, LISTS, World};
use super::{Analysis, Context, Part, PartKind, names};
use crate::call::Class;

const MAX_BYTES: usize = 2 << 20;
const MAX_DEPTH: usize = 200;
const MAX_LINES_DROPPED: usize = 8;

pub fn analyse(command: &str, context: &Context) -> Analysis {
    let budget = Budget::new();
    let world = World::new(context, &budget);
    let first = Walker::walk(command, &world, Supposing::Nothing);
    let mut parts = first.parts;
    if first.has_split_variable {
        suppositions::add_unsplit(command, &world, &mut parts);
    }
    if first.has_unknown_value && parts.iter().any(suppositions::changes_what_is_not_known) {
        suppositions::add_empty(command, &world, &mut parts);
    }
    if budget.is_spent() && parts.iter().all(|part| part.doubt.as_deref() != Some(TOO_MUCH)) {
        let mut whole = Part::new(PartKind::Syntax, command.replace(HOLE, "…"));
        whole.cast_doubt(TOO_MUCH);
        parts.push(whole);
    }
    let mut seen = HashSet::new();
    let mut is_first = parts.iter().map(|part| seen.insert(part)).collect::<Vec<_>>().into_iter();
    parts.retain(|_| is_first.next() == Some(true));
    let mut analysis = Analysis::new(parts);
    analysis.allow_for_changes();
    analysis
}

struct Walker<'a> {
    world: &'a World<'a>,
    supposing: Supposing,
    parts: Vec<Part>,
    depth: usize,
    /// Each body, with the state at its definition until it has been called.
    functions: Vec<(Rc<Node>, Option<State>)>,
    /// The states at a `break`, `continue` or `return`, which the enclosing loops and function take up.
    jumped: Vec<State>,
    /// The variables that the running functions have made their own.
    locals: Vec<String>,
    /// The word being expanded is only tested for being empty.
    testing_presence: bool,
    /// `set -x` prints every expanded word.
    tracing: bool,
    /// Some variable has been made an array.
    has_arrays: bool,
    /// The variables that arithmetic has made. In zsh they stay numeric.
    numeric_variables: HashSet<String>,
    /// The arithmetic in such a variable's new value is being followed, and must not set off more of the same.
    is_calculating_assignment: bool,
    /// The value of some variable has been split into words.
    has_split_variable: bool,
    /// Some variable or output is not known, and may be empty.
    has_unknown_value: bool,
    /// The variables in the words of the command that is being expanded.
    expanded_names: Vec<String>,
}

impl<'a> Walker<'a> {
    fn walk(command: &str, world: &'a World<'a>, supposing: Supposing) -> Self {
        world.forget_changes();
        let mut walker = Self {
            world,
            supposing,
            parts: Vec::new(),
            depth: 0,
            functions: Vec::new(),
            jumped: Vec::new(),
            locals: Vec::new(),
            testing_presence: false,
            tracing: false,
            has_arrays: false,
            numeric_variables: HashSet::new(),
            is_calculating_assignment: false,
            has_split_variable: false,
            has_unknown_value: false,
            expanded_names: Vec::new(),
        };
        if command.len() > MAX_BYTES {
            walker.doubt(command, "it is longer than the limit of 2 MB");
        } else if command.contains(HOLE) {
            walker.doubt(command, "it holds a NUL character");
        } else if command.contains(names::is_reserved) {
            walker.doubt(command, "it holds a private-use character that cube cannot tell from a stray byte");
        } else {
            let state = State { cwd: Some(world::text_of(world.context.cwd).into()), ..State::default() };
            walker.script(command, state, &Value::default());
            walker.run_uncalled_functions();
        }
        walker
    }

    fn doubt(&mut self, text: &str, why: &str) {
        self.note(text, |part| part.cast_doubt(why));
    }

    /// Records a part that is no command.
    fn note(&mut self, text: &str, record: impl FnOnce(&mut Part)) {
        let mut part = Part::new(PartKind::Syntax, text.replace(HOLE, "…"));
        record(&mut part);
        self.parts.push(part);
    }

    fn script(&mut self, text: &str, state: State, input: &Value) -> Flow {
        match syntax::parse(text, self.world.budget) {
            Ok(node) => self.run(&node, state, input),
            Err(why) => {
                // The shell runs the lines before the one that it cannot read, so a disaster in them must be seen.
                let starts = text.rmatch_indices('\n').take(MAX_LINES_DROPPED).map(|(end, _)| &text[..end]);
                if let Some(node) = starts.into_iter().find_map(|start| syntax::parse(start, self.world.budget).ok()) {
                    self.run(&node, state.clone(), input);
                }
                self.doubt(text, why);
                Flow::either(vec![state], input.blurred())
            }
        }
    }

    /// The shell calls some functions by itself, and a later command line may call any.
    fn run_uncalled_functions(&mut self) {
        while let Some(index) = self.functions.iter().position(|(_, state)| state.is_some()) {
            let state = self.functions[index].1.take().unwrap_or_default();
            self.call_function(index, &[state::blur(&[])], state, &Value::unknown());
        }
    }

    fn run_each(&mut self, node: &Node, states: Vec<State>, input: &Value) -> Flow {
        let flows: Vec<_> = states.into_iter().map(|state| self.run(node, state, input)).collect();
        flows.into_iter().reduce(Flow::or).unwrap_or_default()
    }

    /// Code that seems never to be reached is judged all the same, in the states nearest to it.
    fn run_reached(&mut self, node: &Node, states: Vec<State>, nearest: &[State], input: &Value) -> Flow {
        if states.is_empty() && self.supposing != Supposing::Empty {
            self.run_each(node, nearest.to_vec(), input);
        }
        self.run_each(node, states, input)
    }

    fn may_go_deeper(&self, price: usize) -> bool {
        if self.depth >= MAX_DEPTH {
            self.world.budget.exhaust();
        }
        self.world.budget.spend(price)
    }

    fn run(&mut self, node: &Node, state: State, input: &Value) -> Flow {
        if !self.may_go_deeper(cost::WORD + state.size() * 4 + input.text.len() / 8) {
            return Flow::silent(state);
        }
        self.depth += 1;
        let flow = self.run_node(node, state, input);
        self.depth -= 1;
        flow
    }

    fn run_node(&mut self, node: &Node, mut state: State, input: &Value) -> Flow {
        match node {
            Node::Simple { words, redirects } => self.simple(words, redirects, state, input),
            Node::Sequence(nodes) => self.sequence(nodes, state, input),
            Node::Chain(first, rest) => self.chain(first, rest, state, input),
            Node::Pipeline(nodes) => {
                let mut flow = Flow::either(Vec::new(), input.clone());
                for node in nodes {
                    flow = self.run(node, state.clone(), &flow.output);
                    // Something comes down the pipe, even if it is empty.
                    flow.output.text.extend(flow.output.is("").then_some('\n'));
                }
                // zsh runs the last command in the shell itself.
                Flow::either(distinct([state].into_iter().chain(flow.states())), flow.output)
            }
            Node::Not(node) => {
                let Flow { succeeded, failed, output } = self.run(node, state, input);
                Flow { succeeded: failed, failed: succeeded, output }
            }
            Node::Subshell(node) => {
                let output = self.subshell(node, &state, input);
                Flow::either(vec![state], output)
            }
            Node::If(branches, otherwise) => self.branches(branches, otherwise.as_deref(), state, input),
            Node::Loop { condition, body } => self.repeat(vec![state], input, |walker, states, input| {
                let tested = walker.run_each(condition, states.clone(), input).states();
                let flow = walker.run_reached(body, tested.clone(), &states, input);
                flow.or(Flow::either(tested, Value::default()))
            }),
            Node::For { name, values, body } => self.for_each(name, values.as_deref(), body, state, input),
            Node::Case { words, arms } => {
                words.iter().for_each(|word| drop(self.joined(&word.pieces, &mut state, input)));
                // An arm can fall through to the next.
                arms.iter().fold(Flow::silent(state), |flow, arm| self.run_each(arm, flow.states(), input).or(flow))
            }
            Node::Test(words) => self.extended_test(words, state, input),
            Node::Arithmetic(word) => {
                self.arithmetic(&word.pieces, &mut state, input);
                Flow::silent(state)
            }
            Node::Function { name, body } => {
                if LISTS.hook_functions.has(name) {
                    self.note(&format!("{name}()"), |part| {
                        part.raise(Class::Exec, "the shell calls this function by itself")
                    });
                }
                let known = self.functions.iter().position(|(other, _)| Rc::ptr_eq(other, body));
                Rc::make_mut(&mut state.functions)
                    .insert(name.as_str().into(), Some(known.unwrap_or(self.functions.len())));
                self.functions.extend(known.is_none().then(|| (body.clone(), Some(state.clone()))));
                Flow { succeeded: vec![state], ..Flow::default() }
            }
            Node::Redirected(node, redirects) => {
                let streams = self.redirects(redirects, &mut state, input);
                let flow = self.run(node, state.clone(), &streams.input);
                // If a redirect fails, nothing runs.
                self.apply_streams(flow, &streams, state)
            }
        }
    }

    fn subshell(&mut self, node: &Node, state: &State, input: &Value) -> Value {
        let (jumped, testing) = (self.jumped.len(), std::mem::take(&mut self.testing_presence));
        let output = self.run(node, state.clone(), input).output;
        self.jumped.truncate(jumped);
        self.testing_presence = testing;
        output
    }
}

/// What is known of a stream of which some may be missing, as when an earlier command could read from it.
fn leftover(input: &Value) -> Value {
    if input.is("") || input.is_hole() { input.clone() } else { input.blurred() }
}
