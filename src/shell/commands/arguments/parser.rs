//! Reads a command's words, one after another, into an `Invocation`.

use std::ops::ControlFlow;

use super::{GivenFlag, Invocation};
use crate::shell::programs::spec::{Flag, Operands, Short, Spec, When};
use crate::shell::programs::vocabulary::{Effect, Role, Trait};
use crate::shell::value::{Gap, HOLE, Value};
use crate::shell::{Programs, wildcard};

/// A longer cluster of short flags is read only this far, and counts as unknown.
const MAX_CLUSTER: usize = 64;
/// Values that switch a flag off, as in `--dry-run=false`.
const OFF_VALUES: [&str; 6] = ["false", "f", "0", "no", "none", "off"];
/// Traits that can make a verdict milder.
const SOFTENING_TRAITS: [Trait; 6] =
    [Trait::Quiet, Trait::DryRun, Trait::Lists, Trait::PrintsNumber, Trait::PrintsName, Trait::Verifies];

pub fn parse<'a>(program: &'a Spec, words: &'a [Value], programs: &'a Programs) -> Invocation<'a> {
    let mut call = Invocation { name_length: 1, ..Invocation::default() };
    match described_like(program, programs) {
        Some(other) => {
            call.levels.push(other);
            call.traits = program.does.traits;
        }
        None => call.levels.push(program),
    }
    if asks_for_help(call.spec(), words) {
        return call;
    }
    let mut parser = Parser {
        call,
        programs,
        words,
        next: 0,
        operands: Vec::new(),
        flags_ended: false,
        words_may_shift: words.iter().any(|word| word.splits),
        triggered: Vec::new(),
    };
    parser.read_words();
    parser.trigger_by_operand_count();
    parser.gather_effects();
    parser.assign_roles();
    parser.call
}

struct Parser<'a> {
    call: Invocation<'a>,
    programs: &'a Programs,
    words: &'a [Value],
    /// The index of the next word to read.
    next: usize,
    operands: Vec<&'a Value>,
    flags_ended: bool,
    /// Some word may become no word, or several, and so move the words after it.
    words_may_shift: bool,
    /// The `when` entries that hold, in the order of the description.
    triggered: Vec<WhenEntry>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct WhenEntry {
    /// The program is at level 0, and each subcommand is one deeper.
    level: usize,
    index: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum FlagStyle {
    Dashed,
    /// Letters without a dash, whose values all follow as words, as in `tar xf a.tar`.
    Old,
}

/// Which `when` entries a flag sets off.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Triggers {
    All,
    /// The flag may not be in force, so nothing milder may follow from it.
    OnlyWorse,
}

impl<'a> Parser<'a> {
    fn read_words(&mut self) {
        while let Some(word) = self.words.get(self.next) {
            self.next += 1;
            if self.read_word(word).is_break() {
                return;
            }
        }
        if let Some(role) = self.rest_role(self.operands.len()) {
            self.call.rest = Some((role, &[]));
        }
    }

    /// Breaks once an argument has taken all the words that are left.
    fn read_word(&mut self, word: &'a Value) -> ControlFlow<()> {
        if self.rest_role(0) == Some(Role::Find) {
            return self.take_rest(Role::Find, 0);
        }
        let spec = self.call.spec();
        let may_be_subcommand = self.operands.is_empty() && !self.flags_ended && word.gap == Gap::None;
        if !self.flags_ended && word.is("--") {
            self.read_separator();
        } else if may_be_subcommand && let Some(subcommand) = spec.subcommand(&word.text) {
            self.enter_subcommand(word, subcommand.spec);
        } else if let Some(style) = self.flag_style(word) {
            return self.read_flag_word(word, style);
        } else if may_be_subcommand && is_group(spec, word) {
            self.add_to_name(word);
        } else if let Some(role) = self.rest_role(self.operands.len()) {
            return self.take_rest(role, self.next - 1);
        } else {
            self.read_operand(word);
        }
        ControlFlow::Continue(())
    }

    fn take_rest(&mut self, role: Role, start: usize) -> ControlFlow<()> {
        self.call.rest = Some((role, &self.words[start..]));
        ControlFlow::Break(())
    }

    fn read_separator(&mut self) {
        self.flags_ended = !self.call.spec().does.traits.has(Trait::PassesFlags);
        self.call.separator.get_or_insert(self.operands.len());
        self.look_up(|name| name == "--SEPARATOR", Triggers::All);
    }

