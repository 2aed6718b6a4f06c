//! What the store keeps for one call, or for one undo.
//!
//! These types are stored. A variant may be added at the end, and any other change needs a new format.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::entry::Entry;
use super::git;
use super::snapshot::Snapshot;
use crate::call::{ChangeKind, ChangedPath, RequestId, SessionId, StepId};
use crate::platform::process;
use crate::text::path;

pub(super) const IN_BACKGROUND: &str =
    "it runs in the background, and what it changes after the agent's next write or the end of its turn is not kept";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Step {
    pub id: StepId,
    /// Its row in the audit.
    pub call: RequestId,
    pub kind: StepKind,
    pub session_id: SessionId,
    pub conversation: String,
    /// What the agent's later events name the call by.
    pub call_id: Option<String>,
    /// The process of the server that began it.
    pub(super) server: i32,
    /// The top of its checkout, with links followed.
    #[serde(with = "path")]
    pub project: PathBuf,
    pub(super) began: Timestamp,
    pub(super) end: Option<End>,
    /// Empty for an undo, which knows its changes without looking.
    pub(super) before: Snapshot,
    /// Why it may have changed more than was kept.
    pub(super) blind_spot: Option<String>,
    /// `None` until the disk has been looked at again.
    pub(super) comparison: Option<Comparison>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum StepKind {
    /// A call of a file tool, which changes only the files that it names.
    Edit,
    /// A call that may change anything.
    Command,
    /// A command that goes on after its agent has been told that it started.
    Background,
    Undo,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct End {
    pub time: Timestamp,
    pub sign: EndSign,
}

/// How cube knows that a call is over.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum EndSign {
    Reported,
    /// Its turn was stopped or went on without it. It may yet report its own end.
    LeftBehind,
    /// It may never have run, or have ended long before.
    Inferred,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Comparison {
    /// In the order of their subjects, so a folder comes just before what it holds.
    pub changes: Vec<Change>,
    /// The branches that were checked out at its end.
    pub checked_out: Vec<Subject>,
    /// Why somebody else may have made the changes.
    pub doubt: Option<String>,
    /// The files that are older than the call, and came from a place that was not kept.
    pub moved_in: Vec<Subject>,
    /// Why it may have made more than is listed.
    pub blind_spot: Option<String>,
    /// The disk could not be looked at, so nothing is known of the changes.
    pub has_failed: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Change {
    pub subject: Subject,
    pub before: Option<Value>,
    pub after: Option<Value>,
}

/// Something that can be put back by itself.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(super) enum Subject {
    Path(#[serde(with = "path")] PathBuf),
    Git {
        #[serde(with = "path")]
        checkout: PathBuf,
        item: git::Item,
    },
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Value {
    /// A folder here has no listing, as what it holds are subjects of their own.
    Entry(Entry),
    /// As [`git::Item`] describes.
    Git(Vec<u8>),
}

impl Step {
    pub(super) fn changes(&self) -> &[Change] {
        self.comparison.as_ref().map_or(&[], |comparison| &comparison.changes)
    }

    /// Why it may have changed more than can be put back.
    pub(super) fn blind_spot(&self) -> Option<&String> {
        self.blind_spot.as_ref().or_else(|| self.comparison.as_ref()?.blind_spot.as_ref())
    }

    /// Whether its call may be running at this moment.
    pub(super) fn is_running(&self) -> bool {
        self.end.is_none() && self.kind != StepKind::Undo && process::is_alive(self.server)
    }

    /// A call that may still run is compared afresh each time.
    pub(super) fn needs_comparing(&self) -> bool {
        let is_known = self.comparison.as_ref().is_some_and(|comparison| !comparison.has_failed);
        self.kind != StepKind::Undo && (self.end.is_none() || !is_known)
    }

    /// Whether its end has been reported, so that it will not be compared again.
    pub(super) fn is_final(&self) -> bool {
        self.end.is_some_and(|end| end.sign == EndSign::Reported)
    }

    pub(super) fn give_up_comparing(&mut self) {
        self.comparison = Some(Comparison { has_failed: true, ..Comparison::default() });
    }

    /// Whether it is known to have changed nothing, in the files or in git.
    pub fn changed_nothing(&self) -> bool {
        !self.needs_comparing() && self.changes().is_empty() && self.blind_spot().is_none()
    }

    pub fn changed_paths(&self) -> Vec<ChangedPath> {
        let files = notable(self.changes()).filter(|change| change.subject.path().is_some());
        files.map(|change| ChangedPath { path: change.subject.name(&self.project), change: change.kind() }).collect()
    }

    /// Whether it moved a branch, as a commit does.
    pub fn moved_a_branch(&self) -> bool {
        self.changes().iter().any(|change| matches!(change.subject, Subject::Git { item: git::Item::Ref(_), .. }))
    }

    /// What it changed that cannot be put back, or why it is not certain what it changed.
    pub fn warning(&self) -> Option<String> {
        let lost = self.changes().iter().find_map(|change| {
            let why = entry_of(&change.before)?.skip()?;
            Some(format!("{} {}", change.subject.name(&self.project), why.explanation()))
        });
        let doubt = self.comparison.as_ref().and_then(|comparison| comparison.doubt.clone());
        let in_background = (self.kind == StepKind::Background).then(|| IN_BACKGROUND.to_owned());
        self.blind_spot().cloned().or(lost).or(in_background).or(doubt)
    }
}

impl Change {
    pub fn kind(&self) -> ChangeKind {
        match (&self.before, &self.after) {
            (None, _) => ChangeKind::Created,
            (_, None) => ChangeKind::Deleted,
            _ => ChangeKind::Changed,
        }
    }

    fn makes_or_removes_a_folder(&self) -> bool {
        let is_folder = |value| entry_of(value).is_some_and(Entry::is_folder);
        self.kind() != ChangeKind::Changed && (is_folder(&self.before) || is_folder(&self.after))
    }
}

impl Subject {
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::Path(path) => Some(path),
            Self::Git { .. } => None,
        }
    }

    pub fn name(&self, project: &Path) -> String {
        match self {
            Self::Path(path) => name_of(path, project),
            Self::Git { checkout, item } if checkout == project => item.name(),
            Self::Git { checkout, item } => format!("{} in {}", item.name(), name_of(checkout, project)),
        }
    }
}

/// A path from the project's top, or the whole of one outside it.
pub(super) fn name_of(path: &Path, project: &Path) -> String {
    let inside = path.strip_prefix(project).ok().filter(|inside| !inside.as_os_str().is_empty());
    inside.unwrap_or(path).to_string_lossy().into_owned()
}

pub(super) fn entry_of(value: &Option<Value>) -> Option<Entry> {
    match value {
        Some(Value::Entry(entry)) => Some(*entry),
        _ => None,
    }
}

/// The changes worth listing. That leaves out git's own files, and a folder that came or went with what it held.
pub(super) fn notable(changes: &[Change]) -> impl Iterator<Item = &Change> {
    let is_bookkeeping = |change: &Change| change.subject.path().is_some_and(git::is_bookkeeping);
    let listed: Vec<_> = changes.iter().filter(|change| !is_bookkeeping(change)).collect();
    (0..listed.len()).filter_map(move |index| {
        let change = listed[index];
        let next_path = listed.get(index + 1).and_then(|next| next.subject.path());
        let holds_next = change.subject.path().zip(next_path).is_some_and(|(path, next)| next.starts_with(path));
        let is_implied = holds_next && change.makes_or_removes_a_folder();
        (!is_implied).then_some(change)
    })
}
