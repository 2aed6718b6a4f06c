//! Telegram misbehaves, the server restarts, answers race: no request is lost, approved wrongly or decided twice.

use std::time::Duration;

use super::bot_api::{Fault, STRANGER, USER, message};
use crate::support::*;

#[test]
fn a_flood_limit_is_waited_out() {
    let (sandbox, phone) = Sandbox::new().with_phone("notices = false");
    phone.state().calls.clear();
    phone.fail("sendMessage", &[Fault::Flood(2)]);
    phone.fail("editMessageText", &[Fault::Flood(1)]);
    phone.fail("getUpdates", &[Fault::Flood(1)]);
    let hook = sandbox.agent("api").bash("touch flood");
    let card = phone.wait_for("touch flood");
    let sends: Vec<_> =
        phone.state().calls.iter().filter(|(method, _)| method == "sendMessage").map(|it| it.1).collect();
    assert!(sends.len() == 2 && sends[1] - sends[0] >= Duration::from_secs(2), "{sends:?}");
    phone.press(&card, "Approve");
    assert_eq!(hook.reply().decision(), "allow");
    phone.wait_until_closed(&card);
}

#[test]
fn a_second_poller_is_shown_as_trouble_until_it_goes() {
    let (sandbox, phone) = Sandbox::new().with_phone("");
    let mut hook = sandbox.agent("api").bash("touch conflict");
    let card = phone.wait_for("touch conflict");
    phone.fail("getUpdates", &[Fault::Status(409, "Conflict: terminated by other getUpdates request"); 20]);
    let troubled = || sandbox.status()["troubles"].to_string().contains("another program");
    eventually("the conflict is shown", troubled);
    phone.press_as(USER, &card, card.data("Approve"));
    assert!(hook.is_held());

    phone.recover();
    assert_eq!(hook.reply().decision(), "allow");
    eventually("the trouble clears", || !troubled());
}

#[test]
fn a_chat_that_cannot_be_reached_is_shown_as_trouble_and_keeps_its_request() {
    let (sandbox, phone) = Sandbox::new().with_phone("notices = false");
    phone.fail("sendMessage", &[Fault::Status(400, "Bad Request: chat not found"); 20]);
    let _hook = sandbox.agent("api").bash("touch kept");
    eventually("the cause is shown", || sandbox.status()["troubles"].to_string().contains("chat not found"));
    phone.recover();
    assert!(phone.wait_for("touch kept").labels().contains(&"Approve"));
}

#[test]
fn an_outage_is_no_longer_shown_once_nothing_is_left_to_send() {
    let (sandbox, phone) = Sandbox::new().with_phone("notices = false");
    phone.fail("sendMessage", &[Fault::Drop; 20]);
    let _hook = sandbox.agent("api").bash("touch unsent");
    let troubled = || sandbox.status()["troubles"].to_string().contains("no answer from Telegram");
    eventually("the outage is shown", troubled);
    sandbox.deny(&sandbox.wait_for_request("touch unsent"));
    eventually("the trouble clears", || !troubled());
}

#[test]
fn outages_and_dropped_connections_lose_nothing() {
    let (sandbox, phone) = Sandbox::new().with_phone("notices = false");
    for method in ["sendMessage", "editMessageText"] {
        phone.fail(method, &[Fault::Status(529, "Overloaded"), Fault::Drop]);
    }
    phone.fail("answerCallbackQuery", &[Fault::Drop]);
    let hook = sandbox.agent("api").bash("touch outage");
    let card = phone.wait_for("touch outage");
    phone.fail("getUpdates", &[Fault::Status(502, "Bad Gateway"), Fault::DropAnswer]);
    phone.press_as(USER, &card, card.data("Approve"));
    assert_eq!(hook.reply().decision(), "allow");
    assert!(phone.wait_until_closed(&card).text.contains("Approved here"));
}

#[test]
fn a_message_that_arrives_twice_decides_once() {
    let (sandbox, phone) = Sandbox::new().with_phone("notices = false");
    phone.fail("sendMessage", &[Fault::DropAnswer]);
    let hook = sandbox.agent("api").bash("touch twice");
    eventually_equal(|| phone.all("touch twice").len(), 2);
    let twins = phone.all("touch twice");
    phone.press(&twins[0], "Deny");
    phone.press(&twins[1], "Approve");
    assert_eq!(hook.reply().decision(), "deny");
    assert_eq!(sandbox.wait_for_decision("touch twice")["decision"], "denied");
    twins.iter().for_each(|twin| _ = phone.wait_until_closed(twin));
}

