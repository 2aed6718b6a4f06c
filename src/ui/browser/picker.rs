//! The browser's filters, and the list from which a filter's value is picked.

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use ratatui::text::Line;
use ratatui::widgets::{Block, BorderType, Clear, Padding, Widget};
use terminput::{Event, KeyCode, KeyModifiers, MouseButton, MouseEventKind};
use unicode_width::UnicodeWidthStr;

use crate::audit::{BrowserPage, BrowserQuery, Period, Standing};
use crate::call::{Class, Responder};
use crate::text::{Named, clip_start};
use crate::ui::field::Field;
use crate::ui::keys::Key;
use crate::ui::panel;
use crate::ui::theme::Theme;

const ANY: &str = "any";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Facet {
    Session,
    Project,
    Tool,
    Class,
    Decision,
    #[strum(serialize = "by")]
    Responder,
    Time,
}

impl Facet {
    pub fn key(self) -> char {
        match self {
            Self::Session => 's',
            Self::Project => 'p',
            Self::Tool => 'o',
            Self::Class => 'c',
            Self::Decision => 'd',
            Self::Responder => 'b',
            Self::Time => 't',
        }
    }

    pub fn for_key(key: char) -> Option<Self> {
        Self::ALL.iter().copied().find(|facet| facet.key() == key)
    }

    pub fn value(self, query: &BrowserQuery) -> Option<String> {
        let filter = &query.filter;
        match self {
            Self::Session => filter.session.clone(),
            Self::Project => filter.project.as_ref().map(|root| root.display().to_string()),
            Self::Tool => filter.tool.clone(),
            Self::Class => filter.class.map(|class| class.to_string()),
            Self::Decision => filter.decision.map(|standing| standing.name().into()),
            Self::Responder => filter.responder.map(|responder| responder.to_string()),
            Self::Time => query.period.map(|period| period.to_string()),
        }
    }

    fn set(self, query: &mut BrowserQuery, value: Option<&str>) {
        let filter = &mut query.filter;
        match self {
            Self::Session => filter.session = value.map(Into::into),
            Self::Project => filter.project = value.map(Into::into),
            Self::Tool => filter.tool = value.map(Into::into),
            Self::Class => filter.class = value.and_then(|name| name.parse().ok()),
            Self::Decision => filter.decision = value.and_then(|name| name.parse().ok()),
            Self::Responder => filter.responder = value.and_then(|name| name.parse().ok()),
            Self::Time => query.period = value.and_then(|name| name.parse().ok()),
        }
    }

    fn choices(self, page: Option<&BrowserPage>) -> Vec<String> {
        let seen = |names: fn(&BrowserPage) -> &Vec<String>| page.map(names).cloned().unwrap_or_default();
        match self {
            Self::Session => seen(|page| &page.sessions),
            Self::Project => seen(|page| &page.projects),
            Self::Tool => seen(|page| &page.tools),
            Self::Class => Class::ALL.iter().map(Class::to_string).collect(),
            Self::Decision => Standing::all().map(|standing| standing.name().into()).collect(),
            Self::Responder => Responder::ALL.iter().map(Responder::to_string).collect(),
            Self::Time => Period::ALL.iter().map(Period::to_string).collect(),
        }
    }
}

/// Typing narrows the list.
#[derive(Debug, Clone)]
pub struct Picker {
    pub facet: Facet,
    /// `None`, for any value, comes first.
    choices: Vec<Option<String>>,
    typed: Field,
    cursor: usize,
    /// Where the choices were last drawn, relative to the pane, and which came first.
    drawn: (Rect, usize),
}

impl Picker {
    pub fn new(facet: Facet, query: &BrowserQuery, page: Option<&BrowserPage>) -> Self {
        let choices: Vec<_> = [None].into_iter().chain(facet.choices(page).into_iter().map(Some)).collect();
        let cursor = choices.iter().position(|choice| *choice == facet.value(query)).unwrap_or(0);
        Self { facet, choices, typed: Field::default(), cursor, drawn: Default::default() }
    }

