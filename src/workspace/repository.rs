//! A repository and its worktrees, whoever made them.

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use super::git::{Environment, Git, succeeded};
use super::record::{Record, Squash};
use crate::project::{Project, git_folders, is_checkout};

/// Claude Code makes its own worktrees here, each on a branch with this start.
const CLAUDES_PLACE: &str = ".claude/worktrees";
const CLAUDES_BRANCHES: &str = "worktree-";
const USUAL_BASES: [&str; 2] = ["main", "master"];
/// With one of these in its git folder, a checkout is in the middle of something.
const UNFINISHED: [(&str, &str); 5] = [
    ("MERGE_HEAD", "merge"),
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
];

pub struct Repository {
    /// Its `worktree` is the checkout that the user is in.
    pub project: Project,
    environment: Environment,
}

/// One entry of git's list of checkouts.
#[derive(Debug, Clone, Default)]
pub(super) struct Checkout {
    pub path: PathBuf,
    pub head: String,
    pub branch: Option<String>,
    pub is_locked: bool,
}

#[derive(Debug, Clone)]
pub struct Worktree {
    pub name: String,
    pub path: PathBuf,
    /// `None` while it is on no branch.
    pub branch: Option<String>,
    /// A branch's name, or else a commit.
    pub base: String,
    pub(super) head: String,
    /// Somebody has told git to keep it.
    pub(super) is_locked: bool,
    pub(super) record: Record,
}

impl Worktree {
    pub fn awaits_setup(&self) -> bool {
        self.record.awaits_setup == Some(true)
    }
}

impl Repository {
    pub fn at(folder: &Path, environment: Environment) -> Result<Self> {
        let folder = folder.canonicalize().with_context(|| format!("there is no folder {}", folder.display()))?;
        let project = Project::of(&folder);
        ensure!(is_checkout(&project.worktree), "{} is not in a git repository", folder.display());
        Ok(Self { project, environment })
    }

