//! Typed replies to a request, with and without the judge to read them.

use super::bot_api::BotApi;
use super::{Latch, judge_settings, opinion};
use crate::support::*;

fn reading(intent: &str, sure: bool) -> Step {
    Step::text(&json!({"intent": intent, "policy": "Making files is fine.", "sure": sure}).to_string())
}

/// The judge leaves every call to the user, and reads replies as scripted.
fn with_reader(read: impl Fn(&Received) -> Step + Send + Sync + 'static) -> (Sandbox, BotApi, ScriptedApi) {
    let api = ScriptedApi::start();
    api.without_tools(move |asked| if asked.mentions("\"reply\"") { read(asked) } else { opinion("ask", 0.5) });
    let (sandbox, phone) = Sandbox::new().with_judge_key().with_phone(&judge_settings(&api));
    (sandbox, phone, api)
}

#[test]
fn plain_replies_need_no_model_and_any_other_asks_again() {
    let (sandbox, phone) = Sandbox::new().with_phone("");
    let agent = sandbox.agent("api");
    let mut hook = agent.bash("touch one");
    phone.wait_for("touch one");
    phone.ask("yes, if it is only a test file", "Nothing was approved");
    assert!(hook.is_held());
    phone.say("Yes");
    assert_eq!(hook.reply().decision(), "allow");

    let hook = agent.bash("touch two");
    phone.reply(&phone.wait_for("touch two"), "yes: then run the linter");
    assert_eq!(hook.reply().decision(), "allow");
    sandbox.wait_in_pane("api", "then run the linter");
}

#[test]
fn a_loose_yes_never_lands_on_a_request_that_it_may_not_mean() {
    let (sandbox, phone) = Sandbox::new().with_phone("");
    let _first = sandbox.agent("api").bash("touch first");
    let first = phone.wait_for("touch first");
    let mut second = sandbox.agent("web").bash("touch second");
    phone.wait_for("touch second");
    phone.ask("yes", "Which message");

    sandbox.deny(&sandbox.wait_for_request("touch first"));
    phone.wait_until_closed(&first);
    phone.ask("yes", "Which message");
    phone.reply(&first, "yes");
    phone.wait_for("no longer waits");
    assert!(second.is_held());
}

#[test]
fn a_yes_from_before_a_request_was_shown_approves_nothing() {
    let (sandbox, phone) = Sandbox::new().with_phone("");
    let hook = sandbox.agent("api").bash("touch unseen");
    let card = phone.wait_for("touch unseen");
    phone.say_late(card.date - 1, "yes");
    phone.wait_for("Nothing waits");
    phone.say_late(card.date, "no");
    assert_eq!(hook.reply().decision(), "deny");
}

#[test]
fn a_yes_that_was_ambiguous_when_sent_stays_so_however_late_it_arrives() {
    let (sandbox, phone) = Sandbox::new().with_phone("notices = false");
    let _first = sandbox.agent("api").bash("touch first");
    let first = phone.wait_for("touch first");
    let hook = sandbox.agent("web").bash("touch second");
    let second = phone.wait_for("touch second");
    phone.press(&first, "Deny");
    phone.wait_until_closed(&first);
    let newest = || phone.state().sent.last().unwrap().clone();
    let answer = |send: &dyn Fn()| {
        let known = newest().id;
        send();
        eventually_some("the text is answered", || Some(newest()).filter(|sent| sent.id > known)).text
    };
    eventually("a loose text counts again", || answer(&|| phone.say("hm")).contains("Nothing was approved"));

    assert!(answer(&|| phone.say_late(second.date, "yes")).contains("Which message"));
    phone.press(&second, "Deny");
    assert_eq!(hook.reply().decision(), "deny");
}

#[test]
fn a_required_reason_is_asked_for() {
    let (sandbox, phone) = Sandbox::new().with_phone("[permissions]\nrequire_reason = true");
    let hook = sandbox.agent("api").bash("touch why");
    let card = phone.wait_for("touch why");
    assert!(phone.press(&card, "Approve").contains("needs a reason"));
    phone.reply(&card, "yes: it is a scratch file");
    assert_eq!(hook.reply().decision(), "allow");
    assert_eq!(sandbox.wait_for_decision("touch why")["reason"], "it is a scratch file");
}

