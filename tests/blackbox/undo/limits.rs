//! What undo cannot keep, and how it says so beforehand.

use super::*;

const SMALL_FILES: &str = "[undo]\nmax_file_mb = 1\n";
const LARGE_FILE: &str = "head -c 1500000 /dev/zero > large.bin";

#[test]
fn destroying_what_is_not_kept_asks_in_every_mode_and_cannot_be_undone() {
    let sandbox = project(SMALL_FILES);
    sandbox.shell(&format!("cd src; {LARGE_FILE}"));
    let agent = Agent::new(&sandbox, "agent");
    let destroying = [
        "rm -r src",
        "git clean -fdx",
        "echo > src/large.bin",
        "cp -R ~/notes/src .",
        "find . -name '*.bin' -delete",
        "mv src old && rm -r old",
        "mv src/large.bin a.txt; echo > a.txt",
        "cd ~/notes && git -C ../project/src/deep clean -fd ..",
    ];
    for command in destroying {
        let hook = agent.session.bash(command);
        let request = sandbox.wait_for_request(command);
        assert!(request["undo"].as_str().unwrap().ends_with("src/large.bin is too large to keep"), "{request}");
        sandbox.deny(&request);
        assert_eq!(hook.reply().decision(), "deny");
    }

    let id = agent.run("rm -r src");
    assert!(refusal(&sandbox, &id).contains("cannot    src/large.bin"));
    assert_eq!(sandbox.cube(&["undo", &id, "--force"]).code, Some(1));
    assert_eq!(sandbox.read("src/draft.c"), "untracked\n");
}

#[test]
fn a_large_file_makes_no_call_ask_that_cannot_destroy_it() {
    let sandbox = project(SMALL_FILES);
    sandbox.shell(LARGE_FILE);
    let agent = Agent::new(&sandbox, "agent");
    let harmless_to_it = [
        "docker rm box",
        "git branch -D side",
        "git reset --hard",
        "git restore .",
        "git clean -fd src",
        "find . -type d -empty -delete",
        "find . -name '*.pyc' -delete",
        "echo more >> large.bin",
        "touch large.bin; chmod 600 large.bin",
        "mv large.bin src",
    ];
    for command in harmless_to_it {
        assert_eq!(agent.session.bash(command).reply().decision(), "pass", "{command}");
    }

    sandbox.shell("echo large.bin >> .gitignore");
    assert_eq!(agent.session.bash("git clean -fd").reply().decision(), "pass");
    sandbox.shell("git add -f large.bin; git commit -qm Large");
    assert_eq!(agent.session.bash("git reset --hard").reply().decision(), "pass");

    sandbox.shell("echo more >> large.bin");
    let held = agent.session.bash("git reset --hard");
    sandbox.approve(&sandbox.wait_for_request("git reset"));
    assert_eq!(held.reply().decision(), "pass", "a yes leaves it to the agent, whose call it was");
}

#[test]
fn a_call_that_makes_the_project_too_large_still_gives_back_what_it_took() {
    let sandbox = project("[undo]\nmax_files = 100\n");
    let id = Agent::new(&sandbox, "agent").run("rm -r src; mkdir flood; cd flood; seq 200 | xargs touch");

    assert!(refusal(&sandbox, &id).contains("more than 100 files"));
    assert_eq!(sandbox.cube(&["undo", &id, "--force"]).code, Some(1));
    assert_eq!(sandbox.read("src/draft.c"), "untracked\n");
}

#[test]
fn no_pack_approves_a_loss_but_the_users_own_rule_does() {
    let sandbox = project(SMALL_FILES);
    sandbox.shell(LARGE_FILE);
    let session = sandbox.pane_session("agent");
    let write = |file: &str| session.tool("Write", json!({"file_path": sandbox.path(file), "content": ""}));

    sandbox.write(sandbox.paths.rules_file(), "packs: [edits]\n");
    assert_eq!(write("a.txt").reply().decision(), "allow");
    let held = write("large.bin");
    sandbox.deny(&sandbox.wait_for_request("large.bin"));
    assert_eq!(held.reply().decision(), "deny");

    sandbox.write(sandbox.paths.rules_file(), "rules:\n  - {name: mine, action: allow, tool: Bash, command: rm}\n");
    assert_eq!(session.bash("rm large.bin").reply().decision(), "allow");
}

