//! The bottom line: the tabs, then a message or the keys that matter now.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;

use super::actions::{Command, OverlayCommand};
use super::frame::state_mark;
use super::keys::Keymap;
use super::panel::hint;
use super::theme::Theme;
use crate::mux::{Axis, TabId};
use crate::protocol::SessionState;
use crate::text::clip;

const MOST_NAME_COLUMNS: usize = 18;
/// The columns that are kept free between the tabs and the right of the line.
const GAP: u16 = 2;

pub struct TabLabel {
    pub id: TabId,
    pub number: u16,
    pub name: String,
    /// The state of whichever of the tab's sessions most needs the user.
    pub state: SessionState,
    pub zoomed: bool,
}

/// What the right of the line is about.
pub enum StatusContent<'a> {
    Message(&'a str),
    Problem(&'a str),
    Prefix,
    Overlay,
    /// Its answering keys are off.
    LockedOverlay,
    Inbox,
    /// This many turns have ended unseen.
    Finished(usize),
    CopyMode(&'a str),
    Waiting {
        count: usize,
        /// The request that has waited longest is from another pane.
        oldest_is_elsewhere: bool,
    },
    /// The focused session timed out or was cut short.
    Stalled(SessionState),
    Quiet,
}

pub struct StatusLine<'a> {
    /// Its name, if there are others.
    pub workspace: Option<String>,
    pub tabs: Vec<TabLabel>,
    pub current: TabId,
    pub content: StatusContent<'a>,
    /// What is unusual for as long as it lasts: "away", "paused".
    pub badges: Vec<&'a str>,
    pub theme: &'a Theme,
    pub keymap: &'a Keymap,
}

impl StatusLine<'_> {
    /// Returns where each tab can be clicked.
    pub fn render(&self, area: Rect, buffer: &mut Buffer) -> Vec<(Rect, TabId)> {
        buffer.set_style(area, self.theme.base());
        let area = self.render_workspace(area, buffer);
        let labels: Vec<_> = self.tabs.iter().map(|tab| self.label(tab)).collect();
        let widths: Vec<_> = labels.iter().map(|label| label.width() as u16).collect();
        let current = self.tabs.iter().position(|tab| tab.id == self.current).unwrap_or(0);
        let kept_for_tabs = self.columns_kept_for_tabs(&widths, current, area.width);
        let right = self.right(area.width.saturating_sub(kept_for_tabs + GAP).into());
        let room = area.width.saturating_sub(right.width() as u16 + 1);
        right.right_aligned().render(area, buffer);

        let mut places = Vec::new();
        let mut x = area.x;
        for index in first_tab_shown(&widths, current, room)..self.tabs.len() {
            let width = widths[index];
            let fits = x + width <= area.x + room;
            if !fits && !places.is_empty() {
                Line::raw("…").render(Rect { x, width: 1, ..area }.intersection(area), buffer);
                break;
            }
            let place = Rect { x, width, ..area }.intersection(area);
            (&labels[index]).render(place, buffer);
            places.push((place, self.tabs[index].id));
            x += width;
        }
        places
    }

    /// Returns the rest of the line.
    fn render_workspace(&self, area: Rect, buffer: &mut Buffer) -> Rect {
        let Some(name) = &self.workspace else { return area };
        let label = Line::styled(format!("[{}] ", clip(name, MOST_NAME_COLUMNS)), self.theme.heading());
        let width = (label.width() as u16).min(area.width);
        label.render(Rect { width, ..area }, buffer);
        Rect { x: area.x + width, width: area.width - width, ..area }
    }

    /// What the user must read now may push out every tab but the current one. Other content leaves the tabs up to
    /// three fifths of the line.
    fn columns_kept_for_tabs(&self, widths: &[u16], current: usize, line_width: u16) -> u16 {
        if matches!(self.content, StatusContent::Message(_) | StatusContent::Problem(_) | StatusContent::Prefix) {
            return widths.get(current).copied().unwrap_or(0);
        }
        let all_tabs = widths.iter().copied().fold(0, u16::saturating_add);
        all_tabs.min(line_width * 3 / 5)
    }

    fn label(&self, tab: &TabLabel) -> Line<'static> {
        let (mark, style) = state_mark(self.theme, tab.state);
        let mark = if tab.state == SessionState::Idle { String::new() } else { format!("{mark} ") };
        let zoom = if tab.zoomed { " [zoom]" } else { "" };
        let name = format!(" {} {}{zoom} ", tab.number, clip(&tab.name, MOST_NAME_COLUMNS));
        if tab.id == self.current {
            Line::styled(name + &mark, self.theme.selected())
        } else {
            Line::from(vec![Span::raw(name), Span::styled(mark, style)])
        }
    }

    fn right(&self, columns: usize) -> Line<'static> {
        let theme = self.theme;
        match self.content {
            StatusContent::Message(text) => Line::styled(clip(text, columns), theme.warning()),
            StatusContent::Problem(text) => Line::styled(clip(&format!("✗ {text}"), columns), theme.bad()),
            StatusContent::CopyMode(keys) => Line::styled(clip(keys, columns), theme.accent()),
            _ => self.badges_and_hints(columns),
        }
    }

    /// The badges, then as many of the hints as fit.
    fn badges_and_hints(&self, columns: usize) -> Line<'static> {
        let mut line = Line::default();
        for badge in &self.badges {
            line.push_span(Span::styled(format!("[{badge}] "), self.theme.warning()));
        }
        for spans in self.hints() {
            let width: usize = spans.iter().map(Span::width).sum();
            if line.width() + width > columns + 1 {
                break;
            }
            line.extend(spans);
        }
        line
    }

    /// The keys that matter now, with the most useful first.
    fn hints(&self) -> Vec<[Span<'static>; 2]> {
        let theme = self.theme;
        let keymap = self.keymap;
        let after_prefix = |command, meaning: &str| hint(theme, &keymap.commands.label(command), meaning);
        let chord = |command, meaning: &str| hint(theme, &keymap.chord(command), meaning);
        match self.content {
            StatusContent::Message(_) | StatusContent::Problem(_) | StatusContent::CopyMode(_) => Vec::new(),
            StatusContent::Prefix => vec![
                after_prefix(Command::Help, "help"),
                after_prefix(Command::NewAgent, "agent"),
                after_prefix(Command::NewShell, "shell"),
                after_prefix(Command::Picker, "sessions"),
                after_prefix(Command::Workspaces, "workspaces"),
                after_prefix(Command::Detach, "detach"),
                after_prefix(Command::Audit, "audit"),
                after_prefix(Command::NewSession, "new…"),
                after_prefix(Command::SplitShell(Axis::SideBySide), "split"),
                after_prefix(Command::Zoom, "zoom"),
                after_prefix(Command::ClosePane, "close"),
                after_prefix(Command::Sidebar, "sidebar"),
            ],
            StatusContent::Overlay => {
                let leave = keymap.overlay_commands.label(OverlayCommand::Leave);
                vec![hint(theme, &leave, "back to the pane")]
            }
            StatusContent::LockedOverlay => {
                let leave = keymap.overlay_commands.label(OverlayCommand::Leave);
                vec![hint(theme, &keymap.enter_overlay.to_string(), "first, to answer"), hint(theme, &leave, "leave")]
            }
            StatusContent::Inbox => vec![hint(theme, "q", "close")],
            StatusContent::Finished(count) => {
                vec![
                    hint(theme, &keymap.enter_overlay.to_string(), &format!("{count} finished")),
                    chord(Command::Help, "help"),
                ]
            }
            StatusContent::Waiting { count, oldest_is_elsewhere } => {
                let enter = hint(theme, &keymap.enter_overlay.to_string(), &format!("{count} waiting"));
                if oldest_is_elsewhere {
                    vec![enter, chord(Command::LongestWaiting, "go there")]
                } else {
                    vec![enter, chord(Command::Help, "help")]
                }
            }
            StatusContent::Stalled(state) => vec![chord(Command::Retry, &format!("try again ({state})"))],
            StatusContent::Quiet => vec![
                chord(Command::Help, "help"),
                chord(Command::NewAgent, "new agent"),
                chord(Command::Detach, "detach"),
            ],
        }
    }
}

