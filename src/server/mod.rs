//! The server: it joins the other folders, on one event loop and the threads that feed it.
//!
//! [`Server`] lives on the loop, and only routes: each timer, each action of the broker and each event of a pane goes
//! to the part that owns the state. Other threads hold a [`Shared`], and may block.

mod api;
mod branches;
mod confine;
mod environment;
mod event_loop;
mod guests;
mod history;
mod home;
mod hosts;
mod layout;
mod lifetime;
mod log;
mod notices;
mod notifier;
mod panes;
mod previews;
mod problems;
mod processes;
mod records;
mod requests;
mod restart;
mod settings;
mod shared;
mod socket;
mod subscribers;
mod timers;
mod undo;
mod view;
mod worker;
pub mod worktrees;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::task::Context;
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;

use self::branches::Branches;
pub use self::environment::find_program;
use self::guests::{GuestId, Guests, Shown};
use self::history::History;
use self::hosts::{HostEvent, HostSettings, Hosts, Places};
use self::layout::LayoutStore;
pub use self::lifetime::{Lifetime, serve};
use self::lifetime::{Phase, SavedLayout};
use self::notices::Notices;
use self::panes::{HANG_UP_GRACE, PaneEvent, Panes, Placement};
use self::problems::{Problems, Report};
use self::requests::{Arrival, Requests};
pub use self::restart::{check_handover, take_over};
use self::settings::Settings;
use self::shared::Shared;
use self::subscribers::{Reach, Subscribers};
use self::timers::{Timer, Timers};
use self::view::{Client, ClientId, Clients, View};
use crate::broker::{Action, Broker, Now};
use crate::call::Class;
use crate::config::Config;
use crate::model::ModelState;
use crate::protocol::{Component, GateMode, NewPane, PaneId, ServerEvent, Service, SessionInfo, Snapshot, Status};
use crate::services::api::Listener;
use crate::undo::Ending;

/// How long a program may hold back the screen with a synchronized frame.
const LONGEST_FRAME: Duration = Duration::from_millis(500);
const INSPECT_AFTER_OUTPUT: Duration = Duration::from_millis(400);
/// A whole frame is costly with many sessions, so no host can ask for one more often.
const HOSTS_CHANGES_GATHER: Duration = Duration::from_millis(100);
const SWEEP_EVERY: Duration = Duration::from_secs(1);
/// Time for a last cost to be counted, and for a shutdown that ended the panes to reach the server too.
const LINGER: Duration = Duration::from_secs(3);
/// A moment for the last replies and frames to go out.
const LAST_WORDS: Duration = Duration::from_millis(20);

struct Server {
    shared: Arc<Shared>,
    settings: Settings,
    panes: Panes,
    clients: Clients,
    requests: Requests,
    notices: Notices,
    history: History,
    branches: Branches,
    hosts: Hosts,
    guests: Guests,
    /// The restart that is waiting for its moment.
    restart: Option<restart::Pending>,
    /// When the program that this server runs was installed.
    installed_at: Option<Timestamp>,
    layouts: LayoutStore,
    problems: Problems,
    subscribers: Subscribers,
    timers: Timers,
    lifetime: Lifetime,
    phase: Phase,
    started_at: Timestamp,
}

impl Server {
    fn new(shared: Arc<Shared>, lifetime: Lifetime) -> Self {
        let layouts = LayoutStore::open(shared.clone());
        Self {
            settings: Settings::new(shared.clone()),
            panes: Panes::new(shared.clone(), layouts.recent_folders()),
            clients: Clients::default(),
            requests: Requests::new(shared.clone()),
            notices: Notices::default(),
            history: History::new(shared.clone()),
            branches: Branches::new(shared.clone()),
            hosts: Hosts::new(shared.clone()),
            guests: Guests::default(),
            restart: None,
            installed_at: crate::platform::installed_at(),
            layouts,
            problems: Problems::default(),
            subscribers: Subscribers::default(),
            timers: Timers::default(),
            lifetime,
            phase: Phase::Running,
            started_at: Timestamp::now(),
            shared,
        }
    }

