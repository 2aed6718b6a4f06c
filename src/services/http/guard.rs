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

use super::listener::{Api, SILENCE};
use super::refusal::Refusal;
use super::signature::Signature;
use super::unauthenticated::Standing;
use super::{Credential, routes};

/// A page can reach loopback, even under its own name by rebinding that, but it cannot leave out or forge these headers.
pub async fn refuse_web_pages(request: Request, next: Next) -> Result<Response, Refusal> {
    let headers = request.headers();
    if headers.contains_key(header::ORIGIN) || headers.contains_key("sec-fetch-site") {
        return Err(Refusal::new(StatusCode::FORBIDDEN, "web pages may not call cube"));
    }
    // Any port will do, so that a tunnel works.
    let host = text(headers, header::HOST.as_str()).unwrap_or_default().to_ascii_lowercase();
    let name = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(&*host, |(name, _)| name);
    if !matches!(name, "127.0.0.1" | "localhost" | "[::1]") {
        return Err(Refusal::new(StatusCode::FORBIDDEN, "the Host header must be 127.0.0.1 or localhost"));
    }
    Ok(next.run(request).await)
}

/// Makes reading a body fail once it has stalled, which ends its connection.
pub async fn limit_stalls(request: Request) -> Request {
    request.map(|body| {
        let chunks = stream::try_unfold(body.into_data_stream(), |mut chunks| async move {
            let stalled = |_| io::Error::other(format!("nothing came for {} s", SILENCE.as_secs()));
            let chunk = timeout(SILENCE, chunks.next()).await.map_err(stalled)?;
            let chunk = chunk.transpose().map_err(io::Error::other)?;
            io::Result::Ok(chunk.map(|chunk| (chunk, chunks)))
        });
        Body::from_stream(chunks)
    })
}

pub async fn require_token(
    State(api): State<Arc<Api>>,
    Extension(standing): Extension<Standing>,
    request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    let given = text(request.headers(), header::AUTHORIZATION.as_str()).and_then(|value| value.split_once(' '));
    let given = given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token.trim());
    match (given, Credential::Ask.read(api.server.paths())) {
        (Some(given), Ok(token)) if given.as_bytes().ct_eq(token.as_bytes()).into() => {
            standing.recognise();
            Ok(next.run(request).await)
        }
        _ => Err(Refusal::unauthorized("send `Authorization: Bearer TOKEN`, with the token of `cube http token ask`")),
    }
}

pub async fn limit_asking(State(api): State<Arc<Api>>, request: Request, next: Next) -> Result<Response, Refusal> {
    api.limits.admit(Credential::Ask)?;
    Ok(next.run(request).await)
}

pub async fn require_signature(
    State(api): State<Arc<Api>>,
    Extension(standing): Extension<Standing>,
    request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    let signature = Signature::parse(request.headers())?;
    let (head, body) = request.into_parts();
    let body = Bytes::from_request(Request::from_parts(head.clone(), body), &()).await;
    let body = body.map_err(|rejection| Refusal::new(rejection.status(), rejection.body_text()))?;
    let key = Credential::Answer.read(api.server.paths());
    let key = key.map_err(|_| Refusal::unauthorized("there is no signing key; `cube http token answer` makes one"))?;
    signature.verify(&key, &body, jiff::Timestamp::now())?;
    standing.recognise();
    api.limits.admit(Credential::Answer)?;
    api.blocking(move |api| api.spent.spend(&signature, jiff::Timestamp::now())).await?;
    Ok(next.run(Request::from_parts(head, Body::from(body))).await)
}

/// Gives axum's own refusals the shape of cube's, and keeps every reply out of caches.
pub async fn finish_reply(response: Response) -> Response {
    let is_json = text(response.headers(), header::CONTENT_TYPE.as_str()) == Some("application/json");
    let mut response = if response.status().is_success() || is_json {
        response
    } else {
        let (head, body) = response.into_parts();
        let said = to_bytes(body, routes::BODY_LIMIT).await.unwrap_or_default();
        let said = String::from_utf8_lossy(&said);
        let why = match head.status {
            StatusCode::PAYLOAD_TOO_LARGE => "the body is past the limit: 1 MB, or 32 MB for a hook",
            status if said.is_empty() => status.canonical_reason().unwrap_or_default(),
            _ => &said,
        };
        Refusal::new(head.status, why).into_response()
    };
    response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}

pub fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}
