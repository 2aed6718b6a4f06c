//! Takes a plain `connect` through the server's proxy, so that a database client is asked about as a download is.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, SocketAddrV6, TcpListener, TcpStream};
use std::os::fd::{AsRawFd, OwnedFd};

use nix::errno::Errno;
use nix::sys::socket::{self, SockType, SockaddrStorage, getsockopt, setsockopt, sockopt};

use super::splice;
use super::supervisor::HeldCall;
use crate::listening;

/// The proxy looks names up, so a resolver's attempts are not worth a question.
const DNS_PORT: u16 = 53;
const LONGEST_REPLY: usize = 4096;

pub fn is_loopback(address: SocketAddr) -> bool {
    let address = address.ip().to_canonical();
    address.is_loopback() || address.is_unspecified()
}

/// If this does not finish the call, it goes ahead in the session's own network.
pub fn connect(call: HeldCall, address: SocketAddr, proxy: SocketAddr) {
    let is_stream = call.socket().is_ok_and(|socket| getsockopt(&socket, sockopt::SockType) == Ok(SockType::Stream));
    if !is_stream || address.port() == DNS_PORT || is_the_sessions_own(address) {
        return;
    }
    let Ok(tunnel) = open_tunnel(address, proxy) else { return };
    let Ok(socket) = call.socket() else { return };
    if !call.still_waits() {
        return;
    }
    let Ok(meeting_point) = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)) else { return };
    let result = connect_to(&socket, address, &meeting_point);
    drop(socket);
    call.finish(result);
    if matches!(result, Ok(()) | Err(Errno::EINPROGRESS))
        && let Ok((callers_end, _)) = meeting_point.accept()
    {
        drop(meeting_point);
        splice(&callers_end, &tunnel);
    }
}

fn is_the_sessions_own(address: SocketAddr) -> bool {
    let is_listened_on = || listening::listeners().unwrap_or_default().iter().any(|own| own.port() == address.port());
    is_loopback(address) && is_listened_on()
}

/// Waits for as long as the request does.
fn open_tunnel(address: SocketAddr, proxy: SocketAddr) -> io::Result<TcpStream> {
    let mut tunnel = TcpStream::connect(proxy)?;
    tunnel.write_all(format!("CONNECT {address} HTTP/1.1\r\nHost: {address}\r\n\r\n").as_bytes())?;
    // Byte by byte, since the other side's own greeting may follow at once.
    let mut reply = Vec::new();
    while !reply.ends_with(b"\r\n\r\n") && reply.len() < LONGEST_REPLY {
        let mut byte = [0];
        tunnel.read_exact(&mut byte)?;
        reply.extend(byte);
    }
    if reply.starts_with(b"HTTP/1.1 200") { Ok(tunnel) } else { Err(io::ErrorKind::ConnectionRefused.into()) }
}

/// The caller's own socket is connected, so it keeps its options and its place in any event loop.
fn connect_to(socket: &OwnedFd, wanted: SocketAddr, meeting_point: &TcpListener) -> Result<(), Errno> {
    let mut address = meeting_point.local_addr().map_err(|_| Errno::ECONNREFUSED)?;
    if wanted.is_ipv6() {
        _ = setsockopt(socket, sockopt::Ipv6V6Only, &false);
        address = SocketAddrV6::new(Ipv4Addr::LOCALHOST.to_ipv6_mapped(), address.port(), 0, 0).into();
    }
    socket::connect(socket.as_raw_fd(), &SockaddrStorage::from(address))
}
