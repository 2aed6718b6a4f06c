//! Keeps a file's text from before the install, in the few cases where taking cube's part out would not give it back:
//! an empty table, say, or JSON on one line. Other files get no copy, since settings can hold keys.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::remove_empty_folders;
use crate::config::{Paths, write_atomically};

const RECORD_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Record {
    version: u32,
    text: String,
    /// The copy is good only while the file is as the install left it.
    installed_sha256: String,
    /// How many folders had to be made to hold this record.
    new_folders: usize,
}

/// The place where one file's earlier text is kept, if any is.
pub struct Original {
    record_file: PathBuf,
}

impl Original {
    pub fn of(paths: &Paths, file: &Path) -> Self {
        let name = sha256(file.as_os_str().as_bytes());
        Self { record_file: paths.data.join("originals").join(name).with_extension("json") }
    }

    /// The text that was kept, if `installed` is still what the install wrote.
    pub fn text(&self, installed: &str) -> Option<String> {
        let record = self.load()?;
        let is_unchanged = record.installed_sha256 == sha256(installed.as_bytes());
        is_unchanged.then_some(record.text)
    }

    pub fn keep(&self, text: &str, installed: &str) -> Result<()> {
        let new_folders = match self.load() {
            Some(earlier) => earlier.new_folders,
            None => self.folders().take_while(|folder| !folder.exists()).count(),
        };
        let installed_sha256 = sha256(installed.as_bytes());
        let record = Record { version: RECORD_VERSION, text: text.into(), installed_sha256, new_folders };
        write_atomically(&self.record_file, serde_json::to_vec(&record)?)
    }

    pub fn forget(&self) -> Result<()> {
        let Some(record) = self.load() else { return Ok(()) };
        fs::remove_file(&self.record_file).with_context(|| format!("cannot remove {}", self.record_file.display()))?;
        remove_empty_folders(self.folders().take(record.new_folders));
        Ok(())
    }

    fn load(&self) -> Option<Record> {
        let json = fs::read(&self.record_file).ok()?;
        serde_json::from_slice(&json).ok()
    }

    /// The folders above the record, innermost first.
    fn folders(&self) -> impl Iterator<Item = &Path> {
        self.record_file.ancestors().skip(1)
    }
}

fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}
