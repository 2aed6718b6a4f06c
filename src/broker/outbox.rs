//! Holds the messages for an agent until its prompt is free to take them.

use std::collections::VecDeque;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::Moment;
use crate::protocol::{Draft, Message, Screen, SendAs};

const MOST_MESSAGES: usize = 100;
/// Until then the screen may not show that a draft, put aside for the last message, has come back.
const SCREEN_SETTLES: Duration = Duration::from_millis(400);

/// What the server sees of a pane as it considers typing there.
#[derive(Debug, Clone, Copy)]
pub struct PaneView {
    pub screen: Screen,
    /// The program has switched bracketed paste on.
    pub takes_pastes: bool,
    /// The agent is in the foreground, and has not lent its terminal to an editor.
    pub agent_reads_keys: bool,
    /// Its process is known for the agent's own program, and so has an input box.
    pub is_known_program: bool,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Outbox {
    messages: VecDeque<Message>,
    last_typed: Option<Moment>,
    /// Once it has, a screen without its input box is one that would take text for something else.
    has_shown_input_box: bool,
}

impl Outbox {
    pub fn is_empty(&self) -> bool {
        self.messages.is_empty()
    }

    pub fn push(&mut self, message: Message) -> Result<()> {
        ensure!(self.messages.len() < MOST_MESSAGES, "too much text already waits for its prompt");
        self.messages.push_back(message);
        Ok(())
    }

    pub fn clear(&mut self) {
        self.messages.clear();
    }

    pub fn note_screen(&mut self, screen: &Screen) {
        self.has_shown_input_box |= screen.shows_input_box;
    }

    pub fn has_shown_input_box(&self) -> bool {
        self.has_shown_input_box
    }

    /// How long it is until the next message may be typed.
    pub fn time_to_settle(&self, now: Moment) -> Duration {
        self.last_typed.map_or(Duration::ZERO, |typed| (typed + SCREEN_SETTLES).since(now))
    }

    /// Books the next turn to type, for a message that does not wait here. Returns how long it is until that turn.
    pub fn book_turn(&mut self, now: Moment) -> Duration {
        let wait = self.time_to_settle(now);
        self.last_typed = Some(now + wait);
        wait
    }

    /// The oldest message, unless something on the screen could take its keys for something else.
    pub fn take_next(&mut self, screen: &Screen, may_be_starting: bool, now: Moment) -> Option<Message> {
        let message = self.messages.front()?;
        let lacks_input_box = !screen.shows_input_box && (self.has_shown_input_box || may_be_starting);
        let would_run = message.send_as == SendAs::Prompt && screen.in_shell_mode;
        if screen.shows_dialog || lacks_input_box || would_run || screen.draft == Draft::InTheWay {
            return None;
        }
        self.last_typed = Some(now);
        self.messages.pop_front()
    }
}
