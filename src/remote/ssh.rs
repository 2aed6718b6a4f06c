//! Runs the user's `ssh`, and says why it did not lead to a cube.

use std::ffi::OsString;
use std::fmt;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::{Context, Result};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::{Pid, setsid};
use parking_lot::Mutex;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::net::UnixStream;
use tokio::sync::oneshot;

use super::{Host, Task};
use crate::protocol::{HostState, LINK_GREETING, LINK_VERSION, RESTART_ADVICE};
use crate::text::clip;

/// The host gets no way back to this machine, whatever the user's config gives their own logins.
const ONE_WAY: &str = "-T -a -x -o ClearAllForwardings=yes -o RemoteCommand=none -o PermitLocalCommand=no";
/// As a master, the link would let any process here run commands on the host.
const UNATTENDED: &str = "-o BatchMode=yes -o ConnectTimeout=10 -o ServerAliveInterval=15 -o ControlMaster=no";
/// A command that `ssh` runs gets little of the user's PATH.
const USUAL_FOLDERS: &str = "$HOME/.local/bin:$HOME/.cargo/bin:/usr/local/bin:/opt/homebrew/bin";
const NO_CUBE: &str = "cube is not installed there";
/// What a shell's start-up files may print before the greeting.
const MOST_CHATTER_BYTES: u64 = 64 << 10;
const KEPT_ERROR_BYTES: usize = 4096;
const PROBLEM_COLUMNS: usize = 300;
const LAST_WORDS_TAKE: Duration = Duration::from_millis(500);

/// Whether `ssh` may ask for a password, or about a host's key.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Prompts {
    Allowed,
    Refused,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    Network,
    /// The host did not take the user's keys, or its own key is not the known one.
    Keys,
    NoCube,
    OtherVersion,
    /// The host sent what no cube would.
    Misbehaviour,
}

/// Why there is no link.
#[derive(Debug, Clone)]
pub struct Failure {
    pub cause: Cause,
    pub problem: String,
}

impl Failure {
    /// `problem` may be the host's own words.
    pub fn new(cause: Cause, problem: &str) -> Self {
        Self { cause, problem: clip(problem, PROBLEM_COLUMNS) }
    }

    pub fn state(&self) -> HostState {
        if self.cause == Cause::OtherVersion { HostState::Incompatible } else { HostState::Unreachable }
    }

    fn from_errors(errors: &str) -> Self {
        if errors.contains(NO_CUBE) {
            Self::new(Cause::NoCube, NO_CUBE)
        } else if errors.contains("unrecognized subcommand") {
            Self::new(Cause::OtherVersion, &upgrade_there("too old"))
        } else if errors.contains(RESTART_ADVICE) {
            Self::new(Cause::OtherVersion, "its server is of another version than its cube; run `cube restart` there")
        } else {
            let before_usage = errors.split("usage: ssh").next().unwrap_or_default();
            let last_line = before_usage.lines().map(str::trim).rfind(|line| !line.is_empty());
            let is_about_keys = errors.contains("Permission denied (") || errors.contains("Host key verification");
            let cause = if is_about_keys { Cause::Keys } else { Cause::Network };
            Self::new(cause, last_line.unwrap_or("the connection was closed"))
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.problem)
    }
}

impl std::error::Error for Failure {}

fn upgrade_there(its_version: &str) -> String {
    let own = env!("CARGO_PKG_VERSION");
    format!("its cube is {its_version}; install cube {own} there, as with `make install`, and run `cube restart` there")
}

/// The `ssh` that has the host's `sh` run a script.
pub fn running(host: &Host, prompts: Prompts, script: &str) -> Result<Command> {
    let mut ssh = Command::new("ssh");
    ssh.args(ONE_WAY.split(' '));
    if prompts == Prompts::Refused {
        ssh.args(UNATTENDED.split(' '));
    }
    ssh.args(&host.ssh_options).arg("--").arg(&host.destination);
    ssh.arg(shlex::try_join(["exec", "sh", "-c", script])?);
    Ok(ssh)
}

/// The script that runs the host's cube with these arguments.
pub fn cube_script(host: &Host, arguments: &[&str]) -> Result<String> {
    let path = host.cube.as_deref().unwrap_or("cube");
    let program = match path.strip_prefix("~/") {
        Some(in_home) => format!("\"$HOME\"/{}", shlex::try_quote(in_home)?),
        None => shlex::try_quote(path)?.into_owned(),
    };
    let arguments = shlex::try_join(arguments.iter().copied())?;
    Ok(format!(
        "PATH=$PATH:{USUAL_FOLDERS}; command -v {program} >/dev/null || {{ echo {NO_CUBE} >&2; exit 127; }}; \
         exec {program} {arguments}"
    ))
}

/// A running `ssh`, which ends when this is dropped.
pub struct Ssh {
    errors: Arc<Mutex<Vec<u8>>>,
    error_reader: Task,
    _keeps_it_running: mpsc::Sender<()>,
}

