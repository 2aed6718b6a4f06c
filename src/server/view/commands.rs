//! Does what the keys after the prefix ask for.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use terminput::{Event, KeyCode};

use super::input::send_to_pane;
use super::{Client, View, dialogs, new_session, review, tasks, undo};
use crate::broker::{Broker, Requester};
use crate::call::{Call, Origin};
use crate::mux::{Axis, Node};
use crate::project::Project;
use crate::protocol::{Message, NewPane, PaneId, Presence, SendAs, SessionState};
use crate::server::environment::shell;
use crate::server::panes;
use crate::server::socket::admission::{Progress, Via, admit};
use crate::ui::actions::Command;
use crate::ui::copy_mode::CopyMode;

const TRY_AGAIN: &str = "Your last turn was cut short. I am here now, so please try again.";

pub fn carry_out(view: &mut View, client: &mut Client, command: Command) -> Result<()> {
    if command != Command::Overlay {
        client.dialog = None;
    }
    let area = view.regions(client).panes;
    let tabs = view.panes.change_tabs();
    let tab = tabs.get_mut(client.tab).context("there is no tab")?;
    let focus = tab.focus;
    let geometry = tab.root.geometry(area);
    match command {
        Command::NextPane => tab.focus_on(tab.pane_after(1)),
        Command::LastPane => tab.focus_on(tab.previous_focus),
        Command::Focus(direction) => tab.focus_on(geometry.neighbour(focus, direction).unwrap_or(focus)),
        Command::Resize(direction, cells) => tab.root.nudge(area, focus, direction, cells),
        Command::Swap(step) => tab.swap_with(tab.pane_after(step)),
        Command::Zoom => tab.zoomed = !tab.zoomed && geometry.slots.len() > 1,
        Command::EvenOut => tab.root.even_out(),
        Command::MoveTab(step) => tabs.shift(client.tab, step),
        Command::BreakPane => {
            tabs.remove(focus);
            client.go_to(tabs.open(Node::Pane(focus), 0).id);
        }
        Command::NextTab => client.go_to(tabs.after(client.tab, 1).unwrap_or(client.tab)),
        Command::PreviousTab => client.go_to(tabs.after(client.tab, -1).unwrap_or(client.tab)),
        Command::LastTab => client.go_to(tabs.get(client.previous_tab).context("There is no last tab.")?.id),
        Command::Tab(number) => {
            let tab = tabs.numbered(number.into()).with_context(|| format!("There is no tab {number}."))?;
            client.go_to(tab.id);
        }
        Command::NewAgent => open_agent(view, client, None)?,
        Command::NewShell => open_shell(view, client, None)?,
        Command::SplitAgent(axis) => open_agent(view, client, Some(axis))?,
        Command::SplitShell(axis) => open_shell(view, client, Some(axis))?,
        Command::Audit => open_browser(view, client, None)?,
        Command::AuditSplit => open_browser(view, client, Some(Axis::Stacked))?,
        Command::NewSession => new_session::ask(view, client),
        Command::Picker => dialogs::pick_session(view, client),
        Command::Rename => dialogs::ask_for_name(view, client, focus)?,
        Command::ClosePane => dialogs::close_or_ask(view, client, vec![focus]),
        Command::CloseTab => dialogs::close_or_ask(view, client, geometry.slots.iter().map(|slot| slot.pane).collect()),
        Command::Help => dialogs::show_help(view, client),
        Command::Costs => dialogs::show_costs(view, client),
        Command::Diff => review::open(view, client, focus)?,
        Command::Undo => undo::open_timeline(view, client, focus)?,
        Command::CopyMode => enter_copy_mode(view, client, focus)?,
        Command::PageUp => {
            enter_copy_mode(view, client, focus)?;
            send_to_pane(view, client, focus, &Event::Key(KeyCode::PageUp.into()))?;
        }
        Command::Paste => {
            let copied = view.clients.copied().to_owned();
            ensure!(!copied.is_empty(), "Nothing has been copied yet.");
            send_to_pane(view, client, focus, &Event::Paste(copied))?;
        }
        Command::Overlay => {
            let has_entered = client.keyboard.overlay.enter(view.requests.cards());
            ensure!(has_entered, "No request is waiting.");
        }
        Command::LongestWaiting => {
            let pane = view.shared.read_broker(Broker::longest_waiting).context("No session is waiting for you.")?;
            view.show(client, pane);
        }
        Command::Retry => retry(view, client, focus)?,
        Command::Away => view.shared.update_broker(|broker, now| {
            let is_marked_away = broker.user().presence == Presence::Away;
            broker.set_presence(if is_marked_away { Presence::Auto } else { Presence::Away }, now);
        }),
        Command::Sidebar => client.sidebar = Some(!view.shows_sidebar(client)),
        Command::SampleRequest => raise_sample_request(view, client),
        Command::Detach => client.link.leave("detached; `cube` attaches again"),
    }
    Ok(())
}

