//! Proposes the narrowest sensible pattern for each part of a call.

use std::path::{Path, PathBuf};

use super::context::changed_files;
use super::grant::{Form, rule_from};
use super::pattern::spelling;
use super::{MatchContext, Rule};
use crate::call::{Action, Class, Suggestion};
use crate::shell::{Context, Part, PartKind, Word};
use crate::text::Named;

const MAX_SUGGESTIONS: usize = 8;
const MAX_PARTS_CONSIDERED: usize = 100;

/// Words after which the next one names the code to run, so that a pattern must go on to include it.
const RUNNERS: &[&str] = &[
    "bash",
    "bun",
    "bunx",
    "dash",
    "deno",
    "dlx",
    "exec",
    "fish",
    "gradle",
    "gradlew",
    "java",
    "julia",
    "just",
    "lua",
    "make",
    "mvn",
    "mvnw",
    "node",
    "npm",
    "npx",
    "perl",
    "php",
    "pnpm",
    "pypy",
    "python",
    "rake",
    "Rscript",
    "ruby",
    "run",
    "run-script",
    "sh",
    "source",
    "swift",
    "task",
    "ts-node",
    "tsx",
    "uvx",
    "x",
    "xtask",
    "yarn",
    "zsh",
    ".",
];

/// Programs that do whatever their later arguments say, or send it anywhere.
const OPEN_ENDED: &[&str] = &[
    "awk",
    "curl",
    "docker",
    "eval",
    "find",
    "kill",
    "kubectl",
    "mysql",
    "nc",
    "nodemon",
    "open",
    "osascript",
    "podman",
    "psql",
    "rsync",
    "scp",
    "sqlite3",
    "ssh",
    "tmux",
    "wget",
    "xdg-open",
    "xargs",
];

/// Programs that take any number of targets, so that `make test` starts `make test deploy`.
const TAKES_TARGETS: &[&str] = &["gradle", "gradlew", "just", "make", "mvn", "mvnw", "rake", "task"];

/// Subcommands whose later words say what is installed, whose branch is changed, or what is sent where.
const OPEN_ENDED_SUBCOMMANDS: &[&str] = &["api", "cp", "get", "i", "install", "push", "sync", "tool", "watch"];

/// Runners that run a default task when they are given none, where others would run their input.
const HAS_DEFAULT_TASK: &[&str] = &["make", "just", "rake", "task", "yarn"];

/// Programs that take statements or commands from their input, if their words hold none.
const CLIENTS: &[&str] = &["mysql", "psql", "sqlite3", "ssh", "nc", "xargs"];

/// Programs whose name may end in a version, as `python3.12` does.
const VERSIONED: &[&str] = &["python", "pypy", "php", "ruby", "lua"];

/// Flags that may stand between a runner and the name of the code that it runs.
const RUNNER_FLAGS: &[&str] = &["-m", "-u", "-y", "--yes", "--silent", "-q", "--quiet"];

const STDIN_NAMES: &[&str] = &["-", "/dev/stdin", "/dev/fd/0"];

/// Folders that hold a package's code, at whatever depth they lie.
const SOURCE_FOLDERS: &[&str] = &["src", "lib", "test", "tests", "docs"];

