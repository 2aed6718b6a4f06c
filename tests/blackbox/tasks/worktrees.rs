//! Making, listing, merging and removing worktrees.

use super::*;

/// All that a refused merge or removal must leave as it is.
fn state(sandbox: &Sandbox) -> String {
    sandbox.shell(
        "git for-each-ref; git worktree list; git stash list
        for folder in . ../project.worktrees/*; do git -C $folder status --ignored; git -C $folder diff HEAD; done",
    )
}

#[track_caller]
fn refused(sandbox: &Sandbox, arguments: &[&str], why: &str) {
    let before = state(sandbox);
    let finished = worktree(sandbox, arguments);
    assert!(finished.code == Some(1) && finished.stderr.contains(why), "{finished:?}");
    assert_eq!(state(sandbox), before);
}

/// A worktree `fix` with one commit, which changes the first line.
fn project_with_work() -> Sandbox {
    let sandbox = project();
    new_worktree(&sandbox, "fix", &[]).success();
    work_in(&sandbox, "fix", "sed -i.old '1s/.*/fixed/' a.txt; rm a.txt.old; git commit -qam Fix");
    sandbox
}

#[test]
fn a_worktree_lies_beside_the_repository_and_starts_where_you_are() {
    let sandbox = project();
    sandbox.shell("git switch -qc topic; git commit -q --allow-empty -m Topic; git branch old main; git tag v1 main");
    new_worktree(&sandbox, "fix", &[]).success();
    new_worktree(&sandbox, "team/tagged", &["--base", "v1", "--branch", "other"]).success();
    new_worktree(&sandbox, "existing", &["--branch", "old", "--base", "main"]).success();
    work_in(&sandbox, "fix", "git commit -q --allow-empty -m Fix; touch new.txt");

    let listed = worktree(&sandbox, &["ls", "--json"]).json();
    let entry = |name: &str| listed.as_array().unwrap().iter().find(|entry| entry["name"] == name).unwrap().clone();
    let path = sandbox.path("~/project.worktrees/fix");
    assert_eq!(
        entry("fix"),
        json!({"name": "fix", "path": path, "branch": "fix", "base": "topic", "ahead": 1, "dirty": true, "session": "fix"})
    );
    assert_eq!(entry("team/tagged")["base"], sandbox.git(&["rev-parse", "v1"]).trim());
    assert_eq!([&entry("team/tagged")["branch"], &entry("existing")["branch"]], ["other", "old"]);
    assert_eq!(sandbox.git(&["status", "--short", "--ignored"]), "");
    assert_eq!(sandbox.listed("fix")["project"], json!(sandbox.project));
}

#[test]
fn a_worktree_that_cannot_be_made_leaves_nothing() {
    let sandbox = project();
    sandbox.script(
        "gh",
        r#"[ "$2" = view ] && echo '{"baseRefName": "main"}' && exit; echo 'no such pull request' >&2; exit 1"#,
    );
    for (name, flags, why) in [
        ("../up", &[][..], "worktree's name"),
        ("a", &["--base", "nowhere"], "no branch or commit `nowhere`"),
        ("a", &["--branch=--force"], "cannot be the name of a branch"),
        ("main", &[], "already"),
        ("a", &["--pr", "7"], "no such pull request"),
    ] {
        assert!(new_worktree(&sandbox, name, flags).failure().contains(why), "{why}");
        assert!(!sandbox.path("~/project.worktrees").exists(), "{why}");
        assert_eq!(sandbox.git(&["branch", "--format=%(refname:short)"]), "main\n");
    }
}

#[test]
fn several_can_be_made_at_once() {
    let sandbox = project();
    sandbox.start();
    let making =
        ["a", "b", "c", "d"].map(|name| sandbox.spawn_cube(&["new", "--detach", "--worktree", name, "--", "cat"]));
    assert_eq!(making.map(|one| one.finish().success()), ["a\n", "b\n", "c\n", "d\n"]);
}

#[test]
fn a_pull_request_is_checked_out_by_gh_and_its_state_is_shown() {
    let sandbox = project();
    sandbox.script(
        "gh",
        r#"case "$*" in
            "pr view 7 "*) echo '{"baseRefName": "main"}' ;;
            "pr checkout 7") git switch -qc theirs; git config branch.theirs.remote origin; seq 3 > b.txt; git add -A; git commit -qm Theirs ;;
            "pr view --json "*) echo '{"number": 7, "state": "OPEN"}' ;;
        esac"#,
    );
    new_worktree(&sandbox, "review", &["--pr", "7"]).success();
    let listed = &worktree(&sandbox, &["ls", "--json"]).json()[0];
    assert_eq!([&listed["branch"], &listed["base"]], ["theirs", "main"]);

    let folder = sandbox.path("~/project.worktrees/review");
    sandbox.pane_session("review").with("cwd", folder.to_str().unwrap()).event("Stop", json!({})).reply();
    eventually_equal(
        || sandbox.listed("review")["changes"].clone(),
        json!({"added": 3, "removed": 0, "pull_request": "#7 open"}),
    );
    let terminal = sandbox.attach();
    terminal.wait_for("+3 -0");
    terminal.wait_for("#7 open");
}

