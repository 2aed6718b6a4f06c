//! Runs one simple command: its assignments, then a function, a builtin or a program.

use std::rc::Rc;

use super::Walker;
use super::state::{Altering, Flow, State, blur, distinct};
use crate::call::Class;
use crate::shell::budget::cost;
use crate::shell::commands::{self, Inner, Step};
use crate::shell::syntax::{Redirect, Word};
use crate::shell::value::{Gap, HOLE, Value};
use crate::shell::{self, Part, PartKind, wildcard};

/// These take assignments as arguments, which are neither split nor globbed.
const DECLARERS: [&str; 5] = ["export", "declare", "typeset", "local", "readonly"];

/// A command's words, and how it was written.
#[derive(Clone, Copy)]
pub struct Command<'a> {
    pub text: &'a str,
    pub words: &'a [Value],
    pub input: &'a Value,
}

impl<'w> Walker<'w> {
    pub fn simple(&mut self, words: &[Rc<Word>], redirects: &[Rc<Redirect>], mut state: State, input: &Value) -> Flow {
        let (assignments, arguments) =
            words.split_at(words.iter().take_while(|word| word.assigned_name().is_some()).count());
        let program = arguments.first().and_then(|word| word.bare()).unwrap_or_default();
        let mut values = Vec::new();
        self.expanded_names.clear();
        for (index, word) in arguments.iter().enumerate() {
            self.testing_presence = matches!(program, "test" | "[")
                && index == 2
                && arguments.len() <= 4
                && matches!(arguments[1].bare(), Some("-n" | "-z"));
            match word.assigned_name().filter(|_| DECLARERS.contains(&program)) {
                Some((name, _)) => values.push(self.declaration(name, word, &mut state, input)),
                None => values.extend(self.expand(word, &mut state, input)),
            }
        }
        self.testing_presence = false;
        let mut own = state.clone();
        for word in assignments {
            let (name, assigned) = self.assigned(word, &mut own, input);
            match values.first() {
                None => self.assign(name, assigned, &mut own),
                Some(program) if name == "IFS" && program.is("read") => {}
                Some(_) => self.export(name, &blur_unless_single(&assigned), &mut own),
            }
        }
        // The command's part comes before those of its redirects, as in the text.
        let mark = self.parts.len();
        let streams = self.redirects(redirects, if values.is_empty() { &mut own } else { &mut state }, input);
        let redirected = self.parts.split_off(mark);
        let flow = if values.is_empty() {
            Flow::either(vec![own], if redirects.is_empty() { Value::default() } else { streams.input.blurred() })
        } else {
            let text = words.iter().map(|word| word.written.as_str()).collect::<Vec<_>>().join(" ").replace(HOLE, "…");
            let mut flow =
                self.invoke(Command { text: &text, words: &values, input: &streams.input }, own.clone(), true);
            // Text that only quotes a download, as `echo "IP=$(curl …)"` does, is the caller's own.
            if let Some(file) = &streams.file
                && values.iter().all(|word| word.taint.downloads.is_empty())
                && (streams.input.is("") || streams.input.is_hole())
            {
                let step = Step::new(self.world, Part::new(PartKind::Redirect, ""), state.cwd.clone());
                step.save_download(file, &flow.output.taint);
            }
            for after in flow.succeeded.iter_mut().chain(&mut flow.failed).filter(|_| !assignments.is_empty()) {
                if *after == own {
                    after.clone_from(&state);
                } else {
                    // Shells differ on whether an assignment before a builtin or a function lasts.
                    assignments
                        .iter()
                        .filter_map(|word| word.assigned_name())
                        .for_each(|(name, _)| after.set(name, [Value::unknown()]));
                }
            }
            flow
        };
        self.parts.extend(redirected);
        self.apply_streams(flow, &streams, state)
    }

