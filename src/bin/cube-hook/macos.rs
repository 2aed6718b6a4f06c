//! On macOS the Seatbelt profile holds every wall, and loopback is the user's own. So there is nothing to add here.

use std::io;
use std::net::SocketAddr;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

use super::keeper::Reporter;
use super::protocol::Inside;

pub struct Network;

impl Network {
    pub fn join(_namespace: Option<OwnedFd>, _forwards_ports: bool) -> io::Result<Self> {
        Ok(Self)
    }

    pub fn watch(self, _proxy: SocketAddr, _reporter: Reporter) {}
}

pub fn send_readable(_inside: &Inside, _to_inside: &UnixStream) -> io::Result<()> {
    Ok(())
}

pub fn restrict(_inside: &Inside, _keeper: &UnixStream) -> io::Result<()> {
    Ok(())
}

pub fn attempt(_kind: &str) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
