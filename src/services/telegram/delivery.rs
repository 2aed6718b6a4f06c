//! Makes the chat match the cards, one call at a time, at Telegram's pace and through its failures.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::api::{Bot, Failure};
use super::buttons::Keyboard;
use super::cards::{Attachment, Card, Cards, Subject};
use super::poller::FAILURES_TO_REPORT;
use super::rich::RichText;

/// Telegram takes about a message a second in one chat, and lets a short burst pass.
const INTERVAL: Duration = Duration::from_secs(1);
const BURST: u32 = 10;

pub struct Delivery {
    bot: Arc<Bot>,
    chat: i64,
    /// When all the calls so far would have been made, had they gone at one in each [`INTERVAL`].
    paced_until: Instant,
    not_before: Instant,
    failures_in_a_row: u32,
    problem: Option<Failure>,
}

enum Progress {
    /// The chat shows the card, or never will.
    Finished,
    NeedsAnotherCall,
}

impl Delivery {
    pub fn new(bot: Arc<Bot>, chat: i64) -> Self {
        let now = Instant::now();
        Self { bot, chat, paced_until: now, not_before: now, failures_in_a_row: 0, problem: None }
    }

    /// `None` while there is nothing to send.
    pub fn next_due(&self, cards: &Cards) -> Option<Instant> {
        let has_work = cards.next_to_deliver().is_some();
        has_work.then_some(self.not_before)
    }

    /// With nothing left to send, no call will show that an outage is over, so it is forgotten.
    pub fn problem(&mut self, cards: &Cards) -> Option<String> {
        let failure = self.problem.as_ref()?;
        if !failure.is_lasting() && cards.next_to_deliver().is_none() {
            self.problem = None;
            return None;
        }
        Some(failure.to_string())
    }

    /// Makes at most one call, so that presses are never kept waiting behind a queue.
    pub fn deliver_next(&mut self, cards: &mut Cards) {
        let now = Instant::now();
        if now < self.not_before {
            return;
        }
        let Some(key) = cards.next_to_deliver() else { return };
        let Some(card) = cards.get(key) else { return };
        self.paced_until = self.paced_until.max(now) + INTERVAL;
        self.not_before = self.paced_until.checked_sub(INTERVAL * BURST).unwrap_or(now);

        let progress = match self.send(card) {
            Ok(progress) => progress,
            Err(failure) if failure.is_rejection() => adapt_to_rejection(card, &failure),
            Err(failure) => {
                self.back_off(failure);
                return;
            }
        };
        self.failures_in_a_row = 0;
        self.problem = None;
        if let Progress::Finished = progress {
            cards.mark_delivered(key);
        }
    }

    fn back_off(&mut self, failure: Failure) {
        self.failures_in_a_row += 1;
        self.not_before = Instant::now() + failure.pause(self.failures_in_a_row);
        if failure.is_lasting() || self.failures_in_a_row >= FAILURES_TO_REPORT {
            self.problem = Some(failure);
        }
    }

    /// Sends the card's file if it still has one, and otherwise sends or edits its message.
    fn send(&self, card: &mut Card) -> Result<Progress, Failure> {
        if let Some(Attachment { name, contents }) = &card.file {
            self.bot.send_file(self.chat, name, contents)?;
            card.file = None;
            return Ok(Progress::NeedsAnotherCall);
        }
        let mut parameters = self.message_parameters(card);
        match card.message {
            Some(message) => {
                parameters["message_id"] = message.into();
                self.bot.call("editMessageText", &parameters)?;
            }
            None => {
                parameters["disable_notification"] = Value::Bool(card.silent);
                let sent = self.bot.call("sendMessage", &parameters)?;
                card.message = sent["message_id"].as_i64();
                card.date = sent["date"].as_i64();
            }
        }
        Ok(Progress::Finished)
    }

    fn message_parameters(&self, card: &Card) -> Value {
        let RichText { text, entities } = card.text.with_footer(&card.footer);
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
        parameters
    }
}

/// Changes a card that Telegram rejects into one that it may take.
fn adapt_to_rejection(card: &mut Card, failure: &Failure) -> Progress {
    if failure.description.contains("not modified") {
        return Progress::Finished;
    }
    if failure.description.contains("message to edit not found") {
        card.message = None;
        return if card.is_open() { Progress::NeedsAnotherCall } else { Progress::Finished };
    }
    let styles_may_be_at_fault = card.file.is_none() && !card.text.entities.is_empty();
    if styles_may_be_at_fault {
        card.text.entities.clear();
        return Progress::NeedsAnotherCall;
    }
    tracing::warn!("a message was not delivered: {failure}");
    if !card.is_open() || card.message.is_some() {
        return Progress::Finished;
    }
    replace_with_note(card, failure);
    Progress::NeedsAnotherCall
}

/// The note has no buttons, so that nothing can be approved unseen.
fn replace_with_note(card: &mut Card, failure: &Failure) {
    let title = card.text.text.lines().next().unwrap_or_default();
    card.text = RichText::plain(&format!("{title}\nThis could not be sent whole, so it waits at the keyboard."));
    card.subject = Subject::Note { about: None };
    card.keyboard = Keyboard::default();
    card.file = None;
    card.footer = failure.to_string();
}
