//! What happens around the server: a second one, a config folder made again, and a suspended Claude Code.

use crate::support::*;

#[test]
fn a_server_on_another_socket_leaves_this_ones_requests_waiting() {
    let sandbox = Sandbox::new();
    sandbox.open_pane("agent", &["cat"]);
    let held = sandbox.pane_session("agent").bash("touch made.txt");
    let request = sandbox.wait_for_request("made.txt");

    let other = |arguments: &[&str]| {
        Running::start(sandbox.cube_command(arguments).env("CUBE_SOCKET", sandbox.path("other")), "").finish().success()
    };
    other(&["run", "--", "true"]);
    other(&["kill-server"]);

    sandbox.approve(&request);
    assert_eq!(held.reply().decision(), "allow");
}

#[test]
fn a_config_folder_that_is_made_again_is_still_watched() {
    let sandbox = Sandbox::new();
    sandbox.start();
    let gate = || sandbox.status()["gate"].clone();
    sandbox.configure("[permissions]\nenabled = false\n");
    eventually_equal(gate, "paused");

    std::fs::remove_dir_all(&sandbox.paths.config).unwrap();
    eventually_equal(gate, "on");
    sandbox.write(sandbox.paths.config_file(), "[permissions]\ndangerously_skip_confirmations = true\n");

    eventually_equal(gate, "waived");
}

#[test]
fn text_for_a_suspended_claude_waits_and_never_reaches_the_shell() {
    let api = ScriptedApi::start();
    api.script("ran-in-shell", [Step::text("Got it as a prompt.")]);
    let sandbox = Sandbox::new().with_claude(&api);
    sandbox.open_pane("shell", &["bash", "--norc"]);
    let terminal = sandbox.attach();
    terminal.type_line("claude");
    terminal.wait_for(CLAUDE_READY);
    terminal.press("C-z");
    terminal.wait_for("Stopped");

    sandbox.send("shell", "touch ran-in-shell");
    terminal.type_line("fg");

    terminal.wait_for("Got it as a prompt.");
    assert!(!sandbox.path("ran-in-shell").exists());
}

#[test]
fn an_agent_sees_other_sessions_requests_without_their_secrets() {
    let sandbox = Sandbox::new();
    sandbox.open_pane("other", &["cat"]);
    let _held = sandbox.pane_session("other").bash("API_TOKEN=s3cr3t-v4lue-0123 make");
    sandbox.wait_for_request("s3cr3t");

    let agent = sandbox.script("claude", "cube pending; exec cat");
    sandbox.open_pane("agent", &[agent.to_str().unwrap()]);

    sandbox.wait_in_pane("agent", "API_TOKEN=‹masked› make");
}

#[test]
fn an_agent_sees_other_panes_screens_without_their_secrets() {
    let sandbox = Sandbox::new();
    sandbox.open_pane("other", &["cat"]);
    sandbox.send("other", "API_TOKEN=s3cr3t-v4lue-0123 claude");
    sandbox.wait_in_pane("other", "s3cr3t");

    let agent = sandbox.script("claude", "cube capture other; exec cat");
    sandbox.open_pane("agent", &[agent.to_str().unwrap()]);

    sandbox.wait_in_pane("agent", "API_TOKEN=‹masked› claude");
}
