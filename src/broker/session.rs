//! What is known of one run of an agent, or of the shell that a pane shows between two runs.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::dialogs::Dialogs;
use super::keys::KeysDue;
use super::open_calls::OpenCalls;
use super::outbox::Outbox;
use super::sent_text::SentText;
use super::shared_files::ChangedFiles;
use super::{Activity, Moment, PaneView};
use crate::call::{AgentKind, Forward, PermissionMode, SessionId, StartedWith, UsageLimit};
use crate::project::Project;
use crate::protocol::{
    BranchWork, Confined, Habits, HookEvent, HookKind, Keypress, Launch, Message, Screen, SessionState, Signs, TurnEnd,
};

/// An agent with cube's hooks is heard from well within this.
const SILENCE_MEANS_UNGATED: Duration = Duration::from_secs(5);
/// For an agent that starts slowly, that time begins once it shows its input box, or after this long.
const SLOWEST_START: Duration = Duration::from_secs(60);

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Location {
    #[serde(with = "crate::text::path")]
    pub cwd: PathBuf,
    pub project: Project,
    pub branch: Option<String>,
}

/// Whether cube hears a session's calls.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Gating {
    /// It does, or no agent runs.
    #[default]
    Gated,
    /// The agent was seen at this time, and no hook has been heard from it yet.
    Silent(Moment),
    /// No hook is to be expected from it before its first prompt.
    AwaitsPrompt,
    Ungated,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Session {
    pub id: SessionId,
    pub location: Location,
    /// `None` while the pane shows a shell or another program.
    pub agent: Option<AgentKind>,
    /// The agent's process, where that is known.
    pub process: Option<i32>,
    /// Set if cube gave the agent its hooks, so that any installed ones only repeat them.
    pub launch: Option<Launch>,
    pub started_with: Arc<StartedWith>,
    #[serde(default)]
    pub habits: Habits,
    pub untried_version: Option<String>,
    pub gating: Gating,
    /// It leaves out waiting requests and messages, which [`Broker::describe`](super::Broker::describe) adds.
    pub state: SessionState,
    /// Since when it has had news that nobody has looked at.
    pub unseen_since: Option<Moment>,
    pub last_heard: Moment,
    pub conversation: Option<String>,
    pub transcript: Option<PathBuf>,
    pub mode: Option<PermissionMode>,
    /// The mode that approving its plan puts it in.
    pub mode_after_plan: PermissionMode,
    pub cost_usd: Option<f64>,
    pub tokens: Option<u64>,
    pub context_percent: Option<f64>,
    #[serde(default)]
    pub(super) usage_limits: Vec<UsageLimit>,
    /// How much its branch has changed, as last measured.
    pub branch_work: Option<BranchWork>,
    /// What the agent said last in its last turn.
    pub last_answer: Option<String>,
    /// One that waits for subagents has not ended.
    pub(super) turns_ended: u64,
    /// The last of those ended with an answer.
    pub(super) has_answered: bool,
    #[serde(default)]
    pub(super) last_turn_ended: Moment,
    /// A request of the open turn has timed out, and no person has come back since.
    #[serde(default)]
    pub(super) is_turn_timed_out: bool,
    /// It was started with a prompt, whose turn has not begun.
    pub(super) awaits_first_turn: bool,
    /// Its last turn is over, and has left only shells in the background.
    pub(super) rests_beside_shells: bool,
    /// At the last look, its screen showed a dialog.
    pub(super) shows_dialog: bool,
    #[serde(default)]
    pub(super) signs: Signs,
    #[serde(default)]
    pub(super) keys_due: KeysDue,
    /// `None` until a hook has shown it.
    pub(super) confined: Option<Confined>,
    /// The forwarded ports, by the confined call that listens on them.
    pub(super) ports: BTreeMap<String, Vec<Forward>>,
    pub(super) calls: OpenCalls,
    pub(super) dialogs: Dialogs,
    pub(super) outbox: Outbox,
    pub(super) sent_text: SentText,
    pub(super) changed_files: ChangedFiles,
    /// Set while a pane shows its shell after an agent.
    pub(super) departed: Option<Departed>,
}

/// What bound an agent whose process has ended. That process may only have been a wrapper, and the agent may go on.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Departed {
    project: Project,
    started_with: Arc<StartedWith>,
    cost_usd: Option<f64>,
}

impl Departed {
    pub(super) fn of(session: &Session) -> Self {
        Self {
            project: session.location.project.clone(),
            started_with: session.started_with.clone(),
            cost_usd: session.cost_usd,
        }
    }
}

