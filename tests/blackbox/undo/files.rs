//! Files, folders and links, and what happens when somebody else has changed them since.

use std::time::{Duration, Instant};

use super::*;

#[test]
fn contents_modes_links_and_empty_folders_come_back() {
    undoes("chmod 700 src/deep; chmod 600 a.txt; printf 'a\\r\\n' > dos.txt", &["rm -r src a.txt dos.txt"]);
    undoes(
        "head -c 3000000 /dev/urandom > large.bin",
        &["echo more >> large.bin", "mv src source", "chmod 500 source"],
    );
}

#[test]
fn a_name_may_change_its_kind_and_hold_any_bytes() {
    undoes(
        "",
        &["rm a.txt; mkdir a.txt; echo x > a.txt/in", "rm -r src/deep; echo x > src/deep", "ln -sf a.txt b.txt"],
    );
    if cfg!(target_os = "linux") {
        undoes(r#"mkdir odd; echo x > "odd/$(printf 'a\377\nb')"; git add odd"#, &["git rm -qrf odd"]);
    }
}

#[test]
fn a_project_needs_no_git_and_a_named_file_may_be_anywhere() {
    undoes("rm -rf .git", &["rm -r src", "rm ~/notes/todo.txt", "mkdir -p ~/notes/a/b && echo x > ~/notes/a/b/c"]);
}

#[test]
fn a_place_that_a_known_program_is_given_is_kept() {
    undoes(
        "echo new > todo.txt; tar cf new.tar todo.txt",
        &["tar xf new.tar -C ~/notes", "git clone -q . ~/notes/copy"],
    );
}

#[test]
fn an_edit_that_keeps_the_size_and_the_time_is_seen() {
    undoes("", &["cp -p a.txt ~/stamp; echo ONE > a.txt; touch -r ~/stamp a.txt"]);
}

#[test]
fn a_write_takes_the_folders_that_it_made_with_it() {
    let sandbox = project("");
    let before = state(&sandbox);
    let id = Agent::new(&sandbox, "agent").write("new/inner/file.txt", "text\n");

    assert_eq!(row(&sandbox, &id)["changes"], json!([{"path": "new/inner/file.txt", "change": "created"}]));
    sandbox.cube(&["undo", &id]).success();
    expect(&sandbox, &before, "after the undo");
}

#[test]
fn later_work_is_a_conflict_and_is_kept_even_by_force() {
    let sandbox = project("");
    let before = state(&sandbox);
    let id = Agent::new(&sandbox, "agent").run("echo agent >> a.txt; echo agent >> b.txt");
    sandbox.shell("echo user >> b.txt");
    let edited = state(&sandbox);

    let said = refusal(&sandbox, &id);
    assert!(said.contains("conflict  b.txt") && !said.contains("a.txt"), "{said}");
    sandbox.cube(&["undo", &id, "--force", "--dry-run"]).success();
    expect(&sandbox, &edited, "after a dry run");
    sandbox.cube(&["undo", &id, "--force"]).success();
    expect(&sandbox, &before, "after the forced undo");
    sandbox.cube(&["undo", &newest_id(&sandbox)]).success();
    expect(&sandbox, &edited, "after undoing the undo");
}

#[test]
fn an_edit_between_two_calls_is_a_conflict() {
    let sandbox = project("");
    let agent = Agent::new(&sandbox, "agent");
    let first = agent.run("echo first >> a.txt");
    sandbox.shell("echo user >> a.txt");
    let second = agent.run("echo second >> a.txt");

    assert_eq!(sandbox.cube(&["undo", &first, &second]).code, Some(1));
    sandbox.cube(&["undo", &second]).success();
    assert_eq!(sandbox.read("a.txt"), "one\nfirst\nuser\n");
}

#[test]
fn a_folder_that_the_call_made_stays_for_the_users_files_in_it() {
    let sandbox = project("");
    let id = Agent::new(&sandbox, "agent").run("mkdir made; echo agent > made/agent.txt");
    sandbox.shell("echo user > made/user.txt");

    assert!(sandbox.cube(&["undo", &id]).success().contains("made stays"));
    assert_eq!(sandbox.shell("ls made"), "user.txt\n");
}

#[test]
fn no_link_leads_a_restore_out_of_its_place() {
    let sandbox = project("");
    let id = Agent::new(&sandbox, "agent").run("echo agent > src/deep/util.c; echo agent > src/deep/todo.txt");
    sandbox.shell("mv src/deep/* ~/notes; rmdir src/deep; ln -s ~/notes src/deep");

    assert!(refusal(&sandbox, &id).contains("src/deep"));
    sandbox.cube(&["undo", &id, "--force"]).success();
    assert_eq!(sandbox.shell("cat ~/notes/util.c ~/notes/todo.txt src/deep/util.c"), "agent\nagent\ndeep\n");
    assert!(!sandbox.path("src/deep").is_symlink());
}

#[test]
fn a_change_to_gitignore_neither_deletes_files_nor_hides_changes() {
    undoes("mkdir build; echo object > build/a.o", &["echo > .gitignore"]);
    undoes("mkdir dist; echo mine > dist/a.js", &["echo /dist >> .gitignore; rm dist/a.js"]);
}

#[test]
fn build_folders_are_left_out_unless_git_tracks_a_file_in_them() {
    let sandbox = project("");
    sandbox.shell("mkdir -p build node_modules/x; echo a > build/kept; git add -f build; echo a > node_modules/x/a");
    let id = Agent::new(&sandbox, "agent").run("rm -r build node_modules");

    assert_eq!(row(&sandbox, &id)["changes"], json!([{"path": "build/kept", "change": "deleted"}]));
    assert_eq!(row(&sandbox, &id)["decision"], "skipped");
}

#[test]
fn a_snapshot_touches_nothing_in_the_project_and_the_store_is_private() {
    let sandbox = project("");
    let stamps = || {
        let walk = ignore::WalkBuilder::new(&sandbox.project).standard_filters(false).build();
        let stamp = |found: ignore::DirEntry| {
            let metadata = found.metadata().unwrap();
            (found.into_path(), (metadata.ctime(), metadata.ctime_nsec()))
        };
        walk.flatten().map(stamp).collect::<BTreeMap<_, _>>()
    };
    sandbox.shell("head -c 2000000 /dev/urandom > large.bin");
    let before = stamps();
    let id = Agent::new(&sandbox, "agent").run("sh -c : < a.txt; awk -f /dev/null");

    assert_eq!(stamps(), before);
    assert_eq!(row(&sandbox, &id)["changes"], json!([]));
    assert!(sandbox.cube(&["undo", &id]).success().contains("nothing to put back"));
    let store = sandbox.paths.undo().display().to_string();
    assert_eq!(sandbox.shell(&format!("ls {store}/large | wc -l")).trim(), "1");
    assert_eq!(sandbox.shell(&format!("find {store} -perm -040 -o -perm -004")), "");
}

#[test]
fn a_diff_shows_no_secret_and_no_escape() {
    let sandbox = project("");
    let token = format!("ghp_{}", "madeUp".repeat(6));
    let script = format!("echo uno > a.txt; echo 'MAIL=hunter2x' > .env; printf '{token}\\n\\033[2J\\n' > new.txt");
    sandbox.write("x.sh", script);
    let agent = Agent::new(&sandbox, "agent");
    agent.prompt(&format!("Use {token} for this."));
    let id = agent.run("sh x.sh");

    let diff = sandbox.cube(&["diff", &id]).success();
    assert!(diff.contains("--- a/a.txt\n+++ b/a.txt\n@@ -1 +1 @@\n-one\n+uno\n") && diff.contains("+MAIL="), "{diff}");
    let in_full = sandbox.cube(&["audit", &id]).success();
    assert!(in_full.contains("Use ghp_‹masked› for this.") && in_full.contains("created    new.txt"), "{in_full}");
    for shown in [diff, in_full] {
        assert!(!shown.contains("madeUp") && !shown.contains("hunter2x") && !shown.contains('\u{1b}'), "{shown}");
    }
}

#[test]
fn a_file_that_was_moved_in_from_a_place_that_is_not_kept_is_a_conflict() {
    let sandbox = project("");
    sandbox.shell("mkdir -p build/out; echo only > build/out/result");
    let agent = Agent::new(&sandbox, "agent");
    let born = Instant::now();
    eventually("the file is plainly older than the call", || born.elapsed() > Duration::from_millis(50));
    let id = agent.run("mv build/out out");

    assert!(refusal(&sandbox, &id).contains("result: it was moved here"));
}

#[test]
fn real_work_in_a_folder_with_a_build_folders_name_is_kept() {
    undoes("git init -q build/library; echo work > build/library/a", &["rm -rf build"]);
    undoes("mkdir dist; echo work > dist/release.sh", &["rm -rf dist; mkdir dist; touch dist/CMakeCache.txt"]);
    undoes(
        "mkdir node_modules; echo a > node_modules/a; git add node_modules; touch node_modules/b",
        &["git rm -qrf node_modules"],
    );
    let other = "git init -q ~/notes/other; cd ~/notes/other; mkdir vendor; touch vendor/a; git add .; echo vendor > .gitignore";
    undoes(other, &["rm -r ~/notes/other/vendor", "find ~/notes -name '*.txt' -delete"]);
}

#[test]
fn a_secret_stays_masked_in_the_diff_of_its_copy() {
    let sandbox = project("");
    sandbox.write(".env", "MAIL=hunter2x\n");
    let id = Agent::new(&sandbox, "agent").run("cp .env plain.txt");

    let diff = sandbox.cube(&["diff", &id]).success();
    assert!(diff.contains("+MAIL=") && !diff.contains("hunter2x"), "{diff}");
}
