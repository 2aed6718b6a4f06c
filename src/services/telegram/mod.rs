//! One Telegram bot for all sessions, which speaks with one person.
//!
//! [`Telegram`] runs two threads. `poller` fetches what the user sends, and `worker` does all the rest. The worker
//! hands each event to `notifications`, `presses` or `replies`, which change the `cards`. `delivery` then sends those.

mod answers;
mod api;
mod bot_lock;
mod buttons;
mod cards;
mod chat;
mod commands;
mod delivery;
mod notifications;
mod offers;
pub mod pairing;
mod poller;
mod presses;
mod questionnaire;
mod render;
mod replies;
mod rich;
mod saved_cards;
mod worker;

use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use self::api::Bot;
use self::bot_lock::BotLock;
use self::chat::{Chat, Event};
use self::pairing::Pairing;
use self::worker::Worker;
use crate::call::{Outcome, Request, RequestId};
use crate::config::Paths;
use crate::protocol::{Service, SessionInfo};
use crate::services::api::ServerHandles;
use crate::services::common::ending::Ending;
use crate::services::common::threads;

/// How often a server looks whether the one that has the bot has ended.
const LOCK_RETRY_INTERVAL: Duration = Duration::from_secs(2);

/// What the chat may need to show.
pub enum Notification {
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
    /// A line that needs no answer.
    Mention(String),
}

/// Runs the bot while it is paired. Otherwise it drops every notification.
#[derive(Default)]
pub struct Telegram {
    running: Option<RunningBot>,
    lock: Option<BotLock>,
    /// When to try again, while another server has the bot.
    next_lock_attempt: Option<Instant>,
}

/// Dropping this ends the bot's threads.
struct RunningBot {
    pairing: Pairing,
    api_url: String,
    events: Sender<Event>,
}

impl Telegram {
    pub fn is_paired(&self) -> bool {
        self.running.is_some()
    }

    pub fn notify(&self, notification: Notification) {
        if let Some(running) = &self.running {
            _ = running.events.send(Event::Notification(Box::new(notification)));
        }
    }

    pub fn next_lock_attempt(&self) -> Option<Instant> {
        self.next_lock_attempt
    }

    /// Starts, stops or restarts the bot, as the settings and the pairing now ask.
    pub fn reconfigure(&mut self, server: &ServerHandles) {
        if let Err(error) = self.apply_settings(server) {
            self.running = None;
            server.api.set_reachable(Service::Telegram, false);
            server.api.report(Service::Telegram, Some(format!("{error:#}")));
        }
    }

    fn apply_settings(&mut self, server: &ServerHandles) -> Result<()> {
        self.next_lock_attempt = None;
        let config = server.api.config();
        let settings = &config.telegram;
        let pairing = if settings.enabled { Pairing::load(server.api.paths())? } else { None };
        if let Some(running) = &self.running
            && Some(&running.pairing) == pairing.as_ref()
            && running.api_url == settings.api_url
        {
            return Ok(());
        }

        self.running = None;
        if pairing.is_some() {
            self.take_lock(server.api.paths())?;
        } else {
            self.lock = None;
        }
        server.api.report(Service::Telegram, None);
        server.api.set_reachable(Service::Telegram, pairing.is_some());
        match pairing {
            Some(pairing) => self.start_bot(server, pairing, &settings.api_url),
            None => Ok(()),
        }
    }

    fn take_lock(&mut self, paths: &Paths) -> Result<()> {
        if self.lock.is_some() {
            return Ok(());
        }
        self.lock = BotLock::take(paths)?;
        if self.lock.is_none() {
            self.next_lock_attempt = Some(Instant::now() + LOCK_RETRY_INTERVAL);
            bail!("another cube server is using this bot; this one takes over when that one ends");
        }
        Ok(())
    }

    fn start_bot(&mut self, server: &ServerHandles, pairing: Pairing, api_url: &str) -> Result<()> {
        let bot = Arc::new(Bot::new(api_url, &pairing.token)?);
        let (events, inbox) = mpsc::channel();
        let chat = Chat::new(server.clone(), events.clone());
        let worker = Worker::new(chat, bot.clone(), pairing.clone());
        let worker_alive = worker.alive();
        self.running = Some(RunningBot { pairing, api_url: api_url.to_owned(), events: events.clone() });
        threads::spawn("telegram", move || worker.run(&inbox))?;
        threads::spawn("telegram-poll", move || poller::run(&bot, &events, &worker_alive))
    }
}

impl Drop for RunningBot {
    fn drop(&mut self) {
        _ = self.events.send(Event::Shutdown);
    }
}
