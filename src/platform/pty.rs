//! Runs a program on a pseudo-terminal, which is read and written without blocking.

use std::ffi::OsString;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::path::Path;
use std::task::{Context, Poll, ready};

use anyhow::{Context as _, Result};
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::unistd::{Pid, tcgetpgrp};
use portable_pty::{CommandBuilder, PtySize, native_pty_system};
use tokio::io::unix::AsyncFd;

/// Dropping it hangs up on the program.
pub struct Pty {
    master: AsyncFd<OwnedFd>,
    pub pid: i32,
}

impl Pty {
    pub fn spawn(
        command: &[String],
        cwd: &Path,
        environment: &[(OsString, OsString)],
        size: (u16, u16),
    ) -> Result<Self> {
        let size = PtySize { cols: size.0, rows: size.1, ..PtySize::default() };
        let pair = native_pty_system().openpty(size).context("cannot open a pseudo-terminal")?;
        let descriptor = pair.master.as_raw_fd().context("the pseudo-terminal has no descriptor")?;
        // SAFETY: the pair keeps the descriptor open while it is copied.
        let master = register(unsafe { BorrowedFd::borrow_raw(descriptor) }.try_clone_to_owned()?)?;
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

    /// For the terminal of a program that this process has started already.
    pub fn adopt(master: OwnedFd, pid: i32) -> io::Result<Self> {
        Ok(Self { master: register(master)?, pid })
    }

    pub fn master(&self) -> &OwnedFd {
        self.master.get_ref()
    }

    pub fn resize(&self, (columns, rows): (u16, u16)) {
        let size = libc::winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 };
        // SAFETY: the kernel only reads the size. It fails only once the program has gone.
        unsafe { libc::ioctl(self.master().as_raw_fd(), libc::TIOCSWINSZ, &size) };
    }

    /// The leader of the job that has the terminal.
    pub fn foreground(&self) -> Option<i32> {
        tcgetpgrp(self.master()).ok().map(Pid::as_raw).filter(|leader| *leader > 0)
    }

    /// Reads what is there now, whether or not the runtime has heard of it yet.
    pub fn read_now(&self, buffer: &mut [u8]) -> io::Result<usize> {
        Ok(nix::unistd::read(self.master(), buffer)?)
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
        let write = |master: &AsyncFd<OwnedFd>| Ok(nix::unistd::write(master.get_ref(), bytes)?);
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

fn register(master: OwnedFd) -> io::Result<AsyncFd<OwnedFd>> {
    fcntl(&master, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
    // SAFETY: the descriptor is owned, and is closed only when the result is dropped.
    unsafe { AsyncFd::register(master) }.map_err(io::Error::from)
}
