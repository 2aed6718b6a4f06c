//! The values of `$name` and `${…}`.

use std::rc::Rc;

use super::Walker;
use super::state::{State, blur};
use super::suppositions::Supposing;
use crate::call::Class;
use crate::shell::syntax::{Parameter, Piece, ZshSuffix};
use crate::shell::value::{Gap, Value};
use crate::shell::world::{self, LISTS};
use crate::shell::{Guard, wildcard};

/// Trimming tries every cut, so it is done only for short values.
const MAX_TRIMMED: usize = 512;

impl Walker<'_> {
    /// The elements of a variable.
    pub fn lookup(&self, name: &str, state: &State) -> Rc<[Value]> {
        if let Some(values) = state.variables.get(name) {
            return values.clone();
        }
        let folder = |folder: &Option<Rc<str>>| folder.as_deref().map_or_else(Value::unknown, Value::known);
        Rc::new([match name {
            "HOME" => Value::known(&self.world.home),
            "PWD" => folder(&state.cwd),
            "OLDPWD" => folder(&state.previous),
            "CUBE_SOCKET" => Value::known(world::text_of(&self.world.context.paths.socket)),
            "?" | "$" | "!" | "#" | "RANDOM" | "SECONDS" | "LINENO" | "UID" | "EUID" | "PPID" | "BASHPID" => {
                Value::hole(Gap::Number)
            }
            "USER" | "LOGNAME" | "HOSTNAME" => Value::hole(Gap::Name),
            "SHELL" => Value::hole(Gap::Program("sh".into())),
            // Claude Code sets this for its hooks, and so some people set it for its shell.
            "CLAUDE_PROJECT_DIR" => {
                Value { fallback: Some(world::text_of(self.world.context.project).into()), ..Value::unknown() }
            }
            "@" => blur(&[]),
            _ => Value::unknown(),
        }])
    }

    pub fn check_secret_variable(&mut self, name: &str, state: &State) {
        // Once the command line has set it, it holds only what the command line shows.
        let is_own = state.variables.get(name).is_some_and(|values| {
            values.iter().all(|value| !value.is_open()) || name.bytes().any(|byte| byte.is_ascii_lowercase())
        });
        if !is_own && LISTS.is_secret_variable(name) {
            self.note(&format!("${name}"), |part| part.trip(Guard::Secrets, name));
        }
    }

    pub fn parameter(&mut self, parameter: &Parameter, quoted: bool, state: &mut State, input: &Value) -> Vec<Value> {
        let Parameter { prefix, name, operator, operand, .. } = parameter;
        let only_presence = self.testing_presence && !self.tracing || operator.ends_with('+') || *prefix == Some('#');
        if !only_presence {
            self.check_secret_variable(name, state);
        }
        // `rm${IFS}-rf` is read as bash would read it, for the guards' sake.
        if name == "IFS"
            && !quoted
            && operator.is_empty()
            && prefix.is_none()
            && parameter.subscript.is_none()
            && !state.variables.contains_key("IFS")
        {
            self.note("$IFS", |part| part.raise(Class::Exec, "it hides where words end"));
            return vec![Value::known(" ")];
        }
        self.suppose_variable(parameter, state);
        let (values, is_all) = self.selected(parameter, quoted, state, input);
        if parameter.zsh_suffix == ZshSuffix::Evaluates {
            let why = "zsh takes the text after this variable for arithmetic, which can run a command";
            self.note(&format!("${name}"), |part| part.raise(Class::Exec, why));
        }
        if parameter.zsh_suffix != ZshSuffix::None {
            return vec![blur(&values)];
        }
        let operand = match *operator {
            ":" => self.arithmetic(operand, state, input),
            _ => self.joined(operand, state, input),
        };
        let mut unknown = blur(&[values.as_slice(), std::slice::from_ref(&operand)].concat());
        unknown.splits = is_all;
        if *prefix == Some('!') && !is_all
            || *operator == "@" && !matches!(operand.text.as_str(), "Q" | "U" | "u" | "L")
        {
            let why = "an indirect expansion can show any variable, and run code";
            self.note(&format!("${{{}{name}{operator}…}}", prefix.map(String::from).unwrap_or_default()), |part| {
                part.raise(Class::Exec, why)
            });
        }
        let fallback: Option<Rc<str>> = match (*operator, values.as_slice()) {
            (":-" | "-" | ":=" | "=", [value])
                if value.is_hole() && prefix.is_none() && !state.variables.contains_key(name.as_str()) =>
            {
                let text = operand.by_default().unwrap_or_else(|| operand.clone());
                text.literal().filter(|text| !text.is_empty() && text.len() <= world::MAX_PATH).map(Into::into)
            }
            _ => None,
        };
        unknown.fallback.clone_from(&fallback);
        if operator.ends_with('=') {
            self.assign(name, vec![unknown.clone()], state);
        }
        let is_filled = values.first().is_some_and(|value| value.text.contains(|letter| letter != '\0'));
        let is_empty = values.first().is_none_or(|value| value.is("")) && operator.starts_with(':');
        // Quotes inside the operand hold even if the whole is not quoted.
        let is_plain = quoted || !operand.text.contains([' ', '\t', '\n', '*', '?', '[']);
        match (*prefix, *operator) {
            (Some('#'), _) => vec![Value::hole(Gap::Number)],
            (Some(_), _) => vec![unknown],
            (_, "") => values,
            (_, ":?" | "?") if is_filled => values,
            (_, "-" | "=") if self.supposing == Supposing::Empty && values.iter().all(|value| value.is("")) => {
                vec![operand]
            }
            (_, ":-" | "-" | ":=" | "=") if is_filled => values,
            (_, ":-" | ":=") if is_empty && is_plain => vec![operand],
            (_, ":-") if let [value] = values.as_slice() => {
                vec![Value { splits: is_all, fallback, ..value.clone().or(&operand) }]
            }
            (_, ":+" | "+") if is_filled && is_plain => vec![operand],
            (_, "#" | "##" | "%" | "%%") if is_bare_or_literal(&parameter.operand, &operand) => {
                let trimmed = |value: &Value| self.trim(value, operator, operand.literal()?);
                values.iter().map(trimmed).collect::<Option<_>>().unwrap_or_else(|| vec![unknown])
            }
            _ => vec![unknown],
        }
    }

    /// The elements that a name and its subscript pick, and whether that is all of an array.
    fn selected(
        &mut self,
        parameter: &Parameter,
        quoted: bool,
        state: &mut State,
        input: &Value,
    ) -> (Vec<Value>, bool) {
        let name = parameter.name.as_str();
        let position = name.parse::<usize>().ok().filter(|position| *position > 0);
        let values = self.lookup(if position.is_some() || name == "*" { "@" } else { name }, state);
        self.world.budget.spend(values.iter().map(|value| 4 + value.text.len() / 8).sum());
        let subscript = match parameter.subscript.as_deref() {
            Some([Piece::Quoted(all)]) if all == "@" || all == "*" => all,
            Some(index) => {
                self.arithmetic(index, state, input);
                return (vec![blur(&values).blurred()], false);
            }
            None => name,
        };
        let one = |value: Value| (vec![Value { splits: false, ..value }], false);
        match (subscript, position) {
            ("*", _) if quoted => one(blur(&values)),
            // An unknown value may be a whole array.
            ("@" | "*", _) => (
                values.iter().map(|value| Value { splits: value.splits || value.is_open(), ..value.clone() }).collect(),
                true,
            ),
            (_, Some(position)) => match values.iter().take(position).position(|value| value.splits) {
                Some(index) if index + 1 == values.len() => one(values[index].clone()),
                Some(_) => one(blur(&values)),
                None => one(values.get(position - 1).cloned().unwrap_or_default()),
            },
            // zsh takes `$name` for the whole array, and bash for its first element.
            _ if values.len() > 1 => (vec![blur(&values)], false),
            _ => one(values.first().cloned().unwrap_or_default()),
        }
    }

    fn trim(&self, value: &Value, operator: &str, pattern: &str) -> Option<Value> {
        let text = value.literal().filter(|text| text.len() <= MAX_TRIMMED && !wildcard::is_pattern(text))?;
        self.world.budget.spend(text.len() * text.len() * pattern.len() / 32).then_some(())?;
        let mut cuts: Vec<_> =
            (0..=text.len()).filter(|cut| text.is_char_boundary(*cut)).map(|cut| text.split_at(cut)).collect();
        if matches!(operator, "##" | "%") {
            cuts.reverse();
        }
        let kept = |(start, end)| {
            if operator.starts_with('#') {
                wildcard::matches(pattern, start).then_some(end)
            } else {
                wildcard::matches(pattern, end).then_some(start)
            }
        };
        Some(value.with_text(cuts.into_iter().find_map(kept).unwrap_or(text)))
    }
}

/// Whether the operand's text can be taken as the pattern: it has no quoted wildcard, and no bracket or backslash.
fn is_bare_or_literal(pieces: &[Piece], operand: &Value) -> bool {
    !operand.text.contains(['[', '\\', '('])
        && (matches!(pieces, [Piece::Bare(_)]) || !wildcard::is_pattern(&operand.text))
}
