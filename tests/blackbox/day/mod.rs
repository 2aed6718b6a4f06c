//! A day with many agents: one place for all that waits, a workspace for each project, and the user's own keys.

mod inbox;
mod keys;
mod workspaces;

use crate::support::*;

/// Attaches to a pane that shows, and saves in `~/typed`, every byte that reaches it.
fn attach_to_witness(sandbox: &Sandbox) -> Terminal {
    let witness = "stty raw -echo; echo listening; exec tee ~/typed";
    let terminal = sandbox.terminal(&["new", "--name", "witness", "--", "sh", "-c", witness]);
    terminal.wait_for("listening");
    terminal
}

/// A key that does reach it shows that none came before.
#[track_caller]
fn assert_nothing_was_typed(sandbox: &Sandbox, terminal: &Terminal) {
    terminal.wait_until_gone("back to the pane");
    terminal.type_text("#");
    eventually_equal(|| sandbox.read("~/typed"), "#".to_owned());
}
