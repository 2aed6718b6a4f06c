//! Bells, desktop notifications, the user's own command, and the key that goes to whoever has waited longest.

use super::{assert_focus, shell};
use crate::support::*;

/// The texts of the desktop notifications that the terminal was sent.
fn notifications(terminal: &Terminal) -> Vec<String> {
    let output = terminal.output();
    let strings = output.split("\x1b]").filter(|rest| ["9;", "99;", "777;"].iter().any(|kind| rest.starts_with(kind)));
    strings.map(|rest| rest.split(['\x07', '\x1b']).next().unwrap().into()).collect()
}

fn take_a_turn(session: &Session) {
    session.event("UserPromptSubmit", json!({"prompt": "go"})).reply();
    session.event("Stop", json!({"last_assistant_message": "All finished.", "background_tasks": []})).reply();
}

#[test]
fn only_what_is_out_of_sight_rings_and_notifies() {
    let sandbox = Sandbox::new().with_config("[notify]\ncommand = 'echo \"$CUBE_MESSAGE\" >> ~/notified'");
    let hidden = sandbox.pane_session("hidden");
    let terminal = shell(&sandbox, "shown");
    let shown = sandbox.pane_session("shown");
    let notified = |text: &str| notifications(&terminal).iter().any(|notification| notification.contains(text));

    let _in_sight = shown.bash("touch in-sight");
    terminal.wait_for("a approve");
    assert_eq!(terminal.bells(), 0);
    let _out_of_sight = hidden.bash("touch $(echo out-of-sight)");
    eventually("the request is announced", || notified("out-of-sight"));
    assert!(!notified("in-sight"));
    eventually_equal(|| terminal.bells(), 1);
    eventually("the command runs", || sandbox.read("~/notified").ends_with(" touch $(echo out-of-sight)\n"));
    assert!(!sandbox.read("~/notified").contains("in-sight"));

    terminal.set_focus(false);
    assert_focus(&sandbox, &terminal, "shown");
    let _unfocused = shown.bash("touch unfocused");
    eventually("an unfocused terminal is told", || notified("unfocused"));
    take_a_turn(&sandbox.pane_session("finisher"));
    eventually("a finished turn is announced", || notified("finisher"));
}

#[test]
fn one_key_goes_to_whoever_has_waited_longest() {
    let sandbox = Sandbox::new();
    let [finished, later, earlier] = ["finished", "later", "earlier"].map(|name| sandbox.pane_session(name));
    let terminal = shell(&sandbox, "shell");
    take_a_turn(&finished);
    let asked = [("earlier", earlier), ("later", later)].map(|(name, session)| {
        let command = format!("touch {name}");
        (name, session.bash(&command), sandbox.wait_for_request(&command))
    });

    for (name, _hook, request) in &asked {
        terminal.press("C-Space Space");
        assert_focus(&sandbox, &terminal, name);
        sandbox.deny(request);
    }
    terminal.press("C-Space Space");
    assert_focus(&sandbox, &terminal, "finished");
}

#[test]
fn a_notify_command_that_hangs_is_ended_with_its_children() {
    let sandbox = Sandbox::new().with_config("[notify]\ncommand = 'sleep 100 & echo $! > ~/child; wait'");

    take_a_turn(&sandbox.pane_session("agent"));

    let child = eventually_some("it has started", || sandbox.read("~/child").trim().parse().ok());
    eventually("the server says so", || sandbox.status()["troubles"].to_string().contains("still running"));
    eventually("its child has ended", || !process::is_alive(child));
}

#[test]
fn a_notice_leaves_out_what_goes_into_a_secret_file() {
    let sandbox = Sandbox::new().with_config("[notify]\ncommand = 'echo \"$CUBE_MESSAGE\" >> ~/notified'");

    let _held = sandbox.pane_session("agent").bash("echo LOGIN=marmalade > .env");

    eventually("the command runs", || sandbox.read("~/notified").contains("> .env"));
    assert!(!sandbox.read("~/notified").contains("marmalade"));
}
