//! Serves Claude Code's `http` hooks, as the shim serves its command hooks.

use std::sync::Arc;

use anyhow::anyhow;
use axum::Json;
use axum::body::to_bytes;
use axum::extract::{Path, Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::listener::HttpState;
use super::refusal::{Problem, Refusal};
use super::routes::BODY_LIMIT;

const TOOL_CALL: &str = "PreToolUse";

/// What Claude Code sends to a hook. cube reads its other fields too.
#[derive(Deserialize, utoipa::ToSchema)]
pub struct HookPayload {
    #[schema(example = "PreToolUse")]
    hook_event_name: String,
}

/// Take an event from Claude Code
///
/// A call that needs a person is held until it is answered, and is cancelled if the connection closes. Once the token
/// is accepted, whatever goes wrong with a `PreToolUse` is answered with a denial.
#[utoipa::path(post, path = "/hooks/{event}", request_body = HookPayload,
    params(("event" = String, Path, description = "The payload's `hook_event_name`.", example = "PreToolUse")),
    responses((status = OK, description = "A hook's output. `{}` gives no opinion.", body = Object)))]
pub async fn hook(
    State(state): State<Arc<HttpState>>,
    Path(event): Path<String>,
    Json(payload): Json<Box<RawValue>>,
) -> Result<Json<Value>, Refusal> {
    let submit = move |state: &HttpState| {
        let parsed = serde_json::from_str::<HookPayload>(payload.get());
        let matches_path = parsed.is_ok_and(|parsed| parsed.hook_event_name == event);
        if !matches_path {
            return Err(Refusal::invalid("`hook_event_name` must be the event in the path"));
        }
        Ok(state.server.api.hook(payload.get().as_bytes()))
    };
    let pending_reply = state.blocking(submit).await?;
    let reply = tokio::select! {
        reply = pending_reply => reply,
        () = state.clone().stopped() => return Err(anyhow!("HTTP was switched off").into()),
    };
    let output = reply.output.trim();
    if reply.code != 0 {
        return Err(Refusal::invalid(output));
    }
    if output.is_empty() {
        return Ok(Json(json!({})));
    }
    let output = serde_json::from_str(output).map_err(anyhow::Error::from)?;
    Ok(Json(output))
}

/// Claude Code runs a call whose hook answers with an error, so for a tool call every error becomes a denial.
pub async fn fail_closed(request: Request, next: Next) -> Response {
    let is_tool_call = request.uri().path().ends_with(TOOL_CALL) && request.method() == "POST";
    let response = next.run(request).await;
    if response.status().is_success() || !is_tool_call {
        return response;
    }
    let body = to_bytes(response.into_body(), BODY_LIMIT).await.unwrap_or_default();
    let why = serde_json::from_slice::<Problem>(&body).map(|problem| problem.error).unwrap_or_default();
    let reason = format!("cube could not judge this call, so it is blocked: {why}");
    let denial =
        json!({ "hookEventName": TOOL_CALL, "permissionDecision": "deny", "permissionDecisionReason": reason });
    Json(json!({ "hookSpecificOutput": denial })).into_response()
}
