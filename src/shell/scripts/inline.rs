//! Picks out the plainest ways in which Python, JavaScript, Perl and Ruby delete a tree or run a command.
//!
//! Such code always asks. This only lets the guards see a disaster that it spells out, so whatever is unclear is skipped.

use super::split_delimited;

const REMOVERS: &str = "shutil.rmtree rmtree remove_tree File::Path::rmtree File::Path::remove_tree FileUtils.rm_rf \
    FileUtils.rm_r FileUtils.remove_dir fs.rmSync fs.rmdirSync fs.rm fs.promises.rm rmSync";
const RUNNERS: &str = "os.system os.popen subprocess.run subprocess.call subprocess.check_call subprocess.check_output \
    subprocess.Popen subprocess.getoutput system child_process.execSync child_process.exec execSync";
const HOME: &str = "os.path.expanduser('~') Path.home() pathlib.Path.home() os.environ['HOME'] os.getenv('HOME') \
    os.homedir() process.env.HOME Dir.home ENV['HOME'] $ENV{HOME}";
/// After one of these, home may be a scratch folder, and what looks like code may be inside Perl's or Ruby's quotes.
const OBSCURING: [&str; 10] = ["HOME", "q{", "q(", "q[", "q/", "%Q", "%w", "s/", "s{", "s|"];

/// The shell commands that statements of the code amount to.
pub fn shell_equivalents(code: &str) -> Vec<String> {
    let meanings = statements(code).into_iter().map(|statement| (statement, equivalent(statement)));
    let is_clear = |(statement, meaning): &(&str, Option<String>)| {
        meaning.is_some() || !OBSCURING.iter().any(|mark| statement.contains(mark))
    };
    meanings.take_while(is_clear).filter_map(|(_, meaning)| meaning).collect()
}

/// As far as strings and comments can be told from code.
fn statements(code: &str) -> Vec<&str> {
    let (mut found, mut start, mut rest) = (Vec::new(), code, code);
    while let Some(at) = rest.find([';', '\n', '#', '/', '<', '\'', '"', '`']) {
        rest = &rest[at..];
        let (mark, after) = rest.split_at(1);
        let is_comment = mark == "#" || rest.starts_with("//");
        let next = if is_comment || mark == ";" || mark == "\n" {
            found.push(&start[..start.len() - rest.len()]);
            start = if is_comment { after.split_once('\n').unwrap_or_default().1 } else { after };
            Some(start)
        } else if rest.starts_with("<<") || rest.starts_with("/*") {
            None
        } else if rest.starts_with("\"\"\"") || rest.starts_with("'''") {
            rest[3..].split_once(&rest[..3]).map(|(_, after)| after)
        } else if mark == "/" || mark == "<" {
            Some(after)
        } else {
            mark.chars().next().and_then(|quote| split_delimited(after, quote, false)).map(|(_, after)| after)
        };
        let Some(next) = next else { return found };
        rest = next;
    }
    found.push(start);
    found
}

fn equivalent(statement: &str) -> Option<String> {
    let statement = without_requires(statement.trim().trim_start_matches("await "));
    let (function, arguments) = statement.split_once(['(', ' '])?;
    let goes_on = statement.matches('(').count() > statement.matches(')').count();
    // These make a command act on a scratch repository or a scratch home.
    if goes_on || ["cwd", "env=", "env:"].iter().any(|option| arguments.contains(option)) {
        return None;
    }
    let arguments = arguments.trim_start_matches([' ', '(']);
    let is_in = |list: &str| list.split(' ').any(|name| name == function);
    let is_whole = |rest: &str| rest.trim_start().chars().next().is_none_or(|next| matches!(next, ',' | ')'));
    if is_in(REMOVERS) {
        let same_quotes = arguments.replace('"', "'");
        if HOME.split(' ').any(|home| same_quotes.strip_prefix(home).is_some_and(is_whole)) {
            return Some("rm -r ~".into());
        }
        let (path, _) = string(arguments).filter(|(_, rest)| is_whole(rest))?;
        shlex::try_join(["rm", "-r", "--", path]).ok()
    } else if is_in(RUNNERS) {
        // Either shell text, or the words of a command.
        let (mut words, mut rest) = (Vec::new(), arguments.trim_start_matches('['));
        while let Some((word, after)) = string(rest.trim_start_matches([',', ' '])) {
            words.push(word);
            rest = after;
        }
        match words.as_slice() {
            _ if !is_whole(rest.trim_start_matches(']')) => None,
            [line] => Some((*line).to_owned()),
            // A further word that is not a plain string could be `--dry-run`.
            _ if rest.starts_with(',') => None,
            _ => shlex::try_join(words).ok(),
        }
    } else {
        None
    }
}

/// `require('node:fs').rm` is `fs.rm`.
fn without_requires(statement: &str) -> String {
    let mut pieces = statement.split("require(");
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (module, rest) = string(piece).unwrap_or(("?", piece));
        plain.extend([module.trim_start_matches("node:"), rest.strip_prefix(')').unwrap_or(rest)]);
    }
    plain
}

/// A leading string in which nothing is escaped or filled in, and what follows it.
fn string(text: &str) -> Option<(&str, &str)> {
    let quote = text.chars().next().filter(|quote| matches!(quote, '\'' | '"'))?;
    text[1..].split_once(quote).filter(|(inside, _)| !inside.contains(['\\', '{']))
}
