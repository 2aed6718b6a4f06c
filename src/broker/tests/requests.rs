//! Answers, time-outs and cancellations.

use super::*;

#[test]
fn the_first_answer_wins() {
    let mut rig = Rig::new();
    let id = rig.ask(1);
    assert_eq!(rig.state(), SessionState::NeedsYou);

    // Both come before the first has been committed.
    let [first, second] = rig.input(|broker, now| {
        [no(Responder::Telegram), yes(Responder::Overlay)].map(|answer| broker.answer(id, answer, now))
    });
    assert!(first.is_ok());
    assert!(second.unwrap_err().to_string().contains("is not waiting"));
    rig.wait_seconds(2 * TTL_SECONDS);
    assert_eq!(rig.endings(), [(id, Decision::Denied, Responder::Telegram)]);
}

#[test]
fn a_request_times_out_at_its_deadline_and_ends_the_turn() {
    let mut rig = Rig::new();
    let first = rig.ask(1);
    rig.wait_seconds(10);
    let second = rig.ask(2);

    rig.wait_seconds(TTL_SECONDS - 11);
    assert_eq!(rig.endings(), []);
    rig.wait_seconds(1);
    assert_eq!(rig.endings(), [(first, Decision::Timeout, Responder::System)]);
    assert!(rig.answer(first, yes(Responder::Overlay)).is_err());

    rig.wait_seconds(10);
    assert_eq!(rig.endings()[1], (second, Decision::Timeout, Responder::System));
    assert_eq!(rig.state(), SessionState::TimedOut);
    assert!(rig.events.iter().any(|event| matches!(event, ServerEvent::TurnEnded { end: TurnEnd::TimedOut, .. })));
}

#[test]
fn a_turn_that_outlives_its_time_out_ends_once_and_as_timed_out() {
    let mut rig = Rig::new();
    rig.broker.directory.session_mut(rig.pane).unwrap().habits.reports_end_after_time_out = true;
    let prompt = || HookKind::Prompted { text: "Go on".into(), is_task_news: false };
    let turns_ended = |rig: &Rig| rig.broker.progress(rig.pane).unwrap().turns_ended;

    rig.hear(prompt());
    rig.ask(1);
    rig.wait_seconds(TTL_SECONDS);
    assert_eq!((rig.state(), turns_ended(&rig)), (SessionState::Working, 0));
    rig.hear(HookKind::stopped("I will wait.".into()));
    assert_eq!((rig.state(), turns_ended(&rig)), (SessionState::TimedOut, 1));

    // A person who comes back before the turn is over takes it up again.
    rig.hear(prompt());
    rig.ask(2);
    rig.wait_seconds(TTL_SECONDS);
    rig.hear(prompt());
    rig.hear(HookKind::stopped("Done.".into()));
    assert_eq!((rig.state(), turns_ended(&rig)), (SessionState::Done, 2));

    // So does one who answers a later request.
    rig.hear(prompt());
    rig.ask(3);
    rig.wait_seconds(TTL_SECONDS);
    let later = rig.ask(4);
    rig.answer(later, yes(Responder::Telegram)).unwrap();
    rig.hear(HookKind::stopped("Done.".into()));
    assert_eq!((rig.state(), turns_ended(&rig)), (SessionState::Done, 3));

    // A request that has outlived its turn leaves the next one alone.
    rig.hear(prompt());
    rig.ask(5);
    rig.wait_seconds(1);
    rig.hear(HookKind::stopped("It is still running.".into()));
    rig.hear(prompt());
    rig.wait_seconds(TTL_SECONDS);
    rig.hear(HookKind::stopped("Done.".into()));
    assert_eq!((rig.state(), turns_ended(&rig)), (SessionState::Done, 5));
}

#[test]
fn a_jump_of_the_wall_clock_moves_the_deadline_shown_and_not_the_time_out() {
    let mut rig = Rig::new();
    rig.ask(1);
    rig.now.wall += Duration::from_secs(86_400);
    let shown = rig.input(Broker::pending)[0].deadline;
    assert_eq!(shown, Some(rig.now.wall + Duration::from_secs(TTL_SECONDS)));
    rig.input(Broker::tick);
    assert_eq!(rig.endings(), []);
}

