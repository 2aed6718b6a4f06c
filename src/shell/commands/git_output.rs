//! Finds the files whose contents a git command would print, and whether a secret is among them.
//!
//! Git is asked. The agent's words are never handed to it as they stand: each question is built from flags that
//! are listed here, so that asking cannot do what the command itself might.

use std::collections::BTreeSet;

use super::CommandAnalyser;
use crate::platform::git::name_in_numstat;
use crate::shell::Guard;
use crate::shell::programs::vocabulary::{Role, Trait};
use crate::shell::value::{Gap, Value};
use crate::shell::world::{self, GitChange};

/// Flags that choose commits or files. They go into the question.
const CHOOSING: &str = "cached staged merge-base all branches tags remotes reflog walk-reflogs reverse first-parent merges \
    no-merges root follow max-count skip since until after before author committer grep invert-grep all-match \
    regexp-ignore-case extended-regexp fixed-strings topo-order date-order include-untracked ours theirs base";
/// Flags that only change how the output looks.
const COSMETIC: &str = "p u U w b a z s r t R M W q v patch patch-with-stat unified raw oneline graph decorate no-decorate \
    pretty format abbrev abbrev-commit date relative-date color no-color color-words color-moved word-diff word-diff-regex \
    stat numstat shortstat dirstat summary compact-summary check binary text minimal patience histogram diff-algorithm \
    function-context ignore-all-space ignore-space-change ignore-blank-lines ignore-cr-at-eol find-renames no-renames \
    src-prefix dst-prefix no-prefix exit-code no-ext-diff no-textconv no-pager no-optional-locks full-index notes no-notes \
    P C relative ignore-space-at-eol ignore-submodules find-copies";
/// The same two kinds for `git grep`, whose cosmetic flags have other letters.
const CHOOSING_LINES: &str = "cached i E F P w ignore-case extended-regexp fixed-strings perl-regexp word-regexp";
const COSMETIC_IN_SEARCH: &str = "e n h H I a o z m A B C p W NUMBER line-number column color no-color heading break full-name \
    only-matching context max-count show-function function-context no-pager";

/// So that git runs no program that its settings name, and names both sides of a move.
const PLAIN_DIFF: [&str; 5] = ["--no-ext-diff", "--no-textconv", "--no-renames", "--ignore-submodules", "--no-color"];
/// Rules about paths are told of this many of the files that git prints. Beyond it, they are told of the whole checkout.
const MAX_NAMED: usize = 1000;

/// A git command, short of the flag that says what to print.
struct Question {
    command: Vec<String>,
    /// None starts with a dash.
    revisions: Vec<String>,
    /// `None` if there was no `--`, so that git tells paths from revisions.
    paths: Option<Vec<String>>,
}

impl Question {
    /// Every file that any commit, the stash or the index has ever had, below these paths.
    fn whole_history(paths: Vec<String>) -> Self {
        let command = ["log", "--all", "--reflog", "--root", "-m", "--format="].iter().chain(&PLAIN_DIFF);
        Self { command: command.map(|word| (*word).to_owned()).collect(), revisions: Vec::new(), paths: Some(paths) }
    }

    fn is_search(&self) -> bool {
        self.command[0] == "grep"
    }

    fn words<'a>(&'a self, printing: &[&'a str]) -> Vec<&'a str> {
        let mut words: Vec<&str> = self.command.iter().map(String::as_str).collect();
        words.extend(printing);
        words.extend(self.revisions.iter().map(String::as_str));
        if let Some(paths) = &self.paths {
            words.push("--");
            words.extend(paths.iter().map(String::as_str));
        }
        words
    }
}

impl CommandAnalyser<'_, '_> {
    pub fn check_printed_files(&mut self, folder: &str, top: &str) {
        let call = self.call;
        let operands: Vec<&Value> = call.values(Role::Revision).collect();
        let (revisions, paths) = operands.split_at(call.separator.unwrap_or(operands.len()).min(operands.len()));
        // These read what git does not track, and have been judged by what is on the disk.
        if call.flag(&["no-index", "untracked"]).is_some() {
            return;
        }

        let prints_objects = matches!(call.subcommands[..], ["show" | "cat-file"]);
        let (files, commits): (Vec<&Value>, Vec<&Value>) =
            revisions.iter().partition(|revision| prints_objects && names_one_file(revision));
        for file in revisions.iter().filter(|revision| names_one_file(revision)) {
            self.check_stored_file(file, folder, top);
        }
        let has_nameless_file = commits.iter().any(|commit| self.may_be_blob(commit, folder));
        let only_prints_objects = !files.is_empty() && commits.is_empty() || call.subcommands == ["cat-file"];
        if only_prints_objects && !has_nameless_file {
            return;
        }

        let question = if has_nameless_file { None } else { self.question(&commits, paths) };
        match question.and_then(|question| Some((self.files_named(&question, folder)?, question))) {
            Some((names, question)) => {
                self.check_names(&names, &question, folder, top);
                self.note_read_by_git(names.iter().map(|name| format!("{top}/{name}")).collect(), top);
            }
            None => self.check_whole_history(&operands, paths, folder, top),
        }
    }

