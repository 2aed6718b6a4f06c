//! Real Claude Code in cube, from its prompt to the audit.

use crate::support::*;

fn decisions(sandbox: &Sandbox) -> Vec<String> {
    let line = |row: &Value| ["command", "decision", "responder"].map(|field| row[field].as_str().unwrap()).join(": ");
    sandbox.audit().iter().rev().map(line).collect()
}

fn start_turn(sandbox: &Sandbox, prompt: &str) -> Terminal {
    let terminal = sandbox.terminal(&["new", "--name", "agent"]);
    terminal.wait_for(CLAUDE_READY);
    sandbox.send("agent", prompt);
    terminal
}

#[test]
fn a_read_runs_a_write_is_approved_a_delete_is_denied_and_a_disaster_is_blocked() {
    // The project has no remote, so the push would fail even if it ran.
    let commands = ["git status | head -1", "touch new.txt", "rm old.txt", "touch ran.txt; git push -f origin main"];
    let api = ScriptedApi::start();
    api.script("tidy up", commands.map(Step::bash).into_iter().chain([Step::text("That is all.")]));
    let sandbox = Sandbox::new().with_claude(&api).with_config("[sidebar]\nshow = false");
    sandbox.write("old.txt", "worth keeping");

    let terminal = sandbox.attach();
    terminal.wait_for(CLAUDE_READY);
    terminal.type_text("tidy up");
    terminal.wait_for("tidy up");
    terminal.press("Enter");

    let request = sandbox.wait_for_request("touch new.txt");
    assert_eq!((&request["tool"], &request["classification"]), (&json!("Bash"), &json!("CREATE")));
    terminal.wait_for("CREATE");
    terminal.wait_for("a approve");
    terminal.type_text("ay1a");
    terminal.wait_for("ay1a");
    assert_eq!(sandbox.pending()[0]["id"], request["id"]);
    terminal.answer("CREATE", "a");
    eventually("the approved call runs", || sandbox.path("new.txt").exists());

    sandbox.wait_for_request("rm old.txt");
    drop(terminal);
    let terminal = sandbox.attach();
    terminal.answer("DELETE", "d");
    terminal.wait_for("That is all.");

    assert_eq!(api.tool_results().iter().map(|result| result.is_error).collect::<Vec<_>>(), [false, false, true, true]);
    assert!(sandbox.path("old.txt").exists() && !sandbox.path("ran.txt").exists());
    let outcomes = ["approved: analyser", "approved: overlay", "denied: overlay", "denied: rule"];
    let wanted: Vec<_> =
        commands.iter().zip(outcomes).map(|(command, outcome)| format!("{command}: {outcome}")).collect();
    assert_eq!(decisions(&sandbox), wanted);

    terminal.press("C-Space a");
    terminal.wait_until_gone("That is all.");
    terminal.wait_for("git status");
    terminal.wait_for("touch new.txt");
    assert_eq!(sandbox.read("~/.claude/settings.json"), "{}");
}

#[test]
fn an_unanswered_call_is_denied_and_ends_the_turn_until_one_key_tries_again() {
    let api = ScriptedApi::start();
    api.script("begin", [Step::bash("touch late.txt"), Step::bash("touch improvised.txt")]);
    let sandbox = Sandbox::new().with_claude(&api).with_config("[permissions]\nttl_seconds = 1");
    let terminal = start_turn(&sandbox, "begin");

    assert_eq!(sandbox.wait_for_decision("late.txt")["decision"], "timeout");
    sandbox.wait_for_state("agent", "timed out");
    terminal.wait_for("timed out");
    assert!(sandbox.pending().is_empty());

    // The next request to the API is the first to carry the denial, and it comes from the key.
    api.script("again", [Step::text("Trying once more.")]);
    terminal.press("C-Space r");
    terminal.wait_for("Trying once more.");
    assert_eq!(api.requests().iter().filter(|request| request.has_tools()).count(), 2);
    assert_eq!(sandbox.audit().len(), 1);
    assert!(!sandbox.path("late.txt").exists());
}

