//! Gives each call one allowance of work, so that no input takes long. It counts steps, never time.

use std::cell::Cell;

/// Prices, in units of roughly 50 ns.
pub mod cost {
    pub const TOKEN: usize = 100;
    pub const COMMAND: usize = 500;
    pub const WORD: usize = 40;
    /// One piece of a word, or one of the values that a word expands to.
    pub const PIECE: usize = WORD / 4;
    pub const FILE_QUERY: usize = 40;
    pub const FOLDER_ENTRY: usize = 25;
    pub const REGEX: usize = 20_000;

    /// The price of copying text.
    pub fn of_copying(text: &str) -> usize {
        text.len() / 8
    }

    /// The price of looking at each character of a text.
    pub fn of_scanning(text: &str) -> usize {
        text.len() / 4
    }
}

const ALLOWANCE: usize = 5_000_000;
/// With less than this left, long searches give up so that the rest of the command can still be judged.
const RESERVE: usize = ALLOWANCE / 10;

pub const TOO_MUCH: &str = "it is too large or too involved to work out";

#[derive(Debug)]
pub struct Budget {
    left: Cell<usize>,
}

impl Budget {
    pub fn new() -> Self {
        Self { left: Cell::new(ALLOWANCE) }
    }

    /// Takes the units from the allowance, and says whether any is left.
    pub fn spend(&self, units: usize) -> bool {
        self.left.set(self.left.get().saturating_sub(units));
        !self.is_spent()
    }

    pub fn is_low(&self) -> bool {
        self.left.get() < RESERVE
    }

    pub fn exhaust(&self) {
        self.left.set(0);
    }

    pub fn is_spent(&self) -> bool {
        self.left.get() == 0
    }
}
