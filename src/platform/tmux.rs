//! Finds the agents that run in this user's tmux panes, and types into them.

use std::collections::BTreeSet;
use std::fs::{self, OpenOptions};
use std::io::{self, Seek, Write};
use std::os::unix::fs::{FileTypeExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, thread};

use anyhow::{Context, Result, bail, ensure};
use nix::sys::termios::{LocalFlags, tcgetattr};
use nix::unistd::{Pid, getsid, getuid};

use super::process;

/// How long a tmux server has to answer one command.
const PATIENCE: Duration = Duration::from_secs(6);

/// Tells whether the process with this id is an agent.
pub type IsAgent = fn(i32) -> bool;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TmuxSession {
    pub socket: PathBuf,
    /// tmux's id for the pane, such as `%3`.
    pub pane: String,
    /// The agent's process.
    pub pid: i32,
    pub cwd: PathBuf,
    /// The pane as tmux's commands name it, such as `work:1.0`.
    pub name: String,
}

/// Asks every server at once, so that those which hang cost one wait in all.
pub fn discover(is_agent: IsAgent) -> Vec<TmuxSession> {
    let sockets = sockets(env::var("TMUX").ok());
    let sessions_at = |socket: &Path| -> Vec<_> {
        let panes = panes(socket).unwrap_or_default();
        panes.iter().filter_map(|pane| pane.session(socket, pane.agent_from(pane.leader, is_agent)?)).collect()
    };
    thread::scope(|scope| {
        let searches: Vec<_> = sockets.iter().map(|socket| scope.spawn(|| sessions_at(socket))).collect();
        searches.into_iter().flat_map(|search| search.join().unwrap_or_default()).collect()
    })
}

/// The pane in which this agent runs, on whichever socket its own environment names.
pub fn locate(pid: i32) -> Option<TmuxSession> {
    let leader = session_leader(pid)?;
    let server = process::parent(leader)?;
    // tmux renames itself "tmux: server" on some systems. This spares all other sessions a search.
    process::arguments(server).first().filter(|program| program.contains("tmux"))?;
    sockets(process::variable(pid, "TMUX"))
        .iter()
        .find_map(|socket| panes(socket).ok()?.iter().find(|pane| pane.leader == leader)?.session(socket, pid))
}

/// The text that the pane shows, a line for each row.
pub fn screen(session: &TmuxSession) -> Result<String> {
    tmux(&session.socket, &["capture-pane", "-p", "-t", &session.pane], b"")
}

/// Writes exactly these bytes to the pane, unless something other than that agent would read them.
pub fn send(session: &TmuxSession, bytes: &[u8], is_agent: IsAgent) -> Result<()> {
    let TmuxSession { socket, pid, name, .. } = session;
    // Later releases of tmux escape the control characters of a paste, unless given `-S`.
    let usage = tmux(socket, &["list-commands", "paste-buffer"], b"")?;
    let can_escape = usage.split_whitespace().any(|word| word.starts_with("[-") && word.contains('S'));

    let pane = panes(socket)?.into_iter().find(|pane| pane.id == session.pane && pane.holds(*pid));
    let pane = pane.filter(|_| is_agent(*pid)).with_context(|| format!("the agent has left {name}"))?;
    ensure!(pane.is_read_by(*pid), "the agent is not reading the keyboard in {name}, so nothing was sent");

    // A paste, unlike `send-keys`, is not taken by copy mode or copied to synchronized panes.
    let buffer = format!("cube-{:x}", getrandom::u64()?);
    let flags = if can_escape { "-drS" } else { "-dr" };
    let paste = ["load-buffer", "-b", &buffer, "-", ";", "paste-buffer", flags, "-b", &buffer, "-t", &pane.id];
    tmux(socket, &paste, bytes).map(drop)
}

struct Pane {
    id: String,
    /// The pane's first program, which leads the session of every process on its terminal.
    leader: i32,
    terminal: PathBuf,
    name: String,
}

impl Pane {
    fn parse(line: &str) -> Option<Self> {
        let [id, leader, terminal, name] = line.splitn(4, ' ').collect::<Vec<_>>()[..] else { return None };
        Some(Self { id: id.into(), leader: leader.parse().ok()?, terminal: terminal.into(), name: name.into() })
    }

