//! A project, its repositories and the paths that a call names, as they were at one moment.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::entry::{Entry, Listing, Skip};
use super::git::{self, Repository};
use super::store::Contents;
use crate::text::path;

/// This type is stored.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Snapshot {
    /// A later root lies inside an earlier one only where that has skipped it.
    pub roots: Vec<Root>,
    pub repositories: Vec<Repository>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Root {
    #[serde(with = "path")]
    pub path: PathBuf,
    /// `None` if nothing was there.
    pub entry: Option<Entry>,
}

/// What a snapshot says of a path.
#[derive(Debug, PartialEq)]
pub enum Lookup {
    NotCovered,
    Absent,
    Found(Entry),
    /// It lies inside this folder, which was skipped.
    InSkipped(PathBuf, Skip),
}

impl Snapshot {
    pub fn has_root(&self, path: &Path) -> bool {
        self.roots.iter().any(|root| root.path == path)
    }

    pub fn look_up(&self, path: &Path, contents: Contents) -> Result<Lookup> {
        let Some(root) = self.roots.iter().rfind(|root| path.starts_with(&root.path)) else {
            return Ok(Lookup::NotCovered);
        };
        let mut reached = root.path.clone();
        let mut entry = root.entry;
        for name in path.strip_prefix(&root.path)? {
            entry = match entry {
                Some(Entry::Folder { listing, .. }) => contents.read_value::<Listing>(listing)?.remove(name),
                Some(Entry::Skipped { why, .. }) => return Ok(Lookup::InSkipped(reached, why)),
                _ => None,
            };
            reached.push(name);
        }
        Ok(entry.map_or(Lookup::Absent, Lookup::Found))
    }
}

/// Everything below a folder, each folder before what it holds.
pub fn descendants(path: &Path, entry: Entry, contents: Contents) -> Result<Vec<(PathBuf, Entry)>> {
    let Entry::Folder { listing, .. } = entry else { return Ok(Vec::new()) };
    let mut found = Vec::new();
    for (name, inner) in contents.read_value::<Listing>(listing)? {
        let inner_path = path.join(name);
        let below = descendants(&inner_path, inner, contents)?;
        found.push((inner_path, inner));
        found.extend(below);
    }
    Ok(found)
}

/// How much of a folder a call may destroy.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Everything,
    /// What a command such as `git clean` could remove, which is neither a repository nor another worktree.
    WorkingFiles,
}

/// The first thing at or below a path that was not kept, and would be missed.
pub fn first_loss(path: &Path, entry: Entry, reach: Reach, contents: Contents) -> Result<Option<(PathBuf, Skip)>> {
    let is_spared = git::is_git_folder(path) || entry.skip() == Some(Skip::Worktree);
    if is_spared && reach == Reach::WorkingFiles {
        return Ok(None);
    }
    let Entry::Folder { listing, .. } = entry else {
        return Ok(entry.skip().filter(|why| why.is_a_loss()).map(|why| (path.to_owned(), why)));
    };
    for (name, inner) in contents.read_value::<Listing>(listing)? {
        if let Some(loss) = first_loss(&path.join(name), inner, reach, contents)? {
            return Ok(Some(loss));
        }
    }
    Ok(None)
}
