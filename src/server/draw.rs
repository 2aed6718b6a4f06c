//! Makes each client's frames. A key's echo redraws only the rows that it changed.

use std::collections::HashMap;
use std::sync::LazyLock;
use std::task::Context;
use std::time::{Duration, Instant};

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use terminput::Event;

use super::chores::Chore;
use super::client::Client;
use super::opening::fit;
use super::{Environment, Server, variable};
use crate::mux::{Geometry, PaneId, Slot, TabId};
use crate::terminal::{self, Cursor, MouseLevel, Painter, Seen};
use crate::ui::frame::Regions;
use crate::ui::theme::Theme;

/// The least time between frames, but for the one that shows a key's echo.
const FRAME_TIME: Duration = Duration::from_millis(12);

#[derive(Default)]
pub struct Canvas {
    pub geometry: Geometry,
    /// Where tabs and sessions can be clicked.
    pub tabs: Vec<(Rect, TabId)>,
    pub sessions: Vec<(Rect, PaneId)>,
    pub all_changed: bool,
    pub panes_changed: bool,
    pub awaits_echo: bool,
    pub buffer: Buffer,
    colourless: bool,
    painter: Painter,
    seen: HashMap<PaneId, Seen>,
    last_frame: Option<Instant>,
    mouse: Option<MouseLevel>,
    title: String,
}

impl Canvas {
    pub fn new(environment: &Environment) -> Self {
        let mut canvas =
            Self { colourless: variable(environment, "NO_COLOR").is_some(), all_changed: true, ..Self::default() };
        // COLORTERM seldom survives SSH, and nearly every terminal has true colour. These are the ones that do not.
        let limited = variable(environment, "TERM_PROGRAM") == Some("Apple_Terminal")
            || variable(environment, "STY").is_some()
            || variable(environment, "TERM") == Some("linux");
        canvas
            .painter
            .set_true_colour(!limited || variable(environment, "COLORTERM").is_some_and(|kind| kind == "truecolor"));
        canvas
    }

    pub fn theme<'a>(&self, chosen: &'a Theme) -> &'a Theme {
        static COLOURLESS: LazyLock<Theme> = LazyLock::new(Theme::default);
        if self.colourless { &COLOURLESS } else { chosen }
    }

    pub fn repaint(&mut self) {
        self.painter.invalidate();
    }
}

impl Server {
    pub(super) fn regions(&self, client: &Client) -> Regions {
        Regions::of(client.size, client.sidebar.unwrap_or(self.config.sidebar.show))
    }

    pub(super) fn draw(&mut self, context: &mut Context) {
        if self.changed {
            self.arrange();
            self.changed = false;
        }
        self.load_browsers();
        for id in self.clients.keys().copied().collect::<Vec<_>>() {
            self.with_client(id, |server, client| {
                if !client.flush(context) || !(client.canvas.all_changed || client.canvas.panes_changed) {
                    return;
                }
                let due = client.canvas.last_frame.filter(|_| !client.canvas.awaits_echo).map(|last| last + FRAME_TIME);
                match due.filter(|due| *due > Instant::now()) {
                    Some(due) => server.chores.schedule_at(Chore::Wake, due),
                    None => server.draw_frame(client),
                }
                client.flush(context);
            });
        }
    }

    /// Brings what follows from the layout up to date: each client's tab, the panes' sizes, and who has focus.
    fn arrange(&mut self) {
        let mut clients = std::mem::take(&mut self.clients);
        let mut by_activity: Vec<_> = clients.values_mut().collect();
        by_activity.sort_by_key(|client| client.active_at);
        let (mut sizes, mut focused) = (HashMap::new(), Vec::new());
        for client in by_activity {
            let Some(tab) = self.tabs.get(client.tab).or(self.tabs.get(client.previous_tab)).or(self.tabs.all().last())
            else {
                client.leave("the last pane has closed");
                continue;
            };
            (client.tab, self.last_focus) = (tab.id, Some(tab.focus));
            (client.canvas.geometry, client.canvas.all_changed) = (tab.geometry(self.regions(client).panes), true);
            client.copy_modes.retain(|pane, _| self.panes.contains_key(pane));
            focused.extend(client.focused.then_some(tab.focus));
            for Slot { pane, body, .. } in &client.canvas.geometry.slots {
                sizes.insert(*pane, fit((body.width, body.height)));
                self.sessions
                    .entry(*pane)
                    .and_modify(|session| session.unseen_since = session.unseen_since.filter(|_| !client.focused));
            }
        }
        self.clients = clients;
        for (id, pane) in &mut self.panes {
            sizes.get(id).inspect(|size| pane.resize(**size));
            if pane.has_focus != focused.contains(id) {
                pane.has_focus ^= true;
                _ = pane.send_event(if pane.has_focus { &Event::FocusGained } else { &Event::FocusLost });
            }
        }
        self.correct_deadlines();
        self.check_presence();
        self.check_use();
    }

