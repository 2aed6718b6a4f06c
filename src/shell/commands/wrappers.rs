//! Finds the commands that a program runs for its caller: `timeout`, `xargs`, `sh -c` and their like.

use std::rc::Rc;

use super::{CommandAnalyser, PIPE};
use crate::call::Class;
use crate::shell::Guard;
use crate::shell::programs::vocabulary::{Role, Trait};
use crate::shell::scripts::ENVIRONMENT;
use crate::shell::syntax::is_name;
use crate::shell::value::{Gap, HOLE, Value};

/// The keys that reach cube's overlay or its prefix, as tmux and screen write them.
const CUBE_KEYS: [&str; 9] = ["c-q", "^q", "\\021", "\x11", "c-space", "c-@", "c-\\", "^\\", "0x11"];

pub enum Inner {
    Command {
        /// Variables that are set for it.
        environment: Vec<Value>,
        words: Vec<Value>,
        folder: Option<Rc<str>>,
        input: Value,
    },
    /// Text for a new shell, with `$0` and the arguments.
    Shell { code: Value, arguments: Vec<Value> },
    /// Text that may or may not reach a shell, as when it is typed into a terminal. Only these guards look at it.
    Glimpsed { line: String, folder: Option<Rc<str>>, guards: &'static [Guard] },
}

/// The words with each placeholder, such as `{}`, filled in.
pub fn fill(words: &[Value], placeholder: &str, item: &Value) -> Vec<Value> {
    let filled = |word: &Value| {
        if placeholder.is_empty() || !word.text.contains(placeholder) {
            return word.clone();
        }
        if word.text.matches(placeholder).count() * item.text.len() > 1 << 16 {
            return item.blurred();
        }
        let mut pieces = word.text.split(placeholder).map(|piece| word.with_text(piece));
        let mut value = pieces.next().unwrap_or_default();
        for piece in pieces {
            value.append(item);
            value.append(&piece);
        }
        Value { written: Some(word.shown().into()), ..value }
    };
    words.iter().map(filled).collect()
}

impl CommandAnalyser<'_, '_> {
    pub fn follow_rest(&mut self) {
        let Some((role, words)) = self.call.rest else {
            if self.call.values(Role::Database).next().is_some()
                || self.call.spec().flags.list.iter().any(|flag| flag.values == [Role::Sql])
            {
                self.read_sql_from_input();
            } else if self.call.has(Trait::Alters) && self.outcome.inner.is_empty() {
                self.run_script(&[], true);
            }
            return;
        };
        match role {
            Role::Find => self.find(words),
            Role::Xargs => self.xargs(words),
            Role::Each => self.run_on_listed(words),
            Role::Shell if !words.is_empty() => self.run_shell(&words[0], &words[1..]),
            Role::Script | Role::ShellScript => self.run_script(words, role == Role::ShellScript),
            Role::Joined if !words.is_empty() => self.run_shell(&Value::spaced(words), &[]),
            Role::Command => self.run_command(words),
            _ => {}
        }
    }

    fn run_command(&mut self, words: &[Value]) {
        let assigns = |word: &&Value| {
            word.is("-") || word.text.split_once('=').is_some_and(|(name, _)| !name.contains(HOLE)) && !word.splits
        };
        let count = if self.call.has(Trait::Assigns) { words.iter().take_while(assigns).count() } else { 0 };
        let (environment, words) = words.split_at(count);
        if let Some(odd) = environment.iter().find(|word| !is_name(word.text.split('=').next().unwrap_or_default())) {
            self.refuse(odd);
        }
        if !words.is_empty() {
            let (environment, words, folder) = (environment.to_vec(), words.to_vec(), self.step.cwd.clone());
            self.outcome.inner.push(Inner::Command { environment, words, folder, input: self.input.clone() });
        } else if self.call.has(Trait::Alters) {
            // `sudo -s` is a shell.
            self.step.part.raise(Class::Exec, format!("`{}` runs without a command", self.name));
            self.run_script(&[], true);
        } else if self.call.has(Trait::Assigns) && self.outcome.inner.is_empty() {
            self.step.part.trip(Guard::Secrets, ENVIRONMENT);
        }
    }

    pub fn run_shell(&mut self, code: &Value, arguments: &[Value]) {
        self.outcome.inner.push(Inner::Shell { code: code.clone(), arguments: arguments.to_vec() });
    }

    /// An interpreter's script and its arguments. Without a script it runs its input.
    fn run_script(&mut self, words: &[Value], is_shell: bool) {
        let is_inline = self.call.items.iter().any(|(role, _)| matches!(role, Role::Code | Role::Shell));
        let from_input = self.call.flag(&["s"]).is_some() && is_shell
            // As in `php -- --quiet`.
            || !is_shell && words.first().is_some_and(|first| first.text.starts_with("--"))
            || words.first().is_none_or(|script| matches!(script.text.as_str(), "-" | "/dev/stdin" | "/dev/fd/0"));
        match words.first() {
            _ if is_inline => {}
            _ if from_input && is_shell && !self.input.is("") => {
                return self.run_shell(self.input, &[&[Value::known(self.name)], words].concat());
            }
            _ if from_input => self.check_code(self.input),
            Some(script) if script.is(PIPE) => self.check_code(&script.blurred()),
            Some(script) if is_shell => self.step.run_file(script),
            _ => {}
        }
        self.runs_code();
        for (index, word) in words.iter().enumerate() {
            self.step.mention(word, index > 0 || is_inline);
            if index > 0 || is_inline {
                self.back_up(word);
            }
        }
    }

