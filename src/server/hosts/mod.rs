//! The other hosts, as this server shows them: their links, and the sessions and requests that come over those.
//!
//! A host's session has a pane id here, and its request has a negative request id, so the tabs, the overlay and Telegram
//! treat them as any other. The broker knows of neither: only their host decides and records.

mod api;
mod requests;
pub mod routing;
mod screens;
mod sessions;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

pub use self::api::EveryHostApi;
use self::requests::RemoteRequests;
use self::screens::Address;
pub use self::screens::Screens;
pub use self::sessions::{HandedSession, RemoteSessions, host_of_workspace};
use super::environment::Environment;
use super::panes::Panes;
use super::requests::Requests;
use super::shared::Shared;
use crate::call::{Request, RequestId, RequestName};
use crate::protocol::{
    Ask, FromHost, HostState, HostStatus, IS_UNREACHABLE, PaneId, RequestAsk, ScreenInput, ServerEvent,
};
use crate::remote::limits::Ration;
use crate::remote::ssh::Failure;
use crate::remote::{Connection, Host, HostList, LinkEvent, Standing, Task, foreign, guest_name};
use crate::text::count;

const EVENTS_AT_ONCE: u32 = 100;
const NOTIFICATIONS_AT_ONCE: u32 = 10;

/// What the rest of the server must hear of.
pub enum HostEvent {
    Announce(Box<ServerEvent>),
    Notify {
        pane: Option<PaneId>,
        title: String,
        detail: String,
    },
    /// A request has changed, and so has a new id.
    Replaced {
        old: RequestId,
        new: RequestId,
    },
    Output(PaneId),
    Bell(PaneId),
    Copied(PaneId, String),
    Redraw,
}

struct Linked {
    host: Host,
    /// Tells its events from those of an earlier host of the same name.
    number: u64,
    connection: Arc<Connection>,
    state: HostState,
    problem: Option<String>,
    /// Why the user's rules are not in force there.
    rules_refused: Option<String>,
    /// Each may reach the user's phone.
    events: Ration,
    /// Each may ring the bell, and run the user's notifier.
    notifications: Ration,
    _keeper: Task,
}

pub struct Hosts {
    shared: Arc<Shared>,
    linked: BTreeMap<String, Linked>,
    last_number: u64,
    standing: Standing,
    pub sessions: RemoteSessions,
    pub screens: Screens,
    requests: RemoteRequests,
    events: Vec<HostEvent>,
}

/// The parts of the server in which other hosts' sessions and requests appear.
pub struct Places<'a> {
    pub panes: &'a mut Panes,
    pub cards: &'a mut Requests,
}

/// What the user's files say about other hosts.
pub struct HostSettings {
    /// A broken file leaves the links as they are.
    list: Result<HostList>,
    /// `None` leaves each host with the last rules that could be read.
    rules: Option<String>,
}

impl HostSettings {
    pub fn load(shared: &Shared) -> Self {
        let list = HostList::load(&shared.paths);
        let has_no_hosts = list.as_ref().is_ok_and(|list| list.0.is_empty());
        Self { list, rules: if has_no_hosts { None } else { shared.rulebook.rules_for_hosts() } }
    }
}

