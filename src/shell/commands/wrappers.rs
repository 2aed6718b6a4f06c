//! Finds the commands that a program runs for its caller: `timeout`, `env`, `sh -c` and their like.

use std::rc::Rc;

use super::{Access, CommandAnalyser, PIPE, changes, embedded, find, listings, xargs};
use crate::call::Class;
use crate::shell::Guard;
use crate::shell::programs::vocabulary::{Role, Trait};
use crate::shell::scripts::ENVIRONMENT;
use crate::shell::syntax::is_name;
use crate::shell::value::{HOLE, Value};

/// The keys that reach cube's overlay or its prefix, as tmux and screen write them.
const CUBE_KEYS: [&str; 9] = ["c-q", "^q", "\\021", "\x11", "c-space", "c-@", "c-\\", "^\\", "0x11"];
/// A word that would grow by more than this when its placeholders are filled in counts as unknown.
const MAX_FILLED_BYTES: usize = 1 << 16;
/// fd's placeholders for a part of each path.
const PARTS_OF_PATH: [&str; 4] = ["{/}", "{//}", "{.}", "{/.}"];

/// Something that a command runs in its turn.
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
    Glimpsed { line: String, input: Value, folder: Option<Rc<str>>, guards: &'static [Guard] },
}

/// What runs a script.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Interpreter {
    Shell,
    Other,
}

/// The words with each placeholder, such as `{}`, filled in.
pub fn fill(words: &[Value], placeholder: &str, item: &Value) -> Vec<Value> {
    words.iter().map(|word| fill_word(word, placeholder, item)).collect()
}

pub fn fill_word(word: &Value, placeholder: &str, item: &Value) -> Value {
    if placeholder.is_empty() || !word.text.contains(placeholder) {
        return word.clone();
    }
    if word.text.matches(placeholder).count() * item.text.len() > MAX_FILLED_BYTES {
        return item.blurred();
    }
    let mut pieces = word.text.split(placeholder).map(|piece| word.with_text(piece));
    let mut filled = pieces.next().unwrap_or_default();
    for piece in pieces {
        filled.append(item);
        filled.append(&piece);
    }
    filled.written = Some(word.shown().into());
    filled
}

/// Follows the words that an operand has taken as a command or a script, or else what the program reads as one.
pub fn follow(command: &mut CommandAnalyser) {
    let Some((role, words)) = command.call.rest else {
        follow_input(command);
        return;
    };
    match role {
        Role::Find => find::analyse(command, words),
        Role::Xargs => xargs::analyse(command, words),
        Role::Each => run_on_listed(command, words),
        Role::Shell if let Some((code, arguments)) = words.split_first() => command.run_shell(code, arguments),
        Role::Script => run_script(command, words, Interpreter::Other),
        Role::ShellScript => run_script(command, words, Interpreter::Shell),
        Role::Joined if !words.is_empty() => command.run_shell(&Value::spaced(words), &[]),
        Role::Command => run_command(command, words),
        _ => {}
    }
}

fn follow_input(command: &mut CommandAnalyser) {
    let call = command.call;
    let has_sql_flag = call.spec().flags.list.iter().any(|flag| flag.values == [Role::Sql]);
    if call.has_role(Role::Database) || has_sql_flag {
        embedded::scan_sql_input(command);
    } else if call.has(Trait::Alters) && command.outcome.inner.is_empty() {
        run_script(command, &[], Interpreter::Shell);
    }
}

fn run_command(command: &mut CommandAnalyser, words: &[Value]) {
    let call = command.call;
    let assignments =
        if call.has(Trait::Assigns) { words.iter().take_while(|word| is_assignment(word)).count() } else { 0 };
    let (environment, words) = words.split_at(assignments);
    let has_odd_name = |word: &&Value| !is_name(word.text.split('=').next().unwrap_or_default());
    if let Some(odd) = environment.iter().find(has_odd_name) {
        command.refuse(odd);
    }
    if !words.is_empty() {
        command.outcome.inner.push(Inner::Command {
            environment: environment.to_vec(),
            words: words.to_vec(),
            folder: command.step.cwd.clone(),
            input: command.input.clone(),
        });
    } else if call.has(Trait::Alters) {
        // `sudo -s` is a shell.
        command.step.part.raise(Class::Exec, format!("`{}` runs without a command", command.name));
        if !only_minds_password(command) {
            run_script(command, &[], Interpreter::Shell);
        }
    } else if call.has(Trait::Assigns) && command.outcome.inner.is_empty() {
        // Without a command, `env` prints every variable.
        command.step.part.trip(Guard::Secrets, ENVIRONMENT);
    }
}

/// `sudo -v` and its like start no shell, and leave the input to the next command.
fn only_minds_password(command: &CommandAnalyser) -> bool {
    // A flag that is not listed may be a shortened `--login`.
    let may_ask_for_shell = command.call.has_flag(&["s", "i", "shell", "login"]) || command.call.has_unlisted_flag();
    command.name == "sudo" && command.call.has_flag(&["v", "l", "k", "K"]) && !may_ask_for_shell
}