    fn enter_subcommand(&mut self, word: &'a Value, spec: &'a Spec) {
        // A flag that is not listed might take a value, and so hide the real subcommand.
        if self.call.has_unlisted_flag() {
            let previous = &self.words[self.next - 2];
            self.note_unknown_flag(previous);
        }
        self.call.levels.push(described_like(spec, self.programs).unwrap_or(spec));
        self.add_to_name(word);
    }

    fn add_to_name(&mut self, word: &'a Value) {
        self.call.subcommands.push(&word.text);
        self.call.name_length = self.next + 1;
    }

    fn read_operand(&mut self, word: &'a Value) {
        let spec = self.call.spec();
        let stands_for_subcommand = self.operands.is_empty() && !spec.commands.0.is_empty();
        let is_plain_operand = spec.operands.is_some() && word.gap == Gap::None;
        if stands_for_subcommand && !is_plain_operand {
            // A subcommand that is not described could do anything.
            self.call.effects.push(Effect::Exec);
            self.add_to_name(word);
        }
        if !self.flags_ended && may_be_flag(word) {
            self.call.possible_flags.push(word);
        }
        self.operands.push(word);
        // ssh goes on reading flags after the host, until the command begins.
        let is_login = self.operand_roles().is_some_and(|operands| operands.roles.first() == Some(&Role::Login));
        let is_remote_command = is_login && self.operands.len() > 1;
        self.flags_ended |= is_remote_command || spec.does.traits.has(Trait::FlagsFirst);
    }

    /// `None` if the word holds no flags.
    fn flag_style(&self, word: &Value) -> Option<FlagStyle> {
        if word.text.starts_with('-') {
            let is_flag = !self.flags_ended && word.text.len() > 1;
            return is_flag.then_some(FlagStyle::Dashed);
        }
        let is_first = self.next == 1;
        let is_old_style = is_first && self.call.inherits(Trait::OldFlags) && word.gap == Gap::None;
        is_old_style.then_some(FlagStyle::Old)
    }

    /// Reads a word of flags, and the words after it that are their values.
    fn read_flag_word(&mut self, word: &'a Value, style: FlagStyle) -> ControlFlow<()> {
        let following = &self.words[self.next..];
        let first_new = self.call.arguments.len();
        let taken = self.read_flags(word, following, style);
        let (values, after_values) = following.split_at(taken);

        let new_arguments = &self.call.arguments[first_new..];
        let names_folder = matches!(new_arguments, [(Role::Folder, _)]);
        let takes_any_text = new_arguments.iter().any(|(role, _)| matches!(role, Role::Pattern | Role::AnyText));
        match new_arguments.first() {
            Some((Role::Each, program)) if following.first() == Some(program) => {
                return self.take_rest(Role::Each, self.next);
            }
            Some((Role::Each, _)) => self.call.unknown_flag = Some(word.shown()),
            // BSD's sed would take the operand before it for the script.
            Some((Role::Sed, _)) if !self.operands.is_empty() => self.call.unknown_flag = Some(word.shown()),
            _ => {}
        }
        if names_folder {
            self.call.folder_arguments.extend(self.next - 1..self.next + taken);
        }
        if !takes_any_text && !self.call.is_tame() {
            self.read_values_as_flags(values, after_values);
        }
        for word in [word].into_iter().chain(values) {
            if word.splits && may_be_flag(word) {
                self.call.possible_flags.push(word);
            }
        }
        // If an earlier word comes to nothing, a value that looks like a flag is one.
        if self.words_may_shift
            && let Some(value) = values.iter().find(|value| looks_like_flag(value))
        {
            self.note_unknown_flag(value);
        }
        self.next += taken;
        ControlFlow::Continue(())
    }

    /// In some version of the program a flag may take no value. A value that is spelt like a flag is then one.
    fn read_values_as_flags(&mut self, values: &[Value], following: &[Value]) {
        for value in values.iter().filter(|value| is_spelt_as_flag(value)) {
            let triggered_before = self.triggered.clone();
            let unknown_before = self.call.unknown_flag.clone();
            self.read_flags(value, following, FlagStyle::Dashed);
            // It may be a value after all, so nothing milder may follow from it.
            if self.triggered != triggered_before {
                self.triggered = triggered_before;
                self.call.unknown_flag = unknown_before;
                self.note_unknown_flag(value);
            }
        }
    }

