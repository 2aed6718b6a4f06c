//! Reads a command's arguments as its program would: subcommands, flags and their values, and operands.

mod flags;

use crate::shell::programs::spec::{Flag, Operands, Short, Spec, When};
use crate::shell::programs::vocabulary::{Effect, Role, Trait, Traits};
use crate::shell::value::{Gap, HOLE, Value};
use crate::shell::{Programs, wildcard};

pub struct Call<'a> {
    /// The program, then each subcommand.
    levels: Vec<&'a Spec>,
    programs: &'a Programs,
    /// The `when` entries that a flag has set off, as level and position.
    triggered: Vec<(usize, usize)>,
    pub subcommands: Vec<&'a str>,
    pub name_length: usize,
    pub effects: Vec<Effect>,
    pub traits: Traits,
    /// The flags that were given, without their dashes, each with its value.
    pub flags: Vec<(String, Option<Value>)>,
    pub items: Vec<(Role, Value)>,
    /// The words from an operand that takes the rest.
    pub rest: Option<(Role, &'a [Value])>,
    pub unknown_flag: Option<String>,
    /// Words that might turn out to be flags.
    pub uncertain: Vec<&'a Value>,
    /// The positions, among the arguments, of the flags that name the folder to run in, and of their values.
    pub folder_arguments: Vec<usize>,
    /// How many operands come before `--`, if it is given.
    pub separator: Option<usize>,
}

fn may_be_flag(word: &Value) -> bool {
    match word.gap {
        Gap::None => false,
        Gap::Number | Gap::Name | Gap::Program(_) => {
            word.text.starts_with(HOLE) && word.text.trim_start_matches(HOLE).starts_with('-')
        }
        _ => word.splits || word.text.starts_with(HOLE),
    }
}

impl<'a> Call<'a> {
    pub fn new(program: &'a Spec, arguments: &'a [Value], programs: &'a Programs) -> Self {
        let like = program.like.as_deref().and_then(|name| programs.find(name));
        let mut call = Self {
            levels: vec![like.map_or(program, |(_, spec)| spec)],
            programs,
            triggered: Vec::new(),
            subcommands: Vec::new(),
            name_length: 1,
            effects: Vec::new(),
            traits: if like.is_some() { program.does.traits } else { Traits::default() },
            flags: Vec::new(),
            items: Vec::new(),
            rest: None,
            unknown_flag: None,
            uncertain: Vec::new(),
            folder_arguments: Vec::new(),
            separator: None,
        };
        if !call.asks_for_help(arguments) {
            let operands = call.read(arguments);
            call.conclude(&operands);
        }
        call
    }

