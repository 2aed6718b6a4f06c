//! Drives the broker by hand, with no socket, thread or clock.

mod dialogs;
mod properties;
mod requests;
mod sessions;

use super::*;
use crate::call::testing::{request, verdict};
use crate::call::{self, Preview};

const TTL_SECONDS: u64 = 300;

/// A broker with one agent in a pane, and a clock that moves only when told to.
struct Rig {
    broker: Broker,
    now: Now,
    pane: PaneId,
    last_id: RequestId,
    /// Each request that has been released, in order.
    ended: Vec<(RequestId, Outcome)>,
    records: Vec<(RequestId, Record)>,
    events: Vec<ServerEvent>,
    /// When the broker has asked to be woken.
    alarm: Option<Moment>,
}

fn session(id: &str) -> Session {
    Session::new(id.into(), Location::default())
}

fn yes(responder: Responder) -> Answer {
    Answer::new(true, responder, None)
}

fn no(responder: Responder) -> Answer {
    Answer::new(false, responder, None)
}

/// Calls with the same number are identical, and have the same id.
fn hook_call(number: u64) -> HookCall {
    HookCall {
        call: request(0).call,
        id: Some(number.to_string()),
        fingerprint: Fingerprint(number),
        own_prompts: OwnPrompts::Available,
        answered_by: crate::protocol::AnsweredBy::NothingEarlier,
    }
}

fn event(kind: HookKind) -> HookEvent {
    HookEvent::new(kind, "conversation", "/shop")
}

impl Rig {
    fn new() -> Self {
        let now = Now::default();
        let mut broker = Broker::default();
        let limits =
            Limits { ttl: Duration::from_secs(TTL_SECONDS), idle_after: Duration::from_secs(120), ..Limits::default() };
        broker.set_limits(limits, now);
        let pane = broker.add("shop", "key".into(), Place::Pane { program: Some(7) }, session("first"), now);
        Self { broker, now, pane, last_id: 0, ended: Vec::new(), records: Vec::new(), events: Vec::new(), alarm: None }
    }

    /// Gives the broker an input, and then plays the server's part, with commits that always succeed.
    fn input<T>(&mut self, input: impl FnOnce(&mut Broker, Now) -> T) -> T {
        let state_before = self.broker.describe(self.pane).map(|info| info.state);
        let result = input(&mut self.broker, self.now);
        let mut has_told_of_change = false;
        while self.broker.has_actions() {
            for action in self.broker.take_actions() {
                has_told_of_change |= matches!(action, Action::SessionChanged);
                self.perform(action);
            }
        }
        // The saved layout holds the state, and is saved only on this action.
        if let Some(after) = self.broker.describe(self.pane) {
            assert!(has_told_of_change || Some(after.state) == state_before);
        }
        result
    }

    fn perform(&mut self, action: Action) {
        match action {
            Action::Release(settlement, requester) => {
                self.ended.push((settlement.request.id, settlement.outcome.clone()));
                self.broker.released(settlement.request, &requester, settlement.outcome, self.now);
            }
            Action::Record(id, record) => self.records.push((id, record)),
            Action::Announce(event) => self.events.push(*event),
            Action::WakeAt(moment) => self.alarm = Some(self.alarm.map_or(moment, |alarm| alarm.min(moment))),
            _ => {}
        }
    }

    /// Lets time pass. The broker is woken only when it has asked to be.
    fn wait(&mut self, time: Duration) {
        let end = self.now.steady + time;
        while let Some(alarm) = self.alarm.take_if(|alarm| *alarm <= end) {
            self.move_clocks_to(alarm);
            self.input(Broker::tick);
        }
        self.move_clocks_to(end);
    }

    fn wait_seconds(&mut self, seconds: u64) {
        self.wait(Duration::from_secs(seconds));
    }

    fn move_clocks_to(&mut self, moment: Moment) {
        let step = moment.since(self.now.steady);
        self.now = Now { steady: self.now.steady + step, wall: self.now.wall + step };
    }

    fn hear(&mut self, kind: HookKind) {
        let pane = self.pane;
        self.input(|broker, now| broker.heard(pane, AgentKind::Claude, &event(kind), now));
    }

    fn requester(&self, number: u64) -> Requester {
        let call = hook_call(number);
        self.broker.requester(self.pane, &event(HookKind::Call(call.clone())), &call, Project::default()).unwrap()
    }

    /// The agent makes a call, which the gate decides thus, or else holds.
    fn classify(&mut self, number: u64, outcome: Option<Outcome>) -> RequestId {
        self.hear(HookKind::Call(hook_call(number)));
        self.last_id += 1;
        let Request { id, call, .. } = request(self.last_id);
        let verdict = verdict(if outcome.is_some() { call::Action::Pass } else { call::Action::Ask });
        let requester = self.requester(number);
        self.input(|broker, _| broker.classified(id, &requester, call, verdict, outcome));
        id
    }

    fn open(&mut self, request: Request, requester: Requester) {
        self.input(|broker, now| broker.open(Queued::new(request, Preview::default(), requester, now.steady), now));
    }

    /// The agent makes a call that must wait.
    fn ask(&mut self, number: u64) -> RequestId {
        let id = self.classify(number, None);
        self.open(request(id), self.requester(number));
        id
    }

    /// The agent makes a call that cube leaves to it.
    fn pass(&mut self, number: u64) -> RequestId {
        self.classify(number, Some(Outcome::new(Decision::Skipped, Responder::Agent, "")))
    }

    fn match_dialog(&mut self, number: u64) -> Option<EarlierCall> {
        let pane = self.pane;
        self.input(|broker, now| broker.match_dialog(pane, Fingerprint(number), now))
    }

    /// The agent raises a dialog about a call, which joins the queue and shows on its screen.
    fn raise_dialog(&mut self, number: u64) -> Option<RequestId> {
        let id = self.match_dialog(number)?.id;
        self.open(Request { dialog: true, ..request(id) }, self.requester(number));
        self.terminal_says(Activity::Blocked);
        Some(id)
    }

    fn terminal_says(&mut self, activity: Activity) {
        let pane = self.pane;
        self.input(|broker, now| broker.terminal_reported(pane, activity, now));
    }

    fn answer(&mut self, id: RequestId, answer: Answer) -> Result<()> {
        self.input(|broker, now| broker.answer(id, answer, now))
    }

    fn endings(&self) -> Vec<(RequestId, Decision, Responder)> {
        self.ended.iter().map(|(id, outcome)| (*id, outcome.decision, outcome.responder)).collect()
    }

    fn state(&self) -> SessionState {
        self.broker.describe(self.pane).unwrap().state
    }

    /// Replaces the broker by one that was read back from its JSON.
    fn save_and_load(&mut self) {
        self.broker = serde_json::from_str(&serde_json::to_string(&self.broker).unwrap()).unwrap();
    }
}
