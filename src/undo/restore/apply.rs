//! Carries out a plan. Stopped at any point, it leaves each file whole: either as it was found, or as it was wanted.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::files::Place;
use super::plan::{Plan, Task};
use crate::call::StepId;
use crate::project::is_checkout;
use crate::undo::entry::Entry;
use crate::undo::git;
use crate::undo::project::Job;
use crate::undo::snapshot::{Lookup, descendants};
use crate::undo::stamp::Stamp;
use crate::undo::step::{Step, Subject, Value, entry_of};

const OWNER_MAY_CHANGE: u32 = 0o700;

/// The name under which an undo writes each file, before that takes its place.
fn draft_name(undo: StepId) -> String {
    format!(".cube-undo-{undo:x}")
}

pub fn apply(plan: &Plan, undo: StepId, job: Job) -> Result<()> {
    let possible = plan.tasks.iter().filter(|(_, task)| task.is_possible());
    let paths: Vec<_> = possible.filter_map(|(subject, task)| Some((subject.path()?, task))).collect();
    let draft = draft_name(undo);

    at_each_path(paths.iter(), open_up_folder)?;
    at_each_path(paths.iter().rev(), clear_the_way)?;
    at_each_path(paths.iter(), |path, task| put(path, task, &draft, job))?;
    at_each_path(paths.iter().rev(), give_folder_its_mode)?;
    for (checkout, updates) in git_updates(plan) {
        git::write(checkout, &updates, job.paths)?;
    }
    Ok(())
}

fn at_each_path<'a>(
    tasks: impl Iterator<Item = &'a (&'a Path, &'a Task)>,
    work: impl Fn(&Path, &Task) -> Result<()>,
) -> Result<()> {
    for (path, task) in tasks {
        work(path, task).with_context(|| format!("cannot put back {}", path.display()))?;
    }
    Ok(())
}

fn open_up_folder(path: &Path, task: &Task) -> Result<()> {
    match entry_of(&task.found) {
        Some(Entry::Folder { mode, .. }) if mode & OWNER_MAY_CHANGE != OWNER_MAY_CHANGE => {
            Place::open(path)?.set_folder_mode(mode | OWNER_MAY_CHANGE)
        }
        _ => Ok(()),
    }
}

/// The stamp of what the wanted entry can take the place of directly: a folder of a folder, or a file of a file.
fn replaced_in_place(task: &Task) -> Option<Stamp> {
    let found = entry_of(&task.found)?;
    let wanted = entry_of(&task.wanted)?;
    task.stamp.filter(|_| found.is_folder() == wanted.is_folder())
}

fn clear_the_way(path: &Path, task: &Task) -> Result<()> {
    match task.stamp {
        Some(found) if replaced_in_place(task).is_none() => Place::open(path)?.remove(found),
        _ => Ok(()),
    }
}

fn put(path: &Path, task: &Task, draft: &str, job: Job) -> Result<()> {
    // `fetch_objects` may have brought it back already.
    if task.found.is_none() && git::is_object(path) && path.symlink_metadata().is_ok() {
        return Ok(());
    }
    match (entry_of(&task.wanted), replaced_in_place(task)) {
        (None, _) | (Some(Entry::Folder { .. }), Some(_)) => Ok(()),
        (Some(Entry::Folder { .. }), None) => Place::open(path)?.make_folder(),
        (Some(entry), found) => Place::open(path)?.put(entry, found, draft, job.store.contents()),
    }
}

fn give_folder_its_mode(path: &Path, task: &Task) -> Result<()> {
    match entry_of(&task.wanted) {
        Some(Entry::Folder { mode, .. }) => Place::open(path)?.set_folder_mode(mode),
        _ => Ok(()),
    }
}

fn git_updates(plan: &Plan) -> BTreeMap<&Path, Vec<git::Update<'_>>> {
    fn bytes(value: &Option<Value>) -> Option<&[u8]> {
        match value {
            Some(Value::Git(bytes)) => Some(bytes),
            _ => None,
        }
    }
    let mut updates: BTreeMap<&Path, Vec<_>> = BTreeMap::new();
    for (subject, task) in plan.tasks.iter().filter(|(_, task)| task.is_possible()) {
        if let Subject::Git { checkout, item } = subject {
            updates.entry(checkout).or_default().push((item, bytes(&task.found), bytes(&task.wanted)));
        }
    }
    updates
}

/// Makes sure that git has the commits and files that the plan leads back to, as it may have pruned them since.
///
/// It only adds objects, which changes nothing that git shows.
pub fn fetch_objects(plan: &Plan, steps: &[Step], undo: StepId, job: Job) -> Result<()> {
    for (checkout, updates) in git_updates(plan) {
        // A repository that has gone, or has been replaced or damaged, gets its objects back with the files.
        let restores_object = |(subject, task): (&Subject, &Task)| {
            let is_object = subject.path().is_some_and(|path| path.starts_with(checkout) && git::is_object(path));
            is_object && task.found.is_some()
        };
        let is_mended = !is_checkout(checkout) || plan.tasks.iter().any(restores_object);
        if is_mended || git::has_objects(checkout, &updates, job.paths) {
            continue;
        }
        for step in steps {
            copy_missing_objects(step, checkout, &draft_name(undo), job)?;
        }
        let has_objects = git::has_objects(checkout, &updates, job.paths);
        ensure!(has_objects, "git has pruned commits or files that this undo needs, in {}", checkout.display());
    }
    Ok(())
}

fn copy_missing_objects(step: &Step, checkout: &Path, draft: &str, job: Job) -> Result<()> {
    let contents = job.store.contents();
    let Some(repository) = step.before.repositories.iter().find(|known| known.checkout == checkout) else {
        return Ok(());
    };
    let objects = repository.common_folder.join("objects");
    let Lookup::Found(folder) = step.before.look_up(&objects, contents)? else { return Ok(()) };
    for (path, entry) in descendants(&objects, folder, contents)? {
        if !git::is_object(&path) || path.symlink_metadata().is_ok() {
            continue;
        }
        let place = Place::open(&path)?;
        match entry {
            Entry::Folder { mode, .. } => place.make_folder().and_then(|()| place.set_folder_mode(mode))?,
            Entry::File { .. } => place.put(entry, None, draft, contents)?,
            Entry::Link { .. } | Entry::Skipped { .. } => {}
        }
    }
    Ok(())
}

/// Removes the file that an undo was writing when it was cut short.
pub fn remove_drafts(undo: &Step) {
    let draft = draft_name(undo.id);
    let paths = undo.changes().iter().filter_map(|change| change.subject.path());
    for place in paths.filter_map(|path| Place::open(path).ok()) {
        place.remove_draft(&draft);
    }
}
