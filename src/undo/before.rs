//! Keeps what a call may change before it runs, and says what could not be kept.

use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;

use super::entry::{Entry, Skip};
use super::project::{Job, ProjectCache};
use super::scan::{Role, TooMuch};
use super::snapshot::{Lookup, Reach, Snapshot, first_loss};
use super::step::{IN_BACKGROUND, StepKind, name_of};
use super::store::Lease;
use crate::call::{Call, Class, Effects, Operation, UndoForecast, Verdict};

/// What a call is known to be about to change.
pub struct Intent {
    /// The top of the session's checkout, with links followed.
    pub project: PathBuf,
    pub(super) kind: StepKind,
    effects: Effects,
    /// It may change files that it does not name.
    is_open_ended: bool,
    /// It deletes files that it does not name.
    deletes_unnamed: bool,
}

impl Intent {
    /// `None` for a call that cannot write.
    pub fn of(call: &Call, verdict: &Verdict, project: &Path) -> Option<Self> {
        let writes = |effects: &Effects| effects.unlisted_changes || !effects.writes.is_empty();
        if verdict.class == Class::Read && !verdict.effects.iter().any(writes) {
            return None;
        }
        let mut all = Effects::default();
        let mut is_open_ended = false;
        let mut deletes_unnamed = false;
        for (part, effects) in verdict.parts.iter().zip(&verdict.effects) {
            all.writes.extend_from_slice(&effects.writes);
            all.deletes.extend_from_slice(&effects.deletes);
            all.changed_folders.extend_from_slice(&effects.changed_folders);
            let names_nothing = effects.writes.is_empty() && effects.deletes.is_empty();
            is_open_ended |= effects.unlisted_changes || part.class == Class::Exec;
            is_open_ended |= part.class != Class::Read && names_nothing;
            deletes_unnamed |= effects.unlisted_changes && part.class == Class::Delete;
        }
        let kind = match call.operation() {
            Operation::Edit(_) if !is_open_ended => StepKind::Edit,
            _ if call.runs_in_background() => StepKind::Background,
            _ => StepKind::Command,
        };
        let project = project.canonicalize().unwrap_or_else(|_| project.to_owned());
        Some(Self { project, kind, effects: all, is_open_ended, deletes_unnamed })
    }

    /// Each folder comes before what it holds.
    fn named_paths(&self) -> Vec<&Path> {
        let Effects { writes, deletes, changed_folders, .. } = &self.effects;
        let mut paths: Vec<_> = writes.iter().chain(deletes).chain(changed_folders).map(PathBuf::as_path).collect();
        paths.retain(|path| path.is_absolute() && !is_of_the_kernel(path));
        paths.sort();
        paths.dedup();
        paths
    }

    /// The paths whose present contents would be gone. Writing into a folder destroys nothing.
    fn destroyed_paths(&self) -> impl Iterator<Item = &PathBuf> {
        let overwritten = self.effects.writes.iter().filter(|path| path.is_file());
        let deleted = self.effects.deletes.iter().filter(|path| path.symlink_metadata().is_ok());
        deleted.chain(overwritten).filter(|path| !is_of_the_kernel(path))
    }
}

/// Such a file holds nothing that could be put back.
fn is_of_the_kernel(path: &Path) -> bool {
    ["/dev", "/proc", "/sys"].iter().any(|folder| path.starts_with(folder)) && !path.starts_with("/dev/shm")
}

/// All that was kept for a call that has not run yet.
pub struct Before {
    pub forecast: UndoForecast,
    pub(super) project: PathBuf,
    pub(super) kind: StepKind,
    pub(super) time: Timestamp,
    pub(super) snapshot: Snapshot,
    /// Why the call may change more than was kept.
    pub(super) blind_spot: Option<String>,
    pub(super) _lease: Option<Lease>,
}

impl Before {
    /// For when the store cannot be used at all.
    pub(super) fn nothing(intent: &Intent, error: &anyhow::Error) -> Self {
        let why = format!("nothing could be kept: {error:#}");
        let destroys = intent.deletes_unnamed || intent.destroyed_paths().next().is_some();
        Self {
            forecast: if destroys { UndoForecast::Loss(why.clone()) } else { UndoForecast::Partial(why.clone()) },
            project: intent.project.clone(),
            kind: intent.kind,
            time: Timestamp::now(),
            snapshot: Snapshot::default(),
            blind_spot: Some(why),
            _lease: None,
        }
    }

