//! The overlay in a real terminal: what it shows, and where the keyboard is.

use crate::support::*;

fn watching(sandbox: &Sandbox) -> Terminal {
    sandbox.configure("[sidebar]\nshow = false");
    sandbox.terminal(&["new", "--name", "agent", "--", "cat"])
}

#[test]
fn an_edit_is_shown_as_a_coloured_diff() {
    let sandbox = Sandbox::new();
    let terminal = watching(&sandbox);
    let file = sandbox.write("limits.rs", "// Limits.\nconst MOST: u32 = 10;\n");
    let hook =
        sandbox.pane_session("agent").tool("Edit", json!({"file_path": file, "old_string": "10", "new_string": "25"}));

    terminal.enter_overlay("UPDATE");

    let colour = |text| {
        let (column, row) = terminal.wait_for(text);
        terminal.inspect(|screen| screen.cell(row, column).unwrap().fgcolor())
    };
    let (removed, added) = (colour("const MOST: u32 = 10;"), colour("const MOST: u32 = 25;"));
    assert!(removed != added && ![removed, added].contains(&colour("// Limits.")));
    terminal.press("d");
    assert_eq!(hook.reply().decision(), "deny");
}

#[test]
fn escapes_in_a_command_are_shown_and_never_sent_to_the_terminal() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.terminal(&["new", "--name", "agent", "--", "cat"]);
    terminal.set_focus(false);
    let _hook = sandbox.pane_session("agent").bash("touch '\x1b]52;c;aGk=\x07\x1b[8mhidden\u{202e}'");

    terminal.enter_overlay("hidden");

    terminal.wait_for("‹U+001B›[8mhidden‹U+202E›");
    let listed = sandbox.cube(&["pending"]).success() + &sandbox.cube(&["audit"]).success();
    for written in [terminal.output(), listed] {
        assert!(["\x1b]52", "\x1b[8m", "\u{202e}"].iter().all(|escape| !written.contains(escape)));
    }
}

#[test]
fn the_keyboard_returns_to_the_pane_once_the_waiting_requests_are_answered() {
    let sandbox = Sandbox::new();
    let terminal = watching(&sandbox);
    let agent = sandbox.pane_session("agent");
    let [first, second] =
        ["touch first", "touch second"].map(|command| (agent.bash(command), sandbox.wait_for_request(command)).0);
    terminal.enter_overlay("2 waiting");
    terminal.wait_for("1 of 2 waiting");
    let mut later = agent.bash("touch later");
    terminal.wait_for("1 of 3 waiting");

    terminal.press("a");
    assert_eq!(first.reply().decision(), "allow");
    terminal.wait_until_answerable("touch second");
    terminal.press("d");
    assert_eq!(second.reply().decision(), "deny");

    terminal.wait_until_answerable("touch later");
    terminal.type_text("a dad");
    sandbox.wait_in_pane("agent", "a dad");
    assert!(later.is_held());
}

#[test]
fn buttons_can_be_clicked_and_the_card_resizes_no_pane() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.terminal(&["new", "--name", "agent", "--", "sh"]);
    let agent = sandbox.pane_session("agent");
    let size = sandbox.size_of("agent");
    for (command, button, decision) in [("touch yes", "a approve", "allow"), ("touch no", "d deny", "deny")] {
        let hook = agent.bash(command);
        terminal.wait_until_answerable(command);
        assert_eq!(sandbox.size_of("agent"), size);

        terminal.click(terminal.wait_for(button));

        assert_eq!(hook.reply().decision(), decision);
        terminal.wait_until_gone(button);
    }
}

#[test]
fn ninety_calls_of_a_refactor_in_a_worktree_take_at_most_three_prompts() {
    let sandbox = Sandbox::new();
    sandbox.git(&["commit", "--quiet", "--allow-empty", "--message", "Begin"]);
    sandbox.git(&["worktree", "add", "--quiet", ".claude/worktrees/tidy"]);
    let (terminal, tree) = (watching(&sandbox), sandbox.path(".claude/worktrees/tidy"));
    let agent = sandbox.pane_session("agent").with("cwd", json!(tree));
    let mut prompts = 0;
    for step in 0..90 {
        let file = tree.join(format!("src/part{}/file{step}.rs", step % 7));
        let mut hook = match step % 3 {
            2 => agent.bash(&format!("cargo test case_{step} 2>&1 | tail -20")),
            _ => agent.tool("Edit", json!({"file_path": file, "old_string": "a", "new_string": "b"})),
        };
        eventually("the call is answered or shown", || !hook.is_held() || terminal.shows("a approve"));
        if hook.is_held() {
            prompts += 1;
            terminal.press("C-q s Enter");
            terminal.wait_until_gone("waiting");
        }
        assert_eq!(hook.reply().decision(), "allow");
    }
    assert!((1..=3).contains(&prompts), "{prompts} prompts");
}