impl Ssh {
    /// Why it has closed its output.
    pub async fn failure(mut self) -> Failure {
        _ = tokio::time::timeout(LAST_WORDS_TAKE, &mut self.error_reader.0).await;
        Failure::from_errors(&String::from_utf8_lossy(&self.errors.lock()))
    }
}

/// Returns once the host's server listens at the other end of the stream.
pub async fn connect(
    host: &Host,
    prompts: Prompts,
    environment: &[(OsString, OsString)],
) -> Result<(BufReader<UnixStream>, Ssh), Failure> {
    let started = start(host, prompts, environment).await;
    let (stream, ssh) = started.map_err(|error| Failure::new(Cause::Network, &format!("{error:#}")))?;
    let mut stream = BufReader::new(stream);
    let mut chatter = (&mut stream).take(MOST_CHATTER_BYTES);
    let mut line = Vec::new();
    while chatter.read_until(b'\n', &mut line).await.is_ok_and(|read| read > 0) {
        if let Some(versions) = String::from_utf8_lossy(&line).strip_prefix(LINK_GREETING) {
            check_versions(versions)?;
            return Ok((stream, ssh));
        }
        line.clear();
    }
    if chatter.limit() == 0 {
        return Err(Failure::new(Cause::Misbehaviour, "what answers there is not cube"));
    }
    Err(ssh.failure().await)
}

fn check_versions(versions: &str) -> Result<(), Failure> {
    let (link, cube) = versions.trim().split_once(' ').unwrap_or_default();
    let problem = match link.parse::<u32>() {
        Ok(LINK_VERSION) => return Ok(()),
        Ok(newer) if newer > LINK_VERSION => format!("its cube is {cube}; install that here, and run `cube restart`"),
        _ => upgrade_there(cube),
    };
    Err(Failure::new(Cause::OtherVersion, &problem))
}

async fn start(host: &Host, prompts: Prompts, environment: &[(OsString, OsString)]) -> Result<(UnixStream, Ssh)> {
    // Unlike a pipe, a socket cannot be opened by another process through /proc.
    let (stream, far_end) = socket_pair()?;
    let (errors, far_errors) = socket_pair()?;
    let mut ssh = running(host, prompts, &cube_script(host, &["link"])?)?;
    ssh.env_clear().envs(environment.iter().cloned());
    ssh.stdin(far_end.try_clone()?).stdout(far_end).stderr(far_errors);
    if prompts == Prompts::Refused {
        // A jump host's `ssh` does not get BatchMode. With no terminal and no askpass, it cannot ask either.
        ssh.env("SSH_ASKPASS_REQUIRE", "never").env_remove("DISPLAY");
        // SAFETY: `setsid` is safe to call between fork and exec.
        unsafe { ssh.pre_exec(|| Ok(setsid().map(drop)?)) };
    }

    let (keeps_it_running, dropped) = mpsc::channel();
    let (tell_of_start, start) = oneshot::channel();
    std::thread::Builder::new().name("ssh".into()).spawn(move || own(ssh, prompts, tell_of_start, &dropped))?;
    start.await?.context("cannot run ssh")?;
    let kept = Arc::<Mutex<Vec<u8>>>::default();
    let error_reader = Task::spawn(keep_last_of(errors, kept.clone()));
    Ok((stream, Ssh { errors: kept, error_reader, _keeps_it_running: keeps_it_running }))
}

fn socket_pair() -> Result<(UnixStream, OwnedFd)> {
    let (near, far) = std::os::unix::net::UnixStream::pair()?;
    near.set_nonblocking(true)?;
    Ok((UnixStream::from_std(near)?, far.into()))
}

/// Runs on a thread of its own. The server's loop collects its own children, and their ids may then be reused.
fn own(
    mut ssh: Command,
    prompts: Prompts,
    started: oneshot::Sender<std::io::Result<()>>,
    dropped: &mpsc::Receiver<()>,
) {
    let spawned = ssh.spawn();
    drop(ssh);
    let mut child = match spawned {
        Ok(child) => child,
        Err(error) => return drop(started.send(Err(error))),
    };
    _ = started.send(Ok(()));
    _ = dropped.recv();
    if prompts == Prompts::Refused {
        _ = killpg(Pid::from_raw(child.id() as i32), Signal::SIGKILL);
    }
    _ = child.kill();
    _ = child.wait();
}

/// The pause after each read keeps a flood of errors from costing anything.
async fn keep_last_of(mut errors: UnixStream, kept: Arc<Mutex<Vec<u8>>>) {
    let mut piece = [0; KEPT_ERROR_BYTES];
    while let Ok(read @ 1..) = errors.read(&mut piece).await {
        {
            let mut kept = kept.lock();
            kept.extend(&piece[..read]);
            let excess = kept.len().saturating_sub(KEPT_ERROR_BYTES);
            kept.drain(..excess);
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}
