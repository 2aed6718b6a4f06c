//! `cube doctor` on a machine that is well, and on one that is not.

use crate::support::*;

#[test]
fn all_is_well_with_real_claude_code_and_a_running_server() {
    let api = ScriptedApi::start();
    let sandbox = Sandbox::new().with_claude(&api);
    sandbox.start();

    let report = sandbox.cube(&["doctor"]).success();

    assert_eq!(report.lines().filter(|line| line.starts_with("ok ")).count(), 12, "{report}");
    assert!(report.contains("2.1.358") && report.contains("served by process"), "{report}");
}

#[test]
fn each_fault_is_named_with_its_remedy() {
    let sandbox = Sandbox::new();
    sandbox.script("claude", "echo '2.0.14 (Claude Code)'");
    sandbox.configure("[ui]\nthem = 'dark'\n");
    sandbox.write(sandbox.paths.rules_file(), "rules:\n  - name: Mine\n    acton: deny\n");
    sandbox
        .write(sandbox.paths.data.join("audit.db"), "this is no database, though it is long enough to look like one");

    let report = sandbox.cube(&["doctor"]);

    assert_eq!(report.code, Some(1));
    for remedy in ["run `claude update`", "did you mean `theme`", "rules.yaml:3", "keeps a damaged one aside"] {
        assert!(
            report.stdout.lines().any(|line| line.starts_with("FAULT") && line.contains(remedy)),
            "{}",
            report.stdout
        );
    }
}

#[test]
fn a_fault_that_the_server_knows_of_too_is_named_once() {
    let sandbox = Sandbox::new();
    sandbox.write(sandbox.paths.rules_file(), "rules: []\n");
    assert_eq!(sandbox.pane_session("agent").bash("ls").reply().decision(), "allow");
    sandbox.write(sandbox.paths.rules_file(), "rules:\n  - name: Mine\n    acton: deny\n");

    let report = sandbox.cube(&["doctor"]).stdout;

    assert!(report.matches("rules.yaml:3").count() == 1 && report.contains("stays in force"), "{report}");
}
