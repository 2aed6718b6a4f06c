//! Follows the definitions of shell functions, and the calls of them.

use std::rc::Rc;

use super::state::{Flow, State, blur, distinct};
use super::{Walker, variables};
use crate::shell::syntax::Node;
use crate::shell::value::Value;
use crate::shell::world::LISTS;

/// The functions that any way through the command line defines.
#[derive(Default)]
pub struct Functions {
    defined: Vec<Function>,
    /// The variables that the running functions have made their own.
    locals: Vec<String>,
}

struct Function {
    body: Rc<Node>,
    /// The state at its definition, for as long as nothing has called it.
    uncalled_in: Option<State>,
}

impl Functions {
    pub fn make_local(&mut self, name: &str) {
        self.locals.push(name.to_owned());
    }

    /// The position of the first function that has not been called, and the state at its definition.
    fn take_uncalled(&mut self) -> Option<(usize, State)> {
        for (index, function) in self.defined.iter_mut().enumerate() {
            if let Some(state) = function.uncalled_in.take() {
                return Some((index, state));
            }
        }
        None
    }
}

pub fn define(walker: &mut Walker, name: &str, body: &Rc<Node>, mut state: State) -> Flow {
    if LISTS.hook_functions.has(name) {
        walker.note_exec(&format!("{name}()"), "the shell calls this function by itself");
    }
    let defined = &mut walker.functions.defined;
    let known_index = defined.iter().position(|function| Rc::ptr_eq(&function.body, body));
    let index = known_index.unwrap_or(defined.len());
    Rc::make_mut(&mut state.functions).insert(name.into(), Some(index));
    if known_index.is_none() {
        defined.push(Function { body: body.clone(), uncalled_in: Some(state.clone()) });
    }
    Flow { succeeded: vec![state], ..Flow::default() }
}

pub fn call(walker: &mut Walker, index: usize, arguments: &[Value], mut state: State, input: &Value) -> Flow {
    let function = &mut walker.functions.defined[index];
    function.uncalled_in = None;
    let body = function.body.clone();

    let outer_arguments = variables::lookup(walker.world, "@", &state);
    state.set("@", arguments);
    let jumps_before = walker.jumps.count();
    let locals_before = walker.functions.locals.len();
    let flow = walker.run(&body, state, input);

    let returns = walker.jumps.since(jumps_before);
    let output = if returns.is_empty() { flow.output.clone() } else { flow.output.blurred() };
    let locals = walker.functions.locals.split_off(locals_before);
    let mut states = distinct(flow.states().into_iter().chain(returns));
    for state in &mut states {
        state.set("@", outer_arguments.clone());
        for name in &locals {
            state.set(name, [Value::unknown()]);
        }
    }
    Flow::either(states, output)
}

/// The shell calls some functions by itself, and a later command line may call any.
pub fn run_uncalled(walker: &mut Walker) {
    while let Some((index, state)) = walker.functions.take_uncalled() {
        let any_arguments = [blur(&[])];
        call(walker, index, &any_arguments, state, &Value::unknown());
    }
}
