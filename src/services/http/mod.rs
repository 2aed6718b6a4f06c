//! Opens the gate to other programs on this machine, over HTTP.

mod bodies;
mod credentials;
mod guard;
mod hooks;
mod listener;
mod permissions;
mod rate;
mod refusal;
mod routes;
mod signature;
mod stream;
mod unauthenticated;

use std::fs;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;

pub use self::credentials::Credential;
use self::listener::Listening;
pub use self::routes::description;
use crate::config::{HttpSettings, Paths, write_atomically};
use crate::protocol::{ServerEvent, Service};
use crate::services::api::ServerHandles;
use crate::services::common::threads;
use crate::text::Named;

/// Listens whenever the settings say so. Call it once.
pub fn start(server: ServerHandles) {
    let supervisor = Arc::new(Supervisor { server: server.clone(), listening: Mutex::new(None) });
    let on_change = supervisor.clone();
    server.api.subscribe(Box::new(move |event| {
        if matches!(event, ServerEvent::Reconfigured) {
            on_change.clone().follow_settings();
        }
        true
    }));
    // A server that was killed leaves its address behind.
    _ = fs::remove_file(address_file(server.api.paths()));
    if server.api.config().http.enabled {
        supervisor.follow_settings();
    }
}

/// Where the server last began to listen, unless it has since stopped listening.
pub fn address(paths: &Paths) -> Option<SocketAddr> {
    let text = fs::read_to_string(address_file(paths)).ok()?;
    text.trim().parse().ok()
}

fn address_file(paths: &Paths) -> PathBuf {
    paths.state.join("http-address")
}

/// Starts, stops and restarts the listener as the settings change.
struct Supervisor {
    server: ServerHandles,
    listening: Mutex<Option<Listening>>,
}

impl Supervisor {
    /// Works on a thread of its own, because it is called from the event loop and may block.
    fn follow_settings(self: Arc<Self>) {
        let server = self.server.clone();
        let started = threads::spawn("http-switch", move || {
            let mut listening = self.listening.lock();
            let config = self.server.api.config();
            let result = self.apply(&mut listening, &config.http);
            let problem = result.err().map(|error| format!("{error:#}"));
            self.server.api.report(Service::Http, problem);
        });
        if let Err(error) = started {
            server.api.report(Service::Http, Some(format!("{error:#}")));
        }
    }

    fn apply(&self, listening: &mut Option<Listening>, settings: &HttpSettings) -> Result<()> {
        let paths = self.server.api.paths();
        let is_unwanted = |old: &mut Listening| !settings.enabled || old.configured_port != settings.port;
        if let Some(old) = listening.take_if(is_unwanted) {
            self.server.api.set_reachable(Service::Http, false);
            _ = fs::remove_file(address_file(paths));
            old.stop();
        }
        if !settings.enabled {
            return Ok(());
        }
        for credential in Credential::ALL {
            credential.read_or_make(paths)?;
        }
        match listening {
            Some(current) => current.state.limits.set(settings.requests_per_minute),
            None => {
                let started = Listening::start(self.server.clone(), settings)?;
                let address = started.state.address;
                *listening = Some(started);
                self.server.api.set_reachable(Service::Http, true);
                write_atomically(&address_file(paths), format!("{address}\n"))?;
            }
        }
        Ok(())
    }
}
