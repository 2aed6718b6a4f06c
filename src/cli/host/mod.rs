//! `cube host` adds, lists and removes the other hosts whose sessions and requests this cube shows.

mod install;
pub mod relayed;

use std::io::{self, Write};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::connect::{Connection, announce_change, call, call_if_running, require_person};
use super::output::{Format, print_json, print_line, print_table};
use crate::config::Paths;
use crate::protocol::{Ask, Command as ServerCommand, HostState, HostsReport, SessionInfo};
use crate::remote::ssh::{self, Cause, Failure, Prompts};
use crate::remote::{Host, HostList};

/// A first attempt has ended by then, one way or the other.
const FIRST_ATTEMPT_TAKES: Duration = Duration::from_secs(20);
/// How long a list waits for the links of a server that it has had to start.
const LISTS_WAIT: Duration = Duration::from_secs(3);

const EXAMPLES: &str = "Examples:
  cube host add desk dev@desk.example.org
  cube host add cloud cloud.example.org --cube '~/bin/cube' -- -p 2222
  cube new --host desk --cwd src/api";

/// Show the sessions and requests of other machines here, over ssh
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Check the link, start a server there, and remember the host
    Add {
        /// What its panes and requests are called by here, as in NAME:api
        name: String,
        /// As you would give it to ssh
        destination: String,
        /// Where cube is on that host, if not in a usual place
        #[arg(long, value_name = "PATH")]
        cube: Option<String>,
        #[arg(last = true, value_name = "SSH-OPTIONS")]
        ssh_options: Vec<String>,
    },
    /// List the hosts, and how their links stand
    #[command(alias = "list")]
    Ls {
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Forget a host. Nothing ends there
    #[command(alias = "rm")]
    Remove { name: String },
}

impl Args {
    pub fn run(self, paths: &Paths) -> Result<()> {
        match self.command.unwrap_or(Command::Ls { json: false }) {
            Command::Add { name, destination, cube, ssh_options } => {
                add(paths, &name, &Host { destination, cube, ssh_options: with_absolute_files(ssh_options) })
            }
            Command::Ls { json } => list(paths, Format::from_json_flag(json)),
            Command::Remove { name } => remove(paths, &name),
        }
    }
}

/// The server runs `ssh` in another folder than this one.
fn with_absolute_files(mut options: Vec<String>) -> Vec<String> {
    for index in 1..options.len() {
        let names_a_file =
            matches!(options[index - 1].as_str(), "-i" | "-F") && std::fs::exists(&options[index]).unwrap_or(false);
        if names_a_file && let Ok(file) = std::path::absolute(&options[index]) {
            options[index] = file.to_string_lossy().into_owned();
        }
    }
    options
}

fn add(paths: &Paths, name: &str, host: &Host) -> Result<()> {
    require_person(paths)?;
    host.check(name)?;
    let known = HostList::load(paths)?.0.remove(name);
    ensure!(
        known.as_ref().is_none_or(|known| known == host),
        "there is a host `{name}` already; `cube host remove {name}` frees the name"
    );
    let not_added = || format!("{name} was not added");
    if let Err(failure) = try_link(host)? {
        ensure!(failure.cause == Cause::NoCube, anyhow!(failure).context(not_added()));
        install::offer(name, host).with_context(not_added)?;
        try_link(host)?.with_context(not_added)?;
    }

    HostList::add(paths, name, host)?;
    let linked = await_link(paths, name);
    if linked.is_err() && known.is_none() {
        HostList::remove(paths, name)?;
        announce_change(paths)?;
    }
    linked.with_context(not_added)?;
    print_line(&format!("{name} is connected. `cube new --host {name}` opens a pane there."))
}

/// Here `ssh` can ask its questions.
fn try_link(host: &Host) -> Result<Result<(), Failure>> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let environment: Vec<_> = env::vars_os().collect();
    Ok(runtime.block_on(async { ssh::connect(host, Prompts::Allowed, &environment).await.map(drop) }))
}