    pub(super) fn git(&self) -> Git<'_> {
        self.git_in(&self.project.root)
    }

    pub(super) fn git_in(&self, folder: &Path) -> Git<'_> {
        Git::new(folder, &self.environment)
    }

    /// The folder of cube's worktrees. It lies beside the repository, where no `git add` finds it.
    pub(super) fn place(&self) -> PathBuf {
        self.project.root.with_added_extension("worktrees")
    }

    /// Keeps other cubes from changing the repository's worktrees until the result is dropped.
    pub(super) fn lock(&self) -> Result<File> {
        let (_, common) = git_folders(&self.project.worktree)?;
        let folder = File::open(common)?;
        folder.lock()?;
        Ok(folder)
    }

    /// The main one comes first.
    pub(super) fn checkouts(&self) -> Result<Vec<Checkout>> {
        let listing = succeeded("git", self.git().attempt(&["worktree", "list", "--porcelain", "-z"])?)?;
        let mut checkouts: Vec<Checkout> = Vec::new();
        for line in listing.split(|byte| *byte == 0) {
            if let Some(path) = line.strip_prefix(b"worktree ") {
                checkouts.push(Checkout { path: OsStr::from_bytes(path).into(), ..Checkout::default() });
            } else if let Some(checkout) = checkouts.last_mut() {
                let line = String::from_utf8_lossy(line);
                match line.split_once(' ').unwrap_or((&line, "")) {
                    ("HEAD", commit) => checkout.head = commit.into(),
                    ("branch", name) => checkout.branch = name.strip_prefix("refs/heads/").map(str::to_owned),
                    ("locked", _) => checkout.is_locked = true,
                    _ => {}
                }
            }
        }
        Ok(checkouts)
    }

    /// All but the main checkout.
    pub fn worktrees(&self) -> Result<Vec<Worktree>> {
        Ok(self.checkouts()?.into_iter().skip(1).map(|checkout| self.describe(checkout)).collect())
    }

    pub(super) fn find(&self, name: &str) -> Result<Option<Worktree>> {
        let mut named = self.checkouts()?.into_iter().skip(1).filter(|checkout| self.name_of(&checkout.path) == name);
        let found = named.next();
        if let (Some(one), Some(other)) = (&found, named.next()) {
            bail!(
                "{} and {} are both named {name}; move one with `git worktree move`",
                one.path.display(),
                other.path.display()
            );
        }
        Ok(found.map(|checkout| self.describe(checkout)))
    }

    pub fn worktree(&self, name: &str) -> Result<Worktree> {
        let unknown =
            || format!("{} has no worktree `{name}`; `cube worktree ls` lists them", self.project.root.display());
        self.find(name)?.with_context(unknown)
    }

    /// The worktree that the user is in. `None` in the main checkout.
    pub fn current_worktree(&self) -> Result<Option<Worktree>> {
        let current = self.checkouts()?.into_iter().skip(1).find(|checkout| checkout.path == self.project.worktree);
        Ok(current.map(|checkout| self.describe(checkout)))
    }

    fn name_of(&self, path: &Path) -> String {
        let places = [self.place(), self.project.root.join(CLAUDES_PLACE)];
        let in_a_place = places.iter().find_map(|place| path.strip_prefix(place).ok());
        let name = in_a_place.map(Path::as_os_str).or(path.file_name());
        name.unwrap_or_default().to_string_lossy().into_owned()
    }

    fn describe(&self, checkout: Checkout) -> Worktree {
        let Checkout { path, head, branch, is_locked } = checkout;
        let name = self.name_of(&path);
        let is_claudes = path.starts_with(self.project.root.join(CLAUDES_PLACE));
        let mut record = if is_claudes || path.starts_with(self.place()) {
            Record::read(&self.git(), &name)
        } else {
            Record::default()
        };
        if is_claudes {
            record.made_branch = branch.clone().filter(|branch| branch.starts_with(CLAUDES_BRANCHES));
        }
        let base = record.base.clone().or_else(|| self.default_branch()).unwrap_or_else(|| head.clone());
        // Claude Code locks each worktree that it makes, and does not always unlock it.
        Worktree { name, path, branch, base, head, is_locked: is_locked && !is_claudes, record }
    }

    /// The branch that work is merged into, where nothing says otherwise.
    pub(super) fn default_branch(&self) -> Option<String> {
        let git = self.git();
        let of_remote = git.run(&["symbolic-ref", "--short", "refs/remotes/origin/HEAD"]).ok();
        let of_remote = of_remote.as_deref().and_then(|name| name.strip_prefix("origin/"));
        let usual = of_remote.into_iter().chain(USUAL_BASES).find(|name| git.branch_tip(name).is_some());
        usual.map(str::to_owned).or_else(|| git.run(&["symbolic-ref", "--short", "HEAD"]).ok())
    }

    /// Where its base is now. `None` if that branch has been deleted.
    pub(super) fn base_commit(&self, worktree: &Worktree) -> Option<String> {
        let git = self.git();
        git.branch_tip(&worktree.base).or_else(|| git.commit(&worktree.base))
    }

    /// Its last squash, provided that this is still part of both the worktree and the base.
    pub(super) fn squash_in<'w>(&self, worktree: &'w Worktree, base: &str) -> Option<&'w Squash> {
        let git = self.git();
        let still_holds =
            |squash: &&Squash| git.is_ancestor(&squash.commit, base) && git.is_ancestor(&squash.tip, &worktree.head);
        worktree.record.squashed.as_ref().filter(still_holds)
    }

    /// How many of its commits the base lacks.
    pub fn ahead(&self, worktree: &Worktree) -> Option<u64> {
        let base = self.base_commit(worktree)?;
        let mut arguments = vec!["rev-list", "--count", &worktree.head, "--not", &base];
        arguments.extend(self.squash_in(worktree, &base).map(|squash| squash.tip.as_str()));
        self.git().run(&arguments).ok()?.parse().ok()
    }

    /// What is not committed there, in words that follow "it has". Ignored files do not count.
    pub fn uncommitted(&self, worktree: &Worktree) -> Result<Option<String>> {
        if !worktree.path.exists() {
            return Ok(None);
        }
        // Otherwise git would answer for whatever repository lies above the folder.
        ensure!(
            Project::of(&worktree.path).root == self.project.root,
            "{} is no longer a worktree",
            worktree.path.display()
        );
        let git = self.git_in(&worktree.path);
        let own_folder = git_folders(&worktree.path)?.0;
        if let Some((_, what)) = UNFINISHED.iter().find(|(file, _)| own_folder.join(file).exists()) {
            return Ok(Some(format!("an unfinished {what}")));
        }
        let status =
            ["--no-optional-locks", "status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=none"];
        let changes = git.run(&status)?;
        let mut files: Vec<_> = changes.lines().filter_map(|line| line.get("XY ".len()..)).map(str::to_owned).collect();
        if files.is_empty() {
            files = self.hidden_edits(&worktree.path)?;
        }
        Ok((!files.is_empty()).then(|| format!("uncommitted changes to {}", some_of(&files))))
    }

    pub fn note_set_up(&self, worktree: &Worktree) -> Result<()> {
        let _lock = self.lock()?;
        Record { awaits_setup: Some(false), ..Record::default() }.write(&self.git(), &worktree.name)
    }

    /// A command of the project's own, such as its set-up, ready to run in the worktree.
    pub fn script(&self, worktree: &Worktree, script: &str) -> Command {
        let mut shell = self.git_in(&worktree.path).program("/bin/sh");
        shell.args(["-c", script]).env("CUBE_WORKTREE", &worktree.name).env("CUBE_MAIN_CHECKOUT", &self.project.root);
        shell
    }
}

/// The first few names, for a message.
pub(super) fn some_of(names: &[impl AsRef<str>]) -> String {
    const MOST_NAMED: usize = 5;
    let mut shown: Vec<_> = names.iter().take(MOST_NAMED).map(|name| name.as_ref().to_owned()).collect();
    if names.len() > MOST_NAMED {
        shown.push(format!("and {} more", names.len() - MOST_NAMED));
    }
    shown.join(", ")
}
