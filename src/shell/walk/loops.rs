//! Follows loops, round by round, until no round can bring anything new.

use std::rc::Rc;

use super::state::{Flow, State, distinct, folded};
use super::{Walker, leftover};
use crate::shell::budget::cost;
use crate::shell::syntax::{Node, Word};
use crate::shell::value::{Gap, Value};

/// After this many rounds of a loop, what still changes is taken as unknown.
const EXACT_ROUNDS: usize = 3;

impl Walker<'_> {
    /// Runs a loop's round until it leads to no state that has not been seen.
    pub fn repeat(
        &mut self,
        mut states: Vec<State>,
        input: &Value,
        mut round: impl FnMut(&mut Self, Vec<State>, &Value) -> Flow,
    ) -> Flow {
        let (jumped, input) = (self.jumped.len(), leftover(input));
        let mut output = input.blurred();
        for number in 1.. {
            let flow = round(self, states.clone(), &input);
            output.taint.absorb(&flow.output.taint);
            let reached = distinct(states.iter().cloned().chain(flow.states()).chain(self.jumps_since(jumped)));
            let reached = if number > EXACT_ROUNDS { folded(reached) } else { reached };
            if reached == states || !self.world.budget.spend(cost::COMMAND) {
                break;
            }
            states = reached;
        }
        Flow::either(states, output)
    }

    /// They stay on the list, since `break 2` and `return` go further out.
    pub fn jumps_since(&mut self, mark: usize) -> Vec<State> {
        let jumps = distinct(self.jumped.drain(mark.min(self.jumped.len())..));
        self.jumped.extend(jumps.iter().cloned());
        jumps
    }

    pub fn for_each(
        &mut self,
        name: &str,
        words: Option<&[Rc<Word>]>,
        body: &Node,
        mut state: State,
        input: &Value,
    ) -> Flow {
        let values: Vec<_> = match words {
            Some(words) => words.iter().flat_map(|word| self.expand(word, &mut state, input)).collect(),
            None => self.lookup("@", &state).to_vec(),
        };
        let nearest = [state.clone()];
        let (mut states, mut output, input) = (vec![state], input.blurred(), leftover(input));
        let mut left = Vec::new();
        for value in values.iter().chain(values.is_empty().then_some(&Value::unknown())) {
            let item = if value.splits && value.is_open() {
                value.blurred()
            } else {
                Value { splits: false, ..value.clone() }
            };
            let round = |walker: &mut Self, mut states: Vec<State>, input: &Value| {
                let mut nearest = nearest.clone();
                states.iter_mut().chain(&mut nearest).for_each(|state| walker.assign(name, vec![item.clone()], state));
                walker.run_reached(body, states, &nearest, input)
            };
            let jumped = self.jumped.len();
            let is_once = !values.is_empty() && !value.splits && value.gap != Gap::Number;
            let flow = if is_once { round(self, states, &input) } else { self.repeat(states, &input, round) };
            output.taint.absorb(&flow.output.taint);
            // The next round overwrites the loop's variable, so states that differ only in it are one.
            let mut jumps = self.jumps_since(jumped);
            states = distinct(flow.states().into_iter().chain(jumps.iter().cloned()));
            jumps.iter_mut().for_each(|state| state.set(name, [item.blurred()]));
            left = distinct(left.into_iter().chain(jumps));
            if self.world.budget.is_spent() {
                break;
            }
        }
        Flow::either(distinct(states.into_iter().chain(left)), output)
    }
}
