//! `cube rules list`, `enable`, `disable`, `test` and `suggest`.

use super::ALLOW_MAKE;
use crate::support::{Sandbox, Value};

fn verdict(sandbox: &Sandbox, command: &str) -> Value {
    sandbox.cube(&["check", "--json", command]).json()["verdict"].clone()
}

#[test]
fn packs_and_built_in_rules_are_switched_by_name() {
    let sandbox = Sandbox::new();
    sandbox.write(sandbox.paths.rules_file(), format!("# mine\n{ALLOW_MAKE}"));
    let verdicts = || ["touch a && cargo test", "git push -f origin main"].map(|command| verdict(&sandbox, command));
    sandbox.cube(&["rules", "enable", "edits", "Build"]).success();
    sandbox.cube(&["rules", "disable", "main-branch"]).success();
    assert_eq!(verdicts(), ["allow", "ask"]);
    let saved = sandbox.read(sandbox.paths.rules_file());
    assert_eq!(saved, format!("# mine\npacks: [edits, build]\ndisabled: [main-branch]\n{ALLOW_MAKE}"));

    let list = sandbox.cube(&["rules", "list", "--json"]).json();
    let state = |name| list.as_array().unwrap().iter().find(|item| item["name"] == name).unwrap()["state"].clone();
    assert_eq!(["wipe", "main-branch", "edits", "git", "Make"].map(state), ["on", "off", "on", "off", "on"]);

    assert!(sandbox.cube(&["rules", "enable", "git", "biuld"]).failure().contains("did you mean `build`?"));
    assert_eq!(sandbox.read(sandbox.paths.rules_file()), saved);
    sandbox.cube(&["rules", "disable", "build"]).success();
    sandbox.cube(&["rules", "enable", "main-branch"]).success();
    assert_eq!(verdicts(), ["ask", "deny"]);
}

#[test]
fn json_carries_no_control_character_to_the_terminal() {
    let sandbox = Sandbox::new();
    sandbox.write(".cube/rules.yaml", r#"rules: [{name: "a\u009b2J", action: deny, command: make}]"#);
    for arguments in [["rules", "list", "--json"], ["check", "--json", "make"]] {
        let printed = sandbox.cube(&arguments).success();
        assert!(printed.contains(r"a\u009b2J") && !printed.contains('\u{9b}'), "{printed}");
    }
}

#[test]
fn a_broken_file_is_reported_and_left_as_it_is() {
    let sandbox = Sandbox::new();
    sandbox.write(sandbox.paths.rules_file(), "defaults:\n  unmatched: allow\n");
    for arguments in [&["rules", "list"][..], &["rules", "enable", "git"]] {
        assert!(sandbox.cube(arguments).failure().contains("rules.yaml:2: `defaults.unmatched` must be `escalate`"));
    }
    assert_eq!(sandbox.read(sandbox.paths.rules_file()), "defaults:\n  unmatched: allow\n");
    assert!(sandbox.cube(&["rules", "test", "absent.yaml"]).failure().contains("there is no file absent.yaml"));
    assert!(sandbox.cube(&["rules", "trust"]).failure().contains("there is no .cube/rules.yaml"));
}

#[test]
fn what_keeps_being_approved_becomes_a_rule_that_can_be_tried_on_the_history() {
    let sandbox = Sandbox::new();
    let agent = sandbox.pane_session("one");
    for command in ["cargo test a", "cargo test b", "cargo test c | tail", "touch a"] {
        let hook = agent.bash(command);
        sandbox.approve(&sandbox.wait_for_request(command));
        hook.reply();
    }
    let suggested = sandbox.cube(&["rules", "suggest"]).success();
    assert!(suggested.contains("approved 3 times") && !suggested.contains("touch"), "{suggested}");
    sandbox.write("new.yaml", &suggested);
    let report = sandbox.cube(&["rules", "test", "new.yaml"]).success();
    assert!(report.contains("ask   → allow  Bash cargo test b"), "{report}");
    assert!(report.ends_with("3 of 4 past calls would change: 3 from ask to allow\n"), "{report}");
    assert_eq!(sandbox.cube(&["rules", "test", "--limit", "0", "new.yaml"]).success(), report);
    assert_eq!(verdict(&sandbox, "cargo test"), "ask");

    let file = sandbox.write(sandbox.paths.rules_file(), &suggested);
    assert_eq!(sandbox.cube(&["rules", "test", "--json", file.to_str().unwrap()]).json_lines().len(), 3);
    assert_eq!(verdict(&sandbox, "cargo test"), "allow");
    assert!(sandbox.cube(&["rules", "suggest"]).success().starts_with("# Nothing"));
}
