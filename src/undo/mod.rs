//! Keeps what each call changes, so that it can be put back.
//!
//! A [`Step`] begins with a snapshot before the call runs. When the call has ended, a second snapshot is compared with
//! the first. An undo puts back only the differences, and is a step of its own.

mod before;
mod compare;
mod diff;
mod entry;
mod git;
mod intent;
mod loss;
mod project;
mod restore;
mod scan;
mod snapshot;
mod stamp;
mod step;
mod store;
#[cfg(test)]
mod tests;
mod undoing;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;

pub use self::before::Before;
pub use self::diff::Mask;
pub use self::intent::Intent;
use self::project::{Job, ProjectCache};
use self::restore::Rivals;
use self::snapshot::Snapshot;
use self::step::{End, EndSign};
pub use self::step::{Step, StepKind};
use self::store::Store;
pub use self::undoing::Undoing;
use crate::call::{RequestId, SessionId, StepId};
use crate::config::{Paths, UndoSettings};

/// The longest that a call waits for its snapshot.
const CALL_WAITS: Duration = Duration::from_secs(10);
/// The longest that a snapshot takes when no call waits for it.
const LONGEST_SCAN: Duration = Duration::from_secs(120);
/// A look at the disk that starts later than this after a call's end may find other people's work too.
const PROMPT_LOOK: SignedDuration = SignedDuration::from_secs(10);
/// What is remembered of a project is let go when no call has needed it for this long.
const FORGET_AFTER: Duration = Duration::from_secs(4 * 3600);

/// Whose call a step is.
pub struct Author {
    pub call: RequestId,
    pub session_id: SessionId,
    pub conversation: String,
    pub call_id: Option<String>,
}

/// What shows that calls of a conversation are over.
#[derive(Debug, Clone, Copy)]
pub enum Ending<'a> {
    /// The agent says that the call with this id has ended.
    Call(&'a str),
    /// The wrapper says that the shell of the call with this row in the audit has ended.
    Exited(RequestId),
    /// The agent has gone on, while its background tasks may still run.
    MovedOn,
    /// The user stopped the turn.
    Interrupted,
    /// The batch that these calls were in is over.
    Batch(&'a [&'a str]),
    /// Nothing of the conversation runs any more.
    Everything,
}

impl Ending<'_> {
    fn sign_for(self, step: &Step) -> Option<EndSign> {
        let is_background = step.kind == StepKind::Background;
        let has_id = |id: &str| step.call_id.as_deref() == Some(id) && !is_background;
        match self {
            Self::Call(id) => has_id(id).then_some(EndSign::Reported),
            Self::Exited(call) => (step.call == call).then_some(EndSign::Reported),
            _ if step.end.is_some() || step.kind == StepKind::Undo => None,
            Self::Batch(ids) => ids.iter().any(|id| has_id(id)).then_some(EndSign::Inferred),
            _ if is_background => Some(EndSign::Reported),
            Self::MovedOn => None,
            Self::Interrupted => Some(EndSign::LeftBehind),
            Self::Everything => Some(EndSign::Inferred),
        }
    }
}

/// Hears of each step whose changes have become known.
pub type Listener = Box<dyn Fn(&Undo, &Step, Option<&anyhow::Error>) + Send + Sync>;

struct KnownProject {
    /// Its lock also puts the project's snapshots in order.
    cache: Arc<Mutex<ProjectCache>>,
    last_used: Instant,
}

/// Every method may block on the disk.
pub struct Undo {
    paths: Paths,
    store: Store,
    projects: Mutex<HashMap<PathBuf, KnownProject>>,
    /// The conversations that are known to have no open step, so that the end of a read costs no query.
    quiet: Mutex<HashSet<String>>,
    listener: Listener,
}

impl Undo {
    /// Does no I/O. The listener is given an error if the disk could not be looked at.
    pub fn new(paths: Paths, listener: Listener) -> Self {
        Self { store: Store::new(paths.undo()), paths, projects: Mutex::default(), quiet: Mutex::default(), listener }
    }

    /// How much of the disk the store takes.
    pub fn bytes(&self) -> Result<u64> {
        if self.store.exists() { self.store.bytes() } else { Ok(0) }
    }

    /// Fails if the store is there and cannot be used.
    pub fn check(&self) -> Result<()> {
        if self.store.exists() { self.store.steps().unended().map(drop) } else { Ok(()) }
    }

    // Keeping.

    /// Takes a project's first snapshot ahead of its first call. Fails with the reason if it cannot be kept.
    pub fn warm_up(&self, project: &Path, settings: &UndoSettings) -> Result<()> {
        let project = project.canonicalize()?;
        let _lease = self.store.lease()?;
        let cache = self.cache_of(&project);
        let mut cache = cache.lock();
        cache.add_project(&project, &mut Snapshot::default(), self.job(settings, LONGEST_SCAN))?;
        Ok(())
    }

