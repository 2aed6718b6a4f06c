//! Wraps vt100's screen, with its history and a note of when each row last changed.

use std::borrow::Cow;
use std::num::NonZeroU16;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};
use vt100::capture::RowContents;

use super::ansi::{self, ESC};
use super::emoji;
use super::history::History;
use super::pen::Pen;
use super::stand_ins::StandIns;

/// Holds the last column when a wide character did not fit there; vt100 counts a row as wrapped only if it is full.
pub const SPACER: &str = "\u{fdd0}";
const SPACER_CHARACTER: char = '\u{fdd0}';
/// Stands for U+FFFD, which vt100 will not print. Like the spacer, it is a noncharacter.
const REPLACEMENT: &str = "\u{fdd1}";
const REPLACEMENT_CHARACTER: char = '\u{fdd1}';
/// Asks for the character before it as an emoji, which can make it wide.
pub const EMOJI_SELECTOR: char = '\u{fe0f}';

/// The fewest columns or rows. In a single column vt100 drops wide characters, and in a single row it forgets what
/// wrapped.
pub const MIN_LENGTH: u16 = 2;
/// The most columns or rows, whatever size is asked for.
const MAX_LENGTH: u16 = 2000;

/// A place on the screen, counted from 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Position {
    pub row: u16,
    pub column: u16,
}

/// The functions of vt100 that take one parameter, each with the final byte of its control sequence.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Command {
    MoveDown = b'B',
    MoveRight = b'C',
    GoToColumn = b'G',
    /// This counts from the top of the screen in any mode.
    GoToRow = b'd',
    /// This counts from the top margin in origin mode.
    GoToStartOfRow = b'H',
    InsertCells = b'@',
    DeleteCells = b'P',
    EraseCells = b'X',
    InsertRows = b'L',
    DeleteRows = b'M',
    ScrollUp = b'S',
    ScrollDown = b'T',
    EraseInScreen = b'J',
}

/// What vt100 must reach as a row scrolls off.
#[derive(Default)]
struct Beside {
    history: History,
    stand_ins: StandIns,
}

impl vt100::Callbacks for Beside {
    fn on_scroll(&mut self, row: RowContents<'_>, alternate_screen: bool) {
        if !alternate_screen {
            self.history.push_row(&row, &self.stand_ins);
        }
    }
}

pub struct Grid {
    parser: vt100::Parser<Beside>,
    pub columns: u16,
    pub rows: u16,
    /// The number that changes are marked with. It goes up whenever somebody has looked at them.
    epoch: u64,
    /// The epoch in which each row last changed by itself.
    row_changed: Vec<u64>,
    /// The epoch in which all rows last changed at once.
    all_changed: u64,
    /// No row from this one down has been touched since the screen was wiped.
    untouched_from: u16,
}

impl Grid {
    pub fn new(columns: u16, rows: u16, history: History) -> Self {
        let beside = Beside { history, ..Beside::default() };
        // vt100 keeps no scrollback of its own.
        let parser = vt100::Parser::new_with_callbacks(usable(rows), usable(columns), 0, beside);
        let columns = usable(columns).get();
        let rows = usable(rows).get();
        Self { parser, columns, rows, epoch: 1, row_changed: vec![0; rows.into()], all_changed: 1, untouched_from: 0 }
    }

    /// Starts again with an empty screen and the same history.
    pub fn renew(&mut self, columns: u16, rows: u16) {
        let history = std::mem::take(self.history_mut());
        let epoch = self.epoch;
        *self = Self::new(columns, rows, history);
        self.epoch = epoch;
        self.all_changed = epoch;
    }

    pub fn screen(&self) -> &vt100::Screen {
        self.parser.screen()
    }

    pub fn is_alternate(&self) -> bool {
        self.screen().alternate_screen()
    }

    pub fn last_column(&self) -> u16 {
        self.columns - 1
    }

    pub fn history(&self) -> &History {
        &self.parser.callbacks().history
    }

    pub fn history_mut(&mut self) -> &mut History {
        &mut self.parser.callbacks_mut().history
    }

    pub fn stand_ins(&self) -> &StandIns {
        &self.parser.callbacks().stand_ins
    }

    pub fn stand_ins_mut(&mut self) -> &mut StandIns {
        &mut self.parser.callbacks_mut().stand_ins
    }

