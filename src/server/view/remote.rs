//! Does what a key asks for, where that is about another host's pane or request.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail};

use super::dialogs::Purpose;
use super::{Client, View, tasks};
use crate::call::{Answer, RequestId};
use crate::mux::Axis;
use crate::protocol::{Ask, NewPane, Opening, PaneId, Program, RequestAsk, ScreenCommand, ScreenInput};
use crate::server::hosts::{host_of_workspace, routing};
use crate::server::shared::Shared;
use crate::ui::actions::Command;
use crate::ui::dialog::Dialog;

/// Says whether the command was one for another host. Those that only arrange panes are not.
pub fn carry_out(view: &mut View, client: &mut Client, command: Command, focus: PaneId) -> Result<bool> {
    let workspace = view.panes.tabs().workspace_of(focus).map(Path::to_owned).unwrap_or_default();
    let Some((host, project)) = host_of_workspace(&workspace) else { return Ok(false) };
    let session = view.hosts.sessions.get(focus);
    let here = |program| {
        let cwd = session.map_or(project, |session| &session.info.cwd).to_owned();
        Ask::Open(Opening { pane: NewPane { cwd, ..NewPane::default() }, program, ..Opening::default() })
    };
    let (ask, split) = match (command, session) {
        (Command::NewAgent, _) => (here(Program::AgentOrShell), None),
        (Command::NewShell, _) => (here(Program::Shell), None),
        (Command::SplitAgent(axis), _) => (here(Program::AgentOrShell), Some(axis)),
        (Command::SplitShell(axis), _) => (here(Program::Shell), Some(axis)),
        (Command::Fork, Some(session)) => (Ask::Fork { pane: session.own_key.clone() }, None),
        (Command::Audit | Command::AuditSplit, _) => {
            client.say(&format!("This is this machine's history. `cube audit --host {host}` prints {host}'s."));
            return Ok(false);
        }
        (Command::Run(_), _) => bail!("Your own commands run on this machine, so they do not work in {host}'s panes."),
        (_, Some(_)) if let Some(command) = for_screen(command) => {
            return view.hosts.send_to_screen(focus, ScreenInput::Command(command)).map(|()| true);
        }
        _ => return Ok(false),
    };
    open(view, client, host, ask, split, |_, client, error| client.say_error(&error));
    Ok(true)
}

fn for_screen(command: Command) -> Option<ScreenCommand> {
    Some(match command {
        Command::CopyMode => ScreenCommand::CopyMode,
        Command::PageUp => ScreenCommand::PageUp,
        Command::Diff => ScreenCommand::Review,
        Command::Undo => ScreenCommand::Timeline,
        Command::Rename => ScreenCommand::Rename,
        Command::ClosePane => ScreenCommand::Close,
        _ => return None,
    })
}

/// A dialog takes the keys until the pane is there, so that none meant for it reaches the last one.
pub fn open(
    view: &View,
    client: &mut Client,
    host: &str,
    ask: Ask,
    split: Option<Axis>,
    on_failure: impl FnOnce(&View, &mut Client, anyhow::Error) + Send + 'static,
) {
    let ticket = Arc::new(());
    client.dialog = Some((Dialog::waiting(format!("Opening on {host}"), "Asking…"), Purpose::Waiting(ticket.clone())));
    let (id, host, placement) = (client.id, host.to_owned(), view.placement(client, split));
    let ask = move |shared: &Arc<Shared>| routing::ask_host(shared, &host, ask);
    view.shared.in_background(ask, move |server, opened| {
        server.with_client(id, |view, client| {
            let still_waits = client.take_dialog_waiting_for(&ticket);
            let pane = opened.and_then(|name| {
                view.hosts.sessions.named(name.as_str().unwrap_or_default()).context("Its program has ended already.")
            });
            match pane {
                Ok(pane) if still_waits => {
                    view.panes.move_remote(pane, placement);
                    view.show(client, pane);
                }
                Ok(_) => {}
                Err(error) if still_waits => on_failure(view, client, error),
                Err(error) => client.say_error(&error),
            }
        });
    });
}

/// The card goes at once, so that the next key does not meet it. It comes back if the request still waits.
pub fn answer(view: &mut View, client: &Client, id: RequestId, answer: Answer) {
    view.requests.take_down(id);
    let client = client.id;
    let send = move |shared: &Arc<Shared>| routing::ask_about::<()>(shared, id, RequestAsk::Answer(answer));
    view.shared.in_background(send, move |server, answered| {
        if let Err(error) = answered {
            server.hosts.show_again(id, &mut server.requests);
            server.with_client(client, |_, client| client.say_error(&error));
        }
        server.clients.redraw();
    });
}

/// Asks a pane's host for something about that pane, and says nothing unless it fails. A local pane has no host to ask.
pub fn ask_quietly(view: &View, client: &Client, pane: PaneId, ask: impl FnOnce(String) -> Ask) {
    let Some((connection, key)) = view.hosts.route_to(pane) else { return };
    let ask = ask(key);
    tasks::and_tell_of_failure(view.shared, client, move |_| connection.ask(ask));
}
