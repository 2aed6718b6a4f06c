//! What one client's terminal shows, and what of it must be drawn again.

use std::collections::HashMap;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use crate::mux::{Geometry, TabId};
use crate::protocol::PaneId;
use crate::server::environment::{Environment, variable};
use crate::server::hosts::Screens;
use crate::server::panes::Panes;
use crate::terminal::{self, Cursor, MouseLevel, Painter, Seen};
use crate::ui::theme::Theme;

/// The least time between two frames of output, or two of cube's own changes. A key's echo does not wait for it.
const FRAME_TIME: Duration = Duration::from_millis(12);

#[derive(Default)]
pub struct Canvas {
    pub geometry: Geometry,
    /// Where tabs and sessions can be clicked.
    pub tabs: Vec<(Rect, TabId)>,
    pub sessions: Vec<(Rect, PaneId)>,
    pub buffer: Buffer,
    all_changed: bool,
    panes_changed: bool,
    awaits_echo: bool,
    is_colourless: bool,
    painter: Painter,
    seen: HashMap<PaneId, Seen>,
    last_frame: Option<Instant>,
    /// The last frame that showed a program's output.
    last_output: Option<Instant>,
    mouse: Option<MouseLevel>,
    title: String,
}

impl Canvas {
    pub fn new(environment: &Environment) -> Self {
        let value = |name| variable(environment, name);
        // COLORTERM seldom survives SSH, and nearly every terminal has true colour. These are the ones that do not.
        let is_limited =
            value("TERM_PROGRAM") == Some("Apple_Terminal") || value("STY").is_some() || value("TERM") == Some("linux");
        let mut painter = Painter::default();
        painter.set_true_colour(!is_limited || value("COLORTERM") == Some("truecolor"));
        Self { is_colourless: value("NO_COLOR").is_some(), all_changed: true, painter, ..Self::default() }
    }

    pub fn theme<'a>(&self, chosen: &'a Theme) -> &'a Theme {
        static COLOURLESS: LazyLock<Theme> = LazyLock::new(Theme::default);
        if self.is_colourless { &COLOURLESS } else { chosen }
    }

    pub fn damage_all(&mut self) {
        self.all_changed = true;
    }

    pub fn damage_panes(&mut self) {
        self.panes_changed = true;
    }

    /// Nothing is known of what the terminal shows, as after a resize.
    pub fn repaint(&mut self) {
        self.painter.invalidate();
    }

    /// The next change of a pane is drawn without delay.
    pub fn await_echo(&mut self) {
        self.awaits_echo = true;
    }

    /// When the next frame may be drawn. `None` if nothing has changed.
    pub fn next_frame(&self, now: Instant) -> Option<Instant> {
        if !self.all_changed && !self.panes_changed {
            return None;
        }
        // The first output after a quiet spell is no flood, even if cube has just drawn something of its own.
        let last = if self.panes_changed { self.last_output } else { self.last_frame };
        match last {
            Some(last) if !self.awaits_echo => Some(now.max(last + FRAME_TIME)),
            _ => Some(now),
        }
    }

    /// Draws the panes into the buffer. Returns the rows that changed, or `None` if the frame is being made anew.
    pub fn draw_panes(&mut self, panes: &mut Panes, remote: &mut Screens, size: (u16, u16)) -> Option<Vec<u16>> {
        let is_whole = std::mem::take(&mut self.all_changed);
        if is_whole {
            self.buffer.resize(Rect::new(0, 0, size.0, size.1));
            self.buffer.reset();
            self.seen.clear();
        }
        let mut rows = Vec::new();
        for slot in &self.geometry.slots {
            let local = panes.get_mut(slot.pane).map(|pane| &mut pane.terminal);
            if let Some(terminal) = local.or_else(|| remote.terminal_mut(slot.pane)) {
                let seen = self.seen.entry(slot.pane).or_default();
                rows.extend(terminal.draw(slot.body, &mut self.buffer, seen));
            }
        }
        rows.sort_unstable();
        rows.dedup();
        (!is_whole).then_some(rows)
    }

    /// Appends what brings the terminal's cells up to date.
    pub fn paint(&mut self, changed_rows: Option<&[u16]>, cursor: Option<Cursor>, out: &mut Vec<u8>) {
        self.painter.paint(&self.buffer, changed_rows, cursor, out);
        self.last_frame = Some(Instant::now());
        // A frame that the key itself caused is not yet its echo.
        if std::mem::take(&mut self.panes_changed) {
            self.awaits_echo = false;
            self.last_output = self.last_frame;
        }
    }

    pub fn set_mouse(&mut self, level: MouseLevel, out: &mut Vec<u8>) {
        if self.mouse != Some(level) {
            self.mouse = Some(level);
            out.extend(terminal::mouse_reporting(level));
        }
    }

    pub fn set_title(&mut self, title: String, out: &mut Vec<u8>) {
        if title != self.title {
            out.extend(terminal::title(&title));
            self.title = title;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_are_spaced_out_but_an_echo_is_not_held_back() {
        let now = Instant::now();
        let mut canvas = Canvas { last_frame: Some(now), last_output: Some(now), ..Canvas::default() };
        assert_eq!(canvas.next_frame(now), None);
        canvas.damage_panes();
        assert_eq!(canvas.next_frame(now), Some(now + FRAME_TIME));
        canvas.await_echo();
        assert_eq!(canvas.next_frame(now), Some(now));
    }

    #[test]
    fn the_first_output_of_a_new_pane_does_not_wait_behind_the_frame_that_opened_it() {
        let now = Instant::now();
        let mut canvas = Canvas { last_frame: Some(now), ..Canvas::default() };
        canvas.damage_all();
        assert_eq!(canvas.next_frame(now), Some(now + FRAME_TIME));
        canvas.damage_panes();
        assert_eq!(canvas.next_frame(now), Some(now));
    }
}
