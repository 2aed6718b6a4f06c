//! The JSON that the API replies with. The comments here are part of its OpenAPI description.

use std::collections::BTreeMap;
use std::net::SocketAddr;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;
use utoipa::openapi::{Object, ObjectBuilder, Type};

use crate::audit::Row;
use crate::call::{Action, Call, Class, Decision, Outcome, Request, RequestId, Responder, Verdict};
use crate::protocol::{GateMode, ServerEvent, Status};
use crate::release::Released;
use crate::services::api::Submitted;
use crate::shell::redact::{Remarks, Withheld, mask_call};
use crate::text::Named;
use crate::text::mask::mask;

const PENDING: &str = "pending";

/// What the gate would make of a command.
#[derive(Serialize, ToSchema)]
pub struct Classified {
    #[schema(schema_with = classes)]
    classification: Class,
    /// How sure the analyser is of the class, from 0 to 1.
    confidence: f32,
    /// False only if the command may run unasked. One that is denied outright has true.
    requires_confirmation: bool,
    #[schema(schema_with = actions)]
    verdict: Action,
    reasoning: String,
}

impl From<&Verdict> for Classified {
    fn from(verdict: &Verdict) -> Self {
        Self {
            classification: verdict.class,
            confidence: verdict.confidence,
            requires_confirmation: verdict.action != Action::Allow,
            verdict: verdict.action,
            reasoning: mask(&verdict.reason).into(),
        }
    }
}

/// A call that was put through the gate.
#[derive(Serialize, ToSchema)]
pub struct ClassificationEvent {
    request_id: i64,
    session: String,
    tool: String,
    command: String,
    #[serde(flatten)]
    classified: Classified,
    #[schema(schema_with = statuses)]
    status: &'static str,
}

impl ClassificationEvent {
    pub fn new(id: RequestId, session: &str, call: &Call, verdict: &Verdict, outcome: Option<&Outcome>) -> Self {
        let mut classified = Classified::from(verdict);
        classified.reasoning = Remarks::about(&Withheld::from(call)).text(&verdict.reason);
        Self {
            request_id: id,
            session: session.to_owned(),
            tool: call.tool.clone(),
            command: shown(call, outcome).summary(),
            classified,
            status: status_of(outcome),
        }
    }
}

#[derive(Serialize, ToSchema)]
pub struct Classification {
    #[serde(rename = "type")]
    #[schema(schema_with = classes)]
    class: Class,
    /// How sure the analyser is of the class, from 0 to 1.
    confidence: f32,
    reasoning: String,
}

impl From<&Verdict> for Classification {
    fn from(verdict: &Verdict) -> Self {
        Self { class: verdict.class, confidence: verdict.confidence, reasoning: mask(&verdict.reason).into() }
    }
}

/// A call, and how it stands.
#[derive(Serialize, ToSchema)]
pub struct Permission {
    request_id: i64,
    session: String,
    tool: String,
    /// The command or, for another tool, its path or address.
    command: String,
    /// The tool's whole input.
    #[schema(value_type = Value)]
    input: Value,
    cwd: String,
    classification: Classification,
    #[schema(schema_with = statuses)]
    status: &'static str,
    /// Run the command only if this is true.
    allowed: bool,
    /// False only once the command may run.
    requires_confirmation: bool,
    /// Who decided: `rule`, `overlay`, `http` and so on.
    #[schema(value_type = Option<String>)]
    responder: Option<Responder>,
    /// The reason given with the decision.
    reason: Option<String>,
    /// The time left. Null once decided, or if it waits for ever.
    ttl_seconds: Option<u64>,
    #[schema(value_type = Option<String>, format = DateTime)]
    auto_deny_at: Option<Timestamp>,
    /// GET it to wait for the decision, or DELETE it to withdraw the request.
    approval_url: String,
}

/// What a [`Permission`] is made from, whether that is a call just put, a waiting request or a row of the audit.
struct Facts<'a> {
    id: RequestId,
    session: &'a str,
    call: &'a Call,
    classification: Classification,
    outcome: Option<&'a Outcome>,
    deadline: Option<Timestamp>,
}

