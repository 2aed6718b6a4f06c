//! Answers the analyser's questions from the real file system. The only I/O in this module.

use std::ffi::OsString;
use std::fs::{self, FileType};
use std::io::{self, ErrorKind};
use std::path::Path;

use super::{Entry, Files, names};
use crate::config::Paths;
use crate::platform::git::{self, Reply};

const MAX_NAME: usize = 255;

#[derive(Debug, Clone, Copy)]
pub struct Disk;

fn describe(path: &Path, kind: FileType) -> Option<Entry> {
    Some(match kind {
        _ if kind.is_file() => Entry::File,
        _ if kind.is_dir() => Entry::Folder,
        _ if kind.is_symlink() => Entry::Link(fs::read_link(path).ok()?),
        _ => Entry::Special,
    })
}

/// Whether a command would fail to list the folder too. A tree deeper than the longest path stops cube, but not `grep -r`.
fn is_shut_to_commands(error: &io::Error, folder: &Path) -> bool {
    let has_impossible_name = || folder.iter().any(|name| name.len() > MAX_NAME);
    match error.raw_os_error() {
        Some(libc::ENOENT | libc::ENOTDIR | libc::EACCES | libc::EPERM | libc::ELOOP) => true,
        Some(libc::ENAMETOOLONG) => has_impossible_name(),
        _ => false,
    }
}

impl Files for Disk {
    fn entry(&self, path: &Path) -> Option<Entry> {
        describe(path, fs::symlink_metadata(path).ok()?.file_type())
    }

    fn list(&self, folder: &Path, limit: usize) -> Option<Vec<(String, Entry)>> {
        let named = |found: fs::DirEntry| {
            let entry = describe(&found.path(), found.file_type().ok()?)?;
            Some((names::to_text(found.file_name()), entry))
        };
        match fs::read_dir(folder) {
            Ok(entries) => {
                entries.take(limit).filter_map(|found| found.map(named).transpose()).collect::<Result<_, _>>().ok()
            }
            Err(error) => is_shut_to_commands(&error, folder).then(Vec::new),
        }
    }

    fn read(&self, file: &Path, limit: usize) -> Option<String> {
        // A pipe or a device must not stall the caller.
        fs::metadata(file).ok().filter(|found| found.is_file() && found.len() <= limit as u64)?;
        match fs::read(file) {
            Ok(bytes) => Some(String::from_utf8_lossy(&bytes).into_owned()),
            Err(error) => (error.kind() == ErrorKind::PermissionDenied).then(String::new),
        }
    }

    fn ask_git(&self, folder: &Path, arguments: &[OsString], paths: &Paths) -> Reply {
        git::ask(folder, arguments, paths)
    }
}
