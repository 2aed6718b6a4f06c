//! Opens connections to the database, for writing and for reading.

use std::fmt::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};
use rusqlite::backup::Backup;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, MAIN_DB, OpenFlags};

use super::files::Files;
use super::journal::Journal;
use super::schema;

/// Enough for every statement that is prepared again and again.
const CACHED_STATEMENTS: usize = 24;
/// How long copying a database waits before it tries a locked one again.
const BACKUP_PAUSE: Duration = Duration::from_millis(10);

#[derive(Clone, Copy)]
enum Mode {
    ReadWrite,
    ReadOnly,
    /// Only the main file is read: SQLite takes no locks, and neither reads nor creates a log.
    Immutable,
}

/// The connection that writes. It brings the database up to the latest format.
pub fn writer(files: &Files, journal: Journal, busy_timeout: Duration) -> Result<Connection> {
    check_header(&files.database)?;
    let mut connection = open(&files.database, Mode::ReadWrite, busy_timeout)?;
    // Checked before the first query, which would create a log as read-only as the database.
    if connection.is_readonly(MAIN_DB)? {
        bail!("it is read-only");
    }
    if journal == Journal::Rollback {
        stop_using_log(files, busy_timeout)?;
    }
    let is_current = schema::is_current(&connection)?;
    let journal_settings = match journal {
        // `Store::checkpoint` comes long before the automatic one, which would stall a commit.
        Journal::WriteAhead => {
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
             PRAGMA wal_autocheckpoint = 25000; PRAGMA journal_size_limit = 8388608"
        }
        // With less, a power cut could damage the file.
        Journal::Rollback => "PRAGMA synchronous = FULL",
    };
    connection.execute_batch(journal_settings)?;
    connection.execute_batch("PRAGMA cache_size = -256; PRAGMA temp_store = MEMORY")?;
    if !is_current {
        schema::migrate(&mut connection)?;
    }
    connection.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
    Ok(connection)
}

/// Folds a write-ahead log into the database, and marks the file as one that has none.
fn stop_using_log(files: &Files, busy_timeout: Duration) -> Result<()> {
    let connection = open(&files.database, Mode::ReadWrite, busy_timeout)?;
    // In this mode SQLite reads the log without shared memory.
    connection.execute_batch("PRAGMA locking_mode = EXCLUSIVE")?;
    schema::is_current(&connection)?;
    Ok(connection.execute_batch("PRAGMA journal_mode = DELETE")?)
}

/// A second connection of the writing process, for queries and checkpoints.
pub fn companion(files: &Files, journal: Journal) -> Result<Connection> {
    let connection = open(&files.database, Mode::ReadWrite, journal.busy_timeout())?;
    connection.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA cache_size = -256")?;
    Ok(connection)
}

/// A connection that changes no data. A database that is missing or has an older format is read from an upgraded
/// temporary copy.
pub fn reader(files: &Files) -> Result<Connection> {
    let mut copy = Connection::open("")?;
    if files.database.try_exists()? {
        let journal = Journal::in_use(&files.database);
        let connection = open(&files.database, mode_for_reading(files, journal), journal.busy_timeout())?;
        if schema::is_current(&connection)? {
            return Ok(connection);
        }
        Backup::new(&connection, &mut copy)?.run_to_completion(i32::MAX, BACKUP_PAUSE, None)?;
    }
    schema::migrate(&mut copy)?;
    Ok(copy)
}

fn mode_for_reading(files: &Files, journal: Journal) -> Mode {
    match journal {
        // A commit that a crash cut short must be taken back before anything can be read.
        Journal::Rollback if files.rollback_journal.exists() => Mode::ReadWrite,
        Journal::Rollback => Mode::ReadOnly,
        Journal::WriteAhead if files.log.exists() => Mode::ReadOnly,
        // With no log nobody is writing, and any other mode would create one.
        Journal::WriteAhead => Mode::Immutable,
    }
}

/// Fails if the main file is no database. A usual connection may not notice, as it reads the header from the log.
pub fn check_header(database: &Path) -> Result<()> {
    let connection = open(database, Mode::Immutable, Duration::ZERO)?;
    match connection.execute_batch("PRAGMA schema_version") {
        Err(error) if error.sqlite_error_code() == Some(ErrorCode::NotADatabase) => Err(error.into()),
        _ => Ok(()),
    }
}

fn open(database: &Path, mode: Mode, busy_timeout: Duration) -> Result<Connection> {
    let mut uri = String::from("file:");
    for byte in database.as_os_str().as_bytes() {
        write!(uri, "%{byte:02X}")?;
    }
    let (option, access) = match mode {
        Mode::ReadWrite => ("mode=rw", OpenFlags::SQLITE_OPEN_READ_WRITE),
        Mode::ReadOnly => ("mode=ro", OpenFlags::SQLITE_OPEN_READ_ONLY),
        Mode::Immutable => ("immutable=1", OpenFlags::SQLITE_OPEN_READ_ONLY),
    };
    let flags = access | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let Ok(connection) = Connection::open_with_flags(format!("{uri}?{option}"), flags) else {
        bail!("it cannot be opened: {}", std::io::Error::last_os_error());
    };
    connection.busy_timeout(busy_timeout)?;
    // Closing must never write to a database that turned out to be damaged, or to be someone else's.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    Ok(connection)
}
