//! One pane's screen: bytes in; cells, history and replies out. Also both directions of the user's own terminal.
//!
//! Output goes `scan` → `emulator` (what vt100 lacks) → `grid` (vt100) → `history`. Nothing here does I/O or reads
//! a clock.

mod clicks;
mod decoder;
mod draw;
mod emulator;
mod encode;
mod flood;
mod grid;
mod history;
mod host;
mod keys;
mod modes;
mod painter;
mod pen;
mod queries;
mod reflow;
mod scan;
mod snapshot;
mod styled;
#[cfg(test)]
mod tests;

use std::panic::{AssertUnwindSafe, catch_unwind};

use memchr::memmem;

pub use self::decoder::{Decoded, Decoder};
pub use self::draw::{Cursor, CursorShape, Seen};
use self::emulator::Emulator;
pub use self::host::{
    ASK_ATTRIBUTES, ENTER, HostColours, LEAVE, MouseLevel, Rgb, clipboard, mouse_reporting, notification, title,
};
pub use self::painter::Painter;
use self::scan::Token;
pub use self::snapshot::Snapshot;

/// The most output that waits for the end of one string or one synchronized frame.
const UNREAD_LIMIT: usize = 2 << 20;
const END_OF_FRAME: &[u8] = b"\x1b[?2026l";

/// What a program asks of the world outside its screen.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Effect {
    /// The answer to a query, to be written to the program.
    Reply(Vec<u8>),
    Bell,
    Title(String),
    Clipboard(String),
    Notify(String),
    Agent(AgentStatus),
}

/// What an agent says of itself through OSC 7501.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AgentStatus {
    Idle,
    Working,
    Blocked,
    Done,
    Error,
    Clear,
}

pub struct Terminal {
    emulator: Emulator,
    size: (u16, u16),
    /// An unfinished sequence, or an unfinished synchronized frame.
    unread: Vec<u8>,
    clicks: clicks::Clicks,
}

impl Terminal {
    pub fn new(columns: u16, rows: u16, history_lines: usize) -> Self {
        let emulator = Emulator::new(columns, rows, history_lines);
        Self { emulator, size: (columns, rows), unread: Vec::new(), clicks: Default::default() }
    }

    /// Takes a program's output, cut anywhere. A flood goes fastest in large pieces.
    pub fn feed(&mut self, bytes: &[u8]) {
        let mut unread = std::mem::take(&mut self.unread);
        let bytes = if unread.is_empty() {
            bytes
        } else {
            unread.extend_from_slice(bytes);
            &unread
        };
        let Some(rest) = self.guarded(|emulator| consume(emulator, bytes)) else { return };
        self.unread = if rest.len() > UNREAD_LIMIT { scan::IGNORED_STRING.to_vec() } else { rest.to_vec() };
    }

    /// Reflows the screen and the history. An alternate screen is cut instead, since its program draws it anew.
    pub fn resize(&mut self, columns: u16, rows: u16) {
        if self.size != (columns, rows) {
            self.end_synchronized();
            self.size = (columns, rows);
            self.guarded(|emulator| emulator.resize(columns, rows));
        }
    }

    /// Columns and rows.
    pub fn size(&self) -> (u16, u16) {
        self.size
    }

    pub fn take_effects(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.emulator.effects)
    }

    pub fn set_colours(&mut self, colours: HostColours) {
        self.emulator.colours = colours;
    }

    /// Whether half a frame is being held back. The screen is the last whole one meanwhile, and can be drawn.
    pub fn synchronizing(&self) -> bool {
        self.emulator.modes.synchronized
    }

    /// Gives up waiting for the end of a frame, and shows what there is of it.
    pub fn end_synchronized(&mut self) {
        self.emulator.modes.synchronized = false;
        self.feed(&[]);
    }

    pub fn alternate_screen(&self) -> bool {
        self.screen().alternate_screen()
    }

    pub fn wants_mouse(&self) -> bool {
        self.screen().mouse_protocol_mode() != vt100::MouseProtocolMode::None
    }

    /// Whether the program wants to hear of the mouse moving with no button down.
    pub fn wants_motion(&self) -> bool {
        self.screen().mouse_protocol_mode() == vt100::MouseProtocolMode::AnyMotion
    }

    pub fn bracketed_paste(&self) -> bool {
        self.screen().bracketed_paste()
    }

    fn screen(&self) -> &vt100::Screen {
        self.emulator.grid.screen()
    }

    /// Runs `work` so that a panic in it costs this screen and nothing else.
    fn guarded<T>(&mut self, work: impl FnOnce(&mut Emulator) -> T) -> Option<T> {
        let outcome = catch_unwind(AssertUnwindSafe(|| work(&mut self.emulator)));
        if outcome.is_err() {
            self.emulator.recover(self.size.0, self.size.1);
        }
        outcome.ok()
    }
}

/// Applies what is complete in `bytes`, and returns what must wait for more.
fn consume<'a>(emulator: &mut Emulator, mut bytes: &'a [u8]) -> &'a [u8] {
    let mut frame_is_whole = false;
    // Counted from the end: how far the search for a flood has already looked.
    let mut unsearched = bytes.len();
    loop {
        if emulator.modes.synchronized && !frame_is_whole && memmem::find(bytes, END_OF_FRAME).is_none() {
            if bytes.len() <= UNREAD_LIMIT {
                return bytes;
            }
            emulator.modes.synchronized = false;
        }
        frame_is_whole = emulator.modes.synchronized;
        let Some((token, length)) = scan::next(bytes) else { return bytes };
        bytes = &bytes[length..];
        if token == Token::Control(b'\n') && bytes.len() <= unsearched && emulator.about_to_scroll_plainly() {
            emulator.apply(token);
            let lines = flood::plain_lines(bytes);
            unsearched = bytes.len() - lines.iter().map(|line| line.len()).sum::<usize>();
            bytes = &bytes[emulator.grid.pass_to_history(&lines)..];
        } else {
            emulator.apply(token);
        }
    }
}