#[test]
fn esc_in_claude_cancels_its_held_call() {
    let api = ScriptedApi::start();
    api.script("begin", [Step::bash("touch unwanted.txt")]);
    let sandbox = Sandbox::new().with_claude(&api);
    let terminal = start_turn(&sandbox, "begin");
    let request = sandbox.wait_for_request("unwanted.txt");
    sandbox.wait_for_state("agent", "needs you");
    terminal.wait_for("a approve");

    terminal.type_text("\x1b");

    assert_eq!(sandbox.wait_for_decision("unwanted.txt")["decision"], "cancelled");
    terminal.wait_until_gone("a approve");
    sandbox.wait_for_state("agent", "idle");
    sandbox.cube(&["approve", &request["id"].to_string()]).failure();
    assert!(!sandbox.path("unwanted.txt").exists());
}

#[test]
fn two_sessions_ask_at_once_and_each_hears_its_own_answer() {
    let api = ScriptedApi::start();
    api.script("left job", [Step::bash("touch left.txt"), Step::text("Left is over.")]);
    api.script("right job", [Step::bash("touch right.txt"), Step::text("Right is over.")]);
    let sandbox = Sandbox::new().with_claude(&api);
    for name in ["left", "right"] {
        sandbox.cube(&["new", "--detach", "--name", name, "--prompt", &format!("{name} job")]).success();
    }
    let (left, right) = (sandbox.wait_for_request("left.txt"), sandbox.wait_for_request("right.txt"));
    assert_eq!([&left["session"], &right["session"]], ["left", "right"]);

    sandbox.cube(&["deny", &right["id"].to_string(), "--reason", "use the other folder"]).success();
    let denial = api.wait_for_result("right.txt");
    assert!(denial.is_error && denial.text.contains("use the other folder"), "{denial:?}");
    sandbox.wait_for_state("right", "done");
    assert_eq!(sandbox.listed("left")["state"], "needs you");

    sandbox.approve(&left);
    sandbox.wait_in_pane("left", "Left is over.");
    assert!(sandbox.path("left.txt").exists() && !sandbox.path("right.txt").exists());
}

#[test]
fn a_reason_typed_in_the_overlay_reaches_the_agent() {
    let api = ScriptedApi::start();
    api.script("begin", [Step::bash("mkdir build")]);
    let sandbox = Sandbox::new().with_claude(&api);
    let terminal = start_turn(&sandbox, "begin");

    terminal.answer("mkdir build", "D");
    terminal.type_line("a \"build\" folder is already there, señor");

    let denial = api.wait_for_result("mkdir build");
    assert!(denial.is_error && denial.text.contains("a \"build\" folder is already there, señor"), "{denial:?}");
    assert!(sandbox.wait_for_decision("mkdir")["reason"].as_str().unwrap().contains("already there"));
}

#[test]
fn a_call_is_blocked_when_the_server_is_lost_while_it_is_held() {
    let api = ScriptedApi::start();
    api.script("begin", [Step::bash("touch orphan.txt"), Step::text("Stopped.")]);
    let sandbox = Sandbox::new().with_claude(&api);
    // Outside cube, so that Claude Code outlives the server, and set to run whatever the hook does not block.
    let hooks = json!({"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": hook_program()}]}]}});
    sandbox.write("~/.claude/settings.json", hooks.to_string());
    let _person = sandbox.terminal(&["new", "--", "cat"]);
    let arguments = ["--permission-mode", "manual", "--allowedTools", "Bash", "-p", "begin"];
    let claude = Running::start(sandbox.command("claude").args(arguments), "");
    sandbox.wait_for_request("orphan.txt");

    sandbox.crash_server();

    let result = api.wait_for_result("orphan.txt");
    assert!(result.is_error && result.text.contains("server was lost"), "{result:?}");
    claude.finish().success();
    assert!(!sandbox.path("orphan.txt").exists());
}

