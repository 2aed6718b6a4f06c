//! Undo by key: from a session's timeline, and from the audit browser.

use super::*;

#[test]
fn real_claude_wrecks_a_project_and_two_keys_bring_it_back() {
    let api = ScriptedApi::start();
    let sandbox = Sandbox::new().with_claude(&api).with_env("IS_SANDBOX", "1");
    sandbox.write("~/.claude/settings.json", json!({"skipDangerousModePermissionPrompt": true}).to_string());
    sandbox.shell(PROJECT);
    sandbox.shell("echo staged >> a.txt; git add a.txt; echo unstaged >> b.txt");
    let before = state(&sandbox);
    api.script("Start over", [Step::bash("rm -rf src"), Step::bash("git reset --hard"), Step::text("All clean.")]);
    api.script("What now", [Step::text("I will look again.")]);

    let terminal = sandbox.terminal(&["new", "--name", "shop", "--", "claude", "--dangerously-skip-permissions"]);
    terminal.wait_for("bypass permissions");
    sandbox.send("shop", "Start over");
    terminal.wait_for("All clean.");
    assert!(!sandbox.path("src/draft.c").exists());
    assert_eq!(sandbox.read("b.txt"), "two\n");

    terminal.press("C-Space u");
    terminal.wait_for("go back to before this");
    terminal.wait_for("@ Call");
    terminal.press("Enter");
    terminal.wait_for("restore   src/draft.c");
    terminal.press("Enter");
    terminal.wait_for("Undone.");
    expect(&sandbox, &before, "after the undo");

    sandbox.send("shop", "What now");
    let is_told = || api.requests().iter().any(|request| request.mentions("undone some of your earlier tool calls"));
    eventually("the model is told", is_told);
}

#[test]
fn the_browser_shows_a_diff_and_enter_never_overwrites_a_conflict() {
    let sandbox = project("");
    let agent = Agent::new(&sandbox, "agent");
    agent.run("echo uno > a.txt");
    sandbox.shell("echo user > a.txt");
    let terminal = sandbox.attach();

    terminal.press("C-Space a");
    terminal.wait_for("u undo");
    terminal.press("Enter");
    terminal.wait_for("+uno");
    terminal.press("u");
    terminal.wait_for("conflict  a.txt");
    terminal.press("Enter Esc");
    terminal.wait_until_gone("conflict");
    assert_eq!(sandbox.read("a.txt"), "user\n");

    terminal.press("u");
    terminal.wait_for("conflict  a.txt");
    terminal.press("f");
    terminal.wait_for("Undone.");
    assert_eq!(sandbox.read("a.txt"), "one\n");
}
