//! Asks git which files' contents a command would print or stage, and checks whether a secret is among them.

use std::collections::BTreeSet;

use super::question::{Question, literals};
use super::repository::is_in_new_folder;
use crate::platform::git::name_in_numstat;
use crate::shell::commands::{Invocation, Step};
use crate::shell::programs::vocabulary::{Role, Trait};
use crate::shell::value::{Gap, Value};
use crate::shell::world::{self, GitChange, LISTS};
use crate::shell::{Entry, Guard};

/// Rules about paths are told of this many of the files that git prints.
/// Beyond that, they are told of the whole checkout.
const MAX_NAMED: usize = 1000;
/// The pathspec for the whole checkout.
const EVERYTHING: &str = ":/";

/// What a command does with the files that git ignores now.
#[derive(Clone, Copy, PartialEq, Eq)]
enum IgnoredFiles {
    LeftOut,
    MayBeTaken,
}

/// One git command, with the checkout whose files it takes.
pub struct ContentCheck<'a, 'w> {
    pub step: &'a mut Step<'w>,
    pub call: &'a Invocation<'a>,
    /// The folder in which git is asked.
    pub folder: &'a str,
    /// The top of the checkout.
    pub top: &'a str,
}

impl ContentCheck<'_, '_> {
    /// Checks a command that prints a patch, the matches of a search, or a stored file.
    pub fn check_printed_files(&mut self) {
        let call = self.call;
        // These read what git does not track, and have been checked by what is on the disk.
        if call.has_flag(&["no-index", "untracked"]) {
            return;
        }
        let operands: Vec<&Value> = call.values(Role::Revision).collect();
        let before_separator = call.separator.map_or(operands.len(), |count| count.min(operands.len()));
        let (revisions, paths) = operands.split_at(before_separator);
        self.check_stored_files(revisions);

        let prints_objects = matches!(call.subcommands[..], ["show" | "cat-file"]);
        let (files, commits): (Vec<&Value>, Vec<&Value>) =
            revisions.iter().partition(|revision| prints_objects && names_one_file(revision));
        let has_nameless_file = commits.iter().any(|commit| self.may_be_blob(commit));
        let names_only_files = !files.is_empty() && commits.is_empty();
        let prints_no_patch = names_only_files || call.subcommands == ["cat-file"];
        if prints_no_patch && !has_nameless_file {
            return;
        }

        if !has_nameless_file
            && let Some(question) = Question::about(self.step, call, &commits, paths)
            && let Some(names) = self.names_printed(&question)
        {
            let files = self.paths_of(&names);
            self.check_files(&files, &question);
            self.note_read(files);
        } else {
            self.check_whole_history(&operands, paths);
        }
    }

    /// Checks a command that prints no patch, and yet prints a file that it is given: `blame`, `log -L`, `show --stat`.
    pub fn check_named_files(&mut self) {
        let call = self.call;
        let operands: Vec<&Value> = call.values(Role::Revision).collect();
        if call.subcommands == ["show"] {
            self.check_stored_files(&operands);
            let is_blob =
                |operand: &&Value| operand.gap == Gap::None && !names_one_file(operand) && self.may_be_blob(operand);
            if operands.iter().any(is_blob) {
                self.check_whole_history(&[], &[]);
            }
        } else if matches!(call.subcommands[..], ["blame" | "annotate"]) || call.has_flag(&["L"]) {
            let paths =
                operands.iter().filter_map(|operand| world::absolute(Some(self.folder), path_in(&operand.text)));
            let files: Vec<String> = paths.map(|path| world::tidy(&path)).collect();
            self.check_stored_tokens(&files, &Question::whole_history(Vec::new()));
        }
    }

    /// Checks `git add` or `git clean`, which may be given a folder or nothing.
    pub fn check_taken_files(&mut self) {
        let call = self.call;
        let world = self.step.world;
        let stages = call.has(Trait::Stages);
        let ignored = self.ignored_files();
        let files = self.ask_for_taken_files(ignored);

        // Staging the removal of a secret is no leak.
        let is_secret_on_disk = |file: &&String| self.is_secret_file(file) && world.entry(file) == Some(Entry::File);
        let on_disk = files.iter().find(is_secret_on_disk).cloned();
        let secret = on_disk.or_else(|| self.secret_about_to_be_written(ignored));
        if let Some(secret) = secret {
            self.step.part.trip(Guard::Secrets, secret);
        }
        if stages && world.git_change() != GitChange::Files {
            self.note_read(files);
        }
    }

