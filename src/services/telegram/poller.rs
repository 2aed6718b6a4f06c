//! Waits on Telegram for what the user sends, and keeps trying through every failure.

use std::sync::Weak;
use std::sync::mpsc::Sender;
use std::thread;
use std::time::{Duration, Instant};

use super::api::{Bot, MAX_UPDATES};
use super::chat::Event;

pub const LONG_POLL: Duration = Duration::from_secs(50);
/// Keeps a server that does not hold the poll from being asked in a tight loop.
pub const SHORTEST_POLL: Duration = Duration::from_millis(300);
/// Fewer failures in a row are a passing fault, and not worth showing.
pub const FAILURES_TO_REPORT: u32 = 3;

/// Returns once the chat is gone. Updates taken after that are not confirmed, and so go to the next poller.
pub fn run(bot: &Bot, events: &Sender<Event>, chat: &Weak<()>) {
    let (mut offset, mut failures, mut backlog) = (None, 0, true);
    while chat.strong_count() > 0 {
        let started = Instant::now();
        // After a failure, a poll that returns at once shows at once that all is well again.
        let wait = if backlog || failures > 0 { Duration::ZERO } else { LONG_POLL };
        match bot.updates(&mut offset, wait) {
            Ok(updates) => {
                if std::mem::take(&mut failures) > 0 {
                    _ = events.send(Event::Polling(None));
                }
                let taken = updates.len();
                if events.send(Event::Updates { updates, backlog }).is_err() {
                    return;
                }
                backlog &= taken == MAX_UPDATES;
                if taken == 0 && !wait.is_zero() {
                    thread::sleep(SHORTEST_POLL.saturating_sub(started.elapsed()));
                }
            }
            Err(failure) => {
                failures += 1;
                if failure.is_lasting() || failures >= FAILURES_TO_REPORT {
                    _ = events.send(Event::Polling(Some(failure.to_string())));
                }
                thread::sleep(failure.pause(failures));
            }
        }
    }
}
