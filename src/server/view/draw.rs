//! Makes each client's frames. A key's echo redraws only the rows that it changed.

use std::collections::HashMap;
use std::task::Context;
use std::time::Instant;

use ratatui::layout::Rect;

use super::link::LinkState;
use super::{Client, View, chrome};
use crate::mux::{Slot, last_shown};
use crate::protocol::PaneId;
use crate::server::hosts::host_of_workspace;
use crate::server::panes::fit;
use crate::server::timers::Timer;
use crate::terminal::{self, Cursor, MouseLevel, Terminal};
use crate::ui::field;
use crate::ui::frame::inside_box;

/// What the clients' tabs say of the panes in them.
#[derive(Default)]
struct Arrangement {
    sizes: HashMap<PaneId, (u16, u16)>,
    focused: Vec<PaneId>,
    in_sight: Vec<PaneId>,
}

/// Brings what follows from the layout up to date: each client's tab, the panes' sizes, and who has the focus.
pub fn arrange(view: &mut View) {
    if view.panes.tabs().all().is_empty() {
        // A popup has nothing left to lie over.
        view.clients.iter_mut().for_each(|client| client.popup = None);
    }
    view.panes.adopt_strays(|pane| view.clients.iter().any(|client| client.popup == Some(pane)));
    // A pane that several clients show takes its size from the one that was used last.
    let mut by_activity: Vec<_> = view.clients.iter().map(|client| (client.active_at, client.id)).collect();
    by_activity.sort();
    let mut arrangement = Arrangement::default();
    for (_, id) in by_activity {
        let Some(mut client) = view.clients.take(id) else { continue };
        arrange_client(view, &mut client, &mut arrangement);
        view.clients.put_back(client);
    }
    for (id, pane) in view.panes.iter_mut() {
        if let Some(size) = arrangement.sizes.get(&id) {
            pane.resize(*size);
        }
        pane.set_focus(arrangement.focused.contains(&id));
    }
    view.hosts.show_screens(&arrangement.sizes, &arrangement.focused);
    view.shared.update_broker(|broker, now| {
        for pane in arrangement.in_sight {
            broker.mark_seen(pane);
        }
        broker.correct_deadlines(now);
        broker.set_attached_clients(view.clients.len(), now);
    });
}

fn arrange_client(view: &mut View, client: &mut Client, arrangement: &mut Arrangement) {
    if client.shows_only_inbox {
        return client.canvas.damage_all();
    }
    if let Some(pane) = client.only_pane {
        let body = view.regions(client).panes;
        client.canvas.geometry.slots = vec![Slot { pane, header: Rect::default(), body }];
        return note_slots(client, pane, arrangement);
    }
    let tabs = view.panes.tabs();
    let in_workspace = || last_shown(tabs.row(&client.workspace));
    let Some(tab) = tabs.get(client.tab).or_else(in_workspace).or_else(|| last_shown(tabs.all())) else {
        client.link.leave("the last pane has closed");
        return;
    };
    let focus = tab.focus;
    let host_of = |workspace| host_of_workspace(workspace).map(|(host, _)| host);
    let is_on_other_host = tab.id != client.tab && host_of(&tab.workspace) != host_of(&client.workspace);
    if is_on_other_host {
        client.moved_to = Some(host_of(&tab.workspace).unwrap_or("this machine").to_owned());
    }
    client.tab = tab.id;
    client.workspace.clone_from(&tab.workspace);
    client.canvas.geometry = tab.geometry(view.regions(client).panes);
    client.popup.take_if(|pane| view.panes.get(*pane).is_none());
    if let Some(pane) = client.popup {
        // The first slot at a place gets the mouse.
        let body = inside_box(view.regions(client).popup());
        client.canvas.geometry.slots.insert(0, Slot { pane, header: Rect::default(), body });
    }
    client.copy_modes.retain(|pane, _| view.panes.get(*pane).is_some());
    view.panes.set_last_focus(Some(focus));
    note_slots(client, client.popup.unwrap_or(focus), arrangement);
}

fn note_slots(client: &mut Client, focus: PaneId, arrangement: &mut Arrangement) {
    client.canvas.damage_all();
    for slot in &client.canvas.geometry.slots {
        arrangement.sizes.insert(slot.pane, fit((slot.body.width, slot.body.height)));
        if client.is_focused {
            arrangement.in_sight.push(slot.pane);
        }
    }
    if client.is_focused {
        arrangement.focused.push(focus);
    }
}

