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
    thread::scope(|scope| {
        let mut searches = Vec::new();
        for socket in &sockets {
            searches.push(scope.spawn(move || sessions_at(socket, is_agent)));
        }
        let mut sessions = Vec::new();
        for search in searches {
            sessions.extend(search.join().unwrap_or_default());
        }
        sessions
    })
}

fn sessions_at(socket: &Path, is_agent: IsAgent) -> Vec<TmuxSession> {
    let mut sessions = Vec::new();
    for pane in panes(socket).unwrap_or_default() {
        if let Some(agent) = pane.find_agent(pane.leader, is_agent) {
            sessions.extend(pane.session(socket, agent));
        }
    }
    sessions
}

/// The pane in which this agent runs, on whichever socket its own environment names.
pub fn locate(pid: i32) -> Option<TmuxSession> {
    let leader = session_leader(pid)?;
    let server = process::parent(leader)?;
    // This spares all other sessions a search. The name is not compared whole, as tmux renames itself "tmux: server"
    // on some systems.
    let is_under_tmux = process::arguments(server).first().is_some_and(|program| program.contains("tmux"));
    if !is_under_tmux {
        return None;
    }
    let sockets = sockets(process::variable(pid, "TMUX"));
    sockets.iter().find_map(|socket| {
        let panes = panes(socket).ok()?;
        let pane = panes.iter().find(|pane| pane.leader == leader)?;
        pane.session(socket, pid)
    })
}

/// The text that the pane shows, a line for each row.
pub fn screen(session: &TmuxSession) -> Result<String> {
    tmux(&session.socket, &["capture-pane", "-p", "-t", &session.pane], b"")
}

/// Brings the pane in front of whoever used that tmux last.
pub fn select(session: &TmuxSession) -> Result<()> {
    let pane = session.pane.as_str();
    tmux(&session.socket, &["select-window", "-t", pane, ";", "select-pane", "-t", pane], b"")?;
    // It fails if nobody is attached.
    _ = tmux(&session.socket, &["switch-client", "-t", pane], b"");
    Ok(())
}

/// Writes exactly these bytes to the pane, unless something other than that agent would read them.
pub fn send(session: &TmuxSession, bytes: &[u8], is_agent: IsAgent) -> Result<()> {
    let TmuxSession { socket, pid, name, .. } = session;
    let flags = paste_flags(socket)?;

    let pane = panes(socket)?.into_iter().find(|pane| pane.id == session.pane && pane.holds(*pid));
    let pane = match pane {
        Some(pane) if is_agent(*pid) => pane,
        _ => bail!("the agent has left {name}"),
    };
    ensure!(pane.is_read_by(*pid), "the agent is not reading the keyboard in {name}, so nothing was sent");

    // A paste, unlike `send-keys`, is not taken by copy mode or copied to synchronized panes.
    let buffer = format!("cube-{:x}", getrandom::u64()?);
    let paste = ["load-buffer", "-b", &buffer, "-", ";", "paste-buffer", flags, "-b", &buffer, "-t", &pane.id];
    tmux(socket, &paste, bytes)?;
    Ok(())
}