impl Session {
    pub fn new(id: SessionId, location: Location) -> Self {
        Self { id, location, ..Self::default() }
    }

    pub fn has_messages_waiting(&self) -> bool {
        !self.outbox.is_empty()
    }

    /// Whether cube may have something to type there, so that the server must find out who reads its keyboard.
    pub fn may_be_typed_into(&self) -> bool {
        self.has_messages_waiting() || self.keys_due.is_any() || self.calls.has_approval_by_person()
    }

    /// Whether its agent has been launched, and is not known to be ready for a prompt.
    pub(super) fn is_starting(&self) -> bool {
        let is_unready = match self.gating {
            Gating::Silent(_) => true,
            Gating::AwaitsPrompt => !self.outbox.has_shown_input_box(),
            Gating::Gated | Gating::Ungated => false,
        };
        is_unready && self.process.is_some()
    }

    /// One of the questions that an agent asks before its first hook, such as whether to trust the folder.
    pub(super) fn is_at_opening_dialog(&self) -> bool {
        self.is_starting() && self.shows_dialog
    }

    /// A limit that is used up stops nobody who pays for more, so it counts only once a turn has failed.
    pub(super) fn limited_until(&self) -> Option<Timestamp> {
        let used_up = self.usage_limits.iter().filter(|limit| limit.used_percent >= 100.0);
        used_up.map(|limit| limit.resets_at).max().filter(|_| self.state == SessionState::Error)
    }

    /// What its last turn ended with, unless something has gone wrong since.
    pub fn last_words(&self) -> Option<&str> {
        let is_of_this_state = self.state == if self.has_answered { SessionState::Done } else { SessionState::Error };
        self.last_answer.as_deref().filter(|_| is_of_this_state)
    }

    /// Whether it has been given text whose turn has not begun.
    pub(super) fn has_text_to_take(&self) -> bool {
        let takes_first_prompt = self.awaits_first_turn && self.gating != Gating::Ungated && self.process.is_some();
        takes_first_prompt || self.has_messages_waiting() || self.sent_text.is_unheard()
    }

    /// The next time at which something of its own falls due.
    pub(super) fn due(&self) -> Option<Moment> {
        [self.dialogs.due(), self.sent_text.due()].into_iter().flatten().min()
    }

    /// Takes in what every event says of the session as a whole.
    pub(super) fn hear(&mut self, agent: AgentKind, event: &HookEvent, now: Moment) {
        self.gating = Gating::Gated;
        self.last_heard = now;
        if let Some(mode) = event.mode_after_plan {
            self.mode_after_plan = mode;
        }
        // A last event may arrive after its process has been seen to end.
        if let HookKind::SessionEnded { process_goes_on } = event.kind {
            // It may start itself again, with settings that switch its hooks off.
            if self.started_with.relies_on_cube && !process_goes_on {
                self.gating = Gating::Silent(now);
                self.keys_due.switch_prompts_off = false;
            }
            return;
        }
        if event.kind == HookKind::SessionStarted {
            self.keys_due.switch_prompts_off = self.started_with.relies_on_cube;
            self.keys_due.switch_prompts_on = false;
        }
        if let Some(departed) = self.departed.take() {
            self.location.project = departed.project;
            self.started_with = departed.started_with;
            self.cost_usd = departed.cost_usd;
        }
        self.agent = Some(agent);
        if self.conversation.is_none()
            && let Some(launch) = &mut self.launch
        {
            // In a worktree of its own making, the conversation lives in another folder than the launch.
            launch.cwd.clone_from(&event.cwd);
        }
        if event.subagent.is_none() && !event.conversation.is_empty() {
            self.mode = event.mode.or(self.mode);
            self.conversation = Some(event.conversation.clone());
            self.transcript.clone_from(&event.transcript);
            self.location.cwd.clone_from(&event.cwd);
        }
    }

    pub(super) fn note_activity(&mut self, activity: Activity, now: Moment) {
        self.set_state(activity.applied_to(self.state), now);
    }