    /// Reads one word of flags, and returns how many of the following words are their values.
    fn read_flags(&mut self, word: &Value, following: &[Value], style: FlagStyle) -> usize {
        let is_number = word.with_numbers().is_some_and(|text| text.bytes().skip(1).all(|byte| byte.is_ascii_digit()));
        if is_number && self.look_up(|name| name == "--NUMBER", Triggers::All).is_some() {
            let number = word.with_text(&word.text[1..]);
            self.call.flags.push(GivenFlag { name: "NUMBER".into(), value: Some(number) });
            return 0;
        }
        if word.text.starts_with("--") || self.call.inherits(Trait::LongFlags) {
            return self.read_long_flag(word, following);
        }
        self.read_cluster(word, following, style)
    }

    /// Reads short flags that share a word, as in `-xvf`.
    fn read_cluster(&mut self, word: &Value, following: &[Value], style: FlagStyle) -> usize {
        let dashes = if style == FlagStyle::Dashed { 1 } else { 0 };
        let mut taken = 0;
        for (offset, letter) in word.text.char_indices().skip(dashes).take(MAX_CLUSTER) {
            let lists_letter = |listed: &str| !listed.starts_with("--") && listed[1..].contains(letter);
            let Some(flag) = self.look_up(lists_letter, Triggers::All) else {
                self.note_unlisted_flag(word);
                continue;
            };
            let after_letter = &word.text[offset + letter.len_utf8()..];
            let has_attached_value = style == FlagStyle::Dashed && !after_letter.is_empty() && !flag.values.is_empty();
            if has_attached_value {
                // Go's and Rust's parsers drop the `=` of `-o=file`.
                let after_equals = after_letter.strip_prefix('=').filter(|value| !value.is_empty());
                let value = word.with_text(after_equals.unwrap_or(after_letter));
                return taken + self.take_values(letter.into(), flag, Some(value), &following[taken..]);
            }
            taken += self.take_values(letter.into(), flag, None, &following[taken..]);
        }
        if word.text.len() > MAX_CLUSTER {
            self.note_unknown_flag(word);
        }
        taken
    }

    fn read_long_flag(&mut self, word: &Value, following: &[Value]) -> usize {
        let (written, attached) = match word.text.split_once('=') {
            Some((written, value)) => (written, Some(word.with_text(value))),
            None => (word.text.as_str(), None),
        };
        let name = written.trim_start_matches('-');
        let one_dash_is_long = self.call.inherits(Trait::LongFlags);

        let is_named = |listed: &str| {
            let listed = match listed.strip_prefix("--") {
                Some(long) => long,
                None if one_dash_is_long => &listed[1..],
                None => return false,
            };
            listed == name || (listed.ends_with('*') && wildcard::matches(listed, name))
        };
        let triggers = if attached.as_ref().is_some_and(may_switch_off) { Triggers::OnlyWorse } else { Triggers::All };
        if !written.contains(HOLE)
            && let Some(flag) = self.look_up(is_named, triggers)
        {
            return self.take_values(name.to_owned(), flag, attached, following);
        }

        // Many programs take any unique start of a flag for the flag.
        let is_abbreviated =
            |listed: &str| !one_dash_is_long && listed.strip_prefix("--").is_some_and(|long| long.starts_with(name));
        let abbreviated = self.look_up(is_abbreviated, Triggers::OnlyWorse);
        let roles = abbreviated.map_or(&[][..], |flag| &flag.values);
        if roles.iter().any(|role| *role != Role::Text) {
            self.note_unknown_flag(word);
        }
        self.note_unlisted_flag(&word.with_text(written));
        if let Some(value) = attached {
            let role = match roles.first() {
                None | Some(Role::Text) => Role::Mention,
                Some(role) => *role,
            };
            self.call.arguments.push((role, value));
        }
        0
    }

    /// Records a flag with its values, and returns how many of the following words it takes.
    fn take_values(&mut self, name: String, flag: &Flag, attached: Option<Value>, following: &[Value]) -> usize {
        let taken = if flag.optional {
            // BSD's sed takes its suffix as a word of its own, as in `sed -i ''`.
            let lacks_suffix = flag.values == [Role::Suffix] && attached.is_none();
            let suffix_follows = following.first().is_some_and(|next| next.is("") || next.is(".bak"));
            usize::from(lacks_suffix && suffix_follows)
        } else {
            let missing = flag.values.len().saturating_sub(usize::from(attached.is_some()));
            missing.min(following.len())
        };
        let mut values = Vec::from_iter(attached);
        values.extend_from_slice(&following[..taken]);
        self.call.flags.push(GivenFlag { name, value: values.first().cloned() });
        self.call.arguments.extend(flag.values.iter().copied().zip(values));
        taken
    }

