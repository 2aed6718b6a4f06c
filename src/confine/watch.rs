//! Keeps watch on a checkout for as long as confined calls can write in it.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::inventory::{Inventory, Purpose, SurveyedFolder};
use super::planted::{Baseline, Inspection, set_aside};
use super::survey::Extent;
use super::tokens::TokenFiles;
use crate::config::Paths;

/// Setting one thing aside can bring another to light. More rounds than this mean that a call is fighting back.
const MOST_ROUNDS: usize = 4;

pub struct Watch {
    checkout: PathBuf,
    agent_folders: Vec<&'static str>,
    pub surveyed: SurveyedFolder,
    /// `None` while no confined call can write here.
    pub writers: Option<Writers>,
    /// What has been set aside, under its new name, and has yet to be told.
    untold: Vec<PathBuf>,
}

/// The confined calls that can write in the checkout.
#[derive(Clone, Serialize, Deserialize)]
pub struct Writers {
    calls: usize,
    baseline: Baseline,
    start_folders: HashSet<PathBuf>,
    /// Each with the number of calls that can write it.
    written_git_folders: HashMap<PathBuf, usize>,
}

impl Watch {
    pub fn new(checkout: &Path, agent_folders: Vec<&'static str>) -> Self {
        let surveyed = SurveyedFolder::new(checkout, Extent::Whole, agent_folders.clone());
        Self { checkout: checkout.to_owned(), agent_folders, surveyed, writers: None, untold: Vec::new() }
    }

    pub fn is_active(&self) -> bool {
        self.writers.is_some()
    }

    /// Sets aside whatever has been planted, and returns what the checkout then holds.
    pub fn inspect(&mut self, token_files: &TokenFiles, paths: &Paths) -> Result<Inventory> {
        let mut planted = Vec::new();
        for _ in 0..MOST_ROUNDS {
            let inventory = self.surveyed.take_inventory(Purpose::Writing, token_files, paths);
            let Some(writers) = &mut self.writers else { return Ok(inventory) };
            let inspection = Inspection {
                checkout: &self.checkout,
                start_folders: &writers.start_folders,
                agent_folders: &self.agent_folders,
                written_git_folders: &writers.written_git_folders,
                hooks_folder: self.surveyed.git_settings.hooks.as_deref(),
                baseline: &writers.baseline,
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
    pub fn begin(&mut self, inventory: &Inventory, start_folder: &Path, git_folders: &[PathBuf]) {
        let writers = self.writers.get_or_insert_with(|| Writers {
            calls: 0,
            baseline: Baseline::of(inventory),
            start_folders: HashSet::new(),
            written_git_folders: HashMap::new(),
        });
        writers.calls += 1;
        writers.start_folders.insert(start_folder.to_owned());
        for folder in git_folders {
            let calls = writers.written_git_folders.entry(folder.clone()).or_default();
            if *calls == 0 {
                writers.baseline.add_git_folder(folder);
            }
            *calls += 1;
        }
    }

    /// Call this after the call's last inspection.
    pub fn end(&mut self, git_folders: &[PathBuf]) {
        let Some(writers) = &mut self.writers else { return };
        for folder in git_folders {
            writers.written_git_folders.entry(folder.clone()).and_modify(|calls| *calls -= 1);
        }
        writers.written_git_folders.retain(|_, calls| *calls > 0);
        writers.calls -= 1;
        if writers.calls == 0 {
            self.writers = None;
        }
    }

    /// Takes what is there now for the user's own, as after a call that they let run unconfined.
    pub fn accept(&mut self, token_files: &TokenFiles, paths: &Paths) {
        if let Some(writers) = &mut self.writers {
            writers.baseline = Baseline::of(&self.surveyed.take_inventory(Purpose::Writing, token_files, paths));
        }
    }

    pub fn take_untold(&mut self) -> Vec<PathBuf> {
        std::mem::take(&mut self.untold)
    }
}