#[test]
fn listed_files_are_copied_and_the_projects_commands_run_only_once_trusted() {
    let sandbox = project();
    sandbox.shell(
        "mkdir -p build web; echo secret > .env; echo inner > web/.env; touch build/out draft.txt; chmod 600 .env",
    );
    sandbox.write(".worktreeinclude", "\u{feff}.env\r\ndraft.txt\r\n");
    sandbox.write(
        ".cube/rules.yaml",
        "worktree:\n  setup: cat .env > ~/set-up-$CUBE_WORKTREE\n  teardown: test ! -e ~/busy\n",
    );

    assert!(new_worktree(&sandbox, "one", &[]).stderr.contains("set-up command did not run"));
    assert_eq!(
        work_in(&sandbox, "one", "git status --short --ignored -uall; ls -l .env | cut -c-10"),
        "!! .env\n!! web/.env\n-rw-------\n"
    );
    assert!(sandbox.cube(&["rules", "trust"]).success().contains("in each new worktree"));
    assert_eq!(new_worktree(&sandbox, "two", &[]).success(), "two\n");
    assert_eq!([sandbox.read("~/set-up-one"), sandbox.read("~/set-up-two")], ["", "secret\n"]);
    sandbox.shell("rm ~/set-up-two");
    for name in ["one", "two"] {
        new_worktree(&sandbox, name, &[]).success();
    }
    assert_eq!([sandbox.read("~/set-up-one"), sandbox.read("~/set-up-two")], ["secret\n", ""]);

    sandbox.write("~/busy", "");
    refused(&sandbox, &["remove", "two"], "the tear-down command failed");
    sandbox.shell("rm ~/busy");
    worktree(&sandbox, &["remove", "two"]).success();
}

#[test]
fn a_merge_moves_the_base_with_its_checkout_and_keeps_changes_that_are_not_in_the_way() {
    let sandbox = project_with_work();
    sandbox.shell("echo 21 >> a.txt; git commit -qam Later; echo mine >> .gitignore");
    assert_eq!(worktree(&sandbox, &["merge", "fix"]).success(), "Merged fix into main.\n");
    assert_eq!(
        sandbox.shell("git log -1 --format=%s; sed -n '1p;$p' a.txt; git status --short"),
        "Merge branch 'fix' into main\nfixed\n21\n M .gitignore\n"
    );
    assert!(worktree(&sandbox, &["merge", "fix"]).success().contains("already"));

    work_in(&sandbox, "fix", "touch b.txt; git add -A; git commit -qm More");
    sandbox.git(&["switch", "-qc", "elsewhere"]);
    worktree(&sandbox, &["merge", "fix"]).success();
    assert_eq!(sandbox.shell("git ls-tree --name-only main b.txt; ls"), "b.txt\na.txt\n");
}