/// Whether `env` takes the word for a change to the environment: `NAME=value`, or `-`, which empties it.
fn is_assignment(word: &Value) -> bool {
    let has_known_name = word.text.split_once('=').is_some_and(|(name, _)| !name.contains(HOLE));
    word.is("-") || (has_known_name && !word.splits)
}

/// Follows an interpreter's script and its arguments. Without a script it runs its input.
fn run_script(command: &mut CommandAnalyser, words: &[Value], interpreter: Interpreter) {
    let input = command.input;
    let is_shell = interpreter == Interpreter::Shell;
    let has_inline_code = command.call.has_role(Role::Code) || command.call.has_role(Role::Shell);
    if !has_inline_code {
        match script_file(command, words, interpreter) {
            None if is_shell && !input.is("") => {
                let mut arguments = vec![Value::known(command.name)];
                arguments.extend_from_slice(words);
                command.run_shell(input, &arguments);
                return;
            }
            None => embedded::check_code(command, input),
            Some(script) if script.is(PIPE) => embedded::check_code(command, &script.blurred()),
            Some(script) if is_shell => command.step.run_file(script),
            Some(_) => {}
        }
    }
    command.runs_code();
    for (index, word) in words.iter().enumerate() {
        let is_script = index == 0 && !has_inline_code;
        if is_script {
            command.step.mention(word, Access::OnlyReads);
        } else {
            command.step.mention(word, Access::MayChange);
            changes::back_up(command.step, command.call, word);
        }
    }
}

/// The word that names the script. `None` if the script comes from the input.
fn script_file<'v>(command: &CommandAnalyser, words: &'v [Value], interpreter: Interpreter) -> Option<&'v Value> {
    let first = words.first()?;
    let names_input = matches!(first.text.as_str(), "-" | "/dev/stdin" | "/dev/fd/0");
    let is_only_an_argument = match interpreter {
        Interpreter::Shell => command.call.has_flag(&["s"]),
        // This is so in `php -- --quiet`.
        Interpreter::Other => first.text.starts_with("--"),
    };
    if names_input || is_only_an_argument { None } else { Some(first) }
}

/// Checks whether keys that are typed into a terminal, as by tmux, could drive cube.
pub fn check_keys(command: &mut CommandAnalyser, keys: &Value) {
    let text = keys.text.to_lowercase();
    let presses = |key: &&str| {
        // The name of a key stands alone, while text may follow a control character.
        let is_key_name = key.starts_with(['c', '0']);
        if is_key_name { text == *key } else { text.starts_with(key) }
    };
    let targets_cube = text.split([':', '.']).next() == Some("cube");
    if CUBE_KEYS.iter().any(presses) || targets_cube {
        command.step.part.trip(Guard::DriveCube, format!("through {}", command.name));
    } else if let Some(line) = keys.literal()
        && line.contains("cube")
    {
        check_for_cube(command, line.to_owned(), Value::default());
    }
}

fn check_for_cube(command: &mut CommandAnalyser, line: String, input: Value) {
    let folder = command.step.cwd.clone();
    command.outcome.inner.push(Inner::Glimpsed { line, input, folder, guards: &[Guard::DriveCube] });
}

/// The cube on the other host, which may be this one, cannot tell that an agent has logged in.
pub fn check_login(command: &mut CommandAnalyser) {
    let call = command.call;
    if !call.has_role(Role::Login) {
        return;
    }
    let spelt = |value: &Value| value.text.replace(HOLE, "$unknown");
    let remote = call.values(Role::Login).skip(1).map(spelt).collect::<Vec<_>>().join(" ");
    // Without a command, the login shell may run the input. A `RemoteCommand` does not rule that out, since ssh may
    // ignore it, and it may start a shell.
    let mut lines = vec![if remote.is_empty() { "sh".to_owned() } else { remote }];
    for (_, value) in &call.arguments {
        if let Some((name, line)) = spelt(value).split_once(['=', ' '])
            && name.eq_ignore_ascii_case("RemoteCommand")
        {
            lines.push(line.trim_start_matches(['=', ' ']).to_owned());
        }
    }
    let input = Value::known(spelt(command.input));
    for line in lines {
        check_for_cube(command, line, input.clone());
    }
}

/// Follows fd's `--exec`. What comes after a `;` is fd's own again.
fn run_on_listed(command: &mut CommandAnalyser, words: &[Value]) {
    let mut files = listings::listed_files(command).unwrap_or_else(Value::unknown);
    files.splits = true;
    let mut template: Vec<_> = words.iter().take_while(|word| !word.is(";")).cloned().collect();
    if let Some(after_end) = words.get(template.len() + 1) {
        command.refuse(after_end);
    }
    for placeholder in PARTS_OF_PATH {
        template = fill(&template, placeholder, &Value::unknown());
    }
    let has_placeholder = words.iter().any(|word| word.text.contains('{'));
    if !has_placeholder {
        template.push(Value::known("{}"));
    }
    let folder = command.step.cwd.clone();
    command.run_for_each(fill(&template, "{}", &files), folder);
}