    /// Keeps what a call may change. What goes wrong is in the result's forecast.
    pub fn before(&self, intent: &Intent, settings: &UndoSettings) -> Before {
        self.try_before(intent, settings).unwrap_or_else(|error| Before::nothing(intent, &error))
    }

    fn try_before(&self, intent: &Intent, settings: &UndoSettings) -> Result<Before> {
        let job = self.job(settings, CALL_WAITS);
        let lease = self.store.lease_until(job.deadline)?;
        // An edit does not scan the project, so it waits only if an earlier call has yet to be compared.
        let needs_cache = intent.kind != StepKind::Edit || !self.uncompared_in(&intent.project)?.is_empty();
        let cache = needs_cache.then(|| self.cache_of(&intent.project));
        let mut cache = cache.as_ref().and_then(|cache| cache.try_lock_until(job.deadline));
        if let Some(cache) = &mut cache {
            self.compare_all_in(&intent.project, cache, job)?;
        }
        Before::take(intent, cache.as_deref_mut(), lease, self.job(settings, CALL_WAITS))
    }

    /// The call is about to run. It must not be told so before this has returned.
    pub fn begin(&self, id: StepId, before: &Before, author: Author) -> Result<()> {
        let step = Step {
            before: before.snapshot.clone(),
            blind_spot: before.blind_spot.clone(),
            began: before.time,
            ..new_step(id, before.kind, before.project.clone(), author)
        };
        self.store.steps().save(&step)?;
        self.quiet.lock().remove(&step.conversation);
        Ok(())
    }

    /// Notes that calls are over. Returns their projects, each of which now needs [`Self::compare`].
    pub fn end(&self, conversation: &str, ending: Ending) -> Result<Vec<PathBuf>> {
        let mut projects = Vec::new();
        let time = Timestamp::now();
        for step in self.unreported(conversation)? {
            let Some(sign) = ending.sign_for(&step) else { continue };
            self.store.steps().update(step.id, |step| {
                step.end = Some(End { time, sign });
                step.comparison = None;
            })?;
            projects.push(step.project);
        }
        projects.dedup();
        Ok(projects)
    }

    fn unreported(&self, conversation: &str) -> Result<Vec<Step>> {
        let mut quiet = self.quiet.lock();
        if quiet.contains(conversation) || !self.store.exists() {
            return Ok(Vec::new());
        }
        let steps = self.store.steps().unreported(conversation)?;
        if steps.is_empty() {
            quiet.insert(conversation.to_owned());
        }
        Ok(steps)
    }

    /// Finds what the project's ended calls have changed. It waits for any such look that is under way.
    pub fn compare(&self, project: &Path, settings: &UndoSettings) -> Result<()> {
        let project = project.canonicalize().unwrap_or_else(|_| project.to_owned());
        if !self.store.exists() || self.uncompared_in(&project)?.is_empty() {
            return Ok(());
        }
        let _lease = self.store.lease()?;
        let cache = self.cache_of(&project);
        let mut cache = cache.lock();
        self.compare_all_in(&project, &mut cache, self.job(settings, LONGEST_SCAN))
    }

    fn uncompared_in(&self, project: &Path) -> Result<Vec<Step>> {
        let mut steps = self.store.steps().uncompared()?;
        steps.retain(|step| step.project == project);
        Ok(steps)
    }

    fn compare_all_in(&self, project: &Path, cache: &mut ProjectCache, job: Job) -> Result<()> {
        for step in self.uncompared_in(project)? {
            if let Err(error) = self.compare_step(&step, cache, job) {
                (self.listener)(self, &step, Some(&error));
                // Its first snapshot stays, and an undo looks again. No later call has to wait for that.
                self.store.steps().update(step.id, |step| step.give_up_comparing())?;
            }
        }
        Ok(())
    }

    fn compare_step(&self, step: &Step, cache: &mut ProjectCache, job: Job) -> Result<Step> {
        let doubt = match step.end {
            None | Some(End { sign: EndSign::Inferred, .. }) => Some("cube did not hear the call end"),
            Some(end) if Timestamp::now().duration_since(end.time) > PROMPT_LOOK || step.comparison.is_some() => {
                Some("cube could not look at the disk when the call ended")
            }
            Some(_) if step.kind == StepKind::Background => Some("it ran in the background"),
            Some(_) => None,
        };
        let (after, blind_spot) = cache.retake(&step.before, job)?;
        let mut comparison = compare::compare(&step.before, &after, self.store.contents())?;
        comparison.moved_in = compare::moved_in(&comparison.changes, &step.before, step.began, self.store.contents())?;
        comparison.blind_spot = blind_spot;
        comparison.doubt = doubt.map(|doubt| format!("{doubt}, so this may be somebody else's work"));

        let compared = Step { comparison: Some(comparison), ..step.clone() };
        (self.listener)(self, &compared, None);
        if compared.is_final() && compared.changed_nothing() {
            self.store.steps().remove(step.id)?;
        } else {
            self.store.steps().update(step.id, |stored| {
                // If it has reported its end meanwhile, it is to be compared again.
                if stored.end == step.end {
                    stored.comparison.clone_from(&compared.comparison);
                }
            })?;
        }
        Ok(compared)
    }

