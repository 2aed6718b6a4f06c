//! One Telegram bot for all sessions, which speaks with one person.

mod api;
mod bot_lock;
mod buttons;
mod cards;
mod chat;
mod commands;
mod delivery;
mod offers;
pub mod pairing;
mod poller;
mod presses;
mod questionnaire;
mod render;
mod replies;
mod rich;
mod saved_cards;

use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use self::api::Bot;
use self::bot_lock::Claim;
use self::chat::{Chat, Event};
use self::pairing::Pairing;
use crate::call::{Outcome, Request, RequestId};
use crate::protocol::{Service, SessionInfo};
use crate::services::api::ServerApi;
use crate::services::common::ending::Ending;
use crate::services::common::threads;

/// How often a server looks whether the one that has the bot has ended.
const CLAIM_INTERVAL: Duration = Duration::from_secs(2);

/// What the phone may need to show.
pub enum News {
    /// A request is the user's to answer. Repeats do no harm.
    Waiting(Request),
    Changed(Request),
    Closed(RequestId, Outcome),
    Stopped {
        session: SessionInfo,
        ending: Ending,
        last_message: String,
    },
    /// The session with this identity began another turn, or ended.
    MovedOn(String),
    /// A notice that needs no answer.
    Mention(String),
}

/// The bot's threads, if it is paired. Otherwise it takes news and does nothing.
#[derive(Default)]
pub struct Phone {
    link: Option<Link>,
    claim: Option<Claim>,
    /// When to try again, while another server has the bot.
    next_claim: Option<Instant>,
}

struct Link {
    pairing: Pairing,
    api_url: String,
    events: Sender<Event>,
}

impl Phone {
    pub fn is_paired(&self) -> bool {
        self.link.is_some()
    }

    pub fn tell(&self, news: News) {
        if let Some(link) = &self.link {
            _ = link.events.send(Event::News(Box::new(news)));
        }
    }

    pub fn next_claim(&self) -> Option<Instant> {
        self.next_claim
    }

    /// Starts, stops or restarts the bot, as the settings and the pairing now ask.
    pub fn reconfigure(&mut self, server: &Arc<dyn ServerApi>) {
        if let Err(error) = self.relink(server) {
            self.link = None;
            server.set_reachable(Service::Telegram, false);
            server.report(Service::Telegram, Some(format!("{error:#}")));
        }
    }

    fn relink(&mut self, server: &Arc<dyn ServerApi>) -> Result<()> {
        self.next_claim = None;
        let settings = &server.config().telegram;
        let pairing = if settings.enabled { Pairing::load(server.paths())? } else { None };
        let unchanged = |link: &Link| Some(&link.pairing) == pairing.as_ref() && link.api_url == settings.api_url;
        if self.link.as_ref().is_some_and(unchanged) {
            return Ok(());
        }
        self.link = None;
        if pairing.is_none() {
            self.claim = None;
        } else if self.claim.is_none() {
            self.claim = Claim::take(server.paths())?;
            if self.claim.is_none() {
                self.next_claim = Some(Instant::now() + CLAIM_INTERVAL);
                bail!("another cube server is using this bot; this one takes over when that one ends");
            }
        }
        server.report(Service::Telegram, None);
        server.set_reachable(Service::Telegram, pairing.is_some());
        let Some(pairing) = pairing else { return Ok(()) };

        let bot = Arc::new(Bot::new(&settings.api_url, &pairing.token)?);
        let (events, inbox) = mpsc::channel();
        let chat = Chat::new(server.clone(), bot.clone(), pairing.clone(), events.clone());
        let (linked, updates) = (chat.lifeline(), events.clone());
        self.link = Some(Link { pairing, api_url: settings.api_url.clone(), events });
        threads::spawn("telegram", move || chat.run(&inbox))?;
        threads::spawn("telegram-poll", move || poller::run(&bot, &updates, &linked))
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        _ = self.events.send(Event::Unlinked);
    }
}
