//! Replaces the server with another program, in the same process, so that the panes' programs stay its children.
//!
//! The server stops taking connections, which then wait in the socket's queue. At the first moment with no work under
//! way it writes down its state, has the new program read that as a trial, and only then becomes that program.

mod activity;
mod state;

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Seek, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};

pub use self::activity::{Activity, Busy};
pub use self::state::Handover;
use super::Server;
use super::home::Home;
use super::lifetime::{self, Lifetime, Phase};
use super::socket::reply;
use super::timers::Timer;
use crate::config::Paths;
use crate::platform::handover::{Passed, Passing};
use crate::platform::process;

const LOOK_EVERY: Duration = Duration::from_millis(2);
/// Calls wait for as long as a restart does.
const PATIENCE: Duration = Duration::from_secs(12);
const TRIAL_PATIENCE: Duration = Duration::from_secs(20);
/// What the new program prints once it has read the state. A program that merely succeeds is not taken for cube.
const READY: &str = "cube can take over";

pub struct Pending {
    program: PathBuf,
    caller: UnixStream,
    give_up_at: Instant,
}

impl Server {
    pub(super) fn begin_restart(&mut self, program: PathBuf, caller: UnixStream) {
        if self.restart.is_some() {
            _ = reply::<()>(&caller, Err(anyhow!("another restart is under way")));
            return;
        }
        self.restart = Some(Pending { program, caller, give_up_at: Instant::now() + PATIENCE });
        self.continue_restart();
    }

    pub(super) fn continue_restart(&mut self) {
        let Some(pending) = self.restart.take() else { return };
        let door = self.shared.door();
        let reopen = door.close();
        let error = match self.try_to_hand_over(&pending, door.is_quiet()) {
            Ok(_) if Instant::now() < pending.give_up_at => {
                reopen.keep_closed();
                self.restart = Some(pending);
                return self.timers.schedule(Timer::Restart, LOOK_EVERY);
            }
            Ok(obstacle) => anyhow!("{obstacle}; try again in a moment"),
            Err(error) => error,
        };
        _ = reply::<()>(&pending.caller, Err(error.context("the server was not restarted, and carries on")));
    }

    /// Returns only if it has not happened: with what it must wait for, or with why it cannot.
    fn try_to_hand_over(&mut self, pending: &Pending, is_door_quiet: bool) -> Result<&'static str> {
        ensure!(self.phase == Phase::Running, "it is ending");
        self.route();
        self.save_layout();
        self.layouts.finish();
        if self.clients.any_is_in_mid_gesture() {
            return Ok("somebody is typing in one of its dialogs");
        }
        let frozen = is_door_quiet.then(|| self.shared.activity.freeze()).flatten();
        let Some(_frozen) = frozen.filter(|_| self.is_at_rest()) else {
            return Ok("it is busy, as with an undo or a set-up");
        };
        ensure!(self.shared.release.record_missing() == 0, "some answers have yet to be written to the audit");

        let mut passing = Passing::default();
        let mut file = tempfile::tempfile().context("cannot make a file for its state")?;
        write_state(&file, &Handover::of(self, &pending.caller, &mut passing)?)?;
        try_out(&pending.program, &mut file)?;
        file.rewind()?;
        passing.pass(&file);
        let mut successor = Command::new(&pending.program);
        successor.args(["serve", "--take-over", &file.as_raw_fd().to_string()]);
        successor.args((self.lifetime == Lifetime::WhileUsed).then_some("--while-used"));
        Err(passing.exec(&mut successor)).with_context(|| format!("cannot run {}", pending.program.display()))
    }

    /// Whether each caller that waits still has its request in the queue, and so no reply is on its way.
    fn is_at_rest(&self) -> bool {
        let awaited = self.shared.callers.awaited();
        self.shared.read_broker(|broker| !broker.has_actions() && awaited.iter().all(|id| broker.queue().holds(*id)))
    }
}

fn write_state(file: &File, state: &Handover) -> Result<()> {
    let mut writer = BufWriter::new(file);
    serde_json::to_writer(&mut writer, state).context("its state cannot be written down")?;
    Ok(writer.flush()?)
}

/// Has the program read the state, in a process of its own that holds none of the descriptors.
fn try_out(program: &Path, state: &mut File) -> Result<()> {
    state.rewind()?;
    let mut output = tempfile::tempfile()?;
    let mut trial = Command::new(program);
    trial.args(["serve", "--check-handover"]).stdin(Stdio::from(state.try_clone()?));
    trial.stdout(output.try_clone()?).stderr(output.try_clone()?);
    let mut trial = trial.spawn().with_context(|| format!("cannot run {}", program.display()))?;
    let Some(status) = process::wait_within(&mut trial, TRIAL_PATIENCE)? else {
        trial.kill()?;
        bail!("{} did not answer", program.display());
    };
    output.rewind()?;
    let said = io::read_to_string(output).unwrap_or_default();
    let said = said.trim().trim_start_matches("cube: ");
    ensure!(status.success() && said == READY, "{} cannot take over ({status}): {said}", program.display());
    Ok(())
}

/// The new program's side of the trial. The state is on standard input.
pub fn check_handover(paths: &Paths) -> Result<()> {
    Handover::read(BufReader::new(io::stdin()))?;
    ensure!(Home::new(paths).has_shim(), "cube-hook is not beside it; install both, with `make install`");
    Ok(writeln!(io::stdout(), "{READY}")?)
}

/// The new program's side of the real thing. `state` is the descriptor of the file that holds the state.
pub fn take_over(paths: Paths, lifetime: Lifetime, state: RawFd) -> Result<()> {
    let file: File = Passed::numbered(state).take();
    lifetime::succeed(paths, lifetime, Handover::read(BufReader::new(file))?)
}
