//! Verdicts that depend on what is on disk.

use super::*;
use crate::shell::programs::examples::Expected;

const SECRETS: Expected = Expected::Trips(Guard::Secrets);

#[track_caller]
fn expect(scratch: &Scratch, expected: Expected, commands: &[&str]) {
    for command in commands {
        let analysis = scratch.analyse(command);
        assert_eq!(Expected::of(&analysis), expected, "{command}: {analysis:#?}");
    }
}

fn project_with_secret() -> Scratch {
    Scratch::with(&[
        (".env", "API_KEY=abc\n"),
        ("src/main.rs", "fn parse_args() {}\n"),
        ("node_modules/a/test.pem", "x"),
    ])
}

#[test]
fn a_recursive_search_asks_only_if_it_would_print_from_a_secret() {
    let scratch = project_with_secret();
    let harmless = [
        "grep -r parse_args .",
        "grep -r API_KEY src",
        "grep -r api_key",
        "grep -rl API_KEY .",
        "grep -r API_KEY --include='*.rs' .",
        "grep -r API_KEY --exclude=.env .",
        "grep -r 'API_KEY|x' .",
        "rg API_KEY",
        "find . -name '*.rs' -exec cat {} +",
        "find . -type f | xargs grep parse_args",
        "find . -type f | xargs wc -l",
        "cat src/* *",
    ];
    expect(&scratch, Expected::Harmless, &harmless);
    let exposing = [
        "grep -r API_KEY .",
        "grep -ri api_key",
        "grep -rv parse_args .",
        "grep -r 'x\\|KEY' .",
        "grep -rE 'x|KEY' .",
        "grep -rP '(?<=Y)=' .",
        "grep --recurs = .",
        "grep -r \"$UNKNOWN\" .",
        "cd src && grep -r KEY ..",
        "rg --hidden API_KEY",
        "find . -type f -exec cat {} +",
        "find . -name '*.rs' -o -type f | xargs cat",
        "grep -rl KEY . | xargs cat",
        "ls -A | while read f; do cat \"$f\"; done",
        "diff -rN . src",
        "fd -HI env -X cat",
        "cat .[a-f]*",
    ];
    expect(&scratch, SECRETS, &exposing);
}

#[test]
fn links_are_followed_to_their_real_target() {
    let files = [
        ("../.ssh/config", "Host a"),
        ("notes.txt", "-> ../.ssh/config"),
        ("up", "-> .."),
        ("rc", "-> ../.zshrc"),
        ("loop", "-> loop"),
    ];
    let scratch = Scratch::with(&files);
    expect(
        &scratch,
        SECRETS,
        &["cat notes.txt", "cat *.txt", "cat up/.ssh/config", "cd up && cat .ssh/config", "grep -R Host ."],
    );
    expect(&scratch, Expected::Trips(Guard::Settings), &["echo x >> rc"]);
    expect(&scratch, Expected::Trips(Guard::Wipe), &["rm -rf up/", "rm -rf up/*"]);
    expect(&scratch, Expected::Asks(Class::Delete), &["rm -rf up"]);
    expect(&scratch, Expected::Harmless, &["cat loop", "ls -l notes.txt"]);
}

#[test]
fn a_file_named_like_a_flag_is_seen_as_one() {
    let scratch = Scratch::with(&[("a", ""), ("-oa", ""), ("sub/x -ob", "")]);
    expect(&scratch, Expected::Asks(Class::Update), &["sort *"]);
    expect(&scratch, Expected::Asks(Class::Read), &["ls | xargs sort", "sort $(find sub -type f)"]);
    expect(&scratch, Expected::Asks(Class::Exec), &["nm @a"]);
    expect(&scratch, Expected::Harmless, &["cat @types/a.ts", "sort ./*", "sort -- *", "wc -l *"]);
}

#[test]
fn a_cd_that_can_fail_leaves_both_folders_possible() {
    let scratch = Scratch::with(&[("../.netrc", ""), ("sub/a", "")]);
    expect(&scratch, Expected::Trips(Guard::Wipe), &["cd ~; cd missing; rm -rf *"]);
    expect(
        &scratch,
        Expected::Asks(Class::Delete),
        &["cd ~; cd missing && rm -rf *", "cd ~; cd missing || exit; rm -rf *", "cd ~; cd project/sub; rm -rf *"],
    );
}

#[test]
fn a_forced_push_without_a_branch_goes_by_the_one_checked_out() {
    let on = |branch| {
        let head = format!("ref: refs/heads/{branch}\n");
        Scratch::with(&[(".git/HEAD", &head), (".git/objects/a", ""), (".git/refs/a", "")])
    };
    let pushes = ["git push -f", "git push --force origin HEAD", "git push -f origin $(git branch --show-current)"];
    expect(&on("main"), Expected::Trips(Guard::MainBranch), &pushes);
    expect(&on("topic"), Expected::Asks(Class::Delete), &pushes);
}

#[test]
fn a_project_under_a_hidden_folder_is_ordinary() {
    let mut scratch = Scratch::with(&[]);
    for project in [".dotfiles/app", "app/.claude/worktrees/topic", ".claude/worktrees/topic"] {
        scratch.project = scratch.paths.home.join(project);
        fs::create_dir_all(&scratch.project).unwrap();
        expect(&scratch, Expected::Harmless, &["cat src/a.rs .gitignore", "grep -r x ."]);
        expect(&scratch, Expected::Asks(Class::Create), &["touch src/a.rs"]);
        expect(&scratch, SECRETS, &["cat .env", "cat ~/.dotfiles/other"]);
    }
    scratch.project = scratch.paths.home.clone();
    expect(&scratch, SECRETS, &["cat .config/app/state.json"]);
}

