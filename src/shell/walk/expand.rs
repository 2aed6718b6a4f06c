//! Expands a word as the shell would: braces, `~`, variables, substitutions, splitting and globs.

use super::braces::{self, Atom};
use super::state::{State, blur};
use super::suppositions::Supposing;
use super::{Walker, arithmetic, parameters, variables};
use crate::shell::budget::cost;
use crate::shell::commands::PIPE;
use crate::shell::syntax::{Node, Piece, Quoting, Word, is_name};
use crate::shell::value::{Gap, HOLE, Value};
use crate::shell::wildcard;
use crate::shell::world::{self, World};

/// The characters at which an unquoted value is split into words.
const BLANKS: [char; 3] = [' ', '\t', '\n'];
const WILDCARDS: [char; 3] = ['*', '?', '['];
/// The globs that take everything in a folder, or all that is hidden there.
const SWEEPING_GLOBS: [&str; 9] = ["*", "**", ".*", "*.*", "?*", ".[!.]*", ".[^.]*", ".??*", "..?*"];
/// How far into a word the `=` of an assignment is looked for.
const MAX_ASSIGNMENT_PREFIX: usize = 64;

/// Expands a word to any number of values, as in a command's arguments.
pub fn word(walker: &mut Walker, word: &Word, state: &mut State, input: &Value) -> Vec<Value> {
    let world = walker.world;
    world.budget.spend(cost::WORD + cost::of_copying(&word.written));
    let mut fields = Fields::new(Splitting::IntoWords);
    for atoms in braces::expand(braces::atoms(&word.pieces), world.budget) {
        add_atoms(walker, &atoms, &mut fields, state, input);
        fields.end();
    }
    let mut values = Vec::new();
    for field in fields.done {
        values.extend(expand_glob(world, field, state));
    }
    for value in &mut values {
        if value.gap != Gap::None {
            world.budget.spend(cost::of_copying(&word.written));
            value.written = Some(word.written.as_str().into());
        }
    }
    values
}

pub fn all_words<'w>(
    walker: &mut Walker,
    words: impl IntoIterator<Item = &'w Word>,
    state: &mut State,
    input: &Value,
) -> Vec<Value> {
    let mut values = Vec::new();
    for next in words {
        values.extend(word(walker, next, state, input));
    }
    values
}

/// Expands without braces, splitting or globs, as in an assignment or a heredoc.
pub fn to_one_value(walker: &mut Walker, pieces: &[Piece], state: &mut State, input: &Value) -> Value {
    let atoms = braces::atoms(pieces);
    walker.world.budget.spend(atoms.len());
    let mut fields = Fields::new(Splitting::Never);
    add_atoms(walker, &atoms, &mut fields, state, input);
    let field = fields.open.unwrap_or_default();
    Value { splits: false, ..field.value }
}

/// One word of the result, before its globs are expanded.
#[derive(Default)]
struct Field {
    value: Value,
    /// The text with its quoted characters escaped.
    pattern: String,
    has_wildcard: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Splitting {
    IntoWords,
    Never,
}

struct Fields {
    splitting: Splitting,
    done: Vec<Field>,
    open: Option<Field>,
}

impl Fields {
    fn new(splitting: Splitting) -> Self {
        Self { splitting, done: Vec::new(), open: None }
    }

    fn end(&mut self) {
        self.done.extend(self.open.take());
    }

    /// Comes between the elements of an array.
    fn separate(&mut self) {
        match self.splitting {
            Splitting::IntoWords => self.end(),
            Splitting::Never => self.add_letter(' '),
        }
    }

    fn add_letter(&mut self, letter: char) {
        let field = self.open.get_or_insert_default();
        field.value.sweeps &= letter == '/';
        field.value.text.push(letter);
        field.pattern.push(letter);
        field.has_wildcard |= WILDCARDS.contains(&letter);
    }

    fn add(&mut self, value: &Value, quoting: Quoting) {
        match (quoting, self.splitting) {
            (Quoting::Unquoted, Splitting::IntoWords) => self.add_unquoted(value),
            _ => self.add_quoted(value),
        }
    }

    fn add_quoted(&mut self, value: &Value) {
        let field = self.open.get_or_insert_default();
        field.value.append(value);
        wildcard::escape(&value.text, &mut field.pattern);
    }