    /// Keys, timers, the panes' output, then frames. Each is bounded, so none starves another.
    ///
    /// Returns whether there is more to do at once.
    fn turn(&mut self, context: &mut Context, scratch: &mut [u8]) -> bool {
        let mut is_busy = false;
        for id in self.clients.ids() {
            self.with_client(id, |view, client| is_busy |= view::read_input(view, client, context, scratch));
        }
        for timer in self.timers.take_due(Instant::now()) {
            self.guarded(|server| server.on_timer(timer));
        }
        self.requests.poll_withdrawals(context);
        self.panes.write_input(context);
        is_busy |= self.panes.read_visible(|id| self.clients.any_shows(id), context, scratch);
        is_busy |= self.hosts.read_screens();
        self.route();
        self.draw(context);

        let is_watched = !self.clients.is_empty();
        let scratch = panes::hidden_share(scratch, is_watched);
        is_busy |= self.panes.read_one_hidden(|id| self.clients.any_shows(id), context, scratch);
        self.route();
        // Answers to a program's queries, and focus events, were queued since the first write.
        self.panes.write_input(context);
        is_busy || self.clients.need_redraw()
    }

    /// A fault in one job must not end every session. The panic hook has logged it.
    fn guarded(&mut self, job: impl FnOnce(&mut Self)) {
        if catch_unwind(AssertUnwindSafe(|| job(self))).is_err() {
            let log = self.shared.paths.abbreviate(&self.shared.paths.log());
            self.clients.tell(format!("cube met a fault of its own; see {log}"));
        }
    }

    /// Passes on all that the broker, the panes and the other hosts have to say.
    fn route(&mut self) {
        loop {
            let actions = self.shared.update_broker(|broker, _| broker.take_actions());
            let events = self.panes.take_events();
            let from_hosts = self.hosts.take_events();
            if actions.is_empty() && events.is_empty() && from_hosts.is_empty() {
                return;
            }
            self.perform(actions);
            for event in events {
                self.guarded(|server| server.on_pane_event(event));
            }
            for event in from_hosts {
                self.guarded(|server| server.on_host_event(event));
            }
        }
    }

    /// Uses the broker at a point that the loop has caught up with: all earlier actions are performed on return, and
    /// no later one is.
    fn in_step_with_broker<T>(&mut self, work: impl FnOnce(&mut Broker, Now) -> T) -> T {
        let (earlier, result) = self.shared.update_broker(|broker, now| (broker.take_actions(), work(broker, now)));
        self.perform(earlier);
        result
    }

    fn perform(&mut self, actions: Vec<Action>) {
        for action in actions {
            self.guarded(|server| server.on_action(action));
        }
    }

    fn on_action(&mut self, action: Action) {
        match action {
            Action::Release(settlement, requester) => {
                self.requests.release(*settlement, *requester);
                self.clients.redraw();
            }
            Action::Record(id, record) => self.shared.commit(move |shared| records::write(&shared.audit, id, record)),
            Action::Announce(event) => self.on_event(&event),
            Action::Notify { pane, title, detail } => self.notify(Some(pane), &title, &notifier::masked(&detail)),
            Action::WakeAt(moment) => self.timers.schedule_at(Timer::Broker, self.shared.instant_of(moment)),
            Action::Inspect(pane, delay) => self.timers.schedule(Timer::Inspect(pane), delay),
            Action::WatchOutside => self.timers.schedule(Timer::SweepOutside, SWEEP_EVERY),
            Action::KeyRetired(key) => self.shared.home.forget_launch(&key),
            Action::SessionChanged => self.layout_changed(),
            Action::Redraw => self.clients.redraw(),
        }
    }

    fn on_event(&mut self, event: &ServerEvent) {
        self.subscribers.announce(event);
        self.guests.announce(event);
        self.follow_branches(event);
        match event {
            ServerEvent::Classified { .. } | ServerEvent::Closed { .. } => self.history.note_change(&mut self.timers),
            ServerEvent::Opened(request) => {
                self.requests.opened(request);
                self.clients.redraw();
            }
            ServerEvent::Changed(request) => {
                self.requests.changed(request);
                self.clients.redraw();
            }
            ServerEvent::SessionEnded(session) => {
                let conversation = session.conversation.clone().unwrap_or_default();
                self.shared.spawn(move |shared| undo::calls::end(shared, &conversation, Ending::Everything));
                self.shared.spawn(|shared| confine::forget_ended_sessions(shared));
            }
            _ => {}
        }
    }

