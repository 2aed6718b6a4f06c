//! Holds one command while it is analysed, and records the findings that many topics share.

use std::rc::Rc;

use super::{Access, Inner, Invocation, Outcome, Step};
use crate::call::Class;
use crate::shell::programs::reasons;
use crate::shell::programs::vocabulary::Role;
use crate::shell::value::{HOLE, Value};

/// What the budget is charged for each word of an inner command, besides its length.
const COST_OF_A_WORD: usize = 10;

pub struct CommandAnalyser<'a, 'w> {
    pub step: &'a mut Step<'w>,
    /// The program's name, without its folder.
    pub name: &'a str,
    pub call: &'a Invocation<'a>,
    pub input: &'a Value,
    pub outcome: Outcome,
}

impl CommandAnalyser<'_, '_> {
    /// The program with its subcommands.
    pub fn title(&self) -> String {
        let mut words = vec![self.name];
        words.extend(&self.call.subcommands);
        words.join(" ").replace(HOLE, "…")
    }

    /// Checks an argument that may be a path, which the command may change unless it only reads.
    pub fn mention(&mut self, value: &Value) {
        let access = if self.call.only_reads() { Access::OnlyReads } else { Access::MayChange };
        self.step.mention(value, access);
    }

    /// Records that an argument is not known to be harmless.
    pub fn refuse(&mut self, value: &Value) {
        self.step.mention(value, Access::MayChange);
        let reason = format!("`{}` is not known to be harmless in `{}`", value.shown(), self.title());
        self.step.part.raise(Class::Exec, reason);
    }

    /// Records that the command runs code that cannot be followed.
    pub fn runs_code(&mut self) {
        self.step.part.raise(Class::Exec, format!("`{}` {}", self.name, reasons::RUNS_CODE));
    }

    /// Records that the command hands text to a new shell, with `$0` and the arguments.
    pub fn run_shell(&mut self, code: &Value, arguments: &[Value]) {
        self.outcome.inner.push(Inner::Shell { code: code.clone(), arguments: arguments.to_vec() });
    }

    /// Records a command that this one runs for its items, as `xargs` and `find -exec` do.
    pub fn run_for_each(&mut self, words: Vec<Value>, folder: Option<Rc<str>>) {
        let cost = words.iter().map(|word| COST_OF_A_WORD + word.text.len()).sum();
        if !self.step.world.budget.spend(cost) {
            return;
        }
        // xargs uses its input up, and find passes it on.
        let no_input_is_left = self.input.is("") || matches!(self.call.rest, Some((Role::Xargs, _)));
        let input = if no_input_is_left { Value::default() } else { self.input.blurred() };
        self.outcome.inner.push(Inner::Command { environment: Vec::new(), words, folder, input });
    }
}
