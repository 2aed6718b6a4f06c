//! What views have in common inside their box or pane: a title, key hints, columns and scrolling.

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Clear, Widget};
use terminput::{Event, KeyCode, KeyModifiers, MouseEvent, MouseEventKind, ScrollDirection};
use unicode_width::UnicodeWidthStr;

use super::frame::last_row;
use crate::text::{clip, count, wrap};
use crate::ui::theme::Theme;

/// What [`motion`] gives for a move to the very top.
pub const TO_TOP: isize = isize::MIN;
/// What [`motion`] gives for a move to the very bottom.
pub const TO_BOTTOM: isize = isize::MAX;
/// How far one notch of the mouse wheel scrolls.
pub const ROWS_PER_NOTCH: i32 = 3;
/// The blank columns at the end of each hint.
pub const HINT_GAP: u16 = 2;
/// A narrower view has no room for a margin at its sides.
const FEWEST_COLUMNS_WITH_MARGIN: u16 = 20;

/// A key, and what it does.
pub type Hint = (&'static str, &'static str);

/// Clears the area, and returns its title row, body and row of hints.
pub fn prepare(area: Rect, buffer: &mut Buffer, theme: &Theme) -> [Rect; 3] {
    Clear.render(area, buffer);
    buffer.set_style(area, theme.base());
    let margin = if area.width >= FEWEST_COLUMNS_WITH_MARGIN { 1 } else { 0 };
    let inner = area.inner(Margin::new(margin, 0));
    Layout::vertical([Constraint::Length(1), Constraint::Fill(1), Constraint::Length(1)]).areas(inner)
}

/// Draws `left`, and `right` if there is room for both.
pub fn spread(left: Line, right: Line, area: Rect, buffer: &mut Buffer) {
    // A line's style fills all the area that it is given, so each gets only its own.
    let left_width = left.width().min(area.width.into()) as u16;
    let right_width = right.width().min(area.width.into()) as u16;
    if left_width + right_width < area.width {
        right.render(Rect { x: area.right() - right_width, width: right_width, ..area }, buffer);
    }
    left.render(Rect { width: left_width, ..area }, buffer);
}

/// As many of the hints as fit, from the first on, and always the last.
pub fn hints(hints: &[Hint], width: u16, theme: &Theme) -> Line<'static> {
    let Some((last, others)) = hints.split_last() else { return Line::default() };
    let text_width = |(key, meaning): &Hint| key.width() + 1 + meaning.width();
    let mut line = Line::default();
    let mut used = text_width(last);
    for other in others {
        used += text_width(other) + usize::from(HINT_GAP);
        if used > width.into() {
            break;
        }
        let (key, meaning) = other;
        line.extend(hint(theme, key, meaning));
    }
    let (key, meaning) = last;
    line.extend(hint(theme, key, meaning));
    line
}

pub fn hint(theme: &Theme, key: &str, meaning: &str) -> [Span<'static>; 2] {
    let gap = " ".repeat(HINT_GAP.into());
    [Span::styled(key.to_owned(), theme.heading()), Span::raw(format!(" {meaning}{gap}"))]
}

/// The text, made visible, in exactly `width` columns.
pub fn cell(text: &str, width: usize) -> String {
    let text = clip(text, width);
    format!("{text}{}", " ".repeat(width.saturating_sub(text.width())))
}

pub fn paragraph(text: &str, width: usize, style: Style) -> impl Iterator<Item = Line<'static>> + use<> {
    wrap(text, width).into_iter().map(move |row| Line::styled(row, style))
}

/// Draws a message in the middle of an area that has nothing else to show.
pub fn notice(text: &str, style: Style, area: Rect, buffer: &mut Buffer) {
    let lines: Vec<_> = paragraph(text, area.width.into(), style).collect();
    let above = usize::from(area.height).saturating_sub(lines.len()) / 2;
    for (line, row) in lines.into_iter().zip(area.rows().skip(above)) {
        line.centered().render(row, buffer);
    }
}

