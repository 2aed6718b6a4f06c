//! Answers the analyser's questions from the real file system. No other file in `shell` does I/O.

use std::ffi::OsString;
use std::fs::{self, FileType};
use std::io::{self, ErrorKind};
use std::path::Path;

use super::{Entry, Files, names};
use crate::config::Paths;
use crate::platform::git::{self, Reply};

const MAX_NAME_BYTES: usize = 255;

#[derive(Debug, Clone, Copy)]
pub struct Disk;

fn describe(path: &Path, kind: FileType) -> Option<Entry> {
    if kind.is_file() {
        Some(Entry::File)
    } else if kind.is_dir() {
        Some(Entry::Folder)
    } else if kind.is_symlink() {
        fs::read_link(path).ok().map(Entry::Link)
    } else {
        Some(Entry::Special)
    }
}

/// Whether a command would fail to list the folder too. A tree deeper than the longest path stops cube, but not `grep -r`.
fn is_shut_to_commands(error: &io::Error, folder: &Path) -> bool {
    let has_impossible_name = || folder.iter().any(|name| name.len() > MAX_NAME_BYTES);
    match error.raw_os_error() {
        Some(libc::ENOENT | libc::ENOTDIR | libc::EACCES | libc::EPERM | libc::ELOOP) => true,
        Some(libc::ENAMETOOLONG) => has_impossible_name(),
        _ => false,
    }
}

impl Files for Disk {
    fn entry(&self, path: &Path) -> Option<Entry> {
        let metadata = fs::symlink_metadata(path).ok()?;
        describe(path, metadata.file_type())
    }

    fn list(&self, folder: &Path, limit: usize) -> Option<Vec<(String, Entry)>> {
        let listing = match fs::read_dir(folder) {
            Ok(listing) => listing,
            Err(error) if is_shut_to_commands(&error, folder) => return Some(Vec::new()),
            Err(_) => return None,
        };
        let mut entries = Vec::new();
        for found in listing.take(limit) {
            let found = found.ok()?;
            if let Ok(kind) = found.file_type()
                && let Some(entry) = describe(&found.path(), kind)
            {
                entries.push((names::to_text(found.file_name()), entry));
            }
        }
        Some(entries)
    }

    fn read(&self, file: &Path, limit: usize) -> Option<String> {
        let metadata = fs::metadata(file).ok()?;
        // A pipe or a device must not stall the caller.
        if !metadata.is_file() || metadata.len() > limit as u64 {
            return None;
        }
        match fs::read(file) {
            Ok(bytes) => Some(String::from_utf8_lossy(&bytes).into_owned()),
            Err(error) if error.kind() == ErrorKind::PermissionDenied => Some(String::new()),
            Err(_) => None,
        }
    }

    fn ask_git(&self, folder: &Path, arguments: &[OsString], paths: &Paths) -> Reply {
        git::ask(folder, arguments, paths)
    }
}
