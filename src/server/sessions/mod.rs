//! What is known of each session, and how its hooks change that.

mod calls;
mod processes;
mod sent_text;

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};

use self::calls::OpenCall;
use self::sent_text::SentText;
use super::Server;
use super::chores::Chore;
use super::directory::Identity;
use crate::agent::claude::arguments::Arguments;
use crate::agent::claude::hook::{HookEvent, Payload};
use crate::agent::claude::launch::{Hooks, Prepared};
use crate::agent::claude::status_line::last_cost_state;
use crate::mux::{Activity, PaneId};
use crate::protocol::{ServerEvent, SessionInfo, SessionState, TurnEnd};

/// How Claude Code was started, without what cube added.
#[derive(Debug, Clone, PartialEq)]
pub struct Launch {
    pub program: String,
    pub words: Vec<String>,
    pub cwd: PathBuf,
    /// Where it finds the user's settings and conversations.
    pub settings_folder: PathBuf,
}

pub struct Session {
    /// Its `state` leaves out waiting requests and text; [`Server::describe`] adds them.
    pub info: SessionInfo,
    pub launch: Option<Launch>,
    /// A conversation that could not be resumed here. It stays saved until another Claude Code starts in the pane.
    pub unresumed: Option<super::saved_layout::SavedSession>,
    /// When its Claude Code was first seen, until a hook is heard from it.
    pub silent_since: Option<Instant>,
    /// Since when it has had news that nobody has looked at.
    pub unseen_since: Option<Instant>,
    /// One of Claude Code's own dialogs is on its screen.
    pub in_dialog: bool,
    /// Text that waits for its prompt to be free, and whether that must be taken as nothing but a prompt.
    pub outbox: Vec<(String, bool)>,
    /// Once it has, a screen without its input box is one that would take text for something else.
    pub has_shown_input_box: bool,
    /// When cube last typed such a text.
    pub typed_at: Option<Instant>,
    pub sent_text: SentText,
    last_heard: Instant,
    /// Newest first.
    calls: VecDeque<OpenCall>,
    /// Dialogs that have just left its screen.
    closed_dialogs: Vec<crate::call::RequestId>,
}

impl Session {
    pub fn new(identity: &Identity, cwd: &Path) -> Self {
        let info = SessionInfo {
            name: identity.name.clone(),
            key: identity.key.clone(),
            cwd: cwd.to_owned(),
            project: identity.project.root.clone(),
            outside: identity.pane_process.is_none(),
            pid: identity.pane_process.or(identity.agent),
            branch: identity.project.branch(),
            ..SessionInfo::default()
        };
        let (outbox, calls, closed_dialogs) = Default::default();
        Self {
            info,
            launch: None,
            unresumed: None,
            silent_since: None,
            unseen_since: None,
            in_dialog: false,
            outbox,
            has_shown_input_box: false,
            typed_at: None,
            sent_text: SentText::default(),
            last_heard: Instant::now(),
            calls,
            closed_dialogs,
        }
    }
}

impl Server {
    pub(super) fn describe(&self, id: PaneId) -> Option<SessionInfo> {
        let session = self.sessions.get(&id)?;
        let asks = self.queue.of_session(id).next().is_some();
        let has_text_to_take = !session.outbox.is_empty() || session.sent_text.is_unheard();
        let state = match session.info.state {
            _ if asks => SessionState::NeedsYou,
            state if has_text_to_take && !state.in_a_turn() => SessionState::Working,
            state => state,
        };
        Some(SessionInfo { state, ..session.info.clone() })
    }

    /// Those in panes in the order of their tabs, then those outside.
    pub(super) fn describe_all(&self) -> Vec<(PaneId, SessionInfo)> {
        let outside = self.sessions.iter().filter(|(_, session)| session.info.outside).map(|(id, _)| *id);
        let ids = self.tabs.all().iter().flat_map(|tab| tab.root.panes()).chain(outside);
        ids.filter_map(|id| Some((id, self.describe(id)?))).collect()
    }

    /// A resumed session has its conversation even before it has started.
    pub(super) fn conversation_of(&self, id: PaneId) -> Option<String> {
        let Session { info, launch, .. } = self.sessions.get(&id)?;
        let resumed = || Arguments::parse(&launch.as_ref()?.words).value("--resume").map(str::to_owned);
        info.conversation.clone().or_else(resumed)
    }

