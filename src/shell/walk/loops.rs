//! Follows loops, round by round, until no round can bring anything new.

use std::rc::Rc;

use super::state::{Flow, State, distinct, folded};
use super::{Walker, expand, variables};
use crate::shell::budget::cost;
use crate::shell::syntax::{Node, Word};
use crate::shell::value::{Gap, Value};

/// After this many rounds of a loop, what still changes is taken as unknown.
const EXACT_ROUNDS: usize = 3;

/// The states at each `break`, `continue` and `return`, which the enclosing loops and function take up.
#[derive(Default)]
pub struct Jumps {
    states: Vec<State>,
}

impl Jumps {
    pub fn add(&mut self, state: State) {
        self.states.push(state);
    }

    pub fn count(&self) -> usize {
        self.states.len()
    }

    /// The jumps after the first `count`. They stay on the list, since `break 2` and `return` go further out.
    pub fn since(&mut self, count: usize) -> Vec<State> {
        let start = count.min(self.states.len());
        let jumps = distinct(self.states.drain(start..));
        self.states.extend(jumps.iter().cloned());
        jumps
    }

    pub fn forget_since(&mut self, count: usize) {
        self.states.truncate(count);
    }
}

/// `while`, `until` and the arithmetic `for`.
pub fn run_while(walker: &mut Walker, condition: &Node, body: &Node, state: State, input: &Value) -> Flow {
    repeat(walker, vec![state], input, |walker, states, input| {
        let tested = walker.run_each(condition, states.clone(), input).states();
        let after_body = walker.run_reached(body, tested.clone(), &states, input);
        after_body.or(Flow::either(tested, Value::default()))
    })
}

/// Runs a loop's round until it leads to no state that has not been seen.
fn repeat(
    walker: &mut Walker,
    mut states: Vec<State>,
    input: &Value,
    round: impl Fn(&mut Walker, Vec<State>, &Value) -> Flow,
) -> Flow {
    let jumps_before = walker.jumps.count();
    let input = walker.input_left(input);
    let mut output = input.blurred();
    for number in 1.. {
        let flow = round(walker, states.clone(), &input);
        output.taint.absorb(&flow.output.taint);
        let jumps = walker.jumps.since(jumps_before);
        let mut reached = distinct(states.iter().cloned().chain(flow.states()).chain(jumps));
        if number > EXACT_ROUNDS {
            reached = folded(reached);
        }
        if reached == states || !walker.world.budget.spend(cost::COMMAND) {
            break;
        }
        states = reached;
    }
    Flow::either(states, output)
}

/// Without `words`, the loop goes over the arguments.
pub fn run_for(
    walker: &mut Walker,
    name: &str,
    words: Option<&[Rc<Word>]>,
    body: &Node,
    mut state: State,
    input: &Value,
) -> Flow {
    let mut values = match words {
        Some(words) => expand::all_words(walker, words.iter().map(Rc::as_ref), &mut state, input),
        None => variables::lookup(walker.world, "@", &state).to_vec(),
    };
    // The body is judged even if the list seems to be empty.
    let seems_empty = values.is_empty();
    if seems_empty {
        values.push(Value::unknown());
    }

    let before_loop = state.clone();
    let mut output = input.blurred();
    let input = walker.input_left(input);
    let mut states = vec![state];
    let mut left_early = Vec::new();
    for value in &values {
        let item = one_item_of(value);
        let round = |walker: &mut Walker, mut states: Vec<State>, input: &Value| {
            let mut nearest = [before_loop.clone()];
            for state in states.iter_mut().chain(&mut nearest) {
                variables::assign(walker, name, vec![item.clone()], state);
            }
            walker.run_reached(body, states, &nearest, input)
        };
        let jumps_before = walker.jumps.count();
        let is_one_round = !seems_empty && !value.splits && value.gap != Gap::Number;
        let flow = if is_one_round { round(walker, states, &input) } else { repeat(walker, states, &input, round) };
        output.taint.absorb(&flow.output.taint);

        let mut jumps = walker.jumps.since(jumps_before);
        states = distinct(flow.states().into_iter().chain(jumps.iter().cloned()));
        // The next round overwrites the loop's variable, so states that differ only in it are one.
        for state in &mut jumps {
            state.set(name, [item.blurred()]);
        }
        left_early = distinct(left_early.into_iter().chain(jumps));
        if walker.world.budget.is_spent() {
            break;
        }
    }
    Flow::either(distinct(states.into_iter().chain(left_early)), output)
}

/// What the loop's variable holds for a value that may stand for several words.
fn one_item_of(value: &Value) -> Value {
    if value.splits && value.is_open() { value.blurred() } else { Value { splits: false, ..value.clone() } }
}
