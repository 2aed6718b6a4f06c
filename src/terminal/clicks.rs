//! Tells double and triple clicks in a pane from single ones, which terminals leave to the program.

use std::cell::Cell;
use std::time::{Duration, Instant};

const INTERVAL: Duration = Duration::from_millis(400);
/// The click after a triple click is a single one again.
const LONGEST_RUN: u8 = 3;

#[derive(Clone, Copy)]
struct Click {
    cell: (u16, u16),
    time: Instant,
    count: u8,
}

/// This is kept with the pane because copy mode, which asks for the count, may end between one click and the next.
#[derive(Default)]
pub struct Clicks {
    last: Cell<Option<Click>>,
}

impl Clicks {
    /// Notes a press, and returns its place in a run of them on one cell.
    pub fn count(&self, column: u16, row: u16, time: Instant) -> u8 {
        let cell = (column, row);
        let count = match self.last.get() {
            Some(last) if last.cell == cell && time - last.time <= INTERVAL => last.count % LONGEST_RUN + 1,
            _ => 1,
        };
        self.last.set(Some(Click { cell, time, count }));
        count
    }
}
