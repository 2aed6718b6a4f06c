//! The one store of sessions and requests. Inputs and the time go in, and [`Action`]s come out.
//!
//! It does no I/O and reads no clock, so the server can hold its lock briefly, and a test can drive it by hand.

mod action;
mod activity;
mod dialogs;
mod directory;
mod keys;
mod open_calls;
mod outbox;
mod presence;
mod queue;
mod requester;
mod sent_text;
mod session;
mod shared_files;
#[cfg(test)]
mod tests;
mod time;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

pub use self::action::{Action, Record};
pub use self::activity::Activity;
use self::dialogs::REFUSAL_TAKES;
pub use self::directory::{Directory, PaneEntry, Place};
pub use self::open_calls::{Approval, EarlierCall};
pub use self::outbox::PaneView;
pub use self::presence::User;
pub use self::queue::{Queue, Queued};
pub use self::requester::Requester;
use self::session::Departed;
pub use self::session::{Gating, Location, Session};
use self::shared_files::ChangedFiles;
pub use self::time::{Moment, Now};
use crate::call::{
    AgentKind, Answer, Call, Caller, Choices, Decision, Forward, Guess, Operation, Origin, Outcome, PermissionMode,
    Request, RequestId, Responder, SessionId, Settlement, StartedWith, UndoForecast, Usage, UsageLimit, Verdict,
};
use crate::config::Config;
use crate::project::Project;
use crate::protocol::{
    BranchWork, Confined, Fingerprint, Habits, HookCall, HookEvent, HookKind, Keypress, Launch, Message, OwnPrompts,
    PaneId, Presence, Progress, Screen, ServerEvent, Service, SessionInfo, SessionState, Stage, TurnEnd,
};

/// An outside session with no known process is forgotten after this long without a hook.
const FORGOTTEN_AFTER: Duration = Duration::from_secs(3600);
/// How long an agent takes to draw its screen once it has been launched, and once it has said that it has started.
const FIRST_SCREEN_AFTER: Duration = Duration::from_secs(1);
const PROMPT_SHOWS_AFTER: Duration = Duration::from_millis(400);

/// The settings that the broker acts on.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Limits {
    /// How long a request waits. Zero is for ever.
    pub ttl: Duration,
    pub idle_after: Duration,
    pub requires_reason: bool,
    pub session_budget_usd: Option<f64>,
}

impl From<&Config> for Limits {
    fn from(config: &Config) -> Self {
        Self {
            ttl: Duration::from_secs(config.permissions.ttl_seconds.into()),
            idle_after: Duration::from_secs(config.telegram.idle_seconds.into()),
            requires_reason: config.permissions.require_reason,
            session_budget_usd: config.cost.session_budget_usd.filter(|budget| *budget > 0.0),
        }
    }
}

/// An agent that cube is about to start, or that a shell's wrapper is about to become.
pub struct Launched {
    pub launch: Launch,
    pub started_with: StartedWith,
    pub mode: Option<PermissionMode>,
    pub gating: Gating,
    pub habits: Habits,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Broker {
    limits: Limits,
    directory: Directory,
    queue: Queue,
    user: User,
    /// The server is ending, so no request may wait.
    is_closed: bool,
    actions: Vec<Action>,
}

impl Broker {
    pub fn directory(&self) -> &Directory {
        &self.directory
    }

    pub fn queue(&self) -> &Queue {
        &self.queue
    }

    pub fn user(&self) -> &User {
        &self.user
    }

    pub fn has_actions(&self) -> bool {
        !self.actions.is_empty()
    }

    pub fn take_actions(&mut self) -> Vec<Action> {
        std::mem::take(&mut self.actions)
    }

    pub fn set_limits(&mut self, limits: Limits, now: Now) {
        self.limits = limits;
        self.review_presence(now);
    }

    /// Does whatever has fallen due.
    pub fn tick(&mut self, now: Now) {
        for id in self.queue.expired(now.steady) {
            self.expire(id, now);
        }
        let mut approved_in_panes = Vec::new();
        for PaneEntry { session, .. } in self.directory.iter_mut() {
            approved_in_panes.extend(session.dialogs.take_approved(now.steady));
            if session.sent_text.due().is_some_and(|due| due <= now.steady) {
                session.sent_text.give_up();
                self.actions.push(Action::SessionChanged);
            }
        }
        for id in approved_in_panes {
            self.record_dialog_answer(id, Decision::Approved, now);
        }
        self.review_presence(now);
        let of_sessions = self.directory.iter().filter_map(|entry| entry.session.due());
        self.wake_at(of_sessions.chain(self.queue.next_expiry()).min());
    }

    /// Cancels what waits, and whatever comes to wait from now on.
    pub fn close(&mut self, now: Now) {
        self.is_closed = true;
        for id in self.queue.ids_where(|_| true) {
            self.cancel(id, "cube's server was stopped.", now);
        }
    }

    /// Whether the server has nobody to show anything to, and nothing to gate.
    pub fn is_unused(&self) -> bool {
        let needs_server = |entry: &PaneEntry| !entry.is_outside() || entry.session.gating != Gating::Ungated;
        !self.user.can_be_asked() && self.queue.is_empty() && !self.directory.iter().any(needs_server)
    }

    fn announce(&mut self, event: ServerEvent) {
        self.actions.push(Action::Announce(Box::new(event)));
    }

    fn wake_at(&mut self, due: Option<Moment>) {
        self.actions.extend(due.map(Action::WakeAt));
    }

    // Calls and requests.

