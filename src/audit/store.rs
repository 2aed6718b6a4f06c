//! Holds the one writing connection and a spare for reading, and mends them after a fault.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicI64, AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use parking_lot::Mutex;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, Params, Transaction, TransactionBehavior, ffi};

use super::connect;
use super::files::{Files, Identity, Stamp};
use super::journal::Journal;

/// While writes fail, each waits only this long for a lock, so that calls do not pile up behind one another.
const SHORT_BUSY_TIMEOUT: Duration = Duration::from_millis(50);
/// The write-ahead log is moved into the database once it has this many pages.
const CHECKPOINT_PAGES: i64 = 1000;
/// How long a database that was damaged or taken away is reported as a problem.
const NOTICE_LIFETIME: Duration = Duration::from_hours(24);
/// The last id is noted in a file beside the database each time that it has grown by this much.
const NOTE_EVERY: i64 = 1000;
/// A database that has lost rows goes on this far beyond the noted id, so that no id is given out twice.
const ID_GAP_AFTER_LOSS: i64 = 10 * NOTE_EVERY;
/// Upkeep pauses for other writers at most this often, and this long each time.
const MAX_UPKEEP_PAUSES: usize = 20;
const UPKEEP_PAUSE: Duration = Duration::from_micros(250);

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    ReadOnly,
    ReadWrite,
}

pub struct Store {
    path: PathBuf,
    access: Access,
    /// Chooses the journal for a file. Tests replace it, to stand in for a network file system.
    pub(super) journal_for: fn(&Path) -> Journal,
    writer: Mutex<Option<Writer>>,
    /// The connection of the last query, kept for the next one.
    spare: Mutex<Option<Reader>>,
    /// How many threads are waiting to lock `writer`.
    waiting_writers: AtomicUsize,
    /// The files in which a reader met damage, for the writer to set aside.
    damaged: Mutex<Option<Identity>>,
    last_id: AtomicI64,
    /// The id that was last noted in the file beside the database.
    noted_id: AtomicI64,
    /// Why the last write failed. The next write that changes something clears it.
    fault: Mutex<Option<String>>,
    notice: Mutex<Option<Notice>>,
}

struct Writer {
    connection: Connection,
    files: Files,
    journal: Journal,
    identity: Identity,
    stamp: Option<Stamp>,
}

struct Reader {
    /// The files that the connection was opened on.
    identity: Identity,
    connection: Connection,
}

/// Says what became of a database that was damaged or taken away.
#[derive(Clone)]
struct Notice {
    since: Instant,
    text: String,
}