/// The files that a project's programs most often need, and that the walls hide.
const ENVIRONMENT_FILES: [&str; 2] = [".env", ".env.local"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Breadth {
    /// Only the exact command, for a part that is one.
    Exact,
    Usual,
    /// A whole host or MCP server, where a part has one.
    Wide,
}

/// For each of `parts`, the first pattern that is sure to cover it. None for a part that no pattern can.
pub fn suggestions_for(
    parts: &[&Part],
    breadth: Breadth,
    context: &MatchContext,
    shell_context: &Context,
) -> Vec<Suggestion> {
    let mut suggestions = Vec::new();
    let mut rules: Vec<Rule> = Vec::new();
    for part in parts.iter().take(MAX_PARTS_CONSIDERED) {
        if suggestions.len() >= MAX_SUGGESTIONS {
            break;
        }
        if rules.iter().any(|rule| rule.covers(part, context)) {
            continue;
        }
        if let Some((suggestion, rule)) = first_sound_candidate(part, breadth, context, shell_context) {
            suggestions.push(suggestion);
            rules.push(rule);
        }
    }
    suggestions
}

/// Patterns for a rule about the call: for the parts that are more than harmless reads, if there are any.
pub fn patterns_of(context: &MatchContext, shell_context: &Context) -> Vec<Suggestion> {
    let all_harmless = context.parts.iter().all(|part| part.harmless);
    let parts: Vec<&Part> = context.parts.iter().filter(|part| all_harmless || !part.harmless).collect();
    suggestions_for(&parts, Breadth::Usual, context, shell_context)
}

/// Patterns that would open the project's usual secrets to confined commands.
pub fn openings_to_offer(context: &MatchContext) -> Vec<Suggestion> {
    let exists = |name: &&str| context.surroundings.exists(&context.project.worktree.join(name));
    ENVIRONMENT_FILES.into_iter().filter(exists).map(|name| Form::Opening.suggest(format!("./{name}"))).collect()
}

/// The first candidate whose rule covers the part and nothing much worse, with that rule.
fn first_sound_candidate(
    part: &Part,
    breadth: Breadth,
    context: &MatchContext,
    shell_context: &Context,
) -> Option<(Suggestion, Rule)> {
    let wide = wide_candidate(part, context).filter(|_| breadth == Breadth::Wide);
    for suggestion in wide.into_iter().chain(candidates(part, context)) {
        let Ok(rule) = rule_from(&suggestion, Action::Allow, shell_context) else { continue };
        // `git restore --staged a` must not lead to a grant for `git restore`, which discards work.
        let is_wide = suggestion.label != Form::Exact.name() && !rule.spec.command.is_empty();
        let is_too_wide = is_wide && (breadth == Breadth::Exact || rule.takes_class(Class::Delete));
        if rule.covers(part, context) && !is_too_wide {
            return Some((suggestion, rule));
        }
    }
    None
}

fn wide_candidate(part: &Part, context: &MatchContext) -> Option<Suggestion> {
    if let Some(host) = part.needs.hosts.first() {
        return Some(Form::Host.suggest(host.pattern()));
    }
    let (server, _) = context.call.tool.strip_prefix("mcp__")?.split_once("__")?;
    Some(Form::Server.suggest(format!("mcp__{server}__*")))
}

/// The patterns that might suit a part, the most useful first.
fn candidates(part: &Part, context: &MatchContext) -> Vec<Suggestion> {
    match part.kind {
        PartKind::Command => command_candidates(part),
        PartKind::Redirect => file_candidates(Form::Redirect, part, context),
        PartKind::FileTool if part.class == Class::Read => file_candidates(Form::Reads, part, context),
        PartKind::FileTool => file_candidates(Form::Edits, part, context),
        PartKind::Syntax if !part.needs.hosts.is_empty() => Vec::from_iter(wide_candidate(part, context)),
        // A workflow's effect is all in its script.
        PartKind::Syntax if matches!(context.call.tool.as_str(), "Bash" | "Monitor" | "Workflow") => Vec::new(),
        PartKind::Syntax => vec![Form::Tool.suggest(&context.call.tool)],
    }
}

/// A pattern for commands that start like this one, and then the exact command.
fn command_candidates(part: &Part) -> Vec<Suggestion> {
    let Some(program) = part.words.first().map(program_name) else { return Vec::new() };
    let names_stdin = |word: &Word| STDIN_NAMES.contains(&word.text.as_str());
    if part.class == Class::Exec && part.words.iter().any(names_stdin) {
        return Vec::new();
    }
    let name_length = part.name_length.clamp(1, part.words.len());
    let name = &part.words[..name_length];
    let prefix = prefix_of(part, name);

    let mut candidates = Vec::new();
    if let Some(form) = wide_form(part, program, name, &prefix)
        && let Some(words) = prefix.words
        && let Some(pattern) = literal_pattern(part, words)
    {
        candidates.push(form.suggest(pattern));
    }

    // With nothing but flags, an interpreter runs whatever it is fed.
    let has_only_flags = part.words[1..].iter().all(|word| word.text.starts_with('-'));
    let is_bare_interpreter = prefix.words.is_none() && has_only_flags && !HAS_DEFAULT_TASK.contains(&program);
    let runs_its_input = is_bare_interpreter || is_client_without_statement(part, program);
    if !runs_its_input && let Some(pattern) = literal_pattern(part, &part.words) {
        candidates.push(Form::Exact.suggest(pattern));
    }
    candidates
}

/// The start of a command that says what it runs.
struct Prefix<'a> {
    /// `None` if no word names the code that a runner runs.
    words: Option<&'a [Word]>,
    /// The command is only the name of something that may have subcommands, so its prefix would cover them all.
    is_bare: bool,
}

