//! Looks at other processes: who they are, and who started them.

use std::process::{Child, ExitStatus};
use std::time::{Duration, Instant};
use std::{io, thread};

use nix::sys::signal::kill;
use nix::unistd::Pid;

pub use super::system::{
    adopt_orphans, arguments, children, folder, hide_descriptors, in_foreground, parent, peer, reap, standard_input,
};

const INIT_PID: i32 = 1;
/// Ids are reused, so a chain of parents that is read while processes come and go could form a loop.
const MAX_ANCESTORS: usize = 4096;
const SHORTEST_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

/// The user and process at the other end of a socket.
#[derive(Debug, Clone, Copy)]
pub struct Peer {
    pub user: u32,
    pub pid: i32,
}

pub fn is_alive(pid: i32) -> bool {
    // To `kill`, zero and negative ids stand for whole groups of processes.
    let exists = pid > 0 && kill(Pid::from_raw(pid), None).is_ok();
    exists && !super::system::is_zombie(pid)
}

/// The environment that the process started with.
pub fn environment(pid: i32) -> Vec<(String, String)> {
    let split =
        |assignment: &String| assignment.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned()));
    super::system::assignments(pid).iter().filter_map(split).collect()
}

pub fn variable(pid: i32, name: &str) -> Option<String> {
    environment(pid).into_iter().find(|(known, _)| known == name).map(|(_, value)| value)
}

/// The process and those above it, nearest first, up to but without this one or init.
pub fn lineage(pid: i32) -> impl Iterator<Item = i32> {
    let this = std::process::id() as i32;
    let upwards = std::iter::successors(Some(pid), |&pid| parent(pid));
    upwards.take_while(move |&pid| pid > INIT_PID && pid != this).take(MAX_ANCESTORS)
}

/// `None` if the child still runs when the time is up.
pub fn wait_within(child: &mut Child, limit: Duration) -> io::Result<Option<ExitStatus>> {
    let started = Instant::now();
    loop {
        let status = child.try_wait()?;
        let waited = started.elapsed();
        if status.is_some() || waited >= limit {
            return Ok(status);
        }
        // The pauses grow with the wait, so a quick child is noticed soon and a slow one costs little.
        let pause = (waited / 4).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        thread::sleep(pause);
    }
}

/// Whether it has handed its terminal to a child, as an agent does to an editor.
pub fn has_lent_terminal(pid: i32) -> bool {
    !borrowers_of_terminal(pid).is_empty()
}

/// The children that have the same standard input.
pub fn borrowers_of_terminal(pid: i32) -> Vec<i32> {
    let Some(own_input) = standard_input(pid) else { return Vec::new() };
    children(pid).into_iter().filter(|child| standard_input(*child).is_some_and(|input| input == own_input)).collect()
}

#[cfg(test)]
mod tests {
    use std::path::Path;
    use std::process::{Command, Stdio};

    use super::*;

    #[test]
    fn a_child_is_traced_to_this_process() {
        let mut child = Command::new("cat").stdin(Stdio::piped()).current_dir("/").spawn().unwrap();
        let pid = child.id() as i32;
        let this = std::process::id() as i32;
        assert_eq!(parent(pid), Some(this));
        assert_eq!(lineage(pid).collect::<Vec<_>>(), [pid]);
        assert!(children(this).contains(&pid) && is_alive(pid));
        assert_eq!(folder(pid).unwrap(), Path::new("/"));
        child.wait().unwrap();
        assert!(!is_alive(pid));
    }
}
