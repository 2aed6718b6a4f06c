//! Brings a saved layout back, and resumes its conversations.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::LayoutStore;
use super::format::{Layout, SavedAgent, SavedSession};
use crate::agent;
use crate::mux::Node;
use crate::protocol::{NewPane, PaneId};
use crate::server::environment::{Environment, shell};
use crate::server::panes::{DEFAULT_SIZE, Panes, Restored, launch, project_of};
use crate::server::processes::new_session;
use crate::server::shared::Shared;
use crate::text::count;
use crate::text::path::ExactPath;

pub fn restore(shared: &Shared, store: &LayoutStore, layout: &Layout, panes: &mut Panes) {
    let mut restorer = Restorer { shared, store, panes, notes: Vec::new() };
    let mut new_ids = BTreeMap::new();
    for saved in &layout.tabs {
        let root = saved.root.map(&mut |old_id| {
            let id = restorer.restore_pane(layout.sessions.get(&old_id))?;
            new_ids.insert(old_id, id);
            Some(Node::Pane(id))
        });
        let Some(root) = root else { continue };
        let workspace = saved.workspace.clone().map(|folder| folder.0).unwrap_or_default();
        let tab = restorer.panes.change_tabs().open(&workspace, root, saved.number);
        tab.shown = saved.is_shown_in_workspace.into();
        if let Some(focus) = new_ids.get(&saved.focus) {
            tab.focus_on(*focus);
        }
        tab.zoomed = saved.zoomed;
    }
    restorer.panes.change_tabs().fill_in_workspaces(|root| project_of(shared, root));
    restorer.panes.set_last_focus(layout.last_focus.and_then(|old_id| new_ids.get(&old_id).copied()));
    if !layout.tabs.is_empty() {
        shared.tell(format!("Restored {}. {}", count(new_ids.len(), "pane"), restorer.notes.join(" ")));
    }
}

struct Restorer<'a> {
    shared: &'a Shared,
    store: &'a LayoutStore,
    panes: &'a mut Panes,
    /// What the user is told did not come back as it was.
    notes: Vec<String>,
}

impl Restorer<'_> {
    /// A pane with no saved session is an audit browser.
    fn restore_pane(&mut self, saved: Option<&SavedSession>) -> Option<PaneId> {
        let Some(saved) = saved else { return Some(self.panes.add_browser()) };
        match self.restore_session(saved) {
            Ok(id) => Some(id),
            Err(error) => {
                self.notes.push(format!("{error:#}"));
                None
            }
        }
    }

    /// An agent is resumed. Any other pane comes back as a shell in its folder.
    fn restore_session(&mut self, saved: &SavedSession) -> Result<PaneId> {
        let cwd = saved.cwd.ancestors().find(|folder| folder.is_dir()).context("no folder is left")?;
        let Some(saved_agent) = &saved.agent else { return self.open_shell(&saved.name, cwd) };
        let error = match self.resume(saved, saved_agent) {
            Ok(id) => return Ok(id),
            Err(error) => error,
        };

        let id = self.open_shell(&saved.name, cwd)?;
        let agent = agent::of(saved_agent.kind);
        let way_back = launch::resume_hint(agent, saved_agent.conversation.as_deref());
        self.panes.note(id, &format!("{} was not resumed: {error:#}.{way_back}", agent.profile().kind));
        let stand_in = self.shared.read_broker(|broker| Some(broker.directory().session(id)?.id.clone()));
        if let (Some(pane), Some(stand_in)) = (self.panes.get_mut(id), stand_in) {
            pane.restored = Some(Restored::Unresumed(stand_in, Box::new(saved.clone())));
        }
        self.notes.push(format!("{} was not resumed; its pane says why.", saved.name));
        Ok(id)
    }

    fn open_shell(&mut self, name: &str, cwd: &Path) -> Result<PaneId> {
        let environment = self.panes.environment().clone();
        let request = NewPane { cwd: cwd.to_owned(), command: shell(&environment), environment, ..NewPane::default() };
        let id = self.panes.register(name, new_session(cwd));
        self.start(id, &request)?;
        Ok(id)
    }

    fn resume(&mut self, saved: &SavedSession, saved_agent: &SavedAgent) -> Result<PaneId> {
        ensure!(saved.cwd.is_dir(), "its folder {} has gone", saved.cwd.display());
        let has_transcript = saved_agent.transcript.as_ref().is_none_or(|transcript| transcript.exists());
        let conversation = saved_agent.conversation.as_deref().filter(|_| has_transcript);
        let flags = self.store.flags_of(saved_agent)?;
        let arguments = agent::of(saved_agent.kind).for_relaunch(&flags, conversation, saved_agent.mode);
        let request = NewPane {
            cwd: saved.cwd.clone(),
            command: [vec![saved_agent.program.clone()], arguments].concat(),
            environment: self.environment_for(saved_agent, &saved.cwd),
            ..NewPane::default()
        };
        // It is the same run, so it keeps its grants and its costs.
        let mut session = new_session(&saved.cwd);
        session.id = saved_agent.session_id.clone();
        let id = self.panes.register(&saved.name, session);
        self.start(id, &request)?;

        if conversation.is_none() {
            self.notes.push(format!("{} starts afresh: it had no conversation to resume.", saved.name));
        } else if let Some(pane) = self.panes.get_mut(id) {
            pane.restored = Some(Restored::Resuming(request.environment));
        }
        if saved_agent.in_a_turn {
            self.shared.update_broker(|broker, now| broker.mark_cut_short(id, now));
        }
        Ok(id)
    }

    fn start(&mut self, id: PaneId, request: &NewPane) -> Result<()> {
        let started = self.panes.start(id, request, DEFAULT_SIZE);
        if started.is_err() {
            self.panes.remove(id);
        }
        started
    }

    fn environment_for(&self, saved_agent: &SavedAgent, cwd: &Path) -> Environment {
        let mut environment = self.panes.environment().clone();
        if let Some(ExactPath(folder)) = &saved_agent.settings_folder {
            launch::point_at_settings(self.shared, agent::of(saved_agent.kind), &mut environment, folder, cwd);
        }
        environment
    }
}
