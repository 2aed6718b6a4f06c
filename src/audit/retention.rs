//! Hourly upkeep: moves the oldest calls to archives of JSON lines, and forgets what has expired.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use anyhow::{Context, Result};
use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension};

use super::files::{OWNER_ONLY, with_suffix};
use super::overview::minute;
use super::store::Store;
use super::{Row, index, settings};
use crate::call::RequestId;
use crate::config::create_private_folder;

/// The setting that holds the id of the last call that is safely in an archive.
const LAST_ARCHIVED_KEY: &str = "audit.archived";
const CALLS_PER_ARCHIVE: i64 = 20_000;
/// Deleting holds up the writer, so it goes this many calls at a time.
const CALLS_PER_DELETE: i64 = 128;
/// Tallies are kept for two days, as the sidebar and the chart look back only one.
const TALLY_MINUTES: i64 = 2 * 24 * 60;

/// A turn that began longer than this before the oldest call has no calls left.
const LONGEST_TURN_MILLISECONDS: i64 = 24 * 3600 * 1000;

/// What went into one archive file.
struct Archived {
    calls: usize,
    last_id: RequestId,
}

/// Returns how many calls it archived.
pub fn maintain(store: &Store, retention_records: u64) -> Result<usize> {
    let now = Timestamp::now();
    store.execute("DELETE FROM grants WHERE expires <= ?", [now.as_millisecond()])?;
    store.execute("DELETE FROM tallies WHERE minute < ?", [minute(now) - TALLY_MINUTES])?;

    // Zero keeps every call, and so does a number that no history can reach.
    let Ok(keep @ 1..) = i64::try_from(retention_records) else { return Ok(0) };
    match store.read(|connection| last_to_prune(connection, keep))? {
        Some(last) => archive_and_prune(store, last),
        None => Ok(0),
    }
}

/// Moves the calls up to `last` into archives, a file at a time, and returns how many it wrote.
fn archive_and_prune(store: &Store, last: RequestId) -> Result<usize> {
    let folder = with_suffix(store.path(), ".archive");
    let mut total = 0;
    loop {
        // Pruning comes first, so that what a killed run had already archived is not archived twice.
        prune(store, last_archived(store)?.min(last))?;
        // A failure to archive is passed out as a value, or the store would report it as a failure to read.
        let written = store.read(|connection| Ok(archive(connection, last, &folder)))?;
        let written = written.with_context(|| format!("cannot archive to {}", folder.display()))?;
        let Some(archived) = written else { return Ok(total) };
        settings::set(store, LAST_ARCHIVED_KEY, Some(&archived.last_id.to_string()))?;
        total += archived.calls;
    }
}

fn last_archived(store: &Store) -> Result<RequestId> {
    match settings::get(store, LAST_ARCHIVED_KEY)? {
        Some(id) => Ok(id.parse()?),
        None => Ok(0),
    }
}

/// Deletes the calls up to `last`.
fn prune(store: &Store, last: RequestId) -> Result<()> {
    while store.write_when_quiet(|connection| delete_batch(connection, last))? {
        store.checkpoint()?;
    }
    Ok(())
}

/// Deletes the oldest few of the calls up to `last`, and says whether there were any.
fn delete_batch(connection: &Connection, last: RequestId) -> Result<bool> {
    let sql = "SELECT max(id) FROM (SELECT id FROM calls WHERE id <= ? ORDER BY id LIMIT ?)";
    let batch_end: Option<RequestId> = connection.query_row(sql, [last, CALLS_PER_DELETE], |row| row.get(0))?;
    let Some(batch_end) = batch_end else { return Ok(false) };

    let indexed_end = batch_end.min(index::last_indexed(connection)?);
    connection.execute("DELETE FROM search WHERE rowid IN (SELECT id FROM calls WHERE id <= ?)", [indexed_end])?;
    connection.execute("DELETE FROM calls WHERE id <= ?", [batch_end])?;
    // A turn's prompt has gone into the archive with each of its calls.
    let sql = "DELETE FROM turns WHERE time < (SELECT time FROM calls ORDER BY id LIMIT 1) - ?";
    connection.execute(sql, [LONGEST_TURN_MILLISECONDS])?;
    connection.execute("DELETE FROM stale WHERE id <= ?", [batch_end])?;
    connection.execute("DELETE FROM hours WHERE last_id <= ?", [batch_end])?;
    connection.execute("DELETE FROM names WHERE last_id <= ?", [batch_end])?;
    Ok(true)
}

/// The newest call that is beyond the number to keep, and older than any that still waits.
fn last_to_prune(connection: &Connection, keep: i64) -> Result<Option<RequestId>> {
    let sql = "SELECT min(id, ifnull((SELECT min(id) - 1 FROM calls INDEXED BY waiting WHERE decision IS NULL), id))
               FROM (SELECT id FROM calls ORDER BY id DESC LIMIT 1 OFFSET ?)";
    Ok(connection.query_row(sql, [keep], |row| row.get(0)).optional()?)
}

/// Writes the oldest calls to a file, and returns once they are on the disk. `None` means that there were none.
/// The file is named after its first call, so that a second try replaces the first.
fn archive(connection: &Connection, last: RequestId, folder: &Path) -> Result<Option<Archived>> {
    let mut select =
        connection.prepare(&format!("SELECT {} FROM calls WHERE id <= ? ORDER BY id LIMIT ?", Row::COLUMNS))?;
    let mut rows = select.query_map([last, CALLS_PER_ARCHIVE], Row::read)?;
    let Some(first) = rows.next().transpose()? else { return Ok(None) };
    let file = folder.join(format!("{}-{:09}.jsonl", first.time.strftime("%Y%m%dT%H%M%SZ"), first.id));
    let draft_file = folder.join(".draft");
    create_private_folder(folder)?;
    let draft = File::options().write(true).create(true).truncate(true).mode(OWNER_ONLY).open(&draft_file)?;
    let mut draft = BufWriter::new(draft);
    let mut archived = Archived { calls: 0, last_id: first.id };
    for row in [Ok(first)].into_iter().chain(rows) {
        let row = row?;
        serde_json::to_writer(&mut draft, &row)?;
        writeln!(draft)?;
        archived.calls += 1;
        archived.last_id = row.id;
    }
    draft.into_inner()?.sync_all()?;
    fs::rename(draft_file, file)?;
    File::open(folder)?.sync_all()?;
    Ok(Some(archived))
}
