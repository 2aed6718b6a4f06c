//! Follows lists, pipelines, `if` and `case`, where each command starts from what an earlier one left.

use std::rc::Rc;

use super::state::{Flow, State, distinct, leftover};
use super::{Walker, expand};
use crate::shell::budget::cost;
use crate::shell::syntax::{Link, Node, Word};
use crate::shell::value::Value;

pub fn run_sequence(walker: &mut Walker, nodes: &[Node], state: State, input: &Value) -> Flow {
    let mut nearest = vec![state.clone()];
    let mut flow = Flow::silent(state);
    let mut output = Value::default();
    let mut input = input.clone();
    for node in nodes {
        let states = flow.states();
        if !states.is_empty() {
            nearest.clone_from(&states);
        }
        flow = walker.run_reached(node, states, &nearest, &input);
        output.append(&flow.output);
        input = walker.input_left(&input);
    }
    // The shell may stop at any of them.
    Flow { output: leftover(&output), ..flow }
}

/// Commands joined by `&&` and `||`.
pub fn run_chain(walker: &mut Walker, first: &Node, rest: &[(Link, Node)], state: State, input: &Value) -> Flow {
    let mut nearest = vec![state.clone()];
    let mut flow = walker.run(first, state, input);
    for (link, node) in rest {
        let states = flow.states();
        if !states.is_empty() {
            nearest = states;
        }
        let going_on = match link {
            Link::And => std::mem::take(&mut flow.succeeded),
            Link::Or => std::mem::take(&mut flow.failed),
        };
        // The states that are left in the flow skip this command.
        let always_runs = flow.succeeded.is_empty() && flow.failed.is_empty();
        let next = walker.run_reached(node, going_on, &nearest, &walker.input_left(input));

        let mut both = flow.output.clone();
        both.append(&next.output);
        walker.world.budget.spend(cost::of_copying(&both.text));
        let output = if always_runs {
            both
        } else if *link == Link::Or && flow.output.is_hole() {
            // A command that fails has rarely printed anything, so `a || echo 0` prints what one of them does.
            flow.output.clone().or(&next.output)
        } else {
            flow.output.clone().or(&both)
        };
        flow = Flow { output, ..flow.or(next) };
    }
    flow
}

pub fn run_pipeline(walker: &mut Walker, nodes: &[Node], state: State, input: &Value) -> Flow {
    let mut flow = Flow::either(Vec::new(), input.clone());
    for node in nodes {
        flow = walker.run(node, state.clone(), &flow.output);
        // Something comes down the pipe, even if it is empty.
        if flow.output.is("") {
            flow.output.text.push('\n');
        }
    }
    // zsh runs the last command in the shell itself.
    let states = distinct([state].into_iter().chain(flow.states()));
    Flow::either(states, flow.output)
}

pub fn run_if(
    walker: &mut Walker,
    arms: &[(Node, Node)],
    otherwise: Option<&Node>,
    state: State,
    input: &Value,
) -> Flow {
    let nearest = [state.clone()];
    let later_input = walker.input_left(input);
    // The states in which every condition so far has failed.
    let mut waiting = vec![state];
    let mut flow = Flow::default();
    for (index, (condition, body)) in arms.iter().enumerate() {
        let condition_input = if index == 0 { input } else { &later_input };
        let tested = walker.run_reached(condition, waiting, &nearest, condition_input);
        let taken = walker.run_reached(body, tested.succeeded, &nearest, &later_input);
        let printed_by_condition = Flow { output: tested.output, ..Flow::default() };
        flow = flow.or(taken).or(printed_by_condition);
        waiting = tested.failed;
    }
    let last = match otherwise {
        Some(body) => walker.run_reached(body, waiting, &nearest, &later_input),
        None => Flow::either(waiting, Value::default()),
    };
    flow.or(last)
}

pub fn run_case(walker: &mut Walker, words: &[Rc<Word>], arms: &[Node], mut state: State, input: &Value) -> Flow {
    // The values do not matter, but expanding the words can run commands.
    for word in words {
        expand::to_one_value(walker, &word.pieces, &mut state, input);
    }
    let mut flow = Flow::silent(state);
    for arm in arms {
        // An arm can fall through to the next.
        let taken = walker.run_each(arm, flow.states(), input);
        flow = taken.or(flow);
    }
    flow
}
