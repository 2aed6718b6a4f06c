//! The thread that holds the conversation: it takes news and updates in turn, and sends what is due in between.

use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Weak};

use anyhow::Result;

use super::api::{Bot, Update};
use super::buttons::{Action, Key, Keyboard};
use super::cards::{Board, Card, Subject};
use super::delivery::Courier;
use super::pairing::Pairing;
use super::rich::Rich;
use super::saved_cards::Leftovers;
use super::{News, render};
use crate::call::Responder;
use crate::protocol::{Service, SessionInfo};
use crate::services::api::ServerApi;
use crate::services::away::summarize_stop;
use crate::services::common::ending::Ending;
use crate::services::common::sessions::{self, identity};
use crate::services::common::threads;

type Rest = Box<dyn FnOnce(&mut Chat) -> Result<()> + Send>;

pub enum Event {
    News(Box<News>),
    Updates {
        updates: Vec<Update>,
        /// They were sent before cube was listening.
        backlog: bool,
    },
    /// The poller's trouble, or `None` once it has passed.
    Polling(Option<String>),
    /// Slow work has ended, and this is what is left to do.
    Finished(Rest),
    Unlinked,
}

pub struct Chat {
    pub(super) server: Arc<dyn ServerApi>,
    pub(super) bot: Arc<Bot>,
    pub(super) pairing: Pairing,
    pub(super) board: Board,
    courier: Courier,
    events: Sender<Event>,
    alive: Arc<()>,
    polling_trouble: Option<String>,
    reported: Option<String>,
    leftovers: Leftovers,
}

impl Chat {
    pub fn new(server: Arc<dyn ServerApi>, bot: Arc<Bot>, pairing: Pairing, events: Sender<Event>) -> Self {
        let courier = Courier::new(bot.clone(), pairing.chat);
        let leftovers = Leftovers::new(&pairing);
        let (board, alive) = Default::default();
        Self { server, bot, pairing, board, courier, events, alive, polling_trouble: None, reported: None, leftovers }
    }

    /// Dies with the chat.
    pub fn lifeline(&self) -> Weak<()> {
        Arc::downgrade(&self.alive)
    }

    pub fn run(mut self, inbox: &Receiver<Event>) {
        self.guarded(|chat| chat.leftovers.close(chat.server.audit(), &mut chat.board));
        loop {
            match threads::receive(inbox, self.courier.due(&self.board)) {
                Ok(Event::Unlinked) | Err(RecvTimeoutError::Disconnected) => return,
                Ok(event) => self.handle(event),
                Err(RecvTimeoutError::Timeout) => self.guarded(Self::deliver),
            }
            let trouble = self.polling_trouble.clone().or(self.courier.trouble(&self.board));
            if trouble != self.reported {
                self.server.set_reachable(Service::Telegram, trouble.is_none());
                self.server.report(Service::Telegram, trouble.clone());
                self.reported = trouble;
            }
        }
    }

    fn guarded(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) {
        if let Err(error) = threads::contain(|| work(self)) {
            tracing::warn!("Telegram: {error:#}");
        }
    }

    /// Work that the user asked for, who must hear if it fails.
    fn answerable(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) {
        if let Err(error) = threads::contain(|| work(self)) {
            self.say(&format!("Not done: {error:#}"), None);
        }
    }

    fn handle(&mut self, event: Event) {
        match event {
            Event::News(news) => self.guarded(|chat| chat.hear(*news)),
            Event::Updates { updates, backlog } => {
                for Update { message, callback_query } in updates {
                    if let Some(press) = callback_query {
                        self.answerable(|chat| chat.press(&press));
                    } else if let Some(message) = message.filter(|it| self.pairing.admits(it.from.as_ref(), &it.chat)) {
                        self.answerable(|chat| chat.read(&message, backlog));
                    }
                }
            }
            Event::Polling(trouble) => self.polling_trouble = trouble,
            Event::Finished(rest) => self.answerable(rest),
            Event::Unlinked => {}
        }
    }

    fn hear(&mut self, news: News) -> Result<()> {
        match news {
            News::Waiting(request) => {
                if !self.board.cards.iter().any(|card| card.asks(request.id)) {
                    self.board.add(render::request_card(request, self.server.paths()));
                }
            }
            News::Changed(request) => {
                if let Some(card) = self.board.cards.iter_mut().find(|card| card.asks(request.id))
                    && let Subject::Request(known, _) = &mut card.subject
                {
                    **known = request;
                    render::redraw(card, self.server.paths());
                }
            }
            News::Closed(id, outcome) => {
                let by_user = outcome.responder == Responder::Telegram;
                self.board.close(|card| card.asks(id), &render::outcome(&outcome), by_user);
                self.board.close(|card| card.offers(id), "Nothing was saved: the request no longer waits.", by_user);
            }
            News::Stopped { session, ending, last_message } => self.show_stop(session, ending, last_message)?,
            News::MovedOn(session) => self.close_stop(&session),
            News::Mention(text) if self.server.config().telegram.notices => {
                self.board.add(Card { silent: true, ..Card::note(Rich::default().line(&text, 400), None) });
            }
            News::Mention(_) => {}
        }
        Ok(())
    }

    /// Also closes the stops of conversations that are gone, as after `/clear`.
    fn close_stop(&mut self, moved_on: &str) {
        let is_stale = |card: &Card| match &card.subject {
            Subject::Stop { session, .. } => session == moved_on || sessions::find(&*self.server, session).is_none(),
            _ => false,
        };
        self.board.close(is_stale, "It has moved on.", false);
    }

    fn show_stop(&mut self, session: SessionInfo, ending: Ending, last_message: String) -> Result<()> {
        self.close_stop(&identity(&session));
        let keyboard = Keyboard::default().row(&[("Continue", Action::Continue), ("Let stop", Action::LetStop)]);
        let subject = Subject::Stop { session: identity(&session), ending };
        let key = self.board.add(Card::new(subject, Rich::default(), keyboard));
        let title = format!("{} {}", session.name, ending.headline());
        self.aside(
            move |server| Ok(summarize_stop(server, session.transcript.as_deref(), &last_message)),
            move |chat, summary| {
                if let Some(card) = chat.board.get(key) {
                    card.text = Rich::title(&title).line(&summary.unwrap_or_else(|error| error.to_string()), 3400);
                    card.footer = "Or reply with what to do next.".into();
                }
                Ok(())
            },
        )
    }

    /// Runs `slow` on a thread of its own, so that presses are still heard, and then `rest` on this one.
    pub(super) fn aside<T: Send + 'static>(
        &self,
        slow: impl FnOnce(&dyn ServerApi) -> Result<T> + Send + 'static,
        rest: impl FnOnce(&mut Self, Result<T>) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let (server, events) = (self.server.clone(), self.events.clone());
        threads::spawn("telegram-aside", move || {
            let result = threads::contain(|| slow(&*server));
            _ = events.send(Event::Finished(Box::new(|chat| rest(chat, result))));
        })
    }

    pub(super) fn say(&mut self, text: &str, about: Option<Key>) {
        self.board.add(Card::note(Rich::plain(text), about));
    }

    fn deliver(&mut self) -> Result<()> {
        self.courier.deliver(&mut self.board);
        self.leftovers.save(self.server.audit(), &self.board)
    }
}
