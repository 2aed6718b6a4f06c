//! A command's arguments as its program would read them: subcommands, flags and their values, and operands.

mod parser;

use crate::call::Class;
use crate::shell::Programs;
use crate::shell::programs::spec::{Flag, Short, Spec};
use crate::shell::programs::vocabulary::{Effect, Role, Trait, Traits};
use crate::shell::value::Value;

/// One run of a program, with its arguments sorted by what they mean.
#[derive(Default)]
pub struct Invocation<'a> {
    /// The description of the program, then that of each subcommand.
    levels: Vec<&'a Spec>,
    pub subcommands: Vec<&'a str>,
    /// How many leading words name the program and its subcommands.
    pub name_length: usize,
    /// Empty if the program only prints its help or its version.
    pub effects: Vec<Effect>,
    pub traits: Traits,
    pub flags: Vec<GivenFlag>,
    /// The values of the flags, and then the operands, each with its role.
    pub arguments: Vec<(Role, Value)>,
    /// The words from an operand that takes the rest.
    pub rest: Option<(Role, &'a [Value])>,
    /// A flag that is not known to be harmless, as it is shown to a person.
    pub unknown_flag: Option<String>,
    /// Words that might turn out to be flags.
    pub possible_flags: Vec<&'a Value>,
    /// The positions, among the arguments, of the flags that name the folder to run in, and of their values.
    pub folder_arguments: Vec<usize>,
    /// How many operands come before `--`, if it is given.
    pub separator: Option<usize>,
}

pub struct GivenFlag {
    /// The name without its dashes. It is empty for a flag that the description does not list.
    pub name: String,
    /// The first of its values.
    pub value: Option<Value>,
}

impl<'a> Invocation<'a> {
    pub fn new(program: &'a Spec, words: &'a [Value], programs: &'a Programs) -> Self {
        parser::parse(program, words, programs)
    }

    /// The description of the innermost subcommand, or else of the program.
    pub fn spec(&self) -> &'a Spec {
        self.levels[self.innermost_level()]
    }

    fn innermost_level(&self) -> usize {
        self.levels.len() - 1
    }

    pub fn has(&self, wanted: Trait) -> bool {
        self.traits.has(wanted)
    }

    /// Whether the program, or any subcommand on the way, is described with the trait.
    pub fn inherits(&self, wanted: Trait) -> bool {
        self.levels.iter().any(|spec| spec.does.traits.has(wanted))
    }

    pub fn only_reads(&self) -> bool {
        self.effects.iter().all(|effect| effect.class() == Class::Read)
    }

    pub fn values(&self, wanted: Role) -> impl Iterator<Item = &Value> {
        self.arguments.iter().filter(move |(role, _)| *role == wanted).map(|(_, value)| value)
    }

    pub fn has_role(&self, wanted: Role) -> bool {
        self.values(wanted).next().is_some()
    }

    /// The last flag that was given under one of these names.
    pub fn flag(&self, names: &[&str]) -> Option<&GivenFlag> {
        self.flags.iter().rfind(|flag| names.contains(&flag.name.as_str()))
    }

    pub fn has_flag(&self, names: &[&str]) -> bool {
        self.flag(names).is_some()
    }

    pub fn flag_value(&self, names: &[&str]) -> Option<&Value> {
        self.flag(names)?.value.as_ref()
    }

    pub fn has_unlisted_flag(&self) -> bool {
        self.flags.iter().any(|flag| flag.name.is_empty())
    }

    /// Whether no flag can make the program do harm, and no ordinary variable either.
    pub fn is_tame(&self) -> bool {
        let spec = self.spec();
        let writes_or_runs =
            |flag: &Flag| flag.values.iter().any(|role| matches!(role, Role::Write | Role::Output | Role::Shell));
        self.levels.len() == 1
            && spec.flags.any
            && !spec.flags.list.iter().any(writes_or_runs)
            && spec.when.0.iter().all(|(_, Short(when))| when.does.effect.is_none())
    }
}
