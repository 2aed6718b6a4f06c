//! Finds the secrets that git would print, stage or delete without being given their names.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::Judge;
use crate::shell::programs::vocabulary::{Role, Trait};
use crate::shell::value::{Gap, Value};
use crate::shell::world::{self, LISTS, Repository};
use crate::shell::{Entry, Guard};

/// These put other text among the names of the files, or turn a difference into an error.
const NOT_FOR_NAMES: [&str; 9] = [
    "--format",
    "--pretty",
    "--oneline",
    "--graph",
    "--exit-code",
    "--check",
    "--color",
    "--relative",
    "--line-prefix",
];
/// Rules about paths are told of this many of the files that git prints. Beyond it, they are told of the whole checkout.
const MAX_NAMED: usize = 1000;
const SHORTEST_OBJECT_ID: usize = 4;

impl Judge<'_, '_> {
    pub fn check_secrets_in_git(&mut self, folder: &str, repository: Option<&Repository>, arguments: &[Value]) {
        let (call, world) = (self.call, self.step.world);
        let takes_revisions = call.spec().operands.as_ref().is_some_and(|all| all.roles.contains(&Role::Revision));
        // A repository's history holds what its files do.
        if takes_revisions && world.is_in_secret_folder(&world.place(folder)) {
            self.step.part.trip(Guard::Secrets, folder);
        }
        let prints_settings = call.has(Trait::PrintsSettings) && self.only_reads() && !call.has(Trait::Quiet);
        if call.has(Trait::PrintsRemotes) || prints_settings {
            self.check_printed_settings(folder);
        }
        let Some(repository) = repository else { return };
        let top = repository.top.as_deref().unwrap_or(folder);
        if call.has(Trait::Shows) || call.has(Trait::Patches) && !call.has(Trait::Quiet) {
            self.check_printed_files(folder, top, arguments);
        } else if (call.has(Trait::Stages) || call.has(Trait::Cleans)) && !self.only_reads() {
            self.check_taken_files(folder, top);
        }
    }

    fn check_printed_settings(&mut self, folder: &str) {
        let (call, world) = (self.call, self.step.world);
        let given = |flag: &&str| call.flag(&[flag.trim_start_matches('-')]).is_some();
        let scope: Vec<&str> = ["--global", "--system", "--local"].into_iter().filter(given).collect();
        let is_pattern = call.flag(&["get-regexp", "regexp", "get-urlmatch"]).is_some();
        let wanted = call.values(Role::Variable).next().and_then(Value::literal);
        let is_printed = |key: &str| match wanted {
            _ if call.has(Trait::PrintsRemotes) => key.starts_with("remote.") || key.starts_with("url."),
            Some(pattern) if is_pattern && call.flag(&["get-urlmatch"]).is_none() => {
                let regex = regex::RegexBuilder::new(pattern).case_insensitive(true).build();
                regex.map_or(true, |regex| regex.is_match(key))
            }
            Some(name) if !is_pattern => name.eq_ignore_ascii_case(key),
            _ => true,
        };
        for setting in world.git_settings(folder, &scope).unwrap_or_default() {
            // The key itself may be an address with a token in it, so it is not repeated.
            if is_printed(&setting.key) && world::holds_token(&format!("{}={}", setting.key, setting.value)) {
                let top = self.repository().and_then(|repository| repository.top);
                let file = world::absolute(top.as_deref().or(Some(folder)), &setting.file).unwrap_or_default();
                return self.step.part.trip(Guard::Secrets, world::tidy(&file));
            }
        }
    }

    fn check_printed_files(&mut self, folder: &str, top: &str, arguments: &[Value]) {
        let call = self.call;
        let revisions: Vec<&Value> = call.values(Role::Revision).collect();
        // To a search, `HEAD:src` is a whole folder.
        let names_its_files = !call.has(Trait::Recursive)
            && !revisions.is_empty()
            && revisions.iter().all(|revision| names_one_file(revision))
            && matches!(call.subcommands[..], ["show" | "cat-file"]);
        // A search of the work tree, or a comparison of two paths, has been judged by what is on the disk.
        let is_on_disk = call.flag(&["no-index"]).is_some()
            || call.has(Trait::Recursive) && revisions.is_empty() && call.flag(&["cached"]).is_none();
        if names_its_files || is_on_disk {
            return;
        }
        let printed = self.files_printed(folder, arguments);
        // Where git cannot be asked, any file that it tracks may be printed.
        let tracked = || self.step.world.ask_git(top, &["ls-files", "-z"]);
        let listing = printed.or_else(tracked).unwrap_or_default();
        let names: BTreeSet<&str> = listing.split('\0').map(|name| name.trim_start_matches('\n')).collect();
        // A search of a commit puts that commit before each name.
        let names: Vec<&str> = match call.has(Trait::Recursive) {
            true => names.into_iter().filter_map(|name| name.rsplit(':').next()).collect(),
            false => names.into_iter().collect(),
        };
        let files: Vec<String> =
            names.iter().filter(|name| !name.is_empty()).map(|name| format!("{top}/{name}")).collect();

        if let Some(secret) = files.iter().find(|file| self.is_secret_file(file, top)) {
            self.step.part.trip(Guard::Secrets, secret);
        }
        if files.len() <= MAX_NAMED {
            self.step.part.reads.extend(files.into_iter().map(Into::into));
        } else {
            self.step.note_search(top);
        }
    }