fn pane_here(view: &View, client: &Client) -> NewPane {
    NewPane { cwd: view.current_folder(client), environment: client.environment.clone(), ..NewPane::default() }
}

fn open_agent(view: &mut View, client: &mut Client, split: Option<Axis>) -> Result<()> {
    let request = pane_here(view, client);
    let placement = view.placement(client, split);
    let pane = view.panes.open_agent_or_shell(request, placement)?;
    view.show(client, pane);
    Ok(())
}

fn open_shell(view: &mut View, client: &mut Client, split: Option<Axis>) -> Result<()> {
    let request = NewPane { command: shell(&client.environment), ..pane_here(view, client) };
    let placement = view.placement(client, split);
    let pane = view.panes.open(request, placement)?;
    view.show(client, pane);
    Ok(())
}

/// Unless a split is asked for, a browser that is already open will do.
fn open_browser(view: &mut View, client: &mut Client, split: Option<Axis>) -> Result<()> {
    let placement = view.placement(client, split);
    let pane = match view.panes.browsers_mut().first() {
        Some(open) if split.is_none() => open,
        _ => view.panes.open_browser(placement)?,
    };
    view.show(client, pane);
    Ok(())
}

fn enter_copy_mode(view: &View, client: &mut Client, focus: PaneId) -> Result<()> {
    let pane = view.panes.get(focus).context("The audit browser scrolls by itself.")?;
    client.copy_modes.insert(focus, CopyMode::new(&pane.terminal));
    if pane.terminal.alternate_screen() {
        client.say("This program keeps its own history: leave copy mode, and use the wheel or PageUp.");
    }
    Ok(())
}

/// Retries the focused session if it has stalled, or else the first that has.
fn retry(view: &View, client: &Client, focus: PaneId) -> Result<()> {
    let has_stalled = |state| matches!(state, SessionState::TimedOut | SessionState::CutShort | SessionState::Error);
    let stalled = view.panes.sessions().into_iter().filter(|(_, info)| info.has_agent && has_stalled(info.state));
    let (_, session) = stalled.min_by_key(|(id, _)| *id != focus).context("No session has timed out.")?;
    tasks::and_tell(view.shared, client, move |shared| {
        panes::send(shared, &session.key, Message { text: TRY_AGAIN.into(), send_as: SendAs::Prompt })?;
        Ok(format!("Asked {} to try again.", session.name))
    });
    Ok(())
}

fn raise_sample_request(view: &View, client: &Client) {
    let cwd = view.current_folder(client);
    tasks::and_tell(view.shared, client, |shared| {
        let requester = Requester::program("sample", Origin::Batch, Project::of(&cwd));
        let call = Arc::new(Call::shell("ls && touch ~/sample.txt", cwd));
        Ok(match admit(shared, requester, call, Via::Api)?.progress {
            Progress::Released(released) => {
                format!("Your settings decided the sample without asking: {}.", released.outcome().decision)
            }
            Progress::Waiting(..) => "This request is a sample: nothing runs, whatever you answer.".into(),
        })
    });
}
