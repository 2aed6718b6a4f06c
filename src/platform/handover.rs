//! Passes open descriptors on to the program that replaces this one in the same process.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::Command;

use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use serde::{Deserialize, Serialize};

/// A descriptor's number, as the old program tells it to the new one.
#[derive(Debug, Serialize, Deserialize)]
pub struct Passed(RawFd);

impl Passed {
    /// For a number that came on the command line.
    pub fn numbered(number: RawFd) -> Self {
        Self(number)
    }

    /// Only the program that was handed the descriptor may call this.
    pub fn take<T: From<OwnedFd>>(self) -> T {
        _ = set_flags(self.0, FdFlag::FD_CLOEXEC);
        // SAFETY: the old program left this descriptor open for this one, and names it only once.
        unsafe { OwnedFd::from_raw_fd(self.0) }.into()
    }
}

/// The descriptors that are to outlive this program. Their owners must keep them open until then.
#[derive(Default)]
pub struct Passing(Vec<RawFd>);

impl Passing {
    pub fn pass(&mut self, descriptor: &impl AsRawFd) -> Passed {
        self.0.push(descriptor.as_raw_fd());
        Passed(descriptor.as_raw_fd())
    }

    /// Returns only if the new program could not be started, and then all is as it was.
    pub fn exec(&self, command: &mut Command) -> io::Error {
        let left_open = self.0.iter().try_for_each(|descriptor| set_flags(*descriptor, FdFlag::empty()));
        let error = left_open.err().unwrap_or_else(|| command.exec());
        for descriptor in &self.0 {
            _ = set_flags(*descriptor, FdFlag::FD_CLOEXEC);
        }
        // `exec` has given this signal its default action, which would end the server at the next closed socket.
        // SAFETY: no handler is installed.
        unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };
        error
    }
}

fn set_flags(descriptor: RawFd, flags: FdFlag) -> io::Result<()> {
    // SAFETY: the descriptor is only named in this one call, which fails if it is not open.
    fcntl(unsafe { BorrowedFd::borrow_raw(descriptor) }, FcntlArg::F_SETFD(flags))?;
    Ok(())
}
