//! The server as its own services see it. The judge, Telegram, stop handling and HTTP hold only a [`ServerApi`].

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;

use super::{NewPane, SessionInfo};
use crate::audit::Audit;
use crate::call::{Answer, Call, Outcome, Request, RequestId, Scope, Suggestion, Verdict};
use crate::config::{Config, Paths};
use crate::rulebook::Rulebook;
use crate::text::Named;

/// Methods may block for as long as a database commit, so call them from a thread of your own, never from a listener.
pub trait ServerApi: Send + Sync {
    fn paths(&self) -> &Paths;
    /// The settings as last saved.
    fn config(&self) -> Arc<Config>;
    fn audit(&self) -> &Audit;
    fn rulebook(&self) -> &Rulebook;

    /// The listener hears of the requests that wait, and then every later notice, in order, on the event loop: it must
    /// only hand the notice on. It is dropped once it returns `false`.
    fn subscribe(&self, listener: Box<dyn FnMut(&ServerEvent) -> bool + Send>);
    fn status(&self) -> Status;
    fn sessions(&self) -> Vec<SessionInfo>;
    /// The requests that wait, oldest first.
    fn pending(&self) -> Vec<Request>;

    /// Returns once the answer is in the audit. Fails if the request no longer waits: the first answer wins.
    fn answer(&self, id: RequestId, answer: Answer) -> Result<()>;
    /// The narrowest patterns that would let calls like this request's through.
    fn suggestions(&self, id: RequestId) -> Result<Vec<Suggestion>>;
    /// Approves the request, saves the grants, and settles the waiting requests that they cover.
    fn allow_similar(&self, id: RequestId, patterns: Vec<Suggestion>, scope: Scope, answer: Answer) -> Result<()>;
    fn cancel(&self, id: RequestId, reason: &str) -> Result<()>;
    fn set_judge_note(&self, id: RequestId, note: &str);

    /// Puts another program's call through the gate and into the audit, under a session name of its choosing.
    fn submit(&self, call: Call, session: &str) -> Result<Submitted>;
    /// Takes a hook's payload as the shim would bring it. Dropping the receiver cancels a request that is held.
    fn hook(&self, payload: &[u8]) -> oneshot::Receiver<HookReply>;

    /// Submits text to a session, as `cube send` does. With `as_prompt`, Claude Code can take it for nothing else:
    /// not an answer to a dialog, a `!` command or a slash command.
    fn send(&self, session: &str, text: &str, as_prompt: bool) -> Result<()>;
    /// Opens a pane, and returns its name.
    fn open(&self, pane: NewPane) -> Result<String>;
    fn set_presence(&self, presence: Presence);
    /// Says whether a person can answer through this service, so that questions are worth holding for it.
    fn set_reachable(&self, service: Service, reachable: bool);
    /// Shows a service's trouble on screen, until it is cleared with `None`.
    fn report(&self, service: Service, trouble: Option<String>);
}

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    serde::Serialize,
    serde::Deserialize,
    strum::Display,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Service {
    Judge,
    #[serde(rename = "Telegram")]
    #[strum(serialize = "Telegram")]
    Telegram,
    #[serde(rename = "HTTP")]
    #[strum(serialize = "HTTP")]
    Http,
}

#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    serde::Serialize,
    serde::Deserialize,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[strum(parse_err_ty = String, parse_err_fn = Self::unknown)]
pub enum Presence {
    /// Away when no client is attached, or the keyboard has been idle.
    #[default]
    Auto,
    Away,
    Here,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Status {
    pub version: String,
    pub pid: u32,
    pub started_at: Timestamp,
    pub clients: usize,
    pub sessions: usize,
    pub pending: usize,
    pub presence: Presence,
    pub away: bool,
    /// When the user last touched the keyboard. Known only inside the server.
    #[serde(skip)]
    pub last_input: Option<std::time::Instant>,
    /// "on", "waived" or "paused".
    pub gate: String,
    /// The local model's state, in words.
    pub model: String,
    pub troubles: Vec<String>,
    /// The same by the part that found each, and under `model` why that is unavailable.
    #[serde(default)]
    pub faults: BTreeMap<String, String>,
}

#[derive(Debug, Clone)]
pub struct Submitted {
    pub id: RequestId,
    pub verdict: Arc<Verdict>,
    /// `None` while it waits for a person; [`ServerEvent::Closed`] then tells how it ended.
    pub outcome: Option<Outcome>,
    pub deadline: Option<Timestamp>,
}

/// What the shim does: exit with `code`, having written `output` to standard output, or to standard error if not 0.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct HookReply {
    pub code: u8,
    pub output: String,
}

#[derive(Debug, Clone)]
pub enum ServerEvent {
    /// A call is in the audit. With no outcome it waits, and `Opened` follows.
    Classified {
        id: RequestId,
        session: String,
        call: Arc<Call>,
        verdict: Arc<Verdict>,
        outcome: Option<Outcome>,
    },
    Opened(Request),
    /// It has a new deadline, or gained a guess or a note.
    Changed(Request),
    /// Sent once the outcome is in the audit.
    Closed {
        request: Request,
        outcome: Outcome,
    },
    /// The user left or came back. On leaving, with Telegram reachable, the time of waiting requests starts again.
    Away(bool),
    SessionStarted(SessionInfo),
    SessionEnded(SessionInfo),
    /// The text of a UserPromptSubmit, task notifications included.
    Prompted {
        session: SessionInfo,
        prompt: String,
    },
    TurnEnded {
        session: SessionInfo,
        end: TurnEnd,
    },
    /// The config folder's files, or a token, changed.
    Reconfigured,
}

#[derive(Debug, Clone, PartialEq)]
pub enum TurnEnd {
    Stopped {
        last_message: String,
        background_tasks: usize,
    },
    /// An API error: `rate_limit`, `server_error`, `unknown` and so on.
    Failed {
        error: String,
        last_message: String,
    },
    /// Esc, or "No" in a dialog.
    Interrupted,
    /// A request of this turn ran out of time.
    TimedOut,
}