/// Sends a client a frame, if one is due and it has taken the last.
pub fn draw(view: &mut View, client: &mut Client, context: &mut Context) {
    if !flush(client, context) {
        return;
    }
    let now = Instant::now();
    match client.canvas.next_frame(now) {
        None => {}
        Some(due) if due > now => view.timers.schedule_at(Timer::Wake, due),
        Some(_) => {
            draw_frame(view, client);
            flush(client, context);
        }
    }
}

/// Says whether the client is there and has caught up. One that is behind gets the newest frame once it has.
fn flush(client: &mut Client, context: &mut Context) -> bool {
    if client.link.poll_flush(context).is_pending() {
        client.canvas.damage_all();
        return false;
    }
    client.link.state() == LinkState::Open
}

fn draw_frame(view: &mut View, client: &mut Client) {
    client.hold_keys_if_moved();
    let has_overlay = !client.keyboard.overlay.area().is_empty();
    let covers_panes =
        client.dialog.is_some() || client.popup.is_some() || has_overlay || !client.copy_modes.is_empty();
    let has_message_over_pane = client.only_pane.is_some() && client.message.is_some();
    if covers_panes || has_message_over_pane {
        client.canvas.damage_all();
    }
    let changed_rows = client.canvas.draw_panes(view.panes, &mut view.hosts.screens, client.size);
    if changed_rows.is_none() {
        chrome::draw(view, client);
    }

    let mut out = Vec::new();
    let focus = view.focus(client).unwrap_or_default();
    client.canvas.set_mouse(mouse_level(view, focus), &mut out);
    client.canvas.set_title(window_title(view, client, focus), &mut out);
    let cursor = cursor(view, client, focus);
    client.canvas.paint(changed_rows.as_deref(), cursor, &mut out);
    if client.keyboard.overlay.take_query(Instant::now()) {
        out.extend(terminal::ASK_ATTRIBUTES);
    }
    if !out.is_empty() {
        client.link.note_dialog(client.has_keyboard());
        client.link.emit(&out);
    }
}

fn cursor(view: &View, client: &Client, focus: PaneId) -> Option<Cursor> {
    if let Some(caret) = field::caret_in(&client.canvas.buffer, area_with_keyboard(client)) {
        return Some(Cursor { column: caret.x, row: caret.y, is_hidden: true, ..Cursor::default() });
    }
    let body = client.canvas.geometry.slot(focus)?.body;
    let in_pane = view.terminal(focus)?.cursor();
    let cursor = Cursor { column: body.x + in_pane.column, row: body.y + in_pane.row, ..in_pane };

    let overlay = &client.keyboard.overlay;
    let keyboard_is_elsewhere =
        client.dialog.is_some() || overlay.has_keyboard() || client.copy_modes.contains_key(&focus);
    let position = (cursor.column, cursor.row).into();
    let is_in_sight = body.contains(position) && !overlay.area().contains(position);
    (is_in_sight && !keyboard_is_elsewhere).then_some(cursor)
}

/// Where the overlay or a dialog is, if one has the keyboard.
fn area_with_keyboard(client: &Client) -> Rect {
    match &client.dialog {
        _ if client.keyboard.overlay.has_keyboard() => client.keyboard.overlay.area(),
        Some((dialog, _)) => dialog.area,
        None => Rect::default(),
    }
}

fn mouse_level(view: &View, focus: PaneId) -> MouseLevel {
    if !view.settings.config().ui.mouse {
        MouseLevel::Off
    } else if view.terminal(focus).is_some_and(Terminal::wants_motion) {
        MouseLevel::Motion
    } else {
        MouseLevel::Drag
    }
}

fn window_title(view: &View, client: &Client, focus: PaneId) -> String {
    let programs_own = view.panes.get(focus).map(|pane| pane.title.clone()).filter(|title| !title.is_empty());
    let name = programs_own
        .or_else(|| view.panes.name_of(focus))
        .or_else(|| view.hosts.sessions.get(focus).map(|session| session.info.name.clone()))
        .unwrap_or_else(|| if client.shows_only_inbox { "inbox" } else { chrome::BROWSER_NAME }.into());
    let alert = if view.inbox().blocking().next().is_some() { "(!) " } else { "" };
    format!("{alert}{name} · cube")
}