    /// Has git name the files that this very command would print. `None` if it cannot be put that way.
    fn files_printed(&self, folder: &str, arguments: &[Value]) -> Option<Rc<str>> {
        let (call, world) = (self.call, self.step.world);
        let is_harmless = self.step.part.harmless_but_for_findings;
        if !call.has(Trait::Compares) || !is_harmless || world.git_has_changed() {
            return None;
        }
        let words: Vec<&str> = arguments[call.name_length - 1..].iter().map(Value::literal).collect::<Option<_>>()?;
        // An object's id can name the contents of a file, and says nothing of which.
        let is_blob =
            |id: &&str| world.ask_git(folder, &["cat-file", "-t", id]).is_some_and(|kind| kind.trim() == "blob");
        if words.iter().copied().filter(|word| is_object_id(word)).any(|id| is_blob(&id)) {
            return None;
        }
        let only_names: &[&str] = match call.has(Trait::Recursive) {
            true => &["--name-only", "-z", "--full-name"],
            false => &["--name-only", "-z", "--format=", "--no-renames"],
        };
        let changes_output = |word: &&str| NOT_FOR_NAMES.iter().any(|flag| word.starts_with(flag));
        let prints_file = |word: &&str| {
            call.subcommands == ["show"] && call.values(Role::Revision).any(|it| it.is(word) && names_one_file(it))
        };
        let kept = words.into_iter().filter(|word| !changes_output(word) && !prints_file(word));
        let question: Vec<&str> = call.subcommands.iter().chain(only_names).copied().chain(kept).collect();
        let reply = world.ask_git(folder, &question);
        // A search that finds nothing ends as if it had failed.
        let finds_nothing = call.has(Trait::Recursive) && call.flag(&["q", "quiet"]).is_none();
        reply.or_else(|| finds_nothing.then(|| "".into()))
    }

    /// `git add` and `git clean`, given a folder or nothing.
    fn check_taken_files(&mut self, folder: &str, top: &str) {
        let (call, world) = (self.call, self.step.world);
        let mut question = vec!["ls-files", "-z", "--full-name"];
        question.extend(call.has(Trait::Stages).then_some("--modified"));
        let only_tracked = call.flag(&["u", "update"]).is_some();
        let takes_new = call.has(Trait::Untracked) && !only_tracked;
        question.extend(takes_new.then_some("--others"));
        question.extend((takes_new && !call.has(Trait::Ignored)).then_some("--exclude-standard"));
        // No secret of the user's own is among installed packages, and they can be most of what there is.
        question.extend(["--exclude=node_modules", "--exclude=site-packages"].iter().filter(|_| takes_new));

        let paths: Option<Vec<&str>> = call.values(Role::Pathspec).map(Value::literal).collect();
        let everything = if call.has(Trait::Cleans) { "." } else { ":/" };
        let paths = paths.filter(|paths| !paths.is_empty()).unwrap_or_else(|| vec![everything]);
        question.push("--");
        question.extend(&paths);

        let listing = world.ask_git(folder, &question).unwrap_or_default();
        let mut files = listing.split_terminator('\0').map(|name| format!("{top}/{name}"));
        // Staging the removal of a secret is no leak.
        let on_disk = files.find(|file| self.is_secret_file(file, top) && world.entry(file) == Some(Entry::File));
        let is_new_secret = |file: &str| call.has(Trait::Stages) && takes_new && self.is_secret_file(file, top);
        let is_ignored = |file: &str| world.ask_git(folder, &["check-ignore", "-q", file]).is_some();
        let about_to_be = || world.find_written(|file| is_new_secret(file) && !is_ignored(file));
        if let Some(secret) = on_disk.or_else(about_to_be) {
            self.step.part.trip(Guard::Secrets, secret);
        }
    }

    /// Git can name a great many files, so the disk is looked at only for one whose name gives cause.
    fn is_secret_file(&self, file: &str, top: &str) -> bool {
        let world = self.step.world;
        let Some(name) = world::below(file, top) else { return false };
        let may_lie_in_secret_folder = name.starts_with('.') || name.contains("/.") || name.contains("secrets/");
        LISTS.is_secret_name(world::file_name(name))
            || may_lie_in_secret_folder && world.is_listed_secret_path(file)
            || world.may_hold_tokens(file) && world.entry(file) == Some(Entry::File) && world.prints_token(file, None)
    }
}

/// As `HEAD:src/main.rs` does, which has been judged by that name.
fn names_one_file(revision: &Value) -> bool {
    let is_search =
        revision.text.starts_with(":/") || revision.text.starts_with(":(") || revision.text.starts_with(":!");
    let has_path = revision.text.rsplit_once(':').is_some_and(|(_, path)| !path.is_empty() && !path.contains('}'));
    has_path && !is_search && matches!(revision.gap, Gap::None | Gap::Name)
}

fn is_object_id(word: &str) -> bool {
    word.len() >= SHORTEST_OBJECT_ID && word.bytes().all(|byte| byte.is_ascii_hexdigit())
}
