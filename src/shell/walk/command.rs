//! Runs one simple command: its assignments, then a function, a builtin or a program.

use std::rc::Rc;

use super::redirect::Streams;
use super::state::{Flow, State, blur};
use super::walker::Heeds;
use super::{Walker, builtins, declare, expand, functions, inner, redirect, variables, with_holes_shown};
use crate::call::Class;
use crate::shell::budget::cost;
use crate::shell::commands::{self, Inner, Step};
use crate::shell::syntax::{Redirect, Word};
use crate::shell::value::Value;
use crate::shell::{Part, PartKind, wildcard};

/// These take assignments as arguments, which are neither split nor globbed.
const DECLARERS: [&str; 5] = ["export", "declare", "typeset", "local", "readonly"];
/// How many steps of matching a pattern cost one unit of the budget.
const PATTERN_STEPS_PER_UNIT: usize = 4;

/// A command's words, and how it was written.
#[derive(Clone, Copy)]
pub struct Command<'a> {
    pub text: &'a str,
    /// Never empty.
    pub words: &'a [Value],
    pub input: &'a Value,
}

impl<'a> Command<'a> {
    pub fn name(&self) -> &'a str {
        &self.words[0].text
    }

    pub fn arguments(&self) -> &'a [Value] {
        &self.words[1..]
    }

    /// The arguments up to the first that is no flag, and the rest.
    pub fn flags_and_operands(&self, is_flag: impl Fn(&str) -> bool) -> (&'a [Value], &'a [Value]) {
        let flag_count = self.arguments().iter().take_while(|word| is_flag(&word.text)).count();
        self.arguments().split_at(flag_count)
    }

    fn price(&self) -> usize {
        let price_of_word = |word: &Value| {
            cost::WORD + cost::of_scanning(&word.text) + wildcard::cost(&word.text) / PATTERN_STEPS_PER_UNIT
        };
        let price_of_words: usize = self.words.iter().map(price_of_word).sum();
        cost::COMMAND + price_of_words + cost::of_scanning(self.text)
    }
}

/// Whether a command's name may be that of a shell function. After `command` or `sudo`, it may not.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lookup {
    WithFunctions,
    WithoutFunctions,
}

/// The words as they were written, with spaces between them.
pub fn written_line(words: &[Rc<Word>]) -> String {
    let written: Vec<&str> = words.iter().map(|word| word.written.as_str()).collect();
    written.join(" ")
}

pub fn run_simple(
    walker: &mut Walker,
    words: &[Rc<Word>],
    redirects: &[Rc<Redirect>],
    mut state: State,
    input: &Value,
) -> Flow {
    let assignment_count = words.iter().take_while(|word| word.assignment().is_some()).count();
    let (assignments, command_words) = words.split_at(assignment_count);
    let values = expand_command_words(walker, command_words, &mut state, input);
    let mut with_assignments = state.clone();
    apply_assignments(walker, assignments, values.first(), &mut with_assignments, input);

    // The command's part comes before those of its redirects, as in the text.
    let parts_before = walker.parts.len();
    let state_of_redirects = if values.is_empty() { &mut with_assignments } else { &mut state };
    let streams = redirect::open(walker, redirects, state_of_redirects, input);
    let parts_of_redirects = walker.parts.split_off(parts_before);

    let flow = if values.is_empty() {
        let output = if redirects.is_empty() { Value::default() } else { streams.input.blurred() };
        Flow::either(vec![with_assignments], output)
    } else {
        let text = with_holes_shown(&written_line(words));
        let command = Command { text: &text, words: &values, input: &streams.input };
        let mut flow = invoke(walker, command, with_assignments.clone(), Lookup::WithFunctions);
        note_saved_download(walker, &values, &streams, &flow.output, &state);
        undo_assignments(&mut flow, assignments, &with_assignments, &state);
        flow
    };
    walker.parts.extend(parts_of_redirects);
    streams.apply(walker, flow, state)
}

fn expand_command_words(walker: &mut Walker, words: &[Rc<Word>], state: &mut State, input: &Value) -> Vec<Value> {
    let program = words.first().and_then(|word| word.bare()).unwrap_or_default();
    let declares = DECLARERS.contains(&program);
    let tested_for_presence = position_tested_for_presence(program, words);
    let mut values = Vec::new();
    walker.suppositions.start_command();
    for (index, word) in words.iter().enumerate() {
        walker.testing_presence = tested_for_presence == Some(index);
        match word.assignment() {
            Some(assignment) if declares => {
                values.push(declare::expand_argument(walker, assignment.name, word, state, input));
            }
            _ => values.extend(expand::word(walker, word, state, input)),
        }
    }
    walker.testing_presence = false;
    values
}

