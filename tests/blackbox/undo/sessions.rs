//! Turns, calls that overlap, calls whose end is not heard, and what an agent is told.

use super::*;

#[test]
fn each_undo_of_a_turn_goes_one_turn_further_back() {
    let sandbox = project("");
    let agent = Agent::new(&sandbox, "agent");
    let mut states = Vec::new();
    for number in 0..2 {
        states.push(state(&sandbox));
        agent.prompt("Go on.");
        agent.run(&format!("echo {number} >> a.txt"));
        agent.write("b.txt", &number.to_string());
    }
    agent.prompt("Only look.");
    agent.run("ls");

    let undo_turn = || sandbox.cube(&["undo", "--session", "agent", "--turn"]);
    while let Some(earlier) = states.pop() {
        undo_turn().success();
        expect(&sandbox, &earlier, "after the undo");
    }
    assert!(undo_turn().failure().contains("no turn left"));
    sandbox.cube(&["undo", &newest_id(&sandbox)]).success();
    undo_turn().success();
    assert_eq!(sandbox.read("a.txt"), "one\n");
}

#[test]
fn the_agent_is_told_once_at_its_next_step_even_by_another_server() {
    let sandbox = project("");
    let agent = Agent::outside(&sandbox);
    let told = |reply: Reply| reply.json["hookSpecificOutput"]["additionalContext"].as_str().map(str::to_owned);

    sandbox.cube(&["undo", &agent.run("rm a.txt")]).success();
    let reply = agent.session.bash("ls").reply();
    assert_eq!(reply.decision(), "allow");
    assert!(told(reply).unwrap().contains("\"a.txt\""));
    assert_eq!(told(agent.prompt("Next.")), None);

    sandbox.cube(&["undo", &agent.run("rm b.txt")]).success();
    sandbox.crash_server();
    let _server = sandbox.serve();
    assert!(told(agent.prompt("Next.")).unwrap().contains("\"b.txt\""));
}

#[test]
fn what_an_overlapping_call_may_have_written_is_a_conflict() {
    let sandbox = project("");
    let slow = Agent::new(&sandbox, "slow");
    let call = slow.start("make");
    let quick = Agent::new(&sandbox, "quick").write("b.txt", "quick\n");
    sandbox.shell("echo slow > a.txt");
    let id = slow.end(call);

    let said = refusal(&sandbox, &id);
    assert!(said.contains(&format!("b.txt: call {quick} ran at the same time")) && !said.contains("a.txt"), "{said}");
    assert_eq!(sandbox.listed("slow")["shared_file"], Value::Null);
}

#[test]
fn what_the_user_changes_while_a_request_waits_is_not_the_calls() {
    let sandbox = project("");
    let agent = Agent { sandbox: &sandbox, session: sandbox.pane_session("agent") };
    let payload = agent.session.tool_payload("Bash", json!({"command": "rm a.txt"}));
    let hook = agent.session.raw(payload.to_string());
    let request = sandbox.wait_for_request("rm a.txt");
    sandbox.shell("echo user > b.txt");
    sandbox.approve(&request);
    assert_eq!(hook.reply().decision(), "allow");
    sandbox.shell("rm a.txt");

    let id = agent.end(Started { id: request["id"].to_string(), payload });
    assert_eq!(row(&sandbox, &id)["changes"], json!([{"path": "a.txt", "change": "deleted"}]));
}

#[test]
fn an_interrupted_call_is_undone_and_one_that_may_not_have_run_needs_force() {
    let sandbox = project("");
    let agent = Agent::new(&sandbox, "agent");
    let interrupted = agent.start("make");
    sandbox.shell("rm a.txt");
    agent.session.event("Interrupt", json!({"source": "user", "reason": "cancelled"})).reply();
    sandbox.cube(&["undo", &interrupted.id]).success();
    assert_eq!(sandbox.read("a.txt"), "one\n");

    let refused = agent.start("make");
    sandbox.shell("echo user > b.txt");
    agent.session.event("Interrupt", json!({"source": "user", "reason": "permission_denied"})).reply();
    assert!(refusal(&sandbox, &refused.id).contains("may be somebody else's work"));
}

#[test]
fn a_background_call_is_followed_until_the_agent_next_writes() {
    let sandbox = project("");
    let agent = Agent::new(&sandbox, "agent");
    let call = agent.start_tool("Bash", json!({"command": "make", "run_in_background": true}));
    agent.report_end(&call);
    sandbox.shell("rm a.txt");
    agent.write("b.txt", "next\n");

    assert!(refusal(&sandbox, &call.id).contains("a.txt: it ran in the background"));
    sandbox.cube(&["undo", &call.id, "--force"]).success();
    assert_eq!(sandbox.shell("cat a.txt b.txt"), "one\nnext\n");
}

#[test]
fn a_call_that_still_runs_is_a_conflict_and_one_that_never_ran_is_no_turn() {
    let sandbox = project("");
    let agent = Agent::new(&sandbox, "agent");
    let undo_turn = || sandbox.cube(&["undo", "--session", "agent", "--turn"]);
    agent.prompt("Build.");
    let call = agent.start("make");
    assert!(undo_turn().stdout.contains("it is still running"));
    sandbox.shell("rm a.txt");
    agent.end(call);

    agent.prompt("Again.");
    agent.start("make");
    agent.prompt("Never mind.");
    undo_turn().success();
    assert_eq!(sandbox.read("a.txt"), "one\n");
}

#[test]
fn two_live_sessions_that_change_one_file_are_flagged_until_one_commits() {
    let sandbox = project("");
    let [one, other] = ["one", "other"].map(|name| Agent::new(&sandbox, name));
    let terminal = sandbox.attach();
    one.write("a.txt", "first\n");
    other.run("echo second >> a.txt");

    terminal.wait_for("⇄ other");
    assert_eq!(sandbox.listed("one")["shared_file"], sandbox.path("a.txt").to_str().unwrap());
    other.run("git commit -qam Both");
    terminal.wait_until_gone("⇄");
}

#[test]
fn two_servers_share_one_store() {
    let sandbox = project("");
    let id = Agent::new(&sandbox, "agent").run("rm -r src");
    let elsewhere = |words: &[&str]| {
        let mut cube = sandbox.cube_command(words);
        cube.env("CUBE_SOCKET", sandbox.root.join("other"));
        Running::start(&mut cube, "").finish()
    };

    elsewhere(&["undo", &id]).success();
    elsewhere(&["kill-server"]);
    assert_eq!(sandbox.read("src/draft.c"), "untracked\n");
    sandbox.cube(&["undo", &newest_id(&sandbox)]).success();
    assert!(!sandbox.path("src").exists());
}

#[test]
fn an_agent_may_neither_undo_nor_read_the_store() {
    let sandbox = project("");
    let session = sandbox.outside_session("agent").with("permission_mode", "bypassPermissions");
    for command in ["cube undo 1", "cube diff 1"] {
        assert_eq!(session.bash(command).reply().decision(), "deny");
    }
    assert_eq!(session.bash("cat ~/.local/share/cube/undo/undo.db").reply().decision(), "ask");
}
