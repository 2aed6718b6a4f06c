//! Does what the keys after the prefix ask for.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;
use terminput::{Event, KeyCode};

use super::input::send_to_pane;
use super::{Client, View, dialogs, new_session, own_commands, pickers, remote, review, tasks, undo};
use crate::broker::Requester;
use crate::call::{Call, Origin};
use crate::mux::{Axis, Node};
use crate::project::Project;
use crate::protocol::{NewPane, PaneId, Presence, SendAs, SessionInfo, SessionState};
use crate::server::api::LocalApi;
use crate::server::environment::shell;
use crate::server::hosts::EveryHostApi;
use crate::server::socket::admission::{Progress, Via, admit};
use crate::services::api::ServerApi;
use crate::ui::actions::Command;
use crate::ui::copy_mode::CopyMode;

const FEWEST_COLUMNS_TO_FORK_BESIDE: u16 = 120;
const TRY_AGAIN: &str = "Your last turn was cut short. I am here now, so please try again.";

pub fn carry_out(view: &mut View, client: &mut Client, command: Command) -> Result<()> {
    if command != Command::Overlay {
        client.dialog = None;
    }
    ensure!(!client.shows_only_inbox, "The inbox has no panes.");
    if let Some(popup) = client.popup {
        return carry_out_in_pane(view, client, command, popup);
    }
    if let Some(focus) = view.focus(client)
        && remote::carry_out(view, client, command, focus)?
    {
        view.clients.redraw();
        return Ok(());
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
            client.go_to(tabs.open(&client.workspace, Node::Pane(focus), 0).id);
        }
        Command::NextTab => client.go_to(tabs.after(client.tab, 1).unwrap_or(client.tab)),
        Command::PreviousTab => client.go_to(tabs.after(client.tab, -1).unwrap_or(client.tab)),
        Command::TurnWorkspace(step) => client.go_to(tabs.in_workspace_after(client.tab, step).unwrap_or(client.tab)),
        Command::LastTab => client.go_to(tabs.get(client.previous_tab).context("There is no last tab.")?.id),
        Command::Tab(number) => {
            let tab = tabs
                .numbered(&client.workspace, number.into())
                .with_context(|| format!("There is no tab {number}."))?;
            client.go_to(tab.id);
        }
        Command::NewAgent => open_agent(view, client, None)?,
        Command::NewShell => open_shell(view, client, None)?,
        Command::SplitAgent(axis) => open_agent(view, client, Some(axis))?,
        Command::SplitShell(axis) => open_shell(view, client, Some(axis))?,
        Command::Audit => open_browser(view, client, None)?,
        Command::AuditSplit => open_browser(view, client, Some(Axis::Stacked))?,
        Command::NewSession => new_session::ask(view, client),
        Command::Picker => pickers::pick_session(view, client),
        Command::Workspaces => pickers::pick_workspace(view, client),
        Command::Fork => fork(view, client, focus)?,
        Command::Run(index) => own_commands::run(view, client, index)?,
        Command::CloseTab => dialogs::close_or_ask(view, client, geometry.slots.iter().map(|slot| slot.pane).collect()),
        Command::Costs => dialogs::show_costs(view, client),
        Command::LongestWaiting => {
            let pane = view.longest_waiting().context("No session is waiting for you.")?;
            view.show(client, pane);
        }
        Command::Retry => {
            ensure!(
                !view.describe(focus).is_some_and(|session| is_limited(&session)),
                "This session is at its usage limit."
            );
            let first = stalled(view)?.into_iter().min_by_key(|(id, _)| *id != focus);
            retry(view, client, first.into_iter().collect());
        }
        Command::RetryAll => retry(view, client, stalled(view)?),
        Command::Away => view.shared.update_broker(|broker, now| {
            let is_marked_away = broker.user().presence == Presence::Away;
            broker.set_presence(if is_marked_away { Presence::Auto } else { Presence::Away }, now);
        }),
        Command::Sidebar => client.sidebar = Some(!view.shows_sidebar(client)),
        Command::SampleRequest => raise_sample_request(view, client),
        _ => carry_out_in_pane(view, client, command, focus)?,
    }
    Ok(())
}

/// The commands that need no tab, and so work in a popup or on a guest's screen too.
pub(super) fn carry_out_in_pane(view: &mut View, client: &mut Client, command: Command, focus: PaneId) -> Result<()> {
    match command {
        Command::ClosePane => dialogs::close_or_ask(view, client, vec![focus]),
        Command::Rename if client.popup.is_none() => dialogs::ask_for_name(view, client, focus)?,
        Command::Diff if client.popup.is_none() => review::open(view, client, focus)?,
        Command::Undo if client.popup.is_none() => undo::open_timeline(view, client, focus)?,
        Command::Help => dialogs::show_help(view, client),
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
            let has_entered = client.keyboard.overlay.enter(view.inbox());
            ensure!(has_entered, "Nothing is waiting.");
        }
        Command::Detach => client.link.leave("detached; `cube` attaches again"),
        _ => bail!("The popup must end first; {} closes it.", view.settings.keymap().chord(Command::ClosePane)),
    }
    view.clients.redraw();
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
    client.copy_modes.entry(focus).or_insert_with(|| CopyMode::new(&pane.terminal));
    if pane.terminal.alternate_screen() {
        client.say("This program keeps its own history: leave copy mode, and use the wheel or PageUp.");
    }
    Ok(())
}

/// Opens a copy of the conversation beside it, or in a tab if the two would be narrow.
fn fork(view: &mut View, client: &mut Client, focus: PaneId) -> Result<()> {
    let is_wide =
        client.canvas.geometry.slot(focus).is_some_and(|slot| slot.body.width >= FEWEST_COLUMNS_TO_FORK_BESIDE);
    let placement = view.placement(client, is_wide.then_some(Axis::SideBySide));
    let pane = view.panes.fork(focus, client.environment.clone(), placement)?;
    view.show(client, pane);
    Ok(())
}

/// The sessions that timed out, failed or were cut short. One that has met a usage limit would only meet it again.
fn stalled(view: &View) -> Result<Vec<(PaneId, SessionInfo)>> {
    let has_stalled = |session: &SessionInfo| {
        let has_stopped =
            matches!(session.state, SessionState::TimedOut | SessionState::CutShort | SessionState::Error);
        has_stopped && session.has_agent() && !is_limited(session)
    };
    let stalled: Vec<_> = view.sessions().into_iter().filter(|(_, session)| has_stalled(session)).collect();
    ensure!(!stalled.is_empty(), "No session has timed out.");
    Ok(stalled)
}

fn is_limited(session: &SessionInfo) -> bool {
    session.limited_until.is_some_and(|reset| reset > Timestamp::now())
}

fn retry(view: &View, client: &Client, sessions: Vec<(PaneId, SessionInfo)>) {
    tasks::and_tell(view.shared, client, move |shared| {
        let (mut asked, mut failures) = (Vec::new(), String::new());
        for (_, session) in sessions {
            match EveryHostApi(LocalApi(shared.clone())).send(&session.key, TRY_AGAIN, SendAs::Prompt) {
                Ok(()) => asked.push(session.name),
                Err(error) => failures += &format!(" {} was not asked: {error:#}.", session.name),
            }
        }
        ensure!(!asked.is_empty(), failures);
        Ok(format!("Asked {} to try again.{failures}", asked.join(", ")))
    });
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