/// How many rows down an event moves in a view of this height. It may also be [`TO_TOP`] or [`TO_BOTTOM`].
pub fn motion(event: &Event, height: u16) -> Option<isize> {
    let Event::Key(key) = event else {
        let notches = wheel(event)?;
        return Some((notches * ROWS_PER_NOTCH) as isize);
    };
    let page = height.saturating_sub(1).max(1) as isize;
    let ctrl = key.modifiers.contains(KeyModifiers::CTRL);
    match key.code {
        KeyCode::Up => Some(-1),
        KeyCode::Down => Some(1),
        KeyCode::PageUp => Some(-page),
        KeyCode::PageDown | KeyCode::Char(' ') => Some(page),
        KeyCode::Home => Some(TO_TOP),
        KeyCode::End | KeyCode::Char('G') => Some(TO_BOTTOM),
        KeyCode::Char('k') if !ctrl => Some(-1),
        KeyCode::Char('j') if !ctrl => Some(1),
        KeyCode::Char('g') if !ctrl => Some(TO_TOP),
        KeyCode::Char('p') if ctrl => Some(-1),
        KeyCode::Char('n') if ctrl => Some(1),
        KeyCode::Char('b' | 'u') if ctrl => Some(-page),
        KeyCode::Char('f' | 'd') if ctrl => Some(page),
        _ => None,
    }
}

/// 1 for a notch down, -1 for one up.
pub fn wheel(event: &Event) -> Option<i32> {
    match event {
        Event::Mouse(MouseEvent { kind: MouseEventKind::Scroll(ScrollDirection::Down), .. }) => Some(1),
        Event::Mouse(MouseEvent { kind: MouseEventKind::Scroll(ScrollDirection::Up), .. }) => Some(-1),
        _ => None,
    }
}

/// A window on lines of text, which says how many are out of sight.
#[derive(Debug, Clone, Default)]
pub struct Scroll {
    top: usize,
    height: u16,
}

impl Scroll {
    pub fn by(&mut self, rows: isize) {
        self.top = self.top.saturating_add_signed(rows);
    }

    /// Says whether the event was one that scrolls.
    pub fn handle(&mut self, event: &Event) -> bool {
        let Some(rows) = motion(event, self.height) else { return false };
        self.by(rows);
        true
    }

    pub fn render(&mut self, lines: &[Line], area: Rect, buffer: &mut Buffer, theme: &Theme) {
        let overflows = lines.len() > area.height.into();
        let sign_rows = if overflows { 1 } else { 0 };
        let room = usize::from(area.height.saturating_sub(sign_rows));
        self.top = self.top.min(lines.len().saturating_sub(room));
        self.height = area.height;
        for (line, row) in lines[self.top..].iter().take(room).zip(area.rows()) {
            line.render(row, buffer);
        }
        if overflows {
            let below = lines.len() - self.top - room;
            overflow_sign(Hidden::Lines(self.top), Hidden::Lines(below), theme).render(last_row(area), buffer);
        }
    }
}

/// How much of a text is out of sight on one side.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Hidden {
    Lines(usize),
    /// Of a text that is too long for its lines to be counted.
    Bytes(usize),
}

impl Hidden {
    fn amount(self) -> String {
        match self {
            Self::Lines(lines) => lines.to_string(),
            Self::Bytes(bytes @ ..1_000_000) => format!("{} KB", bytes.div_ceil(1000)),
            Self::Bytes(bytes) => format!("{:.1} MB", bytes as f64 / 1e6),
        }
    }

    fn in_words(self) -> String {
        match self {
            Self::Lines(lines) => count(lines, "more line"),
            Self::Bytes(_) => format!("{} more", self.amount()),
        }
    }
}

pub fn overflow_sign(above: Hidden, below: Hidden, theme: &Theme) -> Line<'static> {
    let sign = match (above, below) {
        (_, Hidden::Lines(0)) => format!("↑ {}", above.in_words()),
        (Hidden::Lines(0), _) => format!("↓ {}", below.in_words()),
        _ => format!("↓ {}  ↑ {}", below.in_words(), above.amount()),
    };
    Line::styled(sign, theme.warning())
}
