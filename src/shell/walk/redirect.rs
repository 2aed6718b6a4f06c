//! Judges redirects, each as a part of its own.

use std::rc::Rc;

use super::state::{Flow, State, distinct};
use super::{Walker, expand, with_holes_shown};
use crate::call::Class;
use crate::shell::commands::{PIPE, Reading, Step, is_sink};
use crate::shell::syntax::{Piece, Redirect};
use crate::shell::value::Value;
use crate::shell::{Part, PartKind};

const STDIN: u32 = 0;
const STDOUT: u32 = 1;
const STDERR: u32 = 2;

/// What a command's redirects make of its input and output.
#[derive(Default)]
pub struct Streams {
    pub input: Value,
    /// The file that its output replaces.
    pub file: Option<Value>,
    /// Its output goes elsewhere, or errors are mixed into it.
    output_changed: bool,
    may_fail: bool,
    /// Each `> >(…)`, which runs with the command's output.
    consumers: Vec<Rc<Redirect>>,
}

/// Judges the redirects, as the shell opens them before it runs their command.
pub fn open(walker: &mut Walker, redirects: &[Rc<Redirect>], state: &mut State, input: &Value) -> Streams {
    let mut streams = Streams { input: input.clone(), ..Streams::default() };
    for redirect in redirects {
        let descriptor = descriptor_of(redirect);
        streams.output_changed |= descriptor == STDOUT;
        if redirect.operator.starts_with("<<") {
            let mut text = expand::to_one_value(walker, &redirect.target.pieces, state, input);
            if redirect.operator == "<<<" || text.is("") {
                text.text.push('\n');
            }
            streams.feed(descriptor, text);
        } else if let [Piece::Process(script)] = redirect.target.pieces.as_slice() {
            if redirect.operator.starts_with('<') {
                let output = walker.run_subshell(script, state, input);
                streams.feed(descriptor, output);
            } else {
                streams.consumers.push(redirect.clone());
            }
        } else {
            // zsh opens every match of a glob.
            for target in expand::word(walker, &redirect.target, state, input) {
                streams.open_target(walker, redirect, &target, state);
            }
        }
    }
    streams
}

fn descriptor_of(redirect: &Redirect) -> u32 {
    let usual = if redirect.operator.starts_with('<') { STDIN } else { STDOUT };
    redirect.descriptor.unwrap_or(usual)
}

/// Whether the redirect copies, moves or closes a descriptor, as `2>&1` does, and so opens no file.
fn names_descriptor(redirect: &Redirect, target: &Value) -> bool {
    redirect.operator.ends_with('&') && target.text.trim_end_matches('-').bytes().all(|byte| byte.is_ascii_digit())
}

impl Streams {
    /// Gives the command text to read.
    fn feed(&mut self, descriptor: u32, text: Value) {
        if descriptor != STDIN {
            return;
        }
        // zsh joins a pipe and a redirect into one input.
        let is_second = !self.input.is("") && self.input.taint.downloads.is_empty();
        self.input = if is_second && !self.input.is_open() { text.blurred() } else { text };
    }

    fn open_target(&mut self, walker: &mut Walker, redirect: &Redirect, target: &Value, state: &State) {
        let descriptor = descriptor_of(redirect);
        let is_null = target.is("/dev/null");
        self.output_changed |= descriptor == STDERR && !is_null;
        if descriptor == STDIN {
            let stays_empty = is_null && self.input.is("");
            self.input = if stays_empty { Value::default() } else { target.blurred() };
        }

        let is_descriptor = names_descriptor(redirect, target);
        let writes_to_sink = redirect.operator.contains('>') && is_sink(&target.text);
        let is_usual_descriptor = is_descriptor && matches!(target.text.as_str(), "1" | "2" | "-");
        if writes_to_sink || is_usual_descriptor {
            return;
        }

        self.may_fail = true;
        let part = Part::new(PartKind::Redirect, with_holes_shown(&redirect.written));
        let mut step = Step::new(walker.world, part, state.cwd.clone());
        match (descriptor, redirect.operator) {
            (STDIN, "<") => self.input.taint.absorb(&step.contents(target).taint),
            (STDOUT, ">" | ">|" | "&>") => self.file = Some(target.clone()),
            _ => {}
        }
        judge_target(&mut step, redirect, target);

        let opens_no_file = is_descriptor || target.is(PIPE) || is_null;
        if !step.part.harmless || !opens_no_file {
            walker.parts.push(step.part);
        }
    }

    /// Changes a command's flow by what its redirects do. If one fails, nothing runs, and the shell stays in `before`.
    pub fn apply(&self, walker: &mut Walker, mut flow: Flow, before: State) -> Flow {
        for piece in self.consumers.iter().flat_map(|redirect| &redirect.target.pieces) {
            if let Piece::Process(script) = piece {
                flow.output = flow.output.blurred();
                walker.run_subshell(script, &before, &flow.output);
            }
        }
        if self.may_fail {
            flow.failed = distinct(flow.failed.into_iter().chain([before]));
        }
        let output_is_diverted = self.output_changed && !flow.output.is("");
        let output_may_be_missing = self.may_fail && !flow.output.is_hole();
        if output_is_diverted || output_may_be_missing {
            flow.output = flow.output.blurred();
        }
        flow
    }
}

fn judge_target(step: &mut Step, redirect: &Redirect, target: &Value) {
    let is_descriptor = names_descriptor(redirect, target);
    // Through /dev/stdout, a file that is open for reading can be opened again for writing.
    let is_output = matches!(descriptor_of(redirect), STDOUT | STDERR);
    if is_output && (is_descriptor || redirect.operator == "<") {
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
}
