//! What the shell wrapper and the server say to each other. The shim compiles this file too.
//!
//! After [`GREETING`] the wrapper sends a [`Redemption`], and gets an [`Order`]. While a confined call runs, the wrapper
//! keeps the connection and sends [`Report`]s. It closes the connection when the call's last process has ended.

use std::ffi::OsString;
use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;

use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::sys::socket::{ControlMessage, ControlMessageOwned, MsgFlags, recvmsg, sendmsg};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::wire;

/// Any change to the types in this file needs another greeting.
pub const GREETING: &[u8; 4] = b"WRP2";
/// Under this name the shim takes only a script, since an agent's shell prefix can have no arguments of its own.
pub const PROGRAM: &str = "cube-wrap";
/// These variables then give it the server's socket and the pane's key.
pub const SOCKET_VARIABLE: &str = "CUBE_WRAP_SOCKET";
pub const PANE_VARIABLE: &str = "CUBE_WRAP_PANE";
/// The exit code of a call that the wrapper did not run.
pub const NOT_RUN: u8 = 97;
/// In the launcher's arguments, this stands for the port of the call's proxy.
pub const PROXY_PORT: &str = "%PROXY-PORT%";

pub type Environment = Vec<(OsString, OsString)>;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Redemption {
    pub ticket: Option<String>,
    /// The key of the pane, if cube started the agent.
    pub pane: Option<String>,
    pub script: String,
    pub folder: OsString,
    pub environment: Environment,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Order {
    Refuse(String),
    RunUnconfined,
    Confine(Plan),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Plan {
    /// The command that puts the walls up. It ends with the shim's path inside them.
    pub launcher: Vec<OsString>,
    /// The session's network namespace, on Linux. Its descriptor follows the order.
    #[serde(skip)]
    pub namespace: Option<OwnedFd>,
    /// The wrapper is to make a listener for the proxy, and send it to the server before any report.
    pub has_network: bool,
    pub inside: Inside,
}

/// What the shim does once it is inside the walls.
#[derive(Debug, Serialize, Deserialize)]
pub struct Inside {
    pub environment: Environment,
    /// The files in these cannot be opened, unless they are also in one of `reopened`.
    pub closed: Vec<OsString>,
    pub reopened: Vec<OsString>,
    /// Nothing below these is closed.
    pub writable: Vec<OsString>,
    /// Where the Unix sockets are that it may connect to, besides those that it makes itself.
    pub sockets: Vec<OsString>,
    /// A rule opens a socket. A kernel that cannot tell one from another then allows them all.
    pub needs_a_socket: bool,
    /// What the shell leaves in the background may go on running.
    pub may_linger: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Report {
    Forwarded {
        inside: u16,
        outside: u16,
    },
    NoLongerForwarded {
        inside: u16,
    },
    /// The shell has ended. The server answers with a text for the agent, which may be empty.
    Ended {
        code: u8,
        last_output: String,
        /// The id of the process that reports this, if the shell has left others behind. They end when it does.
        keeper: Option<u32>,
    },
}

pub fn send(mut stream: impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut frame = Vec::new();
    wire::put_frame(&mut frame, &[&postcard::to_stdvec(message).map_err(io::Error::other)?]);
    stream.write_all(&frame)
}

pub fn receive<T: DeserializeOwned>(mut stream: impl Read) -> io::Result<T> {
    postcard::from_bytes(&wire::read_frame(&mut stream)?).map_err(io::Error::other)
}

pub fn send_order(stream: &UnixStream, order: &Order) -> io::Result<()> {
    send(stream, order)?;
    match order {
        Order::Confine(Plan { namespace: Some(namespace), .. }) => send_descriptor(stream, namespace.as_raw_fd()),
        _ => Ok(()),
    }
}

pub fn receive_order(stream: &UnixStream) -> io::Result<Order> {
    let mut order = receive(stream)?;
    if cfg!(target_os = "linux")
        && let Order::Confine(plan) = &mut order
    {
        plan.namespace = Some(receive_descriptor(stream)?);
    }
    Ok(order)
}

pub fn send_descriptor(stream: &UnixStream, descriptor: RawFd) -> io::Result<()> {
    let descriptors = [descriptor];
    let rights = [ControlMessage::ScmRights(&descriptors)];
    sendmsg::<()>(stream.as_raw_fd(), &[IoSlice::new(&[0])], &rights, MsgFlags::empty(), None)?;
    Ok(())
}

pub fn receive_descriptor(stream: &UnixStream) -> io::Result<OwnedFd> {
    let mut byte = [0];
    let mut data = [IoSliceMut::new(&mut byte)];
    let mut space = nix::cmsg_space!(RawFd);
    let message = recvmsg::<()>(stream.as_raw_fd(), &mut data, Some(&mut space), MsgFlags::empty())?;
    let Some(ControlMessageOwned::ScmRights(received)) = message.cmsgs()?.next() else {
        return Err(io::ErrorKind::UnexpectedEof.into());
    };
    let descriptor = *received.first().ok_or(io::ErrorKind::UnexpectedEof)?;
    // SAFETY: the kernel has just made this descriptor for this process.
    let descriptor = unsafe { OwnedFd::from_raw_fd(descriptor) };
    fcntl(&descriptor, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC))?;
    Ok(descriptor)
}
