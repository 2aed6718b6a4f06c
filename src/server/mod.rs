//! The server: one event loop that owns the panes, the clients and the queue, and the threads that feed it.
//!
//! Files whose functions take a [`Shared`] run on other threads and may block. Those that extend [`Server`] run on
//! the loop, and wait for nothing slower than opening a pane.

mod actions;
mod admission;
mod answers;
mod api;
mod attach;
mod attention;
mod chores;
mod client;
mod commands;
mod dialogs;
mod directory;
mod draw;
mod environment;
mod event_loop;
mod history;
mod home;
mod hooks;
mod input;
mod intents;
mod lifetime;
mod listener;
mod log;
mod opening;
mod pane;
mod previews;
mod queue;
mod restore;
mod saved_flags;
mod saved_layout;
mod sending;
mod sessions;
mod settings;
mod shared;
mod views;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use jiff::Timestamp;

use self::chores::Chores;
use self::client::{Client, ClientId};
pub use self::environment::find_program;
use self::environment::{Environment, variable};
use self::history::History;
pub use self::lifetime::{Lifetime, serve};
use self::pane::Pane;
use self::previews::Previews;
use self::queue::Queue;
use self::saved_layout::Layouts;
use self::sessions::Session;
use self::settings::Appearance;
use self::shared::Shared;
use crate::config::Config;
use crate::model::Model;
use crate::mux::{PaneId, Tabs};
use crate::protocol::{Presence, ServerEvent, Service};
use crate::terminal::HostColours;

type Listener = Box<dyn FnMut(&ServerEvent) -> bool + Send>;

struct Server {
    shared: Arc<Shared>,
    config: Arc<Config>,
    appearance: Appearance,
    model: Model,

    tabs: Tabs,
    panes: BTreeMap<PaneId, Pane>,
    /// One for each pane with a program in it, and one for each Claude Code outside cube.
    sessions: BTreeMap<PaneId, Session>,
    queue: Queue,
    previews: Previews,
    history: History,
    layouts: Layouts,

    clients: BTreeMap<ClientId, Client>,
    last_client: ClientId,
    /// Whose SSH agent the panes use.
    last_active: ClientId,
    /// Of the client that attached last, for panes that no client asked for.
    environment: Environment,
    colours: HostColours,
    last_focus: Option<PaneId>,
    recent_folders: Vec<PathBuf>,
    copied: String,
    /// What to tell the next client, as none was there to hear it.
    unsaid: Option<String>,

    presence: Presence,
    away: bool,
    last_input: Instant,
    reachable: BTreeSet<Service>,
    listeners: Vec<Listener>,
    /// What is wrong now, by the part that found it.
    troubles: BTreeMap<&'static str, String>,

    chores: Chores,
    /// Something other than a pane's screen has changed, so every client needs a whole frame.
    changed: bool,
    /// The hidden pane that was read last.
    last_hidden_read: PaneId,
    /// Programs that were hung up on, and have not ended yet.
    dying: Vec<i32>,
    started_at: Timestamp,
    stay: Lifetime,
    ending: bool,
    finished: bool,
}

impl Server {
    fn new(shared: Arc<Shared>, stay: Lifetime) -> Self {
        let config = shared.config();
        Self {
            appearance: Appearance::default(),
            model: settings::model(&shared, &config),
            tabs: Tabs::default(),
            panes: BTreeMap::new(),
            sessions: BTreeMap::new(),
            queue: Queue::default(),
            previews: Previews::default(),
            history: History::default(),
            layouts: Layouts::new(shared.home.layout(), &shared.paths.data),
            clients: BTreeMap::new(),
            last_client: 0,
            last_active: 0,
            environment: std::env::vars_os().collect(),
            colours: HostColours::default(),
            last_focus: None,
            recent_folders: Vec::new(),
            copied: String::new(),
            unsaid: None,
            presence: Presence::Auto,
            away: true,
            last_input: Instant::now(),
            reachable: BTreeSet::new(),
            listeners: Vec::new(),
            troubles: BTreeMap::new(),
            chores: Chores::default(),
            changed: true,
            last_hidden_read: 0,
            dying: Vec::new(),
            started_at: Timestamp::now(),
            stay,
            ending: false,
            finished: false,
            config,
            shared,
        }
    }

    fn announce(&mut self, notice: ServerEvent) {
        self.listeners.retain_mut(|listener| listener(&notice));
    }

    fn set_trouble(&mut self, part: &'static str, trouble: Option<String>) {
        if self.troubles.get(part) == trouble.as_ref() {
            return;
        }
        self.changed = true;
        match trouble {
            Some(trouble) => {
                tracing::warn!("{}", crate::text::visible(&trouble));
                self.troubles.insert(part, trouble);
            }
            None => _ = self.troubles.remove(part),
        }
    }

    /// Shows a message to every client for a few seconds.
    fn tell(&mut self, message: String) {
        self.clients.values_mut().for_each(|client| client.say(&message));
        self.unsaid = self.clients.is_empty().then_some(message);
    }

    fn gate_state(&self) -> &'static str {
        match &self.config.permissions {
            permissions if !permissions.enabled => "paused",
            permissions if permissions.dangerously_skip_confirmations => "waived",
            _ => "on",
        }
    }
}
