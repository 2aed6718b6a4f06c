//! Reads what is on the disk now. It stores what it reads, so that the undo can be undone in turn.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::project::is_checkout;
use crate::undo::entry::{Entry, Skip};
use crate::undo::git::{self, Refs};
use crate::undo::project::Job;
use crate::undo::scan::capture_alone;
use crate::undo::stamp::Stamp;

pub struct Live<'a> {
    job: Job<'a>,
    /// Whether each folder is there, with no link on the way to it.
    real_folders: HashMap<PathBuf, bool>,
}

impl<'a> Live<'a> {
    pub fn new(job: Job<'a>) -> Self {
        Self { job, real_folders: HashMap::new() }
    }

    pub fn is_real_folder(&mut self, folder: &Path) -> bool {
        let check = || folder.is_dir() && folder.canonicalize().is_ok_and(|real| real == folder);
        *self.real_folders.entry(folder.to_owned()).or_insert_with(check)
    }

    /// What lies behind a link counts as not being there.
    pub fn path(&mut self, path: &Path) -> Result<Option<(Entry, Stamp)>> {
        if !path.parent().is_some_and(|folder| self.is_real_folder(folder)) {
            return Ok(None);
        }
        let Ok(stamp) = Stamp::of(path) else { return Ok(Some((Entry::skipped(Skip::Unreadable), Stamp::default()))) };
        let Some(stamp) = stamp else { return Ok(None) };
        let entry = capture_alone(path, stamp, self.job.store.contents(), self.job.settings);
        Ok(Some((entry.with_context(|| format!("cannot keep a copy of {}", path.display()))?, stamp)))
    }

    /// Its refs, with its index entries among their items. `None` if there is no repository.
    pub fn repository(&mut self, checkout: &Path) -> Result<Option<Refs>> {
        if !self.is_real_folder(checkout) || !is_checkout(checkout) {
            return Ok(None);
        }
        let mut state = git::read_refs(checkout, self.job.paths)?;
        state.items.extend(git::index_entries(&git::read_index(checkout, self.job.paths)?));
        Ok(Some(state))
    }
}
