//! Finds the secrets that git would print, stage or delete without being given their names.

use super::CommandAnalyser;
use crate::shell::programs::vocabulary::{Role, Trait};
use crate::shell::value::Value;
use crate::shell::world::{self, GitChange, LISTS, Repository};
use crate::shell::{Entry, Guard};

impl CommandAnalyser<'_, '_> {
    pub fn check_secrets_in_git(&mut self, folder: &str, repository: Option<&Repository>) {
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
        let folder = world.existing_folder(folder);
        let is_loud = call.has(Trait::Shows) || self.stash_shows_patch(folder);
        if is_loud || call.has(Trait::Patches) && !call.has(Trait::Quiet) {
            self.check_printed_files(folder, top);
        } else if (call.has(Trait::Stages) || call.has(Trait::Cleans)) && !self.only_reads() {
            self.check_taken_files(folder, top);
        } else {
            self.check_named_files(folder, top);
        }
    }

    fn stash_shows_patch(&self, folder: &str) -> bool {
        let is_set = || self.step.world.ask_git(folder, &["config", "--type=bool", "stash.showPatch"]);
        self.call.subcommands == ["stash", "show"] && is_set().is_some_and(|value| value.trim() == "true")
    }

    /// Whether git is asked in another folder than the command's, which does not exist yet. Its paths then mean nothing.
    pub fn is_in_new_folder(&self) -> bool {
        let world = self.step.world;
        let folder = self.step.cwd.as_deref().map(|folder| world.real_folder(folder));
        folder.is_none_or(|folder| world.existing_folder(&folder) != folder)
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

    /// `git add` and `git clean`, given a folder or nothing.
    fn check_taken_files(&mut self, folder: &str, top: &str) {
        let (call, world) = (self.call, self.step.world);
        let mut question = vec!["ls-files", "-z", "--full-name"];
        question.extend(call.has(Trait::Stages).then_some("--modified"));
        let only_tracked = call.flag(&["u", "update"]).is_some() && call.subcommands[0] != "stash";
        let takes_new = call.has(Trait::Untracked) && !only_tracked;
        question.extend(takes_new.then_some("--others"));
        let changes_ignores =
            world.find_written(|file| file.ends_with("/.gitignore") || file.ends_with("/info/exclude"));
        let heeds_ignores = !call.has(Trait::Ignored) && changes_ignores.is_none();
        question.extend((takes_new && heeds_ignores).then_some("--exclude-standard"));
        // After a merge or the like, any file that git tracks may have changed.
        question.extend((call.has(Trait::Stages) && world.git_change() == GitChange::Files).then_some("--cached"));
        // No secret of the user's own is among installed packages, and they can be most of what there is.
        question.extend(["--exclude=node_modules", "--exclude=site-packages"].iter().filter(|_| takes_new));

        let paths: Option<Vec<&str>> = call.values(Role::Pathspec).map(Value::literal).collect();
        let everything = if call.has(Trait::Cleans) { "." } else { ":/" };
        let paths =
            paths.filter(|paths| !paths.is_empty() && !self.is_in_new_folder()).unwrap_or_else(|| vec![everything]);
        question.push("--");
        question.extend(&paths);

        let listing = world.ask_git(folder, &question).unwrap_or_default();
        let files: Vec<String> = listing.split_terminator('\0').map(|name| format!("{top}/{name}")).collect();
        // Staging the removal of a secret is no leak.
        let on_disk =
            files.iter().find(|file| self.is_secret_file(file, top) && world.entry(file) == Some(Entry::File));
        let is_new_secret = |file: &str| call.has(Trait::Stages) && takes_new && self.is_secret_file(file, top);
        let is_ignored = |file: &str| heeds_ignores && world.ask_git(folder, &["check-ignore", "-q", file]).is_some();
        let about_to_be = || world.find_written(|file| is_new_secret(file) && !is_ignored(file));
        if let Some(secret) = on_disk.cloned().or_else(about_to_be) {
            self.step.part.trip(Guard::Secrets, secret);
        }
        if call.has(Trait::Stages) && world.git_change() != GitChange::Files {
            self.note_read_by_git(files, top);
        }
    }

    /// Git can name a great many files, so the disk is looked at only for one whose name gives cause.
    pub fn is_secret_file(&self, file: &str, top: &str) -> bool {
        let world = self.step.world;
        let Some(name) = world::below(file, top) else { return false };
        let may_lie_in_secret_folder = name.starts_with('.') || name.contains("/.") || name.contains("secrets/");
        LISTS.is_secret_name(world::file_name(name))
            || may_lie_in_secret_folder && world.is_listed_secret_path(file)
            || world.may_hold_tokens(file) && world.entry(file) == Some(Entry::File) && world.prints_token(file, None)
    }
}
