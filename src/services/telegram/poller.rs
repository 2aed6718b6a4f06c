//! Waits on Telegram for what the user sends, and keeps trying through every failure.

use std::sync::Weak;
use std::sync::mpsc::Sender;
use std::thread;
use std::time::{Duration, Instant};

use super::api::{Bot, MAX_UPDATES};
use super::chat::{Arrival, Event};

pub const LONG_POLL: Duration = Duration::from_secs(50);
/// Keeps a server that does not hold the poll from being asked in a tight loop.
pub const SHORTEST_POLL: Duration = Duration::from_millis(300);
/// Fewer failures in a row are a passing fault, and not worth showing.
pub const FAILURES_TO_REPORT: u32 = 3;

/// Returns once the worker is gone. Updates taken after that are not confirmed, and so go to the next poller.
pub fn run(bot: &Bot, events: &Sender<Event>, worker_alive: &Weak<()>) {
    let mut offset = None;
    let mut failures = 0;
    let mut arrival = Arrival::Backlog;
    while worker_alive.strong_count() > 0 {
        let started = Instant::now();
        // After a failure, a poll that returns at once shows at once that all is well again.
        let wait = if arrival == Arrival::Backlog || failures > 0 { Duration::ZERO } else { LONG_POLL };
        let updates = match bot.updates(&mut offset, wait) {
            Ok(updates) => updates,
            Err(failure) => {
                failures += 1;
                if failure.is_lasting() || failures >= FAILURES_TO_REPORT {
                    _ = events.send(Event::PollingProblem(Some(failure.to_string())));
                }
                thread::sleep(failure.pause(failures));
                continue;
            }
        };
        if failures > 0 {
            failures = 0;
            _ = events.send(Event::PollingProblem(None));
        }

        let update_count = updates.len();
        if events.send(Event::Updates(updates, arrival)).is_err() {
            return;
        }
        // Only a full batch can have more of the backlog behind it.
        if update_count != MAX_UPDATES {
            arrival = Arrival::Live;
        }
        if update_count == 0 && !wait.is_zero() {
            thread::sleep(SHORTEST_POLL.saturating_sub(started.elapsed()));
        }
    }
}
