//! Reaches the server from a subcommand, starting it where that command may.

use std::io::{self, Write};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{self, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, anyhow, ensure};
use nix::unistd::{getuid, setsid};
use serde::de::DeserializeOwned;

use super::output::confirm;
use crate::config::Paths;
use crate::platform::process::peer;
use crate::protocol::{Command, Envelope, GREETING, RESTART_ADVICE, Reply, UNKNOWN_COMMAND, VERSION, wire};

/// Covers a server that is still ending, and one that is replacing a deleted socket.
const START_PATIENCE: Duration = Duration::from_secs(10);

pub struct Connection(pub UnixStream);

impl Connection {
    /// `None` if no server runs.
    pub fn open(paths: &Paths) -> Result<Option<Self>> {
        use io::ErrorKind::{ConnectionRefused, NotFound};
        let socket = paths.socket.display();
        let stream = match UnixStream::connect(&paths.socket) {
            Err(error) if matches!(error.kind(), NotFound | ConnectionRefused) => return Ok(None),
            connected => connected.with_context(|| format!("cannot reach {socket} (CUBE_SOCKET names another)"))?,
        };
        let owner = peer(&stream)?.user;
        ensure!(owner == getuid().as_raw(), "{socket} belongs to another user's server");
        Ok(Some(Self(stream)))
    }

    pub fn require(paths: &Paths) -> Result<Self> {
        Self::open(paths)?.context("no server is running; `cube` starts one")
    }

    pub fn start(paths: &Paths) -> Result<Self> {
        let deadline = Instant::now() + START_PATIENCE;
        for attempt in 0.. {
            if let Some(connection) = Self::open(paths)? {
                return Ok(connection);
            }
            if Instant::now() > deadline {
                break;
            }
            thread::sleep(Duration::from_millis(20) * attempt);
            spawn_server()?;
        }
        Err(anyhow!("the server does not listen on {}; see {}", paths.socket.display(), paths.log().display()))
    }

    pub fn call<T: DeserializeOwned>(&mut self, command: Command) -> Result<T> {
        let envelope = Envelope { version: VERSION, command: serde_json::to_value(command)? };
        let mut message = GREETING.to_vec();
        wire::put_frame(&mut message, &[&serde_json::to_vec(&envelope)?]);
        let answer = self.exchange(&message).map_err(|error| anyhow!("the server was lost: {error}"))?;
        let reply: Reply = serde_json::from_slice(&answer)?;
        let result = reply.map_err(anyhow::Error::msg)?;
        Ok(serde_json::from_value(result)?)
    }

    fn exchange(&mut self, message: &[u8]) -> io::Result<Vec<u8>> {
        self.0.write_all(message)?;
        wire::read_frame(&mut self.0)
    }
}

/// Returns once the new server listens, or has given way to another.
fn spawn_server() -> Result<()> {
    let mut server = process::Command::new(env::current_exe()?);
    server.args(["serve", "--while-used"]).current_dir("/");
    server.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
    // SAFETY: `setsid` is safe to call between fork and exec.
    unsafe { server.pre_exec(|| Ok(setsid().map(drop)?)) };
    // It outlives this process, so it is never waited for.
    let server = server.spawn().context("cannot start the server")?;

    // The server closes this when it listens.
    let errors = server.stderr.context("the server has no output")?;
    let complaint = io::read_to_string(errors)?;
    ensure!(complaint.is_empty(), "the server did not start: {}", complaint.trim().trim_start_matches("cube: "));
    Ok(())
}

pub fn call<T: DeserializeOwned>(paths: &Paths, command: Command) -> Result<T> {
    Connection::require(paths)?.call(command)
}

/// For a command that means nothing without a server: then its result is the default.
pub fn call_if_running<T: DeserializeOwned + Default>(paths: &Paths, command: Command) -> Result<T> {
    match Connection::open(paths)? {
        Some(mut connection) => connection.call(command),
        None => Ok(T::default()),
    }
}

/// Fails if the server traces this process to an agent. Call it before loosening anything.
pub fn require_person(paths: &Paths) -> Result<()> {
    // Naming another socket must not skip the server that uses these files.
    let with_usual_socket = Paths { socket: paths.state.join("socket"), ..paths.clone() };
    call_if_running::<()>(&with_usual_socket, Command::Vouch)?;
    call_if_running(paths, Command::Vouch)
}

/// Tells a running server that rules, grants, trust, policies or tokens changed, and returns once it has them.
pub fn announce_change(paths: &Paths) -> Result<()> {
    call_if_running(paths, Command::Reload)
}

/// Has the server replace itself with this program. Returns the version that then serves.
pub fn restart(paths: &Paths) -> Result<String> {
    let program = env::current_exe().context("cannot find cube's own program")?;
    call(paths, Command::Restart { program }).map_err(|error| {
        if !error.to_string().starts_with(UNKNOWN_COMMAND) {
            return error;
        }
        anyhow!("the running server is too old to hand over. Run `cube kill-server --keep-layout` and then `cube`, this once")
    })
}

/// Offers to replace a server that refuses this program for its version.
pub fn offer_restart_if_needed(paths: &Paths) -> Result<()> {
    let Err(error) = call_if_running::<serde_json::Value>(paths, Command::Status) else { return Ok(()) };
    let is_of_another_version = error.to_string().contains(RESTART_ADVICE);
    if is_of_another_version && confirm(&format!("{error}. This is cube {}. Restart now?", env!("CARGO_PKG_VERSION")))?
    {
        restart(paths)?;
    }
    Ok(())
}