impl Hosts {
    pub fn new(shared: Arc<Shared>) -> Self {
        Self {
            shared,
            linked: BTreeMap::new(),
            last_number: 0,
            standing: Standing { environment: std::env::vars_os().collect(), ..Standing::default() },
            sessions: RemoteSessions::default(),
            screens: Screens::default(),
            requests: RemoteRequests::default(),
            events: Vec::new(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.linked.is_empty()
    }

    pub fn take_events(&mut self) -> Vec<HostEvent> {
        std::mem::take(&mut self.events)
    }

    pub fn states(&self) -> impl Iterator<Item = (&str, HostState)> {
        self.linked.iter().map(|(name, linked)| (name.as_str(), linked.state))
    }

    pub fn statuses(&self) -> Vec<HostStatus> {
        let status = |(name, linked): (&String, &Linked)| HostStatus {
            name: name.clone(),
            destination: linked.host.destination.clone(),
            state: linked.state,
            problem: linked.problem.clone().or(linked.rules_refused.clone()),
        };
        self.linked.iter().map(status).collect()
    }

    /// What only the user can mend. A host that is merely out of reach is not among this.
    pub fn problem(&self) -> Option<String> {
        self.linked.iter().find_map(|(name, linked)| {
            let of_version = linked.problem.as_ref().filter(|_| linked.state == HostState::Incompatible);
            Some(format!("{name}: {}", of_version.or(linked.rules_refused.as_ref())?))
        })
    }

    pub fn connection(&self, host: &str) -> Result<Arc<Connection>> {
        let linked = self.linked.get(host);
        Ok(linked.with_context(|| format!("there is no host `{host}`; `cube host ls` lists them"))?.connection.clone())
    }

    /// The link to a remote pane's host, and the key that the pane has there.
    pub fn route_to(&self, pane: PaneId) -> Option<(Arc<Connection>, String)> {
        let session = self.sessions.get(pane)?;
        Some((self.connection(&session.host).ok()?, session.own_key.clone()))
    }

    /// Links to the hosts that are new, and forgets those that have gone or changed.
    pub fn apply(&mut self, settings: HostSettings, places: &mut Places) -> Result<()> {
        let HostSettings { list, rules } = settings;
        self.standing.rules = rules;
        self.update_links();
        let list = list?;
        self.linked.retain(|name, linked| list.0.get(name) == Some(&linked.host));
        let is_listed = |host: &str| list.0.contains_key(host);
        for pane in self.sessions.remove_where(|session| !is_listed(&session.host), places.panes) {
            self.screens.forget(pane);
        }
        let closed = self.requests.close_where(|name| !self.linked.contains_key(name.host()), places.cards);
        self.announce(closed);
        self.events.push(HostEvent::Redraw);
        for (name, host) in list.0 {
            if !self.linked.contains_key(&name) {
                self.link(name, host)?;
            }
        }
        Ok(())
    }

    fn link(&mut self, name: String, host: Host) -> Result<()> {
        self.mark_unreachable(&name);
        self.last_number += 1;
        let (number, shared, its_name) = (self.last_number, self.shared.clone(), name.clone());
        let on_event = move |event| {
            let name = its_name.clone();
            shared.post(move |server| {
                let mut places = Places { panes: &mut server.panes, cards: &mut server.requests };
                server.hosts.on_link_event(&name, number, event, &mut places);
            });
        };
        let guest = guest_name(&self.shared.paths, &name)?;
        let (connection, _keeper) = Connection::start(&name, host.clone(), guest, self.standing.clone(), on_event);
        let linked = Linked {
            host,
            number,
            connection,
            state: HostState::Connecting,
            problem: None,
            rules_refused: None,
            events: Ration::new(EVENTS_AT_ONCE, Instant::now()),
            notifications: Ration::new(NOTIFICATIONS_AT_ONCE, Instant::now()),
            _keeper,
        };
        self.linked.insert(name, linked);
        Ok(())
    }

    pub fn set_can_be_asked(&mut self, can_be_asked: bool) {
        if self.standing.can_be_asked != can_be_asked {
            self.standing.can_be_asked = can_be_asked;
            self.update_links();
        }
    }

    /// A newer environment may have the keys that the last lacked, so each link that is down is tried at once.
    pub fn set_environment(&mut self, environment: Environment) {
        self.standing.environment = environment;
        self.update_links();
        for linked in self.linked.values() {
            linked.connection.hurry();
        }
    }

    fn update_links(&self) {
        for linked in self.linked.values() {
            linked.connection.update(&self.standing);
        }
    }

    // Requests.

    /// Those of the hosts that are connected, oldest first.
    pub fn pending(&self) -> Vec<Request> {
        self.requests.pending()
    }

    /// Also those whose link is down. No `Opened` will be announced for any of these.
    pub fn open_requests(&self) -> Vec<Request> {
        self.requests.all()
    }

    pub fn request_named(&self, name: &RequestName) -> Result<RequestId> {
        self.connection(name.host())?.check_is_up()?;
        self.requests.named(name)
    }

    pub fn pane_of_request(&self, id: RequestId) -> Option<PaneId> {
        let request = self.requests.get(id).ok()?;
        self.sessions.with_key(request.name.host(), request.own_key.as_ref()?)
    }

    /// The link to a request's host, and what to send there. It names the request as it has been shown here.
    pub fn ask_about(&self, id: RequestId, ask: RequestAsk) -> Result<(Arc<Connection>, Ask)> {
        let request = self.requests.get(id)?;
        Ok((self.connection(request.name.host())?, Ask::Request { id: request.name.id, stamp: request.stamp, ask }))
    }

    /// Brings back the card of a request whose answer has failed.
    pub fn show_again(&self, id: RequestId, cards: &mut Requests) {
        self.requests.show(id, cards);
    }

    // Screens.

    /// Has the hosts draw these panes, each at its size, and no others.
    pub fn show_screens(&mut self, sizes: &HashMap<PaneId, (u16, u16)>, focused: &[PaneId]) {
        self.screens.keep_only(|pane| sizes.contains_key(&pane));
        for (pane, size) in sizes {
            if let Ok(address) = self.address_of(*pane) {
                _ = self.screens.show(address, *size, focused.contains(pane));
            }
        }
    }

    pub fn send_to_screen(&mut self, pane: PaneId, input: ScreenInput) -> Result<()> {
        self.screens.send(self.address_of(pane)?, input)
    }

    fn address_of(&self, pane: PaneId) -> Result<Address> {
        let session = self.sessions.get(pane).context("its pane has closed")?;
        let (host, own_key) = (session.host.clone(), session.own_key.clone());
        ensure!(!session.info.unreachable, "{host} {IS_UNREACHABLE}");
        Ok(Address { pane, connection: self.connection(&host)?, host, own_key })
    }

    /// Returns whether a screen has more output to take in.
    pub fn read_screens(&mut self) -> bool {
        self.screens.read(&mut self.events)
    }

    // What the links bring.

    fn on_link_event(&mut self, host: &str, number: u64, event: LinkEvent, places: &mut Places) {
        if self.linked.get(host).is_none_or(|linked| linked.number != number) {
            return;
        }
        match event {
            LinkEvent::Received(FromHost::Frame { screen, bytes, has_dialog }) => {
                return self.screens.receive(host, screen, bytes.0, has_dialog);
            }
            LinkEvent::Received(message) => self.on_message(host, message, places),
            LinkEvent::Connected(snapshot) => self.on_connected(host, snapshot, places),
            LinkEvent::Lost(failure) => {
                if !self.on_lost(host, failure, places) {
                    return;
                }
            }
        }
        self.events.push(HostEvent::Redraw);
    }

    fn on_connected(&mut self, host: &str, snapshot: Vec<FromHost>, places: &mut Places) {
        let Some(linked) = self.linked.get_mut(host) else { return };
        linked.state = HostState::Connected;
        linked.problem = None;
        let known_requests = self.requests.last_id();
        for message in snapshot {
            self.on_message(host, message, places);
        }
        // What the snapshot has not named has ended meanwhile.
        for pane in self.sessions.remove_where(|session| session.host == host && session.info.unreachable, places.panes)
        {
            self.screens.forget(pane);
        }
        let closed = self.requests.close_hidden(host, places.cards);
        self.announce(closed);
        let new_requests = self.requests.last_id().abs_diff(known_requests) as usize;
        let may_notify = |linked: &mut Linked| linked.notifications.allows_one(Instant::now());
        if new_requests > 0 && self.linked.get_mut(host).is_some_and(may_notify) {
            let detail = format!("It has {} waiting.", count(new_requests, "new request"));
            self.events.push(HostEvent::Notify { pane: None, title: format!("{host} needs you"), detail });
        }
    }

    /// Says whether that changes anything. Most attempts fail just as the last did.
    fn on_lost(&mut self, host: &str, failure: Failure, places: &mut Places) -> bool {
        let Some(linked) = self.linked.get_mut(host) else { return false };
        if linked.state == failure.state() && linked.problem.as_ref() == Some(&failure.problem) {
            return false;
        }
        if linked.state == HostState::Connected {
            tracing::info!("the link to {host} broke: {failure}");
        }
        linked.state = failure.state();
        linked.problem = Some(failure.problem);
        self.requests.hide(host, places.cards);
        self.mark_unreachable(host);
        true
    }

    fn mark_unreachable(&mut self, host: &str) {
        self.sessions.mark_unreachable(host);
        self.screens.unlink(host);
    }

    fn on_message(&mut self, host: &str, message: FromHost, places: &mut Places) {
        let Some(linked) = self.linked.get_mut(host) else { return };
        match message {
            FromHost::Session(session) => self.sessions.update(host, &linked.connection, *session, places.panes),
            FromHost::SessionGone { key } => {
                let is_gone = |session: &sessions::RemoteSession| session.host == host && session.own_key == key;
                for pane in self.sessions.remove_where(is_gone, places.panes) {
                    self.screens.forget(pane);
                }
            }
            FromHost::Request(request) => {
                let name = RequestName { host: Some(host.into()), id: request.request.id };
                let old = self.requests.named(&name).ok();
                let events = self.requests.update(host, *request, places.cards);
                let replaced = old.zip(self.requests.named(&name).ok()).filter(|(old, new)| old != new);
                self.events.extend(replaced.map(|(old, new)| HostEvent::Replaced { old, new }));
                self.announce(events);
            }
            FromHost::Closed { id, outcome } => {
                let closed = self.requests.close(&RequestName { host: Some(host.into()), id }, outcome, places.cards);
                self.announce(closed);
            }
            FromHost::Event(_) if !linked.events.allows_one(Instant::now()) => {}
            FromHost::Notify { .. } if !linked.notifications.allows_one(Instant::now()) => {}
            FromHost::Event(event) => self.announce(foreign::event(host, *event)),
            FromHost::Notify { key, title, detail } => {
                let pane = key.and_then(|key| self.sessions.with_key(host, &key));
                let title = foreign::name(host, &title);
                self.events.push(HostEvent::Notify { pane, title, detail: foreign::line(&detail) });
            }
            FromHost::RulesRefused(why) => {
                let explain =
                    |why: String| format!("your deny and ask rules do not hold there: {}", foreign::line(&why));
                linked.rules_refused = why.map(explain);
            }
            FromHost::Synced | FromHost::Frame { .. } | FromHost::Reply { .. } | FromHost::Tunnel(..) => {}
        }
    }

    fn announce(&mut self, events: impl IntoIterator<Item = ServerEvent>) {
        self.events.extend(events.into_iter().map(|event| HostEvent::Announce(Box::new(event))));
    }
}
