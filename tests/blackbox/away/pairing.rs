//! `cube telegram`: pairing by a one-time code, and keeping the token secret.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::bot_api::{BotApi, Fault, STRANGER, TOKEN, USER, message};
use super::{phone_settings, start_pairing};
use crate::support::*;

fn unpaired() -> (Sandbox, BotApi) {
    let phone = BotApi::start();
    (Sandbox::new().with_config(&phone_settings(&phone, "")), phone)
}

#[test]
fn only_the_code_in_a_private_chat_pairs_and_a_running_server_follows() {
    let (sandbox, phone) = unpaired();
    let agent = sandbox.agent("api");
    let hook = agent.bash("touch early");
    sandbox.wait_for_request("touch early");
    assert!(phone.state().calls.is_empty());

    let (setup, code) = start_pairing(&sandbox);
    phone.push(|id| json!({"message": message(id, STRANGER, "/start 000000000000")}));
    phone.push(|id| {
        let mut in_a_group = message(id, STRANGER, &code);
        in_a_group["chat"] = json!({"id": -100, "type": "group"});
        json!({"message": in_a_group})
    });
    phone.say(&code.to_uppercase());
    assert!(setup.finish().success().contains(&format!("is paired with Dev (user {USER})")));
    let saved = fs::metadata(sandbox.paths.tokens().join("telegram")).unwrap();
    assert_eq!(saved.permissions().mode() & 0o777, 0o600);

    phone.press(&phone.wait_for("touch early"), "Approve");
    assert_eq!(hook.reply().decision(), "allow");
    assert!(sandbox.cube_with_input(&["telegram", "setup"], TOKEN).failure().contains("cube telegram remove"));
    sandbox.cube(&["telegram", "remove"]).success();
    assert!(sandbox.cube(&["telegram", "status"]).success().contains("not set up"));
}

#[test]
fn a_failed_setup_names_the_cause_and_never_the_token() {
    let (sandbox, phone) = unpaired();
    phone.fail("getMe", &[Fault::Drop]);
    phone.fail("getUpdates", &[Fault::Status(409, "Conflict: a webhook is active")]);
    let cases = [
        (TOKEN, "no answer"),
        (TOKEN, "webhook"),
        ("\u{feff}\r\n\r\n1:mistyped\r\n", "does not know"),
        ("a/b", "not a bot's"),
        ("", "no token"),
    ];
    for (token, cause) in cases {
        let error = sandbox.cube_with_input(&["telegram", "setup"], token).failure();
        assert!(error.contains(cause) && !error.contains("made-up-token"), "{error}");
    }
    assert!(!sandbox.paths.tokens().join("telegram").exists());
}

#[test]
fn a_token_typed_at_a_terminal_is_not_echoed() {
    let (sandbox, _phone) = unpaired();
    let terminal = Terminal::run(&sandbox.cube_command(&["telegram", "setup"]), 120, 40);
    terminal.wait_for("BotFather");
    terminal.type_line(TOKEN);
    terminal.wait_for("t.me/cube_test_bot");
    assert!(!terminal.output().contains("made-up-token"));
}

#[test]
fn tokens_reach_no_pane_log_audit_or_message() {
    let (sandbox, phone) = Sandbox::new().with_judge_key().with_phone("");
    phone.fail("sendMessage", &[Fault::Drop]);
    sandbox.open_pane("env", &["sh", "-c", "env; echo listed; cat"]);
    sandbox.wait_in_pane("env", "listed");
    let agent = sandbox.agent("api");
    let hook = agent.bash(&format!("./notify {TOKEN}"));
    let card = phone.wait_for("./notify");
    phone.press(&card, "Deny");
    hook.reply();

    assert!(card.text.contains("looks like a secret"));
    let environment = sandbox.cube(&["capture", "env", "--history"]).success();
    for seen in [environment, sandbox.log(), json!(sandbox.audit()).to_string(), card.text] {
        assert!(!seen.contains("made-up-token") && !seen.contains(super::JUDGE_KEY), "{seen}");
    }
}
