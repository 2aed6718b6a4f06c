//! Keeps a file's text from before the install, in the few cases where taking cube's part out would not give it back:
//! an empty table, say, or JSON on one line. Other files get no copy, since settings can hold keys.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::config::{Paths, write_atomically};

#[derive(Serialize, Deserialize)]
struct Record {
    version: u32,
    text: String,
    /// The copy is good only while the file is as the install left it.
    installed_sha256: String,
    /// How many folders had to be made to hold this record.
    new_folders: usize,
}

pub struct Original(PathBuf);

impl Original {
    pub fn of(paths: &Paths, file: &Path) -> Self {
        Self(paths.data.join("originals").join(sha256(file.as_os_str().as_bytes())).with_extension("json"))
    }

    pub fn text(&self, installed: &str) -> Option<String> {
        self.load().filter(|record| record.installed_sha256 == sha256(installed.as_bytes())).map(|record| record.text)
    }

    pub fn keep(&self, text: &str, installed: &str) -> Result<()> {
        let missing = || self.folders().take_while(|folder| !folder.exists()).count();
        let new_folders = self.load().map_or_else(missing, |record| record.new_folders);
        let record =
            Record { version: 1, text: text.into(), installed_sha256: sha256(installed.as_bytes()), new_folders };
        write_atomically(&self.0, serde_json::to_vec(&record)?)
    }

    pub fn forget(&self) -> Result<()> {
        let Some(record) = self.load() else { return Ok(()) };
        fs::remove_file(&self.0).with_context(|| format!("cannot remove {}", self.0.display()))?;
        let mut made = self.folders().take(record.new_folders);
        while made.next().is_some_and(|folder| fs::remove_dir(folder).is_ok()) {}
        Ok(())
    }

    fn load(&self) -> Option<Record> {
        serde_json::from_slice(&fs::read(&self.0).ok()?).ok()
    }

    fn folders(&self) -> impl Iterator<Item = &Path> {
        self.0.ancestors().skip(1)
    }
}

fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}
