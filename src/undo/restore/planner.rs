//! Compares what an undo should do with the disk as it is now, and finds every obstacle before anything is touched.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use ignore::WalkBuilder;
use nix::unistd::{AccessFlags, access, getuid};

use super::live::Live;
use super::plan::{Plan, Task, is_in};
use super::wishes::{self, Wish, Wishes};
use crate::call::Obstacle;
use crate::project::git_folders;
use crate::undo::entry::{Entry, Skip};
use crate::undo::git::{self, Item, Refs};
use crate::undo::project::Job;
use crate::undo::stamp::Stamp;
use crate::undo::step::{Step, StepKind, Subject, Value, entry_of};

const CHANGED_SINCE: &str = "it has changed again since";
/// For a folder that has to be made again, although the steps did not remove it.
const USUAL_FOLDER_MODE: u32 = 0o755;
const OWNER_MAY_WRITE: u32 = 0o200;

/// `steps` are newest first.
pub fn make_plan(steps: &[Step], job: Job) -> Result<Plan> {
    let unfinished = job.store.steps().unended()?.into_iter().filter(|step| step.kind == StepKind::Undo);
    let unfinished: Vec<_> = unfinished.collect();
    let mut planner = Planner {
        job,
        live: Live::new(job),
        half_done: unfinished.iter().flat_map(Step::changes).map(|change| change.subject.clone()).collect(),
        checked_out: steps.iter().flat_map(|step| &step.comparison).flat_map(|found| &found.checked_out).collect(),
        plan: Plan::default(),
    };
    planner.make(&wishes::of(steps, job.store)?)?;
    Ok(planner.plan)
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
        for (subject, wish) in wishes {
            match subject {
                Subject::Git { checkout, .. } => _ = checkouts.insert(checkout.as_path()),
                Subject::Path(path) => {
                    self.add_path(path, wish)?;
                    checkouts.extend(path.parent().filter(|_| git::is_git_folder(path)));
                }
            }
        }
        for checkout in &checkouts {
            self.add_repository(checkout, wishes)?;
        }
        for checkout in checkouts {
            self.remove_repository(checkout, wishes)?;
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
        let subject = Subject::Path(path.to_owned());
        let found = live.map(|(entry, _)| Value::Entry(entry));
        // Later work may rest on an object. So one is removed only with its repository, and replaced only if it
        // still has the damage that the call did to it.
        let is_sound = found.is_some() && found != wish.expected;
        if git::is_object(path) && (is_sound || wish.wanted.is_none()) {
            return Ok(());
        }
        let was_not_looked_into = entry_of(&wish.expected).and_then(Entry::skip) == Some(Skip::Build);
        if was_not_looked_into && found == wish.wanted {
            let obstacle =
                Some(Obstacle::Impossible("it has become a build folder, so what changed in it is not known".into()));
            self.plan.tasks.insert(subject, Task { found, wanted: wish.wanted.clone(), stamp: None, obstacle });
            return Ok(());
        }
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
        } else if !(task.finds_folder() && task.wants_folder())
            && let Some(folder) = path.parent()
            && !self.make_writable(folder)
        {
            task.rule_out("its folder is read-only");
        }
    }

    /// A read-only folder of the user's own gets a task, which opens it up and then gives it back its mode.
    fn make_writable(&mut self, folder: &Path) -> bool {
        let is_seen_to = self.plan.task_at(folder).is_some() || !self.live.is_real_folder(folder);
        if is_seen_to || access(folder, AccessFlags::W_OK).is_ok() {
            return true;
        }
        let is_own = folder.metadata().is_ok_and(|metadata| metadata.uid() == getuid().as_raw());
        let Ok(Some(stamp)) = Stamp::of(folder) else { return false };
        let is_only_its_mode = is_own && stamp.mode & OWNER_MAY_WRITE == 0;
        if is_only_its_mode {
            let as_it_is = Some(Value::Entry(Entry::bare_folder(stamp.mode)));
            let task = Task { found: as_it_is.clone(), wanted: as_it_is, stamp: Some(stamp), obstacle: None };
            self.plan.tasks.insert(Subject::Path(folder.to_owned()), task);
        }
        is_only_its_mode
    }

    fn add_repository(&mut self, checkout: &Path, wishes: &Wishes) -> Result<()> {
        let state = self.live.repository(checkout);
        // Then its files are put back first, and leave it as the steps that follow found it.
        let own_files = [".git", ".git/HEAD", ".git/index", ".git/refs/heads"].map(|name| checkout.join(name));
        let is_restored = |file: &PathBuf| self.plan.task_at(file).is_some_and(|task| task.wanted.is_some());
        let will_be_restored = own_files.iter().any(is_restored);
        if will_be_restored && matches!(state, Ok(Some(_))) {
            self.plan.replaced_repositories.push(checkout.to_owned());
        }
        let head = Subject::Git { checkout: checkout.to_owned(), item: Item::Head };
        let is_locked = git_folders(checkout).is_ok_and(|(own_folder, _)| own_folder.join("index.lock").exists());

        for (subject, wish) in wishes {
            let Subject::Git { item, .. } = subject else { continue };
            if !is_in(subject, checkout) {
                continue;
            }
            let found = match &state {
                _ if will_be_restored => wish.expected.clone(),
                Ok(Some(state)) => state.items.get(item).cloned().map(Value::Git),
                Ok(None) => None,
                Err(_) => wish.expected.clone(),
            };
            let Some(mut task) = self.task(subject, wish, found) else { continue };
            match &state {
                _ if will_be_restored => {}
                Err(error) => task.rule_out(format!("{error:#}")),
                Ok(None) => task.rule_out("its repository has gone"),
                Ok(Some(_)) if is_locked && matches!(item, Item::Index(_)) => {
                    task.rule_out("git has locked the index; if no git is running, delete index.lock");
                }
                Ok(Some(state)) if state.elsewhere.contains(item) => {
                    task.rule_out("another worktree has it checked out")
                }
                Ok(Some(state)) if !wishes.contains_key(&head) => {
                    let conflict = self.conflict_with_a_switch(checkout, item, state);
                    task.obstacle = conflict.map(|why| Obstacle::Conflict(why.into())).or(task.obstacle);
                }
                Ok(Some(_)) => {}
            }
            self.plan.tasks.insert(subject.clone(), task);
        }
        Ok(())
    }

    /// Putting back the index or a branch must not change what the user has switched to since.
    fn conflict_with_a_switch(&self, checkout: &Path, item: &Item, state: &Refs) -> Option<&'static str> {
        let branch = state.checked_out()?;
        let is_branch = *item == branch;
        if self.checked_out.contains(&Subject::Git { checkout: checkout.to_owned(), item: branch }) {
            return None;
        }
        match item {
            Item::Index(_) => Some("another branch has been checked out since"),
            _ => is_branch.then_some("it has been checked out since"),
        }
    }

    /// A repository that the steps made goes as a whole. Git's state, and not its files, shows if it was used since.
    fn remove_repository(&mut self, checkout: &Path, wishes: &Wishes) -> Result<()> {
        let goes =
            |path: &Path| self.plan.task_at(path).is_some_and(|task| task.wanted.is_none() && task.is_possible());
        if !goes(&checkout.join(".git")) {
            return Ok(());
        }
        // A submodule has only a file there, and its repository may stay.
        let own_folder = git_folders(checkout).ok().map(|(own_folder, _)| own_folder);
        let Some(git_folder) = &own_folder.filter(|folder| goes(folder)) else {
            self.plan.tasks.retain(|subject, _| !is_in(subject, checkout));
            return Ok(());
        };
        let is_judged_by_state = wishes.keys().any(|subject| is_in(subject, checkout));
        let was_made_by_a_call = wishes.contains_key(&Subject::Git { checkout: checkout.to_owned(), item: Item::Head });
        let state = self.live.repository(checkout).ok().flatten().unwrap_or_default();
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

fn is_below(path: &Path, folder: &Path) -> bool {
    path != folder && path.starts_with(folder)
}