    fn add_unquoted(&mut self, value: &Value) {
        for (index, text) in value.text.split(BLANKS).enumerate() {
            if index > 0 {
                self.end();
            }
            if text.is_empty() {
                continue;
            }
            let mut piece = value.with_text(text);
            piece.splits = !matches!(piece.gap, Gap::None | Gap::Number);
            let field = self.open.get_or_insert_default();
            field.value.append(&piece);
            field.pattern.push_str(text);
            field.has_wildcard |= text.contains(WILDCARDS);
        }
    }
}

fn add_atoms(walker: &mut Walker, atoms: &[Atom], fields: &mut Fields, state: &mut State, input: &Value) {
    let tilde_position = tilde_position(atoms);
    let mut next = 0;
    while next < atoms.len() && !walker.world.budget.is_spent() {
        let position = next;
        next += 1;
        match atoms[position] {
            Atom::Letter('~')
                if position == tilde_position
                    && let Some((length, folder)) = expand_tilde(walker.world, &atoms[next..], state) =>
            {
                next += length;
                fields.add_quoted(&folder);
            }
            Atom::Letter(letter) => fields.add_letter(letter),
            Atom::Number => fields.add_quoted(&Value::hole(Gap::Number)),
            Atom::Unknown => fields.add_quoted(&Value::unknown()),
            Atom::Piece(piece) => add_piece(walker, piece, fields, state, input),
        }
    }
}

/// A tilde counts at the start, or after the `=` of what looks like an assignment.
fn tilde_position(atoms: &[Atom]) -> usize {
    let start: String = braces::letters(atoms).take(MAX_ASSIGNMENT_PREFIX).collect();
    match start.split_once('=') {
        Some((target, _)) if is_name(target.trim_end_matches('+')) => target.len() + 1,
        _ => 0,
    }
}

/// Given what follows a tilde: how many atoms name the user, and the folder.
fn expand_tilde(world: &World, after: &[Atom], state: &State) -> Option<(usize, Value)> {
    let user: String = braces::letters(after).take_while(|letter| !matches!(letter, '/' | ':')).collect();
    let length = user.chars().count();
    let variable = |name| variables::lookup(world, name, state).first().cloned().unwrap_or_else(Value::unknown);
    let folder = match user.as_str() {
        // zsh expands `~""/x`, and bash does not.
        _ if matches!(after.get(length), Some(Atom::Piece(_))) => Value::unknown(),
        "" => variable("HOME"),
        "+" => variable("PWD"),
        "-" => variable("OLDPWD"),
        _ if user == world::file_name(&world.home) => Value::known(&world.home),
        "root" => Value::known("/root"),
        _ if user.chars().all(|letter| letter.is_alphanumeric() || "._-+".contains(letter)) => Value::unknown(),
        _ => return None,
    };
    Some((length, folder))
}

fn add_piece(walker: &mut Walker, piece: &Piece, fields: &mut Fields, state: &mut State, input: &Value) {
    let (values, quoting) = expand_piece(walker, piece, state, input);
    for (index, value) in values.iter().enumerate() {
        let word_count = match quoting {
            Quoting::Quoted => 0,
            Quoting::Unquoted => value.text.split_whitespace().count(),
        };
        let price = (1 + word_count) * cost::PIECE + cost::of_scanning(&value.text);
        if !walker.world.budget.spend(price) {
            break;
        }
        if index > 0 {
            fields.separate();
        }
        fields.add(value, quoting);
    }
}

/// The values of a piece, and whether they count as quoted.
fn expand_piece(walker: &mut Walker, piece: &Piece, state: &mut State, input: &Value) -> (Vec<Value>, Quoting) {
    let value = match piece {
        Piece::Bare(text) | Piece::Quoted(text) => Value::known(text),
        Piece::Hole => Value::unknown(),
        Piece::Parameter { parameter, quoting } => {
            let values = parameters::expand(walker, parameter, *quoting, state, input);
            let quoting = quoting_of_variable(walker, &values, *quoting);
            return (values, quoting);
        }
        Piece::Command { script, quoting } => return (vec![substitute(walker, script, state, input)], *quoting),
        Piece::Process(script) => {
            // What `>(…)` reads is the command's output, which can come from the command's input.
            let output = walker.run_subshell(script, state, &input.blurred());
            Value { taint: output.taint, ..Value::known(PIPE) }
        }
        Piece::Arithmetic(pieces) => arithmetic::expand_and_calculate(walker, pieces, state, input),
        Piece::Array(words) => blur(&all_words(walker, words, state, input)),
    };
    (vec![value], Quoting::Quoted)
}

/// bash splits an unquoted variable at its blanks, and zsh keeps it whole. The walk follows one of them.
fn quoting_of_variable(walker: &mut Walker, values: &[Value], written: Quoting) -> Quoting {
    let has_blanks = values.iter().any(|value| value.text.contains(BLANKS));
    if written == Quoting::Quoted || !has_blanks {
        return written;
    }
    walker.suppositions.has_split_variable = true;
    if walker.suppositions.supposing == Supposing::Unsplit { Quoting::Quoted } else { Quoting::Unquoted }
}

/// The value of `$(…)`.
fn substitute(walker: &mut Walker, script: &Node, state: &State, input: &Value) -> Value {
    let parts_before = walker.parts.len();
    let output = walker.run_subshell(script, state, &walker.input_left(input));
    let output = walker.suppositions.output_of(&walker.parts[parts_before..], output);
    let trimmed = output.with_text(output.text.trim_end_matches('\n'));
    Value { splits: false, ..trimmed }
}

fn expand_glob(world: &World, field: Field, state: &State) -> Vec<Value> {
    let Field { mut value, pattern, has_wildcard } = field;
    if !has_wildcard || !wildcard::is_pattern(&pattern) {
        return vec![value];
    }
    value.sweeps = SWEEPING_GLOBS.contains(&world::file_name(&pattern));
    let cwd = if pattern.starts_with('/') { Some("/") } else { state.cwd.as_deref() };
    let can_be_matched = !pattern.contains(HOLE) && pattern.len() <= world::MAX_PATH;
    let matches = match cwd {
        Some(cwd) if can_be_matched => world.glob(cwd, &pattern),
        // The matches cannot be seen, and one may be a link to a secret or look like a flag.
        _ if value.gap == Gap::None => {
            let written = Some(value.text.as_str().into());
            return vec![Value { splits: true, written, ..value.blurred() }];
        }
        _ => Vec::new(),
    };
    world.budget.spend(matches.len() * cost::PIECE);
    if matches.is_empty() {
        return vec![Value { splits: true, ..value }];
    }
    matches.iter().map(|path| value.with_text(path)).collect()
}
