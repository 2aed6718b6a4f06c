//! Decodes what an agent's hooks send, and encodes cube's replies.

use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, LazyLock};

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::call::{Call, Decision, PermissionMode, Usage};
use crate::protocol::{AnsweredBy, Fingerprint, HookCall, HookEvent, HookKind, HookReply, OwnPrompts, wire};
use crate::release::Released;

/// How agents differ. [`read_event`] makes up for what one lacks.
#[derive(Debug, Clone, Copy)]
pub struct Abilities {
    /// The event at a call's end names it by an id from its start.
    pub has_call_ids: bool,
    /// It can be told to ask its user about a call, and says in which mode it is.
    pub has_own_prompts: bool,
    /// It reports its spending as it works. Otherwise that is read from its transcript after each turn.
    pub has_status_line: bool,
    /// When it can be given a notice in the middle of a turn.
    pub next_notice: Occasion,
}

impl Abilities {
    /// Of an agent whose hooks can only stop a call.
    pub(super) const FEW: Self =
        Self { has_call_ids: true, has_own_prompts: false, has_status_line: false, next_notice: Occasion::CallEnd };
}

/// What a hook waits to have answered.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Awaited {
    Call,
    /// One of the agent's own dialogs. A plan that is approved in it leads to this mode.
    Dialog {
        mode_after_plan: PermissionMode,
    },
}

/// The events whose reply can carry a notice.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Occasion {
    Prompt,
    Call,
    CallEnd,
}

pub trait Hooks {
    fn abilities(&self) -> Abilities;

    /// `None` for an event that cube has no use for. Call it through [`read_event`].
    fn decode(&self, payload: &[u8]) -> Result<Option<HookEvent>>;

    /// What the agent gives its status line.
    fn decode_usage(&self, _payload: &[u8]) -> Result<Usage> {
        bail!("this agent has no status line")
    }

    fn encode(&self, awaited: Awaited, released: &Released) -> HookReply;

    /// Stops a call that cube could not judge or record.
    fn refuse(&self, _awaited: Awaited, cause: &str) -> HookReply {
        block(format!("cube blocked this call: {cause}. Unless that says what to change, stop and tell the user."))
    }

    /// Adds a text for the model to read to the reply to an event, and leaves the reply's decision as it is.
    fn add_notice(&self, reply: HookReply, occasion: Occasion, notice: &str) -> HookReply;
}

/// Decodes a payload, and fills in what the agent's abilities leave out.
pub fn read_event(agent: &dyn Hooks, payload: &[u8]) -> Result<Option<HookEvent>> {
    let Some(mut event) = agent.decode(payload)? else { return Ok(None) };
    if let HookKind::Call(call) | HookKind::Dialog(call) | HookKind::CallEnded { call, .. } = &mut event.kind {
        let abilities = agent.abilities();
        if !abilities.has_call_ids {
            call.id = Some(format!("{:016x}", call.fingerprint.0));
        }
        if !abilities.has_own_prompts {
            call.own_prompts = OwnPrompts::None;
        }
    }
    Ok(Some(event))
}

/// Its key is random, so that an agent cannot make up two calls that pass for each other.
pub fn fingerprint(conversation: &str, subagent: Option<&str>, call: &Call) -> Fingerprint {
    static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    Fingerprint(HASHER.hash_one((conversation, subagent, &call.tool, &call.input)))
}

/// A call that is asked about for the first time. [`read_event`] completes it.
pub(super) fn hook_call(call: Call, id: Option<&str>, conversation: &str, subagent: Option<&str>) -> HookCall {
    HookCall {
        id: id.map(str::to_owned),
        fingerprint: fingerprint(conversation, subagent, &call),
        own_prompts: OwnPrompts::Available,
        answered_by: AnsweredBy::NothingEarlier,
        call: Arc::new(call),
    }
}

/// Stops a call by the exit code. A denial in JSON would be lost if the user's shell printed something before it.
pub(super) fn block(message: String) -> HookReply {
    HookReply { code: wire::BLOCK, output: message }
}

/// Says nothing to a call that may run, and blocks any other.
pub(super) fn pass_or_block(released: &Released) -> HookReply {
    let outcome = released.outcome();
    if outcome.may_run() && !outcome.hands_back(released.verdict()) {
        HookReply::default()
    } else if outcome.decision == Decision::Timeout {
        block(format!("{} Stop, and wait for the user.", released.refusal()))
    } else {
        block(released.refusal())
    }
}

/// Adds a text for the model in the form that Claude Code began, and that others have taken up.
pub(super) fn with_context(reply: HookReply, event: &str, text: &str) -> HookReply {
    let mut output: Value = serde_json::from_str(&reply.output).unwrap_or_default();
    output["hookSpecificOutput"]["hookEventName"] = event.into();
    output["hookSpecificOutput"]["additionalContext"] = text.into();
    HookReply { output: output.to_string(), ..reply }
}