    fn follow_branches(&mut self, event: &ServerEvent) {
        match event {
            ServerEvent::SessionStarted(session) | ServerEvent::TurnEnded { session, .. } => {
                self.branches.measure_soon(&session.name, &mut self.timers);
            }
            ServerEvent::Classified { session, verdict, .. }
                if verdict.class != Class::Read && !self.clients.is_empty() =>
            {
                self.branches.measure_later(session, &mut self.timers);
            }
            _ => {}
        }
    }

    fn on_pane_event(&mut self, event: PaneEvent) {
        match event {
            PaneEvent::Output { pane, is_in_frame } => {
                if is_in_frame {
                    self.timers.schedule(Timer::EndFrame(pane), LONGEST_FRAME);
                } else {
                    self.timers.cancel(Timer::EndFrame(pane));
                }
                self.timers.schedule(Timer::Inspect(pane), INSPECT_AFTER_OUTPUT);
                self.clients.redraw_pane(pane);
            }
            PaneEvent::Bell(pane) => self.clients.ring(pane),
            PaneEvent::Copied(pane, text) => self.clients.copy_from(pane, text),
            PaneEvent::Notification { pane, title, text } => {
                self.clients.notify(Some(pane), &title, &text, &self.settings.config().notify);
            }
            PaneEvent::ProgramEnded => self.layouts.spare_for_now(&mut self.timers),
            PaneEvent::HungUp => self.timers.postpone(Timer::KillDying, HANG_UP_GRACE),
            PaneEvent::LayoutChanged => self.layout_changed(),
            PaneEvent::Redraw => self.clients.redraw(),
        }
    }

    fn on_host_event(&mut self, event: HostEvent) {
        match event {
            HostEvent::Announce(event) => self.subscribers.announce_remote(&event),
            HostEvent::Notify { pane, title, detail } => self.notify_here(pane, &title, &detail),
            HostEvent::Replaced { old, new } => self.clients.replace_request(old, new),
            HostEvent::Output(pane) => self.clients.redraw_pane(pane),
            HostEvent::Bell(pane) => self.clients.ring(pane),
            HostEvent::Copied(pane, text) => self.clients.copy_from(pane, text),
            HostEvent::Redraw => {
                self.report((Component::Hosts, self.hosts.problem()));
                self.timers.schedule(Timer::Redraw, HOSTS_CHANGES_GATHER);
            }
        }
    }

    fn on_timer(&mut self, timer: Timer) {
        match timer {
            Timer::Wake => {}
            Timer::Redraw => self.clients.redraw(),
            Timer::FlushKeys(client) => self.with_client(client, view::flush_keys),
            Timer::EndFrame(pane) => self.panes.end_frame(pane),
            Timer::Inspect(pane) => {
                self.panes.inspect(pane);
                if self.notices.has_dialog_of(pane) {
                    self.clients.redraw();
                }
            }
            Timer::Broker => self.shared.update_broker(Broker::tick),
            Timer::SweepOutside => {
                processes::look_at_outside_dialogs(&self.shared);
                if processes::sweep_outside(&self.shared) {
                    self.timers.schedule(Timer::SweepOutside, SWEEP_EVERY);
                }
            }
            Timer::MeasureBranches => self.branches.measure_next(self.panes.environment()),
            Timer::UpdateGuests => self.update_guests(None),
            Timer::Restart => self.continue_restart(),
            Timer::RefreshHistory => self.history.refresh(&self.clients, self.panes.browsers_mut(), &mut self.timers),
            Timer::TidyHistory => self.history.tidy(&mut self.timers),
            Timer::PruneHistory => self.history.prune(&mut self.timers),
            Timer::Reload => self.shared.spawn(|shared| _ = settings::reload(shared)),
            Timer::SaveLayout => self.save_layout(),
            Timer::KillDying => self.panes.kill_dying(),
            Timer::EndIfUnused if self.is_unused() => self.end(SavedLayout::Keep),
            Timer::EndIfUnused => {}
            Timer::Finish => self.phase = Phase::Finished,
        }
    }

