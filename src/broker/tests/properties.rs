//! Whatever happens, in whatever order, every request ends exactly once.

use std::collections::BTreeMap;

use super::*;

const STORIES: u64 = 300;
const STEPS: usize = 60;

/// A random run of inputs, with what the test itself knows of it.
struct Story {
    rig: Rig,
    random: fastrand::Rng,
    /// How often each id has entered the queue. A dialog about a call enters it under that call's id.
    opened: BTreeMap<RequestId, usize>,
    /// The ids that an answer or a grant has approved.
    approved: Vec<RequestId>,
}

impl Story {
    fn step(&mut self) {
        let Self { rig, random, opened, approved } = self;
        let pane = rig.pane;
        let number = random.u64(..4);
        let id = random.i64(0..=rig.last_id + 1);
        match random.u8(..16) {
            0..=3 => *opened.entry(rig.ask(number)).or_default() += 1,
            4 => _ = rig.pass(number),
            5 => {
                if let Some(id) = rig.raise_dialog(number) {
                    *opened.entry(id).or_default() += 1;
                }
            }
            6 | 7 => {
                let responder = random.choice([Responder::Overlay, Responder::Telegram, Responder::Judge]).unwrap();
                let approve = random.bool();
                if rig.answer(id, Answer::new(approve, responder, None)).is_ok() && approve {
                    approved.push(id);
                }
            }
            8 => {
                rig.input(|broker, now| broker.approve_by_grant(id, &request(0).verdict, now));
                approved.push(id);
            }
            9 => rig.input(|broker, now| broker.cancel(id, "withdrawn", now)),
            10 => rig.wait(Duration::from_millis(random.choice([100, 1000, 100_000, 400_000]).unwrap())),
            11 => rig.terminal_says(random.choice([Activity::Working, Activity::Blocked]).unwrap()),
            12 => rig.hear(HookKind::CallEnded { call: hook_call(number), succeeded: Some(true) }),
            13 => rig.hear(HookKind::Interrupted { refused_dialog: random.bool() }),
            14 => rig.input(|broker, now| {
                broker.set_reachable(Service::Telegram, random.bool());
                broker.set_presence(if random.bool() { Presence::Away } else { Presence::Here }, now);
            }),
            _ if random.bool() => rig.save_and_load(),
            _ => rig.input(|broker, now| broker.replace_session(pane, session(&random.u64(..).to_string()), now)),
        }
    }

    #[track_caller]
    fn check(&self, seed: u64) {
        let mut accounted: BTreeMap<RequestId, usize> = BTreeMap::new();
        let waiting = self.rig.broker.queue().iter().map(|queued| queued.request.id);
        for id in self.rig.ended.iter().map(|(id, _)| *id).chain(waiting) {
            *accounted.entry(id).or_default() += 1;
        }
        assert_eq!(accounted, self.opened, "seed {seed}");
    }
}

#[test]
fn every_request_ends_exactly_once_and_none_is_approved_by_nobody() {
    let mut decisions = Vec::new();
    for seed in 0..STORIES {
        let mut story = Story {
            rig: Rig::new(),
            random: fastrand::Rng::with_seed(seed),
            opened: BTreeMap::new(),
            approved: Vec::new(),
        };
        for _ in 0..STEPS {
            story.step();
            story.check(seed);
        }
        // Time alone ends all but an agent's own dialogs, which end with the server at the latest.
        story.rig.input(|broker, now| broker.set_presence(Presence::Here, now));
        story.rig.wait_seconds(TTL_SECONDS);
        assert!(story.rig.broker.queue().iter().all(|queued| queued.request.dialog), "seed {seed}");
        story.rig.input(Broker::close);
        assert!(story.rig.broker.queue().is_empty(), "seed {seed}");
        story.check(seed);

        for (id, decision, responder) in story.rig.endings() {
            let lets_it_run = decision == Decision::Approved && responder != Responder::Dialog;
            assert!(!lets_it_run || story.approved.contains(&id), "seed {seed}");
            decisions.push(decision);
        }
    }
    for decision in [Decision::Approved, Decision::Denied, Decision::Timeout, Decision::Cancelled] {
        assert!(decisions.contains(&decision), "no story ends a request as {decision}");
    }
}
