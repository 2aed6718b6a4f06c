//! A pane's history and screen at one moment, as text that can be wrapped at any width.

use std::ops::Range;

use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::Rect;
use ratatui::style::Style;

use super::draw::{draw_glyph, reset_cells};
use super::grid::Grid;
use super::pen::Pen;
use super::styled::{Styled, glyphs};

/// Places in it are byte offsets into [`Snapshot::text`], so they outlast a change of width.
pub struct Snapshot {
    styled: Styled,
    columns: u16,
    row_starts: Vec<usize>,
    /// Where the pane's cursor was.
    pub cursor: usize,
}

impl Snapshot {
    /// The lines of `history`, and then the screen of `grid`.
    pub(super) fn new(history: &[u8], grid: &Grid) -> Self {
        let mut styled = Styled::from_history(history);
        // An unfinished line of the history continues on the main screen, and not on this one.
        if grid.is_alternate() && !styled.at_line_start() {
            styled.push("\n", &Pen::default());
        }
        let cursor = styled.push_screen(grid, grid.rows);
        let row_starts = styled.row_starts(grid.columns);
        Self { styled, columns: grid.columns, row_starts, cursor }
    }

    /// Unwrapped lines, each with its newline. It is never empty.
    pub fn text(&self) -> &str {
        &self.styled.text
    }

    /// A line for each row, without trailing spaces, down to the last row that has any text.
    pub(super) fn wrapped_text(&self) -> String {
        let mut text = String::with_capacity(self.text().len() + self.rows());
        for row in 0..self.rows() {
            let line = &self.text()[self.row(row)];
            text.push_str(line.trim_end_matches(' '));
            text.push('\n');
        }
        text.truncate(text.trim_end_matches('\n').len());
        if !text.is_empty() {
            text.push('\n');
        }
        text
    }

    pub fn wrap_at(&mut self, columns: u16) {
        if self.columns != columns {
            self.columns = columns;
            self.row_starts = self.styled.row_starts(columns);
        }
    }

    pub fn rows(&self) -> usize {
        self.row_starts.len()
    }

    /// A row's text, without a newline. Rows past the end are the last one.
    pub fn row(&self, row: usize) -> Range<usize> {
        let row = row.min(self.rows() - 1);
        let start = self.row_starts[row];
        let mut end = self.row_starts.get(row + 1).copied().unwrap_or(self.text().len());
        if self.text()[..end].ends_with('\n') {
            end -= 1;
        }
        start..end
    }

    pub fn row_of(&self, offset: usize) -> usize {
        self.row_starts.partition_point(|start| *start <= offset) - 1
    }

    pub fn column_of(&self, offset: usize) -> u16 {
        let row_start = self.row(self.row_of(offset)).start;
        let before = &self.text()[row_start..offset];
        glyphs(before).map(|glyph| glyph.width).sum()
    }

    /// The offset of the glyph in a cell. Past the end of a row, it is that of its newline or else its last glyph.
    pub fn offset_at(&self, row: usize, column: u16) -> usize {
        let range = self.row(row);
        let mut used_columns = 0;
        let mut offset = range.start;
        for glyph in glyphs(&self.text()[range.clone()]) {
            used_columns += glyph.width;
            offset = range.start + glyph.offset;
            if used_columns > column {
                return offset;
            }
        }
        if self.is_newline(range.end) { range.end } else { offset }
    }

    /// The end of the glyph or newline at `offset`.
    pub fn after(&self, offset: usize) -> usize {
        let row_end = self.row(self.row_of(offset)).end;
        match glyphs(&self.text()[offset..row_end]).next() {
            Some(glyph) => offset + glyph.text.len(),
            None => offset + 1,
        }
    }

    /// Draws the rows from `top`, with whatever style `highlight` adds at each offset and column.
    pub fn draw(&self, top: usize, area: Rect, buffer: &mut Buffer, highlight: impl Fn(usize, u16) -> Style) {
        let area = area.intersection(buffer.area);
        if area.is_empty() {
            return;
        }
        for (row, line) in (top..).zip(area.rows()) {
            let start = buffer.index_of(line.x, line.y);
            let cells = &mut buffer.content[start..start + usize::from(line.width)];
            if row < self.rows() {
                self.draw_row(row, cells, &highlight);
            } else {
                reset_cells(cells);
            }
        }
    }

    fn draw_row(&self, row: usize, cells: &mut [Cell], highlight: &impl Fn(usize, u16) -> Style) {
        let range = self.row(row);
        let ends_line = self.is_newline(range.end);
        let fill = if ends_line { self.styled.pen_at(range.end) } else { Pen::default() };
        for cell in cells.iter_mut() {
            fill.draw(" ", 1, cell);
        }
        let mut column = 0;
        for glyph in glyphs(&self.text()[range.clone()]) {
            if usize::from(column) >= cells.len() {
                break;
            }
            let rest_of_row = &mut cells[usize::from(column)..];
            let offset = range.start + glyph.offset;
            draw_glyph(glyph.text, glyph.width, &self.styled.pen_at(offset), rest_of_row);
            rest_of_row[0].set_style(highlight(offset, column));
            column += glyph.width;
        }
        // The cell after the text stands for the newline.
        if ends_line && let Some(cell) = cells.get_mut(usize::from(column)) {
            cell.set_style(highlight(range.end, column));
        }
    }

    fn is_newline(&self, offset: usize) -> bool {
        self.text()[offset..].starts_with('\n')
    }
}
