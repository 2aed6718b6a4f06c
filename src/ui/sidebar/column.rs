//! The lines of the sidebar, as they are gathered.

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::{FULL, MINIMAL};
use crate::text::clip;
use crate::ui::panel::paragraph;
use crate::ui::theme::Theme;

/// About how many columns of a row are lost when text is wrapped between words.
const WRAPPING_SLACK: usize = 4;

/// How much the sidebar has room to say.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Size {
    Minimal,
    Compact,
    Full,
}

impl Size {
    pub fn of(width: u16) -> Self {
        match width {
            MINIMAL => Self::Minimal,
            FULL => Self::Full,
            _ => Self::Compact,
        }
    }
}

/// Lines of one width. Each method adds to their end.
pub struct Column<'a> {
    pub lines: Vec<Line<'static>>,
    pub width: usize,
    pub size: Size,
    pub theme: &'a Theme,
}

impl Column<'_> {
    /// An empty one of the same kind.
    pub fn blank(&self) -> Self {
        Self { lines: Vec::new(), ..*self }
    }

    pub fn heading(&mut self, text: &str) {
        self.lines.push(Line::default());
        self.lines.push(Line::styled(text.to_owned(), self.theme.heading()));
    }

    pub fn paragraph(&mut self, style: Style, text: &str, most_rows: usize) {
        let text = clip(text, self.width.saturating_sub(WRAPPING_SLACK) * most_rows);
        self.lines.extend(paragraph(&text, self.width, style));
    }

    /// Adds `lead`, then `text` cut to fit, then `end` against the right edge.
    pub fn row(&mut self, lead: Vec<Span<'static>>, text: Span, end: Span<'static>) {
        let mut line = Line::from(lead);
        let room = self.width.saturating_sub(line.width() + end.width());
        let least_gap = if end.width() > 0 { 1 } else { 0 };
        let text = Span::styled(clip(&text.content, room.saturating_sub(least_gap)), text.style);
        let gap = Span::raw(" ".repeat(room.saturating_sub(text.width())));
        line.extend([text, gap, end]);
        self.lines.push(line);
    }

    pub fn figure(&mut self, label: &str, value: impl ToString) {
        self.row(Vec::new(), Span::styled(label, self.theme.muted()), Span::raw(value.to_string()));
    }
}