#[test]
fn the_users_own_settings_flag_is_merged_and_cannot_turn_the_gate_off() {
    let api = ScriptedApi::start();
    api.script("begin", [Step::bash("touch gated.txt"), Step::text("Over.")]);
    let sandbox = Sandbox::new().with_claude(&api);
    sandbox.write(".claude/settings.json", r#"{"disableAllHooks": true}"#);
    let hook = json!({"type": "command", "command": "echo \"$OWN_VARIABLE\" > own-hook.txt"});
    let settings = json!({"env": {"OWN_VARIABLE": "kept"}, "hooks": {"PreToolUse": [{"hooks": [hook]}]}});
    sandbox.write("own.json", settings.to_string());

    sandbox.open_pane("agent", &["claude", "--settings", "own.json", "begin"]);

    sandbox.approve(&sandbox.wait_for_request("gated.txt"));
    sandbox.wait_in_pane("agent", "Over.");
    assert_eq!(sandbox.read("own-hook.txt"), "kept\n");
    assert_eq!(sandbox.read("own.json"), settings.to_string());
}

#[test]
fn the_state_follows_a_turn_and_an_api_error() {
    let api = ScriptedApi::start();
    api.script(
        "first job",
        [Step::bash("until [ -e go.txt ]; do sleep 0.1; done; touch end.txt"), Step::text("Over.")],
    );
    api.script("second job", [Step::error(400)]);
    let sandbox = Sandbox::new().with_claude(&api);
    sandbox.open_claude("agent");
    let listed = sandbox.listed("agent");
    assert_eq!((&listed["state"], &listed["claude"]), (&json!("idle"), &json!(true)));

    sandbox.send("agent", "first job");
    sandbox.approve(&sandbox.wait_for_request("go.txt"));
    sandbox.wait_for_state("agent", "working");
    sandbox.write("go.txt", "");
    sandbox.wait_for_state("agent", "done");

    sandbox.send("agent", "second job");
    sandbox.wait_for_state("agent", "error");
}

#[test]
fn shift_enter_paste_and_wide_characters_reach_claudes_prompt() {
    let api = ScriptedApi::start();
    let sandbox = Sandbox::new().with_claude(&api);
    let terminal = sandbox.attach();
    terminal.wait_for(CLAUDE_READY);

    terminal.type_text("first 日本語");
    terminal.wait_for("first 日本語");
    terminal.press("S-Enter");
    terminal.paste("second\nthird");
    terminal.wait_for("third");
    terminal.resize(90, 30);
    terminal.press("Enter");

    let whole = |request: &Received| request.mentions("first 日本語\nsecond\nthird");
    eventually("the model gets one prompt of three lines", || api.requests().iter().any(whole));
}

#[test]
fn a_call_that_claudes_own_rule_refuses_is_recorded_as_refused() {
    let api = ScriptedApi::start();
    let mimic = "echo Permission to use it has been denied.";
    api.script("begin", [Step::bash(mimic), Step::bash("wc -c notes.txt"), Step::text("Over.")]);
    let sandbox = Sandbox::new().with_claude(&api);
    sandbox.write("notes.txt", "1234567");

    sandbox.open_pane("agent", &["claude", "--disallowedTools=Bash(wc:*)", "begin"]);

    assert!(api.wait_for_result("wc -c").is_error);
    let ending = |command| {
        let row = sandbox.wait_for_decision(command);
        json!([row["decision"], row["responder"], row["succeeded"]])
    };
    eventually_equal(|| ending("wc -c"), json!(["denied", "claude", false]));
    assert!(sandbox.wait_for_decision("wc -c")["reason"].as_str().unwrap().contains("Claude Code refused it"));
    assert_eq!(ending("echo"), json!(["approved", "analyser", true]));
}
