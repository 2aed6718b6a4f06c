//! An agent's own dialogs, and the calls that they are about.

use super::*;

#[test]
fn a_dialog_is_matched_to_its_own_call() {
    let mut rig = Rig::new();
    let first = rig.pass(1);
    let second = rig.pass(2);
    assert_eq!(rig.match_dialog(1).unwrap().id, first);
    assert_eq!(rig.match_dialog(2).unwrap().id, second);
    assert!(rig.match_dialog(3).is_none());
}

#[test]
fn no_dialog_is_matched_to_a_call_that_cube_holds_or_has_denied() {
    let mut rig = Rig::new();
    let id = rig.ask(1);
    assert!(rig.match_dialog(1).is_none());
    rig.answer(id, no(Responder::Overlay)).unwrap();
    assert!(rig.match_dialog(1).is_none());
}

#[test]
fn a_persons_approval_answers_one_dialog_and_only_for_a_while() {
    let mut rig = Rig::new();
    for (number, responder) in [(1, Responder::Overlay), (2, Responder::Overlay), (3, Responder::Judge)] {
        let id = rig.ask(number);
        rig.answer(id, yes(responder)).unwrap();
    }
    assert!(rig.match_dialog(1).unwrap().just_approved);
    assert!(!rig.match_dialog(1).unwrap().just_approved);
    assert!(!rig.match_dialog(3).unwrap().just_approved);
    rig.wait_seconds(30);
    assert!(!rig.match_dialog(2).unwrap().just_approved);
}

#[test]
fn a_dialog_never_times_out_and_only_a_person_answers_it() {
    let mut rig = Rig::new();
    rig.pass(1);
    let id = rig.raise_dialog(1).unwrap();
    rig.wait_seconds(2 * TTL_SECONDS);
    rig.input(|broker, now| broker.approve_by_grant(id, &request(0).verdict, now));
    assert!(rig.answer(id, yes(Responder::Judge)).is_err());
    assert_eq!(rig.endings(), []);
}

#[test]
fn a_dialog_that_leaves_the_screen_while_its_hook_waits_was_approved_there() {
    let mut rig = Rig::new();
    rig.pass(1);
    let id = rig.raise_dialog(1).unwrap();
    rig.terminal_says(Activity::Working);
    assert_eq!(rig.endings(), []);
    rig.wait_seconds(1);
    assert_eq!(rig.endings(), [(id, Decision::Approved, Responder::Dialog)]);
}

#[test]
fn a_dialog_that_comes_straight_back_was_not_answered() {
    let mut rig = Rig::new();
    rig.pass(1);
    rig.raise_dialog(1).unwrap();
    rig.terminal_says(Activity::Working);
    rig.terminal_says(Activity::Blocked);
    rig.wait_seconds(1);
    assert_eq!(rig.endings(), []);
}

#[test]
fn a_no_in_the_pane_corrects_a_yes_that_was_inferred() {
    let mut rig = Rig::new();
    rig.pass(1);
    let id = rig.raise_dialog(1).unwrap();
    rig.terminal_says(Activity::Working);
    rig.wait_seconds(1);
    rig.hear(HookKind::Interrupted { refused_dialog: true });
    assert_eq!(rig.records, [(id, Record::AnsweredInDialog(answered_in_dialog(AgentKind::Claude, Decision::Denied)))]);
}

#[test]
fn nothing_that_an_agent_says_approves_a_request_that_cube_holds() {
    let mut rig = Rig::new();
    rig.ask(1);
    rig.terminal_says(Activity::Blocked);
    rig.terminal_says(Activity::Working);
    rig.wait_seconds(1);
    rig.hear(HookKind::CallEnded { call: hook_call(1), succeeded: Some(true) });
    assert_eq!(rig.endings(), []);
}
