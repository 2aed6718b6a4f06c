//! Compares what an undo should do with the disk as it is now, and finds every obstacle before anything is touched.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use ignore::WalkBuilder;
use nix::unistd::{AccessFlags, access};

use super::live::Live;
use super::wishes::{self, Wish, Wishes};
use crate::call::{Obstacle, UndoItem};
use crate::project::git_folders;
use crate::undo::entry::{Entry, Skip};
use crate::undo::git::{self, Item, Refs};
use crate::undo::project::Job;
use crate::undo::stamp::Stamp;
use crate::undo::step::{Change, Step, StepKind, Subject, Value, entry_of, notable};

const CHANGED_SINCE: &str = "it has changed again since";
/// For a folder that has to be made again, although the steps did not remove it.
const USUAL_FOLDER_MODE: u32 = 0o755;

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

    fn rule_out(&mut self, why: impl Into<String>) {
        self.obstacle = Some(Obstacle::Impossible(why.into()));
    }

    fn finds_folder(&self) -> bool {
        entry_of(&self.found).is_some_and(Entry::is_folder)
    }

    fn wants_folder(&self) -> bool {
        entry_of(&self.wanted).is_some_and(Entry::is_folder)
    }
}

pub struct Plan {
    pub(super) tasks: BTreeMap<Subject, Task>,
    /// The folders that the steps made, and that stay because they hold other files too.
    pub(in crate::undo) folders_that_stay: Vec<PathBuf>,
}

impl Plan {
    /// `steps` are newest first.
    pub(in crate::undo) fn make(steps: &[Step], job: Job) -> Result<Self> {
        let unfinished = job.store.steps().unended()?.into_iter().filter(|step| step.kind == StepKind::Undo);
        let unfinished: Vec<_> = unfinished.collect();
        let mut planner = Planner {
            job,
            live: Live::new(job),
            half_done: unfinished.iter().flat_map(Step::changes).map(|change| change.subject.clone()).collect(),
            checked_out: steps.iter().flat_map(|step| &step.comparison).flat_map(|found| &found.checked_out).collect(),
            plan: Self { tasks: BTreeMap::new(), folders_that_stay: Vec::new() },
        };
        planner.make(&wishes::of(steps, job.store)?)?;
        Ok(planner.plan)
    }

    /// What carrying it out would change.
    pub(in crate::undo) fn changes(&self) -> Vec<Change> {
        let possible = self.tasks.iter().filter(|(_, task)| task.is_possible());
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

    fn task_at(&self, path: &Path) -> Option<&Task> {
        self.tasks.get(&Subject::Path(path.to_owned()))
    }

    fn paths(&self) -> Vec<PathBuf> {
        self.tasks.keys().filter_map(Subject::path).map(Path::to_owned).collect()
    }
}

fn change(subject: &Subject, task: &Task) -> Change {
    Change { subject: subject.clone(), before: task.found.clone(), after: task.wanted.clone() }
}

struct Planner<'a> {
    job: Job<'a>,
    live: Live<'a>,
    /// The subjects of any undo that was cut short.
    half_done: HashSet<Subject>,
    /// The branches that were checked out when the steps ended.
    checked_out: HashSet<&'a Subject>,
    plan: Plan,
}

