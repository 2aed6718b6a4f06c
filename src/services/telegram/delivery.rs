//! Makes the chat match the board, one call at a time, at Telegram's pace and through its failures.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::api::{Bot, Failure};
use super::buttons::Keyboard;
use super::cards::{Board, Card, Subject};
use super::poller::FAILURES_TO_REPORT;
use super::rich::Rich;

/// Telegram takes about a message a second in one chat, and lets a short burst pass.
const INTERVAL: Duration = Duration::from_secs(1);
const BURST: u32 = 10;

pub struct Courier {
    bot: Arc<Bot>,
    chat: i64,
    /// When all that was sent so far would have gone, at one an interval.
    paid_off: Instant,
    not_before: Instant,
    failures: u32,
    trouble: Option<Failure>,
}

impl Courier {
    pub fn new(bot: Arc<Bot>, chat: i64) -> Self {
        Self { bot, chat, paid_off: Instant::now(), not_before: Instant::now(), failures: 0, trouble: None }
    }

    pub fn due(&self, board: &Board) -> Option<Instant> {
        board.next_to_deliver().map(|_| self.not_before)
    }

    /// With nothing left to send, no call will show that an outage is over, so it is forgotten.
    pub fn trouble(&mut self, board: &Board) -> Option<String> {
        self.trouble.take_if(|failure| !failure.is_lasting() && board.next_to_deliver().is_none());
        self.trouble.as_ref().map(Failure::to_string)
    }

    /// Makes at most one call, so that presses are never kept waiting behind a queue.
    pub fn deliver(&mut self, board: &mut Board) {
        let now = Instant::now();
        let next = board.next_to_deliver().filter(|_| self.not_before <= now);
        let Some(card) = next.and_then(|key| board.get(key)) else { return };
        self.paid_off = self.paid_off.max(now) + INTERVAL;
        self.not_before = self.paid_off.checked_sub(INTERVAL * BURST).unwrap_or(now);

        let key = card.key;
        match self.advance(card).or_else(|failure| adapt(card, failure)) {
            Ok(settled) => {
                (self.failures, self.trouble) = (0, None);
                if settled {
                    board.settle(key);
                }
            }
            Err(failure) => {
                self.failures += 1;
                self.not_before = Instant::now() + failure.pause(self.failures);
                if failure.is_lasting() || self.failures >= FAILURES_TO_REPORT {
                    self.trouble = Some(failure);
                }
            }
        }
    }

    /// Returns whether the chat now shows the card.
    fn advance(&self, card: &mut Card) -> Result<bool, Failure> {
        if let Some((name, contents)) = &card.file {
            self.bot.send_file(self.chat, name, contents)?;
            card.file = None;
            return Ok(false);
        }
        let Rich { text, entities } = card.text.with_footer(&card.footer);
        let mut parameters = json!({
            "chat_id": self.chat,
            "text": text,
            // For a preview, Telegram would fetch an address of the agent's choosing.
            "link_preview_options": { "is_disabled": true },
            "reply_markup": card.keyboard.markup(card.key),
        });
        if !card.text.entities.is_empty() {
            parameters["entities"] = json!(entities);
        }
        match card.message {
            Some(message) => {
                parameters["message_id"] = message.into();
                self.bot.call("editMessageText", &parameters)?;
            }
            None => {
                parameters["disable_notification"] = Value::Bool(card.silent);
                let sent = self.bot.call("sendMessage", &parameters)?;
                (card.message, card.date) = (sent["message_id"].as_i64(), sent["date"].as_i64());
            }
        }
        Ok(true)
    }
}

/// Changes a card that Telegram rejects into one that it may take. Returns whether there is no more to try.
fn adapt(card: &mut Card, failure: Failure) -> Result<bool, Failure> {
    if !failure.is_rejection() {
        return Err(failure);
    }
    if failure.description.contains("not modified") {
        return Ok(true);
    }
    if failure.description.contains("message to edit not found") {
        card.message = None;
        return Ok(!card.is_open());
    }
    if card.file.is_none() && !card.text.entities.is_empty() {
        card.text.entities.clear();
        return Ok(false);
    }
    tracing::warn!("a message was not delivered: {failure}");
    if !card.is_open() || card.message.is_some() {
        return Ok(true);
    }
    let title = card.text.text.lines().next().unwrap_or_default();
    card.text = Rich::plain(&format!("{title}\nThis could not be sent whole, so it waits at the keyboard."));
    (card.subject, card.keyboard) = (Subject::Note { about: None }, Keyboard::default());
    (card.file, card.footer) = (None, failure.to_string());
    Ok(false)
}
