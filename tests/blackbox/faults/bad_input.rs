//! Junk, cut-off and oversized input, on the socket, in a pane and from the keyboard, harms nothing else.

use std::io::Write;
use std::os::unix::net::UnixStream;
use std::process::Stdio;

use cube::protocol::{GREETING, wire};

use super::{assert_healthy, random_bytes};
use crate::support::*;

fn framed(greeting: &[u8], frames: &[&[u8]]) -> Vec<u8> {
    let mut message = greeting.to_vec();
    frames.iter().for_each(|frame| wire::put_frame(&mut message, &[frame]));
    message
}

#[test]
fn junk_and_cut_off_messages_on_the_socket_harm_nothing() {
    let sandbox = Sandbox::new();
    sandbox.start();
    let agent = sandbox.pane_session("agent");
    let mut held = agent.bash("touch held");
    sandbox.wait_for_request("touch held");
    let payload = sandbox.outside_session("junk").tool_payload("Bash", json!({"command": "ls"})).to_string();
    let whole = [
        framed(wire::SHIM_GREETING, &[b"", payload.as_bytes()]),
        framed(GREETING, &[br#"{"version": 1, "command": {"Capture": {"pane": "idle", "history": true}}}"#]),
        framed(wire::SHIM_GREETING, &[b"", "[".repeat(100_000).as_bytes()]),
        framed(GREETING, &[r#"{"command":"#.repeat(100_000).as_bytes()]),
        [&wire::SHIM_GREETING[..], &[0xff; 4]].concat(),
        [&GREETING[..], &[0xff; 4]].concat(),
    ];

    let mut random = fastrand::Rng::with_seed(8);
    let mut left_open = Vec::new();
    for round in 0..400 {
        let mut message = whole[round % whole.len()].clone();
        let place = random.usize(..message.len());
        match random.u8(..4) {
            0 => message.truncate(place),
            1 => message[place] = random.u8(..),
            2 => drop(message.splice(place.., random_bytes(&mut random, 200))),
            _ => {}
        }
        let mut stream = UnixStream::connect(&sandbox.paths.socket).unwrap();
        // The server may hang up first.
        let _ = stream.write_all(&message);
        left_open.extend((round % 11 == 0).then_some(stream));
    }

    assert_healthy(&sandbox);
    assert!(held.is_held());
    assert!(!sandbox.log().contains("panicked"));
}

#[test]
fn a_tool_call_that_is_cut_off_or_over_the_limit_is_blocked() {
    let sandbox = Sandbox::new();
    sandbox.start();
    let agent = sandbox.pane_session("agent");
    let payload = agent.tool_payload("Bash", json!({"command": "ls"})).to_string();

    assert_eq!(agent.raw(&payload[..payload.len() - 10]).reply().decision(), "blocked");
    let oversized =
        agent.raw(payload.replace("\"ls\"", &format!("\"ls {}\"", "a".repeat(wire::MAX_FRAME_BYTES)))).reply();

    assert_eq!(oversized.decision(), "blocked");
    assert!(oversized.reason().contains("limit"), "{oversized:?}");
    assert_healthy(&sandbox);
}

#[test]
fn a_write_of_ten_megabytes_is_shown_approved_and_recorded() {
    let sandbox = Sandbox::new();
    sandbox.write("big.txt", "an old line\n".repeat(1000));
    let terminal = sandbox.terminal(&["new", "--name", "agent", "--", "cat"]);
    let content: String = (0..250_000).map(|line| format!("line {line:06} of a file of ten megabytes.\n")).collect();
    assert!(content.len() >= 10_000_000);

    let hook =
        sandbox.pane_session("agent").tool("Write", json!({"file_path": sandbox.path("big.txt"), "content": content}));

    terminal.enter_overlay("big.txt");
    terminal.wait_for("line");
    terminal.press("a");
    assert_eq!(hook.reply().decision(), "allow");
    assert_eq!(sandbox.wait_for_decision("big.txt")["decision"], "approved");
}

#[test]
fn random_bytes_in_a_pane_harm_no_other() {
    const PIECES: [&str; 16] = [
        "\x1b[", "\x1b]", "\x1bP", "\x1b[?", "65535", "0", ";", "r", "H", "@", "b", "L", "1049h", "\x07", "日",
        "\u{301}",
    ];
    let mut random = fastrand::Rng::with_seed(4);
    let mut noise = random_bytes(&mut random, 200_000);
    noise.extend((0..100_000).flat_map(|_| random.choice(PIECES).unwrap().bytes()));
    let sandbox = Sandbox::new();
    sandbox.write("noise", noise);
    sandbox.start();

    let script = r"stty -echo; cat noise; printf '\030\033\\\033cafter the noise'; exec sleep 120";
    let terminal = sandbox.terminal(&["new", "--name", "noisy", "--", "sh", "-c", script]);
    [(33, 7), (200, 60), (140, 40)].into_iter().for_each(|(columns, rows)| terminal.resize(columns, rows));

    terminal.wait_for("after the noise");
    assert_healthy(&sandbox);
}

#[test]
fn random_bytes_from_the_keyboard_end_no_session() {
    let sandbox = Sandbox::new();
    sandbox.start();
    let terminal = sandbox.terminal(&["new", "--", "sh", "-c", "stty raw; echo ready; cat > typed"]);
    terminal.wait_for("ready");
    let mut noise = random_bytes(&mut fastrand::Rng::with_seed(6), 50_000);
    // Without the prefixes, whose keys would rightly close things.
    noise.retain(|byte| ![0x00, 0x1c].contains(byte));

    terminal.type_text(noise);

    eventually("keys reach the pane again", || {
        terminal.type_text("after the noise");
        sandbox.read("typed").ends_with("after the noise")
    });
    assert_healthy(&sandbox);
}

#[test]
fn every_listing_is_quiet_on_a_closed_pipe() {
    let sandbox = Sandbox::new();
    let _hook = sandbox.pane_session("agent").bash("touch x");
    sandbox.wait_for_request("touch x");
    let listings = [
        "ls",
        "ls --json",
        "pending",
        "pending --json",
        "status",
        "capture agent",
        "audit",
        "audit --json",
        "audit --csv",
        "check ls",
        "check --json ls",
        "completions bash",
        "doctor",
        "--help",
    ];
    for listing in listings {
        let writer = std::io::pipe().unwrap().1;
        let mut command = sandbox.cube_command(&listing.split(' ').collect::<Vec<_>>());
        let output = command.stdin(Stdio::null()).stdout(writer).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stderr), "", "cube {listing}");
    }
}

#[test]
fn half_of_an_emoji_voids_no_event() {
    let sandbox = Sandbox::new();
    let agent = sandbox.pane_session("agent");
    let send = |payload: Value| agent.raw(payload.to_string().replace("HALF", r"\ud83d")).reply();

    send(agent.payload("UserPromptSubmit", json!({"prompt": "HALF"})));
    assert_eq!(sandbox.listed("agent")["state"], "working");
    assert_eq!(send(agent.tool_payload("Bash", json!({"command": "ls HALF"}))).decision(), "allow");
    assert_eq!(sandbox.audit()[0]["command"], "ls \u{fffd}");
    send(agent.payload("Stop", json!({"last_assistant_message": "cut at HALF"})));
    assert_eq!(sandbox.listed("agent")["state"], "done");
}

#[test]
fn a_running_server_moves_its_full_log_aside() {
    let sandbox = Sandbox::new();
    sandbox.write(sandbox.paths.log(), vec![b'.'; 4 << 20]);
    sandbox.start();

    for _ in 0..3 {
        UnixStream::connect(&sandbox.paths.socket).unwrap().write_all(b"junk").unwrap();
    }

    let size = |file| std::fs::metadata(file).map_or(0, |found| found.len());
    eventually("a new log has lines", || (1..1000).contains(&size(sandbox.paths.log())));
    assert!(size(sandbox.paths.log().with_added_extension("old")) > 4 << 20);
}
