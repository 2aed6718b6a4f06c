//! Draws a pane's screen into a ratatui buffer, whole or only where it changed.

use std::num::NonZeroU16;

use ratatui::buffer::{Buffer, Cell, CellDiffOption, CellWidth};
use ratatui::layout::Rect;

use super::pen::Pen;
use super::{Terminal, grid};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct Cursor {
    pub column: u16,
    pub row: u16,
    pub shape: CursorShape,
}

/// In the order of their numbers in DECSCUSR.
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

impl Terminal {
    /// Draws the rows that were written to since `seen`, clipped or padded to `area`. Returns their rows in the buffer.
    pub fn draw(&mut self, area: Rect, buffer: &mut Buffer, seen: &mut Seen) -> Vec<u16> {
        let area = area.intersection(buffer.area);
        let changed =
            (0..area.height).filter(|row| seen.area != area || self.emulator.grid.changed_since(*row, seen.epoch));
        let rows = changed.inspect(|row| self.draw_row(*row, area, buffer)).map(|row| area.y + row).collect();
        *seen = Seen { area, epoch: self.emulator.grid.end_epoch() };
        rows
    }

    fn draw_row(&self, row: u16, area: Rect, buffer: &mut Buffer) {
        if area.is_empty() {
            return;
        }
        let start = buffer.index_of(area.x, area.y + row);
        let cells = &mut buffer.content[start..start + usize::from(area.width)];
        let mut column = 0;
        while column < area.width {
            let room = &mut cells[usize::from(column)..];
            let Some(cell) = self.screen().cell(row, column) else { return room.iter_mut().for_each(Cell::reset) };
            let width = 1 + u16::from(cell.is_wide());
            if cell.has_contents() {
                draw_glyph(&grid::restored(cell.contents()), width, cell.into(), room);
            } else {
                Pen::from(cell).draw(" ", &mut room[0]);
            }
            column = column.saturating_add(width);
        }
    }

    /// The cursor within the pane, unless the program hid it.
    pub fn cursor(&self) -> Option<Cursor> {
        let (row, column) = self.screen().cursor_position();
        let shape = match self.screen().cursor_style() {
            vt100::CursorStyle::Default => CursorShape::Default,
            vt100::CursorStyle::BlinkBlock => CursorShape::BlinkingBlock,
            vt100::CursorStyle::SteadyBlock => CursorShape::Block,
            vt100::CursorStyle::BlinkUnderline => CursorShape::BlinkingUnderline,
            vt100::CursorStyle::SteadyUnderline => CursorShape::Underline,
            vt100::CursorStyle::BlinkVerticalBar => CursorShape::BlinkingBar,
            vt100::CursorStyle::SteadyVerticalBar => CursorShape::Bar,
        };
        let (column, row) = (column.min(self.size.0.saturating_sub(1)), row.min(self.size.1.saturating_sub(1)));
        (!self.screen().hide_cursor()).then_some(Cursor { column, row, shape })
    }

    /// The row being typed on. A program that hides the cursor draws its own, as one cell in reverse video.
    pub fn input_row(&self) -> u16 {
        let grid = &self.emulator.grid;
        let has_drawn_cursor = |row: &u16| grid.cells(*row).filter(|cell| cell.inverse()).take(2).count() == 1;
        let row = grid.cursor().0;
        let drawn =
            self.screen().hide_cursor().then(|| [row].into_iter().chain((0..grid.rows).rev()).find(has_drawn_cursor));
        drawn.flatten().unwrap_or(row).min(self.size.1.saturating_sub(1))
    }
}

/// Draws a glyph at the start of `room`, or a blank if it does not fit.
pub fn draw_glyph(text: &str, width: u16, pen: Pen, room: &mut [Cell]) {
    let Some((first, covered)) = room.get_mut(..usize::from(width)).and_then(<[Cell]>::split_first_mut) else {
        return pen.draw(" ", &mut room[0]);
    };
    pen.draw(if text.is_empty() { " " } else { text }, first);
    if first.cell_width() != width {
        first.set_diff_option(NonZeroU16::new(width).map_or(CellDiffOption::None, CellDiffOption::ForcedWidth));
    }
    covered.iter_mut().for_each(|cell| pen.draw(" ", cell));
}
