//! Remembers the messages that have buttons, so that the next run can take those away.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::api::MessageId;
use super::cards::Cards;
use super::pairing::Pairing;
use super::rich::RichText;
use crate::audit::Audit;

pub struct SavedCards {
    storage_key: String,
    /// The messages that the database now lists.
    saved: Vec<MessageId>,
}

#[derive(Serialize, Deserialize)]
struct SavedCard {
    message: MessageId,
    text: RichText,
}

impl SavedCards {
    pub fn new(pairing: &Pairing) -> Self {
        Self { storage_key: format!("telegram.v1.cards.{}.{}", pairing.bot, pairing.chat), saved: Vec::new() }
    }

    pub fn save(&mut self, audit: &Audit, cards: &Cards) -> Result<()> {
        let messages: Vec<_> = cards.iter().filter_map(|card| card.message).collect();
        if messages == self.saved {
            return Ok(());
        }
        let mut sent_cards = Vec::new();
        for card in cards.iter() {
            if let Some(message) = card.message {
                sent_cards.push(SavedCard { message, text: card.text.clone() });
            }
        }
        self.saved = messages;
        let json = serde_json::to_string(&sent_cards)?;
        audit.set_value(&self.storage_key, Some(&json))
    }

    /// Adds the cards that the last run left open, as closed ones.
    pub fn close_left_open(&mut self, audit: &Audit, cards: &mut Cards) -> Result<()> {
        let Some(json) = audit.value(&self.storage_key)? else { return Ok(()) };
        let left_open: Vec<SavedCard> = serde_json::from_str(&json)?;
        for SavedCard { message, text } in left_open {
            cards.add_closed(message, text, "cube restarted, so this no longer waits.");
            self.saved.push(message);
        }
        Ok(())
    }
}
