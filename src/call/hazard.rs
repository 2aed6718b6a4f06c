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
    RemoveUntracked,
    /// The part runs in this folder, and so may change the repository around it.
    WorkIn,
}

impl HazardKind {
    pub fn at(self, path: impl Into<PathBuf>) -> Hazard {
        Hazard { path: path.into(), kind: self }
    }
}