impl Permission {
    fn new(facts: Facts, address: SocketAddr) -> Self {
        let Facts { id, session, call, mut classification, outcome, deadline } = facts;
        let allowed = outcome.is_some_and(Outcome::allows);
        let deadline = if outcome.is_none() { deadline } else { None };
        let remarks = Remarks::about(&Withheld::from(call));
        classification.reasoning = remarks.text(&classification.reasoning);
        let call = shown(call, outcome);
        Self {
            request_id: id,
            session: session.to_owned(),
            tool: call.tool.clone(),
            command: call.summary(),
            input: call.input,
            cwd: call.cwd.display().to_string(),
            classification,
            status: status_of(outcome),
            allowed,
            requires_confirmation: !allowed,
            responder: outcome.map(|outcome| outcome.responder),
            reason: outcome.map(|outcome| remarks.text(&outcome.reason)),
            ttl_seconds: deadline.map(seconds_until),
            auto_deny_at: deadline,
            approval_url: format!("http://{address}/api/hooks/permission/{id}"),
        }
    }

    /// It is allowed only if the call was released.
    pub fn of_submitted(submitted: &Submitted, session: &str, call: &Call, address: SocketAddr) -> Self {
        let Submitted { id, verdict, released, deadline } = submitted;
        let classification = Classification::from(&**verdict);
        let outcome = released.as_ref().map(Released::outcome);
        Self::new(Facts { id: *id, session, call, classification, outcome, deadline: *deadline }, address)
    }

    pub fn of_waiting(request: &Request, address: SocketAddr) -> Self {
        Self::of_request(request, None, address)
    }

    /// `None` for an event that is about no request. The server announces an outcome only once it is released.
    pub fn of_event(event: &ServerEvent, address: SocketAddr) -> Option<Self> {
        match event {
            ServerEvent::Opened(request) | ServerEvent::Changed(request) => Some(Self::of_waiting(request, address)),
            ServerEvent::Closed { request, outcome } => Some(Self::of_request(request, Some(outcome), address)),
            _ => None,
        }
    }

    fn of_request(request: &Request, outcome: Option<&Outcome>, address: SocketAddr) -> Self {
        let Request { id, session, call, verdict, deadline, .. } = request;
        let classification = Classification::from(&**verdict);
        Self::new(Facts { id: *id, session, call, classification, outcome, deadline: *deadline }, address)
    }

    pub fn of_row(row: Row, address: SocketAddr) -> Self {
        let classification = Classification { class: row.class, confidence: row.confidence, reasoning: row.why };
        let outcome = row.outcome.as_ref();
        let facts =
            Facts { id: row.id, session: &row.session, call: &row.call, classification, outcome, deadline: None };
        Self::new(facts, address)
    }

    pub fn is_pending(&self) -> bool {
        self.status == PENDING
    }
}

/// How the server stands.
#[derive(Serialize, ToSchema)]
pub struct Metrics {
    version: String,
    #[schema(value_type = String, format = DateTime)]
    started_at: Timestamp,
    /// Attached terminals.
    clients: usize,
    sessions: usize,
    pending: usize,
    away: bool,
    /// `on`, `waived` or `paused`.
    #[schema(value_type = String)]
    gate: GateMode,
    model: String,
    #[serde(rename = "troubles")]
    problems: Vec<String>,
    /// How many calls have ended in each way since HTTP began to listen.
    #[schema(value_type = BTreeMap<String, u64>)]
    decisions: BTreeMap<Decision, u64>,
}

impl Metrics {
    pub fn new(status: Status, decisions: BTreeMap<Decision, u64>) -> Self {
        let Status { version, started_at, clients, sessions, pending, away, gate, model, problems, .. } = status;
        Self { version, started_at, clients, sessions, pending, away, gate, model, problems, decisions }
    }
}

/// Whoever answers a call may need all of a command, but never what goes into a secret file.
/// Once it is decided, nobody needs any of its secrets.
fn shown(call: &Call, outcome: Option<&Outcome>) -> Call {
    if outcome.is_some() { mask_call(call) } else { Withheld::from(call).call.into_owned() }
}

fn seconds_until(deadline: Timestamp) -> u64 {
    let time_left = deadline.duration_since(Timestamp::now());
    time_left.as_secs_f64().ceil() as u64
}

fn status_of(outcome: Option<&Outcome>) -> &'static str {
    outcome.map_or(PENDING, |outcome| outcome.decision.name())
}

pub fn one_of(names: impl IntoIterator<Item = &'static str>) -> Object {
    ObjectBuilder::new().schema_type(Type::String).enum_values(Some(names)).build()
}

fn classes() -> Object {
    one_of(Class::ALL.iter().map(|class| class.name()))
}

fn actions() -> Object {
    one_of(Action::ALL.iter().map(|action| action.name()))
}

fn statuses() -> Object {
    one_of(Decision::ALL.iter().map(|decision| decision.name()).chain([PENDING]))
}
