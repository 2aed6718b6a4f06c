//! What a call must pass before its handler runs: not from a web page, authenticated, and within the rate.

use std::io;
use std::sync::Arc;

use axum::Extension;
use axum::body::{Body, Bytes, to_bytes};
use axum::extract::{FromRequest, Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use subtle::ConstantTimeEq;
use tokio::time::timeout;

use super::listener::{HttpState, IDLE_TIMEOUT};
use super::refusal::Refusal;
use super::signature::Signature;
use super::unauthenticated::Authentication;
use super::{Credential, routes};

/// A page can reach loopback, even under its own name through DNS rebinding.
/// But it cannot leave out or forge these headers.
pub async fn refuse_web_pages(request: Request, next: Next) -> Result<Response, Refusal> {
    let headers = request.headers();
    if headers.contains_key(header::ORIGIN) || headers.contains_key("sec-fetch-site") {
        return Err(Refusal::new(StatusCode::FORBIDDEN, "web pages may not call cube"));
    }
    let host = header_text(headers, header::HOST.as_str()).unwrap_or_default().to_ascii_lowercase();
    // Any port will do, so that a tunnel works.
    if !matches!(without_port(&host), "127.0.0.1" | "localhost" | "[::1]") {
        return Err(Refusal::new(StatusCode::FORBIDDEN, "the Host header must be 127.0.0.1 or localhost"));
    }
    Ok(next.run(request).await)
}

fn without_port(host: &str) -> &str {
    match host.rsplit_once(':') {
        Some((name, port)) if port.parse::<u16>().is_ok() => name,
        _ => host,
    }
}

/// Makes reading a body fail once it has stalled, which ends its connection.
pub async fn limit_stalls(request: Request) -> Request {
    request.map(|body| {
        let chunks = stream::try_unfold(body.into_data_stream(), |mut chunks| async move {
            let stalled = |_| io::Error::other(format!("nothing came for {} s", IDLE_TIMEOUT.as_secs()));
            let chunk = timeout(IDLE_TIMEOUT, chunks.next()).await.map_err(stalled)?;
            let chunk = chunk.transpose().map_err(io::Error::other)?;
            io::Result::Ok(chunk.map(|chunk| (chunk, chunks)))
        });
        Body::from_stream(chunks)
    })
}

pub async fn require_token(
    State(state): State<Arc<HttpState>>,
    Extension(authentication): Extension<Authentication>,
    request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    let given = bearer_token(request.headers());
    let expected = Credential::Ask.read(state.server.api.paths());
    let is_right = match (given, expected) {
        (Some(given), Ok(expected)) => bool::from(given.as_bytes().ct_eq(expected.as_bytes())),
        _ => false,
    };
    if !is_right {
        return Err(Refusal::unauthorized(
            "send `Authorization: Bearer TOKEN`, with the token of `cube http token ask`",
        ));
    }
    authentication.mark_passed();
    Ok(next.run(request).await)
}

fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let value = header_text(headers, header::AUTHORIZATION.as_str())?;
    let (scheme, token) = value.split_once(' ')?;
    if scheme.eq_ignore_ascii_case("bearer") { Some(token.trim()) } else { None }
}

pub async fn limit_asking(
    State(state): State<Arc<HttpState>>,
    request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    state.limits.admit(Credential::Ask)?;
    Ok(next.run(request).await)
}

pub async fn require_signature(
    State(state): State<Arc<HttpState>>,
    Extension(authentication): Extension<Authentication>,
    request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    let signature = Signature::parse(request.headers())?;
    let (head, body) = request.into_parts();
    let body = Bytes::from_request(Request::from_parts(head.clone(), body), &()).await;
    let body = body.map_err(|rejection| Refusal::new(rejection.status(), rejection.body_text()))?;
    let key = Credential::Answer.read(state.server.api.paths());
    let key = key.map_err(|_| Refusal::unauthorized("there is no signing key; `cube http token answer` makes one"))?;
    signature.verify(&key, &body, jiff::Timestamp::now())?;
    authentication.mark_passed();
    state.limits.admit(Credential::Answer)?;
    state.blocking(move |state| state.spent_signatures.spend(&signature, jiff::Timestamp::now())).await?;
    let request = Request::from_parts(head, Body::from(body));
    Ok(next.run(request).await)
}

/// Gives axum's own refusals the shape of cube's, and keeps every reply out of caches.
pub async fn finish_reply(mut response: Response) -> Response {
    let is_json = header_text(response.headers(), header::CONTENT_TYPE.as_str()) == Some("application/json");
    if !response.status().is_success() && !is_json {
        response = as_refusal(response).await.into_response();
    }
    response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}

async fn as_refusal(response: Response) -> Refusal {
    let (head, body) = response.into_parts();
    let body = to_bytes(body, routes::BODY_LIMIT).await.unwrap_or_default();
    let message = String::from_utf8_lossy(&body);
    let why = match head.status {
        StatusCode::PAYLOAD_TOO_LARGE => "the body is past the limit: 1 MB, or 32 MB for a hook",
        status if message.is_empty() => status.canonical_reason().unwrap_or_default(),
        _ => &message,
    };
    Refusal::new(head.status, why)
}

pub fn header_text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}
