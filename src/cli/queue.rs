//! Holds the commands about requests: `pending`, `approve`, `deny` and `run`.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::{env, process};

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::Exit;
use super::connect::{Connection, call, call_if_running};
use super::host;
use super::output::{Format, print_json, print_table};
use crate::call::{RequestId, RequestName};
use crate::config::Paths;
use crate::protocol::{Command, Waiting, wire};

// These are the statuses with which a shell reports a command that it may not run, and one that it cannot find.
const NOT_APPROVED: u8 = 126;
const CANNOT_RUN: u8 = 127;

#[derive(clap::Subcommand)]
pub enum QueueCommand {
    /// List the requests that wait for an answer
    Pending {
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Approve waiting requests
    #[command(after_help = "Example:\n  cube approve 42")]
    Approve(Reply),
    /// Deny waiting requests
    #[command(after_help = "Example:\n  cube deny 42 --reason 'Use the staging database.'")]
    Deny(Reply),
    /// Put a command through the gate, and run it if it is approved
    #[command(after_help = "It exits with the command's status, or with 126 if the command was not approved.\n\n\
        Examples:\n  cube run -- touch hello.txt\n  cube run -- sh -c 'make && make install'")]
    Run {
        #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
        command: Vec<String>,
    },
}

#[derive(clap::Args)]
pub struct Reply {
    /// The ids of the requests, from `cube pending`
    #[arg(required = true, value_name = "ID")]
    ids: Vec<RequestName>,
    /// Recorded in the audit; with a denial, also told to the agent
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Answer {
    Approve,
    Deny,
}

impl Reply {
    /// One request that no longer waits does not keep the others from their answer.
    fn send(self, paths: &Paths, answer: Answer) -> Result<()> {
        let mut failures = Vec::new();
        if self.ids.iter().any(|id| id.host.is_some()) {
            host::start_links(paths)?;
        }
        for id in self.ids {
            let command = Command::Answer { id, approve: answer == Answer::Approve, reason: self.reason.clone() };
            if let Err(error) = call::<()>(paths, command) {
                failures.push(format!("{error:#}"));
            }
        }
        ensure!(failures.is_empty(), "{}", failures.join("\n"));
        Ok(())
    }
}

impl QueueCommand {
    pub fn run(self, paths: &Paths) -> Result<()> {
        match self {
            Self::Pending { json } => pending(paths, Format::from_json_flag(json)),
            Self::Approve(reply) => reply.send(paths, Answer::Approve),
            Self::Deny(reply) => reply.send(paths, Answer::Deny),
            Self::Run { command } => run(paths, &command),
        }
    }
}

fn pending(paths: &Paths, format: Format) -> Result<()> {
    let remote = host::report_with_warning(paths)?.waiting;
    let mut waiting: Vec<Waiting> = call_if_running(paths, Command::Pending)?;
    waiting.extend(remote);
    if format == Format::Json {
        return print_json(&waiting);
    }
    let rows = waiting.into_iter().map(request_row).collect();
    print_table(["ID", "SESSION", "CLASS", "TOOL", "COMMAND"], rows, "Nothing is waiting.")
}

fn request_row(request: Waiting) -> [String; 5] {
    let class = format!("{} {}", request.classification.sign(), request.classification);
    [request.id.to_string(), request.session, class, request.tool, request.command]
}

/// Replaces this process with the command once that is approved, so it returns only with an error.
fn run(paths: &Paths, words: &[String]) -> Result<()> {
    let command = shlex::try_join(words.iter().map(String::as_str))?;
    let cwd = env::current_dir().context("the current folder has gone")?;
    let mut connection = Connection::start(paths)?;
    let waiting: Option<RequestId> = connection.call(Command::Run { command, cwd })?;
    if let Some(id) = waiting {
        writeln!(io::stderr(), "cube: waiting for an answer, in cube's overlay or by `cube approve {id}`")?;
    }
    wait_for_approval(&mut connection).context(Exit::not_run(NOT_APPROVED))?;

    let program = &words[0];
    let error = process::Command::new(program).args(&words[1..]).exec();
    Err(anyhow!("cannot run {program}: {error}").context(Exit::not_run(CANNOT_RUN)))
}

/// The server answers as it answers the shim: with an exit code, and then the reason for a refusal.
fn wait_for_approval(connection: &mut Connection) -> Result<()> {
    match wire::read_frame(&mut connection.0).as_deref() {
        Ok([0, ..]) => Ok(()),
        Ok([_, refusal @ ..]) => bail!("{}", String::from_utf8_lossy(refusal)),
        Ok([]) | Err(_) => bail!("the server was lost, so the command did not run"),
    }
}
