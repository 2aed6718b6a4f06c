//! Puts a question to the model through the Messages API.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use serde_json::{Value, json};
use ureq::http::HeaderMap;

use super::{Completion, MAX_ERROR_LENGTH, MAX_REPLY_BYTES, Question};
use crate::config::JudgeSettings;
use crate::services::common::outbound;
use crate::text::clip;

/// Leaves room for thinking, which counts against it.
const MAX_TOKENS: u32 = 4096;
/// The pause before a second try, unless the API asks for another.
const RETRY_PAUSE: Duration = Duration::from_millis(500);

struct Failure {
    cause: String,
    /// `None` if another try would fare no better.
    retry_after: Option<Duration>,
}

impl From<ureq::Error> for Failure {
    fn from(error: ureq::Error) -> Self {
        match error {
            ureq::Error::Timeout(_) => Self { cause: "the API did not answer in time".into(), retry_after: None },
            error => Self { cause: format!("no answer from the API: {error}"), retry_after: Some(RETRY_PAUSE) },
        }
    }
}

/// Tries once more if the fault may pass and there is time. It tries no further, because a person can take over and
/// should not be kept waiting.
pub(super) fn complete(
    question: &Question,
    key: &str,
    settings: &JudgeSettings,
    timeout: Duration,
) -> Result<Completion> {
    let deadline = Instant::now() + timeout;
    let time_left = || deadline.saturating_duration_since(Instant::now());
    let new_client = || outbound::client("judge.api_url", &settings.api_url, time_left());
    let body = request_body(question, settings);

    let mut reply = post(&new_client()?, &settings.api_url, key, &body);
    if let Err(Failure { retry_after: Some(pause), .. }) = reply
        && pause < time_left() / 2
    {
        thread::sleep(pause);
        reply = post(&new_client()?, &settings.api_url, key, &body);
    }
    match reply {
        Ok(message) => Ok(completion_of(&message, settings)),
        Err(failure) => {
            let without_key = failure.cause.replace(key, "…");
            Err(anyhow!(clip(&without_key, MAX_ERROR_LENGTH)))
        }
    }
}

fn request_body(question: &Question, settings: &JudgeSettings) -> Value {
    json!({
        "model": settings.model,
        "max_tokens": MAX_TOKENS,
        "system": question.instructions,
        "messages": [{ "role": "user", "content": question.input.to_string() }],
        "output_config": { "format": { "type": "json_schema", "schema": question.schema() } },
    })
}

fn completion_of(message: &Value, settings: &JudgeSettings) -> Completion {
    let blocks = message["content"].as_array().into_iter().flatten();
    let text_blocks = blocks.filter(|block| block["type"] == "text");
    let millions_of = |kind: &str| message["usage"][kind].as_f64().unwrap_or(0.0) / 1e6;
    let input_usd = millions_of("input_tokens") * settings.input_usd_per_million;
    let output_usd = millions_of("output_tokens") * settings.output_usd_per_million;
    Completion {
        text: text_blocks.filter_map(|block| block["text"].as_str()).collect(),
        stop_reason: message["stop_reason"].as_str().unwrap_or("no reason given").into(),
        cost_usd: input_usd + output_usd,
    }
}

fn post(client: &ureq::Agent, api_url: &str, key: &str, body: &Value) -> Result<Value, Failure> {
    let address = format!("{}/v1/messages", api_url.trim_end_matches('/'));
    let request = client.post(address).header("x-api-key", key).header("anthropic-version", "2023-06-01");
    let mut response = request.send_json(body)?;
    let reply = response.body_mut().with_config().limit(MAX_REPLY_BYTES).read_json::<Value>();
    let status = response.status().as_u16();
    if status == 200 {
        return Ok(reply?);
    }
    let requested_pause = requested_pause(response.headers());
    let retry_after = match status {
        // A 429 with no `retry-after` is a spend cap, which waiting does not lift.
        429 => requested_pause,
        500.. => requested_pause.or(Some(RETRY_PAUSE)),
        _ => None,
    };
    let reply = reply.unwrap_or_default();
    let detail = reply["error"]["message"].as_str().unwrap_or("no reason given");
    Err(Failure { cause: format!("the API answered {status}: {detail}"), retry_after })
}

fn requested_pause(headers: &HeaderMap) -> Option<Duration> {
    let header = headers.get("retry-after")?.to_str().ok()?;
    let seconds = header.parse().ok()?;
    Some(Duration::from_secs(seconds))
}