/// `name` is the program with the subcommands that its description knows.
fn prefix_of<'a>(part: &'a Part, name: &'a [Word]) -> Prefix<'a> {
    let is_exec = part.class == Class::Exec;
    let runs_code = is_exec && name.last().is_some_and(is_runner);
    let words = if runs_code { up_to_the_code(part, name.len()) } else { Some(name) };
    let mut prefix = Prefix { words, is_bare: false };

    // Nothing describes a package, a script or an unknown program, and it may well have subcommands.
    if let Some(words) = words {
        let is_undescribed = is_exec && (words.len() == 1 || words.len() > name.len());
        if is_undescribed {
            prefix.is_bare = words.len() == part.words.len();
            prefix.words = Some(with_subcommands(part, words.len()));
        }
    }

    // So may a module or a script that the description only knows to be one, as in `python -m django check`.
    let names_code = name.len() > 2 && matches!(name[name.len() - 2].text.as_str(), "-m" | "run");
    let first_argument = part.words[name.len()..].iter().find(|word| word.text != "--");
    if names_code && first_argument.is_some_and(looks_like_subcommand) {
        prefix.words = Some(with_subcommands(part, name.len()));
    }
    prefix
}

/// The form of a pattern that is wider than the exact command. `None` if no such pattern is safe.
fn wide_form(part: &Part, program: &str, name: &[Word], prefix: &Prefix) -> Option<Form> {
    let has_subcommand = name.len() > 1;
    if OPEN_ENDED.contains(&program) && (!has_subcommand || part.class == Class::Exec) {
        return None;
    }
    if part.harmless {
        return Some(Form::ReadsBy);
    }
    if prefix.is_bare || TAKES_TARGETS.contains(&program) {
        return None;
    }
    if has_subcommand && is_open_ended_subcommand(program, &name[name.len() - 1].text) {
        return None;
    }

    let names_its_changes = changed_files(part).next().is_some() && !part.unlisted_changes;
    match part.class {
        Class::Read | Class::Delete => None,
        Class::Create | Class::Update if names_its_changes => Some(Form::ProjectChanges),
        // Such as `tar`, which could then write anywhere.
        Class::Create | Class::Update if !has_subcommand => None,
        _ => Some(Form::Prefix),
    }
}

/// The pattern for just these words of the part, with what stands before them. `None` if there can be none.
fn literal_pattern(part: &Part, words: &[Word]) -> Option<String> {
    // In a pattern a star would be a wildcard.
    let is_literal = words.iter().all(|word| word.resolved && !word.text.contains(['*', '\n']));
    if !is_literal {
        return None;
    }
    let pattern = format!("{} {}", part.altered_by.join(" "), spelling(words));
    Some(pattern.trim().to_owned())
}

fn is_open_ended_subcommand(program: &str, subcommand: &str) -> bool {
    if subcommand == "add" {
        return program != "git";
    }
    OPEN_ENDED_SUBCOMMANDS.contains(&subcommand)
}

/// Whether the words may leave out the very statements or commands that the program will run.
fn is_client_without_statement(part: &Part, program: &str) -> bool {
    let has_statement = part.words.iter().any(|word| word.text.contains(' '));
    CLIENTS.contains(&program) && !has_statement && !part.harmless
}

/// `python3.12` and `./gradlew` are `python` and `gradlew`.
fn program_name(word: &Word) -> &str {
    let name = word.text.rsplit('/').next().unwrap_or_default();
    let without_version = name.trim_end_matches(|character: char| character.is_ascii_digit() || character == '.');
    if VERSIONED.contains(&without_version) { without_version } else { name }
}

