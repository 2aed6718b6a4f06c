//! Keeps a call from reading the secrets that lie among what it is shown.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Layout;
use crate::call::Access;
use crate::config::create_private_folder;
use crate::confine::inventory::Inventory;
use crate::confine::places::real;
use crate::confine::policy::{Exposure, Policy};
use crate::confine::stamp::Stamp;
use crate::confine::tokens;
use crate::shell::sensitive;

const MOST_STAND_INS: usize = 32;
const MOST_PADDING_BYTES: u64 = 1 << 20;

pub struct Hider<'a> {
    pub layout: &'a Layout<'a>,
    pub policy: &'a mut Policy,
}

impl Hider<'_> {
    pub fn hide_secrets_in_checkout(&mut self) -> Result<()> {
        self.hide(self.layout.inventory)
    }

    pub fn hide_secrets_in<'p>(&mut self, folders: impl Iterator<Item = &'p PathBuf>) -> Result<()> {
        let Layout { nearby, token_files, places, .. } = self.layout;
        for folder in folders {
            self.hide(&nearby.inventory(folder, token_files, places))?;
        }
        Ok(())
    }

    /// For files of settings, which are secret only while they hold a token.
    pub fn hide_tokens_in(&mut self, paths: &[PathBuf]) -> Result<()> {
        for file in paths.iter().filter(|path| path.is_file()) {
            self.blank_if_it_holds_tokens(&real(file))?;
        }
        Ok(())
    }

    /// For secret files outside the checkout, unless they have been seen to.
    pub fn close_files(&mut self, secrets: Vec<PathBuf>) {
        for secret in secrets {
            let is_seen_to = secret.starts_with(self.layout.checkout()) || self.policy.exposures.contains_key(&secret);
            if !is_seen_to && !self.is_open(&secret) {
                self.policy.close(&secret);
            }
        }
    }

    /// For what is secret by its place, such as `~/.ssh`.
    pub fn close_places(&mut self, secrets: &[PathBuf]) {
        let walls = self.layout.job.walls;
        // A rule may open one file among secrets.
        let is_wanted = |path: &PathBuf| walls.named.contains(path) || walls.openings.reads.contains(path);
        for secret in secrets {
            if !self.is_open(secret) && !self.layout.checkout().starts_with(secret) {
                self.policy.close(secret);
                self.policy.reopened.retain(|path| !path.starts_with(secret) || is_wanted(path));
            }
        }
    }

    fn is_open(&self, secret: &Path) -> bool {
        let job = self.layout.job;
        // An opening of a folder is for the folder's files, and not for the secrets that happen to lie among them.
        let covers = |opening: &PathBuf| {
            secret == opening || (secret.starts_with(opening) && sensitive::is_secret_file(opening))
        };
        let mut openings = job.walls.openings.reads.iter().chain(&job.walls.openings.writes);
        openings.any(covers) || (job.is_excepted)(&secret.to_string_lossy())
    }

    fn hide(&mut self, inventory: &Inventory) -> Result<()> {
        let is_read = self.layout.job.walls.access == Access::Read;
        let secrets: Vec<_> = inventory.secrets.iter().filter(|secret| !self.is_open(secret)).collect();
        for (index, secret) in secrets.into_iter().enumerate() {
            if is_read && index < MOST_STAND_INS && secret.is_file() && !self.layout.places.is_private(secret) {
                // To `ls`, `test` and `grep -r`, this is the same file with nothing of interest in it.
                self.stand_in(secret, &[])?;
            } else if !self.layout.checkout().starts_with(secret) {
                self.policy.close(secret);
            }
        }
        for file in &inventory.token_files {
            self.blank_if_it_holds_tokens(file)?;
        }
        for folder in &inventory.unlisted_folders {
            // The call could give itself the right to list it.
            if self.policy.exposure(folder) == Exposure::Writable {
                self.policy.set(folder, Exposure::Hidden);
            }
        }
        Ok(())
    }

    fn blank_if_it_holds_tokens(&mut self, file: &Path) -> Result<()> {
        let Layout { job, inventory, token_files, .. } = self.layout;
        if self.policy.is_private(file) || !token_files.holds_token(file) || self.is_open(file) {
            return Ok(());
        }
        let is_in_git_folder = inventory.git_folders.iter().any(|folder| file.starts_with(folder));
        if job.walls.access == Access::WorkWithGit && !is_in_git_folder {
            // Git would commit a blanked copy. It refuses a file that is hidden.
            self.policy.close(file);
            return Ok(());
        }
        let text = tokens::read_small(file).unwrap_or_default();
        self.stand_in(file, &tokens::blanked(file, &text))
    }

    /// Puts a file of the same size, mode and time in the real one's place. Zeros follow `contents`.
    fn stand_in(&mut self, file: &Path, contents: &[u8]) -> Result<()> {
        let Ok(metadata) = fs::metadata(file) else { return Ok(()) };
        let mut hasher = DefaultHasher::new();
        (file, Stamp::of(&metadata), contents).hash(&mut hasher);
        let folder = self.layout.stand_ins;
        let stand_in = folder.join(format!("{:016x}", hasher.finish()));
        if !stand_in.exists() {
            create_private_folder(folder)?;
            let mut draft = tempfile::NamedTempFile::new_in(folder)?;
            draft.write_all(contents)?;
            // Zeros that are really written take up the blocks that `ls -l` and `du` report.
            let padding = metadata.len().min(MOST_PADDING_BYTES).saturating_sub(contents.len() as u64);
            io::copy(&mut io::repeat(0).take(padding), &mut draft)?;
            draft.as_file().set_len(metadata.len())?;
            draft.as_file().set_permissions(metadata.permissions())?;
            draft.as_file().set_modified(metadata.modified()?)?;
            draft.persist(&stand_in)?;
        }
        self.policy.set(file, Exposure::StandIn(stand_in));
        Ok(())
    }
}