    fn view(&mut self) -> View<'_> {
        View {
            shared: &self.shared,
            settings: &self.settings,
            history: &self.history,
            problems: &self.problems,
            panes: &mut self.panes,
            clients: &mut self.clients,
            requests: &mut self.requests,
            notices: &self.notices,
            hosts: &mut self.hosts,
            timers: &mut self.timers,
        }
    }

    /// Lends a client out of the others, so that both can be changed. A fault then costs that client alone.
    fn with_client(&mut self, id: ClientId, work: impl FnOnce(&mut View, &mut Client)) {
        let Some(mut client) = self.clients.take(id) else { return };
        self.guarded(|server| {
            work(&mut server.view(), &mut client);
            server.clients.put_back(client);
        });
        if !self.clients.contains(id) {
            self.clients.redraw();
        }
    }

    fn draw(&mut self, context: &mut Context) {
        if self.clients.take_redraw() {
            view::arrange(&mut self.view());
            for dialog in self.notices.refresh(&self.shared, &self.panes, &self.hosts.sessions, &mut self.timers) {
                self.notify(Some(dialog.pane), &format!("{} needs you", dialog.session), "A dialog waits in its pane.");
            }
            self.watch_for_disuse();
            if self.subscribers.follows_sessions() {
                self.subscribers.update_sessions(self.every_session());
            }
            // Neither HTTP nor a guest of this host is shown another host's requests.
            let has_phone = self.shared.read_broker(|broker| broker.user().reachable.contains(&Service::Telegram));
            self.hosts.set_can_be_asked(has_phone || self.clients.has_any_terminal());
            self.guests.update_soon(&mut self.timers);
        }
        self.panes.browsers_mut().load(&self.shared, |id| self.clients.any_shows(id));
        for id in self.clients.ids() {
            self.with_client(id, |view, client| view::draw(view, client, context));
        }
    }

    fn report(&mut self, report: Report) {
        if self.problems.update(report) {
            self.clients.redraw();
        }
    }

    fn every_session(&self) -> Vec<SessionInfo> {
        [self.panes.list_sessions(), self.hosts.sessions.list()].concat()
    }

    fn update_guests(&mut self, urgent: Option<GuestId>) {
        let shown = Shown { shared: &self.shared, panes: &self.panes, notices: &self.notices };
        self.guests.update(urgent, &shown, &mut self.timers);
    }

    fn notify(&mut self, pane: Option<PaneId>, title: &str, detail: &str) {
        self.guests.notify(&self.shared, pane, title, detail);
        self.notify_here(pane, title, detail);
    }

    fn notify_here(&mut self, pane: Option<PaneId>, title: &str, detail: &str) {
        let settings = &self.settings.config().notify;
        self.clients.notify(pane, title, detail, settings);
        if let Some(script) = &settings.command
            && !self.clients.any_looks_at(pane)
        {
            notifier::run(&self.shared, script, self.panes.environment(), title, detail);
        }
    }

    fn open_request(&mut self, arrival: Arrival) {
        let Arrival { queued, card, reply } = arrival;
        // An earlier request about the same call must have taken its own reply by now.
        self.in_step_with_broker(|broker, now| broker.open(queued, now));
        self.requests.hold(card, reply);
    }

    /// Opens a pane that no client asked for, and returns its name.
    fn open_pane(&mut self, request: NewPane) -> Result<String> {
        if !request.environment.is_empty() && !self.clients.has_had_any() {
            self.panes.set_environment(request.environment.clone());
        }
        self.restore_layout();
        let pane = self.panes.open(request, Placement::Tab(None))?;
        Ok(self.panes.name_of(pane).unwrap_or_default())
    }

    fn subscribe_service(&mut self, listener: Listener) {
        let pending = self.in_step_with_broker(Broker::pending);
        self.subscribers.add_service(Reach::ThisHost, listener, pending);
    }

    fn subscribe_to_every_host(&mut self, listener: Listener) {
        let pending = [self.in_step_with_broker(Broker::pending), self.hosts.open_requests()].concat();
        self.subscribers.add_service(Reach::EveryHost, listener, pending);
    }

    fn subscribe_on_socket(&mut self, listener: Listener) -> Snapshot {
        let (pending, away) = self.in_step_with_broker(|broker, now| (broker.pending(now), broker.user().is_away()));
        let sessions = self.every_session();
        self.subscribers.add_on_socket(listener, sessions.clone());
        Snapshot { sessions, pending: [pending, self.hosts.open_requests()].concat(), away }
    }

    fn status(&self) -> Status {
        let model = self.requests.model_status().state.to_string();
        self.shared.read_broker(|broker| Status {
            version: env!("CARGO_PKG_VERSION").into(),
            pid: std::process::id(),
            started_at: self.started_at,
            clients: self.clients.len(),
            sessions: broker.directory().iter().count(),
            pending: broker.queue().len(),
            presence: broker.user().presence,
            away: broker.user().is_away(),
            last_input: Some(self.shared.instant_of(broker.user().last_input)),
            gate: GateMode::of(&self.settings.config().permissions),
            model,
            problems: self.problems.list(),
        })
    }

    /// A model that is unavailable counts here, though the gate works without it.
    fn problems_by_component(&self) -> BTreeMap<Component, String> {
        let mut problems = self.problems.by_component().clone();
        let model = self.requests.model_status().state;
        if matches!(model, ModelState::Unavailable(_)) {
            problems.insert(Component::Model, model.to_string());
        }
        problems
    }

    fn apply_settings(&mut self, loaded: Result<Config>) {
        let old = self.settings.config().clone();
        for report in self.settings.apply(loaded) {
            self.report(report);
        }
        let new = self.settings.config();
        if old.model != new.model {
            self.requests.replace_model();
        }
        if old.audit != new.audit || old.undo != new.undo || !self.timers.is_set(Timer::PruneHistory) {
            self.timers.schedule(Timer::PruneHistory, Duration::ZERO);
        }
        self.timers.schedule(Timer::RefreshHistory, Duration::ZERO);
        self.clients.redraw();
    }

    fn apply_hosts(&mut self, settings: HostSettings) {
        let mut places = Places { panes: &mut self.panes, cards: &mut self.requests };
        let applied = self.hosts.apply(settings, &mut places);
        self.report(problems::report(Component::HostsFile, applied));
    }

    /// Listens again if the socket, or the whole state folder, was deleted.
    fn reclaim_socket(&mut self) {
        if self.phase != Phase::Running || self.shared.home.owns_socket() {
            return;
        }
        self.report(problems::report(Component::Socket, socket::listen_again(&self.shared)));
        if self.shared.home.owns_socket() {
            self.timers.schedule(Timer::Reload, settings::SAVE_SETTLES);
            self.layouts.forget_what_was_written();
            self.layout_changed();
        }
    }

    fn layout_changed(&mut self) {
        self.clients.redraw();
        self.layouts.save_soon(&mut self.timers);
    }

    fn save_layout(&mut self) {
        if self.phase == Phase::Running {
            self.layouts.save(&self.panes);
        }
    }

    /// The saved layout waits for the first client, as it needs an environment and none is saved.
    fn restore_layout(&mut self) {
        if let Some(saved) = self.layouts.take_unrestored() {
            layout::restore(&self.shared, &self.layouts, &saved, &mut self.panes);
        }
    }

    fn reap(&mut self, scratch: &mut [u8]) {
        self.panes.reap(scratch);
        self.finish_if_done();
    }

    fn is_unused(&self) -> bool {
        let is_undoing = self.shared.undo.running.load(SeqCst) > 0;
        let has_links = !self.hosts.is_empty() || !self.guests.is_empty();
        self.lifetime == Lifetime::WhileUsed && !is_undoing && !has_links && self.shared.read_broker(Broker::is_unused)
    }

    fn watch_for_disuse(&mut self) {
        if self.is_unused() {
            self.timers.schedule(Timer::EndIfUnused, LINGER);
        } else {
            self.timers.cancel(Timer::EndIfUnused);
        }
    }

    /// As at a shutdown: what was open comes back at the next start.
    fn stop_for_signal(&mut self) {
        if !self.layouts.is_spared() {
            self.save_layout();
        }
        self.wind_down();
    }

    fn end(&mut self, layout: SavedLayout) {
        if layout == SavedLayout::Forget {
            self.layouts.take_unrestored();
            self.panes.forget_tabs();
        }
        self.save_layout();
        self.wind_down();
    }

    fn wind_down(&mut self) {
        if self.phase != Phase::Running {
            return;
        }
        self.phase = Phase::Ending;
        // From here a new client starts a new server, which waits for this one's lock.
        self.shared.home.release();
        self.shared.update_broker(Broker::close);
        self.clients.dismiss_all("the server was stopped");
        self.panes.close_all();
        self.timers.schedule(Timer::Finish, HANG_UP_GRACE + Duration::from_secs(1));
        self.finish_if_done();
    }

    fn finish_if_done(&mut self) {
        if self.phase == Phase::Ending && !self.panes.has_dying() {
            self.timers.schedule(Timer::Finish, LAST_WORDS);
        }
    }
}
