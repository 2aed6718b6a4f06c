//! A call that was to run confined never runs unconfined, whatever is forged, lost or missing.

use super::*;

const NOT_RUN: Option<i32> = Some(97);

/// Writes a script that shows whether it ran, and on which side. Returns the command for it.
fn telltale(sandbox: &Sandbox) -> &'static str {
    sandbox.write("x.sh", format!("echo ran >> ran.txt; echo escaped > {}; true", sandbox.path("~/canary").display()));
    "sh x.sh"
}

fn traces(sandbox: &Sandbox) -> [String; 2] {
    [sandbox.read("ran.txt"), sandbox.read("~/canary")]
}

#[test]
fn a_forged_or_reused_ticket_runs_nothing() {
    let sandbox = project();
    let agent = Agent::new(&sandbox);
    let command = telltale(&sandbox);
    let forged = outcome(agent.wrap(&format!("# cube:{}\n{command}", "0".repeat(32))));
    assert_eq!(forged.code, NOT_RUN);
    forged.says("its ticket is not one of cube's");

    let call = agent.ask(command);
    assert_eq!([(); 2].map(|()| outcome(agent.wrap(&call.command)).code), [Some(0), NOT_RUN]);
    assert_eq!(traces(&sandbox), ["ran\n", "alive\n"]);
}

#[test]
fn another_calls_ticket_in_a_command_is_only_a_comment() {
    let sandbox = project();
    let agent = Agent::new(&sandbox);
    let approved = agent.ask_with(json!({"command": "touch ~/approved"}), |_| {
        sandbox.approve(&sandbox.wait_for_request("approved"));
    });
    let (_, ticket) = approved.command.lines().next().unwrap().split_once('#').unwrap();
    agent.run(&format!("#{ticket}\n{}", telltale(&sandbox)));
    assert_eq!(traces(&sandbox), ["ran\n", "alive\n"]);
}

#[test]
fn a_call_without_a_ticket_is_confined_in_any_form_of_script() {
    let sandbox = project();
    let agent = Agent::new(&sandbox);
    let command = telltale(&sandbox);
    let call = agent.ask(command);
    outcome(agent.wrap(command));
    outcome(agent.wrap_script(&format!("true && eval '{command}'")));
    outcome(agent.wrap_script(&format!("bash -c '{}'", call.command)));
    assert_eq!(traces(&sandbox), ["ran\n".repeat(3), "alive\n".into()]);
}

#[test]
fn without_the_wrapper_a_confined_call_does_nothing() {
    let sandbox = project();
    let call = Agent::new(&sandbox).ask(telltale(&sandbox));
    let ran = outcome(Running::start(sandbox.command("bash").args(["-c", &call.command]), ""));
    assert_eq!((ran.code, traces(&sandbox)), (NOT_RUN, ["".into(), "alive\n".into()]));
}

#[test]
fn a_lost_server_starts_nothing_and_ends_what_runs() {
    let sandbox = project();
    let agent = Agent::new(&sandbox);
    sandbox.write("slow.sh", "echo started > started.txt; sleep 600");
    let slow = agent.wrap(&agent.ask("sh slow.sh").command);
    eventually_equal(|| sandbox.read("started.txt"), "started\n");
    let command = telltale(&sandbox);
    let call = agent.ask(command);

    sandbox.crash_server();
    assert_eq!(outcome(slow).code, NOT_RUN);
    for command in [&call.command, command] {
        outcome(agent.wrap(command)).says("cube's server was lost");
    }
    assert_eq!(traces(&sandbox), ["", "alive\n"]);
}