    fn note_unlisted_flag(&mut self, word: &Value) {
        self.call.flags.push(GivenFlag { name: String::new(), value: None });
        let could_be_any_flag = word.text.contains(HOLE) && word.gap != Gap::Number;
        if !self.call.spec().flags.any || (could_be_any_flag && !self.call.is_tame()) {
            self.note_unknown_flag(word);
        }
    }

    /// Only the first such flag is kept.
    fn note_unknown_flag(&mut self, word: &Value) {
        if self.call.unknown_flag.is_none() {
            self.call.unknown_flag = Some(word.shown());
        }
    }

    /// Finds a flag among those that hold here, and sets off the `when` entries that list it.
    fn look_up(&mut self, fits: impl Fn(&str) -> bool, triggers: Triggers) -> Option<&'a Flag> {
        let innermost = self.call.innermost_level();
        let outermost = if self.call.inherits(Trait::GlobalFlags) { 0 } else { innermost };
        for level in (outermost..=innermost).rev() {
            let spec = self.call.levels[level];
            let mut found = spec.flags.list.iter().find(|flag| fits(&flag.name));
            for (index, (condition, Short(when))) in spec.when.0.iter().enumerate() {
                let Some(flag) = condition.list.iter().find(|flag| fits(&flag.name)) else { continue };
                found.get_or_insert(flag);
                if triggers == Triggers::All || !may_soften(when) {
                    self.trigger(WhenEntry { level, index });
                }
            }
            if found.is_some() {
                return found;
            }
        }
        None
    }

    fn trigger(&mut self, entry: WhenEntry) {
        if let Err(position) = self.triggered.binary_search(&entry) {
            self.triggered.insert(position, entry);
        }
    }

    fn when(&self, entry: WhenEntry) -> &'a When {
        let (_, Short(when)) = &self.call.levels[entry.level].when.0[entry.index];
        when
    }

    /// The roles of the operands. Those that the last `when` brings replace those of the description.
    fn operand_roles(&self) -> Option<&'a Operands> {
        let innermost = self.call.innermost_level();
        let own_entries = self.triggered.iter().filter(|entry| entry.level == innermost);
        let replaced = own_entries.rev().find_map(|entry| self.when(*entry).operands.as_ref());
        replaced.or(self.call.spec().operands.as_ref())
    }

    /// The role of the operand at `index`, if that operand takes all the words that are left.
    fn rest_role(&self, index: usize) -> Option<Role> {
        let role = *self.operand_roles()?.roles.get(index)?;
        role.takes_rest().then_some(role)
    }

    /// Sets off the `when` entries whose condition is `bare`, `operand` or `operands`.
    fn trigger_by_operand_count(&mut self) {
        let written = self.operands.len() + self.call.rest.map_or(0, |(_, words)| words.len());
        let may_vanish = self.operands.iter().filter(|word| word.splits && word.gap != Gap::None).count();
        let fewest = written - may_vanish;
        let most = if self.operands.iter().any(|word| word.splits) { usize::MAX } else { written };

        let level = self.call.innermost_level();
        for (index, (condition, Short(when))) in self.call.spec().when.0.iter().enumerate() {
            // An entry that makes the command a plain read holds only if there is surely no operand.
            let is_bare = if when.does.effect == Some(Effect::Read) { written == 0 } else { fewest == 0 };
            let has_enough = condition.least_operands.is_some_and(|wanted| most >= wanted);
            if (condition.bare && is_bare) || has_enough {
                self.trigger(WhenEntry { level, index });
            }
        }
    }

    /// A `when` of the innermost subcommand replaces its effect. One further out adds an effect.
    fn gather_effects(&mut self) {
        let does = self.call.spec().does;
        let mut own_effect = does.effect.unwrap_or(Effect::Read);
        self.call.traits.merge(does.traits);
        for &entry in &self.triggered {
            let does = self.when(entry).does;
            self.call.traits.merge(does.traits);
            let Some(effect) = does.effect else { continue };
            if entry.level == self.call.innermost_level() {
                own_effect = effect;
            } else {
                self.call.effects.push(effect);
            }
        }
        self.call.effects.push(own_effect);
    }

    fn assign_roles(&mut self) {
        let (roles, repeated) = self.roles_left_for_operands();
        let mut is_shifted = false;
        for (index, &word) in self.operands.iter().enumerate() {
            // The roles after the repeated one are counted from the last operand.
            let from_end = roles.len().saturating_sub(self.operands.len() - index);
            let first = if index < repeated { index } else { from_end.max(repeated) };
            // A word that splits also fills the places after its own, and pushes later words on.
            is_shifted |= word.splits && first < repeated;
            let last = if is_shifted { first.max(repeated) } else { first };
            for &role in &roles[first..=last] {
                let role = if role.takes_rest() { Role::None } else { role };
                self.call.arguments.push((role, word.clone()));
            }
        }
    }

    /// The roles that no flag has filled, and the index of the one that repeats.
    fn roles_left_for_operands(&self) -> (&'a [Role], usize) {
        let Some(Operands { roles, repeated }) = self.operand_roles() else { return (&[Role::Mention], 0) };
        // `grep -e pattern` and `sed -e script` leave only files.
        let first = roles[0];
        let starts_with_script = *repeated > 0 && matches!(first, Role::Pattern | Role::Sed | Role::Awk | Role::Jq);
        if starts_with_script && (self.call.has_role(first) || self.call.has_role(Role::PatternFile)) {
            return (&roles[1..], repeated - 1);
        }
        (roles, *repeated)
    }
}

