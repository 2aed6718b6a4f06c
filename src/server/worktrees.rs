//! The steps of starting and removing a worktree that involve the project's own commands. The dialogs and the command
//! line both take them.

use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use anyhow::{Context, Result, bail, ensure};

use super::panes::HANG_UP_GRACE;
use crate::gate::WorktreeScripts;
use crate::platform::process;
use crate::protocol::SessionInfo;
use crate::rulebook::{Rulebook, Script};
use crate::workspace::{Repository, Wish, Worktree};

const LAST_LINES: usize = 3;
const FROM_A_FORK: &str = "The pull request comes from a fork, so no ignored file was copied and no set-up was run.";

/// Where the output of a project's command goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Printing {
    ToStandardError,
    /// Its last lines are part of the error.
    OnlyOnFailure,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnLoss {
    Stop,
    Force,
}

pub struct Steps<'a> {
    pub repository: &'a Repository,
    pub rulebook: &'a Rulebook,
    pub printing: Printing,
}

impl Steps<'_> {
    /// Returns the worktree, and a remark if its set-up was left out.
    pub fn start(&self, wish: &Wish) -> Result<(Worktree, Option<String>)> {
        let worktree = self.repository.make_worktree(wish)?;
        if !worktree.awaits_setup() {
            let remark = wish.pull_request.map(|_| FROM_A_FORK.to_owned());
            return Ok((worktree, remark));
        }
        let stays =
            || format!("the worktree is at {}, and asking for it again repeats the set-up", worktree.path.display());
        let remark = self.run(&worktree, "set-up", |scripts| &scripts.setup).with_context(stays)?;
        if remark.is_none() {
            self.repository.note_set_up(&worktree)?;
        }
        Ok((worktree, remark))
    }

    /// `end_sessions` returns once they have ended. The result says what was done.
    pub fn remove(
        &self,
        name: &str,
        on_loss: OnLoss,
        sessions: &[SessionInfo],
        end_sessions: impl FnOnce(&[&SessionInfo]) -> Result<()>,
    ) -> Result<String> {
        let checked = || -> Result<Worktree> {
            let worktree = self.repository.worktree(name)?;
            if on_loss == OnLoss::Stop {
                self.repository.check_removal(&worktree)?;
            }
            Ok(worktree)
        };
        let path = checked()?.path;
        let (outside, in_panes): (Vec<_>, Vec<_>) = sessions_in(&path, sessions).partition(|session| session.outside);
        if let (Some(session), OnLoss::Stop) = (outside.first(), on_loss) {
            bail!("{} works there outside cube, which cannot end it, so {name} was not removed", session.name);
        }
        end_sessions(&in_panes)?;

        // A session may have written more before it ended.
        let worktree = checked()?;
        let remark = match self.run(&worktree, "tear-down", |scripts| &scripts.teardown) {
            Ok(remark) => remark,
            Err(error) if on_loss == OnLoss::Force => Some(format!("{error:#}")),
            Err(error) => return Err(error.context(format!("{name} was not removed"))),
        };
        let done = self.repository.remove(&worktree)?;
        Ok(remark.map_or(done.clone(), |remark| format!("{done} {remark}")))
    }

    /// Returns a remark if there is such a command, and it was not run.
    fn run(
        &self,
        worktree: &Worktree,
        what: &str,
        pick: fn(&WorktreeScripts) -> &Option<String>,
    ) -> Result<Option<String>> {
        let script = match self.rulebook.worktree_script(&self.repository.project.root, pick) {
            Script::Trusted(script) if worktree.path.is_dir() => script,
            Script::Trusted(_) | Script::None => return Ok(None),
            Script::Untrusted => {
                return Ok(Some(format!("The project's {what} command did not run: `cube rules trust` allows it.")));
            }
        };
        // A pipe would stay open for as long as anything that the command leaves in the background.
        let log = tempfile::NamedTempFile::new()?;
        let output = || -> io::Result<Stdio> {
            Ok(if self.printing == Printing::ToStandardError {
                io::stderr().into()
            } else {
                log.as_file().try_clone()?.into()
            })
        };
        let status = self.repository.script(worktree, &script).stdout(output()?).stderr(output()?).status()?;
        let printed = String::from_utf8_lossy(&fs::read(&log)?).into_owned();
        let lines: Vec<_> = printed.lines().collect();
        let last_words = lines[lines.len().saturating_sub(LAST_LINES)..].join(" ");
        ensure!(status.success(), "the {what} command failed ({status}). {last_words}");
        Ok(None)
    }
}

/// Agents come before shells.
pub fn sessions_in<'s>(folder: &Path, sessions: &'s [SessionInfo]) -> impl Iterator<Item = &'s SessionInfo> {
    let mut inside: Vec<_> = sessions.iter().filter(|session| session.cwd.starts_with(folder)).collect();
    inside.sort_by_key(|session| !session.has_agent());
    inside.into_iter()
}

/// Waits for the programs of panes that were closed. The server kills one that ignores its hang-up.
pub fn await_end_of(sessions: &[&SessionInfo]) {
    let deadline = Instant::now() + 2 * HANG_UP_GRACE;
    let programs = || sessions.iter().filter_map(|session| session.pid);
    while programs().any(process::is_alive) && Instant::now() < deadline {
        thread::sleep(Duration::from_millis(10));
    }
}
