//! Follows what a command runs in its turn: a wrapped command, or text for a shell.

use super::Walker;
use super::command::Command;
use super::state::{Altering, Flow, State, blur};
use crate::call::Class;
use crate::shell::commands::{Inner, Outcome};
use crate::shell::programs::vocabulary::Trait;
use crate::shell::value::{HOLE, Value};
use crate::shell::{Part, PartKind};

fn spell(words: &[Value]) -> String {
    let spelled = |word: &Value| match word.literal() {
        Some(text) if text.is_empty() || text.contains([' ', '\n', '\t', ';', '|', '&', '\'', '"']) => {
            shlex::try_quote(text).map_or_else(|_| word.shown(), Into::into)
        }
        _ => word.shown(),
    };
    words.iter().map(spelled).collect::<Vec<_>>().join(" ")
}

impl Walker<'_> {
    pub fn run_inner(&mut self, wrapper: Command, outcome: &Outcome, mut state: State) -> Value {
        if outcome.inner.is_empty() {
            return outcome.output.clone();
        }
        if outcome.traits.has(Trait::Alters) {
            let wrapped = match &outcome.inner[0] {
                Inner::Command { environment, words, .. } => environment.len() + words.len(),
                _ => wrapper.words.len() - 1,
            };
            state.alter(spell(&wrapper.words[..wrapper.words.len() - wrapped]), Altering::Identity);
        }
        if outcome.traits.has(Trait::Clears) {
            state.set("HOME", [Value::unknown()]);
        }
        let jumped = self.jumped.len();
        let outputs: Vec<_> = outcome.inner.iter().map(|inner| self.run_one(inner, wrapper, state.clone())).collect();
        self.jumped.truncate(jumped);
        let mut output = match outputs.as_slice() {
            // A wrapper may fail, or run its command many times, so only the kind of the output carries over.
            [only] if only.is_hole() && !outcome.prints_too => only.clone(),
            _ => blur(&outputs).blurred(),
        };
        output.taint.absorb(&outcome.output.taint);
        output
    }

    fn run_one(&mut self, inner: &Inner, wrapper: Command, mut state: State) -> Value {
        match inner {
            Inner::Command { environment, words, folder, input } => {
                for setting in environment {
                    let (name, value) = setting.text.split_once('=').unwrap_or_default();
                    self.export(name, &setting.with_text(value), &mut state);
                }
                state.cwd.clone_from(folder);

                self.invoke(Command { text: &spell(words), words, input }, state, false).output
            }
            Inner::Shell { code, arguments } => {
                let mut state = state.for_new_shell();
                match arguments.split_first() {
                    Some((first, _)) if first.splits => {
                        state.set("0", [first.clone()]);
                        state.set("@", arguments.as_slice());
                    }
                    Some((first, rest)) => {
                        state.set("0", [first.clone()]);
                        state.set("@", rest);
                    }
                    None => state.set("@", []),
                }
                // A script that comes in on the input leaves the rest of itself to be read.
                let input = if code == wrapper.input { &code.blurred() } else { wrapper.input };
                self.evaluate(code, wrapper.text, state, input).output
            }
            Inner::Glimpsed { line, folder, guards } => {
                let mark = self.parts.len();
                self.script(line, State { cwd: folder.clone(), ..state.for_new_shell() }, &Value::default());
                let mut seen = self.parts.split_off(mark);
                seen.retain(|part| part.findings.iter().any(|found| guards.contains(&found.guard)));
                self.parts.extend(seen);
                Value::unknown()
            }
        }
    }

    /// Runs a value as shell text. Holes in it could hold any code, but what stands around them is still judged.
    pub fn evaluate(&mut self, code: &Value, text: &str, state: State, input: &Value) -> Flow {
        if let Some(known) = code.literal() {
            return self.script(known, state, input);
        }
        let mut part = Part::new(PartKind::Syntax, text);
        if code.text.lines().any(|line| line.trim_start().starts_with(HOLE)) {
            part.runs_downloads_in(code);
        }
        if code.is_hole() || code.text.trim().len() == 1 {
            part.cast_doubt("it runs text that is not known until then");
            self.parts.push(part);
            return Flow::either(vec![state], code.blurred());
        }
        part.raise(Class::Exec, "it runs text that is only partly known");
        self.parts.push(part);
        self.script(&code.text, state, input)
    }
}
