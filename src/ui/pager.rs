//! Paragraphs that wrap and scroll. Only what is looked at gets wrapped, so a huge text costs no more than a page.

use std::ops::Range;
use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;
use ratatui::widgets::Widget;
use terminput::Event;

use super::diff::line_style;
use super::frame::last_row;
use super::panel::{Hidden, motion, overflow_sign, paragraph};
use super::theme::Theme;

/// The most text that is wrapped in one go.
const PIECE_BYTES: usize = 8 << 10;
/// Up to this size all the rows are counted. Past it, what is out of sight is given in bytes.
const COUNTED_BYTES: usize = 128 << 10;
/// More rows than any screen has. A scroll by more than this goes to the end.
const MANY_ROWS: usize = 512;

#[derive(Debug, Clone)]
enum Colouring {
    Plain(Style),
    Diff(Arc<Theme>),
}

/// Some whole lines of a text, or a part of one very long line.
#[derive(Debug)]
struct Piece {
    text: Arc<str>,
    range: Range<usize>,
    colouring: Colouring,
    /// As wrapped for the pager's width, once they have been needed.
    rows: Option<Vec<Line<'static>>>,
}

impl Piece {
    fn wrap(&self, width: usize) -> Vec<Line<'static>> {
        let mut rows = Vec::new();
        // A piece may begin in the middle of a long line, whose colour depends on how that line starts.
        let mut line_start = self.text[..self.range.start].rfind('\n').map_or(0, |newline| newline + 1);
        let mut offset = self.range.start;
        for line in self.text[self.range.clone()].split('\n') {
            let style = match &self.colouring {
                Colouring::Plain(style) => *style,
                Colouring::Diff(theme) => line_style(theme, &self.text[line_start..offset + line.len()]),
            };
            rows.extend(paragraph(line, width, style));
            offset += line.len() + 1;
            line_start = offset;
        }
        rows
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    piece: usize,
    row: usize,
}

#[derive(Debug, Default)]
pub struct Pager {
    pieces: Vec<Piece>,
    bytes: usize,
    top: Place,
    width: u16,
    shown_rows: u16,
}

impl Pager {
    pub fn push(&mut self, style: Style, text: impl Into<Arc<str>>) {
        let text = text.into();
        let length = text.len();
        self.push_pieces(text, length, Colouring::Plain(style));
    }

    pub fn push_diff(&mut self, theme: &Theme, diff: impl Into<Arc<str>>) {
        let diff: Arc<str> = diff.into();
        if !diff.is_empty() {
            let length = diff.strip_suffix('\n').unwrap_or(&diff).len();
            self.push_pieces(diff, length, Colouring::Diff(Arc::new(theme.clone())));
        }
    }

    /// Adds the first `length` bytes of the text, cut between lines wherever those are short enough.
    fn push_pieces(&mut self, text: Arc<str>, length: usize, colouring: Colouring) {
        self.bytes += length;
        let mut add =
            |range| self.pieces.push(Piece { text: text.clone(), range, colouring: colouring.clone(), rows: None });
        let mut start = 0;
        while length - start > PIECE_BYTES {
            let limit = text.floor_char_boundary(start + PIECE_BYTES);
            match text[start..limit].rfind('\n') {
                Some(newline) => {
                    add(start..start + newline);
                    start += newline + 1;
                }
                None => {
                    add(start..limit);
                    start = limit;
                }
            }
        }
        add(start..length);
    }

    fn set_width(&mut self, width: u16) {
        if width != self.width {
            self.width = width;
            for piece in &mut self.pieces {
                piece.rows = None;
            }
        }
    }

    /// The rows of a piece, which is wrapped now if it has not been yet. There is always at least one.
    fn rows(&mut self, piece: usize) -> &[Line<'static>] {
        let piece = &mut self.pieces[piece];
        let rows = piece.rows.take().unwrap_or_else(|| piece.wrap(self.width.into()));
        piece.rows.insert(rows)
    }

    /// The rows that the text takes at this width, or more than any screen has.
    pub fn height(&mut self, width: u16) -> u16 {
        self.set_width(width);
        let mut height = 0;
        for piece in 0..self.pieces.len() {
            if height >= MANY_ROWS {
                break;
            }
            height += self.rows(piece).len();
        }
        height.min(MANY_ROWS) as u16
    }

    /// Says whether the event was one that scrolls.
    pub fn handle(&mut self, event: &Event) -> bool {
        let Some(rows) = motion(event, self.shown_rows) else { return false };
        self.scroll(rows);
        true
    }

