//! Keeps what a call may change before it runs, and says what could not be kept.

use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;

use super::entry::Skip;
use super::intent::Intent;
use super::loss::{Fate, fate};
use super::project::{Job, ProjectCache};
use super::scan::{Role, TooMuch};
use super::snapshot::{Lookup, Snapshot};
use super::step::{IN_BACKGROUND, StepKind, name_of};
use super::store::Lease;
use crate::call::UndoForecast;

const ONLY_THE_PROJECT: &str = "the project's files and git's state are kept, but nothing else that it may delete";

/// All that was kept for a call that has not run yet.
pub struct Before {
    pub forecast: UndoForecast,
    /// The files and folders of the project that were left out, and that somebody would miss. `None` if that is all of it.
    pub unkept: Option<Vec<PathBuf>>,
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
        let destroys = !intent.doomed().is_empty();
        Self {
            forecast: if destroys { UndoForecast::Loss(why.clone()) } else { UndoForecast::Partial(why.clone()) },
            unkept: None,
            project: intent.project.clone(),
            kind: intent.kind,
            time: Timestamp::now(),
            snapshot: Snapshot::default(),
            blind_spot: Some(why),
            _lease: None,
        }
    }

    /// `cache` is `None` if the project's own was busy for too long, or is not needed.
    pub(super) fn take(intent: &Intent, cache: Option<&mut ProjectCache>, lease: Lease, job: Job) -> Result<Self> {
        let time = Timestamp::now();
        let is_ready = cache.is_some();
        let mut spare_cache = ProjectCache::default();
        let cache = cache.unwrap_or(&mut spare_cache);
        let mut taking = Taking { intent, cache, job, snapshot: Snapshot::default(), gaps: Vec::new() };
        let project_gap = match intent.kind {
            StepKind::Edit => None,
            _ if is_ready => taking.add_project(),
            _ => Some("the project's snapshot was not ready in time".to_owned()),
        };

        // The named files get their own time, however long the project took.
        taking.job = job.with_time(super::CALL_WAITS);
        if intent.kind != StepKind::Edit {
            for checkout in intent.checkouts() {
                taking.add_if_uncovered(&checkout, Role::Checkout)?;
            }
        }
        for path in intent.named_paths() {
            taking.add_if_uncovered(path, Role::Named)?;
        }

        let named_gap = taking.gaps.first().map(|(_, why)| why.clone());
        let blind_spot = named_gap.or(project_gap.clone().filter(|_| intent.is_open_ended));
        let in_background = (intent.kind == StepKind::Background).then(|| IN_BACKGROUND.to_owned());
        let unknown = intent.deletes_unknown.then(|| ONLY_THE_PROJECT.to_owned());
        let loss = taking.loss(project_gap.as_deref())?;
        let warning = blind_spot.clone().or(project_gap).or(in_background).or(unknown);
        let forecast = match (loss, warning) {
            (Some(loss), _) => UndoForecast::Loss(loss),
            (None, Some(warning)) => UndoForecast::Partial(warning),
            (None, None) => UndoForecast::Kept,
        };
        let project = intent.project.clone();
        let unkept = taking.snapshot.has_root(&project).then(|| taking.cache.unkept(&project));
        let snapshot = taking.snapshot;
        Ok(Self { forecast, unkept, project, kind: intent.kind, time, snapshot, blind_spot, _lease: Some(lease) })
    }
}

struct Taking<'a> {
    intent: &'a Intent,
    cache: &'a mut ProjectCache,
    job: Job<'a>,
    snapshot: Snapshot,
    /// The other places that could not be kept, each with a sentence that says why.
    gaps: Vec<(PathBuf, String)>,
}

impl Taking<'_> {
    /// Returns what was left out of it, and why.
    fn add_project(&mut self) -> Option<String> {
        match self.cache.add_project(&self.intent.project, &mut self.snapshot, self.job) {
            Ok(problems) => problems.into_iter().next(),
            Err(error) => Some(format!("{error:#}; only the files that a call names are kept")),
        }
    }

    fn add_if_uncovered(&mut self, path: &Path, role: Role) -> Result<()> {
        let is_wanted = match self.snapshot.look_up(path, self.job.store.contents())? {
            // If the project could not be kept, it is not tried again under another name.
            Lookup::NotCovered => role == Role::Named || !path.starts_with(&self.intent.project),
            Lookup::Found(entry) => entry.skip() == Some(Skip::Worktree),
            Lookup::InSkipped(_, Skip::Worktree) => true,
            Lookup::InSkipped(folder, why @ Skip::Chosen) if path.is_dir() => {
                let gap = format!("{} {}", name_of(&folder, &self.intent.project), why.explanation());
                self.gaps.extend((role == Role::Named).then(|| (path.to_owned(), gap)));
                false
            }
            Lookup::InSkipped(_, Skip::Build | Skip::Chosen) => !path.is_dir(),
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
        if self.job.holds_home(&root) {
            self.gaps.push((path.to_owned(), format!("{name} is too large to keep")));
        } else if let Err(error) = self.cache.add(&root, role, &mut self.snapshot, self.job) {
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
        for doomed in self.intent.doomed() {
            let loss = match fate(&doomed, &self.snapshot, self.job)? {
                Fate::Kept => continue,
                Fate::Lost(path, why) => format!("{} {}", name_of(&path, &self.intent.project), why.explanation()),
                Fate::NotCovered => {
                    let gap = self.gaps.iter().find(|(gap, _)| doomed.path.starts_with(gap));
                    let Some(why) = gap.map(|(_, why)| why.as_str()).or(project_gap) else { continue };
                    why.to_owned()
                }
            };
            return Ok(Some(loss));
        }
        Ok(None)
    }
}

/// A restore follows no link, so a path must have none above its last name.
fn with_real_folder(path: &Path) -> PathBuf {
    let real = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    real().unwrap_or_else(|| path.to_owned())
}