    /// Who makes a hook's call. `here` is the project of the call's own folder.
    pub fn requester(&self, pane: PaneId, event: &HookEvent, call: &HookCall, here: Project) -> Option<Requester> {
        let mut requester = self.requester_in(pane, here)?;
        let mode = if call.own_prompts == OwnPrompts::None { self.directory.session(pane)?.mode } else { event.mode };
        requester.caller.mode = Some(mode.unwrap_or_default());
        let agent = requester.caller.agent;
        Some(Requester {
            conversation: Some(event.conversation.clone()),
            outcome_if_asked: requester.outcome_if_asked.map(|_| outcome_with_nobody_there(agent, call.own_prompts)),
            call_id: call.id.clone(),
            fingerprint: call.fingerprint,
            subagent: event.subagent.clone(),
            ..requester
        })
    }

    /// A session as the maker of a call that its agent knows nothing of, such as a confined command's connection.
    pub fn requester_in(&self, pane: PaneId, here: Project) -> Option<Requester> {
        let entry = self.directory.get(pane)?;
        let session = &entry.session;
        let spent = session.cost_usd.unwrap_or_default();
        let spent_budget = self.limits.session_budget_usd.filter(|budget| spent >= *budget);
        // The session may have moved to another worktree of its project.
        let is_same_project = here.root == session.location.project.root;
        let caller = Caller {
            session_id: session.id.clone(),
            project: if is_same_project { here } else { session.location.project.clone() },
            agent: session.agent.unwrap_or_default(),
            must_ask: spent_budget
                .map(|budget| format!("this session has spent ${spent:.2} of its ${budget:.2} budget")),
            started_with: session.started_with.clone(),
            ..Caller::default()
        };
        let is_unheard = entry.is_outside() && !self.user.can_be_asked();
        Some(Requester {
            pane: Some(pane),
            name: entry.name.clone(),
            origin: Origin::Interactive,
            conversation: session.conversation.clone(),
            outcome_if_asked: is_unheard.then(|| outcome_with_nobody_there(caller.agent, OwnPrompts::None)),
            caller,
            call_id: None,
            fingerprint: Fingerprint::default(),
            subagent: None,
            mode_after_plan: session.mode_after_plan,
        })
    }

    /// A call is in the audit. With no outcome, [`Self::open`] follows.
    pub fn classified(
        &mut self,
        id: RequestId,
        requester: &Requester,
        call: Arc<Call>,
        verdict: Arc<Verdict>,
        outcome: Option<Outcome>,
    ) {
        if let Some(session) = self.session_of(requester) {
            session.calls.add(id, requester, &call, &verdict, outcome.as_ref());
        }
        self.announce(ServerEvent::Classified { id, session: requester.name.clone(), call, verdict, outcome });
    }

    /// The row and the verdict of a call that has no result yet.
    pub fn open_call(&self, pane: PaneId, call_id: &str) -> Option<(RequestId, Arc<Verdict>)> {
        self.directory.session(pane)?.calls.find(call_id)
    }

    /// How the call that this one repeats was approved, if it was.
    pub fn approval_of(&self, pane: PaneId, repeat: &HookCall) -> Option<Approval> {
        self.directory.session(pane)?.calls.approval_of(repeat)
    }

    /// Whether a command that has no ticket could be one of the confined calls of the session's present turn.
    pub fn may_have_lost_ticket(&self, pane: PaneId, command: &str) -> bool {
        let is_in_turn = self.describe(pane).is_some_and(|session| session.state.in_a_turn());
        is_in_turn && self.directory.session(pane).is_some_and(|session| session.calls.may_have_changed_into(command))
    }

    /// Finds the call that one of an agent's own dialogs is about.
    pub fn match_dialog(&mut self, pane: PaneId, fingerprint: Fingerprint, now: Now) -> Option<EarlierCall> {
        self.directory.session_mut(pane)?.calls.match_dialog(fingerprint, &self.queue, now.steady)
    }

    /// Queues a request. Exactly one [`Action::Release`] will end it.
    ///
    /// Two dialogs about identical calls can race to one row of the audit. They then count as one request.
    pub fn open(&mut self, mut queued: Queued, now: Now) {
        let id = queued.request.id;
        if self.queue.holds(id) {
            return;
        }
        let session_has_ended = queued.requester.pane.is_some() && self.session_of(&queued.requester).is_none();
        let expires = queued.start_clock(self.limits.ttl, now);
        let request = queued.request.clone();
        self.queue.push(queued);
        if self.is_closed || session_has_ended {
            self.cancel(id, "Its session ended.", now);
            return;
        }
        self.wake_at(expires);
        self.announce(ServerEvent::Opened(request));
        self.actions.push(Action::SessionChanged);
    }

    /// Fails if this answer could not end the request.
    pub fn check_answer(&self, id: RequestId, answer: &Answer) -> Result<&Queued> {
        let queued = self.queue.get(id)?;
        let request = &queued.request;
        if answer.responder.is_person() {
            let has_reason = answer.reason.is_some() || (request.is_question() && !answer.choices.is_empty());
            ensure!(has_reason || !self.limits.requires_reason, "an answer needs a reason, as `require_reason` is on");
        } else {
            ensure!(answer.approve && request.judge_may_approve(), "only a person can answer request {id}");
        }
        let is_as_shown = answer.guest.as_ref().is_none_or(|guest| guest.stamp == request.stamp());
        ensure!(is_as_shown || !answer.approve, "request {id} is not as it was shown, so it was not approved");
        let lacks_choices = answer.approve && request.is_question() && answer.choices.is_empty();
        ensure!(
            !lacks_choices,
            "request {id} is a question; answer it in the overlay, or in the pane of {}",
            request.session
        );
        Ok(queued)
    }

    /// The request leaves the queue at once, so the first answer wins and any other fails.
    pub fn answer(&mut self, id: RequestId, answer: Answer, now: Now) -> Result<()> {
        self.check_answer(id, &answer)?;
        let decision = if answer.approve { Decision::Approved } else { Decision::Denied };
        let chosen: Vec<_> = answer.choices.values().map(String::as_str).collect();
        let reason = answer.reason.unwrap_or_else(|| chosen.join("; "));
        let from = answer.guest.map(|guest| guest.machine);
        self.settle(id, Outcome { from, ..Outcome::new(decision, answer.responder, reason) }, answer.choices, now);
        Ok(())
    }