    pub fn check_keys(&mut self, keys: &Value) {
        let text = keys.text.to_lowercase();
        let is_key = |key: &&str| text == *key || !key.starts_with(['c', '0']) && text.starts_with(key);
        if CUBE_KEYS.iter().any(is_key) || text.split([':', '.']).next() == Some("cube") {
            self.step.part.trip(Guard::DriveCube, format!("through {}", self.name));
        } else if let Some(line) = keys.literal().filter(|line| line.contains("cube")) {
            let (line, folder) = (line.to_owned(), self.step.cwd.clone());
            self.outcome.inner.push(Inner::Glimpsed { line, folder, guards: &[Guard::DriveCube] });
        }
    }

    /// fd's `--exec`. What follows a `;` is fd's own again.
    fn run_on_listed(&mut self, words: &[Value]) {
        let files = Value { splits: true, ..self.listed_files().unwrap_or_else(Value::unknown) };
        let mut command: Vec<_> = words.iter().take_while(|word| !word.is(";")).cloned().collect();
        if let Some(later) = words.get(command.len() + 1) {
            self.refuse(later);
        }
        for part_of_path in ["{/}", "{//}", "{.}", "{/.}"] {
            command = fill(&command, part_of_path, &Value::unknown());
        }
        if !words.iter().any(|word| word.text.contains('{')) {
            command.push(Value::known("{}"));
        }
        self.run_for_each(fill(&command, "{}", &files), self.step.cwd.clone());
    }

    fn xargs(&mut self, words: &[Value]) {
        let call = self.call;
        let echo = [Value::known("echo")];
        let words = if words.is_empty() { &echo } else { words };
        let placeholder = call.flag(&["I", "i", "J", "replace"]).map(|given| given.map_or("{}", |value| &value.text));
        let batch = call.flag(&["n", "L", "l", "s", "max-args", "max-lines", "max-chars"]);
        let is_plain = call.flag(&["a", "arg-file", "d", "delimiter", "E", "e"]).is_none();
        let text = self
            .input
            .literal()
            .filter(|text| is_plain && !text.contains(['"', '\'', '\\']) && call.flag(&["0", "null"]).is_none());
        let runs: Vec<Vec<Value>> = match (text, placeholder, batch) {
            (Some(text), Some(_), _) if text.lines().count() <= 64 => {
                text.lines().map(|line| vec![self.input.with_text(line.trim_start())]).collect()
            }
            (Some(text), None, None) if text.len() <= 1 << 14 => {
                vec![text.split_whitespace().map(|item| self.input.with_text(item)).collect()]
            }
            (Some(text), None, Some(Some(size)))
                if size.is("1") && call.flag(&["n"]).is_some() && text.len() <= 1 << 10 =>
            {
                text.split_whitespace().map(|item| vec![self.input.with_text(item)]).collect()
            }
            _ => {
                let by_line = call.flag(&["a", "arg-file"]).is_none()
                    && call.flag(&["d", "delimiter"]).flatten().is_none_or(|end| end.is("\\n") || end.is("\n"));
                let keeps = by_line && self.input.is_hole() && self.input.gap != Gap::NumberedLines;
                let item = if keeps { self.input.with_text("\0") } else { self.input.blurred() };
                vec![vec![Value { splits: placeholder.is_none() || call.flag(&["J"]).is_some(), ..item }]]
            }
        };
        // With nothing known to come in, the command is judged all the same.
        let runs = if self.input.text.trim().is_empty() {
            vec![vec![Value { splits: true, ..self.input.blurred() }]]
        } else {
            runs
        };
        for items in runs {
            let words = match (placeholder, items.first()) {
                // A later -n or -L makes GNU xargs append after all.
                (Some(placeholder), Some(item))
                    if batch.is_none_or(|size| size.is_some_and(|size| size.is("1")))
                        && words.iter().any(|word| word.text.contains(placeholder)) =>
                {
                    fill(words, placeholder, item)
                }
                (Some(placeholder), Some(item)) => [fill(words, placeholder, item), items].concat(),
                _ => [words, &items].concat(),
            };
            self.run_for_each(words, self.step.cwd.clone());
        }
    }

    pub fn run_for_each(&mut self, words: Vec<Value>, folder: Option<Rc<str>>) {
        if self.step.world.budget.spend(words.iter().map(|word| 10 + word.text.len()).sum()) {
            // xargs uses its input up, and find passes it on.
            let is_used = self.input.is("") || matches!(self.call.rest, Some((Role::Xargs, _)));
            let input = if is_used { Value::default() } else { self.input.blurred() };
            self.outcome.inner.push(Inner::Command { environment: Vec::new(), words, folder, input });
        }
    }
}
