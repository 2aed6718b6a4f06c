//! Takes the snapshots of one project, and remembers enough from each to make the next one quick.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::git::GitCache;
use super::scan::{IgnoreFiles, Node, Repositories, Role, Scanner, TooMuch};
use super::snapshot::{Root, Snapshot};
use super::store::Store;
use crate::config::{Paths, UndoSettings};
use crate::project::git_folders;

/// A project that was too large is not walked again for this long.
const STAYS_TOO_LARGE: Duration = Duration::from_secs(600);

/// What one snapshot is taken with.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub store: &'a Store,
    pub paths: &'a Paths,
    pub settings: &'a UndoSettings,
    pub deadline: Instant,
}

#[derive(Default)]
pub struct ProjectCache {
    /// The project's own tree, and that of its repository if it is a linked worktree.
    trees: HashMap<PathBuf, Node>,
    git: GitCache,
    ignore_files: IgnoreFiles,
    /// What the trees were made under. With other settings other files are kept.
    settings: UndoSettings,
    /// The store's epoch when the trees were last known to be in it.
    epoch: i64,
    too_large: Option<(Instant, String)>,
}

impl ProjectCache {
    /// Adds the project to a snapshot. Returns why the state of any of its repositories is not known.
    pub fn add_project(&mut self, project: &Path, snapshot: &mut Snapshot, job: Job) -> Result<Vec<String>> {
        let home = job.paths.home.canonicalize().unwrap_or_else(|_| job.paths.home.clone());
        if home.starts_with(project) {
            bail!("undo is off here, as the project is or holds your home folder");
        }
        self.follow_settings(job.settings);
        if self.too_large.as_ref().is_none_or(|(since, _)| since.elapsed() > STAYS_TOO_LARGE) {
            self.too_large = None;
            match self.add(project, Role::Project, snapshot, job) {
                Ok(problems) => return Ok(self.add_shared_repository(project, snapshot, job, problems)),
                Err(error) => self.too_large = Some((Instant::now(), error.downcast::<TooMuch>()?.0)),
            }
        }
        let why = self.too_large.as_ref().map(|(_, why)| why.as_str()).unwrap_or_default();
        bail!("undo is off here, as the project {why}")
    }

    /// Looks again at all that an earlier snapshot covered.
    pub fn retake(&mut self, earlier: &Snapshot, project: &Path, job: Job) -> Result<Snapshot> {
        self.follow_settings(job.settings);
        let mut snapshot = Snapshot::default();
        for root in &earlier.roots {
            let is_repository = earlier.repositories.iter().any(|repository| repository.common_folder == root.path);
            let role = match (root.path == project, is_repository) {
                (true, _) => Role::Project,
                (false, true) => Role::Repository,
                (false, false) => Role::Named,
            };
            self.add(&root.path, role, &mut snapshot, job)?;
        }
        Ok(snapshot)
    }

    /// Adds one tree to a snapshot. Returns why the state of any of its repositories is not known.
    pub fn add(&mut self, path: &Path, role: Role, snapshot: &mut Snapshot, job: Job) -> Result<Vec<String>> {
        let Job { store, paths, settings, deadline } = job;
        let epoch = store.epoch()?;
        if epoch != self.epoch {
            for tree in self.trees.values_mut() {
                tree.check_against(store.contents())?;
            }
            self.epoch = epoch;
        }

        let mut unremembered = Node::default();
        let node = if role == Role::Named { &mut unremembered } else { self.trees.entry(path.to_owned()).or_default() };
        let scanner = Scanner { store, paths, settings, git: &self.git, ignore_files: &self.ignore_files, deadline };
        let Repositories { read, problems } = scanner.scan(path, node, role)?;
        snapshot.roots.push(Root { path: path.to_owned(), entry: node.entry() });
        snapshot.repositories.extend(read);
        Ok(problems)
    }

    /// A linked worktree has its objects, and what says that a merge is under way, outside the project.
    fn add_shared_repository(
        &mut self,
        project: &Path,
        snapshot: &mut Snapshot,
        job: Job,
        mut problems: Vec<String>,
    ) -> Vec<String> {
        let is_understood = snapshot.repositories.iter().any(|repository| repository.checkout == project);
        if let Ok((_, common_folder)) = git_folders(project)
            && is_understood
            && !common_folder.starts_with(project)
            && let Err(error) = self.add(&common_folder, Role::Repository, snapshot, job)
        {
            problems.push(format!("{} was not kept: {error:#}", common_folder.display()));
        }
        problems
    }

    fn follow_settings(&mut self, settings: &UndoSettings) {
        if self.settings != *settings {
            *self = Self { settings: settings.clone(), ..Self::default() };
        }
    }
}
