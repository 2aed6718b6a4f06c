//! What the code that handles a notification, press or reply works with: the server, the cards and background work.

use std::sync::mpsc::Sender;

use anyhow::Result;

use super::Notification;
use super::api::Update;
use super::buttons::CardKey;
use super::cards::{Card, Cards};
use super::rich::RichText;
use crate::services::api::ServerHandles;
use crate::services::common::threads;

pub const NO_LONGER_WAITS: &str = "That no longer waits, so nothing was done.";

type FollowUp = Box<dyn FnOnce(&mut Chat) -> Result<()> + Send>;

/// What the worker's thread is sent.
pub enum Event {
    Notification(Box<Notification>),
    Updates(Vec<Update>, Arrival),
    /// The poller's problem, or `None` once it has passed.
    PollingProblem(Option<String>),
    /// Background work has ended, and this is what is left to do.
    BackgroundDone(FollowUp),
    Shutdown,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Arrival {
    /// The user sent it before cube was listening.
    Backlog,
    Live,
}

pub struct Chat {
    pub server: ServerHandles,
    pub cards: Cards,
    events: Sender<Event>,
}

impl Chat {
    pub fn new(server: ServerHandles, events: Sender<Event>) -> Self {
        Self { server, cards: Cards::default(), events }
    }

    pub fn say(&mut self, text: &str) {
        self.cards.add(Card::note(RichText::plain(text), None));
    }

    /// A reply to this text counts as a reply to the card.
    pub fn say_about(&mut self, card: CardKey, text: &str) {
        self.cards.add(Card::note(RichText::plain(text), Some(card)));
    }

    /// Runs `slow_work` on a thread of its own, so that presses are still handled, and then `follow_up` on this one.
    pub fn in_background<T: Send + 'static>(
        &self,
        slow_work: impl FnOnce(&ServerHandles) -> Result<T> + Send + 'static,
        follow_up: impl FnOnce(&mut Self, Result<T>) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let server = self.server.clone();
        let events = self.events.clone();
        threads::spawn("telegram-aside", move || {
            let result = threads::catch_panic(|| slow_work(&server));
            _ = events.send(Event::BackgroundDone(Box::new(|chat| follow_up(chat, result))));
        })
    }
}
