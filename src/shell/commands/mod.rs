//! Analyses one command whose words are expanded, by the description of its program.
//!
//! `arguments` gives each argument a role, and `roles` hands each one to the module for its topic. Those modules are
//! free functions. They record what they find through a `CommandAnalyser`, or through its `Step` if that is enough.

mod analyser;
mod arguments;
mod cargo;
mod changes;
mod downloads;
mod effects;
mod embedded;
mod find;
mod git;
mod listings;
mod needs;
mod obeyed;
mod output;
mod processes;
mod python;
mod remote;
mod roles;
mod search;
mod step;
mod wrappers;
mod xargs;

use std::rc::Rc;

use self::analyser::CommandAnalyser;
use self::arguments::Invocation;
pub use self::git::{MAIN_BRANCHES, is_inert_setting};
pub use self::step::{Access, PIPE, Reading, Step, is_sink};
use self::step::{Alteration, Extent};
pub use self::wrappers::Inner;
use super::programs::vocabulary::{Trait, Traits};
use super::value::{Gap, HOLE, Value};
use super::world::file_name;
use crate::call::Class;

/// Only root can put a program here, so it is the one that its name says.
const SYSTEM_FOLDERS: [&str; 7] = [
    "/bin/",
    "/usr/bin/",
    "/sbin/",
    "/usr/sbin/",
    "/usr/local/bin/",
    "/opt/homebrew/bin/",
    "/run/current-system/sw/bin/",
];

/// What a command does besides what its part records.
#[derive(Default)]
pub struct Outcome {
    pub output: Value,
    /// The commands that it runs.
    pub inner: Vec<Inner>,
    /// It prints something besides what the commands that it runs print.
    pub prints_too: bool,
    pub traits: Traits,
    /// Only the variables that steer every program can change what it does.
    pub tame: bool,
    /// The branch that is checked out afterwards, if the command switches.
    pub branch: Option<Rc<str>>,
}

/// The name of a program without a system folder before it, so that `/usr/bin/ls` is `ls`.
pub fn plain_name(program: &str) -> &str {
    let in_system = SYSTEM_FOLDERS.iter().find_map(|folder| program.strip_prefix(folder));
    in_system.filter(|name| !name.contains('/')).unwrap_or(program)
}

/// Records in `step` what a command does. `branch` is the one that an earlier command has checked out.
pub fn analyse(step: &mut Step, words: &[Value], input: &Value, branch: Option<Rc<str>>) -> Outcome {
    let program = &words[0];
    let arguments = &words[1..];
    let mut outcome = Outcome { output: unknown_output(words, input), branch, ..Outcome::default() };
    step.part.name_length = 1;

    // `./rm` may be anything, but may well be `rm`, and macOS ignores letter case: so the guards still apply.
    let name = match &program.gap {
        Gap::Program(name) if program.is_hole() => name,
        _ => file_name(&program.text),
    };
    let programs = step.world.context.programs;
    let described = programs.find(name).or_else(|| programs.find(&name.to_lowercase()));
    check_program(step, program, name);
    let Some((file, spec)) = described else {
        for word in arguments {
            step.mention(word, Access::MayChange);
        }
        return outcome;
    };

    let call = Invocation::new(spec, arguments, programs);
    step.part.source = Some(format!("{file}:{}", call.spec().line));
    step.part.name_length = call.name_length;
    step.part.folder_words = call.folder_arguments.iter().map(|position| position + 1).collect();
    outcome.traits = call.traits;
    outcome.tame = call.is_tame();
    step.part.needs.is_toolchain = call.inherits(Trait::Toolchain);
    let only_prints_help = call.effects.is_empty();
    if only_prints_help {
        obeyed::check_files(step, spec);
        // Such a program may open its credentials even to print its version.
        step.part.needs.sees_system = call.inherits(Trait::Outside);
        return outcome;
    }

    let mut command = CommandAnalyser { step, name, call: &call, input, outcome };
    roles::apply_all(&mut command);
    wrappers::follow(&mut command);
    effects::apply(&mut command);
    needs::note(&mut command, arguments);
    git::check_repository(command.step, &call);
    obeyed::check_files(command.step, spec);
    output::work_out(&mut command, arguments);
    downloads::follow(&mut command);
    command.outcome
}

/// Any text at all, which may come from the command's input or from any of its words.
fn unknown_output(words: &[Value], input: &Value) -> Value {
    let mut output = input.blurred();
    for word in words {
        output.taint.absorb(&word.taint);
    }
    output
}

/// Makes the part ask unless the first word is surely a program that is described under `name`.
fn check_program(step: &mut Step, program: &Value, name: &str) {
    let is_hidden = name.ends_with(HOLE) || (program.splits && program.is_open());
    if is_hidden {
        step.part.cast_doubt(format!("cannot tell which program {} is", program.shown()));
        if program.is_hole() {
            step.part.runs_downloads_in(program);
        }
    } else if program.text.contains(['/', HOLE]) {
        step.part.raise(Class::Exec, format!("runs the file {}", program.shown()));
        step.mention(program, Access::OnlyReads);
        // Any other download may be a compiled program, which nobody could read first.
        if name.ends_with(".sh") {
            step.run_file(program);
        }
    } else if step.world.context.programs.find(name).is_none() {
        step.part.raise(Class::Exec, format!("`{}` is not a program that cube knows", program.shown()));
    }
}
