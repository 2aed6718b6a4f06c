//! `cube restart`, which must lose nothing.

use std::collections::HashSet;
use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use super::*;

const RESTARTS: usize = 20;
/// It pauses now and then, so that the history can hold all of it.
const FLOOD: &str = r"i=0; until [ -e ~/stop ]; do i=$((i+1)); printf '\033[3%dm%d é\033[m\n' $((i%8)) $i
    [ $((i%40)) != 0 ] || sleep 0.01; done; echo end; cat";

fn restart(sandbox: &Sandbox) {
    assert!(sandbox.cube(&["restart"]).success().starts_with("The server now runs cube"));
}

#[test]
fn twenty_restarts_under_load_lose_no_process_output_request_or_row() {
    let sandbox = Sandbox::new().with_config("[ui]\nhistory_lines = 1000000\n");
    for name in ["flood-1", "flood-2"] {
        sandbox.open_pane(name, &["sh", "-c", FLOOD]);
    }
    let [busy, asking] = ["busy", "asking"].map(|name| sandbox.pane_session(name));
    let long_held = asking.bash("touch held-throughout");
    let first_request = sandbox.wait_for_request("held-throughout");
    let terminal = sandbox.attach();
    let processes = || sandbox.ls().iter().map(|session| session["pid"].clone()).collect::<Vec<_>>();
    let processes_before = processes();

    let is_over = AtomicBool::new(false);
    let keep_calling = |name: &str, answer: &(dyn Fn(&str) + Sync)| {
        let mut commands = Vec::new();
        while !is_over.load(Ordering::Relaxed) {
            let command = format!("{name}-{}-", commands.len());
            let hook = busy.bash(&command);
            answer(&command);
            assert_eq!(hook.reply().decision(), "allow", "{command}");
            commands.push(command);
        }
        commands
    };
    let commands = thread::scope(|scope| {
        let callers = [
            scope.spawn(|| keep_calling("echo one", &|_| {})),
            scope.spawn(|| keep_calling("echo two", &|_| {})),
            scope.spawn(|| keep_calling("touch file", &|command| sandbox.approve(&sandbox.wait_for_request(command)))),
        ];
        let restarts = scope.spawn(|| {
            for round in 0..RESTARTS {
                let held = asking.bash(&format!("touch round-{round}-"));
                let request = sandbox.wait_for_request(&format!("round-{round}-"));
                restart(&sandbox);
                sandbox.deny(&request);
                assert_eq!(held.reply().decision(), "deny");
            }
        });
        let restarted = restarts.join();
        is_over.store(true, Ordering::Relaxed);
        restarted.unwrap();
        callers.map(|caller| caller.join().unwrap()).concat()
    });

    assert_eq!(processes(), processes_before);
    assert_eq!(sandbox.wait_for_request("held-throughout")["id"], first_request["id"]);
    terminal.answer("held-throughout", "a");
    assert_eq!(long_held.reply().decision(), "allow");
    let audit = sandbox.audit();
    let approved: HashSet<_> =
        audit.iter().filter(|row| row["decision"] == "approved").map(|row| &row["command"]).collect();
    assert!(commands.iter().all(|command| approved.contains(&json!(command))));
    assert_eq!(audit.len(), commands.len() + RESTARTS + 1);

    sandbox.write("~/stop", "");
    for name in ["flood-1", "flood-2"] {
        sandbox.wait_in_pane(name, "end");
        let history = sandbox.cube(&["capture", name, "--history"]).success();
        let numbered = history.lines().take_while(|line| *line != "end");
        assert_eq!(numbered.zip(1..).find(|(line, number)| *line != format!("{number} é")), None);
    }
}

#[test]
fn the_old_server_carries_on_if_the_new_program_cannot_take_over() {
    let sandbox = Sandbox::new();
    let agent = sandbox.pane_session("one");
    let held = agent.bash("touch x");
    let request = sandbox.wait_for_request("touch x");
    let without_shim = sandbox.root.join("cube");
    Running::start(sandbox.command("cp").arg(cube_program()).arg(&without_shim), "").finish().success();
    let refusal = Running::start(sandbox.command(&without_shim).arg("restart"), "").finish().failure();
    assert!(refusal.contains("carries on") && refusal.contains("cube-hook is not beside it"), "{refusal}");

    let vanishing = r#"echo 'cube can take over'; rm "$0""#;
    let programs =
        [("true", "cannot take over"), ("echo 'cannot read it'; exit 1", "cannot read it"), (vanishing, "cannot run")];
    for (script, why) in programs {
        let program = sandbox.script("successor", script);
        let mut connection = cube::cli::connect::Connection::require(&sandbox.paths).unwrap();
        let refusal = connection.call::<String>(cube::protocol::Command::Restart { program }).unwrap_err();
        assert!(refusal.to_string().contains(why), "{refusal}");
    }
    assert_eq!(agent.bash("ls").reply().decision(), "allow");
    sandbox.approve(&request);
    assert_eq!(held.reply().decision(), "allow");
}

