//! The subcommands, and the attaching client.

mod attach;
mod audit;
mod check;
pub mod connect;
mod cost;
mod doctor;
mod grants;
mod http;
mod install;
mod judge;
mod manual;
mod model;
mod panes;
mod policy;
mod queue;
mod rules;
mod telegram;
mod welcome;

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use unicode_width::UnicodeWidthStr;

use crate::config::Paths;
use crate::text::{visible, visible_lines};

const EXAMPLES: &str = "\
Examples:
  cube                            attach, with Claude Code in this project
  cube new --worktree fix-login   another session, in a git worktree of its own
  cube check 'git push --force'   see how a command would be judged
  cube audit --decision denied    see what was refused

Inside cube, Ctrl-q answers a request and Ctrl-Space ? lists the keys.";

/// Hosts Claude Code sessions in panes, and gates their tool calls.
///
/// With no command, cube attaches and shows a pane of this project, starting Claude Code here if there is none.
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
    Check(check::Args),
    Audit(audit::Args),
    Cost(cost::Args),
    Rules(rules::Args),
    Grants(grants::Args),
    Policy(policy::Args),
    Judge(judge::Args),
    Model(model::Args),
    Telegram(telegram::Args),
    Http(http::Args),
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

/// Put on an error as context, it chooses the exit status in place of 1.
#[derive(Debug)]
struct Exit(u8);

impl std::fmt::Display for Exit {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("not run")
    }
}

pub fn main() -> ExitCode {
    match run(Cli::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            _ = writeln!(io::stderr(), "cube: {}", visible_lines(&format!("{error:#}")));
            error.downcast_ref().map_or(ExitCode::FAILURE, |Exit(code)| ExitCode::from(*code))
        }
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
        Command::Check(args) => args.run(&paths),
        Command::Audit(args) => args.run(&paths),
        Command::Cost(args) => args.run(&paths),
        Command::Rules(args) => args.run(&paths),
        Command::Grants(args) => args.run(&paths),
        Command::Policy(args) => args.run(&paths),
        Command::Judge(args) => args.run(&paths),
        Command::Model(args) => args.run(&paths),
        Command::Telegram(args) => args.run(&paths),
        Command::Http(args) => args.run(&paths),
        Command::Install(args) => args.run(&paths),
        Command::Uninstall(args) => args.run(&paths),
    }
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>()).any(|io| io.kind() == io::ErrorKind::BrokenPipe)
}

fn print_json(value: &impl serde::Serialize) -> Result<()> {
    audit::write_json(&mut io::stdout().lock(), value)
}

/// Prints aligned columns, whole. With no rows, only a terminal is told so.
fn print_table<const N: usize>(headings: [&str; N], mut rows: Vec<[String; N]>, if_empty: &str) -> Result<()> {
    if rows.is_empty() {
        return if io::stdout().is_terminal() { Ok(writeln!(io::stdout(), "{if_empty}")?) } else { Ok(()) };
    }
    rows.insert(0, headings.map(String::from));
    rows.iter_mut().flatten().for_each(|cell| *cell = visible(cell).into_owned());
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].width()).max().unwrap_or(0));
    for row in &rows {
        let padded = row
            .iter()
            .zip(widths)
            .take(N - 1)
            .map(|(cell, width)| cell.clone() + &" ".repeat(width + 2 - cell.width()));
        writeln!(io::stdout(), "{}{}", padded.collect::<String>(), row[N - 1])?;
    }
    Ok(())
}
