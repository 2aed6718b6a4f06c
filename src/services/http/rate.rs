//! Holds each credential to `http.requests_per_minute`.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Instant;

use parking_lot::Mutex;

use super::Credential;
use super::refusal::Refusal;

const SECONDS_PER_MINUTE: f64 = 60.0;

/// A leaky bucket for each credential, so that a flood of questions cannot keep the answers out.
pub struct RateLimits {
    /// Zero means that there is no limit.
    per_minute: AtomicU32,
    /// Indexed by [`Credential`].
    buckets: Mutex<[Bucket; 2]>,
}

/// Each call adds one to the level, and a minute drains a full bucket.
#[derive(Clone, Copy)]
struct Bucket {
    level: f64,
    measured_at: Instant,
}

impl RateLimits {
    pub fn new(per_minute: u32) -> Self {
        let empty = Bucket { level: 0.0, measured_at: Instant::now() };
        Self { per_minute: per_minute.into(), buckets: Mutex::new([empty; 2]) }
    }

    pub fn set(&self, per_minute: u32) {
        self.per_minute.store(per_minute, Ordering::Relaxed);
    }

    pub fn admit(&self, credential: Credential) -> Result<(), Refusal> {
        match self.seconds_to_wait(credential, Instant::now()) {
            Some(seconds) => Err(Refusal::retry_after(seconds, "more calls than `http.requests_per_minute` allows")),
            None => Ok(()),
        }
    }

    /// `None` if the call may go ahead, in which case it is counted.
    fn seconds_to_wait(&self, credential: Credential, now: Instant) -> Option<u32> {
        let per_minute = self.per_minute.load(Ordering::Relaxed);
        if per_minute == 0 {
            return None;
        }
        let limit = f64::from(per_minute);
        let mut buckets = self.buckets.lock();
        let bucket = &mut buckets[credential as usize];

        let elapsed_seconds = now.duration_since(bucket.measured_at).as_secs_f64();
        let drained = elapsed_seconds * limit / SECONDS_PER_MINUTE;
        bucket.level = (bucket.level - drained).clamp(0.0, limit);
        bucket.measured_at = now;

        let excess = bucket.level + 1.0 - limit;
        if excess > 0.0 {
            let seconds_to_drain = excess * SECONDS_PER_MINUTE / limit;
            return Some(seconds_to_drain.ceil() as u32);
        }
        bucket.level += 1.0;
        None
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_bucket_takes_a_minutes_worth_at_once_and_then_drains() {
        let limits = RateLimits::new(2);
        let start = Instant::now();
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
