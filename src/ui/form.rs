//! Labelled fields and choices, filled in from the keyboard or with the mouse.

use std::ops::Range;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;
use terminput::{Event, KeyCode, KeyModifiers};

use super::dialog::{Progress, click};
use super::field::Field;
use super::frame::row;
use super::keys::Key;
use super::panel::{Hint, hints};
use super::theme::Theme;
use crate::text::{clip, wrap};

const MOST_NOTE_ROWS: usize = 4;
/// The columns between the longest label and its value.
const LABEL_GAP: u16 = 2;
const BACK_TAB: Key = Key { code: KeyCode::Tab, modifiers: KeyModifiers::SHIFT };

#[derive(Debug)]
enum Entry {
    /// `offers` are earlier values, which Up and Down bring in.
    Text {
        field: Field,
        offers: Vec<String>,
    },
    Choice {
        options: Vec<String>,
        chosen: usize,
    },
}

#[derive(Debug, Default)]
pub struct Form {
    entries: Vec<(String, Entry)>,
    focus: usize,
    /// What the values would do, or what is wrong with them.
    pub note: String,
    area: Rect,
}

impl Form {
    pub fn text(self, label: &str, value: &str) -> Self {
        self.text_with_offers(label, value, Vec::new())
    }

    pub fn text_with_offers(mut self, label: &str, value: &str, offers: Vec<String>) -> Self {
        self.entries.push((label.into(), Entry::Text { field: Field::new(value), offers }));
        self
    }

    pub fn choice(mut self, label: &str, options: &[&str]) -> Self {
        let options = options.iter().map(|option| option.to_string()).collect();
        self.entries.push((label.into(), Entry::Choice { options, chosen: 0 }));
        self
    }

    /// The text of each field and the option of each choice, in order.
    pub fn values(&self) -> Vec<String> {
        let value = |(_, entry): &(String, Entry)| match entry {
            Entry::Text { field, .. } => field.text().trim().to_owned(),
            Entry::Choice { options, chosen } => options[*chosen].to_owned(),
        };
        self.entries.iter().map(value).collect()
    }

    /// Puts back what [`Self::values`] gave.
    pub fn fill(&mut self, values: &[String]) {
        for ((_, entry), value) in self.entries.iter_mut().zip(values) {
            match entry {
                Entry::Text { field, .. } => *field = Field::new(value),
                Entry::Choice { options, chosen } => {
                    *chosen = options.iter().position(|option| option == value).unwrap_or(0)
                }
            }
        }
    }

    pub fn handle(&mut self, event: &Event) -> Progress {
        if Key::cancels(event) {
            return Progress::Cancelled;
        }
        let before = self.values();
        self.focus_clicked_entry(event);
        let key = Key::plain(event);
        let is_back_tab = Key::of(event) == Some(BACK_TAB);
        let count = self.entries.len();
        let (_, entry) = &mut self.entries[self.focus];
        match (key, entry) {
            (Some(KeyCode::Enter), _) => return Progress::Submitted,
            (Some(KeyCode::Up | KeyCode::Down), Entry::Text { field, offers }) if offers.len() > 1 => {
                let here = offers.iter().position(|offer| offer == field.text()).unwrap_or(0);
                let there =
                    if key == Some(KeyCode::Down) { next(here, offers.len()) } else { previous(here, offers.len()) };
                *field = Field::new(&offers[there]);
            }
            (Some(KeyCode::Tab | KeyCode::Down), _) => self.focus = next(self.focus, count),
            _ if is_back_tab || key == Some(KeyCode::Up) => self.focus = previous(self.focus, count),
            (Some(KeyCode::Left), Entry::Choice { options, chosen }) => *chosen = previous(*chosen, options.len()),
            (_, Entry::Choice { options, chosen }) => {
                if matches!(key, Some(KeyCode::Right | KeyCode::Char(' '))) || click(event).is_some() {
                    *chosen = next(*chosen, options.len());
                }
            }
            (_, Entry::Text { field, .. }) => field.edit(event),
        }
        if self.values() == before { Progress::Open } else { Progress::Changed }
    }

