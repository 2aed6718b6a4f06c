//! Stores the named values that services, and the audit itself, remember between runs.

use anyhow::Result;
use rusqlite::OptionalExtension;

use super::store::Store;

pub fn get(store: &Store, key: &str) -> Result<Option<String>> {
    store.read(|connection| {
        let value = connection.query_row("SELECT value FROM settings WHERE key = ?", [key], |row| row.get(0));
        Ok(value.optional()?)
    })
}

pub fn set(store: &Store, key: &str, value: Option<&str>) -> Result<()> {
    match value {
        Some(value) => store.execute("INSERT OR REPLACE INTO settings VALUES (?, ?)", [key, value])?,
        None => store.execute("DELETE FROM settings WHERE key = ?", [key])?,
    };
    Ok(())
}
