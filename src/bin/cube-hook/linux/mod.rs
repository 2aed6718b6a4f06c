//! The parts of the wrapper that only Linux has: a session's own loopback, Landlock and seccomp.

mod files;
mod forward;
mod outgoing;
mod restrict;
mod supervisor;

use std::io;
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::thread;

use nix::errno::Errno;
use nix::sched::{CloneFlags, setns};

use self::forward::{Forwarder, HostPorts};
pub use self::restrict::{attempt, restrict, send_readable};
use super::keeper::Reporter;

/// The request for the user namespace that owns another namespace.
const NS_GET_USERNS: libc::Ioctl = 0xb701;

/// The calling thread's place in the session's network.
pub struct Network {
    host_ports: Option<HostPorts>,
}

impl Network {
    /// The process must still have only one thread.
    pub fn join(namespace: Option<OwnedFd>, forwards_ports: bool) -> io::Result<Self> {
        let namespace = namespace.ok_or(io::ErrorKind::InvalidInput)?;
        // SAFETY: this request takes no argument, and returns a new descriptor.
        let owner = unsafe { OwnedFd::from_raw_fd(Errno::result(libc::ioctl(namespace.as_raw_fd(), NS_GET_USERNS))?) };
        setns(owner, CloneFlags::CLONE_NEWUSER)?;
        // Its thread starts now, and so stays in the user's network.
        let host_ports = forwards_ports.then(HostPorts::start);
        setns(namespace, CloneFlags::CLONE_NEWNET)?;
        Ok(Self { host_ports })
    }

    /// Follows the connections and listeners of whatever this thread starts from now on.
    pub fn watch(self, proxy: SocketAddr, reporter: Reporter) {
        if let Some(host_ports) = self.host_ports {
            supervisor::start(proxy, Forwarder::new(host_ports, reporter));
        }
    }
}

/// Carries bytes both ways until both sides have finished.
fn splice(one: &TcpStream, other: &TcpStream) {
    let carry = |mut from: &TcpStream, mut to: &TcpStream| {
        _ = to.set_nodelay(true);
        let how = if io::copy(&mut from, &mut to).is_ok() { Shutdown::Write } else { Shutdown::Both };
        _ = to.shutdown(how);
    };
    thread::scope(|scope| {
        scope.spawn(|| carry(one, other));
        carry(other, one);
    });
}