    pub fn spec(&self) -> &'a Spec {
        self.levels[self.levels.len() - 1]
    }

    pub fn has(&self, wanted: Trait) -> bool {
        self.traits.has(wanted)
    }

    pub fn values(&self, wanted: Role) -> impl Iterator<Item = &Value> {
        self.items.iter().filter(move |(role, _)| *role == wanted).map(|(_, value)| value)
    }

    pub fn flag(&self, names: &[&str]) -> Option<Option<&Value>> {
        self.flags.iter().rfind(|(name, _)| names.contains(&name.as_str())).map(|(_, value)| value.as_ref())
    }

    /// No flag can make it do harm, and no ordinary variable either.
    pub fn is_tame(&self) -> bool {
        let spec = self.spec();
        let only_reads =
            |flag: &Flag| !flag.values.iter().any(|role| matches!(role, Role::Write | Role::Output | Role::Shell));
        self.levels.len() == 1
            && spec.flags.any
            && spec.flags.list.iter().all(only_reads)
            && spec.when.0.iter().all(|(_, Short(when))| when.does.effect.is_none())
    }

    pub fn inherits(&self, wanted: Trait) -> bool {
        self.levels.iter().any(|spec| spec.does.traits.has(wanted))
    }

    fn asks_for_help(&self, arguments: &[Value]) -> bool {
        let Some((last, before)) = arguments.split_last() else { return false };
        let mut spec = self.spec();
        for word in before {
            match spec.command(&word.text) {
                Some((command, true)) if !spec.does.traits.has(Trait::NoHelp) => spec = command,
                None if spec.groups.split_whitespace().any(|group| word.is(group)) => {}
                _ => return false,
            }
        }
        let is_standard = last.is("--help") || last.is("--version") && before.is_empty();
        is_standard && !spec.does.traits.has(Trait::NoHelp) || spec.info.split_whitespace().any(|word| last.is(word))
    }

    fn read(&mut self, arguments: &'a [Value]) -> Vec<&'a Value> {
        let mut operands = Vec::new();
        let (mut at, mut flags_ended) = (0, false);
        let may_shift = arguments.iter().any(|word| word.splits);
        while let Some(word) = arguments.get(at) {
            at += 1;
            let spec = self.spec();
            let names_command = operands.is_empty() && !flags_ended && word.gap == Gap::None;
            let is_old_style =
                at == 1 && self.inherits(Trait::OldFlags) && word.gap == Gap::None && !word.text.starts_with('-');
            if self.rest_role(0) == Some(Role::Find) {
                self.rest = Some((Role::Find, arguments));
                break;
            } else if !flags_ended && word.is("--") {
                flags_ended = !spec.does.traits.has(Trait::PassesFlags);
                self.separator.get_or_insert(operands.len());
                self.look_up(|name| name == "--SEPARATOR", |_| true);
            } else if names_command && let Some((command, _)) = spec.command(&word.text) {
                // A flag that is not listed might take a value, and so hide the real subcommand.
                if self.flags.iter().any(|(name, _)| name.is_empty()) {
                    self.unknown_flag.get_or_insert_with(|| arguments[at - 2].shown());
                }
                self.levels.push(
                    command.like.as_deref().and_then(|name| self.programs.find(name)).map_or(command, |(_, spec)| spec),
                );
                self.subcommands.push(&word.text);
                self.name_length = at + 1;
            } else if is_old_style || !flags_ended && word.text.len() > 1 && word.text.starts_with('-') {
                let known = self.items.len();
                let taken = self.read_flags(word, &arguments[at..], is_old_style);
                match self.items[known..].first() {
                    Some((Role::Each, first)) if arguments.get(at) == Some(first) => {
                        self.rest = Some((Role::Each, &arguments[at..]));
                        break;
                    }
                    // BSD's sed would take the operand before it for the script.
                    Some((Role::Sed, _)) if !operands.is_empty() => self.unknown_flag = Some(word.shown()),
                    Some((Role::Each, _)) => self.unknown_flag = Some(word.shown()),
                    _ => {}
                }
                let values = &arguments[at..at + taken];
                if matches!(self.items[known..], [(Role::Folder, _)]) {
                    self.folder_arguments.extend(at - 1..at + taken);
                }
                let is_sure_value =
                    self.items[known..].iter().any(|(role, _)| matches!(role, Role::Pattern | Role::AnyText));
                if !is_sure_value && !self.is_tame() {
                    self.read_values_as_flags(values, &arguments[at + taken..]);
                }
                self.uncertain.extend([word].into_iter().chain(values).filter(|word| word.splits && may_be_flag(word)));
                // If an earlier word comes to nothing, a value that looks like a flag is one.
                let looks_like_flag =
                    |value: &&Value| matches!(value.text.as_bytes(), [b'-', next, ..] if !next.is_ascii_digit());
                if may_shift && let Some(value) = values.iter().find(looks_like_flag) {
                    self.unknown_flag.get_or_insert_with(|| value.shown());
                }
                at += taken;
            } else if names_command && spec.groups.split_whitespace().any(|group| wildcard::matches(group, &word.text))
            {
                self.subcommands.push(&word.text);
                self.name_length = at + 1;
            } else if let Some(role) = self.rest_role(operands.len()) {
                self.rest = Some((role, &arguments[at - 1..]));
                break;
            } else {
                if operands.is_empty()
                    && !spec.commands.0.is_empty()
                    && (spec.operands.is_none() || word.gap != Gap::None)
                {
                    self.effects.push(Effect::Exec);
                    self.subcommands.push(&word.text);
                    self.name_length = at + 1;
                }
                self.uncertain.extend((!flags_ended && may_be_flag(word)).then_some(word));
                operands.push(word);
                flags_ended |= spec.does.traits.has(Trait::FlagsFirst);
            }
        }
        if self.rest.is_none() {
            self.rest = self.rest_role(operands.len()).map(|role| (role, &arguments[..0]));
        }
        operands
    }

    fn rest_role(&self, index: usize) -> Option<Role> {
        let roles = &self.operand_roles()?.roles;
        roles.get(index).copied().filter(|role| role.takes_rest())
    }

    fn whens(&self) -> impl Iterator<Item = (usize, &'a When)> {
        self.triggered.iter().map(|&(level, index)| (level, &self.levels[level].when.0[index].1.0))
    }

    fn operand_roles(&self) -> Option<&'a Operands> {
        let changed = self.whens().filter(|(level, _)| level + 1 == self.levels.len());
        changed.filter_map(|(_, when)| when.operands.as_ref()).last().or(self.spec().operands.as_ref())
    }

    fn trigger(&mut self, entry: (usize, usize)) {
        if let Err(position) = self.triggered.binary_search(&entry) {
            self.triggered.insert(position, entry);
        }
    }

    fn conclude(&mut self, operands: &[&Value]) {
        let (spec, nearest) = (self.spec(), self.levels.len() - 1);
        let count = operands.len() + self.rest.map_or(0, |(_, words)| words.len());
        let most = if operands.iter().any(|word| word.splits) { usize::MAX } else { count };
        for (index, (condition, Short(when))) in spec.when.0.iter().enumerate() {
            let least = count - operands.iter().filter(|word| word.splits && word.gap != Gap::None).count();
            let may_be_bare = if when.does.effect == Some(Effect::Read) { count == 0 } else { least == 0 };
            if condition.bare && may_be_bare || condition.least_operands.is_some_and(|wanted| most >= wanted) {
                self.trigger((nearest, index));
            }
        }
        let mut effect = spec.does.effect.unwrap_or(Effect::Read);
        self.traits.merge(spec.does.traits);
        for (level, when) in self.whens().collect::<Vec<_>>() {
            self.traits.merge(when.does.traits);
            match when.does.effect {
                Some(changed) if level == nearest => effect = changed,
                outer => self.effects.extend(outer),
            }
        }
        self.effects.push(effect);
        self.assign_roles(operands);
    }

    fn assign_roles(&mut self, operands: &[&Value]) {
        let (mut roles, mut repeated) =
            self.operand_roles().map_or((&[Role::Mention][..], 0), |all| (&all.roles, all.repeated));
        // `grep -e pattern` and `sed -e script` leave only files.
        let supplies = |(role, _): &(Role, Value)| *role == roles[0] || *role == Role::PatternFile;
        if repeated > 0
            && matches!(roles[0], Role::Pattern | Role::Sed | Role::Awk | Role::Jq)
            && self.items.iter().any(supplies)
        {
            (roles, repeated) = (&roles[1..], repeated - 1);
        }
        let mut shifted = None;
        for (index, word) in operands.iter().enumerate() {
            let from_end = roles.len().saturating_sub(operands.len() - index);
            let position = if index < repeated { index } else { from_end.max(repeated) };
            // A word that splits also fills the places after its own, and pushes later words on.
            shifted = shifted.or((word.splits && position < repeated).then_some(position));
            let last = if shifted.is_some() { position.max(repeated) } else { position };
            let places = roles[position..=last].iter().map(|role| if role.takes_rest() { Role::None } else { *role });
            self.items.extend(places.map(|role| (role, (*word).clone())));
        }
    }
}
