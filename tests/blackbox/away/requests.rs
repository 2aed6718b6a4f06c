//! When a request goes to the phone, what it shows, and what its buttons do.

use super::bot_api::{Fault, USER};
use super::phone_settings;
use crate::support::*;

#[test]
fn a_request_is_approved_or_denied_once_and_then_loses_its_buttons() {
    let (sandbox, phone) = Sandbox::new().with_phone("");
    let agent = sandbox.agent("api");
    for (command, button, other, decision) in
        [("touch a", "Approve", "Deny", "allow"), ("touch b", "Deny", "Approve", "deny")]
    {
        let hook = agent.bash(command);
        let card = phone.wait_for(command);
        assert_eq!(card.labels(), ["Approve", "Deny", "Allow similar", "Details"]);
        assert!(card.text.starts_with("◆ CREATE · api · Bash\n") && card.text.contains("~/project"), "{card:?}");
        phone.press(&card, button);
        assert_eq!(hook.reply().decision(), decision);
        assert!(phone.wait_until_closed(&card).text.contains(" here"));

        let row = sandbox.wait_for_decision(command);
        assert_eq!(row["responder"], "telegram");
        assert!(phone.press(&card, other).contains("no longer waits"));
        assert_eq!(sandbox.wait_for_decision(command), row);
    }
}

#[test]
fn a_request_stays_at_the_keyboard_until_the_user_is_away_and_its_time_then_starts_again() {
    let (sandbox, phone) = Sandbox::new().with_phone("idle_seconds = 3600");
    let agent = sandbox.agent("api");
    let terminal = sandbox.attach();
    eventually_equal(|| sandbox.status()["away"].clone(), false);
    let _hook = agent.bash("touch here");
    let before = sandbox.wait_for_request("touch here")["deadline"].clone();
    phone.ask("/mode", "stay at the keyboard");
    assert!(phone.all("touch here").is_empty());

    phone.say("/mode away");
    let card = phone.wait_for("touch here");
    assert_ne!(sandbox.wait_for_request("touch here")["deadline"], before);
    terminal.answer("touch here", "a");
    assert!(phone.wait_until_closed(&card).text.contains("Approved at the keyboard"));
}

#[test]
fn an_idle_keyboard_sends_requests_to_the_phone() {
    let (sandbox, phone) = Sandbox::new().with_phone("idle_seconds = 1");
    let agent = sandbox.agent("api");
    let _terminal = sandbox.attach();
    eventually_equal(|| sandbox.status()["clients"].clone(), 1);
    let hook = agent.bash("touch idle");
    phone.press(&phone.wait_for("touch idle"), "Approve");
    assert_eq!(hook.reply().decision(), "allow");
}

#[test]
fn a_session_outside_cube_is_held_for_the_phone() {
    let (sandbox, phone) = Sandbox::new().with_phone("");
    let hook = sandbox.outside_session("elsewhere").bash("touch outside");
    phone.press(&phone.wait_for("touch outside"), "Approve");
    assert_eq!(hook.reply().decision(), "allow");
}

#[test]
fn an_expired_request_says_so_and_its_session_can_be_sent_on() {
    let (sandbox, phone) = Sandbox::new().with_phone("");
    let hook = sandbox.agent("api").bash("touch late");
    let card = phone.wait_for("touch late");
    // Its time is cut short only once it is on the phone: leaving starts the clock again.
    sandbox.reconfigure(&phone_settings(&phone, "[permissions]\nttl_seconds = 1"));
    phone.ask("/mode here", "Mode here");
    phone.say("/mode away");
    assert_eq!(hook.reply().decision(), "deny");
    assert!(phone.wait_until_closed(&card).text.contains("Expired"));
    phone.press(&phone.wait_for("a request timed out"), "Continue");
    sandbox.wait_in_pane("api", "Try it again");
}

#[test]
fn a_long_command_comes_whole_as_a_file_before_its_buttons() {
    let (sandbox, phone) = Sandbox::new().with_phone("");
    let command = format!("touch {} the-very-end", "日本 ".repeat(2000));
    let _hook = sandbox.agent("api").bash(&command);
    assert!(phone.wait_for("Only the start").labels().contains(&"Approve"));
    assert!(phone.state().files[0].contains(&command));
}

#[test]
fn details_summarize_the_transcript_and_decide_nothing() {
    let (sandbox, phone) = Sandbox::new().with_phone("");
    let row = json!({"type": "user", "message": {"content": "tidy the logs"}});
    sandbox.write("~/.claude/projects/project/conversation-api.jsonl", format!("{row}\n{{\"type\":\"assi"));
    let mut hook = sandbox.agent("api").bash("touch log");
    phone.press(&phone.wait_for("touch log"), "Details");
    let details = phone.wait_for("Prompt: tidy the logs");
    assert!(hook.is_held());
    phone.reply(&details, "no");
    assert_eq!(hook.reply().decision(), "deny");
}

