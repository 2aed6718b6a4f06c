//! All that one server hands to the next. The files of rules, grants, the audit and undo stay on the disk.
//!
//! Left behind on purpose are open dialogs, retries that are due, and the answers about a running call's hosts.

use std::io::{self, Read};
use std::os::unix::net::{UnixListener, UnixStream};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::broker::{Broker, Moment};
use crate::call::RequestId;
use crate::platform::handover::{Passed, Passing};
use crate::protocol::Service;
use crate::server::Server;
use crate::server::confine::{self, HandedWalls};
use crate::server::home::Home;
use crate::server::hosts::HandedSession;
use crate::server::panes::HandedPanes;
use crate::server::socket::{HandedCaller, reply};
use crate::server::timers::Timer;
use crate::server::view::HandedClient;
use crate::services::away::Memory;
use crate::text::path::ExactPath;
use crate::ui::overlay::WaitingRequest;

/// A field that is added to any type in the state needs a default. Any other change needs another number, and code that
/// reads the earlier one: otherwise nobody can upgrade without ending their sessions.
const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Handover {
    format: u32,
    /// How far the broker's clock had come.
    pub clock: Moment,
    pub database: ExactPath,
    /// Taken out before the rest, since nothing can be served without them.
    socket: Option<(Passed, Passed)>,
    /// The connection of `cube restart`, which waits to hear that it is done.
    restarter: Passed,
    broker: Box<RawValue>,
    panes: HandedPanes,
    has_unrestored_layout: bool,
    clients: Vec<HandedClient>,
    callers: Vec<HandedCaller>,
    /// The requests whose callers cannot be handed over, such as a hook that came over HTTP.
    abandoned: Vec<RequestId>,
    walls: HandedWalls,
    /// What the rulebook has noted of running sessions.
    rulebook: serde_json::Value,
    away: Memory,
    /// The links themselves are made anew.
    #[serde(default)]
    remote_sessions: Vec<HandedSession>,
}

#[derive(Deserialize)]
struct Header {
    format: u32,
}

impl Handover {
    pub(super) fn of(server: &Server, restarter: &UnixStream, passing: &mut Passing) -> Result<Self> {
        let shared = &server.shared;
        let handed_callers = shared.callers.awaited();
        Ok(Self {
            format: FORMAT,
            clock: shared.now().steady,
            database: ExactPath(shared.audit.path().to_owned()),
            socket: Some((shared.door().hand_over(passing), shared.home.hand_over_lock(passing)?)),
            restarter: passing.pass(restarter),
            broker: shared.read_broker(serde_json::value::to_raw_value)?,
            panes: server.panes.hand_over(passing),
            has_unrestored_layout: server.layouts.has_unrestored(),
            clients: server.clients.hand_over(passing),
            callers: shared.callers.hand_over(passing),
            abandoned: server.requests.awaited().filter(|id| !handed_callers.contains(id)).collect(),
            walls: confine::hand_over(shared, passing),
            rulebook: shared.rulebook.hand_over(),
            away: shared.away_memory.lock().clone(),
            remote_sessions: server.hosts.sessions.hand_over(),
        })
    }

    pub(super) fn read(reader: impl Read) -> Result<Self> {
        const UNREADABLE: &str = "the server's state cannot be read";
        let text = io::read_to_string(reader)?;
        let Header { format } = serde_json::from_str(&text).context(UNREADABLE)?;
        ensure!(format == FORMAT, "the server's state has format {format}, and this cube reads format {FORMAT}");
        let state: Self = serde_json::from_str(&text).context(UNREADABLE)?;
        state.broker()?;
        Ok(state)
    }

    fn broker(&self) -> Result<Broker> {
        serde_json::from_str(self.broker.get()).context("the server's sessions cannot be read")
    }

    pub fn take_socket(&mut self, home: &Home) -> Result<UnixListener> {
        let (listener, lock) = self.socket.take().context("the socket has been taken")?;
        home.take_over_lock(lock.take());
        Ok(listener.take())
    }

    /// No connection may be served before this has returned.
    pub(in crate::server) fn resume(self, server: &mut Server) -> Result<()> {
        let shared = server.shared.clone();
        let handed_broker = self.broker()?;
        shared.update_broker(|broker, _| *broker = handed_broker);
        if let Err(error) = shared.release.resume() {
            tracing::warn!("{error:#}");
        }
        shared.rulebook.take_over(self.rulebook);
        *shared.away_memory.lock() = self.away;
        if !self.has_unrestored_layout {
            server.layouts.take_unrestored();
        }
        server.panes.take_over(self.panes);
        server.hosts.sessions.take_over(self.remote_sessions);
        server.clients.take_over(self.clients);

        let queued: Vec<_> = shared.read_broker(|broker| broker.queue().iter().cloned().collect());
        let mut callers = self.callers;
        for queued in queued {
            let id = queued.request.id;
            let caller = callers.extract_if(.., |caller| caller.request() == id).last();
            let card = WaitingRequest::new(queued.request, queued.preview);
            server.requests.hold(card, caller.map(|caller| caller.resume(&shared)));
        }
        shared.update_broker(|broker, now| {
            broker.set_attached_clients(server.clients.len(), now);
            broker.set_reachable(Service::Guest, false);
            for id in self.abandoned {
                broker.cancel(id, "cube's server was restarted.", now);
            }
        });
        confine::take_over(&shared, self.walls);
        for timer in [Timer::Broker, Timer::SweepOutside, Timer::RefreshHistory] {
            server.timers.schedule(timer, Duration::ZERO);
        }
        _ = reply(&self.restarter.take(), Ok(env!("CARGO_PKG_VERSION")));
        Ok(())
    }
}