#[test]
fn leaving_with_a_phone_gives_each_request_its_full_time_again() {
    let mut rig = Rig::new();
    rig.input(|broker, now| broker.set_attached_clients(1, now));
    rig.input(|broker, _| broker.set_reachable(Service::Telegram, true));
    rig.ask(1);

    rig.wait_seconds(120);
    assert_eq!(rig.events.last(), Some(&ServerEvent::Away(true)));
    rig.wait_seconds(TTL_SECONDS - 1);
    assert_eq!(rig.endings(), []);
    rig.wait_seconds(1);
    assert_eq!(rig.endings().len(), 1);
}

#[test]
fn a_request_is_cancelled_with_its_caller_its_program_its_session_or_the_server() {
    let ways: [fn(&mut Broker, PaneId, RequestId, Now); 5] = [
        |broker, _, id, now| broker.cancel(id, "The caller stopped waiting.", now),
        |broker, pane, _, now| broker.program_ended(pane, now),
        |broker, pane, _, now| broker.replace_session(pane, session("second"), now),
        |broker, pane, _, now| broker.remove(pane, now),
        |broker, _, _, now| broker.close(now),
    ];
    for cancel in ways {
        let mut rig = Rig::new();
        let id = rig.ask(1);
        let pane = rig.pane;
        rig.input(|broker, now| cancel(broker, pane, id, now));
        assert!(rig.answer(id, yes(Responder::Overlay)).is_err());
        assert_eq!(rig.endings(), [(id, Decision::Cancelled, Responder::System)]);
    }
}

#[test]
fn a_request_that_arrives_after_its_session_has_ended_never_waits() {
    let mut rig = Rig::new();
    let id = rig.classify(1, None);
    let requester = rig.requester(1);
    let pane = rig.pane;
    rig.input(|broker, now| broker.replace_session(pane, session("second"), now));

    rig.open(request(id), requester);
    assert_eq!(rig.endings(), [(id, Decision::Cancelled, Responder::System)]);
    assert!(!rig.events.iter().any(|event| matches!(event, ServerEvent::Opened(_))));
}

#[test]
fn the_judge_may_only_approve_and_only_what_needs_no_person() {
    let mut rig = Rig::new();
    let ordinary = rig.ask(1);
    assert!(rig.answer(ordinary, no(Responder::Judge)).is_err());
    assert!(rig.answer(ordinary, yes(Responder::Judge)).is_ok());

    let guarded = rig.classify(2, None);
    let verdict = Arc::new(Verdict { needs_person: true, ..(*request(0).verdict).clone() });
    rig.open(Request { verdict, ..request(guarded) }, rig.requester(2));
    assert!(rig.answer(guarded, yes(Responder::Judge)).is_err());
    assert!(rig.broker.queue().holds(guarded));
}

#[test]
fn a_required_reason_keeps_the_request_waiting_until_it_is_given() {
    let mut rig = Rig::new();
    rig.input(|broker, now| broker.set_limits(Limits { requires_reason: true, ..Limits::default() }, now));
    let id = rig.ask(1);
    assert!(rig.answer(id, yes(Responder::Cli)).is_err());
    rig.answer(id, Answer::new(true, Responder::Cli, Some("it only builds".into()))).unwrap();
    assert_eq!(rig.ended[0].1.reason, "it only builds");
}

#[test]
fn a_broker_that_was_saved_and_loaded_carries_on() {
    let mut rig = Rig::new();
    let answered = rig.ask(1);
    let forgotten = rig.ask(2);
    let before = rig.input(Broker::pending);
    rig.save_and_load();

    assert_eq!(rig.input(Broker::pending), before);
    rig.answer(answered, yes(Responder::Overlay)).unwrap();
    assert!(rig.match_dialog(1).unwrap().just_approved);
    rig.wait_seconds(TTL_SECONDS);
    assert_eq!(rig.endings()[1], (forgotten, Decision::Timeout, Responder::System));
}
