//! The screens that this server draws for its guests. Each is a client that shows one pane, and nothing around it.

use anyhow::Result;
use terminput::Event;

use super::link::Link;
use super::{Client, ClientId, Clients, View, commands, dialogs, input};
use crate::protocol::{FromHost, PaneId, ScreenCommand, ScreenId, ScreenInput};
use crate::remote::channel::Sender;
use crate::server::Server;
use crate::server::guests::GuestId;
use crate::server::panes::Panes;
use crate::ui::actions::Command;

const AFTER_A_BREAK: &str = "The link broke, which closed what you had open. Press Esc to go on.";

pub fn on_screen_input(server: &mut Server, guest: GuestId, screen: ScreenId, input: ScreenInput) {
    let Some(guest) = server.guests.get_mut(guest) else { return };
    match input {
        ScreenInput::Open { pane, lost_dialog } => {
            let sender = guest.sender.clone();
            let Some(client) = open(&mut server.panes, &mut server.clients, &pane, sender, screen, lost_dialog) else {
                return;
            };
            guest.screens.insert(screen, client);
        }
        ScreenInput::Close => {
            if let Some(client) = guest.screens.remove(&screen) {
                server.clients.take(client);
                server.clients.redraw();
            }
        }
        input => {
            let Some(&client) = guest.screens.get(&screen) else { return };
            server.with_client(client, |view, client| {
                if let Err(error) = take_input(view, client, input) {
                    client.say_error(&error);
                }
            });
        }
    }
}

fn open(
    panes: &mut Panes,
    clients: &mut Clients,
    key: &str,
    sender: Sender<FromHost>,
    screen: ScreenId,
    lost_dialog: bool,
) -> Option<ClientId> {
    let pane = panes.id_named(key).ok()?;
    let size = panes.get(pane)?.terminal.size();
    let id = clients.next_id();
    let mut client = Client::new(id, Link::to_guest(sender, screen), size, panes.environment().clone());
    client.show_only(pane);
    if lost_dialog {
        client.hold_keys("Reconnected", AFTER_A_BREAK);
    }
    clients.add(client);
    clients.redraw();
    Some(id)
}

fn take_input(view: &mut View, client: &mut Client, input: ScreenInput) -> Result<()> {
    let Some(pane) = client.only_pane else { return Ok(()) };
    match input {
        ScreenInput::Open { .. } | ScreenInput::Close => {}
        ScreenInput::Shown(bytes) => client.link.confirm(bytes),
        ScreenInput::Resize(columns, rows) => input::resize(view, client, (columns, rows)),
        ScreenInput::Event(event @ (Event::FocusGained | Event::FocusLost)) => {
            client.is_focused = event == Event::FocusGained;
            view.clients.redraw();
        }
        ScreenInput::Event(event) => {
            input::note_use(view, client, &event);
            if client.dialog.is_some() {
                dialogs::handle(view, client, &event);
            } else {
                input::send_to_pane(view, client, pane, &event)?;
            }
        }
        ScreenInput::Command(command) => carry_out(view, client, command, pane)?,
    }
    Ok(())
}

fn carry_out(view: &mut View, client: &mut Client, command: ScreenCommand, pane: PaneId) -> Result<()> {
    client.dialog = None;
    let command = match command {
        ScreenCommand::CopyMode => Command::CopyMode,
        ScreenCommand::PageUp => Command::PageUp,
        ScreenCommand::Review => Command::Diff,
        ScreenCommand::Timeline => Command::Undo,
        ScreenCommand::Rename => Command::Rename,
        ScreenCommand::Close => Command::ClosePane,
    };
    commands::carry_out_in_pane(view, client, command, pane)?;
    // The guest's status line knows nothing of it.
    if let Some(copy_mode) = client.copy_modes.get(&pane).filter(|_| client.message.is_none()) {
        client.say(copy_mode.hints());
    }
    Ok(())
}