/// The position of the word in `[ -n word ]` or `test -z word`.
fn position_tested_for_presence(program: &str, words: &[Rc<Word>]) -> Option<usize> {
    const OPERAND: usize = 2;
    let ([_, flag, _] | [_, flag, _, _]) = words else { return None };
    let is_presence_test = matches!(program, "test" | "[") && matches!(flag.bare(), Some("-n" | "-z"));
    is_presence_test.then_some(OPERAND)
}

/// Assignments before a program go into its environment. Without a program they set the shell's own variables.
fn apply_assignments(
    walker: &mut Walker,
    assignments: &[Rc<Word>],
    program: Option<&Value>,
    state: &mut State,
    input: &Value,
) {
    for word in assignments {
        let (name, values) = variables::expand_assignment(walker, word, state, input);
        match program {
            None => variables::assign(walker, name, values, state),
            Some(program) if name == "IFS" && program.is("read") => {}
            Some(_) => variables::export(walker, name, &blur_unless_single(&values), state),
        }
    }
}

/// Takes the assignments before a command out of the states after it.
fn undo_assignments(flow: &mut Flow, assignments: &[Rc<Word>], with_them: &State, without_them: &State) {
    if assignments.is_empty() {
        return;
    }
    for after in flow.succeeded.iter_mut().chain(&mut flow.failed) {
        if after == with_them {
            after.clone_from(without_them);
            continue;
        }
        // Shells differ on whether an assignment before a builtin or a function lasts.
        for assignment in assignments.iter().filter_map(|word| word.assignment()) {
            after.set(assignment.name, [Value::unknown()]);
        }
    }
}

/// Remembers what a command's output, which may be a download, leaves in the file that it is redirected to.
fn note_saved_download(walker: &Walker, words: &[Value], streams: &Streams, output: &Value, state: &State) {
    let Some(file) = &streams.file else { return };
    // Text that only quotes a download, as `echo "IP=$(curl …)"` does, is the caller's own.
    let quotes_download = words.iter().any(|word| !word.taint.downloads.is_empty());
    let has_written_input = !streams.input.is("") && !streams.input.is_hole();
    if quotes_download || has_written_input {
        return;
    }
    let step = Step::new(walker.world, Part::new(PartKind::Redirect, ""), state.cwd.clone());
    step.save_download(file, &output.taint);
}

/// Runs the function, builtin or program that the first word names.
pub fn invoke(walker: &mut Walker, command: Command, state: State, lookup: Lookup) -> Flow {
    walker.nested(command.price(), state, |walker, state| {
        let function = match lookup {
            Lookup::WithFunctions => state.functions.get(command.name()).copied(),
            Lookup::WithoutFunctions => None,
        };
        match function {
            Some(Some(index)) => functions::call(walker, index, command.arguments(), state, command.input),
            Some(None) => {
                walker.note_doubt(command.text, "cannot tell which function it calls");
                Flow::either(vec![state], Value::unknown())
            }
            None => match builtins::run(walker, command, &state) {
                Some(flow) => flow,
                None => run_program(walker, command, state),
            },
        }
    })
}

pub fn run_program(walker: &mut Walker, command: Command, mut state: State) -> Flow {
    let mut step = walker.step(command, &state);
    let mut words = command.words.to_vec();
    words[0].text = commands::plain_name(command.name()).to_owned();
    let outcome = commands::analyse(&mut step, &words, command.input, state.branch.clone());
    state.branch.clone_from(&outcome.branch);

    let position = walker.parts.len();
    let runs_code = step.part.class == Class::Exec;
    let only_wraps_commands =
        !outcome.inner.is_empty() && outcome.inner.iter().all(|inner| matches!(inner, Inner::Command { .. }));
    if only_wraps_commands && step.part.harmless {
        // The state's alterations show on the commands that it wraps.
        walker.parts.push(step.part);
    } else {
        let heeds = if outcome.tame { Heeds::SteeringVariables } else { Heeds::AnyVariable };
        walker.record_altered(step.part, &state, heeds);
    }

    let inner_state = State { cwd: step.cwd, ..state.clone() };
    let output = inner::run_all(walker, command, &outcome, inner_state);
    if runs_code {
        fold_into_wrapper(&mut walker.parts, position);
    }
    Flow::either(vec![state], output)
}

/// Where a wrapper itself runs code, a rule for it covers the parts after it too. Only what is grave is shown apart.
fn fold_into_wrapper(parts: &mut Vec<Part>, wrapper: usize) {
    for inner in parts.split_off(wrapper + 1) {
        let is_grave = !inner.findings.is_empty() || inner.class == Class::Delete;
        if is_grave {
            parts.push(inner);
        } else {
            parts[wrapper].wrapped.push(inner);
        }
    }
}

fn blur_unless_single(values: &[Value]) -> Value {
    match values {
        [only] => only.clone(),
        _ => blur(values),
    }
}
