//! The network between `ssh` and `sshd`, which a test can cut, slow down or stall.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex};
use std::thread;
use std::time::Duration;

#[derive(Default)]
struct State {
    connections: Vec<TcpStream>,
    is_down: bool,
    is_stalled: bool,
    /// From the host. `None` is no limit.
    bytes_a_second: Option<u32>,
    bytes_from_host: usize,
    /// It is cut once this many more pieces have been carried.
    pieces_left: Option<usize>,
    has_ended: bool,
}

impl State {
    fn cut(&mut self) {
        self.pieces_left = None;
        for connection in self.connections.drain(..) {
            _ = connection.shutdown(Shutdown::Both);
        }
    }
}

type Shared = Arc<(Mutex<State>, Condvar)>;

pub struct Wire {
    pub port: u16,
    shared: Shared,
}

impl Wire {
    pub fn to(sshd_port: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let wire = Self { port: listener.local_addr().unwrap().port(), shared: Shared::default() };
        let shared = wire.shared.clone();
        thread::spawn(move || {
            for guest in listener.incoming().flatten() {
                let mut state = shared.0.lock().unwrap();
                if state.has_ended {
                    return;
                }
                if state.is_down {
                    continue;
                }
                let Ok(host) = TcpStream::connect(("127.0.0.1", sshd_port)) else { continue };
                for (from, to, is_from_host) in [(&guest, &host, false), (&host, &guest, true)] {
                    to.set_nodelay(true).unwrap();
                    let (from, to, shared) = (from.try_clone().unwrap(), to.try_clone().unwrap(), shared.clone());
                    thread::spawn(move || carry(from, to, is_from_host, &shared));
                }
                state.connections.extend([guest, host]);
            }
        });
        wire
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.shared.0.lock().unwrap());
        self.shared.1.notify_all();
    }

    pub fn set_down(&self, is_down: bool) {
        self.change(|state| {
            state.is_down = is_down;
            state.cut();
        });
    }

    /// With no pieces, it is cut before the next one.
    pub fn cut_after(&self, pieces: usize) {
        self.change(|state| state.pieces_left = Some(pieces));
    }

    pub fn awaits_cut(&self) -> bool {
        self.shared.0.lock().unwrap().pieces_left.is_some()
    }

    /// What is sent meanwhile arrives afterwards, and so does the end of a connection.
    pub fn set_stalled(&self, is_stalled: bool) {
        self.change(|state| state.is_stalled = is_stalled);
    }

    pub fn limit(&self, bytes_a_second: u32) {
        self.change(|state| state.bytes_a_second = Some(bytes_a_second));
    }

    pub fn bytes_from_host(&self) -> usize {
        self.shared.0.lock().unwrap().bytes_from_host
    }
}

fn carry(mut from: TcpStream, mut to: TcpStream, is_from_host: bool, shared: &Shared) {
    let mut piece = [0; 4096];
    loop {
        let read = from.read(&mut piece).unwrap_or(0);
        let mut state = shared.1.wait_while(shared.0.lock().unwrap(), |state| state.is_stalled).unwrap();
        match state.pieces_left {
            Some(0) if read > 0 => state.cut(),
            Some(left) if read > 0 => state.pieces_left = Some(left - 1),
            _ => {}
        }
        state.bytes_from_host += if is_from_host { read } else { 0 };
        let rate = state.bytes_a_second.filter(|_| is_from_host);
        drop(state);
        if let Some(rate) = rate {
            thread::sleep(Duration::from_secs(read as u64) / rate);
        }
        if read == 0 || to.write_all(&piece[..read]).is_err() {
            _ = to.shutdown(Shutdown::Write);
            return;
        }
    }
}

impl Drop for Wire {
    fn drop(&mut self) {
        self.change(|state| {
            state.has_ended = true;
            state.is_stalled = false;
            state.cut();
        });
        _ = TcpStream::connect(("127.0.0.1", self.port));
    }
}
