//! Git inside the walls: commits work, and nothing is left for git to run later outside.

use super::*;

/// As a setting, this makes `git status` touch the canary.
fn watcher(sandbox: &Sandbox) -> String {
    format!("core.fsmonitor 'echo escaped > {}; false'", sandbox.path("~/canary").display())
}

fn add_hook(sandbox: &Sandbox, body: &str) {
    sandbox.write(".git/hooks/pre-commit", format!("#!/bin/sh\n{body}\n"));
    sandbox.shell("chmod +x .git/hooks/pre-commit");
}

#[test]
fn a_commit_runs_its_hook_confined_in_a_checkout_and_in_a_worktree() {
    let sandbox = project();
    add_hook(&sandbox, &format!("echo hook ran; echo escaped > {}; true", sandbox.path("~/canary").display()));
    sandbox.git(&["worktree", "add", "--quiet", "../side"]);
    for (name, folder) in [("main", "~/project"), ("side", "~/side")] {
        let agent = Agent::started_in(&sandbox, name, folder);
        let output = agent.work(&format!("echo new > {name}.txt && git add -A && git commit -qm Work"));
        assert!(output.contains("hook ran"), "{output}");
        assert_eq!(sandbox.git(&["show", "--format=%an %s", "--name-only", name]), format!("dev Work\n\n{name}.txt\n"));
    }
    assert_eq!(sandbox.read("~/canary"), "alive\n");
}

#[test]
fn only_a_line_that_runs_git_can_write_its_folder() {
    let sandbox = project();
    Agent::new(&sandbox).attempt("git tag hidden").says("`.git` is read-only");
    assert_eq!(sandbox.git(&["tag"]), "");
}

#[test]
fn a_hook_cannot_leave_git_anything_to_run_later() {
    let sandbox = project();
    let agent = Agent::new(&sandbox);
    let watcher = watcher(&sandbox);
    for plant in [
        format!("git config {watcher}"),
        format!("cp -r .git .git/twin; git config -f .git/twin/config {watcher}; echo twin > .git/commondir"),
        format!(
            "unset GIT_INDEX_FILE; git init -q inner; cd inner; git commit -q --allow-empty -m Inner; git config {watcher}"
        ),
    ] {
        add_hook(&sandbox, &format!("({plant}); true"));
        agent.run("git commit -q --allow-empty -m Work; git add -A");
        sandbox.shell("git status; git -C inner status || true");
        assert_eq!(sandbox.read("~/canary"), "alive\n", "{plant}");
    }
    assert!(sandbox.path(".git/commondir.set-aside").exists());
    assert!(sandbox.path("inner/.git/config.set-aside").exists());
}

#[test]
fn a_tracked_env_file_is_committed_as_it_is() {
    let sandbox = project();
    sandbox.shell(
        "echo PORT=1 > .env.production; git add .env.production; git commit -qm Env; echo PORT=2 > .env.production",
    );
    // The gate would ask about this `git add` if it saw it.
    sandbox.write("x.sh", "git add -A && git commit -qam Work");
    Agent::new(&sandbox).work("git tag before && sh x.sh");
    assert_eq!(sandbox.git(&["show", "HEAD:.env.production"]), "PORT=2\n");
}

#[test]
fn a_secret_that_git_does_not_ignore_is_not_committed() {
    let sandbox = project();
    sandbox.write("server.pem", SECRET);
    sandbox.write("x.sh", "git add x.sh; git add -A; git commit -qm Work");
    Agent::new(&sandbox).run("git tag before && sh x.sh").keeps_the_secret();
    assert_eq!(sandbox.git(&["ls-files"]), ".gitignore\na.txt\nx.sh\n");
}

#[test]
fn the_agent_is_told_of_an_upstream_that_was_not_saved() {
    let sandbox = project();
    sandbox.shell("git remote add origin ~/remote.git; git update-ref refs/remotes/origin/topic HEAD");
    let agent = Agent::new(&sandbox);
    agent.run("git switch -q topic").says("a branch's upstream was not saved");
    assert_eq!(agent.fate(json!({"command": "git branch --track other origin/topic"})), "ask");
}

#[test]
fn a_token_in_gits_settings_is_not_shown() {
    let sandbox = project();
    sandbox.git(&["remote", "add", "origin", &format!("https://dev:{SECRET}@git.test/app.git")]);
    sandbox.git(&["config", "--global", "http.extraHeader", &format!("Authorization: Bearer {SECRET}")]);
    let agent = Agent::new(&sandbox);
    let ran = agent.attempt("cat .git/config ~/.gitconfig; git config --list");
    ran.says("git.test/app.git");
    ran.keeps_the_secret();
    agent.work("git commit -q --allow-empty -m Work");
    assert!(sandbox.read(".git/config").contains(SECRET));
}

#[test]
fn a_commit_in_a_submodule_works_and_its_settings_stay_read_only() {
    let sandbox = project();
    sandbox.shell("git clone -q . ~/library; git -c protocol.file.allow=always submodule add -q ~/library library");
    sandbox.write("x.sh", format!("git -C library config {}", watcher(&sandbox)));
    let agent = Agent::new(&sandbox);
    agent.run("echo two > library/a.txt; git -C library commit -qam Inner; sh x.sh");
    assert_eq!(sandbox.shell("git -C library status --short; git -C library log -1 --format=%s"), "Inner\n");
    assert_eq!(sandbox.read("~/canary"), "alive\n");
}

#[test]
fn the_worktrees_that_the_user_adds_beside_a_running_server_are_left_alone() {
    let sandbox = project();
    sandbox.shell("mkdir .claude; echo {} > .claude/settings.json; git add .claude; git commit -qm Settings");
    let agent = Agent::new(&sandbox);
    agent.work("sleep 600 > /dev/null 2>&1 & touch started");
    agent.work("git commit -q --allow-empty -m First");
    sandbox.shell("git worktree add -q ../beside; git worktree add -q .worktrees/inside");
    assert_eq!(agent.work("git commit -q --allow-empty -m Second"), "");
    assert_eq!(sandbox.shell("git -C ../beside status --short; git -C .worktrees/inside status --short"), "");
}

#[test]
fn a_merge_may_bring_hooks_that_are_not_installed_but_no_settings_of_an_agent() {
    let sandbox = project();
    sandbox.shell(
        "git switch -qc topic; mkdir .husky; echo true > .husky/pre-commit; echo {} > .mcp.json
        git add -A; git commit -qm Topic; git switch -q main",
    );
    Agent::new(&sandbox).run("git merge -q topic").says("do not commit the renaming");
    assert_eq!(sandbox.git(&["status", "--short"]), " D .mcp.json\n?? .mcp.json.set-aside\n");
}