    pub fn note_read_by_git(&mut self, files: Vec<String>, top: &str) {
        if files.len() <= MAX_NAMED {
            self.step.part.reads.extend(files.into_iter().map(Into::into));
        } else {
            self.step.note_search(top);
        }
    }

    /// For a command that prints no patch, and yet prints a file that it is given: `blame`, `log -L`, `show --stat`.
    pub fn check_named_files(&mut self, folder: &str, top: &str) {
        let call = self.call;
        let operands: Vec<&Value> = call.values(Role::Revision).collect();
        if call.subcommands == ["show"] {
            for file in operands.iter().filter(|operand| names_one_file(operand)) {
                self.check_stored_file(file, folder, top);
            }
            let is_blob = |operand: &&Value| {
                operand.gap == Gap::None && !names_one_file(operand) && self.may_be_blob(operand, folder)
            };
            if operands.iter().any(is_blob) {
                self.check_whole_history(&[], &[], folder, top);
            }
        } else if matches!(call.subcommands[..], ["blame" | "annotate"]) || call.flag(&["L"]).is_some() {
            let paths = operands.iter().filter_map(|operand| operand.text.rsplit(':').next());
            let files = paths.filter_map(|path| world::absolute(Some(folder), path)).map(|path| world::tidy(&path));
            self.check_stored_tokens(&files.collect::<Vec<_>>(), &Question::whole_history(Vec::new()), folder);
        }
    }

    /// Where git cannot be asked about the command itself, it may print any file that git has ever held.
    fn check_whole_history(&mut self, operands: &[&Value], after_separator: &[&Value], folder: &str, top: &str) {
        let world = self.step.world;
        let on_disk: Vec<&Value> = operands.iter().copied().filter(|operand| self.is_on_disk(operand)).collect();
        let named = if self.call.separator.is_some() { after_separator } else { &on_disk };
        let goes_further = self.call.flag(&["full-diff", "follow"]).is_some() || self.is_in_new_folder();
        let is_narrowed = self.step.part.harmless_but_for_findings && !goes_further;
        let paths: Option<Vec<String>> = named.iter().map(|path| path.literal().map(str::to_owned)).collect();
        let paths = paths.filter(|paths| is_narrowed && !paths.is_empty()).unwrap_or_else(|| vec![":/".to_owned()]);

        for path in &paths {
            let place = world::absolute(Some(folder), path).filter(|place| world.entry(place).is_some());
            self.step.note_search(&place.map_or_else(|| top.to_owned(), |place| world.place(&place).real));
        }
        let mut in_index = vec!["ls-files", "-z", "--full-name", "--"];
        in_index.extend(paths.iter().map(String::as_str));
        let mut names = split_names(&world.ask_git(folder, &in_index).unwrap_or_default());
        let history = Question::whole_history(paths);
        names.extend(self.files_named(&history, folder).unwrap_or_default());
        self.check_names(&names, &history, folder, top);
    }

    /// `None` if a flag or a word is not known, or if an earlier command has changed what git would say.
    fn question(&self, revisions: &[&Value], paths: &[&Value]) -> Option<Question> {
        let call = self.call;
        let literals = |words: &[&Value]| -> Option<Vec<String>> {
            words.iter().map(|word| word.literal().map(str::to_owned)).collect()
        };
        let paths = if call.separator.is_some() { Some(literals(paths)?) } else { None };
        let revisions = literals(revisions).filter(|words| !words.iter().any(|word| word.starts_with('-')))?;
        if !self.step.part.harmless_but_for_findings && self.only_reads() || self.is_in_new_folder() {
            return None;
        }

        let change = self.step.world.git_change();
        let has_no_revision = revisions.iter().all(|word| self.is_on_disk(&Value::known(word)));
        let verbosity = call.flags.iter().filter(|(name, _)| name.starts_with('v')).count();
        let compared_with = match (&call.subcommands[..], change) {
            (_, GitChange::Files) => None,
            (["status"], _) if verbosity == 1 => Some("--cached"),
            (["status" | "commit"], _) => Some("HEAD"),
            // The new commit holds what is staged now, and what was checked as it was staged.
            (["show"], GitChange::Committed) if has_no_revision => Some("--cached"),
            _ => None,
        };
        let mut command: Vec<String> = Vec::new();
        if let Some(side) = compared_with {
            command.extend(["diff"].iter().chain(&PLAIN_DIFF).chain(&[side]).map(|word| (*word).to_owned()));
            return Some(Question { command, revisions, paths });
        }
        // A commit or a new branch only takes files out of the difference from the work tree.
        let compares_work = matches!(call.subcommands[..], ["diff" | "grep"]) && has_no_revision;
        let still_holds = change == GitChange::None || compares_work && change < GitChange::Files;
        if !still_holds || !call.has(Trait::Compares) {
            return None;
        }
        command.extend(call.subcommands.iter().map(|name| (*name).to_owned()));
        if call.has(Trait::Recursive) {
            command.extend(self.search_flags());
        } else {
            command.extend(PLAIN_DIFF.iter().chain(&["--format="]).map(|word| (*word).to_owned()));
            command.extend(self.history_flags()?);
        }
        Some(Question { command, revisions, paths })
    }