#[test]
fn allow_similar_shows_its_pattern_and_grants_it_for_the_chosen_scope() {
    let (sandbox, phone) = Sandbox::new().with_phone("");
    let agent = sandbox.agent("api");
    let mut hook = agent.bash("cargo test one");
    let card = phone.wait_for("cargo test one");
    phone.press(&card, "Allow similar");
    let offer = phone.wait_for("allow from now on");
    assert!(offer.text.ends_with("cargo test") && hook.is_held(), "{offer:?}");
    let unoffered = card.data("Approve").replace("approve", "always");
    assert!(phone.wait_for_toast(phone.press_as(USER, &card, &unoffered)).contains("nothing was done"));

    phone.press(&offer, "This session");
    assert_eq!(hook.reply().decision(), "allow");
    assert!(phone.wait_until_closed(&offer).text.contains("Saved"));
    assert_eq!(agent.bash("cargo test two").reply().decision(), "allow");
    let _other = sandbox.agent("web").bash("cargo test three");
    phone.wait_for("cargo test three");
}

#[test]
fn several_questions_are_answered_in_turn_and_a_repeated_press_answers_none() {
    let (sandbox, phone) = Sandbox::new().with_phone("");
    let options = |labels: &[&str]| labels.iter().map(|label| json!({"label": label})).collect::<Vec<_>>();
    let questions = json!([
        {"question": "Colour?", "options": options(&["Red", "Blue"])},
        {"question": "Toppings?", "options": options(&["Ham", "Egg", "Kale"]), "multiSelect": true},
        {"question": "Name?", "options": options(&["One", "Two"])},
    ]);
    let input = json!({"tool_name": "AskUserQuestion", "tool_input": {"questions": questions}});
    let hook = sandbox.agent("api").event("PermissionRequest", input);
    let first = phone.wait_for("Colour?");
    phone.press(&first, "Blue");
    assert!(phone.press(&first, "Blue").contains("nothing was done"));
    let second = phone.wait_for("Toppings?");
    phone.press(&second, "Kale");
    phone.press(&second, "Ham");
    let ticked =
        eventually_some("Done is offered", || phone.all("Toppings?").pop().filter(|it| it.labels().contains(&"Done")));
    phone.press(&ticked, "Done");
    phone.reply(&phone.wait_for("Name?"), "something else");

    let answers = &hook.reply().json["hookSpecificOutput"]["decision"]["updatedInput"]["answers"];
    assert_eq!(*answers, json!({"Colour?": "Blue", "Toppings?": "Ham, Kale", "Name?": "something else"}));
}

#[test]
fn a_reply_does_not_answer_a_question_that_was_not_shown_yet() {
    let (sandbox, phone) = Sandbox::new().with_phone("");
    let questions = json!([{"question": "Colour?"}, {"question": "Drop the table?"}]);
    let input = json!({"tool_name": "AskUserQuestion", "tool_input": {"questions": questions}});
    let hook = sandbox.agent("api").event("PermissionRequest", input);
    let card = phone.wait_for("Colour?");
    phone.fail("editMessageText", &[Fault::Drop; 20]);
    phone.reply(&card, "Blue");
    phone.reply(&card, "yes");
    // Once a later press is answered, both have been read.
    phone.wait_for_toast(phone.press_as(USER, &card, "nothing"));
    phone.recover();
    phone.wait_for("not shown yet");
    phone.reply(&phone.wait_for("Drop the table?"), "no");
    let answers = &hook.reply().json["hookSpecificOutput"]["decision"]["updatedInput"]["answers"];
    assert_eq!(*answers, json!({"Colour?": "Blue", "Drop the table?": "no"}));
}

#[test]
fn a_question_that_a_rule_holds_back_takes_a_yes_or_no() {
    let (sandbox, phone) = Sandbox::new().with_phone("");
    sandbox.write(sandbox.paths.rules_file(), "rules:\n  - {name: Quiet, action: ask, tool: AskUserQuestion}\n");
    let questions = json!([{"question": "Colour?", "options": [{"label": "Red"}]}]);
    let hook = sandbox.agent("api").tool("AskUserQuestion", json!({"questions": questions}));
    phone.press(&phone.wait_for("Colour?"), "Deny");
    assert_eq!(hook.reply().decision(), "deny");
}

#[test]
fn a_plan_is_sent_back_with_a_reason_or_approved() {
    let (sandbox, phone) = Sandbox::new().with_phone("");
    let agent = sandbox.agent("api");
    let plan =
        |text| agent.event("PermissionRequest", json!({"tool_name": "ExitPlanMode", "tool_input": {"plan": text}}));
    let hook = plan("1. Rewrite it all");
    phone.reply(&phone.wait_for("api has a plan\n1. Rewrite it all"), "no: smaller steps");
    let reply = hook.reply();
    assert!(reply.decision() == "deny" && reply.reason().contains("smaller steps"), "{reply:?}");
    let hook = plan("1. One small step");
    phone.press(&phone.wait_for("One small step"), "Approve");
    assert_eq!(hook.reply().decision(), "allow");
}
