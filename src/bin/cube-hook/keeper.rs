//! Stays outside the walls while a confined call runs: starts it, reports on it, and ends it when nobody wants it.
//!
//! The call's processes die with the keeper. So that a server left in the background can outlive its call, the wrapper
//! forks first: the agent waits for the parent, and the keeper is the child.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{self, Command};
use std::sync::{Arc, Mutex};

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, fcntl};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::unistd::{ForkResult, fork};

use super::inside::Ending;
use super::protocol::{self, NOT_RUN, PROXY_PORT, Plan, Report};
use super::{print_error, script, system};

/// Scripts use the low descriptors for their own purposes.
const FIRST_PASSED_DESCRIPTOR: RawFd = 200;
const LAST_OUTPUT_BYTES: u64 = 16 << 10;
/// The exit code of a process that was killed.
const KILLED: u8 = 128 + 9;
const PROXY_VARIABLES: [&str; 6] =
    ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy", "npm_config_proxy", "npm_config_https_proxy"];

/// The way to the server, which several threads write to.
#[derive(Clone)]
pub struct Reporter(Arc<Mutex<UnixStream>>);

impl Reporter {
    pub fn report(&self, report: &Report) -> io::Result<()> {
        let stream = self.0.lock().map_err(|_| io::Error::other("another report failed"))?;
        protocol::send(&*stream, report)
    }
}

pub fn run(server: UnixStream, plan: Plan, shell: &OsStr, script: &str) -> io::Result<u8> {
    if !plan.inside.may_linger {
        return keep(&server, plan, shell, script, None);
    }
    let (mut from_keeper, to_front) = UnixStream::pair()?;
    // SAFETY: this process has only one thread so far.
    if let ForkResult::Child = unsafe { fork() }? {
        drop(from_keeper);
        return keep(&server, plan, shell, script, Some(to_front));
    }
    drop((server, to_front));
    let mut code = [KILLED];
    _ = from_keeper.read(&mut code);
    Ok(code[0])
}

/// `front` leads to the process that the agent waits for, if that is not this one.
fn keep(server: &UnixStream, plan: Plan, shell: &OsStr, script: &str, front: Option<UnixStream>) -> io::Result<u8> {
    let reporter = Reporter(Arc::new(Mutex::new(server.try_clone()?)));
    let folder_file = FolderFile::of(script);
    let script = folder_file.as_ref().map_or(script, |file| &file.script);
    let result = start(server, &reporter, plan, shell, script).and_then(|inside| {
        let ending = await_ending(&inside, server, front.as_ref())?;
        Ok((inside, ending))
    });
    drop(folder_file);
    let (inside, ending) = match result {
        Ok((inside, ending)) => (Some(inside), ending),
        Err(error) => {
            print_error(&format!("cube: {error}"));
            (None, Ending { code: NOT_RUN, left_processes: false })
        }
    };

    let Ending { code, left_processes } = ending;
    let keeper = left_processes.then(process::id);
    if inside.is_some() && reporter.report(&Report::Ended { code, last_output: last_output(), keeper }).is_ok() {
        let notice: String = protocol::receive(server).unwrap_or_default();
        if !notice.is_empty() {
            print_error(&notice);
        }
    }
    if let Some(mut front) = front {
        front.write_all(&[code])?;
    }
    if let Some(inside) = inside.filter(|_| left_processes) {
        first_ready(&[&inside, server])?;
    }
    Ok(code)
}

