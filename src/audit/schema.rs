//! The database's format versions, and how Rust's values are stored in it.

use std::str::FromStr;

use anyhow::{Result, bail};
use jiff::Timestamp;
use rusqlite::Connection;
use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ToSql, ToSqlOutput, ValueRef};
use rusqlite_migration::{M, Migrations};
use serde::de::DeserializeOwned;

use crate::call::SessionId;

/// A released migration is never edited. Each has a fixture in `tests/fixtures/databases`.
const STEPS: &[M] = &[
    M::up(include_str!("migrations/1.sql")),
    M::up(include_str!("migrations/2.sql")),
    M::up(include_str!("migrations/3.sql")),
    M::up(include_str!("migrations/4.sql")),
    M::up(include_str!("migrations/5.sql")),
];
pub const LATEST: i64 = STEPS.len() as i64;
/// Marks a database as cube's own. It spells "cube" in ASCII.
const APPLICATION_ID: i64 = 0x6375_6265;

/// Whether the database has the latest format. Fails for one that this program must leave alone.
pub fn is_current(connection: &Connection) -> Result<bool> {
    let (version, application, tables): (i64, i64, i64) = connection.query_row(
        "SELECT user_version, application_id, (SELECT count(*) FROM sqlite_schema)
         FROM pragma_user_version, pragma_application_id",
        [],
        |row| row.try_into(),
    )?;

    if application != APPLICATION_ID && tables > 0 {
        bail!("it is another program's database; set audit.database_path to a file of its own");
    }
    if version > LATEST {
        bail!("a newer cube wrote it (format {version}, and this one knows up to {LATEST}); upgrade cube");
    }
    Ok(version == LATEST)
}

pub fn migrate(connection: &mut Connection) -> Result<()> {
    match Migrations::from_slice(STEPS).to_latest(connection) {
        // Another process got there first.
        Err(_) if is_current(connection)? => Ok(()),
        Err(rusqlite_migration::Error::RusqliteError { err, .. }) => Err(err.into()),
        other => Ok(other?),
    }
}

/// Reads a column that holds the name of an enum's value.
pub struct Parsed<T>(pub T);

impl<T: FromStr<Err = String>> FromSql for Parsed<T> {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        value.as_str()?.parse().map(Self).map_err(|error: String| FromSqlError::Other(error.into()))
    }
}

/// As [`Parsed`], for a column that may be null.
pub fn optional_name<T: FromStr<Err = String>>(row: &rusqlite::Row, column: usize) -> rusqlite::Result<Option<T>> {
    let parsed: Option<Parsed<T>> = row.get(column)?;
    Ok(parsed.map(|Parsed(value)| value))
}

/// Reads a column of JSON.
pub struct Json<T>(pub T);

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?).map(Self).map_err(FromSqlError::other)
    }
}

/// Reads a column of milliseconds since 1970.
pub struct Time(pub Timestamp);

impl FromSql for Time {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        Timestamp::from_millisecond(value.as_i64()?).map(Self).map_err(FromSqlError::other)
    }
}

impl ToSql for SessionId {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        Ok(self.as_str().into())
    }
}

impl FromSql for SessionId {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        value.as_str().map(Self::from)
    }
}
