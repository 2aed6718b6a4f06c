//! The roles that are git's own: revisions, refspecs, branches and `-c` settings.

use super::{CommandAnalyser, Reading};
use crate::call::Class;
use crate::shell::programs::vocabulary::{Effect, Role, Trait};
use crate::shell::value::{Gap, Value};
use crate::shell::{Guard, wildcard, world};

pub const MAIN_BRANCHES: [&str; 2] = ["main", "master"];
/// Settings that only change how output looks.
const COSMETIC_SETTINGS: &str = "color.* advice.* column.* core.quotepath=* core.abbrev=* core.pager= core.pager=cat \
    pager.*=false pager.*=cat log.date=* log.decorate=* log.showsignature=false diff.renames=* diff.renamelimit=* \
    diff.algorithm=* diff.noprefix=* diff.context=* status.* user.name=* user.email=* init.defaultbranch=* \
    core.fsmonitor=false core.editor=true";

fn main_branch(name: &str) -> Option<&'static str> {
    let name = name.trim_start_matches("refs/").trim_start_matches("heads/");
    MAIN_BRANCHES.into_iter().find(|branch| wildcard::matches(name, branch))
}

impl CommandAnalyser<'_, '_> {
    /// `HEAD~2`, `main:src/lib.rs`, `:(glob)*.rs` or a path.
    pub fn read_revision(&mut self, value: &Value) {
        let is_excluded = [":!", ":^", ":(exclude"].iter().any(|magic| value.text.starts_with(magic));
        let is_commit = matches!(value.gap, Gap::Name | Gap::Number) && !value.text.contains([':', '/']);
        if is_excluded || is_commit {
            return;
        }
        let mut reading = Reading { recursive: false, ..self.reading() };
        // `git show --stat HEAD:file` prints the file all the same.
        reading.quiet &= !value.text.contains(':');
        let path = value.text.rsplit([':', ')']).next().unwrap_or_default();
        // In `HEAD:src/a.rs` the path starts at the top of the checkout, unless it starts with a dot and a slash.
        let is_from_top = value.text.contains(':')
            && !value.text.starts_with(":(")
            && !path.starts_with("./")
            && !path.starts_with("../");
        let top = self.repository().and_then(|repository| repository.top).filter(|_| is_from_top);
        let whole = top.map_or_else(|| path.to_owned(), |top| format!("{top}/{path}"));
        self.step.read(&value.with_text(&whole), &reading);
        if value.is_open() && !path.contains('\0') && value.splits && !reading.quiet {
            self.step.unresolved(Class::Read, value);
        }
        // `git diff` compares folders outside a repository too.
        let is_outside =
            self.step.absolute(value).is_some_and(|path| !self.step.world.is_in_project(&world::tidy(&path)));
        if self.call.flag(&["no-index"]).is_some() || is_outside && value.text.contains('/') {
            self.step.read(value, &Reading { recursive: true, ..reading });
        }
    }

    /// The first operand of `git checkout`, which is a branch to switch to or else a path whose changes go.
    pub fn check_out(&mut self, value: &Value) {
        let is_alone = self.call.values(Role::Discarded).next().is_none();
        if self.is_path_to_git(value) {
            self.discard(value);
        } else if is_alone {
            self.outcome.branch = Some(value.text.as_str().into());
        }
    }

    fn is_path_to_git(&self, value: &Value) -> bool {
        let world = self.step.world;
        let Some(name) = value.literal() else { return !matches!(value.gap, Gap::Name | Gap::Number) };
        // No branch has such a name.
        if name.starts_with(['.', '/', ':']) || name.ends_with('/') || name.contains(['*', '?', '[', '\\']) {
            return true;
        }
        let (Some(folder), Some(path)) = (self.step.cwd.as_deref(), self.step.absolute(value)) else { return true };
        let is_commit = || {
            world
                .ask_git(
                    world.existing_folder(&world.real_folder(folder)),
                    &["rev-parse", "--verify", "--quiet", name, "--"],
                )
                .is_some()
        };
        world.entry(&path).is_some() && !name.starts_with('-') && !is_commit()
    }

