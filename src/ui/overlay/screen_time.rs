//! Tells when the request on screen has been in front of the user for long enough to be answered.
//!
//! Buffers hide a stalled link, so a frame that was written proves nothing. A query follows the frame, and the
//! terminal's reply shows that the frame has arrived.

use std::time::{Duration, Instant};

/// How long a reply is waited for before the query is repeated, in case that reply was lost.
const ASK_AGAIN_AFTER: Duration = Duration::from_secs(1);
/// How long a reply is waited for before the user is told.
const OVERDUE_AFTER: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, Copy, Default)]
enum Stage {
    #[default]
    Unseen,
    /// The request is in a frame that no query has followed yet.
    Drawn,
    /// The query of this number was the first to follow the frame.
    Sent { query: u64, first_asked: Instant, last_asked: Instant },
    /// The terminal confirmed the frame at this time.
    Arrived(Instant),
}

#[derive(Debug, Default)]
pub struct ScreenTime {
    stage: Stage,
    /// How long the request must be on screen, from its arrival.
    settling_time: Duration,
    /// Replies carry no number, but come in the order of their queries, so both are counted.
    queries: u64,
    replies: u64,
}

impl ScreenTime {
    /// Starts from nothing: the request must be drawn again, and then stay on screen for this long.
    pub fn restart(&mut self, settling_time: Duration) {
        self.settling_time = settling_time;
        self.forget();
    }

    /// What was seen no longer counts.
    pub fn forget(&mut self) {
        self.stage = Stage::Unseen;
    }

    /// The frame being made shows the request. Only the first such frame starts anything.
    pub fn drawn(&mut self) {
        if matches!(self.stage, Stage::Unseen) {
            self.stage = Stage::Drawn;
        }
    }

    /// Whether a query must follow the frame that was just made. It then counts as sent.
    pub fn take_query(&mut self, now: Instant) -> bool {
        match &mut self.stage {
            Stage::Drawn => self.stage = Stage::Sent { query: self.queries + 1, first_asked: now, last_asked: now },
            Stage::Sent { last_asked, .. } if now >= *last_asked + ASK_AGAIN_AFTER => *last_asked = now,
            _ => return false,
        }
        self.queries += 1;
        true
    }

    pub fn replied(&mut self, now: Instant) {
        // A reply that nothing asked for must not be kept for a later query.
        self.replies = self.queries.min(self.replies + 1);
        match &mut self.stage {
            Stage::Sent { query, .. } if self.replies >= *query => self.stage = Stage::Arrived(now),
            // A lost reply leaves the count short for good. Asking again at once makes that up in a round trip.
            Stage::Sent { last_asked, .. } => *last_asked = now.checked_sub(ASK_AGAIN_AFTER).unwrap_or(now),
            _ => {}
        }
    }

    pub fn unanswered_queries(&self) -> u64 {
        self.queries - self.replies
    }

    /// Counts queries that another server sent to the same terminal.
    pub fn expect_replies(&mut self, count: u64) {
        self.queries += count;
    }

    pub fn is_settled(&self, now: Instant) -> bool {
        matches!(self.stage, Stage::Arrived(at) if now >= at + self.settling_time)
    }

    pub fn is_overdue(&self, now: Instant) -> bool {
        matches!(self.stage, Stage::Sent { first_asked, .. } if now >= first_asked + OVERDUE_AFTER)
    }

    /// When another frame is needed: to repeat the query, or to show the buttons.
    pub fn next_frame(&self, now: Instant) -> Option<Instant> {
        match self.stage {
            Stage::Unseen => None,
            Stage::Drawn => Some(now + ASK_AGAIN_AFTER),
            Stage::Sent { last_asked, .. } if now >= last_asked + ASK_AGAIN_AFTER => Some(now + ASK_AGAIN_AFTER),
            Stage::Sent { last_asked, .. } => Some(last_asked + ASK_AGAIN_AFTER),
            Stage::Arrived(_) if self.is_settled(now) => None,
            Stage::Arrived(at) => Some(at + self.settling_time),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replies_that_were_lost_cost_round_trips_and_no_waiting() {
        let now = Instant::now() + ASK_AGAIN_AFTER;
        let mut screen_time = ScreenTime { queries: 8, ..ScreenTime::default() };
        screen_time.drawn();
        while screen_time.take_query(now) {
            screen_time.replied(now);
        }
        assert!(screen_time.is_settled(now));
    }
}
