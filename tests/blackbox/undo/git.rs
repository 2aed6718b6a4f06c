//! Branches, HEAD, the index, the stash, and whole repositories.

use super::*;

const DIRTY: &str = "echo staged >> a.txt; git add a.txt; echo unstaged >> a.txt; echo unstaged >> b.txt";
const SIDE: &str = "git switch -qc side; echo side > a.txt; git commit -qam Side; git switch -q main";
const PRUNE: &str = "git reflog expire --expire=now --all; git gc -q --prune=now";

#[test]
fn commits_resets_and_stashes_are_undone() {
    undoes(DIRTY, &["git add -A && git commit -qm Work", "git tag v1"]);
    undoes(&format!("git commit -q --allow-empty -m Next; {DIRTY}"), &["git reset -q --hard HEAD~"]);
    undoes(&format!("{DIRTY}; git stash -q; echo again >> b.txt; git stash -q"), &["git stash clear"]);
}

#[test]
fn switches_merges_and_the_marks_in_the_index_are_undone() {
    undoes(SIDE, &["git switch -q --detach side", "git branch -D side"]);
    undoes(&format!("{SIDE}; echo main > a.txt; git commit -qam Main"), &["git merge side || true"]);
    undoes("git update-index --skip-worktree b.txt", &["git rm -q --cached --sparse b.txt"]);
}

#[test]
fn commits_come_back_after_git_has_pruned_them() {
    undoes(SIDE, &[&format!("git branch -D side; {PRUNE}")]);

    let sandbox = project("");
    sandbox.shell(&format!("head -c 3000000 /dev/urandom > a.txt; git commit -qam Large; {SIDE}; git gc -q"));
    let before = state(&sandbox);
    let id = Agent::new(&sandbox, "agent").run("git branch -D side");
    sandbox.shell(PRUNE);
    sandbox.cube(&["undo", &id]).success();
    expect(&sandbox, &before, "after the undo");
}

#[test]
fn a_whole_repository_comes_back_or_goes() {
    let nested = "git init -q inner; cd inner; echo x > x; git add x; git commit -qm Inner";
    undoes(nested, &["rm -rf inner"]);
    undoes(DIRTY, &["git commit -qam Work", "rm -rf .git"]);
    undoes("rm -rf .git", &["git init -q", "git add -A && git commit -qm First"]);
    undoes(nested, &["git -C inner commit -q --allow-empty -m More"]);
}

#[test]
fn a_new_repository_that_has_been_used_since_is_a_conflict() {
    let sandbox = project("");
    let id = Agent::new(&sandbox, "agent").run("git init -q inner");
    sandbox.shell("git -C inner commit -q --allow-empty -m Mine");

    assert!(refusal(&sandbox, &id).contains("inner/.git: it has been used since"));
}

#[test]
fn only_the_calls_own_index_entries_and_branches_are_put_back() {
    let sandbox = project("");
    let id = Agent::new(&sandbox, "agent").run("echo agent >> a.txt; git add a.txt; git branch agents");
    sandbox.shell("echo user >> b.txt; git add b.txt; git branch users; git pack-refs --all");

    sandbox.cube(&["undo", &id]).success();
    assert_eq!(sandbox.git(&["diff", "--cached", "--name-only"]), "b.txt\n");
    assert_eq!(sandbox.git(&["branch", "--format=%(refname:short)"]), "main\nusers\n");
}

#[test]
fn a_branch_that_has_moved_or_been_checked_out_since_is_a_conflict() {
    let sandbox = project("");
    let agent = Agent::new(&sandbox, "agent");
    let commit = agent.run("git commit -q --allow-empty -m Agent");
    let branch = agent.run("git branch topic");
    sandbox.shell("git commit -q --allow-empty -m User; git switch -q topic");

    assert!(refusal(&sandbox, &commit).contains("branch main: it has changed again since"));
    assert!(refusal(&sandbox, &branch).contains("branch topic: it has been checked out since"));
}

