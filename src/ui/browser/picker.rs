//! The list from which a filter's value is picked. Typing narrows it.

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use ratatui::text::Line;
use ratatui::widgets::{Block, BorderType, Clear, Padding, Widget};
use terminput::{Event, KeyCode, KeyModifiers, MouseButton, MouseEventKind};
use unicode_width::UnicodeWidthStr;

use super::Canvas;
use super::filter::FilterKind;
use crate::audit::{BrowserPage, BrowserQuery};
use crate::text::clip_start;
use crate::ui::field::Field;
use crate::ui::frame::{BOX_COLUMNS, BOX_ROWS};
use crate::ui::keys::Key;
use crate::ui::panel;

/// The name of the choice that turns the filter off.
const ANY: &str = "any";
const FEWEST_COLUMNS: usize = 16;
const MOST_COLUMNS: usize = 48;
const MOST_ROWS: usize = 14;
const TYPING_ROWS: u16 = 1;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PickerState {
    Open,
    /// A value was picked, or the user gave up.
    Closed,
}

#[derive(Debug, Clone)]
pub struct Picker {
    pub kind: FilterKind,
    /// `None`, for any value, comes first.
    choices: Vec<Option<String>>,
    typed: Field,
    cursor: usize,
    /// Where the choices were last drawn, relative to the pane.
    list_area: Rect,
    /// The index of the choice that was drawn first.
    top: usize,
}

impl Picker {
    pub fn new(kind: FilterKind, query: &BrowserQuery, page: Option<&BrowserPage>) -> Self {
        let mut choices = vec![None];
        choices.extend(kind.choices(page).into_iter().map(Some));
        let current = kind.value(query);
        let cursor = choices.iter().position(|choice| *choice == current).unwrap_or(0);
        Self { kind, choices, typed: Field::default(), cursor, list_area: Rect::default(), top: 0 }
    }

    pub fn handle(&mut self, event: &Event, query: &mut BrowserQuery) -> PickerState {
        match event {
            Event::Key(key) if key.code == KeyCode::Enter => self.pick(self.cursor, query),
            _ if Key::cancels(event) => {}
            Event::Mouse(mouse) if mouse.kind == MouseEventKind::Down(MouseButton::Left) => {
                if self.list_area.contains(Position::new(mouse.column, mouse.row)) {
                    self.pick(self.top + usize::from(mouse.row - self.list_area.y), query);
                }
            }
            _ => {
                self.move_or_type(event);
                return PickerState::Open;
            }
        }
        PickerState::Closed
    }

    fn move_or_type(&mut self, event: &Event) {
        let motion = if is_text(event) { None } else { panel::motion(event, self.list_area.height) };
        if let Some(rows) = motion {
            let last = self.shown().len().saturating_sub(1);
            self.cursor = self.cursor.saturating_add_signed(rows).min(last);
        } else if matches!(event, Event::Key(_) | Event::Paste(_)) {
            self.typed.edit(event);
            self.cursor = 0;
        }
    }

    fn pick(&self, index: usize, query: &mut BrowserQuery) {
        match self.shown().get(index) {
            Some(choice) => self.kind.set(query, *choice),
            // Only the latest names are listed, and an older one can be typed in full.
            None if index == 0 && self.kind.takes_any_name() => self.kind.set(query, Some(self.typed.text())),
            None => {}
        }
    }

    /// The choices that hold what was typed: first the one that is just that, then those that start with it.
    fn shown(&self) -> Vec<Option<&str>> {
        let typed = self.typed.text().to_lowercase();
        let name_of = |choice: &Option<&str>| choice.unwrap_or(ANY).to_lowercase();
        let choices = self.choices.iter().map(Option::as_deref);
        let mut shown: Vec<_> = choices.filter(|choice| name_of(choice).contains(&typed)).collect();
        shown.sort_by_key(|choice| {
            let name = name_of(choice);
            let is_inexact = name != typed;
            let is_any_while_narrowing = choice.is_none() && !typed.is_empty();
            let starts_otherwise = !name.starts_with(&typed);
            (is_inexact, is_any_while_narrowing, starts_otherwise)
        });
        shown
    }

    /// Draws the picker below its filter's label, inside the pane.
    pub fn render(&mut self, label: Position, buffer: &mut Buffer, canvas: &Canvas) {
        let theme = canvas.theme;
        let shown = self.shown();
        let area = self.place(label, shown.len(), canvas.pane);
        let block = Block::bordered()
            .border_type(BorderType::Rounded)
            .border_style(theme.accent())
            .style(theme.base())
            .padding(Padding::horizontal(1))
            .title(Line::styled(format!(" {} ", self.kind), theme.heading()));
        let inner = block.inner(area);
        Clear.render(area, buffer);
        block.render(area, buffer);

        let typing_area = Rect { height: inner.height.min(TYPING_ROWS), ..inner };
        if self.typed.text().is_empty() {
            Line::styled("type to narrow", theme.muted()).render(typing_area, buffer);
        } else {
            self.typed.render(typing_area, buffer);
        }

        let list_area = Rect { y: inner.y + TYPING_ROWS, height: inner.height.saturating_sub(TYPING_ROWS), ..inner };
        let top = (self.cursor + 1).saturating_sub(list_area.height.into());
        for ((index, choice), row) in shown.iter().enumerate().skip(top).zip(list_area.rows()) {
            let style = if index == self.cursor { theme.selected() } else { Style::new() };
            let name = clip_start(choice.unwrap_or(ANY), row.width.into());
            Line::styled(name, style).render(row, buffer);
        }
        self.list_area = canvas.relative(list_area);
        self.top = top;
    }

    fn place(&self, label: Position, shown_count: usize, pane: Rect) -> Rect {
        let widest = self.choices.iter().flatten().map(|choice| choice.width()).max().unwrap_or(0);
        let width = widest.clamp(FEWEST_COLUMNS, MOST_COLUMNS) as u16 + BOX_COLUMNS;
        let wanted_height = shown_count.clamp(1, MOST_ROWS) as u16 + TYPING_ROWS + BOX_ROWS;
        let y = label.y + 1;
        let room_above_hints = pane.bottom().saturating_sub(y + 1);
        Rect::new(label.x, y, width, wanted_height.min(room_above_hints)).clamp(pane)
    }
}

/// Letters such as `j` and `k` narrow the list here, and do not move in it.
fn is_text(event: &Event) -> bool {
    let Event::Key(key) = event else { return false };
    matches!(key.code, KeyCode::Char(_)) && !key.modifiers.contains(KeyModifiers::CTRL)
}
