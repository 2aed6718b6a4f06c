//! Draws the browser: title, chart, filters, and the list or one call's details.

use jiff::ZonedDateTime;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Position, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Borders, Padding, Widget};

use super::list::Columns;
use super::picker::Facet;
use super::{Browser, Mode, chart, detail, was_blocked};
use crate::audit::Anchor;
use crate::text::{Named, clip, clip_start};
use crate::ui::panel;
use crate::ui::theme::Theme;

/// From this width, details open beside the list and not in its place.
const SIDE_BY_SIDE: u16 = 130;

impl Browser {
    pub fn render(&mut self, area: Rect, buffer: &mut Buffer, theme: &Theme, now: &ZonedDateTime) {
        let [title, body, hints] = panel::prepare(area, buffer, theme);
        self.title(title, buffer, theme);
        panel::hints(&self.hints(), hints.width, theme).render(hints, buffer);
        (self.rows_area, self.chips) = Default::default();
        match self.query.detail {
            Some(_) if area.width < SIDE_BY_SIDE => self.detail(body, buffer, theme, now),
            Some(_) => {
                let [left, right] = Layout::horizontal([Constraint::Fill(1); 2]).spacing(1).areas(body);
                let divider = Block::new().borders(Borders::LEFT).border_style(theme.muted()).padding(Padding::left(1));
                self.detail(divider.inner(right), buffer, theme, now);
                divider.render(right, buffer);
                self.history(left, area, buffer, theme, now);
            }
            None => self.history(body, area, buffer, theme, now),
        }
        if let Mode::Pick(picker) = &mut self.mode {
            let chip = self.chips.iter().find(|(_, facet)| *facet == Some(picker.facet));
            let below = chip.map_or(title.as_position(), |(chip, _)| Position::new(area.x + chip.x, area.y + chip.y));
            picker.render(below, area, buffer, theme);
        }
    }

    fn title(&self, area: Rect, buffer: &mut Buffer, theme: &Theme) {
        let state = match (&self.error, self.query.anchor, self.query.detail) {
            (Some(_), ..) => Line::styled("cannot be read", theme.bad()),
            (None, Anchor::Newest, _) => Line::styled("● live", theme.good()),
            (None, _, None) => panel::hints(&[("g", "back to the newest")], area.width, theme),
            (None, _, Some(_)) => Line::default(),
        };
        panel::spread(Line::styled("Audit", theme.heading()), state, area, buffer);
    }

    fn hints(&self) -> Vec<(&'static str, &'static str)> {
        let selected = self.selected();
        let rule = selected.map(|_| ("r", "make a rule"));
        let let_through = selected.filter(|row| was_blocked(row)).map(|_| ("l", "let through"));
        let hints = match self.mode {
            Mode::Search => vec![Some(("Enter", "keep")), Some(("↑↓", "move")), Some(("Esc", "clear"))],
            Mode::Pick(_) => {
                vec![Some(("Enter", "pick")), Some(("↑↓", "move")), Some(("Esc", "back"))]
            }
            Mode::Rows if self.query.detail.is_some() => {
                vec![rule, let_through, Some(("↑↓", "scroll")), Some(("←→", "newer, older")), Some(("Esc", "back"))]
            }
            Mode::Rows => {
                let (details, clear) =
                    (selected.map(|_| ("Enter", "details")), self.is_filtered().then_some(("x", "clear filters")));
                vec![details, rule, let_through, clear, selected.map(|_| ("↑↓", "move")), Some(("q", "close"))]
            }
        };
        hints.into_iter().flatten().collect()
    }

    fn history(&mut self, area: Rect, pane: Rect, buffer: &mut Buffer, theme: &Theme, now: &ZonedDateTime) {
        let chart_height = match area.height {
            _ if area.width < 30 => 0,
            ..16 => 0,
            16..30 => 5,
            30.. => 7,
        };
        let [chart_area, rest] = Layout::vertical([Constraint::Length(chart_height), Constraint::Fill(1)]).areas(area);
        if let Some(page) = &self.page {
            chart::render(&page.activity, chart_area, buffer, theme, now);
        }
        let rest = below(rest, u16::from(chart_height > 0));
        let rest = below(rest, self.filters(rest, pane, buffer, theme));
        match (&self.error, &self.page) {
            (Some(error), _) => panel::notice(error, theme.bad(), rest, buffer),
            (None, None) => panel::notice("Reading the audit…", theme.muted(), rest, buffer),
            (None, Some(page)) if page.rows.is_empty() => {
                let unfiltered = page.query.filter == Default::default() && page.query.period.is_none();
                let text = if unfiltered {
                    "No tool calls yet. They appear here as they are made."
                } else {
                    "No call matches."
                };
                panel::notice(text, theme.muted(), rest, buffer);
            }
            (None, Some(_)) => self.table(rest, pane, buffer, theme, now),
        }
    }

