//! What only a look at processes tells: a Claude Code that came or went without a hook, and a shell's folder.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::super::Server;
use super::super::chores::Chore;
use super::Session;
use crate::agent::claude::prompt;
use crate::mux::PaneId;
use crate::platform::{process, tmux};
use crate::project::Project;
use crate::protocol::ServerEvent;

pub const SWEEP_EVERY: Duration = Duration::from_secs(1);
/// A Claude Code with cube's hooks sends SessionStart well within this.
const SILENCE_MEANS_UNGATED: Duration = Duration::from_secs(5);
/// An outside session with no known process leaves after this long without a hook.
const FORGOTTEN_AFTER: Duration = Duration::from_secs(3600);

impl Server {
    /// The folder that a pane's foreground program is in.
    pub(in super::super) fn folder_of(&self, id: PaneId) -> Option<PathBuf> {
        let info = &self.sessions.get(&id)?.info;
        let pty = self.panes.get(&id).and_then(|pane| pane.pty.as_ref()).filter(|_| !info.claude);
        let live = pty.and_then(|pty| pty.foreground().and_then(process::folder).or_else(|| process::folder(pty.pid)));
        Some(live.filter(|folder| folder.is_dir()).unwrap_or_else(|| info.cwd.clone()))
    }

    /// Runs shortly after a pane has written something.
    pub(in super::super) fn inspect(&mut self, id: PaneId) {
        let before = self.describe(id);
        self.follow_foreground(id);
        let screen = || self.panes.get(&id).map(|pane| pane.terminal.text(false)).unwrap_or_default();
        if let Some(since) =
            self.sessions.get(&id).filter(|session| !session.info.ungated).and_then(|session| session.silent_since)
        {
            // No hook fires while Claude Code asks for trust.
            if prompt::shows_dialog(&screen()) {
                self.sessions.entry(id).and_modify(|session| session.silent_since = Some(Instant::now()));
            } else if since.elapsed() >= SILENCE_MEANS_UNGATED {
                self.sessions.entry(id).and_modify(|session| session.info.ungated = true);
            } else {
                self.chores.schedule_at(Chore::Inspect(id), since + SILENCE_MEANS_UNGATED);
            }
        }
        if let Some((session, pane)) = self.sessions.get_mut(&id).filter(|it| it.info.claude).zip(self.panes.get(&id)) {
            let screen = pane.terminal.text(false);
            session.info.mode = prompt::mode_shown(&screen).or(session.info.mode);
            session.has_shown_input_box |= prompt::shows_input_box(&screen);
        }
        self.flush_outbox(id);
        if self.describe(id) != before {
            self.layout_changed();
        }
    }

    fn follow_foreground(&mut self, id: PaneId) {
        let Some((pty, identity)) =
            self.panes.get(&id).and_then(|pane| pane.pty.as_ref()).zip(self.shared.directory.get(id))
        else {
            return;
        };
        if identity.agent.is_some_and(process::is_alive) || identity.is_own_pane() {
            return;
        }
        let foreground = pty.foreground().filter(|&pid| process::is_claude(pid));
        if let Some(ended) = self.describe(id).filter(|_| identity.agent.is_some()) {
            self.cancel_all_of(id, "Claude Code ended.");
            self.spare_layout_for_now();
            self.shared.directory.update(id, |identity| (identity.agent, identity.launched) = (None, false));
            self.sessions.insert(id, Session::new(&identity, &ended.cwd));
            ended.conversation.is_some().then(|| self.announce(ServerEvent::SessionEnded(ended)));
        }
        let (Some(cwd), Some(session)) = (self.folder_of(id), self.sessions.get_mut(&id)) else { return };
        if let Some(agent) = foreground {
            self.shared.directory.of_agent(agent, &cwd);
            (session.info.claude, session.silent_since) = (true, Some(Instant::now()));
        }
        (session.info.branch, session.info.cwd) = (Project::of(&cwd).branch(), cwd);
    }

    pub(in super::super) fn sweep_outside(&mut self) {
        let outside = || self.sessions.iter().filter(|(_, session)| session.info.outside);
        let has_ended = |id: PaneId, session: &Session| match session.info.pid {
            Some(pid) => !process::is_alive(pid),
            None => session.last_heard.elapsed() > FORGOTTEN_AFTER && self.queue.of_session(id).next().is_none(),
        };
        let ended: Vec<_> = outside().filter(|(id, session)| has_ended(**id, session)).map(|(id, _)| *id).collect();
        if outside().count() > ended.len() {
            self.chores.schedule(Chore::SweepOutside, SWEEP_EVERY);
        }
        ended.into_iter().for_each(|id| self.forget_session(id));
    }

    /// Lists the Claude Code sessions that already run in tmux, as ungated until their hooks are heard.
    pub(in super::super) fn discover_outside(&self) {
        self.in_background(
            |_| tmux::discover(),
            |server, found| {
                for tmux in found {
                    let identity = server.shared.directory.of_agent(tmux.pid, &tmux.cwd);
                    if let Some(session) =
                        server.session_of(&identity, &tmux.cwd).filter(|session| !session.info.claude)
                    {
                        (session.info.claude, session.info.ungated) = (true, true);
                    }
                }
            },
        );
    }
}
