//! Decodes what an agent's hooks send, and encodes cube's replies.

use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::call::{Call, PermissionMode, Usage};
use crate::protocol::{Fingerprint, HookEvent, HookKind, HookReply, OwnPrompts};
use crate::release::Released;

/// How agents differ. [`read_event`] makes up for what one lacks.
#[derive(Debug, Clone, Copy)]
pub struct Abilities {
    /// The event at a call's end names it by an id from its start.
    pub has_call_ids: bool,
    /// It asks its user about a call that cube passes on.
    pub has_own_prompts: bool,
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
}

pub trait Hooks {
    fn abilities(&self) -> Abilities;

    /// `None` for an event that cube has no use for. Call it through [`read_event`].
    fn decode(&self, payload: &[u8]) -> Result<Option<HookEvent>>;

    /// What the agent reports of its spending as it works.
    fn decode_usage(&self, payload: &[u8]) -> Result<Usage>;

    /// Whether a payload waits for leave to run a call, even if it cannot be decoded.
    fn is_call(&self, payload: &[u8]) -> bool;

    fn encode(&self, awaited: Awaited, released: &Released) -> HookReply;

    /// Stops a call that cube could not judge or record.
    fn refuse(&self, awaited: Awaited, cause: &str) -> HookReply;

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
