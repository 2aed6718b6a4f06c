//! The handlers that ask, wait and answer.
//!
//! Doc comments on them and on their bodies are part of the OpenAPI description.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use serde::{Deserialize, Deserializer, de};
use tokio::sync::broadcast::Receiver;
use tokio::time::{Instant, sleep_until};
use utoipa::{IntoParams, ToSchema};

use super::bodies::{Classified, Permission, one_of};
use super::listener::HttpState;
use super::refusal::{Problem, Refusal};
use crate::audit::Row;
use crate::call::{Answer, Call, Caller, Origin, RequestId, Responder};
use crate::project::Project;
use crate::protocol::ServerEvent;

/// More than a person can work through: a program that goes on asking is told to wait.
const MAX_WAITING: usize = 100;
const FULL_QUEUE_RETRY_SECONDS: u32 = 10;
const MAX_WAIT_SECONDS: u32 = 3600;
const MAX_NAME_CHARACTERS: usize = 64;
const MAX_PATH_BYTES: usize = 4096;

type Reply<T> = Result<Json<T>, Refusal>;

#[derive(Deserialize, ToSchema)]
pub struct Question {
    /// Shell text.
    #[schema(min_length = 1, example = "rm -r build")]
    command: String,
    /// The folder in which it would run. Home by default.
    #[schema(value_type = Option<String>, pattern = "^/", max_length = 4096, example = "/srv/app")]
    cwd: Option<PathBuf>,
    /// Who asks, for the overlay and the audit. `http` by default.
    #[schema(min_length = 1, max_length = 64, example = "deploy")]
    session: Option<String>,
}

impl Question {
    fn call(&self, state: &HttpState) -> Result<Call, Refusal> {
        let cwd = self.cwd.as_ref().unwrap_or(&state.server.api.paths().home);
        if self.command.is_empty() {
            return Err(Refusal::invalid("`command` is empty"));
        }
        if !cwd.is_absolute() || cwd.as_os_str().len() > MAX_PATH_BYTES {
            return Err(Refusal::invalid(format!("`cwd` must be an absolute path of at most {MAX_PATH_BYTES} bytes")));
        }
        let name_length = self.session().chars().count();
        if !(1..=MAX_NAME_CHARACTERS).contains(&name_length) {
            return Err(Refusal::invalid(format!("`session` must have 1 to {MAX_NAME_CHARACTERS} characters")));
        }
        Ok(Call::shell(&self.command, cwd))
    }

    fn session(&self) -> &str {
        self.session.as_deref().unwrap_or("http")
    }
}

#[derive(Deserialize, ToSchema)]
pub struct Response {
    #[serde(deserialize_with = "whole_number")]
    request_id: i64,
    #[schema(schema_with = decisions)]
    decision: String,
    /// Recorded, and with a denial passed to the agent.
    reasoning: Option<String>,
    /// For Claude Code's `AskUserQuestion`: the text of each question, with the reply to it.
    #[serde(default)]
    choices: BTreeMap<String, String>,
}

/// In JSON Schema `7.0` is an integer too, and some languages write it so.
fn whole_number<'de, D: Deserializer<'de>>(deserializer: D) -> Result<i64, D::Error> {
    let number = serde_json::Number::deserialize(deserializer)?;
    if let Some(integer) = number.as_i64() {
        return Ok(integer);
    }
    match number.as_f64() {
        Some(float) if float.fract() == 0.0 => Ok(float as i64),
        _ => Err(de::Error::custom("it must be a whole number")),
    }
}

fn decisions() -> utoipa::openapi::Object {
    one_of(["approved", "denied"])
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct WaitQuery {
    /// How many seconds to wait for a decision, up to 3600. It is still `pending` if none comes.
    #[serde(default)]
    #[param(maximum = 3600)]
    wait: u32,
}

/// Say what the gate would make of a command
///
/// Nobody is asked, and nothing is recorded.
#[utoipa::path(post, path = "/api/hooks/classify", request_body = Question,
    responses((status = OK, description = "The verdict.", body = Classified)))]
pub async fn classify(State(state): State<Arc<HttpState>>, Json(question): Json<Question>) -> Reply<Classified> {
    let decide = move |state: &HttpState| {
        let call = question.call(state)?;
        let caller = Caller { project: Project::of(&call.cwd), ..Caller::default() };
        let verdict = state.server.rulebook.decide(&call, &caller, &state.server.api.config());
        Ok(Json(Classified::from(&verdict)))
    };
    state.blocking(decide).await
}

/// Put a command through the gate
///
/// It is recorded in the audit and, unless a rule decides it, joins the queue. cube does not run it.
#[utoipa::path(post, path = "/api/hooks/permission-request", request_body = Question,
    responses((status = OK, description = "Decided already, or `pending`.", body = Permission)))]
pub async fn request(State(state): State<Arc<HttpState>>, Json(question): Json<Question>) -> Reply<Permission> {
    let submit = move |state: &HttpState| {
        let call = question.call(state)?;
        let session = question.session();
        if state.server.api.status().pending >= MAX_WAITING {
            let why = format!("{MAX_WAITING} requests are waiting already");
            return Err(Refusal::retry_after(FULL_QUEUE_RETRY_SECONDS, why));
        }
        let submitted = state.server.api.submit(call.clone(), session)?;
        Ok(Json(Permission::of_submitted(&submitted, session, &call, state.address)))
    };
    state.blocking(submit).await
}