    // Reading.

    /// What a step changed, as a unified diff. `None` if it is no longer kept.
    pub fn diff(&self, id: StepId, mask: Mask) -> Result<Option<String>> {
        if !self.store.exists() {
            return Ok(None);
        }
        let _lease = self.store.lease()?;
        let step = self.store.steps().get(id)?;
        step.map(|step| diff::diff(&step, self.store.contents(), mask)).transpose()
    }

    /// The files that a step changed, without those that a call beside it may have changed in its place.
    pub fn own_files(&self, step: &Step) -> Result<Vec<PathBuf>> {
        let others = if step.kind == StepKind::Edit { Vec::new() } else { self.store.steps().overlapping(step)? };
        let rivals = Rivals::new(step, &others);
        let own = step::notable(step.changes()).filter(|change| rivals.claim_on(&change.subject).is_none());
        Ok(own.filter_map(|change| change.subject.path()).map(Path::to_owned).collect())
    }

    // Undoing.

    /// Works out what undoing these steps would do. No other undo can start until the result is dropped.
    pub fn prepare<'a>(&'a self, ids: &[StepId], settings: &'a UndoSettings) -> Result<Undoing<'a>> {
        let leases = [self.store.lock_for_restoring()?, self.store.lease()?];
        let job = self.job(settings, LONGEST_SCAN);
        let mut steps = Vec::new();
        for &id in ids {
            let Some(step) = self.store.steps().get(id)? else { continue };
            let cache = self.cache_of(&step.project);
            let mut cache = cache.lock();
            // It may have been compared while the lock was waited for.
            let Some(mut step) = self.store.steps().get(id)? else { continue };
            if step.needs_comparing() {
                let compared = self.compare_step(&step, &mut cache, job);
                step = compared.with_context(|| format!("cannot find what call {} changed", step.call))?;
            }
            steps.push(step);
        }
        Undoing::new(steps, job, leases)
    }

    /// Keeps a text for an agent until its next step.
    pub fn leave_notice(&self, conversation: &str, text: &str) -> Result<()> {
        self.store.steps().add_notice(conversation, text)
    }

    pub fn take_notices(&self, conversation: &str) -> Result<Vec<String>> {
        if self.store.exists() { self.store.steps().take_notices(conversation) } else { Ok(Vec::new()) }
    }

    // Upkeep.

    /// Drops what is too old or does not fit, and what is remembered of projects that are no longer worked on.
    pub fn prune(&self, settings: &UndoSettings) -> Result<()> {
        self.projects.lock().retain(|_, known| known.last_used.elapsed() < FORGET_AFTER);
        self.quiet.lock().clear();
        if !self.store.exists() {
            return Ok(());
        }
        store::prune(&self.store, settings, Timestamp::now())
    }

    pub fn prune_if_full(&self, settings: &UndoSettings) -> Result<()> {
        if self.bytes()? > settings.max_store_bytes() { self.prune(settings) } else { Ok(()) }
    }

    fn cache_of(&self, project: &Path) -> Arc<Mutex<ProjectCache>> {
        let mut projects = self.projects.lock();
        let cache = projects.remove(project).map(|known| known.cache).unwrap_or_default();
        projects.insert(project.to_owned(), KnownProject { cache: cache.clone(), last_used: Instant::now() });
        cache
    }

    fn job<'a>(&'a self, settings: &'a UndoSettings, time: Duration) -> Job<'a> {
        Job { store: &self.store, paths: &self.paths, settings, deadline: Instant::now() + time }
    }
}

pub fn new_step_id() -> StepId {
    let random = getrandom::u64().expect("the system gives random bytes");
    (random >> 1).cast_signed()
}

fn new_step(id: StepId, kind: StepKind, project: PathBuf, author: Author) -> Step {
    let Author { call, session_id, conversation, call_id } = author;
    Step {
        id,
        call,
        kind,
        session_id,
        conversation,
        call_id,
        server: nix::unistd::getpid().as_raw(),
        project,
        began: Timestamp::now(),
        end: None,
        before: Snapshot::default(),
        blind_spot: None,
        comparison: None,
    }
}
