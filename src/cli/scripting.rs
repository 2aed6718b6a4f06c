//! The commands with which a script drives sessions: `send`, `wait` and `last`.

use std::io::{self, Write};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::Exit;
use super::connect::call;
use super::output::print_text;
use crate::config::Paths;
use crate::protocol::{Command, IS_UNREACHABLE, Progress, SessionState, Stage};

const NEEDS_A_PERSON: u8 = 3;
const TIMED_OUT: u8 = 124;
/// How long the hook that ends a turn may lag behind the terminal's news of it.
const HOOK_PATIENCE: Duration = Duration::from_secs(2);
const SHORTEST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(200);

/// Submit text to a session as if typed and entered, or press keys in its pane
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cube send api 'Run the tests again'
  cube send api --wait 'What does this project do?'
  cube send --keys api C-c Up Enter")]
pub struct SendArgs {
    /// Return when the turn that the text starts has ended, and print its answer
    #[arg(long, conflicts_with = "keys")]
    wait: bool,
    /// Press keys, by tmux's names for them. Any other word is typed as it is
    #[arg(long)]
    keys: bool,
    pane: String,
    #[arg(required = true, allow_hyphen_values = true, value_name = "TEXT")]
    words: Vec<String>,
}

/// Wait until sessions are done (0), need a person (3) or have failed (1)
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cube wait api web --timeout 600")]
pub struct WaitArgs {
    #[arg(required = true, value_name = "PANE")]
    panes: Vec<String>,
    /// Return as soon as one of them has stopped, and print its name
    #[arg(long)]
    any: bool,
    /// Give up after this long, with status 124
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    timeout: Option<Duration>,
}

fn parse_seconds(text: &str) -> Result<Duration, String> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.ok_or_else(|| "a time is a number of seconds, such as 90 or 0.5".into())
}

impl SendArgs {
    pub fn run(mut self, paths: &Paths) -> Result<()> {
        // Since a text may start with a hyphen, a flag that follows it arrives among the words.
        if !self.keys && self.words.len() == 2 && self.words[1] == "--wait" {
            self.words.pop();
            self.wait = true;
        }
        let Self { wait, keys, pane, words } = self;
        if keys {
            return call(paths, Command::SendKeys { pane, keys: words });
        }
        let [text] = <[String; 1]>::try_from(words).map_err(|_| anyhow!("the text is one argument; quote it"))?;
        if wait { send_and_wait(paths, pane, text) } else { send(paths, &pane, text) }
    }
}

fn send(paths: &Paths, pane: &str, text: String) -> Result<()> {
    call::<()>(paths, Command::Send { pane: pane.into(), text })?;
    if progress_of(paths, pane).is_ok_and(|progress| progress.is_held_back) {
        writeln!(io::stderr(), "cube: {pane} is showing a dialog. The text is typed once that has been answered.")?;
    }
    Ok(())
}

/// A request that the turn raises is part of the turn, so this waits through it.
fn send_and_wait(paths: &Paths, pane: String, text: String) -> Result<()> {
    let session = progress_of(paths, &pane)?.session.with_context(|| format!("{pane} has ended"))?;
    ensure!(session.has_agent(), "{pane} runs no agent, so it has no turn to wait for");
    ensure!(!session.ungated, "{pane} is ungated, so cube cannot hear its answer");
    let await_agent = |is_wanted: &dyn Fn(&Progress, SessionState) -> bool| -> Result<(Progress, SessionState)> {
        let state_of =
            |progress: &Progress| progress.session.as_ref().filter(|now| now.has_agent()).map(|now| now.state);
        let is_over = |all: &[Progress]| state_of(&all[0]).is_none_or(|state| is_wanted(&all[0], state));
        let progress = poll(paths, std::slice::from_ref(&session.key), None, is_over)?.swap_remove(0);
        let state = state_of(&progress).with_context(|| format!("{pane} ended before it answered"))?;
        Ok((progress, state))
    };

    // An agent may fold a prompt into the turn that it is in, and then gives one answer to both.
    await_agent(&|_, state| !state.in_a_turn())?;
    // The terminal may hear of that turn's end before the hook that brings its answer. The hook may also be lost.
    poll(paths, std::slice::from_ref(&session.key), Some(HOOK_PATIENCE), |all| all[0].stage != Stage::Working)?;
    // Somebody else may have begun a turn meanwhile.
    let (before, _) = await_agent(&|_, state| !state.in_a_turn())?;
    let is_command = text.trim_start().starts_with(['/', '!']);
    send(paths, &pane, text)?;
    let has_had_turn = |progress: &Progress| progress.turns_ended > before.turns_ended;
    let (after, state) =
        await_agent(&|progress, _| has_had_turn(progress) || matches!(progress.stage, Stage::Done | Stage::Failed))?;
    match state {
        _ if has_had_turn(&after) && after.has_answered => print_last_answer(paths, session.key),
        _ if !has_had_turn(&after) && is_command => Ok(()),
        SessionState::Error | SessionState::TimedOut | SessionState::CutShort => {
            bail!("{pane} did not answer: its state is \"{state}\"")
        }
        _ => bail!("{pane} did not answer: its turn was interrupted, or never began"),
    }
}

