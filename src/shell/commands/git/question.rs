//! Builds the question that makes git name the files whose contents a command would print.
//!
//! The agent's words are never handed to git as they stand: each question is built from flags that are listed here,
//! so that asking cannot do what the command itself might.

use super::repository::is_in_new_folder;
use crate::shell::commands::{Invocation, Step};
use crate::shell::programs::vocabulary::{Role, Trait};
use crate::shell::value::Value;
use crate::shell::world::GitChange;

/// Flags that choose commits or files. They go into the question.
const CHOOSING: &str = "cached staged merge-base all branches tags remotes reflog walk-reflogs reverse first-parent \
    merges no-merges root follow max-count skip since until after before author committer grep invert-grep all-match \
    regexp-ignore-case extended-regexp fixed-strings topo-order date-order include-untracked ours theirs base";
/// Flags that only change how the output looks.
const COSMETIC: &str = "p u U w b a z s r t R M W q v patch patch-with-stat unified raw oneline graph decorate \
    no-decorate pretty format abbrev abbrev-commit date relative-date color no-color color-words color-moved word-diff \
    word-diff-regex stat numstat shortstat dirstat summary compact-summary check binary text minimal patience \
    histogram diff-algorithm function-context ignore-all-space ignore-space-change ignore-blank-lines ignore-cr-at-eol \
    find-renames no-renames src-prefix dst-prefix no-prefix exit-code no-ext-diff no-textconv no-pager \
    no-optional-locks full-index notes no-notes P C relative ignore-space-at-eol ignore-submodules find-copies";
/// The same two kinds for `git grep`, whose cosmetic flags have other letters.
const CHOOSING_LINES: &str = "cached i E F P w ignore-case extended-regexp fixed-strings perl-regexp word-regexp";
const COSMETIC_IN_SEARCH: &str = "e n h H I a o z m A B C p W NUMBER line-number column color no-color heading break \
    full-name only-matching context max-count show-function function-context no-pager";

/// With these, git runs no program that its settings name, and names both sides of a move.
const PLAIN_DIFF: [&str; 5] = ["--no-ext-diff", "--no-textconv", "--no-renames", "--ignore-submodules", "--no-color"];

/// A git command, short of the flag that says what to print.
pub struct Question {
    /// The subcommand and its flags.
    command: Vec<String>,
    /// No revision starts with a dash.
    revisions: Vec<String>,
    /// `None` if there was no `--`, so that git tells paths from revisions.
    paths: Option<Vec<String>>,
}

impl Question {
    /// Asks for every file that any commit, the stash or the index has ever had, below these paths.
    pub fn whole_history(paths: Vec<String>) -> Self {
        let mut command = owned(&["log", "--all", "--reflog", "--root", "-m", "--format="]);
        command.extend(owned(&PLAIN_DIFF));
        Self { command, revisions: Vec::new(), paths: Some(paths) }
    }

    /// `None` if a flag or a word is not known, or if an earlier command has changed what git would say.
    pub fn about(step: &Step, call: &Invocation, revisions: &[&Value], paths: &[&Value]) -> Option<Self> {
        let paths = if call.separator.is_some() { Some(literals(paths)?) } else { None };
        let revisions = literals(revisions)?;
        if revisions.iter().any(|revision| revision.starts_with('-')) {
            return None;
        }
        let is_doubtful_read = call.only_reads() && !step.part.harmless_but_for_findings;
        if is_doubtful_read || is_in_new_folder(step) {
            return None;
        }
        let command = command_to_ask(step, call, &revisions)?;
        Some(Self { command, revisions, paths })
    }

    pub fn subcommand(&self) -> &str {
        &self.command[0]
    }

    pub fn is_search(&self) -> bool {
        self.subcommand() == "grep"
    }

    pub fn revisions(&self) -> impl Iterator<Item = &str> {
        self.revisions.iter().map(String::as_str)
    }

