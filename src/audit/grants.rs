//! The small tables beside the history: grants, trusted project rules, and values that services remember.

use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::{OptionalExtension, params};
use serde_json::Value;

use super::Audit;
use super::schema::{Json, Parsed, Time};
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

impl Audit {
    pub fn add_grant(&self, grant: &NewGrant) -> Result<i64> {
        self.store.write(|connection| {
            let mut insert = connection.prepare(
                "INSERT INTO grants (created, scope, session_key, session, project, body, once, expires)
                 VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            )?;
            Ok(insert.insert(params![
                Timestamp::now().as_millisecond(),
                grant.scope.name(),
                grant.session_id,
                grant.session,
                grant.project.as_deref().map(Path::to_string_lossy),
                grant.body.to_string(),
                grant.once,
                grant.expires.map(Timestamp::as_millisecond),
            ])?)
        })
    }

    /// Those that have not expired, oldest first.
    pub fn grants(&self) -> Result<Vec<StoredGrant>> {
        let read = |row: &rusqlite::Row| {
            let (id, Time(created), Parsed(scope), session_id, session, project, Json(body), once, expires) =
                row.try_into()?;
            let (project, expires) =
                (Option::<String>::map(project, PathBuf::from), Option::map(expires, |Time(time)| time));
            Ok(StoredGrant {
                id,
                created,
                grant: NewGrant { scope, session_id, session, project, body, once, expires },
            })
        };
        self.store.read(|connection| {
            let mut select = connection.prepare(
                "SELECT id, created, scope, session_key, session, project, body, once, expires FROM grants
                 WHERE expires IS NULL OR expires > ? ORDER BY id",
            )?;
            Ok(select.query_map([Timestamp::now().as_millisecond()], read)?.collect::<Result<_, _>>()?)
        })
    }

    /// Says whether there was such a grant.
    pub fn revoke_grant(&self, id: i64) -> Result<bool> {
        Ok(self.execute("DELETE FROM grants WHERE id = ?", [id])? == 1)
    }

    /// Uses up a grant for one call. Of all who try, only one gets `true`.
    pub fn consume_grant(&self, id: i64) -> Result<bool> {
        let sql = "DELETE FROM grants WHERE id = ? AND once AND (expires IS NULL OR expires > ?)";
        Ok(self.execute(sql, [id, Timestamp::now().as_millisecond()])? == 1)
    }

    /// Trusts this content of a rules file, in place of any that was trusted before.
    pub fn trust(&self, file: &Path, hash: &str) -> Result<()> {
        self.execute("INSERT OR REPLACE INTO trusted VALUES (?, ?)", params![file.to_string_lossy(), hash]).map(drop)
    }

    /// Says whether the file was trusted.
    pub fn untrust(&self, file: &Path) -> Result<bool> {
        Ok(self.execute("DELETE FROM trusted WHERE path = ?", [&file.to_string_lossy()])? == 1)
    }

    /// Each trusted file, with the hash of its trusted content.
    pub fn trusted(&self) -> Result<Vec<(PathBuf, String)>> {
        self.store.read(|connection| {
            let mut select = connection.prepare("SELECT path, hash FROM trusted")?;
            let rows = select.query_map([], |row| Ok((row.get::<_, String>(0)?.into(), row.get(1)?)))?;
            Ok(rows.collect::<Result<_, _>>()?)
        })
    }

    pub fn value(&self, key: &str) -> Result<Option<String>> {
        self.store.read(|connection| {
            Ok(connection.query_row("SELECT value FROM settings WHERE key = ?", [key], |row| row.get(0)).optional()?)
        })
    }

    /// Stores a value as it is, unmasked, or with `None` forgets it.
    pub fn set_value(&self, key: &str, value: Option<&str>) -> Result<()> {
        match value {
            Some(value) => self.execute("INSERT OR REPLACE INTO settings VALUES (?, ?)", [key, value]),
            None => self.execute("DELETE FROM settings WHERE key = ?", [key]),
        }
        .map(drop)
    }
}
