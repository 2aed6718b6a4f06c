//! Follows text that cube has typed into an agent until its turn begins, so that the session counts as working.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Moment;
use crate::protocol::{Message, SendAs};

/// How long a prompt may take to raise its hook, on a busy machine.
const PROMPT_PATIENCE: Duration = Duration::from_secs(10);
/// Most `/` and `!` commands start no turn, and raise no hook.
const COMMAND_PATIENCE: Duration = Duration::from_secs(1);

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct SentText {
    /// Texts that no hook has told of yet.
    unheard: usize,
    give_up_at: Option<Moment>,
    is_turn_open: bool,
    /// A text arrived in the middle of a turn. Its own turn will begin without another hook.
    is_queued: bool,
}

impl SentText {
    pub fn typed(&mut self, message: &Message, now: Moment) {
        let is_command = message.send_as == SendAs::Typed && message.text.trim_start().starts_with(['/', '!']);
        let patience = if is_command { COMMAND_PATIENCE } else { PROMPT_PATIENCE };
        self.unheard += 1;
        self.give_up_at = Some(now + patience);
    }

    pub fn is_unheard(&self) -> bool {
        self.unheard > 0
    }

    /// A hook has told of a turn's start, and none of its end.
    pub fn is_turn_open(&self) -> bool {
        self.is_turn_open
    }

    /// When to stop waiting for a turn that has not begun.
    pub fn due(&self) -> Option<Moment> {
        self.give_up_at.filter(|_| self.is_unheard())
    }

    pub fn give_up(&mut self) {
        self.unheard = 0;
    }

    pub fn prompted(&mut self) {
        if self.is_turn_open && self.is_unheard() {
            self.is_queued = true;
        }
        self.unheard = self.unheard.saturating_sub(1);
        self.is_turn_open = true;
    }

    /// An agent sends what is queued along with the results of a batch of calls.
    pub fn batch_ended(&mut self) {
        self.is_queued = false;
    }

    /// Says whether a queued text now begins its turn.
    pub fn turn_ended(&mut self) -> bool {
        self.is_turn_open = std::mem::take(&mut self.is_queued);
        self.is_turn_open
    }

    pub fn turn_broke_off(&mut self) {
        self.is_turn_open = false;
        self.is_queued = false;
    }
}