/// Answer a request, of any session
#[utoipa::path(post, path = "/api/hooks/permission-response", request_body = Response,
    security(("signature" = [], "timestamp" = [])),
    responses((status = OK, description = "The answer is in the audit.", body = Permission),
        (status = NOT_FOUND, description = "There is no such request.", body = Problem),
        (status = CONFLICT, description = "It no longer waits, or the signature was used before.", body = Problem)))]
pub async fn respond(State(state): State<Arc<HttpState>>, Json(response): Json<Response>) -> Reply<Permission> {
    let Response { request_id: id, decision, reasoning, choices } = response;
    let approve = match decision.to_ascii_lowercase().as_str() {
        "approved" | "approve" => true,
        "denied" | "deny" => false,
        _ => return Err(Refusal::invalid("`decision` must be `approved` or `denied`")),
    };
    let answer = Answer { choices, ..Answer::new(approve, Responder::Http, reasoning) };
    let give_answer = move |state: &HttpState| {
        let attempt = state.server.api.answer(id, answer);
        reply_to_attempt(state, id, attempt)
    };
    state.blocking(give_answer).await
}

/// List the waiting requests of every session, oldest first
#[utoipa::path(get, path = "/api/hooks/pending-permissions",
    responses((status = OK, description = "The queue.", body = Vec<Permission>)))]
pub async fn pending(State(state): State<Arc<HttpState>>) -> Reply<Vec<Permission>> {
    let list = |state: &HttpState| {
        let requests = state.server.api.pending();
        let permissions = requests.iter().map(|request| Permission::of_waiting(request, state.address));
        Ok(Json(permissions.collect()))
    };
    state.blocking(list).await
}

/// Show a request, or wait for its decision
#[utoipa::path(get, path = "/api/hooks/permission/{id}",
    params(("id" = i64, Path, description = "The `request_id`."), WaitQuery),
    responses((status = OK, description = "How it stands.", body = Permission),
        (status = NOT_FOUND, description = "There is no such request.", body = Problem)))]
pub async fn show(
    State(state): State<Arc<HttpState>>,
    Path(id): Path<RequestId>,
    Query(WaitQuery { wait }): Query<WaitQuery>,
) -> Reply<Permission> {
    if wait > MAX_WAIT_SECONDS {
        return Err(Refusal::invalid(format!("`wait` is at most {MAX_WAIT_SECONDS}")));
    }
    let until = Instant::now() + Duration::from_secs(wait.into());
    // It subscribes before the first look, so that no decision falls between the two.
    let mut events = state.feed.subscribe();
    loop {
        let permission = state.blocking(move |state| look_up(state, id)).await?;
        if !permission.is_pending() || Instant::now() >= until {
            return Ok(Json(permission));
        }
        tokio::select! {
            () = wait_until_closed(&mut events, id) => {}
            () = sleep_until(until) => {}
            () = state.clone().stopped() => return Ok(Json(permission)),
        }
    }
}

/// Withdraw a request that was made over HTTP
#[utoipa::path(delete, path = "/api/hooks/permission/{id}",
    params(("id" = i64, Path, description = "The `request_id`.")),
    responses((status = OK, description = "It is cancelled.", body = Permission),
        (status = NOT_FOUND, description = "There is no such request.", body = Problem),
        (status = CONFLICT, description = "It no longer waits.", body = Problem)))]
pub async fn withdraw(State(state): State<Arc<HttpState>>, Path(id): Path<RequestId>) -> Reply<Permission> {
    let cancel = move |state: &HttpState| {
        // Ending another's request is an answer, which the token may not give.
        if audit_row(state, id)?.origin != Origin::Api {
            return Err(Refusal::new(StatusCode::FORBIDDEN, format!("request {id} was not made over this API")));
        }
        let attempt = state.server.api.cancel(id, "withdrawn over HTTP");
        reply_to_attempt(state, id, attempt)
    };
    state.blocking(cancel).await
}

/// Also returns if events were missed, as the request may have closed among them.
async fn wait_until_closed(events: &mut Receiver<Arc<ServerEvent>>, id: RequestId) {
    while let Ok(event) = events.recv().await {
        if matches!(&*event, ServerEvent::Closed { request, .. } if request.id == id) {
            return;
        }
    }
}

/// The reply to an attempt to end a request.
fn reply_to_attempt(state: &HttpState, id: RequestId, attempt: anyhow::Result<()>) -> Reply<Permission> {
    let permission = look_up(state, id)?;
    let Err(error) = attempt else { return Ok(Json(permission)) };
    // The queue is asked and not the audit, whose row is still pending while an earlier answer is being committed.
    let still_waits = state.server.api.pending().iter().any(|request| request.id == id);
    let status = if still_waits { StatusCode::UNPROCESSABLE_ENTITY } else { StatusCode::CONFLICT };
    Err(Refusal::new(status, format!("{error:#}")))
}

fn look_up(state: &HttpState, id: RequestId) -> Result<Permission, Refusal> {
    let pending = state.server.api.pending();
    if let Some(request) = pending.iter().find(|request| request.id == id) {
        return Ok(Permission::of_waiting(request, state.address));
    }
    let row = audit_row(state, id)?;
    Ok(Permission::of_row(row, state.address))
}

fn audit_row(state: &HttpState, id: RequestId) -> Result<Row, Refusal> {
    let row = state.server.audit.get(id)?;
    row.ok_or_else(|| Refusal::new(StatusCode::NOT_FOUND, format!("there is no request {id}")))
}
