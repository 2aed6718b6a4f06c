//! The history of every call and decision, in SQLite, with the grants and costs that live beside it.

mod browse;
mod connect;
mod cost_report;
mod costs;
mod excerpt;
pub mod figures;
mod files;
mod grants;
mod index;
mod journal;
mod overview;
mod precedents;
mod query;
mod record;
mod retention;
mod row;
mod schema;
mod search;
mod stats;
mod store;
#[cfg(test)]
pub(crate) mod tests;

use std::path::{Path, PathBuf};

use anyhow::Result;

pub use self::browse::{Anchor, BrowserPage, BrowserQuery, Period};
pub use self::cost_report::{ApiCall, CostReport, Share};
pub use self::grants::{NewGrant, StoredGrant};
pub use self::overview::{Activity, ClassCounts, Overview};
pub use self::query::Filter;
pub use self::record::Entry;
pub use self::row::{Brief, Row, Standing};
pub use self::stats::Stats;
use self::store::Store;

/// Every method may block on the disk, so none belongs on the event loop.
pub struct Audit {
    store: Store,
}

impl Audit {
    /// Does no I/O: the database is opened on first use, and again after a fault.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { store: Store::new(path.into(), true) }
    }

    /// Works with or without a server, and creates nothing. A missing file is an empty history.
    pub fn read_only(path: impl Into<PathBuf>) -> Self {
        Self { store: Store::new(path.into(), false) }
    }

    pub fn path(&self) -> &Path {
        self.store.path()
    }

    /// Why the last write failed, or else what became of a database that was damaged or taken away.
    pub fn problem(&self) -> Option<String> {
        self.store.problem()
    }

    /// Does the work that writes put off, so that they stay quick. Call it from another thread, shortly after them.
    pub fn tidy(&self) -> Result<()> {
        loop {
            self.store.checkpoint()?;
            if !self.store.write_when_quiet(index::catch_up)? {
                return self.store.note_last_id();
            }
        }
    }
}
