//! Carries each key, paste and mouse event of a client to where it belongs.

use std::time::Instant;

use anyhow::{Result, bail, ensure};
use ratatui::layout::{Position, Rect};
use terminput::{Event, KeyCode, MouseButton, MouseEvent, MouseEventKind};

use super::Server;
use super::client::Client;
use crate::mux::{Divider, PaneId};
use crate::terminal::Decoded;
use crate::ui::actions::Command;
use crate::ui::browser::BrowserAction;
use crate::ui::copy_mode::{CopyAction, CopyMode};
use crate::ui::dialog::click;
use crate::ui::keyboard::Route;
use crate::ui::keys::Key;
use crate::ui::panel::wheel;

/// What the mouse took hold of when its button went down.
pub enum Grab {
    Divider(Divider),
    Pane(PaneId),
}

impl Server {
    pub(super) fn take_input(&mut self, client: &mut Client, input: Vec<Decoded>) {
        for decoded in input {
            match decoded {
                Decoded::Colours(colours) => {
                    self.colours = colours;
                    self.panes.values_mut().for_each(|pane| pane.terminal.set_colours(colours));
                }
                Decoded::Attributes => {
                    client.keyboard.overlay.terminal_replied(Instant::now());
                    client.canvas.all_changed = true;
                }
                Decoded::Event(event @ (Event::FocusGained | Event::FocusLost)) => {
                    (client.focused, self.changed) = (event == Event::FocusGained, true);
                }
                Decoded::Event(event) => {
                    self.note_use(client, &event);
                    if let Err(error) = self.route(client, &event) {
                        client.say(&format!("{error:#}"));
                    }
                }
            }
        }
    }

    fn note_use(&mut self, client: &mut Client, event: &Event) {
        if matches!(event, Event::Mouse(MouseEvent { kind: MouseEventKind::Moved, .. })) {
            return;
        }
        if std::mem::replace(&mut self.last_active, client.id) != client.id
            || self.clients.values().any(|other| other.active_at > client.active_at)
        {
            self.shared.home.follow_ssh_agent(&client.environment);
            self.changed = true;
        }
        self.changed |= self.away;
        (client.active_at, self.last_input) = (Instant::now(), Instant::now());
        client.canvas.awaits_echo = true;
    }

    fn route(&mut self, client: &mut Client, event: &Event) -> Result<()> {
        let (keyboard, needs_reason) = (&mut client.keyboard, self.config.permissions.require_reason);
        let before = (keyboard.prefixed, keyboard.overlay.has_keyboard());
        let route = keyboard.route(event, &self.appearance.keymap, &self.queue.items, needs_reason, Instant::now());
        let unsettled = matches!(event, Event::Paste(_)) && !self.queue.items.is_empty();
        client.canvas.all_changed |=
            route != Route::Onward || unsettled || before != (keyboard.prefixed, keyboard.overlay.has_keyboard());
        match (route, event) {
            (Route::Swallowed, _) => {
                client.message = None;
                Ok(())
            }
            (Route::Unbound(key), _) => {
                bail!(
                    "`{key}` does nothing after the prefix; {} lists the keys.",
                    self.appearance.keymap.chord(Command::Help)
                )
            }
            (Route::Command(command), _) => self.command(client, command),
            (Route::Overlay(intent), _) => self.carry_out(client, intent),
            (Route::Onward, _) if client.dialog.is_some() => self.dialog_event(client, event),
            (Route::Onward, Event::Mouse(mouse)) => self.mouse(client, *mouse),
            (Route::Onward, _) => self.focus(client).map_or(Ok(()), |pane| self.pane_event(client, pane, event)),
        }
    }

    pub(super) fn focus(&self, client: &Client) -> Option<PaneId> {
        self.tabs.get(client.tab).map(|tab| tab.focus)
    }

