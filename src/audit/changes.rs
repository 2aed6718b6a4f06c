//! Records turns and what their calls changed, and reads them back as a session's timeline.

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, params};

use super::excerpt::stored;
use super::schema::{Json, Parsed, Time};
use super::store::Store;
use crate::call::{ChangedPath, Origin, RequestId, SessionId, StepId};
use crate::text::Named;
use crate::text::mask::mask;

/// The tool of an undo's own row. Its input lists the `calls` that it undid.
pub const UNDO_TOOL: &str = "Undo";
/// A row lists no more changes than this. The undo store has them all.
pub const MOST_LISTED_CHANGES: usize = 10_000;

pub type TurnId = i64;

/// What a row says of its call's changes.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Changes {
    /// `None` if the call could not write, or changed nothing.
    pub step: Option<StepId>,
    /// Whether the disk was looked at after it.
    pub is_known: bool,
    pub paths: Vec<ChangedPath>,
    /// What was not kept, or is not certain.
    pub note: Option<String>,
    pub is_undone: bool,
}

/// A session, by both its ids. Its conversation outlasts it when it is resumed, and it outlasts one that is cleared.
#[derive(Debug, Clone, PartialEq)]
pub struct SessionRef {
    pub id: SessionId,
    pub conversation: Option<String>,
}

/// A call that changed something or may have, or an undo.
#[derive(Debug, Clone, PartialEq)]
pub struct TimelineCall {
    pub id: RequestId,
    pub time: Timestamp,
    pub is_an_undo: bool,
    pub turn: Option<TurnId>,
    pub prompt: Option<String>,
    pub tool: String,
    pub command: String,
    /// `None` until the disk has been looked at.
    pub changed_paths: Option<usize>,
    pub note: Option<String>,
    pub is_undone: bool,
}

pub fn add_turn(store: &Store, conversation: &str, prompt: &str) -> Result<()> {
    let values = params![Timestamp::now().as_millisecond(), stored(conversation), stored(prompt)];
    store.execute("INSERT INTO turns (time, conversation, prompt) VALUES (?, ?, ?)", values)?;
    Ok(())
}

pub fn set_step(store: &Store, id: RequestId, step: StepId, note: Option<&str>) -> Result<()> {
    store.execute("UPDATE calls SET step = ?, undo_note = ? WHERE id = ?", params![step, note.map(stored), id])?;
    Ok(())
}

/// The id alone could name another call, if the audit was replaced while the undo store was not.
///
/// A call that has changed more since it was undone no longer counts as undone.
pub fn set_changes(
    store: &Store,
    id: RequestId,
    step: StepId,
    session_id: &SessionId,
    paths: &[ChangedPath],
    note: Option<&str>,
) -> Result<()> {
    let masked = |changed: &ChangedPath| ChangedPath { path: mask(&changed.path).into_owned(), ..*changed };
    let listed: Vec<_> = paths.iter().take(MOST_LISTED_CHANGES).map(masked).collect();
    store.execute(
        "UPDATE calls SET step = ?, changes = ?, undo_note = ?, undone = 0 WHERE id = ? AND session_key = ?",
        params![step, serde_json::to_string(&listed)?, note.map(stored), id, session_id],
    )?;
    Ok(())
}

pub fn set_note(store: &Store, id: RequestId, step: StepId, note: Option<&str>) -> Result<()> {
    store.execute("UPDATE calls SET undo_note = ? WHERE id = ? AND step = ?", params![note.map(stored), id, step])?;
    Ok(())
}

pub fn drop_step(store: &Store, id: RequestId, step: StepId) -> Result<()> {
    let sql = "UPDATE calls SET step = NULL, changes = '[]', undo_note = NULL WHERE id = ? AND step = ?";
    store.execute(sql, [id, step])?;
    Ok(())
}

/// Undoing an undo brings back the calls that it undid, and so on down.
pub fn mark_undone(store: &Store, ids: &[RequestId]) -> Result<()> {
    store.transact(|connection| {
        // Each list is newest first, as the calls were undone.
        let mut pending: Vec<_> = ids.iter().rev().map(|id| (*id, true)).collect();
        while let Some((id, is_undone)) = pending.pop() {
            connection.execute("UPDATE calls SET undone = ? WHERE id = ?", params![is_undone, id])?;
            let earlier = calls_undone_by(connection, id)?.into_iter().filter(|earlier| *earlier < id);
            pending.extend(earlier.rev().map(|earlier| (earlier, !is_undone)));
        }
        Ok(())
    })
}

fn calls_undone_by(connection: &Connection, id: RequestId) -> Result<Vec<RequestId>> {
    let sql = "SELECT input -> 'calls' FROM calls WHERE id = ? AND tool = ? AND origin = ? AND step IS NOT NULL";
    let values = params![id, UNDO_TOOL, Origin::Batch.name()];
    let calls: Option<Json<_>> = connection.query_row(sql, values, |row| row.get(0)).optional()?;
    Ok(calls.map(|Json(calls)| calls).unwrap_or_default())
}

/// The last session of this name that changed anything.
pub fn session_named(connection: &Connection, name: &str) -> Result<Option<SessionRef>> {
    let sql = "SELECT session_key, conversation FROM calls WHERE step IS NOT NULL AND session = ? ORDER BY id DESC";
    let read = |row: &rusqlite::Row| Ok(SessionRef { id: row.get(0)?, conversation: row.get(1)? });
    Ok(connection.query_row(sql, [name], read).optional()?)
}

/// Newest first.
pub fn timeline(connection: &Connection, session: &SessionRef) -> Result<Vec<TimelineCall>> {
    let mut select = connection.prepare(
        "SELECT id, time, origin, turn, (SELECT prompt FROM turns WHERE id = turn), tool,
            CASE WHEN instr(command, project || '/') = 1 THEN substr(command, length(project) + 2) ELSE command END,
            json_array_length(changes), undo_note, undone
         FROM calls WHERE id IN (
            SELECT id FROM calls WHERE step IS NOT NULL AND session_key = ?
            UNION SELECT id FROM calls WHERE step IS NOT NULL AND conversation = ?)
         ORDER BY id DESC",
    )?;
    let calls = select.query_map(params![session.id, session.conversation], |row| {
        let Parsed::<Origin>(origin) = row.get(2)?;
        Ok(TimelineCall {
            id: row.get(0)?,
            time: row.get::<_, Time>(1)?.0,
            is_an_undo: origin != Origin::Interactive,
            turn: row.get(3)?,
            prompt: row.get(4)?,
            tool: row.get(5)?,
            command: row.get(6)?,
            changed_paths: row.get::<_, Option<u32>>(7)?.map(|count| count as usize),
            note: row.get(8)?,
            is_undone: row.get(9)?,
        })
    })?;
    Ok(calls.collect::<Result<_, _>>()?)
}

/// How many paths the calls since a conversation's last prompt have changed.
pub fn changed_in_last_turn(connection: &Connection, conversation: &str) -> Result<usize> {
    let sql = "SELECT count(DISTINCT changed.value ->> 'path') FROM calls, json_each(changes) AS changed
               WHERE step IS NOT NULL AND conversation = ?1
                   AND turn = (SELECT max(id) FROM turns WHERE conversation = ?1)";
    let count: u32 = connection.query_row(sql, [conversation], |row| row.get(0))?;
    Ok(count as usize)
}
