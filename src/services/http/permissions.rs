//! Asking, waiting and answering. The comments here are part of the OpenAPI description.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use serde::{Deserialize, Deserializer, de};
use tokio::time::{Instant, sleep_until};
use utoipa::{IntoParams, ToSchema};

use super::bodies::{Classified, Permission, one_of};
use super::listener::Api;
use super::refusal::{Problem, Refusal};
use crate::call::{Answer, Call, Caller, Origin, RequestId, Responder};
use crate::project::Project;
use crate::protocol::ServerEvent;

/// More than a person can work through: a program that goes on asking is told to wait.
const MAX_WAITING: usize = 100;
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
    fn call(&self, api: &Api) -> Result<Call, Refusal> {
        let cwd = self.cwd.as_ref().unwrap_or(&api.server.paths().home);
        if self.command.is_empty() {
            Err(Refusal::invalid("`command` is empty"))
        } else if !cwd.is_absolute() || cwd.as_os_str().len() > MAX_PATH_BYTES {
            Err(Refusal::invalid(format!("`cwd` must be an absolute path of at most {MAX_PATH_BYTES} bytes")))
        } else if !(1..=MAX_NAME_CHARACTERS).contains(&self.session().chars().count()) {
            Err(Refusal::invalid(format!("`session` must have 1 to {MAX_NAME_CHARACTERS} characters")))
        } else {
            Ok(Call::shell(&self.command, cwd))
        }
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
    let whole = || number.as_f64().filter(|float| float.fract() == 0.0).map(|float| float as i64);
    number.as_i64().or_else(whole).ok_or_else(|| de::Error::custom("it must be a whole number"))
}

fn decisions() -> utoipa::openapi::Object {
    one_of(["approved", "denied"])
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Patience {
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
pub async fn classify(State(api): State<Arc<Api>>, Json(question): Json<Question>) -> Reply<Classified> {
    api.blocking(move |api| {
        let call = question.call(api)?;
        let caller = Caller { project: Project::of(&call.cwd), ..Caller::default() };
        Ok(Json(Classified::from(&api.server.rulebook().decide(&call, &caller, &api.server.config()))))
    })
    .await
}

/// Put a command through the gate
///
/// It is recorded in the audit and, unless a rule decides it, joins the queue. cube does not run it.
#[utoipa::path(post, path = "/api/hooks/permission-request", request_body = Question,
    responses((status = OK, description = "Decided already, or `pending`.", body = Permission)))]
pub async fn request(State(api): State<Arc<Api>>, Json(question): Json<Question>) -> Reply<Permission> {
    api.blocking(move |api| {
        let (call, session) = (&question.call(api)?, question.session());
        if api.server.status().pending >= MAX_WAITING {
            return Err(Refusal::retry_after(10, format!("{MAX_WAITING} requests are waiting already")));
        }
        let submitted = api.server.submit(call.clone(), session)?;
        Ok(Json(Permission::of_submitted(&submitted, session, call, api.address)))
    })
    .await
}

/// Answer a request, of any session
#[utoipa::path(post, path = "/api/hooks/permission-response", request_body = Response,
    security(("signature" = [], "timestamp" = [])),
    responses((status = OK, description = "The answer is in the audit.", body = Permission),
        (status = NOT_FOUND, description = "There is no such request.", body = Problem),
        (status = CONFLICT, description = "It no longer waits, or the signature was used before.", body = Problem)))]
pub async fn respond(State(api): State<Arc<Api>>, Json(response): Json<Response>) -> Reply<Permission> {
    let Response { request_id: id, decision, reasoning, choices } = response;
    let approve = match decision.to_ascii_lowercase().as_str() {
        "approved" | "approve" => true,
        "denied" | "deny" => false,
        _ => return Err(Refusal::invalid("`decision` must be `approved` or `denied`")),
    };
    let answer = Answer { choices, ..Answer::new(approve, Responder::Http, reasoning) };
    api.blocking(move |api| settled(api, id, api.server.answer(id, answer))).await
}

