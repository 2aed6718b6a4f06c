//! A session's turns and the calls in them that changed anything, with the diff of the one that is chosen.

use std::ops::Range;

use jiff::ZonedDateTime;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Modifier, Style};
use ratatui::text::Line;
use ratatui::widgets::{Block, Borders, Widget};
use terminput::{Event, KeyCode};

use super::dialog::{Progress, click};
use super::keys::Key;
use super::pager::Pager;
use super::panel::{self, Hint, cell};
use super::theme::Theme;
use crate::audit::TimelineCall;
use crate::audit::figures::moment;
use crate::call::{RequestId, SHELL_TOOL};
use crate::text::count;

const HINTS: [Hint; 4] =
    [("Enter", "go back to before this"), ("↑↓", "choose"), ("PgUp PgDn", "scroll the diff"), ("q", "close")];
/// The diff of a turn covers no more of its calls than this.
const MOST_DIFFED_CALLS: usize = 50;

/// One row of the list: a turn's prompt, or a call.
struct Stop {
    /// Its calls, as places in the list of all calls.
    calls: Range<usize>,
    is_turn: bool,
}

#[derive(Default)]
pub struct Timeline {
    /// Oldest first.
    calls: Vec<TimelineCall>,
    stops: Vec<Stop>,
    selected: usize,
    /// The first stop in sight.
    top: usize,
    /// Where the stops were last drawn.
    list: Rect,
    diff: Pager,
}

impl Timeline {
    /// `calls` are newest first. The last turn that has anything left to undo is chosen.
    pub fn new(mut calls: Vec<TimelineCall>) -> Self {
        calls.reverse();
        let mut stops = Vec::new();
        let mut start = 0;
        for group in calls.chunk_by(|one, next| one.turn == next.turn && !one.is_an_undo && !next.is_an_undo) {
            let all = start..start + group.len();
            if !group[0].is_an_undo {
                stops.push(Stop { calls: all.clone(), is_turn: true });
            }
            stops.extend(all.map(|index| Stop { calls: index..index + 1, is_turn: false }));
            start += group.len();
        }
        let can_be_undone = |stop: &Stop| stop.is_turn && calls[stop.calls.clone()].iter().any(|call| !call.is_undone);
        let selected = stops.iter().rposition(can_be_undone).unwrap_or(stops.len().saturating_sub(1));
        Self { calls, stops, selected, ..Self::default() }
    }

    /// The calls whose diff belongs under the list, oldest first.
    pub fn chosen(&self) -> Vec<RequestId> {
        let Some(stop) = self.stops.get(self.selected) else { return Vec::new() };
        self.calls[stop.calls.clone()].iter().take(MOST_DIFFED_CALLS).map(|call| call.id).collect()
    }

    /// What going back to before the chosen stop undoes. For an undo, that is the undo alone.
    pub fn calls_to_undo(&self) -> Vec<RequestId> {
        let Some(stop) = self.stops.get(self.selected) else { return Vec::new() };
        let from_there = &self.calls[stop.calls.start..];
        if from_there[0].is_an_undo {
            return vec![from_there[0].id];
        }
        from_there.iter().filter(|call| !call.is_an_undo && !call.is_undone).map(|call| call.id).collect()
    }

    pub fn show_diff(&mut self, theme: &Theme, diff: String) {
        self.diff = Pager::default();
        self.diff.push_diff(theme, diff);
    }

    pub fn handle(&mut self, event: &Event) -> Progress {
        let before = self.selected;
        let last = self.stops.len().saturating_sub(1);
        match Key::plain(event) {
            _ if Key::cancels(event) => return Progress::Cancelled,
            Some(KeyCode::Char('q')) => return Progress::Cancelled,
            Some(KeyCode::Enter) => return Progress::Submitted,
            Some(KeyCode::Up | KeyCode::Char('k')) => self.selected = before.saturating_sub(1),
            Some(KeyCode::Down | KeyCode::Char('j')) => self.selected = last.min(before + 1),
            Some(KeyCode::Home | KeyCode::Char('g')) => self.selected = 0,
            Some(KeyCode::End | KeyCode::Char('G')) => self.selected = last,
            _ => match click(event).filter(|at| self.list.contains(*at)) {
                Some(at) => self.selected = last.min(self.top + usize::from(at.y - self.list.y)),
                None => _ = self.diff.handle(event),
            },
        }
        if self.selected == before {
            return Progress::Open;
        }
        self.diff = Pager::default();
        Progress::Changed
    }

