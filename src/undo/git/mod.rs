//! Git's state as things that can be put back one by one: HEAD, each branch and tag, the stash and each index entry.
//!
//! Git itself is asked for them, so it does not matter how a repository stores its refs or its index.

mod cache;
mod files;
mod read;
mod write;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

pub use self::cache::{GitCache, Tracked};
pub use self::files::{
    is_bookkeeping, is_git_folder, is_object, is_of_a_missing_worktree, is_pack, is_restored_as_a_file,
};
pub use self::read::{has_entry_at_or_below, index_entries, read_index, read_refs};
pub use self::write::{Update, has_objects, write};
use super::entry::ContentId;
use crate::text::path;

/// Each variant says what its value is. This type is stored.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Item {
    /// The id of the object that a ref points to.
    Ref(Vec<u8>),
    /// The name of a ref, or the id of a commit.
    Head,
    /// A line of `ID MESSAGE` for each stash, newest first.
    Stash,
    /// A line of `TAG MODE ID STAGE` for each stage of this path.
    Index(Vec<u8>),
}

impl Item {
    pub fn is_remote(&self) -> bool {
        matches!(self, Self::Ref(name) if name.starts_with(b"refs/remotes/"))
    }

    /// Whether all the worktrees of a repository have it in common.
    pub fn is_shared(&self) -> bool {
        matches!(self, Self::Ref(_) | Self::Stash)
    }

    pub fn name(&self) -> String {
        match self {
            Self::Ref(name) => {
                let name = String::from_utf8_lossy(name);
                name.replacen("refs/heads/", "branch ", 1).replacen("refs/tags/", "tag ", 1)
            }
            Self::Head => "HEAD".into(),
            Self::Stash => "the stash".into(),
            Self::Index(path) => format!("the index entry of {}", String::from_utf8_lossy(path)),
        }
    }
}

pub type Items = BTreeMap<Item, Vec<u8>>;

/// All of git's state but the index. This type is stored.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Refs {
    pub items: Items,
    /// The branches that other worktrees have checked out.
    pub elsewhere: BTreeSet<Item>,
}

impl Refs {
    /// The branch that is checked out here, if HEAD names one.
    pub fn checked_out(&self) -> Option<Item> {
        let head = self.items.get(&Item::Head)?;
        head.starts_with(b"refs/").then(|| Item::Ref(head.clone()))
    }
}

/// A repository in a snapshot. This type is stored.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Repository {
    #[serde(with = "path")]
    pub checkout: PathBuf,
    /// Where its HEAD and its index are.
    #[serde(with = "path")]
    pub own_folder: PathBuf,
    /// Where its objects and branches are. Only in a linked worktree is this another folder.
    #[serde(with = "path")]
    pub common_folder: PathBuf,
    /// When its own folder was made, where the disk tells that.
    pub born: Option<SystemTime>,
    /// Its [`Refs`].
    pub refs: ContentId,
    /// What [`read_index`] gave.
    pub index: ContentId,
}