    fn ask_for_taken_files(&self, ignored: IgnoredFiles) -> Vec<String> {
        let world = self.step.world;
        let stages = self.call.has(Trait::Stages);
        let takes_untracked = self.takes_untracked_files();

        let mut question = vec!["ls-files", "-z", "--full-name"];
        if stages {
            question.push("--modified");
        }
        if takes_untracked {
            question.push("--others");
        }
        if takes_untracked && ignored == IgnoredFiles::LeftOut {
            question.push("--exclude-standard");
        }
        // After a merge or the like, any file that git tracks may have changed.
        if stages && world.git_change() == GitChange::Files {
            question.push("--cached");
        }
        // No secret of the user's own is among installed packages, and they can be most of what there is.
        if takes_untracked {
            question.extend(["--exclude=node_modules", "--exclude=site-packages"]);
        }
        question.push("--");
        let pathspecs: Option<Vec<&str>> = self.call.values(Role::Pathspec).map(Value::literal).collect();
        match pathspecs {
            Some(pathspecs) if !pathspecs.is_empty() && !is_in_new_folder(self.step) => question.extend(pathspecs),
            _ if self.call.has(Trait::Cleans) => question.push("."),
            _ => question.push(EVERYTHING),
        }

        let reply = world.ask_git(self.folder, &question).unwrap_or_default();
        reply.split_terminator('\0').map(|name| self.path_of(name)).collect()
    }

    fn takes_untracked_files(&self) -> bool {
        let call = self.call;
        // To `git stash`, `-u` means the opposite.
        let only_tracked =
            call.has_flag(&["u", "update"]) && call.subcommands.first().is_none_or(|subcommand| *subcommand != "stash");
        call.has(Trait::Untracked) && !only_tracked
    }

    fn ignored_files(&self) -> IgnoredFiles {
        // An earlier command of the line may change what git ignores.
        let is_ignore_file = |file: &str| file.ends_with("/.gitignore") || file.ends_with("/info/exclude");
        let changed_ignore_file = self.step.world.find_written(is_ignore_file);
        if self.call.has(Trait::Ignored) || changed_ignore_file.is_some() {
            IgnoredFiles::MayBeTaken
        } else {
            IgnoredFiles::LeftOut
        }
    }

    /// A secret that an earlier command of the line writes, and that git would then stage.
    fn secret_about_to_be_written(&self, ignored: IgnoredFiles) -> Option<String> {
        let world = self.step.world;
        let stages_new_files = self.call.has(Trait::Stages) && self.takes_untracked_files();
        let is_left_out = |file: &str| {
            ignored == IgnoredFiles::LeftOut && world.ask_git(self.folder, &["check-ignore", "-q", file]).is_some()
        };
        world.find_written(|file| stages_new_files && self.is_secret_file(file) && !is_left_out(file))
    }

    /// Where git cannot be asked about the command itself, it may print any file that git has ever held.
    fn check_whole_history(&mut self, operands: &[&Value], after_separator: &[&Value]) {
        let world = self.step.world;
        let paths = self.limiting_paths(operands, after_separator).unwrap_or_else(|| vec![EVERYTHING.to_owned()]);
        for path in &paths {
            let searched = match world::absolute(Some(self.folder), path) {
                Some(path) if world.entry(&path).is_some() => world.place(&path).real,
                _ => self.top.to_owned(),
            };
            self.step.note_search(&searched);
        }

        let mut list_index = vec!["ls-files", "-z", "--full-name", "--"];
        list_index.extend(paths.iter().map(String::as_str));
        let in_index = world.ask_git(self.folder, &list_index).unwrap_or_default();
        let mut names = split_names(&in_index);
        let history = Question::whole_history(paths);
        names.extend(self.names_printed(&history).unwrap_or_default());
        self.check_files(&self.paths_of(&names), &history);
    }

    /// The paths that the command surely keeps to, if there are any.
    fn limiting_paths(&self, operands: &[&Value], after_separator: &[&Value]) -> Option<Vec<String>> {
        let on_disk: Vec<&Value> = operands.iter().copied().filter(|operand| self.is_on_disk(operand)).collect();
        let named = if self.call.separator.is_some() { after_separator } else { &on_disk };
        let goes_further = self.call.has_flag(&["full-diff", "follow"]) || is_in_new_folder(self.step);
        if goes_further || !self.step.part.harmless_but_for_findings || named.is_empty() {
            return None;
        }
        literals(named)
    }

    /// The names start at the top of the checkout. `None` if git refuses the question though it would run the command.
    fn names_printed(&self, question: &Question) -> Option<BTreeSet<String>> {
        let compares_contents = question.subcommand() == "diff";
        let printing = if compares_contents { "--numstat" } else { "--name-only" };
        let Some(reply) = self.step.world.ask_git(self.folder, &question.words(&[printing, "-z"])) else {
            return self.prints_nothing(question).then(BTreeSet::new);
        };
        let mut names = BTreeSet::new();
        for record in split_names(&reply) {
            let name = if compares_contents {
                let length = name_in_numstat(record.as_bytes()).len();
                &record[record.len() - length..]
            } else if question.is_search() {
                // A search of a commit puts that commit before each name.
                path_in(&record)
            } else {
                &record
            };
            names.insert(name.to_owned());
        }
        Some(names)
    }

    /// For a question that git has refused: whether the command itself would find nothing, or fail as well.
    fn prints_nothing(&self, question: &Question) -> bool {
        let world = self.step.world;
        // What is missing now may be there by then.
        if world.find_written(|_| true).is_some() {
            return false;
        }
        // A search that finds nothing ends as if it had failed.
        if question.is_search() {
            return true;
        }
        let mut resolve = vec!["rev-parse"];
        resolve.extend(question.revisions());
        if question.subcommand() == "stash" {
            resolve.push("refs/stash");
        }
        world.ask_git(self.folder, &resolve).is_none()
    }

