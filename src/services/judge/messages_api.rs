//! Puts a question to the model through the Messages API.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use serde_json::{Value, json};

use super::{Completion, Question};
use crate::config::JudgeSettings;
use crate::services::common::outbound;
use crate::text::clip;

/// Leaves room for thinking, which counts against it.
const MAX_TOKENS: u32 = 4096;
const MAX_REPLY_BYTES: u64 = 1 << 20;
const PAUSE: Duration = Duration::from_millis(500);

struct Failure {
    cause: String,
    /// `None` if another try would fare no better.
    retry_after: Option<Duration>,
}

/// Tries a second time if the fault may pass and there is time: a person can take over, and should not be kept waiting.
pub(super) fn complete(
    question: &Question,
    key: &str,
    settings: &JudgeSettings,
    limit: Duration,
) -> Result<Completion> {
    let deadline = Instant::now() + limit;
    let left = || deadline.saturating_duration_since(Instant::now());
    let body = json!({
        "model": settings.model,
        "max_tokens": MAX_TOKENS,
        "system": question.instructions,
        "messages": [{ "role": "user", "content": question.input.to_string() }],
        "output_config": { "format": { "type": "json_schema", "schema": question.schema() } },
    });
    let client = || outbound::client("judge.api_url", &settings.api_url, left());
    let mut reply = post(&client()?, &settings.api_url, key, &body);
    if let Err(Failure { retry_after: Some(pause), .. }) = reply
        && pause < left() / 2
    {
        thread::sleep(pause);
        reply = post(&client()?, &settings.api_url, key, &body);
    }
    let message = reply.map_err(|failure| anyhow!(clip(&failure.cause.replace(key, "…"), 200)))?;

    let texts = message["content"].as_array().into_iter().flatten().filter(|block| block["type"] == "text");
    let millions = |kind: &str| message["usage"][kind].as_f64().unwrap_or(0.0) / 1e6;
    Ok(Completion {
        text: texts.filter_map(|block| block["text"].as_str()).collect(),
        stop_reason: message["stop_reason"].as_str().unwrap_or("no reason given").into(),
        cost_usd: millions("input_tokens") * settings.input_usd_per_million
            + millions("output_tokens") * settings.output_usd_per_million,
    })
}

fn post(client: &ureq::Agent, base: &str, key: &str, body: &Value) -> Result<Value, Failure> {
    let broken = |error: ureq::Error| match error {
        ureq::Error::Timeout(_) => Failure { cause: "the API did not answer in time".into(), retry_after: None },
        error => Failure { cause: format!("no answer from the API: {error}"), retry_after: Some(PAUSE) },
    };
    let request = client.post(format!("{}/v1/messages", base.trim_end_matches('/')));
    let request = request.header("x-api-key", key).header("anthropic-version", "2023-06-01");
    let mut response = request.send_json(body).map_err(broken)?;
    let reply = response.body_mut().with_config().limit(MAX_REPLY_BYTES).read_json::<Value>();
    let status = response.status().as_u16();
    if status == 200 {
        return reply.map_err(broken);
    }
    let asked_pause = || Some(Duration::from_secs(response.headers().get("retry-after")?.to_str().ok()?.parse().ok()?));
    let retry_after = match status {
        // One with no `retry-after` is a spend cap.
        429 => asked_pause(),
        500.. => asked_pause().or(Some(PAUSE)),
        _ => None,
    };
    let reply = reply.unwrap_or_default();
    let detail = reply["error"]["message"].as_str().unwrap_or("no reason given");
    Err(Failure { cause: format!("the API answered {status}: {detail}"), retry_after })
}
