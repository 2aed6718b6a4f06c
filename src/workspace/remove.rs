//! Removes a worktree, and finds what would be lost with it.

use std::ffi::OsStr;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};

use super::merge::Combined;
use super::record::Record;
use super::{Repository, Worktree};
use crate::platform::{folders, random_key};
use crate::text::count;

impl Repository {
    /// Fails if removing the worktree would lose work.
    pub fn check_removal(&self, worktree: &Worktree) -> Result<()> {
        let Some(loss) = self.loss(worktree)? else { return Ok(()) };
        bail!("{} has {loss}, so it was not removed. `cube worktree remove --force` gives that up", worktree.name)
    }

    /// In words that follow "it has".
    fn loss(&self, worktree: &Worktree) -> Result<Option<String>> {
        if worktree.is_locked {
            return Ok(Some("a lock from `git worktree lock`".into()));
        }
        let is_inside = |path: &Path| path.starts_with(&worktree.path) && path != worktree.path;
        if let Some(inner) = self.checkouts()?.iter().find(|other| is_inside(&other.path) && other.path.exists()) {
            return Ok(Some(format!("another worktree inside it, at {}", inner.path.display())));
        }
        if let Some(what) = self.uncommitted(worktree)? {
            return Ok(Some(what));
        }
        // The agent may have left the branch that goes with the worktree.
        let doomed_branch = self.branch_to_delete(worktree)?;
        let tips = [Some(worktree.head.clone()), doomed_branch.and_then(|branch| self.git().branch_tip(branch))];
        for tip in tips.iter().flatten() {
            let only_here = self.commits_only_here(tip, doomed_branch)?;
            if only_here > 0 && !self.was_squashed(worktree, tip) {
                return Ok(Some(format!("{} that {} lacks", count(only_here, "commit"), worktree.base)));
            }
        }
        if !worktree.path.exists() {
            return Ok(None);
        }
        self.loss_in_inner_repositories(&worktree.path, Path::new(""))
    }

    /// Only a branch that was made for the worktree goes with it, and not if another checkout has taken it up.
    fn branch_to_delete<'w>(&self, worktree: &'w Worktree) -> Result<Option<&'w str>> {
        let Some(branch) = worktree.record.made_branch.as_deref() else { return Ok(None) };
        let mut others = self.checkouts()?.into_iter().filter(|other| other.path != worktree.path);
        let is_in_use = others.any(|other| other.branch.as_deref() == Some(branch));
        let is_anothers_base = self.worktrees()?.iter().any(|other| other.base == branch);
        Ok((!is_in_use && !is_anothers_base && self.git().branch_tip(branch).is_some()).then_some(branch))
    }

    /// How many commits no branch, tag or remote would hold any more.
    fn commits_only_here(&self, tip: &str, doomed_branch: Option<&str>) -> Result<usize> {
        let without_doomed = doomed_branch.map(|branch| format!("--exclude={branch}"));
        let mut arguments = vec!["rev-list", "--count", tip, "--not"];
        arguments.extend(without_doomed.as_deref());
        arguments.extend(["--branches", "--tags", "--remotes"]);
        Ok(self.git().run(&arguments)?.parse()?)
    }

    /// Whether the base, or what it tracks, has all the changes up to `tip` under other commits.
    fn was_squashed(&self, worktree: &Worktree, tip: &str) -> bool {
        let git = self.git();
        let upstream = git.commit(&format!("{}@{{upstream}}", worktree.base));
        let has_its_changes = |base: &str| -> Result<bool> {
            if let Combined::Tree(tree) = self.combine(worktree, tip, base)?
                && tree == git.tree_of(base)?
            {
                return Ok(true);
            }
            // The base may have changed the same lines again since. Then one of its commits has the very same diff.
            let fork = git.run(&["merge-base", base, tip])?;
            let as_one = git.scratch_commit(&git.tree_of(tip)?, &[&fork])?;
            Ok(git.run(&["cherry", base, &as_one])?.starts_with('-'))
        };
        let mut bases = self.base_commit(worktree).into_iter().chain(upstream);
        bases.any(|base| has_its_changes(&base).unwrap_or(false))
    }

    /// Removes it whatever it holds. Returns a sentence that says what was done.
    pub fn remove(&self, worktree: &Worktree) -> Result<String> {
        let _lock = self.lock()?;
        let name = &worktree.name;
        let doomed_branch = self.branch_to_delete(worktree)?;
        // Deleting can fail midway, so the folder first goes out of the way in one step.
        let aside = worktree.path.with_file_name(format!(".removed-{}", random_key()));
        if worktree.path.exists() {
            fs::rename(&worktree.path, &aside).with_context(|| format!("{name} could not be removed"))?;
        }
        // The second `--force` is for a lock.
        let mut remove = ["worktree", "remove", "--force", "--force"].map(OsStr::new).to_vec();
        remove.push(worktree.path.as_ref());
        if let Err(error) = self.git().run(&remove) {
            _ = fs::rename(&aside, &worktree.path);
            return Err(error.context(format!("{name} could not be removed")));
        }
        Record::forget(&self.git(), name);
        let deleted = folders::remove(&aside);
        remove_empty_folders(&worktree.path, &self.place());

        let done = self.delete_branch(worktree, doomed_branch)?;
        Ok(match deleted {
            Ok(()) => done,
            Err(error) => format!("{done} Some files could not be deleted, and are in {}: {error}", aside.display()),
        })
    }

    /// Returns a sentence about the whole removal.
    fn delete_branch(&self, worktree: &Worktree, doomed_branch: Option<&str>) -> Result<String> {
        let git = self.git();
        let name = &worktree.name;
        let Some(branch) = doomed_branch else {
            let stays = worktree.branch.as_ref().map(|branch| format!(" The branch {branch} stays."));
            return Ok(format!("Removed {name}.{}", stays.unwrap_or_default()));
        };
        let tip = git.run(&["rev-parse", "--short", &format!("refs/heads/{branch}")])?;
        git.run(&["branch", "-D", branch]).with_context(|| format!("{name} was removed, but its branch was not"))?;
        Ok(format!("Removed {name} and its branch, which was at {tip}."))
    }
}

/// Those above `path`, up to and including `top`.
pub fn remove_empty_folders(path: &Path, top: &Path) {
    for folder in path.ancestors().take_while(|folder| folder.starts_with(top)) {
        _ = fs::remove_dir(folder);
    }
}