    fn check_files(&mut self, files: &[String], question: &Question) {
        match files.iter().find(|file| self.is_secret_file(file)) {
            Some(secret) => self.step.part.trip(Guard::Secrets, secret),
            None => self.check_stored_tokens(files, question),
        }
    }

    /// Git can name a great many files, so the disk is looked at only for one whose name gives cause.
    fn is_secret_file(&self, file: &str) -> bool {
        let world = self.step.world;
        let Some(name) = world::below(file, self.top) else { return false };
        if LISTS.is_secret_name(world::file_name(name)) {
            return true;
        }
        let may_lie_in_secret_folder = name.starts_with('.') || name.contains("/.") || name.contains("secrets/");
        if may_lie_in_secret_folder && world.is_listed_secret_path(file) {
            return true;
        }
        world.may_hold_tokens(file) && world.entry(file) == Some(Entry::File) && world.prints_token(file, None)
    }

    /// A token that is no longer in a file of settings is still in the change that took it out.
    fn check_stored_tokens(&mut self, files: &[String], question: &Question) {
        let world = self.step.world;
        let settings = files.iter().filter(|file| world.may_hold_tokens(file));
        // What counts as a token is the same within each group, so its first file stands for all.
        let (strict, loose): (Vec<&String>, Vec<&String>) = settings.partition(|file| world.counts_any_literal(file));
        for group in [strict, loose] {
            let Some(&first) = group.first() else { continue };
            let narrowed = question.narrowed_to(self.step, &group);
            let printing = if question.is_search() { "-h" } else { "--patch" };
            let is_clean = match world.ask_git(self.folder, &narrowed.words(&[printing, "--text"])) {
                Some(text) => !world.holds_token(first, &text),
                // A search may match nothing in these files, and before the first commit there is no history.
                None => question.is_search() || world.ask_git(self.folder, &["rev-parse", "HEAD"]).is_none(),
            };
            if !is_clean {
                self.step.part.trip(Guard::Secrets, first);
                return;
            }
        }
    }

    /// Looks for a token in each operand such as `HEAD:.mcp.json`. The file's name has been checked already.
    fn check_stored_files(&mut self, operands: &[&Value]) {
        let world = self.step.world;
        for operand in operands.iter().filter(|operand| names_one_file(operand)) {
            let file = self.path_of(path_in(&operand.text));
            if !world.may_hold_tokens(&file) {
                continue;
            }
            let may_print_token = operand.literal().is_none_or(|object| {
                let text = world.ask_git(self.folder, &["cat-file", "blob", object]).unwrap_or_default();
                world.holds_token(&file, &text)
            });
            if may_print_token {
                self.step.part.trip(Guard::Secrets, file);
            }
        }
    }

    /// An id or a tag can stand for the contents of a file, and says nothing of which.
    fn may_be_blob(&self, revision: &Value) -> bool {
        let Some(name) = revision.literal() else { return true };
        let is_near_head = name.starts_with("HEAD") && !name.contains(':');
        let is_range = name.contains("..");
        if is_near_head || is_range || name.starts_with('-') || self.is_on_disk(revision) {
            return false;
        }
        let without_tags = format!("{name}^{{}}");
        let kind = self.step.world.ask_git(self.folder, &["cat-file", "-t", &without_tags]);
        kind.is_some_and(|kind| kind.trim() == "blob")
    }

    fn note_read(&mut self, files: Vec<String>) {
        if files.len() <= MAX_NAMED {
            self.step.part.reads.extend(files.into_iter().map(Into::into));
        } else {
            self.step.note_search(self.top);
        }
    }

    fn is_on_disk(&self, operand: &Value) -> bool {
        self.step.entry(operand).is_some()
    }

    fn path_of(&self, name: &str) -> String {
        format!("{}/{name}", self.top)
    }

    fn paths_of(&self, names: &BTreeSet<String>) -> Vec<String> {
        names.iter().map(|name| self.path_of(name)).collect()
    }
}

fn split_names(output: &str) -> BTreeSet<String> {
    let names = output.split('\0').map(|name| name.trim_start_matches('\n'));
    names.filter(|name| !name.is_empty()).map(str::to_owned).collect()
}

/// The path in `HEAD:src/main.rs`, or the whole text if it has no colon.
fn path_in(text: &str) -> &str {
    text.rsplit(':').next().unwrap_or_default()
}

/// Whether the operand names one stored file, as `HEAD:src/main.rs` does.
fn names_one_file(revision: &Value) -> bool {
    let is_magic = [":/", ":(", ":!", "-"].iter().any(|start| revision.text.starts_with(start));
    let has_path = revision.text.rsplit_once(':').is_some_and(|(_, path)| !path.is_empty() && !path.contains('}'));
    has_path && !is_magic && matches!(revision.gap, Gap::None | Gap::Name)
}