fn await_link(paths: &Paths, name: &str) -> Result<()> {
    Connection::start(paths)?.call::<()>(ServerCommand::Relink { environment: env::vars_os().collect() })?;
    let report = once_tried(paths, FIRST_ATTEMPT_TAKES, |host| host == name)?;
    let status = report.hosts.into_iter().find(|status| status.name == name).context("the server has not taken it")?;
    if status.state == HostState::Connected {
        return Ok(());
    }
    bail!(
        "cube's server, which cannot ask for a password, could not link to it: {}. Give ssh a key that needs no \
         question, as with `ssh-copy-id` and `ssh-add`",
        status.problem.unwrap_or_else(|| "it does not answer".into()).trim_end_matches('.')
    )
}

fn once_tried(paths: &Paths, patience: Duration, matters: impl Fn(&str) -> bool) -> Result<HostsReport> {
    let started = Instant::now();
    loop {
        let report: HostsReport = call(paths, ServerCommand::Hosts)?;
        let is_trying =
            report.hosts.iter().any(|status| matters(&status.name) && status.state == HostState::Connecting);
        if !is_trying || started.elapsed() >= patience {
            return Ok(report);
        }
        thread::sleep(Duration::from_millis(20));
    }
}

/// Only a server has links, so this starts one if there are hosts. Says whether there are.
pub fn start_links(paths: &Paths) -> Result<bool> {
    let is_running = Connection::open(paths)?.is_some();
    let has_hosts = match HostList::load(paths) {
        Ok(hosts) => !hosts.0.is_empty(),
        // A running server keeps the last good list, and says what is wrong.
        Err(_) if is_running => true,
        Err(error) => return Err(error),
    };
    if has_hosts && !is_running {
        Connection::start(paths)?;
        once_tried(paths, LISTS_WAIT, |_| true)?;
    }
    Ok(has_hosts)
}

/// For a list, which would otherwise be taken for whole.
pub fn report_with_warning(paths: &Paths) -> Result<HostsReport> {
    let report = report(paths)?;
    for host in report.hosts.iter().filter(|host| host.state != HostState::Connected) {
        writeln!(io::stderr(), "cube: {} is {}, so this may lack some of what is there.", host.name, host.state)?;
    }
    Ok(report)
}

pub fn report(paths: &Paths) -> Result<HostsReport> {
    if start_links(paths)? { call(paths, ServerCommand::Hosts) } else { Ok(HostsReport::default()) }
}

/// Parts a pane's name into its host, if it has another, and its name there.
pub fn split(paths: &Paths, pane: &str) -> Result<(Option<String>, String)> {
    let local: Vec<SessionInfo> =
        if pane.contains(':') { call_if_running(paths, ServerCommand::List)? } else { Vec::new() };
    if !pane.contains(':') || local.iter().any(|session| session.name == pane) {
        return Ok((None, pane.into()));
    }
    let hosts = HostList::load(paths)?;
    Ok(hosts.split(pane).map_or((None, pane.into()), |(host, name)| (Some(host.into()), name.into())))
}

/// Has the server ask a host for something.
pub fn ask<T: serde::de::DeserializeOwned>(paths: &Paths, host: &str, ask: Ask) -> Result<T> {
    HostList::load(paths)?.get(host)?;
    start_links(paths)?;
    call(paths, ServerCommand::OnHost { host: host.into(), ask: Box::new(ask) })
}

fn list(paths: &Paths, format: Format) -> Result<()> {
    HostList::load(paths)?;
    let hosts = report(paths)?.hosts;
    if format == Format::Json {
        return print_json(&hosts);
    }
    let rows = hosts
        .into_iter()
        .map(|host| [host.name, host.state.to_string(), host.destination, host.problem.unwrap_or_default()]);
    print_table(["NAME", "STATE", "DESTINATION", "PROBLEM"], rows.collect(), "No hosts. `cube host add` adds one.")
}

fn remove(paths: &Paths, name: &str) -> Result<()> {
    require_person(paths)?;
    HostList::load(paths)?.get(name)?;
    let has_forgotten_rules = ask::<()>(paths, name, Ask::ForgetRules).is_ok();
    HostList::remove(paths, name)?;
    announce_change(paths)?;
    print_line(&format!("{name} is removed. Its sessions carry on."))?;
    if !has_forgotten_rules {
        print_line(
            "It could not be told, so it keeps any deny and ask rules of yours, in ~/.local/share/cube/linked-rules.",
        )?;
    }
    Ok(())
}
