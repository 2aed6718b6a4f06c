//! Checks the repository that a git command runs in, whose settings can name programs for git to run.

use super::{matches_any, secrets};
use crate::call::Class;
use crate::shell::commands::{Invocation, Step};
use crate::shell::programs::vocabulary::Trait;
use crate::shell::value::Value;
use crate::shell::world::{self, GitChange, GitSetting, Repository, World};

/// What `git init` and `git clone` write, and what people commonly add. None of it names a program.
const INERT_SETTINGS: &str = "core.repositoryformatversion core.filemode core.bare core.logallrefupdates \
    core.ignorecase core.precomposeunicode core.symlinks core.autocrlf core.sparsecheckout* core.sharedrepository \
    extensions.objectformat extensions.refstorage remote.*.url remote.*.pushurl remote.*.fetch remote.*.mirror \
    remote.*.tagopt remote.*.gh-resolved branch.* user.name user.email submodule.*.url submodule.*.active \
    submodule.active lfs.repositoryformatversion lfs.*.access gc.auto pull.* push.default push.autosetupremote \
    receive.denynonfastforwards color.*";
/// These name a program that git may run for a command that only reads, or another file that could.
const RUNNING_SETTINGS: &str = "core.fsmonitor core.sshcommand core.gitproxy core.askpass core.alternaterefscommand \
    diff.external diff.*.command diff.*.textconv filter.* merge.*.driver gpg.program gpg.*.program gpg.ssh.* \
    credential.helper credential.*.helper remote.*.uploadpack remote.*.vcs protocol.* include.path includeif.* \
    extensions.worktreeconfig";
/// Values of those that run nothing of the repository's.
const USUAL_VALUES: [&str; 9] = [
    "true",
    "false",
    "git-lfs clean -- %f",
    "git-lfs smudge -- %f",
    "git-lfs filter-process",
    "store",
    "cache",
    "osxkeychain",
    "",
];
/// Writing one of these can turn a plain folder into a git folder, or change what it tells git.
const DEFINING_FILES: [&str; 3] = ["HEAD", "config", "commondir"];

/// The repository that git would use in the current folder.
pub fn current(step: &Step) -> Option<Repository> {
    step.world.repository(&step.real_cwd()?)
}

pub fn top_of_checkout(step: &Step) -> Option<String> {
    current(step)?.top
}

/// Whether the key is of a setting that git writes by itself, and that names no program.
pub fn is_inert_setting(key: &str) -> bool {
    matches_any(INERT_SETTINGS, key)
}

/// Whether git runs in the project's own repository, and its settings give the address of a remote of this name.
///
/// `None` stands for the default one. Without such a setting git would look the name up in files that a call can write.
pub fn has_remote(step: &Step, name: Option<&Value>) -> bool {
    let world = step.world;
    let Some(folder) = step.real_cwd() else { return false };
    if !world.repository(&folder).is_some_and(|repository| belongs_to_project(world, &repository)) {
        return false;
    }
    let question = ["config", "--name-only", "--get-regexp", r"^remote\..*\.url$"];
    let keys = world.ask_git(world.existing_folder(&folder), &question).unwrap_or_default();
    let mut remotes = keys.lines().filter_map(|key| key.strip_prefix("remote.")?.strip_suffix(".url"));
    remotes.any(|remote| name.map_or(remote == "origin", |name| name.is(remote)))
}

/// Whether a hook runs when a fetch moves a ref. It may run the project's own scripts.
pub fn has_hook_for_refs(step: &Step) -> bool {
    let world = step.world;
    let Some(folder) = step.real_cwd() else { return true };
    let question = ["rev-parse", "--path-format=absolute", "--git-path", "hooks/reference-transaction"];
    let hook = world.ask_git(world.existing_folder(&folder), &question);
    hook.is_none_or(|hook| world.entry(hook.trim_end()).is_some())
}

/// Whether the current folder does not exist yet. Git is then asked in another, where the command's paths mean nothing.
pub fn is_in_new_folder(step: &Step) -> bool {
    step.real_cwd().is_none_or(|folder| step.world.existing_folder(&folder) != folder)
}

/// This runs once the rest of the command has been analysed, since git is only asked about a command that reads.
pub fn check_repository(step: &mut Step, call: &Invocation) {
    if !call.inherits(Trait::InRepository) {
        return;
    }
    let world = step.world;
    let Some(folder) = step.real_cwd() else {
        step.part.raise(Class::Exec, "git obeys the settings of a folder that is not known");
        return;
    };
    let repository = world.repository(&folder);
    match foreign_settings(world, call, &folder, repository.as_ref()) {
        Some(file) => {
            let reason = format!("git would obey {file}, which is not the project's own and can name a program");
            step.part.raise(Class::Exec, reason);
        }
        None => secrets::check(step, call, &folder, repository.as_ref()),
    }
    // Even to compare a file, Git LFS writes a copy of it.
    let has_large_files = |repository: Repository| world.entry(&format!("{}/lfs", repository.common)).is_some();
    step.part.needs.sees_system |= repository.is_some_and(has_large_files);
    world.note_git_change(change_made(call, step.part.class));
}

