//! The audit browser in a real terminal.

use super::*;

#[test]
fn it_is_live_and_searches_filters_and_explains() {
    let sandbox = with_history();
    let agent = sandbox.pane_session("one");
    let terminal = sandbox.attach();
    terminal.press("C-Space b C-Space a");
    terminal.wait_for("cat notes/120.md");
    agent.bash("echo just-arrived").reply();
    terminal.wait_for("echo just-arrived");

    terminal.type_text("/notes/7.");
    terminal.wait_for("cat notes/7.md");
    terminal.wait_until_gone("just-arrived");
    terminal.press("Enter x");
    terminal.wait_for("just-arrived");
    terminal.click(terminal.wait_for("d decision"));
    terminal.wait_for("type to narrow");
    terminal.type_text("den\r");
    terminal.wait_until_gone("cat notes");
    terminal.wait_for("rm -rf build");
    terminal.press("Enter");
    for text in ["overlay, after 4.0 s", "Not now.", "probably DELETE, 0.75", "Part by part"] {
        terminal.wait_for(text);
    }
    terminal.press("q q");
    terminal.wait_until_gone("DECISION");
}

#[test]
fn a_row_becomes_a_rule_or_is_let_through_once() {
    let sandbox = Sandbox::new();
    sandbox.write(
        sandbox.paths.rules_file(),
        "rules:\n  - { name: Keep it, action: deny, tool: Bash, command: make clean }\n",
    );
    let agent = sandbox.pane_session("one");
    let decision = |command: &str| agent.bash(command).reply().decision().to_owned();
    assert_eq!(decision("TOKEN=made-up make clean"), "deny");
    let terminal = sandbox.attach();
    super::let_newest_call_through(&terminal);
    assert_eq!([(); 2].map(|()| decision("TOKEN=made-up make clean")), ["allow", "deny"]);

    let held = agent.bash("cargo build");
    sandbox.approve(&sandbox.wait_for_request("cargo build"));
    held.reply();
    terminal.wait_for("cli       cargo build");
    terminal.press("r");
    terminal.wait_for("Make a rule");
    terminal.press("Enter");
    terminal.wait_for("The rule is in");
    assert_eq!(decision("cargo build --release"), "allow");
}
