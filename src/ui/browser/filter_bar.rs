//! Draws the search and the filters above the list, and remembers where each can be clicked.

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;

use super::filter::FilterKind;
use super::{Canvas, Mode};
use crate::audit::BrowserQuery;
use crate::text::{Named, clip, clip_start};
use crate::ui::field::Field;

/// A control's key, and the space after it.
const KEY_COLUMNS: u16 = 2;
const GAP: u16 = 2;
const MOST_VALUE_COLUMNS: usize = 24;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Control {
    Search,
    Filter(FilterKind),
}

impl Control {
    fn all() -> impl Iterator<Item = Self> {
        let filters = FilterKind::ALL.iter().copied().map(Self::Filter);
        std::iter::once(Self::Search).chain(filters)
    }

    fn key(self) -> char {
        match self {
            Self::Search => '/',
            Self::Filter(kind) => kind.key(),
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Search => "search",
            Self::Filter(kind) => kind.name(),
        }
    }

    /// What it is set to, cut to fit.
    fn value(self, query: &BrowserQuery, search: &Field, columns: usize) -> Option<String> {
        match self {
            Self::Search => {
                let text = clip(search.text(), columns);
                if text.is_empty() { None } else { Some(text) }
            }
            Self::Filter(kind) => kind.value(query).map(|value| clip_start(&value, columns)),
        }
    }
}

/// The bar as it was last drawn.
#[derive(Debug, Clone, Default)]
pub struct FilterBar {
    pub height: u16,
    /// The areas are relative to the pane.
    controls: Vec<(Rect, Control)>,
}

impl FilterBar {
    pub fn render(
        query: &BrowserQuery,
        search: &Field,
        mode: &Mode,
        area: Rect,
        buffer: &mut Buffer,
        canvas: &Canvas,
    ) -> Self {
        let theme = canvas.theme;
        let value_columns = usize::from(area.width.saturating_sub(KEY_COLUMNS)).min(MOST_VALUE_COLUMNS);
        let mut controls = Vec::new();
        let mut x = 0;
        let mut y = 0;
        for control in Control::all() {
            let key = Span::styled(format!("{} ", control.key()), theme.heading());
            let label = match control.value(query, search, value_columns) {
                Some(value) => Span::styled(value, theme.selected()),
                None => Span::styled(control.name(), theme.muted()),
            };
            let is_typing = control == Control::Search && matches!(mode, Mode::Search);
            let width = if is_typing { area.width } else { KEY_COLUMNS + label.width() as u16 };
            if x > 0 && x + width > area.width {
                x = 0;
                y += 1;
            }
            let place = Rect::new(area.x + x, area.y + y, width, 1).intersection(area);
            if is_typing {
                Line::from(key).render(place, buffer);
                let after_key =
                    Rect { x: place.x + KEY_COLUMNS, width: place.width.saturating_sub(KEY_COLUMNS), ..place };
                search.render(after_key, buffer);
            } else {
                Line::from(vec![key, label]).render(place, buffer);
            }
            controls.push((canvas.relative(place), control));
            x = x.saturating_add(width + GAP);
        }
        Self { height: y + 1, controls }
    }

    pub fn control_at(&self, position: Position) -> Option<Control> {
        let (_, control) = self.controls.iter().find(|(area, _)| area.contains(position))?;
        Some(*control)
    }

    pub fn area_of(&self, wanted: Control) -> Option<Rect> {
        let (area, _) = self.controls.iter().find(|(_, control)| *control == wanted)?;
        Some(*area)
    }
}