    pub(super) fn session_named(&self, name: &str) -> Result<PaneId> {
        let found = self.sessions.iter().find(|(_, session)| session.info.name == name || session.info.key == name);
        found.map(|(id, _)| *id).ok_or_else(|| {
            let names: Vec<_> = self.sessions.values().map(|session| session.info.name.as_str()).collect();
            anyhow!(
                "there is no session `{name}`; there {}",
                if names.is_empty() { "are none".into() } else { format!("is {}", names.join(", ")) }
            )
        })
    }

    /// The session of an identity, made now if it is an outside one that is new. `None` if it has ended meanwhile.
    fn session_of(&mut self, identity: &Identity, cwd: &Path) -> Option<&mut Session> {
        if !self.sessions.contains_key(&identity.id) {
            self.sessions.insert(identity.id, Session::new(&self.shared.directory.get(identity.id)?, cwd));
            self.chores.schedule(Chore::SweepOutside, processes::SWEEP_EVERY);
            self.changed = true;
        }
        self.sessions.get_mut(&identity.id)
    }

    /// `command` is what really runs, with all that cube added.
    pub(super) fn launched(&mut self, identity: &Identity, launch: Launch, command: &Prepared) {
        let Some(session) = self.session_of(identity, &launch.cwd) else { return };
        *session = Session::new(identity, &launch.cwd);
        let arguments = Arguments::parse(&command.words[1..]);
        let is_disabled = command.hooks == Hooks::DisabledByUser;
        session.info.claude = true;
        session.info.ungated = arguments.drops_hooks() || is_disabled;
        session.info.mode = arguments.mode();
        session.launch = Some(launch);
        session.silent_since = Some(Instant::now());
        if is_disabled {
            self.tell(format!("{} is ungated: your `disableAllHooks` switches cube's hooks off too.", identity.name));
        }
        self.chores.schedule(Chore::Inspect(identity.id), Duration::from_secs(1));
        self.layout_changed();
    }

    /// `branch` is read by the hook's thread, for the events that may follow a change of it.
    pub(super) fn heard(&mut self, identity: &Identity, payload: Payload, branch: Option<Option<String>>) {
        let (id, event) = (identity.id, payload.hook_event_name);
        let Some(session) = self.session_of(identity, &payload.cwd) else { return };
        let before = session.info.clone();
        let info = &mut session.info;
        (session.silent_since, session.last_heard) = (None, Instant::now());
        // A last event may arrive after its process has been seen to end.
        (info.claude, info.ungated) = (info.claude || event != HookEvent::SessionEnd, false);
        if payload.agent_id.is_none() && event != HookEvent::SessionEnd {
            info.mode = payload.mode().or(info.mode);
            (info.conversation, info.transcript) = (Some(payload.session_id.clone()), payload.transcript_path.clone());
            info.cwd.clone_from(&payload.cwd);
        }
        if let Some(branch) = branch {
            (info.project, info.branch) = (identity.project.root.clone(), branch);
        }
        if let Some(launch) = session.launch.as_mut().filter(|_| before.conversation.is_none()) {
            // With `--worktree` the conversation lives in another folder than the launch.
            launch.cwd.clone_from(&payload.cwd);
        }
        if *info != before {
            self.layout_changed();
        }
        if let Some(info) =
            self.describe(id).filter(|_| before.conversation.is_none() && event != HookEvent::SessionEnd)
        {
            self.panes.entry(id).and_modify(|pane| pane.relaunch_with = None);
            self.announce(ServerEvent::SessionStarted(info));
        }
        self.follow_event(identity, payload);
    }

