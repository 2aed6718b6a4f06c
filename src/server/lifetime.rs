//! How the server starts, and how it ends.

use std::io::IsTerminal;
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use nix::sys::resource::{Resource, getrlimit, setrlimit};

use super::Server;
use super::api::LocalApi;
use super::chores::Chore;
use super::home::Home;
use super::listener::listen;
use super::log::{Log, StandardError};
use super::pane::GRACE;
use super::settings::cautious;
use super::shared::Shared;
use crate::config::{Config, Paths};
use crate::platform::process;
use crate::protocol::Service;

/// Time for a last cost to be counted, and for a shutdown that ended the panes to reach the server too.
const LINGER: Duration = Duration::from_secs(3);
/// How long a killed server may still look alive.
const DYING: Duration = Duration::from_secs(1);
const HANDOVER: Duration = Duration::from_secs(30);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lifetime {
    UntilStopped,
    /// Started by a client, whose standard error it has until it listens.
    WhileUsed,
}

pub fn serve(paths: Paths, stay: Lifetime) -> Result<()> {
    let home = Home::new(&paths);
    let listener = match (home.claim()?, stay) {
        (Some(listener), _) => listener,
        // Of two that start at once, one simply gives way. Its client tries again.
        (None, Lifetime::WhileUsed) => return Ok(()),
        (None, Lifetime::UntilStopped) => succeed_last_server(&home)?,
    };
    start_log(&paths, stay)?;
    home.clear_launches();
    process::adopt_orphans()?;
    // A hundred sessions need more than the 256 that macOS gives by default.
    let (soft, hard) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, soft.max(hard.min(1024)), hard)?;

    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_all().thread_stack_size(crate::shell::STACK_BYTES).thread_keep_alive(Duration::from_millis(300));
    let runtime = runtime.build()?;
    let served = runtime.block_on(async {
        let (sender, jobs) = tokio::sync::mpsc::unbounded_channel();
        let loaded = Config::load(&paths);
        let shared =
            Arc::new(Shared::new(paths, home, loaded.as_ref().map_or_else(|_| cautious(), Config::clone), sender));
        let mut server = Server::new(shared.clone(), stay);
        server.apply(loaded);
        server.set_trouble("files", shared.home.furnish().err().map(|error| format!("{error:#}")));
        if shared.audit.path().exists() {
            server.commit(Shared::recover);
        }
        server.read_layout();
        server.discover_outside();
        let desk = Arc::new(LocalApi(shared.clone()));
        // They ask the loop things as they start, so they cannot start on it.
        server.in_background(
            |_| (crate::services::away::start(desk.clone()), crate::services::http::start(desk)),
            |_, _| {},
        );
        listen(&shared, listener);
        let served = server.run(jobs).await;
        server.layouts.finish();
        shared.commits.finish();
        served
    });
    runtime.shutdown_background();
    served
}

/// The lock outlasts the socket while a server winds down, and outlasts a killed one in any child that it had forked.
fn succeed_last_server(home: &Home) -> Result<UnixListener> {
    let holder = || UnixStream::connect(&home.socket).and_then(|stream| process::peer(&stream));
    eprintln!("Waiting for the last server to end.");
    let started = Instant::now();
    while started.elapsed() < if holder().is_ok_and(|server| process::is_alive(server.pid)) { DYING } else { HANDOVER }
    {
        std::thread::sleep(Duration::from_millis(20));
        if let Some(listener) = home.claim()? {
            return Ok(listener);
        }
    }
    bail!("a server already runs on {}", home.socket.display())
}

fn start_log(paths: &Paths, stay: Lifetime) -> Result<()> {
    let standard_error = match stay {
        Lifetime::WhileUsed => StandardError::IntoLog,
        Lifetime::UntilStopped => StandardError::LeftAlone,
    };
    let log =
        Log::open(paths.log(), standard_error).with_context(|| format!("cannot open {}", paths.log().display()))?;
    if stay == Lifetime::UntilStopped && std::io::stderr().is_terminal() {
        eprintln!("Serving on {}; Ctrl-c stops.", paths.socket.display());
    }
    tracing_subscriber::fmt().with_writer(Mutex::new(log)).with_target(false).log_internal_errors(false).init();
    std::panic::set_hook(Box::new(|panic| tracing::error!("{}", crate::text::mask::mask(&panic.to_string()))));
    Ok(())
}

impl Server {
    fn is_unused(&self) -> bool {
        let serves_others = self.reachable.iter().any(|service| *service != Service::Judge);
        let gates = self.sessions.values().any(|session| !session.info.outside || !session.info.ungated);
        self.stay == Lifetime::WhileUsed
            && self.clients.is_empty()
            && self.queue.items.is_empty()
            && !gates
            && !serves_others
    }

    pub(super) fn check_use(&mut self) {
        match self.is_unused() {
            true => self.chores.schedule(Chore::EndIfUnused, LINGER),
            false => self.chores.cancel(Chore::EndIfUnused),
        }
    }

    pub(super) fn end_if_unused(&mut self) {
        if self.is_unused() {
            self.end(true);
        }
    }

    /// As at a shutdown: what was open comes back at the next start.
    pub(super) fn stop_for_signal(&mut self) {
        if !self.layouts.is_spared() {
            self.save_layout();
        }
        self.wind_down();
    }

    pub(super) fn end(&mut self, keep_layout: bool) {
        if !keep_layout {
            self.layouts.discard();
            self.tabs = Default::default();
        }
        self.save_layout();
        self.wind_down();
    }

    fn wind_down(&mut self) {
        if std::mem::replace(&mut self.ending, true) {
            return;
        }
        // From here a new client starts a new server, which waits for this one's lock.
        self.shared.home.release();
        let waiting: Vec<_> = self.queue.items.iter().map(|item| item.request.id).collect();
        waiting.into_iter().for_each(|id| self.cancel(id, "cube's server was stopped."));
        self.clients.values_mut().for_each(|client| client.leave("the server was stopped"));
        self.panes.keys().copied().collect::<Vec<_>>().into_iter().for_each(|id| self.remove_pane(id));
        self.chores.schedule(Chore::Finish, GRACE + Duration::from_secs(1));
        self.finish_if_done();
    }

    pub(super) fn finish_if_done(&mut self) {
        if self.ending && self.dying.is_empty() {
            // A moment for the last replies and frames to go out.
            self.chores.schedule(Chore::Finish, Duration::from_millis(20));
        }
    }
}
