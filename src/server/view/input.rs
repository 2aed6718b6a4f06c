//! Carries each key, paste and mouse event of a client to where it belongs.

use std::task::{Context, Poll};
use std::time::Instant;

use anyhow::{Context as _, Result, bail};
use ratatui::layout::{Position, Rect};
use terminput::{Event, KeyCode, MouseButton, MouseEvent, MouseEventKind};

use super::link::{LinkState, Received};
use super::{Client, View, commands, dialogs, intents};
use crate::broker::{Broker, PaneEntry};
use crate::mux::Divider;
use crate::protocol::{PaneId, ScreenInput};
use crate::server::environment::follow_ssh_agent;
use crate::server::panes::fit;
use crate::server::timers::Timer;
use crate::terminal::{Decoded, Terminal};
use crate::text::count;
use crate::ui::actions::Command;
use crate::ui::browser::BrowserAction;
use crate::ui::copy_mode::{CopyAction, CopyMode};
use crate::ui::dialog::click;
use crate::ui::keyboard::Route;
use crate::ui::keys::{Key, Keymap};
use crate::ui::overlay::{Inbox, OverlayAction, Reasons};
use crate::ui::panel::wheel;

/// What the mouse took hold of when its button went down.
pub enum Grab {
    Divider(Divider),
    Pane(PaneId),
}

/// Returns whether there may be more to read.
pub fn read_input(view: &mut View, client: &mut Client, context: &mut Context, scratch: &mut [u8]) -> bool {
    let Poll::Ready(frames) = client.link.poll_receive(context, scratch) else { return false };
    for frame in frames {
        if client.link.state() == LinkState::Leaving {
            break;
        }
        match frame {
            Received::Keys(bytes) => {
                let decoded = client.decoder.push(&bytes);
                take_input(view, client, decoded);
            }
            Received::Resize(columns, rows) => resize(view, client, (columns, rows)),
        }
    }
    if client.decoder.pending() {
        view.timers.postpone(Timer::FlushKeys(client.id), client.decoder.patience());
    } else {
        view.timers.cancel(Timer::FlushKeys(client.id));
    }
    true
}

pub(super) fn resize(view: &mut View, client: &mut Client, size: (u16, u16)) {
    client.size = fit(size);
    client.active_at = Instant::now();
    client.canvas.repaint();
    view.clients.redraw();
}

/// Takes the start of an escape sequence for the keys that it also spells, as no more has come.
pub fn flush_keys(view: &mut View, client: &mut Client) {
    let decoded = client.decoder.flush();
    take_input(view, client, decoded);
}

fn take_input(view: &mut View, client: &mut Client, input: Vec<Decoded>) {
    for decoded in input {
        match decoded {
            Decoded::Colours(colours) => view.panes.set_colours(colours),
            Decoded::Attributes => {
                client.keyboard.overlay.terminal_replied(Instant::now());
                client.canvas.damage_all();
            }
            Decoded::Event(event @ (Event::FocusGained | Event::FocusLost)) => {
                client.is_focused = event == Event::FocusGained;
                view.clients.redraw();
            }
            Decoded::Event(event) => {
                note_use(view, client, &event);
                client.hold_keys_if_moved();
                if let Err(error) = route(view, client, &event) {
                    client.say_error(&error);
                }
            }
        }
    }
}

pub(super) fn note_use(view: &mut View, client: &mut Client, event: &Event) {
    if matches!(event, Event::Mouse(MouseEvent { kind: MouseEventKind::Moved, .. })) {
        return;
    }
    if view.clients.note_use_of(client) {
        follow_ssh_agent(&view.shared.home, &client.environment);
        view.clients.redraw();
    }
    view.shared.update_broker(Broker::note_input);
    client.active_at = Instant::now();
    client.canvas.await_echo();
}

