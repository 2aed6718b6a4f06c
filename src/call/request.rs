//! A call that waits for a person, the answer that they give, and how it ended.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    Action, AgentKind, Call, Class, Guest, Operation, RequestName, Side, Stamp, Suggestion, UndoForecast, Verdict,
};
use crate::text::Named;

/// The id of the call's row in the audit.
pub type RequestId = i64;

/// The answers to an agent's own questions: each question's text, with the reply to it.
pub type Choices = BTreeMap<String, String>;
/// Among the choices that approve a plan, this one names the mode that the session goes on in.
pub const MODE_AFTER_PLAN: &str = "mode";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
#[derive(strum::Display, strum::EnumString, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[strum(parse_err_ty = String, parse_err_fn = Self::unknown)]
pub enum Decision {
    Approved,
    Denied,
    Skipped,
    Timeout,
    Cancelled,
}

/// Who decided.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
#[derive(strum::Display, strum::EnumString, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[strum(parse_err_ty = String, parse_err_fn = Self::unknown)]
pub enum Responder {
    /// The call was shown to be a harmless read.
    Analyser,
    Rule,
    Grant,
    /// Left to the agent's own permissions. Its stored name is the same for every agent.
    #[serde(rename = "claude")]
    #[strum(serialize = "claude")]
    Agent,
    Waiver,
    Judge,
    /// A time-out, a cancellation or a fault.
    System,
    Overlay,
    Cli,
    Telegram,
    Http,
    /// A person, in the agent's own dialog.
    Dialog,
}

impl Responder {
    pub fn is_person(self) -> bool {
        matches!(self, Self::Overlay | Self::Cli | Self::Telegram | Self::Http | Self::Dialog)
    }
}

/// How a call reached the gate.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
#[derive(strum::Display, strum::EnumString, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[strum(parse_err_ty = String, parse_err_fn = Self::unknown)]
pub enum Origin {
    /// From an agent's session.
    Interactive,
    #[serde(rename = "API")]
    #[strum(serialize = "API")]
    Api,
    /// From `cube run`.
    Batch,
}

/// The local model's opinion. It informs the person, and decides nothing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Guess {
    pub classification: Class,
    pub confidence: f32,
    pub sure: bool,
    pub model: String,
    pub milliseconds: f32,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub id: RequestId,
    /// What it is called, if it is another host's.
    #[serde(default)]
    pub remote: Option<RequestName>,
    /// The session's name.
    pub session: String,
    /// `None` if a program asks.
    #[serde(default)]
    pub agent: Option<AgentKind>,
    /// The root of the session's project.
    #[serde(with = "crate::text::path")]
    pub project: PathBuf,
    pub call: Arc<Call>,
    pub verdict: Arc<Verdict>,
    /// The agent raised this in a dialog of its own, where it can also be answered.
    pub dialog: bool,
    pub asked_at: Timestamp,
    pub deadline: Option<Timestamp>,
    pub guess: Option<Guess>,
    /// What a DELETE would remove: "412 files, 38 MB; 3 are not in git".
    pub removal: Option<String>,
    /// `None` for a call that undo does not follow.
    pub undo: Option<UndoForecast>,
    /// What the judge is doing, or why it left this to a person.
    pub judge_note: Option<String>,
}

impl Request {
    pub fn name(&self) -> RequestName {
        self.remote.clone().unwrap_or(RequestName { host: None, id: self.id })
    }

    pub fn stamp(&self) -> Stamp {
        Stamp { asked_at: self.asked_at, is_confined: self.verdict.is_confined() }
    }

    /// One of the agent's own questions, which takes a choice rather than a yes.
    pub fn is_question(&self) -> bool {
        self.dialog && self.call.operation() == Operation::Question
    }

    /// What a person should know of undo before they answer.
    pub fn undo_remark(&self) -> Option<String> {
        match self.undo.as_ref()? {
            UndoForecast::Loss(loss) => Some(format!("Cannot be undone: {loss}")),
            UndoForecast::Partial(warning) => Some(format!("Undo: {warning}")),
            UndoForecast::Kept if self.removal.is_some() => Some("Undo can bring back all but build folders".into()),
            UndoForecast::Kept => None,
        }
    }

