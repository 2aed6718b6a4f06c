//! `cube worktree` lists, merges and removes a repository's worktrees. `cube new` and `cube diff` use it too.

use std::env;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use nix::sys::signal::{SigHandler, Signal, signal};
use serde_json::{Value, json};

use super::common::{Database, open_rulebook};
use super::connect::{call, call_if_running, require_person};
use super::output::{confirm, print_json, print_line, print_table, print_text};
use crate::config::{Config, Paths};
use crate::protocol::{Command as ServerCommand, SessionInfo};
use crate::server::worktrees::{OnLoss, Printing, Steps, await_end_of, sessions_in};
use crate::workspace::{Changes, Merged, Obstacle, Repository, Style, Wish, Worktree};

/// List, merge and remove the worktrees of this repository. `cube new --worktree` makes one
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cube worktree ls
  cube worktree merge fix-login --squash
  cube worktree remove fix-login")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the worktrees, with their branches and sessions
    #[command(alias = "list")]
    Ls {
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Merge a worktree's commits into its base. If that cannot finish, nothing changes
    Merge {
        name: String,
        /// Make one commit of them all
        #[arg(long)]
        squash: bool,
        /// Merge into this branch, in place of the base
        #[arg(long, value_name = "BRANCH")]
        into: Option<String>,
        /// On a conflict or uncommitted work, ask the worktree's agent to mend that
        #[arg(long)]
        ask_agent: bool,
    },
    /// End a worktree's sessions, and remove its folder and its branch
    #[command(alias = "rm")]
    Remove {
        name: String,
        /// Do it even if work would be lost
        #[arg(long)]
        force: bool,
    },
}

impl Args {
    pub fn run(self, paths: &Paths) -> Result<()> {
        let repository = repository_at(&env::current_dir().context("the current folder has gone")?)?;
        match self.command {
            Command::Ls { json } => list(paths, &repository, json),
            Command::Merge { name, squash, into, ask_agent } => {
                require_person(paths)?;
                let style = if squash { Style::Squash } else { Style::Merge };
                match repository.merge(&repository.worktree(&name)?, style, into.as_deref())? {
                    Merged::Done(sentence) => print_line(&sentence),
                    Merged::Stopped(obstacle) => {
                        offer_to_agent(paths, &repository.worktree(&name)?, obstacle, ask_agent)
                    }
                }
            }
            Command::Remove { name, force } => {
                remove(paths, &repository, &name, if force { OnLoss::Force } else { OnLoss::Stop })
            }
        }
    }
}

fn repository_at(folder: &Path) -> Result<Repository> {
    Repository::at(folder, env::vars_os().collect())
}

fn with_steps<T>(paths: &Paths, repository: &Repository, work: impl FnOnce(Steps) -> Result<T>) -> Result<T> {
    require_person(paths)?;
    let rulebook = open_rulebook(paths, &Config::load(paths)?, Database::ReadOnly);
    work(Steps { repository, rulebook: &rulebook, printing: Printing::ToStandardError })
}

/// Returns the folder of the worktree, which is made and set up if need be.
pub fn start(paths: &Paths, folder: &Path, wish: &Wish) -> Result<PathBuf> {
    let (worktree, remark) = with_steps(paths, &repository_at(folder)?, |steps| steps.start(wish))?;
    if let Some(remark) = remark {
        writeln!(io::stderr(), "cube: {remark}")?;
    }
    Ok(worktree.path)
}

fn list(paths: &Paths, repository: &Repository, as_json: bool) -> Result<()> {
    let sessions: Vec<SessionInfo> = call_if_running(paths, ServerCommand::List)?;
    let describe = |worktree: &Worktree| {
        json!({
            "name": worktree.name,
            "path": worktree.path.to_string_lossy(),
            "branch": worktree.branch,
            "base": worktree.base,
            "ahead": repository.ahead(worktree),
            // One that git cannot read must not pass for clean.
            "dirty": repository.uncommitted(worktree).map_or(true, |what| what.is_some()),
            "session": sessions_in(&worktree.path, &sessions).next().map(|session| &session.name),
        })
    };
    let worktrees: Vec<_> = repository.worktrees()?.iter().map(describe).collect();
    if as_json {
        return print_json(&worktrees);
    }
    let cell = |value: &Value| match value {
        Value::String(text) => paths.abbreviate(Path::new(text)),
        Value::Bool(true) => "yes".into(),
        Value::Number(number) => number.to_string(),
        _ => String::new(),
    };
    let row = |worktree: &Value| {
        ["name", "branch", "base", "ahead", "dirty", "session", "path"].map(|field| cell(&worktree[field]))
    };
    let headings = ["NAME", "BRANCH", "BASE", "AHEAD", "DIRTY", "SESSION", "FOLDER"];
    print_table(headings, worktrees.iter().map(row).collect(), "No worktrees.")
}

/// Always an error, since nothing was merged.
fn offer_to_agent(paths: &Paths, worktree: &Worktree, obstacle: Obstacle, is_decided: bool) -> Result<()> {
    let sessions: Vec<SessionInfo> = call_if_running(paths, ServerCommand::List)?;
    let Some(agent) = sessions_in(&worktree.path, &sessions).find(|session| session.has_agent()) else {
        bail!("{obstacle}. To have an agent mend that, start one with `cube new --worktree {}`", worktree.name);
    };
    if !is_decided && !confirm(&format!("{obstacle}. Ask the agent in {} to mend that?", agent.name))? {
        bail!("{obstacle}. With --ask-agent, cube hands that to the agent in {}", agent.name);
    }
    call::<()>(paths, ServerCommand::Prompt { pane: agent.key.clone(), text: obstacle.request.clone() })?;
    bail!("{obstacle}. The agent in {} has been asked to mend that; merge again when it is done", agent.name)
}

fn remove(paths: &Paths, repository: &Repository, name: &str, on_loss: OnLoss) -> Result<()> {
    // This process may run in one of the panes that are to end. Half a removal would be worse than a late end.
    // SAFETY: no handler is installed.
    unsafe { signal(Signal::SIGHUP, SigHandler::SigIgn) }?;
    let sessions: Vec<SessionInfo> = call_if_running(paths, ServerCommand::List)?;
    let own_key = env::var("CUBE_PANE").ok();
    let kill = |session: &SessionInfo| call::<()>(paths, ServerCommand::Kill { pane: session.key.clone() });
    let mut own_pane = None;
    let end_sessions = |ending: &[&SessionInfo]| {
        let (own, others): (Vec<_>, Vec<_>) = ending.iter().partition(|session| Some(&session.key) == own_key.as_ref());
        own_pane = own.first().map(|session: &&SessionInfo| (*session).clone());
        others.iter().try_for_each(|session| kill(session))?;
        await_end_of(&others);
        Ok(())
    };
    let done = with_steps(paths, repository, |steps| steps.remove(name, on_loss, &sessions, end_sessions))?;
    print_line(&done)?;
    own_pane.as_ref().map_or(Ok(()), kill)
}

/// Prints all that a session's branch has changed.
pub fn print_diff(paths: &Paths, pane: &str) -> Result<()> {
    require_person(paths)?;
    let sessions: Vec<SessionInfo> = call(paths, ServerCommand::List)?;
    let session = sessions.iter().find(|session| session.name == pane || session.key == pane);
    let session = session.with_context(|| format!("there is no session `{pane}`; `cube ls` lists them"))?;
    print_text(&Changes::of(&repository_at(&session.cwd)?, paths)?.diff()?)
}