    fn mouse(&mut self, client: &mut Client, mouse: MouseEvent) -> Result<()> {
        let at = Position::new(mouse.column, mouse.row);
        let slot = client.canvas.geometry.at(at).copied();
        if let MouseEventKind::Down(button) = mouse.kind {
            let divider = client.canvas.geometry.dividers.iter().rfind(|divider| divider.line.contains(at));
            let in_body = slot.filter(|slot| slot.body.contains(at));
            client.grab = in_body.map(|slot| Grab::Pane(slot.pane)).or(divider.cloned().map(Grab::Divider));
            let session = client.canvas.sessions.iter().find(|(place, _)| place.contains(at)).map(|(_, id)| *id);
            if let Some(pane) = slot.map(|slot| slot.pane).or(session).filter(|pane| Some(*pane) != self.focus(client))
            {
                self.show(client, pane);
                // The click that gives a pane the keyboard must not also press something in it.
                if self.panes.get(&pane).is_some_and(|pane| pane.terminal.wants_mouse()) && in_body.is_some() {
                    client.grab = None;
                }
            }
            if let Some(&(_, tab)) =
                client.canvas.tabs.iter().find(|(place, _)| place.contains(at) && button == MouseButton::Left)
            {
                client.go_to(tab);
                self.changed = true;
            }
        }
        let target = match (&client.grab, mouse.kind) {
            (_, MouseEventKind::Scroll(_) | MouseEventKind::Moved) => slot.filter(|slot| slot.body.contains(at)),
            (Some(Grab::Pane(pane)), _) => client.canvas.geometry.slot(*pane).copied(),
            (Some(Grab::Divider(divider)), MouseEventKind::Drag(_)) => {
                self.tabs.get_mut(client.tab).into_iter().for_each(|tab| tab.root.drag(divider, at));
                self.layout_changed();
                None
            }
            _ => None,
        };
        target.map_or(Ok(()), |slot| self.pane_event(client, slot.pane, &Event::Mouse(relative(mouse, slot.body))))
    }

    pub(super) fn pane_event(&mut self, client: &mut Client, id: PaneId, event: &Event) -> Result<()> {
        if let Some(browser) = self.history.browsers.get_mut(&id) {
            self.changed = true;
            match browser.view.handle(event) {
                BrowserAction::None => {}
                BrowserAction::Close => self.close_pane(id),
                BrowserAction::MakeRule(row) => self.offer_rule(client.id, row),
                BrowserAction::LetThrough(row) => self.offer_to_let_through(client.id, row),
            }
        }
        let Some(pane) = self.panes.get_mut(&id) else { return Ok(()) };
        let terminal = &pane.terminal;
        let starts_copying = click(event).is_some() || wheel(event) == Some(-1) && !terminal.alternate_screen();
        if starts_copying && (!terminal.wants_mouse() || pane.pty.is_none()) {
            client.copy_modes.entry(id).or_insert_with(|| CopyMode::for_mouse(terminal));
        }
        if let Some(copy_mode) = client.copy_modes.get_mut(&id) {
            let action = copy_mode.handle(event, terminal);
            client.canvas.all_changed = true;
            if matches!(action, CopyAction::Leave | CopyAction::Copy(_)) {
                client.copy_modes.remove(&id);
            }
            if let CopyAction::Copy(text) | CopyAction::CopyAndStay(text) = action {
                client.copy(&text);
                client.say(&format!("Copied {}.", crate::text::count(text.chars().count(), "character")));
                self.copied = text;
            }
            return Ok(());
        }
        if pane.pty.is_some() {
            // Claude Code would wait for ever for an `fg` that no shell is there to give.
            let strands_claude =
                Key::is_ctrl(event, 'z') && self.shared.directory.get(id).is_some_and(|it| it.is_own_pane());
            ensure!(
                !strands_claude,
                "This pane has no shell to suspend to; {} opens one.",
                self.appearance.keymap.chord(Command::NewShell)
            );
            pane.send_event(event)?;
        } else if Key::plain(event) == Some(KeyCode::Enter) {
            self.close_pane(id);
        }
        Ok(())
    }
}

/// A drag may leave the pane; it then counts as at the edge.
fn relative(mouse: MouseEvent, body: Rect) -> MouseEvent {
    let within = |at: u16, start, length: u16| at.saturating_sub(start).min(length.saturating_sub(1));
    MouseEvent {
        column: within(mouse.column, body.x, body.width),
        row: within(mouse.row, body.y, body.height),
        ..mouse
    }
}
