//! A picker: a list that narrows as one types.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;
use ratatui::widgets::Widget;
use terminput::{Event, KeyCode};

use super::dialog::{Progress, click};
use super::field::Field;
use super::frame::{last_row, row};
use super::keys::Key;
use super::panel::{hints, wheel};
use super::theme::Theme;
use crate::mux::PaneId;
use crate::text::clip;

const MOST_ROWS: usize = 100;
/// The filter has a row above the list, and the hints have one below it.
const OTHER_ROWS: u16 = 2;

#[derive(Debug, Default)]
pub struct Menu {
    items: Vec<(PaneId, String)>,
    filter: Field,
    selected: usize,
    /// The index of the first item in sight.
    top: usize,
    /// Where the items were last drawn.
    list: Rect,
}

impl Menu {
    pub fn new(items: Vec<(PaneId, String)>, current: Option<PaneId>) -> Self {
        let selected = items.iter().position(|(pane, _)| Some(*pane) == current).unwrap_or(0);
        Self { items, selected, ..Self::default() }
    }

    fn matching(&self) -> Vec<&(PaneId, String)> {
        let filter = self.filter.text().to_lowercase();
        let has_every_word = |text: &str| filter.split_whitespace().all(|word| text.contains(word));
        self.items.iter().filter(|(_, text)| has_every_word(&text.to_lowercase())).collect()
    }

    pub fn chosen(&self) -> Option<PaneId> {
        self.matching().get(self.selected).map(|(pane, _)| *pane)
    }

    pub fn height(&self) -> u16 {
        let blank_row = 1;
        self.items.len().min(MOST_ROWS) as u16 + blank_row + OTHER_ROWS
    }

    pub fn handle(&mut self, event: &Event) -> Progress {
        if let Some(at) = click(event).filter(|at| self.list.contains(*at)) {
            self.selected = self.top + usize::from(at.y - self.list.y);
            return Progress::Submitted;
        }
        let step = match Key::plain(event) {
            _ if Key::cancels(event) => return Progress::Cancelled,
            Some(KeyCode::Enter) => return Progress::Submitted,
            Some(KeyCode::Down | KeyCode::Tab) => Some(1),
            Some(KeyCode::Up) => Some(-1),
            _ if Key::is_ctrl(event, 'n') => Some(1),
            _ if Key::is_ctrl(event, 'p') => Some(-1),
            _ => wheel(event),
        };
        match step {
            Some(step) => {
                let last = self.matching().len().saturating_sub(1);
                self.selected = self.selected.saturating_add_signed(step as isize).min(last);
            }
            None if matches!(event, Event::Key(_) | Event::Paste(_)) => {
                self.filter.edit(event);
                self.selected = 0;
            }
            None => {}
        }
        Progress::Open
    }

    pub fn render(&mut self, area: Rect, buffer: &mut Buffer, theme: &Theme) {
        self.filter.render(row(area, 0), buffer);
        self.list = Rect { y: area.y + 1, height: area.height.saturating_sub(OTHER_ROWS), ..area };
        let most_above_selected = usize::from(self.list.height.saturating_sub(1));
        self.top = self.top.clamp(self.selected.saturating_sub(most_above_selected), self.selected);
        let in_sight = self.matching().into_iter().enumerate().skip(self.top);
        for (line, (index, (_, text))) in self.list.rows().zip(in_sight) {
            let style = if index == self.selected { theme.selected() } else { Style::new() };
            Line::styled(clip(text, line.width.into()), style).render(line, buffer);
        }
        let keys = [("Enter", "go"), ("↑↓", "move"), ("type", "to narrow"), ("Esc", "close")];
        hints(&keys, area.width, theme).render(last_row(area), buffer);
    }
}