    fn follow_event(&mut self, identity: &Identity, payload: Payload) {
        let (id, last_message) = (identity.id, payload.last_assistant_message.unwrap_or_default());
        let Some(sent_text) = self.sessions.get_mut(&id).map(|session| &mut session.sent_text) else { return };
        match payload.hook_event_name {
            HookEvent::UserPromptSubmit => {
                // The news that a subagent has ended must not hide that its request timed out.
                let is_news = payload.prompt.starts_with("<task-notification>");
                if !is_news {
                    sent_text.prompted();
                }
                self.note_activity(id, if is_news { Activity::Working } else { Activity::Prompted });
                self.describe(id).into_iter().for_each(|session| {
                    self.announce(ServerEvent::Prompted { session, prompt: payload.prompt.clone() })
                });
            }
            HookEvent::PreToolUse => self.note_activity(id, Activity::Working),
            HookEvent::PermissionRequest | HookEvent::Other => {}
            event @ (HookEvent::PostToolUse | HookEvent::PostToolUseFailure) => {
                self.call_ran(id, payload.tool_use_id.as_deref(), event == HookEvent::PostToolUse);
            }
            HookEvent::PostToolBatch => {
                if payload.agent_id.is_none() {
                    sent_text.batch_ended();
                }
                for call in &payload.tool_calls {
                    self.call_is_over(id, call);
                }
            }
            HookEvent::Stop => {
                let background_tasks = payload.background_tasks.len();
                let goes_on = sent_text.turn_ended() || background_tasks > 0;
                self.note_activity(id, if goes_on { Activity::Working } else { Activity::Finished });
                self.end_turn(id, TurnEnd::Stopped { last_message, background_tasks });
            }
            HookEvent::StopFailure => {
                sent_text.turn_broke_off();
                self.note_activity(id, Activity::Failed);
                self.end_turn(id, TurnEnd::Failed { error: payload.error.unwrap_or_default(), last_message });
            }
            HookEvent::Interrupt => {
                sent_text.turn_broke_off();
                if payload.reason.as_deref() == Some("permission_denied") && payload.source.as_deref() == Some("user") {
                    self.dialog_refused(id);
                }
                self.note_activity(id, Activity::Interrupted);
                self.end_turn(id, TurnEnd::Interrupted);
            }
            HookEvent::SessionStart => self.chores.schedule(Chore::Inspect(id), Duration::from_millis(400)),
            HookEvent::SessionEnd => {
                payload
                    .transcript_path
                    .into_iter()
                    .for_each(|transcript| self.count_last_cost(identity.clone(), transcript));
                if identity.pane_process.is_none()
                    && (identity.agent.is_none() || payload.reason.as_deref() != Some("clear"))
                {
                    self.forget_session(id);
                }
            }
        }
    }

    /// A run without a status line has its cost only in the transcript, which gets it as Claude Code exits.
    fn count_last_cost(&self, identity: Identity, transcript: PathBuf) {
        let shared = self.shared.clone();
        self.shared.runtime.spawn_blocking(move || {
            std::thread::sleep(Duration::from_secs(1));
            last_cost_state(&transcript).map(|sample| super::hooks::count_cost(&shared, &identity, &sample))
        });
    }

    pub(super) fn note_activity(&mut self, id: PaneId, activity: Activity) {
        let Some(session) = self.sessions.get_mut(&id) else { return };
        let state = session.info.state.after(activity);
        if state != std::mem::replace(&mut session.info.state, state) {
            let has_news = !matches!(state, SessionState::Idle | SessionState::Working);
            session.unseen_since = has_news.then(Instant::now);
            self.layout_changed();
        }
    }

    pub(super) fn end_turn(&mut self, id: PaneId, end: TurnEnd) {
        let Some(session) = self.describe(id) else { return };
        let news = match &end {
            TurnEnd::Stopped { last_message, background_tasks: 0 } => Some(("has finished", last_message.as_str())),
            TurnEnd::Failed { last_message, .. } => Some(("met an error", last_message.as_str())),
            TurnEnd::TimedOut => Some(("timed out", "Nobody answered its request.")),
            _ => None,
        };
        if let Some((what, detail)) = news {
            self.call_for_attention(
                Some(id),
                &format!("{} {what}", session.name),
                &crate::text::mask::mask(&crate::text::clip(detail, 2000)),
            );
        }
        self.announce(ServerEvent::TurnEnded { session, end });
    }

    pub(super) fn set_cost(&mut self, id: PaneId, cost: f64, context: Option<f64>) {
        if let Some(Session { info, .. }) = self.sessions.get_mut(&id) {
            (info.cost_usd, info.context_percent) = (Some(cost), context.or(info.context_percent));
            self.changed = true;
        }
        self.history_changed();
    }

    pub(super) fn rename(&mut self, id: PaneId, name: &str) -> Result<()> {
        if self.sessions.get(&id).is_none_or(|session| session.info.name == name) {
            return Ok(());
        }
        self.check_name(name)?;
        self.shared.directory.update(id, |identity| identity.name = name.into());
        self.sessions.entry(id).and_modify(|session| session.info.name = name.into());
        let asked: Vec<_> = self.queue.of_session(id).map(|(request, _)| request.id).collect();
        asked.into_iter().for_each(|request| self.amend(request, |request| request.session = name.into()));
        self.layout_changed();
        Ok(())
    }

    pub(super) fn forget_session(&mut self, id: PaneId) {
        self.cancel_all_of(id, "Its session ended.");
        if let Some(identity) = self.shared.directory.get(id) {
            _ = std::fs::remove_file(self.shared.home.launch_settings(&identity.key));
        }
        self.shared.directory.remove(id);
        if let Some(session) = self.sessions.remove(&id).filter(|session| session.info.conversation.is_some()) {
            self.announce(ServerEvent::SessionEnded(session.info));
        }
        self.changed = true;
    }
}
