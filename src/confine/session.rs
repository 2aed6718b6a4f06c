//! What one session's confined calls share: a temporary folder and, on Linux, a network with only loopback in it.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::places::Places;
use super::private::Private;
use super::stamp::identity;
use super::{Launcher, bubblewrap};
use crate::platform::handover::{Passed, Passing};

const TEMPORARY: &str = "tmp";
const TEMPORARY_FILES_LAST: Duration = Duration::from_secs(7 * 24 * 3600);
const CLASH_ADVICE: &str = "Copy that to a new name and use it, or run this again to use the real file as it is";

pub struct SessionSpace {
    folder: PathBuf,
    /// Made at first need.
    namespace: Mutex<Option<File>>,
    /// The copies that cube has put in the real `/tmp`. It replaces no other file there.
    handed_out: Mutex<HashMap<PathBuf, Option<(u64, u64)>>>,
    told_of_clash: Mutex<HashSet<PathBuf>>,
}

#[derive(Serialize, Deserialize)]
pub struct HandedSpace {
    #[serde(with = "crate::text::path")]
    folder: PathBuf,
    namespace: Option<Passed>,
}

impl SessionSpace {
    pub fn hand_over(&self, passing: &mut Passing) -> HandedSpace {
        HandedSpace {
            folder: self.folder.clone(),
            namespace: self.namespace.lock().as_ref().map(|file| passing.pass(file)),
        }
    }

    pub fn take_over(handed: HandedSpace) -> Self {
        Self { namespace: Mutex::new(handed.namespace.map(Passed::take)), ..Self::new(handed.folder) }
    }

    pub fn new(folder: PathBuf) -> Self {
        Self { folder, namespace: Mutex::default(), handed_out: Mutex::default(), told_of_clash: Mutex::default() }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn stand_ins(&self) -> PathBuf {
        self.folder.join("stand-ins")
    }

    pub fn temporary(&self, places: &Places) -> Result<Private> {
        Private::open(&places.temporary, self.folder.join(TEMPORARY))
    }

    /// The session's network, for the wrapper to join.
    pub fn namespace(&self, launcher: &Launcher) -> Result<Option<OwnedFd>> {
        let Launcher::Bubblewrap(program) = launcher else { return Ok(None) };
        let mut namespace = self.namespace.lock();
        let file = match &mut *namespace {
            Some(file) => file,
            None => namespace.insert(bubblewrap::new_network(program)?),
        };
        Ok(Some(file.try_clone()?.into()))
    }

    /// Fails, once, if another file of that name is in the way. The call would otherwise use the stale one unawares.
    pub fn hand_out(&self, path: &Path, places: &Places) -> Result<()> {
        let temporary = self.temporary(places)?;
        if !temporary.is_newer(path) {
            return Ok(());
        }
        let mut handed_out = self.handed_out.lock();
        let present = identity(path);
        if present.is_some() && handed_out.get(path) != Some(&present) {
            let is_told = !self.told_of_clash.lock().insert(path.to_owned());
            ensure!(is_told, "confined calls have changed only their own copy of {}. {CLASH_ADVICE}", path.display());
        } else if temporary.copy_out(path).is_ok() {
            handed_out.insert(path.to_owned(), identity(path));
        }
        Ok(())
    }

    pub fn has_files(&self) -> bool {
        has_entries(&self.folder.join(TEMPORARY))
    }

    /// Whether the folder of a session that has ended holds nothing that anyone may still want.
    pub fn is_spent(folder: &Path) -> bool {
        let temporary = folder.join(TEMPORARY);
        let age = fs::metadata(&temporary).and_then(|entry| entry.modified()).ok().and_then(|time| time.elapsed().ok());
        !has_entries(&temporary) || age.is_some_and(|age| age > TEMPORARY_FILES_LAST)
    }
}

fn has_entries(folder: &Path) -> bool {
    fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some())
}
