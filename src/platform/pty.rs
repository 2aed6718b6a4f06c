//! Runs a program on a pseudo-terminal, which is read and written without blocking.

use std::ffi::OsString;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, RawFd};
use std::path::Path;
use std::task::{Context, Poll, ready};

use anyhow::{Context as _, Result};
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use portable_pty::{CommandBuilder, MasterPty, PtySize, native_pty_system};
use tokio::io::unix::AsyncFd;

struct Master(Box<dyn MasterPty + Send>);

impl Master {
    fn descriptor(&self) -> BorrowedFd<'_> {
        // SAFETY: the descriptor stays open for as long as the master, which the result borrows.
        unsafe { BorrowedFd::borrow_raw(self.as_raw_fd()) }
    }
}

impl AsRawFd for Master {
    fn as_raw_fd(&self) -> RawFd {
        self.0.as_raw_fd().expect("a Unix pseudo-terminal has a descriptor")
    }
}

/// Dropping it hangs up on the program.
pub struct Pty {
    master: AsyncFd<Master>,
    pub pid: i32,
}

fn pty_size((cols, rows): (u16, u16)) -> PtySize {
    PtySize { cols, rows, ..PtySize::default() }
}

impl Pty {
    pub fn spawn(
        command: &[String],
        cwd: &Path,
        environment: &[(OsString, OsString)],
        size: (u16, u16),
    ) -> Result<Self> {
        let pair = native_pty_system().openpty(pty_size(size)).context("cannot open a pseudo-terminal")?;
        // SAFETY: the master owns its descriptor, and closes it only when dropped.
        let master = unsafe { AsyncFd::register(Master(pair.master)) }.map_err(io::Error::from)?;
        fcntl(master.get_ref().descriptor(), FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        let mut builder = CommandBuilder::from_argv(command.iter().map(OsString::from).collect());
        builder.cwd(cwd);
        builder.env_clear();
        for (name, value) in environment {
            builder.env(name, value);
        }
        let child = pair.slave.spawn_command(builder)?;
        let pid = child.process_id().context("the program has no process id")?;
        Ok(Self { master, pid: pid as i32 })
    }

    pub fn resize(&self, size: (u16, u16)) {
        // It fails only once the program has gone.
        _ = self.master.get_ref().0.resize(pty_size(size));
    }

    /// The leader of the job that has the terminal.
    pub fn foreground(&self) -> Option<i32> {
        self.master.get_ref().0.process_group_leader()
    }

    /// Reads what is there now, whether or not the runtime has heard of it yet.
    pub fn read_now(&self, buffer: &mut [u8]) -> io::Result<usize> {
        Ok(nix::unistd::read(self.master.get_ref().descriptor(), buffer)?)
    }

    pub fn poll_read(&self, context: &mut Context, buffer: &mut [u8]) -> Poll<io::Result<usize>> {
        loop {
            let mut ready = ready!(self.master.poll_read_ready(context))?;
            if let Ok(result) = ready.try_io(|_| self.read_now(buffer)) {
                return Poll::Ready(result);
            }
        }
    }

    pub fn poll_write(&self, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let write = |master: &AsyncFd<Master>| Ok(nix::unistd::write(master.get_ref().descriptor(), bytes)?);
        loop {
            let mut ready = ready!(self.master.poll_write_ready(context))?;
            // A hang-up counts as ready for ever, so waiting for room would spin.
            if ready.ready().is_write_closed() {
                return Poll::Ready(Err(io::ErrorKind::BrokenPipe.into()));
            }
            if let Ok(result) = ready.try_io(write) {
                return Poll::Ready(result);
            }
        }
    }
}
