//! All that a checkout's branch has changed since its base: commits, uncommitted changes and new files.

use std::fs::{self, File};
use std::io::Read;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use super::{Repository, Worktree};
use crate::config::Paths;
use crate::platform::{git, process};
use crate::project::git_folders;

const MOST_DIFF_BYTES: u64 = 64 << 20;
const GH_PATIENCE: Duration = Duration::from_secs(10);
/// Whatever the user's settings say, these give the one form of diff that cube reads.
const PLAIN_DIFF: [&str; 10] = [
    "diff",
    "--no-color",
    "--no-ext-diff",
    "--no-textconv",
    "--find-renames",
    "--submodule=short",
    "--ignore-submodules=dirty",
    "--src-prefix=a/",
    "--dst-prefix=b/",
    "--no-relative",
];

pub struct Changes<'a> {
    /// `None` for the main checkout.
    pub worktree: Option<Worktree>,
    /// What the changes are counted from, by a name that the user knows.
    pub base: String,
    fork: String,
    checkout: PathBuf,
    /// Holds a copy of the index in which the new files are listed too, so that the real one stays as it is.
    scratch: TempDir,
    paths: &'a Paths,
}

impl<'a> Changes<'a> {
    pub fn of(repository: &Repository, paths: &'a Paths) -> Result<Self> {
        let worktree = repository.current_worktree()?;
        let (base, fork) = repository.fork_point(worktree.as_ref())?;
        let checkout = repository.project.worktree.clone();
        let changes = Self { worktree, base, fork, checkout, scratch: tempfile::tempdir()?, paths };
        changes.copy_index()?;
        // A nested repository with no commit cannot be listed, and must not hide the other files.
        changes.git()?.args(["add", "--all", "--intent-to-add", "--ignore-errors"]).output()?;
        Ok(changes)
    }

    fn index(&self) -> PathBuf {
        self.scratch.path().join("index")
    }

    fn copy_index(&self) -> Result<()> {
        let (own, _) = git_folders(&self.checkout)?;
        let Ok(original) = fs::metadata(own.join("index")) else { return Ok(()) };
        fs::copy(own.join("index"), self.index())?;
        // By the index's own time, git knows which files may have changed in the very moment that it was written.
        Ok(File::open(self.index())?.set_modified(original.modified()?)?)
    }

    fn git(&self) -> Result<Command> {
        let mut git = git::for_comparing(&self.checkout, self.paths).context("git does not answer")?;
        git.args([
            "-c",
            "core.hooksPath=/dev/null",
            "-c",
            "core.splitIndex=false",
            "-c",
            "diff.suppressBlankEmpty=false",
        ]);
        // This leaves out a file that was only touched.
        git.args(["-c", "diff.autoRefreshIndex=true"]).env("GIT_INDEX_FILE", self.index());
        // With attributes of its own, the branch could pass a script off as binary, and so hide what changed in it.
        git.env("GIT_ATTR_SOURCE", &self.fork);
        Ok(git)
    }

    /// As a unified diff.
    pub fn diff(&self) -> Result<String> {
        self.read(&[])
    }

    /// How many lines were added, and how many removed.
    pub fn count(&self) -> Result<(u64, u64)> {
        let table = self.read(&["--numstat"])?;
        let column =
            |index: usize| table.lines().filter_map(|row| row.split('\t').nth(index)?.parse::<u64>().ok()).sum();
        Ok((column(0), column(1)))
    }

    fn read(&self, flags: &[&str]) -> Result<String> {
        let mut git = self.git()?;
        git.args(PLAIN_DIFF).args(flags).args([&self.fork, "--"]).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = git.spawn().context("cannot run git")?;
        let mut output = Vec::new();
        // This also closes the pipe, which ends git if it had more to say.
        child.stdout.take().context("git has no output")?.take(MOST_DIFF_BYTES).read_to_end(&mut output)?;
        let succeeded = child.wait()?.success();
        ensure!((output.len() as u64) < MOST_DIFF_BYTES, "the diff is over the limit of {} MB", MOST_DIFF_BYTES >> 20);
        ensure!(succeeded, "git failed in {}; `git status` there says why", self.checkout.display());
        Ok(String::from_utf8_lossy(&output).into_owned())
    }
}

impl Repository {
    /// The base of the checkout that the user is in, and the last commit that the two have in common.
    fn fork_point(&self, worktree: Option<&Worktree>) -> Result<(String, String)> {
        let git = self.git_in(&self.project.worktree);
        let Some(head) = git.commit("HEAD") else {
            return Ok(("the start".into(), git.run(&["hash-object", "-t", "tree", "/dev/null"])?));
        };
        let (name, commit) = match worktree {
            Some(worktree) if let Some(commit) = self.base_commit(worktree) => {
                (Some(worktree.base.clone()), Some(commit))
            }
            _ => {
                let other_branch =
                    self.default_branch().filter(|branch| Some(branch) != self.project.branch().as_ref());
                let name = other_branch.or_else(|| git.run(&["rev-parse", "--abbrev-ref", "@{upstream}"]).ok());
                let commit = name.as_deref().and_then(|name| git.commit(name));
                (name, commit)
            }
        };
        let (Some(name), Some(commit)) = (name, commit) else { return Ok(("the last commit".into(), head)) };
        let mut merged = vec!["merge-base", &head, &commit];
        let squash = worktree.and_then(|worktree| self.squash_in(worktree, &commit));
        // Once the worktree has merged the squash back, git's own history tells.
        merged
            .extend(squash.filter(|squash| !git.is_ancestor(&squash.commit, &head)).map(|squash| squash.tip.as_str()));
        Ok(git.run(&merged).map_or_else(|_| ("the last commit".into(), head.clone()), |fork| (name, fork)))
    }
}

/// A branch that was never pushed has none, so GitHub need not hear of it.
pub fn may_have_pull_request(repository: &Repository) -> bool {
    let git = repository.git();
    let Some(branch) = repository.project.branch() else { return false };
    let tracks_a_remote = || git.run(&["config", &format!("branch.{branch}.remote")]).is_ok();
    let is_on_a_remote =
        || git.run(&["for-each-ref", &format!("refs/remotes/*/{branch}")]).is_ok_and(|refs| !refs.is_empty());
    Some(&branch) != repository.default_branch().as_ref() && (tracks_a_remote() || is_on_a_remote())
}

/// The number and state of the branch's pull request, as in `#12 open`. `None` if it has none, or `gh` cannot tell.
pub fn pull_request(repository: &Repository) -> Option<String> {
    let git = repository.git_in(&repository.project.worktree);
    let mut gh = git.program("gh");
    gh.args(["pr", "view", "--json", "number,state"]).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = gh.spawn().ok()?;
    if process::wait_within(&mut child, GH_PATIENCE).ok()?.is_none() {
        _ = child.kill();
    }
    let facts: serde_json::Value = serde_json::from_slice(&child.wait_with_output().ok()?.stdout).ok()?;
    Some(format!("#{} {}", facts["number"].as_u64()?, facts["state"].as_str()?.to_lowercase()))
}
