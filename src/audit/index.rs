//! Brings the search index up to date, a batch at a time and long after the calls were committed.

use std::collections::BTreeMap;

use anyhow::Result;
use rusqlite::{Connection, params};

use super::search::{text_tokens, value_token};
use super::store::newest_id;

/// Queries read the newest calls directly, so a few can wait until they make a batch worth its overhead.
const MIN_BATCH_CALLS: i64 = 32;
/// A batch holds up the writer, so it ends at this many calls or bytes.
const MAX_BATCH_CALLS: i64 = 128;
const MAX_BATCH_BYTES: usize = 64 << 10;

const MILLISECONDS_PER_HOUR: i64 = 3_600_000;
/// The SQL for the text that a search reads.
pub const SEARCHED_TEXT: &str = "concat_ws(' ', command, tool, session, rule, iif(reason <> '', reason, why))";

/// A column that calls can be filtered on.
pub struct FilterColumn {
    name: &'static str,
    /// The SQL for its value.
    pub expression: &'static str,
}

pub const FILTERS: [FilterColumn; 6] = [
    FilterColumn { name: "session", expression: "session" },
    FilterColumn { name: "project", expression: "project" },
    FilterColumn { name: "tool", expression: "tool" },
    FilterColumn { name: "class", expression: "class" },
    FilterColumn { name: "decision", expression: "ifnull(decision, 'waiting')" },
    FilterColumn { name: "responder", expression: "ifnull(responder, '')" },
];
/// This many of [`FILTERS`], from the first, have values that only the history knows, so the `names` table lists them.
/// The values of the rest are those of an enum.
const NAME_FILTERS: usize = 3;

/// A value for each of [`FILTERS`], in their order.
pub type FilterValues = [Option<String>; FILTERS.len()];

#[derive(Clone, Copy, PartialEq)]
pub enum Progress {
    IndexedBatch,
    /// Too few calls are left to make a batch.
    CaughtUp,
}

/// The tokens for values of [`FILTERS`]. Class, decision and responder go together so closely that some common
/// values never meet; a token for each pair shows that without walking both lists.
pub fn filter_tokens(values: &FilterValues) -> Vec<String> {
    let token = |position: usize| {
        let value = values[position].as_ref()?;
        Some(value_token(FILTERS[position].name, value))
    };
    let mut tokens = Vec::new();
    for second in NAME_FILTERS..FILTERS.len() {
        for first in NAME_FILTERS..second {
            if let (Some(first_token), Some(second_token)) = (token(first), token(second)) {
                tokens.push(first_token + &second_token);
            }
        }
    }
    tokens.extend((0..FILTERS.len()).filter_map(token));
    tokens
}

/// The key in the `hours` table for a time in milliseconds.
pub fn hour(time: i64) -> i64 {
    time.div_euclid(MILLISECONDS_PER_HOUR)
}

/// The id of the newest call that is in the index.
pub fn last_indexed(connection: &Connection) -> Result<i64> {
    let mut select = connection.prepare_cached("SELECT indexed FROM progress")?;
    Ok(select.query_row([], |row| row.get(0))?)
}

/// Indexes one batch, if there is one. Stale calls, which have changed since they were indexed, go before new ones.
pub fn catch_up(connection: &Connection) -> Result<Progress> {
    let indexed = last_indexed(connection)?;
    let sql = "SELECT count(*) FROM (SELECT 1 FROM stale LIMIT ?)";
    let stale_calls: i64 = connection.query_row(sql, [MIN_BATCH_CALLS], |row| row.get(0))?;
    if stale_calls == MIN_BATCH_CALLS {
        let last = index_batch(connection, "id IN (SELECT id FROM stale WHERE id > ?)", 0)?;
        connection.execute("DELETE FROM stale WHERE id <= ?", [last.unwrap_or(i64::MAX)])?;
        return Ok(Progress::IndexedBatch);
    }
    let new_calls = newest_id(connection)? - indexed;
    if new_calls >= MIN_BATCH_CALLS {
        let last = index_batch(connection, "id > ?", indexed)?;
        connection.execute("UPDATE progress SET indexed = ?", [last])?;
        return Ok(Progress::IndexedBatch);
    }
    Ok(Progress::CaughtUp)
}

/// Indexes the first calls that meet a condition, whose one parameter is `after`. Returns the id of the last.
fn index_batch(connection: &Connection, condition: &str, after: i64) -> Result<Option<i64>> {
    const FIRST_FILTER_COLUMN: usize = 3;
    let columns = FILTERS.map(|column| column.expression).join(", ");
    let mut select = connection.prepare_cached(&format!(
        "SELECT id, time, {SEARCHED_TEXT}, {columns} FROM calls WHERE {condition} ORDER BY id LIMIT {MAX_BATCH_CALLS}"
    ))?;
    let mut insert = connection.prepare_cached("INSERT OR REPLACE INTO search (rowid, tokens) VALUES (?, ?)")?;

    let mut summary = BatchSummary::default();
    let mut last_id = None;
    let mut bytes = 0;
    let mut rows = select.query([after])?;
    while bytes < MAX_BATCH_BYTES
        && let Some(row) = rows.next()?
    {
        let id: i64 = row.get(0)?;
        let time: i64 = row.get(1)?;
        let text: String = row.get(2)?;
        let values: FilterValues = std::array::from_fn(|position| row.get(FIRST_FILTER_COLUMN + position).ok());
        let tokens = text_tokens(&text) + &filter_tokens(&values).join(" ");
        insert.execute(params![id, tokens])?;
        summary.add(id, time, values);
        last_id = Some(id);
        bytes += text.len();
    }
    summary.save(connection)?;
    Ok(last_id)
}

/// What a batch adds to the `hours` and `names` tables.
#[derive(Default)]
struct BatchSummary {
    /// The first and the last id in each hour.
    hours: BTreeMap<i64, (i64, i64)>,
    /// The last id for each column and value.
    names: BTreeMap<(&'static str, Option<String>), i64>,
}

impl BatchSummary {
    /// Calls must be added in the order of their ids.
    fn add(&mut self, id: i64, time: i64, values: FilterValues) {
        for (column, value) in FILTERS[..NAME_FILTERS].iter().zip(values) {
            self.names.insert((column.name, value), id);
        }
        let (_, last_id) = self.hours.entry(hour(time)).or_insert((id, id));
        *last_id = id;
    }

    fn save(self, connection: &Connection) -> Result<()> {
        for (hour, (first_id, last_id)) in self.hours {
            let sql = "INSERT INTO hours VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET last_id = max(last_id, ?3)";
            connection.prepare_cached(sql)?.execute([hour, first_id, last_id])?;
        }
        for ((kind, name), last_id) in self.names {
            let sql = "INSERT INTO names VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET last_id = max(last_id, ?3)";
            connection.prepare_cached(sql)?.execute(params![kind, name, last_id])?;
        }
        Ok(())
    }
}
