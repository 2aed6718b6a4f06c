//! Remembers what was found in the folders around a checkout, so that each call need only check them for changes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use super::places::Places;
use super::site::{Inventory, Purpose, Site};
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
pub struct Neighbours {
    sites: Mutex<HashMap<(PathBuf, Extent), Site>>,
    lock_files: Mutex<HashMap<PathBuf, Copied>>,
}

impl Neighbours {
    /// The secret files of the projects beside the checkout, and those near the top of `home` if that is given.
    pub fn secrets_around(&self, checkout: &Path, home: Option<&Path>, places: &Places) -> Vec<PathBuf> {
        let is_shared = |folder: &&Path| {
            !folder.starts_with(&places.home) && !places.home.starts_with(folder) && *folder != places.temporary
        };
        let beside = checkout.parent().filter(is_shared).map(|folder| (folder, BESIDE_THE_CHECKOUT));
        let folders = beside.into_iter().chain(home.map(|home| (home, HOME)));
        folders.flat_map(|(folder, extent)| self.with_site(folder, extent, places, Site::secrets_by_name)).collect()
    }

    pub fn inventory(&self, folder: &Path, token_files: &TokenFiles, places: &Places) -> Inventory {
        let is_project = is_checkout(folder) && !places.home.starts_with(folder);
        let extent = if is_project { Extent::Whole } else { OTHER_FOLDER };
        self.with_site(folder, extent, places, |site| site.take_inventory(Purpose::Reading, token_files, &places.paths))
    }

    /// Whether the lock file exists, and it or the private home has changed since this was last asked.
    pub fn is_news(&self, lock: &Path, private_home: &Path) -> bool {
        let Some(stamp) = Stamp::at(lock) else { return false };
        let now = (Some(stamp), identity(private_home));
        self.lock_files.lock().insert(lock.to_owned(), now) != Some(now)
    }

    /// The site is taken out meanwhile, so that a slow folder holds up no other call.
    fn with_site<T>(&self, folder: &Path, extent: Extent, places: &Places, work: impl FnOnce(&mut Site) -> T) -> T {
        let key = (folder.to_owned(), extent);
        let known = self.sites.lock().remove(&key);
        let mut site = known.unwrap_or_else(|| Site::new(folder, extent, places.agent_folders()));
        let result = work(&mut site);
        let mut sites = self.sites.lock();
        if sites.len() >= MOST_REMEMBERED {
            sites.clear();
        }
        sites.insert(key, site);
        result
    }
}
