//! Stores the grants that people have given, until they expire or are used up.

use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::{Connection, params};
use serde_json::Value;

use super::schema::{Json, Parsed, Time};
use super::store::Store;
use crate::call::{Scope, SessionId};
use crate::text::Named;

#[derive(Debug, Clone, PartialEq)]
pub struct NewGrant {
    pub scope: Scope,
    pub session_id: Option<SessionId>,
    /// The session's name, for lists.
    pub session: Option<String>,
    pub project: Option<PathBuf>,
    /// What it allows. Stored as it is, unmasked.
    pub body: Value,
    /// It is used up by the first call that it allows.
    pub once: bool,
    pub expires: Option<Timestamp>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct StoredGrant {
    pub id: i64,
    pub created: Timestamp,
    pub grant: NewGrant,
}

pub fn add(connection: &Connection, grant: &NewGrant) -> Result<i64> {
    let mut insert = connection.prepare(
        "INSERT INTO grants (created, scope, session_key, session, project, body, once, expires)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
    )?;
    let id = insert.insert(params![
        Timestamp::now().as_millisecond(),
        grant.scope.name(),
        grant.session_id,
        grant.session,
        grant.project.as_deref().map(Path::to_string_lossy),
        grant.body.to_string(),
        grant.once,
        grant.expires.map(Timestamp::as_millisecond),
    ])?;
    Ok(id)
}

pub fn unexpired(connection: &Connection) -> Result<Vec<StoredGrant>> {
    let mut select = connection.prepare(
        "SELECT id, created, scope, session_key, session, project, body, once, expires FROM grants
         WHERE expires IS NULL OR expires > ? ORDER BY id",
    )?;
    let grants = select.query_map([Timestamp::now().as_millisecond()], read_grant)?;
    Ok(grants.collect::<Result<_, _>>()?)
}

fn read_grant(row: &rusqlite::Row) -> rusqlite::Result<StoredGrant> {
    let id = row.get(0)?;
    let Time(created) = row.get(1)?;
    let grant = NewGrant {
        scope: row.get::<_, Parsed<_>>(2)?.0,
        session_id: row.get(3)?,
        session: row.get(4)?,
        project: row.get::<_, Option<String>>(5)?.map(PathBuf::from),
        body: row.get::<_, Json<_>>(6)?.0,
        once: row.get(7)?,
        expires: row.get::<_, Option<Time>>(8)?.map(|Time(time)| time),
    };
    Ok(StoredGrant { id, created, grant })
}

pub fn revoke(store: &Store, id: i64) -> Result<bool> {
    let removed = store.execute("DELETE FROM grants WHERE id = ?", [id])?;
    Ok(removed == 1)
}

pub fn consume(store: &Store, id: i64) -> Result<bool> {
    let sql = "DELETE FROM grants WHERE id = ? AND once AND (expires IS NULL OR expires > ?)";
    let removed = store.execute(sql, [id, Timestamp::now().as_millisecond()])?;
    Ok(removed == 1)
}
