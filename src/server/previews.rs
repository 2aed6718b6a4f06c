//! Takes waiting deletions in turn for their previews, a few at a time, so that walking folders never starves the loop.

use std::collections::VecDeque;

use crate::call::RequestId;

/// More than one, so that a slow disk does not hold up the others.
const MOST_RUNNING: usize = 2;

#[derive(Default)]
pub struct Previews {
    /// Oldest first, as the overlay shows them.
    waiting: VecDeque<RequestId>,
    running: usize,
}

impl Previews {
    pub fn add(&mut self, id: RequestId) {
        self.waiting.push_back(id);
    }

    pub fn finished(&mut self) {
        self.running -= 1;
    }

    /// The next one to start, if there is room. Those of requests that have ended are dropped.
    pub fn start_next(&mut self, is_held: impl Fn(RequestId) -> bool) -> Option<RequestId> {
        self.waiting.retain(|id| is_held(*id));
        if self.running >= MOST_RUNNING {
            return None;
        }
        let next = self.waiting.pop_front()?;
        self.running += 1;
        Some(next)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_run_at_once_and_none_for_a_request_that_has_ended() {
        let mut previews = Previews { waiting: (1..=5).collect(), running: 0 };
        let started: Vec<_> = std::iter::from_fn(|| previews.start_next(|_| true)).collect();
        assert_eq!(started, [1, 2]);

        previews.finished();

        assert_eq!(previews.start_next(|id| id == 5), Some(5));
        assert!(previews.waiting.is_empty());
    }
}
