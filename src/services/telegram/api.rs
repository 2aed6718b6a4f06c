//! The few calls of the Bot API that cube makes. The token is part of every address, and is taken out of every error.

use std::fmt;
use std::time::Duration;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};
use ureq::http::Response;
use ureq::unversioned::multipart::{Form, Part};

use crate::services::common::outbound;
use crate::text::clip;

const TIMEOUT: Duration = Duration::from_secs(15);
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(60);
pub const MAX_UPDATES: usize = 100;
const MAX_DESCRIPTION_LENGTH: usize = 200;
const MAX_RETRY_AFTER_SECONDS: u64 = 86_400;
/// The pause after a failure is this, doubled for each failure in a row.
const BASE_PAUSE_MILLISECONDS: u64 = 250;
const MAX_DOUBLINGS: u32 = 7;

pub type MessageId = i64;

pub struct Bot {
    client: ureq::Agent,
    base: String,
    token: String,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Failure {
    /// `None` if no answer came, so that the call may or may not have been made.
    pub status: Option<u16>,
    pub description: String,
    pub retry_after: Option<Duration>,
}

#[derive(Debug, Default, Deserialize)]
pub struct Update {
    pub message: Option<Message>,
    pub callback_query: Option<Press>,
}

#[derive(Debug, Deserialize)]
pub struct Message {
    /// When it was sent, in seconds since 1970.
    pub date: Option<i64>,
    pub message_id: MessageId,
    pub chat: UserOrChat,
    pub from: Option<UserOrChat>,
    pub text: Option<String>,
    pub reply_to_message: Option<Quoted>,
}

#[derive(Debug, Deserialize)]
pub struct Quoted {
    pub message_id: MessageId,
}

#[derive(Debug, Deserialize)]
pub struct UserOrChat {
    pub id: i64,
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub first_name: Option<String>,
    pub username: Option<String>,
}

/// A press of a button, which the Bot API calls a callback query.
#[derive(Debug, Deserialize)]
pub struct Press {
    pub id: String,
    pub from: UserOrChat,
    pub message: Option<Message>,
    /// Anything at all: a client need not send what the button held.
    #[serde(default)]
    pub data: String,
}

impl Bot {
    pub fn new(api_url: &str, token: &str) -> Result<Self> {
        let client = outbound::client("telegram.api_url", api_url, TIMEOUT)?;
        Ok(Self { client, base: api_url.trim_end_matches('/').into(), token: token.into() })
    }

    pub fn call(&self, method: &str, parameters: &Value) -> Result<Value, Failure> {
        let response = self.client.post(self.address(method)).send_json(parameters);
        self.result(response)
    }

    /// Confirms the updates below `offset`, and moves it past the new ones.
    pub fn updates(&self, offset: &mut Option<i64>, wait: Duration) -> Result<Vec<Update>, Failure> {
        let parameters = json!({
            "offset": offset.unwrap_or(0),
            "limit": MAX_UPDATES,
            "timeout": wait.as_secs(),
            "allowed_updates": ["message", "callback_query"],
        });
        let request = self.client.post(self.address("getUpdates")).config().timeout_global(Some(wait + TIMEOUT));
        let updates = self.result(request.build().send_json(parameters))?;
        let updates = updates.as_array().map(Vec::as_slice).unwrap_or_default();
        // With no new updates the offset is dropped, because after a quiet week the ids start again anywhere.
        let ids = updates.iter().filter_map(|update| update["update_id"].as_i64());
        *offset = ids.filter_map(|id| id.checked_add(1)).max();
        Ok(updates.iter().map(|update| Update::deserialize(update).unwrap_or_default()).collect())
    }

    pub fn send_file(&self, chat: i64, name: &str, contents: &str) -> Result<Value, Failure> {
        let chat = chat.to_string();
        let form = Form::new().text("chat_id", &chat).text("disable_notification", "true");
        let form = form.part("document", Part::bytes(contents.as_bytes()).file_name(name));
        let request = self.client.post(self.address("sendDocument")).config().timeout_global(Some(UPLOAD_TIMEOUT));
        self.result(request.build().send(form))
    }

    fn address(&self, method: &str) -> String {
        format!("{}/bot{}/{method}", self.base, self.token)
    }

    fn result(&self, response: Result<Response<ureq::Body>, ureq::Error>) -> Result<Value, Failure> {
        let mut response = response.map_err(|error| self.unanswered(&error))?;
        let status = response.status().as_u16();
        let mut reply = match response.body_mut().read_json::<Value>() {
            Ok(reply) => reply,
            Err(error) if status == 200 => return Err(self.unanswered(&error)),
            Err(_) => Value::Null,
        };
        if reply["ok"] == true {
            return Ok(reply["result"].take());
        }
        let description = reply["description"].as_str().unwrap_or("no reason given");
        let wait_seconds = reply["parameters"]["retry_after"].as_u64();
        Err(Failure {
            status: Some(status),
            description: self.without_token(description),
            retry_after: wait_seconds.map(|seconds| Duration::from_secs(seconds.min(MAX_RETRY_AFTER_SECONDS))),
        })
    }

    fn unanswered(&self, error: &ureq::Error) -> Failure {
        Failure { status: None, description: self.without_token(&error.to_string()), retry_after: None }
    }

    fn without_token(&self, text: &str) -> String {
        let secret = self.token.rsplit(':').next().unwrap_or(&self.token);
        clip(&text.replace(secret, "…"), MAX_DESCRIPTION_LENGTH)
    }
}

impl Failure {
    /// The message itself is at fault, and would be again.
    pub fn is_rejection(&self) -> bool {
        matches!(self.status, Some(400 | 413)) && !self.is_lasting()
    }

    /// Someone has to act before it will pass.
    pub fn is_lasting(&self) -> bool {
        matches!(self.status, Some(401 | 403 | 404 | 409)) || self.description.contains("chat not found")
    }

    /// How long to wait after so many failures in a row.
    pub fn pause(&self, failures: u32) -> Duration {
        match self.retry_after {
            Some(requested) if !requested.is_zero() => requested,
            _ => Duration::from_millis(BASE_PAUSE_MILLISECONDS << failures.min(MAX_DOUBLINGS)),
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let description = &self.description;
        match self.status {
            None => write!(formatter, "no answer from Telegram: {description}"),
            Some(401 | 404) => write!(formatter, "Telegram does not know the bot's token; see `cube telegram setup`"),
            Some(409) => write!(formatter, "another program or a webhook is using this bot ({description})"),
            Some(status) => write!(formatter, "Telegram answered {status}: {description}"),
        }
    }
}

impl std::error::Error for Failure {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn being_told_to_wait_no_time_starts_no_tight_loop() {
        let flood = Failure { status: Some(429), description: String::new(), retry_after: Some(Duration::ZERO) };
        assert_eq!(flood.pause(2), Duration::from_secs(1));
    }
}