    /// The arguments for git, with the flags that say what to print.
    pub fn words<'a>(&'a self, printing: &[&'a str]) -> Vec<&'a str> {
        let mut words: Vec<&str> = self.command.iter().map(String::as_str).collect();
        words.extend(printing);
        words.extend(self.revisions());
        if let Some(paths) = &self.paths {
            words.push("--");
            words.extend(paths.iter().map(String::as_str));
        }
        words
    }

    /// A question that prints at least what this one would print of these files.
    pub fn narrowed_to(&self, step: &Step, files: &[&String]) -> Self {
        let mut command = self.command.clone();
        command.retain(|word| word != "--follow");
        // With other paths, `--skip` would pass over other commits. Without it, the count no longer says where to stop.
        if command.iter().any(|word| word.starts_with("--skip")) {
            command.retain(|word| !word.starts_with("--skip") && !word.starts_with("--max-count"));
        }

        let is_path = |word: &str| word.starts_with(':') || word.contains(['*', '?']) || is_on_disk(step, word);
        let mut revisions = self.revisions.clone();
        if self.paths.is_none() {
            revisions.retain(|word| !is_path(word));
        }

        // `git stash show` takes no paths.
        let takes_paths = self.subcommand() != "stash";
        let paths = takes_paths.then(|| files.iter().map(|file| format!(":(literal){file}")).collect());
        Self { command, revisions, paths }
    }
}

/// The texts of the words, if all are known.
pub fn literals(words: &[&Value]) -> Option<Vec<String>> {
    words.iter().map(|word| word.literal().map(str::to_owned)).collect()
}

/// The subcommand and the flags that take the same files as the agent's command.
fn command_to_ask(step: &Step, call: &Invocation, operands: &[String]) -> Option<Vec<String>> {
    let change = step.world.git_change();
    let names_only_paths = operands.iter().all(|operand| is_on_disk(step, operand));
    let verbosity = call.flags.iter().filter(|flag| flag.name.starts_with('v')).count();
    let compared_with = match call.subcommands[..] {
        _ if change == GitChange::Files => None,
        ["status"] if verbosity == 1 => Some("--cached"),
        ["status" | "commit"] => Some("HEAD"),
        // The new commit holds what is staged now, and what was checked as it was staged.
        ["show"] if change == GitChange::Committed && names_only_paths => Some("--cached"),
        _ => None,
    };
    if let Some(side) = compared_with {
        let mut command = owned(&["diff"]);
        command.extend(owned(&PLAIN_DIFF));
        command.push(side.to_owned());
        return Some(command);
    }

    // A commit or a new branch only takes files out of the difference from the work tree.
    let compares_work_tree = matches!(call.subcommands[..], ["diff" | "grep"]) && names_only_paths;
    let answer_still_holds = change == GitChange::None || (compares_work_tree && change < GitChange::Files);
    if !answer_still_holds || !call.has(Trait::Compares) {
        return None;
    }
    let mut command = owned(&call.subcommands);
    if call.has(Trait::Recursive) {
        command.extend(search_flags(call));
    } else {
        command.extend(owned(&PLAIN_DIFF));
        command.push("--format=".to_owned());
        command.extend(history_flags(call)?);
    }
    Some(command)
}

/// Each flag is one word with its value, so that no value can be taken for a flag. `None` if one is not known.
fn history_flags(call: &Invocation) -> Option<Vec<String>> {
    let is_counting = call.has_flag(&["n", "NUMBER", "max-count", "skip"]);
    let mut flags = Vec::new();
    for (name, value) in subcommand_flags(call) {
        let name = match name {
            "n" | "NUMBER" => "max-count",
            "i" => "regexp-ignore-case",
            "E" => "extended-regexp",
            "F" => "fixed-strings",
            other => other,
        };
        match value {
            _ if is_in(COSMETIC, name) => {}
            // Each of these shows some of what a merge changes.
            None if matches!(name, "m" | "c" | "cc") => flags.push("-m".to_owned()),
            None if is_in(CHOOSING, name) => flags.push(format!("--{name}")),
            Some(value) if is_in(CHOOSING, name) => flags.push(format!("--{name}={}", value.literal()?)),
            // Without these git prints more commits, so long as it is not counting them.
            _ if matches!(name, "S" | "G" | "diff-filter") && !is_counting => {}
            _ => return None,
        }
    }
    Some(flags)
}

/// Where the search is not a plain one, every line is taken to match.
fn search_flags(call: &Invocation) -> Vec<String> {
    let patterns = plain_patterns(call);
    let mut flags = owned(&["--full-name", "--no-textconv", "--no-color"]);
    for (name, _) in subcommand_flags(call) {
        let still_matters = patterns.is_some() || name == "cached";
        if is_in(CHOOSING_LINES, name) && still_matters {
            let dashes = if name.len() == 1 { "-" } else { "--" };
            flags.push(format!("{dashes}{name}"));
        }
    }
    for pattern in patterns.unwrap_or_else(|| vec![""]) {
        flags.push("-e".to_owned());
        flags.push(pattern.to_owned());
    }
    flags
}

/// The patterns of a search, if they are known and so is every flag.
fn plain_patterns<'a>(call: &'a Invocation) -> Option<Vec<&'a str>> {
    let patterns = call.values(Role::Pattern).map(Value::literal).collect::<Option<_>>()?;
    let is_listed = |name: &str| is_in(CHOOSING_LINES, name) || is_in(COSMETIC_IN_SEARCH, name);
    subcommand_flags(call).all(|(name, _)| is_listed(name)).then_some(patterns)
}

/// The name and the value of each flag, without git's own `-C` and `-c`.
fn subcommand_flags<'a>(call: &'a Invocation) -> impl Iterator<Item = (&'a str, Option<&'a Value>)> {
    let is_gits_own = move |value: &Value| {
        let mut own_values = call.values(Role::Folder).chain(call.values(Role::GitSetting));
        own_values.any(|own| own == value)
    };
    let flags = call.flags.iter().map(|flag| (flag.name.as_str(), flag.value.as_ref()));
    flags.filter(move |(name, value)| !(matches!(*name, "C" | "c") && value.is_some_and(is_gits_own)))
}

fn is_on_disk(step: &Step, path: &str) -> bool {
    step.entry(&Value::known(path)).is_some()
}

fn is_in(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|listed| listed == name)
}

fn owned(words: &[&str]) -> Vec<String> {
    words.iter().map(|word| (*word).to_owned()).collect()
}
