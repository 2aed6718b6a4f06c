//! Runs the user's `notify.command`, to get the attention of a user who is not looking.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use super::environment::Environment;
use super::problems::report;
use super::shared::Shared;
use crate::platform::process;
use crate::protocol::Component;
use crate::text::clip;
use crate::text::mask::mask;

const TIME_LIMIT: Duration = Duration::from_secs(10);
/// How much of a text a notification shows.
pub const SHOWN_COLUMNS: usize = 200;
/// Masking reads well past what is shown, so that it knows a secret that the cut goes through.
pub const MASKED_COLUMNS: usize = 2000;

/// The start of a text, fit to leave the machine.
pub fn masked(text: &str) -> String {
    mask(&clip(text, MASKED_COLUMNS)).into_owned()
}

pub fn run(shared: &Arc<Shared>, script: &str, environment: &Environment, title: &str, detail: &str) {
    let mut command = Command::new("/bin/sh");
    // The texts go in variables, so that the shell never reads them as code.
    command.args(["-c", script]).env_clear().envs(environment.clone());
    command.env("CUBE_TITLE", title).env("CUBE_MESSAGE", clip(detail, SHOWN_COLUMNS));
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    shared.spawn(|shared| {
        let ran = run_within_limit(command).context("notify.command failed");
        shared.report(report(Component::Notifier, ran));
    });
}

/// One that hangs is ended with all that it started, as each holds a thread that other work needs.
fn run_within_limit(mut command: Command) -> Result<()> {
    let mut notifier = command.process_group(0).spawn()?;
    let Some(status) = process::wait_within(&mut notifier, TIME_LIMIT)? else {
        killpg(Pid::from_raw(notifier.id() as i32), Signal::SIGKILL)?;
        notifier.wait()?;
        bail!("it was still running after {} s, and was ended", TIME_LIMIT.as_secs());
    };
    ensure!(status.success(), "{status}");
    Ok(())
}
