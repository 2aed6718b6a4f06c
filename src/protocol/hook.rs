//! What a hook tells cube, once the agent's own format has been decoded, and what the shim is told in return.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::call::{Call, PermissionMode};

#[derive(Debug, Clone, PartialEq)]
pub struct HookEvent {
    pub kind: HookKind,
    /// The agent's id for the conversation. It is empty until one has begun.
    pub conversation: String,
    pub transcript: Option<PathBuf>,
    pub cwd: PathBuf,
    pub mode: Option<PermissionMode>,
    /// What this event settles about the mode that an approved plan leads to.
    pub mode_after_plan: Option<PermissionMode>,
    pub subagent: Option<Subagent>,
}

impl HookEvent {
    /// An event of the main agent that says nothing of its mode or transcript.
    pub fn new(kind: HookKind, conversation: impl Into<String>, cwd: impl Into<PathBuf>) -> Self {
        Self {
            kind,
            conversation: conversation.into(),
            transcript: None,
            cwd: cwd.into(),
            mode: None,
            mode_after_plan: None,
            subagent: None,
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum HookKind {
    SessionStarted,
    SessionEnded {
        /// Only the conversation was cleared, and the same process begins another.
        process_goes_on: bool,
    },
    Prompted {
        text: String,
        /// The agent is being told that a background task has ended. Nobody typed this.
        is_task_news: bool,
    },
    /// The agent wants to run a call, and waits for cube's reply.
    Call(HookCall),
    /// The agent asks about a call in a dialog of its own, which cube may answer too.
    Dialog(HookCall),
    CallEnded {
        call: HookCall,
        /// `None` if the agent does not say.
        succeeded: Option<bool>,
    },
    /// Calls that were made together are over. No other event tells of one that the agent refused to run.
    BatchEnded(Vec<BatchedCall>),
    Stopped {
        last_message: String,
        /// The subagents and the like whose end will bring another turn.
        background_tasks: usize,
        /// Commands such as a dev server, which may never end.
        background_shells: usize,
    },
    Failed {
        error: String,
        last_message: String,
    },
    Interrupted {
        /// The user chose "No" in one of the agent's dialogs.
        refused_dialog: bool,
    },
}

impl HookKind {
    /// A turn has ended, and has left nothing running that the agent knows of.
    pub fn stopped(last_message: String) -> Self {
        Self::Stopped { last_message, background_tasks: 0, background_shells: 0 }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct HookCall {
    pub call: Arc<Call>,
    /// What the agent's later events name the call by.
    pub id: Option<String>,
    /// The same for a call and for a dialog about it, which carries no id.
    pub fingerprint: Fingerprint,
    pub own_prompts: OwnPrompts,
    pub answered_by: AnsweredBy,
}

/// Which approval of a call also answers the agent's second question about it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AnsweredBy {
    /// This is the first question, or one that only a person's approval of a moment ago answers.
    NothingEarlier,
    Person,
    /// A person's, or that of their own rule or grant. Not a pack's, which counts on the agent's sandbox to stay.
    User,
    Anyone,
}

/// A hash of a call's conversation, subagent, tool and input.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint(pub u64);

/// Whether the agent's own permissions stand behind a call.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OwnPrompts {
    /// They do, and the agent will put the call to its user if cube tells it to.
    Available,
    /// They do, but in a mode that cube does not know, and so cannot count on to ask.
    UnknownMode,
    /// The agent cannot be told to ask, and its mode is the one that it was launched in.
    None,
}

#[derive(Debug, Clone, PartialEq)]
pub struct BatchedCall {
    pub id: String,
    /// The agent was told that a permission rule, its mode or another hook refused the call.
    pub was_refused: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Subagent {
    pub kind: String,
    pub transcript: Option<PathBuf>,
}

/// What the shim does: exit with `code`, having written `output` to standard output, or to standard error if not 0.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct HookReply {
    pub code: u8,
    pub output: String,
}
