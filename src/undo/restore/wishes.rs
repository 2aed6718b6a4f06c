//! Works out, from the store alone, what undoing some steps should put where.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;

use crate::platform::process;
use crate::undo::step::{Change, Step, StepKind, Subject, Value};
use crate::undo::store::Store;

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
        let own_doubt = step.comparison.as_ref().and_then(|comparison| comparison.doubt.as_ref());
        let mut others = store.steps().overlapping(step)?;
        let ran_with_another_of_them = others.iter().any(|other| is_among(other, steps));
        others.retain(|other| !is_among(other, steps));
        let rivals = Rivals::new(&others);

        for Change { subject, before, after } in step.changes() {
            let fresh = || Wish { wanted: after.clone(), expected: after.clone(), doubt: None };
            let wish = wishes.entry(subject.clone()).or_insert_with(fresh);
            // Two calls that ran together have each seen some of the other's work.
            let has_gap = wish.wanted != *after && !ran_with_another_of_them;
            let gap = has_gap.then(|| format!("something else changed it after call {}", step.call));
            wish.doubt = wish.doubt.take().or(gap).or_else(|| rivals.claim_on(subject)).or(own_doubt.cloned());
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
    ended: Vec<(&'a Step, HashSet<&'a Subject>)>,
    /// Nothing is known yet of what these have changed.
    running: Vec<&'a Step>,
}

impl<'a> Rivals<'a> {
    pub fn new(others: &'a [Step]) -> Self {
        let mut rivals = Self { ended: Vec::new(), running: Vec::new() };
        for other in others {
            match (other.end, &other.comparison) {
                (Some(_), Some(found)) if !found.has_failed => {
                    rivals.ended.push((other, found.changes.iter().map(|change| &change.subject).collect()));
                }
                // It was cut short, and nothing has run since on its behalf.
                (None, _) if other.kind == StepKind::Undo || !process::is_alive(other.server) => {}
                _ => rivals.running.push(other),
            }
        }
        rivals
    }

    pub fn claim_on(&self, subject: &Subject) -> Option<String> {
        let place = match subject {
            Subject::Path(path) | Subject::Git { checkout: path, .. } => path,
        };
        let could_reach = |other: &&&Step| other.before.roots.iter().any(|root| place.starts_with(&root.path));
        let ended = self.ended.iter().find(|(_, subjects)| subjects.contains(subject)).map(|(other, _)| other);
        let rival = ended.or_else(|| self.running.iter().find(could_reach))?;
        Some(format!("call {} ran at the same time, and may have changed it", rival.call))
    }
}
