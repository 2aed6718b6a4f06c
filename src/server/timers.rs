//! Everything that the loop does later. With no timer set, an idle server never wakes.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::view::ClientId;
use crate::protocol::PaneId;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Timer {
    /// Only wakes the loop, for a frame that was held back.
    Wake,
    Redraw,
    /// A lone Esc has waited long enough to be a key.
    FlushKeys(ClientId),
    /// A program began a synchronized frame, and has not ended it.
    EndFrame(PaneId),
    Inspect(PaneId),
    /// Something falls due in the broker, such as a request's time-out.
    Broker,
    SweepOutside,
    MeasureBranches,
    UpdateGuests,
    /// A restart looks whether all that was under way has ended.
    Restart,
    RefreshHistory,
    TidyHistory,
    PruneHistory,
    Reload,
    SaveLayout,
    /// Programs that ignored the hang-up get killed.
    KillDying,
    EndIfUnused,
    Finish,
}

#[derive(Default)]
pub struct Timers(BTreeMap<Timer, Instant>);

impl Timers {
    /// A timer that is already due sooner stays so.
    pub fn schedule(&mut self, timer: Timer, delay: Duration) {
        self.schedule_at(timer, Instant::now() + delay);
    }

    pub fn schedule_at(&mut self, timer: Timer, at: Instant) {
        let due = self.0.entry(timer).or_insert(at);
        *due = at.min(*due);
    }

    /// Puts a timer off, even if it was due sooner.
    pub fn postpone(&mut self, timer: Timer, delay: Duration) {
        self.0.insert(timer, Instant::now() + delay);
    }

    pub fn cancel(&mut self, timer: Timer) {
        self.0.remove(&timer);
    }

    pub fn is_set(&self, timer: Timer) -> bool {
        self.0.contains_key(&timer)
    }

    pub fn next(&self) -> Option<Instant> {
        self.0.values().min().copied()
    }

    pub fn take_due(&mut self, now: Instant) -> Vec<Timer> {
        self.0.extract_if(.., |_, due| *due <= now).map(|(timer, _)| timer).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: Duration = Duration::from_secs(3600);

    #[test]
    fn scheduling_keeps_the_sooner_time_and_postponing_does_not() {
        let start = Instant::now();
        let mut timers = Timers::default();
        for timer in [Timer::Redraw, Timer::Reload] {
            timers.schedule_at(timer, start);
        }
        timers.schedule(Timer::Redraw, HOUR);
        timers.postpone(Timer::Reload, HOUR);

        assert_eq!(timers.next(), Some(start));
        assert_eq!(timers.take_due(start), [Timer::Redraw]);
        assert_eq!(timers.take_due(start + 2 * HOUR), [Timer::Reload]);
        assert_eq!(timers.next(), None);
    }
}
