//! `cube diff --session`, and the review on screen.

use super::*;

#[test]
fn a_sessions_diff_has_its_commits_its_uncommitted_changes_and_its_new_files() {
    let sandbox = project();
    new_worktree(&sandbox, "fix", &[]).success();
    sandbox.shell("echo later > on-main.txt; git add -A; git commit -qm Later; git config diff.noprefix true");
    sandbox.shell("git config filter.mine.clean 'touch ~/ran; cat'; mkdir -p .git/info; echo '* filter=mine' > .git/info/attributes");
    work_in(&sandbox, "fix", "echo committed > b.txt; git add -A; git commit -qm Fix; echo changed >> a.txt; rm ~/ran");
    work_in(&sandbox, "fix", "printf 'new\\033[2J\\n' > 'new file.txt'; echo ignored > .env; touch .gitignore");

    let diff = sandbox.cube(&["diff", "--session", "fix"]).success();
    let changed: Vec<_> = diff.lines().filter(|line| line.starts_with('+')).map(str::trim_end).collect();
    assert_eq!(
        changed,
        ["+++ b/a.txt", "+changed", "+++ b/b.txt", "+committed", "+++ b/new file.txt", "+new‹U+001B›[2J"]
    );
    assert!(!diff.contains(".gitignore") && !sandbox.path("~/ran").exists(), "{diff}");
    assert_eq!(work_in(&sandbox, "fix", "git status --short"), " M a.txt\n?? \"new file.txt\"\n");
}

#[test]
fn a_huge_diff_can_be_searched_and_comments_outlive_the_view() {
    let sandbox = project();
    sandbox.shell("seq 100000 | sed 's/^/line /' > huge.txt");
    sandbox.start();
    let terminal = sandbox.attach();
    terminal.press("C-Space g");
    terminal.wait_for("+100000 -0");
    terminal.type_line("/line 99999");
    terminal.wait_for("99999 +line 99999");
    terminal.type_line("cToo long.");
    terminal.press("m");
    terminal.wait_for("This is the main checkout");
    terminal.press("q");
    terminal.wait_until_gone("huge.txt");

    terminal.press("C-Space g");
    terminal.wait_for("1 comment to send");
    terminal.press("s");
    terminal.wait_for("idle is not running an agent");
    assert_eq!(sandbox.capture("idle"), "");
}

#[test]
fn a_branch_cannot_hide_a_change_and_only_what_was_shown_is_merged() {
    let sandbox = project();
    new_worktree(&sandbox, "fix", &[]).success();
    work_in(&sandbox, "fix", "echo '* -diff' > .gitattributes; echo sly >> a.txt; git add -A; git commit -qm Fix");
    let terminal = sandbox.attach();
    terminal.press("C-Space g");
    terminal.wait_for("+sly");
    work_in(&sandbox, "fix", "echo later > b.txt; git add -A; git commit -qm Unseen");
    terminal.press("m y");
    terminal.wait_for("has changed since this was read");
    terminal.press("r");
    terminal.wait_for("+later");
    terminal.press("m y");
    terminal.wait_for("Merged fix into main");
}
