//! What goes into a secret file reaches neither the judge nor the phone.

use super::{judge_settings, opinion};
use crate::support::*;

#[test]
fn neither_the_judge_nor_the_phone_gets_a_secret_files_values() {
    let api = ScriptedApi::start();
    api.without_tools(|_| opinion("approve", 1.0));
    let (sandbox, phone) = Sandbox::new().with_judge_key().with_phone(&judge_settings(&api));
    let agent = sandbox.agent("api");
    let long_content = format!("FIRST=marmalade\n{}", "MORE=marmalade\n".repeat(400));
    for (name, tool, input) in [
        ("FIRST", "Write", json!({"file_path": ".env", "content": long_content})),
        ("SECOND", "Edit", json!({"file_path": ".env", "old_string": "marmalade", "new_string": "SECOND=marmalade2"})),
        ("THIRD", "Bash", json!({"command": "echo THIRD=marmalade >> .env"})),
    ] {
        let hook = agent.tool(tool, input);
        let card = phone.wait_for(&format!("{name}=‹masked›"));
        phone.ask("/status", "1 waiting");
        let details = phone.all("has been doing").len();
        phone.press(&card, "Details");
        eventually("the details come", || phone.all("has been doing").len() > details);
        phone.press(&card, "Deny");
        assert_eq!(hook.reply().decision(), "deny");
    }
    assert!(phone.all("marmalade").is_empty());
    let files = phone.state().files.clone();
    assert!(files.len() == 1 && !files[0].contains("marmalade"));
    assert!(!api.requests().iter().any(|asked| asked.mentions("marmalade")));
}

#[test]
fn a_summary_does_not_repeat_what_the_turn_wrote_into_a_secret_file() {
    let (sandbox, phone) = Sandbox::new().with_phone("");
    let agent = sandbox.agent("api");
    let input = json!({"command": "echo SMTP_LOGIN=marmalade >> .env"});
    let rows = [
        json!({"type": "user", "message": {"content": "Log in as marmalade"}}),
        json!({"type": "assistant", "message": {"content": [{"type": "tool_use", "name": "Bash", "input": input}]}}),
    ];
    let transcript = agent.payload("Stop", json!({}))["transcript_path"].take();
    sandbox.write(transcript.as_str().unwrap(), format!("{}\n{}\n", rows[0], rows[1]));
    agent.prompt("Log in");
    agent.stop("The login is now marmalade.");
    let summary = phone.wait_for("The login is now").text;
    assert!(summary.contains("SMTP_LOGIN=‹masked›") && !summary.contains("marmalade"), "{summary}");
}