#[test]
fn an_approval_lapses_if_the_call_has_since_become_a_loss() {
    let sandbox = project(SMALL_FILES);
    let hook = sandbox.pane_session("agent").bash("rm -r src");
    let says_it_is_kept = || sandbox.wait_for_request("rm -r src")["undo"].to_string().contains("can bring back");
    eventually("the request says what can be brought back", says_it_is_kept);
    sandbox.shell(&format!("cd src; {LARGE_FILE}"));

    sandbox.cube(&["approve", &sandbox.wait_for_request("rm -r src")["id"].to_string()]);
    let reply = hook.reply();
    assert!(reply.decision() == "deny" && reply.reason().contains("large.bin"), "{reply:?}");
}

#[test]
fn the_only_copy_of_a_large_file_is_never_removed() {
    let sandbox = project(SMALL_FILES);
    sandbox.shell(LARGE_FILE);
    let id = Agent::new(&sandbox, "agent").run("mv large.bin a.txt");

    assert_eq!(sandbox.cube(&["undo", &id, "--force"]).code, Some(1));
    assert_eq!(sandbox.path("a.txt").metadata().unwrap().len(), 1_500_000);
}

#[test]
fn in_home_or_a_huge_project_undo_is_off_but_for_named_files() {
    for (config, folder, why) in [("", "~", "home folder"), ("[undo]\nmax_files = 10\n", ".", "more than 10 files")] {
        let sandbox = project(config);
        let before = state(&sandbox);
        let session = sandbox.outside_session("s").with("cwd", sandbox.path(folder).to_str());
        let agent = Agent { sandbox: &sandbox, session: session.with("permission_mode", "bypassPermissions") };

        let named = agent.run("rm ~/project/a.txt");
        sandbox.cube(&["undo", &named]).success();
        expect(&sandbox, &before, "after the undo");

        let unnamed = agent.run("awk -f /dev/null");
        let said = refusal(&sandbox, &unnamed);
        assert!(said.contains("undo is off here") && said.contains(why), "{said}");
        assert!(row(&sandbox, &unnamed)["undo_note"].as_str().unwrap().contains(why));
    }
}

#[test]
fn a_store_that_cannot_be_used_is_never_taken_for_a_snapshot() {
    let sandbox = project("");
    sandbox.write(sandbox.paths.undo().join("undo.db"), "This is no database, and it is long enough to show that.");
    let agent = Agent::new(&sandbox, "agent");
    let _held = agent.session.bash("rm a.txt");
    let request = sandbox.wait_for_request("rm a.txt");
    assert!(request["undo"].as_str().unwrap().starts_with("Cannot be undone: nothing could be kept"), "{request}");
    sandbox.deny(&request);

    assert!(sandbox.cube(&["doctor"]).stdout.contains("to start afresh"));
    let lost = agent.run("touch new.txt");
    fs::remove_dir_all(sandbox.paths.undo()).unwrap();
    assert!(refusal(&sandbox, &lost).contains("nothing could be kept"));
    sandbox.cube(&["undo", &agent.run("rm a.txt")]).success();
    assert_eq!(sandbox.read("a.txt"), "one\n");
}

#[test]
fn a_store_that_is_deleted_under_the_server_is_filled_again() {
    let sandbox = project("");
    let agent = Agent::new(&sandbox, "agent");
    let forgotten = agent.run("touch new.txt");
    fs::remove_dir_all(sandbox.paths.undo()).unwrap();
    let before = state(&sandbox);

    sandbox.cube(&["undo", &agent.run("rm -r src")]).success();
    expect(&sandbox, &before, "after the undo");
    assert!(refusal(&sandbox, &forgotten).contains("no longer has it"));
}

#[test]
fn with_undo_switched_off_nothing_is_kept_or_promised() {
    let sandbox = project("[undo]\nenabled = false\n");
    let id = Agent::new(&sandbox, "agent").run("rm a.txt");

    assert!(!sandbox.paths.undo().exists());
    assert!(refusal(&sandbox, &id).contains("undo did not follow it"));
}
