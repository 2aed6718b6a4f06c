//! One phone for every host.

use super::{judge_settings, opinion, phone_settings};
use crate::support::*;

#[test]
fn the_phone_here_answers_and_prompts_another_host_and_the_judge_here_does_not() {
    let desk = Sandbox::new();
    let sshd = Sshd::start(&desk);
    let wire = Wire::to(sshd.port);
    let api = ScriptedApi::start();
    api.without_tools(|_| opinion("approve", 1.0));
    let (here, phone) = Sandbox::new().with_judge_key().with_phone("");
    here.reconfigure(&phone_settings(&phone, &judge_settings(&api)));
    sshd.add_to(&here, "desk", wire.port);
    let agent = desk.agent("api");

    let hook = agent.bash("touch far");
    let card = phone.wait_for("touch far");
    assert!(card.text.contains("desk:api") && api.requests().is_empty());
    phone.reply(&card, "rule");
    phone.wait_for("saves a grant there");
    wire.set_down(true);
    eventually("the link is down", || here.pending().is_empty());
    assert!(phone.press(&card, "Approve").contains("desk is unreachable"));
    wire.set_down(false);
    here.wait_for_request("touch far");
    phone.press(&card, "Approve");
    assert_eq!(hook.reply().decision(), "allow");
    phone.wait_until_closed(&card);
    assert_eq!(phone.all("touch far").len(), 1);
    assert_eq!(desk.wait_for_decision("touch far")["responder"], "telegram");

    let outside = desk.outside_session("elsewhere");
    let hook = outside.bash("touch outside");
    phone.press(&phone.wait_for("touch outside"), "Deny");
    assert_eq!(hook.reply().decision(), "deny");

    agent.prompt("Count the birds");
    agent.stop("There are three.");
    phone.reply(&phone.wait_for("There are three."), "Name them");
    desk.wait_in_pane("api", "Name them");
    phone.ask("/status", "• desk:api");
    assert!(api.requests().is_empty());
}
