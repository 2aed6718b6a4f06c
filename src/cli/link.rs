//! `cube link`, which another machine's cube runs through `ssh`. It only relays between that and this host's server.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::process::{self, Stdio};
use std::time::Duration;
use std::{env, thread};

use anyhow::Result;

use super::connect::Connection;
use crate::config::Paths;
use crate::platform::process::{hide_descriptors, wait_within};
use crate::protocol::{Command, LINK_GREETING, LINK_VERSION};

const LOGIN_TAKES: Duration = Duration::from_secs(2);

pub fn run(paths: &Paths) -> Result<()> {
    // Whoever could write to this process's input could answer requests.
    hide_descriptors()?;
    let environment = env::vars_os().filter(|(name, _)| name != "PATH").chain([("PATH".into(), search_path())]);
    let mut connection = Connection::start(paths)?;
    connection.call::<()>(Command::Link { version: LINK_VERSION, environment: environment.collect() })?;

    let input = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    let mut output = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    // A start-up file may have printed half a line.
    output.write_all(format!("\n{LINK_GREETING}{LINK_VERSION} {}\n", env!("CARGO_PKG_VERSION")).as_bytes())?;
    let to_server = connection.0.try_clone()?;
    thread::spawn(move || {
        _ = relay(&input, &to_server);
        to_server.shutdown(Shutdown::Both)
    });
    _ = relay(&connection.0, &output);
    Ok(())
}

/// `io::copy` would splice, which can hold a pipe locked while it waits for more.
fn relay(mut from: impl Read, mut to: impl Write) -> io::Result<()> {
    let mut piece = vec![0; 32 << 10];
    while let read @ 1.. = from.read(&mut piece)? {
        to.write_all(&piece[..read])?;
    }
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