#[test]
fn the_index_of_a_branch_that_the_user_has_switched_to_is_a_conflict() {
    let sandbox = project("");
    let id = Agent::new(&sandbox, "agent").run("echo agent >> a.txt; git commit -qam Agent");
    sandbox.shell("git switch -qc mine");

    assert!(refusal(&sandbox, &id).contains("a.txt: another branch has been checked out since"));
}

#[test]
fn another_worktrees_files_and_branch_are_never_touched() {
    let sandbox = project("");
    sandbox.shell("git worktree add -q trees/other -b other");
    let agent = Agent::new(&sandbox, "agent");
    let call = agent.start("make");
    sandbox.shell("echo agent > a.txt; cd trees/other; echo other > b.txt; git commit -qam Other");
    let id = agent.end(call);

    sandbox.cube(&["undo", &id, "--force"]).success();
    assert_eq!(sandbox.shell("cat a.txt trees/other/b.txt; git log -1 --format=%s other"), "one\nother\nOther\n");
}

#[test]
fn a_session_in_a_worktree_is_undone_there() {
    let sandbox = project("");
    sandbox.shell("git worktree add -q ~/notes/tree -b other");
    let before = state(&sandbox);
    let mut agent = Agent::new(&sandbox, "agent");
    agent.session = agent.session.with("cwd", sandbox.path("~/notes/tree").to_str());
    let call = agent.start("git commit -qam Work");
    sandbox.shell("cd ~/notes/tree; rm a.txt; git commit -qam Work");

    sandbox.cube(&["undo", &agent.end(call)]).success();
    expect(&sandbox, &before, "after the undo");
}

#[test]
fn an_undo_runs_none_of_the_repositorys_hooks() {
    let sandbox = project("");
    let id = Agent::new(&sandbox, "agent").run("echo more >> a.txt; git commit -qam Work");
    let hook = "printf '#!/bin/sh\\ntouch ~/ran\\n' > $hook; chmod +x $hook";
    sandbox.shell(&format!(
        "mkdir .git/hooks; cd .git/hooks; for hook in reference-transaction post-index-change; do {hook}; done"
    ));

    sandbox.cube(&["undo", &id]).success();
    assert!(!sandbox.path("~/ran").exists());
}

#[test]
fn another_checkout_that_a_command_runs_in_is_kept_too() {
    let other = "git clone -q . ~/notes/other; echo dirty >> ~/notes/other/a.txt; echo new > ~/notes/other/new";
    undoes(other, &["git -C ~/notes/other reset -q --hard", "cd ~/notes/other && git clean -qfd"]);
    undoes(other, &["git --git-dir=../notes/other/.git --work-tree=../notes/other reset -q --hard"]);
    undoes("git worktree add -q ~/notes/tree; echo dirty > ~/notes/tree/new", &["git worktree remove -f ~/notes/tree"]);
    undoes("git worktree add -q trees/one; echo dirty > trees/one/new", &["git worktree remove -f trees/one"]);
}

#[test]
fn a_repository_that_was_made_anew_or_damaged_comes_back_whole() {
    let remote = "git remote add origin .; git fetch -q; git notes add -m note";
    undoes(remote, &["rm -rf .git && git init -q"]);
    undoes(remote, &["git remote remove origin"]);
    undoes(
        "git gc -q",
        &["find .git/objects -name '*.pack' -exec sed -i.old s/a/b/g {} +; rm .git/objects/pack/*.old"],
    );
}

#[test]
fn a_new_submodule_goes_with_its_repository() {
    let add = "git -c protocol.file.allow=always submodule -q add ~/library inner";
    undoes("git clone -q . ~/library", &[add]);
}

#[test]
fn a_stash_that_a_session_in_another_worktree_made_meanwhile_is_a_conflict() {
    let sandbox = project("");
    sandbox.shell("git worktree add -q ~/notes/tree");
    let mut slow = Agent::new(&sandbox, "slow");
    slow.session = slow.session.with("cwd", sandbox.path("~/notes/tree").to_str());
    let call = slow.start("make");
    Agent::new(&sandbox, "quick").run("git stash -qu");

    assert!(refusal(&sandbox, &slow.end(call)).contains("the stash: call"));
}