#[test]
fn a_subagents_request_says_whose_it_is_and_what_that_one_was_told() {
    let api = ScriptedApi::start();
    let task = json!({"description": "Look", "prompt": "survey the cellar", "subagent_type": "general-purpose"});
    api.script("begin", [Step::tool("Agent", task), Step::text("It has started.")]);
    api.script("survey the cellar", [Step::bash("touch found.txt"), Step::text("Found.")]);
    let sandbox = Sandbox::new().with_claude(&api);
    sandbox.cube(&["new", "--detach", "--name", "agent", "--prompt", "begin"]).success();
    sandbox.wait_for_request("found.txt");
    let terminal = sandbox.terminal(&["new", "--", "cat"]);

    terminal.answer("agent › general-purpose · Bash", "v");

    terminal.wait_for("survey the cellar");
}

#[test]
fn the_card_makes_way_for_a_dialog_and_comes_back() {
    let sandbox = Sandbox::new();
    let _hook = sandbox.pane_session("agent").bash("touch x");
    let terminal = sandbox.attach();
    terminal.wait_until_answerable("touch x");

    terminal.press("C-Space w");
    terminal.wait_until_gone("a approve");
    terminal.press("C-c");

    terminal.wait_until_answerable("touch x");
}

/// Returns once the server has taken all the keys so far: the prefix leaves the overlay, and the mark reaches the pane.
#[track_caller]
fn finish_typing(sandbox: &Sandbox, terminal: &Terminal, mark: &str) {
    terminal.press("C-Space Esc");
    terminal.type_text(mark);
    sandbox.wait_in_pane("agent", mark);
}

#[test]
fn a_request_cannot_be_answered_from_a_terminal_that_it_has_not_reached() {
    let sandbox = Sandbox::new();
    let stalled = watching(&sandbox);
    let lively = sandbox.attach();
    stalled.set_stalled(true);
    let hook = sandbox.pane_session("agent").bash("touch unseen");
    lively.wait_until_answerable("touch unseen");

    stalled.press("C-q a");

    finish_typing(&sandbox, &stalled, "<typed>");
    assert_eq!(sandbox.pending().len(), 1);
    stalled.set_stalled(false);
    stalled.answer("touch unseen", "a");
    assert_eq!(hook.reply().decision(), "allow");
}

#[test]
fn a_low_terminal_shows_the_command_or_takes_no_answer() {
    let sandbox = Sandbox::new();
    let terminal = watching(&sandbox);
    let hook = sandbox.pane_session("agent").bash("touch cramped");
    terminal.enter_overlay("touch cramped");

    terminal.resize(100, 5);
    terminal.wait_for("Too small to answer in");
    terminal.press("a");
    terminal.resize(100, 7);

    terminal.wait_until_answerable("touch cramped");
    assert_eq!(sandbox.pending().len(), 1);
    terminal.press("a");
    assert_eq!(hook.reply().decision(), "allow");
}

#[test]
fn a_choice_typed_at_another_panes_question_reaches_no_pane() {
    let sandbox = Sandbox::new();
    let asker = sandbox.pane_session("asker");
    let terminal = watching(&sandbox);
    let options = json!([{"label": "Red"}, {"label": "Blue"}]);
    let input = json!({"questions": [{"question": "Which colour?", "options": options}]});
    let _hook = asker.event("PermissionRequest", json!({"tool_name": "AskUserQuestion", "tool_input": input}));
    terminal.wait_for("Which colour?");
    terminal.press("C-q");
    terminal.wait_for("2. Blue");

    // After a stray key, `g` must not carry the rest of a sentence into the dialog.
    terminal.press("2 g o Enter");

    finish_typing(&sandbox, &terminal, "<typed>");
    assert_eq!(sandbox.capture("agent").trim_end(), "<typed>");
    assert_eq!(sandbox.capture("asker").trim_end(), "");
}

#[test]
fn a_huge_write_opens_without_being_counted_and_its_end_can_be_read() {
    let sandbox = Sandbox::new();
    let terminal = watching(&sandbox);
    let content = format!("the start\n{}the very end\n", format!("{}\n", "filler ".repeat(14)).repeat(20_000));
    let input = json!({"file_path": sandbox.path("huge.txt"), "content": content});
    let hook = sandbox.pane_session("agent").tool("Write", input);

    terminal.enter_overlay("huge.txt");

    terminal.wait_for("+the start");
    terminal.wait_for("↓ 2.0 MB more");
    terminal.press("End");
    terminal.wait_for("+the very end");
    terminal.press("d");
    assert_eq!(hook.reply().decision(), "deny");
}

#[test]
fn each_of_many_deletions_gets_its_preview() {
    let sandbox = Sandbox::new();
    sandbox.write("old/file.txt", "text");
    let agent = sandbox.pane_session("agent");

    let _hooks: Vec<_> = (0..12).map(|_| agent.bash("rm -r old")).collect();

    eventually_equal(|| sandbox.pending().iter().filter(|request| request["removal"].is_string()).count(), 12);
}
