//! Plain text with its pens beside it: the form in which history and screen are read, searched and reflowed.

use std::ops::Range;

use unicode_width::UnicodeWidthStr;

use super::emoji;
use super::grid::{self, EMOJI_SELECTOR, Grid, SPACER};
use super::history::{FILL, GAP};
use super::pen::Pen;
use super::scan::{self, Token};

/// The background of a newline's pen fills the rest of its row.
#[derive(Default)]
pub struct Styled {
    pub text: String,
    pens: Vec<PenChange>,
}

/// A pen, and the offset in the text from which it is used.
struct PenChange {
    start: usize,
    pen: Pen,
}

impl Styled {
    pub fn from_history(lines: &[u8]) -> Self {
        let mut styled = Self::default();
        let mut pen = Pen::default();
        let mut fill = Pen::default();
        for token in scan::tokens(lines) {
            match token {
                Token::Text(text) if text.is_ascii() => styled.push(text, &pen),
                Token::Text(text) => styled.push_printable(text, &pen),
                Token::Control(GAP) => styled.push(" ", &Pen::default()),
                Token::Control(_newline) => {
                    styled.trim_padding();
                    styled.push("\n", &std::mem::take(&mut fill));
                    pen = Pen::default();
                }
                Token::Csi(csi) if csi.0 == FILL => fill = Pen::background(pen.bg),
                Token::Csi(csi) => pen.apply_sgr(csi),
                Token::Osc { body, .. } => _ = pen.apply_osc(body),
                _ => {}
            }
        }
        styled
    }

    pub fn push(&mut self, text: &str, pen: &Pen) {
        if text.is_empty() {
            return;
        }
        if self.pens.last().is_none_or(|last| last.pen != *pen) {
            self.pens.push(PenChange { start: self.text.len(), pen: pen.clone() });
        }
        self.text.push_str(text);
    }

    /// Appends text without what a screen would not show: stand-ins, controls, and marks that follow no character.
    fn push_printable(&mut self, text: &str, pen: &Pen) {
        let without_controls = grid::restored(text).replace(char::is_control, "");
        let mut printable = without_controls.as_str();
        if self.at_line_start() {
            printable = printable.trim_start_matches(|character| grid::width(character) == 0);
        }
        self.push(printable, pen);
    }

    pub fn at_line_start(&self) -> bool {
        self.text.is_empty() || self.text.ends_with('\n')
    }

    /// Spaces that filled a row would become rows of their own in a narrower pane.
    fn trim_padding(&mut self) {
        let Some(PenChange { start, pen }) = self.pens.last() else { return };
        if *pen == Pen::default() {
            let unpadded_length = self.text.trim_end_matches(' ').len();
            self.text.truncate(unpadded_length.max(*start));
        }
    }

    /// Appends the first `rows` of the screen, each line with its newline, and returns the cursor's offset.
    pub fn push_screen(&mut self, grid: &Grid, rows: u16) -> usize {
        let cursor = grid.cursor();
        let mut cursor_offset = 0;
        let mut previous_row_wraps = false;
        for row in 0..rows {
            let cells: Vec<&vt100::Cell> = grid.cells(row).collect();
            let wraps = row + 1 < rows && wraps_into_next(grid, row);
            let before_cursor = if row == cursor.row { usize::from(cursor.column).min(cells.len()) } else { 0 };

            let text_end = if wraps { cells.len() } else { length_without_padding(&cells) };
            // A row that continues a line keeps at least one cell, so that it stays a row.
            let least = if previous_row_wraps { 1 } else { 0 };
            let kept = text_end.max(before_cursor).max(least).min(cells.len());

            self.push_cells(grid, &cells[..before_cursor]);
            if row == cursor.row {
                cursor_offset = self.text.len();
            }
            self.push_cells(grid, &cells[before_cursor..kept]);
            if !wraps {
                self.push("\n", &fill_of(&cells[kept..]));
            }
            previous_row_wraps = wraps;
        }
        cursor_offset
    }

    fn push_cells(&mut self, grid: &Grid, cells: &[&vt100::Cell]) {
        for &cell in cells {
            if cell.is_wide_continuation() {
                continue;
            }
            let text = if cell.has_contents() { cell.contents() } else { " " };
            self.push(&grid::restored(text), &grid.pen_of(cell));
        }
    }