    fn focus_clicked_entry(&mut self, event: &Event) {
        let Some(at) = click(event).filter(|at| self.area.contains(*at)) else { return };
        let index = usize::from(at.y - self.area.y);
        if index < self.entries.len() {
            self.focus = index;
        }
    }

    pub fn height(&self, width: u16) -> u16 {
        (self.entries.len() + self.note_rows(width).len() + 1) as u16
    }

    fn note_rows(&self, width: u16) -> Vec<String> {
        wrap(&self.note, width.into()).into_iter().take(MOST_NOTE_ROWS).collect()
    }

    pub fn render(&mut self, area: Rect, buffer: &mut Buffer, theme: &Theme) {
        self.area = area;
        self.render_entries(area, buffer, theme);
        let notes = self.note_rows(area.width);
        let mut footer: Vec<_> = notes.into_iter().map(|note| Line::styled(note, theme.warning())).collect();
        footer.push(hints(&self.hints(), area.width, theme));
        for (index, line) in footer.into_iter().enumerate() {
            line.render(row(area, self.entries.len() + index), buffer);
        }
    }

    fn render_entries(&self, area: Rect, buffer: &mut Buffer, theme: &Theme) {
        let longest = self.entries.iter().map(|(label, _)| label.chars().count()).max().unwrap_or(0);
        let label_width = (longest as u16 + LABEL_GAP).min(area.width / 2);
        for (index, ((label, entry), line)) in self.entries.iter().zip(area.rows()).enumerate() {
            let is_focused = index == self.focus;
            let style = if is_focused { theme.heading() } else { theme.muted() };
            let label = clip(label, usize::from(label_width).saturating_sub(1));
            Line::styled(label, style).render(line, buffer);

            let value_area = Rect { x: line.x + label_width, width: line.width - label_width, ..line };
            match entry {
                Entry::Text { field, .. } if is_focused => field.render(value_area, buffer),
                Entry::Text { field, .. } => field.render_unfocused(value_area, buffer),
                Entry::Choice { options, chosen } => {
                    choice_line(options, *chosen, usize::from(value_area.width), theme).render(value_area, buffer);
                }
            }
        }
    }

    fn hints(&self) -> Vec<Hint> {
        let mut hints = vec![("Enter", "confirm")];
        if self.entries.len() > 1 {
            hints.push(("Tab", "next field"));
        }
        let (_, focused) = &self.entries[self.focus];
        match focused {
            Entry::Text { offers, .. } if offers.len() > 1 => hints.push(("↑↓", "recent")),
            Entry::Text { .. } => {}
            Entry::Choice { .. } => hints.push(("←→", "choose")),
        }
        hints.push(("Esc", "cancel"));
        hints
    }
}

/// Shows as many options as fit, with the chosen one among them. An arrow stands for those that do not.
fn choice_line(options: &[String], chosen: usize, width: usize, theme: &Theme) -> Line<'static> {
    let line_of = |shown: Range<usize>| {
        let mut line = Line::from(if shown.start > 0 { "← " } else { "" });
        for index in shown.clone() {
            let option = &options[index];
            if index == chosen {
                line.push_span(Span::styled(format!("(•) {option}  "), theme.accent()));
            } else {
                line.push_span(format!("( ) {option}  "));
            }
        }
        if shown.end < options.len() {
            line.push_span("→");
        }
        line
    };
    let mut shown = 0..options.len();
    while shown.len() > 1 && line_of(shown.clone()).width() > width {
        if shown.end - 1 > chosen {
            shown.end -= 1;
        } else {
            shown.start += 1;
        }
    }
    line_of(shown)
}

/// The index after this one, going round at the end.
fn next(index: usize, count: usize) -> usize {
    (index + 1) % count
}

/// The index before this one, going round at the start.
fn previous(index: usize, count: usize) -> usize {
    (index + count - 1) % count
}
