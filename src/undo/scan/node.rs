//! What the last scan found, kept in memory so that the next need not read what has not changed.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;

use crate::undo::entry::{Entry, Skip};
use crate::undo::stamp::Stamp;
use crate::undo::store::Contents;

#[derive(Debug, Default)]
pub struct Node {
    pub(super) name: OsString,
    pub(super) stamp: Stamp,
    /// Whether the same stamp means the same contents, or for a folder the same names.
    pub(super) is_settled: bool,
    /// `None` until it has been stored, and for a root that is not there.
    pub(super) entry: Option<Entry>,
    /// Sorted by name.
    pub(super) children: Vec<Node>,
}

impl Node {
    pub(super) fn named(name: OsString) -> Self {
        Self { name, ..Self::default() }
    }

    pub fn entry(&self) -> Option<Entry> {
        self.entry
    }

    /// Adds the paths at and below this one that were left out, and that somebody would miss.
    pub fn find_unkept(&self, path: &mut PathBuf, found: &mut Vec<PathBuf>) {
        if self.entry.and_then(Entry::skip).is_some_and(Skip::is_a_loss) {
            found.push(path.clone());
            return;
        }
        let is_worth_a_look = |child: &&Self| !matches!(child.entry, Some(Entry::File { .. } | Entry::Link { .. }));
        for child in self.children.iter().filter(is_worth_a_look) {
            path.push(&child.name);
            child.find_unkept(path, found);
            path.pop();
        }
    }

    pub(super) fn has_child(&self, name: &str) -> bool {
        self.children.binary_search_by(|child| child.name.as_os_str().cmp(name.as_ref())).is_ok()
    }

    /// Takes the stamp that it has now. Returns whether that shows it to be as it was.
    pub(super) fn restamp(&mut self, stamp: Stamp, now: Timestamp) -> bool {
        if self.is_settled && self.stamp == stamp {
            return true;
        }
        if self.stamp.kind != stamp.kind {
            self.children = Vec::new();
        }
        self.stamp = stamp;
        self.is_settled = stamp.is_settled(now);
        self.entry = None;
        false
    }

    /// Forgets whatever has been pruned from the store. Returns whether all of it is still there.
    pub fn check_against(&mut self, contents: Contents) -> Result<bool> {
        let mut is_stored = match self.entry.and_then(Entry::content) {
            Some(id) => contents.has(id)?,
            None => self.entry.is_some(),
        };
        for child in &mut self.children {
            is_stored &= child.check_against(contents)?;
        }
        if !is_stored {
            self.entry = None;
        }
        Ok(is_stored)
    }
}
