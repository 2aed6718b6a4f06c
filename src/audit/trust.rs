//! Stores which content of each project's rules file the user has trusted.

use std::path::{Path, PathBuf};

use anyhow::Result;
use rusqlite::{Connection, params};

use super::store::Store;

pub fn add(store: &Store, file: &Path, hash: &str) -> Result<()> {
    store.execute("INSERT OR REPLACE INTO trusted VALUES (?, ?)", params![file.to_string_lossy(), hash])?;
    Ok(())
}

pub fn remove(store: &Store, file: &Path) -> Result<bool> {
    let removed = store.execute("DELETE FROM trusted WHERE path = ?", [&file.to_string_lossy()])?;
    Ok(removed == 1)
}

pub fn all(connection: &Connection) -> Result<Vec<(PathBuf, String)>> {
    let mut select = connection.prepare("SELECT path, hash FROM trusted")?;
    let trusted = select.query_map([], |row| {
        let file: String = row.get(0)?;
        let hash = row.get(1)?;
        Ok((PathBuf::from(file), hash))
    })?;
    Ok(trusted.collect::<Result<_, _>>()?)
}