    /// Approves a request that a new grant covers, on the side of the walls that its new verdict gives it. No grant
    /// answers an agent's own dialog, or a request that has warned of a loss.
    pub fn approve_by_grant(&mut self, id: RequestId, granted: &Verdict, now: Now) {
        let is_open_to_grants =
            |request: &Request| !request.dialog && !matches!(request.undo, Some(UndoForecast::Loss(_)));
        if self.queue.get(id).is_ok_and(|queued| is_open_to_grants(&queued.request)) {
            self.amend(id, |request| Arc::make_mut(&mut request.verdict).confinement.clone_from(&granted.confinement));
            self.settle(id, Outcome::new(Decision::Approved, Responder::Grant, &granted.reason), Choices::new(), now);
        }
    }

    /// Does nothing if the request no longer waits.
    pub fn cancel(&mut self, id: RequestId, reason: &str, now: Now) {
        self.settle(id, Outcome::new(Decision::Cancelled, Responder::System, reason), Choices::new(), now);
    }

    /// An [`Action::Release`] has been committed, with this outcome. Its caller must not hear before the broker does,
    /// as the agent may at once raise a dialog about the same call.
    pub fn released(&mut self, request: Request, requester: &Requester, outcome: Outcome, now: Now) {
        if let Some(session) = self.session_of(requester) {
            session.calls.note_release(&request, &outcome, now.steady);
            self.actions.extend(requester.pane.map(|pane| Action::Inspect(pane, REFUSAL_TAKES)));
            self.actions.push(Action::SessionChanged);
        }
        self.announce(ServerEvent::Closed { request, outcome });
    }

    /// Adds what was learnt about a request while it waits.
    pub fn amend(&mut self, id: RequestId, change: impl FnOnce(&mut Request)) {
        let Some(queued) = self.queue.get_mut(id) else { return };
        change(&mut queued.request);
        let request = queued.request.clone();
        self.announce(ServerEvent::Changed(request));
    }

    /// Moves a waiting call to the other side of the walls.
    pub fn switch_side(&mut self, id: RequestId) -> Result<()> {
        ensure!(self.queue.get(id)?.request.can_switch_side(), "this call cannot be confined");
        self.amend(id, |request| {
            let verdict = Arc::make_mut(&mut request.verdict);
            // The judge may have begun on it as it was.
            verdict.needs_person = true;
            if let Some(confinement) = &mut verdict.confinement {
                confinement.side = confinement.side.other();
            }
        });
        Ok(())
    }

    /// The audit gets the model's guess even if the request has ended meanwhile.
    pub fn set_guess(&mut self, id: RequestId, guess: Guess) {
        self.amend(id, |request| request.guess = Some(guess.clone()));
        self.actions.push(Action::Record(id, Record::Guessed(guess)));
    }

    /// Keeps the deadlines that are shown true when the wall clock jumps.
    pub fn correct_deadlines(&mut self, now: Now) {
        for queued in self.queue.iter_mut() {
            if queued.correct_deadline(now) {
                self.actions.push(Action::Announce(Box::new(ServerEvent::Changed(queued.request.clone()))));
            }
        }
    }

    /// The requests that wait, oldest first.
    pub fn pending(&mut self, now: Now) -> Vec<Request> {
        self.correct_deadlines(now);
        self.queue.iter().map(|queued| queued.request.clone()).collect()
    }

    /// The only way out of the queue.
    fn settle(&mut self, id: RequestId, outcome: Outcome, choices: Choices, now: Now) {
        let Some(queued) = self.queue.remove(id) else { return };
        if outcome.responder.is_person()
            && let Some(session) = self.session_of(&queued.requester)
        {
            session.is_turn_timed_out = false;
        }
        let took = now.steady.since(queued.arrived);
        let settlement = Settlement { request: queued.request, outcome, choices, took };
        self.actions.push(Action::Release(Box::new(settlement), Box::new(queued.requester)));
    }

    fn expire(&mut self, id: RequestId, now: Now) {
        let Ok(queued) = self.queue.get(id) else { return };
        // A command goes on after one of its connections was refused.
        let stops_agent = !matches!(queued.request.call.operation(), Operation::Connect(_));
        let pane = queued.requester.pane;
        let asked_at = queued.arrived;
        let outcome = Outcome::new(Decision::Timeout, Responder::System, "Nobody answered in time.");
        self.settle(id, outcome, Choices::new(), now);
        if stops_agent && let Some(pane) = pane {
            self.time_out_turn(pane, asked_at, now);
        }
    }

    /// Ends the turn now, unless a hook will tell of its end.
    fn time_out_turn(&mut self, pane: PaneId, asked_at: Moment, now: Now) {
        let Some(session) = self.directory.session_mut(pane) else { return };
        let hook_will_tell = session.habits.reports_end_after_time_out && session.sent_text.is_turn_open();
        // A request can outlive its turn, and then says nothing of the one that is open.
        let is_of_this_turn = asked_at >= session.last_turn_ended;
        if !hook_will_tell {
            self.end_turn(pane, TurnEnd::TimedOut, now);
        } else if is_of_this_turn {
            session.is_turn_timed_out = true;
        }
    }

    fn cancel_all_of(&mut self, pane: PaneId, reason: &str, now: Now) {
        for id in self.queue.ids_where(|queued| queued.requester.pane == Some(pane)) {
            self.cancel(id, reason, now);
        }
    }

