//! How one part of a call puts what is on the disk at risk, which tells undo what to keep and when to warn.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Hazard {
    /// Absolute, with links followed.
    #[serde(with = "crate::text::path")]
    pub path: PathBuf,
    pub kind: HazardKind,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum HazardKind {
    /// If it is a file, its contents are replaced.
    Overwrite,
    /// Something is copied or moved onto it. If it is a folder, any file in it may be replaced.
    CopyOver,
    Move,
    /// The files below it whose names match one of these patterns are deleted or rewritten. With none, any may be.
    Sweep(Vec<String>),
    /// Git throws away the changes to the tracked files below it.
    DiscardTracked,
    /// Git removes the untracked files below it, ignored ones too.
    RemoveUntracked,
    RemoveUnignored,
    /// An argument of a program that changes files, which cube cannot list.
    Mention,
    /// The part runs in this folder, and so may change the repository around it.
    WorkIn,
}

impl HazardKind {
    /// Whether it says only where something may happen, and not what.
    pub fn is_only_a_place(&self) -> bool {
        matches!(self, Self::WorkIn | Self::Mention)
    }

    pub fn at(self, path: impl Into<PathBuf>) -> Hazard {
        Hazard { path: path.into(), kind: self }
    }
}
