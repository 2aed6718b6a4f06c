//! Reads and sets variables, and notes the ones that hold secrets or decide what later commands run.

use std::rc::Rc;

use super::state::{Altering, State, blur};
use super::{Walker, arithmetic, expand};
use crate::call::Class;
use crate::shell::Part;
use crate::shell::budget::cost;
use crate::shell::syntax::{Assignment, Piece, Word};
use crate::shell::value::{Gap, Value};
use crate::shell::world::{self, LISTS, World};

/// What copying one element of an array costs, besides its text.
pub const COST_OF_AN_ELEMENT: usize = 4;
/// What an export costs, besides a copy of the state.
const COST_OF_AN_EXPORT: usize = 50;

/// The elements of a variable.
pub fn lookup(world: &World, name: &str, state: &State) -> Rc<[Value]> {
    match state.variables.get(name) {
        Some(values) => values.clone(),
        None => Rc::new([inherited_value(world, name, state)]),
    }
}

/// What is known of a variable that the command line has not set.
fn inherited_value(world: &World, name: &str, state: &State) -> Value {
    let folder = |folder: &Option<Rc<str>>| folder.as_deref().map_or_else(Value::unknown, Value::known);
    match name {
        "HOME" => Value::known(&world.home),
        "PWD" => folder(&state.cwd),
        "OLDPWD" => folder(&state.previous),
        "CUBE_SOCKET" => Value::known(world::text_of(&world.context.paths.socket)),
        "?" | "$" | "!" | "#" | "RANDOM" | "SECONDS" | "LINENO" | "UID" | "EUID" | "PPID" | "BASHPID" => {
            Value::hole(Gap::Number)
        }
        "USER" | "LOGNAME" | "HOSTNAME" => Value::hole(Gap::Name),
        "SHELL" => Value::hole(Gap::Program("sh".into())),
        // Claude Code sets this for its hooks, and so some people set it for its shell.
        "CLAUDE_PROJECT_DIR" => {
            let project = world::text_of(world.context.project);
            Value { fallback: Some(project.into()), ..Value::unknown() }
        }
        "@" => blur(&[]),
        _ => Value::unknown(),
    }
}

/// Trips the guard if a variable that is about to be read may hold a secret.
pub fn check_secret(walker: &mut Walker, name: &str, state: &State) {
    // Once the command line has set it, it holds only what the command line shows.
    if let Some(values) = state.variables.get(name) {
        let is_known = values.iter().all(|value| !value.is_open());
        let has_lower_case = name.bytes().any(|byte| byte.is_ascii_lowercase());
        if is_known || has_lower_case {
            return;
        }
    }
    if LISTS.is_secret_variable(name) {
        walker.note_secret_variable(name);
    }
}

/// The name and the new elements of `name=…`, `name+=…` or `name=(…)`.
pub fn expand_assignment<'t>(
    walker: &mut Walker,
    word: &'t Word,
    state: &mut State,
    input: &Value,
) -> (&'t str, Vec<Value>) {
    let Assignment { name, appends } = word.assignment().unwrap_or_default();
    let mut values = Vec::new();
    if appends {
        values = lookup(walker.world, name, state).to_vec();
        let price = values.iter().map(|value| COST_OF_AN_ELEMENT + cost::of_scanning(&value.text)).sum();
        walker.world.budget.spend(price);
        check_secret(walker, name, state);
    }
    if let Some(Piece::Array(elements)) = word.pieces.last() {
        walker.has_arrays = true;
        values.extend(expand::all_words(walker, elements, state, input));
        return (name, values);
    }

    let whole = expand::to_one_value(walker, &word.pieces, state, input);
    let (_, text) = whole.text.split_once('=').unwrap_or_default();
    let value = whole.with_text(text);
    if let Some(first) = values.first_mut() {
        first.append(&value);
        return (name, values);
    }
    values.push(value);
    // Assigning to an array sets only its first element.
    if let Some(old) = state.variables.get(name)
        && old.len() > 1
    {
        values.push(blur(old));
    }
    (name, values)
}

/// Sets a variable of the shell's own.
pub fn assign(walker: &mut Walker, name: &str, values: Vec<Value>, state: &mut State) {
    let value = values.first().cloned().unwrap_or_default();
    arithmetic::check_numeric_assignment(walker, name, &value, state);
    if steers(name, &value) || steers_zsh(walker.world, name, &values, state) {
        let text = format!("{name}={}", value.shown());
        walker.note_exec(&text, reason_for_steering(name));
        state.alter(text, Altering::Everything);
    }
    walker.world.budget.spend(state.size());
    // A download that was saved to `$name` is no longer there.
    walker.world.downloads.borrow_mut().remove(&format!("${name}"));
    state.set(name, values);
}

/// Sets a variable that programs will see.
pub fn export(walker: &mut Walker, name: &str, value: &Value, state: &mut State) {
    walker.world.budget.spend(state.size() + COST_OF_AN_EXPORT);
    arithmetic::check_numeric_assignment(walker, name, value, state);
    if !LISTS.is_cosmetic(name, &value.text) {
        let steers = LISTS.is_steering(name) || steers_zsh(walker.world, name, std::slice::from_ref(value), state);
        let kind = if steers { Altering::Everything } else { Altering::Variable };
        state.alter(format!("{name}={}", value.shown()), kind);
    }
    state.set(name, [value.clone()]);
}

/// Whether giving the variable this value can change what later commands run.
pub fn steers(name: &str, value: &Value) -> bool {
    LISTS.is_steering(name) && !LISTS.is_cosmetic(name, &value.text)
}

pub fn reason_for_steering(name: &str) -> String {
    format!("setting {name} can change what later commands run")
}

/// Some names that are ordinary in bash decide what zsh runs: `path` is PATH, and `functions` holds its functions.
fn steers_zsh(world: &World, name: &str, values: &[Value], state: &State) -> bool {
    let may_be_folder = |value: &Value| {
        let path = value.literal().and_then(|text| world::absolute(state.cwd.as_deref(), text));
        path.is_none_or(|path| world.is_folder(&path))
    };
    if name == "path" {
        return values.is_empty() || values.iter().any(may_be_folder);
    }
    let may_be_pairs = values.len() > 1 || values.iter().any(|value| value.splits);
    may_be_pairs && LISTS.zsh_tables.has(name)
}

/// For a word that a builtin takes as a variable's name or a flag, but that is not plainly either.
pub fn raise_for_odd_name(part: &mut Part, word: &Value) {
    part.raise(Class::Exec, format!("{} is not a plain name or flag, and a subscript can run code", word.shown()));
}
