//! Follows lists and conditions, where what runs next depends on how the last command ended.

use super::state::{Flow, State};
use super::{Walker, leftover};
use crate::shell::syntax::{Link, Node};
use crate::shell::value::Value;

impl Walker<'_> {
    pub fn sequence(&mut self, nodes: &[Node], state: State, input: &Value) -> Flow {
        let mut nearest = vec![state.clone()];
        let mut flow = Flow::silent(state);
        let mut input = input.clone();
        for node in nodes {
            let states = flow.states();
            let mut output = flow.output;
            if !states.is_empty() {
                nearest.clone_from(&states);
            }
            flow = self.run_reached(node, states, &nearest, &input);
            output.append(&flow.output);
            flow.output = output;
            input = leftover(&input);
        }
        // The shell may stop at any of them.
        Flow { output: leftover(&flow.output), ..flow }
    }

    pub fn chain(&mut self, first: &Node, rest: &[(Link, Node)], state: State, input: &Value) -> Flow {
        let mut nearest = vec![state.clone()];
        let mut flow = self.run(first, state, input);
        for (link, node) in rest {
            nearest = Some(flow.states()).filter(|states| !states.is_empty()).unwrap_or(nearest);
            let (going, skipping) = match link {
                Link::And => (std::mem::take(&mut flow.succeeded), &flow.failed),
                Link::Or => (std::mem::take(&mut flow.failed), &flow.succeeded),
            };
            let is_certain = skipping.is_empty();
            let next = self.run_reached(node, going, &nearest, &leftover(input));
            let mut both = flow.output.clone();
            both.append(&next.output);
            self.world.budget.spend(both.text.len() / 8);
            // A command that fails has rarely printed anything, so `a || echo 0` prints what one of them does.
            let output = match link {
                _ if is_certain => both,
                Link::Or if flow.output.is_hole() => flow.output.clone().or(&next.output),
                _ => flow.output.clone().or(&both),
            };
            flow = Flow { output, ..flow.or(next) };
        }
        flow
    }

    pub fn branches(
        &mut self,
        branches: &[(Node, Node)],
        otherwise: Option<&Node>,
        state: State,
        input: &Value,
    ) -> Flow {
        let nearest = [state.clone()];
        let (mut waiting, mut flow) = (vec![state], Flow::default());
        for (index, (condition, body)) in branches.iter().enumerate() {
            let tested = self.run_reached(
                condition,
                waiting,
                &nearest,
                &if index == 0 { input.clone() } else { leftover(input) },
            );
            let taken = self.run_reached(body, tested.succeeded, &nearest, &leftover(input));
            flow = flow.or(taken).or(Flow { output: tested.output, ..Flow::default() });
            waiting = tested.failed;
        }
        let last = match otherwise {
            Some(body) => self.run_reached(body, waiting, &nearest, &leftover(input)),
            None => Flow::either(waiting, Value::default()),
        };
        flow.or(last)
    }
}
