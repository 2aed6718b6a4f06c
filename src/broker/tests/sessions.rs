//! Sessions, their calls' results, and the messages that wait for them.

use super::*;
use crate::call::{Confinement, Side, Walls};
use crate::protocol::{BatchedCall, Draft, SendAs, Signs};

const NO_SIGNS: Signs = Signs {
    waits_for_answer: false,
    asks_about_call: false,
    has_prompts_on: false,
    has_prompts_off: false,
    has_dropped_hooks: false,
    was_interrupted: false,
};
const READY: PaneView = PaneView {
    screen: Screen {
        shows_dialog: false,
        shows_input_box: true,
        in_shell_mode: false,
        draft: Draft::None,
        mode: None,
        signs: NO_SIGNS,
    },
    takes_pastes: true,
    agent_reads_keys: true,
    is_known_program: true,
};

impl Rig {
    fn queue_prompt(&mut self) {
        let pane = self.pane;
        let message = Message { text: "go on".into(), send_as: SendAs::Prompt };
        self.input(|broker, _| broker.queue_message(pane, message)).unwrap();
    }

    fn types_into(&mut self, view: PaneView) -> bool {
        let pane = self.pane;
        self.input(|broker, now| broker.take_message(pane, &view, now)).is_some()
    }
}

#[test]
fn the_next_run_in_a_pane_keeps_its_key_and_nothing_else() {
    let mut rig = Rig::new();
    let id = rig.ask(1);
    rig.answer(id, yes(Responder::Overlay)).unwrap();
    let pane = rig.pane;
    rig.input(|broker, now| broker.replace_session(pane, session("second"), now));
    rig.input(|broker, _| broker.set_usage(&"first".into(), Some(9.0), &Usage::default()));

    let entry = rig.broker.directory().with_key("key").unwrap();
    assert_eq!((entry.id, entry.session.cost_usd), (pane, None));
    assert_eq!(rig.requester(1).caller.session_id, "second".into());
    assert!(rig.match_dialog(1).is_none());
    assert!(rig.events.iter().any(|event| matches!(event, ServerEvent::SessionEnded(_))));
}

#[test]
fn an_agent_that_outlives_its_wrapper_keeps_its_project_restrictions_and_budget() {
    let mut rig = Rig::new();
    let pane = rig.pane;
    rig.input(|broker, now| broker.set_limits(Limits { session_budget_usd: Some(2.0), ..Limits::default() }, now));
    let mut agent = session("agent");
    agent.location.project = Project { root: "/strict".into(), worktree: "/strict".into() };
    agent.started_with = Arc::new(StartedWith { restrictions: vec!["Bash(wc:*)".into()], ..StartedWith::default() });
    agent.cost_usd = Some(3.0);
    rig.input(|broker, now| broker.replace_session(pane, agent, now));
    rig.input(|broker, now| broker.return_to_shell(pane, session("shell"), now));
    assert_eq!(rig.broker.describe(pane).unwrap().cost_usd, None);

    rig.input(|broker, now| broker.heard(pane, AgentKind::default(), &event(HookKind::SessionStarted), now));

    let caller = rig.requester(1).caller;
    assert_eq!(caller.project.root, PathBuf::from("/strict"));
    assert_eq!(caller.started_with.restrictions, ["Bash(wc:*)"]);
    assert!(caller.must_ask.is_some());
}

#[test]
fn a_spent_budget_puts_every_call_to_a_person() {
    let mut rig = Rig::new();
    rig.input(|broker, now| broker.set_limits(Limits { session_budget_usd: Some(2.0), ..Limits::default() }, now));
    assert_eq!(rig.requester(1).caller.must_ask, None);
    rig.input(|broker, _| broker.set_usage(&"first".into(), Some(2.5), &Usage::default()));
    assert_eq!(rig.requester(1).caller.must_ask.unwrap(), "this session has spent $2.50 of its $2.00 budget");
}

#[test]
fn each_calls_end_is_recorded_once() {
    let mut rig = Rig::new();
    let [ran, refused] = [1, 2].map(|number| rig.pass(number));
    rig.hear(HookKind::CallEnded { call: hook_call(1), succeeded: Some(false) });
    let batch = ["1", "2"].map(|id| BatchedCall { id: id.into(), was_refused: true });
    rig.hear(HookKind::BatchEnded(batch.into()));
    assert_eq!(rig.records, [(ran, Record::Ran { succeeded: false }), (refused, Record::RefusedBy(AgentKind::Claude))]);
}

#[test]
fn a_taken_name_gets_a_number() {
    let mut rig = Rig::new();
    let other = rig.input(|broker, now| broker.add("shop", "other".into(), Place::Outside, session("other"), now));
    assert_eq!(rig.broker.describe(other).unwrap().name, "shop-2");
    assert!(rig.broker.rename(other, "shop").is_err());
}

#[test]
fn a_message_waits_while_anything_else_could_take_its_keys() {
    let mut rig = Rig::new();
    rig.queue_prompt();
    let screen = READY.screen;
    for screen in [
        Screen { shows_dialog: true, ..screen },
        Screen { in_shell_mode: true, ..screen },
        Screen { draft: Draft::InTheWay, ..screen },
    ] {
        assert!(!rig.types_into(PaneView { screen, ..READY }), "{screen:?}");
    }
    assert!(!rig.types_into(PaneView { agent_reads_keys: false, ..READY }));
    rig.terminal_says(Activity::Blocked);
    assert!(!rig.types_into(READY));
    rig.terminal_says(Activity::Resting);
    assert!(rig.types_into(READY));
}

#[test]
fn a_message_counts_as_work_until_it_is_clear_that_it_began_no_turn() {
    let mut rig = Rig::new();
    rig.queue_prompt();
    assert!(rig.types_into(READY));
    rig.wait_seconds(9);
    assert_eq!(rig.state(), SessionState::Working);
    rig.wait_seconds(1);
    assert_eq!(rig.state(), SessionState::Idle);
}

#[test]
fn a_command_without_a_ticket_is_suspect_only_while_a_confined_call_of_the_turn_is_open() {
    let mut rig = Rig::new();
    let pane = rig.pane;
    let hear = |rig: &mut Rig, kind| rig.input(|broker, now| broker.heard(pane, AgentKind::Gemini, &event(kind), now));
    let allow = |rig: &mut Rig, id: RequestId, command: &str, side| {
        let confinement = Confinement { side, obstacle: None, always_needs_ticket: false, walls: Walls::default() };
        let allowed =
            Arc::new(Verdict { confinement: Some(confinement), ..Verdict::clone(&verdict(call::Action::Allow)) });
        let (requester, call) = (rig.requester(id as u64), Arc::new(Call::shell(command, "/shop")));
        let outcome = Outcome::new(Decision::Approved, Responder::Rule, "");
        rig.input(|broker, _| broker.classified(id, &requester, call, allowed, Some(outcome)));
    };
    hear(&mut rig, HookKind::Prompted { text: "Build it".into(), is_task_news: false });
    allow(&mut rig, 1, "git push", Side::Outside);
    assert!(!rig.broker.may_have_lost_ticket(pane, "make "));
    allow(&mut rig, 2, "make", Side::Inside);
    assert!(rig.broker.may_have_lost_ticket(pane, "make "));
    assert!(!rig.broker.may_have_lost_ticket(pane, "git push"));
    hear(&mut rig, HookKind::stopped(String::new()));
    assert!(!rig.broker.may_have_lost_ticket(pane, "make "));
}
