//! Ends of turns: what is retried, what goes to the phone, and what is left alone.

use super::bot_api::BotApi;
use super::{judge_settings, phone_settings};
use crate::support::*;

const FAILURE: &str = "The build failed with a linker error.";

/// How often the session has been urged on.
fn retries(sandbox: &Sandbox, phone: &BotApi) -> usize {
    assert_eq!(sandbox.capture("api").contains("From cube:"), !phone.all(": retry ").is_empty());
    phone.all(": retry ").len()
}

/// Plays Claude Code taking cube's retry as a prompt.
fn take_retry(sandbox: &Sandbox, agent: &Session, phone: &BotApi, number: usize) {
    phone.wait_for(&format!("retry {number} of 2"));
    sandbox.wait_in_pane("api", "From cube:");
    agent.prompt("From cube: An API error cut your turn short. Carry on from where you were.");
}

#[test]
fn a_finished_turn_says_how_many_files_it_changed() {
    let (sandbox, phone) = Sandbox::new().with_phone("");
    let agent = sandbox.agent("api").with("permission_mode", "bypassPermissions");
    agent.prompt("write it");
    let mut call = agent.tool_payload("Bash", json!({"command": "make"}));
    agent.raw(call.to_string()).reply();
    sandbox.write("one.txt", "");
    sandbox.write("two.txt", "");
    call["hook_event_name"] = "PostToolUse".into();
    agent.raw(call.to_string()).reply();
    agent.stop("Both are written.");

    assert!(phone.wait_for("Both are written.").text.contains("2 files changed"));
}

#[test]
fn an_error_is_retried_twice_and_then_goes_to_the_phone() {
    let (sandbox, phone) = Sandbox::new().with_phone("");
    let agent = sandbox.agent("api");
    agent.prompt("build it");
    for number in [1, 2] {
        agent.stop(FAILURE);
        take_retry(&sandbox, &agent, &phone, number);
    }
    agent.prompt("<task-notification>done</task-notification>");
    agent.stop(FAILURE);
    let card = phone.wait_for("linker error");
    assert!(card.text.starts_with("api stopped on an error") && card.labels() == ["Continue", "Let stop"]);
    phone.press(&card, "Let stop");
    assert!(phone.wait_until_closed(&card).text.ends_with("Left stopped."));
    phone.press(&card, "Continue");
    assert!(retries(&sandbox, &phone) == 2 && !sandbox.capture("api").contains("Continue."));
}

#[test]
fn nothing_is_retried_after_a_denial_or_esc() {
    let (sandbox, phone) = Sandbox::new().with_phone("");
    let agent = sandbox.agent("api");
    let hook = agent.bash("touch no");
    sandbox.deny(&sandbox.wait_for_request("touch no"));
    hook.reply();
    agent.stop(FAILURE);
    let first = phone.wait_for("linker error");

    agent.prompt("try again");
    assert!(phone.wait_until_closed(&first).text.ends_with("It has moved on."));
    agent.event("Interrupt", json!({"source": "user", "reason": "stop"})).reply();
    phone.wait_for("api was interrupted");
    agent.stop("The deploy failed.");
    phone.wait_for("The deploy failed.");
    assert_eq!(retries(&sandbox, &phone), 0);
}

#[test]
fn only_a_passing_api_error_is_retried() {
    let (sandbox, phone) = Sandbox::new().with_phone("[stop]\nbackoff_seconds = 1");
    let agent = sandbox.agent("api");
    let fail =
        |error, text| agent.event("StopFailure", json!({"error": error, "last_assistant_message": text})).reply();
    fail("rate_limit", "API Error: 429");
    take_retry(&sandbox, &agent, &phone, 1);
    fail("unknown", "API Error: 400");
    phone.wait_for("API Error: 400");
    assert_eq!(retries(&sandbox, &phone), 1);
}

