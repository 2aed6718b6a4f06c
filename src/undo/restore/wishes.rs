//! Works out, from the store alone, what undoing some steps should put where.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;

use crate::undo::step::{Change, Step, Subject, Value};
use crate::undo::store::Store;

const MOVED_IN: &str = "it was moved here from a place that is not kept, so this may be the only copy";

/// What the steps together did to one subject.
#[derive(Debug)]
pub struct Wish {
    /// What it was before the oldest of them.
    pub wanted: Option<Value>,
    /// What the newest of them left.
    pub expected: Option<Value>,
    /// Why that may not be their work alone.
    pub doubt: Option<String>,
}

pub type Wishes = BTreeMap<Subject, Wish>;

/// `steps` are newest first.
pub fn of(steps: &[Step], store: &Store) -> Result<Wishes> {
    let mut wishes = Wishes::new();
    for step in steps {
        let Some(comparison) = &step.comparison else { continue };
        let overlapping = store.steps().overlapping(step)?;
        let (undone_too, others): (Vec<_>, Vec<_>) = overlapping.into_iter().partition(|other| is_among(other, steps));
        let companions = Rivals::new(step, &undone_too);
        let rivals = Rivals::new(step, &others);
        let moved_in: HashSet<_> = comparison.moved_in.iter().collect();

        for Change { subject, before, after } in step.changes() {
            let fresh = || Wish { wanted: after.clone(), expected: after.clone(), doubt: None };
            let wish = wishes.entry(subject.clone()).or_insert_with(fresh);
            // Two calls that ran together have each seen some of the other's work.
            let has_gap = wish.wanted != *after && companions.claim_on(subject).is_none();
            let gap = has_gap.then(|| format!("something else changed it after call {}", step.call));
            let only_copy = moved_in.contains(subject).then(|| MOVED_IN.to_owned());
            let doubt = gap.or(only_copy).or_else(|| rivals.claim_on(subject)).or_else(|| comparison.doubt.clone());
            wish.doubt = wish.doubt.take().or(doubt);
            wish.wanted.clone_from(before);
        }
    }
    Ok(wishes)
}

fn is_among(step: &Step, steps: &[Step]) -> bool {
    steps.iter().any(|listed| listed.id == step.id)
}

/// The steps that ran at the same time as another. A scan cannot tell which of them wrote a file.
pub struct Rivals<'a> {
    step: &'a Step,
    ended: Vec<(&'a Step, HashSet<Subject>)>,
    /// Nothing is known yet of what these have changed.
    running: Vec<&'a Step>,
}

impl<'a> Rivals<'a> {
    pub fn new(step: &'a Step, others: &'a [Step]) -> Self {
        let mut rivals = Self { step, ended: Vec::new(), running: Vec::new() };
        for other in others {
            match (other.end, &other.comparison) {
                (Some(_), Some(found)) if !found.has_failed => {
                    let subjects = found.changes.iter().map(|change| in_common(&change.subject, other));
                    rivals.ended.push((other, subjects.collect()));
                }
                // It was cut short, and nothing has run since on its behalf.
                (None, _) if !other.is_running() => {}
                _ => rivals.running.push(other),
            }
        }
        rivals
    }

    pub fn claim_on(&self, subject: &Subject) -> Option<String> {
        // No other worktree can move the branch that this one has checked out.
        let is_checked_out = self.step.comparison.iter().any(|found| found.checked_out.contains(subject));
        let common = in_common(subject, self.step);
        let (Subject::Path(place) | Subject::Git { checkout: place, .. }) =
            if is_checked_out { subject } else { &common };
        let could_reach = |other: &&&Step| other.before.roots.iter().any(|root| place.starts_with(&root.path));

        let ended = self.ended.iter().find(|(_, subjects)| subjects.contains(&common)).map(|(other, _)| other);
        let rival = ended.or_else(|| self.running.iter().find(could_reach))?;
        Some(format!("call {} ran at the same time, and may have changed it", rival.call))
    }
}

/// The subject as every worktree would name it: a ref or the stash belongs to the repository's common folder.
fn in_common(subject: &Subject, step: &Step) -> Subject {
    if let Subject::Git { checkout, item } = subject
        && item.is_shared()
        && let Some(repository) = step.before.repositories.iter().find(|known| known.checkout == *checkout)
    {
        return Subject::Git { checkout: repository.common_folder.clone(), item: item.clone() };
    }
    subject.clone()
}
