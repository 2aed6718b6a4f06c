//! One pane's screen, which takes a program's output and gives cells, history and replies.
//!
//! `scan` cuts the output into tokens, `emulator` applies them and adds what vt100 lacks, `grid` wraps vt100, and
//! `history` keeps what scrolls off. The user's own terminal is handled here too: `decoder` reads from it and
//! `painter` writes to it. Nothing here does I/O or reads a clock.

mod ansi;
mod clicks;
mod decoder;
mod draw;
mod effects;
mod emoji;
mod emulator;
mod encode;
mod extras;
mod flood;
mod function;
mod grid;
mod history;
mod host;
mod keys;
mod modes;
mod painter;
mod palette;
mod pen;
mod queries;
mod reflow;
mod saved;
mod scan;
mod sgr;
mod snapshot;
mod stand_ins;
mod styled;
#[cfg(test)]
mod tests;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use memchr::memmem;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use terminput::Event;

use self::clicks::Clicks;
pub use self::decoder::{Decoded, Decoder};
pub use self::draw::{Cursor, CursorShape, Seen};
pub use self::effects::{AgentStatus, Effect};
use self::emulator::Emulator;
use self::encode::Encoder;
pub use self::host::{
    ASK_ATTRIBUTES, ENTER, HostColours, LEAVE, MouseLevel, Rgb, clipboard, mouse_reporting, notification, title,
};
pub use self::painter::Painter;
pub use self::saved::SavedTerminal;
use self::scan::Token;
pub use self::snapshot::Snapshot;

/// The most output that waits for the end of one string or one synchronized frame.
const UNREAD_LIMIT: usize = 2 << 20;

pub struct Terminal {
    emulator: Emulator,
    /// The size that was asked for. The grid's own size differs if this is tiny or huge.
    columns: u16,
    rows: u16,
    /// An unfinished sequence, or an unfinished synchronized frame.
    unread: Vec<u8>,
    clicks: Clicks,
}

impl Terminal {
    pub fn new(columns: u16, rows: u16, history_lines: usize) -> Self {
        let emulator = Emulator::new(columns, rows, history_lines);
        Self { emulator, columns, rows, unread: Vec::new(), clicks: Clicks::default() }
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
        if rest.len() > UNREAD_LIMIT {
            // The string is too long to keep, but the rest of it must still be skipped and not printed.
            self.unread = scan::IGNORED_STRING.to_vec();
        } else {
            self.unread = rest.to_vec();
        }
    }

    /// Reflows the screen and the history. An alternate screen is cut instead, since its program draws it anew.
    pub fn resize(&mut self, columns: u16, rows: u16) {
        if self.size() == (columns, rows) {
            return;
        }
        self.end_synchronized();
        self.columns = columns;
        self.rows = rows;
        self.guarded(|emulator| emulator.resize(columns, rows));
    }

    /// Columns and rows.
    pub fn size(&self) -> (u16, u16) {
        (self.columns, self.rows)
    }

    pub fn take_effects(&mut self) -> Vec<Effect> {
        self.emulator.effects.take()
    }

    pub fn set_colours(&mut self, colours: HostColours) {
        self.emulator.effects.colours = colours;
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

    /// The bytes to write to the program; none if it did not ask for such events. Mouse positions count from 0.
    pub fn encode(&self, event: &Event) -> Vec<u8> {
        Encoder::new(&self.emulator).encode(event)
    }

    /// Notes a press, and returns 1, 2 or 3 for its place in a run of them on one cell.
    pub fn count_click(&self, column: u16, row: u16, time: Instant) -> u8 {
        self.clicks.count(column, row, time)
    }

    /// Draws the rows that were written to since `seen`, clipped or padded to `area`. Returns their rows in the buffer.
    pub fn draw(&mut self, area: Rect, buffer: &mut Buffer, seen: &mut Seen) -> Vec<u16> {
        draw::changed_rows(&mut self.emulator.grid, area, buffer, seen)
    }

    /// The cursor within the pane, even if the program hid it.
    pub fn cursor(&self) -> Cursor {
        let position = self.emulator.grid.cursor();
        Cursor {
            is_hidden: self.screen().hide_cursor(),
            column: position.column.min(self.columns.saturating_sub(1)),
            row: position.row.min(self.rows.saturating_sub(1)),
            shape: draw::cursor_shape(self.screen()),
        }
    }

    /// The row being typed on.
    pub fn input_row(&self) -> u16 {
        let row = draw::input_row(&self.emulator.grid);
        row.min(self.rows.saturating_sub(1))
    }

    pub fn snapshot(&self) -> Snapshot {
        let grid = &self.emulator.grid;
        Snapshot::new(&grid.history().contents(), grid)
    }

    /// The screen as plain text, a line for each row, down to the last that has any.
    pub fn text(&self) -> String {
        Snapshot::new(&[], &self.emulator.grid).wrapped_text()
    }

    /// The same, after the rows that have scrolled away.
    pub fn text_with_history(&self) -> String {
        self.snapshot().wrapped_text()
    }

    fn screen(&self) -> &vt100::Screen {
        self.emulator.grid.screen()
    }

    /// Runs `work` so that a panic in it costs this screen and nothing else.
    fn guarded<T>(&mut self, work: impl FnOnce(&mut Emulator) -> T) -> Option<T> {
        let outcome = catch_unwind(AssertUnwindSafe(|| work(&mut self.emulator)));
        if outcome.is_err() {
            self.emulator.recover(self.columns, self.rows);
        }
        outcome.ok()
    }
}

/// Applies what is complete in `bytes`, and returns what must wait for more.
fn consume<'a>(emulator: &mut Emulator, mut bytes: &'a [u8]) -> &'a [u8] {
    // These two keep the searches for the end of a frame and for a flood from covering the same bytes again.
    let mut frame_is_whole = false;
    let mut unsearched_bytes = bytes.len();
    loop {
        let is_new_frame = emulator.modes.synchronized && !frame_is_whole;
        if is_new_frame && memmem::find(bytes, ansi::END_FRAME).is_none() {
            if bytes.len() <= UNREAD_LIMIT {
                return bytes;
            }
            emulator.modes.synchronized = false;
        }
        frame_is_whole = emulator.modes.synchronized;

        let Some((token, length)) = scan::next(bytes) else { return bytes };
        bytes = &bytes[length..];
        let is_unsearched_line = token == Token::Control(b'\n') && bytes.len() <= unsearched_bytes;
        let may_start_flood = is_unsearched_line && emulator.about_to_scroll_plainly();
        emulator.apply(token);

        if may_start_flood {
            let lines = flood::plain_lines(bytes);
            unsearched_bytes = bytes.len() - flood::total_bytes(&lines);
            let passed_bytes = flood::pass_to_history(&mut emulator.grid, &lines);
            bytes = &bytes[passed_bytes..];
        }
    }
}
