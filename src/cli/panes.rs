//! The commands about panes and the server: `cube`, `new`, `ls`, `send`, `capture`, `kill`, `status` and the like.

use std::env;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::attach::{attach, has_terminal};
use super::connect::{Connection, call, call_if_running};
use super::{print_json, print_table, welcome};
use crate::agent;
use crate::config::Paths;
use crate::platform::git;
use crate::protocol::{Command, NewPane, Presence, SessionInfo, Status, Target};
use crate::server::{Lifetime, serve};
use crate::text::{Named, visible};

#[derive(clap::Subcommand)]
pub enum PaneCommand {
    /// The same as plain `cube`
    #[command(alias = "a")]
    Attach,
    /// Open a pane that runs Claude Code, or a command
    #[command(after_help = "Examples:\n  cube new --name api --cwd ~/src/api\n  \
        cube new --detach --worktree fix-login --prompt 'Fix the login test'\n  \
        cube new -- claude --model opus\n  cube new -- htop")]
    New(New),
    /// List the sessions
    Ls {
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Submit text to a session, as if typed and entered
    #[command(after_help = "Example:\n  cube send api 'Run the tests again'")]
    Send {
        pane: String,
        #[arg(allow_hyphen_values = true)]
        text: String,
    },
    /// Print a pane's screen as plain text
    #[command(after_help = "Example:\n  cube capture api --history | grep error")]
    Capture {
        pane: String,
        /// Print its history first
        #[arg(long)]
        history: bool,
    },
    /// End a pane
    Kill { pane: String },
    /// End every pane and the server
    KillServer {
        /// Bring the panes back at the next start, with their conversations resumed
        #[arg(long)]
        keep_layout: bool,
    },
    /// Show the server's state, and anything that troubles it
    Status {
        /// Print a JSON object
        #[arg(long)]
        json: bool,
    },
    /// Say whether you are away, so that requests go to your phone
    Presence {
        /// auto, away or here
        presence: Presence,
    },
    /// Run the server in the foreground, as systemd and launchd want it
    Serve {
        #[arg(long, hide = true)]
        while_used: bool,
    },
}

#[derive(clap::Args, Default)]
pub struct New {
    /// Print the pane's name, and do not attach
    #[arg(long, short)]
    detach: bool,
    /// The session's name [default: that of the command; for Claude, of its worktree or folder]
    #[arg(long, short)]
    name: Option<String>,
    /// The folder to start in [default: this one]
    #[arg(long, value_name = "FOLDER")]
    cwd: Option<PathBuf>,
    /// The pane's size until a client shows it
    #[arg(long, value_name = "COLSxROWS", value_parser = size)]
    size: Option<(u16, u16)>,
    /// Work in a git worktree of this name, so that agents do not collide
    #[arg(long, value_name = "NAME")]
    worktree: Option<String>,
    /// Claude's first prompt
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    prompt: Option<String>,
    /// What to run [default: Claude Code]
    #[arg(last = true)]
    command: Vec<String>,
}

fn size(text: &str) -> Result<(u16, u16), String> {
    let (columns, rows) = text.split_once(['x', 'X']).unwrap_or_default();
    let size = columns.parse().ok().zip(rows.parse().ok()).filter(|size| matches!(size, (1..=1000, 1..=500)));
    size.ok_or("a size is written like 120x40, and is at most 1000x500".into())
}

impl New {
    fn request(self) -> Result<NewPane> {
        let Self { name, size, mut worktree, prompt, command, .. } = self;
        let mut cwd = std::path::absolute(self.cwd.unwrap_or(".".into())).context("the current folder has gone")?;
        // An agent makes its own worktree.
        let is_agent =
            |program: &String| agent::all().any(|agent| Path::new(program).ends_with(agent.profile().command));
        let runs_agent = command.first().is_none_or(is_agent);
        if !runs_agent && let Some(name) = worktree.take() {
            cwd = git::worktree(&cwd, agent::default().profile().worktrees, &name)?;
        }
        Ok(NewPane { name, cwd, size, worktree, prompt, command, environment: env::vars_os().collect() })
    }
}

/// Plain `cube`.
pub fn attach_here(paths: &Paths) -> Result<()> {
    if has_terminal() && env::var_os("CUBE_PANE").is_none() {
        welcome::first_launch(paths)?;
    }
    attach(paths, Target::Project(New::default().request()?))
}

impl PaneCommand {
    pub fn run(self, paths: &Paths) -> Result<()> {
        match self {
            Self::Attach => attach_here(paths),
            Self::New(new) if new.detach => {
                let request = new.request()?;
                let name: String = Connection::start(paths)?.call(Command::New(request))?;
                Ok(writeln!(io::stdout(), "{name}")?)
            }
            Self::New(new) => attach(paths, Target::New(new.request()?)),
            Self::Ls { json } => list(paths, json),
            Self::Send { pane, text } => call(paths, Command::Send { pane, text }),
            Self::Capture { pane, history } => {
                let text: String = call(paths, Command::Capture { pane, history })?;
                Ok(text.lines().try_for_each(|line| writeln!(io::stdout(), "{line}"))?)
            }
            Self::Kill { pane } => call(paths, Command::Kill { pane }),
            Self::KillServer { keep_layout } => {
                let mut connection = Connection::require(paths)?;
                connection.call::<()>(Command::KillServer { keep_layout })?;
                // The connection closes as the server's process ends.
                _ = connection.0.read(&mut [0]);
                Ok(())
            }
            Self::Status { json } => status(paths, json),
            Self::Presence { presence } => call(paths, Command::SetPresence(presence)),
            Self::Serve { while_used } => {
                serve(paths.clone(), if while_used { Lifetime::WhileUsed } else { Lifetime::UntilStopped })
            }
        }
    }
}

fn list(paths: &Paths, json: bool) -> Result<()> {
    let sessions: Vec<SessionInfo> = call_if_running(paths, Command::List)?;
    if json {
        return print_json(&sessions);
    }
    let row = |session: &SessionInfo| {
        let marks = [(session.outside, "outside"), (session.ungated, "ungated")]
            .into_iter()
            .filter_map(|(is, mark)| is.then_some(mark));
        let state = [session.state.name()].into_iter().chain(marks).collect::<Vec<_>>().join(", ");
        let cost = session.cost_usd.map(|cost| format!("${cost:.2}")).unwrap_or_default();
        [session.name.clone(), state, session.branch.clone().unwrap_or_default(), cost, paths.abbreviate(&session.cwd)]
    };
    print_table(["NAME", "STATE", "BRANCH", "COST", "FOLDER"], sessions.iter().map(row).collect(), "No sessions.")
}

fn status(paths: &Paths, json: bool) -> Result<()> {
    let status: Status = call(paths, Command::Status)?;
    if json {
        return print_json(&status);
    }
    let Status { version, pid, clients, sessions, pending, gate, model, away, .. } = &status;
    let mut out = io::stdout();
    writeln!(out, "cube {version}, process {pid}\ngate {gate}; model {}", visible(model))?;
    writeln!(
        out,
        "sessions {sessions}; waiting {pending}; clients {clients}; you are {}",
        if *away { "away" } else { "here" }
    )?;
    Ok(status.problems.iter().try_for_each(|trouble| writeln!(out, "trouble: {}", visible(trouble)))?)
}
