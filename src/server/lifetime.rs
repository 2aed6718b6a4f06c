//! How the server starts, and how long it stays.

use std::io::IsTerminal;
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use nix::sys::resource::{Resource, getrlimit, setrlimit};

use super::api::LocalApi;
use super::home::Home;
use super::hosts::{EveryHostApi, HostSettings};
use super::log::{Log, StandardError};
use super::problems::report;
use super::restart::Handover;
use super::shared::Shared;
use super::{Server, confine, event_loop, processes, settings, socket};
use crate::config::{Config, Paths};
use crate::platform::process;
use crate::protocol::Component;
use crate::services::api::ServerHandles;
use crate::services::{away, http};
use crate::shell::STACK_BYTES;
use crate::text::mask::mask;

/// How long a killed server may still look alive.
const DYING: Duration = Duration::from_secs(1);
const HANDOVER: Duration = Duration::from_secs(30);
/// A hundred sessions need more than the 256 that macOS gives by default.
const WANTED_DESCRIPTORS: u64 = 1024;
const IDLE_THREADS_STAY: Duration = Duration::from_millis(300);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lifetime {
    UntilStopped,
    /// Started by a client, whose standard error it has until it listens.
    WhileUsed,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Running,
    /// It waits for the panes' programs to end.
    Ending,
    Finished,
}

/// What becomes of the layout as the server ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SavedLayout {
    Keep,
    Forget,
}

pub fn serve(paths: Paths, lifetime: Lifetime) -> Result<()> {
    let home = Home::new(&paths);
    let listener = match (home.claim()?, lifetime) {
        (Some(listener), _) => listener,
        // Of two that start at once, one simply gives way. Its client tries again.
        (None, Lifetime::WhileUsed) => return Ok(()),
        (None, Lifetime::UntilStopped) => succeed_last_server(&home)?,
    };
    start_log(&paths, lifetime)?;
    home.clear_launches();
    serve_on(listener, paths, home, lifetime, None)
}

/// Carries on where the last program in this process left off. An error here ends every session, so few things are one.
pub fn succeed(paths: Paths, lifetime: Lifetime, mut handover: Handover) -> Result<()> {
    let home = Home::new(&paths);
    let listener = handover.take_socket(&home)?;
    _ = start_log(&paths, lifetime);
    serve_on(listener, paths, home, lifetime, Some(handover))
}

fn serve_on(
    listener: UnixListener,
    paths: Paths,
    home: Home,
    lifetime: Lifetime,
    handover: Option<Handover>,
) -> Result<()> {
    process::adopt_orphans()?;
    let (soft, hard) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, soft.max(hard.min(WANTED_DESCRIPTORS)), hard)?;

    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .thread_stack_size(STACK_BYTES)
        .thread_keep_alive(IDLE_THREADS_STAY)
        .build()?;
    let served = runtime.block_on(run(paths, home, listener, lifetime, handover));
    runtime.shutdown_background();
    served
}

async fn run(
    paths: Paths,
    home: Home,
    listener: UnixListener,
    lifetime: Lifetime,
    handover: Option<Handover>,
) -> Result<()> {
    let (sender, jobs) = tokio::sync::mpsc::unbounded_channel();
    let loaded = Config::load(&paths);
    let config = loaded.as_ref().map_or_else(|_| settings::cautious(), Config::clone);
    let clock = handover.as_ref().map(|handover| handover.clock).unwrap_or_default();
    // Requests that wait are rows of the last server's database, and another would give their ids to other calls.
    let database = handover.as_ref().map_or_else(|| config.database(&paths), |handover| handover.database.0.clone());
    let shared = Arc::new(Shared::new(paths, home, config, database, clock, sender));
    let mut server = Server::new(shared.clone(), lifetime);
    if let Some(handover) = handover {
        handover.resume(&mut server)?;
    }
    server.apply_settings(loaded);
    server.apply_hosts(HostSettings::load(&shared));
    server.report(report(Component::Files, shared.home.furnish()));
    if shared.audit.path().exists() {
        shared.commit(|shared| shared.release.recover());
    }
    shared.spawn(|shared| processes::discover_in_tmux(shared));
    // An earlier server may have left its sessions' temporary files.
    shared.spawn(|shared| confine::forget_ended_sessions(shared));
    // They ask the loop things as they start, so they cannot start on it.
    shared.spawn(start_services);
    socket::listen(&shared, listener);

    let served = event_loop::run(&mut server, jobs).await;
    server.layouts.finish();
    shared.commits.finish();
    served
}

fn start_services(shared: &Arc<Shared>) {
    let api = Arc::new(LocalApi(shared.clone()));
    let handles = ServerHandles {
        api,
        audit: shared.audit.clone(),
        rulebook: shared.rulebook.clone(),
        away_memory: shared.away_memory.clone(),
    };
    away::start(ServerHandles { api: Arc::new(EveryHostApi(LocalApi(shared.clone()))), ..handles.clone() });
    http::start(handles);
}

/// The lock outlasts the socket while a server winds down, and outlasts a killed one in any child that it had forked.
fn succeed_last_server(home: &Home) -> Result<UnixListener> {
    eprintln!("Waiting for the last server to end.");
    let started = Instant::now();
    loop {
        let holder = UnixStream::connect(&home.socket).and_then(|stream| process::peer(&stream));
        let still_listens = holder.is_ok_and(|server| process::is_alive(server.pid));
        let patience = if still_listens { DYING } else { HANDOVER };
        if started.elapsed() >= patience {
            bail!("a server already runs on {}", home.socket.display());
        }
        std::thread::sleep(Duration::from_millis(20));
        if let Some(listener) = home.claim()? {
            return Ok(listener);
        }
    }
}

fn start_log(paths: &Paths, lifetime: Lifetime) -> Result<()> {
    let standard_error = match lifetime {
        Lifetime::WhileUsed => StandardError::IntoLog,
        Lifetime::UntilStopped => StandardError::LeftAlone,
    };
    let log =
        Log::open(paths.log(), standard_error).with_context(|| format!("cannot open {}", paths.log().display()))?;
    if lifetime == Lifetime::UntilStopped && std::io::stderr().is_terminal() {
        eprintln!("Serving on {}; Ctrl-c stops.", paths.socket.display());
    }
    tracing_subscriber::fmt().with_writer(Mutex::new(log)).with_target(false).log_internal_errors(false).init();
    std::panic::set_hook(Box::new(|panic| tracing::error!("{}", mask(&panic.to_string()))));
    Ok(())
}
