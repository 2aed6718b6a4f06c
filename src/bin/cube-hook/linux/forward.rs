//! Forwards each port that a confined call listens on to the same port of the user's, or to the next free one.
//!
//! The user's end belongs to the keeper and not to the server. So whoever kills "the process on port 3000" ends the
//! confined call, as they meant to, and no session.

use std::collections::HashSet;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream};
use std::os::fd::AsFd;
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::Duration;

use nix::poll::{PollFd, PollFlags, poll};

use super::splice;
use crate::keeper::Reporter;
use crate::listening;
use crate::protocol::Report;

/// A test's short-lived server is gone by then, and never takes a port of the user's.
const SETTLING_TIME: Duration = Duration::from_millis(250);
const CHECK_EVERY_MILLISECONDS: u16 = 1000;
const MOST_PORTS: usize = 16;
const PORTS_TRIED: u16 = 100;

type Order = (u16, mpsc::Sender<Vec<TcpListener>>);

/// Makes listeners in the user's network, on a thread that has stayed there.
#[derive(Clone)]
pub struct HostPorts(mpsc::Sender<Order>);

impl HostPorts {
    pub fn start() -> Self {
        let (sender, orders) = mpsc::channel::<Order>();
        thread::spawn(move || {
            for (wanted, reply) in orders {
                let mut ports = wanted..=wanted.saturating_add(PORTS_TRIED);
                _ = reply.send(ports.find_map(listen_on_loopback).unwrap_or_default());
            }
        });
        Self(sender)
    }

    /// Empty if no port is free.
    fn listen_near(&self, port: u16) -> Vec<TcpListener> {
        let (reply, listeners) = mpsc::channel();
        _ = self.0.send((port, reply));
        listeners.recv().unwrap_or_default()
    }
}

/// `localhost` may mean either address, so a port is free only if it is free on both.
fn listen_on_loopback(port: u16) -> Option<Vec<TcpListener>> {
    let first = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).ok()?;
    match TcpListener::bind((Ipv6Addr::LOCALHOST, port)) {
        Ok(second) => Some(vec![first, second]),
        Err(error) if error.kind() == io::ErrorKind::AddrInUse => None,
        Err(_) => Some(vec![first]),
    }
}

#[derive(Clone)]
pub struct Forwarder {
    host_ports: HostPorts,
    reporter: Reporter,
    forwarded: Arc<Mutex<HashSet<u16>>>,
}

impl Forwarder {
    pub fn new(host_ports: HostPorts, reporter: Reporter) -> Self {
        Self { host_ports, reporter, forwarded: Arc::default() }
    }

    /// Forwards the port for as long as it is listened on.
    pub fn forward(&self, port: u16) {
        let forwarder = self.clone();
        _ = thread::Builder::new().spawn(move || {
            thread::sleep(SETTLING_TIME);
            forwarder.serve(port);
        });
    }

    fn serve(&self, port: u16) -> Option<()> {
        let mut forwarded = self.forwarded.lock().ok()?;
        if forwarded.len() >= MOST_PORTS || forwarded.contains(&port) {
            return None;
        }
        let mut target = listener_on(port)?;
        let listeners = self.host_ports.listen_near(port);
        let outside = listeners.first()?.local_addr().ok()?.port();
        forwarded.insert(port);
        drop(forwarded);
        _ = self.reporter.report(&Report::Forwarded { inside: port, outside });

        loop {
            if accept_one(&listeners, target) {
                continue;
            }
            // Under the lock, so that a server that has just restarted is seen either here or by its own thread.
            let mut forwarded = self.forwarded.lock().ok()?;
            let Some(address) = listener_on(port) else {
                drop(listeners);
                forwarded.remove(&port);
                return self.reporter.report(&Report::NoLongerForwarded { inside: port }).ok();
            };
            target = address;
        }
    }
}

/// Returns false if nobody came for a while, or if the target did not answer.
fn accept_one(listeners: &[TcpListener], target: SocketAddr) -> bool {
    let mut watched: Vec<_> =
        listeners.iter().map(|listener| PollFd::new(listener.as_fd(), PollFlags::POLLIN)).collect();
    _ = poll(&mut watched, CHECK_EVERY_MILLISECONDS);
    let Some(ready) = watched.iter().position(|listener| listener.any() == Some(true)) else { return false };
    let Ok((visitor, _)) = listeners[ready].accept() else { return false };
    let Ok(server) = TcpStream::connect(target) else { return false };
    thread::Builder::new().spawn(move || splice(&visitor, &server)).is_ok()
}

/// Where the session's listener on this port can be reached.
fn listener_on(port: u16) -> Option<SocketAddr> {
    let listener = listening::listeners()?.into_iter().find(|listener| listener.port() == port)?;
    let address = match listener.ip() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
        chosen => chosen,
    };
    Some(SocketAddr::new(address, port))
}