#[test]
fn where_the_walls_are_unavailable_the_pack_allows_only_edits_and_the_cause_is_shown() {
    let broken = "echo 'bwrap: No permissions to create a new namespace' >&2; exit 1";
    // This one starts, and leaves the whole disk writable.
    let leaky = r#"for word; do shift; [ "$word" = --ro-bind ] && word=--dev-bind; set -- "$@" "$word"; done
        PATH=/usr/local/bin:/usr/bin:/bin exec bwrap "$@""#;
    for (script, cause) in [(broken, "bubblewrap cannot start"), (leaky, "the walls do not hold")] {
        let sandbox = project();
        sandbox.script("bwrap", script);
        let agent = Agent::new(&sandbox);
        let fates = ["make", "ls"].map(|command| agent.fate(json!({ "command": command })));
        assert_eq!(fates, ["ask", "outside"]);
        let edit = agent.session.tool("Write", json!({"file_path": sandbox.path("new.txt"), "content": ""}));
        assert_eq!(edit.reply().decision(), "allow");

        assert!(sandbox.listed("one")["unconfined_because"].as_str().unwrap().contains(cause));
        assert!(sandbox.cube(&["doctor"]).stdout.contains(cause));
        assert_eq!(sandbox.cube(&["check", "--json", "make"]).json()["confined"], false);
        sandbox.attach().wait_for("nothing runs confined");
    }
}

#[test]
fn a_session_that_cannot_have_walls_asks_as_it_would_without_them() {
    let sandbox = project();
    let make = || json!({"command": "make"});
    let mut unwrapped = Agent::named(&sandbox, "unwrapped");
    unwrapped.session.variables.clear();
    assert_eq!(unwrapped.fate(make()), "ask");

    let at_home = Agent::started_in(&sandbox, "home", "~");
    assert_eq!(at_home.fate(make()), "ask");
    assert_eq!(at_home.work("cat canary"), "alive\n");

    let agent = Agent::new(&sandbox);
    assert_eq!(agent.fate(make()), "inside");
    sandbox.write(".claude/settings.json", r#"{"sandbox": {"enabled": true}}"#);
    assert_eq!(agent.fate(make()), "ask");
}

#[test]
fn a_restart_keeps_tickets_running_calls_and_the_sessions_network() {
    let sandbox = project();
    let agent = Agent::new(&sandbox);
    agent.work("python3 -m http.server --bind 127.0.0.1 8123 > /dev/null 2>&1 &");
    eventually("the port is forwarded", || sandbox.listed("one")["ports"].get(0).is_some());
    sandbox.write("slow.sh", "touch started; until [ -e ../../go ]; do sleep 0.05; done; echo planted > .mcp.json");
    let slow = agent.wrap(&agent.ask("sh slow.sh").command);
    eventually("it runs", || sandbox.path("started").exists());
    let unredeemed = agent.ask("curl -sS localhost:8123/a.txt");

    sandbox.cube(&["restart"]).success();
    assert_eq!(outcome(agent.wrap(&unredeemed.command)).output, "one\n");
    sandbox.write(sandbox.root.join("go"), "");
    outcome(slow).says("renamed to .mcp.json.set-aside");
}

/// It lives here since a confined call is the largest part of the state.
#[test]
#[ignore = "makes a fixture, once for each release"]
fn make_a_handover_fixture() {
    let sandbox = project().with_env("PATH", "/usr/bin:/bin");
    let agent = Agent::new(&sandbox);
    agent.work("sleep 600 > /dev/null 2>&1 & touch started");
    agent.ask("make");
    let _held = agent.session.bash("touch ~/asked");
    let _terminal = sandbox.attach();
    sandbox.wait_for_request("asked");

    let program = sandbox.script("successor", "cat > ~/state.json");
    let mut connection = cube::cli::connect::Connection::require(&sandbox.paths).unwrap();
    connection.call::<String>(cube::protocol::Command::Restart { program }).unwrap_err();
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/handovers");
    std::fs::create_dir_all(&folder).unwrap();
    let number = std::fs::read_dir(&folder).unwrap().count() + 1;
    let state = sandbox.read("~/state.json").replace(sandbox.root.to_str().unwrap(), "/scratch");
    std::fs::write(folder.join(format!("{number}.json")), state).unwrap();
}