    fn record_dialog_answer(&mut self, id: RequestId, decision: Decision, now: Now) {
        let Ok(queued) = self.queue.get(id) else { return };
        // Only an answer through cube ends a request that cube itself holds.
        if queued.request.dialog {
            let outcome = answered_in_dialog(queued.requester.caller.agent, decision);
            self.settle(id, outcome, Choices::new(), now);
        }
    }

    /// A later event has shown how a dialog was answered, whether or not its request still waits.
    fn confirm_dialog_answer(&mut self, id: RequestId, agent: AgentKind, decision: Decision, now: Now) {
        if self.queue.holds(id) {
            self.record_dialog_answer(id, decision, now);
        } else {
            self.actions.push(Action::Record(id, Record::AnsweredInDialog(answered_in_dialog(agent, decision))));
        }
    }

    /// `None` if the requester is a program, or if its session has ended.
    fn session_of(&mut self, requester: &Requester) -> Option<&mut Session> {
        let session = self.directory.session_mut(requester.pane?)?;
        (session.id == requester.caller.session_id).then_some(session)
    }

    // Sessions.

    pub fn describe(&self, pane: PaneId) -> Option<SessionInfo> {
        let entry = self.directory.get(pane)?;
        let session = &entry.session;
        let state = if self.queue.of_pane(pane).next().is_some() || session.is_at_opening_dialog() {
            SessionState::NeedsYou
        } else if session.has_text_to_take() && !session.state.in_a_turn() {
            SessionState::Working
        } else {
            session.state
        };
        Some(SessionInfo {
            host: None,
            unreachable: false,
            name: entry.name.clone(),
            key: entry.key.clone(),
            state,
            cwd: session.location.cwd.clone(),
            project: session.location.project.root.clone(),
            agent: session.agent,
            claude: session.agent == Some(AgentKind::Claude),
            untried_version: session.untried_version.clone(),
            ungated: session.gating == Gating::Ungated,
            outside: entry.is_outside(),
            pid: entry.program().or(session.process),
            mode: session.mode,
            branch: session.location.branch.clone(),
            conversation: session.conversation.clone(),
            transcript: session.transcript.clone(),
            cost_usd: session.cost_usd,
            tokens: session.tokens,
            context_percent: session.context_percent,
            shared_file: session.changed_files.shared_file().cloned(),
            confined: session.confined == Some(Confined::Yes),
            unconfined_because: match &session.confined {
                Some(Confined::Cannot(cause)) => Some(cause.clone()),
                _ => None,
            },
            ports: session.ports.values().flatten().copied().collect(),
            changes: session.branch_work.clone(),
            limits: session.usage_limits.clone(),
            limited_until: session.limited_until(),
        })
    }

    /// How far a session has come, for a script that waits for it.
    pub fn progress(&self, pane: PaneId) -> Option<Progress> {
        let info = self.describe(pane)?;
        let session = self.directory.session(pane)?;
        let is_held_back = session.has_messages_waiting() && (session.shows_dialog || self.has_dialog(pane));
        let stage = match info.state {
            _ if !info.has_agent() => Stage::Working,
            _ if is_held_back => Stage::NeedsPerson,
            SessionState::NeedsYou => Stage::NeedsPerson,
            SessionState::Error | SessionState::TimedOut | SessionState::CutShort => Stage::Failed,
            SessionState::Working => Stage::Working,
            // The terminal may hear of a turn's end before the hook that brings its answer.
            SessionState::Done if session.sent_text.is_turn_open() => Stage::Working,
            SessionState::Idle if session.is_starting() => Stage::Working,
            SessionState::Done | SessionState::Idle => Stage::Done,
        };
        Some(Progress {
            stage,
            is_held_back,
            turns_ended: session.turns_ended,
            has_answered: session.has_answered,
            session: Some(info),
        })
    }

    /// Whether the session needs a person for something that is not in the queue.
    pub fn waits_in_dialog(&self, pane: PaneId) -> bool {
        let needs_person =
            |session: &Session| session.state == SessionState::NeedsYou || session.is_at_opening_dialog();
        self.directory.session(pane).is_some_and(needs_person) && self.queue.of_pane(pane).next().is_none()
    }

    /// How the session's last turn ended, and its number, if nobody has looked since.
    pub fn unseen_turn(&self, pane: PaneId) -> Option<(SessionState, u64)> {
        self.directory.session(pane)?.unseen_since?;
        let Progress { stage, turns_ended, session, .. } = self.progress(pane)?;
        matches!(stage, Stage::Done | Stage::Failed).then_some((session?.state, turns_ended))
    }

    pub fn set_branch_work(&mut self, id: &SessionId, work: Option<BranchWork>) {
        let Some(pane) = self.directory.with_session(id).map(|entry| entry.id) else { return };
        self.change_session(pane, |session| session.branch_work = work);
    }

    /// The session's agent has been started with a prompt.
    pub fn await_first_turn(&mut self, pane: PaneId) {
        self.change_session(pane, |session| session.awaits_first_turn = true);
    }

    /// The sessions of these panes, in that order, and then those outside cube.
    pub fn describe_all(&self, panes: impl IntoIterator<Item = PaneId>) -> Vec<(PaneId, SessionInfo)> {
        let outside = self.directory.iter().filter(|entry| entry.is_outside()).map(|entry| entry.id);
        panes.into_iter().chain(outside).filter_map(|id| Some((id, self.describe(id)?))).collect()
    }

    /// The pane whose request is oldest, or else whose news has gone unseen longest.
    pub fn longest_waiting(&self) -> Option<PaneId> {
        let is_pane = |id: &PaneId| self.directory.get(*id).is_some_and(|entry| !entry.is_outside());
        let asking = self.queue.iter().filter_map(|queued| queued.requester.pane).find(is_pane);
        let panes = self.directory.iter().filter(|entry| !entry.is_outside());
        let unseen = panes.filter_map(|entry| Some((entry.session.unseen_since?, entry.id)));
        asking.or_else(|| unseen.min().map(|(_, id)| id))
    }

