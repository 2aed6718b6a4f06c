//! Assignments, and the builtins that set variables.

use super::Walker;
use super::arithmetic::is_number;
use super::command::Command;
use super::state::{Altering, Flow, State, blur};
use crate::call::Class;
use crate::shell::scripts::ENVIRONMENT;
use crate::shell::syntax::{Piece, Word, is_name};
use crate::shell::value::{Gap, HOLE, Value};
use crate::shell::world::{self, LISTS};
use crate::shell::{Guard, Part};

fn odd_name(part: &mut Part, word: &Value) {
    part.raise(Class::Exec, format!("{} is not a plain name or flag, and a subscript can run code", word.shown()));
}

impl Walker<'_> {
    /// The name and the new elements of `name=…`, `name+=…` or `name=(…)`.
    pub fn assigned<'t>(&mut self, word: &'t Word, state: &mut State, input: &Value) -> (&'t str, Vec<Value>) {
        let (name, appends) = word.assigned_name().unwrap_or_default();
        let mut values = if appends { self.lookup(name, state).to_vec() } else { Vec::new() };
        if appends {
            self.world.budget.spend(values.iter().map(|value| 4 + value.text.len() / 4).sum());
            self.check_secret_variable(name, state);
        }
        if let Some(Piece::Array(elements)) = word.pieces.last() {
            self.has_arrays = true;
            values.extend(elements.iter().flat_map(|element| self.expand(element, state, input)));
            return (name, values);
        }
        let whole = self.joined(&word.pieces, state, input);
        let value = whole.with_text(whole.text.split_once('=').unwrap_or_default().1);
        match values.first_mut() {
            Some(first) => first.append(&value),
            None => {
                // Assigning to an array sets only its first element.
                let others = state.variables.get(name).filter(|old| old.len() > 1).map(|old| blur(old));
                values.extend([value].into_iter().chain(others));
            }
        }
        (name, values)
    }

    /// An argument of `export` or its like, as `name=value`.
    pub fn declaration(&mut self, name: &str, word: &Word, state: &mut State, input: &Value) -> Value {
        let mut whole = Value::known(format!("{name}="));
        match self.assigned(word, state, input).1.as_slice() {
            [only] if !only.splits => whole.append(only),
            several => whole.append(&blur(several).blurred()),
        }
        Value { written: Some(word.written.as_str().into()), ..whole }
    }

    pub fn assign(&mut self, name: &str, values: Vec<Value>, state: &mut State) {
        let value = values.first().cloned().unwrap_or_default();
        self.check_numeric_variable(name, &value, state);
        let steers = LISTS.is_steering(name) && !LISTS.is_cosmetic(name, &value.text);
        if steers || self.steers_zsh(name, &values, state) {
            let text = format!("{name}={}", value.shown());
            self.note(&text, |part| {
                part.raise(Class::Exec, format!("setting {name} can change what later commands run"))
            });
            state.alter(text, Altering::Everything);
        }
        self.world.budget.spend(state.size());
        // A download that was saved to `$name` is no longer there.
        self.world.downloads.borrow_mut().remove(&format!("${name}"));
        state.set(name, values);
    }

    /// Some names that are ordinary in bash decide what zsh runs: `path` is PATH, and `functions` holds its functions.
    fn steers_zsh(&self, name: &str, values: &[Value], state: &State) -> bool {
        let may_be_folder = |value: &Value| {
            let path = value.literal().and_then(|text| world::absolute(state.cwd.as_deref(), text));
            path.is_none_or(|path| self.world.is_folder(&path))
        };
        if name == "path" {
            return values.is_empty() || values.iter().any(may_be_folder);
        }
        let may_be_pairs = values.len() > 1 || values.iter().any(|value| value.splits);
        may_be_pairs && LISTS.zsh_tables.has(name)
    }

    /// Sets a variable that programs will see.
    pub fn export(&mut self, name: &str, value: &Value, state: &mut State) {
        self.world.budget.spend(state.size() + 50);
        self.check_numeric_variable(name, value, state);
        if !LISTS.is_cosmetic(name, &value.text) {
            let steers = LISTS.is_steering(name) || self.steers_zsh(name, std::slice::from_ref(value), state);
            let kind = if steers { Altering::Everything } else { Altering::Variable };
            state.alter(format!("{name}={}", value.shown()), kind);
        }
        state.set(name, [value.clone()]);
    }

    /// `export`, `declare`, `typeset`, `local` and `readonly`.
    pub fn declare(&mut self, command: Command, before: &State) -> Flow {
        let (mut part, mut state) = (self.step(command, before).part, before.clone());
        let builtin = command.words[0].text.as_str();
        let (flags, names) = command.words[1..]
            .split_at(command.words[1..].iter().take_while(|word| word.text.starts_with(['-', '+'])).count());
        let has = |letter| flags.iter().any(|flag| flag.text.contains(letter));
        // `-i` and `-n` make later assignments evaluate their text, and others change it.
        if let Some(odd) = flags.iter().find(|flag| !flag.text.chars().all(|letter| "-axpfF".contains(letter))) {
            odd_name(&mut part, odd);
        }
        if names.is_empty() && !has('f') && !has('F') {
            part.trip(Guard::Secrets, ENVIRONMENT);
        }
        for word in names.iter().filter(|_| !has('f') && !has('F')) {
            let (name, value) = word
                .text
                .split_once('=')
                .map_or((word.text.as_str(), None), |(name, text)| (name, Some(word.with_text(text))));
            // Text such as `(a $(b))` is expanded again if the variable is an array.
            let may_be_list = value
                .as_ref()
                .is_some_and(|value| value.text.starts_with('(') || value.text.starts_with(HOLE) && value.is_open());
            let is_written_list =
                word.written.as_deref().is_some_and(|written| written.starts_with(&format!("{name}=(")));
            self.has_arrays |= has('a');
            let is_array = self.has_arrays
                || matches!(name, "DIRSTACK" | "PIPESTATUS" | "GROUPS" | "FUNCNAME")
                || name.starts_with("BASH");
            if !is_name(name) || word.splits || may_be_list && is_array && !is_written_list {
                odd_name(&mut part, word);
                continue;
            }
            // Without a value these print the variable. Outside a function, so does zsh's `local`.
            let makes_new = builtin == "local" && !before.functions.is_empty();
            if value.is_none() && !makes_new && builtin != "export" {
                self.check_secret_variable(name, &state);
            }
            self.locals.push(name.to_owned());
            // After `readonly`, later assignments fail.
            let value = value.filter(|_| !has('a')).unwrap_or_else(|| {
                if builtin == "export" {
                    self.lookup(name, &state).first().cloned().unwrap_or_default()
                } else {
                    Value::unknown()
                }
            });
            if has('p') {
                continue;
            } else if builtin == "readonly" {
                part.raise(Class::Read, "a read-only variable makes later assignments fail, which is not followed");
            } else if builtin == "export" || has('x') {
                self.locals.pop();
                self.export(name, &value, &mut state);
                if LISTS.is_steering(name) && !LISTS.is_cosmetic(name, &value.text) {
                    part.raise(Class::Exec, format!("setting {name} can change what later commands run"));
                }
                continue;
            }
            // Outside a function `local` fails, and the old value stays.
            let value = if builtin == "local" && before.functions.is_empty() { value.blurred() } else { value };
            self.assign(name, vec![value], &mut state);
        }
        self.finish(part, &State::default(), true);
        Flow::silent(state)
    }

    pub fn unset(&mut self, command: Command, before: &State) -> Flow {
        let (mut part, mut state) = (self.step(command, before).part, before.clone());
        for word in command.words[1..].iter().filter(|word| !word.is("-v")) {
            if is_name(&word.text) && !state.functions.contains_key(word.text.as_str()) {
                self.assign(&word.text, Vec::new(), &mut state);
            } else {
                odd_name(&mut part, word);
            }
        }
        self.finish(part, &State::default(), true);
        Flow::silent(state)
    }

    /// `read`, `mapfile` and `readarray`.
    pub fn read(&mut self, command: Command, before: &State) -> Flow {
        let (mut part, mut state) = (self.step(command, before).part, before.clone());
        let is_read = command.words[0].is("read");
        let (mut names, mut whole_lines, mut fills_array) = (Vec::new(), true, !is_read);
        let mut words = command.words[1..].iter();
        while let Some(word) = words.next() {
            let letters = word
                .text
                .strip_prefix('-')
                .map(|letters| letters.trim_start_matches(if is_read { &['r', 's', 'e'][..] } else { &['t'] }));
            match letters {
                Some("") => {}
                Some("a") => (fills_array, whole_lines) = (true, false),
                Some("d") => whole_lines &= words.next().is_some_and(|end| end.is("")),
                Some("p") if words.next().is_some_and(|value| !value.splits) => whole_lines = false,
                // zsh takes any other value for arithmetic, or for the name of a variable.
                Some("n" | "N" | "t" | "u") if words.next().is_some_and(is_number) => whole_lines = false,
                Some(attached) if attached.starts_with(['p', 'd']) && attached.len() > 1 && !word.splits => {
                    whole_lines = false
                }
                Some(attached)
                    if attached.starts_with(['n', 'N', 't', 'u'])
                        && attached.len() > 1
                        && is_number(&word.with_text(&attached[1..])) =>
                {
                    whole_lines = false
                }
                None if is_name(&word.text) => names.push(word.text.as_str()),
                _ => odd_name(&mut part, word),
            }
        }
        if names.is_empty() {
            names.push(if is_read { "REPLY" } else { "MAPFILE" });
        }
        self.has_arrays |= fills_array;
        let keeps =
            whole_lines && names.len() == 1 && command.input.is_hole() && command.input.gap != Gap::NumberedLines;
        let line = if keeps { command.input.with_text("\0") } else { command.input.blurred() };
        let line = self.suppose_line(line);
        for name in names {
            self.assign(name, vec![Value { splits: fills_array, ..line.clone() }], &mut state);
        }
        self.finish(part, before, true);
        Flow::silent(state)
    }
}
