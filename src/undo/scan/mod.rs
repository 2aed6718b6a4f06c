//! Takes a picture of a tree in two passes: `walk` finds what has changed, and `capture` stores that.
//!
//! Every scan asks the kernel about every file. Nothing depends on being told of changes, so none can be missed.

mod build_folders;
mod capture;
mod known;
mod node;
mod walk;

use std::path::Path;
use std::time::Instant;

use anyhow::{Result, ensure};
use nix::sys::statvfs::statvfs;

pub use self::build_folders::IgnoreFiles;
pub use self::capture::capture_alone;
pub use self::known::scan_known;
pub use self::node::Node;
pub use self::walk::Role;
use super::git::{GitCache, Repository};
use super::store::Store;
use crate::config::{Paths, UndoSettings};

const MOST_THREADS: usize = 8;
const STACK_BYTES: usize = 16 << 20;
/// Undo must not be what fills a disk, so this much stays free besides the room that the call itself may need.
const SPARE_DISK_BYTES: u64 = 16 << 20;

/// A tree has too many files or bytes to be kept. The text follows its path.
#[derive(Debug)]
pub struct TooMuch(pub String);

impl std::fmt::Display for TooMuch {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for TooMuch {}

/// All that a scan works with.
#[derive(Clone, Copy)]
pub struct Scanner<'a> {
    pub store: &'a Store,
    pub paths: &'a Paths,
    pub settings: &'a UndoSettings,
    pub git: &'a GitCache,
    pub ignore_files: &'a IgnoreFiles,
    pub deadline: Instant,
}

/// The repositories that a scan met.
#[derive(Default)]
pub struct Repositories {
    pub read: Vec<Repository>,
    /// Why git's state is not known, for each of the others.
    pub problems: Vec<String>,
}

impl Scanner<'_> {
    /// Brings `node` up to date with what is at `path`. After an error it still saves the next scan some work.
    pub fn scan(&self, path: &Path, node: &mut Node, role: Role) -> Result<Repositories> {
        let mut work = || {
            let found = walk::walk(self, path, node, role)?;
            self.check_room(found.new_bytes)?;
            capture::capture(self, path, node)?;
            Ok(found.repositories)
        };
        // Each scan has threads of its own, so that a long one holds up no other session's.
        let threads = if path.is_dir() { std::thread::available_parallelism()?.get().min(MOST_THREADS) } else { 1 };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build()?;
        pool.install(&mut work)
    }

    fn check_time(&self) -> Result<()> {
        ensure!(Instant::now() < self.deadline, "the snapshot ran out of time");
        Ok(())
    }

    fn check_room(&self, new_bytes: u64) -> Result<()> {
        let has_room = new_bytes == 0 || free_bytes(self.store.folder())? > 2 * new_bytes + SPARE_DISK_BYTES;
        ensure!(has_room, "the disk of the undo store is nearly full");
        Ok(())
    }
}

#[allow(clippy::useless_conversion, reason = "a count of blocks has 32 bits on macOS")]
pub fn free_bytes(folder: &Path) -> Result<u64> {
    let disk = statvfs(folder)?;
    Ok(u64::from(disk.blocks_available()).saturating_mul(disk.fragment_size()))
}
