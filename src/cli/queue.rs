//! The commands about requests: `pending`, `approve`, `deny` and `run`.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::{env, process};

use anyhow::{Context, Result, anyhow, ensure};

use super::connect::{Connection, call, call_if_running};
use super::{Exit, print_json, print_table};
use crate::call::RequestId;
use crate::config::Paths;
use crate::protocol::{Command, Waiting, wire};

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
    ids: Vec<RequestId>,
    /// Recorded in the audit; with a denial, also told to the agent
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

impl Reply {
    /// One request that no longer waits does not keep the others from their answer.
    fn send(self, paths: &Paths, approve: bool) -> Result<()> {
        let answer = |id| call::<()>(paths, Command::Answer { id, approve, reason: self.reason.clone() }).err();
        let failures: Vec<_> = self.ids.iter().copied().filter_map(answer).map(|error| format!("{error:#}")).collect();
        ensure!(failures.is_empty(), "{}", failures.join("\n"));
        Ok(())
    }
}

impl QueueCommand {
    pub fn run(self, paths: &Paths) -> Result<()> {
        match self {
            Self::Pending { json } => pending(paths, json),
            Self::Approve(reply) => reply.send(paths, true),
            Self::Deny(reply) => reply.send(paths, false),
            Self::Run { command } => run(paths, &command),
        }
    }
}

fn pending(paths: &Paths, json: bool) -> Result<()> {
    let waiting: Vec<Waiting> = call_if_running(paths, Command::Pending)?;
    if json {
        return print_json(&waiting);
    }
    let row = |request: Waiting| {
        let class = format!("{} {}", request.classification.sign(), request.classification);
        [request.id.to_string(), request.session, class, request.tool, request.command]
    };
    print_table(
        ["ID", "SESSION", "CLASS", "TOOL", "COMMAND"],
        waiting.into_iter().map(row).collect(),
        "Nothing is waiting.",
    )
}

fn run(paths: &Paths, words: &[String]) -> Result<()> {
    let command = shlex::try_join(words.iter().map(String::as_str))?;
    let cwd = env::current_dir().context("the current folder has gone")?;
    let mut connection = Connection::start(paths)?;
    if let Some(id) = connection.call::<Option<RequestId>>(Command::Run { command, cwd })? {
        writeln!(io::stderr(), "cube: waiting for an answer, in cube's overlay or by `cube approve {id}`")?;
    }
    let not_run = |why: String| anyhow!(why).context(Exit(126));
    match wire::read_frame(&mut connection.0).as_deref() {
        Ok([0, ..]) => {
            let error = process::Command::new(&words[0]).args(&words[1..]).exec();
            Err(anyhow!("cannot run {}: {error}", words[0]).context(Exit(127)))
        }
        Ok([_, refusal @ ..]) => Err(not_run(String::from_utf8_lossy(refusal).into_owned())),
        _ => Err(not_run("the server was lost, so the command did not run".into())),
    }
}
