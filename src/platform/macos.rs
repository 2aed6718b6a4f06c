//! Looks at processes on macOS, through `sysinfo`.

use std::io;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use nix::sys::socket::{getsockopt, sockopt};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use super::process::Peer;

fn inspect<T>(pid: i32, details: ProcessRefreshKind, read: impl FnOnce(&Process) -> Option<T>) -> Option<T> {
    let mut system = System::new().ok()?;
    let pid = Pid::from_u32(pid as u32);
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, details);
    read(system.process(pid)?)
}

pub fn parent(pid: i32) -> Option<i32> {
    inspect(pid, ProcessRefreshKind::nothing(), |process| Some(process.parent()?.as_u32() as i32))
}

pub fn is_zombie(pid: i32) -> bool {
    inspect(pid, ProcessRefreshKind::nothing(), |process| Some(process.status())) == Some(ProcessStatus::Zombie)
}

/// Whether keys typed at its terminal would reach it.
pub fn in_foreground(pid: i32) -> bool {
    let state = std::process::Command::new("/bin/ps").args(["-o", "stat=", "-p", &pid.to_string()]).output();
    let Ok(state) = state else { return false };
    let has_terminal = state.stdout.contains(&b'+');
    let is_stopped = state.stdout.contains(&b'T');
    has_terminal && !is_stopped
}

/// macOS does not say.
pub fn standard_input(_pid: i32) -> Option<PathBuf> {
    None
}

pub fn arguments(pid: i32) -> Vec<String> {
    let read = |process: &Process| Some(process.cmd().iter().map(|word| word.to_string_lossy().into_owned()).collect());
    inspect(pid, ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always), read).unwrap_or_default()
}

/// The environment that the process started with, each variable as `NAME=value`.
pub fn assignments(pid: i32) -> Vec<String> {
    let found = inspect(pid, ProcessRefreshKind::nothing().with_environ(UpdateKind::Always), |process| {
        Some(process.environ().iter().map(|pair| pair.to_string_lossy().into_owned()).collect())
    });
    found.unwrap_or_default()
}

pub fn folder(pid: i32) -> Option<PathBuf> {
    inspect(pid, ProcessRefreshKind::nothing().with_cwd(UpdateKind::Always), |process| {
        process.cwd().map(Path::to_owned)
    })
}

pub fn children(pid: i32) -> Vec<i32> {
    let Ok(mut system) = System::new() else { return Vec::new() };
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, ProcessRefreshKind::nothing());
    let is_child = |process: &&Process| process.parent() == Some(Pid::from_u32(pid as u32));
    system.processes().values().filter(is_child).map(|process| process.pid().as_u32() as i32).collect()
}

pub fn peer(stream: &UnixStream) -> io::Result<Peer> {
    let (user, _group) = nix::unistd::getpeereid(stream)?;
    let pid = getsockopt(stream, sockopt::LocalPeerPid)?;
    Ok(Peer { user: user.as_raw(), pid })
}

/// macOS hands every orphan to launchd, so there a detached process is traced by its environment alone.
pub fn adopt_orphans() -> io::Result<()> {
    Ok(())
}

/// Collects those of the panes' programs that have ended. Other threads wait for their own children.
pub fn reap(panes: &[i32]) -> Vec<WaitStatus> {
    let mut ended = Vec::new();
    for &pid in panes {
        if let Ok(status) = waitpid(nix::unistd::Pid::from_raw(pid), Some(WaitPidFlag::WNOHANG))
            && status.pid().is_some()
        {
            ended.push(status);
        }
    }
    ended
}

/// On macOS no process can open another's descriptors.
pub fn hide_descriptors() -> nix::Result<()> {
    Ok(())
}
