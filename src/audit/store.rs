//! Holds the one writing connection and a spare for reading, and mends them after a fault.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicI64, AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use parking_lot::Mutex;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, Transaction, TransactionBehavior, ffi};

use super::connect;
use super::files::{Files, Identity, Stamp};
use super::journal::Journal;

/// While writes fail, each waits only this long for a lock, so that calls do not pile up behind one another.
const SHORT_PATIENCE: Duration = Duration::from_millis(50);
const CHECKPOINT_PAGES: i64 = 1000;
const NOTICE_LIFE: Duration = Duration::from_hours(24);
/// The last id is noted on disk this often. A database that has lost it starts ten times as far beyond.
const NOTE_EVERY: i64 = 1000;

pub struct Store {
    path: PathBuf,
    writable: bool,
    /// Which journal suits a file.
    pub(super) journal_for: fn(&Path) -> Journal,
    writer: Mutex<Option<Writer>>,
    spare: Mutex<Option<(Identity, Connection)>>,
    waiting_writers: AtomicUsize,
    /// The files in which a reader met damage, for the writer to set aside.
    damaged: Mutex<Option<Identity>>,
    last_id: AtomicI64,
    noted_id: AtomicI64,
    fault: Mutex<Option<String>>,
    notice: Mutex<Option<(Instant, String)>>,
}

struct Writer {
    connection: Connection,
    files: Files,
    journal: Journal,
    identity: Identity,
    stamp: Stamp,
}

