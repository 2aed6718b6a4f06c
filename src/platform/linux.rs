//! Looks at processes on Linux, through `/proc`.

use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::{fs, io};

use nix::sys::socket::{getsockopt, sockopt};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};

use super::process::Peer;

/// The fields of `/proc/PID/stat` that cube reads, numbered from the one after the program's name.
#[derive(Clone, Copy)]
enum StatField {
    State = 0,
    Parent = 1,
    Group = 2,
    /// The group that has the process's terminal.
    ForegroundGroup = 5,
}

const ZOMBIE: &str = "Z";
const STOPPED: &str = "T";

fn stat_field(pid: i32, field: StatField) -> Option<String> {
    let bytes = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&bytes);
    // The name may itself hold spaces and brackets, so its end is sought from the right.
    let (_, after_name) = stat.rsplit_once(") ")?;
    after_name.split(' ').nth(field as usize).map(str::to_owned)
}

/// Reads a file of `/proc/PID` in which each string ends in NUL.
fn strings(pid: i32, file: &str) -> Vec<String> {
    let bytes = fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default();
    String::from_utf8_lossy(&bytes).split_terminator('\0').map(str::to_owned).collect()
}

pub fn parent(pid: i32) -> Option<i32> {
    stat_field(pid, StatField::Parent)?.parse().ok()
}

pub fn is_zombie(pid: i32) -> bool {
    stat_field(pid, StatField::State).is_some_and(|state| state == ZOMBIE)
}

/// Whether keys typed at its terminal would reach it.
pub fn in_foreground(pid: i32) -> bool {
    let is_running = stat_field(pid, StatField::State).is_some_and(|state| state != STOPPED);
    is_running && stat_field(pid, StatField::Group) == stat_field(pid, StatField::ForegroundGroup)
}

pub fn standard_input(pid: i32) -> Option<PathBuf> {
    fs::read_link(format!("/proc/{pid}/fd/0")).ok()
}

pub fn arguments(pid: i32) -> Vec<String> {
    strings(pid, "cmdline")
}

/// The environment that the process started with, each variable as `NAME=value`.
pub fn assignments(pid: i32) -> Vec<String> {
    strings(pid, "environ")
}

pub fn folder(pid: i32) -> Option<PathBuf> {
    fs::read_link(format!("/proc/{pid}/cwd")).ok()
}

pub fn children(pid: i32) -> Vec<i32> {
    let Ok(entries) = fs::read_dir("/proc") else { return Vec::new() };
    let all_pids = entries.flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    all_pids.filter(|&other| parent(other) == Some(pid)).collect()
}

pub fn peer(stream: &UnixStream) -> io::Result<Peer> {
    let credentials = getsockopt(stream, sockopt::PeerCredentials)?;
    Ok(Peer { user: credentials.uid(), pid: credentials.pid() })
}

/// Keeps what a pane detaches (`setsid`, `nohup`, a double fork) under this process, where it can still be traced.
pub fn adopt_orphans() -> io::Result<()> {
    Ok(nix::sys::prctl::set_child_subreaper(true)?)
}

/// Collects the ended children of the calling thread, adopted ones too. Other threads wait for their own.
pub fn reap(_panes: &[i32]) -> Vec<WaitStatus> {
    let flags = WaitPidFlag::WNOHANG | WaitPidFlag::__WNOTHREAD;
    let mut ended = Vec::new();
    while let Ok(status) = waitpid(None, Some(flags))
        && status.pid().is_some()
    {
        ended.push(status);
    }
    ended
}

/// Keeps the user's other processes from opening this one's descriptors through `/proc`.
pub fn hide_descriptors() -> nix::Result<()> {
    nix::sys::prctl::set_dumpable(false)
}
