//! What a snapshot knows of one name in a folder.
//!
//! These types are stored. A variant may be added at the end, and any other change needs a new format.

use std::collections::BTreeMap;
use std::ffi::OsString;

use serde::{Deserialize, Serialize};

/// The BLAKE3 hash of some bytes, under which the store keeps them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ContentId(pub [u8; 32]);

impl ContentId {
    pub fn of(bytes: &[u8]) -> Self {
        Self(blake3::hash(bytes).into())
    }

    pub fn of_empty_listing() -> Self {
        Self::of(&postcard::to_stdvec(&Listing::new()).unwrap_or_default())
    }
}

/// What a folder holds. It is stored as a content, so two snapshots share every folder that is the same in both.
pub type Listing = BTreeMap<OsString, Entry>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Entry {
    File {
        mode: u32,
        size: u64,
        content: ContentId,
    },
    Link {
        target: ContentId,
    },
    Folder {
        mode: u32,
        listing: ContentId,
    },
    /// It is there, but is not kept. A file's size and time still show whether it has changed.
    Skipped {
        why: Skip,
        size: u64,
        modified: i64,
    },
}

impl Entry {
    pub fn skipped(why: Skip) -> Self {
        Self::Skipped { why, size: 0, modified: 0 }
    }

    /// A folder by itself, whatever it holds.
    pub fn bare_folder(mode: u32) -> Self {
        Self::Folder { mode, listing: ContentId::default() }
    }

    pub fn without_listing(self) -> Self {
        match self {
            Self::Folder { mode, .. } => Self::bare_folder(mode),
            other => other,
        }
    }

    pub fn is_folder(self) -> bool {
        matches!(self, Self::Folder { .. })
    }

    pub fn skip(self) -> Option<Skip> {
        match self {
            Self::Skipped { why, .. } => Some(why),
            _ => None,
        }
    }

    /// What the store must hold for it.
    pub fn content(self) -> Option<ContentId> {
        match self {
            Self::File { content, .. } | Self::Link { target: content } | Self::Folder { listing: content, .. } => {
                Some(content)
            }
            Self::Skipped { .. } => None,
        }
    }
}

/// Why something is not kept.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Skip {
    /// A folder of dependencies, or of what a build makes.
    Build,
    /// A socket, a pipe or a device.
    Special,
    /// One of cube's own folders.
    Cube,
    /// Another worktree, where other sessions work.
    Worktree,
    TooLarge,
    Unreadable,
    /// The user listed it in `undo.skip`.
    Chosen,
}

impl Skip {
    /// Whether anybody would miss it.
    pub fn is_a_loss(self) -> bool {
        !matches!(self, Self::Build | Self::Special)
    }

    /// It follows a path: "big.iso is too large to keep".
    pub fn explanation(self) -> &'static str {
        match self {
            Self::Build => "is a build folder, which is not kept",
            Self::Special => "is no ordinary file",
            Self::Cube => "is cube's own folder",
            Self::Worktree => "is another worktree",
            Self::TooLarge => "is too large to keep",
            Self::Unreadable => "could not be read",
            Self::Chosen => "is listed in undo.skip",
        }
    }
}
