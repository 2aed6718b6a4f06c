//! What an undo would do, shown before it is done.

use ratatui::style::Style;
use terminput::{Event, KeyCode};

use super::dialog::Progress;
use super::keys::Key;
use super::pager::Pager;
use super::panel::Hint;
use super::theme::Theme;
use crate::call::{Obstacle, OnObstacle, UndoReport};
use crate::text::visible;

pub struct UndoPreview {
    pub text: Pager,
    /// What the key that confirms it stands for.
    pub on_obstacle: OnObstacle,
}

impl UndoPreview {
    pub fn new(report: &UndoReport, theme: &Theme) -> Self {
        let mut text = Pager::default();
        if report.has_obstacles() {
            text.push(theme.warning(), format!("{}\n", report.what_force_does("f")));
        } else if report.items.is_empty() {
            text.push(Style::new(), "There is nothing to put back.");
        }
        for item in &report.items {
            let style = match item.obstacle {
                Some(Obstacle::Impossible(_)) => theme.bad(),
                Some(Obstacle::Conflict(_)) => theme.warning(),
                None => Style::new(),
            };
            // A file's name must not pass for a line of its own.
            text.push(style, visible(&item.line()).into_owned());
        }
        for remark in report.remarks() {
            text.push(theme.muted(), remark);
        }
        Self { text, on_obstacle: if report.has_obstacles() { OnObstacle::Force } else { OnObstacle::Stop } }
    }

    pub fn hints(&self) -> [Hint; 2] {
        match self.on_obstacle {
            OnObstacle::Stop => [("Enter", "undo"), ("Esc", "leave it")],
            OnObstacle::Force => [("f", "force"), ("Esc", "leave it")],
        }
    }

    /// Enter never overwrites a conflict.
    pub fn handle(&mut self, event: &Event) -> Progress {
        match (Key::plain(event), self.on_obstacle) {
            (Some(KeyCode::Enter), OnObstacle::Stop) | (Some(KeyCode::Char('f')), OnObstacle::Force) => {
                Progress::Submitted
            }
            (Some(KeyCode::Char('q' | 'n')), _) => Progress::Cancelled,
            _ if Key::cancels(event) => Progress::Cancelled,
            _ => {
                self.text.handle(event);
                Progress::Open
            }
        }
    }
}
