//! What one conversation has been through since its user last spoke, and so whether a stop may be retried.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::agent::abridge;
use crate::config::StopSettings;
use crate::services::common::ending::Ending;

const RETRY_ERROR: &str = "From cube: You stopped on an error, and the user is away. If there is a safe way to put it right \
    within the task that you were given, try it. Otherwise say what is in the way, and stop.";
const RETRY_API_ERROR: &str = "From cube: An API error cut your turn short. Carry on from where you were.";
const MAX_BACKOFF: Duration = Duration::from_secs(3600);
/// Each wait after an API error is this many times as long as the last.
const BACKOFF_FACTOR: u32 = 4;
const RECENT_PROMPTS: usize = 5;
const MAX_PROMPT_BYTES: usize = 4000;
/// After this many denials since their last prompt, the user is told.
pub const REPEATED_DENIALS: usize = 3;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Conversation {
    /// The user's own words, oldest first.
    pub prompts: VecDeque<String>,
    /// Only the user's prompt resets this and the next two, so that no chain of retries can feed itself.
    pub retries: u32,
    /// Set by a denial, a time-out or Esc, after which the agent must not be urged on.
    halted: bool,
    denials: usize,
    /// The end of the last turn, until it is retried or reported, or another turn begins.
    #[serde(skip)]
    pub stop: Option<Stop>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Stop {
    pub ending: Ending,
    pub last_message: String,
    pub at: Instant,
    pub retry_at: Option<Instant>,
}

impl Stop {
    pub fn retry_prompt(&self) -> &'static str {
        if self.ending == Ending::Error { RETRY_ERROR } else { RETRY_API_ERROR }
    }
}

pub fn is_retry_prompt(prompt: &str) -> bool {
    prompt.contains(RETRY_ERROR) || prompt.contains(RETRY_API_ERROR)
}

impl Conversation {
    /// Remembers the prompt, and forgets all else but the earlier prompts.
    pub fn user_said(&mut self, prompt: &str) {
        let mut prompts = std::mem::take(&mut self.prompts);
        if prompts.len() == RECENT_PROMPTS {
            prompts.pop_front();
        }
        prompts.push_back(abridge(prompt, MAX_PROMPT_BYTES));
        *self = Self { prompts, ..Self::default() };
    }

    pub fn halt(&mut self) {
        self.halted = true;
    }

    /// Returns true once in a turn, when the agent seems to be stuck on denials.
    pub fn count_denial(&mut self) -> bool {
        self.denials += 1;
        self.denials == REPEATED_DENIALS
    }

    /// How long to wait before retrying, if a retry is in order.
    pub fn retry_delay(&self, ending: Ending, settings: &StopSettings) -> Option<Duration> {
        if self.halted || self.retries >= settings.max_retries {
            return None;
        }
        match ending {
            Ending::Error => Some(Duration::ZERO),
            Ending::TemporaryApiError => {
                let first_delay = Duration::from_secs(settings.backoff_seconds.into());
                let growth = BACKOFF_FACTOR.saturating_pow(self.retries);
                Some(first_delay.saturating_mul(growth).min(MAX_BACKOFF))
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retries_back_off_and_run_out_until_the_user_speaks() {
        let settings = StopSettings::default();
        let mut conversation = Conversation::default();
        let delays = [0, 1, 2].map(|retries| {
            conversation.retries = retries;
            conversation.retry_delay(Ending::TemporaryApiError, &settings).map(|delay| delay.as_secs())
        });
        assert_eq!(delays, [Some(30), Some(120), None]);
        conversation.user_said("try another way");
        assert_eq!(conversation.retry_delay(Ending::Error, &settings), Some(Duration::ZERO));
    }

    #[test]
    fn only_errors_that_may_pass_are_retried_and_none_after_a_refusal() {
        let settings = StopSettings::default();
        let mut conversation = Conversation::default();
        for ending in [Ending::Finished, Ending::Question, Ending::ApiError, Ending::Interrupted, Ending::TimedOut] {
            assert_eq!(conversation.retry_delay(ending, &settings), None);
        }
        conversation.halt();
        assert_eq!(conversation.retry_delay(Ending::Error, &settings), None);
        assert_eq!(conversation.retry_delay(Ending::TemporaryApiError, &settings), None);
    }
}