    /// An id for a pane that holds no session, such as the audit browser.
    pub fn spare_id(&mut self) -> PaneId {
        self.directory.next_id()
    }

    /// Enters a pane or an outside terminal, under this name or the first free one like it.
    pub fn add(&mut self, name: &str, key: String, place: Place, mut session: Session, now: Now) -> PaneId {
        session.last_heard = now.steady;
        if place == Place::Outside {
            self.actions.push(Action::WatchOutside);
        }
        self.actions.push(Action::Redraw);
        self.directory.add(name, key, place, session)
    }

    /// Ends a pane's session and begins another, which has none of its grants. The pane keeps its name and key.
    pub fn replace_session(&mut self, pane: PaneId, next: Session, now: Now) {
        let Some(agent) = self.directory.session(pane).map(|session| session.agent) else { return };
        self.end_session(pane, &format!("{} ended.", agent.unwrap_or_default()), now);
        if let Some(session) = self.directory.session_mut(pane) {
            *session = next;
        }
        self.actions.push(Action::SessionChanged);
    }

    /// An agent's process has ended, and its pane shows the shell again. Should a hook of that agent still be heard,
    /// it is held to the agent's own project, restrictions and budget, and not to the shell's.
    pub fn return_to_shell(&mut self, pane: PaneId, mut shell: Session, now: Now) {
        shell.departed = self.directory.session(pane).map(Departed::of);
        self.replace_session(pane, shell, now);
    }

    pub fn remove(&mut self, pane: PaneId, now: Now) {
        self.end_session(pane, "Its session ended.", now);
        if let Some(entry) = self.directory.remove(pane) {
            self.actions.push(Action::KeyRetired(entry.key));
        }
        self.actions.push(Action::Redraw);
    }

    fn end_session(&mut self, pane: PaneId, reason: &str, now: Now) {
        self.cancel_all_of(pane, reason, now);
        if let Some(id) = self.directory.session(pane).map(|session| session.id.clone()) {
            self.forget_changed_files(&id);
        }
        if let Some(info) = self.describe(pane).filter(|info| info.conversation.is_some()) {
            self.announce(ServerEvent::SessionEnded(info));
        }
    }

    /// Removes the outside sessions that have no known process, and have long been silent.
    pub fn forget_silent(&mut self, now: Now) {
        let is_forgotten = |entry: &&PaneEntry| {
            let is_silent = now.steady.since(entry.session.last_heard) > FORGOTTEN_AFTER;
            let is_asking = self.queue.of_pane(entry.id).next().is_some();
            entry.is_outside() && entry.session.process.is_none() && is_silent && !is_asking
        };
        let forgotten: Vec<_> = self.directory.iter().filter(is_forgotten).map(|entry| entry.id).collect();
        for pane in forgotten {
            self.remove(pane, now);
        }
    }

    /// Later hooks that name only this conversation belong to this pane.
    pub fn link_conversation(&mut self, conversation: &str, pane: PaneId) {
        self.directory.link_conversation(conversation, pane);
    }

    pub fn rename(&mut self, pane: PaneId, name: &str) -> Result<()> {
        if self.directory.get(pane).is_none_or(|entry| entry.name == name) {
            return Ok(());
        }
        self.directory.check_name(name)?;
        self.directory.get_mut(pane).context("the pane has gone")?.name = name.into();
        for id in self.queue.ids_where(|queued| queued.requester.pane == Some(pane)) {
            self.amend(id, |request| request.session = name.into());
        }
        self.actions.push(Action::SessionChanged);
        Ok(())
    }

    /// The session starts over with its agent's new command line. Unlike [`Self::replace_session`], this keeps its id,
    /// and so its grants and what it has spent.
    pub fn launched(&mut self, pane: PaneId, launched: Launched, now: Now) {
        let Some(session) = self.directory.session_mut(pane) else { return };
        let Launched { launch, started_with, mode, gating, habits } = launched;
        let location = Location { cwd: launch.cwd.clone(), ..session.location.clone() };
        *session = Session {
            agent: Some(launch.agent),
            process: session.process,
            launch: Some(launch),
            started_with: Arc::new(started_with),
            gating,
            habits,
            mode,
            last_heard: now.steady,
            cost_usd: session.cost_usd,
            ..Session::new(session.id.clone(), location)
        };
        self.actions.push(Action::Inspect(pane, FIRST_SCREEN_AFTER));
        self.actions.push(Action::SessionChanged);
    }

    /// If the pane was [launched](Self::launched), its program is its agent.
    pub fn program_started(&mut self, pane: PaneId, pid: i32) {
        let Some(entry) = self.directory.get_mut(pane) else { return };
        entry.place = Place::Pane { program: Some(pid) };
        if entry.session.launch.is_some() {
            entry.session.process = Some(pid);
        }
        self.actions.push(Action::Redraw);
    }

    /// The session stays, so that its pane can show its last words and the saved layout can resume it.
    pub fn program_ended(&mut self, pane: PaneId, now: Now) {
        self.cancel_all_of(pane, "Its pane's program ended.", now);
        if let Some(id) = self.directory.session(pane).map(|session| session.id.clone()) {
            self.forget_changed_files(&id);
        }
        let Some(entry) = self.directory.get_mut(pane) else { return };
        entry.place = Place::Pane { program: None };
        entry.session.process = None;
        entry.session.outbox.clear();
        entry.session.sent_text.give_up();
        self.actions.push(Action::SessionChanged);
    }

    /// The server went down in the middle of this session's turn.
    pub fn mark_cut_short(&mut self, pane: PaneId, now: Now) {
        self.change_session(pane, |session| session.set_state(SessionState::CutShort, now.steady));
    }

