//! Checks the repository that a git command runs in, whose settings can name programs for git to run.

use super::Judge;
use crate::shell::programs::vocabulary::Trait;
use crate::shell::value::Value;
use crate::shell::world::{self, GitSetting, Repository};
use crate::shell::{Class, wildcard};

/// What `git init` and `git clone` write, and what people commonly add. None of it names a program.
const INERT_SETTINGS: &str = "core.repositoryformatversion core.filemode core.bare core.logallrefupdates \
    core.ignorecase core.precomposeunicode core.symlinks core.autocrlf core.sparsecheckout* core.sharedrepository \
    extensions.objectformat extensions.refstorage remote.*.url remote.*.pushurl remote.*.fetch remote.*.mirror \
    remote.*.tagopt remote.*.gh-resolved branch.* user.name user.email submodule.*.url submodule.*.active \
    submodule.active lfs.repositoryformatversion lfs.*.access gc.auto pull.* push.default push.autosetupremote \
    receive.denynonfastforwards color.*";
/// In a repository that its user made, these are as trusted as they would be in the project's own.
const SET_BY_TOOLS: &str = "core.worktree remote.*.promisor remote.*.partialclonefilter";
/// Writing one of these can turn a plain folder into a git folder, or change what it tells git.
const DEFINING_FILES: [&str; 3] = ["HEAD", "config", "commondir"];

impl Judge<'_, '_> {
    pub fn repository(&self) -> Option<Repository> {
        let world = self.step.world;
        world.repository(&world.real_folder(self.step.cwd.as_deref()?))
    }

    /// Runs once the rest of the command has been judged, since git is only asked about a command that reads.
    pub fn check_repository(&mut self, arguments: &[Value]) {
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
            None => self.check_secrets_in_git(&folder, repository.as_ref(), arguments),
        }
        if !self.only_reads() {
            world.note_git_change();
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
        // Git refuses to check out a path with `.git` in it, so such a folder did not come with a clone.
        let is_made_by_git = repository.common.split('/').any(|name| name == ".git");
        let checkout = repository.top.as_deref().unwrap_or_else(|| world::parent(&repository.common));
        let is_nested = world.is_in_project(checkout) && !world.holds_project(checkout);
        let is_projects_own = repository.top.is_some() && !is_nested;
        let project = world.repository(&world.place(&world::text_of(world.context.project)).real);
        let belongs_to_project =
            project.is_some_and(|project| world::below(&repository.common, &project.common).is_some());
        if is_projects_own || belongs_to_project || is_made_by_git && !is_nested {
            return None;
        }

        let file = format!("{}/config", repository.common);
        let is_in = |list: &str, key: &str| list.split_whitespace().any(|pattern| wildcard::matches(pattern, key));
        let is_inert = |setting: &GitSetting| {
            is_in(INERT_SETTINGS, &setting.key) || is_made_by_git && is_in(SET_BY_TOOLS, &setting.key)
        };
        let Some(settings) = world.git_settings("/", &["--file", &file]) else { return Some(file) };
        // With a work tree, `git status` rewrites the index, and that runs a hook.
        let is_bare =
            settings.iter().rfind(|setting| setting.key == "core.bare").is_some_and(|bare| bare.value == "true");
        let has_hook = world.entry(&format!("{}/hooks/post-index-change", repository.common)).is_some();
        let is_safe = settings.iter().all(is_inert) && (is_bare && repository.top.is_none() || !has_hook);
        // A hook may run whenever git changes anything.
        let may_change = is_made_by_git || self.only_reads();
        (!is_safe || !may_change).then_some(file)
    }
}
