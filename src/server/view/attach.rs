//! Takes a client in, and chooses the pane that it sees first.

use std::os::unix::net::UnixStream;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use nix::sys::socket::{setsockopt, sockopt};
use ratatui::layout::Rect;

use super::link::Link;
use super::{Client, View};
use crate::mux::last_shown;
use crate::project::Project;
use crate::protocol::{Attach, NewPane, PaneId, Target};
use crate::server::confine;
use crate::server::panes::{DEFAULT_SIZE, Panes, Placement, fit};
use crate::server::socket::reply;
use crate::server::timers::Timer;
use crate::ui::frame::Regions;

/// Small, so that a slow link is sent the newest frame rather than a backlog of old ones.
const SEND_BUFFER_BYTES: usize = 48 << 10;

pub fn attach(view: &mut View, stream: UnixStream, request: Attach) -> Result<()> {
    setsockopt(&stream, sockopt::SndBuf, &SEND_BUFFER_BYTES)?;
    let Attach { size, environment, target, .. } = request;
    let area = Regions::of(fit(size), view.settings.config().sidebar.show).panes;
    let pane = (!matches!(target, Target::Inbox)).then(|| find_or_open(view, target, area));
    let pane = match pane.transpose() {
        Ok(pane) => pane,
        Err(error) => return reply::<()>(&stream, Err(error)),
    };
    reply(&stream, Ok(()))?;
    stream.set_nonblocking(true)?;

    let stream = tokio::net::UnixStream::from_std(stream)?;
    let mut client = Client::new(view.clients.next_id(), Link::new(stream), size, environment);
    match pane {
        Some(pane) => view.show(&mut client, pane),
        None => client.shows_only_inbox = true,
    }
    view.clients.add(client);
    view.clients.redraw();
    view.shared.update_broker(|broker, now| {
        broker.note_input(now);
        broker.set_attached_clients(view.clients.len(), now);
    });
    view.shared.spawn(|shared| confine::mention_pack(shared));
    view.timers.schedule(Timer::RefreshHistory, Duration::ZERO);
    Ok(())
}

/// `cube` was run inside a pane, so whoever looks at that pane is taken to the target.
pub fn switch(view: &mut View, from_pane: &str, target: Target) -> Result<()> {
    let from = view.panes.id_named(from_pane)?;
    let viewer = view.clients.iter().filter(|client| client.shows(from)).max_by_key(|client| client.active_at);
    let unwatched_area = Rect::new(0, 0, DEFAULT_SIZE.0, DEFAULT_SIZE.1);
    let area = viewer.map_or(unwatched_area, |client| view.regions(client).panes);
    let viewer = viewer.map(|client| client.id);

    let pane = find_or_open(view, target, area)?;
    ensure!(pane != from, "this is already a pane of this project; `cube new` opens another");
    if let Some(mut client) = viewer.and_then(|id| view.clients.take(id)) {
        view.show(&mut client, pane);
        view.clients.put_back(client);
    }
    Ok(())
}

fn find_or_open(view: &mut View, target: Target, area: Rect) -> Result<PaneId> {
    let panes = &mut *view.panes;
    let placement = Placement::Tab(Some(area));
    match target {
        Target::Project(request) => match best_pane_of(panes, &Project::of(&request.cwd)) {
            Some(pane) => Ok(pane),
            None => panes.open_agent_or_shell(request, placement),
        },
        Target::New(request) if could_be_a_shell(&request) => panes.open_agent_or_shell(request, placement),
        Target::New(request) => panes.open(request, placement),
        Target::Remote(name) => view.hosts.sessions.named(&name).with_context(|| format!("{name} has ended already")),
        // What is typed into a pane must never answer a request.
        Target::Inbox => bail!("this is one of cube's panes, where the overlay is the inbox"),
    }
}

/// Whether it asks for nothing that a shell could not stand in for.
fn could_be_a_shell(request: &NewPane) -> bool {
    request.command.is_empty() && request.prompt.is_none() && request.worktree.is_none()
}

/// The pane that last had the focus in the project's workspace, or else one with an agent, or else any.
///
/// A project without a workspace may still have a session in another's.
fn best_pane_of(panes: &Panes, project: &Project) -> Option<PaneId> {
    let shown = last_shown(panes.tabs().row(&project.root)).filter(|tab| tab.shown > 0);
    let in_workspace = |pane: PaneId| panes.tabs().workspace_of(pane) == Some(&project.root);
    let candidates = panes
        .sessions()
        .into_iter()
        .filter(|(id, info)| !info.outside && (in_workspace(*id) || info.project == project.root));
    let best = candidates
        .min_by_key(|(id, info)| (shown.map(|tab| tab.focus) != Some(*id), !in_workspace(*id), !info.has_agent()));
    best.map(|(id, _)| id)
}
