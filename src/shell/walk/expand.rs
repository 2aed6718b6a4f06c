//! Expands a word as the shell would: braces, `~`, variables, substitutions, splitting and globs.

use super::Walker;
use super::braces::{self, Atom};
use super::state::State;
use super::suppositions::Supposing;
use crate::shell::budget::cost;
use crate::shell::commands::PIPE;
use crate::shell::syntax::{Piece, Word, is_name};
use crate::shell::value::{Gap, HOLE, Value};
use crate::shell::{wildcard, world};

#[derive(Default)]
struct Field {
    value: Value,
    /// The text with its quoted characters escaped.
    pattern: String,
    globs: bool,
}

#[derive(Default)]
struct Fields {
    done: Vec<Field>,
    open: Option<Field>,
}

impl Fields {
    fn end(&mut self) {
        self.done.extend(self.open.take());
    }

    fn add_letter(&mut self, letter: char) {
        let field = self.open.get_or_insert_default();
        field.value.sweeps &= letter == '/';
        field.value.text.push(letter);
        field.pattern.push(letter);
        field.globs |= matches!(letter, '*' | '?' | '[');
    }

    fn add_quoted(&mut self, value: &Value) {
        let field = self.open.get_or_insert_default();
        field.value.append(value);
        wildcard::escape(&value.text, &mut field.pattern);
    }

    fn add_unquoted(&mut self, value: &Value) {
        for (index, text) in value.text.split([' ', '\t', '\n']).enumerate() {
            if index > 0 {
                self.end();
            }
            if !text.is_empty() {
                let field = self.open.get_or_insert_default();
                let piece = value.with_text(text);
                field.value.append(&Value { splits: !matches!(piece.gap, Gap::None | Gap::Number), ..piece });
                field.pattern.push_str(text);
                field.globs |= text.contains(['*', '?', '[']);
            }
        }
    }
}