    /// A negative number of rows scrolls up.
    pub fn scroll(&mut self, rows: isize) {
        if self.pieces.is_empty() {
            return;
        }
        let distance = rows.unsigned_abs();
        let is_up = rows < 0;
        self.top = if distance > MANY_ROWS {
            if is_up { Place::default() } else { self.end() }
        } else if is_up {
            self.above(self.top, distance)
        } else {
            self.below(self.top, distance)
        };
    }

    /// The place just past the last row.
    fn end(&mut self) -> Place {
        let piece = self.pieces.len() - 1;
        Place { piece, row: self.rows(piece).len() }
    }

    fn above(&mut self, mut place: Place, mut distance: usize) -> Place {
        while distance > place.row && place.piece > 0 {
            distance -= place.row;
            place.piece -= 1;
            place.row = self.rows(place.piece).len();
        }
        Place { row: place.row.saturating_sub(distance), ..place }
    }

    fn below(&mut self, mut place: Place, distance: usize) -> Place {
        place.row += distance;
        while place.piece + 1 < self.pieces.len() && place.row >= self.rows(place.piece).len() {
            place.row -= self.rows(place.piece).len();
            place.piece += 1;
        }
        place.min(self.end())
    }

    fn hidden_between(&mut self, from: Place, to: Place) -> Hidden {
        let is_near = to.piece - from.piece <= 1;
        if self.bytes <= COUNTED_BYTES || is_near {
            let rows: usize = (from.piece..to.piece).map(|piece| self.rows(piece).len()).sum();
            return Hidden::Lines(rows + to.row - from.row);
        }
        let pieces = &self.pieces[from.piece..=to.piece];
        Hidden::Bytes(pieces.iter().map(|piece| piece.range.len()).sum())
    }

    pub fn render(&mut self, area: Rect, buffer: &mut Buffer, theme: &Theme) {
        if self.pieces.is_empty() || area.is_empty() {
            return;
        }
        let overflows = self.height(area.width) > area.height;
        let sign_rows = if overflows { 1 } else { 0 };
        let room = usize::from(area.height - sign_rows);
        let end = self.end();
        let lowest_top = self.above(end, room);
        // After a change of width, the top's piece may have fewer rows.
        self.top = self.below(self.top, 0).min(lowest_top);
        self.shown_rows = area.height;

        let mut place = self.top;
        for row in area.rows().take(room) {
            if place == end {
                break;
            }
            let line = &self.rows(place.piece)[place.row];
            line.render(row, buffer);
            place = self.below(place, 1);
        }
        if overflows {
            let above = self.hidden_between(Place::default(), self.top);
            let below = self.hidden_between(place, end);
            overflow_sign(above, below, theme).render(last_row(area), buffer);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::drawn;
    use super::*;

    fn page(pager: &mut Pager) -> String {
        drawn(40, 4, |area, buffer| pager.render(area, buffer, &Theme::default()))
    }

    #[test]
    fn a_huge_text_is_wrapped_only_where_it_is_looked_at() {
        let lines: String = (0..1_000_000).map(|number| format!("+line {number}\n")).collect();
        let mut pager = Pager::default();
        pager.push_diff(&Theme::default(), lines);

        assert_eq!(page(&mut pager), "+line 0\n+line 1\n+line 2\n↓ 12.9 MB more");
        pager.scroll(isize::MAX);
        assert_eq!(page(&mut pager), "+line 999997\n+line 999998\n+line 999999\n↑ 12.9 MB more");
        assert!(pager.pieces.iter().filter(|piece| piece.rows.is_some()).count() <= 3);
    }

    #[test]
    fn scrolling_passes_every_character_in_both_directions() {
        let text = format!("first\n\n{}\n{}last", "日本x".repeat(3000), "short\n".repeat(2000));
        let mut pager = Pager::default();
        pager.push(Style::new(), text.as_str());
        let mut tops = Vec::new();
        let last_page = loop {
            let shown = page(&mut pager);
            if !shown.contains('↓') {
                break shown;
            }
            tops.push(shown.lines().next().unwrap().to_owned());
            pager.scroll(1);
        };

        let read = tops.concat() + last_page.rsplit_once('\n').unwrap().0;
        assert!(read.replace([' ', '\n'], "") == text.replace('\n', ""));
        for top in tops.iter().rev() {
            pager.scroll(-1);
            assert_eq!(page(&mut pager).lines().next().unwrap(), top);
        }
    }
}