#[test]
fn a_retry_that_waits_is_called_off_by_a_denial_or_by_the_settings() {
    let (sandbox, phone) = Sandbox::new().with_phone("[stop]\nbackoff_seconds = 3600");
    let (api, web) = (sandbox.agent("api"), sandbox.agent("web"));
    for agent in [&api, &web] {
        agent.event("StopFailure", json!({"error": "rate_limit"})).reply();
    }
    let in_background = api.with("agent_id", "helper").bash("touch no");
    sandbox.deny(&sandbox.wait_for_request("touch no"));
    in_background.reply();
    phone.wait_for("api stopped on an API error");
    assert!(phone.all("web stopped").is_empty());

    sandbox.reconfigure(&phone_settings(&phone, "[stop]\nretry = false"));
    assert_eq!(phone.wait_for("web stopped on an API error").labels(), ["Continue", "Let stop"]);
    assert_eq!(retries(&sandbox, &phone), 0);
}

#[test]
fn a_stop_waits_for_background_tasks_and_takes_a_typed_reply() {
    let (sandbox, phone) = Sandbox::new().with_phone("");
    let agent = sandbox.agent("api");
    let running = json!([{"id": "a", "type": "subagent", "status": "running"}]);
    agent.event("Stop", json!({"last_assistant_message": "Launched.", "background_tasks": running})).reply();
    agent.stop("Which database should I use?");
    let card = phone.wait_for("api has a question\nReply: Which database");
    assert!(phone.all("Launched").is_empty());
    phone.reply(&card, "/srv/data.db, please");
    sandbox.wait_in_pane("api", "/srv/data.db, please");
    phone.wait_until_closed(&card);
}

#[test]
fn at_the_keyboard_a_stop_only_marks_the_session() {
    let (sandbox, phone) = Sandbox::new().with_phone("idle_seconds = 3600");
    let agent = sandbox.agent("api");
    let terminal = sandbox.attach();
    eventually_equal(|| sandbox.status()["away"].clone(), false);
    agent.stop(FAILURE);
    drop(terminal);
    eventually_equal(|| sandbox.status()["away"].clone(), true);
    sandbox.agent("web").stop("All done.");
    phone.wait_for("web has finished");
    assert!(phone.all("linker").is_empty() && retries(&sandbox, &phone) == 0);
}

#[test]
fn a_turn_that_ends_just_after_the_user_walks_off_is_still_reported() {
    let (sandbox, phone) = Sandbox::new().with_phone("idle_seconds = 3600");
    let agent = sandbox.agent("api");
    let _terminal = sandbox.attach();
    eventually_equal(|| sandbox.status()["clients"].clone(), 1);
    agent.stop("All done.");
    sandbox.reconfigure(&phone_settings(&phone, "idle_seconds = 1"));
    phone.wait_for("api has finished");
}

#[test]
fn with_nothing_set_up_nothing_is_retried_until_the_user_asks_for_it() {
    let sandbox = Sandbox::new();
    sandbox.agent("api").stop(FAILURE);
    let later = sandbox.agent("web");
    sandbox.reconfigure("[stop]\nretry = true");
    later.stop(FAILURE);
    sandbox.wait_in_pane("web", "From cube: You stopped on an error");
    assert!(!sandbox.capture("api").contains("From cube:"));
}

#[test]
fn the_judge_writes_the_summary_when_it_can() {
    let api = ScriptedApi::start();
    api.without_tools(|asked| match asked.mentions("First") {
        true => Step::text(r#"{"summary": "It says that it is done."}"#),
        false => Step::error(400),
    });
    let (sandbox, phone) = Sandbox::new().with_judge_key().with_phone(&judge_settings(&api));
    let agent = sandbox.agent("api");
    agent.stop("First part done.");
    phone.wait_for("api has finished\nIt says that it is done.\n\nReply: First part done.");
    agent.stop("Second part done.");
    phone.wait_for("api has finished\nReply: Second part done.");
}
