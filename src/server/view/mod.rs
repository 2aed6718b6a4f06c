//! What attached terminals see and do: keys go in, and frames come out. `ui/` has the widgets that this feeds.

mod attach;
mod canvas;
mod chrome;
mod client;
mod clients;
mod commands;
mod dialogs;
mod draw;
mod guest_screens;
mod input;
mod intents;
mod link;
mod new_session;
mod own_commands;
mod pickers;
mod remote;
mod review;
mod tasks;
mod undo;
mod workspaces;

use std::path::PathBuf;
use std::sync::Arc;

pub use self::attach::{attach, switch};
pub use self::client::{Client, ClientId, HandedClient};
pub use self::clients::Clients;
pub use self::dialogs::load_costs;
pub use self::draw::{arrange, draw};
pub use self::guest_screens::on_screen_input;
pub use self::input::{flush_keys, read_input};
use super::history::History;
use super::hosts::Hosts;
use super::notices::Notices;
use super::panes::{Panes, Placement};
use super::problems::Problems;
use super::requests::Requests;
use super::settings::Settings;
use super::shared::Shared;
use super::timers::Timers;
use crate::broker::Broker;
use crate::mux::Axis;
use crate::protocol::{PaneId, SessionInfo};
use crate::terminal::Terminal;
use crate::ui::frame::Regions;
use crate::ui::overlay::{Inbox, News, WaitingRequest};

/// The parts of the server that one client's keys and frames may use.
pub struct View<'a> {
    pub shared: &'a Arc<Shared>,
    pub settings: &'a Settings,
    pub history: &'a History,
    pub problems: &'a Problems,
    pub panes: &'a mut Panes,
    /// Without the client that is being served.
    pub clients: &'a mut Clients,
    pub requests: &'a mut Requests,
    pub notices: &'a Notices,
    pub hosts: &'a mut Hosts,
    pub timers: &'a mut Timers,
}

impl View<'_> {
    fn inbox(&self) -> Inbox<'_> {
        Inbox { requests: self.requests.cards(), notices: self.notices.all() }
    }

    fn shows_sidebar(&self, client: &Client) -> bool {
        !client.shows_only_inbox && client.sidebar.unwrap_or(self.settings.config().sidebar.show)
    }

    fn regions(&self, client: &Client) -> Regions {
        if client.only_pane.is_some() {
            return Regions::bare(client.size);
        }
        Regions::of(client.size, self.shows_sidebar(client))
    }

    fn focus(&self, client: &Client) -> Option<PaneId> {
        client.only_pane.or(client.popup).or_else(|| self.panes.tabs().get(client.tab).map(|tab| tab.focus))
    }

    /// Of every host, in the order of their tabs, and then those that have none.
    fn sessions(&self) -> Vec<(PaneId, SessionInfo)> {
        let mut sessions = self.panes.sessions();
        let in_tabs = self.panes.tabs().all().iter().flat_map(|tab| tab.root.panes());
        let remote_in_tabs = in_tabs.filter_map(|pane| Some((pane, &self.hosts.sessions.get(pane)?.info)));
        let remote_outside =
            self.hosts.sessions.all().filter(|(pane, _)| self.panes.tabs().workspace_of(*pane).is_none());
        sessions.extend(remote_in_tabs.chain(remote_outside).map(|(pane, info)| (pane, info.clone())));
        sessions
    }

    /// This host's own come first.
    fn longest_waiting(&self) -> Option<PaneId> {
        let of_request = |card: &WaitingRequest| self.hosts.pane_of_request(card.request.id);
        let in_dialog = || self.notices.all().iter().find(|notice| matches!(notice.news, News::Dialog(_)));
        let remote = || self.requests.cards().iter().find_map(of_request).or_else(|| Some(in_dialog()?.pane));
        self.shared.read_broker(Broker::longest_waiting).or_else(remote)
    }

    /// What a pane of any host shows.
    fn terminal(&self, pane: PaneId) -> Option<&Terminal> {
        self.panes.get(pane).map(|pane| &pane.terminal).or_else(|| self.hosts.screens.terminal(pane))
    }

    /// Only a session of this host, so that no other's folder is taken for one here.
    fn describe(&self, pane: PaneId) -> Option<SessionInfo> {
        self.shared.read_broker(|broker| broker.describe(pane))
    }

    /// Where a new pane goes: in a split of the client's tab, or else in a tab of its own.
    fn placement(&self, client: &Client, split: Option<Axis>) -> Placement {
        let area = self.regions(client).panes;
        match split {
            Some(axis) => Placement::Split(client.tab, axis, area),
            None => Placement::TabBeside(client.tab, area),
        }
    }

    /// The folder in which a new pane starts.
    fn current_folder(&self, client: &Client) -> PathBuf {
        let here = self.focus(client).and_then(|pane| self.starting_folder(pane));
        let mut candidates = here.into_iter().chain(self.panes.recent_folders().iter().cloned());
        candidates.find(|folder| folder.is_dir()).unwrap_or_else(|| self.shared.paths.home.clone())
    }

    /// For an agent this is where it was started, and not where it has wandered.
    fn starting_folder(&self, pane: PaneId) -> Option<PathBuf> {
        let launched_in =
            self.shared.read_broker(|broker| Some(broker.directory().session(pane)?.launch.as_ref()?.cwd.clone()));
        launched_in.or_else(|| Some(self.panes.folder_of(pane, &self.describe(pane)?)))
    }

    /// Brings a pane in front of a client, with the keyboard.
    fn show(&mut self, client: &mut Client, pane: PaneId) {
        self.panes.bring_forward(pane);
        match self.panes.change_tabs().holding(pane) {
            Some(tab) => {
                tab.focus_on(pane);
                client.go_to(tab.id);
                client.shows_only_inbox = false;
                // It goes on in a tab of its own.
                client.popup = None;
            }
            None if client.popup == Some(pane) => {}
            None => client.say("That session runs outside cube, in a terminal of its own."),
        }
    }
}