fn is_runner(word: &Word) -> bool {
    RUNNERS.contains(&program_name(word))
}

/// The words as far as the script, module or task that a runner is given. `None` if the code is inline.
fn up_to_the_code(part: &Part, name_length: usize) -> Option<&[Word]> {
    for (index, word) in part.words.iter().enumerate().skip(name_length) {
        if RUNNER_FLAGS.contains(&word.text.as_str()) {
            continue;
        }
        if word.text.starts_with('-') {
            break;
        }
        if !is_runner(word) {
            return Some(&part.words[..=index]);
        }
    }

    // `cargo run` needs no name: it runs the project's own program.
    let runs_own_project = matches!(program_name(&part.words[0]), "cargo" | "dotnet");
    if runs_own_project { Some(&part.words[..name_length]) } else { None }
}

/// The words as far as its subcommands, as in `tool db status --local`. If that is unclear, all the words.
fn with_subcommands(part: &Part, length: usize) -> &[Word] {
    let arguments = &part.words[length..];
    let flags = arguments.iter().take_while(|word| word.text.starts_with('-')).count();
    let after_flags = &arguments[flags..];
    let subcommands = after_flags.iter().take_while(|word| looks_like_subcommand(word)).count();

    // A program that starts with a file has no subcommands.
    let starts_with_file = after_flags.first().is_some_and(|first| first.text.contains(['/', '.']));
    if subcommands == 0 && starts_with_file {
        return &part.words[..length];
    }
    // A plain word after a flag may be only its value, so the subcommand could come later.
    if subcommands == 0 || flags > 0 {
        return &part.words;
    }
    &part.words[..length + subcommands]
}

fn looks_like_subcommand(word: &Word) -> bool {
    let is_allowed = |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit() || "-_:".contains(letter);
    word.text.starts_with(|first: char| first.is_ascii_lowercase()) && word.text.chars().all(is_allowed)
}

/// Patterns for the folder that the part's file belongs to, and then for the file itself.
fn file_candidates(form: Form, part: &Part, context: &MatchContext) -> Vec<Suggestion> {
    let Some(file) = changed_files(part).chain(&part.reads).next() else { return Vec::new() };
    let project_holds_home = context.home.starts_with(&context.project.worktree);
    let places = match context.within_project(file) {
        Some(relative) if !project_holds_home => places_in_project(relative),
        _ => places_outside_project(file, context.home),
    };
    places.into_iter().map(|place| form.suggest(place)).collect()
}

/// The file's source folder, or else its topmost one, and then the file. `relative` starts at the checkout.
fn places_in_project(relative: &Path) -> Vec<String> {
    let folders: Vec<_> = relative.parent().into_iter().flatten().collect();
    let source_folder = folders.iter().position(|name| SOURCE_FOLDERS.iter().any(|known| name == known));
    let depth = source_folder.unwrap_or(0);

    let mut places = Vec::new();
    if let Some(names) = folders.get(..=depth) {
        let folder: PathBuf = names.iter().collect();
        let folder = escaped(&folder);
        // Without `./`, a folder named `~` would stand for all of home.
        let start = if folder.starts_with(['~', '!', '$']) { "./" } else { "" };
        places.push(format!("{start}{folder}/"));
    }
    places.push(format!("./{}", escaped(relative)));
    places
}

/// The file's own folder, unless that takes in too much, and then the file.
fn places_outside_project(file: &Path, home: &Path) -> Vec<String> {
    let spelt = |path: &Path| match path.strip_prefix(home) {
        Ok(rest) => format!("~/{}", escaped(rest)),
        Err(_) => escaped(path),
    };

    let mut places = Vec::new();
    if let Some(folder) = file.parent() {
        let holds_home = home.starts_with(folder);
        // The root counts as a name, so `/etc` has two.
        let is_below_top_level = folder.iter().count() > 2;
        if !holds_home && (is_below_top_level || folder == Path::new("/tmp")) {
            places.push(format!("{}/", spelt(folder)));
        }
    }
    places.push(spelt(file));
    places
}

fn escaped(path: &Path) -> String {
    globset::escape(&path.to_string_lossy())
}
