//! `send`, `wait`, `last` and `events`, with a played agent.

use super::*;

fn wait(sandbox: &Sandbox, arguments: &[&str]) -> Option<i32> {
    sandbox.cube(&[&["wait"], arguments].concat()).code
}

fn prompt(agent: &Session) {
    agent.event("UserPromptSubmit", json!({"prompt": "Go."})).reply();
}

#[test]
fn wait_gives_the_worst_of_how_its_sessions_stopped() {
    let sandbox = Sandbox::new();
    let [one, two, three] = ["one", "two", "three"].map(|name| sandbox.pane_session(name));
    [&one, &two, &three].into_iter().for_each(prompt);
    assert_eq!(wait(&sandbox, &["one", "--timeout", "0.05"]), Some(124));

    let waiting = sandbox.spawn_cube(&["wait", "--any", "one", "two"]);
    two.event("Stop", json!({"background_tasks": [{"type": "shell"}]})).reply();
    assert_eq!(waiting.finish().success(), "two\n");
    let _held = one.bash("touch x");
    sandbox.wait_for_request("touch x");
    assert_eq!(wait(&sandbox, &["one", "two"]), Some(3));
    three.event("Stop", json!({"background_tasks": [{"type": "subagent"}]})).reply();
    assert_eq!(wait(&sandbox, &["two", "three", "--timeout", "0"]), Some(124));
    three.event("StopFailure", json!({"error": "server_error"})).reply();
    assert_eq!(wait(&sandbox, &["one", "two", "three"]), Some(1));
    assert!(sandbox.cube(&["wait", "four"]).failure().contains("there is no session `four`"));
}

#[test]
fn a_pane_without_an_agent_is_done_when_its_program_ends() {
    let sandbox = Sandbox::new();
    sandbox.start();
    sandbox.open_pane("job", &["sh", "-c", "read line; echo \"$line\" > typed.txt"]);
    assert_eq!(wait(&sandbox, &["job", "--timeout", "0"]), Some(124));
    let waiting = sandbox.spawn_cube(&["wait", "job"]);
    sandbox
        .cube(&["send", "--keys", "job", "wrong", "C-u", "two words", "Space", "-x", "y", "BSpace", "Enter"])
        .success();
    waiting.finish().success();
    assert_eq!(sandbox.read("typed.txt"), "two words -x\n");
    assert_eq!(wait(&sandbox, &["job"]), Some(0));
    assert!(sandbox.cube(&["send", "--wait", "idle", "text"]).failure().contains("runs no agent"));
}

#[test]
fn the_last_answer_is_whole_and_holds_no_escape() {
    let sandbox = Sandbox::new();
    let agent = sandbox.pane_session("one");
    prompt(&agent);
    assert!(sandbox.cube(&["last", "one"]).failure().contains("has not answered"));
    let long = "\ta line 👩‍💻\n".repeat(20_000);
    agent.event("Stop", json!({"last_assistant_message": format!("{long}\x1b[2Jend")})).reply();
    assert_eq!(sandbox.cube(&["last", "one"]).success(), format!("{long}‹U+001B›[2Jend\n"));
}

#[test]
fn events_tell_of_requests_answers_and_states_and_go_on_after_a_restart() {
    let sandbox = Sandbox::new();
    let agent = sandbox.pane_session("one");
    let events = sandbox.spawn_cube(&["events"]);
    let await_listener = |marker: &str| {
        eventually("it listens", || {
            agent.bash(&format!("echo {marker}")).reply();
            events.stdout().contains(marker)
        });
    };
    await_listener("first");
    sandbox.cube(&["restart"]).success();
    await_listener("second");
    let hook = agent.bash("touch x");
    let request = sandbox.wait_for_request("touch x");
    eventually("the state is told", || events.stdout().contains("needs you"));
    sandbox.deny(&request);
    hook.reply();
    agent.event("Stop", json!({"last_assistant_message": "Over."})).reply();
    eventually("the end is told", || events.stdout().contains(r#""state":"done""#));
    sandbox.cube(&["kill-server"]).success();

    let lines = events.finish().json_lines();
    let of_type = |kind: &str| lines.iter().find(|line| line["type"] == kind).unwrap();
    assert!(lines.iter().all(|line| line["session"] == "one"), "{lines:?}");
    assert_eq!([&of_type("request")["id"], &of_type("answer")["id"]], [&request["id"]; 2]);
    assert_eq!([&of_type("answer")["decision"], &of_type("turn")["answer"]], ["denied", "Over."]);
}

#[test]
fn an_agent_can_wait_and_read_but_not_type_merge_or_restart() {
    let sandbox = project();
    new_worktree(&sandbox, "fix", &[]).success();
    let tries = [
        "send --keys fix Enter",
        "send --wait fix text",
        "events",
        "restart",
        "worktree merge fix",
        "worktree remove fix",
        "new --detach --worktree other",
    ];
    let script: String = tries.iter().map(|words| format!("cube {words}; echo $? >> ~/codes\n")).collect();
    sandbox.script("claude", &format!("{script}cube wait fix --timeout 0; echo $? >> ~/codes; exec cat"));
    sandbox.cube(&["new", "--detach", "--name", "agent"]).success();
    eventually_equal(|| sandbox.read("~/codes"), "1\n".repeat(tries.len()) + "124\n");
    assert_eq!(sandbox.shell("ls ../project.worktrees"), "fix\n");
}