#[test]
fn markup_in_a_command_stays_text_and_rejected_styling_is_dropped() {
    let (sandbox, phone) = Sandbox::new().with_phone("notices = false");
    let agent = sandbox.agent("api");
    let command = "touch '🦀</pre><a href=\"x\">*_[y](z)```' '&amp;\\'";
    let _styled = agent.bash(command);
    let card = phone.wait_for(command).parameters;
    assert!(card["parse_mode"].is_null() && card["entities"][1]["type"] == "pre", "{card}");
    assert_eq!(card["link_preview_options"]["is_disabled"], true);

    phone.fail("sendMessage", &[Fault::Status(400, "Bad Request: can't parse entities")]);
    let hook = agent.bash("touch plain");
    let card = phone.wait_for("touch plain");
    assert!(card.parameters["entities"].is_null());
    phone.press(&card, "Approve");
    assert_eq!(hook.reply().decision(), "allow");
}

#[test]
fn a_call_that_cannot_be_sent_whole_cannot_be_approved_from_the_phone() {
    let (sandbox, phone) = Sandbox::new().with_phone("");
    phone.fail("sendDocument", &[Fault::Status(413, "Request Entity Too Large")]);
    let mut hook = sandbox.agent("api").bash(&format!("touch {}", "long ".repeat(1000)));
    let note = phone.wait_for("waits at the keyboard");
    assert!(note.buttons.is_empty());
    phone.ask("yes", "Nothing waits");
    assert!(hook.is_held());
}

#[test]
fn a_press_from_before_a_restart_does_nothing_after_it() {
    let (sandbox, phone) = Sandbox::new().with_phone("");
    let lost = sandbox.agent("api").bash("touch restart");
    let old = phone.wait_for("touch restart");
    phone.ask("/mode", "Mode auto");
    eventually("the command is confirmed, and so will not come again", || phone.state().updates.is_empty());
    phone.state().withholding = true;
    let press = phone.press_as(USER, &old, old.data("Approve"));
    phone.say("yes");
    phone.say("/new project do it again");
    sandbox.crash_server();
    assert_ne!(lost.reply().decision(), "allow");

    // The same call waits again before the old press is heard.
    phone.fail("getUpdates", &[Fault::Drop; 20]);
    let mut hook = sandbox.agent("again").bash("touch restart");
    eventually_equal(|| phone.all("touch restart").len(), 2);
    assert!(phone.wait_until_closed(&old).text.contains("cube restarted"));
    phone.state().withholding = false;
    phone.recover();
    assert!(phone.wait_for_toast(press).contains("no longer waits"));
    eventually_equal(|| phone.all("is ignored").len(), 2);
    assert!(hook.is_held());
    assert!(sandbox.audit().iter().all(|row| row["decision"] != "approved"));
}

#[test]
fn strangers_and_odd_updates_are_ignored() {
    let (sandbox, phone) = Sandbox::new().with_phone("notices = false");
    let mut hook = sandbox.agent("api").bash("touch mine");
    let card = phone.wait_for("touch mine");
    phone.state().calls.clear();
    phone.press_as(STRANGER, &card, card.data("Approve"));
    for text in ["yes", "/status", "/mode here"] {
        phone.push(|id| json!({"message": message(id, STRANGER, text)}));
    }
    phone.push(|id| {
        let mut in_a_group = message(id, USER, "yes");
        in_a_group["chat"] = json!({"id": -100, "type": "group"});
        json!({"message": in_a_group})
    });
    phone.push(|id| json!({"edited_message": message(id, USER, "yes")}));
    phone.push(|_| json!({"message": {"chat": "of a new shape"}}));

    phone.ask("/mode", "Mode auto");
    assert!(hook.is_held());
    assert_eq!(phone.state().calls.iter().filter(|(method, _)| method != "getUpdates").count(), 1);
}

#[test]
fn when_phone_and_overlay_race_all_agree_on_one_answer() {
    let (sandbox, phone) = Sandbox::new().with_phone("notices = false");
    let agent = sandbox.agent("api");
    let terminal = sandbox.attach();
    phone.ask("/mode away", "Mode away");
    for round in 0..4 {
        let command = format!("touch race{round}");
        let hook = agent.bash(&command);
        let card = phone.wait_for(&command);
        terminal.enter_overlay(&command);
        let press = phone.press_as(USER, &card, card.data("Approve"));
        // Either side gets a head start in some round.
        std::thread::sleep(Duration::from_micros(400 * round));
        terminal.press("d");
        phone.wait_for_toast(press);

        let (reply, row) = (hook.reply(), sandbox.wait_for_decision(&command));
        let expected = match row["responder"].as_str() {
            Some("telegram") => ("allow", "approved", "Approved here"),
            _ => ("deny", "denied", "Denied at the keyboard"),
        };
        assert_eq!((reply.decision(), row["decision"].as_str().unwrap()), (expected.0, expected.1));
        assert!(phone.wait_until_closed(&card).text.contains(expected.2));
        terminal.wait_until_gone("Deny");
    }
    assert_eq!(sandbox.audit().len(), 4);
}
