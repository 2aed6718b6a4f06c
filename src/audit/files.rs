//! The files that make up a database: telling when they were swapped, and setting damaged ones aside.

use std::fs::{self, Metadata, OpenOptions};
use std::io::ErrorKind;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use jiff::Timestamp;

use crate::config::{create_private_folder, write_atomically};

/// The mode of every file that holds history.
pub const OWNER_ONLY: u32 = 0o600;

pub struct Files {
    pub database: PathBuf,
    pub log: PathBuf,
    pub rollback_journal: PathBuf,
    shared_memory: PathBuf,
    last_id: PathBuf,
}

/// Which files the paths lead to at one moment.
#[derive(Clone, Copy, PartialEq)]
pub struct Identity {
    database: Option<Inode>,
    log: Option<Inode>,
    shared_memory: Option<Inode>,
}

#[derive(Clone, Copy, PartialEq)]
struct Inode {
    device: u64,
    number: u64,
}

/// Changes whenever anything writes to the main file.
#[derive(Clone, Copy, PartialEq)]
pub struct Stamp {
    pub length: u64,
    modified: SystemTime,
}

impl Inode {
    fn of(metadata: &Metadata) -> Self {
        Self { device: metadata.dev(), number: metadata.ino() }
    }
}

impl Stamp {
    fn of(metadata: &Metadata) -> Option<Self> {
        let modified = metadata.modified().ok()?;
        Some(Self { length: metadata.len(), modified })
    }
}

impl Identity {
    pub fn same_database(&self, other: &Self) -> bool {
        self.database == other.database
    }
}

impl Files {
    /// SQLite keeps its log beside the file that a link leads to, not beside the link.
    pub fn of(path: &Path) -> Self {
        let database = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let beside = |suffix| with_suffix(&database, suffix);
        Self {
            log: beside("-wal"),
            rollback_journal: beside("-journal"),
            shared_memory: beside("-shm"),
            last_id: beside(".last-id"),
            database,
        }
    }

    pub fn identity(&self) -> Identity {
        let (identity, _) = self.inspect();
        identity
    }

    /// The files' identity and the main file's stamp, from one look at each file.
    pub fn inspect(&self) -> (Identity, Option<Stamp>) {
        let database = fs::metadata(&self.database).ok();
        let log = fs::metadata(&self.log).ok();
        let shared_memory = fs::metadata(&self.shared_memory).ok();
        let identity = Identity {
            database: database.as_ref().map(Inode::of),
            log: log.as_ref().map(Inode::of),
            shared_memory: shared_memory.as_ref().map(Inode::of),
        };
        let stamp = database.as_ref().and_then(Stamp::of);
        (identity, stamp)
    }

    /// Creates the main file, which SQLite would make readable by all. SQLite gives its other files the same mode.
    pub fn create(&self) -> Result<()> {
        // Opening and closing a database that is in use would drop this process's locks on it.
        if self.database.exists() {
            return Ok(());
        }
        if let Some(folder) = self.database.parent() {
            create_private_folder(folder)?;
        }
        OpenOptions::new().append(true).create(true).mode(OWNER_ONLY).open(&self.database)?;
        Ok(())
    }

    /// Removes what is left of the log of a database that has gone, which would damage the one in its place.
    pub fn remove_leftovers(&self, old: &Identity) -> Result<()> {
        let now = self.identity();
        let logs = [(&self.log, now.log, old.log), (&self.shared_memory, now.shared_memory, old.shared_memory)];
        for (file, now, old) in logs {
            if now.is_some() && now == old {
                fs::remove_file(file)?;
            }
        }
        Ok(())
    }

    /// Renames the database and its log, under names that SQLite can still open together.
    pub fn set_aside(&self) -> Result<PathBuf> {
        let time = Timestamp::now().strftime("%Y%m%dT%H%M%SZ");
        let mut kept = with_suffix(&self.database, &format!(".damaged-{time}"));
        while kept.exists() {
            kept = with_suffix(&kept, "+");
        }
        let files = [
            (&self.log, "-wal"),
            (&self.shared_memory, "-shm"),
            (&self.rollback_journal, "-journal"),
            (&self.database, ""),
        ];
        for (file, suffix) in files {
            match fs::rename(file, with_suffix(&kept, suffix)) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                renamed => renamed.context("it is damaged, and cannot be moved aside")?,
            }
        }
        Ok(kept)
    }

    /// An id that was once given out. It is kept outside the database so as to outlive it.
    pub fn noted_id(&self) -> i64 {
        let Ok(text) = fs::read_to_string(&self.last_id) else { return 0 };
        text.trim().parse().unwrap_or(0)
    }

    pub fn note_id(&self, id: i64) -> Result<()> {
        write_atomically(&self.last_id, format!("{id}\n"))
    }
}

pub fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}