    pub fn pen_at(&self, offset: usize) -> Pen {
        let changes_so_far = self.pens.partition_point(|change| change.start <= offset);
        let latest = self.pens[..changes_so_far].last();
        latest.map_or(Pen::default(), |change| change.pen.clone())
    }

    /// The pieces of `range` that have one pen each.
    pub fn runs(&self, range: Range<usize>) -> impl Iterator<Item = (&str, &Pen)> {
        self.pens.iter().enumerate().filter_map(move |(index, change)| {
            let next_change = self.pens.get(index + 1).map_or(self.text.len(), |next| next.start);
            let start = change.start.max(range.start);
            let end = next_change.min(range.end);
            if start < end { Some((&self.text[start..end], &change.pen)) } else { None }
        })
    }

    /// Where each row starts when the text is wrapped at `columns`.
    pub fn row_starts(&self, columns: u16) -> Vec<usize> {
        let columns = usize::from(columns);
        let mut starts = Vec::new();
        let mut line_start = 0;
        for line in self.text.split_terminator('\n') {
            starts.push(line_start);
            // No glyph has more columns than bytes, so a short line need not be measured.
            if line.len() > columns {
                push_wraps(line, line_start, columns, &mut starts);
            }
            line_start += line.len() + 1;
        }
        starts
    }
}

/// Appends to `starts` where each row of a line but its first starts.
fn push_wraps(line: &str, line_start: usize, columns: usize, starts: &mut Vec<usize>) {
    let mut used_columns = 0;
    for glyph in glyphs(line) {
        let width = usize::from(glyph.width);
        if used_columns > 0 && used_columns + width > columns {
            starts.push(line_start + glyph.offset);
            used_columns = 0;
        }
        used_columns += width;
    }
}

/// Whether a row's line continues in the next. vt100 still says so after the next row was erased or overwritten.
fn wraps_into_next(grid: &Grid, row: u16) -> bool {
    if !grid.screen().row_wrapped(row) {
        return false;
    }
    let next_row = row + 1;
    let ends_in_spacer = grid.cells(row).next_back().is_some_and(|last| last.contents() == SPACER);
    if ends_in_spacer {
        return grid.cells(next_row).next().is_some_and(vt100::Cell::is_wide);
    }
    grid.has_text(next_row)
}

fn length_without_padding(cells: &[&vt100::Cell]) -> usize {
    let last_with_text = cells.iter().rposition(|cell| !is_padding(cell));
    last_with_text.map_or(0, |last| last + 1)
}

/// Whether a cell at the end of a row can be left out of its line.
fn is_padding(cell: &vt100::Cell) -> bool {
    match cell.contents() {
        "" | SPACER => true,
        " " => Pen::from(cell) == Pen::default(),
        _ => false,
    }
}

/// The pen for a newline that stands for this padding at the end of a row.
fn fill_of(padding: &[&vt100::Cell]) -> Pen {
    match padding.last() {
        Some(&cell) => Pen::background(Pen::from(cell).bg),
        None => Pen::default(),
    }
}

/// What one cell shows: a character and the marks or parts of an emoji that follow it.
pub struct Glyph<'a> {
    pub offset: usize,
    pub text: &'a str,
    pub width: u16,
}

/// Cuts text without controls into glyphs as vt100 does, which is not quite by graphemes.
pub fn glyphs(text: &str) -> impl Iterator<Item = Glyph<'_>> {
    let mut characters = text.char_indices().peekable();
    std::iter::from_fn(move || {
        let (offset, first) = characters.next()?;
        let mut width = grid::width(first).max(1);
        let belongs = |&(at, next): &(usize, char)| grid::width(next) == 0 || emoji::joins(&text[offset..at], next);
        while let Some((at, mark)) = characters.next_if(belongs) {
            let with_mark = &text[offset..at + mark.len_utf8()];
            if mark == EMOJI_SELECTOR && with_mark.width() > 1 {
                width = 2;
            }
        }
        let end = characters.peek().map_or(text.len(), |(at, _)| *at);
        Some(Glyph { offset, text: &text[offset..end], width })
    })
}
