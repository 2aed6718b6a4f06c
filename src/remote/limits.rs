//! How much a host may send, and how fast. A host that is a cube keeps within these by itself.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::channel::Misbehaviour;
use crate::call::RequestId;
use crate::protocol::FromHost;

pub const MOST_SESSIONS: usize = 256;
pub const LARGEST_SESSION: usize = 128 << 10;
pub const MOST_REQUESTS: usize = 256;
pub const LARGEST_REQUEST: usize = 1 << 20;
/// Of the requests that are sent whole. Any further one is sent as a small stand-in.
pub const MOST_REQUEST_BYTES: usize = 8 << 20;
const MOST_INPUT_VALUES: usize = 10_000;
const DEEPEST_INPUT: usize = 64;

// Each message uses up some of the host's time, and one that has run ahead of the clock is read more slowly.
const MOST_TIME_AHEAD: Duration = Duration::from_secs(30);
const COST_OF_A_BYTE: Duration = Duration::from_nanos(50);
const COST_OF_A_FRAME: Duration = Duration::from_micros(200);
const COST_OF_A_CHANGE: Duration = Duration::from_millis(10);
const ONE_MORE_AFTER: Duration = Duration::from_secs(1);

/// Whether a call's input can be read at the other end, and shown there without taking much memory.
pub fn is_simple_enough(input: &Value) -> bool {
    let mut values = 0;
    let mut unvisited = vec![(input, 0)];
    while let Some((value, depth)) = unvisited.pop() {
        values += 1;
        if values + unvisited.len() > MOST_INPUT_VALUES || depth > DEEPEST_INPUT {
            return false;
        }
        let items = value.as_array().into_iter().flatten();
        let fields = value.as_object().into_iter().flat_map(|fields| fields.values());
        unvisited.extend(items.chain(fields).map(|inner| (inner, depth + 1)));
    }
    true
}

/// What one link has made this side hold.
#[derive(Default)]
pub struct Holdings {
    sessions: HashSet<String>,
    requests: HashMap<RequestId, usize>,
}

impl Holdings {
    pub fn count(&self) -> usize {
        self.sessions.len() + self.requests.len()
    }

    pub fn admit(&mut self, message: &FromHost, size: usize) -> Result<(), Misbehaviour> {
        let (is_within, what) = match message {
            FromHost::Session(session) => {
                self.sessions.insert(session.info.key.clone());
                (size <= LARGEST_SESSION && self.sessions.len() <= MOST_SESSIONS, "sessions")
            }
            FromHost::Request(hosted) => {
                self.requests.insert(hosted.request.id, size);
                // The stand-ins need room too.
                let all_fit = self.requests.values().sum::<usize>() <= 2 * MOST_REQUEST_BYTES;
                let is_small = size <= LARGEST_REQUEST && is_simple_enough(&hosted.request.call.input);
                (is_small && all_fit && self.requests.len() <= MOST_REQUESTS, "requests")
            }
            FromHost::SessionGone { key } => {
                self.sessions.remove(key);
                return Ok(());
            }
            FromHost::Closed { id, .. } => {
                self.requests.remove(id);
                return Ok(());
            }
            _ => return Ok(()),
        };
        if is_within { Ok(()) } else { Err(Misbehaviour(format!("too many {what}, or one that is too large"))) }
    }
}

/// Outlasts a link, so that a host gains nothing by breaking it.
pub struct Pace {
    used_until: Instant,
}

impl Pace {
    pub fn new(now: Instant) -> Self {
        Self { used_until: now }
    }

    /// How long to wait before reading the next message.
    pub fn pause_after(&mut self, message: Option<&FromHost>, size: usize, now: Instant) -> Duration {
        let cost = match message {
            Some(FromHost::Frame { .. } | FromHost::Tunnel(..) | FromHost::Reply { .. }) => COST_OF_A_FRAME,
            _ => COST_OF_A_CHANGE,
        };
        self.used_until = self.used_until.max(now) + cost + COST_OF_A_BYTE * size as u32;
        self.used_until.saturating_duration_since(now + MOST_TIME_AHEAD)
    }
}

/// For what can be dropped without harm: so many at once, and then one a second.
pub struct Ration {
    at_once: u32,
    used_until: Instant,
}

impl Ration {
    pub fn new(at_once: u32, now: Instant) -> Self {
        Self { at_once, used_until: now }
    }

    pub fn allows_one(&mut self, now: Instant) -> bool {
        let is_left = self.used_until < now + ONE_MORE_AFTER * self.at_once;
        if is_left {
            self.used_until = self.used_until.max(now) + ONE_MORE_AFTER;
        }
        is_left
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_burst_is_read_at_once_and_a_flood_at_a_fixed_pace() {
        let news = FromHost::Notify { key: None, title: String::new(), detail: String::new() };
        let start = Instant::now();
        let (mut pace, mut now) = (Pace::new(start), start);
        for _ in 0..3000 {
            assert_eq!(pace.pause_after(Some(&news), 0, now), Duration::ZERO);
        }
        for _ in 0..1000 {
            now += pace.pause_after(Some(&news), 0, now);
        }
        assert_eq!(now - start, Duration::from_secs(10));
    }

    #[test]
    fn a_ration_that_is_used_up_comes_back_with_time() {
        let now = Instant::now();
        let mut ration = Ration::new(10, now);
        let mut allowed_at = |now| (0..100).filter(|_| ration.allows_one(now)).count();
        assert_eq!([allowed_at(now), allowed_at(now + Duration::from_secs(3))], [10, 3]);
    }

    #[test]
    fn an_input_that_is_small_as_text_and_large_in_memory_is_not_simple() {
        let deep = (0..100).fold(json!(0), |inner, _| json!([inner]));
        assert!(!is_simple_enough(&deep) && !is_simple_enough(&json!({"list": vec![0; 20_000]})));
        assert!(is_simple_enough(&json!({"content": "a".repeat(500_000), "edits": vec![json!({"a": 1}); 100]})));
    }
}
