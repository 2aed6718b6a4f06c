//! The builtins that change the shell itself: its folder, its options, and what it runs next.

use super::Walker;
use super::command::Command;
use super::state::{Flow, State, blur};
use crate::call::Class;
use crate::shell::commands::{PIPE, plain_name};
use crate::shell::scripts::ENVIRONMENT;
use crate::shell::value::{Gap, Value};
use crate::shell::{Guard, world};

impl Walker<'_> {
    /// `None` if the command is not such a builtin.
    pub fn builtin(&mut self, command: Command, state: &State) -> Option<Flow> {
        let arguments = &command.words[1..];
        Some(match command.words[0].text.as_str() {
            "cd" | "pushd" | "popd" => self.change_folder(command, state),
            "export" | "declare" | "typeset" | "local" | "readonly" => self.declare(command, state),
            "unset" => self.unset(command, state),
            "read" | "mapfile" | "readarray" => self.read(command, state),
            "set" => self.set(command, state),
            "command" | "builtin" | "exec" => self.pass_on(command, state),
            "source" | "." => self.source(command, state),
            "eval" => {
                self.plain_part(command, state, None);
                let code = Value::spaced(arguments.iter().skip_while(|word| word.is("--")));
                self.evaluate(&code, command.text, state.clone(), command.input)
            }
            ":" => {
                self.plain_part(command, &State::default(), None);
                Flow::silent(state.clone())
            }
            "trap" => {
                // It runs later, in a state that is not known.
                self.plain_part(command, state, (!arguments.is_empty()).then_some("sets code to run later"));
                if let Some(code) =
                    arguments.iter().find(|word| !word.text.starts_with('-')).filter(|_| arguments.len() > 1)
                {
                    self.evaluate(code, command.text, state.clone(), command.input);
                }
                Flow::silent(state.clone())
            }
            "let" => {
                let mut state = state.clone();
                arguments.iter().for_each(|expression| self.calculate(expression, &mut state));
                Flow::silent(state)
            }
            "shift" => {
                let (mut state, old) = (state.clone(), self.lookup("@", state));
                let is_exact = arguments.is_empty() && old.first().is_some_and(|first| !first.splits);
                state.set("@", if is_exact { old[1..].to_vec() } else { vec![Value { splits: true, ..blur(&old) }] });
                self.leave(command, &state);
                Flow::silent(state)
            }
            "exit" => {
                self.leave(command, state);
                // With a bad argument the shell goes on.
                let is_sure = arguments.len() <= 1
                    && arguments.iter().all(|code| code.with_numbers().is_some_and(|code| code.parse::<u8>().is_ok()));
                if is_sure { Flow::default() } else { Flow::silent(state.clone()) }
            }
            "break" | "continue" | "return" => {
                self.leave(command, state);
                self.jumped.push(state.clone());
                Flow::silent(state.clone())
            }
            "printf" => self.printf(command, state.clone()),
            name if matches!(plain_name(name), "test" | "[") => self.test(command, state),
            _ => return None,
        })
    }

    pub fn plain_part(&mut self, command: Command, state: &State, danger: Option<&str>) {
        let mut part = self.step(command, state).part;
        danger.into_iter().for_each(|why| part.raise(Class::Exec, why));
        self.finish(part, state, true);
    }

    /// zsh evaluates the argument of `exit` and its like as arithmetic.
    fn leave(&mut self, command: Command, state: &State) {
        command.words[1..].iter().for_each(|count| self.calculate(count, &mut state.clone()));
        self.plain_part(command, &State { alterations: Vec::new(), ..state.clone() }, None);
    }

    fn change_folder(&mut self, command: Command, before: &State) -> Flow {
        let step = self.step(command, before);
        let builtin = command.words[0].text.as_str();
        let is_flag = |word: &&Value| matches!(word.text.as_str(), "-L" | "-P" | "--");
        let (flags, operands) = command.words[1..].split_at(command.words[1..].iter().take_while(is_flag).count());
        let mut state = before.clone();
        let target = match (builtin, operands) {
            ("popd", []) => state.pushed.pop().flatten().map(|folder| folder.to_string()),
            ("cd", []) => self.lookup("HOME", before).first().and_then(|home| step.absolute(home)),
            ("cd", [dash]) if dash.is("-") => before.previous.as_deref().map(str::to_owned),
            ("cd" | "pushd", [folder]) if !folder.text.starts_with(['-', '+']) => step.absolute(folder),
            _ => {
                state.pushed.clear();
                None
            }
        };
        let target = target.map(|path| {
            let logical = world::tidy(&path);
            // The shell tries `..` by its text first, and then through the links.
            let is_physical =
                flags.iter().any(|flag| flag.is("-P")) || path.contains("..") && !self.world.is_folder(&logical);
            if is_physical { self.world.place(&path).real } else { logical }
        });
        let is_sure = target.as_deref().is_some_and(|folder| self.world.is_folder(folder) || self.world.is_imagined());
        if builtin == "pushd" {
            state.pushed.push(before.cwd.clone());
        }
        (state.previous, state.cwd) =
            (before.cwd.clone(), target.filter(|path| path.len() <= world::MAX_PATH).map(Into::into));
        let is_silent = builtin == "cd" && !operands.iter().any(|folder| folder.is("-"));
        self.finish(step.part, &State::default(), true);
        Flow {
            succeeded: vec![state],
            failed: if is_sure { Vec::new() } else { vec![before.clone()] },
            output: if is_silent { Value::default() } else { Value::unknown() },
        }
    }

    fn set(&mut self, command: Command, before: &State) -> Flow {
        let (mut part, mut state) = (self.step(command, before).part, before.clone());
        let mut words = command.words[1..].iter();
        if command.words.len() == 1 {
            part.trip(Guard::Secrets, ENVIRONMENT);
        }
        while let Some(word) = words.next() {
            let Some(letters) = word.text.strip_prefix(['-', '+']).filter(|_| !word.is("--")) else {
                state.set(
                    "@",
                    [word].into_iter().filter(|word| !word.is("--")).chain(words).cloned().collect::<Vec<_>>(),
                );
                if word.is_open() {
                    part.raise(Class::Exec, format!("{} could turn out to be any option", word.shown()));
                }
                break;
            };
            let option = if letters.ends_with('o') { words.next().map_or("", |option| &option.text) } else { "" };
            self.tracing |= letters.contains('x') || option == "xtrace";
            if letters.contains('u') || option == "nounset" {
                state.stops_at_unset = word.text.starts_with('-');
            }
            let is_known = matches!(
                option,
                "" | "pipefail" | "errexit" | "nounset" | "xtrace" | "verbose" | "errtrace" | "noclobber"
            );
            if !is_known
                || letters.is_empty()
                || !letters.trim_end_matches('o').chars().all(|letter| "euxvEC".contains(letter))
            {
                part.raise(Class::Exec, "the option changes how later commands are read");
            }
        }
        self.finish(part, &State::default(), true);
        Flow::either(vec![state], Value::unknown())
    }

    /// `command`, `builtin` and `exec`, which run the rest of their words in this shell.
    fn pass_on(&mut self, command: Command, state: &State) -> Flow {
        let (flags, words) = command.words[1..]
            .split_at(command.words[1..].iter().take_while(|word| word.text.starts_with('-')).count());
        if command.words[0].is("command") && flags.iter().any(|flag| matches!(flag.text.as_str(), "-v" | "-V" | "-pv"))
        {
            self.plain_part(command, state, None);
            let found = match words {
                [name] if name.gap == Gap::None && !name.text.contains('/') && flags[0].is("-v") => {
                    Value::hole(Gap::Program(name.text.as_str().into()))
                }
                _ => Value::unknown(),
            };
            return Flow::either(vec![state.clone()], found);
        }
        // A bare `exec` keeps its redirects for all later commands.
        let is_odd = words.is_empty() && !command.input.is("")
            || flags.iter().any(|flag| !matches!(flag.text.as_str(), "-p" | "--"));
        if is_odd || words.is_empty() {
            self.plain_part(command, state, is_odd.then_some("changes how commands are run"));
        }
        let words = &words[usize::from(flags.last().is_some_and(|flag| flag.is("-a"))).min(words.len())..];
        if words.is_empty() {
            Flow::silent(state.clone())
        } else {
            self.invoke(Command { words, ..command }, state.clone(), false)
        }
    }

    fn source(&mut self, command: Command, state: &State) -> Flow {
        let mut step = self.step(command, state);
        step.part.raise(Class::Exec, "runs a file of commands in this shell");
        command.words[1..].iter().for_each(|word| step.mention(word, false));
        command.words.get(1).into_iter().for_each(|file| step.run_file(file));
        self.finish(step.part, state, true);
        match command.words.get(1) {
            Some(file) if file.is(PIPE) => self.evaluate(&file.blurred(), command.text, state.clone(), command.input),
            Some(file) if file.is("/dev/stdin") || file.is("/dev/fd/0") => {
                self.evaluate(command.input, command.text, state.clone(), &Value::unknown())
            }
            _ => Flow::either(vec![state.clone()], Value::unknown()),
        }
    }
}
