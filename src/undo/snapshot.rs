//! A project, its repositories and the paths that a call names, as they were at one moment.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::entry::{Entry, Listing, Skip};
use super::git::Repository;
use super::scan::Role;
use super::store::Contents;
use crate::text::path;

/// This type is stored.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Snapshot {
    /// Where one lies inside another, the inner one speaks for what it holds.
    pub roots: Vec<Root>,
    pub repositories: Vec<Repository>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Root {
    #[serde(with = "path")]
    pub path: PathBuf,
    pub role: Role,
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
        let holders = self.roots.iter().filter(|root| path.starts_with(&root.path));
        let Some(root) = holders.max_by_key(|root| root.path.as_os_str().len()) else {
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
