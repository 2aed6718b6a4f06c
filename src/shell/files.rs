//! Declares the few, bounded questions that the analyser asks about files.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::config::Paths;
use crate::platform::git::Reply;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Entry {
    File,
    Folder,
    Link(PathBuf),
    /// A device, pipe or socket.
    Special,
}

pub trait Files {
    /// What is at a path, without following a link there.
    fn entry(&self, path: &Path) -> Option<Entry>;

    /// At most `limit` names in a folder, each with whether it is a plain file, a folder or a link.
    /// Empty for a folder that is missing or closed to the user, and `None` if the system fails to say.
    fn list(&self, folder: &Path, limit: usize) -> Option<Vec<(String, Entry)>>;

    /// The text of a plain file of at most `limit` bytes. Empty if the user may not read it.
    fn read(&self, file: &Path, limit: usize) -> Option<String>;

    /// Puts a question to git in a folder. The arguments must only read.
    fn ask_git(&self, _folder: &Path, _arguments: &[OsString], _paths: &Paths) -> Reply {
        Reply::Refused
    }
}

/// A machine without files, on which paths count by their text alone.
pub struct NoFiles;

impl Files for NoFiles {
    fn entry(&self, _: &Path) -> Option<Entry> {
        None
    }

    fn list(&self, _: &Path, _: usize) -> Option<Vec<(String, Entry)>> {
        Some(Vec::new())
    }

    fn read(&self, _: &Path, _: usize) -> Option<String> {
        None
    }
}
