//! The decision table through the server and the shim.

use crate::support::{Sandbox, json};

const EXPENSIVE: &str = "promptcode expert 'why?' --model o3-pro";

#[test]
fn each_line_of_the_table_reaches_the_agent_and_the_audit() {
    let sandbox = Sandbox::new();
    sandbox.write("~/.claude/settings.json", r#"{"permissions": {"allow": ["Bash(npm test:*)"]}}"#);
    let agent = sandbox.pane_session("one");
    let blocked = agent.bash("git push --force origin main").reply();
    assert_eq!(blocked.decision(), "deny");
    assert!(blocked.reason().contains("open a pull request"), "{blocked:?}");
    assert_eq!(agent.bash("git status").reply().decision(), "allow");
    assert_eq!(agent.bash("npm test").reply().decision(), "pass");
    assert_eq!(agent.tool("WebSearch", json!({"query": "rust"})).reply().decision(), "pass");

    let row = |text| {
        let row = sandbox.wait_for_decision(text);
        format!("{} {} {}", row["decision"], row["responder"], row["rule"]).replace('"', "")
    };
    let expected = ["denied rule main-branch", "approved analyser null", "skipped claude null"];
    assert_eq!(["git push", "git status", "npm test"].map(row), expected);
}

#[test]
fn the_cost_gate_asks_in_bypass_mode_and_an_approval_covers_one_confirming_retry() {
    let sandbox = Sandbox::new();
    let agent = sandbox.pane_session("one").with("permission_mode", "bypassPermissions");
    let hook = agent.bash(EXPENSIVE);
    sandbox.approve(&sandbox.wait_for_request(EXPENSIVE));
    assert_eq!(hook.reply().decision(), "allow");
    let retry = format!("{EXPENSIVE} --yes");
    assert_eq!(agent.bash(&retry).reply().decision(), "allow");

    let hook = agent.bash(&retry);
    sandbox.deny(&sandbox.wait_for_request(&retry));
    let reply = hook.reply();
    assert_eq!(reply.decision(), "deny");
    assert!(reply.reason().contains("only your user can approve it"), "{reply:?}");
}

#[test]
fn the_overlay_shows_what_a_delete_would_take() {
    let sandbox = Sandbox::new();
    sandbox.write("build/kept", "x".repeat(3000));
    sandbox.git(&["add", "."]);
    sandbox.git(&["-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-m", "Files"]);
    sandbox.write("build/new", "");
    let agent = sandbox.pane_session("one");
    let terminal = sandbox.attach();
    let _held = agent.bash("rm -r build");
    terminal.enter_overlay("rm -r build");
    terminal.wait_for("2 files, 3.0 kB; 1 is not in git");
}
