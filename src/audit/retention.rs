//! Hourly upkeep: moves the oldest calls to archives of JSON lines, and forgets what has expired.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use anyhow::{Context, Result};
use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension};

use super::files::with_suffix;
use super::overview::minute;
use super::{Audit, Row, index};
use crate::call::RequestId;
use crate::config::create_private_folder;

/// The key of the id of the last call that is safely in an archive.
const ARCHIVED: &str = "audit.archived";
const CALLS_PER_ARCHIVE: i64 = 20_000;
/// Deleting holds up the writer, so it goes this many calls at a time.
const CALLS_PER_DELETE: i64 = 128;
/// The sidebar and the chart look back one day.
const TALLY_MINUTES: i64 = 2 * 24 * 60;

impl Audit {
    /// Keeps the newest `retention_records` calls, or all for 0, and says how many it archived.
    pub fn maintain(&self, retention_records: u64) -> Result<usize> {
        let now = Timestamp::now();
        self.execute("DELETE FROM grants WHERE expires <= ?", [now.as_millisecond()])?;
        self.execute("DELETE FROM tallies WHERE minute < ?", [minute(now) - TALLY_MINUTES])?;
        let Ok(keep @ 1..) = i64::try_from(retention_records) else { return Ok(0) };
        let Some(last) = self.store.read(|connection| last_to_prune(connection, keep))? else { return Ok(0) };

        let (folder, mut archived) = (with_suffix(self.path(), ".archive"), 0);
        loop {
            // What a run that was killed had archived is pruned first, and so is not archived twice.
            self.prune(self.value(ARCHIVED)?.map_or(Ok(0), |id| id.parse())?.min(last))?;
            let written = self.store.read(|connection| Ok(archive(connection, last, &folder)))?;
            let written = written.with_context(|| format!("cannot archive to {}", folder.display()))?;
            let Some((count, end)) = written else { return Ok(archived) };
            self.set_value(ARCHIVED, Some(&end.to_string()))?;
            archived += count;
        }
    }

    fn prune(&self, last: RequestId) -> Result<()> {
        let delete_some = |connection: &Connection| {
            let sql = "SELECT max(id) FROM (SELECT id FROM calls WHERE id <= ? ORDER BY id LIMIT ?)";
            let Some(end): Option<i64> = connection.query_row(sql, [last, CALLS_PER_DELETE], |row| row.get(0))? else {
                return Ok(false);
            };
            let sql = "DELETE FROM search WHERE rowid IN (SELECT id FROM calls WHERE id <= ?)";
            connection.execute(sql, [end.min(index::indexed(connection)?)])?;
            for condition in ["calls WHERE id", "stale WHERE id", "hours WHERE last_id", "names WHERE last_id"] {
                connection.execute(&format!("DELETE FROM {condition} <= ?"), [end])?;
            }
            Ok(true)
        };
        while self.store.write_when_quiet(delete_some)? {
            self.store.checkpoint()?;
        }
        Ok(())
    }
}

/// The newest call that is beyond the number to keep, and older than any that still waits.
fn last_to_prune(connection: &Connection, keep: i64) -> Result<Option<RequestId>> {
    let sql = "SELECT min(id, ifnull((SELECT min(id) - 1 FROM calls INDEXED BY waiting WHERE decision IS NULL), id))
               FROM (SELECT id FROM calls ORDER BY id DESC LIMIT 1 OFFSET ?)";
    Ok(connection.query_row(sql, [keep], |row| row.get(0)).optional()?)
}

/// Writes the oldest calls to a file, and returns their number and the last id once they are on the disk.
/// The file is named after its first call, so that a second try replaces the first.
fn archive(connection: &Connection, last: RequestId, folder: &Path) -> Result<Option<(usize, RequestId)>> {
    let mut select =
        connection.prepare(&format!("SELECT {} FROM calls WHERE id <= ? ORDER BY id LIMIT ?", Row::COLUMNS))?;
    let mut rows = select.query_map([last, CALLS_PER_ARCHIVE], Row::read)?;
    let Some(first) = rows.next().transpose()? else { return Ok(None) };
    let file = folder.join(format!("{}-{:09}.jsonl", first.time.strftime("%Y%m%dT%H%M%SZ"), first.id));
    let draft_file = folder.join(".draft");
    create_private_folder(folder)?;
    let mut draft =
        BufWriter::new(File::options().write(true).create(true).truncate(true).mode(0o600).open(&draft_file)?);
    let (mut count, mut end) = (0, first.id);
    for row in [Ok(first)].into_iter().chain(rows) {
        let row = row?;
        serde_json::to_writer(&mut draft, &row)?;
        writeln!(draft)?;
        (count, end) = (count + 1, row.id);
    }
    draft.into_inner()?.sync_all()?;
    fs::rename(draft_file, file)?;
    File::open(folder)?.sync_all()?;
    Ok(Some((count, end)))
}
