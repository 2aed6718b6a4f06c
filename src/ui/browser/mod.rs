//! The audit browser: its state, and what keys and the mouse do to it.

mod chart;
mod detail;
mod list;
mod picker;
mod screen;
#[cfg(test)]
mod tests;

use ratatui::layout::{Position, Rect};
use ratatui::text::Line;
use terminput::{Event, KeyCode, KeyEventKind, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};

pub use self::list::standing_look;
use self::picker::{Facet, Picker};
use super::field::Field;
use super::panel::{self, Scroll};
use super::theme::Theme;
use crate::audit::{Anchor, Brief, BrowserPage, BrowserQuery};
use crate::call::{Decision, RequestId, Responder};
use crate::ui::keys::Key;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BrowserAction {
    None,
    Close,
    MakeRule(RequestId),
    LetThrough(RequestId),
}

#[derive(Debug, Clone, Default)]
enum Mode {
    #[default]
    Rows,
    Search,
    Pick(Picker),
}

#[derive(Debug, Clone, Default)]
pub struct Browser {
    /// Its anchor is the cursor, which so stays on its call as new ones arrive.
    query: BrowserQuery,
    page: Option<BrowserPage>,
    error: Option<String>,
    mode: Mode,
    search: Field,
    detail_scroll: Scroll,
    /// The open call as last laid out, with the width and theme: a huge command is too slow to wrap for each frame.
    detail_lines: Option<(u16, Theme, Vec<Line<'static>>)>,
    /// How many rows the list shows above the cursor.
    above_cursor: usize,
    /// Where the rows and the filters were last drawn, relative to the pane.
    rows_area: Rect,
    chips: Vec<(Rect, Option<Facet>)>,
}

impl Browser {
    pub fn query(&self) -> BrowserQuery {
        self.query.clone()
    }

    pub fn show(&mut self, page: BrowserPage) {
        if self.page.as_ref().is_none_or(|shown| shown.detail != page.detail) {
            self.detail_lines = None;
        }
        (self.page, self.error) = (Some(page), None);
    }

    /// Says why the query could not be answered.
    pub fn fail(&mut self, error: String) {
        self.error = Some(error);
    }

    pub fn handle(&mut self, event: &Event) -> BrowserAction {
        if matches!(event, Event::Key(key) if key.kind == KeyEventKind::Release) {
            return BrowserAction::None;
        }
        match (&mut self.mode, event) {
            (Mode::Pick(picker), _) => {
                let before = self.query.clone();
                if picker.handle(event, &mut self.query) {
                    self.mode = Mode::Rows;
                }
                if self.query != before {
                    self.start_over();
                }
            }
            (_, Event::Mouse(mouse)) => self.mouse(mouse, event),
            (Mode::Search, _) | (_, Event::Paste(_)) => self.type_search(event),
            (Mode::Rows, Event::Key(key)) if key.modifiers.intersects(KeyModifiers::CTRL | KeyModifiers::ALT) => {
                match key.code {
                    KeyCode::Char('c') => return BrowserAction::Close,
                    _ => self.travel(event),
                }
            }
            (Mode::Rows, Event::Key(key)) => return self.press(key.code, event),
            _ => {}
        }
        BrowserAction::None
    }

    fn press(&mut self, key: KeyCode, event: &Event) -> BrowserAction {
        let (in_detail, selected) = (self.query.detail.is_some(), self.selected());
        match key {
            KeyCode::Char('r') => return selected.map_or(BrowserAction::None, |row| BrowserAction::MakeRule(row.id)),
            KeyCode::Char('l') => {
                let blocked = selected.filter(|row| was_blocked(row));
                return blocked.map_or(BrowserAction::None, |row| BrowserAction::LetThrough(row.id));
            }
            KeyCode::Esc | KeyCode::Enter | KeyCode::Char('q' | 'v') if in_detail => {
                self.query.detail = None;
                self.step(0);
            }
            KeyCode::Right | KeyCode::Char('n') if in_detail => self.step(1),
            KeyCode::Left | KeyCode::Char('N') if in_detail => self.step(-1),
            KeyCode::Enter | KeyCode::Char('v') => self.open_detail(),
            KeyCode::Esc | KeyCode::Char('x') if self.is_filtered() => {
                (self.query, self.search) = Default::default();
            }
            KeyCode::Esc | KeyCode::Char('q') => return BrowserAction::Close,
            KeyCode::Char('/') => self.choose(None),
            KeyCode::Char(key) if let Some(facet) = Facet::for_key(key) => self.choose(Some(facet)),
            _ => self.travel(event),
        }
        BrowserAction::None
    }

