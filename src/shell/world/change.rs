//! The kinds of change to a place, which decide what guards it.

use crate::call::Class;

/// How far a change reaches.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    /// Only the entry that is named.
    Single,
    /// The entry and all that is below it.
    Tree,
}

/// What happens to an entry, other than being written to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Alteration {
    Delete,
    /// It is moved, or given an owner or a mode.
    Change,
}

impl Alteration {
    pub fn class(self) -> Class {
        match self {
            Self::Delete => Class::Delete,
            Self::Change => Class::Update,
        }
    }

    pub fn verb(self) -> &'static str {
        match self {
            Self::Delete => "deletes",
            Self::Change => "changes",
        }
    }
}