    /// The column is one past the last while a wrap is pending.
    pub fn cursor(&self) -> Position {
        let (row, column) = self.screen().cursor_position();
        Position { row, column }
    }

    pub fn pen(&self) -> Pen {
        self.stand_ins().decode(self.screen().into())
    }

    pub fn pen_of(&self, cell: &vt100::Cell) -> Pen {
        self.stand_ins().decode(cell.into())
    }

    pub fn pen_has_background(&self) -> bool {
        self.screen().bgcolor() != vt100::Color::Default
    }

    pub fn set_pen(&mut self, pen: &Pen) {
        let mut sequence = Vec::new();
        self.stand_ins_mut().encode(pen).write_after(&self.screen().into(), &mut sequence);
        self.send(&sequence);
    }

    pub fn cells(&self, row: u16) -> impl DoubleEndedIterator<Item = &vt100::Cell> {
        (0..self.columns).filter_map(move |column| self.screen().cell(row, column))
    }

    pub fn has_text(&self, row: u16) -> bool {
        self.cells(row).any(vt100::Cell::has_contents)
    }

    /// How many rows there are down to the last with any text.
    pub fn rows_with_text(&self) -> u16 {
        let last = (0..self.untouched_from).rfind(|row| self.has_text(*row));
        last.map_or(0, |row| row + 1)
    }

    pub fn scroll_text_into_history(&mut self) {
        let rows = self.rows_with_text();
        if rows > 0 {
            self.run(Command::ScrollUp, rows);
        }
    }

    /// Empties the screen.
    pub fn wipe(&mut self) {
        self.send(ansi::ERASE_SCREEN);
        self.all_changed = self.epoch;
        self.untouched_from = 0;
    }

    /// Cuts or pads both screens.
    pub fn set_size(&mut self, columns: u16, rows: u16) {
        let columns = usable(columns);
        let rows = usable(rows);
        self.parser.screen_mut().set_size(rows, columns);
        self.columns = columns.get();
        self.rows = rows.get();
        self.row_changed.resize(self.rows.into(), 0);
        self.touch_all();
    }

    /// Hands vt100 whole sequences. Marking the rows that they change is up to the caller.
    pub fn send(&mut self, bytes: &[u8]) {
        self.parser.process(bytes);
    }

    /// Sends a command with its parameter, which is always spelt with five digits so that nothing is allocated.
    pub fn run(&mut self, command: Command, parameter: u16) {
        let digit = |place: u16| b'0' + (parameter / place % 10) as u8;
        self.send(&[ESC, b'[', digit(10_000), digit(1000), digit(100), digit(10), digit(1), command as u8]);
    }

    pub fn set_column(&mut self, column: u16) {
        self.run(Command::GoToColumn, column.saturating_add(1));
    }

    pub fn set_row(&mut self, row: u16) {
        self.run(Command::GoToRow, row.saturating_add(1));
    }

    pub fn set_cursor(&mut self, position: Position) {
        self.set_row(position.row);
        self.set_column(position.column);
    }

    /// vt100 keeps the cursor past the last column while a wrap is pending; most functions must first take it back.
    pub fn cancel_pending_wrap(&mut self) {
        if self.cursor().column >= self.columns {
            self.set_column(self.last_column());
        }
    }

    /// Writes text without controls at the cursor, wrapping as needed.
    pub fn print(&mut self, text: &str) {
        if text.is_empty() {
            return;
        }
        if text.is_ascii() {
            self.prepare_to_write(text.len());
            self.send(text.as_bytes());
            return;
        }
        for character in text.chars() {
            self.put(character);
        }
    }