    /// Each is one word, so that no value can be taken for a flag.
    fn history_flags(&self) -> Option<Vec<String>> {
        let is_counting = self.call.flag(&["n", "NUMBER", "max-count", "skip"]).is_some();
        let mut flags = Vec::new();
        for (name, value) in self.own_flags() {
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
    fn search_flags(&self) -> Vec<String> {
        let is_listed = |(name, _): (&str, _)| is_in(CHOOSING_LINES, name) || is_in(COSMETIC_IN_SEARCH, name);
        let patterns: Option<Vec<&str>> = self.call.values(Role::Pattern).map(Value::literal).collect();
        let patterns = patterns.filter(|_| self.own_flags().all(is_listed));
        let is_passed = |name: &&str| is_in(CHOOSING_LINES, name) && (patterns.is_some() || *name == "cached");

        let mut flags = vec!["--full-name".to_owned(), "--no-textconv".to_owned(), "--no-color".to_owned()];
        for name in self.own_flags().map(|(name, _)| name).filter(is_passed) {
            flags.push(if name.len() == 1 { format!("-{name}") } else { format!("--{name}") });
        }
        for pattern in patterns.unwrap_or_else(|| vec![""]) {
            flags.extend(["-e".to_owned(), pattern.to_owned()]);
        }
        flags
    }

    /// The flags of the subcommand, without git's own `-C` and `-c`.
    fn own_flags(&self) -> impl Iterator<Item = (&str, Option<&Value>)> {
        let is_gits_own = |value: &Value| {
            let mut own = self.call.values(Role::Folder).chain(self.call.values(Role::GitSetting));
            own.any(|known| known == value)
        };
        let flags = self.call.flags.iter().map(|(name, value)| (name.as_str(), value.as_ref()));
        flags.filter(move |(name, value)| !(matches!(*name, "C" | "c") && value.is_some_and(is_gits_own)))
    }

    /// From the top of the checkout. `None` if git refuses the question though it would run the command.
    fn files_named(&self, question: &Question, folder: &str) -> Option<BTreeSet<String>> {
        let world = self.step.world;
        let compares_contents = question.command[0] == "diff";
        let printing = if compares_contents { "--numstat" } else { "--name-only" };
        let Some(reply) = world.ask_git(folder, &question.words(&[printing, "-z"])) else {
            return self.prints_nothing(question, folder).then(BTreeSet::new);
        };
        let name_in = |record: &String| match question.command[0].as_str() {
            "diff" => record[record.len() - name_in_numstat(record.as_bytes()).len()..].to_owned(),
            // A search of a commit puts that commit before each name.
            "grep" => record.rsplit(':').next().unwrap_or_default().to_owned(),
            _ => record.clone(),
        };
        Some(split_names(&reply).iter().map(name_in).collect())
    }

    /// For a question that git has refused: whether the command itself would find nothing, or fail as well.
    fn prints_nothing(&self, question: &Question, folder: &str) -> bool {
        let world = self.step.world;
        // What is missing now may be there by then.
        if world.find_written(|_| true).is_some() {
            return false;
        }
        let mut operands = vec!["rev-parse"];
        operands.extend(question.revisions.iter().map(String::as_str));
        operands.extend((question.command[0] == "stash").then_some("refs/stash"));
        // A search that finds nothing ends as if it had failed.
        question.is_search() || world.ask_git(folder, &operands).is_none()
    }

    fn check_names(&mut self, names: &BTreeSet<String>, question: &Question, folder: &str, top: &str) {
        let files: Vec<String> = names.iter().map(|name| format!("{top}/{name}")).collect();
        match files.iter().find(|file| self.is_secret_file(file, top)) {
            Some(secret) => self.step.part.trip(Guard::Secrets, secret),
            None => self.check_stored_tokens(&files, question, folder),
        }
    }

    /// A token that is no longer in a file of settings is still in the change that took it out.
    fn check_stored_tokens(&mut self, files: &[String], question: &Question, folder: &str) {
        let world = self.step.world;
        let settings = files.iter().filter(|file| world.may_hold_tokens(file));
        let (strict, loose): (Vec<&String>, Vec<&String>) = settings.partition(|file| world.counts_any_literal(file));
        for files in [strict, loose].iter().filter(|files| !files.is_empty()) {
            let narrowed = self.narrowed_to(question, files);
            let printing = if question.is_search() { "-h" } else { "--patch" };
            let is_clean = match world.ask_git(folder, &narrowed.words(&[printing, "--text"])) {
                Some(text) => !world.holds_token(files[0], &text),
                // A search may match nothing in these files, and before the first commit there is no history.
                None => question.is_search() || world.ask_git(folder, &["rev-parse", "HEAD"]).is_none(),
            };
            if !is_clean {
                return self.step.part.trip(Guard::Secrets, files[0]);
            }
        }
    }

    /// A question that prints at least what the given one would print of these files.
    fn narrowed_to(&self, question: &Question, files: &[&String]) -> Question {
        // With other paths, `--skip` would pass over other commits. Without it, the count no longer says where to stop.
        let skips = question.command.iter().any(|word| word.starts_with("--skip"));
        let is_kept = |word: &&String| {
            *word != "--follow" && !(skips && (word.starts_with("--skip") || word.starts_with("--max-count")))
        };
        let is_path =
            |word: &String| word.starts_with(':') || word.contains(['*', '?']) || self.is_on_disk(&Value::known(word));
        let revisions = question.revisions.iter().filter(|word| question.paths.is_some() || !is_path(word));
        let paths = files.iter().map(|file| format!(":(literal){file}"));
        Question {
            command: question.command.iter().filter(is_kept).cloned().collect(),
            revisions: revisions.cloned().collect(),
            // `git stash show` takes no paths.
            paths: (question.command[0] != "stash").then(|| paths.collect()),
        }
    }

    /// `HEAD:.mcp.json`, whose name has been judged already.
    fn check_stored_file(&mut self, revision: &Value, folder: &str, top: &str) {
        let world = self.step.world;
        let file = format!("{top}/{}", revision.text.rsplit(':').next().unwrap_or_default());
        if !world.may_hold_tokens(&file) {
            return;
        }
        let stored = revision.literal().map(|name| world.ask_git(folder, &["cat-file", "blob", name]));
        match stored {
            Some(text) if !world.holds_token(&file, &text.clone().unwrap_or_default()) => {}
            _ => self.step.part.trip(Guard::Secrets, file),
        }
    }

    /// An id or a tag can stand for the contents of a file, and says nothing of which.
    fn may_be_blob(&self, revision: &Value, folder: &str) -> bool {
        let Some(name) = revision.literal() else { return true };
        let is_commit = name.starts_with("HEAD") && !name.contains(':') || name.contains("..");
        if is_commit || name.starts_with('-') || self.is_on_disk(revision) {
            return false;
        }
        let kind = self.step.world.ask_git(folder, &["cat-file", "-t", &format!("{name}^{{}}")]);
        kind.is_some_and(|kind| kind.trim() == "blob")
    }

    fn is_on_disk(&self, operand: &Value) -> bool {
        self.step.absolute(operand).is_some_and(|path| self.step.world.entry(&path).is_some())
    }

    /// What `git merge-base A B` or `git rev-parse A` prints, so that a diff from there can be asked about.
    pub fn commit_printed(&self) -> Option<Value> {
        let (call, world) = (self.call, self.step.world);
        let is_plain = call.flags.is_empty() && self.step.part.harmless && world.git_change() == GitChange::None;
        let operands: Vec<&str> = call.items.iter().map(|(_, operand)| operand.literal()).collect::<Option<_>>()?;
        let start: &[&str] = match call.subcommands[..] {
            _ if !is_plain || operands.iter().any(|operand| operand.starts_with('-')) => return None,
            ["merge-base"] => &["merge-base"],
            ["rev-parse"] => &["rev-parse", "--verify"],
            _ => return None,
        };
        let folder = world.real_folder(self.step.cwd.as_deref()?);
        self.repository()?;
        world.ask_git(world.existing_folder(&folder), &[start, &operands].concat()).map(|id| Value::known(&*id))
    }
}

fn is_in(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|listed| listed == name)
}

fn split_names(output: &str) -> BTreeSet<String> {
    let names = output.split('\0').map(|name| name.trim_start_matches('\n'));
    names.filter(|name| !name.is_empty()).map(str::to_owned).collect()
}

/// As `HEAD:src/main.rs` does.
fn names_one_file(revision: &Value) -> bool {
    let is_magic = [":/", ":(", ":!", "-"].iter().any(|start| revision.text.starts_with(start));
    let has_path = revision.text.rsplit_once(':').is_some_and(|(_, path)| !path.is_empty() && !path.contains('}'));
    has_path && !is_magic && matches!(revision.gap, Gap::None | Gap::Name)
}
