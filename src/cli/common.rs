//! What several subcommands need before they start their work: the rulebook, and the meaning of shared options.

use std::sync::Arc;

use crate::agent;
use crate::audit::Audit;
use crate::config::{Config, Paths};
use crate::rulebook::Rulebook;

/// Some editors put this at the start of a file, so it can arrive on standard input.
pub const BYTE_ORDER_MARK: &str = "\u{feff}";

/// What a command may do to the user's database.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Database {
    /// The database is neither made nor changed.
    ReadOnly,
    Writable,
}

pub fn open_rulebook(paths: &Paths, config: &Config, database: Database) -> Rulebook {
    let file = config.database(paths);
    let audit = match database {
        Database::ReadOnly => Audit::read_only(file),
        Database::Writable => Audit::new(file),
    };
    Rulebook::new(paths.clone(), Some(Arc::new(audit)), agent::rules())
}

/// How many rows a `--limit` allows, given that 0 stands for all of them.
pub fn row_limit(option: usize) -> usize {
    if option == 0 { usize::MAX } else { option }
}
