//! Joins confinement to the rest: which sessions have walls, the wrapper's connection, and requests for the network.

pub mod calls;
mod follower;
mod network;
pub mod wrapper;

use std::collections::{HashMap, VecDeque};
use std::net::TcpListener;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use self::follower::Followed;
use super::shared::Shared;
use crate::agent;
use crate::call::{Caller, Confinable, RequestId, SessionId};
use crate::config::write_atomically;
use crate::confine::{Confiner, HandedConfiner, Launcher, Places, Ticketed, probe};
use crate::platform::handover::{Passed, Passing};

/// After a failure, the walls are tried again this much later. The user may have installed bubblewrap meanwhile.
const PROBE_AGAIN_AFTER: Duration = Duration::from_secs(10);

pub struct ConfineState {
    pub confiner: Confiner,
    /// The last probe, and when it was made.
    probed: Mutex<Option<(Result<Launcher, String>, Instant)>>,
    sessions: Mutex<HashMap<SessionId, SessionWalls>>,
    /// The confined calls that still have processes, by a number of their own.
    running: Mutex<HashMap<String, Running>>,
}

/// What a session's last hook showed of it.
#[derive(Clone, Default, Serialize, Deserialize)]
struct SessionWalls {
    confinable: Confinable,
    start_folder: PathBuf,
    /// Patterns of the hosts that a person has let this session connect to.
    approved_hosts: Vec<String>,
    /// One of its confined calls has failed.
    has_failed: bool,
}

struct Running {
    followed: Followed,
    /// Shutting this down ends the call.
    wrapper: UnixStream,
    proxy: Option<TcpListener>,
}

#[derive(Serialize, Deserialize)]
pub struct HandedWalls {
    confiner: HandedConfiner,
    tickets: VecDeque<(String, Ticketed)>,
    sessions: HashMap<SessionId, SessionWalls>,
    /// Each with the connection to its keeper, and the listener of its proxy.
    running: Vec<(Followed, Passed, Option<Passed>)>,
}

impl ConfineState {
    pub fn new(folder: PathBuf) -> Self {
        Self {
            confiner: Confiner::new(folder),
            probed: Mutex::default(),
            sessions: Mutex::default(),
            running: Mutex::default(),
        }
    }

    /// Whether the wrapper has yet to report that this call's shell has ended.
    pub fn still_runs(&self, call: RequestId) -> bool {
        self.running.lock().values().any(|running| running.followed.open_step == Some(call))
    }

    /// Returns whether it is the session's first.
    fn note_failure(&self, id: &SessionId) -> bool {
        self.sessions.lock().get_mut(id).is_some_and(|session| !std::mem::replace(&mut session.has_failed, true))
    }

    fn session(&self, id: &SessionId) -> SessionWalls {
        self.sessions.lock().get(id).cloned().unwrap_or_default()
    }
}

/// The first caller waits for the probe, and so does any other that comes meanwhile.
fn launcher(shared: &Shared) -> Result<Launcher, String> {
    let mut probed = shared.confine.probed.lock();
    match &*probed {
        Some((result, when)) if result.is_ok() || when.elapsed() < PROBE_AGAIN_AFTER => result.clone(),
        _ => {
            let result = shared.home.shim().and_then(|shim| probe(&shared.home.folder, &shim, &shared.paths.home));
            let result = result.map_err(|error| format!("{error:#}"));
            probed.insert((result, Instant::now())).0.clone()
        }
    }
}

fn places(shared: &Shared, caller: &Caller) -> Result<Places> {
    let agents = agent::rules().iter().map(|agent| agent.files(&shared.paths, caller)).collect();
    Ok(Places::new(&shared.paths, shared.audit.path(), &shared.home.shim()?, agents))
}

/// Tells those who chose their rules before there were walls, once.
pub fn mention_pack(shared: &Shared) {
    let marker = shared.paths.told_of_confinement();
    if marker.exists() || write_atomically(&marker, "").is_err() {
        return;
    }
    let (has_pack, _) = shared.rulebook.confinement_wishes(&Caller::default(), &shared.config());
    if !has_pack {
        shared.tell("New: `cube rules enable confined` runs commands inside walls, and asks far less.".into());
    }
}

/// Ends what the sessions that have gone left running, and deletes old temporary files.
pub fn forget_ended_sessions(shared: &Shared) {
    let is_live = |id: &SessionId| shared.read_broker(|broker| broker.directory().with_session(id).is_some());
    shared.confine.sessions.lock().retain(|id, _| is_live(id));
    for running in shared.confine.running.lock().values().filter(|running| !is_live(running.followed.session_id())) {
        _ = running.wrapper.shutdown(std::net::Shutdown::Write);
    }
    shared.confine.confiner.keep_only(is_live);
}

pub fn hand_over(shared: &Shared, passing: &mut Passing) -> HandedWalls {
    let mut running = Vec::new();
    for Running { followed, wrapper, proxy } in shared.confine.running.lock().values() {
        running.push((followed.clone(), passing.pass(wrapper), proxy.as_ref().map(|proxy| passing.pass(proxy))));
    }
    HandedWalls {
        confiner: shared.confine.confiner.hand_over(passing),
        tickets: shared.release.tickets().hand_over(),
        sessions: shared.confine.sessions.lock().clone(),
        running,
    }
}

pub fn take_over(shared: &Arc<Shared>, handed: HandedWalls) {
    let agent_folders: Vec<_> = agent::files(&shared.paths).iter().map(|files| files.project_folder).collect();
    shared.confine.confiner.take_over(handed.confiner, &agent_folders);
    shared.release.tickets().take_over(handed.tickets);
    *shared.confine.sessions.lock() = handed.sessions;
    for (followed, wrapper, proxy) in handed.running {
        if let Err(error) = follower::start(shared, followed, wrapper.take(), proxy.map(Passed::take)) {
            tracing::warn!("a confined call was lost in the restart: {error:#}");
        }
    }
}