    pub fn note_activity(&mut self, pane: PaneId, activity: Activity, now: Now) {
        self.change_session(pane, |session| session.note_activity(activity, now.steady));
    }

    /// The user has this pane in sight.
    pub fn mark_seen(&mut self, pane: PaneId) {
        if let Some(session) = self.directory.session_mut(pane) {
            session.unseen_since = None;
        }
    }

    pub fn set_folder(&mut self, pane: PaneId, cwd: PathBuf) {
        self.change_session(pane, |session| session.location.cwd = cwd);
    }

    pub fn set_branch(&mut self, pane: PaneId, branch: Option<String>) {
        self.change_session(pane, |session| session.location.branch = branch);
    }

    /// Does nothing if another session has followed the one that spent it.
    pub fn set_usage(&mut self, id: &SessionId, spent_usd: Option<f64>, usage: &Usage) {
        for PaneEntry { session, .. } in self.directory.iter_mut().filter(|entry| entry.session.id == *id) {
            session.cost_usd = spent_usd.or(session.cost_usd);
            session.tokens = usage.total_tokens.or(session.tokens);
            session.context_percent = usage.context_percent.map(f64::from).or(session.context_percent);
            self.actions.push(Action::Redraw);
        }
    }

    pub fn set_untried_version(&mut self, id: &SessionId, version: String) {
        let Some(pane) = self.directory.with_session(id).map(|entry| entry.id) else { return };
        self.change_session(pane, |session| session.untried_version = Some(version));
    }

    pub fn set_usage_limits(&mut self, id: &SessionId, limits: Vec<UsageLimit>) {
        let Some(pane) = self.directory.with_session(id).map(|entry| entry.id) else { return };
        self.change_session(pane, |session| session.usage_limits = limits);
    }

    /// Returns whether that is news.
    pub fn set_confined(&mut self, id: &SessionId, confined: Confined) -> bool {
        let Some(pane) = self.directory.with_session(id).map(|entry| entry.id) else { return false };
        let is_news = self.directory.session(pane).is_some_and(|session| session.confined.as_ref() != Some(&confined));
        if is_news {
            self.change_session(pane, |session| session.confined = Some(confined));
        }
        is_news
    }

    /// Changes the list of the ports that one confined call listens on.
    pub fn change_ports(&mut self, id: &SessionId, call: &str, change: impl FnOnce(&mut Vec<Forward>)) {
        let Some(pane) = self.directory.with_session(id).map(|entry| entry.id) else { return };
        self.change_session(pane, |session| {
            change(session.ports.entry(call.to_owned()).or_default());
            session.ports.retain(|_, ports| !ports.is_empty());
        });
    }

    /// Flags this session and any other that has changed one of the same files.
    pub fn note_changed_files(&mut self, id: &SessionId, paths: &[String]) {
        let mut sessions: Vec<_> = self.directory.iter_mut().map(|entry| &mut entry.session).collect();
        let Some(position) = sessions.iter().position(|session| session.id == *id) else { return };
        let writer = sessions.swap_remove(position);
        writer.changed_files.add(paths);
        for other in sessions {
            if let Some(path) = other.changed_files.first_among(paths) {
                other.changed_files.share(id, path);
                writer.changed_files.share(&other.id, path);
                self.actions.push(Action::Redraw);
            }
        }
    }

    /// The session has committed its work or has ended, so nobody can get in its way any more.
    pub fn forget_changed_files(&mut self, id: &SessionId) {
        for PaneEntry { session, .. } in self.directory.iter_mut() {
            if session.id == *id {
                session.changed_files = ChangedFiles::default();
            }
            session.changed_files.stop_sharing_with(id);
        }
        self.actions.push(Action::Redraw);
    }

    /// What an agent's screen shows.
    pub fn note_screen(&mut self, pane: PaneId, screen: &Screen, now: Now) {
        let look_again = self.change_session(pane, |session| session.note_screen(screen, now.steady));
        self.actions.extend(look_again.flatten().map(|delay| Action::Inspect(pane, delay)));
        self.follow_signs(pane, screen, now);
    }

    fn follow_signs(&mut self, pane: PaneId, screen: &Screen, now: Now) {
        let Some(session) = self.directory.session_mut(pane) else { return };
        let before = std::mem::replace(&mut session.signs, screen.signs);
        let is_turn_open = session.sent_text.is_turn_open();
        if screen.signs.waits_for_answer {
            self.terminal_reported(pane, Activity::Blocked, now);
        } else if before.waits_for_answer {
            self.terminal_reported(pane, if is_turn_open { Activity::Working } else { Activity::Resting }, now);
        }
        if screen.signs.was_interrupted && !before.was_interrupted && is_turn_open {
            // Its hooks go on waiting, though nobody wants their calls any more.
            self.cancel_all_of(pane, "Its turn was interrupted.", now);
            self.end_turn(pane, TurnEnd::Interrupted, now);
            self.actions.push(Action::SessionChanged);
        }
    }

    /// The dialogs that a session outside cube has in the queue have left its screen, up to the request `latest`.
    pub fn outside_dialogs_closed(&mut self, pane: PaneId, latest: RequestId, now: Now) {
        let Some(session) = self.directory.session_mut(pane) else { return };
        let closed = || self.queue.of_pane(pane).filter(|queued| queued.request.id <= latest);
        session.dialogs.appeared(closed());
        session.dialogs.disappeared(closed(), now.steady);
        let due = session.dialogs.due();
        self.wake_at(due);
    }