    /// `cache` is an error if the project's cache was busy for too long.
    pub(super) fn take(intent: &Intent, cache: Result<&mut ProjectCache>, lease: Lease, job: Job) -> Result<Self> {
        let mut taking = Taking { intent, job, snapshot: Snapshot::default(), gaps: Vec::new() };
        let time = Timestamp::now();
        let project_gap = if intent.kind == StepKind::Edit { None } else { taking.add_project(cache) };
        for path in intent.named_paths() {
            taking.add_named(path)?;
        }

        let loss = taking.loss(project_gap.as_deref())?;
        let named_gap = taking.gaps.first().map(|(_, why)| why.clone());
        let blind_spot = named_gap.or(project_gap.clone().filter(|_| intent.is_open_ended));
        let in_background = (intent.kind == StepKind::Background).then(|| IN_BACKGROUND.to_owned());
        let forecast = match (loss, blind_spot.clone().or(project_gap).or(in_background)) {
            (Some(loss), _) => UndoForecast::Loss(loss),
            (None, Some(warning)) => UndoForecast::Partial(warning),
            (None, None) => UndoForecast::Kept,
        };
        let project = intent.project.clone();
        let snapshot = taking.snapshot;
        Ok(Self { forecast, project, kind: intent.kind, time, snapshot, blind_spot, _lease: Some(lease) })
    }
}

struct Taking<'a> {
    intent: &'a Intent,
    job: Job<'a>,
    snapshot: Snapshot,
    /// The named paths that could not be kept, each with a sentence that says why.
    gaps: Vec<(PathBuf, String)>,
}

impl Taking<'_> {
    /// Returns what was left out of it, and why.
    fn add_project(&mut self, cache: Result<&mut ProjectCache>) -> Option<String> {
        match cache.and_then(|cache| cache.add_project(&self.intent.project, &mut self.snapshot, self.job)) {
            Ok(problems) => problems.into_iter().next(),
            Err(error) => Some(format!("{error:#}; only the files that a call names are kept")),
        }
    }

    fn add_named(&mut self, path: &Path) -> Result<()> {
        let is_wanted = match self.snapshot.look_up(path, self.job.store.contents())? {
            Lookup::NotCovered => true,
            Lookup::Found(entry) => entry.skip() == Some(Skip::Worktree),
            Lookup::InSkipped(_, Skip::Worktree) => true,
            Lookup::InSkipped(_, Skip::Build | Skip::Chosen) => path.is_file(),
            Lookup::InSkipped(..) | Lookup::Absent => false,
        };
        if !is_wanted {
            return Ok(());
        }
        // The call may make the folders above the path too.
        let missing = path.ancestors().take_while(|above| above.symlink_metadata().is_err());
        let root = with_real_folder(missing.last().unwrap_or(path));
        if self.snapshot.has_root(&root) {
            return Ok(());
        }
        let name = name_of(path, &self.intent.project);
        if self.job.paths.home.starts_with(&root) {
            self.gaps.push((path.to_owned(), format!("{name} is too large to keep")));
        } else if let Err(error) = ProjectCache::default().add(&root, Role::Named, &mut self.snapshot, self.job) {
            let why = match error.downcast::<TooMuch>() {
                Ok(too_much) => format!("{name} {too_much}"),
                Err(error) => format!("{name} was not kept: {error:#}"),
            };
            self.gaps.push((path.to_owned(), why));
        }
        Ok(())
    }

    /// The first thing that the call would destroy for good.
    fn loss(&self, project_gap: Option<&str>) -> Result<Option<String>> {
        let project = &self.intent.project;
        let contents = self.job.store.contents();
        let describe = |(path, why): (PathBuf, Skip)| format!("{} {}", name_of(&path, project), why.explanation());
        for path in self.intent.destroyed_paths() {
            if let Some((_, why)) = self.gaps.iter().find(|(gap, _)| gap == path) {
                return Ok(Some(why.clone()));
            }
            let loss = match self.snapshot.look_up(path, contents)? {
                Lookup::Found(entry) => first_loss(path, entry, Reach::Everything, contents)?,
                Lookup::InSkipped(folder, why) => why.is_a_loss().then_some((folder, why)),
                Lookup::NotCovered | Lookup::Absent => None,
            };
            if let Some(loss) = loss {
                return Ok(Some(describe(loss)));
            }
        }
        if !self.intent.deletes_unnamed {
            return Ok(None);
        }
        match self.snapshot.look_up(project, contents)? {
            Lookup::Found(entry @ Entry::Folder { .. }) if project_gap.is_none() => {
                let loss = first_loss(project, entry, Reach::WorkingFiles, contents)?;
                Ok(loss.map(|loss| format!("it may delete what it does not name, and {}", describe(loss))))
            }
            _ => Ok(project_gap.map(str::to_owned)),
        }
    }
}

/// A restore follows no link, so a path must have none above its last name.
fn with_real_folder(path: &Path) -> PathBuf {
    let real = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    real().unwrap_or_else(|| path.to_owned())
}
