//! Reads `layout.json` at the start, and writes it whenever the layout has changed.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;

use super::flags::SavedFlags;
use super::format::{FORMAT, Layout, SavedAgent, SavedSession, SavedTab};
use crate::agent::{self, Invocation};
use crate::broker::{Broker, Session};
use crate::config::write_atomically;
use crate::mux::{Tab, last_shown};
use crate::protocol::{Component, Launch, PaneId, SessionState};
use crate::server::hosts::host_of_workspace;
use crate::server::panes::{Panes, Restored, conversation_of};
use crate::server::problems::report;
use crate::server::shared::Shared;
use crate::server::timers::{Timer, Timers};
use crate::server::worker::Worker;
use crate::text::path::ExactPath;

const SAVE_AFTER: Duration = Duration::from_millis(50);
/// A shutdown may end the panes' programs before the server. It must not look as if the user had closed them.
const SHUTDOWN_TAKES: Duration = Duration::from_secs(2);

pub struct LayoutStore {
    shared: Arc<Shared>,
    file: PathBuf,
    flags: SavedFlags,
    /// What was read at the start. Nothing is saved over it until it has been taken.
    unrestored: Option<Layout>,
    written: Option<Layout>,
    spared_until: Option<Instant>,
    writer: Worker,
}

impl LayoutStore {
    /// A file that cannot be read is kept aside, and the user is told.
    pub fn open(shared: Arc<Shared>) -> Self {
        let file = shared.home.layout();
        let flags = SavedFlags::new(&shared.paths.data, &file);
        let unrestored = read(&file).unwrap_or_else(|error| {
            let ending = format!("unread-{}", Timestamp::now().as_second());
            let kept = file.with_added_extension(&ending);
            flags.keep_aside(&ending);
            _ = fs::rename(&file, &kept);
            shared.tell(format!("The saved layout could not be read ({error:#}). It is kept as {}", kept.display()));
            None
        });
        Self { shared, file, flags, unrestored, written: None, spared_until: None, writer: Worker::default() }
    }

    pub fn recent_folders(&self) -> Vec<PathBuf> {
        let saved = self.unrestored.iter().flat_map(|layout| &layout.recent_folders);
        saved.map(|folder| folder.0.clone()).collect()
    }

    pub fn has_unrestored(&self) -> bool {
        self.unrestored.is_some()
    }

    pub fn take_unrestored(&mut self) -> Option<Layout> {
        self.unrestored.take()
    }

    pub fn flags_of(&self, agent: &SavedAgent) -> Result<Vec<String>> {
        match &agent.flags_file {
            Some(name) => self.flags.read(name),
            None => Ok(agent.flags.clone()),
        }
    }

    pub fn save_soon(&self, timers: &mut Timers) {
        let soon = Instant::now() + SAVE_AFTER;
        timers.schedule_at(Timer::SaveLayout, self.spared_until.map_or(soon, |until| until.max(soon)));
    }

    /// Keeps the file as it is for a moment, in case the machine is shutting down.
    pub fn spare_for_now(&mut self, timers: &mut Timers) {
        self.spared_until = Some(Instant::now() + SHUTDOWN_TAKES);
        timers.postpone(Timer::SaveLayout, SHUTDOWN_TAKES);
    }

    pub fn is_spared(&self) -> bool {
        self.spared_until.is_some_and(|until| Instant::now() < until)
    }

    /// The next save then writes the file, even if nothing has changed.
    pub fn forget_what_was_written(&mut self) {
        self.written = None;
    }

    pub fn save(&mut self, panes: &Panes) {
        if self.unrestored.is_some() || !self.shared.home.owns_socket() {
            return;
        }
        let layout = self.shared.read_broker(|broker| capture(panes, broker));
        if self.written.as_ref() == Some(&layout) {
            return;
        }
        self.written = Some(layout.clone());
        let file = self.file.clone();
        let flags = self.flags.clone();
        let shared = self.shared.clone();
        self.writer.run(move || {
            let saved = write(layout, &file, &flags).context("the layout is not saved");
            shared.report(report(Component::Layout, saved));
        });
    }

