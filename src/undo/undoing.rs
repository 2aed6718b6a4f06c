//! An undo that has been checked, and can now be shown or carried out.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Result, ensure};
use jiff::Timestamp;

use super::entry::Entry;
use super::project::Job;
use super::restore::{self, Plan};
use super::scan::free_bytes;
use super::step::{Change, Comparison, End, EndSign, Step, StepKind, entry_of, name_of};
use super::store::Lease;
use super::{Author, new_step, new_step_id};
use crate::call::{ChangeKind, Obstacle, StepId, UndoItem};

pub struct Undoing<'a> {
    id: StepId,
    /// Newest first.
    steps: Vec<Step>,
    plan: Plan,
    job: Job<'a>,
    _leases: [Lease; 2],
}

impl<'a> Undoing<'a> {
    pub(super) fn new(mut steps: Vec<Step>, job: Job<'a>, leases: [Lease; 2]) -> Result<Self> {
        steps.sort_by_key(|step| Reverse(step.began));
        for unfinished in job.store.steps().unended()?.iter().filter(|step| step.kind == StepKind::Undo) {
            restore::remove_drafts(unfinished);
        }
        let plan = restore::make_plan(&steps, job)?;
        Ok(Self { id: new_step_id(), steps, plan, job, _leases: leases })
    }

    /// The step that it becomes.
    pub fn id(&self) -> StepId {
        self.id
    }

    /// Whether the store still had this step.
    pub fn includes(&self, step: StepId) -> bool {
        self.steps.iter().any(|known| known.id == step)
    }

    pub fn changes_nothing(&self) -> bool {
        self.plan.changes().is_empty()
    }

    /// Those with an obstacle come first.
    pub fn items(&self) -> Vec<UndoItem> {
        let blind_spots = self.steps.iter().filter_map(|step| {
            let obstacle = Some(Obstacle::Impossible(step.blind_spot()?.clone()));
            Some(UndoItem { name: format!("all of call {}", step.call), change: ChangeKind::Changed, obstacle })
        });
        let running = self.steps.iter().filter(|step| step.is_running()).map(|step| UndoItem {
            name: format!("call {}", step.call),
            change: ChangeKind::Changed,
            obstacle: Some(Obstacle::Conflict("it is still running".into())),
        });
        blind_spots.chain(running).chain(self.plan.items(self.project())).collect()
    }

    pub fn notes(&self) -> Vec<String> {
        let stay = &self.plan.folders_that_stay;
        let outermost = stay.iter().filter(|folder| !stay.iter().any(|other| folder.parent() == Some(other)));
        let staying =
            outermost.map(|folder| format!("{} stays, as it holds other files.", name_of(folder, self.project())));
        let in_background = self.steps.iter().filter(|step| step.kind == StepKind::Background);
        let unfinished =
            in_background.map(|step| format!("Call {} ran in the background, and may have changed more.", step.call));
        staying.chain(unfinished).collect()
    }

    /// The last checks, which take too long for a preview. After an error nothing has been put back.
    pub fn get_ready(&self) -> Result<()> {
        check_room(&self.plan.changes())?;
        restore::fetch_objects(&self.plan, &self.steps, self.id, self.job)
    }

    /// Saves all that the undo will replace. With that, it can be finished or reversed however it is cut short.
    pub fn begin(&self, author: Author) -> Result<Step> {
        let steps = self.steps.iter().flat_map(|step| &step.comparison);
        let checked_out = steps.flat_map(|found| found.checked_out.clone()).collect();
        let comparison = Comparison { changes: self.plan.changes(), checked_out, ..Comparison::default() };
        let step = Step {
            comparison: Some(comparison),
            ..new_step(self.id, StepKind::Undo, self.project().to_owned(), author)
        };
        self.job.store.steps().save(&step)?;
        self.job.store.sync()?;
        Ok(step)
    }

    /// Call [`Self::begin`] first.
    pub fn carry_out(&self) -> Result<()> {
        restore::apply(&self.plan, self.id, self.job)?;
        let steps = self.job.store.steps();
        let end = Some(End { time: Timestamp::now(), sign: EndSign::Reported });
        steps.update(self.id, |step| step.end = end)?;

        // An earlier undo that was cut short has now been finished or reversed, if it was about the same things.
        let is_planned = |change: &Change| self.plan.has_task(&change.subject);
        for earlier in steps.unended()? {
            if earlier.kind == StepKind::Undo && earlier.changes().iter().any(is_planned) {
                steps.update(earlier.id, |step| step.end = Some(End { time: step.began, sign: EndSign::Reported }))?;
            }
        }
        Ok(())
    }

    fn project(&self) -> &Path {
        self.steps.first().map_or(Path::new("/"), |step| &step.project)
    }
}

/// Fails if a disk plainly lacks the room for the files that come back.
fn check_room(changes: &[Change]) -> Result<()> {
    let size = |value| match entry_of(value) {
        Some(Entry::File { size, .. }) => size,
        _ => 0,
    };
    // For each disk, one of its folders and how much it is to gain.
    let mut growth: HashMap<u64, (&Path, u64)> = HashMap::new();
    for change in changes {
        let Some(path) = change.subject.path() else { continue };
        let Some(folder) = path.ancestors().skip(1).find(|above| above.is_dir()) else { continue };
        let (_, bytes) = growth.entry(folder.metadata()?.dev()).or_insert((folder, 0));
        *bytes += size(&change.after).saturating_sub(size(&change.before));
    }
    let freed: u64 = changes.iter().filter(|change| change.after.is_none()).map(|change| size(&change.before)).sum();
    for (folder, bytes) in growth.into_values() {
        let has_room = bytes <= free_bytes(folder)?.saturating_add(freed);
        ensure!(has_room, "the disk of {} has no room for what would come back", folder.display());
    }
    Ok(())
}
