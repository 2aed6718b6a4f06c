//! Waits on conditions, for long enough that a busy machine fails nothing.

use std::fmt::Debug;
use std::thread::sleep;
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(60);

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    eventually_some(what, || holds().then_some(()));
}

#[track_caller]
pub fn eventually_some<T>(what: &str, probe: impl FnMut() -> Option<T>) -> T {
    let Some(found) = poll(PATIENCE, probe) else { panic!("gave up waiting until {what}") };
    found
}

/// Shows the last value seen if it never becomes the wanted one.
#[track_caller]
pub fn eventually_equal<T: PartialEq<W> + Debug, W: Debug>(mut probe: impl FnMut() -> T, wanted: W) {
    if poll(PATIENCE, || (probe() == wanted).then_some(())).is_none() {
        assert_eq!(probe(), wanted, "gave up waiting");
    }
}

/// For a step that may have to be repeated.
pub fn holds_within(limit: Duration, mut holds: impl FnMut() -> bool) -> bool {
    poll(limit, || holds().then_some(())).is_some()
}

pub(super) fn poll<T>(limit: Duration, mut probe: impl FnMut() -> Option<T>) -> Option<T> {
    let started = Instant::now();
    loop {
        let found = probe();
        if found.is_some() || started.elapsed() > limit {
            return found;
        }
        sleep((started.elapsed() / 4).clamp(Duration::from_millis(1), Duration::from_millis(100)));
    }
}