/// The flags with which `paste-buffer` changes no byte, and then deletes the buffer.
fn paste_flags(socket: &Path) -> Result<&'static str> {
    // Later releases of tmux escape the control characters of a paste, unless given `-S`.
    let usage = tmux(socket, &["list-commands", "paste-buffer"], b"")?;
    let can_escape = usage.split_whitespace().any(|word| word.starts_with("[-") && word.contains('S'));
    Ok(if can_escape { "-drS" } else { "-dr" })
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
        let fields: Vec<_> = line.splitn(4, ' ').collect();
        let [id, leader, terminal, name] = fields[..] else { return None };
        Some(Self { id: id.into(), leader: leader.parse().ok()?, terminal: terminal.into(), name: name.into() })
    }

    /// Whether the process is on the pane's own terminal. Those in a nested terminal, such as an editor's or cube's
    /// own, are not. Nor are an agent's commands.
    fn holds(&self, pid: i32) -> bool {
        session_leader(pid) == Some(self.leader)
    }

    /// Searches this process and those below it. The innermost agent wins, since a launcher can go by the same name.
    fn find_agent(&self, pid: i32, is_agent: IsAgent) -> Option<i32> {
        let children = process::children(pid).into_iter().filter(|&child| self.holds(child));
        let runs_agent = is_agent(pid);
        for child in children {
            let Some(inner) = self.find_agent(child, is_agent) else { continue };
            // What an agent itself starts over pipes, such as `claude mcp serve`, is no session.
            if !runs_agent || self.may_be_input_of(inner) {
                return Some(inner);
            }
        }
        runs_agent.then_some(pid)
    }

    /// This is also true where the system does not say what a process's input is.
    fn may_be_input_of(&self, pid: i32) -> bool {
        process::standard_input(pid).is_none_or(|input| input == self.terminal)
    }

    /// Text typed while the agent is suspended, in `-p` mode or showing an editor would reach a shell or that editor.
    fn is_read_by(&self, pid: i32) -> bool {
        self.is_in_raw_mode() && process::in_foreground(pid) && !process::has_lent_terminal(pid)
    }

    /// Whether the terminal hands over each key as it comes, rather than whole lines.
    fn is_in_raw_mode(&self) -> bool {
        let mut options = OpenOptions::new();
        options.read(true).custom_flags(libc::O_NOCTTY | libc::O_NONBLOCK);
        let Ok(terminal) = options.open(&self.terminal) else { return false };
        tcgetattr(terminal).is_ok_and(|modes| !modes.local_flags.contains(LocalFlags::ICANON))
    }

    fn session(&self, socket: &Path, pid: i32) -> Option<TmuxSession> {
        let cwd = process::folder(pid)?;
        Some(TmuxSession { socket: socket.to_owned(), pane: self.id.clone(), pid, cwd, name: self.name.clone() })
    }
}

fn session_leader(pid: i32) -> Option<i32> {
    getsid(Some(Pid::from_raw(pid))).ok().map(Pid::as_raw)
}

/// This user's sockets in tmux's own folder, and the one that a value of `$TMUX` names.
fn sockets(tmux_variable: Option<String>) -> BTreeSet<PathBuf> {
    let base = env::var_os("TMUX_TMPDIR").filter(|folder| !folder.is_empty()).unwrap_or_else(|| "/tmp".into());
    let folder = Path::new(&base).join(format!("tmux-{}", getuid()));
    let mut candidates = Vec::new();
    if let Ok(entries) = fs::read_dir(folder) {
        candidates.extend(entries.flatten().map(|entry| entry.path()));
    }
    candidates.extend(tmux_variable.as_deref().and_then(socket_named_by));

    let resolved = candidates.iter().filter_map(|path| path.canonicalize().ok());
    resolved.filter(|path| is_own_socket(path)).collect()
}

/// `$TMUX` is `SOCKET,PID,SESSION`, and the socket's path may hold commas of its own.
fn socket_named_by(tmux_variable: &str) -> Option<PathBuf> {
    tmux_variable.rsplitn(3, ',').nth(2).map(PathBuf::from)
}

fn is_own_socket(path: &Path) -> bool {
    let Ok(metadata) = fs::metadata(path) else { return false };
    metadata.file_type().is_socket() && metadata.uid() == getuid().as_raw()
}

fn panes(socket: &Path) -> Result<Vec<Pane>> {
    let format = "#{pane_id} #{pane_pid} #{pane_tty} #{session_name}:#{window_index}.#{pane_index}";
    let listing = tmux(socket, &["list-panes", "-a", "-F", format], b"")?;
    // A window that is linked into several sessions is listed once for each.
    let mut seen = BTreeSet::new();
    let mut panes = Vec::new();
    for pane in listing.lines().filter_map(Pane::parse) {
        let is_new = seen.insert(pane.id.clone());
        if is_new {
            panes.push(pane);
        }
    }
    Ok(panes)
}

/// Runs one tmux command, and returns what it printed.
///
/// Its streams are files. The client hands them to the server, so a pipe would stay open for as long as a server hangs.
fn tmux(socket: &Path, arguments: &[&str], input: &[u8]) -> Result<String> {
    let mut stdin = tempfile::tempfile()?;
    let mut output = tempfile::tempfile()?;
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
