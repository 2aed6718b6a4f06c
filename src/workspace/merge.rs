//! Merges a worktree into its base.
//!
//! The result is first made as a commit that nothing names. Only then does the base move, in one step that git refuses
//! if anything is in its way, and that is taken back if it fails midway. So a merge that cannot finish changes nothing.

use std::fmt;

use anyhow::{Context, Result, bail, ensure};

use super::git::succeeded;
use super::record::{Record, Squash};
use super::repository::some_of;
use super::{Repository, Worktree, fast_forward};
use crate::text::without_mentions;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Merge,
    Squash,
}

pub enum Merged {
    /// With a sentence that says what was done.
    Done(String),
    Stopped(Obstacle),
}

/// What keeps a merge from going on, and is the agent's to mend.
#[derive(Debug, Clone)]
pub struct Obstacle {
    why: String,
    /// A prompt that asks the worktree's agent to mend it.
    pub request: String,
}

impl Obstacle {
    /// The request names files, which the agent chose.
    fn new(why: String, request: &str) -> Self {
        Self { why, request: without_mentions(request) }
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}, so nothing was merged", self.why)
    }
}

/// What two commits come to together.
pub(super) enum Combined {
    Tree(String),
    ConflictsIn(Vec<String>),
}

impl Repository {
    /// Merges no commit that was made after `as_seen` was read. `into` is a branch to take the place of its base.
    pub fn merge(&self, as_seen: &Worktree, style: Style, into: Option<&str>) -> Result<Merged> {
        let _lock = self.lock()?;
        let git = self.git();
        let name = &as_seen.name;
        let worktree = self.worktree(name)?;
        ensure!(worktree.head == as_seen.head, "{name} has just gained a commit, so nothing was merged");
        let branch = into.unwrap_or(&worktree.base);
        let not_a_branch =
            || format!("`{branch}` is not a local branch; name the one to merge {name} into with --into");
        let base = git.branch_tip(branch).with_context(not_a_branch)?;
        ensure!(
            worktree.branch.as_deref() != Some(branch),
            "{name} is on {branch} itself; name another branch with --into"
        );
        if let Some(what) = self.uncommitted(&worktree)? {
            let request = format!("Your branch is about to be merged, but it has {what}. Finish and commit your work.");
            return Ok(Merged::Stopped(Obstacle::new(format!("{name} has {what}"), &request)));
        }

        let tree = match self.combine(&worktree, &worktree.head, &base)? {
            Combined::Tree(tree) => tree,
            Combined::ConflictsIn(files) => return Ok(Merged::Stopped(conflict_in(&files, name, branch))),
        };
        let adds_no_change = tree == git.tree_of(&base)?;
        if self.has_no_new_commit(&worktree, &base) || (style == Style::Squash && adds_no_change) {
            return Ok(Merged::Done(format!("{name} has been merged into {branch} already.")));
        }
        let result = match style {
            Style::Merge if git.is_ancestor(&base, &worktree.head) => worktree.head.clone(),
            Style::Merge => {
                let message = format!("Merge branch '{}' into {branch}", worktree.branch.as_deref().unwrap_or(name));
                self.commit(&tree, &[&base, &worktree.head], &message)?
            }
            Style::Squash => self.commit(&tree, &[&base], &self.squash_message(&worktree, &base)?)?,
        };
        self.advance(branch, &result).with_context(|| format!("{branch} cannot move, so nothing was merged"))?;
        if style == Style::Merge {
            return Ok(Merged::Done(format!("Merged {name} into {branch}.")));
        }
        let squashed = Some(Squash { tip: worktree.head.clone(), commit: result });
        // Without this note the squash is still recognised by its contents.
        _ = Record { squashed, ..Record::default() }.write(&git, name);
        Ok(Merged::Done(format!("Squashed {name} into {branch}.")))
    }

    fn has_no_new_commit(&self, worktree: &Worktree, base: &str) -> bool {
        let was_squashed = self.squash_in(worktree, base).is_some_and(|squash| squash.tip == worktree.head);
        was_squashed || self.git().is_ancestor(&worktree.head, base)
    }

    /// Merges `tip` with `base` in memory. What an earlier squash brought over counts as merged.
    pub(super) fn combine(&self, worktree: &Worktree, tip: &str, base: &str) -> Result<Combined> {
        let git = self.git();
        let ours = match self.squash_in(worktree, base) {
            Some(squash) => git.scratch_commit(&git.tree_of(base)?, &[base, &squash.tip])?,
            None => base.to_owned(),
        };
        let output = git.attempt(&["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", &ours, tip])?;
        let text = String::from_utf8_lossy(&output.stdout);
        let mut fields = text.split_terminator('\0').map(str::to_owned);
        match (output.status.code(), fields.next()) {
            (Some(0), Some(tree)) => Ok(Combined::Tree(tree)),
            (Some(1), Some(_)) => Ok(Combined::ConflictsIn(fields.collect())),
            _ => bail!(
                "merging needs git 2.38 or later, and it says: {}",
                String::from_utf8_lossy(&output.stderr).trim()
            ),
        }
    }

    /// One commit keeps its message. Several are listed under the first one's subject.
    fn squash_message(&self, worktree: &Worktree, base: &str) -> Result<String> {
        let mut log = vec![
            "log",
            "--no-show-signature",
            "--no-merges",
            "--reverse",
            "-z",
            "--format=%B",
            &worktree.head,
            "--not",
            base,
        ];
        log.extend(self.squash_in(worktree, base).map(|squash| squash.tip.as_str()));
        let log = self.git().run(&log)?;
        let messages: Vec<_> = log.split_terminator('\0').map(str::trim).collect();
        Ok(match messages[..] {
            [] => worktree.name.clone(),
            [only] => only.to_owned(),
            [first, ..] => format!("{}\n\n* {}", first.lines().next().unwrap_or_default(), messages.join("\n\n* ")),
        })
    }

    fn commit(&self, tree: &str, parents: &[&str], message: &str) -> Result<String> {
        let git = self.git();
        let mut arguments = vec!["commit-tree", tree];
        arguments.extend(parents.iter().flat_map(|parent| ["-p", parent]));
        if git.run(&["config", "--type=bool", "commit.gpgSign"]).is_ok_and(|value| value == "true") {
            arguments.push("-S");
        }
        let id = succeeded("git", git.attempt_with_input(&arguments, format!("{message}\n").as_bytes())?)?;
        Ok(String::from_utf8_lossy(&id).trim().to_owned())
    }

    /// Moves the branch forwards to the commit, along with the files of the checkout that is on it.
    fn advance(&self, branch: &str, commit: &str) -> Result<()> {
        let holder = self.checkouts()?.into_iter().find(|checkout| checkout.branch.as_deref() == Some(branch));
        if let Some(checkout) = holder {
            return fast_forward::run(&self.git_in(&checkout.path), branch, commit);
        }
        // Unlike a plain update of the ref, this refuses a branch that is being rebased, or that has moved meanwhile.
        let target = format!("{commit}:refs/heads/{branch}");
        self.git()
            .run(&["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", ".", &target])
            .map(drop)
    }
}

fn conflict_in(files: &[String], name: &str, branch: &str) -> Obstacle {
    let files = some_of(files);
    let request = format!(
        "Your branch conflicts with {branch} in {files}. Merge {branch} into your branch, resolve the conflicts so that the \
         work of both sides is kept, and commit."
    );
    Obstacle::new(format!("{name} conflicts with {branch} in {files}"), &request)
}
