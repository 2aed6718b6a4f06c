//! The cubes of other machines that have linked to this one, and show its sessions and requests.
//!
//! A guest is told only of this host's own, so two hosts that have added each other pass nothing round.

mod asks;
mod link;
mod told;

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

pub use self::link::serve;
use self::told::Told;
use super::notices::Notices;
use super::panes::Panes;
use super::shared::Shared;
use super::timers::{Timer, Timers};
use super::view::ClientId;
use crate::protocol::{FromHost, HostedSession, PaneId, ScreenId, ServerEvent, Service, SessionInfo};
use crate::remote::channel::Sender;
use crate::remote::foreign;

/// Changes that come within this time are sent as one.
const GATHERING: Duration = Duration::from_millis(30);
/// A guest with this much unsent is told of changes later, when most of them have been overtaken.
const SLOW_LINK_BYTES: usize = 64 << 10;

pub type GuestId = u64;

pub struct Guest {
    pub sender: Sender<FromHost>,
    /// The client that draws each of its screens.
    pub screens: HashMap<ScreenId, ClientId>,
    can_be_asked: bool,
    told: Told,
}

#[derive(Default)]
pub struct Guests {
    guests: BTreeMap<GuestId, Guest>,
}

impl Guests {
    pub fn is_empty(&self) -> bool {
        self.guests.is_empty()
    }

    pub fn get_mut(&mut self, id: GuestId) -> Option<&mut Guest> {
        self.guests.get_mut(&id)
    }

    fn add(&mut self, id: GuestId, sender: Sender<FromHost>) {
        self.guests.insert(id, Guest { sender, screens: HashMap::new(), can_be_asked: false, told: Told::default() });
    }

    /// Returns the clients of its screens.
    fn remove(&mut self, shared: &Shared, id: GuestId) -> Vec<ClientId> {
        self.set_can_be_asked(shared, id, false);
        self.guests.remove(&id).into_iter().flat_map(|guest| guest.screens.into_values()).collect()
    }

    fn set_can_be_asked(&mut self, shared: &Shared, id: GuestId, can_be_asked: bool) {
        if let Some(guest) = self.guests.get_mut(&id) {
            guest.can_be_asked = can_be_asked;
        }
        let is_anyone_there = self.guests.values().any(|guest| guest.can_be_asked);
        shared.update_broker(|broker, _| broker.set_reachable(Service::Guest, is_anyone_there));
    }

    pub fn update_soon(&self, timers: &mut Timers) {
        if !self.is_empty() {
            timers.schedule(Timer::UpdateGuests, GATHERING);
        }
    }

    /// Tells each guest of the sessions and requests that have changed. `urgent` is told even if its link is slow.
    pub fn update(&mut self, urgent: Option<GuestId>, state: &Shown, timers: &mut Timers) {
        let sessions = state.sessions();
        let requests = state.shared.read_broker(told::requests_in);
        for (id, guest) in &mut self.guests {
            if guest.sender.unsent_bytes() > SLOW_LINK_BYTES && urgent != Some(*id) {
                timers.schedule(Timer::UpdateGuests, GATHERING);
            } else {
                guest.told.update(&guest.sender, &sessions, &requests);
            }
        }
    }

    pub fn announce(&mut self, event: &ServerEvent) {
        for guest in self.guests.values_mut() {
            match event {
                ServerEvent::Closed { request, outcome } => guest.told.close(&guest.sender, request, outcome),
                ServerEvent::SessionStarted(_)
                | ServerEvent::SessionEnded(_)
                | ServerEvent::Prompted { .. }
                | ServerEvent::TurnEnded { .. } => _ = guest.sender.send(&FromHost::Event(Box::new(event.clone()))),
                _ => {}
            }
        }
    }

    pub fn notify(&self, shared: &Shared, pane: Option<PaneId>, title: &str, detail: &str) {
        for guest in self.guests.values() {
            let key =
                pane.and_then(|pane| shared.read_broker(|broker| Some(broker.directory().get(pane)?.key.clone())));
            _ = guest.sender.send(&FromHost::Notify { key, title: title.into(), detail: foreign::line(detail) });
        }
    }
}

/// Where the sessions are read from.
pub struct Shown<'a> {
    pub shared: &'a Shared,
    pub panes: &'a Panes,
    pub notices: &'a Notices,
}

impl Shown<'_> {
    fn sessions(&self) -> Vec<HostedSession> {
        let hosted = |(pane, mut info): (PaneId, SessionInfo)| {
            info.cwd = self.panes.folder_of(pane, &info);
            info.transcript = None;
            let notice = self.notices.all().iter().find(|notice| notice.pane == pane);
            HostedSession { info, notice: notice.map(|notice| (notice.id, told::shortened(&notice.news))) }
        };
        self.panes.sessions().into_iter().map(hosted).collect()
    }
}
