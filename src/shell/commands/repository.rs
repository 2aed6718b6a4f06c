//! Checks the repository that a git command runs in, whose settings can name programs for git to run.

use super::CommandAnalyser;
use crate::call::Class;
use crate::shell::programs::vocabulary::Trait;
use crate::shell::wildcard;
use crate::shell::world::{self, GitChange, GitSetting, Repository};

/// What `git init` and `git clone` write, and what people commonly add. None of it names a program.
const INERT_SETTINGS: &str = "core.repositoryformatversion core.filemode core.bare core.logallrefupdates \
    core.ignorecase core.precomposeunicode core.symlinks core.autocrlf core.sparsecheckout* core.sharedrepository \
    extensions.objectformat extensions.refstorage remote.*.url remote.*.pushurl remote.*.fetch remote.*.mirror \
    remote.*.tagopt remote.*.gh-resolved branch.* user.name user.email submodule.*.url submodule.*.active \
    submodule.active lfs.repositoryformatversion lfs.*.access gc.auto pull.* push.default push.autosetupremote \
    receive.denynonfastforwards color.*";
/// These name a program that git may run for a command that only reads, or another file that could.
const RUNNING_SETTINGS: &str = "core.fsmonitor core.sshcommand core.gitproxy core.askpass core.alternaterefscommand \
    diff.external diff.*.command diff.*.textconv filter.* merge.*.driver gpg.program gpg.*.program gpg.ssh.* credential.helper \
    credential.*.helper remote.*.uploadpack remote.*.vcs protocol.* include.path includeif.* extensions.worktreeconfig";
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

impl CommandAnalyser<'_, '_> {
    pub fn repository(&self) -> Option<Repository> {
        let world = self.step.world;
        world.repository(&world.real_folder(self.step.cwd.as_deref()?))
    }

    /// Runs once the rest of the command has been judged, since git is only asked about a command that reads.
    pub fn check_repository(&mut self) {
        if !self.call.inherits(Trait::InRepository) {
            return;
        }
        let world = self.step.world;
        let Some(folder) = self.step.cwd.as_deref().map(|folder| world.real_folder(folder)) else {
            return self.step.part.raise(Class::Exec, "git obeys the settings of a folder that is not known");
        };
        let repository = world.repository(&folder);
        match self.foreign_settings(&folder, repository.as_ref()) {
            Some(file) => {
                let why = format!("git would obey {file}, which is not the project's own and can name a program");
                self.step.part.raise(Class::Exec, why);
            }
            None => self.check_secrets_in_git(&folder, repository.as_ref()),
        }
        world.note_git_change(self.git_change());
    }

    fn git_change(&self) -> GitChange {
        let only_creates = self.step.part.class == Class::Create;
        match self.call.subcommands[..] {
            _ if self.only_reads() => GitChange::None,
            ["add" | "stage"] => GitChange::None,
            ["commit"] if only_creates => GitChange::Committed,
            // With a second name, a new branch starts somewhere else.
            ["checkout" | "switch"] if only_creates && self.call.items.len() == 1 => GitChange::Refs,
            ["commit" | "branch" | "tag" | "fetch" | "push"] => GitChange::Refs,
            _ => GitChange::Files,
        }
    }

    /// A file of settings that git would obey, though it may have come with a clone or an archive.
    fn foreign_settings(&self, folder: &str, repository: Option<&Repository>) -> Option<String> {
        let world = self.step.world;
        let defines_repository = |file: &str| {
            DEFINING_FILES.contains(&world::file_name(file)) && world::below(folder, world::parent(file)).is_some()
        };
        let is_below_top = repository.and_then(|found| found.top.as_deref()) != Some(folder);
        if is_below_top && let Some(file) = world.find_written(defines_repository) {
            return Some(file);
        }

        let repository = repository?;
        let project = world.repository(&world.place(&world::text_of(world.context.project)).real);
        // A worktree or a submodule of the project has its git folder in the project's.
        if project.is_some_and(|project| world::below(&repository.common, &project.common).is_some()) {
            return None;
        }
        let file = format!("{}/config", repository.common);
        let Some(settings) = world.git_settings("/", &["--file", &file]) else { return Some(file) };
        // Git refuses to check out a path with `.git` in it, so any other git folder can have come with a clone.
        let is_safe = if repository.common.split('/').any(|name| name == ".git") {
            // Git runs in each submodule too, under that one's settings.
            let of_submodules =
                world.glob(&repository.common, "modules/**/HEAD").into_iter().filter(|head| !head.contains("/logs/"));
            let of_submodules =
                of_submodules.map(|head| format!("{}/{}/config", repository.common, world::parent(&head)));
            let more: Vec<GitSetting> = of_submodules.flat_map(|file| self.settings_in(&file)).collect();
            !settings.iter().chain(&more).any(|setting| self.names_a_program(setting, repository))
        } else {
            self.only_reads() && settings.iter().all(|setting| is_in(INERT_SETTINGS, &setting.key))
        };
        (!is_safe || self.has_hook_for_reads(repository, &settings)).then_some(file)
    }

    fn settings_in(&self, file: &str) -> Vec<GitSetting> {
        let world = self.step.world;
        world.entry(file).and_then(|_| world.git_settings("/", &["--file", file])).unwrap_or_default()
    }

    fn names_a_program(&self, setting: &GitSetting, repository: &Repository) -> bool {
        if setting.key == "extensions.worktreeconfig" {
            let file = format!("{}/config.worktree", repository.git);
            return self.settings_in(&file).iter().any(|setting| is_in(RUNNING_SETTINGS, &setting.key));
        }
        is_in(RUNNING_SETTINGS, &setting.key) && !USUAL_VALUES.contains(&setting.value.as_str())
    }

    /// `git status` can rewrite the index, and that runs a hook.
    fn has_hook_for_reads(&self, repository: &Repository, settings: &[GitSetting]) -> bool {
        let world = self.step.world;
        let top = repository.top.as_deref().unwrap_or(&repository.git);
        let named = settings.iter().filter(|setting| setting.key == "core.hookspath");
        let named = named.filter_map(|setting| world::absolute(Some(top), &world.expand_home(&setting.value)));
        let mut folders = named.chain([format!("{}/hooks", repository.common)]);
        folders.any(|folder| world.entry(&format!("{folder}/post-index-change")).is_some())
    }
}

fn is_in(patterns: &str, key: &str) -> bool {
    patterns.split_whitespace().any(|pattern| wildcard::matches(pattern, key))
}
