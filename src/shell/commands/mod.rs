//! Judges one command whose words are expanded, by the description of its program.

mod arguments;
mod cargo;
mod changes;
mod downloads;
mod embedded;
mod find;
mod git;
mod git_output;
mod git_secrets;
mod obeyed;
mod output;
mod python;
mod remote;
mod repository;
mod roles;
mod search;
mod step;
mod wrappers;

use std::rc::Rc;

use self::arguments::Call;
pub use self::git::MAIN_BRANCHES;
pub use self::step::{PIPE, Reading, Step, is_sink};
pub use self::wrappers::Inner;
use super::Guard;
use super::programs::reasons;
use super::programs::vocabulary::{Effect, Trait, Traits};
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
    /// It prints something besides what those do.
    pub prints_too: bool,
    pub traits: Traits,
    /// Only the variables that steer every program can change what it does.
    pub tame: bool,
    /// The branch that is checked out afterwards, if the command switches.
    pub branch: Option<Rc<str>>,
}

/// `/usr/bin/ls` is `ls`.
pub fn plain_name(program: &str) -> &str {
    let in_system = SYSTEM_FOLDERS.iter().find_map(|folder| program.strip_prefix(folder));
    in_system.filter(|name| !name.contains('/')).unwrap_or(program)
}

/// One command on its way to a verdict.
struct CommandAnalyser<'a, 'w> {
    step: &'a mut Step<'w>,
    name: &'a str,
    call: &'a Call<'a>,
    input: &'a Value,
    outcome: Outcome,
}

pub fn judge(step: &mut Step, words: &[Value], input: &Value, branch: Option<Rc<str>>) -> Outcome {
    let (program, arguments) = (&words[0], &words[1..]);
    let mut anything = input.blurred();
    words.iter().for_each(|word| anything.taint.absorb(&word.taint));
    let mut outcome = Outcome { output: anything, branch, ..Outcome::default() };
    step.part.name_length = 1;
    // `./rm` may be anything, but may well be `rm`, and macOS ignores letter case: so the guards still apply.
    let name = match &program.gap {
        Gap::Program(name) if program.is_hole() => name,
        _ => file_name(&program.text),
    };
    let programs = step.world.context.programs;
    let described = programs.find(name).or_else(|| programs.find(&name.to_lowercase()));
    if name.ends_with(HOLE) || program.splits && program.is_open() {
        step.part.cast_doubt(format!("cannot tell which program {} is", program.shown()));
        if program.is_hole() {
            step.part.runs_downloads_in(program);
        }
    } else if program.text.contains(['/', HOLE]) {
        step.part.raise(Class::Exec, format!("runs the file {}", program.shown()));
        step.mention(program, false);
        // Any other download may be a compiled program, which nobody could read first.
        if name.ends_with(".sh") {
            step.run_file(program);
        }
    } else if programs.find(name).is_none() {
        step.part.raise(Class::Exec, format!("`{}` is not a program that cube knows", program.shown()));
    }
    let Some((file, spec)) = described else {
        arguments.iter().for_each(|word| step.mention(word, true));
        return outcome;
    };
    let call = Call::new(spec, arguments, programs);
    step.part.source = Some(format!("{file}:{}", call.spec().line));
    step.part.name_length = call.name_length;
    step.part.folder_words = call.folder_arguments.iter().map(|position| position + 1).collect();
    (outcome.traits, outcome.tame) = (call.traits, call.is_tame());
    if call.effects.is_empty() {
        // It only prints its help or its version.
        step.check_obeyed_files(spec);
        return outcome;
    }
    let mut judge = CommandAnalyser { step, name, call: &call, input, outcome };
    judge.apply_roles();
    judge.follow_rest();
    judge.apply_effects();
    judge.check_repository();
    judge.step.check_obeyed_files(spec);
    judge.work_out_output(arguments);
    judge.follow_saved_downloads();
    judge.outcome
}

impl CommandAnalyser<'_, '_> {
    /// The program with its subcommands.
    fn title(&self) -> String {
        [self.name].iter().chain(&self.call.subcommands).copied().collect::<Vec<_>>().join(" ").replace('\0', "…")
    }

    fn runs_code(&mut self) {
        self.step.part.raise(Class::Exec, format!("`{}` {}", self.name, reasons::RUNS_CODE));
    }

    fn only_reads(&self) -> bool {
        self.call.effects.iter().all(|effect| effect.class() == Class::Read)
    }

    fn apply_effects(&mut self) {
        for &effect in self.call.effects.iter().filter(|effect| **effect != Effect::Read) {
            let (title, part) = (self.title(), &mut self.step.part);
            let guard = match effect {
                Effect::Secret => Some(Guard::Secrets),
                Effect::Settings => Some(Guard::Settings),
                Effect::Cube => Some(Guard::DriveCube),
                Effect::Wipe => Some(Guard::Wipe),
                _ => None,
            };
            part.unlisted_changes |= effect.class() != Class::Read && part.writes.is_empty() && part.deletes.is_empty();
            reasons::deed(&title, effect)
                .into_iter()
                .for_each(|deed| part.raise(effect.class(), format!("`{title}` {deed}")));
            guard.into_iter().for_each(|guard| part.trip(guard, &title));
        }
        // A flag that is not known could do anything, though it rarely outdoes what the program does anyway.
        let class = if self.step.part.class == Class::Read && self.step.part.harmless_but_for_findings {
            Class::Exec
        } else {
            self.step.part.class
        };
        if let Some(flag) = &self.call.unknown_flag {
            self.step.part.unlisted_changes = true;
            self.step.part.raise(class, format!("`{flag}` is not known to be harmless in `{}`", self.title()));
        }
        for word in self.call.uncertain.iter().filter(|_| !self.outcome.tame) {
            match &word.gap {
                Gap::Listed(listing) => self.step.check_names(listing),
                _ => {
                    self.step.part.unlisted_changes = true;
                    self.step.part.raise(Class::Read, format!("{} could turn out to be any flag", word.shown()));
                }
            }
        }
        // A rule about the paths that it writes must not cover talking to a host as well.
        let does_more = [Trait::Mirrors, Trait::Spreads, Trait::Downloads].iter().any(|more| self.call.has(*more))
            || self.call.effects.iter().any(|effect| matches!(effect, Effect::Private | Effect::Remote));
        self.step.part.unlisted_changes |= does_more && !self.step.part.harmless;
    }
}