    /// What an agent has told its terminal about its state.
    pub fn terminal_reported(&mut self, pane: PaneId, mut activity: Activity, now: Now) {
        let Some(session) = self.directory.session_mut(pane) else { return };
        if activity == Activity::Working && session.gating == Gating::AwaitsPrompt {
            session.gating = Gating::Silent(now.steady);
            self.actions.push(Action::Inspect(pane, Duration::ZERO));
        }
        if activity == Activity::Working && session.gating == Gating::Ungated {
            // Nothing else tells of its prompts.
            session.sent_text.give_up();
            activity = Activity::Prompted;
        }
        if activity == Activity::Working && session.rests_beside_shells {
            // To its terminal, an agent is at work for as long as its dev server runs.
            activity = Activity::Resting;
        }
        if activity == Activity::Blocked {
            session.dialogs.appeared(self.queue.of_pane(pane));
        } else {
            session.dialogs.disappeared(self.queue.of_pane(pane), now.steady);
        }
        let due = session.dialogs.due();
        let ends_turn = activity == Activity::Failed && session.habits.fails_without_hook;
        let ends_turn = ends_turn && session.sent_text.is_turn_open();
        self.wake_at(due);
        self.note_activity(pane, activity, now);
        if ends_turn {
            let last_message = "The turn ended in an error, which the pane shows.".into();
            self.end_turn(pane, TurnEnd::Failed { error: "unknown".into(), last_message }, now);
        }
    }

    /// Takes in a hook's event. A call or a dialog that waits for a reply is also [classified](Self::classified).
    pub fn heard(&mut self, pane: PaneId, agent: AgentKind, event: &HookEvent, now: Now) {
        let Some(before) = self.describe(pane) else { return };
        if let Some(session) = self.directory.session_mut(pane) {
            session.hear(agent, event, now.steady);
        }
        let has_begun = |info: &SessionInfo| before.conversation.is_none() && info.conversation.is_some();
        if let Some(info) = self.describe(pane).filter(has_begun) {
            self.announce(ServerEvent::SessionStarted(info));
        }
        self.follow_event(pane, agent, event, now);
        if self.describe(pane).is_some_and(|after| after != before) {
            self.actions.push(Action::SessionChanged);
        }
    }

    fn follow_event(&mut self, pane: PaneId, agent: AgentKind, event: &HookEvent, now: Now) {
        let Some(entry) = self.directory.get_mut(pane) else { return };
        let is_outside = entry.is_outside();
        let session = &mut entry.session;
        match &event.kind {
            HookKind::SessionStarted => self.actions.push(Action::Inspect(pane, PROMPT_SHOWS_AFTER)),
            HookKind::SessionEnded { process_goes_on } => {
                let will_be_heard_again = *process_goes_on && session.process.is_some();
                if is_outside && !will_be_heard_again {
                    self.remove(pane, now);
                }
            }
            HookKind::Prompted { text, is_task_news } => {
                session.rests_beside_shells = false;
                session.keys_due.submit = false;
                if *is_task_news {
                    // The news that a subagent has ended must not hide that its request timed out.
                    session.note_activity(Activity::Working, now.steady);
                } else {
                    session.awaits_first_turn = false;
                    session.is_turn_timed_out = false;
                    session.sent_text.prompted();
                    session.note_activity(Activity::Prompted, now.steady);
                }
                if let Some(session) = self.describe(pane) {
                    self.announce(ServerEvent::Prompted { session, prompt: text.clone() });
                }
            }
            HookKind::Call(_) => {
                session.rests_beside_shells = false;
                session.note_activity(Activity::Working, now.steady);
            }
            HookKind::Dialog(_) => {}
            HookKind::CallEnded { call, succeeded } => {
                let Some(ended) = call.id.as_ref().and_then(|id| session.calls.take_ended(id)) else { return };
                if ended.awaits_dialog {
                    self.confirm_dialog_answer(ended.id, agent, Decision::Approved, now);
                }
                self.actions.extend(succeeded.map(|succeeded| Action::Record(ended.id, Record::Ran { succeeded })));
            }
            HookKind::BatchEnded(calls) => {
                if event.subagent.is_none() {
                    session.sent_text.batch_ended();
                }
                for call in calls {
                    if let Some(unrun) = session.calls.take_unrun(&call.id) {
                        let record = if call.was_refused { Record::RefusedBy(agent) } else { Record::NeverRan };
                        self.actions.push(Action::Record(unrun.id, record));
                    }
                }
            }
            HookKind::Stopped { last_message, background_tasks, background_shells } => {
                let end = TurnEnd::Stopped { last_message: last_message.clone(), background_tasks: *background_tasks };
                self.end_turn(pane, end, now);
                if let Some(session) = self.directory.session_mut(pane) {
                    session.rests_beside_shells = *background_shells > 0 && session.state == SessionState::Done;
                }
            }
            HookKind::Failed { error, last_message } => {
                self.end_turn(pane, TurnEnd::Failed { error: error.clone(), last_message: last_message.clone() }, now);
            }
            HookKind::Interrupted { refused_dialog } => {
                if *refused_dialog && let Some(refused) = session.calls.take_refused() {
                    self.confirm_dialog_answer(refused.id, agent, Decision::Denied, now);
                }
                self.end_turn(pane, TurnEnd::Interrupted, now);
            }
        }
    }

    fn end_turn(&mut self, pane: PaneId, reported: TurnEnd, now: Now) {
        let Some(session) = self.directory.session_mut(pane) else { return };
        let end = session.end_turn(reported, now.steady);
        if session.has_messages_waiting() {
            self.actions.push(Action::Inspect(pane, PROMPT_SHOWS_AFTER));
        }
        let Some(session) = self.describe(pane) else { return };
        let news = match &end {
            TurnEnd::Stopped { last_message, background_tasks: 0 } => Some(("has finished", last_message.as_str())),
            TurnEnd::Failed { last_message, .. } => Some(("met an error", last_message.as_str())),
            TurnEnd::TimedOut => Some(("timed out", "Nobody answered its request.")),
            TurnEnd::Stopped { .. } | TurnEnd::Interrupted => None,
        };
        if let Some((what, detail)) = news {
            self.actions.push(Action::Notify {
                pane,
                title: format!("{} {what}", session.name),
                detail: detail.into(),
            });
        }
        self.announce(ServerEvent::TurnEnded { session, end });
    }

