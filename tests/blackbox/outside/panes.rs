//! Finding Claude Code in tmux's panes, and typing into them.

use std::os::unix::fs::symlink;

use cube::platform::tmux::{TmuxSession, locate, send};
use nix::sys::signal::Signal;

use super::{Tmux, outside_sessions, wait_for_session, with_hooks_installed};
use crate::support::{Sandbox, ScriptedApi, Step, eventually, eventually_equal, eventually_some, process};

#[test]
fn a_running_session_is_found_as_ungated_until_its_hooks_are_heard() {
    let api = ScriptedApi::start();
    api.script("second line", [Step::bash("ls"), Step::text("All done.")]);
    let sandbox = with_hooks_installed(&api);
    let _shell = Tmux::open(&sandbox, "other", "sh");
    let tmux = Tmux::with_claude(&sandbox, "work");
    let _server = sandbox.serve();
    let found = wait_for_session(&sandbox, "it is found", |session| session["ungated"] == true);
    assert_eq!(found["cwd"], sandbox.project.to_str().unwrap());

    sandbox.send(found["name"].as_str().unwrap(), "naïve; $(first) line\nsecond line");
    tmux.wait_for("All done.");
    assert!(api.requests().iter().any(|request| request.mentions("naïve; $(first) line\nsecond line")));
    let heard = wait_for_session(&sandbox, "it is gated", |session| session["ungated"] == false);
    assert_eq!([&heard["name"], &heard["pid"]], [&found["name"], &found["pid"]]);
    assert_eq!(sandbox.wait_for_decision("ls")["session"], found["name"]);
}

#[test]
fn text_never_reaches_the_shell_behind_claude_code() {
    let api = ScriptedApi::start();
    let sandbox = Sandbox::new().with_claude(&api);
    let tmux = Tmux::with_claude(&sandbox, "work");
    let _server = sandbox.serve();
    let found = wait_for_session(&sandbox, "it is found", |_| true);
    tmux.keys(&["C-z"]);
    tmux.wait_for("Stopped");
    let refusal = sandbox.cube(&["send", found["name"].as_str().unwrap(), "touch typed"]).failure();
    assert!(refusal.contains("not reading the keyboard"), "{refusal}");
    process::signal(found["pid"].as_i64().unwrap() as i32, Signal::SIGKILL);
    eventually("it leaves the list", || outside_sessions(&sandbox).is_empty());
    assert!(!tmux.screen().contains("typed"));
}

/// Runs a shell script under Claude Code's name.
fn stand_in(sandbox: &Sandbox, script: &str) -> TmuxSession {
    _ = symlink("/bin/bash", sandbox.bin.join("claude"));
    _ = std::fs::remove_file(sandbox.path("pid"));
    let script = format!("ready() {{ echo $$ >pid; }}; {script}");
    sandbox.tmux(&["new-session", "-d", "claude", "-c", &script]);
    let pid = eventually_some("it has started", || sandbox.read("pid").trim().parse().ok());
    // In the middle of an `exec` it has no name.
    eventually_some("it is found", || locate(pid))
}

#[test]
fn exactly_the_bytes_arrive_even_in_copy_mode() {
    let sandbox = Sandbox::new();
    let session = stand_in(
        &sandbox,
        "stty raw -echo; ready; exec -a claude perl -e 'syswrite STDOUT, $_ while sysread STDIN, $_, 4096' >received",
    );
    sandbox.tmux(&["copy-mode", "-t", &session.pane]);
    let text = format!("\x1b[200~é;\n\t\0#{{pane_id}}{}\x1b[201~\r", "long ".repeat(20_000));
    eventually("it is sent", || send(&session, text.as_bytes(), cube::agent::is_agent).is_ok());
    eventually_equal(|| sandbox.read("received"), text);
    assert_eq!(sandbox.tmux(&["list-buffers"]), "");
}

#[test]
fn nothing_is_sent_in_print_mode_or_to_an_editor() {
    let sandbox = Sandbox::new();
    let mut scripts = vec!["ready; read -r line"];
    if cfg!(target_os = "linux") {
        scripts.push("stty raw; sh -c 'echo $PPID >pid; exec cat'; exit");
    }
    for script in scripts {
        let refusal = send(&stand_in(&sandbox, script), b"x\r", cube::agent::is_agent).unwrap_err().to_string();
        assert!(refusal.contains("not reading the keyboard"), "{refusal}");
    }
}

#[test]
fn a_tmux_server_that_hangs_hides_no_other() {
    let sandbox = Sandbox::new();
    let session = stand_in(&sandbox, "ready; read -r line");
    let hung = sandbox.tmux(&["-L", "a-hung-one", "new-session", "-d", "-P", "-F", "#{pid}", "cat"]);
    process::signal(hung.trim().parse().unwrap(), Signal::SIGSTOP);
    let _server = sandbox.serve();
    wait_for_session(&sandbox, "the other is found", |found| found["pid"] == session.pid);
}

#[test]
fn nothing_is_sent_to_a_screen_without_the_input_box() {
    let sandbox = Sandbox::new();
    let dialog = r"printf 'Do you want to proceed?\n > 1. Yes\n   2. No\n'";
    stand_in(&sandbox, &format!("stty raw -echo; {dialog}; ready; exec -a claude perl -e 'sleep 100'"));
    let _server = sandbox.serve();
    let found = wait_for_session(&sandbox, "it is found", |_| true);

    let refusal = sandbox.cube(&["send", found["name"].as_str().unwrap(), "go on"]).failure();

    assert!(refusal.contains("input box"), "{refusal}");
}

#[test]
fn the_inbox_answers_a_dialog_that_opened_while_nobody_was_attached_and_takes_a_reply() {
    let api = ScriptedApi::start();
    api.script("Begin.", [Step::bash("touch made.txt"), Step::text("Made it.")]);
    api.script("Thanks.", [Step::text("Welcome.")]);
    let sandbox = with_hooks_installed(&api);
    let _server = sandbox.serve();
    let tmux = Tmux::with_claude(&sandbox, "work");
    tmux.keys(&["-l", "Begin."]);
    tmux.wait_for("Begin.");
    tmux.keys(&["Enter"]);
    assert_eq!(sandbox.wait_for_request("made.txt")["dialog"], true);

    let inbox = sandbox.terminal(&["inbox"]);
    inbox.wait_for("allow similar");
    inbox.press("a");
    inbox.wait_for("r reply");
    inbox.type_line("rThanks.");
    tmux.wait_for("Welcome.");
    assert!(sandbox.path("made.txt").exists());
}

#[test]
fn a_dialog_that_is_answered_in_tmux_leaves_the_queue_while_its_call_runs() {
    let api = ScriptedApi::start();
    api.script("Begin.", [Step::bash("touch begun; sleep 600")]);
    let sandbox = with_hooks_installed(&api);
    let _server = sandbox.serve();
    let tmux = Tmux::with_claude(&sandbox, "work");
    sandbox.send(wait_for_session(&sandbox, "it is found", |_| true)["name"].as_str().unwrap(), "Begin.");
    sandbox.wait_for_request("begun");
    tmux.wait_for("Do you want to proceed?");
    eventually("it takes the key", || {
        tmux.keys(&["Enter"]);
        sandbox.path("begun").exists()
    });
    eventually("the queue is empty", || sandbox.pending().is_empty());
    assert_eq!(sandbox.wait_for_decision("begun")["responder"], "dialog");
}
