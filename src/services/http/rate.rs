//! Holds each credential to `http.requests_per_minute`.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Instant;

use parking_lot::Mutex;

use super::Credential;
use super::refusal::Refusal;

/// A leaky bucket for each credential, so that a flood of questions cannot keep the answers out.
pub struct RateLimits {
    per_minute: AtomicU32,
    /// How full each is, and when that was worked out.
    buckets: Mutex<[(f64, Instant); 2]>,
}

impl RateLimits {
    pub fn new(per_minute: u32) -> Self {
        Self { per_minute: per_minute.into(), buckets: Mutex::new([(0.0, Instant::now()); 2]) }
    }

    pub fn set(&self, per_minute: u32) {
        self.per_minute.store(per_minute, Ordering::Relaxed);
    }

    pub fn admit(&self, credential: Credential) -> Result<(), Refusal> {
        self.seconds_to_wait(credential, Instant::now()).map_or(Ok(()), |seconds| {
            Err(Refusal::retry_after(seconds, "more calls than `http.requests_per_minute` allows"))
        })
    }

    fn seconds_to_wait(&self, credential: Credential, now: Instant) -> Option<u32> {
        let limit = f64::from(Some(self.per_minute.load(Ordering::Relaxed)).filter(|limit| *limit > 0)?);
        let mut buckets = self.buckets.lock();
        let (level, since) = &mut buckets[credential as usize];
        *level = (*level - now.duration_since(*since).as_secs_f64() * limit / 60.0).clamp(0.0, limit);
        *since = now;
        let excess = *level + 1.0 - limit;
        if excess > 0.0 {
            return Some((excess * 60.0 / limit).ceil() as u32);
        }
        *level += 1.0;
        None
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_bucket_takes_a_minutes_worth_at_once_and_then_drains() {
        let (limits, start) = (RateLimits::new(2), Instant::now());
        let ask = |seconds| limits.seconds_to_wait(Credential::Ask, start + Duration::from_secs(seconds));
        assert_eq!(
            [ask(0), ask(0), ask(0), ask(15), ask(30), ask(30)],
            [None, None, Some(30), Some(15), None, Some(30)]
        );
        assert_eq!(limits.seconds_to_wait(Credential::Answer, start), None);
        limits.set(0);
        assert_eq!(ask(30), None);
    }
}
