//! The audit browser: its state, what keys and the mouse do to it, and how its parts share the pane.

mod chart;
mod detail;
mod filter;
mod filter_bar;
mod list;
mod picker;
#[cfg(test)]
mod tests;

use jiff::ZonedDateTime;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Position, Rect};
use ratatui::text::Line;
use ratatui::widgets::{Block, Borders, Padding, Widget};
use terminput::{Event, KeyCode, KeyEventKind, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};

use self::detail::DetailView;
pub use self::detail::call_in_full;
use self::filter::FilterKind;
use self::filter_bar::{Control, FilterBar};
use self::list::List;
pub use self::list::standing_mark;
use self::picker::{Picker, PickerState};
use super::field::Field;
use super::frame::below;
use super::keys::Key;
use super::panel::{self, Hint, TO_BOTTOM, TO_TOP};
use super::theme::Theme;
use crate::audit::{Anchor, Brief, BrowserPage, BrowserQuery};
use crate::call::{Decision, RequestId, Responder};

/// From this width, details open beside the list and not in its place.
const SIDE_BY_SIDE_COLUMNS: u16 = 130;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BrowserAction {
    None,
    Close,
    MakeRule(RequestId),
    LetThrough(RequestId),
    Undo(RequestId),
}

/// What has the keyboard.
#[derive(Debug, Clone, Default)]
enum Mode {
    #[default]
    Rows,
    Search,
    Pick(Picker),
}

/// What the parts of the browser need to know to draw a frame.
struct Canvas<'a> {
    /// The browser's whole area.
    pane: Rect,
    theme: &'a Theme,
    now: &'a ZonedDateTime,
}