    /// Returns how the turn counts as having ended.
    pub(super) fn end_turn(&mut self, reported: TurnEnd, now: Moment) -> TurnEnd {
        if let TurnEnd::Stopped { last_message, .. } | TurnEnd::Failed { last_message, .. } = &reported {
            self.last_answer = Some(last_message.clone());
        }
        let is_timed_out = std::mem::take(&mut self.is_turn_timed_out);
        let end = match reported {
            TurnEnd::Stopped { .. } | TurnEnd::Interrupted if is_timed_out => TurnEnd::TimedOut,
            other => other,
        };
        self.last_turn_ended = now;
        let activity = match &end {
            TurnEnd::Stopped { background_tasks, .. } => {
                let next_turn_begins = self.sent_text.turn_ended();
                if next_turn_begins || *background_tasks > 0 { Activity::Working } else { Activity::Finished }
            }
            TurnEnd::Failed { .. } => Activity::Failed,
            TurnEnd::Interrupted => Activity::Interrupted,
            TurnEnd::TimedOut => Activity::TimedOut,
        };
        if !matches!(end, TurnEnd::Stopped { .. }) {
            self.sent_text.turn_broke_off();
        }
        if !matches!(end, TurnEnd::Stopped { background_tasks: 1.., .. }) {
            self.turns_ended += 1;
            self.has_answered = matches!(end, TurnEnd::Stopped { .. });
        }
        if self.started_with.relies_on_cube {
            self.calls.forget_all();
        }
        self.awaits_first_turn = false;
        self.note_activity(activity, now);
        end
    }

    pub(super) fn set_state(&mut self, state: SessionState, now: Moment) {
        if state == self.state {
            return;
        }
        let is_news = !matches!(state, SessionState::Idle | SessionState::Working);
        self.state = state;
        self.unseen_since = is_news.then_some(now);
    }

    /// Returns how soon the screen must be looked at again, if the agent has yet to be heard or a key has fallen due.
    pub(super) fn note_screen(&mut self, screen: &Screen, now: Moment) -> Option<Duration> {
        self.mode = screen.mode.or(self.mode);
        self.outbox.note_screen(screen);
        self.shows_dialog = screen.shows_dialog;
        if self.has_just_dropped_hooks(screen) {
            self.gating = Gating::Ungated;
            self.keys_due.switch_prompts_off = false;
            self.keys_due.switch_prompts_on = self.started_with.relies_on_cube;
            return Some(Duration::ZERO);
        }
        let Gating::Silent(since) = self.gating else { return None };
        let patience_left = SILENCE_MEANS_UNGATED.saturating_sub(now.since(since));
        let may_be_loading = self.habits.starts_slowly && now.since(self.last_heard) < SLOWEST_START;
        if screen.shows_dialog {
            // No hook fires while an agent asks whether the folder is trusted.
            self.gating = Gating::Silent(now);
        } else if may_be_loading && !screen.shows_input_box {
            self.gating = Gating::Silent(now);
            return Some(SILENCE_MEANS_UNGATED);
        } else if patience_left.is_zero() {
            self.gating = Gating::Ungated;
        } else {
            return Some(patience_left);
        }
        None
    }

    fn has_just_dropped_hooks(&self, screen: &Screen) -> bool {
        screen.signs.has_dropped_hooks && !self.signs.has_dropped_hooks
    }

    /// The next message to type, once the agent has started and reads the keyboard.
    pub(super) fn take_message(&mut self, view: &PaneView, now: Moment) -> Option<Message> {
        let has_started = match self.gating {
            Gating::Gated | Gating::AwaitsPrompt => view.takes_pastes,
            Gating::Silent(_) => false,
            Gating::Ungated => true,
        };
        // While the agent is suspended or showing an editor, the text would go to a shell or to that editor.
        if !has_started || !view.agent_reads_keys {
            return None;
        }
        let is_busy = self.state.in_a_turn() || self.sent_text.is_unheard() || self.awaits_first_turn;
        if self.habits.takes_text_between_turns && is_busy && self.gating != Gating::Ungated {
            return None;
        }
        // Unless a hook has said that it is ready, it may still be at one of its first questions.
        let is_unheard = self.gating == Gating::Ungated && view.is_known_program;
        let may_be_starting = is_unheard || self.habits.starts_slowly || self.habits.greets_at_first_prompt;
        let message = self.outbox.take_next(&view.screen, may_be_starting, now)?;
        self.sent_text.typed(&message, now);
        self.keys_due.submit = self.habits.needs_enter_apart;
        Some(message)
    }

    /// The key to press now, if there is one. `has_requests` says whether any of its calls waits in the queue.
    pub(super) fn take_keypress(&mut self, screen: &Screen, has_requests: bool, now: Moment) -> Option<Keypress> {
        if self.has_just_dropped_hooks(screen) {
            // That must be noted first, or a prompt could be submitted while nothing checks its calls.
            return None;
        }
        let may_confirm = screen.signs.asks_about_call && !has_requests && self.gating == Gating::Gated;
        let confirms = may_confirm && self.calls.take_approval_for_unnamed(now);
        let key = if confirms { Keypress::Confirm } else { self.keys_due.take(screen)? };
        self.outbox.book_turn(now);
        Some(key)
    }
}
