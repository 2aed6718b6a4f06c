//! The bottom line: the tabs, then a message or the keys that matter now.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;

use super::actions::{Command, Verb};
use super::frame::state_mark;
use super::keys::Keymap;
use super::panel::hint;
use super::theme::Theme;
use crate::mux::{Axis, TabId};
use crate::protocol::SessionState;
use crate::text::clip;

pub struct TabLabel {
    pub id: TabId,
    pub number: u16,
    pub name: String,
    /// That of the session in it that most needs the user.
    pub state: SessionState,
    pub zoomed: bool,
}

/// What the right of the line is about.
pub enum Moment<'a> {
    Message(&'a str),
    Problem(&'a str),
    Prefix,
    Overlay,
    CopyMode(&'a str),
    /// How many requests wait, and whether the oldest is from another pane.
    Waiting(usize, bool),
    /// The focused session timed out or was cut short.
    Stalled(SessionState),
    Quiet,
}

pub struct StatusLine<'a> {
    pub tabs: Vec<TabLabel>,
    pub current: TabId,
    pub moment: Moment<'a>,
    /// What is unusual for as long as it lasts: "away", "paused".
    pub badges: Vec<&'a str>,
    pub theme: &'a Theme,
    pub keymap: &'a Keymap,
}

impl StatusLine<'_> {
    /// Returns where each tab can be clicked.
    pub fn render(&self, area: Rect, buffer: &mut Buffer) -> Vec<(Rect, TabId)> {
        buffer.set_style(area, self.theme.base());
        let labels: Vec<_> = self.tabs.iter().map(|tab| self.label(tab)).collect();
        let widths: Vec<_> = labels.iter().map(|label| label.width() as u16).collect();
        let current = self.tabs.iter().position(|tab| tab.id == self.current).unwrap_or(0);
        let tabs_least = match self.moment {
            Moment::Message(_) | Moment::Problem(_) | Moment::Prefix => widths.get(current).copied().unwrap_or(0),
            _ => widths.iter().fold(0, |sum: u16, width| sum.saturating_add(*width)).min(area.width * 3 / 5),
        };
        let right = self.right(area.width.saturating_sub(tabs_least + 2).into());
        let room = area.width.saturating_sub(right.width() as u16 + 1);
        right.right_aligned().render(area, buffer);

        let fits_from = |first: &usize| {
            widths.iter().take(current + 1).skip(*first).map(|&w| u32::from(w)).sum::<u32>() < room.into()
        };
        let first = (0..current).find(fits_from).unwrap_or(current);
        let (mut x, mut places) = (area.x, Vec::new());
        for ((label, width), tab) in labels.into_iter().zip(widths).zip(&self.tabs).skip(first) {
            if x + width > area.x + room && !places.is_empty() {
                Line::raw("…").render(Rect { x, width: 1, ..area }.intersection(area), buffer);
                break;
            }
            let place = Rect { x, width, ..area }.intersection(area);
            label.render(place, buffer);
            places.push((place, tab.id));
            x += width;
        }
        places
    }

    fn label(&self, tab: &TabLabel) -> Line<'static> {
        let (mark, style) = state_mark(self.theme, tab.state);
        let mark = if tab.state == SessionState::Idle { String::new() } else { format!("{mark} ") };
        let name = format!(" {} {}{} ", tab.number, clip(&tab.name, 18), if tab.zoomed { " [zoom]" } else { "" });
        match tab.id == self.current {
            true => Line::styled(name + &mark, self.theme.selected()),
            false => Line::from(vec![Span::raw(name), Span::styled(mark, style)]),
        }
    }

    fn right(&self, columns: usize) -> Line<'static> {
        let (theme, keymap) = (self.theme, self.keymap);
        let after_prefix = |command, meaning: &str| (keymap.commands.label(command), meaning.to_owned());
        let chord = |command, meaning: &str| (keymap.chord(command), meaning.to_owned());
        let hints = match self.moment {
            Moment::Message(text) => return Line::styled(clip(text, columns), theme.warning()),
            Moment::Problem(text) => return Line::styled(clip(&format!("✗ {text}"), columns), theme.bad()),
            Moment::CopyMode(keys) => return Line::styled(clip(keys, columns), theme.accent()),
            Moment::Prefix => vec![
                after_prefix(Command::Help, "help"),
                after_prefix(Command::NewClaude, "Claude"),
                after_prefix(Command::NewShell, "shell"),
                after_prefix(Command::Picker, "sessions"),
                after_prefix(Command::Detach, "detach"),
                after_prefix(Command::Audit, "audit"),
                after_prefix(Command::NewSession, "new…"),
                after_prefix(Command::SplitShell(Axis::SideBySide), "split"),
                after_prefix(Command::Zoom, "zoom"),
                after_prefix(Command::ClosePane, "close"),
                after_prefix(Command::Sidebar, "sidebar"),
            ],
            Moment::Overlay => vec![(keymap.verbs.label(Verb::Leave), "back to the pane".into())],
            Moment::Waiting(count, elsewhere) => {
                let next =
                    if elsewhere { chord(Command::LongestWaiting, "go there") } else { chord(Command::Help, "help") };
                vec![(keymap.enter_overlay.to_string(), format!("{count} waiting")), next]
            }
            Moment::Stalled(state) => vec![chord(Command::Retry, &format!("try again ({state})"))],
            Moment::Quiet => vec![
                chord(Command::Help, "help"),
                chord(Command::NewClaude, "new Claude"),
                chord(Command::Detach, "detach"),
            ],
        };
        let mut line: Line =
            self.badges.iter().map(|badge| Span::styled(format!("[{badge}] "), theme.warning())).collect();
        for spans in hints.iter().map(|(key, meaning)| hint(theme, key, meaning)) {
            if line.width() + spans.iter().map(Span::width).sum::<usize>() > columns + 1 {
                break;
            }
            line.extend(spans);
        }
        line
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::drawn;
    use super::*;

    #[test]
    fn the_current_tab_and_the_most_useful_keys_always_show() {
        let line = |width, moment| {
            let tab = |id| TabLabel {
                id,
                number: id as u16,
                name: format!("session-{id}"),
                state: SessionState::NeedsYou,
                zoomed: false,
            };
            let (theme, keymap) = (&Theme::default(), &Keymap::default());
            let line =
                StatusLine { tabs: (0..7).map(tab).collect(), current: 5, moment, badges: vec!["away"], theme, keymap };
            drawn(width, 1, |area, buffer| drop(line.render(area, buffer)))
        };
        let moments = |width| {
            [Moment::Quiet, Moment::Prefix, Moment::Waiting(2, true)].map(|moment| line(width, moment)).join("\n")
        };
        insta::assert_snapshot!([80, 120, 200].map(moments).join("\n\n"));
        (0..30).for_each(|width| drop(moments(width)));
    }
}
