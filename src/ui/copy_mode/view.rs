//! The part of a pane's history that copy mode shows, and the cursor in it.

use crate::terminal::{Snapshot, Terminal};

/// A wide character needs this many.
const FEWEST_COLUMNS: u16 = 2;

/// Works on a snapshot, so that the view stays put while output goes on. Places are offsets into its text.
pub struct View {
    pub snapshot: Snapshot,
    pub height: usize,
    /// A place in the first row of the view.
    top: usize,
    pub cursor: usize,
    /// The column that moving up and down keeps to.
    pub column: u16,
}

/// Where the view and the cursor were, so that they can go back there.
#[derive(Clone, Copy)]
pub struct Bookmark {
    top: usize,
    cursor: usize,
}

impl View {
    /// Starts at the end of the history, with the cursor where the terminal has it.
    pub fn new(terminal: &Terminal) -> Self {
        let snapshot = terminal.snapshot();
        let (_, rows) = terminal.size();
        let cursor = snapshot.cursor;
        let column = snapshot.column_of(cursor);
        let mut view = Self { snapshot, height: rows.max(1).into(), top: 0, cursor, column };
        view.set_top_row(view.last_top_row());
        view
    }

    /// Wraps the text anew if the pane was resized.
    pub fn fit(&mut self, terminal: &Terminal) {
        let (columns, rows) = terminal.size();
        self.snapshot.wrap_at(columns.max(FEWEST_COLUMNS));
        self.height = rows.max(1).into();
    }

    pub fn cursor_row(&self) -> usize {
        self.snapshot.row_of(self.cursor)
    }

    /// The top row when the view is at the end of the history.
    pub fn last_top_row(&self) -> usize {
        self.snapshot.rows().saturating_sub(self.height)
    }

    pub fn top_row(&self) -> usize {
        self.snapshot.row_of(self.top).min(self.last_top_row())
    }

    pub fn bottom_row(&self) -> usize {
        self.top_row() + self.height - 1
    }

    fn set_top_row(&mut self, row: usize) {
        let row = row.min(self.last_top_row());
        self.top = self.snapshot.row(row).start;
    }

    pub fn centre_on(&mut self, row: usize) {
        self.set_top_row(row.saturating_sub(self.height / 2));
    }

    /// Moves the cursor, and the view as little as keeps it in sight.
    pub fn move_to(&mut self, offset: usize) {
        let row = self.snapshot.row_of(offset);
        self.column = self.snapshot.column_of(offset);
        self.move_to_row(row);
    }

    pub fn move_to_row(&mut self, row: usize) {
        let row = row.min(self.snapshot.rows() - 1);
        self.cursor = self.snapshot.offset_at(row, self.column);
        let earliest_top_row = (row + 1).saturating_sub(self.height);
        self.set_top_row(self.top_row().clamp(earliest_top_row, row));
    }

    /// Moves the cursor to a cell of the pane.
    pub fn point_at(&mut self, column: u16, row: u16) {
        self.column = column;
        let rows_from_top = usize::from(row).min(self.height - 1);
        self.move_to_row(self.top_row() + rows_from_top);
    }

    /// Moves the view, and the cursor as little as keeps it in sight.
    pub fn scroll(&mut self, rows: isize) {
        self.set_top_row(self.top_row().saturating_add_signed(rows));
        self.move_to_row(self.cursor_row().clamp(self.top_row(), self.bottom_row()));
    }

    pub fn bookmark(&self) -> Bookmark {
        Bookmark { top: self.top, cursor: self.cursor }
    }

    pub fn return_to(&mut self, bookmark: Bookmark) {
        self.top = bookmark.top;
        self.move_to(bookmark.cursor);
    }
}