    pub fn put(&mut self, character: char) {
        if character.is_control() || emoji::is_stand_in(character) || self.join_emoji(character) {
            return;
        }
        let width = width(character);
        self.prepare_to_write(width.into());
        if width == 2 && self.cursor().column == self.last_column() {
            self.send(SPACER.as_bytes());
        }
        match character {
            // If vt100 moved the emoji to the next row itself, it would corrupt the screen whenever that scrolls.
            EMOJI_SELECTOR if let Some(emoji) = self.outgrown_emoji() => {
                self.set_column(self.last_column());
                self.send(SPACER.as_bytes());
                self.send(emoji.as_bytes());
            }
            char::REPLACEMENT_CHARACTER | SPACER_CHARACTER => self.send(REPLACEMENT.as_bytes()),
            _ => self.send(character.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }

    /// Adds a part to the emoji before the cursor, if it belongs there. Says whether it did.
    pub fn join_emoji(&mut self, part: char) -> bool {
        let Position { row, column } = self.cursor();
        let Some(start) = column.checked_sub(2).filter(|_| emoji::is_part(part)) else { return false };
        let is_its_emoji = |cell: &&vt100::Cell| cell.is_wide() && emoji::joins(cell.contents(), part);
        let Some(cell) = self.screen().cell(row, start).filter(is_its_emoji) else { return false };
        let whole = emoji::joined(cell.contents(), part);
        let emoji_pen = self.pen_of(cell);
        let pen = self.pen();
        self.touch_row();
        self.set_column(start);
        self.set_pen(&emoji_pen);
        self.send(whole.as_bytes());
        self.set_pen(&pen);
        true
    }

    /// The emoji that a selector now would make of the last column, which is too narrow for it.
    pub fn outgrown_emoji(&self) -> Option<String> {
        let cursor = self.cursor();
        if cursor.column != self.columns {
            return None;
        }
        let last_cell = self.cells(cursor.row).next_back()?;
        let emoji = format!("{}{EMOJI_SELECTOR}", last_cell.contents());
        if emoji.width() > 1 { Some(emoji) } else { None }
    }

    /// Marks the rows that text of this width at the cursor will change, and saves any emoji that it would cut in half.
    fn prepare_to_write(&mut self, width: usize) {
        let Position { row, column } = self.cursor();
        let may_wrap = usize::from(column) + width.max(1) > self.columns.into();
        if may_wrap {
            self.touch_all();
        }
        self.touch_row();
        if width == 0 || column == 0 {
            return;
        }
        let is_on_right_half = self.screen().cell(row, column).is_some_and(vt100::Cell::is_wide_continuation);
        if is_on_right_half {
            self.narrow_emoji(row, column - 1);
        }
    }

    /// vim takes an emoji that a selector widened for narrow, and writes over its right half. The emoji is printed
    /// again without the selector, so that it stays.
    fn narrow_emoji(&mut self, row: u16, column: u16) {
        let Some(cell) = self.screen().cell(row, column) else { return };
        let Some(base) = cell.contents().chars().next() else { return };
        if width(base) != 1 {
            return;
        }
        let emoji_pen = self.pen_of(cell);
        let pen = self.pen();
        self.set_column(column);
        self.set_pen(&emoji_pen);
        self.put(base);
        self.set_pen(&pen);
    }

    /// Marks the cursor's row as changed.
    pub fn touch_row(&mut self) {
        let row = self.cursor().row;
        self.row_changed[usize::from(row)] = self.epoch;
        self.untouched_from = self.untouched_from.max(row + 1);
    }

    /// Marks every row as changed.
    pub fn touch_all(&mut self) {
        self.all_changed = self.epoch;
        self.untouched_from = self.rows;
    }

    pub fn changed_since(&self, row: u16, epoch: u64) -> bool {
        if self.all_changed > epoch {
            return true;
        }
        self.row_changed.get(usize::from(row)).is_some_and(|changed| *changed > epoch)
    }

    /// Returns an epoch that all changes so far belong to, and no later one will.
    pub fn end_epoch(&mut self) -> u64 {
        let ended = self.epoch;
        self.epoch += 1;
        ended
    }
}

/// The number of columns or rows that a screen gets when `length` is asked for.
fn usable(length: u16) -> NonZeroU16 {
    let length = length.clamp(MIN_LENGTH, MAX_LENGTH);
    NonZeroU16::new(length).expect("the least length is above zero")
}

/// The columns that vt100 gives a character.
pub fn width(character: char) -> u16 {
    character.width().unwrap_or(0).min(2) as u16
}

/// Text from cells as the program wrote it, without this module's stand-ins.
pub fn restored(text: &str) -> Cow<'_, str> {
    let is_stand_in = |character| {
        character == SPACER_CHARACTER || character == REPLACEMENT_CHARACTER || emoji::is_stand_in(character)
    };
    if text.len() < SPACER.len() || !text.contains(is_stand_in) {
        return text.into();
    }
    let mut original = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            SPACER_CHARACTER => {}
            REPLACEMENT_CHARACTER => original.push(char::REPLACEMENT_CHARACTER),
            _ if emoji::is_stand_in(character) => emoji::push_part(character, &mut original),
            _ => original.push(character),
        }
    }
    original.into()
}
