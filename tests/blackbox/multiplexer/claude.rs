//! The other ways to start Claude Code: typed in a shell, from the dialog, and without hooks.

use nix::sys::signal::Signal;

use super::shell;
use crate::support::*;

#[test]
fn claude_typed_in_a_shell_is_gated_even_if_the_shell_reorders_its_path() {
    let api = ScriptedApi::start();
    api.script("begin", [Step::bash("touch typed.txt"), Step::text("Over.")]);
    let sandbox = Sandbox::new().with_claude(&api);
    let first = sandbox.bin.display();
    sandbox.write("~/.bashrc", format!("PATH={first}:$PATH; PS1='ready> '"));
    sandbox.write("~/.zshrc", format!("PATH={first}:$PATH; PS1='ready> '"));
    sandbox.write(
        "~/.config/fish/config.fish",
        format!("set PATH {first} $PATH; function fish_prompt; echo -n 'ready> '; end"),
    );
    // fish would otherwise spend seconds reading manual pages.
    sandbox.write("~/.local/share/fish/generated_completions/none", "");
    for name in ["bash", "zsh", "fish"] {
        let terminal = sandbox.terminal(&["new", "--name", name, "--", name]);
        terminal.wait_for("ready>");

        terminal.type_line("claude 'begin now'");

        let request = sandbox.wait_for_request("typed.txt");
        assert_eq!((&request["session"], &request["dialog"]), (&json!(name), &json!(false)));
        sandbox.deny(&request);
        terminal.wait_for("Over.");
        sandbox.send(name, "/exit");
        eventually_equal(|| sandbox.listed(name)["claude"].clone(), false);
    }
}

#[test]
fn a_claude_without_hooks_is_marked_ungated() {
    let api = ScriptedApi::start();
    let sandbox = Sandbox::new().with_claude(&api);
    sandbox.open_claude("gated");
    sandbox.open_pane("bare", &["claude", "--bare"]);
    let terminal = shell(&sandbox, "direct");

    terminal.type_line(&sandbox.bin.join("claude").display().to_string());

    eventually_equal(
        || ["gated", "bare", "direct"].map(|name| sandbox.listed(name)["ungated"].clone()),
        [false, true, true],
    );
    terminal.wait_for("ungated");
}

#[test]
fn the_dialog_starts_a_named_session_with_a_prompt_in_a_worktree() {
    let api = ScriptedApi::start();
    api.script("begin here", [Step::bash("touch apart.txt"), Step::text("Over.")]);
    let sandbox = Sandbox::new().with_claude(&api);
    sandbox.git(&["commit", "--quiet", "--allow-empty", "--message", "Begin"]);
    let terminal = shell(&sandbox, "shell");

    terminal.press("C-Space N");
    terminal.wait_for("New session");
    terminal.type_line("\thelper\tbegin here\tside");

    terminal.answer("touch apart.txt", "a");
    terminal.wait_for("Over.");
    assert!(sandbox.path("~/project.worktrees/side/apart.txt").exists());
    let listed = sandbox.listed("helper");
    assert_eq!((&listed["branch"], &listed["project"]), (&json!("side"), &json!(sandbox.project)));
}

#[test]
fn text_sent_to_claude_leaves_an_unsent_draft_unsent() {
    let api = ScriptedApi::start();
    api.script("run the tests", [Step::text("They pass.")]);
    let sandbox = Sandbox::new().with_claude(&api);
    let terminal = sandbox.terminal(&["new", "--name", "agent"]);
    terminal.wait_for(CLAUDE_READY);
    terminal.paste("half a thought");
    terminal.wait_for("half a thought");

    sandbox.send("agent", "run the tests");

    terminal.wait_for("They pass.");
    terminal.wait_for("half a thought");
    assert!(!api.requests().iter().any(|request| request.mentions("half a thought")));
}

#[test]
fn ctrl_z_strands_no_claude_and_shift_tab_shows_its_new_mode() {
    let api = ScriptedApi::start();
    let sandbox = Sandbox::new().with_claude(&api);
    let terminal = sandbox.terminal(&["new", "--name", "agent"]);
    terminal.wait_for(CLAUDE_READY);

    terminal.press("C-z");
    terminal.wait_for("no shell to suspend to");
    terminal.type_text("\x1b[Z");

    eventually_equal(|| sandbox.listed("agent")["mode"].clone(), "acceptEdits");
}