    pub fn render(&mut self, area: Rect, buffer: &mut Buffer, theme: &Theme, now: &ZonedDateTime) {
        let list_rows = self.stops.len().min(usize::from(area.height) * 2 / 5).max(1) as u16;
        let rows = [Constraint::Length(list_rows), Constraint::Length(1), Constraint::Fill(1), Constraint::Length(1)];
        let [list, rule, diff, hints] = Layout::vertical(rows).areas(area);
        self.list = list;

        let page = usize::from(list.height);
        let end_of_turn = self.stops.get(self.selected).map_or(0, |stop| self.selected + stop.calls.len());
        let lowest_top = self.stops.len().saturating_sub(page);
        self.top = self.top.max((end_of_turn + 1).saturating_sub(page)).min(self.selected).min(lowest_top);
        for (row, (index, stop)) in list.rows().zip(self.stops.iter().enumerate().skip(self.top)) {
            let (text, style) = self.describe(stop, row.width.into(), theme, now);
            Line::styled(text, if index == self.selected { theme.selected() } else { style }).render(row, buffer);
        }
        Block::new().borders(Borders::TOP).border_style(theme.muted()).render(rule, buffer);
        self.diff.render(diff, buffer, theme);
        panel::hints(&HINTS, hints.width, theme).render(hints, buffer);
    }

    fn describe(&self, stop: &Stop, width: usize, theme: &Theme, now: &ZonedDateTime) -> (String, Style) {
        let calls = &self.calls[stop.calls.clone()];
        let first = &calls[0];
        let time = moment(first.time, now);
        let (left, right, style) = if stop.is_turn {
            let prompt = first.prompt.as_deref().unwrap_or("(no prompt was heard)");
            let prompt = prompt.split_whitespace().collect::<Vec<_>>().join(" ");
            (format!("{time}  {prompt}"), count(calls.len(), "call"), Style::new().add_modifier(Modifier::BOLD))
        } else if first.is_an_undo {
            (format!("{time}  ↶ undo {}", first.id), outcome(first), theme.accent())
        } else {
            let tool = if first.tool == SHELL_TOOL { String::new() } else { format!("{} ", first.tool) };
            (format!("  {:>5}  {tool}{}", first.id, first.command), outcome(first), Style::new())
        };
        let style = if calls.iter().all(|call| call.is_undone) {
            theme.muted()
        } else if !stop.is_turn && first.note.is_some() {
            theme.warning()
        } else {
            style
        };
        let room = width.saturating_sub(right.chars().count() + 1);
        (format!("{} {right}", cell(&left, room)), style)
    }
}

fn outcome(call: &TimelineCall) -> String {
    let changes = match call.changed_paths {
        _ if call.is_undone => "undone".into(),
        Some(0) | None if call.note.is_some() => return "! see below".into(),
        None => return "not seen to end".into(),
        Some(0) => "no files".into(),
        Some(paths) => count(paths, "file"),
    };
    if call.note.is_some() { format!("! {changes}") } else { changes }
}

#[cfg(test)]
mod tests {
    use super::super::testing::drawn;
    use super::*;

    fn call(id: RequestId, turn: i64, command: &str) -> TimelineCall {
        TimelineCall {
            id,
            time: jiff::Timestamp::UNIX_EPOCH,
            is_an_undo: false,
            turn: Some(turn),
            prompt: Some(format!("Prompt\n{turn} \u{1b}[2J")),
            tool: SHELL_TOOL.into(),
            command: command.into(),
            changed_paths: Some(2),
            note: None,
            is_undone: false,
        }
    }

    fn timeline() -> Timeline {
        Timeline::new(vec![
            TimelineCall { is_an_undo: true, turn: None, ..call(5, 0, "") },
            TimelineCall { is_undone: true, ..call(4, 3, "rm -r docs") },
            TimelineCall { note: Some("big.iso is too large to keep".into()), ..call(3, 2, "rm big.iso a.txt") },
            call(2, 2, "make"),
            call(1, 1, "touch a b"),
        ])
    }

    #[test]
    fn going_back_undoes_all_that_came_after_and_is_not_undone_yet() {
        let mut timeline = timeline();
        assert_eq!((timeline.chosen(), timeline.calls_to_undo()), (vec![2, 3], vec![2, 3]));
        assert_eq!(timeline.handle(&Event::Key(KeyCode::Up.into())), Progress::Changed);
        assert_eq!((timeline.chosen(), timeline.calls_to_undo()), (vec![1], vec![1, 2, 3]));
        timeline.handle(&Event::Key(KeyCode::End.into()));
        assert_eq!(timeline.calls_to_undo(), [5]);
    }

    #[test]
    fn it_marks_what_is_undone_or_not_kept_and_survives_any_size() {
        let view = |width, height| {
            let mut timeline = timeline();
            timeline.show_diff(&Theme::default(), "-one\n+uno\n".into());
            drawn(width, height, |area, buffer| {
                timeline.render(area, buffer, &Theme::default(), &ZonedDateTime::default());
            })
        };
        insta::assert_snapshot!(view(76, 20));
        for size in 0..7 {
            view(size, 6 - size);
        }
    }
}
