//! Keeps what was parsed from a file until the file changes, and the last good version while it is broken.

use std::collections::HashMap;
use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use parking_lot::Mutex;

use crate::config::parse;

/// File times are coarse, so a change this soon after another may leave the same stamp.
const SETTLING: Duration = Duration::from_millis(50);
const MAX_ABSENT_FILES: usize = 4096;

/// The path and text of each file that exists.
pub type Texts = Vec<(PathBuf, String)>;

pub struct Loaded<T> {
    /// The last version that was good. `None` if none ever was.
    pub value: Option<Arc<T>>,
    pub fault: Option<String>,
}

impl<T> Clone for Loaded<T> {
    fn clone(&self) -> Self {
        Self { value: self.value.clone(), fault: self.fault.clone() }
    }
}

/// Changes whenever a file is written, replaced or removed.
#[derive(PartialEq)]
enum Stamp {
    Found { inode: u64, bytes: u64, changed: (i64, i64) },
    Unreadable,
}

struct Entry<T> {
    stamps: Vec<Stamp>,
    stamped_at: Instant,
    /// The stamps were still the same some time after they were first seen.
    settled: bool,
    texts: Option<Texts>,
    loaded: Loaded<T>,
}

pub struct Watch<T> {
    entries: Mutex<HashMap<PathBuf, Entry<T>>>,
}

impl<T> Default for Watch<T> {
    fn default() -> Self {
        Self { entries: Mutex::default() }
    }
}

impl<T> Watch<T> {
    /// A file that does not exist is parsed as empty.
    pub fn file(&self, file: &Path, parse: impl FnOnce(&str) -> Result<T>) -> Loaded<T> {
        self.get(file, || vec![file.to_owned()], |texts| parse(texts.first().map_or("", |(_, text)| text)))
    }

    /// The YAML files of a folder, in the order of their names.
    pub fn folder(&self, folder: &Path, parse: impl FnOnce(&Texts) -> Result<T>) -> Loaded<T> {
        let list = || {
            let is_yaml = |file: &PathBuf| {
                let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
                !name.starts_with('.') && (name.ends_with(".yaml") || name.ends_with(".yml"))
            };
            let files = fs::read_dir(folder).into_iter().flatten().flatten().map(|found| found.path());
            let mut files: Vec<_> = files.filter(is_yaml).collect();
            files.sort();
            files
        };
        self.get(folder, list, parse)
    }

    /// The files that were broken or flawed when last looked at.
    pub fn troubled(&self, is_flawed: impl Fn(&T) -> bool) -> Vec<PathBuf> {
        let is_troubled = |it: &Loaded<T>| it.fault.is_some() || it.value.as_deref().is_some_and(&is_flawed);
        let entries = self.entries.lock();
        entries.iter().filter(|(_, entry)| is_troubled(&entry.loaded)).map(|(file, _)| file.clone()).collect()
    }

    fn get(&self, key: &Path, list: impl Fn() -> Vec<PathBuf>, parse: impl FnOnce(&Texts) -> Result<T>) -> Loaded<T> {
        let mut stamps = stamp(&list());
        let mut entries = self.entries.lock();
        if let Some(known) = entries.get(key).filter(|known| known.settled && known.stamps == stamps) {
            return known.loaded.clone();
        }
        let known = entries.remove(key);
        let settled = stamps.is_empty()
            || known.as_ref().is_some_and(|it| it.stamps == stamps && it.stamped_at.elapsed() > SETTLING);
        let mut texts = read(&list());
        let before = known.as_ref().and_then(|known| known.texts.as_ref());
        // Some editors move the file away, or empty it, just before they write. Its rules must not lapse meanwhile.
        if before.is_some_and(|before| texts.as_ref().is_ok_and(|now| written(now) < written(before))) {
            std::thread::sleep(SETTLING);
            stamps = stamp(&list());
            texts = read(&list());
        }
        let is_same = before.is_some() && texts.as_ref().ok() == before;
        let stamped_at = known.as_ref().filter(|it| it.stamps == stamps).map_or_else(Instant::now, |it| it.stamped_at);
        let last = known.map(|known| known.loaded);
        let describe = |error: &anyhow::Error| format!("{error:#}");
        let loaded = match last {
            Some(last) if is_same => last,
            last => match texts.as_ref().map_err(describe).and_then(|it| parse(it).map_err(|it| describe(&it))) {
                Ok(value) => Loaded { value: Some(Arc::new(value)), fault: None },
                Err(fault) => Loaded { value: last.and_then(|last| last.value), fault: Some(fault) },
            },
        };
        if entries.len() > MAX_ABSENT_FILES {
            entries.retain(|_, entry| !entry.stamps.is_empty());
        }
        // A failure to read, as for want of a file descriptor, can pass without the file changing.
        let settled = settled && texts.is_ok();
        entries
            .insert(key.to_owned(), Entry { stamps, stamped_at, settled, texts: texts.ok(), loaded: loaded.clone() });
        loaded
    }
}

fn stamp(files: &[PathBuf]) -> Vec<Stamp> {
    let stamp = |file| match fs::metadata(file) {
        Ok(it) => Some(Stamp::Found { inode: it.ino(), bytes: it.len(), changed: (it.ctime(), it.ctime_nsec()) }),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => None,
        Err(_) => Some(Stamp::Unreadable),
    };
    files.iter().filter_map(stamp).collect()
}

fn read(files: &[PathBuf]) -> Result<Texts> {
    files.iter().filter_map(|file| Some(parse::read(file).transpose()?.map(|text| (file.clone(), text)))).collect()
}

/// How many of the files have anything in them.
fn written(texts: &Texts) -> usize {
    texts.iter().filter(|(_, text)| !text.is_empty()).count()
}
