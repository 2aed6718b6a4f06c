//! Holds the commands about panes and the server, such as plain `cube`, `new`, `ls`, `send`, `kill` and `status`.

use std::env;
use std::io::{self, Read, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::attach::{NEEDS_TERMINAL, attach, has_terminal};
use super::connect::{Connection, call, call_if_running, restart};
use super::output::{Format, print_json, print_line, print_table};
use super::{host, welcome};
use crate::config::Paths;
use crate::protocol::{Ask, Command, NewPane, Opening, Presence, Program, SessionInfo, Status, Target};
use crate::server::{self, Lifetime};
use crate::text::{Named, visible};
use crate::workspace::Wish;

const MAX_COLUMNS: u16 = 1000;
const MAX_ROWS: u16 = 500;

#[derive(clap::Subcommand)]
pub enum PaneCommand {
    /// The same as plain `cube`
    #[command(alias = "a")]
    Attach,
    /// Open a pane that runs an agent, or a command
    #[command(after_help = "Examples:\n  cube new --name api --cwd ~/src/api\n  \
        cube new --detach --worktree fix-login --prompt 'Fix the login test'\n  \
        cube new -- claude --model opus\n  cube new -- htop")]
    New(New),
    /// Show all that waits for you, without the panes
    #[command(after_help = "Example, for tmux.conf:\n  bind i display-popup -E -w 90% -h 80% cube inbox")]
    Inbox,
    /// List the sessions
    Ls {
        /// Print a JSON array
        #[arg(long)]
        json: bool,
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
    /// Replace the server with this program. Panes, their history and waiting requests stay
    Restart,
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
        /// The descriptor of the state that the last server in this process left
        #[arg(long, hide = true)]
        take_over: Option<i32>,
        #[arg(long, hide = true)]
        check_handover: bool,
    },
}

#[derive(clap::Args, Default)]
pub struct New {
    /// Print the pane's name, and do not attach
    #[arg(long, short)]
    detach: bool,
    /// The session's name [default: that of the command; for an agent, of its worktree or folder]
    #[arg(long, short)]
    name: Option<String>,
    /// Open it on this other host
    #[arg(long, value_name = "NAME")]
    host: Option<String>,
    /// The folder to start in [default: this one, or home on another host]
    #[arg(long, value_name = "FOLDER")]
    cwd: Option<PathBuf>,
    /// The pane's size until a client shows it
    #[arg(long, value_name = "COLSxROWS", value_parser = parse_size)]
    size: Option<(u16, u16)>,
    /// Work in a git worktree of this name, so that agents do not collide
    #[arg(long, value_name = "NAME")]
    worktree: Option<String>,
    /// Start the worktree's branch here [default: the current HEAD]
    #[arg(long, value_name = "REF", requires = "worktree")]
    base: Option<String>,
    /// The worktree's branch, which may exist already [default: the worktree's name]
    #[arg(long, requires = "worktree")]
    branch: Option<String>,
    /// Check this pull request out in the worktree, with `gh`
    #[arg(long, value_name = "N", requires = "worktree")]
    pr: Option<u64>,
    /// The agent's first prompt
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    prompt: Option<String>,
    /// What to run [default: the first of claude, codex, gemini and opencode that is installed]
    #[arg(last = true)]
    command: Vec<String>,
}

fn parse_size(text: &str) -> Result<(u16, u16), String> {
    let (columns, rows) = text.split_once(['x', 'X']).unwrap_or_default();
    match (columns.parse(), rows.parse()) {
        (Ok(columns @ 1..=MAX_COLUMNS), Ok(rows @ 1..=MAX_ROWS)) => Ok((columns, rows)),
        _ => Err(format!("a size is written like 120x40, and is at most {MAX_COLUMNS}x{MAX_ROWS}")),
    }
}

impl New {
    fn open_on_host(self, paths: &Paths, host: &str) -> Result<()> {
        let Self { detach, name, cwd, size, worktree, base, branch, pr, prompt, command, .. } = self;
        ensure!(detach || has_terminal(), NEEDS_TERMINAL);
        let pane =
            NewPane { name, cwd: cwd.unwrap_or("~".into()), size, worktree, prompt, command, environment: Vec::new() };
        let opening = Opening { pane, program: Program::AsGiven, base, branch, pull_request: pr };
        let name: String = host::ask(paths, host, Ask::Open(opening))?;
        if detach { print_line(&name) } else { attach(paths, Target::Remote(name)) }
    }

    /// Makes the worktree, if one is asked for.
    fn request(self, paths: &Paths) -> Result<NewPane> {
        let Self { name, cwd, size, worktree, base, branch, pr, prompt, command, .. } = self;
        let folder = cwd.unwrap_or(".".into());
        let mut cwd = std::path::absolute(folder).context("the current folder has gone")?;
        if let Some(name) = worktree.clone() {
            // A slip in the program's name must not leave a worktree behind. One with a path may lie in that worktree.
            if let Some(program) = command.first().filter(|program| !program.contains('/') && !is_agents_name(program))
            {
                server::find_program(program, &env::var("PATH").unwrap_or_default(), &cwd)?;
            }
            cwd = super::worktree::start(paths, &cwd, &Wish { name, base, branch, pull_request: pr })?;
        }
        Ok(NewPane { name, cwd, size, worktree, prompt, command, environment: env::vars_os().collect() })
    }
}

/// The settings may give an agent another program.
fn is_agents_name(program: &str) -> bool {
    crate::agent::all().any(|agent| agent.profile().kind.command() == program)
}

/// Does what plain `cube` does.
pub fn attach_here(paths: &Paths) -> Result<()> {
    let is_inside_pane = env::var_os("CUBE_PANE").is_some();
    if has_terminal() && !is_inside_pane {
        welcome::first_launch(paths)?;
    }
    let request = New::default().request(paths)?;
    attach(paths, Target::Project(request))
}

impl PaneCommand {
    pub fn run(self, paths: &Paths) -> Result<()> {
        match self {
            Self::Attach => attach_here(paths),
            Self::Inbox => attach(paths, Target::Inbox),
            Self::New(new) if let Some(host) = new.host.clone() => new.open_on_host(paths, &host),
            Self::New(new) if new.detach => open_detached(paths, new.request(paths)?),
            Self::New(new) => attach(paths, Target::New(new.request(paths)?)),
            Self::Ls { json } => list(paths, Format::from_json_flag(json)),
            Self::Capture { pane, history } => {
                let text: String = call(paths, Command::Capture { pane, history })?;
                for line in text.lines() {
                    writeln!(io::stdout(), "{line}")?;
                }
                Ok(())
            }
            Self::Kill { pane } => call(paths, Command::Kill { pane }),
            Self::KillServer { keep_layout } => {
                let mut connection = Connection::require(paths)?;
                connection.call::<()>(Command::KillServer { keep_layout })?;
                // This read waits for the server's process to end, which closes the connection.
                _ = connection.0.read(&mut [0]);
                Ok(())
            }
            Self::Status { json } => status(paths, Format::from_json_flag(json)),
            Self::Presence { presence } => call(paths, Command::SetPresence(presence)),
            Self::Restart => {
                writeln!(io::stdout(), "The server now runs cube {}.", restart(paths)?).map_err(Into::into)
            }
            Self::Serve { check_handover: true, .. } => server::check_handover(paths),
            Self::Serve { while_used, take_over, .. } => {
                let lifetime = if while_used { Lifetime::WhileUsed } else { Lifetime::UntilStopped };
                match take_over {
                    Some(state) => server::take_over(paths.clone(), lifetime, state),
                    None => server::serve(paths.clone(), lifetime),
                }
            }
        }
    }
}

fn open_detached(paths: &Paths, request: NewPane) -> Result<()> {
    let mut connection = Connection::start(paths)?;
    let name: String = connection.call(Command::New(request))?;
    writeln!(io::stdout(), "{name}")?;
    Ok(())
}

fn list(paths: &Paths, format: Format) -> Result<()> {
    let remote = host::report_with_warning(paths)?.sessions;
    let mut sessions: Vec<SessionInfo> = call_if_running(paths, Command::List)?;
    sessions.extend(remote);
    if format == Format::Json {
        return print_json(&sessions);
    }
    let rows = sessions.iter().map(|session| session_row(session, paths)).collect();
    print_table(["NAME", "STATE", "BRANCH", "COST", "FOLDER"], rows, "No sessions.")
}

fn session_row(session: &SessionInfo, paths: &Paths) -> [String; 5] {
    let mut state = session.state.name().to_owned();
    if session.outside {
        state.push_str(", outside");
    }
    if session.ungated {
        state.push_str(", ungated");
    }
    if session.unreachable {
        state.push_str(", unreachable");
    }
    let branch = session.branch.clone().unwrap_or_default();
    let cost = session.cost_usd.map(|cost| format!("${cost:.2}")).unwrap_or_default();
    [session.name.clone(), state, branch, cost, paths.abbreviate(&session.cwd)]
}

fn status(paths: &Paths, format: Format) -> Result<()> {
    let status: Status = call(paths, Command::Status)?;
    if format == Format::Json {
        return print_json(&status);
    }
    let Status { version, pid, clients, sessions, pending, gate, model, .. } = &status;
    let presence = if status.away { "away" } else { "here" };
    let mut out = io::stdout();
    writeln!(out, "cube {version}, process {pid}")?;
    writeln!(out, "gate {gate}; model {}", visible(model))?;
    writeln!(out, "sessions {sessions}; waiting {pending}; clients {clients}; you are {presence}")?;
    for problem in &status.problems {
        writeln!(out, "trouble: {}", visible(problem))?;
    }
    Ok(())
}
