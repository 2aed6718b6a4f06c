//! The bot's token and the one person that it speaks with, and how they are paired by a one-time code.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::json;
use subtle::ConstantTimeEq;

use super::api::{Bot, Message, UserOrChat};
use super::commands;
use super::poller::{FAILURES_TO_REPORT, LONG_POLL, SHORTEST_POLL};
use crate::config::Paths;
use crate::services::common::outbound::TokenFile;

pub const FILE: TokenFile = TokenFile("telegram");
const VERSION: u32 = 1;
const CODE_LIFETIME: Duration = Duration::from_secs(600);
/// The code is written as twelve hexadecimal digits.
const CODE_BITS: u32 = 48;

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
        match serde_json::from_str::<Self>(&text) {
            Ok(pairing) if pairing.version == VERSION => Ok(Some(pairing)),
            // The parser's own message is left out, as it could quote the token.
            _ => bail!("the saved pairing cannot be read; run `cube telegram setup` again"),
        }
    }

    pub fn save(&self, paths: &Paths) -> Result<()> {
        FILE.write(paths, &serde_json::to_string(self)?)
    }

    /// Whether this is the paired person, writing in the paired chat.
    pub(super) fn admits(&self, sender: Option<&UserOrChat>, chat: &UserOrChat) -> bool {
        sender.is_some_and(|sender| sender.id == self.user) && chat.id == self.chat
    }

    /// Sends a line to the person, and so shows that the pairing works.
    pub fn greet(&self, api_url: &str, text: &str) -> Result<()> {
        let bot = Bot::new(api_url, &self.token)?;
        bot.call("sendMessage", &json!({ "chat_id": self.chat, "text": text }))?;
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
        ensure!(looks_like_token(token), "that is not a bot's token, which looks like 123456:AbC…");
        let api = Bot::new(api_url, token)?;
        let profile = api.call("getMe", &json!({}))?;
        let bot = profile["username"].as_str().context("the bot has no name")?.to_owned();
        let random = getrandom::u64()? >> (u64::BITS - CODE_BITS);
        let code = format!("{random:012x}");
        Ok(Self { api, token: token.into(), bot, code })
    }

    pub fn wait(self) -> Result<Pairing> {
        let started = Instant::now();
        let mut offset = None;
        let mut failures = 0;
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
            let mut messages = updates.iter().filter_map(|update| update.message.as_ref());
            if let Some(pairing) = messages.find_map(|message| self.accept(message)) {
                // The pairing works even if these fail. The first confirms the update, so that the server is not sent
                // the code, and the second fills the chat's menu.
                _ = self.api.updates(&mut offset, Duration::ZERO);
                _ = self.api.call("setMyCommands", &commands::menu(pairing.chat));
                return Ok(pairing);
            }
            thread::sleep(SHORTEST_POLL);
        }
        bail!("nobody sent the code within ten minutes")
    }

    /// Pairs with the sender, if the message is the code.
    fn accept(&self, message: &Message) -> Option<Pairing> {
        let text = message.text.as_ref()?;
        let sender = message.from.as_ref()?;
        // In a group, others would read every command.
        let is_private = message.chat.kind.as_deref() == Some("private");
        let given_code = text.trim().trim_start_matches("/start").trim().to_lowercase();
        let is_right_code = bool::from(given_code.as_bytes().ct_eq(self.code.as_bytes()));
        if !is_private || !is_right_code {
            return None;
        }
        Some(Pairing {
            version: VERSION,
            token: self.token.clone(),
            bot: self.bot.clone(),
            name: display_name(sender),
            user: sender.id,
            chat: message.chat.id,
        })
    }
}

fn looks_like_token(token: &str) -> bool {
    let Some((id, secret)) = token.split_once(':') else { return false };
    let is_allowed = |character: char| character.is_ascii_alphanumeric() || "_-".contains(character);
    id.parse::<u64>().is_ok() && !secret.is_empty() && secret.chars().all(is_allowed)
}

fn display_name(user: &UserOrChat) -> String {
    if let Some(username) = &user.username {
        return format!("@{username}");
    }
    user.first_name.clone().unwrap_or_else(|| user.id.to_string())
}
