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
use crate::services::api::ServerApi;
use crate::services::common::threads;
use crate::text::Named;

/// Listens whenever the settings say so. Call it once.
pub fn start(server: Arc<dyn ServerApi>) {
    let switch = Arc::new(Switch { server: server.clone(), listening: Mutex::new(None) });
    let on_change = switch.clone();
    server.subscribe(Box::new(move |notice| {
        if matches!(notice, ServerEvent::Reconfigured) {
            on_change.clone().follow_settings();
        }
        true
    }));
    // A server that was killed leaves its address behind.
    _ = fs::remove_file(address_file(server.paths()));
    if server.config().http.enabled {
        switch.follow_settings();
    }
}

/// Where the server last began to listen, unless it has since stopped listening.
pub fn address(paths: &Paths) -> Option<SocketAddr> {
    fs::read_to_string(address_file(paths)).ok()?.trim().parse().ok()
}

fn address_file(paths: &Paths) -> PathBuf {
    paths.state.join("http-address")
}

struct Switch {
    server: Arc<dyn ServerApi>,
    listening: Mutex<Option<Listening>>,
}

impl Switch {
    fn follow_settings(self: Arc<Self>) {
        let server = self.server.clone();
        let started = threads::spawn("http-switch", move || {
            let mut listening = self.listening.lock();
            let trouble = self.apply(&mut listening, &self.server.config().http).err();
            self.server.report(Service::Http, trouble.map(|error| format!("{error:#}")));
        });
        if let Err(error) = started {
            server.report(Service::Http, Some(format!("{error:#}")));
        }
    }

    fn apply(&self, listening: &mut Option<Listening>, settings: &HttpSettings) -> Result<()> {
        let paths = self.server.paths();
        if let Some(old) = listening.take_if(|old| !settings.enabled || old.configured_port != settings.port) {
            self.server.set_reachable(Service::Http, false);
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
            Some(current) => current.api.limits.set(settings.requests_per_minute),
            None => {
                let address = listening.insert(Listening::start(self.server.clone(), settings)?).api.address;
                self.server.set_reachable(Service::Http, true);
                write_atomically(&address_file(paths), format!("{address}\n"))?;
            }
        }
        Ok(())
    }
}