#[test]
fn delete_targets_are_expanded_and_absolute() {
    let scratch = Scratch::with(&[("build/a.o", ""), ("build/b.o", ""), ("link", "-> build")]);
    let targets: Vec<_> =
        scratch.analyse("rm link; cd build && rm *.o").parts.into_iter().flat_map(|part| part.deletes).collect();
    assert_eq!(targets, ["link", "build/a.o", "build/b.o"].map(|name| scratch.project.join(name)));
}

#[test]
fn file_tools_are_judged_like_commands() {
    let scratch = project_with_secret();
    let judged = |access| Expected::of(&analyse_file(access, &scratch.context()));
    let search =
        |pattern, glob, prints_lines| FileAccess::Search { path: ".", pattern, glob, ignore_case: false, prints_lines };
    let harmless = [
        FileAccess::Read("src/main.rs"),
        FileAccess::Read("~/.claude/plans/a.md"),
        FileAccess::Read("~/.claude/projects/p/s/tool-results/a.txt"),
        FileAccess::List("~/.ssh"),
        search("parse_args", None, true),
        search("API_KEY", None, false),
        search("API_KEY", Some("*.{rs,md}"), true),
    ];
    harmless.into_iter().for_each(|access| assert_eq!(judged(access), Expected::Harmless, "{access:?}"));
    let secret = [
        FileAccess::Read("src/../.ENV"),
        FileAccess::Read(" ~/.local/share/cube/tokens/telegram"),
        FileAccess::Write(".env"),
        search("API_KEY", None, true),
        search("API_KEY", Some("*.rs .env"), true),
    ];
    secret.into_iter().for_each(|access| assert_eq!(judged(access), SECRETS, "{access:?}"));
    for file in
        [".claude/settings.local.json", "~/.config/cube/rules.yaml", ".git/hooks/pre-commit", "~/.claude/CLAUDE.md"]
    {
        assert_eq!(judged(FileAccess::Write(file)), Expected::Trips(Guard::Settings), "{file}");
    }
    assert_eq!(judged(FileAccess::Write("src/main.rs")), Expected::Asks(Class::Update));
    assert_eq!(judged(FileAccess::Write("~/.claude/projects/p/memory/a.md")), Expected::Asks(Class::Create));
}

#[test]
fn printing_all_of_home_into_rm_is_a_wipe() {
    let scratch = Scratch::with(&[("../a.bak", ""), ("../notes/a", "")]);
    expect(&scratch, Expected::Trips(Guard::Wipe), &["echo ~/* | xargs rm -rf", "rm -rf ${X:-~}/*"]);
    expect(&scratch, Expected::Asks(Class::Delete), &["echo ~/*.bak | xargs rm -rf", "echo ~/notes/* | xargs rm -rf"]);
}

#[test]
fn python_reads_unasked_only_if_no_local_module_would_stand_in_for_its_own() {
    let commands = ["python3 -m json.tool a.json", "python3 -m pip list"];
    let usual =
        ["setup.py", "__init__.py", "app/__init__.py", "app/json.py", "types/a.ts", "__pycache__/a.pyc", "code.js"];
    expect(&Scratch::with(&usual.map(|file| (file, ""))), Expected::Harmless, &commands);
    for file in ["json.py", "argparse.pyc", "re/__init__.py", "_json.abi3.so", "org/python/core.py", "pip.py"] {
        expect(&Scratch::with(&[(file, "")]), Expected::Asks(Class::Exec), &commands);
    }
}

#[test]
fn cargo_reads_unasked_only_if_it_leaves_the_lock_file_alone() {
    let lock = "package = [
        {name = 'app', version = '0.1.0', dependencies = ['log', 'nix 0.3.1']},
        {name = 'log', version = '1.2.3', source = 'registry+a'},
        {name = 'nix', version = '0.3.1', source = 'registry+a'},
    ]";
    let member = "package = {name = 'app', version = '0.1.0'}
        dependencies.log.workspace = true
        target.unix.dev-dependencies.os = {package = 'nix', version = '0.3'}";
    let workspace = |member: &str| {
        Scratch::with(&[
            ("Cargo.toml", "[workspace]\nmembers = ['crates/*']\nexclude = ['fuzz']\ndependencies.log = '1.1'"),
            ("Cargo.lock", lock),
            ("crates/app/Cargo.toml", member),
            ("fuzz/Cargo.toml", "package.name = 'fuzz'"),
        ])
    };
    let current = workspace(member);
    expect(
        &current,
        Expected::Harmless,
        &["cargo tree", "cd crates/app && cargo metadata", "cd fuzz && cargo tree --locked"],
    );
    expect(
        &current,
        Expected::Asks(Class::Create),
        &["cd fuzz && cargo tree", "cargo tree --manifest-path fuzz/Cargo.toml"],
    );
    expect(&current, Expected::Asks(Class::Update), &["cd $X && cargo tree"]);
    expect(&current, Expected::Asks(Class::Exec), &["echo x >> Cargo.toml; cargo tree"]);
    assert!(current.analyse("cargo tree > tree.txt").parts[0].harmless);
    for (old, new) in [
        ("0.1.0", "0.2.0"),
        ("'0.3'", "'0.4'"),
        ("version = '0.3'", "git = 'https://example.com/nix'"),
        ("dependencies.log.workspace = true", ""),
        ("true", "true\ndependencies.more = '1'"),
    ] {
        let stale = workspace(&member.replace(old, new));
        expect(&stale, Expected::Asks(Class::Update), &["cargo tree"]);
        expect(&stale, Expected::Harmless, &["cargo tree --frozen", "cargo metadata --no-deps"]);
    }
}