impl Canvas<'_> {
    /// An area in the coordinates that mouse events come in.
    fn relative(&self, area: Rect) -> Rect {
        Rect { x: area.x.saturating_sub(self.pane.x), y: area.y.saturating_sub(self.pane.y), ..area }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Browser {
    /// The query's anchor is the cursor, so the cursor stays on its call as new ones arrive.
    query: BrowserQuery,
    page: Option<BrowserPage>,
    error: Option<String>,
    mode: Mode,
    search: Field,
    filter_bar: FilterBar,
    list: List,
    detail: DetailView,
}

impl Browser {
    pub fn query(&self) -> BrowserQuery {
        self.query.clone()
    }

    pub fn show(&mut self, page: BrowserPage) {
        if self.page.as_ref().is_none_or(|shown| shown.detail != page.detail || shown.diff != page.diff) {
            self.detail.forget_lines();
        }
        self.page = Some(page);
        self.error = None;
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
                if picker.handle(event, &mut self.query) == PickerState::Closed {
                    self.mode = Mode::Rows;
                }
                if self.query != before {
                    self.start_over();
                }
            }
            (_, Event::Mouse(mouse)) => self.handle_mouse(mouse, event),
            (Mode::Search, _) | (_, Event::Paste(_)) => self.type_search(event),
            (Mode::Rows, Event::Key(key)) if key.modifiers.intersects(KeyModifiers::CTRL | KeyModifiers::ALT) => {
                match key.code {
                    KeyCode::Char('c') => return BrowserAction::Close,
                    _ => self.navigate(event),
                }
            }
            (Mode::Rows, Event::Key(key)) => return self.handle_key(key.code, event),
            _ => {}
        }
        BrowserAction::None
    }

    fn handle_key(&mut self, key: KeyCode, event: &Event) -> BrowserAction {
        let in_detail = self.query.detail.is_some();
        match key {
            KeyCode::Char('r') => {
                return self.selected().map_or(BrowserAction::None, |row| BrowserAction::MakeRule(row.id));
            }
            KeyCode::Char('u') => {
                let changing = self.selected().filter(|row| row.has_changes);
                return changing.map_or(BrowserAction::None, |row| BrowserAction::Undo(row.id));
            }
            KeyCode::Char('l') => {
                let blocked = self.selected().filter(|row| was_blocked(row));
                return blocked.map_or(BrowserAction::None, |row| BrowserAction::LetThrough(row.id));
            }
            KeyCode::Esc | KeyCode::Enter | KeyCode::Char('q' | 'v') if in_detail => self.close_detail(),
            KeyCode::Right | KeyCode::Char('n') if in_detail => self.move_cursor(1),
            KeyCode::Left | KeyCode::Char('N') if in_detail => self.move_cursor(-1),
            KeyCode::Enter | KeyCode::Char('v') => self.open_detail(),
            KeyCode::Esc | KeyCode::Char('x') if is_filtered(&self.query) => {
                self.query = BrowserQuery::default();
                self.search = Field::default();
            }
            KeyCode::Esc | KeyCode::Char('q') => return BrowserAction::Close,
            KeyCode::Char('/') => self.open(Control::Search),
            KeyCode::Char(key) if let Some(kind) = FilterKind::for_key(key) => self.open(Control::Filter(kind)),
            _ => self.navigate(event),
        }
        BrowserAction::None
    }

    /// Scrolls the open call, or else moves through the list.
    fn navigate(&mut self, event: &Event) {
        if self.query.detail.is_some() {
            self.detail.scroll.handle(event);
            return;
        }
        match panel::motion(event, self.list.rows_area.height) {
            Some(TO_TOP) => self.query.anchor = Anchor::Newest,
            Some(TO_BOTTOM) => self.query.anchor = Anchor::Oldest,
            Some(rows) => self.move_cursor(rows),
            None => {}
        }
    }

    fn type_search(&mut self, event: &Event) {
        self.mode = Mode::Search;
        let code = match event {
            Event::Key(key) => Some(key.code),
            _ => None,
        };
        match code {
            Some(KeyCode::Enter | KeyCode::Tab) => self.mode = Mode::Rows,
            _ if Key::cancels(event) => {
                self.mode = Mode::Rows;
                self.search = Field::default();
            }
            Some(KeyCode::Up | KeyCode::Down | KeyCode::PageUp | KeyCode::PageDown) => self.navigate(event),
            _ => self.search.edit(event),
        }
        if self.search.text() != self.query.filter.search {
            self.query.filter.search = self.search.text().to_owned();
            self.start_over();
        }
    }

    fn handle_mouse(&mut self, mouse: &MouseEvent, event: &Event) {
        let position = Position::new(mouse.column, mouse.row);
        if mouse.kind != MouseEventKind::Down(MouseButton::Left) {
            self.navigate(event);
        } else if let Some(control) = self.filter_bar.control_at(position) {
            self.open(control);
        } else if let Some(distance) = self.list.distance_from_cursor(position) {
            self.mode = Mode::Rows;
            let is_on_a_call = self.cursor().saturating_add_signed(distance) < self.rows().len();
            if distance == 0 {
                self.open_detail();
            } else if is_on_a_call {
                self.move_cursor(distance);
            }
        }
    }

    fn open(&mut self, control: Control) {
        self.mode = match control {
            Control::Search => Mode::Search,
            Control::Filter(kind) => Mode::Pick(Picker::new(kind, &self.query, self.page.as_ref())),
        };
    }

    fn start_over(&mut self) {
        self.query.anchor = Anchor::Newest;
        self.query.detail = None;
    }

    fn open_detail(&mut self) {
        let Some(id) = self.selected().map(|row| row.id) else { return };
        self.query.anchor = Anchor::Around(id);
        self.query.detail = Some(id);
        self.detail.scroll = Default::default();
    }

    fn close_detail(&mut self) {
        self.query.detail = None;
        // If this is the newest call, the cursor follows new ones again.
        self.move_cursor(0);
    }

    /// Moves the cursor towards older calls. On the newest call it follows those that arrive.
    fn move_cursor(&mut self, rows: isize) {
        let from = self.cursor();
        let to = from.saturating_add_signed(rows).min(self.last_index());
        let Some(id) = self.rows().get(to).map(|row| row.id) else { return };
        self.list.cursor_moved(from, to);
        self.query.anchor = Anchor::Around(id);
        let is_on_newest = to == 0 && self.page.as_ref().is_some_and(|page| !page.has_newer);
        if self.query.detail.is_some() {
            self.open_detail();
        } else if is_on_newest {
            self.query.anchor = Anchor::Newest;
        }
    }

    fn rows(&self) -> &[Brief] {
        self.page.as_ref().map_or(&[], |page| &page.rows)
    }

    fn last_index(&self) -> usize {
        self.rows().len().saturating_sub(1)
    }

    fn cursor(&self) -> usize {
        match self.query.anchor {
            Anchor::Newest => 0,
            Anchor::Around(id) => self.rows().partition_point(|row| row.id > id).min(self.last_index()),
            Anchor::Oldest => self.last_index(),
        }
    }

    /// The call that keys act on. While a call's details are open, it is never another call.
    fn selected(&self) -> Option<&Brief> {
        let row = self.rows().get(self.cursor())?;
        match self.query.detail {
            Some(open) if open != row.id => None,
            _ => Some(row),
        }
    }

    pub fn render(&mut self, area: Rect, buffer: &mut Buffer, theme: &Theme, now: &ZonedDateTime) {
        let canvas = Canvas { pane: area, theme, now };
        let [title, body, hints] = panel::prepare(area, buffer, theme);
        self.render_title(title, buffer, theme);
        panel::hints(&self.hints(), hints.width, theme).render(hints, buffer);

        // What this frame does not draw cannot be clicked.
        self.list.rows_area = Rect::default();
        self.filter_bar = FilterBar::default();
        if self.query.detail.is_none() {
            self.render_history(body, buffer, &canvas);
        } else if area.width < SIDE_BY_SIDE_COLUMNS {
            self.render_detail(body, buffer, &canvas);
        } else {
            self.render_side_by_side(body, buffer, &canvas);
        }

        if let Mode::Pick(picker) = &mut self.mode {
            let hangs_from = match self.filter_bar.area_of(Control::Filter(picker.kind)) {
                Some(label) => Position::new(area.x + label.x, area.y + label.y),
                None => title.as_position(),
            };
            picker.render(hangs_from, buffer, &canvas);
        }
    }

    fn render_title(&self, area: Rect, buffer: &mut Buffer, theme: &Theme) {
        let state = if self.error.is_some() {
            Line::styled("cannot be read", theme.bad())
        } else if self.query.anchor == Anchor::Newest {
            Line::styled("● live", theme.good())
        } else if self.query.detail.is_none() {
            panel::hints(&[("g", "back to the newest")], area.width, theme)
        } else {
            Line::default()
        };
        panel::spread(Line::styled("Audit", theme.heading()), state, area, buffer);
    }

    fn hints(&self) -> Vec<Hint> {
        match self.mode {
            Mode::Search => vec![("Enter", "keep"), ("↑↓", "move"), ("Esc", "clear")],
            Mode::Pick(_) => vec![("Enter", "pick"), ("↑↓", "move"), ("Esc", "back")],
            Mode::Rows if self.query.detail.is_some() => {
                let mut hints = self.hints_for_selected_call();
                hints.extend([("↑↓", "scroll"), ("←→", "newer, older"), ("Esc", "back")]);
                hints
            }
            Mode::Rows => self.hints_for_list(),
        }
    }

    fn hints_for_selected_call(&self) -> Vec<Hint> {
        match self.selected() {
            Some(row) if was_blocked(row) => vec![("r", "make a rule"), ("l", "let through")],
            Some(row) if row.has_changes => vec![("u", "undo"), ("r", "make a rule")],
            Some(_) => vec![("r", "make a rule")],
            None => Vec::new(),
        }
    }

    fn hints_for_list(&self) -> Vec<Hint> {
        let has_selection = self.selected().is_some();
        let mut hints = Vec::new();
        if has_selection {
            hints.push(("Enter", "details"));
        }
        hints.extend(self.hints_for_selected_call());
        if is_filtered(&self.query) {
            hints.push(("x", "clear filters"));
        }
        if has_selection {
            hints.push(("↑↓", "move"));
        }
        hints.push(("q", "close"));
        hints
    }

    fn render_side_by_side(&mut self, area: Rect, buffer: &mut Buffer, canvas: &Canvas) {
        let [left, right] = Layout::horizontal([Constraint::Fill(1); 2]).spacing(1).areas(area);
        let divider = Block::new().borders(Borders::LEFT).border_style(canvas.theme.muted()).padding(Padding::left(1));
        self.render_detail(divider.inner(right), buffer, canvas);
        divider.render(right, buffer);
        self.render_history(left, buffer, canvas);
    }

    /// Draws the chart, the filters and the list, one below the other.
    fn render_history(&mut self, area: Rect, buffer: &mut Buffer, canvas: &Canvas) {
        let chart_height = chart::height_within(area);
        let layout = Layout::vertical([Constraint::Length(chart_height), Constraint::Fill(1)]);
        let [chart_area, mut rest] = layout.areas(area);
        if let Some(page) = &self.page {
            chart::render(&page.activity, chart_area, buffer, canvas.theme, canvas.now);
        }
        if chart_height > 0 {
            rest = below(rest, 1);
        }
        self.filter_bar = FilterBar::render(&self.query, &self.search, &self.mode, rest, buffer, canvas);
        self.render_list(below(rest, self.filter_bar.height), buffer, canvas);
    }

    fn render_list(&mut self, area: Rect, buffer: &mut Buffer, canvas: &Canvas) {
        let theme = canvas.theme;
        if let Some(error) = &self.error {
            panel::notice(error, theme.bad(), area, buffer);
            return;
        }
        let Some(page) = &self.page else {
            panel::notice("Reading the audit…", theme.muted(), area, buffer);
            return;
        };
        if !page.rows.is_empty() {
            let cursor = self.cursor();
            self.list.render(&page.rows, cursor, self.query.anchor, area, buffer, canvas);
        } else if is_filtered(&page.query) {
            panel::notice("No call matches.", theme.muted(), area, buffer);
        } else {
            panel::notice("No tool calls yet. They appear here as they are made.", theme.muted(), area, buffer);
        }
    }

    fn render_detail(&mut self, area: Rect, buffer: &mut Buffer, canvas: &Canvas) {
        if let Some(error) = &self.error {
            panel::notice(error, canvas.theme.bad(), area, buffer);
            return;
        }
        let Some(page) = &self.page else { return };
        // The page for the call that was just opened has not come yet.
        if page.query.detail != self.query.detail {
            return;
        }
        match &page.detail {
            Some(row) => self.detail.render(row, &page.diff, area, buffer, canvas),
            None => panel::notice("This call is no longer in the audit.", canvas.theme.muted(), area, buffer),
        }
    }
}

fn is_filtered(query: &BrowserQuery) -> bool {
    query.filter != Default::default() || query.period.is_some()
}

fn was_blocked(row: &Brief) -> bool {
    row.decision == Some(Decision::Denied) && row.responder == Some(Responder::Rule)
}
