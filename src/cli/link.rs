//! `cube link`, which another machine's cube runs through `ssh`. It hands that connection to this host's server.

use std::env;
use std::ffi::OsString;
use std::io::{self, IsTerminal, Read, Seek, Write};
use std::os::fd::AsRawFd;
use std::process::{self, Stdio};
use std::time::Duration;

use anyhow::{Result, ensure};

use super::connect::Connection;
use crate::config::Paths;
use crate::platform::process::{hide_descriptors, wait_within};
use crate::protocol::wrapper::send_descriptor;
use crate::protocol::{Command, LINK_GREETING, LINK_VERSION};

const LOGIN_TAKES: Duration = Duration::from_secs(2);

pub fn run(paths: &Paths) -> Result<()> {
    ensure!(!io::stdin().is_terminal(), "this is for another machine's cube to run; see `cube host --help`");
    // Whoever could write to this process's input could answer requests.
    hide_descriptors()?;
    let environment = env::vars_os().filter(|(name, _)| name != "PATH").chain([("PATH".into(), search_path())]);
    let mut connection = Connection::start(paths)?;
    connection.call::<()>(Command::Link { version: LINK_VERSION, environment: environment.collect() })?;

    // A start-up file may have printed half a line.
    writeln!(io::stdout(), "\n{LINK_GREETING}{LINK_VERSION} {}", env!("CARGO_PKG_VERSION"))?;
    for descriptor in [io::stdin().as_raw_fd(), io::stdout().as_raw_fd()] {
        send_descriptor(&connection.0, descriptor)?;
    }
    // The login must last as long as the link, and the server closes this when that ends.
    _ = connection.0.read(&mut [0]);
    Ok(())
}

/// `ssh` runs no login shell for a command, so the PATH that it gives may lack the user's agents.
fn search_path() -> OsString {
    let given = env::var_os("PATH").unwrap_or_default();
    let mut folders: Vec<_> = env::split_paths(&given).collect();
    for folder in env::split_paths(&path_of_login_shell().unwrap_or_default()) {
        if folder.is_absolute() && !folders.contains(&folder) {
            folders.push(folder);
        }
    }
    env::join_paths(folders).unwrap_or(given)
}

fn path_of_login_shell() -> Result<String> {
    let mut printed = tempfile::tempfile()?;
    let mut shell = process::Command::new(env::var("SHELL")?);
    shell.args(["-l", "-c", "echo; printenv PATH"]);
    let mut shell = shell.stdin(Stdio::null()).stdout(printed.try_clone()?).stderr(Stdio::null()).spawn()?;
    if wait_within(&mut shell, LOGIN_TAKES)?.is_none() {
        shell.kill()?;
        shell.wait()?;
    }
    printed.rewind()?;
    Ok(io::read_to_string(printed)?.lines().last().unwrap_or_default().to_owned())
}
