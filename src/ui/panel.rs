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

/// Clears the area, and returns its title row, body and row of hints.
pub fn prepare(area: Rect, buffer: &mut Buffer, theme: &Theme) -> [Rect; 3] {
    Clear.render(area, buffer);
    buffer.set_style(area, theme.base());
    let inner = area.inner(Margin::new(u16::from(area.width >= 20), 0));
    Layout::vertical([Constraint::Length(1), Constraint::Fill(1), Constraint::Length(1)]).areas(inner)
}

/// Draws `left`, and `right` if there is room for both.
pub fn spread(left: Line, right: Line, area: Rect, buffer: &mut Buffer) {
    // A line's style fills all the area that it is given, so each gets only its own.
    let [left_width, right_width] = [&left, &right].map(|line| line.width().min(area.width.into()) as u16);
    if left_width + right_width < area.width {
        right.render(Rect { x: area.right() - right_width, width: right_width, ..area }, buffer);
    }
    left.render(Rect { width: left_width, ..area }, buffer);
}

/// As many of the hints as fit, from the first on, and always the last.
pub fn hints(hints: &[(&'static str, &'static str)], width: u16, theme: &Theme) -> Line<'static> {
    let length = |(key, action): &(&str, &str)| key.width() + action.width() + 3;
    let Some((last, others)) = hints.split_last() else { return Line::default() };
    let mut used = length(last) - 2;
    let fitting = others.iter().take_while(|hint| {
        used += length(hint);
        used <= width.into()
    });
    fitting.chain([last]).flat_map(|(key, action)| hint(theme, key, action)).collect()
}

pub fn hint(theme: &Theme, key: &str, meaning: &str) -> [Span<'static>; 2] {
    [Span::styled(key.to_owned(), theme.heading()), Span::raw(format!(" {meaning}  "))]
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
    lines.into_iter().zip(area.rows().skip(above)).for_each(|(line, row)| line.centered().render(row, buffer));
}

/// How many rows down an event moves: `isize::MIN` to the top, and `isize::MAX` to the bottom.
pub fn motion(event: &Event, height: u16) -> Option<isize> {
    let page = height.saturating_sub(1).max(1) as isize;
    match event {
        Event::Mouse(_) => wheel(event).map(|notch| notch as isize * 3),
        Event::Key(key) => match (key.code, key.modifiers.contains(KeyModifiers::CTRL)) {
            (KeyCode::Up, _) | (KeyCode::Char('k'), false) | (KeyCode::Char('p'), true) => Some(-1),
            (KeyCode::Down, _) | (KeyCode::Char('j'), false) | (KeyCode::Char('n'), true) => Some(1),
            (KeyCode::PageUp, _) | (KeyCode::Char('b' | 'u'), true) => Some(-page),
            (KeyCode::PageDown | KeyCode::Char(' '), _) | (KeyCode::Char('f' | 'd'), true) => Some(page),
            (KeyCode::End | KeyCode::Char('G'), _) => Some(isize::MAX),

            (KeyCode::Home, _) | (KeyCode::Char('g'), false) => Some(isize::MIN),
            _ => None,
        },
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
        motion(event, self.height).inspect(|&rows| self.by(rows)).is_some()
    }

    pub fn render(&mut self, lines: &[Line], area: Rect, buffer: &mut Buffer, theme: &Theme) {
        let overflows = lines.len() > area.height.into();
        let room = usize::from(area.height.saturating_sub(overflows.into()));
        (self.top, self.height) = (self.top.min(lines.len().saturating_sub(room)), area.height);
        lines[self.top..].iter().take(room).zip(area.rows()).for_each(|(line, row)| line.render(row, buffer));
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
