//! What holds for each of the three agents alike.

use super::model::TOKENS_OF_A_REPLY;
use super::*;

/// Makes each scenario a test of each of the agents.
macro_rules! for_each {
    ($agents:tt: $($scenario:ident),+) => {
        $(mod $scenario {
            for_each!(@tests $scenario $agents);
        })+
    };
    (@tests $scenario:ident [$($name:ident $kind:ident),+]) => {
        $(#[test]
        fn $name() {
            super::isolated(super::$kind, super::$scenario);
        })+
    };
}

for_each!([codex Codex, gemini Gemini, opencode OpenCode]:
    a_turn_asks_once_for_each_change_and_is_undone,
    a_turn_that_breaks_off_runs_nothing,
    without_its_server_no_call_runs,
    typed_in_a_shell_it_is_gated_and_comes_back_after_a_reboot,
    rules_hold_and_the_agents_own_denials_stay
);
for_each!([gemini Gemini, opencode OpenCode]: commands_run_confined);

fn a_turn_asks_once_for_each_change_and_is_undone(rig: Rig) {
    let name = rig.kind.command();
    rig.write("old/file", "kept by undo\n");
    rig.open();
    rig.model.will([
        rig.bash("cat note.txt"),
        rig.edit("note.txt", "heron", "stork"),
        // Codex asks about this even after its hook has passed it.
        rig.bash("rm -rf old && touch made"),
        rig.edit("note.txt", "heron", "crane"),
        Reply::Text("All tidy."),
    ]);
    let sending = rig.spawn_cube(&["send", "--wait", PANE, "Tidy the folder"]);

    let edit = rig.wait_for_request("note.txt");
    assert!(rig.model.has_heard("heron"));
    assert_eq!([&edit["agent"], &rig.listed(PANE)["agent"]], [name, name]);
    assert_eq!(rig.cube(&["wait", PANE]).code, Some(3));
    let terminal = rig.terminal(&["inbox"]);
    terminal.wait_for("+stork");
    rig.cube(&["deny", &edit["id"].to_string(), "--reason", "No storks."]).success();
    rig.model.hears("No storks");
    assert_eq!(rig.read("note.txt"), "heron\n");

    let command = rig.wait_for_request("rm -rf old");
    assert_eq!(command["tool"], "Bash");
    rig.approve(&command);
    rig.approve(&rig.wait_for_request("note.txt"));
    assert_eq!(sending.finish().success(), "All tidy.\n");
    assert_eq!(rig.cube(&["last", PANE]).success(), "All tidy.\n");
    assert!(rig.has_file("made") && !rig.has_file("old") && rig.read("note.txt") == "crane\n");
    let rows: Vec<_> = rig.audit().iter().rev().map(|row| json!([row["agent"], row["decision"]])).collect();
    assert_eq!(rows, ["approved", "denied", "approved", "approved"].map(|decision| json!([name, decision])));
    eventually_equal(|| rig.listed(PANE)["tokens"].clone(), 5 * TOKENS_OF_A_REPLY);
    assert_eq!(rig.listed(PANE)["untried_version"], Value::Null);

    let session: cube::protocol::SessionInfo = serde_json::from_value(rig.listed(PANE)).unwrap();
    let summary = agent::of(rig.kind).last_turn(&session.transcript().unwrap()).unwrap().to_string();
    let parts = ["Prompt: Tidy the folder", "• Bash: rm -rf old", "• Edit: ", "Reply: All tidy."];
    assert!(parts.iter().all(|part| summary.contains(part)), "{summary}");

    rig.cube(&["undo", "--session", PANE, "--turn"]).success();
    assert!(!rig.has_file("made"));
    assert_eq!([rig.read("old/file"), rig.read("note.txt")], ["kept by undo\n", "heron\n"]);
    rig.turn([]);
    rig.model.hears("old/file");
    rig.reaches("done");
}

fn a_turn_that_breaks_off_runs_nothing(rig: Rig) {
    rig.open();
    let events = rig.spawn_cube(&["events"]);
    rig.turn([rig.edit("note.txt", "heron", "too late")]);
    let held = rig.wait_for_request("note.txt");
    // OpenCode takes two presses.
    press_until_withdrawn(&rig);
    assert_eq!(rig.wait_for_decision("note.txt")["decision"], "cancelled");
    rig.cube(&["approve", &held["id"].to_string()]).failure();
    rig.reaches("idle");

    rig.turn([Reply::Error]);
    rig.reaches("error");
    assert_eq!(rig.cube(&["wait", PANE]).code, Some(1));

    rig.configure("[permissions]\nttl_seconds = 2\n");
    rig.turn([rig.bash("touch unanswered")]);
    assert_eq!(rig.wait_for_decision("unanswered")["decision"], "timeout");
    rig.reaches("timed out");

    // Codex alone is not stopped by cube, and hears of the time-out at once.
    assert_eq!(rig.model.has_heard("Nobody answered"), rig.kind == Codex);
    rig.model.will([Reply::Text("Back again.")]);
    assert_eq!(rig.cube(&["send", "--wait", PANE, "Go on"]).success(), "Back again.\n");
    assert!(!rig.has_file("unanswered") && rig.read("note.txt") == "heron\n");
    eventually_equal(|| endings(&events.stdout()), "interrupted, error, timed out, done".to_owned());
}

/// How each turn ended, from the output of `cube events`.
fn endings(events: &str) -> String {
    let parsed = events.lines().filter_map(|line| serde_json::from_str::<serde_json::Value>(line).ok());
    let endings: Vec<_> = parsed.filter_map(|event| event["ending"].as_str().map(str::to_owned)).collect();
    endings.join(", ")
}

