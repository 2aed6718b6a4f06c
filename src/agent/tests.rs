//! Tries [`Hooks`] on calls recorded from three agents that cube does not gate, to show that it assumes nothing of
//! Claude Code's. The decoders here know only a shell call.

use std::sync::Arc;

use anyhow::{Result, bail};
use serde_json::Value;

use super::*;
use crate::broker::{Broker, Location, Now, Place, Session};
use crate::call::{Action, Call, Decision, Operation, Outcome, Responder};
use crate::config::Config;
use crate::project::Project;
use crate::protocol::{HookCall, HookEvent, HookKind, HookReply, OwnPrompts};
use crate::release::Released;
use crate::release::tests::Exit;
use crate::rulebook::{Rulebook, on_large_stack};

/// An agent, by its abilities and by where its payloads keep each thing.
struct Trial {
    abilities: Abilities,
    conversation: &'static str,
    command: &'static str,
    call_id: &'static str,
    recorded_call: &'static [u8],
}

const CODEX: Trial = Trial {
    abilities: Abilities { has_call_ids: true, has_own_prompts: true },
    conversation: "/session_id",
    command: "/tool_input/command",
    call_id: "/tool_use_id",
    recorded_call: include_bytes!("../../tests/fixtures/agents/codex.call.json"),
};

const GEMINI: Trial = Trial {
    abilities: Abilities { has_call_ids: false, has_own_prompts: false },
    recorded_call: include_bytes!("../../tests/fixtures/agents/gemini.call.json"),
    ..CODEX
};

const OPENCODE: Trial = Trial {
    abilities: Abilities { has_call_ids: true, has_own_prompts: false },
    conversation: "/input/sessionID",
    command: "/output/args/command",
    call_id: "/input/callID",
    recorded_call: include_bytes!("../../tests/fixtures/agents/opencode.call.json"),
};

impl Hooks for Trial {
    fn add_notice(&self, reply: HookReply, _: Occasion, _: &str) -> HookReply {
        reply
    }

    fn abilities(&self) -> Abilities {
        self.abilities
    }

    fn decode(&self, payload: &[u8]) -> Result<Option<HookEvent>> {
        let payload: Value = serde_json::from_slice(payload)?;
        let text = |pointer| payload.pointer(pointer).and_then(Value::as_str);
        let (Some(conversation), Some(command)) = (text(self.conversation), text(self.command)) else {
            return Ok(None);
        };
        let call = Call::shell(command, "/home/user/project");
        let call = HookCall {
            id: text(self.call_id).map(str::to_owned),
            fingerprint: fingerprint(conversation, None, &call),
            own_prompts: OwnPrompts::Available,
            call: Arc::new(call),
        };
        let has_ended = payload.get("tool_response").is_some();
        let kind = if has_ended { HookKind::CallEnded { call, succeeded: true } } else { HookKind::Call(call) };
        Ok(Some(HookEvent::new(kind, conversation, "/home/user/project")))
    }

    fn decode_usage(&self, _: &[u8]) -> Result<Usage> {
        bail!("it reports no cost through a hook")
    }

    fn is_call(&self, _: &[u8]) -> bool {
        true
    }

    /// All three let a call run when the hook says nothing, and stop it on exit code 2.
    fn encode(&self, awaited: Awaited, released: &Released) -> HookReply {
        if released.outcome().allows() { HookReply::default() } else { self.refuse(awaited, &released.refusal()) }
    }

    fn refuse(&self, _: Awaited, cause: &str) -> HookReply {
        HookReply { code: 2, output: cause.into() }
    }
}

fn call_in(event: &HookEvent) -> &HookCall {
    match &event.kind {
        HookKind::Call(call) | HookKind::CallEnded { call, .. } => call,
        other => panic!("{other:?} is about no call"),
    }
}

#[test]
fn each_agents_call_is_the_same_operation_and_is_answered_in_its_own_way() {
    let exit = Exit::new();
    let denied = exit.at_once(Outcome::new(Decision::Denied, Responder::Overlay, "not now")).unwrap();
    for agent in [CODEX, GEMINI, OPENCODE] {
        let event = read_event(&agent, agent.recorded_call).unwrap().unwrap();
        let call = call_in(&event);
        assert_eq!(call.call.operation(), Operation::Shell { command: "touch made-it", leaves_sandbox: false });
        assert!(call.id.is_some());
        assert_eq!(agent.encode(Awaited::Call, &denied).output, "The user denied this call in cube: not now");
    }
}

#[test]
fn a_call_without_an_id_is_still_matched_to_its_end() {
    let ended = include_bytes!("../../tests/fixtures/agents/gemini.call-ended.json");
    let [start, end] = [GEMINI.recorded_call, ended].map(|payload| read_event(&GEMINI, payload).unwrap().unwrap());
    assert!(matches!(end.kind, HookKind::CallEnded { .. }));
    assert!(call_in(&start).id.is_some());
    assert_eq!(call_in(&start).id, call_in(&end).id);
}

#[test]
fn a_pass_becomes_a_question_for_an_agent_without_prompts_of_its_own() {
    let home = tempfile::tempdir().unwrap();
    let rulebook = Rulebook::new(Paths::under(home.path()), None, rules());
    let mut broker = Broker::default();
    let session = Session::new("one".into(), Location::default());
    let pane = broker.add("shop", "key".into(), Place::Outside, session, Now::default());

    let judge = |agent: &Trial| {
        let mut event = read_event(agent, agent.recorded_call).unwrap().unwrap();
        event.mode = Some(crate::call::PermissionMode::Bypass);
        let call = call_in(&event);
        let requester = broker.requester(pane, &event, call, Project::default()).unwrap();
        let verdict = on_large_stack(|| rulebook.decide(&call.call, &requester.caller, &Config::default()));
        (verdict.action, requester.outcome_if_asked.unwrap().decision)
    };
    assert_eq!(judge(&CODEX), (Action::Pass, Decision::Skipped));
    assert_eq!(judge(&OPENCODE), (Action::Ask, Decision::Denied));
}