impl Store {
    pub fn new(path: PathBuf, writable: bool) -> Self {
        Self {
            path,
            writable,
            journal_for: Journal::suited_to,
            writer: Mutex::default(),
            spare: Mutex::default(),
            waiting_writers: AtomicUsize::default(),
            damaged: Mutex::default(),
            last_id: AtomicI64::default(),
            noted_id: AtomicI64::default(),
            fault: Mutex::default(),
            notice: Mutex::default(),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn problem(&self) -> Option<String> {
        let notice = self.notice.lock().clone().filter(|(since, _)| since.elapsed() < NOTICE_LIFE);
        self.fault.lock().clone().or(notice.map(|(_, text)| text))
    }

    /// The highest id given out, which the database may have lost. Only the holder of the writer changes it.
    pub fn last_id(&self) -> &AtomicI64 {
        &self.last_id
    }

    pub fn note_last_id(&self) -> Result<()> {
        let (last, noted) = (self.last_id.load(Relaxed), self.noted_id.load(Relaxed));
        if last > noted && (noted == 0 || last >= noted + NOTE_EVERY) {
            Files::of(&self.path).note_id(last)?;
            self.noted_id.store(last, Relaxed);
        }
        Ok(())
    }

    /// Runs `work` on the writing connection: a second time, on a new database, if the first proves damaged.
    pub fn write<T>(&self, mut work: impl FnMut(&Connection) -> Result<T>) -> Result<T> {
        ensure!(self.writable, "the audit was opened only for reading");
        self.waiting_writers.fetch_add(1, Relaxed);
        let mut writer = self.writer.lock();
        self.waiting_writers.fetch_sub(1, Relaxed);

        let mut attempt = |writer: &mut Option<Writer>| {
            let patience = self.fault.lock().is_some().then_some(SHORT_PATIENCE);
            let Writer { connection, journal, .. } = self.ready(writer, patience)?;
            let changes = connection.total_changes();
            let value = work(connection)?;
            // Only a write that changed something shows that the fault is over.
            if connection.total_changes() > changes && self.fault.lock().take().is_some() {
                _ = connection.busy_timeout(journal.patience());
            }
            Ok(value)
        };
        let mut result = attempt(&mut writer);
        if result.as_ref().is_err_and(is_damage) {
            result = self.start_afresh(&mut writer).and_then(|()| attempt(&mut writer));
        }
        result.map_err(|error| {
            // The disk may come back as another mount, which the open files know nothing of.
            writer.take_if(|_| matches!(code(&error), Some(ErrorCode::SystemIoFailure | ErrorCode::ReadOnly)));
            _ = writer.as_ref().map(|writer| writer.connection.busy_timeout(SHORT_PATIENCE));
            anyhow!(
                self.fault
                    .lock()
                    .insert(format!("cannot write the audit {}: {}", self.path.display(), explain(&error)))
                    .clone()
            )
        })
    }

    /// As [`Self::write`], for several statements that must hold together.
    pub fn transact<T>(&self, mut work: impl FnMut(&Connection) -> Result<T>) -> Result<T> {
        self.write(|connection| {
            let transaction = Transaction::new_unchecked(connection, TransactionBehavior::Immediate)?;
            let value = work(&transaction)?;
            transaction.commit()?;
            Ok(value)
        })
    }

    /// As [`Self::transact`], for upkeep: it lets the writers that wait go first, unless they never stop coming.
    pub fn write_when_quiet<T>(&self, work: impl FnMut(&Connection) -> Result<T>) -> Result<T> {
        for _ in 0..20 {
            if self.waiting_writers.load(Relaxed) > 0 {
                thread::sleep(Duration::from_micros(250));
            }
        }
        self.transact(work)
    }

    /// Runs `work` on one snapshot of the database, without holding up the writer.
    pub fn read<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        let result = self.with_reader(|connection| work(&*connection.unchecked_transaction()?));
        result.map_err(|error| anyhow!("cannot read the audit {}: {}", self.path.display(), explain(&error)))
    }

    /// Moves the log into the database once it is long enough. The writer is held up only for the last few pages.
    pub fn checkpoint(&self) -> Result<()> {
        let pages = |connection: &Connection, mode: &str| -> Result<i64> {
            Ok(connection.query_row(&format!("PRAGMA wal_checkpoint({mode})"), [], |row| row.get(1))?)
        };
        if self.write(|connection| pages(connection, "NOOP"))? < CHECKPOINT_PAGES {
            return Ok(());
        }
        self.with_reader(|connection| pages(connection, "PASSIVE")).context("cannot checkpoint the audit")?;
        self.write(|connection| {
            pages(connection, "PASSIVE")?;
            // The next write starts the log again, which takes an fsync: better this one than a tool call's.
            Ok(connection
                .execute_batch("INSERT OR REPLACE INTO settings VALUES ('audit.checkpoint', unixepoch('subsec'))")?)
        })
    }

    fn with_reader<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        let spare = self.spare.lock().take();
        let files = Files::of(&self.path);
        let (identity, connection) = match spare.filter(|(identity, _)| *identity == files.inspect().0) {
            Some(spare) => spare,
            None if self.writable && self.open_writer() => {
                let files = Files::of(&self.path);
                (files.inspect().0, connect::companion(&files, (self.journal_for)(&files.database))?)
            }
            None => return work(&connect::reader(&files)?),
        };
        let value = work(&connection).inspect_err(|error| {
            if is_damage(error) {
                *self.damaged.lock() = Some(identity);
            }
        })?;
        *self.spare.lock() = Some((identity, connection));
        Ok(value)
    }

    /// Whether the database is open for writing. It says nothing about whether writes succeed.
    fn open_writer(&self) -> bool {
        let opened = self.ready(&mut self.writer.lock(), Some(SHORT_PATIENCE)).map(|_| ());
        opened.is_ok() || (opened.is_err_and(|error| is_damage(&error)) && self.write(|_| Ok(())).is_ok())
    }

