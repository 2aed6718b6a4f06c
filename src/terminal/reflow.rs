//! Resizes a screen by taking its text out and printing it again, since vt100 only cuts and pads.

use std::ops::Range;

use super::ansi;
use super::grid::{Grid, MIN_LENGTH};
use super::history::History;
use super::pen::Pen;
use super::styled::Styled;

/// Reflows the main screen, even if it is behind the alternate one. The margins are lost.
pub fn resize(grid: &mut Grid, columns: u16, rows: u16) {
    let pen = grid.pen();
    let was_alternate = grid.is_alternate();
    if was_alternate {
        set_alternate_screen_aside(grid);
    }
    reflow(grid, columns, rows);
    // Leaving the alternate screen returns to the saved cursor, so that must follow the text too.
    grid.send(ansi::RESET_PEN);
    grid.send(ansi::SAVE_CURSOR);
    if was_alternate {
        grid.send(ansi::USE_ALTERNATE_SCREEN);
    }
    grid.set_pen(&pen);
}

/// Drops the alternate screen's margins, and switches to the main screen.
fn set_alternate_screen_aside(grid: &mut Grid) {
    let cursor = grid.cursor();
    grid.send(ansi::RESET_MARGINS);
    grid.send(ansi::ORIGIN_MODE_OFF);
    grid.set_cursor(cursor);
    grid.send(ansi::USE_MAIN_SCREEN);
    grid.touch_all();
}

fn reflow(grid: &mut Grid, columns: u16, rows: u16) {
    let used_rows = grid.rows_with_text().max(grid.cursor().row + 1);
    // A full screen is kept full from the history, and one that was cleared stays clear.
    let rows_to_fill = if used_rows == grid.rows { rows } else { 0 };
    let earlier = take_history(grid.history_mut(), columns, rows_to_fill);
    let mut styled = Styled::from_history(&earlier);
    let cursor_offset = styled.push_screen(grid, used_rows);

    grid.send(ansi::RESET_PEN);
    grid.send(ansi::RESET_MARGINS);
    grid.send(ansi::ORIGIN_MODE_OFF);
    grid.send(ansi::ERASE_SCREEN);
    grid.send(ansi::ERASE_SCROLLBACK);
    grid.set_size(columns, rows);
    replay_with_cursor(grid, &styled, cursor_offset);
}

/// Removes the start of the screen's first line from the history, and enough before it to fill `rows`.
fn take_history(history: &mut History, columns: u16, rows: u16) -> Vec<u8> {
    let columns = columns.max(MIN_LENGTH);
    let mut lines = vec![history.take_unfinished()];
    let mut filled_rows = 0;
    while filled_rows < usize::from(rows) {
        let Some(line) = history.pop_line() else { break };
        filled_rows += Styled::from_history(&line).row_starts(columns).len();
        lines.push(line);
    }
    lines.reverse();
    lines.concat()
}

/// Prints all of `styled` but its last newline, and leaves the cursor on the character at `cursor_offset`.
fn replay_with_cursor(grid: &mut Grid, styled: &Styled, cursor_offset: usize) {
    let last_newline = styled.text.len() - 1;
    replay(grid, styled, 0..cursor_offset);
    let cursor = grid.cursor();
    let scrolled_before = grid.history().scrolled;
    grid.send(ansi::SAVE_CURSOR);
    replay(grid, styled, cursor_offset..last_newline);
    grid.send(ansi::RESTORE_CURSOR);

    let mut row = u64::from(cursor.row);
    let wrap_was_pending = cursor.column == grid.columns;
    let line_continues = !styled.text[cursor_offset..].starts_with('\n');
    if wrap_was_pending && line_continues {
        grid.set_column(0);
        row += 1;
    }
    let scrolled_since = grid.history().scrolled - scrolled_before;
    grid.set_row(row.saturating_sub(scrolled_since) as u16);
}

fn replay(grid: &mut Grid, styled: &Styled, range: Range<usize>) {
    for (run, pen) in styled.runs(range) {
        grid.set_pen(pen);
        for piece in run.split_inclusive('\n') {
            grid.print(piece.trim_end_matches('\n'));
            if !piece.ends_with('\n') {
                continue;
            }
            if *pen != Pen::default() {
                grid.send(ansi::ERASE_REST_OF_ROW);
            }
            grid.send(b"\r\n");
        }
    }
}