/// Returns the way to the first process inside the walls.
fn start(server: &UnixStream, reporter: &Reporter, plan: Plan, shell: &OsStr, script: &str) -> io::Result<UnixStream> {
    let Plan { mut launcher, namespace, has_network, mut inside } = plan;
    let network = system::Network::join(namespace, has_network)?;
    if has_network {
        let proxy = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let address = proxy.local_addr()?;
        protocol::send_descriptor(server, proxy.as_raw_fd())?;
        inside.environment.extend(PROXY_VARIABLES.map(|name| (name.into(), format!("http://{address}").into())));
        for word in launcher.iter_mut().filter(|word| word.to_string_lossy().contains(PROXY_PORT)) {
            *word = word.to_string_lossy().replace(PROXY_PORT, &address.port().to_string()).into();
        }
        network.watch(address, reporter.clone());
    }

    let (ours, theirs) = UnixStream::pair()?;
    let theirs = inheritable(theirs)?;
    let (program, arguments) = launcher.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut command = Command::new(program);
    // The call's own variables could change what the launcher loads, so they are set only inside.
    command.env_clear().args(arguments).arg("--inside").arg(theirs.as_raw_fd().to_string());
    command.args([shell, "-c".as_ref(), script.as_ref()]).spawn()?;
    drop(theirs);
    // If the launcher has failed, that shows as an ending that never comes.
    _ = protocol::send(&ours, &inside);
    system::send_readable(&inside, &ours)?;
    Ok(ours)
}

fn await_ending(inside: &UnixStream, server: &UnixStream, front: Option<&UnixStream>) -> io::Result<Ending> {
    let watched: Vec<_> = [inside, server].into_iter().chain(front).collect();
    let ready = first_ready(&watched)?;
    if ready == server.as_raw_fd() {
        return Err(io::Error::other("this call was stopped, because its session or cube's server has ended"));
    }
    if ready != inside.as_raw_fd() {
        return Err(io::Error::other("this call was interrupted"));
    }
    let no_walls = "the walls could not be put up, so this call did not run. Tell the user.";
    protocol::receive(inside).map_err(|_| io::Error::other(no_walls))
}

/// Waits until one of the streams can be read or has closed, and returns its descriptor.
fn first_ready(streams: &[&UnixStream]) -> io::Result<RawFd> {
    let mut watched: Vec<_> = streams.iter().map(|stream| PollFd::new(stream.as_fd(), PollFlags::POLLIN)).collect();
    loop {
        match poll(&mut watched, PollTimeout::NONE) {
            Ok(_) | Err(Errno::EINTR) => {}
            Err(error) => return Err(error.into()),
        }
        if let Some(index) = watched.iter().position(|stream| stream.any() == Some(true)) {
            return Ok(streams[index].as_raw_fd());
        }
    }
}

/// A copy that a child keeps.
fn inheritable(original: impl AsFd) -> io::Result<OwnedFd> {
    let copy = fcntl(original, FcntlArg::F_DUPFD(FIRST_PASSED_DESCRIPTOR))?;
    // SAFETY: `fcntl` has just made this descriptor.
    Ok(unsafe { OwnedFd::from_raw_fd(copy) })
}

/// The end of what the call printed, if that went to a file, as an agent's calls do.
fn last_output() -> String {
    let read = || -> io::Result<Vec<u8>> {
        let file = "/dev/stderr";
        let metadata = fs::metadata(file)?;
        let mut bytes = Vec::new();
        if metadata.is_file() {
            let mut output = File::open(file)?;
            output.seek(SeekFrom::Start(metadata.len().saturating_sub(LAST_OUTPUT_BYTES)))?;
            output.take(LAST_OUTPUT_BYTES).read_to_end(&mut bytes)?;
        }
        Ok(bytes)
    };
    String::from_utf8_lossy(&read().unwrap_or_default()).into_owned()
}

/// The file from which the agent learns of a `cd`. It lies outside the walls, so the script gets it ready open.
struct FolderFile {
    path: PathBuf,
    _descriptor: OwnedFd,
    /// The script, changed to write to the descriptor.
    script: String,
}

impl FolderFile {
    fn of(script: &str) -> Option<Self> {
        let (start, word) = script::split_at_folder_file(script)?;
        let [path] = &shlex::split(word)?[..] else { return None };
        // Only a new file, so that no text in a command can make this open one of the user's.
        let descriptor = inheritable(File::create_new(path).ok()?).ok()?;
        let script = format!("{start}/dev/fd/{}", descriptor.as_raw_fd());
        Some(Self { path: OsString::from(path).into(), _descriptor: descriptor, script })
    }
}

impl Drop for FolderFile {
    /// After a command that failed there is no such file.
    fn drop(&mut self) {
        if fs::metadata(&self.path).is_ok_and(|file| file.len() == 0) {
            _ = fs::remove_file(&self.path);
        }
    }
}
