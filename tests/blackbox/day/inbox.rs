//! Questions, plans, dialogs and finished turns, answered without going to their panes.

use super::*;

fn questions() -> Step {
    let options = |labels: &[&str]| {
        labels.iter().map(|label| json!({"label": label, "description": "It is fine."})).collect::<Vec<_>>()
    };
    let store = json!({"question": "Which store?", "header": "Store", "multiSelect": false, "options": options(&["Files", "SQLite"])});
    let parts = json!({"question": "Which parts?", "header": "Parts", "multiSelect": true, "options": options(&["Cart", "Search", "Login"])});
    Step::tool("AskUserQuestion", json!({"questions": [store, parts]}))
}

/// The buttons show once the item can be answered.
#[track_caller]
fn enter(terminal: &Terminal, announced_by: &str, button: &str) {
    terminal.wait_for(announced_by);
    terminal.press("C-q");
    terminal.wait_for(button);
}

#[test]
fn a_question_a_plan_and_a_finished_turn_are_answered_while_another_pane_has_the_focus() {
    let api = ScriptedApi::start();
    let sandbox = Sandbox::new().with_claude(&api);
    let write = json!({"file_path": sandbox.path("made.txt"), "content": "text"});
    api.script(
        "Think.",
        [questions(), Step::tool("ExitPlanMode", json!({"plan": "sketch"})), Step::text("Shall I show the plan?")],
    );
    api.script(
        "Yes, show it.",
        [Step::tool("ExitPlanMode", json!({})), Step::tool("Write", write), Step::text("Built.")],
    );
    let terminal = attach_to_witness(&sandbox);
    sandbox.open_pane("agent", &["claude", "--permission-mode", "plan", "Think."]);

    enter(&terminal, "Which store?", "1-9 answer");
    terminal.press("2 Enter 1 3 4");
    terminal.type_line("and 2 more");
    let answers = api.wait_for_result("Which store?").text;
    assert!(answers.contains(r#""SQLite""#) && answers.contains(r#""Cart, Login, and 2 more""#), "{answers}");

    // Claude Code shows only a plan that is in the file of its choosing, which it names in refusing the first.
    let refusal = api.wait_for_result("sketch").text;
    sandbox
        .write(refusal.split(' ').find(|word| word.contains("/plans/")).unwrap().trim_end_matches('.'), "1. Sand it");
    enter(&terminal, "1 finished", "r reply");
    terminal.wait_for("Shall I show the plan?");
    terminal.type_line("rYes, show it.");

    enter(&terminal, "Sand it", "accept its edits");
    terminal.press("s");
    assert_eq!(sandbox.wait_for_decision("made.txt")["permission_mode"], "acceptEdits");
    enter(&terminal, "1 finished", "x dismiss");
    terminal.wait_for("Built.");
    terminal.press("x");
    terminal.wait_until_gone("Built.");
    assert_nothing_was_typed(&sandbox, &terminal);
}

#[test]
fn the_dialogs_before_the_first_hook_are_answered_in_the_overlay() {
    let api = ScriptedApi::start();
    let sandbox = Sandbox::new().with_claude(&api);
    sandbox.write("~/new/.mcp.json", r#"{"mcpServers": {"notes": {"command": "true"}}}"#);
    let terminal = attach_to_witness(&sandbox);
    sandbox.cube(&["new", "--detach", "--name", "agent", "--cwd", sandbox.path("~/new").to_str().unwrap()]).success();

    enter(&terminal, "Trust this folder?", "1-9 answer");
    terminal.wait_for("2. Yes, I trust this folder");
    terminal.press("2 Enter");
    enter(&terminal, "New MCP server", "1-9 answer");
    assert_eq!(sandbox.listed("agent")["state"], "needs you");
    terminal.press("1 Enter");
    sandbox.wait_in_pane("agent", CLAUDE_READY);
    eventually("the server is enabled", || {
        sandbox.read("~/new/.claude/settings.local.json").contains("enabledMcpjsonServers")
    });
    terminal.wait_until_gone("A dialog waits");
    assert_eq!(sandbox.wait_for_decision("I trust this folder")["responder"], "overlay");
    assert_nothing_was_typed(&sandbox, &terminal);
}

#[test]
fn a_dialog_that_cube_cannot_answer_is_queued_and_leads_to_its_pane() {
    let sandbox = Sandbox::new();
    sandbox.script("claude", r"printf 'Paste your code:\n\033]7501;state=blocked\007'; exec cat");
    let terminal = attach_to_witness(&sandbox);
    sandbox.cube(&["new", "--detach", "--name", "agent"]).success();
    enter(&terminal, "Paste your code:", "g go to pane");
    terminal.press("a");
    terminal.wait_for("can only be answered in its pane");
    terminal.press("g");
    terminal.wait_until_gone("listening");
    assert_eq!(sandbox.capture("agent"), "Paste your code:\n");
}

#[test]
fn the_inbox_lists_all_that_waits_opens_no_pane_and_outlives_a_restart() {
    let sandbox = Sandbox::new();
    let mut inbox = sandbox.terminal(&["inbox"]);
    inbox.wait_for("Nothing is waiting");
    let [one, two] = ["one", "two"].map(|id| sandbox.outside_session(id));
    let held = one.bash("touch first");
    inbox.wait_for("touch first");
    two.event("Stop", json!({"last_assistant_message": "All \u{1b}[2J green."})).reply();
    inbox.wait_for("All ‹U+001B›[2J green.");
    inbox.paste("a");
    inbox.wait_for("Not typed");
    assert_eq!(sandbox.pending().len(), 1);

    sandbox.cube(&["restart"]).success();
    inbox.wait_for("cube was restarted");
    inbox.press("Esc");
    inbox.wait_until_gone("cube was restarted");
    inbox.wait_for("allow similar");
    inbox.press("a");
    assert_eq!(held.reply().decision(), "allow");
    inbox.wait_for("r reply");
    assert!(sandbox.ls().iter().all(|session| session["outside"] == true));
    inbox.press("q");
    assert_eq!(inbox.wait_for_exit(), 0);
}

#[test]
fn the_inbox_does_not_open_inside_a_pane() {
    let sandbox = Sandbox::new();
    sandbox.open_pane("shell", &["sh"]);
    sandbox.send("shell", "cube inbox");
    sandbox.wait_in_pane("shell", "the overlay is the inbox");
}

#[test]
fn the_inbox_takes_no_answer_from_earlier_typing_after_the_prefix_or_in_a_pane_of_tmux() {
    for (earlier_keys, variable) in [("n o w", "UNUSED"), ("C-Space", "UNUSED"), ("", "TMUX_PANE")] {
        let sandbox = Sandbox::new();
        let inbox = Terminal::run(sandbox.cube_command(&["inbox"]).env(variable, "%1"), 100, 30);
        inbox.wait_for("Nothing is waiting");
        if !earlier_keys.is_empty() {
            inbox.press(earlier_keys);
            inbox.wait_for("Not typed");
        }
        let held = sandbox.outside_session("one").bash("touch x");
        inbox.wait_for("allow similar");
        inbox.press("a C-q d");
        assert_eq!(held.reply().decision(), "deny", "{earlier_keys}");
    }
}