#[test]
fn a_merge_that_cannot_finish_changes_nothing() {
    let sandbox = project_with_work();
    work_in(&sandbox, "fix", "touch new.txt");
    refused(&sandbox, &["merge", "fix"], "uncommitted changes to new.txt");
    work_in(&sandbox, "fix", "echo theirs > .env; git add -f .env new.txt; git commit -qm More");

    sandbox.shell("git config merge.autoStash true; echo mine >> a.txt");
    refused(&sandbox, &["merge", "fix"], "a.txt");
    sandbox.shell("git restore a.txt; echo mine > .env");
    refused(&sandbox, &["merge", "fix", "--squash"], ".env");
    assert_eq!(sandbox.read(".env"), "mine\n");
    sandbox.shell("rm .env; echo other > a.txt; git commit -qam Other");
    refused(&sandbox, &["merge", "fix"], "fix conflicts with main in a.txt");
    refused(&sandbox, &["merge", "fix", "--into", "nowhere"], "not a local branch");
}

#[test]
fn a_branch_can_be_squashed_twice_and_then_removed() {
    let sandbox = project_with_work();
    worktree(&sandbox, &["merge", "fix", "--squash"]).success();
    work_in(&sandbox, "fix", "echo again > a.txt; git commit -qam Again; touch b.txt; git add -A; git commit -qm More");
    assert_eq!(worktree(&sandbox, &["ls", "--json"]).json()[0]["ahead"], 2);
    refused(&sandbox, &["remove", "fix"], "commits that main lacks");

    worktree(&sandbox, &["merge", "fix", "--squash"]).success();
    assert_eq!(sandbox.shell("git log --format=%s; cat a.txt"), "Again\nFix\nStart\nagain\n");
    sandbox.shell("echo later > a.txt; git commit -qam Later");
    work_in(&sandbox, "fix", "mkdir build; touch build/out");
    sandbox.start();
    worktree(&sandbox, &["remove", "fix"]).success();
    assert_eq!(sandbox.shell("git branch; ls ..; git config --get-regexp ^cube || true"), "* main\nproject\n");
    assert!(sandbox.listed("fix").is_null());
}

#[test]
fn a_squash_that_was_made_without_cube_is_no_loss() {
    let sandbox = project_with_work();
    sandbox.shell("git merge -q --squash fix; git commit -qm Squashed; echo later > a.txt; git commit -qam Later");
    worktree(&sandbox, &["remove", "fix"]).success();
}

#[test]
fn a_removal_that_would_lose_work_changes_nothing_unless_it_is_forced() {
    let sandbox = project_with_work();
    refused(&sandbox, &["remove", "fix"], "1 commit that main lacks");
    work_in(&sandbox, "fix", "git switch -q --detach main");
    refused(&sandbox, &["remove", "fix"], "1 commit that main lacks");
    sandbox.git(&["merge", "-q", "fix"]);
    work_in(
        &sandbox,
        "fix",
        "git commit -q --allow-empty -m Detached; git config status.showUntrackedFiles no; touch new.txt",
    );
    refused(&sandbox, &["remove", "fix"], "uncommitted changes to new.txt");
    work_in(&sandbox, "fix", "git add -A; git commit -qm New");
    refused(&sandbox, &["remove", "fix"], "2 commits that main lacks");
    assert_eq!(sandbox.listed("fix")["state"], "idle");

    worktree(&sandbox, &["remove", "fix", "--force"]).success();
    assert!(!sandbox.path("~/project.worktrees").exists());
}

#[test]
fn a_branch_that_was_there_before_stays() {
    let sandbox = project();
    sandbox.shell("git switch -qc mine; git commit -q --allow-empty -m Mine; git switch -q main");
    new_worktree(&sandbox, "mine", &[]).success();
    assert_eq!(worktree(&sandbox, &["remove", "mine"]).success(), "Removed mine. The branch mine stays.\n");
}

#[test]
fn one_that_claude_code_made_is_listed_opened_and_removed() {
    let sandbox = project();
    sandbox.git(&["worktree", "add", "--quiet", "--lock", "-b", "worktree-old", ".claude/worktrees/old"]);
    new_worktree(&sandbox, "old", &[]).success();
    let listed = &worktree(&sandbox, &["ls", "--json"]).json()[0];
    assert_eq!([&listed["name"], &listed["base"], &listed["session"]], ["old", "main", "old"]);
    worktree(&sandbox, &["remove", "old"]).success();
    assert_eq!(sandbox.shell("git branch; git worktree list | wc -l | tr -d ' '"), "* main\n1\n");
}

