//! Proposes the narrowest sensible pattern for each part of a call.

use std::path::{Path, PathBuf};

use super::grant::Form;
use super::pattern::spelling;
use super::{MatchContext, context};
use crate::call::{Action, Class, Suggestion};
use crate::shell::{Context, Part, PartKind, Word};
use crate::text::Named;

const MAX_SUGGESTIONS: usize = 8;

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

/// Folders that hold a package's code, at whatever depth they lie.
const SOURCE_FOLDERS: &[&str] = &["src", "lib", "test", "tests", "docs"];

/// For each of `parts`, the first pattern that is sure to cover it. None for a part that no pattern can.
pub fn suggestions_for(parts: &[&Part], scene: &MatchContext, context: &Context) -> Vec<Suggestion> {
    let mut chosen: Vec<(Suggestion, super::Rule)> = Vec::new();
    for part in parts.iter().take(100) {
        if chosen.len() < MAX_SUGGESTIONS && !chosen.iter().any(|(_, rule)| rule.covers(part, scene)) {
            chosen.extend(candidates(part, scene).into_iter().find_map(|suggestion| {
                let rule = suggestion.to_rule(Action::Allow, context).ok()?;
                // `git restore --staged a` must not lead to a grant for `git restore`, which discards work.
                let is_wide = suggestion.label != Form::Exact.name() && !rule.spec.command.is_empty();
                let covers_worse = is_wide && rule.takes_class(Class::Delete);
                (rule.covers(part, scene) && !covers_worse).then_some((suggestion, rule))
            }));
        }
    }
    chosen.into_iter().map(|(suggestion, _)| suggestion).collect()
}

/// Patterns for a rule about the call: for the parts that are more than harmless reads, if there are any.
pub fn patterns_of(scene: &MatchContext, context: &Context) -> Vec<Suggestion> {
    let all_harmless = scene.parts.iter().all(|part| part.harmless);
    let parts: Vec<&Part> = scene.parts.iter().filter(|part| all_harmless || !part.harmless).collect();
    suggestions_for(&parts, scene, context)
}

/// Most useful first.
fn candidates(part: &Part, scene: &MatchContext) -> Vec<Suggestion> {
    let file = context::changes(part).chain(&part.reads).next();
    let for_file = |form: Form| file.iter().flat_map(|file| places(file, scene)).map(|it| form.suggest(it)).collect();
    match part.kind {
        PartKind::Command => command_candidates(part),
        PartKind::Redirect => for_file(Form::Redirect),
        PartKind::FileTool if part.class == Class::Read => for_file(Form::Reads),
        PartKind::FileTool => for_file(Form::Edits),
        // A workflow's effect is all in its script.
        PartKind::Syntax if matches!(scene.call.tool.as_str(), "Bash" | "Monitor" | "Workflow") => Vec::new(),
        PartKind::Syntax => vec![Form::Tool.suggest(&scene.call.tool)],
    }
}

fn command_candidates(part: &Part) -> Vec<Suggestion> {
    let Some(program) = part.words.first().map(stem) else { return Vec::new() };
    let pattern = |words: &[Word]| {
        // In a pattern a star would be a wildcard.
        let is_literal = words.iter().all(|word| word.resolved && !word.text.contains(['*', '\n']));
        is_literal.then(|| [part.altered_by.join(" "), spelling(words)].join(" ").trim().to_owned())
    };
    let names_stdin = |word: &Word| matches!(word.text.as_str(), "-" | "/dev/stdin" | "/dev/fd/0");
    if part.class == Class::Exec && part.words.iter().any(names_stdin) {
        return Vec::new();
    }
    let name = &part.words[..part.name_length.clamp(1, part.words.len())];
    let runs_code = part.class == Class::Exec && name.last().is_some_and(|word| RUNNERS.contains(&stem(word)));
    let leading = if runs_code { up_to_the_code(part, name.len()) } else { Some(name) };
    // Nothing describes a package, a script or an unknown program, and it may well have subcommands.
    let is_undescribed =
        part.class == Class::Exec && leading.is_some_and(|words| words.len() == 1 || words.len() > name.len());
    // Its name alone would cover them all.
    let is_bare = is_undescribed && leading.is_some_and(|words| words.len() == part.words.len());
    let leading = if is_undescribed { leading.map(|words| with_subcommands(part, words.len())) } else { leading };
    // So may a module or a script that the description only knows to be one, as in `python -m django check`.
    let names_code = name.len() > 2 && matches!(name[name.len() - 2].text.as_str(), "-m" | "run");
    let has_subcommand = part.words[name.len()..].iter().find(|word| word.text != "--").is_some_and(is_plain);
    let leading = if names_code && has_subcommand { Some(with_subcommands(part, name.len())) } else { leading };
    let names_its_changes = context::changes(part).next().is_some() && !part.unlisted_changes;
    let form = match part.class {
        _ if OPEN_ENDED.contains(&program) && (name.len() == 1 || part.class == Class::Exec) => None,
        _ if part.harmless => Some(Form::ReadsBy),
        _ if is_bare || TAKES_TARGETS.contains(&program) => None,
        _ if name.len() > 1 && is_open_ended_command(program, &name[name.len() - 1].text) => None,
        Class::Read | Class::Delete => None,
        Class::Create | Class::Update if names_its_changes => Some(Form::ProjectChanges),
        // Such as `tar`, which could then write anywhere.
        Class::Create | Class::Update if name.len() == 1 => None,
        _ => Some(Form::Prefix),
    };
    let wide = form.zip(leading.and_then(pattern)).map(|(form, pattern)| form.suggest(pattern));
    // With nothing but flags, an interpreter runs whatever it is fed.
    let is_fed = leading.is_none() && part.words[1..].iter().all(|word| word.text.starts_with('-'));
    let is_fed = (is_fed && !matches!(program, "make" | "just" | "rake" | "task" | "yarn")) || is_client(part, program);
    wide.into_iter().chain(pattern(&part.words).filter(|_| !is_fed).map(|it| Form::Exact.suggest(it))).collect()
}

