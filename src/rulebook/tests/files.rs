//! Files of rules as they are saved, broken, trusted and edited; and the files that a DELETE would take.

use std::fs;
use std::path::Path;

use super::Home;
use crate::call::Action::{Allow, Ask, Deny, Pass};
use crate::call::PermissionMode;
use crate::gate::RuleSet;
use crate::project::Project;

const ALLOW_MAKE: &str = "rules:\n  - name: Make\n    action: allow\n    command: make\n";

#[test]
fn a_save_takes_effect_at_the_next_call_and_a_broken_one_keeps_the_last_good_rules() {
    let home = Home::new();
    assert_eq!(home.action("make"), Ask);
    // The same length, in the same instant, in place.
    for _ in 0..5 {
        home.save_rules(ALLOW_MAKE);
        assert_eq!(home.action("make"), Allow);
        home.save_rules(&ALLOW_MAKE.replace("allow", "deny "));
        assert_eq!(home.action("make"), Deny);
    }
    home.save_rules(&ALLOW_MAKE.replace("command", "comand"));
    assert_eq!((home.action("make"), home.action("ls")), (Deny, Allow));
    assert!(home.rulebook.problems()[0].starts_with("~/.config/cube/rules.yaml:4: `comand` is not known here"));
    fs::remove_file(home.paths.rules_file()).unwrap();
    assert_eq!((home.action("make"), home.rulebook.problems()), (Ask, vec![]));
}

#[test]
fn rules_behind_a_link_do_not_lapse_when_it_breaks() {
    let home = Home::new();
    home.write("~/dotfiles/rules.yaml", &ALLOW_MAKE.replace("allow", "deny"));
    home.shell("mkdir -p ~/.config/cube && ln -s ~/dotfiles/rules.yaml ~/.config/cube/");
    assert_eq!(home.action("make"), Deny);
    home.shell("mv ~/dotfiles ~/moved");
    assert_eq!(home.action("make"), Deny);
    assert!(home.rulebook.problems()[0].contains("is a link to a file that does not exist"));
    assert!(home.rulebook.enable_pack("git").is_err() && home.paths.rules_file().is_symlink());
}

#[test]
fn files_as_people_save_them_read_like_clean_ones() {
    let text = "\u{feff}\r\nPacks: [Git]\r\n\r\nRules:\r\n- Name: Make\r\n  ACTION: Allow\r\n\r\n  Tool: bash\r\n  \
        Match:\r\n    Command:\r\n    - {Pattern: ^make, Type: Regex}\r\n";
    let home = Home::with_rules(text);
    assert_eq!((home.action("make x && git add ."), home.rulebook.problems()), (Allow, vec![]));
    for empty in ["", "# later\n", "rules:\n", "rules: []\npacks:\n", "---\n"] {
        assert!(RuleSet::parse(empty, Path::new("f")).is_ok(), "{empty}");
    }
}

