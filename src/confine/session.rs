//! What one session's confined calls share: a temporary folder and, on Linux, a network with only loopback in it.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use anyhow::Result;
use parking_lot::Mutex;

use super::places::Places;
use super::private::Private;
use super::stamp::identity;
use super::{Launcher, bubblewrap};

pub struct Quarters {
    folder: PathBuf,
    /// Made at first need.
    namespace: Mutex<Option<File>>,
    /// The copies that cube has put in the real `/tmp`. It replaces no other file there.
    handed_out: Mutex<HashMap<PathBuf, Option<(u64, u64)>>>,
}

impl Quarters {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, namespace: Mutex::default(), handed_out: Mutex::default() }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn stand_ins(&self) -> PathBuf {
        self.folder.join("stand-ins")
    }

    pub fn temporary(&self, places: &Places) -> Result<Private> {
        Private::open(&places.temporary, self.folder.join("tmp"))
    }

    /// The path by which the wrapper opens the session's network.
    pub fn namespace(&self, launcher: &Launcher) -> Result<Option<OsString>> {
        let Launcher::Bubblewrap(program) = launcher else { return Ok(None) };
        let mut namespace = self.namespace.lock();
        let file = match &mut *namespace {
            Some(file) => file,
            None => namespace.insert(bubblewrap::new_network(program)?),
        };
        Ok(Some(format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd()).into()))
    }

    pub fn hand_out(&self, path: &Path, places: &Places) {
        let Ok(temporary) = self.temporary(places) else { return };
        let mut handed_out = self.handed_out.lock();
        let is_free = identity(path).is_none() || handed_out.get(path) == Some(&identity(path));
        if is_free && temporary.is_newer(path) && temporary.copy_out(path).is_ok() {
            handed_out.insert(path.to_owned(), identity(path));
        }
    }
}
