//! Judges redirects, each as a part of its own.

use std::rc::Rc;

use super::Walker;
use super::state::{Flow, State, distinct};
use crate::call::Class;
use crate::shell::commands::{PIPE, Reading, Step, is_sink};
use crate::shell::syntax::{Piece, Redirect};
use crate::shell::value::{HOLE, Value};
use crate::shell::{Part, PartKind};

/// What a command's redirects make of its input and output.
pub struct Streams {
    pub input: Value,
    /// Its output goes elsewhere, or errors are mixed into it.
    output_changed: bool,
    may_fail: bool,
    /// The file that its output replaces.
    pub file: Option<Value>,
    /// Each `> >(…)`, which runs with the command's output.
    consumers: Vec<Rc<Redirect>>,
}

impl Walker<'_> {
    pub fn redirects(&mut self, redirects: &[Rc<Redirect>], state: &mut State, input: &Value) -> Streams {
        let mut streams =
            Streams { input: input.clone(), output_changed: false, may_fail: false, file: None, consumers: Vec::new() };
        for redirect in redirects {
            let reads = redirect.operator.starts_with('<');
            let descriptor = redirect.descriptor.unwrap_or(u32::from(!reads));
            streams.output_changed |= descriptor == 1;
            if redirect.operator.starts_with("<<") {
                let mut text = self.joined(&redirect.target.pieces, state, input);
                text.text.extend((redirect.operator == "<<<" || text.is("")).then_some('\n'));
                streams.feed(descriptor, text);
            } else if let [Piece::Process(script)] = redirect.target.pieces.as_slice() {
                if reads {
                    let output = self.subshell(script, state, input);
                    streams.feed(descriptor, output);
                } else {
                    streams.consumers.push(redirect.clone());
                }
            } else {
                // zsh opens every match of a glob.
                for target in self.expand(&redirect.target, state, input) {
                    self.redirect(redirect, descriptor, &target, state, &mut streams);
                }
            }
        }
        streams
    }

    fn redirect(&mut self, redirect: &Redirect, descriptor: u32, target: &Value, state: &State, streams: &mut Streams) {
        let is_descriptor = redirect.operator.ends_with('&')
            && target.text.trim_end_matches('-').bytes().all(|byte| byte.is_ascii_digit());
        let is_plain_output = redirect.operator.contains('>') && is_sink(&target.text)
            || is_descriptor && matches!(target.text.as_str(), "1" | "2" | "-");
        streams.output_changed |= descriptor == 2 && !target.is("/dev/null");
        if descriptor == 0 {
            streams.input =
                if target.is("/dev/null") && streams.input.is("") { Value::default() } else { target.blurred() };
        }
        if is_plain_output {
            return;
        }
        streams.may_fail = true;
        let mut step = Step::new(
            self.world,
            Part::new(PartKind::Redirect, redirect.written.replace(HOLE, "…")),
            state.cwd.clone(),
        );
        match (descriptor, redirect.operator) {
            (0, "<") => streams.input.taint.absorb(&step.contents(target).taint),
            (1, ">" | ">|" | "&>") => streams.file = Some(target.clone()),
            _ => {}
        }
        // Through /dev/stdout, a file that is open for reading can be opened again for writing.
        if matches!(descriptor, 1 | 2) && (is_descriptor || redirect.operator == "<") {
            step.part.raise(Class::Read, "sends output to a descriptor that is not followed");
        }
        match redirect.operator {
            _ if is_descriptor => {}
            "<" | "<&" => step.read(target, &Reading::default()),
            "<>" => step.edit(target),
            // zsh reads `>!file` as `>|file`.
            _ if target.text.starts_with('!') => step.write(&target.blurred()),
            _ => step.write(target),
        }
        if redirect.operator.ends_with(">>") && !step.part.harmless {
            step.part.class = step.part.class.max(Class::Update);
        }
        if !(step.part.harmless && (is_descriptor || target.is(PIPE) || target.is("/dev/null"))) {
            self.parts.push(step.part);
        }
    }

    /// `before` is the state in which a failed redirect leaves the shell.
    pub fn apply_streams(&mut self, mut flow: Flow, streams: &Streams, before: State) -> Flow {
        for piece in streams.consumers.iter().flat_map(|redirect| &redirect.target.pieces) {
            if let Piece::Process(script) = piece {
                flow.output = flow.output.blurred();
                self.subshell(script, &before, &flow.output);
            }
        }
        if streams.may_fail {
            flow.failed = distinct(flow.failed.into_iter().chain([before]));
        }
        if streams.output_changed && !flow.output.is("") || streams.may_fail && !flow.output.is_hole() {
            flow.output = flow.output.blurred();
        }
        flow
    }
}

impl Streams {
    fn feed(&mut self, descriptor: u32, text: Value) {
        // zsh joins a pipe and a redirect into one input.
        let is_second = !self.input.is("") && self.input.taint.downloads.is_empty();
        if descriptor == 0 {
            self.input = if is_second && !self.input.is_open() { text.blurred() } else { text };
        }
    }
}