/// How far a command of this class changes what git would say to later commands.
fn change_made(call: &Invocation, class: Class) -> GitChange {
    if call.only_reads() && call.subcommands != ["fetch"] {
        return GitChange::None;
    }
    let only_creates = class == Class::Create;
    match call.subcommands[..] {
        ["add" | "stage"] => GitChange::None,
        ["commit"] if only_creates => GitChange::Committed,
        // With a second name, a new branch starts somewhere else.
        ["checkout" | "switch"] if only_creates && call.arguments.len() == 1 => GitChange::Refs,
        ["commit" | "branch" | "tag" | "fetch" | "push"] => GitChange::Refs,
        _ => GitChange::Files,
    }
}

/// A file of settings that git would obey, though it may have come with a clone or an archive.
fn foreign_settings(world: &World, call: &Invocation, folder: &str, repository: Option<&Repository>) -> Option<String> {
    let defines_repository = |file: &str| {
        DEFINING_FILES.contains(&world::file_name(file)) && world::below(folder, world::parent(file)).is_some()
    };
    let is_at_top = repository.and_then(|repository| repository.top.as_deref()) == Some(folder);
    if !is_at_top && let Some(file) = world.find_written(defines_repository) {
        return Some(file);
    }

    let repository = repository?;
    if belongs_to_project(world, repository) {
        return None;
    }
    let file = format!("{}/config", repository.common);
    let Some(settings) = world.git_settings("/", &["--file", &file]) else { return Some(file) };
    // Git refuses to check out a path with `.git` in it, so any other git folder can have come with a clone.
    let may_have_come_with_clone = !repository.common.split('/').any(|name| name == ".git");
    let is_safe = if may_have_come_with_clone {
        call.only_reads() && settings.iter().all(|setting| is_inert_setting(&setting.key))
    } else {
        // Git runs in each submodule too, under that one's settings.
        let of_submodules = submodule_settings(world, repository);
        !settings.iter().chain(&of_submodules).any(|setting| names_a_program(world, setting, repository))
    };
    if is_safe && !has_hook_for_reads(world, repository, &settings) { None } else { Some(file) }
}

/// A worktree or a submodule of the project has its git folder in the project's.
fn belongs_to_project(world: &World, repository: &Repository) -> bool {
    let project_folder = world.place(&world::text_of(world.context.project)).real;
    let Some(project) = world.repository(&project_folder) else { return false };
    world::below(&repository.common, &project.common).is_some()
}

fn submodule_settings(world: &World, repository: &Repository) -> Vec<GitSetting> {
    let mut settings = Vec::new();
    for head in world.glob(&repository.common, "modules/**/HEAD") {
        if !head.contains("/logs/") {
            let file = format!("{}/{}/config", repository.common, world::parent(&head));
            settings.extend(settings_in(world, &file));
        }
    }
    settings
}

fn settings_in(world: &World, file: &str) -> Vec<GitSetting> {
    if world.entry(file).is_none() {
        return Vec::new();
    }
    world.git_settings("/", &["--file", file]).unwrap_or_default()
}

fn names_a_program(world: &World, setting: &GitSetting, repository: &Repository) -> bool {
    if setting.key == "extensions.worktreeconfig" {
        let file = format!("{}/config.worktree", repository.git);
        return settings_in(world, &file).iter().any(|setting| matches_any(RUNNING_SETTINGS, &setting.key));
    }
    matches_any(RUNNING_SETTINGS, &setting.key) && !USUAL_VALUES.contains(&setting.value.as_str())
}

/// `git status` can rewrite the index, and that runs a hook.
fn has_hook_for_reads(world: &World, repository: &Repository, settings: &[GitSetting]) -> bool {
    let top = repository.top.as_deref().unwrap_or(&repository.git);
    let mut folders = Vec::new();
    for setting in settings.iter().filter(|setting| setting.key == "core.hookspath") {
        folders.extend(world::absolute(Some(top), &world.expand_home(&setting.value)));
    }
    folders.push(format!("{}/hooks", repository.common));
    folders.iter().any(|folder| world.entry(&format!("{folder}/post-index-change")).is_some())
}