    /// Draws the search and the filters, which can be clicked, and returns how many rows they took.
    fn filters(&mut self, area: Rect, pane: Rect, buffer: &mut Buffer, theme: &Theme) -> u16 {
        let (mut x, mut y, room) = (0, 0, usize::from(area.width).saturating_sub(2));
        for facet in [None].into_iter().chain(Facet::ALL.iter().copied().map(Some)) {
            let value = match facet {
                Some(facet) => facet.value(&self.query).map(|value| clip_start(&value, room.min(24))),
                None => Some(clip(self.search.text(), room.min(24))).filter(|text| !text.is_empty()),
            };
            let key = Span::styled(format!("{} ", facet.map_or('/', Facet::key)), theme.heading());
            let name = Span::styled(facet.map_or("search", Facet::name), theme.muted());
            let is_typing = facet.is_none() && matches!(self.mode, Mode::Search);
            let label = value.map_or(name, |value| Span::styled(value, theme.selected()));
            let width = if is_typing { area.width } else { 2 + label.width() as u16 };
            if x > 0 && x + width > area.width {
                (x, y) = (0, y + 1);
            }
            let place = Rect::new(area.x + x, area.y + y, width, 1).intersection(area);
            Line::from(vec![key, if is_typing { Span::default() } else { label }]).render(place, buffer);
            if is_typing {
                self.search.render(
                    Rect { x: place.x + 2, width: place.width.saturating_sub(2), ..place },
                    buffer,
                    true,
                );
            }
            self.chips.push((relative(place, pane), facet));
            x = x.saturating_add(width + 2);
        }
        y + 1
    }

    fn table(&mut self, area: Rect, pane: Rect, buffer: &mut Buffer, theme: &Theme, now: &ZonedDateTime) {
        let (body, cursor) = (below(area, 1), self.cursor());
        let (height, count) = (usize::from(body.height), self.rows().len());
        let top = cursor.saturating_sub(self.above_cursor.min(height.saturating_sub(1)));
        let top =
            if self.query.anchor == Anchor::Oldest { count } else { top }.min(count.saturating_sub(height)).min(cursor);
        (self.above_cursor, self.rows_area) = (cursor - top, relative(body, pane));

        let shown = &self.rows()[top..count.min(top + height)];
        let columns = Columns::fit(area.width.into(), shown, now);
        columns.header(theme).render(area, buffer);
        for ((row, place), index) in shown.iter().zip(body.rows()).zip(top..) {
            let mut line = columns.row(row, theme, now);
            if index == cursor {
                line.spans.iter_mut().for_each(|span| span.style = Style::new());
                line.style = theme.selected();
            }
            line.render(place, buffer);
        }
    }

    fn detail(&mut self, area: Rect, buffer: &mut Buffer, theme: &Theme, now: &ZonedDateTime) {
        let page = self.page.as_ref().filter(|page| page.query.detail == self.query.detail);
        match (&self.error, page.map(|page| &page.detail)) {
            (Some(error), _) => panel::notice(error, theme.bad(), area, buffer),
            (None, Some(Some(row))) => {
                let kept =
                    self.detail_lines.take().filter(|(width, drawn_in, _)| *width == area.width && drawn_in == theme);
                let kept = kept
                    .unwrap_or_else(|| (area.width, theme.clone(), detail::lines(row, area.width.into(), theme, now)));
                self.detail_scroll.render(&self.detail_lines.insert(kept).2, area, buffer, theme);
            }
            (None, Some(None)) => panel::notice("This call is no longer in the audit.", theme.muted(), area, buffer),
            (None, None) => {}
        }
    }
}

fn below(area: Rect, rows: u16) -> Rect {
    let rows = rows.min(area.height);
    Rect { y: area.y + rows, height: area.height - rows, ..area }
}

/// An area in the coordinates that mouse events come in.
pub fn relative(area: Rect, pane: Rect) -> Rect {
    Rect { x: area.x.saturating_sub(pane.x), y: area.y.saturating_sub(pane.y), ..area }
}
