//! The first process inside the walls. It adds the kernel's last restrictions, runs the shell, and says how that ended.

use std::ffi::OsString;
use std::io;
use std::os::fd::FromRawFd;
use std::os::unix::net::UnixStream;
use std::process::Command;

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::{Pid, getpid};
use serde::{Deserialize, Serialize};

use super::protocol::{self, Inside};
use super::system;

#[derive(Serialize, Deserialize)]
pub struct Ending {
    pub code: u8,
    pub left_processes: bool,
}

pub fn run(arguments: &[OsString]) -> io::Result<u8> {
    let [descriptor, program, arguments @ ..] = arguments else { return Err(io::ErrorKind::InvalidInput.into()) };
    let descriptor = descriptor.to_string_lossy().parse().map_err(io::Error::other)?;
    // SAFETY: the keeper passes this descriptor for this purpose alone.
    let keeper = unsafe { UnixStream::from_raw_fd(descriptor) };
    fcntl(&keeper, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC))?;
    let inside: Inside = protocol::receive(&keeper)?;
    system::restrict(&inside, &keeper)?;

    let shell = Command::new(program).args(arguments).env_clear().envs(inside.environment).spawn()?;
    let code = wait_for(Pid::from_raw(shell.id() as i32))?;
    let has_own_namespace = getpid().as_raw() == 1;
    if !inside.may_linger && has_own_namespace {
        // From the first process of a namespace, this reaches all the others in it and none outside.
        _ = kill(Pid::from_raw(-1), Signal::SIGKILL);
        reap(WaitPidFlag::empty());
    }
    let left_processes = reap(WaitPidFlag::WNOHANG);
    protocol::send(&keeper, &Ending { code, left_processes })?;
    reap(WaitPidFlag::empty());
    Ok(code)
}

/// Returns the shell's exit code. Orphans that end meanwhile are collected too.
fn wait_for(shell: Pid) -> io::Result<u8> {
    loop {
        match waitpid(None, None) {
            Ok(WaitStatus::Exited(pid, code)) if pid == shell => return Ok(code as u8),
            Ok(WaitStatus::Signaled(pid, signal, _)) if pid == shell => return Ok(128 + signal as u8),
            Err(Errno::ECHILD) => return Err(Errno::ECHILD.into()),
            Ok(_) | Err(_) => {}
        }
    }
}

/// Collects the processes that have ended. Returns whether any still run.
fn reap(flags: WaitPidFlag) -> bool {
    loop {
        match waitpid(None, Some(flags)) {
            Ok(WaitStatus::StillAlive) => return true,
            Err(Errno::ECHILD) => return false,
            Ok(_) | Err(_) => {}
        }
    }
}
