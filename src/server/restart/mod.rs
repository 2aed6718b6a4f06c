//! Replaces the server with another program, in the same process, so that the panes' programs stay its children.
//!
//! The server stops taking connections, which then wait in the socket's queue. At the first moment with no work under
//! way it writes down its state, has the new program read that as a trial, and only then becomes that program.

mod activity;
mod state;

use std::convert::Infallible;
use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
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
use crate::agent;
use crate::config::{Config, Paths};
use crate::platform::handover::{Passed, Passing};
use crate::platform::process;
use crate::remote::HostList;
use crate::rulebook::Rulebook;

const LOOK_EVERY: Duration = Duration::from_millis(2);
const CLOSED_FOR: Duration = Duration::from_secs(1);
const OPEN_FOR: Duration = Duration::from_millis(300);
const PATIENCE: Duration = Duration::from_secs(12);
const TRIAL_PATIENCE: Duration = Duration::from_secs(20);
/// What the new program prints once it has read the state. A program that merely succeeds is not taken for cube.
const READY: &str = "cube can take over";

pub struct Pending {
    program: PathBuf,
    caller: UnixStream,
    reopen_at: Instant,
    give_up_at: Instant,
}

enum NotHandedOver {
    /// It may yet happen.
    Busy,
    Failed(anyhow::Error),
}

impl Server {
    pub(super) fn begin_restart(&mut self, program: PathBuf, caller: UnixStream) {
        if self.restart.is_some() {
            _ = reply::<()>(&caller, Err(anyhow!("another restart is under way")));
            return;
        }
        self.restart = Some(Pending {
            program,
            caller,
            reopen_at: Instant::now() + CLOSED_FOR,
            give_up_at: Instant::now() + PATIENCE,
        });
        self.continue_restart();
    }

    pub(super) fn continue_restart(&mut self) {
        let Some(mut pending) = self.restart.take() else { return };
        let door = self.shared.door();
        let closed = door.close();
        let error = match self.try_to_hand_over(&pending, door.is_quiet()) {
            NotHandedOver::Failed(error) => Some(error),
            NotHandedOver::Busy if Instant::now() < pending.give_up_at => None,
            NotHandedOver::Busy => Some(anyhow!("it is busy, as with an undo or a set-up; try again in a moment")),
        };
        if let Some(error) = error {
            _ = reply::<()>(&pending.caller, Err(error.context("the server was not restarted, and carries on")));
            return;
        }
        // A long job must not hold up every call, so those that wait are let in between attempts.
        let pause = if Instant::now() < pending.reopen_at {
            closed.keep_closed();
            LOOK_EVERY
        } else {
            pending.reopen_at = Instant::now() + OPEN_FOR + CLOSED_FOR;
            OPEN_FOR
        };
        self.restart = Some(pending);
        self.timers.schedule(Timer::Restart, pause);
    }

    fn try_to_hand_over(&mut self, pending: &Pending, is_door_quiet: bool) -> NotHandedOver {
        self.route();
        self.save_layout();
        self.layouts.finish();
        let frozen = is_door_quiet.then(|| self.shared.activity.freeze()).flatten();
        let Some(_frozen) = frozen.filter(|_| self.is_at_rest()) else { return NotHandedOver::Busy };
        let Err(error) = self.become_successor(pending);
        NotHandedOver::Failed(error)
    }

    fn become_successor(&self, pending: &Pending) -> Result<Infallible> {
        ensure!(self.phase == Phase::Running, "it is ending");
        ensure!(self.shared.release.record_missing() == 0, "some answers have yet to be written to the audit");

        let mut passing = Passing::default();
        // The state holds the panes' text and the user's variables, so it lies in a private folder, and has no name.
        let folder = &self.shared.home.folder;
        let mut file =
            tempfile::tempfile_in(folder).with_context(|| format!("cannot write in {}", folder.display()))?;
        write_state(&file, &Handover::of(self, &pending.caller, &mut passing)?)?;
        try_out(&pending.program, &mut file, tempfile::tempfile_in(folder)?)?;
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
fn try_out(program: &Path, state: &mut File, mut output: File) -> Result<()> {
    state.rewind()?;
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
    Handover::read(io::stdin())?;
    // The running server keeps the last good version of a broken file, and its successor would have none.
    Config::load(paths)?;
    HostList::load(paths)?;
    let rulebook = Rulebook::new(paths.clone(), None, agent::rules());
    rulebook.warm_up();
    let problems = rulebook.problems();
    ensure!(problems.is_empty(), "{}", problems.join("; "));
    ensure!(Home::new(paths).has_shim(), "cube-hook is not beside it; install both in one folder");
    Ok(writeln!(io::stdout(), "{READY}")?)
}

/// The new program's side of the real thing. `state` is the descriptor of the file that holds the state.
pub fn take_over(paths: Paths, lifetime: Lifetime, state: RawFd) -> Result<()> {
    let file: File = Passed::numbered(state).take();
    lifetime::succeed(paths, lifetime, Handover::read(file)?)
}
