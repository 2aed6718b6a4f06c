//! Dialogs that Claude Code raises itself join the queue, and can be answered on either side.

use crate::support::*;

const DIALOG: &str = "Do you want to proceed?";

/// cube lets the read through, and the user's own `permissions.ask` makes Claude Code ask all the same.
fn at_a_dialog(api: &ScriptedApi) -> (Sandbox, Terminal) {
    api.script("begin", [Step::bash("wc -c notes.txt"), Step::text("Over.")]);
    let sandbox = Sandbox::new().with_claude(api).with_config("[permissions]\nttl_seconds = 1");
    sandbox.write("~/.claude/settings.json", r#"{"permissions": {"ask": ["Bash(wc:*)"]}}"#);
    sandbox.write("notes.txt", "1234567");
    let terminal = sandbox.terminal(&["new", "--name", "agent", "--prompt", "begin"]);
    let request = sandbox.wait_for_request("wc -c");
    assert_eq!((&request["dialog"], &request["deadline"]), (&json!(true), &Value::Null));
    sandbox.wait_in_pane("agent", DIALOG);
    (sandbox, terminal)
}

#[test]
fn a_dialog_is_answered_from_the_overlay() {
    let api = ScriptedApi::start();
    let (sandbox, terminal) = at_a_dialog(&api);

    terminal.answer("wc -c", "a");

    assert_eq!(api.wait_for_result("wc -c").text, "7 notes.txt");
    let rows = sandbox.audit();
    assert_eq!(rows.len(), 1, "one row for each call: {rows:?}");
    assert_eq!([&rows[0]["decision"], &rows[0]["responder"]], ["approved", "overlay"]);
}

#[test]
fn a_dialog_answered_in_the_pane_leaves_the_queue_and_is_recorded() {
    for (key, decision) in [("1", "approved"), ("Esc", "denied")] {
        let api = ScriptedApi::start();
        let (sandbox, terminal) = at_a_dialog(&api);

        press_until(&terminal, key, || !sandbox.capture("agent").contains(DIALOG));

        eventually("the queue is empty", || sandbox.pending().is_empty());
        let outcome = || ["decision", "responder"].map(|field| sandbox.audit()[0][field].clone());
        eventually_equal(outcome, [decision, "dialog"]);
    }
}

#[test]
fn a_person_who_approved_a_call_is_not_asked_again_by_claude() {
    let api = ScriptedApi::start();
    api.script("begin", [Step::bash("touch once.txt"), Step::text("Over.")]);
    let sandbox = Sandbox::new().with_claude(&api);
    sandbox.write("~/.claude/settings.json", r#"{"permissions": {"ask": ["Bash(touch:*)"]}}"#);
    sandbox.cube(&["new", "--detach", "--name", "agent", "--prompt", "begin"]).success();

    sandbox.approve(&sandbox.wait_for_request("once.txt"));

    sandbox.wait_in_pane("agent", "Over.");
    assert!(sandbox.path("once.txt").exists());
    assert_eq!(sandbox.audit().len(), 1);
}

#[test]
fn an_approval_answers_one_dialog_for_that_very_call() {
    let sandbox = Sandbox::new();
    let agent = sandbox.pane_session("agent");
    let dialog =
        |command| agent.event("PermissionRequest", json!({"tool_name": "Bash", "tool_input": {"command": command}}));
    let call = agent.bash("touch one");
    sandbox.approve(&sandbox.wait_for_request("touch one"));
    assert_eq!(call.reply().decision(), "allow");

    let other = dialog("touch other");
    sandbox.deny(&sandbox.wait_for_request("touch other"));
    assert_eq!(other.reply().decision(), "deny");

    assert_eq!(dialog("touch one").reply().decision(), "allow");
    let repeat = dialog("touch one");
    sandbox.deny(&sandbox.wait_for_request("touch one"));
    assert_eq!(repeat.reply().decision(), "deny");
}

#[test]
fn a_call_that_ran_is_recorded_as_approved_even_if_a_later_answer_denied_its_dialog() {
    let sandbox = Sandbox::new();
    let agent = sandbox.pane_session("agent");
    let call = agent.tool_payload("Bash", json!({"command": "ls raced"}));
    assert_eq!(agent.raw(call.to_string()).reply().decision(), "allow");
    let dialog = agent.event("PermissionRequest", json!({"tool_name": "Bash", "tool_input": call["tool_input"]}));
    sandbox.deny(&sandbox.wait_for_request("ls raced"));
    assert_eq!(dialog.reply().decision(), "deny");

    agent.event("PostToolUse", json!({"tool_use_id": call["tool_use_id"]})).reply();

    eventually_equal(
        || ["decision", "responder"].map(|field| sandbox.audit()[0][field].clone()),
        ["approved", "dialog"],
    );
}