impl Walker<'_> {
    pub fn expand(&mut self, word: &Word, state: &mut State, input: &Value) -> Vec<Value> {
        self.world.budget.spend(cost::WORD + word.written.len() / 8);
        let mut fields = Fields::default();
        for atoms in braces::expand(braces::atoms(&word.pieces), self.world.budget) {
            self.add_atoms(&atoms, &mut fields, true, state, input);
            fields.end();
        }
        let mut values = Vec::new();
        for field in fields.done {
            self.glob(field, state, &mut values);
        }
        for value in values.iter_mut().filter(|value| value.gap != Gap::None) {
            self.world.budget.spend(word.written.len() / 8);
            value.written = Some(word.written.as_str().into());
        }
        values
    }

    /// Expands to one value, as in an assignment or a heredoc.
    pub fn joined(&mut self, pieces: &[Piece], state: &mut State, input: &Value) -> Value {
        let (mut fields, atoms) = (Fields::default(), braces::atoms(pieces));
        self.world.budget.spend(atoms.len());
        self.add_atoms(&atoms, &mut fields, false, state, input);
        Value { splits: false, ..fields.open.unwrap_or_default().value }
    }

    fn add_atoms(&mut self, atoms: &[Atom], fields: &mut Fields, splitting: bool, state: &mut State, input: &Value) {
        // A tilde counts at the start, and after the `=` of what looks like an assignment.
        let start: String = braces::letters(atoms).take(64).collect();
        let tilde_at = start
            .split_once('=')
            .filter(|(name, _)| is_name(name.trim_end_matches('+')))
            .map_or(0, |(name, _)| name.len() + 1);
        let mut at = 0;
        while let Some(atom) = atoms.get(at).filter(|_| !self.world.budget.is_spent()) {
            at += 1;
            match atom {
                Atom::Letter('~')
                    if at == tilde_at + 1
                        && let Some((length, folder)) = self.tilde(&atoms[at..], state) =>
                {
                    at += length;
                    fields.add_quoted(&folder);
                }
                Atom::Letter(letter) => fields.add_letter(*letter),
                Atom::Number => fields.add_quoted(&Value::hole(Gap::Number)),
                Atom::Unknown => fields.add_quoted(&Value::unknown()),
                Atom::Piece(piece) => {
                    let (values, quoted) = self.piece(piece, state, input);
                    for (index, value) in values.iter().enumerate() {
                        let words = if quoted { 0 } else { value.text.split_whitespace().count() };
                        if !self.world.budget.spend((1 + words) * cost::WORD / 4 + value.text.len() / 4) {
                            break;
                        }
                        match (index, splitting) {
                            (0, _) => {}
                            (_, true) => fields.end(),
                            (_, false) => fields.add_letter(' '),
                        }
                        if quoted || !splitting { fields.add_quoted(value) } else { fields.add_unquoted(value) }
                    }
                }
            }
        }
    }

    /// How many atoms name the user, and the folder.
    fn tilde(&self, after: &[Atom], state: &State) -> Option<(usize, Value)> {
        let user: String = braces::letters(after).take_while(|letter| !matches!(letter, '/' | ':')).collect();
        let length = user.chars().count();
        let variable = |name| self.lookup(name, state).first().cloned().unwrap_or_else(Value::unknown);
        let folder = match user.as_str() {
            // zsh expands `~""/x`, and bash does not.
            _ if matches!(after.get(length), Some(Atom::Piece(_))) => Value::unknown(),
            "" => variable("HOME"),
            "+" => variable("PWD"),
            "-" => variable("OLDPWD"),
            _ if user == world::file_name(&self.world.home) => Value::known(&self.world.home),
            "root" => Value::known("/root"),
            _ if user.chars().all(|letter| letter.is_alphanumeric() || "._-+".contains(letter)) => Value::unknown(),
            _ => return None,
        };
        Some((length, folder))
    }

    /// The values of a piece, and whether it is quoted.
    fn piece(&mut self, piece: &Piece, state: &mut State, input: &Value) -> (Vec<Value>, bool) {
        let value = match piece {
            Piece::Bare(text) | Piece::Quoted(text) => Value::known(text),
            Piece::Hole => Value::unknown(),
            Piece::Parameter { parameter, quoted } => {
                let values = self.parameter(parameter, *quoted, state, input);
                let has_blanks = values.iter().any(|value| value.text.contains([' ', '\t', '\n']));
                self.has_split_variable |= has_blanks && !quoted;
                return (values, *quoted || has_blanks && self.supposing == Supposing::Unsplit);
            }
            Piece::Command { script, quoted } => {
                let mark = self.parts.len();
                let output = self.subshell(script, state, &super::leftover(input));
                let output = self.suppose_output(output, mark);
                return (
                    vec![Value { splits: false, ..output.with_text(output.text.trim_end_matches('\n')) }],
                    *quoted,
                );
            }
            // What `>(…)` reads is the command's output, which can come from the command's input.
            Piece::Process(script) => {
                Value { taint: self.subshell(script, state, &input.blurred()).taint, ..Value::known(PIPE) }
            }
            Piece::Arithmetic(pieces) => self.arithmetic(pieces, state, input),
            Piece::Array(words) => {
                let elements: Vec<_> = words.iter().flat_map(|word| self.expand(word, state, input)).collect();
                super::state::blur(&elements)
            }
        };
        (vec![value], true)
    }

    fn glob(&self, Field { mut value, pattern, globs }: Field, state: &State, values: &mut Vec<Value>) {
        if !globs || !wildcard::is_pattern(&pattern) {
            return values.push(value);
        }
        let last = world::file_name(&pattern);
        value.sweeps = matches!(last, "*" | "**" | ".*" | "*.*" | "?*" | ".[!.]*" | ".[^.]*" | ".??*" | "..?*");
        let cwd = if pattern.starts_with('/') { Some("/") } else { state.cwd.as_deref() };
        let matches = match cwd {
            Some(cwd) if !pattern.contains(HOLE) && pattern.len() <= world::MAX_PATH => self.world.glob(cwd, &pattern),
            // The matches cannot be seen, and one may be a link to a secret or look like a flag.
            _ if value.gap == Gap::None => {
                return values.push(Value {
                    splits: true,
                    written: Some(value.text.as_str().into()),
                    ..value.blurred()
                });
            }
            _ => Vec::new(),
        };
        self.world.budget.spend(matches.len() * cost::WORD / 4);
        if matches.is_empty() {
            values.push(Value { splits: true, ..value });
        } else {
            values.extend(matches.iter().map(|path| value.with_text(path)));
        }
    }
}
