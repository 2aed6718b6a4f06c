//! The thread that holds the conversation: it takes events in turn, and sends what is due in between.

use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::sync::{Arc, Weak};

use anyhow::Result;

use super::api::{Bot, Update};
use super::chat::{Arrival, Chat, Event};
use super::delivery::Delivery;
use super::pairing::Pairing;
use super::saved_cards::SavedCards;
use super::{notifications, presses, replies};
use crate::protocol::Service;
use crate::services::common::threads;

pub struct Worker {
    chat: Chat,
    bot: Arc<Bot>,
    pairing: Pairing,
    delivery: Delivery,
    saved_cards: SavedCards,
    alive: Arc<()>,
    polling_problem: Option<String>,
    /// What the server was last told.
    reported_problem: Option<String>,
}

impl Worker {
    pub fn new(chat: Chat, bot: Arc<Bot>, pairing: Pairing) -> Self {
        Self {
            delivery: Delivery::new(bot.clone(), pairing.chat),
            saved_cards: SavedCards::new(&pairing),
            chat,
            bot,
            pairing,
            alive: Arc::new(()),
            polling_problem: None,
            reported_problem: None,
        }
    }

    /// It has a strong count for as long as the worker lives.
    pub fn alive(&self) -> Weak<()> {
        Arc::downgrade(&self.alive)
    }

    pub fn run(mut self, inbox: &Receiver<Event>) {
        log_failure(|| self.saved_cards.close_left_open(&self.chat.server.audit, &mut self.chat.cards));
        loop {
            let next_delivery = self.delivery.next_due(&self.chat.cards);
            match threads::receive(inbox, next_delivery) {
                Ok(Event::Shutdown) | Err(RecvTimeoutError::Disconnected) => return,
                Ok(event) => self.handle(event),
                Err(RecvTimeoutError::Timeout) => log_failure(|| self.deliver()),
            }
            self.report_problem();
        }
    }

    fn handle(&mut self, event: Event) {
        match event {
            Event::Notification(notification) => log_failure(|| notifications::show(&mut self.chat, *notification)),
            Event::Updates(updates, arrival) => {
                for update in updates {
                    self.handle_update(update, arrival);
                }
            }
            Event::PollingProblem(problem) => self.polling_problem = problem,
            Event::BackgroundDone(follow_up) => tell_user_of_failure(&mut self.chat, follow_up),
            Event::Shutdown => {}
        }
    }

    /// Ignores whatever does not come from the paired person in the paired chat.
    fn handle_update(&mut self, update: Update, arrival: Arrival) {
        if let Some(press) = update.callback_query {
            if let Some(message) = &press.message
                && self.pairing.admits(Some(&press.from), &message.chat)
            {
                tell_user_of_failure(&mut self.chat, |chat| {
                    presses::handle(chat, &self.bot, &press, message);
                    Ok(())
                });
            }
        } else if let Some(message) = update.message
            && self.pairing.admits(message.from.as_ref(), &message.chat)
        {
            tell_user_of_failure(&mut self.chat, |chat| replies::handle(chat, &message, arrival));
        }
    }

    fn deliver(&mut self) -> Result<()> {
        self.delivery.deliver_next(&mut self.chat.cards);
        self.saved_cards.save(&self.chat.server.audit, &self.chat.cards)
    }

    fn report_problem(&mut self) {
        let delivery_problem = self.delivery.problem(&self.chat.cards);
        let problem = self.polling_problem.clone().or(delivery_problem);
        if problem == self.reported_problem {
            return;
        }
        let api = &self.chat.server.api;
        api.set_reachable(Service::Telegram, problem.is_none());
        api.report(Service::Telegram, problem.clone());
        self.reported_problem = problem;
    }
}

fn log_failure(work: impl FnOnce() -> Result<()>) {
    if let Err(error) = threads::catch_panic(work) {
        tracing::warn!("Telegram: {error:#}");
    }
}

/// Runs work that the user asked for, who must hear if it fails.
fn tell_user_of_failure(chat: &mut Chat, work: impl FnOnce(&mut Chat) -> Result<()>) {
    if let Err(error) = threads::catch_panic(|| work(chat)) {
        chat.say(&format!("Not done: {error:#}"));
    }
}
