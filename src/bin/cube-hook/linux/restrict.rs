//! Adds the walls that mounts cannot make: Landlock for secrets and Unix sockets, and seccomp for the kernel's back doors.

use std::collections::BTreeMap;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::{env, io};

use nix::errno::Errno;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

use super::files;
use crate::protocol::{self, Inside};

const USUAL_SOCKET_FAMILIES: [i32; 4] = [libc::AF_UNIX, libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK];
/// A ring can make sockets without the calls that are filtered, and the kernel's keyring holds the user's secrets.
const REFUSED_CALLS: [i64; 4] = [libc::SYS_io_uring_setup, libc::SYS_keyctl, libc::SYS_add_key, libc::SYS_request_key];
/// On x86-64, each call has a second number with this bit set.
const SECOND_NUMBER: i64 = 0x4000_0000;
/// The bits of a socket's type that are not flags.
const SOCKET_TYPE_MASK: u64 = 0xf;

#[derive(Clone, Copy, PartialEq, Eq)]
enum UnixSockets {
    Allowed,
    Refused,
}

/// `keeper` is to send what [`send_readable`] makes.
pub fn restrict(inside: &Inside, keeper: &UnixStream) -> io::Result<()> {
    let tells_sockets_apart = files::can_tell_sockets_apart();
    files::restrict_writing(inside, tells_sockets_apart)?;
    files::restrict_reading(inside, &protocol::receive_descriptor(keeper)?)?;
    let may_have_sockets = tells_sockets_apart || inside.needs_a_socket;
    let filter = system_call_filter(if may_have_sockets { UnixSockets::Allowed } else { UnixSockets::Refused });
    seccompiler::apply_filter(&filter.map_err(io::Error::other)?).map_err(io::Error::other)?;
    // So that the call cannot trace this process, and speak to the keeper in its place.
    Ok(nix::sys::prctl::set_dumpable(false)?)
}

/// Lists what the call may read. That can be thousands of entries, so the keeper does it while the launcher starts.
pub fn send_readable(inside: &Inside, to_inside: &UnixStream) -> io::Result<()> {
    let ruleset = files::readable(inside)?;
    // If the launcher has failed, that shows as an ending that never comes.
    _ = protocol::send_descriptor(to_inside, ruleset.as_raw_fd());
    Ok(())
}

fn system_call_filter(unix_sockets: UnixSockets) -> Result<BpfProgram, seccompiler::BackendError> {
    let argument = |index, test, value: i32| SeccompCondition::new(index, SeccompCmpArgLen::Dword, test, value as u64);
    let is_allowed = |family: &i32| *family != libc::AF_UNIX || unix_sockets == UnixSockets::Allowed;
    let families = USUAL_SOCKET_FAMILIES.into_iter().filter(is_allowed);
    let is_another_family = families.map(|family| argument(0, SeccompCmpOp::Ne, family)).collect::<Result<_, _>>()?;

    let mut refused: BTreeMap<_, _> = REFUSED_CALLS.into_iter().map(|call| (call, Vec::new())).collect();
    refused.insert(libc::SYS_socket, vec![SeccompRule::new(is_another_family)?]);
    if unix_sockets == UnixSockets::Refused {
        // One end of such a pair can still send to any address.
        let is_of_type = |kind| SeccompRule::new(vec![argument(1, SeccompCmpOp::MaskedEq(SOCKET_TYPE_MASK), kind)?]);
        refused.insert(libc::SYS_socketpair, vec![is_of_type(libc::SOCK_DGRAM)?, is_of_type(libc::SOCK_RAW)?]);
    }
    if cfg!(target_arch = "x86_64") {
        refused.extend(refused.clone().into_keys().map(|call| (call | SECOND_NUMBER, Vec::new())));
    }
    let refusal = SeccompAction::Errno(libc::EPERM as u32);
    SeccompFilter::new(refused, SeccompAction::Allow, refusal, env::consts::ARCH.try_into()?)?.try_into()
}

/// Tries one of the calls that the filter refuses.
pub fn attempt(kind: &str) -> io::Result<()> {
    let mut ring_parameters = [0_u8; 120];
    // SAFETY: the only pointer is to a buffer of the size that the kernel expects.
    let descriptor = unsafe {
        match kind {
            "vsock" => libc::socket(libc::AF_VSOCK, libc::SOCK_STREAM, 0),
            "io_uring" => libc::syscall(libc::SYS_io_uring_setup, 1, ring_parameters.as_mut_ptr()) as RawFd,
            _ => return Err(io::ErrorKind::Unsupported.into()),
        }
    };
    // SAFETY: the descriptor is new.
    drop(unsafe { OwnedFd::from_raw_fd(Errno::result(descriptor)?) });
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::net::UdpSocket;
    use std::os::unix::net::UnixDatagram;

    use super::*;

    #[test]
    fn without_landlocks_help_no_unix_socket_can_be_aimed_anywhere() {
        let filtered = std::thread::spawn(|| {
            seccompiler::apply_filter(&system_call_filter(UnixSockets::Refused).unwrap()).unwrap();
            let refused = [UnixDatagram::unbound().map(drop), UnixDatagram::pair().map(drop), attempt("io_uring")];
            assert_eq!(refused.map(|result| result.unwrap_err().raw_os_error()), [Some(libc::EPERM); 3]);
            assert!(UnixStream::pair().is_ok() && UdpSocket::bind("127.0.0.1:0").is_ok());
        });
        filtered.join().unwrap();
    }
}