#[test]
fn a_newer_program_is_offered_and_becomes_the_server() {
    let sandbox = Sandbox::new();
    sandbox.open_pane("editor", &["sh", "-c", "echo before; vim -u NONE notes.txt; echo after; cat"]);
    let newer = sandbox.root.join("newer");
    fs::create_dir(&newer).unwrap();
    Running::start(sandbox.command("cp").args([cube_program(), hook_program(), newer.clone()]), "").finish().success();
    let terminal = Terminal::run(&sandbox.command(newer.join("cube")), 120, 30);
    terminal.wait_for("A newer cube is installed");
    terminal.type_text("ihalf a");
    terminal.wait_for("half a");

    Running::start(sandbox.command(newer.join("cube")).arg("restart"), "").finish().success();
    let server = sandbox.shell(&format!("ps -o command= -p {}", sandbox.server_pid().unwrap()));
    assert!(server.starts_with(newer.to_str().unwrap()), "{server}");
    terminal.type_text(" line");
    terminal.wait_for("half a line");
    terminal.press("Esc");
    terminal.type_line(":wq");
    sandbox.wait_in_pane("editor", "before\nafter");
    assert_eq!(sandbox.read("notes.txt"), "half a line\n");
}

#[test]
fn requests_keep_their_deadlines_and_a_hook_that_ends_still_withdraws_its_own() {
    let sandbox = Sandbox::new();
    let agent = sandbox.pane_session("one");
    let withdrawn = agent.bash("touch withdrawn");
    let deadline = |request: Value| request["deadline"].as_str().unwrap().to_owned();
    let before = deadline(sandbox.wait_for_request("withdrawn"));
    restart(&sandbox);
    assert_eq!(deadline(sandbox.wait_for_request("withdrawn")), before);
    withdrawn.interrupt();
    assert_eq!(sandbox.wait_for_decision("withdrawn")["decision"], "cancelled");
}

#[test]
fn a_restart_does_not_make_an_agents_new_permissions_count() {
    let sandbox = Sandbox::new();
    let agent = sandbox.pane_session("one");
    agent.bash("ls").reply();
    sandbox.write(".claude/settings.json", r#"{"permissions": {"allow": ["Bash(make:*)"]}}"#);
    restart(&sandbox);
    let _held = agent.bash("make");
    sandbox.wait_for_request("make");
}

#[test]
fn the_state_of_each_release_can_be_read() {
    let sandbox = Sandbox::new();
    let states = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/handovers")).unwrap();
    let states: Vec<_> = states.map(|state| fs::read(state.unwrap().path()).unwrap()).collect();
    assert!(!states.is_empty());
    for state in states {
        sandbox.cube_with_input(&["serve", "--check-handover"], state).success();
    }
}

#[test]
fn keys_for_cube_and_half_a_paste_do_not_become_keys_for_the_pane() {
    let sandbox = Sandbox::new();
    sandbox.open_pane("typed", &["sh", "-c", r"printf '\033[?2004h'; cat -v"]);
    let terminal = sandbox.attach();
    terminal.press("C-Space ,");
    terminal.wait_for("Rename");
    restart(&sandbox);
    terminal.wait_for("cube was restarted");
    terminal.type_line("lost");
    terminal.press("Esc");
    terminal.wait_until_gone("cube was restarted");

    terminal.type_text("before\x1b[200~one ");
    terminal.wait_for("before");
    restart(&sandbox);
    terminal.type_text("two\x1b[201~\r");
    sandbox.wait_in_pane("typed", "before^[[200~one two^[[201~");
    assert!(!sandbox.capture("typed").contains("lost"));
}

#[test]
fn broken_rules_stop_a_restart_and_the_database_stays_the_same() {
    let sandbox = Sandbox::new();
    let agent = sandbox.pane_session("one");
    let _held = agent.bash("touch held");
    let held = sandbox.wait_for_request("touch held");
    sandbox.write("~/.config/cube/rules.yaml", "rules: [");
    assert!(sandbox.cube(&["restart"]).failure().contains("rules.yaml"));

    sandbox.write("~/.config/cube/rules.yaml", "");
    sandbox.write("~/.config/cube/config.toml", "[audit]\ndatabase_path = '~/other.db'\n");
    restart(&sandbox);
    let _other = agent.bash("touch other");
    assert!(sandbox.wait_for_request("touch other")["id"].as_i64() > held["id"].as_i64());
}