    /// False of the processes in a nested terminal, such as an editor's or cube's own, and of an agent's commands.
    fn holds(&self, pid: i32) -> bool {
        session_leader(pid) == Some(self.leader)
    }

    /// The innermost, since a launcher can go by the same name.
    fn agent_from(&self, pid: i32, is_agent: IsAgent) -> Option<i32> {
        let mut children = process::children(pid).into_iter().filter(|&child| self.holds(child));
        let runs_agent = is_agent(pid);
        // What an agent itself starts over pipes, such as `claude mcp serve`, is no session.
        let has_terminal = |child: &i32| process::standard_input(*child).is_none_or(|input| input == self.terminal);
        let below = |child| self.agent_from(child, is_agent).filter(|found| !runs_agent || has_terminal(found));
        children.find_map(below).or(runs_agent.then_some(pid))
    }

    /// Text typed while the agent is suspended, in `-p` mode or showing an editor would reach a shell or that editor.
    fn is_read_by(&self, pid: i32) -> bool {
        let terminal =
            OpenOptions::new().read(true).custom_flags(libc::O_NOCTTY | libc::O_NONBLOCK).open(&self.terminal);
        let modes = terminal.ok().and_then(|terminal| tcgetattr(terminal).ok());

        process::in_foreground(pid)
            && modes.is_some_and(|modes| !modes.local_flags.contains(LocalFlags::ICANON))
            && !process::has_lent_terminal(pid)
    }

    fn session(&self, socket: &Path, pid: i32) -> Option<TmuxSession> {
        let (pane, name) = (self.id.clone(), self.name.clone());
        Some(TmuxSession { socket: socket.to_owned(), pane, pid, cwd: process::folder(pid)?, name })
    }
}

fn session_leader(pid: i32) -> Option<i32> {
    getsid(Some(Pid::from_raw(pid))).ok().map(Pid::as_raw)
}

/// This user's sockets in tmux's own folder, and the one that a value of `$TMUX` names.
fn sockets(tmux_variable: Option<String>) -> BTreeSet<PathBuf> {
    let base = env::var_os("TMUX_TMPDIR").filter(|folder| !folder.is_empty()).unwrap_or_else(|| "/tmp".into());
    let listed = fs::read_dir(Path::new(&base).join(format!("tmux-{}", getuid()))).into_iter().flatten().flatten();
    let named = tmux_variable.and_then(|value| value.rsplitn(3, ',').nth(2).map(PathBuf::from));
    let is_own_socket = |path: &PathBuf| {
        fs::metadata(path).is_ok_and(|found| found.file_type().is_socket() && found.uid() == getuid().as_raw())
    };
    let paths = listed.map(|entry| entry.path()).chain(named);
    paths.filter_map(|path| path.canonicalize().ok()).filter(is_own_socket).collect()
}

fn panes(socket: &Path) -> Result<Vec<Pane>> {
    let format = "#{pane_id} #{pane_pid} #{pane_tty} #{session_name}:#{window_index}.#{pane_index}";
    let listing = tmux(socket, &["list-panes", "-a", "-F", format], b"")?;
    // A window that is linked into several sessions is listed once for each.
    let mut seen = BTreeSet::new();
    Ok(listing.lines().filter_map(Pane::parse).filter(|pane| seen.insert(pane.id.clone())).collect())
}

/// The client hands its streams to the server, so they are files: a pipe would stay open for as long as that hangs.
fn tmux(socket: &Path, arguments: &[&str], input: &[u8]) -> Result<String> {
    let (mut stdin, mut output) = (tempfile::tempfile()?, tempfile::tempfile()?);
    stdin.write_all(input)?;
    stdin.rewind()?;
    let mut command = Command::new("tmux");
    // `-N` keeps it from starting a server, and `-u` from spoiling names that are not ASCII.
    command.args(["-N", "-u", "-S"]).arg(socket).args(arguments);
    command.stdin(stdin).stdout(output.try_clone()?).stderr(output.try_clone()?);
    let mut client = command.spawn().context("cannot run tmux")?;
    let Some(status) = process::wait_within(&mut client, PATIENCE)? else {
        client.kill()?;
        client.wait()?;
        bail!("the tmux server at {} does not answer", socket.display());
    };
    output.rewind()?;
    let printed = io::read_to_string(output)?;
    ensure!(status.success(), "tmux failed: {}", printed.trim());
    Ok(printed)
}
