//! The folder in which undo keeps everything: an SQLite database, and beside it the contents too large for one.
//!
//! Several servers may share it. Each write is a transaction, so a kill at any moment leaves it whole.

mod contents;
mod prune;
mod steps;

use std::fs::{self, File, TryLockError};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use rusqlite::{Connection, TransactionBehavior};
use rusqlite_migration::{M, Migrations};

pub use self::contents::{Contents, LARGE_BYTES, Packed};
pub use self::prune::prune;
pub use self::steps::Steps;
use crate::config::create_private_folder;

/// A released migration is never edited. Each has a fixture in `tests/fixtures/undo`.
const MIGRATIONS: &[M] = &[M::up(include_str!("1.sql"))];
#[cfg(test)]
pub const LATEST_FORMAT: u32 = MIGRATIONS.len() as u32;
const OWNER_ONLY: u32 = 0o600;
const LOCK_RETRY: Duration = Duration::from_millis(5);
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Store {
    folder: PathBuf,
    open: Mutex<Option<Open>>,
}

struct Open {
    connection: Connection,
    /// Tells whether the database at the path is still this one.
    inode: u64,
}

/// A lock on the store, which ends when this is dropped or its process dies.
pub struct Lease {
    _file: File,
}

impl Store {
    /// Does no I/O.
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, open: Mutex::default() }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn exists(&self) -> bool {
        self.database().exists()
    }

    pub fn contents(&self) -> Contents<'_> {
        Contents(self)
    }

    pub fn steps(&self) -> Steps<'_> {
        Steps(self)
    }

    /// Nothing is pruned while this is held. Hold it from storing a content until a saved step names it.
    pub fn lease(&self) -> Result<Lease> {
        let file = self.private_file("prune.lock")?;
        file.lock_shared()?;
        Ok(Lease { _file: file })
    }

    /// The same, but it does not wait past the deadline for pruning to end.
    pub fn lease_until(&self, deadline: Instant) -> Result<Lease> {
        let file = self.private_file("prune.lock")?;
        loop {
            match file.try_lock_shared() {
                Ok(()) => return Ok(Lease { _file: file }),
                Err(TryLockError::Error(error)) => return Err(error.into()),
                Err(TryLockError::WouldBlock) => ensure!(Instant::now() < deadline, "the store was being pruned"),
            }
            std::thread::sleep(LOCK_RETRY);
        }
    }

    /// Only one undo runs at a time, in all servers.
    pub fn lock_for_restoring(&self) -> Result<Lease> {
        self.lock_alone("restore.lock")
    }

    /// Changes whenever contents are deleted.
    pub fn epoch(&self) -> Result<i64> {
        self.read(|connection| Ok(connection.query_row("SELECT epoch FROM state", [], |row| row.get(0))?))
    }

    /// About how much of the disk it takes.
    pub fn bytes(&self) -> Result<u64> {
        let sql = "SELECT (page_count - freelist_count) * page_size + large_bytes
                   FROM pragma_page_count, pragma_freelist_count, pragma_page_size, state";
        let bytes: i64 = self.read(|connection| Ok(connection.query_row(sql, [], |row| row.get(0))?))?;
        Ok(bytes.unsigned_abs())
    }

    /// Returns once all that was committed would outlast a power cut.
    pub fn sync(&self) -> Result<()> {
        self.read(|connection| Ok(connection.execute_batch("PRAGMA wal_checkpoint(FULL)")?))
    }

    fn lock_alone(&self, name: &str) -> Result<Lease> {
        let file = self.private_file(name)?;
        file.lock()?;
        Ok(Lease { _file: file })
    }

    fn database(&self) -> PathBuf {
        self.folder.join("undo.db")
    }

    fn large_folder(&self) -> PathBuf {
        self.folder.join("large")
    }

    fn private_file(&self, name: &str) -> Result<File> {
        create_private_folder(&self.folder)?;
        let path = self.folder.join(name);
        let file = File::options().create(true).append(true).mode(OWNER_ONLY).open(&path);
        file.with_context(|| format!("cannot open {}", path.display()))
    }

    fn read<T>(&self, work: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T> {
        let mut slot = self.open.lock();
        let inode = fs::metadata(self.database()).ok().map(|metadata| metadata.ino());
        let open = match slot.take().filter(|open| Some(open.inode) == inode) {
            Some(open) => open,
            None => self.connect().with_context(|| format!("cannot open {}", self.database().display()))?,
        };
        work(&mut slot.insert(open).connection)
    }

    fn write<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        self.read(|connection| {
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let value = work(&transaction)?;
            transaction.commit()?;
            Ok(value)
        })
    }

    fn connect(&self) -> Result<Open> {
        // Two servers must not both set up a new database.
        let _alone = self.lock_alone("open.lock")?;
        if !self.exists() {
            self.private_file("undo.db")?;
        }
        let inode = fs::metadata(self.database())?.ino();
        let mut connection = Connection::open(self.database())?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        connection.execute_batch(
            "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
             PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = 8388608; PRAGMA secure_delete = FAST;
             PRAGMA cache_size = -8000",
        )?;
        Migrations::from_slice(MIGRATIONS).to_latest(&mut connection).context("a newer cube may have written it")?;
        Ok(Open { connection, inode })
    }
}