    fn travel(&mut self, event: &Event) {
        if self.query.detail.is_some() {
            self.detail_scroll.handle(event);
            return;
        }
        match panel::motion(event, self.rows_area.height) {
            Some(isize::MIN) => self.query.anchor = Anchor::Newest,
            Some(isize::MAX) => self.query.anchor = Anchor::Oldest,
            Some(rows) => self.step(rows),
            None => {}
        }
    }

    fn type_search(&mut self, event: &Event) {
        self.mode = Mode::Search;
        let key = if let Event::Key(key) = event { Some((key.code, key.modifiers)) } else { None };
        match key {
            Some((KeyCode::Enter | KeyCode::Tab, _)) => self.mode = Mode::Rows,
            _ if Key::cancels(event) => (self.mode, self.search) = Default::default(),
            Some((KeyCode::Up | KeyCode::Down | KeyCode::PageUp | KeyCode::PageDown, _)) => self.travel(event),
            _ => self.search.edit(event),
        }
        if self.search.text() != self.query.filter.search {
            self.query.filter.search = self.search.text().to_owned();
            self.start_over();
        }
    }

    fn mouse(&mut self, mouse: &MouseEvent, event: &Event) {
        let at = Position::new(mouse.column, mouse.row);
        if mouse.kind != MouseEventKind::Down(MouseButton::Left) {
            self.travel(event);
        } else if let Some((_, facet)) = self.chips.iter().find(|(area, _)| area.contains(at)) {
            self.choose(*facet);
        } else if self.rows_area.contains(at) {
            self.mode = Mode::Rows;
            let line = usize::from(at.y - self.rows_area.y);
            match line as isize - self.above_cursor as isize {
                0 => self.open_detail(),
                rows if self.cursor().saturating_add_signed(rows) < self.rows().len() => self.step(rows),
                _ => {}
            }
        }
    }

    /// Opens a filter's list of values, or with `None` the search.
    fn choose(&mut self, facet: Option<Facet>) {
        self.mode = facet.map_or(Mode::Search, |facet| Mode::Pick(Picker::new(facet, &self.query, self.page.as_ref())));
    }

    fn start_over(&mut self) {
        (self.query.anchor, self.query.detail) = (Anchor::Newest, None);
    }

    fn open_detail(&mut self) {
        if let Some(id) = self.selected().map(|row| row.id) {
            (self.query.anchor, self.query.detail) = (Anchor::Around(id), Some(id));
            self.detail_scroll = Scroll::default();
        }
    }

    /// Moves the cursor towards older calls. On the newest call it follows those that arrive.
    fn step(&mut self, rows: isize) {
        let from = self.cursor();
        let to = from.saturating_add_signed(rows).min(self.rows().len().saturating_sub(1));
        let Some(id) = self.rows().get(to).map(|row| row.id) else { return };
        self.above_cursor = (self.above_cursor + to).saturating_sub(from);
        self.query.anchor = Anchor::Around(id);
        if self.query.detail.is_some() {
            self.open_detail();
        } else if to == 0 && self.page.as_ref().is_some_and(|page| !page.has_newer) {
            self.query.anchor = Anchor::Newest;
        }
    }

    fn rows(&self) -> &[Brief] {
        self.page.as_ref().map_or(&[], |page| &page.rows)
    }

    fn cursor(&self) -> usize {
        let last = self.rows().len().saturating_sub(1);
        match self.query.anchor {
            Anchor::Newest => 0,
            Anchor::Around(id) => self.rows().partition_point(|row| row.id > id).min(last),
            Anchor::Oldest => last,
        }
    }

    /// The call that keys act on: never another than the one whose details are open.
    fn selected(&self) -> Option<&Brief> {
        self.rows().get(self.cursor()).filter(|row| self.query.detail.is_none_or(|id| id == row.id))
    }

    fn is_filtered(&self) -> bool {
        self.query.filter != Default::default() || self.query.period.is_some()
    }
}

fn was_blocked(row: &Brief) -> bool {
    (row.decision, row.responder) == (Some(Decision::Denied), Some(Responder::Rule))
}
