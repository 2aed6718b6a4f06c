//! The mode that a session is left in once its plan is approved in cube.

use crate::support::*;

/// Has a session that is in plan mode show a plan, and approves it. A Write follows.
fn approve_a_plan(sandbox: &Sandbox, api: &ScriptedApi) {
    let write = json!({"file_path": sandbox.path("made.txt"), "content": "text"});
    api.script("draft it", [Step::tool("ExitPlanMode", json!({"plan": "sketch"})), Step::text("Drafted.")]);
    api.script("show it", [Step::tool("ExitPlanMode", json!({})), Step::tool("Write", write), Step::text("Over.")]);
    sandbox.send("agent", "draft it");
    // Claude Code shows only a plan that is in the file of its choosing, which it names in refusing this one.
    let refusal = api.wait_for_result("sketch").text;
    let file = refusal.split(' ').find(|word| word.contains("/plans/")).unwrap().trim_end_matches('.');
    sandbox.write(file, "1. Sand it");
    sandbox.wait_in_pane("agent", "Drafted.");
    sandbox.send("agent", "show it");
    sandbox.approve(&sandbox.wait_for_request("Sand it"));
}

#[test]
fn a_mode_that_shift_tab_passed_through_does_not_follow_the_plan() {
    let api = ScriptedApi::start();
    let sandbox = Sandbox::new().with_claude(&api);
    let terminal = sandbox.terminal(&["new", "--name", "agent"]);
    terminal.wait_for(CLAUDE_READY);
    for mode in ["accept edits on", "plan mode on"] {
        terminal.press("S-Tab");
        terminal.wait_for(mode);
    }

    approve_a_plan(&sandbox, &api);

    let write =
        eventually_some("the Write is judged", || sandbox.audit().into_iter().find(|row| row["tool"] == "Write"));
    assert_eq!([&write["permission_mode"], &write["decision"]], ["default", "waiting"]);
}

#[test]
fn an_agent_that_chose_to_plan_gets_its_mode_back() {
    let api = ScriptedApi::start();
    api.script("think first", [Step::tool("EnterPlanMode", json!({})), Step::text("Thinking it over.")]);
    let sandbox = Sandbox::new().with_claude(&api);
    sandbox.open_pane("agent", &["claude", "--permission-mode", "acceptEdits", "think first"]);
    sandbox.wait_in_pane("agent", "Thinking it over.");

    approve_a_plan(&sandbox, &api);

    assert_eq!(sandbox.wait_for_decision("made.txt")["permission_mode"], "acceptEdits");
}
