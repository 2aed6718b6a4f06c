//! A socket that is stale, deleted, in the way or out of descriptors, and a server of another version.

use std::fs;
use std::io::Write;
use std::os::unix::net::{UnixListener, UnixStream};

use cube::config::create_private_folder;
use cube::protocol::{GREETING, wire};
use nix::sys::signal::Signal;

use super::assert_healthy;
use crate::support::*;

#[test]
fn a_stale_socket_is_no_server_and_is_replaced() {
    let sandbox = Sandbox::new();
    let in_pane = sandbox.pane_session("agent");
    sandbox.crash_server();
    assert!(sandbox.paths.socket.exists());

    assert_eq!(sandbox.outside_session("outside").bash("touch x").reply().decision(), "pass");
    assert_eq!(in_pane.bash("ls").reply().decision(), "blocked");
    assert_eq!(in_pane.event("UserPromptSubmit", json!({"prompt": "hello"})).reply().decision(), "pass");
    assert!(sandbox.cube(&["capture", "agent"]).failure().contains("server"));

    sandbox.start();
    assert_healthy(&sandbox);
}

#[test]
fn a_deleted_socket_comes_back_with_the_same_sessions() {
    let sandbox = Sandbox::new();
    let server = sandbox.serve();
    sandbox.start();
    let hook = sandbox.pane_session("agent").bash("touch x");
    let request = sandbox.wait_for_request("touch x");

    fs::remove_file(&sandbox.paths.socket).unwrap();
    sandbox.open_pane("later", &["cat"]);

    assert_eq!(sandbox.server_pid(), Some(server.pid()));
    sandbox.approve(&request);
    assert_eq!(hook.reply().decision(), "allow");
    assert_healthy(&sandbox);
}

#[test]
fn a_deleted_state_folder_costs_no_session() {
    let sandbox = Sandbox::new();
    let server = sandbox.serve();
    sandbox.start();

    fs::rename(&sandbox.paths.state, sandbox.root.join("removed")).unwrap();

    eventually_equal(|| sandbox.server_pid(), Some(server.pid()));
    assert_healthy(&sandbox);
}

#[test]
fn a_file_where_the_socket_should_be_is_named_and_kept() {
    let sandbox = Sandbox::new();
    let notes = sandbox.write("notes.txt", "mine");
    let sandbox = sandbox.with_env("CUBE_SOCKET", &notes);

    let started = sandbox.cube(&["new", "--detach", "--", "cat"]);
    process::listener(&notes).into_iter().for_each(process::end_family);

    assert!(started.failure().contains("notes.txt"));
    assert_eq!(sandbox.read("notes.txt"), "mine");
}

#[test]
fn a_server_out_of_descriptors_approves_nothing_and_recovers() {
    let sandbox = Sandbox::new();
    let _server = Running::start(sandbox.command("sh").args(["-c", "ulimit -n 64; exec cube serve"]), "");
    eventually("the server listens", || sandbox.server_pid().is_some());
    sandbox.start();
    let agent = sandbox.pane_session("agent");

    let refusal = eventually_some("no more panes fit", || {
        Some(sandbox.cube(&["new", "--detach", "--", "cat"])).filter(|new| new.code != Some(0))
    });
    let message = refusal.failure();
    assert!(message.contains("descriptors") || message.contains("Too many open files"), "{message}");

    // Each call that is held keeps a descriptor, until one cannot be.
    let mut held = Vec::new();
    let blocked = eventually_some("no more calls fit", || {
        let mut hook = agent.bash("touch x");
        eventually("the call is held or answered", || !hook.is_held() || sandbox.pending().len() > held.len());
        if !hook.is_held() {
            return Some(hook.reply());
        }
        held.push(hook);
        None
    });
    assert!(
        matches!(blocked.decision(), "deny" | "blocked") && blocked.reason().contains("descriptors"),
        "{blocked:?}"
    );

    sandbox.pending().iter().for_each(|request| sandbox.deny(request));
    held.into_iter().for_each(|hook| assert_eq!(hook.reply().decision(), "deny"));
    for pane in &sandbox.ls()[1..] {
        sandbox.cube(&["kill", pane["name"].as_str().unwrap()]).success();
    }
    assert_healthy(&sandbox);
}

#[test]
fn a_client_of_another_version_is_told_what_to_do_and_loses_nothing() {
    let sandbox = Sandbox::new();
    sandbox.start();
    let mut message = GREETING.to_vec();
    wire::put_frame(&mut message, &[br#"{"version": 9999, "command": {"Novel": {}}}"#]);
    let mut stream = UnixStream::connect(&sandbox.paths.socket).unwrap();

    stream.write_all(&message).unwrap();

    let reply = String::from_utf8(wire::read_frame(&mut stream).unwrap()).unwrap();
    assert!(reply.contains("cube restart"), "{reply}");
    assert_healthy(&sandbox);
}

#[test]
fn a_reply_that_ends_early_blocks_the_call() {
    let sandbox = Sandbox::new();
    create_private_folder(&sandbox.paths.state).unwrap();
    let listener = UnixListener::bind(&sandbox.paths.socket).unwrap();
    let mut reply = Vec::new();
    wire::put_frame(&mut reply, &[b"\0", br#"{"hookSpecificOutput": {"permissionDecision": "allow"}}"#]);

    for cut in [0, 3, 4, 5, reply.len() - 1, reply.len()] {
        let hook = sandbox.outside_session("agent").bash("touch x");
        let mut stream = listener.accept().unwrap().0;
        stream.write_all(&reply[..cut]).unwrap();
        stream.shutdown(std::net::Shutdown::Write).unwrap();

        assert_eq!(hook.reply().decision(), if cut == reply.len() { "allow" } else { "blocked" }, "cut at {cut}");
    }
}

#[test]
fn a_server_waits_for_the_lock_of_one_that_has_died_but_not_of_one_that_runs() {
    let sandbox = Sandbox::new();
    sandbox.start();
    assert!(sandbox.cube(&["serve"]).failure().contains("already runs"));
    sandbox.crash_server();
    let lock = fs::File::open(sandbox.paths.socket.with_added_extension("lock")).unwrap();
    lock.lock().unwrap();

    let next = sandbox.spawn_cube(&["serve"]);
    eventually("it waits", || next.stderr().contains("Waiting"));
    lock.unlock().unwrap();

    eventually_equal(|| sandbox.server_pid(), Some(next.pid()));
}

#[test]
fn a_server_that_lost_its_socket_to_another_leaves_the_layout_to_that_one() {
    let sandbox = Sandbox::new();
    let first = sandbox.serve();
    sandbox.open_pane("old", &["cat"]);
    let terminal = sandbox.attach();
    let layout = || sandbox.read(sandbox.paths.state.join("layout.json"));

    process::signal(first.pid(), Signal::SIGSTOP);
    fs::rename(&sandbox.paths.state, sandbox.root.join("removed")).unwrap();
    sandbox.open_pane("new", &["cat"]);
    eventually("the second server saves", || layout().contains("\"new\""));
    process::signal(first.pid(), Signal::SIGCONT);
    terminal.wait_for("the socket was deleted");
    process::signal(first.pid(), Signal::SIGTERM);
    first.finish();

    assert!(layout().contains("\"new\"") && !layout().contains("\"old\""));
    assert_eq!(sandbox.ls().len(), 1);
}
