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
mod strangers;
mod stream;

use std::fs;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;

pub use self::credentials::Credential;
use self::listener::Listening;
pub use self::routes::description;
use crate::away::threads;
use crate::config::{HttpSettings, Paths, write_atomically};
use crate::protocol::{Desk, Notice, Service};

/// Listens whenever the settings say so. Call it once.
pub fn start(desk: Arc<dyn Desk>) {
    let switch = Arc::new(Switch { desk: desk.clone(), listening: Mutex::new(None) });
    let on_change = switch.clone();
    desk.subscribe(Box::new(move |notice| {
        if matches!(notice, Notice::Reconfigured) {
            on_change.clone().follow_settings();
        }
        true
    }));
    // A server that was killed leaves its address behind.
    _ = fs::remove_file(address_file(desk.paths()));
    if desk.config().http.enabled {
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
    desk: Arc<dyn Desk>,
    listening: Mutex<Option<Listening>>,
}

impl Switch {
    fn follow_settings(self: Arc<Self>) {
        let desk = self.desk.clone();
        let started = threads::spawn("http-switch", move || {
            let mut listening = self.listening.lock().unwrap_or_else(PoisonError::into_inner);
            let trouble = self.apply(&mut listening, &self.desk.config().http).err();
            self.desk.report(Service::Http, trouble.map(|error| format!("{error:#}")));
        });
        if let Err(error) = started {
            desk.report(Service::Http, Some(format!("{error:#}")));
        }
    }

    fn apply(&self, listening: &mut Option<Listening>, settings: &HttpSettings) -> Result<()> {
        let paths = self.desk.paths();
        if let Some(old) = listening.take_if(|old| !settings.enabled || old.configured_port != settings.port) {
            self.desk.set_reachable(Service::Http, false);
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
                let address = listening.insert(Listening::start(self.desk.clone(), settings)?).api.address;
                self.desk.set_reachable(Service::Http, true);
                write_atomically(&address_file(paths), format!("{address}\n"))?;
            }
        }
        Ok(())
    }
}
