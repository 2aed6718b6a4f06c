//! Turns frames into the bytes that bring one client's terminal from the last frame to the next.

use std::borrow::Cow;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::Write;

use ratatui::buffer::{Buffer, Cell, CellWidth};
use ratatui::layout::Size;
use ratatui::style::{Color, Modifier};

use super::extras::glyph_of;
use super::pen::Pen;
use super::{Cursor, CursorShape, ansi, emoji, grid};

/// Fewer blanks than this are shorter to print than to erase and step over.
const WORTH_ERASING: usize = 10;
const PACKED_SYMBOL_BYTES: usize = 6;
const NEVER_IN_UTF8: u8 = 0xff;

/// A cell as the terminal shows it, in a third of the memory that ratatui's takes.
#[derive(Clone, Copy, PartialEq)]
struct Shown {
    /// The symbol's bytes, or a hash of them after a byte that UTF-8 never has.
    symbol: [u8; PACKED_SYMBOL_BYTES],
    style: (Color, Color, Modifier),
}

impl Shown {
    fn of(cell: &Cell, glyph: &str) -> Self {
        let style = (cell.fg, cell.bg, cell.modifier);
        match &cell.symbol()[glyph_of(cell.symbol()).len()..] {
            "" => Self::new(glyph, style),
            extras => Self::new(&[glyph, extras].concat(), style),
        }
    }

    fn new(symbol: &str, style: (Color, Color, Modifier)) -> Self {
        let mut packed = [0; PACKED_SYMBOL_BYTES];
        match symbol.as_bytes() {
            [byte] => packed[0] = *byte,
            bytes if bytes.len() <= packed.len() => packed[..bytes.len()].copy_from_slice(bytes),
            bytes => {
                let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(bytes);
                packed.copy_from_slice(&hash.to_le_bytes()[..PACKED_SYMBOL_BYTES]);
                packed[0] = NEVER_IN_UTF8;
            }
        }
        Self { symbol: packed, style }
    }

    fn blank() -> Self {
        Self::new(" ", Default::default())
    }

    /// The right half of a wide glyph, or a cell that one may have spilled into. It equals no cell of a frame.
    fn covered() -> Self {
        Self::new("", Default::default())
    }
}

#[derive(Default)]
pub struct Painter {
    size: Size,
    /// Empty when nothing is known of the terminal.
    shown: Vec<Shown>,
    only_256_colours: bool,
    pen: Pen,
    /// The column and row of the terminal's cursor, when they are certain.
    position: Option<(usize, u16)>,
    cursor_visible: bool,
    shape: Option<CursorShape>,
}

impl Painter {
    pub fn set_true_colour(&mut self, true_colour: bool) {
        let only_256_colours = !true_colour;
        if self.only_256_colours != only_256_colours {
            self.only_256_colours = only_256_colours;
            self.invalidate();
        }
    }

    /// Makes the next frame a whole one.
    pub fn invalidate(&mut self) {
        self.shown.clear();
    }

    /// Appends what changes the last frame into `next`, which differs only in `rows` if those are given.
    pub fn paint(&mut self, next: &Buffer, mut rows: Option<&[u16]>, cursor: Option<Cursor>, out: &mut Vec<u8>) {
        if next.area.is_empty() {
            return;
        }
        let start = out.len();
        out.extend(ansi::BEGIN_FRAME);
        let size = next.area.as_size();
        if self.shown.is_empty() || self.size != size {
            self.clear(size, out);
            rows = None;
        }
        self.paint_rows(next, rows, out);
        // A link must not spread to what is erased, or printed once cube has gone.
        self.set_pen(self.pen.clone().without_link(), out);
        self.place_cursor(cursor, out);
        let nothing_changed = out.len() == start + ansi::BEGIN_FRAME.len();
        if nothing_changed {
            out.truncate(start);
        } else {
            out.extend(ansi::END_FRAME);
        }
    }

    fn clear(&mut self, size: Size, out: &mut Vec<u8>) {
        out.extend(ansi::HIDE_CURSOR);
        out.extend(ansi::RESET_PEN);
        out.extend(ansi::ERASE_SCREEN);
        self.shown = vec![Shown::blank(); usize::from(size.width) * usize::from(size.height)];
        self.size = size;
        self.pen = Pen::default();
        self.position = None;
        self.cursor_visible = false;
        self.shape = None;
    }

    fn paint_rows(&mut self, next: &Buffer, only_rows: Option<&[u16]>, out: &mut Vec<u8>) {
        let cells_by_row = next.content.chunks(self.size.width.into());
        let mut has_painted = false;
        for (row, cells) in (0..self.size.height).zip(cells_by_row) {
            if only_rows.is_some_and(|rows| !rows.contains(&row)) {
                continue;
            }
            // Where frames are not synchronized, the cursor would be seen darting from row to row.
            if has_painted {
                self.hide_cursor(out);
            }
            let length_before = out.len();
            self.paint_row(row, cells, out);
            has_painted |= out.len() > length_before;
        }
    }

    fn paint_row(&mut self, row: u16, cells: &[Cell], out: &mut Vec<u8>) {
        let row_start = usize::from(row) * cells.len();
        let mut column = 0;
        while column < cells.len() {
            let rest_of_row = &cells[column..];
            let index = row_start + column;
            let (symbol, width) = glyph(rest_of_row);
            let wanted = Shown::of(&rest_of_row[0], &symbol);
            if self.shows(index, wanted, width) {
                column += width;
                continue;
            }
            self.move_to(column, row, out);
            self.set_pen(Pen::from(&rest_of_row[0]), out);

            let blanks = rest_of_row.iter().take_while(|cell| is_blank(cell)).count();
            if blanks >= WORTH_ERASING {
                write_erasure(blanks, rest_of_row.len(), out);
                self.shown[index..index + blanks].fill(wanted);
                column += blanks;
            } else {
                let touched = self.write_glyph(&symbol, width, out).min(rest_of_row.len());
                self.shown[index] = wanted;
                self.shown[index + 1..index + touched].fill(Shown::covered());
                column += width;
            }
        }
    }

