//! The bot's slash commands and its notices.

use crate::support::*;

#[test]
fn status_cost_and_help_answer() {
    let (sandbox, phone) = Sandbox::new().with_phone("");
    let _hook = sandbox.agent("api").bash("touch waiting");
    sandbox.wait_for_request("touch waiting");
    let status = phone.ask("/status@cube_test_bot", "2 sessions, 1 waiting").text;
    assert!(status.contains("• api: needs you, in ~/project") && status.contains("◆ api: touch waiting"), "{status}");
    phone.ask("/cost", "Today: $0.00");
    phone.ask("/help", "/send SESSION TEXT");
    phone.ask("/mode elsewhere", "not one of auto, away, here");
}

#[test]
fn send_prompts_claude_and_never_another_program() {
    let (sandbox, phone) = Sandbox::new().with_phone("");
    sandbox.agent("api");
    phone.ask("/send API look at the logs", "Sent to api");
    sandbox.wait_in_pane("api", "look at the logs");
    phone.ask("/send idle touch typed", "runs no agent");
    phone.ask("/send nobody hello", "/status lists");
    assert!(!sandbox.capture("idle").contains("touch typed"));
}

#[test]
fn new_starts_claude_in_a_project_with_a_prompt() {
    let sandbox = Sandbox::new();
    sandbox.script("claude", "for last; do :; done; echo \"asked: $last\" > started; exec cat");
    let (sandbox, phone) = sandbox.with_phone("");
    phone.ask("/new nowhere hello", "neither an open project nor a folder");
    phone.ask("/new project --dangerously-skip-permissions", "cannot start with");
    phone.ask("/new project fix the build", "Opened");
    eventually_equal(|| sandbox.read("started"), "asked: fix the build\n");
}

#[test]
fn starts_ends_and_repeated_denials_are_told_quietly() {
    let (sandbox, phone) = Sandbox::new().with_phone("");
    sandbox.write(sandbox.paths.rules_file(), "rules:\n  - {name: No, action: deny, command: make ship}\n");
    let agent = sandbox.agent("api");
    assert_eq!(phone.wait_for("api started in ~/project").parameters["disable_notification"], true);
    for _ in 0..7 {
        assert_eq!(agent.bash("make ship").reply().decision(), "deny");
    }
    sandbox.cube(&["kill", "api"]).success();
    phone.wait_for("api ended");
    assert_eq!(phone.all("denied 3 times").len(), 1);
}

#[test]
fn a_command_that_arrives_hours_late_is_ignored_with_a_note() {
    let (sandbox, phone) = Sandbox::new().with_phone("");
    sandbox.agent("api");
    let five_hours_ago = jiff::Timestamp::now().as_second() - 5 * 3600;
    for command in ["/send api drop the table", "/new project drop the table", "/mode here"] {
        phone.say_late(five_hours_ago, command);
    }
    let status = phone.ask("/status", " waiting").text;
    assert!(status.contains("2 sessions") && status.contains("Mode auto"), "{status}");
    assert_eq!(phone.all("minutes ago by this machine's clock, so it is ignored").len(), 3);
    assert!(!sandbox.capture("api").contains("drop the table"));
}
