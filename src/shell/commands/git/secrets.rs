//! Finds the secrets that git would print, stage or delete without being given their names.

use regex::RegexBuilder;

use super::contents::ContentCheck;
use super::repository::top_of_checkout;
use crate::shell::Guard;
use crate::shell::commands::{Invocation, Step};
use crate::shell::programs::vocabulary::{Role, Trait};
use crate::shell::value::Value;
use crate::shell::world::{self, Repository, World};

/// The flags of `git config` that choose one file of settings.
const SCOPES: [&str; 3] = ["--global", "--system", "--local"];

/// Checks a git command that runs in `folder`.
pub fn check(step: &mut Step, call: &Invocation, folder: &str, repository: Option<&Repository>) {
    let world = step.world;
    // A repository's history holds what its files do.
    if call.spec().takes_operand(Role::Revision) && world.is_in_secret_folder(&world.place(folder)) {
        step.part.trip(Guard::Secrets, folder);
    }
    let prints_settings = call.has(Trait::PrintsSettings) && call.only_reads() && !call.has(Trait::Quiet);
    if call.has(Trait::PrintsRemotes) || prints_settings {
        check_printed_settings(step, call, folder);
    }

    let Some(repository) = repository else { return };
    let top = repository.top.as_deref().unwrap_or(folder);
    let folder = world.existing_folder(folder);
    let is_told_to_print = call.has(Trait::Shows) || stash_shows_patch(world, call, folder);
    let prints_by_default = call.has(Trait::Patches) && !call.has(Trait::Quiet);
    let takes_files = (call.has(Trait::Stages) || call.has(Trait::Cleans)) && !call.only_reads();
    let mut contents = ContentCheck { step, call, folder, top };
    if is_told_to_print || prints_by_default {
        contents.check_printed_files();
    } else if takes_files {
        contents.check_taken_files();
    } else {
        contents.check_named_files();
    }
}

/// Whether the command is `git stash show`, and a setting makes that print a patch.
fn stash_shows_patch(world: &World, call: &Invocation, folder: &str) -> bool {
    if call.subcommands != ["stash", "show"] {
        return false;
    }
    let value = world.ask_git(folder, &["config", "--type=bool", "stash.showPatch"]);
    value.is_some_and(|value| value.trim() == "true")
}

fn check_printed_settings(step: &mut Step, call: &Invocation, folder: &str) {
    let is_given = |flag: &&str| call.has_flag(&[flag.trim_start_matches('-')]);
    let scopes: Vec<&str> = SCOPES.into_iter().filter(is_given).collect();
    let printed = PrintedKeys::of(call);
    for setting in step.world.git_settings(folder, &scopes).unwrap_or_default() {
        if printed.may_include(&setting.key) && world::holds_token(&format!("{}={}", setting.key, setting.value)) {
            // The key itself may be an address with a token in it, so the finding names only the file.
            let top = top_of_checkout(step);
            let start = top.as_deref().unwrap_or(folder);
            let file = world::absolute(Some(start), &setting.file).unwrap_or_default();
            step.part.trip(Guard::Secrets, world::tidy(&file));
            return;
        }
    }
}

/// Which of git's settings a command prints.
enum PrintedKeys<'a> {
    Remotes,
    Named(&'a str),
    /// Those that match a regular expression.
    Matching(&'a str),
    Any,
}

impl<'a> PrintedKeys<'a> {
    fn of(call: &'a Invocation) -> Self {
        if call.has(Trait::PrintsRemotes) {
            return Self::Remotes;
        }
        let Some(wanted) = call.values(Role::Variable).next().and_then(Value::literal) else { return Self::Any };
        if call.has_flag(&["get-urlmatch"]) {
            Self::Any
        } else if call.has_flag(&["get-regexp", "regexp"]) {
            Self::Matching(wanted)
        } else {
            Self::Named(wanted)
        }
    }

    fn may_include(&self, key: &str) -> bool {
        match self {
            Self::Remotes => key.starts_with("remote.") || key.starts_with("url."),
            Self::Named(name) => name.eq_ignore_ascii_case(key),
            Self::Matching(pattern) => match RegexBuilder::new(pattern).case_insensitive(true).build() {
                Ok(regex) => regex.is_match(key),
                Err(_) => true,
            },
            Self::Any => true,
        }
    }
}