    /// Whether the terminal already shows the whole of a glyph at this index.
    fn shows(&self, index: usize, wanted: Shown, width: usize) -> bool {
        if self.shown[index] != wanted {
            return false;
        }
        width == 1 || self.shown[index + 1] == Shown::covered()
    }

    /// Returns how many cells the glyph may have touched.
    fn write_glyph(&mut self, symbol: &str, width: usize, out: &mut Vec<u8>) -> usize {
        if has_agreed_width(symbol) {
            out.extend(symbol.as_bytes());
            self.advance(width);
            return width;
        }
        if width == 2 {
            // A terminal that takes it for narrow would leave the second cell as it was.
            out.extend(ansi::ERASE_TWO_CELLS);
        }
        out.extend(symbol.as_bytes());
        self.position = None;
        // A terminal that does not join an emoji shows each of its parts.
        symbol.chars().map(grid::width).map(usize::from).sum::<usize>().max(2)
    }

    /// Follows the terminal's cursor over a glyph. After the last column, its position is no longer certain.
    fn advance(&mut self, width: usize) {
        let Some((column, row)) = self.position else { return };
        let next_column = column + width;
        let is_inside = next_column < self.size.width.into();
        self.position = is_inside.then_some((next_column, row));
    }

    fn set_pen(&mut self, pen: Pen, out: &mut Vec<u8>) {
        let pen = if self.only_256_colours { pen.simplified() } else { pen };
        pen.write_after(&self.pen, out);
        self.pen = pen;
    }

    /// Moves the terminal's cursor with the shortest sequence that is sure to work.
    fn move_to(&mut self, column: usize, row: u16, out: &mut Vec<u8>) {
        let column_on_this_row = match self.position {
            Some((from_column, from_row)) if from_row == row => Some(from_column),
            _ => None,
        };
        match column_on_this_row {
            Some(from) if from == column => {}
            Some(from) if from + 1 == column => out.extend(ansi::CURSOR_RIGHT),
            Some(_) => _ = write!(out, "\x1b[{}G", column + 1),
            None => _ = write!(out, "\x1b[{};{}H", row + 1, column + 1),
        }
        self.position = Some((column, row));
    }

    fn place_cursor(&mut self, cursor: Option<Cursor>, out: &mut Vec<u8>) {
        let inside = cursor.filter(|cursor| cursor.column < self.size.width && cursor.row < self.size.height);
        let Some(cursor) = inside else {
            self.hide_cursor(out);
            return;
        };
        if cursor.is_hidden {
            self.hide_cursor(out);
        }
        self.move_to(cursor.column.into(), cursor.row, out);
        if cursor.is_hidden {
            return;
        }
        if self.shape != Some(cursor.shape) {
            _ = write!(out, "\x1b[{} q", cursor.shape as u8);
            self.shape = Some(cursor.shape);
        }
        self.show_cursor(out);
    }

    fn show_cursor(&mut self, out: &mut Vec<u8>) {
        if !self.cursor_visible {
            out.extend(ansi::SHOW_CURSOR);
            self.cursor_visible = true;
        }
    }

    fn hide_cursor(&mut self, out: &mut Vec<u8>) {
        if self.cursor_visible {
            out.extend(ansi::HIDE_CURSOR);
            self.cursor_visible = false;
        }
    }
}

fn is_blank(cell: &Cell) -> bool {
    cell.symbol() == " " && Pen::from(cell) == Pen::default()
}

/// Erases `blanks` cells from the cursor, which stays where it is.
fn write_erasure(blanks: usize, cells_left_in_row: usize, out: &mut Vec<u8>) {
    if blanks == cells_left_in_row {
        out.extend(ansi::ERASE_REST_OF_ROW);
    } else {
        _ = write!(out, "\x1b[{blanks}X");
    }
}

/// What to show in the first of `cells`, and its width. A wide glyph gives way to anything drawn over its right half.
fn glyph(cells: &[Cell]) -> (Cow<'_, str>, usize) {
    let symbol = glyph_of(cells[0].symbol());
    if let [b' '..=b'~'] = symbol.as_bytes() {
        return (symbol.into(), 1);
    }
    if symbol.is_empty() || symbol.contains(char::is_control) {
        return ("\u{fffd}".into(), 1);
    }
    let next = cells.get(1).map_or("", |next| glyph_of(next.symbol()));
    // A terminal joins the two letters of a flag only if nothing comes between them.
    if emoji::is_flag_letter(symbol) && emoji::is_flag_letter(next) {
        return ([symbol, next].concat().into(), 2);
    }
    match cells[0].cell_width() {
        1 => (symbol.into(), 1),
        2.. if next == " " => (symbol.into(), 2),
        _ => (" ".into(), 1),
    }
}

/// Terminals differ on emoji, symbols and clusters, but not on alphabets, box drawing, kana, Han and Hangul.
fn has_agreed_width(symbol: &str) -> bool {
    let mut characters = symbol.chars();
    let Some(only) = characters.next() else { return false };
    if characters.next().is_some() {
        return false;
    }
    match only {
        ..'\u{530}' => true,             // Latin, Greek and Cyrillic
        '\u{2500}'..='\u{259f}' => true, // Box drawing and blocks
        '\u{3041}'..='\u{30ff}' => true, // Kana
        '\u{4e00}'..='\u{d7a3}' => true, // Han to Hangul
        _ => false,
    }
}
