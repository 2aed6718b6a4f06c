//! The shell prefix: redeems a call's ticket, and runs the call as the server orders.

use std::env;
use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use super::protocol::{self, GREETING, Order, PANE_VARIABLE, Redemption, SOCKET_VARIABLE};
use super::{keeper, script};

/// In place of a socket's path: the server is on standard input.
const ON_INPUT: &str = "-";
const PLAIN_SHELL: &str = "/bin/sh";

pub fn was_started_as_prefix() -> bool {
    env::args_os().next().is_some_and(|program| Path::new(&program).ends_with(protocol::PROGRAM))
}

pub fn run_as_prefix(arguments: &[OsString]) -> io::Result<u8> {
    let pinned = [SOCKET_VARIABLE, PANE_VARIABLE].map(|name| env::var_os(name).unwrap_or_default());
    run(&[&pinned, arguments].concat())
}

pub fn run(arguments: &[OsString]) -> io::Result<u8> {
    let [socket, pane, given] = arguments else { return Err(io::Error::other("--wrap takes three arguments")) };
    let text = given.to_string_lossy();
    let (ticket, script) = match script::take_ticket(&text) {
        Some((ticket, rest)) => (Some(ticket.to_owned()), rest),
        None if script::is_shell_call(&text) => (None, text.into_owned()),
        None => return Err(exec(PLAIN_SHELL.as_ref(), given)),
    };
    let shell = env::var_os("SHELL").unwrap_or_else(|| PLAIN_SHELL.into());
    // No server can be reached from the agent's own sandbox, and cube gives no tickets while that is on.
    if ticket.is_none() && env::var_os(script::SANDBOX_VARIABLE).is_some() {
        return Err(exec(&shell, given));
    }

    let pane = Some(pane.to_string_lossy().into_owned()).filter(|key| !key.is_empty());
    let is_cubes = ticket.is_some() || pane.is_some();
    let server = match connect(socket) {
        Ok(server) => server,
        Err(error) if is_cubes => return Err(server_lost(&error)),
        // A session that cube did not start carries on under its own prompts while no server runs.
        Err(_) => return Err(exec(&shell, given)),
    };
    let redemption = redemption(ticket, pane, script)?;
    obey(server, &redemption, &shell, redemption.script.as_ref())
}

/// The command carries no ticket, so that the agent's own rules see it as it was. The server finds its ticket by its text.
///
/// What the agent's script adds around the command writes outside the walls, so inside them only the command runs.
pub fn run_as_shell(arguments: &[OsString]) -> io::Result<u8> {
    let [socket, pane, shell, script, command] = arguments else {
        return Err(io::Error::other("--shell takes five arguments"));
    };
    let server = connect(socket).map_err(|error| server_lost(&error))?;
    let [pane, command] = [pane, command].map(|text| text.to_string_lossy().into_owned());
    obey(server, &redemption(None, Some(pane), command)?, shell, script)
}

fn redemption(ticket: Option<String>, pane: Option<String>, script: String) -> io::Result<Redemption> {
    let environment = env::vars_os().filter(|(name, _)| name != script::PREFIX_VARIABLE).collect();
    Ok(Redemption { ticket, pane, script, folder: env::current_dir()?.into(), environment })
}

fn obey(server: UnixStream, redemption: &Redemption, shell: &OsStr, if_unconfined: &OsStr) -> io::Result<u8> {
    match redeem(&server, redemption).map_err(|error| server_lost(&error))? {
        Order::Refuse(why) => Err(io::Error::other(format!("this call did not run, because {why}"))),
        Order::RunUnconfined => Err(exec(shell, if_unconfined)),
        Order::Confine(plan) => keeper::run(server, plan, shell, &redemption.script),
    }
}

fn connect(socket: &OsStr) -> io::Result<UnixStream> {
    if socket == ON_INPUT {
        return Ok(io::stdin().as_fd().try_clone_to_owned()?.into());
    }
    UnixStream::connect(socket)
}

fn redeem(mut server: &UnixStream, redemption: &Redemption) -> io::Result<Order> {
    let mut message = GREETING.to_vec();
    protocol::send(&mut message, redemption)?;
    server.write_all(&message)?;
    protocol::receive_order(server)
}

fn server_lost(error: &io::Error) -> io::Error {
    io::Error::other(format!(
        "this call did not run, because cube's server was lost ({error}). Stop, and tell the user."
    ))
}

/// Returns only if the shell could not be started. An agent that the script starts must not inherit this one's prefix.
fn exec(shell: &OsStr, script: &OsStr) -> io::Error {
    Command::new(shell).arg("-c").arg(script).env_remove(script::PREFIX_VARIABLE).exec()
}
