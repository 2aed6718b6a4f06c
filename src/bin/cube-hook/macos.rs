//! On macOS the Seatbelt profile holds every wall, and loopback is the user's own. So there is nothing to add here.

use std::ffi::OsStr;
use std::io;
use std::net::SocketAddr;

use super::keeper::Reporter;
use super::protocol::Inside;

pub struct Network;

impl Network {
    pub fn join(_namespace: Option<&OsStr>, _forwards_ports: bool) -> io::Result<Self> {
        Ok(Self)
    }

    pub fn watch(self, _proxy: SocketAddr, _reporter: Reporter) {}
}

pub fn restrict(_inside: &Inside) -> io::Result<()> {
    Ok(())
}

pub fn attempt(_kind: &str) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