    /// What a person should know of the walls before they answer.
    pub fn confinement_remark(&self) -> Option<String> {
        if matches!(self.call.operation(), Operation::Connect(_)) {
            return Some("A yes lets this session's confined calls connect there".into());
        }
        if let Some(agent) = self.agent.filter(|agent| agent.may_leave_own_sandbox())
            && self.call.shell_command().is_some()
        {
            return Some(format!("A yes also lets it leave {agent}'s sandbox"));
        }
        let confinement = self.verdict.confinement.as_ref()?;
        Some(match (confinement.side, &confinement.obstacle) {
            (Side::Inside, None) => "Runs confined".into(),
            (Side::Inside, Some(obstacle)) => format!("Runs confined, though it {obstacle}"),
            (Side::Outside, None) => "Runs unconfined".into(),
            (Side::Outside, Some(obstacle)) => format!("Runs unconfined, as it {obstacle}"),
        })
    }

    /// What [`Preview::wider_suggestions`] would allow, for a button.
    pub fn wider_subject(&self) -> &'static str {
        if self.call.shell_command().is_some() { "this host" } else { "this MCP server" }
    }

    /// A dialog's call has its ticket already.
    pub fn can_switch_side(&self) -> bool {
        !self.dialog && self.verdict.confinement.is_some()
    }

    /// Another host's request is for that host's judge.
    pub fn judge_may_approve(&self) -> bool {
        self.remote.is_none() && !self.dialog && !self.verdict.needs_person && self.verdict.class != Class::Delete
    }
}

/// What was worked out about a request so that a person can judge it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Preview {
    /// What an edit would change.
    pub diff: Option<Arc<str>>,
    /// Patterns that would let similar calls through.
    pub suggestions: Vec<Suggestion>,
    /// The same, with a whole host or MCP server in place of single calls. Empty if there is neither.
    pub wider_suggestions: Vec<Suggestion>,
    /// The kind of subagent that asks, if one does.
    pub subagent: Option<String>,
}

/// The overlay, Telegram, the command line, HTTP and the judge all give one of these to the one queue.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    pub approve: bool,
    pub responder: Responder,
    /// Recorded, and with a denial passed to the agent.
    pub reason: Option<String>,
    pub choices: Choices,
    /// Set by this host for an answer that has come over a link.
    #[serde(skip)]
    pub guest: Option<Guest>,
}

impl Answer {
    pub fn new(approve: bool, responder: Responder, reason: Option<String>) -> Self {
        let reason = reason.filter(|reason| !reason.trim().is_empty());
        Self { approve, responder, reason, choices: BTreeMap::new(), guest: None }
    }
}

/// How a call ended, as committed to the audit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub decision: Decision,
    pub responder: Responder,
    pub reason: String,
    /// The machine at which it was answered, if that is not this one.
    #[serde(default)]
    pub from: Option<String>,
}

impl Outcome {
    pub fn new(decision: Decision, responder: Responder, reason: impl Into<String>) -> Self {
        Self { decision, responder, reason: reason.into(), from: None }
    }

    /// Whether the call needed a person, and the agent's own dialog is to ask them.
    pub fn hands_back(&self, verdict: &Verdict) -> bool {
        verdict.action == Action::Ask && self.decision == Decision::Skipped
    }

    /// What the agent, or the caller of `cube run`, reads about a call that did not run.
    pub fn refusal(&self) -> String {
        let reason = &self.reason;
        if self.decision == Decision::Timeout {
            "Nobody answered cube's request in time, so this call did not run.".into()
        } else if reason.is_empty() {
            "The user denied this call in cube. Do not retry it, or reach the same end another way.".into()
        } else if self.responder.is_person() {
            format!("The user denied this call in cube: {reason}")
        } else {
            format!("cube blocked this call: {reason}")
        }
    }

    /// Whether cube has not stopped the call.
    pub fn may_run(&self) -> bool {
        matches!(self.decision, Decision::Approved | Decision::Skipped)
    }

    /// Whether cube itself lets the call run.
    pub fn allows(&self) -> bool {
        let is_waived = self.decision == Decision::Skipped && self.responder == Responder::Waiver;
        self.decision == Decision::Approved || is_waived
    }
}

/// A request that has left the queue. Its caller hears the outcome only once that is in the audit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Settlement {
    pub request: Request,
    pub outcome: Outcome,
    pub choices: Choices,
    /// From the call's arrival to its outcome.
    pub took: Duration,
}
