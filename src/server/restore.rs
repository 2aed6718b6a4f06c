//! Brings the saved layout back after a reboot or a killed server, and resumes its conversations.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use super::opening::{DEFAULT_SIZE, shell};
use super::saved_layout::{SavedClaude, SavedSession};
use super::sessions::Launch;
use super::{Environment, Server};
use crate::agent::claude::arguments::Arguments;
use crate::agent::claude::launch::SETTINGS_VARIABLE;
use crate::mux::{Node, PaneId};
use crate::protocol::{NewPane, SessionState};
use crate::text::path::ExactPath;

impl Server {
    pub(super) fn restore(&mut self, environment: &Environment) {
        let Some(layout) = self.layouts.to_restore.take() else { return };
        let (mut renumbered, mut notes) = (BTreeMap::new(), Vec::new());
        for saved in &layout.tabs {
            let root = saved.root.map(&mut |old| {
                let restored = match layout.sessions.get(&old) {
                    Some(session) => self.restore_session(session, environment, &mut notes),
                    None => Ok(self.add_browser()),
                };
                let id = restored.inspect_err(|error| notes.push(format!("{error:#}"))).ok()?;
                renumbered.insert(old, id);
                Some(Node::Pane(id))
            });
            let Some(tab) = root.map(|root| self.tabs.open(root, saved.number)) else { continue };
            renumbered.get(&saved.focus).inspect(|&&focus| tab.focus_on(focus));
            tab.zoomed = saved.zoomed;
        }
        self.last_focus = layout.last_focus.and_then(|old| renumbered.get(&old).copied());
        if !layout.tabs.is_empty() {
            self.tell(format!("Restored {}. {}", crate::text::count(renumbered.len(), "pane"), notes.join(" ")));
        }
        self.layout_changed();
    }

    /// Claude Code is resumed. Any other pane comes back as a shell in its folder.
    fn restore_session(
        &mut self,
        saved: &SavedSession,
        environment: &Environment,
        notes: &mut Vec<String>,
    ) -> Result<PaneId> {
        let cwd = saved.cwd.ancestors().find(|folder| folder.is_dir()).context("no folder is left")?.to_owned();
        let identity = self.shared.directory.add(&saved.name, &cwd);
        let as_shell = NewPane {
            cwd: cwd.clone(),
            command: shell(environment),
            environment: environment.clone(),
            ..NewPane::default()
        };
        let (id, name) = (identity.id, &saved.name);
        let resumed = saved.claude.as_ref().map(|claude| {
            ensure!(cwd == saved.cwd, "its folder {} has gone", saved.cwd.display());
            let has_transcript = claude.transcript.as_ref().is_none_or(|transcript| transcript.exists());
            let conversation = claude.conversation.as_deref().filter(|_| has_transcript);
            let flags = Arguments::parse(&self.layouts.flags_of(claude)?).for_relaunch(conversation, claude.mode);
            self.shared.directory.update(id, |identity| identity.life.clone_from(&claude.life));
            let environment = self.with_settings_folder(environment, claude, &cwd);
            let command = [vec![claude.program.clone()], flags].concat();
            self.start(
                &identity,
                &NewPane { command, environment: environment.clone(), ..as_shell.clone() },
                DEFAULT_SIZE,
            )?;
            match conversation {
                Some(_) => _ = self.panes.entry(id).and_modify(|pane| pane.relaunch_with = Some(environment)),
                None => notes.push(format!("{name} starts afresh: it had no conversation to resume.")),
            }
            if let Some(session) = self.sessions.get_mut(&id).filter(|_| claude.in_a_turn) {
                (session.info.state, session.unseen_since) = (SessionState::CutShort, Some(Instant::now()));
            }
            Ok(())
        });
        if let Some(Ok(())) = resumed {
            return Ok(id);
        }
        self.start(&identity, &as_shell, DEFAULT_SIZE).inspect_err(|_| self.forget_session(id))?;
        if let Some((Err(error), claude)) = resumed.zip(saved.claude.as_ref()) {
            let how = claude
                .conversation
                .as_ref()
                .map(|id| format!(" `claude --resume {id}` brings it back."))
                .unwrap_or_default();
            self.panes.entry(id).and_modify(|pane| pane.note(&format!("Claude Code was not resumed: {error:#}.{how}")));
            self.sessions.entry(id).and_modify(|session| session.unresumed = Some(saved.clone()));
            notes.push(format!("{name} was not resumed; its pane says why."));
        }
        Ok(id)
    }

    /// Under the client's folder of settings a session would find other permissions, and not its conversation.
    fn with_settings_folder(&self, environment: &Environment, claude: &SavedClaude, cwd: &Path) -> Environment {
        let mut environment = environment.clone();
        let Some(ExactPath(saved)) = &claude.settings_folder else { return environment };
        if self.claude_settings_folder(&environment, cwd) != *saved {
            environment.retain(|(name, _)| name != SETTINGS_VARIABLE);
        }
        // The variable also moves `.claude.json`, so it must not be set to name the default folder.
        if self.claude_settings_folder(&environment, cwd) != *saved {
            environment.push((SETTINGS_VARIABLE.into(), saved.into()));
        }
        environment
    }

    /// Starts Claude Code again without `--resume`, if it could not find the conversation. Says whether it did.
    pub(super) fn start_afresh(&mut self, id: PaneId) -> bool {
        let attempt = |server: &mut Self| {
            let pane = server.panes.get_mut(&id)?;
            let (environment, size) = (pane.relaunch_with.take()?, pane.terminal.size());
            // After any other failure the conversation is still there, and stays saved for the next start.
            pane.terminal.text(false).contains("No conversation found").then_some(())?;
            let Launch { program, words, cwd, .. } = server.sessions.get(&id)?.launch.clone()?;
            let command = [vec![program], Arguments::parse(&words).for_relaunch(None, None)].concat();
            let identity = server.shared.directory.get(id)?;
            server.start(&identity, &NewPane { cwd, command, environment, ..NewPane::default() }, size).ok()?;
            server.tell(format!("{} starts afresh: its conversation could not be resumed.", identity.name));
            Some(())
        };
        attempt(self).is_some()
    }
}