    /// The writer of the files that are at the path now. With no `patience`, it opens them with the journal's own.
    fn ready<'a>(&self, slot: &'a mut Option<Writer>, patience: Option<Duration>) -> Result<&'a Writer> {
        if let Some(writer) = slot {
            let (identity, stamp) = writer.files.inspect();
            if identity != writer.identity {
                slot.take().map(|writer| self.abandon(writer, &identity)).transpose()?;
            } else if *self.damaged.lock() == Some(identity) || stamp.is_some_and(|(length, _)| length == 0) {
                return Err(rusqlite::Error::SqliteFailure(ffi::Error::new(ffi::SQLITE_CORRUPT), None).into());
            } else if stamp != writer.stamp {
                connect::check_header(&writer.files.database)?;
                writer.stamp = stamp;
            }
        }
        let writer = match slot.take() {
            Some(writer) => writer,
            None => self.open(patience)?,
        };
        Ok(slot.insert(writer))
    }

    fn open(&self, patience: Option<Duration>) -> Result<Writer> {
        Files::of(&self.path).create()?;
        let files = Files::of(&self.path);
        let journal = (self.journal_for)(&files.database);
        let connection = connect::writer(&files, journal, patience.unwrap_or(journal.patience()))?;
        let (stored, noted) = (newest_id(&connection)?, files.noted_id());
        let lost_rows = stored < noted && self.last_id.load(Relaxed) == 0;
        self.last_id.fetch_max(if lost_rows { noted + 10 * NOTE_EVERY } else { stored }, Relaxed);
        self.noted_id.store(noted, Relaxed);
        let (identity, stamp) = files.inspect();
        Ok(Writer { connection, files, journal, identity, stamp })
    }

    /// Lets go of files that were deleted, moved or replaced, having put what the log holds into the old database.
    fn abandon(&self, writer: Writer, now: &Identity) -> Result<()> {
        *self.spare.lock() = None;
        let Writer { connection, files, identity, .. } = writer;
        _ = connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
        drop(connection);
        if !now.same_database(&identity) {
            self.announce(format!("{} was removed or replaced, and its history with it", self.path.display()));
        }
        files.remove_leftovers(&identity)
    }

    fn start_afresh(&self, writer: &mut Option<Writer>) -> Result<()> {
        (*writer, *self.spare.lock(), *self.damaged.lock()) = (None, None, None);
        let kept = Files::of(&self.path).set_aside()?;
        self.announce(format!("the audit was damaged, so a new one was started; the old one is {}", kept.display()));
        Ok(())
    }

    fn announce(&self, notice: String) {
        tracing::warn!("{notice}");
        *self.notice.lock() = Some((Instant::now(), notice));
    }
}

impl Drop for Store {
    /// The last connection to close folds the log into the database, which leaves one file to back up.
    fn drop(&mut self) {
        *self.spare.lock() = None;
        if let Some(writer) = self.writer.lock().take()
            && writer.files.inspect().0 == writer.identity
            && connect::check_header(&writer.files.database).is_ok()
        {
            _ = writer.connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false);
        }
    }
}

pub fn newest_id(connection: &Connection) -> Result<i64> {
    Ok(connection.prepare_cached("SELECT ifnull(max(id), 0) FROM calls")?.query_row([], |row| row.get(0))?)
}

fn code(error: &anyhow::Error) -> Option<ErrorCode> {
    error.downcast_ref::<rusqlite::Error>()?.sqlite_error_code()
}

fn is_damage(error: &anyhow::Error) -> bool {
    matches!(code(error), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
}

fn explain(error: &anyhow::Error) -> String {
    match code(error) {
        Some(ErrorCode::DiskFull) => "the disk is full".into(),
        Some(ErrorCode::ReadOnly) => "it or its folder is read-only".into(),
        Some(ErrorCode::DatabaseBusy) => "another program has locked it".into(),
        Some(ErrorCode::CannotOpen) => "its log cannot be opened; are there too many open files?".into(),
        Some(ErrorCode::SystemIoFailure) => "the disk failed, or is full".into(),
        Some(_) if is_damage(error) => format!("it is damaged ({error})"),
        Some(_) => error.to_string(),
        None => format!("{error:#}"),
    }
}