#[test]
fn the_judge_reads_the_users_words_alone_and_they_reach_the_session_unchanged() {
    let (sandbox, phone, api) =
        with_reader(|asked| reading(if asked.mentions("staging") { "deny" } else { "approve_and_tell" }, true));
    let agent = sandbox.agent("api");
    let hook = agent.bash("touch prod");
    phone.reply(&phone.wait_for("touch prod"), "Not there, use staging");
    let reply = hook.reply();
    assert!(reply.decision() == "deny" && reply.reason().contains("Not there, use staging"), "{reply:?}");
    assert!(!api.requests().last().unwrap().body.to_string().contains("touch prod"));

    let hook = agent.bash("touch docs");
    phone.reply(&phone.wait_for("touch docs"), "Fine, and update the index after");
    assert_eq!(hook.reply().decision(), "allow");
    sandbox.wait_in_pane("api", "Fine, and update the index after");
}

#[test]
fn an_unsure_failed_or_overruled_reading_approves_nothing() {
    let slow = Latch::default();
    let held = slow.clone();
    let (sandbox, phone, api) = with_reader(move |asked| match () {
        () if asked.mentions("perhaps") => reading("approve", false),
        () if asked.mentions("overloaded") => Step::error(529),
        () if asked.mentions("garbled") => Step::text("approve"),
        () if asked.mentions("hold on") => reading("unclear", true),
        () => {
            held.wait();
            reading("approve", true)
        }
    });
    let hook = sandbox.agent("api").bash("touch doubt");
    let card = phone.wait_for("touch doubt");
    for text in ["perhaps", "overloaded", "garbled"] {
        phone.ask(text, "Nothing was approved");
    }
    phone.say("sounds good");
    eventually("the judge has it", || api.requests().iter().any(|asked| asked.mentions("sounds good")));
    phone.ask("hold on", "Nothing was approved");
    let spent = || sandbox.cube(&["cost", "--json"]).json()["total_usd"].as_f64();
    let before = spent();
    slow.open();
    eventually("the first reading is back", || spent() > before);
    phone.ask("/mode", "Mode auto");
    phone.press(&card, "Deny");
    assert_eq!(hook.reply().decision(), "deny");
}

#[test]
fn a_policy_is_saved_only_by_its_button() {
    let (sandbox, phone, _api) = with_reader(|_| reading("approve_and_policy", true));
    let mut hook = sandbox.agent("api").bash("touch policy");
    phone.reply(&phone.wait_for("touch policy"), "Sure, making files is always fine by me");
    let offer = phone.wait_for("Making files is fine.");
    phone.reply(&offer, "yes");
    phone.wait_for("Only its buttons");
    assert!(hook.is_held() && !sandbox.paths.policies_file().exists());

    phone.press(&offer, "This project");
    assert_eq!(hook.reply().decision(), "allow");
    let saved = json!([{"number": 1, "text": "Making files is fine.", "project": sandbox.project}]);
    assert_eq!(sandbox.cube(&["policy", "list", "--json"]).json(), saved);
}

#[test]
fn a_rule_is_saved_only_by_its_button_and_only_while_its_request_waits() {
    let (sandbox, phone) = Sandbox::new().with_phone("");
    let agent = sandbox.agent("api");
    let _denied = agent.bash("npm run deploy");
    phone.reply(&phone.wait_for("npm run deploy"), "rule");
    let stale = phone.wait_for("add this rule?");
    sandbox.deny(&sandbox.wait_for_request("npm run deploy"));
    phone.wait_until_closed(&stale);
    phone.press(&stale, "Approve and add it");
    assert!(!sandbox.paths.rules_file().exists());

    let hook = agent.bash("cargo test one");
    phone.reply(&phone.wait_for("cargo test one"), "rule");
    let offer = eventually_some("a second offer", || phone.all("add this rule?").get(1).cloned());
    assert!(offer.text.contains("cargo test") && offer.text.contains("past call"), "{offer:?}");
    phone.press(&offer, "Approve and add it");
    assert_eq!(hook.reply().decision(), "allow");
    assert_eq!(agent.bash("cargo test two").reply().decision(), "allow");
}
