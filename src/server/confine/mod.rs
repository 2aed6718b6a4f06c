//! Joins confinement to the rest: which sessions have walls, the wrapper's connection, and requests for the network.

pub mod calls;
mod network;
pub mod wrapper;

use std::collections::HashMap;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use parking_lot::Mutex;

use super::shared::Shared;
use crate::agent;
use crate::call::{Caller, Confinable, RequestId, SessionId};
use crate::config::write_atomically;
use crate::confine::{Confiner, Launcher, Places, probe};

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
#[derive(Clone, Default)]
struct SessionWalls {
    confinable: Confinable,
    start_folder: PathBuf,
    /// Patterns of the hosts that a person has let this session connect to.
    approved_hosts: Vec<String>,
    /// One of its confined calls has failed.
    has_failed: bool,
}

struct Running {
    session_id: SessionId,
    /// Its row in the audit, until its shell has ended.
    call: Option<RequestId>,
    /// Shutting this down ends the call.
    wrapper: UnixStream,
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
        self.running.lock().values().any(|running| running.call == Some(call))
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
    for running in shared.confine.running.lock().values().filter(|running| !is_live(&running.session_id)) {
        _ = running.wrapper.shutdown(std::net::Shutdown::Write);
    }
    shared.confine.confiner.keep_only(is_live);
}