/// Subcommands whose later words say what is installed, whose branch is changed, or what is sent where.
fn is_open_ended_command(program: &str, subcommand: &str) -> bool {
    match subcommand {
        "add" => program != "git",
        other => ["api", "cp", "get", "i", "install", "push", "sync", "tool", "watch"].contains(&other),
    }
}

/// Whether the words may leave out the very statements or commands that the program will run.
fn is_client(part: &Part, program: &str) -> bool {
    let has_statement = part.words.iter().any(|word| word.text.contains(' '));
    matches!(program, "mysql" | "psql" | "sqlite3" | "ssh" | "nc" | "xargs") && !has_statement && !part.harmless
}

/// `python3.12` and `./gradlew` are `python` and `gradlew`.
fn stem(word: &Word) -> &str {
    let name = word.text.rsplit('/').next().unwrap_or_default();
    let versioned =
        |stem: &&str| name.starts_with(*stem) && matches!(*stem, "python" | "pypy" | "php" | "ruby" | "lua");
    let bare = name.trim_end_matches(|character: char| character.is_ascii_digit() || character == '.');
    Some(bare).filter(versioned).unwrap_or(name)
}

/// The words as far as the script, module or task that a runner is given. `None` if the code is inline.
fn up_to_the_code(part: &Part, start: usize) -> Option<&[Word]> {
    for (index, word) in part.words.iter().enumerate().skip(start) {
        match word.text.as_str() {
            "-m" | "-u" | "-y" | "--yes" | "--silent" | "-q" | "--quiet" => {}
            flag if flag.starts_with('-') => return cargo_run(part, start),
            _ if RUNNERS.contains(&stem(word)) => {}
            _ => return Some(&part.words[..=index]),
        }
    }
    cargo_run(part, start)
}

/// `cargo run` needs no name: it runs the project's own program.
fn cargo_run(part: &Part, start: usize) -> Option<&[Word]> {
    matches!(stem(&part.words[0]), "cargo" | "dotnet").then(|| &part.words[..start])
}

/// The words as far as its subcommands, as in `tool db status --local`. If that is unclear, all the words.
fn with_subcommands(part: &Part, length: usize) -> &[Word] {
    let arguments = &part.words[length..];
    let flags = arguments.iter().take_while(|word| word.text.starts_with('-')).count();
    let after_flags = &arguments[flags..];
    let subcommands = after_flags.iter().take_while(|word| is_plain(word)).count();
    match after_flags.first() {
        // A program that starts with a file has no subcommands.
        Some(first) if subcommands == 0 && first.text.contains(['/', '.']) => &part.words[..length],
        // A plain word after a flag may be only its value, so the subcommand could come later.
        _ if subcommands == 0 || flags > 0 => &part.words,
        _ => &part.words[..length + subcommands],
    }
}

/// As a subcommand is.
fn is_plain(word: &Word) -> bool {
    let is_allowed = |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit() || "-_:".contains(letter);
    word.text.starts_with(|first: char| first.is_ascii_lowercase()) && word.text.chars().all(is_allowed)
}

/// The folder that a file belongs to, and then the file itself.
fn places(file: &Path, scene: &MatchContext) -> Vec<String> {
    let escaped = |path: &Path| globset::escape(&path.to_string_lossy());
    if let Some(relative) = scene.within_project(file).filter(|_| !scene.home.starts_with(&scene.project.worktree)) {
        let folders: Vec<_> = relative.parent().into_iter().flatten().collect();
        let depth = folders.iter().position(|name| SOURCE_FOLDERS.iter().any(|known| name == known)).unwrap_or(0);
        let folder = folders.get(..=depth).map(|names| format!("{}/", escaped(&names.iter().collect::<PathBuf>())));
        // Bare, a folder named `~` would stand for all of home.
        let folder = folder.map(|name| if name.starts_with(['~', '!', '$']) { format!("./{name}") } else { name });
        return folder.into_iter().chain([format!("./{}", escaped(relative))]).collect();
    }
    let spelt =
        |path: &Path| path.strip_prefix(scene.home).map_or_else(|_| escaped(path), |it| format!("~/{}", escaped(it)));
    let is_narrow =
        |folder: &&Path| !scene.home.starts_with(folder) && (folder.iter().count() > 2 || *folder == Path::new("/tmp"));
    file.parent()
        .filter(is_narrow)
        .map(|folder| format!("{}/", spelt(folder)))
        .into_iter()
        .chain([spelt(file)])
        .collect()
}
