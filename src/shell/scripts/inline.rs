//! Picks out the plainest ways in which Python, JavaScript, Perl and Ruby delete a tree or run a command.
//!
//! Such code always asks. This only lets the guards see a disaster that it spells out,
//! so whatever is unclear is skipped.

use super::{Brackets, split_delimited};

const REMOVERS: &str = "shutil.rmtree rmtree remove_tree File::Path::rmtree File::Path::remove_tree FileUtils.rm_rf \
    FileUtils.rm_r FileUtils.remove_dir fs.rmSync fs.rmdirSync fs.rm fs.promises.rm rmSync";
const RUNNERS: &str = "os.system os.popen subprocess.run subprocess.call subprocess.check_call subprocess.check_output \
    subprocess.Popen subprocess.getoutput system child_process.execSync child_process.exec execSync";
const HOME: &str = "os.path.expanduser('~') Path.home() pathlib.Path.home() os.environ['HOME'] os.getenv('HOME') \
    os.homedir() process.env.HOME Dir.home ENV['HOME'] $ENV{HOME}";
/// After one of these, home may be a scratch folder, and what looks like code may be inside Perl's or Ruby's quotes.
const OBSCURING: [&str; 10] = ["HOME", "q{", "q(", "q[", "q/", "%Q", "%w", "s/", "s{", "s|"];

/// These can make a command act on a scratch repository or a scratch home.
const REDIRECTING_OPTIONS: [&str; 3] = ["cwd", "env=", "env:"];

/// The shell commands that statements of the code amount to.
pub fn shell_equivalents(code: &str) -> Vec<String> {
    let mut commands = Vec::new();
    for statement in statements(code) {
        if let Some(command) = equivalent(statement) {
            commands.push(command);
        } else if OBSCURING.iter().any(|mark| statement.contains(mark)) {
            break;
        }
    }
    commands
}

/// The statements, up to the point where strings and comments can no longer be told from code.
fn statements(code: &str) -> Vec<&str> {
    let mut found = Vec::new();
    let mut from_statement = code;
    let mut rest = code;
    while let Some(at) = rest.find([';', '\n', '#', '/', '<', '\'', '"', '`']) {
        rest = &rest[at..];
        let is_comment = rest.starts_with('#') || rest.starts_with("//");
        if is_comment || rest.starts_with([';', '\n']) {
            let length = from_statement.len() - rest.len();
            found.push(&from_statement[..length]);
            rest = &rest[1..];
            if is_comment {
                rest = rest.split_once('\n').map_or("", |(_, next_line)| next_line);
            }
            from_statement = rest;
        } else if let Some(after) = after_string_or_operator(rest) {
            rest = after;
        } else {
            return found;
        }
    }
    found.push(from_statement);
    found
}

/// What follows the string, the `/` or the `<` at the start. `None` if its end cannot be told.
fn after_string_or_operator(text: &str) -> Option<&str> {
    let starts_heredoc_or_comment = text.starts_with("<<") || text.starts_with("/*");
    if starts_heredoc_or_comment {
        return None;
    }
    for quotes in ["\"\"\"", "'''"] {
        if let Some(inside) = text.strip_prefix(quotes) {
            let (_, after) = inside.split_once(quotes)?;
            return Some(after);
        }
    }
    if let Some(after) = text.strip_prefix(['/', '<']) {
        return Some(after);
    }
    let quote = text.chars().next()?;
    let (_, after) = split_delimited(&text[1..], quote, Brackets::Plain)?;
    Some(after)
}

fn equivalent(statement: &str) -> Option<String> {
    let statement = without_requires(statement.trim().trim_start_matches("await "));
    let (function, arguments) = statement.split_once(['(', ' '])?;
    let is_unfinished = statement.matches('(').count() > statement.matches(')').count();
    if is_unfinished || REDIRECTING_OPTIONS.iter().any(|option| arguments.contains(option)) {
        return None;
    }
    let arguments = arguments.trim_start_matches([' ', '(']);
    let is_one_of = |functions: &str| functions.split(' ').any(|name| name == function);
    if is_one_of(REMOVERS) {
        removal(arguments)
    } else if is_one_of(RUNNERS) {
        command_run(arguments)
    } else {
        None
    }
}

/// The `rm` command for the arguments of a function that removes a tree.
fn removal(arguments: &str) -> Option<String> {
    let single_quoted = arguments.replace('"', "'");
    let is_home = HOME.split(' ').any(|home| single_quoted.strip_prefix(home).is_some_and(ends_argument));
    if is_home {
        return Some("rm -r ~".into());
    }
    let (path, rest) = plain_string(arguments)?;
    if !ends_argument(rest) {
        return None;
    }
    shlex::try_join(["rm", "-r", "--", path]).ok()
}

/// The command in the arguments of a function that runs one. They hold either shell text or a list of words.
fn command_run(arguments: &str) -> Option<String> {
    let mut words = Vec::new();
    let mut rest = arguments.trim_start_matches('[');
    while let Some((word, after)) = plain_string(rest.trim_start_matches([',', ' '])) {
        words.push(word);
        rest = after;
    }
    if !ends_argument(rest.trim_start_matches(']')) {
        return None;
    }
    if let [line] = words[..] {
        return Some(line.to_owned());
    }
    // A further word that is not a plain string could be `--dry-run`.
    if rest.starts_with(',') {
        return None;
    }
    shlex::try_join(words).ok()
}

/// Whether what follows an expression adds nothing to it.
fn ends_argument(rest: &str) -> bool {
    let rest = rest.trim_start();
    rest.is_empty() || rest.starts_with([',', ')'])
}

/// Turns `require('node:fs').rm` into `fs.rm`.
fn without_requires(statement: &str) -> String {
    let mut pieces = statement.split("require(");
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (module, rest) = plain_string(piece).unwrap_or(("?", piece));
        plain.push_str(module.trim_start_matches("node:"));
        plain.push_str(rest.strip_prefix(')').unwrap_or(rest));
    }
    plain
}

/// A leading string in which nothing is escaped or filled in, and what follows it.
fn plain_string(text: &str) -> Option<(&str, &str)> {
    let quote = text.chars().next().filter(|quote| matches!(quote, '\'' | '"'))?;
    text[1..].split_once(quote).filter(|(inside, _)| !inside.contains(['\\', '{']))
}