#[test]
fn a_worktree_names_its_session_unless_git_would_refuse_that_name() {
    let sandbox = Sandbox::new();
    sandbox.script("claude", "exec cat");
    sandbox.git(&["commit", "--quiet", "--allow-empty", "--message", "Begin"]);
    assert_eq!(sandbox.cube(&["new", "--detach", "--worktree", "fix-login"]).success(), "fix-login\n");
    assert!(sandbox.cube(&["new", "--detach", "--worktree", "a b"]).failure().contains("worktree's name"));
}

#[test]
fn text_sent_to_claude_waits_until_a_slash_commands_dialog_has_closed() {
    let api = ScriptedApi::start();
    api.script("run the tests", [Step::text("They pass.")]);
    let sandbox = Sandbox::new().with_claude(&api);
    let terminal = sandbox.terminal(&["new", "--name", "agent"]);
    terminal.wait_for(CLAUDE_READY);
    sandbox.send("agent", "/permissions");
    terminal.wait_for("Allow");

    sandbox.send("agent", "run the tests");
    press_until(&terminal, "Esc", || !sandbox.capture("agent").contains("Allow"));

    terminal.wait_for("They pass.");
}

#[test]
fn a_time_out_still_shows_after_the_subagent_that_met_it_has_reported() {
    let sandbox = Sandbox::new().with_config("[permissions]\nttl_seconds = 1");
    let agent = sandbox.pane_session("agent");
    assert_eq!(sandbox.pane_session("agent").with("agent_id", "a1").bash("touch x").reply().decision(), "deny");

    agent.event("UserPromptSubmit", json!({"prompt": "<task-notification>done</task-notification>"})).reply();
    agent.event("Stop", json!({})).reply();

    assert_eq!(sandbox.listed("agent")["state"], "timed out");
}

#[test]
fn a_session_is_working_from_the_moment_that_text_is_sent_to_it() {
    let api = ScriptedApi::start();
    api.script("second job", [Step::bash("touch second.txt")]);
    let sandbox = Sandbox::new().with_claude(&api);
    sandbox.cube(&["new", "--detach", "--name", "agent", "--prompt", "first job"]).success();
    sandbox.wait_for_state("agent", "done");
    let claude = sandbox.listed("agent")["pid"].as_i64().unwrap() as i32;
    // Stopped, it cannot be quicker than `cube ls`.
    process::signal(claude, Signal::SIGSTOP);

    sandbox.send("agent", "second job");

    assert_eq!(sandbox.listed("agent")["state"], "working");
    process::signal(claude, Signal::SIGCONT);
}

#[test]
fn text_sent_in_the_middle_of_a_turn_keeps_the_session_working_until_its_own_turn_ends() {
    let sandbox = Sandbox::new();
    sandbox.script("claude", r"stty raw -echo; printf '\033[?2004hready'; exec cat > typed");
    sandbox.open_pane("agent", &["claude"]);
    sandbox.wait_in_pane("agent", "ready");
    let agent = sandbox.pane_session("agent");
    let state_after = |event, fields| {
        agent.event(event, fields).reply();
        sandbox.listed("agent")["state"].clone()
    };
    state_after("UserPromptSubmit", json!({"prompt": "first job"}));

    sandbox.send("agent", "second job");
    eventually("it is typed", || sandbox.read("typed").contains("second job"));

    assert_eq!(state_after("UserPromptSubmit", json!({"prompt": "second job"})), "working");
    assert_eq!(state_after("Stop", json!({})), "working");
    assert_eq!(state_after("Stop", json!({})), "done");

    sandbox.send("agent", "/starts-no-turn");
    eventually("it is typed", || sandbox.read("typed").contains("starts-no-turn"));
    sandbox.wait_for_state("agent", "done");
}

#[test]
fn text_for_an_ungated_claude_waits_for_its_input_box() {
    let sandbox = Sandbox::new();
    let program =
        r#"$| = 1; print "Trust this folder?"; open LOG, ">typed"; syswrite LOG, $_ while sysread STDIN, $_, 99"#;
    sandbox.write("first-question.pl", program);
    sandbox.script("claude", "stty raw -echo; exec bash -c 'exec -a claude perl first-question.pl'");
    let terminal = sandbox.terminal(&["new", "--name", "agent", "--", "claude", "--bare"]);
    terminal.wait_for("Trust this folder?");

    sandbox.send("agent", "go on");

    terminal.type_text("<typed>");
    eventually("the keys arrive", || sandbox.read("typed").ends_with("<typed>"));
    assert_eq!(sandbox.read("typed"), "<typed>");
}
