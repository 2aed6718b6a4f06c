//! Looks at other processes: who they are, and who started them.

use std::path::Path;
use std::process::{Child, ExitStatus};
use std::time::{Duration, Instant};
use std::{io, thread};

use nix::sys::signal::kill;
use nix::unistd::Pid;

pub use super::system::{
    adopt_orphans, arguments, children, folder, in_foreground, parent, peer, reap, standard_input, variable,
};

/// The user and process at the other end of a socket.
#[derive(Debug, Clone, Copy)]
pub struct Peer {
    pub user: u32,
    pub pid: i32,
}

pub fn is_alive(pid: i32) -> bool {
    pid > 0 && kill(Pid::from_raw(pid), None).is_ok() && !super::system::is_zombie(pid)
}

/// The process and those above it, nearest first, up to but without this one or init.
pub fn lineage(pid: i32) -> impl Iterator<Item = i32> {
    let this = std::process::id() as i32;
    std::iter::successors(Some(pid), |&pid| parent(pid)).take_while(move |&pid| pid > 1 && pid != this).take(4096)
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
        thread::sleep((waited / 4).clamp(Duration::from_millis(2), Duration::from_millis(100)));
    }
}

/// Whether it has handed its terminal to a child, as Claude Code does to an editor.
pub fn has_lent_terminal(pid: i32) -> bool {
    standard_input(pid)
        .is_some_and(|own| children(pid).into_iter().any(|child| standard_input(child).as_ref() == Some(&own)))
}

pub fn is_claude(pid: i32) -> bool {
    runs_claude(&arguments(pid))
}

/// The native program under any of its names, or an npm install under an interpreter.
fn runs_claude(arguments: &[String]) -> bool {
    let name = |path: &str| Path::new(path).file_stem().map(|stem| stem.to_string_lossy().into_owned());
    let is_claude = |path: &String| {
        name(path).as_deref() == Some("claude")
            || path.contains("/claude/versions/")
            || path.contains("/claude-code/cli.")
    };
    match arguments {
        [runtime, script, ..] if matches!(name(runtime).as_deref(), Some("node" | "bun")) => is_claude(script),
        [program, ..] => is_claude(program),
        [] => false,
    }
}

#[cfg(test)]
mod tests {
    use std::process::{Command, Stdio};

    use super::*;

    #[test]
    fn claude_is_known_however_it_was_installed() {
        let runs = |line: &str| runs_claude(&line.split(' ').map(String::from).collect::<Vec<_>>());
        assert!(
            runs("claude --resume x") && runs("/opt/bin/claude.exe") && runs("/h/.local/share/claude/versions/2.1.3")
        );
        assert!(runs("node /usr/lib/node_modules/@anthropic-ai/claude-code/cli.js"));
        assert!(!runs("vim claude") && !runs("node server.js") && !runs("claude-monitor"));
    }

    #[test]
    fn a_child_is_traced_to_this_process() {
        let mut child = Command::new("cat").stdin(Stdio::piped()).current_dir("/").spawn().unwrap();
        let (pid, this) = (child.id() as i32, std::process::id() as i32);
        assert_eq!(parent(pid), Some(this));
        assert_eq!(lineage(pid).collect::<Vec<_>>(), [pid]);
        assert!(children(this).contains(&pid) && is_alive(pid));
        assert_eq!(folder(pid).unwrap(), Path::new("/"));
        child.wait().unwrap();
        assert!(!is_alive(pid));
    }
}
