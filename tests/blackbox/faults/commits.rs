//! Nothing runs that the audit could not record, on any of the five ways in: a hook, an agent's own dialog, a later
//! answer, `cube run` and HTTP.

use rusqlite::Connection;

use crate::http::Client;
use crate::support::*;

/// From now on every commit of a call fails at once.
fn break_audit(sandbox: &Sandbox) {
    let triggers = "CREATE TRIGGER no_insert BEFORE INSERT ON calls BEGIN SELECT RAISE(ABORT, 'no room'); END;
                    CREATE TRIGGER no_update BEFORE UPDATE ON calls BEGIN SELECT RAISE(ABORT, 'no room'); END;";
    Connection::open(sandbox.paths.data.join("audit.db")).unwrap().execute_batch(triggers).unwrap();
}

#[track_caller]
fn fail_to_approve(sandbox: &Sandbox, request: &Value) {
    let refusal = sandbox.cube(&["approve", &request["id"].to_string()]).failure();
    assert!(refusal.contains("no room"), "{refusal}");
}

#[track_caller]
fn assert_refused(hook: Hook, decision: &str) {
    let reply = hook.reply();
    assert_eq!(reply.decision(), decision, "{reply:?}");
    assert!(reply.reason().contains("no room"), "{reply:?}");
}

fn dialog(agent: &Session, command: &str) -> Hook {
    agent.event("PermissionRequest", json!({"tool_name": "Bash", "tool_input": {"command": command}}))
}

#[test]
fn a_hook_gets_neither_a_yes_nor_a_pass() {
    let sandbox = Sandbox::new();
    let agent = sandbox.pane_session("one").with("permission_mode", "bypassPermissions");
    assert_eq!(agent.bash("ls").reply().decision(), "allow");
    assert_eq!(agent.bash("make").reply().decision(), "pass");
    break_audit(&sandbox);
    assert_refused(agent.bash("ls"), "blocked");
    assert_refused(agent.bash("make"), "blocked");
}

#[test]
fn a_dialog_is_denied_whether_it_is_new_or_answered() {
    let sandbox = Sandbox::new();
    let agent = sandbox.pane_session("one");
    let held = dialog(&agent, "make first");
    let request = sandbox.wait_for_request("make first");
    break_audit(&sandbox);
    assert_refused(dialog(&agent, "make second"), "deny");
    fail_to_approve(&sandbox, &request);
    assert_refused(held, "deny");
}

#[test]
fn a_later_approval_becomes_a_denial_and_answers_no_dialog_either() {
    let sandbox = Sandbox::new();
    let agent = sandbox.pane_session("one");
    let held = agent.bash("make");
    let request = sandbox.wait_for_request("make");
    break_audit(&sandbox);
    fail_to_approve(&sandbox, &request);
    assert_refused(held, "deny");
    assert_refused(dialog(&agent, "make"), "deny");
}

#[test]
fn cube_run_runs_nothing() {
    let sandbox = Sandbox::new();
    sandbox.start();
    let held = sandbox.spawn_cube(&["run", "--", "touch", "made"]);
    let request = sandbox.wait_for_request("touch made");
    break_audit(&sandbox);

    let at_once = sandbox.cube(&["run", "--", "echo", "ran"]);
    assert_eq!(at_once.stdout, "");
    assert!(at_once.failure().contains("no room"));
    fail_to_approve(&sandbox, &request);
    assert_eq!(held.finish().code, Some(126));
    assert!(!sandbox.path("made").exists());
}

#[test]
fn http_never_says_allowed() {
    let sandbox = Sandbox::new();
    let client = Client::start(&sandbox, "");
    let held = client.ask("make");
    break_audit(&sandbox);

    let (status, reply) = client.call("POST /api/hooks/permission-request", json!({"command": "ls"}));
    assert_eq!((status, &reply["allowed"]), (503, &Value::Null));
    let (status, reply) = client.answer(&held["request_id"], "approved", "");
    assert!(status != 200 && reply["error"].as_str().unwrap().contains("no room"), "{reply}");
    assert_eq!(client.ok(&format!("GET /api/hooks/permission/{}", held["request_id"]), Value::Null)["allowed"], false);

    let read = sandbox.outside_session("one").tool_payload("Bash", json!({"command": "ls"}));
    assert_eq!(client.ok("POST /hooks/PreToolUse", read)["hookSpecificOutput"]["permissionDecision"], "deny");
}
