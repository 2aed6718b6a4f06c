//! Whole tasks, with real Claude Code.

use super::*;

const MANUAL: &str = include_str!("../../../docs/scripting.md");

/// Its commands run unasked: confined where there are walls, and by a rule where there are none.
fn project_with_claude(api: &ScriptedApi) -> Sandbox {
    let sandbox = project().with_claude(api);
    let rule = if cfg!(target_os = "linux") { "" } else { "rules: [{name: All, action: allow, tool: Bash}]" };
    sandbox.write("~/.config/cube/rules.yaml", format!("packs: [confined]\n{rule}\n"));
    sandbox
}

#[test]
fn three_sessions_go_through_review_to_merge_and_removal_and_one_through_a_conflict() {
    let api = ScriptedApi::start();
    let sandbox = project_with_claude(&api);
    let is_clean = || assert_eq!(sandbox.git(&["status", "--short", "--ignored"]), "");
    let commit = |change: &str| Step::bash(&format!("{change} && git add -A && git commit -qm Work"));
    sandbox.start();
    for (name, file) in [("one", "a.txt"), ("two", "b.txt"), ("three", "a.txt")] {
        api.script(&format!("Begin {name}."), [commit(&format!("echo draft-{name} > {file}")), Step::text("Drafted.")]);
        api.script(
            &format!("Polish {name}."),
            [commit(&format!("echo final-{name} > {file}")), Step::text("Polished.")],
        );
        sandbox.cube(&["new", "--detach", "--worktree", name, "--prompt", &format!("Begin {name}.")]).success();
    }
    let resolve = "git merge main; echo final-one final-three > a.txt; git commit -qam Merge";
    api.script("conflicts with main in a.txt", [Step::bash(resolve), Step::text("Resolved.")]);
    sandbox.cube(&["wait", "one", "two", "three"]).success();
    is_clean();

    let terminal = sandbox.attach();
    let open_review = |name: &str, line: &str| {
        terminal.press("C-Space g");
        terminal.wait_for(&format!("Changes in {name} since main"));
        terminal.type_line(&format!("/{line}"));
    };
    let await_answer = |name: &str, answer: &str| {
        terminal.wait_until_gone("Changes in");
        sandbox.cube(&["wait", name]).success();
        assert_eq!(sandbox.cube(&["last", name]).success().trim(), answer);
        is_clean();
    };
    for (tab, name, merge_key) in [(1, "one", "m"), (2, "two", "S"), (3, "three", "m")] {
        terminal.press(&format!("C-Space {tab}"));
        open_review(name, "draft");
        terminal.type_line(&format!("cPolish {name}."));
        terminal.press("s");
        await_answer(name, "Polished.");
        assert!(api.requests().iter().any(|request| request.mentions(&format!(".txt:1\n> +draft-{name}\nPolish"))));

        open_review(name, "final");
        terminal.press(&format!("{merge_key} y"));
        if name == "three" {
            terminal.wait_for("three conflicts with main in a.txt");
            is_clean();
            terminal.press("y");
            await_answer(name, "Resolved.");
            open_review(name, "final");
            terminal.press("m y");
        }
        terminal.wait_for(&format!("ed {name} into main."));
        is_clean();
        terminal.press("X y");
        terminal.wait_for(&format!("Removed {name}"));
        is_clean();
    }
    assert_eq!(
        sandbox.shell("cat a.txt b.txt; git branch; ls .."),
        "final-one final-three\nfinal-two\n* main\nproject\n"
    );
    assert_eq!(sandbox.ls().len(), 1);
}

#[test]
fn the_manuals_script_fans_a_prompt_out_and_collects_the_answers() {
    let api = ScriptedApi::start();
    api.script("Speed it up.", [Step::bash("echo fast > b.txt"), Step::text("It is faster.")]);
    let sandbox = project_with_claude(&api);
    let (_, rest) = MANUAL.split_once("```sh\n#!/bin/sh\n").unwrap();
    let script = rest.split("```").next().unwrap();
    assert!(script.lines().count() < 10, "with its first line, it is to have at most ten");
    let script = sandbox.script("fan-out", script);
    let printed = Running::start(sandbox.command(script).arg("Speed it up."), "").finish().success();
    assert_eq!(printed.matches("It is faster.").count(), 3, "{printed}");
    assert_eq!(sandbox.shell("cat ../project.worktrees/*/b.txt"), "fast\n".repeat(3));
}

#[test]
fn send_waits_through_a_request_and_a_restart_but_not_for_a_dev_server() {
    let api = ScriptedApi::start();
    let serve = Step::tool("Bash", json!({"command": "sleep 600", "run_in_background": true}));
    api.script("Serve.", [serve, Step::bash("touch ~/asked"), Step::text("Serving.\n\nOn a port.")]);
    api.script("Fail.", [Step::error(400)]);
    let sandbox = project_with_claude(&api);
    sandbox.cube(&["new", "--detach", "--name", "one"]).success();

    let sending = sandbox.spawn_cube(&["send", "one", "Serve.", "--wait"]);
    let request = sandbox.wait_for_request("asked");
    sandbox.cube(&["restart"]).success();
    sandbox.approve(&request);
    assert_eq!(sending.finish().success(), "Serving.\n\nOn a port.\n");
    assert!(sandbox.path("~/asked").exists());
    sandbox.wait_in_pane("one", "1 shell");
    assert_eq!(sandbox.listed("one")["state"], "done");
    assert!(sandbox.cube(&["send", "--wait", "one", "Fail."]).failure().contains("error"));
}

#[test]
fn send_says_when_a_dialog_holds_its_text_back() {
    let api = ScriptedApi::start();
    let sandbox = project_with_claude(&api);
    sandbox.shell("mkdir ~/untrusted");
    sandbox
        .cube(&["new", "--detach", "--name", "one", "--cwd", sandbox.path("~/untrusted").to_str().unwrap()])
        .success();
    assert_eq!(sandbox.cube(&["wait", "one"]).code, Some(3));
    assert!(sandbox.cube(&["send", "one", "Hello."]).stderr.contains("is showing a dialog"));
}

#[test]
fn a_file_name_that_cube_hands_to_the_agent_reads_no_file() {
    let api = ScriptedApi::start();
    api.script("Finish and commit", [Step::text("Seen.")]);
    let sandbox = project_with_claude(&api);
    sandbox.cube(&["new", "--detach", "--worktree", "fix"]).success();
    work_in(&sandbox, "fix", "echo KEY=marmalade > .env; touch @.env");
    sandbox.cube(&["worktree", "merge", "fix", "--ask-agent"]).failure();
    sandbox.cube(&["wait", "fix"]).success();
    assert_eq!(sandbox.cube(&["last", "fix"]).success().trim(), "Seen.");
    assert!(!api.requests().iter().any(|request| request.mentions("marmalade")));
}

#[test]
fn each_sender_that_waits_gets_the_answer_to_its_own_text() {
    let api = ScriptedApi::start();
    api.script("First.", [Step::bash("touch ~/asked"), Step::text("One.")]);
    api.script("Second.", [Step::text("Two.").after(std::time::Duration::from_secs(1))]);
    let sandbox = project_with_claude(&api);
    sandbox.cube(&["new", "--detach", "--name", "one"]).success();
    let first = sandbox.spawn_cube(&["send", "--wait", "one", "First."]);
    let request = sandbox.wait_for_request("asked");
    let second = sandbox.spawn_cube(&["send", "--wait", "one", "Second."]);
    sandbox.approve(&request);
    assert_eq!([first, second].map(|sender| sender.finish().success()), ["One.\n", "Two.\n"]);
}
