//! Picks out the builtins that change the shell itself, and follows those that decide what it runs next.

use super::command::{self, Command, Lookup};
use super::state::{Flow, State, blur};
use super::walker::Heeds;
use super::{Walker, arithmetic, conditions, declare, folders, inner, options, printf, read, variables};
use crate::call::Class;
use crate::shell::commands::{Access, PIPE, plain_name};
use crate::shell::value::{Gap, Value};

/// `None` if the command is not such a builtin.
pub fn run(walker: &mut Walker, command: Command, state: &State) -> Option<Flow> {
    let flow = match command.name() {
        "cd" | "pushd" | "popd" => folders::change_folder(walker, command, state),
        "export" | "declare" | "typeset" | "local" | "readonly" => declare::run_declare(walker, command, state),
        "unset" => declare::run_unset(walker, command, state),
        "read" | "mapfile" | "readarray" => read::run(walker, command, state),
        "set" => options::run_set(walker, command, state),
        "command" | "builtin" | "exec" => run_rest(walker, command, state),
        "source" | "." => run_source(walker, command, state),
        "eval" => run_eval(walker, command, state),
        ":" => {
            walker.record_harmless(command, &State::default());
            Flow::silent(state.clone())
        }
        "trap" => run_trap(walker, command, state),
        "let" => run_let(walker, command, state.clone()),
        "shift" => run_shift(walker, command, state.clone()),
        "exit" => run_exit(walker, command, state),
        "break" | "continue" | "return" => {
            record_with_count(walker, command, state);
            walker.jumps.add(state.clone());
            Flow::silent(state.clone())
        }
        "printf" => printf::run(walker, command, state.clone()),
        name if matches!(plain_name(name), "test" | "[") => conditions::run_test(walker, command, state),
        _ => return None,
    };
    Some(flow)
}

fn run_eval(walker: &mut Walker, command: Command, state: &State) -> Flow {
    walker.record_harmless(command, state);
    let code = Value::spaced(command.arguments().iter().skip_while(|word| word.is("--")));
    inner::evaluate(walker, &code, command.text, state.clone(), command.input)
}

fn run_trap(walker: &mut Walker, command: Command, state: &State) -> Flow {
    let arguments = command.arguments();
    if arguments.is_empty() {
        walker.record_harmless(command, state);
    } else {
        // The code runs later, in a state that is not known.
        walker.record_exec(command, state, "sets code to run later");
    }
    let has_code_and_signal = arguments.len() > 1;
    if has_code_and_signal && let Some(code) = arguments.iter().find(|word| !word.text.starts_with('-')) {
        inner::evaluate(walker, code, command.text, state.clone(), command.input);
    }
    Flow::silent(state.clone())
}

fn run_let(walker: &mut Walker, command: Command, mut state: State) -> Flow {
    for expression in command.arguments() {
        arithmetic::calculate(walker, expression, &mut state);
    }
    Flow::silent(state)
}

fn run_shift(walker: &mut Walker, command: Command, mut state: State) -> Flow {
    let old = variables::lookup(walker.world, "@", &state);
    let shifts_by_one = command.arguments().is_empty();
    match old.split_first() {
        Some((first, rest)) if shifts_by_one && !first.splits => state.set("@", rest),
        _ => state.set("@", [Value { splits: true, ..blur(&old) }]),
    }
    record_with_count(walker, command, &state);
    Flow::silent(state)
}

fn run_exit(walker: &mut Walker, command: Command, state: &State) -> Flow {
    record_with_count(walker, command, state);
    // With a bad argument the shell goes on.
    let is_sure_to_exit = match command.arguments() {
        [] => true,
        [code] => code.with_numbers().is_some_and(|code| code.parse::<u8>().is_ok()),
        _ => false,
    };
    if is_sure_to_exit { Flow::default() } else { Flow::silent(state.clone()) }
}

/// Records `exit`, `shift` or their like, whose argument zsh evaluates as arithmetic.
fn record_with_count(walker: &mut Walker, command: Command, state: &State) {
    for count in command.arguments() {
        arithmetic::calculate(walker, count, &mut state.clone());
    }
    let part = walker.step(command, state).part;
    walker.parts.push(part);
}

/// `command`, `builtin` and `exec`, which run the rest of their words in this shell.
fn run_rest(walker: &mut Walker, command: Command, state: &State) -> Flow {
    let (flags, mut words) = command.flags_and_operands(|word| word.starts_with('-'));
    let only_looks_up =
        command.name() == "command" && flags.iter().any(|flag| matches!(flag.text.as_str(), "-v" | "-V" | "-pv"));
    if only_looks_up {
        walker.record_harmless(command, state);
        return Flow::either(vec![state.clone()], output_of_lookup(flags, words));
    }

    // A bare `exec` keeps its redirects for all later commands.
    let replaces_input = words.is_empty() && !command.input.is("");
    let has_odd_flag = flags.iter().any(|flag| !matches!(flag.text.as_str(), "-p" | "--"));
    if replaces_input || has_odd_flag {
        walker.record_exec(command, state, "changes how commands are run");
    } else if words.is_empty() {
        walker.record_harmless(command, state);
    }

    // The word after `exec -a` is the name that the program is given.
    if flags.last().is_some_and(|flag| flag.is("-a")) {
        words = words.get(1..).unwrap_or_default();
    }
    if words.is_empty() {
        return Flow::silent(state.clone());
    }
    command::invoke(walker, Command { words, ..command }, state.clone(), Lookup::WithoutFunctions)
}

/// What `command -v` prints. There is at least one flag.
fn output_of_lookup(flags: &[Value], names: &[Value]) -> Value {
    match names {
        [name] if name.gap == Gap::None && !name.text.contains('/') && flags[0].is("-v") => {
            Value::hole(Gap::Program(name.text.as_str().into()))
        }
        _ => Value::unknown(),
    }
}

fn run_source(walker: &mut Walker, command: Command, state: &State) -> Flow {
    let file = command.arguments().first();
    let mut step = walker.step(command, state);
    step.part.raise(Class::Exec, "runs a file of commands in this shell");
    for word in command.arguments() {
        step.mention(word, Access::OnlyReads);
    }
    if let Some(file) = file {
        step.run_file(file);
    }
    walker.record_altered(step.part, state, Heeds::SteeringVariables);

    match file {
        Some(file) if file.is(PIPE) => {
            inner::evaluate(walker, &file.blurred(), command.text, state.clone(), command.input)
        }
        Some(file) if file.is("/dev/stdin") || file.is("/dev/fd/0") => {
            inner::evaluate(walker, command.input, command.text, state.clone(), &Value::unknown())
        }
        _ => Flow::either(vec![state.clone()], Value::unknown()),
    }
}
