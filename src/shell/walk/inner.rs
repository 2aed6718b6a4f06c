//! Follows what a command runs in its turn: a wrapped command, or text for a shell.

use super::command::{self, Command, Lookup};
use super::state::{Altering, Flow, State, blur};
use super::{Walker, variables};
use crate::call::Class;
use crate::shell::commands::{Inner, Outcome};
use crate::shell::programs::vocabulary::Trait;
use crate::shell::value::{HOLE, Value};
use crate::shell::{Guard, Part, PartKind};

/// Runs all that the wrapper runs, and returns what the whole prints.
pub fn run_all(walker: &mut Walker, wrapper: Command, outcome: &Outcome, mut state: State) -> Value {
    let Some(first) = outcome.inner.first() else { return outcome.output.clone() };
    if outcome.traits.has(Trait::Alters) {
        state.alter(spell(own_words(wrapper, first)), Altering::Identity);
    }
    if outcome.traits.has(Trait::Clears) {
        state.set("HOME", [Value::unknown()]);
    }

    let jumps_before = walker.jumps.count();
    let mut outputs = Vec::new();
    for inner in &outcome.inner {
        outputs.push(run_one(walker, inner, wrapper, state.clone()));
    }
    walker.jumps.forget_since(jumps_before);

    let mut output = match outputs.as_slice() {
        // A wrapper may fail, or run its command many times, so only the kind of the output carries over.
        [only] if only.is_hole() && !outcome.prints_too => only.clone(),
        _ => blur(&outputs).blurred(),
    };
    output.taint.absorb(&outcome.output.taint);
    output
}

/// The words of a wrapper that come before what it wraps, such as `sudo -u me`.
fn own_words<'a>(wrapper: Command<'a>, wrapped: &Inner) -> &'a [Value] {
    let wrapped_count = match wrapped {
        Inner::Command { environment, words, .. } => environment.len() + words.len(),
        _ => wrapper.arguments().len(),
    };
    &wrapper.words[..wrapper.words.len() - wrapped_count]
}

fn run_one(walker: &mut Walker, inner: &Inner, wrapper: Command, mut state: State) -> Value {
    match inner {
        Inner::Command { environment, words, folder, input } => {
            for setting in environment {
                let (name, value) = setting.text.split_once('=').unwrap_or_default();
                variables::export(walker, name, &setting.with_text(value), &mut state);
            }
            state.cwd.clone_from(folder);
            let command = Command { text: &spell(words), words, input };
            command::invoke(walker, command, state, Lookup::WithoutFunctions).output
        }
        Inner::Shell { code, arguments } => {
            let state = new_shell_with(arguments, &state);
            // A script that comes in on the input leaves the rest of itself to be read.
            let input = if code == wrapper.input { &code.blurred() } else { wrapper.input };
            evaluate(walker, code, wrapper.text, state, input).output
        }
        Inner::Glimpsed { line, input, folder, guards } => {
            let state = State { cwd: folder.clone(), ..state.for_new_shell() };
            run_for_guards(walker, line, state, input, guards);
            Value::unknown()
        }
    }
}

/// The first of the arguments is `$0`.
fn new_shell_with(arguments: &[Value], parent: &State) -> State {
    let mut state = parent.for_new_shell();
    let Some((first, rest)) = arguments.split_first() else {
        state.set("@", []);
        return state;
    };
    state.set("0", [first.clone()]);
    // A word that splits may fill the later positions too.
    state.set("@", if first.splits { arguments } else { rest });
    state
}

/// Runs a line, and keeps only the parts that trip one of the guards.
fn run_for_guards(walker: &mut Walker, line: &str, state: State, input: &Value, guards: &[Guard]) {
    let parts_before = walker.parts.len();
    let was_glimpsing = std::mem::replace(&mut walker.is_glimpsing, true);
    walker.run_script(line, state, input);
    walker.is_glimpsing = was_glimpsing;
    let mut parts = walker.parts.split_off(parts_before);
    parts.retain(|part| part.findings.iter().any(|finding| guards.contains(&finding.guard)));
    walker.parts.extend(parts);
}

/// Runs a value as shell text. Holes in it could hold any code, but what stands around them is still judged.
pub fn evaluate(walker: &mut Walker, code: &Value, text: &str, state: State, input: &Value) -> Flow {
    if let Some(known) = code.literal() {
        return walker.run_script(known, state, input);
    }
    let mut part = Part::new(PartKind::Syntax, text);
    let hole_starts_a_line = code.text.lines().any(|line| line.trim_start().starts_with(HOLE));
    if hole_starts_a_line {
        part.runs_downloads_in(code);
    }
    let is_only_a_hole = code.is_hole() || code.text.trim().len() == HOLE.len_utf8();
    if is_only_a_hole {
        part.cast_doubt("it runs text that is not known until then");
        walker.parts.push(part);
        return Flow::either(vec![state], code.blurred());
    }
    part.raise(Class::Exec, "it runs text that is only partly known");
    walker.parts.push(part);
    walker.run_script(&code.text, state, input)
}

/// The words as a command line, for display.
fn spell(words: &[Value]) -> String {
    let spelled: Vec<String> = words.iter().map(spell_word).collect();
    spelled.join(" ")
}

fn spell_word(word: &Value) -> String {
    if let Some(text) = word.literal()
        && (text.is_empty() || text.contains([' ', '\n', '\t', ';', '|', '&', '\'', '"']))
        && let Ok(quoted) = shlex::try_quote(text)
    {
        return quoted.into_owned();
    }
    word.shown()
}
