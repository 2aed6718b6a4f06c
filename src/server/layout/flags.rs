//! Keeps the flags of saved sessions out of `layout.json`, as any of them may hold a token.
//!
//! They go in private files under the data folder, which an agent cannot read unasked.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

use crate::call::SessionId;
use crate::config::write_atomically;

#[derive(Clone)]
pub struct SavedFlags {
    /// A layout names its files from here.
    base: PathBuf,
    /// This server's own, as several may share the data folder.
    own_folder: PathBuf,
}

fn file_name(of: &[u8]) -> String {
    hex::encode(&Sha256::digest(of)[..8])
}

impl SavedFlags {
    pub fn new(data_folder: &Path, layout_file: &Path) -> Self {
        let own_folder = file_name(layout_file.as_os_str().as_encoded_bytes()).into();
        Self { base: data_folder.join("launch-flags"), own_folder }
    }

    /// What a layout calls the file of the session with this id.
    pub fn name(&self, session: &SessionId) -> PathBuf {
        self.own_folder.join(file_name(session.as_str().as_bytes())).with_extension("json")
    }

    pub fn write(&self, name: &Path, flags: &[String]) -> Result<()> {
        let file = self.base.join(name);
        let text = serde_json::to_vec(flags)?;
        if fs::read(&file).is_ok_and(|stored| stored == text) {
            return Ok(());
        }
        write_atomically(&file, text)
    }

    pub fn read(&self, name: &Path) -> Result<Vec<String>> {
        let file = self.base.join(name);
        let cannot_read = || format!("cannot read its flags in {}", file.display());
        let text = fs::read(&file).with_context(cannot_read)?;
        serde_json::from_slice(&text).with_context(cannot_read)
    }

    /// Deletes the files of all other sessions.
    pub fn keep_only(&self, names: &[&Path]) {
        for entry in fs::read_dir(self.base.join(&self.own_folder)).into_iter().flatten().flatten() {
            let name = self.own_folder.join(entry.file_name());
            if !names.contains(&name.as_path()) {
                _ = fs::remove_file(entry.path());
            }
        }
    }

    /// Spares the files of a layout that is kept aside under this ending.
    pub fn keep_aside(&self, ending: &str) {
        let folder = self.base.join(&self.own_folder);
        _ = fs::rename(&folder, folder.with_added_extension(ending));
    }
}