    /// Says whether the picker is done, having set the filter or not.
    pub fn handle(&mut self, event: &Event, query: &mut BrowserQuery) -> bool {
        let (area, first) = self.drawn;
        match event {
            Event::Key(key) if key.code == KeyCode::Enter => self.pick(self.cursor, query),
            _ if Key::cancels(event) => {}
            Event::Mouse(mouse) if mouse.kind == MouseEventKind::Down(MouseButton::Left) => {
                if area.contains(Position::new(mouse.column, mouse.row)) {
                    self.pick(first + usize::from(mouse.row - area.y), query);
                }
            }
            _ => {
                self.move_or_type(event);
                return false;
            }
        }
        true
    }

    fn move_or_type(&mut self, event: &Event) {
        let is_text = matches!(event, Event::Key(key) if matches!(key.code, KeyCode::Char(_)) && !key.modifiers.contains(KeyModifiers::CTRL));
        if let Some(rows) = panel::motion(event, self.drawn.0.height).filter(|_| !is_text) {
            self.cursor = self.cursor.saturating_add_signed(rows).min(self.shown().len().saturating_sub(1));
        } else if matches!(event, Event::Key(_) | Event::Paste(_)) {
            self.typed.edit(event);
            self.cursor = 0;
        }
    }

    fn pick(&self, index: usize, query: &mut BrowserQuery) {
        match self.shown().get(index) {
            Some(choice) => self.facet.set(query, *choice),
            // Only the latest names are listed, and an older one can be typed in full.
            None if index == 0 && self.facet <= Facet::Tool => self.facet.set(query, Some(self.typed.text())),
            None => {}
        }
    }

    /// The choices that hold what was typed: first the one that is just that, then those that start with it.
    fn shown(&self) -> Vec<Option<&str>> {
        let typed = self.typed.text().to_lowercase();
        let position = |choice: &Option<&str>| choice.unwrap_or(ANY).to_lowercase().find(&typed);
        let mut shown: Vec<_> =
            self.choices.iter().map(Option::as_deref).filter(|each| position(each).is_some()).collect();
        let is_exact = |choice: &Option<&str>| choice.unwrap_or(ANY).to_lowercase() == typed;
        shown.sort_by_key(|it| (!is_exact(it), it.is_none() && !typed.is_empty(), position(it) != Some(0)));
        shown
    }

    /// Hangs below `chip`, inside `pane`.
    pub fn render(&mut self, chip: Position, pane: Rect, buffer: &mut Buffer, theme: &Theme) {
        let shown = self.shown();
        let widest = self.choices.iter().flatten().map(|choice| choice.width()).max().unwrap_or(0).clamp(16, 48);
        let height = (shown.len().clamp(1, 14) as u16 + 3).min(pane.bottom().saturating_sub(chip.y + 2));
        let area = Rect::new(chip.x, chip.y + 1, widest as u16 + 4, height).clamp(pane);
        let block = Block::bordered().border_type(BorderType::Rounded).border_style(theme.accent()).style(theme.base());
        let block =
            block.padding(Padding::horizontal(1)).title(Line::styled(format!(" {} ", self.facet), theme.heading()));
        let inner = block.inner(area);
        Clear.render(area, buffer);
        block.render(area, buffer);
        let typing = Rect { height: inner.height.min(1), ..inner };
        match self.typed.text() {
            "" => Line::styled("type to narrow", theme.muted()).render(typing, buffer),
            _ => self.typed.render(typing, buffer, true),
        }

        let list = Rect { y: inner.y + 1, height: inner.height.saturating_sub(1), ..inner };
        let first = (self.cursor + 1).saturating_sub(list.height.into());
        for ((index, choice), row) in shown.iter().enumerate().skip(first).zip(list.rows()) {
            let style = if index == self.cursor { theme.selected() } else { Style::new() };
            Line::styled(clip_start(choice.unwrap_or(ANY), row.width.into()), style).render(row, buffer);
        }
        self.drawn = (super::screen::relative(list, pane), first);
    }
}