    /// Changes a session, and reports it if that shows.
    fn change_session<T>(&mut self, pane: PaneId, change: impl FnOnce(&mut Session) -> T) -> Option<T> {
        let before = self.describe(pane);
        let result = change(self.directory.session_mut(pane)?);
        if self.describe(pane) != before {
            self.actions.push(Action::SessionChanged);
        }
        Some(result)
    }

    // Messages to agents.

    /// Whether one of the agent's own dialogs could take keys that are typed now.
    pub fn has_dialog(&self, pane: PaneId) -> bool {
        let is_on_screen = self.directory.session(pane).is_some_and(|session| session.dialogs.is_showing());
        is_on_screen || self.queue.of_pane(pane).any(|queued| queued.request.dialog)
    }

    pub fn queue_message(&mut self, pane: PaneId, message: Message) -> Result<()> {
        self.change_session(pane, |session| session.outbox.push(message)).context("it has no pane")?
    }

    /// The key that the pane's screen calls for now. The caller must press it.
    pub fn take_keypress(&mut self, pane: PaneId, view: &PaneView, now: Now) -> Option<Keypress> {
        let has_requests = self.queue.of_pane(pane).next().is_some();
        let session = self.directory.session_mut(pane).filter(|_| view.agent_reads_keys)?;
        let wait = session.outbox.time_to_settle(now.steady);
        if !wait.is_zero() {
            self.actions.push(Action::Inspect(pane, wait));
            return None;
        }
        let keypress = session.take_keypress(&view.screen, has_requests, now.steady)?;
        self.actions.push(Action::Inspect(pane, PROMPT_SHOWS_AFTER));
        Some(keypress)
    }

    /// The next message, if it can be typed now. The caller must type it.
    pub fn take_message(&mut self, pane: PaneId, view: &PaneView, now: Now) -> Option<Message> {
        let has_dialog = self.has_dialog(pane);
        let session = self.directory.session_mut(pane).filter(|session| session.has_messages_waiting())?;
        let wait = session.outbox.time_to_settle(now.steady);
        if !wait.is_zero() {
            self.actions.push(Action::Inspect(pane, wait));
            return None;
        }
        if has_dialog {
            return None;
        }
        let message = session.take_message(view, now.steady)?;
        let due = session.sent_text.due();
        self.wake_at(due);
        Some(message)
    }

    /// Books a turn to type into a terminal outside cube, and returns how long it is until then.
    pub fn book_typing(&mut self, pane: PaneId, now: Now) -> Result<Duration> {
        let session = self.directory.session_mut(pane).context("it has ended")?;
        Ok(session.outbox.book_turn(now.steady))
    }

    /// A message is about to be typed into a terminal outside cube.
    pub fn await_turn(&mut self, pane: PaneId, message: &Message, now: Now) {
        let due = self.change_session(pane, |session| {
            session.sent_text.typed(message, now.steady);
            session.sent_text.due()
        });
        self.wake_at(due.flatten());
    }

    /// The typing failed, so no turn will come of it.
    pub fn give_up_on_turn(&mut self, pane: PaneId) {
        self.change_session(pane, |session| session.sent_text.give_up());
    }

    // The user.

    pub fn set_presence(&mut self, presence: Presence, now: Now) {
        self.user.presence = presence;
        self.review_presence(now);
        self.actions.push(Action::Redraw);
    }

    pub fn set_attached_clients(&mut self, count: usize, now: Now) {
        if count != self.user.attached_clients {
            self.user.attached_clients = count;
            self.review_presence(now);
        }
    }

    /// Says whether a person can answer through this service, so that questions are worth holding for it.
    pub fn set_reachable(&mut self, service: Service, is_reachable: bool) {
        if is_reachable {
            self.user.reachable.insert(service);
        } else {
            self.user.reachable.remove(&service);
        }
        self.actions.push(Action::Redraw);
    }

    /// The user has touched the keyboard.
    pub fn note_input(&mut self, now: Now) {
        self.user.last_input = now.steady;
        if self.user.is_away() {
            self.review_presence(now);
        }
    }

    fn review_presence(&mut self, now: Now) {
        let has_changed = self.user.review(self.limits.idle_after, now.steady);
        self.wake_at(self.user.goes_idle_at(self.limits.idle_after));
        if !has_changed {
            return;
        }
        // The phone is only now shown what waits, so each request gets its full time there.
        if self.user.is_away() && self.user.reachable.contains(&Service::Telegram) {
            for id in self.queue.ids_where(|_| true) {
                let expires = self.queue.get_mut(id).and_then(|queued| queued.start_clock(self.limits.ttl, now));
                self.wake_at(expires);
                self.amend(id, |_| {});
            }
        }
        self.announce(ServerEvent::Away(self.user.is_away()));
    }
}

fn answered_in_dialog(agent: AgentKind, decision: Decision) -> Outcome {
    Outcome::new(decision, Responder::Dialog, format!("Answered in {agent}'s own dialog."))
}

/// What becomes of a call that needs a person while nobody can be asked.
fn outcome_with_nobody_there(agent: AgentKind, own_prompts: OwnPrompts) -> Outcome {
    if own_prompts == OwnPrompts::Available {
        Outcome::new(Decision::Skipped, Responder::Agent, format!("Nobody was there to ask, so {agent} asked."))
    } else {
        Outcome::new(Decision::Denied, Responder::System, "it needs a person, and nobody is attached to cube")
    }
}
