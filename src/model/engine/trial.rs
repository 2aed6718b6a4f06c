//! Tries a user's GGUF in a child process, where llama.cpp may abort, and finds how far its confidence can be trusted.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, bail, ensure};
use nix::sys::resource::{Resource, setrlimit};

use super::{Chat, ModelState, Report, Weights, likeliest, sure_from};
use crate::text::Named;

/// Each line has a class and a command.
const QUESTIONS: &str = include_str!("../../../model/trial.txt");
/// Nine in ten sure guesses should be right. This adds a margin, because there are so few questions.
const RIGHT_WHEN_SURE: f32 = 0.95;
const TIMEOUT: Duration = Duration::from_secs(600);
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// The confidence from which the model's guesses may be called sure.
pub fn try_in_child(file: &Path, report: Report) -> Result<f32> {
    ensure!(file.is_file(), "no such file: {}", file.display());
    let mut child = start_child(file)?;
    if let Err(error) = wait(&mut child, report) {
        child.kill()?;
        child.wait()?;
        return Err(error);
    }
    let output = child.wait_with_output()?;
    if let Some(signal) = output.status.signal() {
        bail!("bad file: {} crashed llama.cpp (signal {signal})", file.display());
    }
    let verdict: Result<f32, String> = serde_json::from_slice(&output.stdout).context("its trial gave no result")?;
    match verdict {
        Ok(threshold) => Ok(threshold),
        Err(why) => bail!("bad file: {}: {why}", file.display()),
    }
}

fn start_child(file: &Path) -> Result<Child> {
    // Linux can still run this program after an upgrade has replaced its file.
    let program = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { env::current_exe()? };
    let mut command = Command::new(program);
    command.args(["model", "try", "--"]).arg(file);
    command.env("GGML_NO_BACKTRACE", "1");
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    command.spawn().context("cannot start its trial")
}

fn wait(child: &mut Child, report: Report) -> Result<()> {
    let started = Instant::now();
    while child.try_wait()?.is_none() {
        report(ModelState::Loading)?;
        ensure!(started.elapsed() < TIMEOUT, "too slow: its trial took over {} s", TIMEOUT.as_secs());
        thread::sleep(POLL_INTERVAL);
    }
    Ok(())
}

/// Runs the trial in the child. It gives the threshold, or the reason why the file is of no use.
pub fn try_here(file: &Path) -> Result<f32, String> {
    examine(file).map_err(|error| format!("{error:#}"))
}

fn examine(file: &Path) -> Result<f32> {
    // An abort is an expected outcome here, and should leave no core file.
    setrlimit(Resource::RLIMIT_CORE, 0, 0)?;
    let weights = Weights::load(file)?;
    let mut chat = Chat::new(&weights)?;
    let mut guesses = Vec::new();
    for line in QUESTIONS.lines() {
        let Some((label, command)) = line.split_once(' ') else { continue };
        let estimate = chat.estimate(command, &|| Ok(()))?;
        let (class, confidence) = likeliest(&estimate.odds);
        ensure!(confidence.is_finite(), "its weights are damaged");
        let is_right = class.name() == label;
        guesses.push((confidence, is_right));
    }
    Ok(sure_from(guesses, RIGHT_WHEN_SURE))
}
