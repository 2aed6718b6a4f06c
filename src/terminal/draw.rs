//! Draws a pane's screen into a ratatui buffer, whole or only where it changed, and finds its cursor.

use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::Rect;

use super::grid::{self, Grid};
use super::pen::Pen;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct Cursor {
    pub column: u16,
    pub row: u16,
    pub shape: CursorShape,
    /// A hidden cursor still has a place, at which an input method opens its window.
    pub is_hidden: bool,
}

/// The shapes are in the order of their numbers in DECSCUSR, the sequence that sets them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum CursorShape {
    #[default]
    Default,
    BlinkingBlock,
    Block,
    BlinkingUnderline,
    Underline,
    BlinkingBar,
    Bar,
}

/// What one client last drew of one pane.
#[derive(Debug, Clone, Default)]
pub struct Seen {
    area: Rect,
    epoch: u64,
}

/// Draws the rows that were written to since `seen`, clipped or padded to `area`. Returns their rows in the buffer.
pub fn changed_rows(grid: &mut Grid, area: Rect, buffer: &mut Buffer, seen: &mut Seen) -> Vec<u16> {
    let area = area.intersection(buffer.area);
    let has_moved = seen.area != area;
    let mut drawn_rows = Vec::new();
    for row in 0..area.height {
        if has_moved || grid.changed_since(row, seen.epoch) {
            draw_row(grid, row, area, buffer);
            drawn_rows.push(area.y + row);
        }
    }
    *seen = Seen { area, epoch: grid.end_epoch() };
    drawn_rows
}

fn draw_row(grid: &Grid, row: u16, area: Rect, buffer: &mut Buffer) {
    if area.is_empty() {
        return;
    }
    let start = buffer.index_of(area.x, area.y + row);
    let cells = &mut buffer.content[start..start + usize::from(area.width)];
    let mut column = 0;
    while column < area.width {
        let rest_of_row = &mut cells[usize::from(column)..];
        let Some(cell) = grid.screen().cell(row, column) else {
            reset_cells(rest_of_row);
            return;
        };
        let width = if cell.is_wide() { 2 } else { 1 };
        let pen = grid.pen_of(cell);
        if cell.has_contents() {
            draw_glyph(&grid::restored(cell.contents()), width, &pen, rest_of_row);
        } else {
            pen.draw(" ", 1, &mut rest_of_row[0]);
        }
        column = column.saturating_add(width);
    }
}

pub fn reset_cells(cells: &mut [Cell]) {
    for cell in cells {
        cell.reset();
    }
}

/// Draws a glyph at the start of `cells`, or a blank if it does not fit.
pub fn draw_glyph(text: &str, width: u16, pen: &Pen, cells: &mut [Cell]) {
    let Some([first, covered @ ..]) = cells.get_mut(..usize::from(width)) else {
        pen.draw(" ", 1, &mut cells[0]);
        return;
    };
    let symbol = if text.is_empty() { " " } else { text };
    pen.draw(symbol, width, first);
    for cell in covered {
        Pen { extras: None, ..pen.clone() }.draw(" ", 1, cell);
    }
}

pub fn cursor_shape(screen: &vt100::Screen) -> CursorShape {
    match screen.cursor_style() {
        vt100::CursorStyle::Default => CursorShape::Default,
        vt100::CursorStyle::BlinkBlock => CursorShape::BlinkingBlock,
        vt100::CursorStyle::SteadyBlock => CursorShape::Block,
        vt100::CursorStyle::BlinkUnderline => CursorShape::BlinkingUnderline,
        vt100::CursorStyle::SteadyUnderline => CursorShape::Underline,
        vt100::CursorStyle::BlinkVerticalBar => CursorShape::BlinkingBar,
        vt100::CursorStyle::SteadyVerticalBar => CursorShape::Bar,
    }
}

/// The row being typed on, whether the program shows the real cursor or draws its own.
pub fn input_row(grid: &Grid) -> u16 {
    let cursor_row = grid.cursor().row;
    if !grid.screen().hide_cursor() || has_drawn_cursor(grid, cursor_row) {
        return cursor_row;
    }
    let lowest = (0..grid.rows).rfind(|row| has_drawn_cursor(grid, *row));
    lowest.unwrap_or(cursor_row)
}

/// A program that hides the cursor draws its own, as one cell in reverse video.
fn has_drawn_cursor(grid: &Grid, row: u16) -> bool {
    let reversed_cells = grid.cells(row).filter(|cell| cell.inverse());
    reversed_cells.take(2).count() == 1
}