    pub fn invoke(&mut self, command: Command, state: State, may_be_function: bool) -> Flow {
        let length: usize =
            command.words.iter().map(|word| cost::WORD + word.text.len() / 4 + wildcard::cost(&word.text) / 4).sum();
        if !self.may_go_deeper(cost::COMMAND + length + command.text.len() / 4) {
            return Flow::silent(state);
        }
        self.depth += 1;
        let flow = match state.functions.get(command.words[0].text.as_str()).filter(|_| may_be_function) {
            Some(&Some(index)) => self.call_function(index, &command.words[1..], state, command.input),
            Some(None) => {
                self.doubt(command.text, "cannot tell which function it calls");
                Flow::either(vec![state], Value::unknown())
            }
            None => self.builtin(command, &state).unwrap_or_else(|| self.program(command, state)),
        };
        self.depth -= 1;
        flow
    }

    pub fn call_function(&mut self, index: usize, arguments: &[Value], mut state: State, input: &Value) -> Flow {
        let body = self.functions[index].0.clone();
        self.functions[index].1 = None;
        let outer = self.lookup("@", &state);
        state.set("@", arguments);
        let (jumped, locals) = (self.jumped.len(), self.locals.len());
        let flow = self.run(&body, state, input);
        let jumps = self.jumps_since(jumped);
        let output = if jumps.is_empty() { flow.output.clone() } else { flow.output.blurred() };
        let mut states = distinct(flow.states().into_iter().chain(jumps));
        for state in &mut states {
            state.set("@", outer.clone());
            self.locals[locals..].iter().for_each(|name| state.set(name, [Value::unknown()]));
        }
        self.locals.truncate(locals);
        Flow::either(states, output)
    }

    pub fn step(&self, command: Command, state: &State) -> Step<'w> {
        let word = |value: &Value| shell::Word { text: value.shown(), resolved: value.gap == Gap::None };
        let mut part = Part::new(PartKind::Command, command.text);
        part.words = command.words.iter().map(word).collect();
        part.words[0].text = commands::plain_name(&part.words[0].text).to_owned();
        part.name_length = 1;
        Step::new(self.world, part, state.cwd.clone())
    }

    /// Records a part, with what the state does to its meaning.
    pub fn finish(&mut self, mut part: Part, state: &State, tame: bool) {
        for alteration in &state.alterations {
            part.altered_by.push(alteration.text.to_string());
            match alteration.kind {
                Altering::Variable if tame => {}
                Altering::Identity => part.raise(Class::Read, format!("runs under `{}`", alteration.text)),
                Altering::Variable => part.raise(Class::Read, format!("`{}` may change what it does", alteration.text)),
                Altering::Everything => part.raise(Class::Exec, format!("`{}` can change what runs", alteration.text)),
            }
        }
        self.parts.push(part);
    }

    pub fn program(&mut self, command: Command, mut state: State) -> Flow {
        let mut step = self.step(command, &state);
        let mut words = command.words.to_vec();
        words[0].text = commands::plain_name(&words[0].text).to_owned();
        let outcome = commands::judge(&mut step, &words, command.input, state.branch.clone());
        state.branch.clone_from(&outcome.branch);
        // Where the wrapper itself runs code, a rule for it covers the lot; only what is grave is shown apart.
        let is_opaque = step.part.class == Class::Exec;
        let (mark, cwd) = (self.parts.len() + 1, step.cwd);
        let passes_on =
            !outcome.inner.is_empty() && outcome.inner.iter().all(|inner| matches!(inner, Inner::Command { .. }));
        let is_clean_wrapper = passes_on && step.part.harmless;
        self.finish(step.part, &if is_clean_wrapper { State::default() } else { state.clone() }, outcome.tame);
        let output = self.run_inner(command, &outcome, State { cwd, ..state.clone() });
        if is_opaque {
            for inner in self.parts.split_off(mark) {
                if !inner.findings.is_empty() || inner.class == Class::Delete {
                    self.parts.push(inner);
                } else {
                    self.parts[mark - 1].wrapped.push(inner);
                }
            }
        }
        Flow::either(vec![state], output)
    }
}

fn blur_unless_single(values: &[Value]) -> Value {
    match values {
        [only] => only.clone(),
        _ => blur(values),
    }
}
