//! Which handler serves which path behind which guard, and the OpenAPI description of them.

use std::sync::Arc;

use axum::extract::DefaultBodyLimit;
use axum::http::StatusCode;
use axum::middleware::{from_fn, from_fn_with_state, map_request, map_response};
use axum::routing::{get, post};
use axum::{Json, Router};
use utoipa::OpenApi;
use utoipa::openapi::path::Operation;
use utoipa::openapi::security::{ApiKey, ApiKeyValue, Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{self, ContentBuilder, Ref, ResponseBuilder};

use super::bodies::ClassificationEvent;
use super::listener::HttpState;
use super::refusal::Problem;
use super::signature::{SIGNATURE_HEADER, TIMESTAMP_HEADER};
use super::{guard, hooks, permissions, stream};

pub const BODY_LIMIT: usize = 1 << 20;
/// A hook carries the whole of a file that is to be written.
const HOOK_BODY_LIMIT: usize = 32 << 20;

/// A request meets the layers from the last to the first.
pub fn router(state: Arc<HttpState>) -> Router {
    let within_rate = from_fn_with_state(state.clone(), guard::limit_asking);
    let agent_hooks = Router::new()
        .route("/hooks/{event}", post(hooks::hook))
        .route_layer(DefaultBodyLimit::max(HOOK_BODY_LIMIT))
        .route_layer(within_rate.clone())
        .route_layer(map_response(guard::finish_reply))
        .route_layer(from_fn(hooks::fail_closed));
    let asking = Router::new()
        .route("/api/hooks/classify", post(permissions::classify))
        .route("/api/hooks/permission-request", post(permissions::request))
        .route("/api/hooks/pending-permissions", get(permissions::pending))
        .route("/api/hooks/permission/{id}", get(permissions::show).delete(permissions::withdraw))
        .route("/api/hooks/stream", get(stream::stream))
        .route("/status", get(stream::status))
        .route("/openapi.json", get(async || Json(description())))
        .route_layer(within_rate)
        .merge(agent_hooks)
        .layer(from_fn_with_state(state.clone(), guard::require_token));
    let answering = post(permissions::respond).route_layer(from_fn_with_state(state.clone(), guard::require_signature));
    asking
        .route("/api/hooks/permission-response", answering)
        .layer(DefaultBodyLimit::max(BODY_LIMIT))
        .layer(map_request(guard::limit_stalls))
        .layer(from_fn(guard::refuse_web_pages))
        .layer(map_response(guard::finish_reply))
        .with_state(state)
}

#[derive(OpenApi)]
#[openapi(
    info(title = "cube", description = "Puts commands through cube's gate, and follows and answers its requests."),
    paths(
        permissions::classify,
        permissions::request,
        permissions::respond,
        permissions::pending,
        permissions::show,
        permissions::withdraw,
        stream::stream,
        stream::status,
        hooks::hook,
    ),
    components(schemas(Problem, ClassificationEvent)),
    security(("token" = [])),
)]
struct Description;

pub fn description() -> openapi::OpenApi {
    let mut description = Description::openapi();
    description.components.get_or_insert_default().add_security_schemes_from_iter(security_schemes());
    for path in description.paths.paths.values_mut() {
        for operation in [&mut path.get, &mut path.post, &mut path.delete].into_iter().flatten() {
            operation.tags = None;
            add_common_refusals(operation);
        }
    }
    description
}

fn security_schemes() -> [(&'static str, SecurityScheme); 3] {
    let header = |name, about| SecurityScheme::ApiKey(ApiKey::Header(ApiKeyValue::with_description(name, about)));
    let signed = "HMAC-SHA256 of `TIMESTAMP.BODY` in hex, keyed with the text that `cube http token answer` prints.";
    [
        ("token", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer))),
        ("signature", header(SIGNATURE_HEADER, signed)),
        ("timestamp", header(TIMESTAMP_HEADER, "Unix time in seconds, within a minute of the server's.")),
    ]
}

/// A status that the operation describes itself keeps that description.
fn add_common_refusals(operation: &mut Operation) {
    for (status, why) in COMMON_REFUSALS {
        let body = ContentBuilder::new().schema(Some(Ref::from_schema_name("Problem"))).build();
        let response = ResponseBuilder::new().description(why).content("application/json", body).build();
        operation.responses.responses.entry(status.as_str().into()).or_insert(response.into());
    }
}

const COMMON_REFUSALS: [(StatusCode, &str); 8] = [
    (StatusCode::BAD_REQUEST, "The path, query or JSON is malformed."),
    (StatusCode::UNAUTHORIZED, "The token or signature is missing or wrong."),
    (StatusCode::FORBIDDEN, "The call comes from a web page, or the credential may not do this."),
    (StatusCode::PAYLOAD_TOO_LARGE, "The body is past the limit."),
    (StatusCode::UNSUPPORTED_MEDIA_TYPE, "The body is not `application/json`."),
    (StatusCode::UNPROCESSABLE_ENTITY, "A field is missing or wrong."),
    (StatusCode::TOO_MANY_REQUESTS, "Try again after `Retry-After` seconds."),
    (StatusCode::SERVICE_UNAVAILABLE, "The audit cannot be reached, or the server is stopping."),
];
