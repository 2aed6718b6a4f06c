//! Remembers what was found in the folders around a checkout, so that each call need only check them for changes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use super::inventory::{Inventory, Purpose, SurveyedFolder};
use super::places::Places;
use super::stamp::{Stamp, identity};
use super::survey::Extent;
use super::tokens::TokenFiles;
use crate::project::is_checkout;

const MOST_REMEMBERED: usize = 64;
/// Deep enough for `~/code/company/project/.env`.
const HOME: Extent = Extent::Glance(3);
const BESIDE_THE_CHECKOUT: Extent = Extent::Glance(1);
const OTHER_FOLDER: Extent = Extent::Glance(2);

/// A lock file's stamp, and which folder the private home was, when its packages were last copied.
type Copied = (Option<Stamp>, Option<(u64, u64)>);

#[derive(Default)]
pub struct NearbyFolders {
    folders: Mutex<HashMap<(PathBuf, Extent), SurveyedFolder>>,
    lock_files: Mutex<HashMap<PathBuf, Copied>>,
}

impl NearbyFolders {
    /// The secret files of the projects beside the checkout, unless those lie in home or in `/tmp`.
    pub fn secrets_beside(&self, checkout: &Path, places: &Places) -> Vec<PathBuf> {
        let Some(folder) = checkout.parent() else { return Vec::new() };
        if folder.starts_with(&places.home) || places.home.starts_with(folder) || folder == places.temporary {
            return Vec::new();
        }
        self.with_folder(folder, BESIDE_THE_CHECKOUT, places, SurveyedFolder::secrets_by_name)
    }

    pub fn secrets_in_home(&self, places: &Places) -> Vec<PathBuf> {
        self.with_folder(&places.home, HOME, places, SurveyedFolder::secrets_by_name)
    }

    pub fn inventory(&self, folder: &Path, token_files: &TokenFiles, places: &Places) -> Inventory {
        let is_project = is_checkout(folder) && !places.home.starts_with(folder);
        let extent = if is_project { Extent::Whole } else { OTHER_FOLDER };
        self.with_folder(folder, extent, places, |surveyed| {
            surveyed.take_inventory(Purpose::Reading, token_files, &places.paths)
        })
    }

    /// Whether the lock file exists, and it or the private home has changed since this was last asked.
    pub fn has_lock_changed(&self, lock: &Path, private_home: &Path) -> bool {
        let Some(stamp) = Stamp::at(lock) else { return false };
        let now = (Some(stamp), identity(private_home));
        self.lock_files.lock().insert(lock.to_owned(), now) != Some(now)
    }

    /// The entry is taken out meanwhile, so that a slow folder holds up no other call.
    fn with_folder<T>(
        &self,
        folder: &Path,
        extent: Extent,
        places: &Places,
        work: impl FnOnce(&mut SurveyedFolder) -> T,
    ) -> T {
        let key = (folder.to_owned(), extent);
        let known = self.folders.lock().remove(&key);
        let mut surveyed = known.unwrap_or_else(|| SurveyedFolder::new(folder, extent, places.agent_folders()));
        let result = work(&mut surveyed);
        let mut folders = self.folders.lock();
        if folders.len() >= MOST_REMEMBERED {
            folders.clear();
        }
        folders.insert(key, surveyed);
        result
    }
}