fn route(view: &mut View, client: &mut Client, event: &Event) -> Result<()> {
    let keymap = view.settings.keymap();
    let inbox = view.inbox();
    let reasons = if view.settings.config().permissions.require_reason { Reasons::Required } else { Reasons::Optional };
    if client.shows_only_inbox && client.dialog.is_none() {
        let intent = intent_in_inbox(client, event, keymap, inbox, reasons);
        client.canvas.damage_all();
        return intents::carry_out(view, client, intent);
    }
    let keyboard = &mut client.keyboard;
    let before = (keyboard.prefixed, keyboard.overlay.has_keyboard());
    let route = keyboard.route(event, keymap, inbox, reasons, Instant::now());

    let keyboard_has_moved = before != (keyboard.prefixed, keyboard.overlay.has_keyboard());
    let paste_unsettles_card = matches!(event, Event::Paste(_)) && inbox.items().next().is_some();
    if route != Route::Onward || keyboard_has_moved || paste_unsettles_card {
        client.canvas.damage_all();
    }
    match (route, event) {
        (Route::Swallowed, _) => {
            client.message = None;
            Ok(())
        }
        (Route::Unbound(key), _) => {
            bail!("`{key}` does nothing after the prefix; {} lists the keys.", keymap.chord(Command::Help))
        }
        (Route::Direct(_) | Route::Onward, _) if client.dialog.is_some() => {
            dialogs::handle(view, client, event);
            Ok(())
        }
        (Route::Direct(_), _) if let Some(popup) = client.popup => send_to_pane(view, client, popup, event),
        (Route::Command(command) | Route::Direct(command), _) => commands::carry_out(view, client, command),
        (Route::Overlay(intent), _) => intents::carry_out(view, client, intent),
        (Route::Onward, Event::Mouse(mouse)) => handle_mouse(view, client, *mouse),
        (Route::Onward, _) => match view.focus(client) {
            Some(pane) => send_to_pane(view, client, pane, event),
            None => Ok(()),
        },
    }
}

/// `cube inbox` has no pane and no prefix, so every key is the overlay's.
fn intent_in_inbox(
    client: &mut Client,
    event: &Event,
    keymap: &Keymap,
    inbox: Inbox,
    reasons: Reasons,
) -> OverlayAction {
    let overlay = &mut client.keyboard.overlay;
    let is_closing_key = Key::cancels(event) || Key::plain(event) == Some(KeyCode::Char('q'));
    if is_closing_key && !overlay.has_form() {
        return OverlayAction::Leave;
    }
    match overlay.handle(event, keymap, inbox, reasons, Instant::now()) {
        Some(intent) => intent,
        None if Key::of(event) == Some(keymap.enter_overlay) => {
            overlay.enter(inbox);
            OverlayAction::Nothing
        }
        None if matches!(event, Event::Key(_) | Event::Paste(_)) => overlay.ignore_input(),
        None => OverlayAction::Nothing,
    }
}

fn handle_mouse(view: &mut View, client: &mut Client, mouse: MouseEvent) -> Result<()> {
    let at = Position::new(mouse.column, mouse.row);
    let popup = client.popup.and_then(|pane| client.canvas.geometry.slot(pane));
    let is_drag_or_release = matches!(mouse.kind, MouseEventKind::Drag(_) | MouseEventKind::Up(_));
    if popup.is_some_and(|slot| !slot.body.contains(at)) && !is_drag_or_release {
        client.grab = None;
        return Ok(());
    }
    if let MouseEventKind::Down(button) = mouse.kind {
        press(view, client, at, button);
    }
    let geometry = &client.canvas.geometry;
    let target = match (&client.grab, mouse.kind) {
        (_, MouseEventKind::Scroll(_) | MouseEventKind::Moved) => geometry.at(at).filter(|slot| slot.body.contains(at)),
        (Some(Grab::Pane(pane)), _) => geometry.slot(*pane),
        (Some(Grab::Divider(divider)), MouseEventKind::Drag(_)) => {
            if let Some(tab) = view.panes.change_tabs().get_mut(client.tab) {
                tab.root.drag(divider, at);
            }
            None
        }
        _ => None,
    };
    let Some(slot) = target.copied() else { return Ok(()) };
    send_to_pane(view, client, slot.pane, &Event::Mouse(relative_to(slot.body, mouse)))
}

