//! Counts the work that other threads have under way, so that a restart can wait for a moment with none.

use std::sync::Arc;

use parking_lot::{Condvar, Mutex};

#[derive(Default)]
struct State {
    under_way: usize,
    is_frozen: bool,
}

#[derive(Default)]
pub struct Activity {
    state: Mutex<State>,
    thawed: Condvar,
}

/// One piece of work, which ends when this is dropped.
pub struct Busy(Arc<Activity>);

/// No work can begin until this is dropped.
pub struct Frozen(Arc<Activity>);

impl Activity {
    /// Waits while the server is being handed over. If that succeeds, this never returns.
    pub fn begin(self: &Arc<Self>) -> Busy {
        let mut state = self.state.lock();
        self.thawed.wait_while(&mut state, |state| state.is_frozen);
        state.under_way += 1;
        Busy(self.clone())
    }

    /// `None` while any work is under way.
    pub fn freeze(self: &Arc<Self>) -> Option<Frozen> {
        let mut state = self.state.lock();
        state.is_frozen = state.under_way == 0;
        state.is_frozen.then(|| Frozen(self.clone()))
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        self.0.state.lock().under_way -= 1;
    }
}

impl Drop for Frozen {
    fn drop(&mut self) {
        self.0.state.lock().is_frozen = false;
        self.0.thawed.notify_all();
    }
}
