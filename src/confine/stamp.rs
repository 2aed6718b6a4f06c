//! Tells whether a file or a folder has changed since it was last looked at.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use jiff::Timestamp;

/// Two changes this close together may get the same time, on a disk with a coarse clock.
const COARSEST_TICK_NANOSECONDS: i128 = 20_000_000;
const NANOSECONDS_IN_A_SECOND: i128 = 1_000_000_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Stamp {
    inode: u64,
    /// Unlike the time of modification, no program can set this.
    changed: i128,
    /// Equal stamps show that nothing has changed only if the earlier one was settled.
    is_settled: bool,
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        let changed = i128::from(metadata.ctime()) * NANOSECONDS_IN_A_SECOND + i128::from(metadata.ctime_nsec());
        let tick = if metadata.ctime_nsec() == 0 { 2 * NANOSECONDS_IN_A_SECOND } else { COARSEST_TICK_NANOSECONDS };
        Self { inode: metadata.ino(), changed, is_settled: Timestamp::now().as_nanosecond() - changed > tick }
    }

    /// `None` if nothing is there. Links are followed.
    pub fn at(path: &Path) -> Option<Self> {
        fs::metadata(path).ok().map(|metadata| Self::of(&metadata))
    }

    pub fn still_holds(earlier: Option<Self>, now: Option<Self>) -> bool {
        earlier == now && earlier.is_none_or(|stamp| stamp.is_settled)
    }
}

/// Which entry a path names, whatever it is later renamed to. Links are not followed.
pub fn identity(path: &Path) -> Option<(u64, u64)> {
    fs::symlink_metadata(path).ok().map(|metadata| (metadata.dev(), metadata.ino()))
}
