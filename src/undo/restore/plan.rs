//! What an undo will do to each subject, and what stands in its way.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::call::{Obstacle, UndoItem};
use crate::undo::entry::Entry;
use crate::undo::stamp::Stamp;
use crate::undo::step::{Change, Subject, Value, entry_of, notable};

#[derive(Debug)]
pub(super) struct Task {
    pub found: Option<Value>,
    pub wanted: Option<Value>,
    /// Of a path that is there. It shows whether that is still what was found.
    pub stamp: Option<Stamp>,
    pub obstacle: Option<Obstacle>,
}

impl Task {
    pub fn is_possible(&self) -> bool {
        !matches!(self.obstacle, Some(Obstacle::Impossible(_)))
    }

    pub fn rule_out(&mut self, why: impl Into<String>) {
        self.obstacle = Some(Obstacle::Impossible(why.into()));
    }

    pub fn finds_folder(&self) -> bool {
        entry_of(&self.found).is_some_and(Entry::is_folder)
    }

    pub fn wants_folder(&self) -> bool {
        entry_of(&self.wanted).is_some_and(Entry::is_folder)
    }
}

#[derive(Default)]
pub struct Plan {
    pub(super) tasks: BTreeMap<Subject, Task>,
    /// The checkouts whose repository is put back as files, over another one.
    pub(super) replaced_repositories: Vec<PathBuf>,
    /// The folders that the steps made, and that stay because they hold other files too.
    pub(in crate::undo) folders_that_stay: Vec<PathBuf>,
}

impl Plan {
    /// What carrying it out would change.
    pub(in crate::undo) fn changes(&self) -> Vec<Change> {
        // The git items of such a repository mean nothing to the one that an undo of this would bring back.
        let is_replaced = |subject| self.replaced_repositories.iter().any(|checkout| is_in(subject, checkout));
        let possible = self.tasks.iter().filter(|(subject, task)| task.is_possible() && !is_replaced(subject));
        possible.map(|(subject, task)| change(subject, task)).collect()
    }

    /// The obstacles, and then the other changes that are worth listing.
    pub(in crate::undo) fn items(&self, project: &Path) -> Vec<UndoItem> {
        let item = |change: &Change, obstacle| UndoItem {
            name: change.subject.name(project),
            change: change.kind(),
            obstacle,
        };
        let mut items = Vec::new();
        let mut unhindered = Vec::new();
        for (subject, task) in &self.tasks {
            match &task.obstacle {
                Some(obstacle) => items.push(item(&change(subject, task), Some(obstacle.clone()))),
                None => unhindered.push(change(subject, task)),
            }
        }
        items.extend(notable(&unhindered).map(|change| item(change, None)));
        items
    }

    pub(in crate::undo) fn has_task(&self, subject: &Subject) -> bool {
        self.tasks.contains_key(subject)
    }

    pub(super) fn task_at(&self, path: &Path) -> Option<&Task> {
        self.tasks.get(&Subject::Path(path.to_owned()))
    }

    pub(super) fn paths(&self) -> Vec<PathBuf> {
        self.tasks.keys().filter_map(Subject::path).map(Path::to_owned).collect()
    }
}

fn change(subject: &Subject, task: &Task) -> Change {
    Change { subject: subject.clone(), before: task.found.clone(), after: task.wanted.clone() }
}

pub(super) fn is_in(subject: &Subject, repository: &Path) -> bool {
    matches!(subject, Subject::Git { checkout, .. } if checkout == repository)
}
