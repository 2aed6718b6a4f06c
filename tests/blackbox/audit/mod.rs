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

/// Opens the audit browser, and lets the blocked call at its top through once.
fn let_newest_call_through(terminal: &crate::support::Terminal) {
    terminal.press("C-Space a");
    terminal.wait_for("l let through");
    terminal.press("l");
    terminal.wait_for("Let this call through once?");
    terminal.press("y");
    terminal.wait_for("It will pass once.");
}
