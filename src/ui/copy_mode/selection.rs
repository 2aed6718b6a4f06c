//! What is selected, and the text that copying it gives.

use std::ops::{Range, RangeInclusive};

use super::motion::{line_around, run_around};
use super::view::View;
use crate::terminal::Snapshot;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    Glyph,
    Word,
    Line,
    Rectangle,
}

/// Runs from the anchor to the cursor, and takes in both.
#[derive(Debug, Clone, Copy)]
pub struct Selection {
    pub anchor: usize,
    pub unit: Unit,
}

/// A cell is selected if it is both in this range of the text and in these columns.
pub struct Extent {
    pub text: Range<usize>,
    pub columns: RangeInclusive<u16>,
}

impl Extent {
    pub fn contains(&self, offset: usize, column: u16) -> bool {
        self.text.contains(&offset) && self.columns.contains(&column)
    }
}

impl Selection {
    pub fn extent(self, view: &View) -> Extent {
        let first = self.unit_at(self.anchor.min(view.cursor), &view.snapshot);
        let last = self.unit_at(self.anchor.max(view.cursor), &view.snapshot);
        let anchor_column = view.snapshot.column_of(self.anchor);
        let columns = match self.unit {
            Unit::Rectangle => anchor_column.min(view.column)..=anchor_column.max(view.column),
            _ => 0..=u16::MAX,
        };
        Extent { text: first.start..last.end, columns }
    }

    /// The glyph, word, line or row that a place is in.
    fn unit_at(self, at: usize, snapshot: &Snapshot) -> Range<usize> {
        let text = snapshot.text();
        match self.unit {
            Unit::Word if text[at..].starts_with(is_in_word) => run_around(text, at, is_in_word),
            Unit::Glyph | Unit::Word => at..snapshot.after(at),
            Unit::Line => line_around(text, at),
            Unit::Rectangle => snapshot.row(snapshot.row_of(at)),
        }
    }

    /// Wrapped rows are joined, and lines lose their trailing blanks. A selection of nothing but blanks is not worth
    /// copying, and gives `None`.
    pub fn text(self, view: &View) -> Option<String> {
        let extent = self.extent(view);
        let lines = match self.unit {
            Unit::Rectangle => self.rectangle_rows(&extent, view),
            _ => view.snapshot.text()[extent.text].lines().collect(),
        };
        let trimmed: Vec<_> = lines.into_iter().map(str::trim_end).collect();
        let text = trimmed.join("\n");
        if text.trim().is_empty() { None } else { Some(text) }
    }

    fn rectangle_rows<'a>(self, extent: &Extent, view: &'a View) -> Vec<&'a str> {
        let snapshot = &view.snapshot;
        let first_row = snapshot.row_of(extent.text.start);
        let last_row = snapshot.row_of(self.anchor.max(view.cursor));
        let mut rows = Vec::new();
        for row in first_row..=last_row {
            let first_glyph = snapshot.offset_at(row, *extent.columns.start());
            let last_glyph = snapshot.offset_at(row, *extent.columns.end());
            rows.push(&snapshot.text()[first_glyph..snapshot.after(last_glyph)]);
        }
        rows
    }
}

/// A double click takes a whole path, address or option.
fn is_in_word(character: char) -> bool {
    !character.is_whitespace() && !"\"'`()[]{}<>,;|│".contains(character)
}
