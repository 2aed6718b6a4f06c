//! Links that break, stall and come back.

use std::collections::BTreeMap;

use super::*;

#[test]
fn a_hundred_cuts_lose_no_request_and_answer_none_twice() {
    let pair = Pair::new();
    let Pair { here, desk, wire, .. } = &pair;
    let agent = desk.pane_session("api");
    let mut random = fastrand::Rng::with_seed(19);
    let mut hooks = Vec::new();
    // For each request, the answers that `cube` said were taken, and those whose fate it could not tell.
    let (mut taken, mut unsure) = (BTreeMap::new(), BTreeMap::<String, Vec<_>>::new());
    let mut answer_all = |random: &mut fastrand::Rng| {
        for held in here.pending() {
            let command = held["command"].as_str().unwrap().to_owned();
            let (verb, decision) = if random.bool() { ("approve", "approved") } else { ("deny", "denied") };
            let answered = here.cube(&[verb, held["id"].as_str().unwrap()]);
            if answered.code == Some(0) {
                assert_eq!(taken.insert(command, decision), None, "it was answered twice");
            } else if answered.stderr.contains("did not say whether") {
                unsure.entry(command).or_default().push(decision);
            }
        }
    };
    for _ in 0..100 {
        pair.link_is("connected");
        wire.cut_after(random.usize(..10));
        eventually("the link is cut", || {
            if desk.pending().len() < 2 {
                hooks.push(agent.bash(&format!("touch {}", hooks.len())));
            }
            answer_all(&mut random);
            !wire.awaits_cut()
        });
    }
    eventually("all are answered", || {
        answer_all(&mut random);
        hooks.iter_mut().all(|hook| !hook.is_held())
    });

    let rows = desk.audit();
    assert!(rows.len() == hooks.len() && !unsure.is_empty());
    for (number, hook) in hooks.into_iter().enumerate() {
        let command = format!("touch {number}");
        let row = rows.iter().find(|row| row["command"] == command).unwrap();
        let decision = row["decision"].as_str().unwrap();
        let given = taken.get(&command).map_or_else(|| unsure[&command].clone(), |answer| vec![*answer]);
        assert!(given.contains(&decision) && row["answered_from"].is_string(), "{row} after {given:?}");
        assert_eq!(hook.reply().decision(), if decision == "approved" { "allow" } else { "deny" });
    }
}

#[test]
fn while_the_link_is_down_requests_wait_there_and_no_key_is_kept() {
    let pair = Pair::new();
    let Pair { here, desk, wire, .. } = &pair;
    let agent = desk.pane_session("api");
    let terminal = pair.shell();
    let (first, second) = (agent.bash("touch first"), here.wait_for_request("touch first"));
    terminal.press("C-Space ,");
    terminal.wait_for("Rename");
    wire.set_down(true);
    terminal.wait_for("unreachable");
    terminal.type_line("touch unsent");
    terminal.wait_for("Not typed: desk is unreachable");
    assert!(here.pending().is_empty() && here.listed("desk:api")["unreachable"] == true);
    assert!(here.cube(&["approve", "desk:1"]).failure().contains("desk is unreachable"));
    assert!(here.cube(&["pending"]).stderr.contains("desk is unreachable"));
    assert!(here.cube(&["doctor"]).stdout.contains("desk is unreachable: "));
    assert_eq!(here.cube(&["wait", "desk:api", "--timeout", "0.1"]).code, Some(124));
    assert_eq!(agent.bash("ls").reply().decision(), "allow");
    desk.deny(&desk.wait_for_request("touch first"));
    assert_eq!(first.reply().decision(), "deny");
    let later = agent.bash("touch later");
    desk.wait_for_request("touch later");

    wire.set_down(false);
    let held = here.wait_for_request("touch later");
    assert!(here.pending().len() == 1 && held["id"] != second["id"]);
    here.approve(&held);
    assert_eq!(later.reply().decision(), "allow");
    // The Enter that was meant for the dialog must not reach the pane.
    terminal.wait_for("The link broke");
    assert!(!desk.capture("far").contains("unsent"));
}

#[test]
fn an_answer_that_a_stalled_link_delivers_late_approves_nothing() {
    let pair = Pair::new();
    let Pair { here, desk, wire, .. } = &pair;
    let agent = desk.pane_session("api");
    let mut hook = agent.bash("touch late");
    let held = here.wait_for_request("touch late");
    wire.set_stalled(true);
    assert!(here.cube(&["approve", "desk:1"]).failure().contains("desk is unreachable"));
    wire.set_stalled(false);

    pair.link_is("connected");
    assert!(hook.is_held());
    here.deny(&held);
    assert_eq!(hook.reply().decision(), "deny");
}

#[test]
fn a_restart_on_either_side_and_a_reboot_there_keep_the_pane_in_front() {
    let pair = Pair::new();
    let Pair { here, desk, .. } = &pair;
    here.start();
    let terminal = pair.shell();
    let type_until_done = |file: &str| {
        press_until(&terminal, "Enter", || {
            terminal.type_line(&format!("touch {file}"));
            desk.path(file).exists()
        });
    };
    here.cube(&["restart"]).success();
    pair.link_is("connected");
    type_until_done("after-ours");
    desk.cube(&["restart"]).success();
    type_until_done("after-theirs");
    assert!(!here.capture("idle").contains("touch"));

    let key = here.listed("desk:far")["key"].clone();
    process::end_family(desk.server_pid().unwrap());
    eventually("its shell is back", || ![&key, &Value::Null].contains(&&here.listed("desk:far")["key"]));
}
