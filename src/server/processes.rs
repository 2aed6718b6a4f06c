//! What only a look at processes tells: which session a process belongs to, and whether it is an agent's.
//!
//! Any thread may ask. Processes are looked at outside the broker's lock.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::shared::Shared;
use crate::agent;
use crate::broker::{Gating, Location, Place, Queued, Session};
use crate::call::{AgentKind, SessionId};
use crate::platform::{process, random_key, tmux};
use crate::project::Project;
use crate::protocol::{HookEvent, HookKind, PaneId};

/// How long an agent may take to draw a dialog whose hook has come.
const DIALOG_SHOWS_AFTER: Duration = Duration::from_secs(1);

pub fn folder_name(folder: &Path) -> String {
    folder.file_name().map_or("root".into(), |name| name.to_string_lossy().into_owned())
}

/// A session with no agent yet, in this folder.
pub fn new_session(cwd: &Path) -> Session {
    let project = Project::of(cwd);
    Session::new(SessionId::random(), Location { cwd: cwd.to_owned(), branch: project.branch(), project })
}

/// An agent's process with the wrappers that started it, nearest first, short of any agent further up.
struct LaunchChain {
    processes: Vec<i32>,
    /// Another agent started it.
    is_nested: bool,
}

impl LaunchChain {
    fn of(pid: i32) -> Self {
        let mut processes = vec![pid];
        for ancestor in process::lineage(pid).skip(1) {
            if agent::is_agent(ancestor) {
                return Self { processes, is_nested: true };
            }
            processes.push(ancestor);
        }
        Self { processes, is_nested: false }
    }
}

/// Where an agent's process runs. One that is new gets a session: in its pane if it is that pane's own agent.
pub fn enter_agent(shared: &Shared, kind: AgentKind, pid: i32, cwd: &Path, gating: Gating) -> PaneId {
    let chain = LaunchChain::of(pid);
    let session = session_of_process(kind, pid, cwd, gating);
    let enclosing_pane = shared.read_broker(|broker| {
        let pane = broker.directory().with_program_among(&chain.processes)?;
        Some((pane.id, pane.session.process))
    });
    let free_pane = enclosing_pane.filter(|(_, occupant)| !chain.is_nested && !occupant.is_some_and(process::is_alive));
    let key = random_key();

    shared.update_broker(|broker, now| {
        if let Some(known) = broker.directory().with_agent(&chain.processes) {
            return known.id;
        }
        // Another agent may have taken the pane while its last one was being looked at.
        if let Some((pane, ended)) = free_pane
            && broker.directory().session(pane).is_some_and(|last| last.process.is_none() || last.process == ended)
        {
            broker.replace_session(pane, session, now);
            return pane;
        }
        broker.add(&folder_name(cwd), key, Place::Outside, session, now)
    })
}

fn session_of_process(kind: AgentKind, pid: i32, cwd: &Path, gating: Gating) -> Session {
    let agent = agent::of(kind);
    let moved_settings = process::variable(pid, agent.profile().settings_variable).filter(|folder| !folder.is_empty());
    let settings_folder = moved_settings.map(|folder| cwd.join(folder));
    let mut session = new_session(cwd);
    session.agent = Some(kind);
    session.process = Some(pid);
    session.gating = gating;
    session.habits = agent.profile().habits;
    session.started_with = agent.started_with(&process::arguments(pid), cwd, settings_folder).into();
    session
}

/// Where a hook that names no pane comes from. `None` if the same event also comes through a launch's own hooks.
pub fn pane_of_installed_hook(shared: &Shared, shim: Option<i32>, event: &HookEvent) -> Option<PaneId> {
    // Over HTTP anyone can claim a conversation, and must not get the grants of a session that the shim serves.
    let conversation = match shim {
        Some(_) => event.conversation.clone(),
        None => format!("HTTP {}", event.conversation),
    };
    let known = shared.read_broker(|broker| {
        let entry = broker.directory().with_conversation(&conversation)?;
        entry.session.launch.is_none().then_some(entry.id)
    });
    // A conversation that starts again may do so in another process.
    if known.is_some() && event.kind != HookKind::SessionStarted {
        return known;
    }
    let parent = shim.and_then(process::parent);
    let pane = match parent.zip(parent.and_then(agent::of_process)) {
        Some((pid, kind)) => enter_agent(shared, kind, pid, &event.cwd, Gating::Gated),
        None => enter_conversation(shared, &conversation, &event.cwd),
    };
    shared.update_broker(|broker, _| {
        if broker.directory().session(pane)?.launch.is_some() {
            return None;
        }
        broker.link_conversation(&conversation, pane);
        Some(pane)
    })
}

