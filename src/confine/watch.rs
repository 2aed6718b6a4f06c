//! Keeps watch on a checkout for as long as confined calls can write in it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::aftermath::{Baseline, Inspection, set_aside};
use super::site::{Inventory, Purpose, Site};
use super::survey::Extent;
use super::tokens::TokenFiles;
use crate::config::Paths;

/// Setting one thing aside can bring another to light. More rounds than this mean that a call is fighting back.
const MOST_ROUNDS: usize = 4;

pub struct Watch {
    checkout: PathBuf,
    agent_folders: Vec<&'static str>,
    pub site: Site,
    /// `None` while no confined call can write here.
    vigil: Option<Vigil>,
    /// What has been set aside, under its new name, and has yet to be told.
    untold: Vec<PathBuf>,
}

struct Vigil {
    calls: usize,
    baseline: Baseline,
    start_folders: HashSet<PathBuf>,
    written_git_folders: HashSet<PathBuf>,
}

impl Watch {
    pub fn new(checkout: &Path, agent_folders: Vec<&'static str>) -> Self {
        let site = Site::new(checkout, Extent::Whole, agent_folders.clone());
        Self { checkout: checkout.to_owned(), agent_folders, site, vigil: None, untold: Vec::new() }
    }

    pub fn is_kept(&self) -> bool {
        self.vigil.is_some()
    }

    /// Sets aside whatever has been planted, and returns what the checkout then holds.
    pub fn inspect(&mut self, token_files: &TokenFiles, paths: &Paths) -> Result<Inventory> {
        let mut planted = Vec::new();
        for _ in 0..MOST_ROUNDS {
            let inventory = self.site.take_inventory(Purpose::Writing, token_files, paths);
            let Some(vigil) = &mut self.vigil else { return Ok(inventory) };
            let inspection = Inspection {
                checkout: &self.checkout,
                start_folders: &vigil.start_folders,
                agent_folders: &self.agent_folders,
                written_git_folders: &vigil.written_git_folders,
                baseline: &vigil.baseline,
                paths,
            };
            planted = inspection.planted(&inventory);
            if planted.is_empty() {
                return Ok(inventory);
            }
            self.untold.extend(planted.iter().flat_map(|path| set_aside(path)));
        }
        bail!("a confined call made {}, which could run code later, and it cannot be set aside", planted[0].display())
    }

    /// A call is about to run, with the walls that were made from this inventory.
    pub fn begin(&mut self, inventory: &Inventory, start_folder: &Path, written_git_folders: Vec<PathBuf>) {
        let vigil = self.vigil.get_or_insert_with(|| Vigil {
            calls: 0,
            baseline: Baseline::of(inventory),
            start_folders: HashSet::new(),
            written_git_folders: HashSet::new(),
        });
        vigil.calls += 1;
        vigil.start_folders.insert(start_folder.to_owned());
        vigil.written_git_folders.extend(written_git_folders);
    }

    /// Call this after the call's last inspection.
    pub fn end(&mut self) {
        let Some(vigil) = &mut self.vigil else { return };
        vigil.calls -= 1;
        if vigil.calls == 0 {
            self.vigil = None;
        }
    }

    /// Takes what is there now for the user's own, as after a call that they let run unconfined.
    pub fn accept(&mut self, token_files: &TokenFiles, paths: &Paths) {
        if let Some(vigil) = &mut self.vigil {
            vigil.baseline = Baseline::of(&self.site.take_inventory(Purpose::Writing, token_files, paths));
        }
    }

    pub fn take_untold(&mut self) -> Vec<PathBuf> {
        std::mem::take(&mut self.untold)
    }
}
