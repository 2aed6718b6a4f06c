//! Remembers the messages that have buttons, so that the next run can take those away.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::api::MessageId;
use super::cards::{Board, Card};
use super::pairing::Pairing;
use super::rich::Rich;
use crate::audit::Audit;

pub struct Leftovers {
    storage_key: String,
    saved: Vec<MessageId>,
}

#[derive(Serialize, Deserialize)]
struct Leftover {
    message: MessageId,
    text: Rich,
}

impl Leftovers {
    pub fn new(pairing: &Pairing) -> Self {
        Self { storage_key: format!("telegram.v1.cards.{}.{}", pairing.bot, pairing.chat), saved: Vec::new() }
    }

    pub fn save(&mut self, audit: &Audit, board: &Board) -> Result<()> {
        let messages: Vec<_> = board.cards.iter().filter_map(|card| card.message).collect();
        if messages == self.saved {
            return Ok(());
        }
        let leftover = |card: &Card| Some(Leftover { message: card.message?, text: card.text.clone() });
        let leftovers: Vec<_> = board.cards.iter().filter_map(leftover).collect();
        self.saved = messages;
        audit.set_value(&self.storage_key, Some(&serde_json::to_string(&leftovers)?))
    }

    /// Puts those of the last run on the board, closed.
    pub fn close(&mut self, audit: &Audit, board: &mut Board) -> Result<()> {
        let Some(saved) = audit.value(&self.storage_key)? else { return Ok(()) };
        for Leftover { message, text } in serde_json::from_str::<Vec<_>>(&saved)? {
            board.inherit(message, text, "cube restarted, so this no longer waits.");
            self.saved.push(message);
        }
        Ok(())
    }
}