impl Planner<'_> {
    fn make(&mut self, wishes: &Wishes) -> Result<()> {
        let mut checkouts = BTreeSet::new();
        let mut removed_repositories = Vec::new();
        for (subject, wish) in wishes {
            match subject {
                Subject::Git { checkout, .. } => _ = checkouts.insert(checkout),
                Subject::Path(path) => {
                    self.add_path(path, wish)?;
                    if git::is_git_folder(path) && wish.wanted.is_none() && self.live.is_real_folder(path) {
                        removed_repositories.push(path);
                    }
                }
            }
        }
        for checkout in checkouts {
            self.add_repository(checkout, wishes)?;
        }
        for git_folder in removed_repositories {
            self.remove_repository(git_folder, wishes)?;
        }
        for path in self.plan.paths() {
            self.provide_folders_above(&path)?;
        }
        for path in self.plan.paths().iter().rev() {
            self.check_that_folder_empties(path);
        }
        Ok(())
    }

    fn add_path(&mut self, path: &Path, wish: &Wish) -> Result<()> {
        let live = self.live.path(path)?;
        // Later work may rest on an object, so one is never replaced, and is removed only with its repository.
        if git::is_object(path) && (live.is_some() || wish.wanted.is_none()) {
            return Ok(());
        }
        let subject = Subject::Path(path.to_owned());
        let found = live.map(|(entry, _)| Value::Entry(entry));
        let Some(mut task) = self.task(&subject, wish, found) else { return Ok(()) };
        task.stamp = live.map(|(_, stamp)| stamp);
        self.check_path(path, &mut task);
        self.plan.tasks.insert(subject, task);
        Ok(())
    }

    /// `None` if the subject is as it should be.
    fn task(&self, subject: &Subject, wish: &Wish, found: Option<Value>) -> Option<Task> {
        if found == wish.wanted || wish.wanted == wish.expected {
            return None;
        }
        // An undo takes two moves for these: it removes before it makes, and gives a folder its mode last.
        let is_stash = matches!(subject, Subject::Git { item: Item::Stash, .. });
        let is_between_moves = found.is_none() || entry_of(&found).is_some_and(Entry::is_folder) || is_stash;
        let is_as_left = found == wish.expected || (is_between_moves && self.half_done.contains(subject));
        let conflict = if is_as_left { wish.doubt.clone() } else { Some(CHANGED_SINCE.into()) };
        Some(Task { found, wanted: wish.wanted.clone(), stamp: None, obstacle: conflict.map(Obstacle::Conflict) })
    }

    fn check_path(&mut self, path: &Path, task: &mut Task) {
        let wanted = entry_of(&task.wanted);
        if let Some(why) = wanted.and_then(Entry::skip) {
            task.rule_out(format!("what was there {}", why.explanation()));
        } else if let Some(why) = entry_of(&task.found).and_then(Entry::skip).filter(|why| *why != Skip::Special) {
            // It may be the only copy, as when the call moved it there.
            task.rule_out(format!("it {}, so undo does not touch it", why.explanation()));
        } else if let Some(content) = wanted.filter(|entry| !entry.is_folder()).and_then(Entry::content)
            && let Err(error) = self.job.store.contents().verify(content)
        {
            task.rule_out(format!("{error:#}"));
        } else if let Some(folder) = path.parent()
            && self.plan.task_at(folder).is_none()
            && self.live.is_real_folder(folder)
            && !(task.finds_folder() && task.wants_folder())
            && access(folder, AccessFlags::W_OK).is_err()
        {
            task.rule_out("its folder is read-only");
        }
    }

    fn add_repository(&mut self, checkout: &Path, wishes: &Wishes) -> Result<()> {
        let state = self.live.repository(checkout);
        let will_be_restored = self.plan.task_at(&checkout.join(".git")).is_some_and(|task| task.found.is_none());
        let head = Subject::Git { checkout: checkout.to_owned(), item: Item::Head };
        let is_locked = git_folders(checkout).is_ok_and(|(own_folder, _)| own_folder.join("index.lock").exists());

        for (subject, wish) in wishes {
            let Subject::Git { item, .. } = subject else { continue };
            if !is_in(subject, checkout) {
                continue;
            }
            let found = match &state {
                Ok(Some(state)) => state.items.get(item).cloned().map(Value::Git),
                Ok(None) if !will_be_restored => None,
                _ => wish.expected.clone(),
            };
            let Some(mut task) = self.task(subject, wish, found) else { continue };
            match &state {
                Err(error) => task.rule_out(format!("{error:#}")),
                Ok(None) if will_be_restored => {}
                Ok(None) => task.rule_out("its repository has gone"),
                Ok(Some(_)) if is_locked && matches!(item, Item::Index(_)) => {
                    task.rule_out("git has locked the index; if no git is running, delete index.lock");
                }
                Ok(Some(state)) if state.elsewhere.contains(item) => {
                    task.rule_out("another worktree has it checked out")
                }
                Ok(Some(state)) => {
                    let is_in_use = state.checked_out().as_ref() == Some(item) && !wishes.contains_key(&head);
                    if is_in_use && !self.checked_out.contains(subject) {
                        task.obstacle = Some(Obstacle::Conflict("it has been checked out since".into()));
                    }
                }
            }
            self.plan.tasks.insert(subject.clone(), task);
        }
        Ok(())
    }

    /// A repository that the steps made goes as a whole. Git's state, and not its files, shows if it was used since.
    fn remove_repository(&mut self, git_folder: &Path, wishes: &Wishes) -> Result<()> {
        let checkout = git_folder.parent().unwrap_or(git_folder);
        let is_judged_by_state = wishes.keys().any(|subject| is_in(subject, checkout));
        let was_made_by_a_call = wishes.contains_key(&Subject::Git { checkout: checkout.to_owned(), item: Item::Head });
        let state = self.live.repository(checkout).ok().flatten().unwrap_or_else(Refs::default);
        let is_unknown =
            |item: &Item| !wishes.contains_key(&Subject::Git { checkout: checkout.to_owned(), item: item.clone() });
        let git_tasks: Vec<_> = self.plan.tasks.extract_if(.., |subject, _| is_in(subject, checkout)).collect();
        let mut was_used = git_tasks.iter().any(|(_, task)| task.obstacle.is_some());
        was_used |= was_made_by_a_call && state.items.keys().any(is_unknown);

        let mut lost = None;
        for found in WalkBuilder::new(git_folder).standard_filters(false).build().skip(1) {
            let path = found?.into_path();
            let Some((entry, stamp)) = self.live.path(&path)? else { continue };
            let subject = Subject::Path(path);
            let found = Some(Value::Entry(entry));
            let is_as_left = wishes.get(&subject).is_some_and(|wish| wish.expected == found);
            was_used |= !is_judged_by_state && !is_as_left;
            lost = lost.or(entry.skip().filter(|why| why.is_a_loss()));
            self.plan.tasks.insert(subject, Task { found, wanted: None, stamp: Some(stamp), obstacle: None });
        }

        if lost.is_some() {
            self.plan.tasks.retain(|subject, _| !subject.path().is_some_and(|path| is_below(path, git_folder)));
        }
        if let Some(task) = self.plan.tasks.get_mut(&Subject::Path(git_folder.to_owned())) {
            match lost {
                Some(why) => task.rule_out(format!("one of its files {}", why.explanation())),
                None if was_used => task.obstacle = Some(Obstacle::Conflict("it has been used since".into())),
                None => {}
            }
        }
        Ok(())
    }

    /// What is to be put at a path needs real folders above it.
    fn provide_folders_above(&mut self, path: &Path) -> Result<()> {
        if !self.plan.task_at(path).is_some_and(|task| task.wanted.is_some() && task.is_possible()) {
            return Ok(());
        }
        let mut missing = Vec::new();
        let mut is_barred = false;
        for folder in path.ancestors().skip(1) {
            if let Some(task) = self.plan.task_at(folder) {
                is_barred = !task.wants_folder() || !task.is_possible();
                break;
            }
            if self.live.is_real_folder(folder) {
                break;
            }
            let live = self.live.path(folder)?;
            is_barred |= live.is_some_and(|(entry, _)| entry.skip().is_some());
            missing.push((folder, live));
        }

        if is_barred {
            if let Some(task) = self.plan.tasks.get_mut(&Subject::Path(path.to_owned())) {
                task.rule_out("the folder that held it cannot be put back");
            }
            return Ok(());
        }
        for (folder, live) in missing {
            let task = Task {
                found: live.map(|(entry, _)| Value::Entry(entry)),
                wanted: Some(Value::Entry(Entry::bare_folder(USUAL_FOLDER_MODE))),
                stamp: live.map(|(_, stamp)| stamp),
                obstacle: Some(Obstacle::Conflict("this folder has been removed or replaced since".into())),
            };
            self.plan.tasks.insert(Subject::Path(folder.to_owned()), task);
        }
        Ok(())
    }

    /// A folder is only ever removed empty, so nothing in it can go unseen.
    fn check_that_folder_empties(&mut self, folder: &Path) {
        let is_removed = |task: &Task| task.is_possible() && task.finds_folder() && !task.wants_folder();
        if !self.plan.task_at(folder).is_some_and(is_removed) {
            return;
        }
        let goes =
            |path: PathBuf| self.plan.task_at(&path).is_some_and(|task| task.is_possible() && task.wanted.is_none());
        let empties = fs::read_dir(folder)
            .is_ok_and(|mut inside| inside.all(|found| found.is_ok_and(|found| goes(found.path()))));
        if empties {
            return;
        }
        let subject = Subject::Path(folder.to_owned());
        match self.plan.tasks.get_mut(&subject) {
            Some(task) if task.wanted.is_some() => task.rule_out("a folder with other files is in its place"),
            _ => {
                self.plan.tasks.remove(&subject);
                self.plan.folders_that_stay.push(folder.to_owned());
            }
        }
    }
}

fn is_in(subject: &Subject, repository: &Path) -> bool {
    matches!(subject, Subject::Git { checkout, .. } if checkout == repository)
}

fn is_below(path: &Path, folder: &Path) -> bool {
    path != folder && path.starts_with(folder)
}
