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
/// Past this many entries, those of files that do not exist are forgotten.
const MAX_ABSENT_FILES: usize = 4096;

/// The path and text of each file that exists.
pub type Texts = Vec<(PathBuf, String)>;

pub struct Loaded<T> {
    /// The last version that was good. `None` if none ever was.
    pub value: Option<Arc<T>>,
    /// What is wrong with the present version.
    pub fault: Option<String>,
}

impl<T> Loaded<T> {
    /// The fault, if there is no good version to fall back on.
    pub fn why_never_loaded(&self) -> Option<&str> {
        if self.value.is_some() { None } else { self.fault.as_deref() }
    }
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

/// What is known of one file or folder.
struct Entry<T> {
    stamps: Vec<Stamp>,
    stamped_at: Instant,
    /// The stamps were still the same some time after they were first seen.
    settled: bool,
    /// `None` if they could not be read.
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
        let parse_only_text = |texts: &Texts| parse(texts.first().map_or("", |(_, text)| text));
        self.get(file, || vec![file.to_owned()], parse_only_text)
    }

    /// The YAML files of a folder, in the order of their names.
    pub fn folder(&self, folder: &Path, parse: impl FnOnce(&Texts) -> Result<T>) -> Loaded<T> {
        self.get(folder, || yaml_files_in(folder), parse)
    }

    /// The files that were broken or flawed when last looked at.
    pub fn files_with_problems(&self, is_flawed: impl Fn(&T) -> bool) -> Vec<PathBuf> {
        let mut files = Vec::new();
        let entries = self.entries.lock();
        for (file, Entry { loaded, .. }) in entries.iter() {
            if loaded.fault.is_some() || loaded.value.as_deref().is_some_and(&is_flawed) {
                files.push(file.clone());
            }
        }
        files
    }

    /// `list` names the files that `key` stands for at that moment.
    fn get(&self, key: &Path, list: impl Fn() -> Vec<PathBuf>, parse: impl FnOnce(&Texts) -> Result<T>) -> Loaded<T> {
        let stamps = stamp(&list());
        let mut entries = self.entries.lock();
        if let Some(known) = entries.get(key)
            && known.settled
            && known.stamps == stamps
        {
            return known.loaded.clone();
        }

        let known = entries.remove(key);
        let entry = Entry::read(known, stamps, list, parse);
        let loaded = entry.loaded.clone();
        if entries.len() > MAX_ABSENT_FILES {
            entries.retain(|_, entry| !entry.stamps.is_empty());
        }
        entries.insert(key.to_owned(), entry);
        loaded
    }
}

impl<T> Entry<T> {
    /// Reads the files, and parses them unless their texts are those already `known`.
    fn read(
        known: Option<Self>,
        mut stamps: Vec<Stamp>,
        list: impl Fn() -> Vec<PathBuf>,
        parse: impl FnOnce(&Texts) -> Result<T>,
    ) -> Self {
        let has_held_still = |known: &Self| known.stamps == stamps && known.stamped_at.elapsed() > SETTLING;
        let has_settled = stamps.is_empty() || known.as_ref().is_some_and(has_held_still);

        let mut texts = read_texts(&list());
        let known_texts = known.as_ref().and_then(|known| known.texts.as_ref());
        // Some editors move the file away, or empty it, just before they write. Its rules must not lapse meanwhile.
        if let (Some(before), Ok(now)) = (known_texts, &texts)
            && count_written(now) < count_written(before)
        {
            std::thread::sleep(SETTLING);
            stamps = stamp(&list());
            texts = read_texts(&list());
        }

        let is_unchanged = known_texts.is_some() && texts.as_ref().ok() == known_texts;
        let stamped_at = match &known {
            Some(known) if known.stamps == stamps => known.stamped_at,
            _ => Instant::now(),
        };
        let loaded = match known {
            Some(known) if is_unchanged => known.loaded,
            Some(known) => parse_or_keep(&texts, parse, known.loaded.value),
            None => parse_or_keep(&texts, parse, None),
        };
        // A failure to read, as for want of a file descriptor, can pass without the file changing.
        let settled = has_settled && texts.is_ok();
        Self { stamps, stamped_at, settled, texts: texts.ok(), loaded }
    }
}

/// Falls back on the last good version if the texts could not be read or parsed.
fn parse_or_keep<T>(
    texts: &Result<Texts>,
    parse: impl FnOnce(&Texts) -> Result<T>,
    last_good: Option<Arc<T>>,
) -> Loaded<T> {
    let fault = match texts {
        Ok(texts) => match parse(texts) {
            Ok(value) => return Loaded { value: Some(Arc::new(value)), fault: None },
            Err(error) => format!("{error:#}"),
        },
        Err(error) => format!("{error:#}"),
    };
    Loaded { value: last_good, fault: Some(fault) }
}

/// Sorted, and without hidden files.
fn yaml_files_in(folder: &Path) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(folder) else { return Vec::new() };
    let mut files = Vec::new();
    for entry in entries.flatten() {
        let name = entry.file_name().to_string_lossy().to_lowercase();
        let is_yaml = name.ends_with(".yaml") || name.ends_with(".yml");
        if is_yaml && !name.starts_with('.') {
            files.push(entry.path());
        }
    }
    files.sort();
    files
}

/// A stamp for each of the files that exists.
fn stamp(files: &[PathBuf]) -> Vec<Stamp> {
    let mut stamps = Vec::new();
    for file in files {
        match fs::metadata(file) {
            Ok(found) => {
                let changed = (found.ctime(), found.ctime_nsec());
                stamps.push(Stamp::Found { inode: found.ino(), bytes: found.len(), changed });
            }
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {}
            Err(_) => stamps.push(Stamp::Unreadable),
        }
    }
    stamps
}

fn read_texts(files: &[PathBuf]) -> Result<Texts> {
    let mut texts = Vec::new();
    for file in files {
        if let Some(text) = parse::read(file)? {
            texts.push((file.clone(), text));
        }
    }
    Ok(texts)
}

/// How many of the files have anything in them.
fn count_written(texts: &Texts) -> usize {
    texts.iter().filter(|(_, text)| !text.is_empty()).count()
}
