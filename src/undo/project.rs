//! Takes the snapshots of one project, and remembers enough from each to make the next one quick.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::git::GitCache;
use super::scan::{IgnoreFiles, Node, Repositories, Role, Scanner, TooMuch, scan_known};
use super::snapshot::{Root, Snapshot};
use super::store::Store;
use crate::config::{Paths, UndoSettings};
use crate::project::{git_folders, is_checkout};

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

impl Job<'_> {
    pub fn with_time(self, time: Duration) -> Self {
        Self { deadline: Instant::now() + time, ..self }
    }

    /// Such a folder is never kept whole.
    pub fn holds_home(&self, folder: &Path) -> bool {
        let home = &self.paths.home;
        home.starts_with(folder) || home.canonicalize().is_ok_and(|home| home.starts_with(folder))
    }
}

fn scanner<'a>(job: Job<'a>, git: &'a GitCache, ignore_files: &'a IgnoreFiles) -> Scanner<'a> {
    let Job { store, paths, settings, deadline } = job;
    Scanner { store, paths, settings, git, ignore_files, deadline }
}

#[derive(Default)]
pub struct ProjectCache {
    /// All the trees that were scanned, but for those that a call only named.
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
        if job.holds_home(project) {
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

    /// What the project's last snapshot left out, and somebody would miss.
    pub fn unkept(&self, project: &Path) -> Vec<PathBuf> {
        let mut found = Vec::new();
        if let Some(tree) = self.trees.get(project) {
            tree.find_unkept(&mut project.to_owned(), &mut found);
        }
        found
    }

    /// Looks again at all that an earlier snapshot covered. Also returns why new files may be missing from it.
    pub fn retake(&mut self, earlier: &Snapshot, job: Job) -> Result<(Snapshot, Option<String>)> {
        self.follow_settings(job.settings);
        let mut snapshot = Snapshot::default();
        let mut blind_spot = None;
        for root in &earlier.roots {
            let Err(error) = self.add(&root.path, root.role, &mut snapshot, job) else { continue };
            let too_much = error.downcast::<TooMuch>()?;
            blind_spot = Some(format!("{} now {too_much}, so new files there are not known", root.path.display()));

            let scanner = scanner(job, &self.git, &self.ignore_files);
            snapshot.roots.push(Root { entry: scan_known(&scanner, &root.path, root.entry)?, ..root.clone() });
            let inside = earlier.repositories.iter().filter(|known| known.checkout.starts_with(&root.path));
            for known in inside.filter(|known| is_checkout(&known.checkout)) {
                let captured = self.git.capture(&known.checkout, job.store.contents(), job.paths);
                snapshot.repositories.extend(captured.ok().map(|(repository, _)| repository));
            }
        }
        Ok((snapshot, blind_spot))
    }

    /// Adds one tree to a snapshot. Returns why the state of any of its repositories is not known.
    pub fn add(&mut self, path: &Path, role: Role, snapshot: &mut Snapshot, job: Job) -> Result<Vec<String>> {
        let store = job.store;
        let epoch = store.epoch()?;
        if epoch != self.epoch {
            for tree in self.trees.values_mut() {
                tree.check_against(store.contents())?;
            }
            self.epoch = epoch;
        }

        let mut unremembered = Node::default();
        let node = if role == Role::Named { &mut unremembered } else { self.trees.entry(path.to_owned()).or_default() };
        let scanner = scanner(job, &self.git, &self.ignore_files);
        let Repositories { read, problems } = scanner.scan(path, node, role)?;
        snapshot.roots.push(Root { path: path.to_owned(), role, entry: node.entry() });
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