impl WaitArgs {
    pub fn run(self, paths: &Paths) -> Result<()> {
        // A key stays the same when a session is renamed, or when its name is given to another.
        let started = Instant::now();
        let first = poll(paths, &self.panes, self.timeout, |_| true)?;
        let key_of =
            |(progress, name): (Progress, &String)| progress.session.map_or(name.clone(), |session| session.key);
        let keys: Vec<_> = first.into_iter().zip(&self.panes).map(key_of).collect();

        let has_stopped = |progress: &Progress| progress.stage != Stage::Working;
        let is_over =
            |all: &[Progress]| if self.any { all.iter().any(has_stopped) } else { all.iter().all(has_stopped) };
        let last = poll(paths, &keys, self.timeout.map(|limit| limit.saturating_sub(started.elapsed())), is_over)?;
        let names_at = |stage: Stage| {
            let named = self.panes.iter().zip(&last).filter(|(_, progress)| progress.stage == stage);
            named.map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", ")
        };
        if !is_over(&last) {
            return Err(Exit::saying(TIMED_OUT, format!("still working: {}", names_at(Stage::Working))));
        }
        let worst = last.iter().map(|progress| progress.stage).max().unwrap_or(Stage::Done);
        if self.any {
            let index = last.iter().position(|progress| progress.stage == worst).unwrap_or(0);
            writeln!(io::stdout(), "{}", self.panes[index])?;
        }
        match worst {
            Stage::Working | Stage::Done => Ok(()),
            Stage::NeedsPerson => Err(Exit::saying(NEEDS_A_PERSON, format!("waiting for you: {}", names_at(worst)))),
            Stage::Failed => bail!("failed: {}", names_at(worst)),
        }
    }
}

fn progress_of(paths: &Paths, pane: &str) -> Result<Progress> {
    let [progress] = call(paths, Command::Progress { panes: vec![pane.into()] })?;
    Ok(progress)
}

/// Asks until the answer is the wanted one or the time is up. Holding no connection, it carries on through a restart,
/// and through the break of a link.
fn poll(
    paths: &Paths,
    panes: &[String],
    limit: Option<Duration>,
    is_wanted: impl Fn(&[Progress]) -> bool,
) -> Result<Vec<Progress>> {
    let started = Instant::now();
    loop {
        let progress = call::<Vec<Progress>>(paths, Command::Progress { panes: panes.to_vec() });
        let waited = started.elapsed();
        let is_late = limit.is_some_and(|limit| waited >= limit);
        match progress {
            Ok(progress) if is_wanted(&progress) || is_late => return Ok(progress),
            Ok(_) => {}
            Err(error) if !error.to_string().contains(IS_UNREACHABLE) => return Err(error),
            Err(error) if is_late => return Err(Exit::saying(TIMED_OUT, error.to_string())),
            Err(_) => {}
        }
        thread::sleep((waited / 10).clamp(SHORTEST_PAUSE, LONGEST_PAUSE));
    }
}

pub fn print_last_answer(paths: &Paths, pane: String) -> Result<()> {
    let answer: String = call(paths, Command::LastAnswer { pane })?;
    print_text(&answer)
}
