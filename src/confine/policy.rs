//! What one call may see and change, in terms that both bubblewrap and Seatbelt can hold it to.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// What the call finds at a path, and below it unless a deeper path says otherwise.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Exposure {
    ReadOnly,
    Writable,
    /// This folder of cube's, writable, in place of the real one.
    Private(PathBuf),
    /// This file of cube's, read-only, in place of the real one.
    StandIn(PathBuf),
    /// A file that cannot be opened, or a folder with nothing in it.
    Hidden,
}

/// Everything that it does not mention is read-only.
#[derive(Debug, Default)]
pub struct Policy {
    /// In this order, each folder comes before what it holds.
    pub exposures: BTreeMap<PathBuf, Exposure>,
    /// The files in these can be listed as ever, but not opened, unless they are also in one of `reopened`.
    pub closed: BTreeSet<PathBuf>,
    pub reopened: BTreeSet<PathBuf>,
    /// The Unix sockets at or below these can be connected to.
    pub sockets: BTreeSet<PathBuf>,
}

impl Policy {
    /// The deepest path at or above this one that has an exposure.
    pub fn governing<'a>(&'a self, path: &'a Path) -> (&'a Path, &'a Exposure) {
        let listed = path.ancestors().find_map(|above| Some((above, self.exposures.get(above)?)));
        listed.unwrap_or((Path::new("/"), &Exposure::ReadOnly))
    }

    pub fn exposure(&self, path: &Path) -> Exposure {
        self.governing(path).1.clone()
    }

    pub fn is_private(&self, path: &Path) -> bool {
        matches!(self.governing(path).1, Exposure::Private(_))
    }

    pub fn set(&mut self, path: &Path, exposure: Exposure) {
        self.exposures.insert(path.to_owned(), exposure);
    }

    /// Lets the call read the real things, where it would have met a private folder or a closed one.
    pub fn show_all<'p>(&mut self, paths: impl IntoIterator<Item = &'p PathBuf>) {
        for path in paths.into_iter().filter(|path| path.exists()) {
            if self.is_private(path) && !self.exposures.contains_key(path) {
                self.set(path, Exposure::ReadOnly);
            }
            self.reopened.extend(path.canonicalize());
        }
    }

    /// Makes it read-only if it would be writable. A link cannot be protected, as a mount would follow it.
    pub fn protect(&mut self, path: &Path) {
        if self.exposure(path) == Exposure::Writable && path.symlink_metadata().is_ok_and(|entry| !entry.is_symlink()) {
            self.set(path, Exposure::ReadOnly);
        }
    }

    /// Keeps the call from reading it. Call this once all that is shown is known.
    pub fn close(&mut self, path: &Path) {
        self.reopened.remove(path);
        match self.governing(path) {
            (_, Exposure::Private(_) | Exposure::Hidden) => {}
            // Closing works by listing all that stays open, which would leave out the files that a call goes on to make.
            (_, _) if self.has_writable_above(path) => self.set(path, Exposure::Hidden),
            _ => _ = self.closed.insert(path.to_owned()),
        }
    }

    pub fn writable(&self) -> impl Iterator<Item = &PathBuf> {
        let writable = self.exposures.iter().filter(|(_, exposure)| is_writable(exposure));
        writable.map(|(path, _)| path)
    }

    fn has_writable_above(&self, path: &Path) -> bool {
        path.ancestors().filter_map(|above| self.exposures.get(above)).any(is_writable)
    }
}

fn is_writable(exposure: &Exposure) -> bool {
    matches!(exposure, Exposure::Writable | Exposure::Private(_))
}