/// A button goes down: it takes hold of a pane or a divider, and may move the focus or change the tab.
fn press(view: &mut View, client: &mut Client, at: Position, button: MouseButton) {
    let canvas = &client.canvas;
    let slot = canvas.geometry.at(at).copied();
    let body_pane = slot.filter(|slot| slot.body.contains(at)).map(|slot| slot.pane);
    let divider = canvas.geometry.dividers.iter().rfind(|divider| divider.line.contains(at)).cloned();
    let in_sidebar = canvas.sessions.iter().find(|(place, _)| place.contains(at)).map(|(_, pane)| *pane);
    let tab = canvas.tabs.iter().find(|(place, _)| place.contains(at)).map(|(_, tab)| *tab);

    if client.popup.is_some() {
        client.grab = client.popup.map(Grab::Pane);
        return;
    }
    client.grab = body_pane.map(Grab::Pane).or(divider.map(Grab::Divider));
    if let Some(pane) = slot.map(|slot| slot.pane).or(in_sidebar)
        && Some(pane) != view.focus(client)
    {
        view.show(client, pane);
        // The click that gives a pane the keyboard must not also press something in it.
        let wants_mouse = view.terminal(pane).is_some_and(Terminal::wants_mouse);
        if wants_mouse && body_pane.is_some() {
            client.grab = None;
        }
    }
    if let Some(tab) = tab
        && button == MouseButton::Left
    {
        client.go_to(tab);
        view.clients.redraw();
    }
}

/// A drag may leave the pane; it then counts as at the edge.
fn relative_to(body: Rect, mouse: MouseEvent) -> MouseEvent {
    let within = |at: u16, start, length: u16| at.saturating_sub(start).min(length.saturating_sub(1));
    MouseEvent {
        column: within(mouse.column, body.x, body.width),
        row: within(mouse.row, body.y, body.height),
        ..mouse
    }
}

/// Gives an event to whatever a pane shows: another host, the audit browser, copy mode or its program.
pub(super) fn send_to_pane(view: &mut View, client: &mut Client, id: PaneId, event: &Event) -> Result<()> {
    if view.hosts.sessions.get(id).is_some() {
        let sent = view.hosts.send_to_screen(id, ScreenInput::Event(event.clone()));
        return if matches!(event, Event::Mouse(_)) { Ok(()) } else { sent.context("Not typed") };
    }
    if let Some(browser) = view.panes.browsers_mut().get_mut(id) {
        match browser.handle(event) {
            BrowserAction::None => {}
            BrowserAction::Close => view.panes.close(id),
            BrowserAction::MakeRule(row) => dialogs::offer_rule(view.shared, client, row),
            BrowserAction::Undo(row) => super::undo::open_preview(view, client, vec![row]),
            BrowserAction::LetThrough(row) => dialogs::offer_to_let_through(view.shared, client, row),
        }
        view.clients.redraw();
        return Ok(());
    }
    let Some(pane) = view.panes.get_mut(id) else { return Ok(()) };
    let has_program = pane.pty().is_some();
    let program_takes_mouse = has_program && pane.terminal.wants_mouse();
    if starts_copying(event, &pane.terminal) && !program_takes_mouse {
        client.copy_modes.entry(id).or_insert_with(|| CopyMode::for_mouse(&pane.terminal));
    }
    if let Some(copy_mode) = client.copy_modes.get_mut(&id) {
        let action = copy_mode.handle(event, &pane.terminal);
        follow_copy_mode(view, client, id, action);
        return Ok(());
    }
    if !has_program {
        if Key::plain(event) == Some(KeyCode::Enter) {
            view.panes.close(id);
        }
        return Ok(());
    }
    // The agent would wait for ever for an `fg` that no shell is there to give.
    let has_no_shell = |broker: &Broker| broker.directory().get(id).is_some_and(PaneEntry::agent_owns_pane);
    if Key::is_ctrl(event, 'z') && view.shared.read_broker(has_no_shell) {
        bail!("This pane has no shell to suspend to; {} opens one.", view.settings.keymap().chord(Command::NewShell));
    }
    pane.send_event(event)
}

fn starts_copying(event: &Event, terminal: &Terminal) -> bool {
    let scrolls_into_history = wheel(event) == Some(-1) && !terminal.alternate_screen();
    click(event).is_some() || scrolls_into_history
}

fn follow_copy_mode(view: &mut View, client: &mut Client, id: PaneId, action: CopyAction) {
    client.canvas.damage_all();
    if matches!(action, CopyAction::Leave | CopyAction::Copy(_)) {
        client.copy_modes.remove(&id);
    }
    if let CopyAction::Copy(text) | CopyAction::CopyAndStay(text) = action {
        client.link.copy(&text);
        client.say(&format!("Copied {}.", count(text.chars().count(), "character")));
        view.clients.set_copied(text);
    }
}