/// The description that the `like` of this one names.
fn described_like<'a>(spec: &Spec, programs: &'a Programs) -> Option<&'a Spec> {
    let (_, other) = programs.find(spec.like.as_deref()?)?;
    Some(other)
}

/// Whether the words are subcommands at most, followed by a request for help or for the version.
fn asks_for_help(program: &Spec, words: &[Value]) -> bool {
    let Some((last, before)) = words.split_last() else { return false };
    let has_safe_help = |spec: &Spec| !spec.does.traits.has(Trait::NoHelp);
    let mut spec = program;
    for word in before {
        match spec.subcommand(&word.text) {
            Some(subcommand) if subcommand.is_named_outright && has_safe_help(spec) => spec = subcommand.spec,
            None if spec.groups.split_whitespace().any(|group| word.is(group)) => {}
            _ => return false,
        }
    }
    let is_standard = last.is("--help") || (last.is("--version") && before.is_empty());
    let is_listed = spec.info.split_whitespace().any(|info| last.is(info));
    (is_standard && has_safe_help(spec)) || is_listed
}

fn is_group(spec: &Spec, word: &Value) -> bool {
    spec.groups.split_whitespace().any(|group| wildcard::matches(group, &word.text))
}

fn may_soften(when: &When) -> bool {
    when.does.effect == Some(Effect::Read) || SOFTENING_TRAITS.iter().any(|soft| when.does.traits.has(*soft))
}

fn may_switch_off(value: &Value) -> bool {
    value.gap != Gap::None || OFF_VALUES.iter().any(|off| value.text.eq_ignore_ascii_case(off))
}

/// Whether what fills the word's holes could make a flag of it.
fn may_be_flag(word: &Value) -> bool {
    match word.gap {
        Gap::None => false,
        Gap::Number | Gap::Name | Gap::Program(_) => {
            word.text.starts_with(HOLE) && word.text.trim_start_matches(HOLE).starts_with('-')
        }
        _ => word.splits || word.text.starts_with(HOLE),
    }
}

/// Whether the value starts with a dash, and is neither a lone dash nor a negative number.
fn looks_like_flag(value: &Value) -> bool {
    matches!(value.text.as_bytes(), [b'-', next, ..] if !next.is_ascii_digit())
}

/// Whether the value starts with dashes and a letter. The name of a long flag never holds a space.
fn is_spelt_as_flag(value: &Value) -> bool {
    let written = value.text.split('=').next().unwrap_or_default();
    let name = written.trim_start_matches('-');
    let is_prose = written.starts_with("--") && written.contains(char::is_whitespace);
    written.starts_with('-') && name.starts_with(|first: char| first.is_ascii_alphabetic()) && !is_prose
}