    fn draw_frame(&mut self, client: &mut Client) {
        let covered =
            client.dialog.is_some() || !client.keyboard.overlay.area().is_empty() || !client.copy_modes.is_empty();
        let whole = std::mem::take(&mut client.canvas.all_changed) || covered;
        let canvas = &mut client.canvas;
        if whole {
            canvas.buffer.resize(Rect::new(0, 0, client.size.0, client.size.1));
            canvas.buffer.reset();
            canvas.seen.clear();
        }
        let mut rows = Vec::new();
        for Slot { pane: id, body, .. } in &canvas.geometry.slots {
            if let Some(pane) = self.panes.get_mut(id) {
                rows.extend(pane.terminal.draw(*body, &mut canvas.buffer, canvas.seen.entry(*id).or_default()));
            }
        }
        rows.sort_unstable();
        rows.dedup();
        if whole {
            self.draw_views(client);
        }
        let (cursor, mut out) = (self.cursor(client), self.terminal_modes(client));
        let canvas = &mut client.canvas;
        canvas.painter.paint(&canvas.buffer, (!whole).then_some(&rows), cursor, &mut out);
        if client.keyboard.overlay.take_query(Instant::now()) {
            out.extend(terminal::ASK_ATTRIBUTES);
        }
        // A frame that the key itself caused is not yet its echo.
        canvas.awaits_echo &= !std::mem::take(&mut canvas.panes_changed);
        canvas.last_frame = Some(Instant::now());
        if !out.is_empty() {
            client.emit(&out);
        }
    }

    fn cursor(&self, client: &Client) -> Option<Cursor> {
        let focus = self.focus(client)?;
        let (body, cursor) = (client.canvas.geometry.slot(focus)?.body, self.panes.get(&focus)?.terminal.cursor()?);
        let cursor = Cursor { column: body.x + cursor.column, row: body.y + cursor.row, ..cursor };
        let (at, overlay) = ((cursor.column, cursor.row).into(), &client.keyboard.overlay);
        let elsewhere = client.dialog.is_some() || overlay.has_keyboard() || client.copy_modes.contains_key(&focus);
        (!elsewhere && body.contains(at) && !overlay.area().contains(at)).then_some(cursor)
    }

    /// What must change in the user's terminal besides its cells: mouse reports, and the title.
    fn terminal_modes(&self, client: &mut Client) -> Vec<u8> {
        let focus = self.focus(client).unwrap_or_default();
        let (canvas, mut out) = (&mut client.canvas, Vec::new());
        let mouse = match self.panes.get(&focus) {
            _ if !self.config.ui.mouse => MouseLevel::Off,
            Some(pane) if pane.terminal.wants_motion() => MouseLevel::Motion,
            _ => MouseLevel::Drag,
        };
        if canvas.mouse.replace(mouse) != Some(mouse) {
            out.extend(terminal::mouse_reporting(mouse));
        }
        let own = self.panes.get(&focus).map(|pane| pane.title.as_str()).filter(|title| !title.is_empty());
        let name = self.sessions.get(&focus).map_or("audit", |session| &session.info.name);
        let title = format!("{}{} · cube", if self.queue.items.is_empty() { "" } else { "(!) " }, own.unwrap_or(name));
        if title != canvas.title {
            out.extend(terminal::title(&title));
            canvas.title = title;
        }
        out
    }
}
