//! The history, its browser, costs, retention and a database in trouble, through the built programs.

mod browser;
mod costs;
mod history;
mod secrets;
mod storage;

use std::path::PathBuf;

use crate::support::*;

fn database(sandbox: &Sandbox) -> PathBuf {
    sandbox.paths.data.join("audit.db")
}

/// 120 reads on 8 March 2031, and on the 10th a denied `rm`, a Write in another project and a `make` that waits.
fn with_history() -> Sandbox {
    let sandbox = Sandbox::new().with_env("TZ", "UTC");
    sandbox.write(database(&sandbox), include_bytes!("../../fixtures/databases/1.db"));
    sandbox
}