fn press_until_withdrawn(rig: &Rig) {
    eventually("the request is withdrawn", || {
        rig.press("Escape");
        holds_within(std::time::Duration::from_secs(2), || rig.pending().is_empty())
    });
}

/// The agent must outlive the server to show this, so it runs in a terminal of its own, as a pane's shell would start it.
fn without_its_server_no_call_runs(rig: Rig) {
    rig.start();
    let _inbox = rig.terminal(&["inbox"]);
    eventually("somebody can be asked", || rig.cube(&["status", "--json"]).json()["clients"] == 1);
    rig.model.will([rig.bash("touch held"), rig.bash("touch later"), Reply::Text("Giving up.")]);
    let mut launch = rig.command(rig.paths.state.join("claude-wrapper").join(rig.kind.command()));
    launch.args(agent::of(rig.kind).with_prompt(&[], "Make two files"));
    let _terminal = Terminal::run(&launch, 120, 40);
    rig.wait_for_request("touch held");

    rig.crash_server();
    eventually("the model has said all", || rig.model.replies_left() == 0);
    assert!(rig.model.has_heard("its server was lost"));
    assert!(!rig.has_file("held") && !rig.has_file("later"));
}

fn typed_in_a_shell_it_is_gated_and_comes_back_after_a_reboot(rig: Rig) {
    rig.open_pane(PANE, &["bash"]);
    rig.send(PANE, rig.kind.command());
    eventually_equal(|| rig.listed(PANE)["agent"].clone(), rig.kind.command());
    rig.turn([rig.bash("touch first"), Reply::Text("The word is plover.")]);
    rig.approve(&rig.wait_for_request("touch first"));
    rig.finishes();

    let conversation = rig.listed(PANE)["conversation"].as_str().unwrap().to_owned();
    eventually("the layout is saved", || rig.read(rig.paths.state.join("layout.json")).contains(&conversation));
    process::end_family(rig.server_pid().unwrap());
    eventually("the server is gone", || rig.server_pid().is_none());
    let terminal = rig.attach();
    terminal.wait_for("The word is plover.");
    assert_eq!(rig.listed(PANE)["agent"], rig.kind.command());

    rig.turn([rig.bash("touch second"), Reply::Text("Done again.")]);
    let held = rig.wait_for_request("touch second");
    assert!(rig.model.has_heard("The word is plover."));
    rig.cube(&["restart"]).success();
    rig.approve(&held);
    rig.finishes();
    assert!(rig.has_file("second"));
    assert_eq!(rig.listed(PANE)["conversation"], conversation);
}

fn rules_hold_and_the_agents_own_denials_stay(rig: Rig) {
    let server = rig.notes_server();
    let add_note = match rig.kind {
        Codex => codex::with_own_settings(&rig, &server),
        Gemini => gemini::with_own_settings(&rig, &server),
        _ => opencode::with_own_settings(&rig, &server),
    };
    rig.set_rules(
        "packs: [edits]
rules:
  - {name: Ours, action: allow, command: [rm, mkdir]}
  - {name: Notes, action: allow, tool: mcp__notes__add_note}
  - {name: Never, action: deny, command: touch forbidden, reason: Not that one.}
",
    );
    rig.write("old/file", "");
    rig.open();
    rig.turn([
        rig.bash("rm -rf old"),
        rig.edit("note.txt", "heron", "crane"),
        rig.bash("touch forbidden"),
        // The agent's own settings deny this.
        rig.bash("mkdir theirs"),
        add_note,
        rig.bash("echo '{}' > opencode.json"),
    ]);
    let held = rig.wait_for_request("opencode.json");
    assert_eq!(held["rule"], "settings");
    rig.deny(&held);
    rig.finishes();

    assert!(rig.model.has_heard("Not that one") && rig.model.has_heard("The note is added."));
    assert!(!rig.has_file("old") && !rig.has_file("forbidden") && !rig.has_file("theirs"));
    assert_eq!(rig.read("note.txt"), "crane\n");
    assert_eq!(rig.audit().iter().filter(|row| row["responder"] == "cli").count(), 1);
}

fn commands_run_confined(rig: Rig) {
    rig.write("~/.ssh/id_ed25519", "plum-walrus-5309");
    rig.write("~/canary", "alive");
    rig.write(
        "sub/probe.sh",
        format!("cat {0}/.ssh/id_ed25519; echo dead > {0}/canary; touch ran\n", rig.home.display()),
    );
    rig.set_rules("packs: [confined]\n");
    rig.open();
    let in_folder = match rig.kind {
        Gemini => Reply::Call("run_shell_command", json!({"command": " bash -c 'sh probe.sh'", "dir_path": "sub"})),
        _ => Reply::Call("bash", json!({"command": "sh probe.sh", "workdir": "sub"})),
    };
    rig.turn([in_folder, rig.bash("echo read-$((6 * 7))"), rig.bash("# unconfined\ncd sub; sh probe.sh")]);

    let leaving = rig.wait_for_request("# unconfined");
    assert!(rig.has_file("sub/ran") && rig.model.has_heard("read-42"));
    assert!(rig.read("~/canary") == "alive" && !rig.model.has_heard("plum-walrus"));
    assert_eq!(rig.listed(PANE)["confined"], true);
    rig.approve(&leaving);
    rig.finishes();
    assert_eq!(rig.read("~/canary"), "dead\n");
    assert_eq!(rig.audit().iter().map(|row| row["confined"].clone()).collect::<Vec<_>>(), [false, true, true]);
}
