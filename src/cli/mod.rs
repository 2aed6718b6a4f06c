//! Parses the command line, and hands it to a subcommand or to the attaching client.

mod attach;
mod audit;
mod check;
mod common;
mod confine;
pub mod connect;
mod cost;
mod doctor;
mod events;
mod grants;
mod host;
mod http;
mod install;
mod judge;
mod link;
mod manual;
mod model;
mod output;
mod panes;
mod policy;
mod queue;
mod rules;
mod scripting;
mod secret;
mod telegram;
mod tmux_keys;
mod undo;
mod welcome;
mod worktree;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use crate::config::Paths;
use crate::text::visible_lines;

const EXAMPLES: &str = "\
Examples:
  cube                            attach, with an agent in this project
  cube new --worktree fix-login   another session, in a git worktree of its own
  cube check 'git push --force'   see how a command would be judged
  cube audit --decision denied    see what was refused
  cube undo --session api --turn  put back what its last turn changed

Inside cube, Ctrl-q answers a request and Ctrl-Space ? lists the keys.";

/// Hosts Claude Code, Codex, Gemini CLI and OpenCode in panes, and gates their tool calls.
///
/// With no command, cube attaches and shows a pane of this project, starting an agent here if there is none.
#[derive(Parser)]
#[command(name = "cube", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Pane(panes::PaneCommand),
    #[command(flatten)]
    Queue(queue::QueueCommand),
    Send(scripting::SendArgs),
    Wait(scripting::WaitArgs),
    /// Print an agent's last answer, whole
    Last {
        pane: String,
    },
    /// Print a line of JSON for each request, answer and change of state, as it happens
    Events,
    Worktree(worktree::Args),
    Host(host::Args),
    /// What another machine's cube runs here through ssh
    #[command(hide = true)]
    Link,
    Check(check::Args),
    Audit(audit::Args),
    Diff(undo::DiffArgs),
    Undo(undo::UndoArgs),
    Confine(confine::Args),
    Cost(cost::Args),
    Rules(rules::Args),
    Grants(grants::Args),
    Policy(policy::Args),
    Judge(judge::Args),
    Model(model::Args),
    Telegram(telegram::Args),
    Http(http::Args),
    TmuxKeys(tmux_keys::Args),
    Install(install::InstallArgs),
    Uninstall(install::UninstallArgs),
    /// Check everything that cube relies on, and say how to mend what is wrong
    Doctor,
    /// Print the completion script for a shell
    #[command(after_help = "Example:\n  cube completions fish > ~/.config/fish/completions/cube.fish")]
    Completions {
        shell: clap_complete::Shell,
    },
    /// Print the man page
    #[command(after_help = "Example:\n  cube man > ~/.local/share/man/man1/cube.1")]
    Man,
}

/// An error that is this, or has it as its context, ends the program with this status in place of 1.
#[derive(Debug)]
struct Exit {
    status: u8,
    message: String,
}

impl Exit {
    fn saying(status: u8, message: String) -> anyhow::Error {
        anyhow::Error::msg(Self { status, message })
    }

    fn not_run(status: u8) -> Self {
        Self { status, message: "not run".into() }
    }
}

impl std::fmt::Display for Exit {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.message)
    }
}

pub fn main() -> ExitCode {
    let Err(error) = run(Cli::parse()) else { return ExitCode::SUCCESS };
    if is_closed_pipe(&error) {
        return ExitCode::SUCCESS;
    }
    let message = format!("{error:#}");
    _ = writeln!(io::stderr(), "cube: {}", visible_lines(&message));
    match error.downcast_ref() {
        Some(Exit { status, .. }) => ExitCode::from(*status),
        None => ExitCode::FAILURE,
    }
}

fn run(cli: Cli) -> Result<()> {
    let paths = Paths::from_environment()?;
    let Some(command) = cli.command else { return panes::attach_here(&paths) };
    match command {
        Command::Pane(command) => command.run(&paths),
        Command::Queue(command) => command.run(&paths),
        Command::Doctor => doctor::run(&paths),
        Command::Completions { shell } => manual::completions(Cli::command(), shell),
        Command::Man => manual::man_page(Cli::command()),
        Command::Send(args) => args.run(&paths),
        Command::Wait(args) => args.run(&paths),
        Command::Last { pane } => scripting::print_last_answer(&paths, pane),
        Command::Events => events::run(&paths),
        Command::Worktree(args) => args.run(&paths),
        Command::Host(args) => args.run(&paths),
        Command::Link => link::run(&paths),
        Command::Check(args) => args.run(&paths),
        Command::Audit(args) => args.run(&paths),
        Command::Diff(args) => args.run(&paths),
        Command::Undo(args) => args.run(&paths),
        Command::Confine(args) => args.run(&paths),
        Command::Cost(args) => args.run(&paths),
        Command::Rules(args) => args.run(&paths),
        Command::Grants(args) => args.run(&paths),
        Command::Policy(args) => args.run(&paths),
        Command::Judge(args) => args.run(&paths),
        Command::Model(args) => args.run(&paths),
        Command::Telegram(args) => args.run(&paths),
        Command::Http(args) => args.run(&paths),
        Command::TmuxKeys(args) => args.run(&paths),
        Command::Install(args) => args.run(&paths),
        Command::Uninstall(args) => args.run(&paths),
    }
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let mut io_errors = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>());
    io_errors.any(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}