impl Store {
    pub fn new(path: PathBuf, access: Access) -> Self {
        Self {
            path,
            access,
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
        let notice = self.notice.lock().clone();
        let recent_notice = notice.filter(|notice| notice.since.elapsed() < NOTICE_LIFETIME);
        let fault = self.fault.lock().clone();
        fault.or(recent_notice.map(|notice| notice.text))
    }

    /// The highest id given out, which the database may have lost.
    pub fn last_id(&self) -> i64 {
        self.last_id.load(Relaxed)
    }

    /// Call it only from within a write, as only the holder of the writer may change the last id.
    pub fn set_last_id(&self, id: i64) {
        self.last_id.store(id, Relaxed);
    }

    /// Notes the last id in the file beside the database, if it has grown enough since the last time.
    pub fn note_last_id(&self) -> Result<()> {
        let last = self.last_id.load(Relaxed);
        let noted = self.noted_id.load(Relaxed);
        let is_due = noted == 0 || last >= noted + NOTE_EVERY;
        if last > noted && is_due {
            Files::of(&self.path).note_id(last)?;
            self.noted_id.store(last, Relaxed);
        }
        Ok(())
    }

    /// Runs `work` on the writing connection. If the database proves damaged, it runs `work` again on a new one.
    pub fn write<T>(&self, mut work: impl FnMut(&Connection) -> Result<T>) -> Result<T> {
        ensure!(self.access == Access::ReadWrite, "the audit was opened only for reading");
        self.waiting_writers.fetch_add(1, Relaxed);
        let mut slot = self.writer.lock();
        self.waiting_writers.fetch_sub(1, Relaxed);

        let mut result = self.try_write(&mut slot, &mut work);
        if result.as_ref().is_err_and(is_damage) {
            result = self.start_afresh(&mut slot).and_then(|()| self.try_write(&mut slot, &mut work));
        }
        result.map_err(|error| self.note_fault(&mut slot, &error))
    }

    fn try_write<T>(&self, slot: &mut Option<Writer>, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        let is_failing = self.fault.lock().is_some();
        let busy_timeout = is_failing.then_some(SHORT_BUSY_TIMEOUT);
        let Writer { connection, journal, .. } = self.current_writer(slot, busy_timeout)?;
        let changes_before = connection.total_changes();
        let value = work(connection)?;
        // Only a write that changed something shows that the fault is over.
        if connection.total_changes() > changes_before {
            let ended_fault = self.fault.lock().take();
            if ended_fault.is_some() {
                _ = connection.busy_timeout(journal.busy_timeout());
            }
        }
        Ok(value)
    }

    /// Remembers why a write failed, and returns the error for its caller.
    fn note_fault(&self, slot: &mut Option<Writer>, error: &anyhow::Error) -> anyhow::Error {
        // The disk may come back as another mount, which the open files know nothing of.
        if matches!(sqlite_code(error), Some(ErrorCode::SystemIoFailure | ErrorCode::ReadOnly)) {
            *slot = None;
        }
        if let Some(writer) = slot {
            _ = writer.connection.busy_timeout(SHORT_BUSY_TIMEOUT);
        }
        let message = format!("cannot write the audit {}: {}", self.path.display(), explain(error));
        *self.fault.lock() = Some(message.clone());
        anyhow!(message)
    }

    /// Commits one statement, and says how many rows it changed.
    pub fn execute(&self, sql: &str, values: impl Params + Copy) -> Result<usize> {
        self.write(|connection| Ok(connection.prepare_cached(sql)?.execute(values)?))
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
        for _ in 0..MAX_UPKEEP_PAUSES {
            if self.waiting_writers.load(Relaxed) > 0 {
                thread::sleep(UPKEEP_PAUSE);
            }
        }
        self.transact(work)
    }

    /// Runs `work` on one snapshot of the database, without holding up the writer.
    pub fn read<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        let result = self.with_reader(|connection| {
            let snapshot = connection.unchecked_transaction()?;
            work(&snapshot)
        });
        result.map_err(|error| anyhow!("cannot read the audit {}: {}", self.path.display(), explain(&error)))
    }

    /// Moves the log into the database once it is long enough. The writer is held up only for the last few pages.
    pub fn checkpoint(&self) -> Result<()> {
        let log_pages = self.write(|connection| wal_checkpoint(connection, "NOOP"))?;
        if log_pages < CHECKPOINT_PAGES {
            return Ok(());
        }
        self.with_reader(|connection| wal_checkpoint(connection, "PASSIVE")).context("cannot checkpoint the audit")?;
        self.write(|connection| {
            wal_checkpoint(connection, "PASSIVE")?;
            // The next write starts the log again, which takes an fsync. This write pays for it, so no tool call does.
            let sql = "INSERT OR REPLACE INTO settings VALUES ('audit.checkpoint', unixepoch('subsec'))";
            Ok(connection.execute_batch(sql)?)
        })
    }

