//! The bot's token and the one person that it speaks with, and how they are paired by a one-time code.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::json;
use subtle::ConstantTimeEq;

use super::api::{Bot, Message, Party};
use super::commands;
use super::poller::{FAILURES_TO_REPORT, LONG_POLL, SHORTEST_POLL};
use crate::config::Paths;
use crate::services::common::outbound::TokenFile;

pub const FILE: TokenFile = TokenFile("telegram");
const VERSION: u32 = 1;
const CODE_LIFETIME: Duration = Duration::from_secs(600);

/// Not `Debug`, so that the token cannot reach a log.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Pairing {
    version: u32,
    pub token: String,
    /// The bot's user name.
    pub bot: String,
    /// What the person is called.
    pub name: String,
    pub user: i64,
    pub chat: i64,
}

impl Pairing {
    pub fn load(paths: &Paths) -> Result<Option<Self>> {
        let Some(text) = FILE.read(paths)? else { return Ok(None) };
        // The parser's own message could quote the token.
        let pairing = serde_json::from_str::<Self>(&text).ok().filter(|pairing| pairing.version == VERSION);
        pairing.map(Some).context("the saved pairing cannot be read; run `cube telegram setup` again")
    }

    pub fn save(&self, paths: &Paths) -> Result<()> {
        FILE.write(paths, &serde_json::to_string(self)?)
    }

    pub(super) fn admits(&self, sender: Option<&Party>, chat: &Party) -> bool {
        sender.is_some_and(|sender| sender.id == self.user) && chat.id == self.chat
    }

    /// Sends a line to the person, and so shows that the pairing works.
    pub fn greet(&self, api_url: &str, text: &str) -> Result<()> {
        Bot::new(api_url, &self.token)?.call("sendMessage", &json!({ "chat_id": self.chat, "text": text }))?;
        Ok(())
    }
}

/// A bot that waits for someone to send it the code.
pub struct Invitation {
    api: Bot,
    token: String,
    pub bot: String,
    pub code: String,
}

impl Invitation {
    pub fn new(api_url: &str, token: &str) -> Result<Self> {
        let is_secret = |text: &str| text.chars().all(|it| it.is_ascii_alphanumeric() || "_-".contains(it));
        let shaped = |(id, secret): (&str, &str)| id.parse::<u64>().is_ok() && !secret.is_empty() && is_secret(secret);
        ensure!(token.split_once(':').is_some_and(shaped), "that is not a bot's token, which looks like 123456:AbC…");
        let api = Bot::new(api_url, token)?;
        let bot = api.call("getMe", &json!({}))?["username"].as_str().context("the bot has no name")?.to_owned();
        let code = format!("{:012x}", getrandom::u64()? >> 16);
        Ok(Self { api, token: token.into(), bot, code })
    }

    pub fn wait(self) -> Result<Pairing> {
        let (started, mut offset, mut failures) = (Instant::now(), None, 0);
        while let Some(left) = CODE_LIFETIME.checked_sub(started.elapsed()) {
            let updates = match self.api.updates(&mut offset, LONG_POLL.min(left)) {
                Ok(updates) => updates,
                Err(failure) if failure.is_lasting() || failures == FAILURES_TO_REPORT => return Err(failure.into()),
                Err(failure) => {
                    failures += 1;
                    thread::sleep(failure.pause(failures));
                    continue;
                }
            };
            failures = 0;
            if let Some(pairing) = updates.iter().find_map(|update| self.accept(update.message.as_ref()?)) {
                // Neither is needed: one keeps the code from the server, and the other fills the chat's menu.
                _ = self.api.updates(&mut offset, Duration::ZERO);
                _ = self.api.call("setMyCommands", &commands::menu(pairing.chat));
                return Ok(pairing);
            }
            thread::sleep(SHORTEST_POLL);
        }
        bail!("nobody sent the code within ten minutes")
    }

    /// Only in a private chat: in a group, others would read every command.
    fn accept(&self, message: &Message) -> Option<Pairing> {
        let sent = message.text.as_ref()?.trim().trim_start_matches("/start").trim().to_lowercase();
        let sender = message.from.as_ref().filter(|_| message.chat.kind.as_deref() == Some("private"))?;
        let name = sender.username.as_ref().map(|name| format!("@{name}")).or(sender.first_name.clone());
        bool::from(sent.as_bytes().ct_eq(self.code.as_bytes())).then(|| Pairing {
            version: VERSION,
            token: self.token.clone(),
            bot: self.bot.clone(),
            name: name.unwrap_or_else(|| sender.id.to_string()),
            user: sender.id,
            chat: message.chat.id,
        })
    }
}
