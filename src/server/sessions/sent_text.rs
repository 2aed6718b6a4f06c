//! Follows text that cube has typed into Claude Code until its turn begins, so that the session counts as working.

use std::time::Duration;

/// How long a prompt may take to raise its hook, on a busy machine.
const PROMPT_PATIENCE: Duration = Duration::from_secs(10);
/// Most `/` and `!` commands start no turn, and raise no hook.
const COMMAND_PATIENCE: Duration = Duration::from_secs(1);

#[derive(Debug, Default)]
pub struct SentText {
    /// Texts that no hook has told of yet.
    unheard: usize,
    is_turn_open: bool,
    /// A text arrived in the middle of a turn. Its own turn will begin without another hook.
    is_queued: bool,
}

impl SentText {
    /// Returns how long to wait before [`give_up`](Self::give_up).
    pub fn typed(&mut self, text: &str, as_prompt: bool) -> Duration {
        self.unheard += 1;
        let is_command = !as_prompt && text.trim_start().starts_with(['/', '!']);
        if is_command { COMMAND_PATIENCE } else { PROMPT_PATIENCE }
    }

    pub fn is_unheard(&self) -> bool {
        self.unheard > 0
    }

    pub fn give_up(&mut self) {
        self.unheard = 0;
    }

    pub fn prompted(&mut self) {
        self.is_queued |= self.is_turn_open && self.is_unheard();
        self.unheard = self.unheard.saturating_sub(1);
        self.is_turn_open = true;
    }

    /// Claude Code sends what is queued along with the results of a batch of calls.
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