    fn with_reader<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        let spare = self.spare.lock().take();
        let files = Files::of(&self.path);
        let spare = spare.filter(|spare| spare.identity == files.identity());
        let reader = match spare {
            Some(spare) => spare,
            None if self.access == Access::ReadWrite && self.ensure_writer() => self.open_reader()?,
            None => return work(&connect::reader(&files)?),
        };
        match work(&reader.connection) {
            Ok(value) => {
                *self.spare.lock() = Some(reader);
                Ok(value)
            }
            Err(error) => {
                if is_damage(&error) {
                    *self.damaged.lock() = Some(reader.identity);
                }
                Err(error)
            }
        }
    }

    /// Opens a second connection beside the writer's.
    fn open_reader(&self) -> Result<Reader> {
        let files = Files::of(&self.path);
        let identity = files.identity();
        let journal = (self.journal_for)(&files.database);
        let connection = connect::companion(&files, journal)?;
        Ok(Reader { identity, connection })
    }

    /// Opens the database for writing if need be, and says whether it is open. Writes may fail all the same.
    fn ensure_writer(&self) -> bool {
        let mut slot = self.writer.lock();
        let Err(error) = self.current_writer(&mut slot, Some(SHORT_BUSY_TIMEOUT)) else { return true };
        drop(slot);
        // Even an empty write sets a damaged database aside and starts a new one.
        is_damage(&error) && self.write(|_| Ok(())).is_ok()
    }

    /// The writer of the files that are at the path now. It opens them if need be, with `busy_timeout` or else the
    /// journal's own.
    fn current_writer<'a>(&self, slot: &'a mut Option<Writer>, busy_timeout: Option<Duration>) -> Result<&'a Writer> {
        self.check_writer(slot)?;
        let writer = match slot.take() {
            Some(writer) => writer,
            None => self.open_writer(busy_timeout)?,
        };
        Ok(slot.insert(writer))
    }

    /// Empties the slot if the writer's files are no longer at the path, and fails if they are damaged.
    fn check_writer(&self, slot: &mut Option<Writer>) -> Result<()> {
        let Some(writer) = slot else { return Ok(()) };
        let (identity, stamp) = writer.files.inspect();
        if identity != writer.identity {
            if let Some(outdated) = slot.take() {
                self.abandon(outdated, &identity)?;
            }
            return Ok(());
        }
        let reader_met_damage = *self.damaged.lock() == Some(identity);
        let was_emptied = stamp.is_some_and(|stamp| stamp.length == 0);
        if reader_met_damage || was_emptied {
            return Err(rusqlite::Error::SqliteFailure(ffi::Error::new(ffi::SQLITE_CORRUPT), None).into());
        }
        if stamp != writer.stamp {
            connect::check_header(&writer.files.database)?;
            writer.stamp = stamp;
        }
        Ok(())
    }

    fn open_writer(&self, busy_timeout: Option<Duration>) -> Result<Writer> {
        Files::of(&self.path).create()?;
        // Links in the path can only be resolved once the file exists.
        let files = Files::of(&self.path);
        let journal = (self.journal_for)(&files.database);
        let connection = connect::writer(&files, journal, busy_timeout.unwrap_or(journal.busy_timeout()))?;
        self.restore_last_id(&connection, &files)?;
        let (identity, stamp) = files.inspect();
        Ok(Writer { connection, files, journal, identity, stamp })
    }

    /// Works out where ids go on from, so that none is given out again after the database has lost rows.
    fn restore_last_id(&self, connection: &Connection, files: &Files) -> Result<()> {
        let stored = newest_id(connection)?;
        let noted = files.noted_id();
        let has_lost_rows = stored < noted;
        let knows_last_id = self.last_id.load(Relaxed) != 0;
        let last = if has_lost_rows && !knows_last_id { noted + ID_GAP_AFTER_LOSS } else { stored };
        self.last_id.fetch_max(last, Relaxed);
        self.noted_id.store(noted, Relaxed);
        Ok(())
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

    /// Closes a damaged database and moves it aside, so that the next write starts a new one.
    fn start_afresh(&self, slot: &mut Option<Writer>) -> Result<()> {
        *slot = None;
        *self.spare.lock() = None;
        *self.damaged.lock() = None;
        let kept = Files::of(&self.path).set_aside()?;
        self.announce(format!("the audit was damaged, so a new one was started; the old one is {}", kept.display()));
        Ok(())
    }

    fn announce(&self, text: String) {
        tracing::warn!("{text}");
        *self.notice.lock() = Some(Notice { since: Instant::now(), text });
    }
}

impl Drop for Store {
    /// The last connection to close folds the log into the database, which leaves one file to back up.
    fn drop(&mut self) {
        *self.spare.lock() = None;
        let Some(writer) = self.writer.lock().take() else { return };
        let is_in_place = writer.files.identity() == writer.identity;
        if is_in_place && connect::check_header(&writer.files.database).is_ok() {
            _ = writer.connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false);
        }
    }
}

pub fn newest_id(connection: &Connection) -> Result<i64> {
    let mut select = connection.prepare_cached("SELECT ifnull(max(id), 0) FROM calls")?;
    Ok(select.query_row([], |row| row.get(0))?)
}

/// Runs a checkpoint in one of SQLite's modes, and returns how many pages the log has. `NOOP` only counts them.
fn wal_checkpoint(connection: &Connection, mode: &str) -> Result<i64> {
    Ok(connection.query_row(&format!("PRAGMA wal_checkpoint({mode})"), [], |row| row.get(1))?)
}

fn sqlite_code(error: &anyhow::Error) -> Option<ErrorCode> {
    error.downcast_ref::<rusqlite::Error>()?.sqlite_error_code()
}

fn is_damage(error: &anyhow::Error) -> bool {
    matches!(sqlite_code(error), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
}

fn explain(error: &anyhow::Error) -> String {
    match sqlite_code(error) {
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