/// List the waiting requests of every session, oldest first
#[utoipa::path(get, path = "/api/hooks/pending-permissions",
    responses((status = OK, description = "The queue.", body = Vec<Permission>)))]
pub async fn pending(State(api): State<Arc<Api>>) -> Reply<Vec<Permission>> {
    api.blocking(|api| {
        Ok(Json(api.server.pending().iter().map(|request| Permission::of_waiting(request, api.address)).collect()))
    })
    .await
}

/// Show a request, or wait for its decision
#[utoipa::path(get, path = "/api/hooks/permission/{id}",
    params(("id" = i64, Path, description = "The `request_id`."), Patience),
    responses((status = OK, description = "How it stands.", body = Permission),
        (status = NOT_FOUND, description = "There is no such request.", body = Problem)))]
pub async fn show(
    State(api): State<Arc<Api>>,
    Path(id): Path<RequestId>,
    Query(Patience { wait }): Query<Patience>,
) -> Reply<Permission> {
    if wait > MAX_WAIT_SECONDS {
        return Err(Refusal::invalid(format!("`wait` is at most {MAX_WAIT_SECONDS}")));
    }
    let until = Instant::now() + Duration::from_secs(wait.into());
    // Before the first look, so that no decision falls between the two.
    let mut notices = api.feed.subscribe();
    loop {
        let permission = api.blocking(move |api| look_up(api, id)).await?;
        if !permission.is_pending() || Instant::now() >= until {
            return Ok(Json(permission));
        }
        // Ends as well if notices were missed.
        let closed = async {
            while let Ok(notice) = notices.recv().await
                && !matches!(&*notice, ServerEvent::Closed { request, .. } if request.id == id)
            {}
        };
        tokio::select! {
            () = closed => {}
            () = sleep_until(until) => {}
            () = api.clone().stopped() => return Ok(Json(permission)),
        }
    }
}

/// Withdraw a request that was made over HTTP
#[utoipa::path(delete, path = "/api/hooks/permission/{id}",
    params(("id" = i64, Path, description = "The `request_id`.")),
    responses((status = OK, description = "It is cancelled.", body = Permission),
        (status = NOT_FOUND, description = "There is no such request.", body = Problem),
        (status = CONFLICT, description = "It no longer waits.", body = Problem)))]
pub async fn withdraw(State(api): State<Arc<Api>>, Path(id): Path<RequestId>) -> Reply<Permission> {
    api.blocking(move |api| {
        // Ending another's request is an answer, which the token may not give.
        if api.server.audit().get(id)?.ok_or_else(|| unknown(id))?.origin != Origin::Api {
            return Err(Refusal::new(StatusCode::FORBIDDEN, format!("request {id} was not made over this API")));
        }
        settled(api, id, api.server.cancel(id, "withdrawn over HTTP"))
    })
    .await
}

/// The reply to an attempt to end a request.
fn settled(api: &Api, id: RequestId, attempt: anyhow::Result<()>) -> Reply<Permission> {
    let permission = look_up(api, id)?;
    let Err(error) = attempt else { return Ok(Json(permission)) };
    // Not by its row, which is still pending while an earlier answer is being committed.
    let waits = api.server.pending().iter().any(|request| request.id == id);
    Err(Refusal::new(if waits { StatusCode::UNPROCESSABLE_ENTITY } else { StatusCode::CONFLICT }, format!("{error:#}")))
}

fn look_up(api: &Api, id: RequestId) -> Result<Permission, Refusal> {
    match api.server.pending().iter().find(|request| request.id == id) {
        Some(request) => Ok(Permission::of_waiting(request, api.address)),
        None => Ok(Permission::of_row(api.server.audit().get(id)?.ok_or_else(|| unknown(id))?, api.address)),
    }
}

fn unknown(id: RequestId) -> Refusal {
    Refusal::new(StatusCode::NOT_FOUND, format!("there is no request {id}"))
}
