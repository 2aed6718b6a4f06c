//! The files that make up a database: telling when they were swapped, and setting damaged ones aside.

use std::fs::{self, Metadata, OpenOptions};
use std::io::ErrorKind;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use jiff::Timestamp;

use crate::config::{create_private_folder, write_atomically};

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

type Inode = (u64, u64);

/// Changes whenever anything writes to the main file.
pub type Stamp = Option<(u64, SystemTime)>;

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

    pub fn inspect(&self) -> (Identity, Stamp) {
        let inode = |found: &Metadata| (found.dev(), found.ino());
        let [database, log, shared_memory] =
            [&self.database, &self.log, &self.shared_memory].map(|file| fs::metadata(file).ok());
        let identity = Identity {
            database: database.as_ref().map(inode),
            log: log.as_ref().map(inode),
            shared_memory: shared_memory.as_ref().map(inode),
        };
        (identity, database.and_then(|found| Some((found.len(), found.modified().ok()?))))
    }

    /// SQLite would make the file readable by all. It gives its other files the mode of this one.
    pub fn create(&self) -> Result<()> {
        // Opening and closing a database that is in use would drop this process's locks on it.
        if self.database.exists() {
            return Ok(());
        }
        self.database.parent().map(create_private_folder).transpose()?;
        OpenOptions::new().append(true).create(true).mode(0o600).open(&self.database)?;
        Ok(())
    }

    /// Removes what is left of the log of a database that has gone, which would damage the one in its place.
    pub fn remove_leftovers(&self, old: &Identity) -> Result<()> {
        let (now, _) = self.inspect();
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
        let companions = [(&self.log, "-wal"), (&self.shared_memory, "-shm"), (&self.rollback_journal, "-journal")];
        for (file, suffix) in companions.into_iter().chain([(&self.database, "")]) {
            match fs::rename(file, with_suffix(&kept, suffix)) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                renamed => renamed.context("it is damaged, and cannot be moved aside")?,
            }
        }
        Ok(kept)
    }

    /// An id that was once given out. It is kept outside the database so as to outlive it.
    pub fn noted_id(&self) -> i64 {
        fs::read_to_string(&self.last_id).ok().and_then(|text| text.trim().parse().ok()).unwrap_or(0)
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