/// For an agent whose process is not known.
fn enter_conversation(shared: &Shared, conversation: &str, cwd: &Path) -> PaneId {
    let session = new_session(cwd);
    let key = random_key();
    shared.update_broker(|broker, now| {
        if let Some(known) = broker.directory().with_conversation(conversation) {
            return known.id;
        }
        let pane = broker.add(&folder_name(cwd), key, Place::Outside, session, now);
        broker.link_conversation(conversation, pane);
        pane
    })
}

/// Whether a process is a gated agent, was started by one, or cannot be shown not to be.
pub fn traces_to_agent(shared: &Shared, pid: i32) -> bool {
    let chain: Vec<_> = process::lineage(pid).collect();
    let (agents, pane_programs): (Vec<_>, Vec<_>) = shared.read_broker(|broker| {
        let agents = broker.directory().iter().filter_map(|entry| entry.session.process);
        let programs = broker.directory().iter().filter_map(|entry| entry.program());
        (agents.collect(), programs.collect())
    });
    // A process that detached from an agent outside cube goes to init, but still has that agent's variable.
    let is_marked = |pid| {
        let marks = agent::all().filter_map(|agent| process::variable(pid, agent.profile().process_variable?));
        marks.filter_map(|mark| mark.parse().ok()).any(|marker| agents.contains(&marker))
    };
    if chain.iter().any(|&pid| agents.contains(&pid) || is_marked(pid)) {
        return true;
    }
    let this_server = std::process::id() as i32;
    if let Some(top) = chain.last().filter(|&&top| process::parent(top) == Some(this_server)) {
        // What the server has adopted came from some pane, and nothing says whose.
        let is_adopted = !pane_programs.contains(top);
        if is_adopted || chain.iter().any(|&pid| agent::is_agent(pid)) {
            return true;
        }
    }
    // If the chain has changed meanwhile, a link of it ended while it was being read.
    !process::is_alive(pid) || process::lineage(pid).ne(chain)
}

/// Lists the agents that already run in tmux, as ungated until their hooks are heard.
pub fn discover_in_tmux(shared: &Shared) {
    for found in tmux::discover(agent::is_agent) {
        if let Some(kind) = agent::of_process(found.pid) {
            enter_agent(shared, kind, found.pid, &found.cwd, Gating::Ungated);
        }
    }
}

/// A "Yes" in a tmux pane raises no hook until its call has ended, so only the screen shows that the dialog has gone.
pub fn look_at_outside_dialogs(shared: &Arc<Shared>) {
    let now = shared.now().steady;
    let waiting: BTreeMap<_, _> = shared.read_broker(|broker| {
        let has_been_drawn = |queued: &&Queued| queued.request.dialog && now.since(queued.arrived) > DIALOG_SHOWS_AFTER;
        let in_outside_session = |queued: &Queued| {
            let entry = broker.directory().get(queued.requester.pane?).filter(|entry| entry.is_outside())?;
            Some((entry.id, (queued.request.id, entry.session.agent?, entry.session.process?)))
        };
        broker.queue().iter().filter(has_been_drawn).filter_map(in_outside_session).collect()
    });
    for (pane, (latest, kind, pid)) in waiting {
        shared.spawn(move |shared| {
            let Some(text) = tmux::locate(pid).and_then(|terminal| tmux::screen(&terminal).ok()) else { return };
            let screen = agent::of(kind).read_screen(&text);
            if screen.shows_input_box && !screen.shows_dialog {
                shared.update_broker(|broker, now| broker.outside_dialogs_closed(pane, latest, now));
            }
        });
    }
}

/// Forgets the sessions outside cube that have ended. Returns whether any are left.
pub fn sweep_outside(shared: &Shared) -> bool {
    let mut ended: Vec<(PaneId, i32)> = shared.read_broker(|broker| {
        let outside = broker.directory().iter().filter(|entry| entry.is_outside());
        outside.filter_map(|entry| Some((entry.id, entry.session.process?))).collect()
    });
    ended.retain(|(_, pid)| !process::is_alive(*pid));
    shared.update_broker(|broker, now| {
        for (pane, _) in ended {
            broker.remove(pane, now);
        }
        broker.forget_silent(now);
        broker.directory().iter().any(|entry| entry.is_outside())
    })
}