    /// A path whose uncommitted changes are thrown away.
    pub fn discard(&mut self, path: &Value) {
        self.step.part.raise(Class::Delete, format!("discards uncommitted changes to {}", path.shown()));
        self.step.write(path);
        let real = self.step.absolute(path).map(|path| self.step.world.place(&path).real);
        self.step.part.changed_folders.extend(real.filter(|path| self.step.world.is_folder(path)).map(Into::into));
        self.step.part.unlisted_changes = true;
    }

    pub fn check_branch(&mut self, name: &Value) {
        if let Some(branch) = main_branch(&name.text).filter(|_| !wildcard::is_pattern(&name.text)) {
            self.step.part.trip(Guard::MainBranch, branch);
        }
    }

    pub fn check_git_setting(&mut self, setting: &Value) {
        let text = setting.text.to_lowercase();
        if setting.splits || !COSMETIC_SETTINGS.split_whitespace().any(|pattern| wildcard::matches(pattern, &text)) {
            self.step.part.raise(Class::Exec, format!("the setting {} can make git run a program", setting.shown()));
            if text.starts_with("core.hookspath") {
                self.step.part.trip(Guard::Settings, "core.hooksPath");
            }
            if let Some((_, code)) = setting.text.split_once("=!").filter(|_| text.starts_with("alias.")) {
                self.run_shell(&setting.with_text(code), &[]);
            }
        }
    }

    pub fn check_push(&mut self) {
        let call = self.call;
        if call.has(Trait::DryRun)
            || !call.spec().operands.as_ref().is_some_and(|all| all.roles.contains(&Role::Refspec))
        {
            return;
        }
        // `--prune` has this effect too, but spares the branches that it is given.
        let discards = call.effects.contains(&Effect::Delete)
            && (call.flag(&["prune"]).is_none() || call.has(Trait::Forces) || call.flag(&["d", "delete"]).is_some());
        let defaults: Vec<_> = call.values(Role::Refspec).filter_map(Value::by_default).collect();
        let mut refspecs: Vec<_> =
            call.values(Role::Refspec).chain(&defaults).map(|refspec| refspec.text.as_str()).collect();
        let pushes_head = refspecs.is_empty() || refspecs.iter().any(|refspec| matches!(*refspec, "HEAD" | "@"));
        if pushes_head && let Some(branch) = self.current_branch() {
            self.step.part.implied_words.push(branch.trim_start_matches("refs/heads/").to_owned());
        }
        if refspecs.is_empty() && call.has(Trait::Forces) {
            refspecs.push(if call.has(Trait::AllBranches) { "*" } else { "HEAD" });
        }
        for refspec in refspecs.into_iter().filter(|refspec| discards || refspec.starts_with(['+', ':'])) {
            self.step.part.raise(Class::Delete, "discards commits on the remote");
            let target = match refspec.trim_start_matches('+').rsplit(':').next().unwrap_or_default() {
                "HEAD" | "@" | "\0" if !refspec.contains(':') => {
                    self.current_branch().filter(|_| !refspec.contains('\0') || self.pushes_a_name())
                }
                target => Some(target.to_owned()),
            };
            if let Some(branch) = target.as_deref().and_then(main_branch) {
                self.step.part.trip(Guard::MainBranch, branch);
            }
        }
    }

    /// As in `git push -f origin $(git branch --show-current)`.
    fn pushes_a_name(&self) -> bool {
        self.call.values(Role::Refspec).any(|refspec| refspec.gap == Gap::Name)
    }

    fn current_branch(&self) -> Option<String> {
        if let Some(branch) = &self.outcome.branch {
            return Some(branch.to_string());
        }
        self.step.world.checked_out(&self.repository()?)
    }
}