#[test]
fn a_fault_is_named_with_its_line() {
    let rule = |more: &str| format!("\nrules:\n  - name: A\n    action: allow\n{more}");
    for (text, expected) in [
        (rule(""), "f:3: rule `A`: it has no condition"),
        (rule("    tool: Bash\n    command:\n"), "f:6: a key has no value"),
        (rule("    tool: Bash\n    command: []\n"), "f:6: a key has no value"),
        (rule("    tool: Bash\n    match: {}\n"), "f:3: rule `A`: `match` needs a field"),
        (rule("    tool: Bash\n    match:\n"), "f:6: "),
        (rule("    tool: Bahs\n"), "did you mean `Bash`?"),
        (rule("    tool: Bash(ls)\n"), "not a tool's name"),
        (rule("    class: REMOVE\n"), "`REMOVE` is not one of READ"),
        (rule("    match: {comand: [{pattern: x}]}\n"), "did you mean `command`?"),
        (rule("    match: {command: [{pattern: '(', type: regex}]}\n"), "`(` is not a regular expression"),
        (rule("    command: cargo\u{a0}test\n"), "no-break space"),
        (rule("    path: ../x\n"), "has `..` in it"),
        (rule("    changes: *.md\n"), "f:5: a value that starts with `*` needs quotes"),
        ("rules: []\nrules: []\n".into(), "f:2: `rules` appears twice"),
        ("packs: edits\n".into(), "f:1: expected a list"),
        (rule("    guard: secrets\n"), "need the action ask or deny"),
        ("defaults:\n  unmatched: allow\n".into(), "f:2: `defaults.unmatched` must be `escalate`, because"),
        ("version: 2\n".into(), "f:1: this cube reads version 1"),
        ("\npacks: [edit]\n".into(), "f:2: `edit` is not a pack (confined, edits, build, git); did you mean `edits`?"),
        ("exceptions:\n  secret: .env\n".into(), "did you mean `secrets`?"),
        ("cost:\n  prices: {a: -1}\n".into(), "amounts must be 0 or more"),
    ] {
        let error = format!("{:#}", RuleSet::parse(&text, Path::new("f")).err().unwrap_or_else(|| panic!("{text}")));
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn trust_is_in_exact_content_and_holds_in_worktrees() {
    let mut home = Home::new();
    home.write(".cube/rules.yaml", &format!("{ALLOW_MAKE}  - {{name: No, action: deny, command: just}}\n"));
    home.commit_all();
    home.shell("git worktree add -q ../side");
    assert_eq!((home.action("make"), home.rulebook.untrusted(&home.caller.project)), (Ask, true));
    home.rulebook.trust(&home.caller.project).unwrap();
    assert_eq!((home.action("make"), home.rulebook.untrusted(&home.caller.project)), (Allow, false));

    home.caller.project = Project::of(&home.path("~/side"));
    assert!(!home.rulebook.untrusted(&home.caller.project));
    home.write(".cube/rules.yaml", &ALLOW_MAKE.replace("make", "rake"));
    assert_eq!(["make", "rake", "just"].map(|command| home.action(command)), [Allow, Ask, Deny]);
    home.rulebook.untrust(&home.caller.project).unwrap();
    assert_eq!(home.action("make"), Ask);
}

#[test]
fn a_projects_claude_settings_loosen_nothing_in_the_session_that_changed_them() {
    let mut home = Home::new();
    let allow = |home: &Home, entries: &str| {
        home.write(".claude/settings.local.json", &format!(r#"{{"permissions": {{"allow": [{entries}]}}}}"#));
    };
    allow(&home, r#""Bash(make)", "Bash(just)""#);
    assert_eq!(home.action("ls"), Allow);
    allow(&home, r#""Bash(make)", "Bash(rake)""#);
    assert_eq!(["make", "just", "rake"].map(|command| home.action(command)), [Pass, Ask, Ask]);
    home.rulebook.trust(&home.caller.project).unwrap();
    assert_eq!(home.action("rake"), Pass);
    allow(&home, r#""Bash(tox)""#);
    home.caller.session_id = "two".into();
    assert_eq!(home.action("tox"), Pass);
}

#[test]
fn edits_to_the_users_file_keep_its_comments_and_layout() {
    let new = "- name: Make\n  action: allow\n  command: make\n";
    let indented: String = new.lines().map(|line| format!("  {line}\n")).collect();
    let old = "- {name: A, action: deny, command: a} # why\n";
    for (before, after) in [
        (String::new(), format!("packs: [git]\nrules:\n{indented}")),
        ("# mine\nrules: [] # none yet".into(), format!("# mine\npacks: [git]\nrules: # none yet\n{indented}")),
        (
            format!("Rules:\n{old}\n# packs\npacks:\n  - edits # handy\n"),
            format!("Rules:\n{old}{new}\n# packs\n# handy\npacks: [edits, git]\n"),
        ),
        (
            format!("\u{feff}rules:\n  {old}").replace('\n', "\r\n"),
            format!("\u{feff}packs: [git]\nrules:\n  {old}{indented}").replace('\n', "\r\n"),
        ),
    ] {
        let home = Home::with_rules(&before);
        for _ in 0..2 {
            home.rulebook.append_rule(ALLOW_MAKE).unwrap();
            home.rulebook.enable_pack("git").unwrap();
        }
        assert_eq!(fs::read_to_string(home.paths.rules_file()).unwrap(), after);
    }
    for untouchable in ["rules: [{name: A, action: deny, command: a}]\n", "rules: {{\n"] {
        let home = Home::with_rules(untouchable);
        assert!(home.rulebook.append_rule(ALLOW_MAKE).is_err());
        assert_eq!(fs::read_to_string(home.paths.rules_file()).unwrap(), untouchable);
    }
}

#[test]
fn a_preview_counts_what_would_go_and_runs_nothing_of_the_repositorys() {
    let home = Home::new();
    home.write("src/a.rs", &"a".repeat(1500));
    home.write("src/deep/b.rs", &"b".repeat(500));
    home.write("~/other/big", &"c".repeat(40_000));
    home.commit_all();
    home.write("src/.new", "");
    home.shell("ln -s ../../other src/link && git config core.fsmonitor 'touch ../ran'");
    let preview = |command| home.removal_preview(command);
    assert_eq!(preview("rm -r src src/deep").unwrap(), "4 files, 2.0 kB; 2 are not in git");
    assert_eq!(preview("cd src && rm *.rs").unwrap(), "1 file, 1.5 kB; it is in git");
    assert_eq!(preview("rm -r ~/other").unwrap(), "1 file, 40 kB; 1 is not in git");
    assert_eq!(preview("rm -f absent").unwrap(), "no files");
    assert_eq!(preview("git branch -D side"), None);
    assert!(!home.path("~/ran").exists());
}

#[test]
fn a_preview_vouches_only_for_files_that_git_has_as_they_are() {
    let home = Home::new();
    for name in ["same.txt", "edited.md", "staged.md", "unwatched.md"] {
        home.write(name, "one");
    }
    home.write(".gitattributes", "* filter=mark");
    home.commit_all();
    home.shell(
        "echo two | tee edited.md staged.md unwatched.md >/dev/null && git add staged.md \
         && git update-index --assume-unchanged unwatched.md && git config filter.mark.clean 'touch ../ran; cat' \
         && printf abc > \"$(printf 'caf\\351.txt')\"",
    );
    let preview = |command| home.removal_preview(command).unwrap();
    home.shell("touch -t 200001010000 same.txt");
    assert_eq!(preview("rm same.txt"), "1 file, 3 bytes; it is in git");
    assert_eq!(preview("rm edited.md"), "1 file, 4 bytes; 1 has uncommitted changes");
    assert_eq!(preview("rm *.txt"), "2 files, 6 bytes; 1 is not in git");
    assert_eq!(preview("rm *"), "5 files, 18 bytes; 1 is not in git, and 3 have uncommitted changes");
    assert_eq!(
        preview("mv edited.md same.txt && rm same.txt"),
        "at least 1 file, 3 bytes; whether all are in git is not known"
    );
    assert!(!home.path("~/ran").exists());
}

#[test]
fn judging_a_git_command_runs_none_of_its_words_and_none_of_the_repositorys_programs() {
    let home = Home::new();
    home.write("src/a.txt", "-e one\n");
    home.write(".mcp.json", "{}");
    home.write(".gitattributes", "* filter=mark diff=mark");
    home.commit_all();
    home.shell(
        "echo '-e two' > src/a.txt && echo '[]' > .mcp.json && git config filter.mark.clean 'touch ~/ran; cat' \
         && git config diff.mark.textconv 'touch ~/ran; cat' && git config diff.external 'touch ~/ran; true'",
    );
    for command in [
        "git grep -e --color -e '-Otouch ~/ran' HEAD",
        "git log -p --grep --oneline --author --output=../ran",
        "git log -p -S one",
        "git diff -G two",
        "git diff $(cat which)",
        "git add -A",
        "git commit -am all",
    ] {
        home.action(command);
        assert!(!home.path("~/ran").exists(), "{command}");
    }
}

#[test]
fn past_the_limits_of_counting_and_searching_nothing_is_vouched_for() {
    let mut home = Home::with_rules("rules: [{name: Search, action: allow, command: grep}]");
    // Links to a few files are much quicker to make than as many files.
    for folder in 0..9 {
        let first = format!("many/{folder}/first");
        home.write(&first, "");
        for number in 0..20_500 {
            fs::hard_link(home.path(&first), home.path(&format!("many/{folder}/{number}"))).unwrap();
        }
    }
    home.shell(
        "git init -q && blob=$(git hash-object -w many/0/first) \
         && find many -type f | sed \"s/^/100644 $blob\\t/\" | git update-index --index-info \
         && git -c user.name=t -c user.email=t@example.com commit -qm all && mkdir other && touch other/new",
    );
    let preview = home.removal_preview("rm -r many other").unwrap();
    assert!(preview.starts_with("at least ") && !preview.contains("; all are in git"), "{preview}");

    home.caller.mode = Some(PermissionMode::Bypass);
    let verdict = home.decide(&home.bash("grep -rn PASSWORD ."));
    assert!(verdict.needs_person && verdict.reason.contains("too many files"), "{verdict:?}");
}

const NEVER_MATCHING: [(&str, &str); 32] = [
    ("command: 'Bash(git push:*)'", "is in Claude Code's syntax"),
    ("command: 'git push, git rebase'", "is a list without brackets"),
    ("command: 'git push,git rebase'", "list each"),
    ("command: “git push”", "has typographic quotes"),
    ("command: git push –force", "has a long dash"),
    ("command: \"git\\u200b push\"", "has an invisible character"),
    ("command: ^make (a|b)", "is a regular expression"),
    ("command: git push.*", "is a regular expression"),
    ("command: git push|git rebase", "is more than one plain command"),
    ("command: git push <remote>", "is more than one plain command"),
    ("command: git push ...", "has a placeholder"),
    ("command: git push git rebase", "is a list without brackets"),
    ("command: \"git push\\ngit rebase\"", "is several lines"),
    ("command: git push/rebase", "runs subcommands together"),
    ("command: 'Bash: git push'", "has more than a command in it"),
    ("changes: 'db/a,db/b'", "is a list without brackets"),
    ("tool: git", "is a program, not a tool"),
    ("match: {command: [{pattern: \"\\bgit\", type: regex}]}", "for a backspace"),
    ("command: $ git push", "starts with a shell's prompt"),
    ("command: --force", "names no program"),
    ("command: 'rm -[rf]'", "has a wildcard that is not `*`"),
    ("command: rm -r $BUILD", "has a variable in it"),
    ("command: '\"git push\"'", "has a second pair of quotes"),
    ("path: [src/, '!src/keys/']", "takes no files out of a rule"),
    ("changes: $HOME/notes", "write `~` for the home folder"),
    ("changes: 'Edit(db/**)'", "is in Claude Code's syntax"),
    ("changes: 'db/, logs/'", "is a list without brackets"),
    ("changes: 'db\\migrations'", "is not a path of this system"),
    ("tool: Write, command: make", "`command` needs the tool `Bash`"),
    ("tool: Read, changes: db/", "`changes` needs a tool that changes files"),
    ("tool: Write, match: {path: [{pattern: a}]}", "the tool has no field `path`"),
    ("match: {command: [{pattern: ^git push}]}", "add `type: regex`"),
];

#[test]
fn a_deny_rule_that_can_never_match_is_refused_with_the_cause() {
    for (condition, cause) in NEVER_MATCHING {
        let home = Home::with_rules(&format!("rules:\n- {{name: A, action: deny, {condition}}}"));
        let problem = home.rulebook.problems().pop().unwrap_or_else(|| panic!("{condition}"));
        assert!(problem.contains("rules.yaml:2: rule `A`") && problem.contains(cause), "{problem}");
        assert_eq!(home.action("ls"), Ask);
    }
}

#[test]
fn an_allow_rule_that_can_never_match_is_reported_and_the_rest_of_its_file_holds() {
    let home = Home::with_rules(
        "rules:\n- {name: A, action: allow, command: ^make}\n- {name: B, action: deny, command: just}",
    );
    assert_eq!(["just", "ls"].map(|command| home.action(command)), [Deny, Allow]);
    assert!(home.rulebook.problems()[0].contains("is a regular expression"));
}

#[test]
fn rules_that_only_look_like_mistakes_load() {
    for condition in [
        r#"command: ["psql -c 'drop table (a|b);'", "kubectl get pods,secrets", "cat .env.*", "rm *.*", "rm -rf $HOME"]"#,
        r#"command: ["git {push, rebase}", "[ -f a ]", "* --force", "find * -exec * {} *", "curl *?id=*", "python3.* -c"]"#,
        r#"command: [mkfs.*, "rm .*rc", "rm build.*", "kubectl delete pods,svc web"], path: [".env.*.local", "**/.*.swp"]"#,
        r#"changes: ["routes/$id.tsx", "app/(shop)/", "*.{js, ts}", ".*", "conf/.*", "My Notes/", "logs/[0-9]*.log", "~"]"#,
    ] {
        let home = Home::with_rules(&format!("rules:\n- {{name: A, action: deny, {condition}}}"));
        assert_eq!(home.rulebook.problems(), [""; 0]);
    }
}

#[test]
fn the_edits_pack_leaves_out_the_settings_through_which_a_read_runs_code() {
    let home = Home::with_rules("packs: [edits]");
    let actions =
        ["touch a.toml", "echo x > .cargo/config.toml", "cp a web/.yarnrc.yml"].map(|command| home.action(command));
    assert_eq!(actions, [Allow, Ask, Ask]);
}

#[test]
fn rules_under_a_name_that_is_not_read_are_reported() {
    let home = Home::new();
    home.write("~/.config/cube/rules.yaml.txt", ALLOW_MAKE);
    assert!(home.rulebook.problems()[0].contains("rules.yaml.txt is not read"));
}