/// The earliest tab that the line can start with and still show the current one.
fn first_tab_shown(widths: &[u16], current: usize, room: u16) -> usize {
    for first in 0..current {
        let needed: u32 = widths[first..=current].iter().copied().map(u32::from).sum();
        if needed < room.into() {
            return first;
        }
    }
    current
}

#[cfg(test)]
mod tests {
    use super::super::testing::drawn;
    use super::*;

    #[test]
    fn the_current_tab_and_the_most_useful_keys_always_show() {
        let line = |width, content| {
            let tab = |id| TabLabel {
                id,
                number: id as u16,
                name: format!("session-{id}"),
                state: SessionState::NeedsYou,
                zoomed: false,
            };
            let theme = &Theme::default();
            let keymap = &Keymap::default();
            let line = StatusLine {
                workspace: Some("shop".into()),
                tabs: (0..7).map(tab).collect(),
                current: 5,
                content,
                badges: vec!["away"],
                theme,
                keymap,
            };
            drawn(width, 1, |area, buffer| drop(line.render(area, buffer)))
        };
        let lines = |width| {
            [
                StatusContent::Quiet,
                StatusContent::Prefix,
                StatusContent::Waiting { count: 2, oldest_is_elsewhere: true },
            ]
            .map(|content| line(width, content))
            .join("\n")
        };
        insta::assert_snapshot!([80, 120, 200].map(lines).join("\n\n"));
        for width in 0..30 {
            lines(width);
        }
    }
}