#[test]
fn a_shell_can_remove_the_worktree_that_it_is_in() {
    let sandbox = project();
    sandbox.start();
    sandbox.cube(&["new", "--detach", "--worktree", "fix", "--", "sh"]).success();
    sandbox.send("fix", "cube worktree remove fix");
    eventually("it has all gone", || sandbox.listed("fix").is_null());
    assert_eq!(sandbox.shell("git branch; ls .."), "* main\nproject\n");
}

#[test]
fn a_merge_that_git_breaks_off_is_taken_back_and_none_runs_a_hook() {
    let sandbox = project_with_work();
    work_in(&sandbox, "fix", "echo new > b.txt; echo large > c.bin; git add -A; git commit -qm More");
    sandbox.shell("mkdir -p .git/info .git/hooks; echo '*.bin filter=far' > .git/info/attributes");
    sandbox.shell(
        "git config filter.far.smudge false; git config filter.far.clean cat; git config filter.far.required true",
    );
    refused(&sandbox, &["merge", "fix"], "smudge");

    sandbox.shell(
        "rm .git/info/attributes; printf '#!/bin/sh\\ntouch ~/ran' > .git/hooks/post-merge; chmod +x .git/hooks/*",
    );
    worktree(&sandbox, &["merge", "fix"]).success();
    assert!(!sandbox.path("~/ran").exists());
}

#[test]
fn work_that_git_status_hides_stops_a_removal() {
    let sandbox = project();
    sandbox.shell("git init -q ~/lib; git -C ~/lib commit -q --allow-empty -m Lib");
    sandbox.shell("git -c protocol.file.allow=always submodule -q add ~/lib lib; git commit -qm Lib");
    let check_out = "git -c protocol.file.allow=always submodule -q update --init; cd lib";
    let bump = "cd ..; git add -A; git commit -qm Bump; git branch kept-$$";
    for (name, work, why) in [
        ("marked", "git update-index --assume-unchanged a.txt; echo more >> a.txt".to_owned(), "changes to a.txt"),
        ("unopened", "touch lib/notes".to_owned(), "files in lib"),
        ("stashed", format!("{check_out}; touch new; git stash -qu"), "a stash in lib"),
        ("tagged", format!("{check_out}; git commit -q --allow-empty -m More; git tag v2; {bump}"), "in lib"),
        ("nested", format!("git init -q own; cd own; git commit -q --allow-empty -m Own; {bump}"), "in own"),
    ] {
        new_worktree(&sandbox, name, &[]).success();
        work_in(&sandbox, name, &work);
        refused(&sandbox, &["remove", name], why);
    }
    new_worktree(&sandbox, "clean", &[]).success();
    work_in(&sandbox, "clean", &format!("mkdir -p build/mod; touch build/mod/a; chmod 555 build/mod; {check_out}"));
    assert!(!worktree(&sandbox, &["remove", "clean"]).success().contains("could not"));
}

#[test]
fn a_pull_request_from_a_fork_gets_no_secret_and_runs_nothing() {
    let sandbox = project();
    sandbox.shell("echo secret > .env; echo .env > .worktreeinclude");
    sandbox.write(".cube/rules.yaml", "worktree:\n  setup: touch ~/ran\n");
    sandbox.cube(&["rules", "trust"]).success();
    sandbox.script(
        "gh",
        r#"case "$*" in
            "pr view "*) echo '{"baseRefName": "main", "isCrossRepository": true}' ;;
            "pr checkout 8") git switch -qc eight; mkdir .claude; echo {} > .claude/settings.json; git add -A; git commit -qm Theirs ;;
        esac"#,
    );
    assert!(new_worktree(&sandbox, "seven", &["--pr", "7"]).stderr.contains("comes from a fork"));
    assert!(!sandbox.path("~/project.worktrees/seven/.env").exists() && !sandbox.path("~/ran").exists());
    assert!(new_worktree(&sandbox, "eight", &["--pr", "8"]).failure().contains("changes .claude/settings.json"));
    assert_eq!(sandbox.shell("ls ../project.worktrees"), "seven\n");
}