    /// Waits until all that was saved is on the disk.
    pub fn finish(&self) {
        self.writer.finish();
    }
}

/// There is no limit on its size: whatever was written must come back.
fn read(file: &Path) -> Result<Option<Layout>> {
    let text = match fs::read(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        text => text?,
    };
    let layout: Layout = serde_json::from_slice(&text)?;
    ensure!(layout.format == FORMAT, "it is from a newer cube");
    Ok(Some(layout))
}

/// The flags go first and are cleared up last, so that a crash leaves no layout that names a missing file.
fn write(mut layout: Layout, file: &Path, flags: &SavedFlags) -> Result<()> {
    // One session's failure must not cost the others their place.
    let mut flags_written = Ok(());
    for agent in layout.sessions.values_mut().filter_map(|session| session.agent.as_mut()) {
        let words = std::mem::take(&mut agent.flags);
        if !words.is_empty() {
            let name = agent.flags_file.insert(flags.name(&agent.session_id));
            flags_written = flags_written.and(flags.write(name, &words));
        }
    }
    write_atomically(file, serde_json::to_vec_pretty(&layout)?)?;
    let agents = layout.sessions.values().filter_map(|session| session.agent.as_ref());
    let in_use: Vec<_> = agents.filter_map(|agent| agent.flags_file.as_deref()).collect();
    flags.keep_only(&in_use);
    flags_written
}

fn capture(panes: &Panes, broker: &Broker) -> Layout {
    // Another host's panes are that host's to bring back.
    let tabs: Vec<_> = panes.tabs().all().iter().filter(|tab| host_of_workspace(&tab.workspace).is_none()).collect();
    let saved_tab = |tab: &Tab| SavedTab {
        number: tab.number,
        workspace: Some(ExactPath(tab.workspace.clone())),
        is_shown_in_workspace: last_shown(panes.tabs().row(&tab.workspace)) == Some(tab),
        root: tab.root.clone(),
        focus: tab.focus,
        zoomed: tab.zoomed,
    };
    let ids = tabs.iter().flat_map(|tab| tab.root.panes());
    Layout {
        format: FORMAT,
        tabs: tabs.iter().copied().map(saved_tab).collect(),
        sessions: ids.filter_map(|id| Some((id, saved_session(id, panes, broker)?))).collect(),
        last_focus: panes.last_focus(),
        recent_folders: panes.recent_folders().iter().cloned().map(ExactPath).collect(),
    }
}

fn saved_session(id: PaneId, panes: &Panes, broker: &Broker) -> Option<SavedSession> {
    let info = broker.describe(id)?;
    let session = broker.directory().session(id)?;
    if let Some(Restored::Unresumed(stand_in, saved)) = &panes.get(id)?.restored
        && *stand_in == session.id
    {
        return Some(SavedSession { name: info.name, ..SavedSession::clone(saved) });
    }
    let is_conversation =
        |launch: &&Launch| matches!(agent::of(launch.agent).invocation(&launch.words), Invocation::Conversation { .. });
    Some(match session.launch.as_ref().filter(is_conversation) {
        Some(launch) => SavedSession {
            name: info.name,
            cwd: launch.cwd.clone(),
            agent: Some(saved_agent(session, launch, info.state)),
        },
        None => SavedSession { name: info.name, cwd: info.cwd, agent: None },
    })
}

fn saved_agent(session: &Session, launch: &Launch, state: SessionState) -> SavedAgent {
    SavedAgent {
        kind: launch.agent,
        program: launch.program.clone(),
        flags: agent::of(launch.agent).for_relaunch(&launch.words, None, None),
        flags_file: None,
        settings_folder: Some(ExactPath(launch.settings_folder.clone())),
        session_id: session.id.clone(),
        conversation: conversation_of(session),
        transcript: session.transcript.clone(),
        mode: session.mode,
        in_a_turn: (state.in_a_turn() && session.conversation.is_some()) || state == SessionState::CutShort,
    }
}
