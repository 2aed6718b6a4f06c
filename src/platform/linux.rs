//! Processes on Linux, through `/proc`.

use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::{fs, io};

use nix::sys::socket::{getsockopt, sockopt};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};

use super::process::Peer;

/// A field of `/proc/PID/stat`, counted from the one after the name, which may itself hold spaces and brackets.
fn stat_field(pid: i32, index: usize) -> Option<String> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    String::from_utf8_lossy(&stat).rsplit_once(") ")?.1.split(' ').nth(index).map(str::to_owned)
}

fn strings(pid: i32, file: &str) -> Vec<String> {
    let bytes = fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default();
    String::from_utf8_lossy(&bytes).split_terminator('\0').map(str::to_owned).collect()
}

pub fn parent(pid: i32) -> Option<i32> {
    stat_field(pid, 1)?.parse().ok()
}

pub fn is_zombie(pid: i32) -> bool {
    stat_field(pid, 0).is_some_and(|state| state == "Z")
}

/// Whether keys typed at its terminal would reach it.
pub fn in_foreground(pid: i32) -> bool {
    stat_field(pid, 0).is_some_and(|state| state != "T") && stat_field(pid, 2) == stat_field(pid, 5)
}

pub fn standard_input(pid: i32) -> Option<PathBuf> {
    fs::read_link(format!("/proc/{pid}/fd/0")).ok()
}

pub fn arguments(pid: i32) -> Vec<String> {
    strings(pid, "cmdline")
}

/// A variable of the environment that the process started with.
pub fn variable(pid: i32, name: &str) -> Option<String> {
    strings(pid, "environ").iter().find_map(|pair| Some(pair.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
}

pub fn folder(pid: i32) -> Option<PathBuf> {
    fs::read_link(format!("/proc/{pid}/cwd")).ok()
}

pub fn children(pid: i32) -> Vec<i32> {
    let all = fs::read_dir("/proc").into_iter().flatten().flatten();
    all.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .filter(|&other| parent(other) == Some(pid))
        .collect()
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
    let next = || waitpid(None, Some(WaitPidFlag::WNOHANG | WaitPidFlag::__WNOTHREAD)).ok();
    std::iter::from_fn(next).take_while(|status| status.pid().is_some()).collect()
}
