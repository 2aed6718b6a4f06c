//! The attached client. It only relays: keys to the server, and the server's frames to the terminal.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::{env, thread};

use anyhow::{Result, ensure};
use crossterm::terminal::{disable_raw_mode, enable_raw_mode, window_size};
use nix::sys::termios::{FlushArg, tcflush};
use parking_lot::Mutex;
use tokio::signal::unix::{SignalKind, signal};

use super::connect::Connection;
use crate::config::Paths;
use crate::platform::clipboard;
use crate::protocol::{Attach, Command, Relay, Status, Target};
use crate::terminal::{ENTER, LEAVE};

pub fn has_terminal() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal()
}

/// The key of the pane that this process runs in, if it is one of this server's.
fn enclosing_pane(paths: &Paths) -> Result<Option<String>> {
    let Ok(key) = env::var("CUBE_PANE") else { return Ok(None) };
    let sessions: Vec<crate::protocol::SessionInfo> = super::connect::call_if_running(paths, Command::List)?;
    // A terminal or an editor that was started from a pane has the variable too, but a terminal of its own.
    let lineage: Vec<_> = crate::platform::process::lineage(nix::unistd::getppid().as_raw()).collect();
    let is_ours = |pid: i32| pid == std::process::id() as i32 || lineage.contains(&pid);
    Ok(sessions.iter().any(|session| session.key == key && session.pid.is_some_and(is_ours)).then_some(key))
}

pub fn attach(paths: &Paths, target: Target) -> Result<()> {
    if let Some(from_pane) = enclosing_pane(paths)? {
        return super::connect::call(paths, Command::Switch { from_pane, target });
    }
    ensure!(has_terminal(), "attaching needs a terminal; `cube new --detach` opens a pane without one");
    let mut connection = Connection::start(paths)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let kinds = [
        SignalKind::window_change(),
        SignalKind::terminate(),
        SignalKind::hangup(),
        SignalKind::interrupt(),
        SignalKind::quit(),
    ];
    let signals = runtime.block_on(async { kinds.into_iter().map(signal).collect::<io::Result<Vec<_>>>() })?;
    connection.call::<()>(Command::Attach(Attach { size: size(), environment: env::vars_os().collect(), target }))?;

    let screen = FullScreen::enter()?;
    let server = Arc::new(Uplink(Mutex::new(connection.0.try_clone()?)));
    let (for_keys, stop) = (server.clone(), connection.0.try_clone()?);
    thread::spawn(move || for_keys.relay_keys());
    thread::spawn(move || {
        runtime.block_on(server.relay_resizes(signals));
        stop.shutdown(Shutdown::Both)
    });
    let farewell = relay_frames(connection.0);
    drop(screen);
    match farewell? {
        Some(farewell) => Ok(writeln!(io::stdout(), "[{farewell}]")?),
        // A dying server may still take a connection, so only an answer counts.
        None if super::connect::call::<Status>(paths, Command::Status).is_ok() => {
            Ok(writeln!(io::stdout(), "[detached]")?)
        }
        None => anyhow::bail!("the server was lost. `cube` starts it again, and brings the sessions back"),
    }
}

fn size() -> (u16, u16) {
    window_size().ok().map(|size| (size.columns, size.rows)).filter(|size| size.0 > 0 && size.1 > 0).unwrap_or((80, 24))
}

/// Has the user's terminal, and gives it back when dropped or when any thread panics.
struct FullScreen;

impl FullScreen {
    fn enter() -> Result<Self> {
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            drop(Self);
            report(panic);
            std::process::exit(101);
        }));
        enable_raw_mode()?;
        let screen = Self;
        unbuffered_output()?.write_all(ENTER)?;
        Ok(screen)
    }
}

impl Drop for FullScreen {
    fn drop(&mut self) {
        // These fail only if the terminal has gone.
        _ = unbuffered_output().and_then(|mut output| output.write_all(LEAVE));
        _ = tcflush(io::stdin(), FlushArg::TCIFLUSH);
        _ = disable_raw_mode();
    }
}

/// Standard output would cut a frame at its line feeds.
fn unbuffered_output() -> io::Result<File> {
    Ok(io::stdout().as_fd().try_clone_to_owned()?.into())
}

struct Uplink(Mutex<UnixStream>);

impl Uplink {
    fn send(&self, relay: Relay) -> io::Result<()> {
        let mut frame = Vec::new();
        relay.put(&mut frame);
        self.0.lock().write_all(&frame)
    }

    fn relay_keys(&self) -> io::Result<()> {
        let mut keys = vec![0; 16 << 10];
        while let Ok(read @ 1..) = io::stdin().read(&mut keys) {
            self.send(Relay::Bytes(&keys[..read]))?;
        }
        self.0.lock().shutdown(Shutdown::Both)
    }

    /// Returns at any signal but the first of the list, which is that of a resize.
    async fn relay_resizes(&self, mut signals: Vec<tokio::signal::unix::Signal>) {
        loop {
            let next = std::future::poll_fn(|context| {
                let ready = signals.iter_mut().position(|signal| signal.poll_recv(context).is_ready());
                ready.map_or(std::task::Poll::Pending, std::task::Poll::Ready)
            });
            let is_resize = next.await == 0;
            let (columns, rows) = size();
            if !is_resize || self.send(Relay::Resize(columns, rows)).is_err() {
                return;
            }
        }
    }
}

/// Returns the server's farewell, if it gave one.
fn relay_frames(mut server: UnixStream) -> Result<Option<String>> {
    let (mut terminal, mut received, mut chunk) = (unbuffered_output()?, Vec::new(), vec![0; 64 << 10]);
    while let Ok(read @ 1..) = server.read(&mut chunk) {
        received.extend_from_slice(&chunk[..read]);
        let mut rest = &received[..];
        while let Some(relay) = Relay::take(&mut rest)? {
            match relay {
                Relay::Bytes(bytes) => terminal.write_all(bytes)?,
                Relay::Copy(text) => {
                    let text = text.to_owned();
                    thread::spawn(move || clipboard::copy(&text));
                }
                Relay::Leave(why) => return Ok(Some(why.into())),
                Relay::Resize(..) => {}
            }
        }
        received.drain(..received.len() - rest.len());
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use nix::sys::termios::{LocalFlags, tcgetattr};

    use super::*;

    /// Nothing from outside makes the client panic, so the test below runs this one in a terminal.
    #[test]
    #[ignore = "a part of the next test"]
    fn takes_the_screen_and_panics() {
        let _screen = FullScreen::enter().unwrap();
        _ = thread::spawn(|| panic!("a fault")).join();
    }

    #[test]
    fn a_panic_on_any_thread_gives_the_terminal_back_before_it_is_reported() {
        let pty = nix::pty::openpty(None, None).unwrap();
        let line = || pty.slave.try_clone().unwrap();
        let status = std::process::Command::new(env::current_exe().unwrap())
            .args(["takes_the_screen_and_panics", "--ignored", "--nocapture"])
            .env_clear()
            .stdin(line())
            .stdout(line())
            .stderr(line())
            .status();

        assert_eq!(status.unwrap().code(), Some(101));
        assert!(tcgetattr(&pty.slave).unwrap().local_flags.contains(LocalFlags::ECHO | LocalFlags::ICANON));
        drop(pty.slave);
        let mut shown = Vec::new();
        // A terminal whose program has gone ends in an error, not in an end of file.
        _ = File::from(pty.master).read_to_end(&mut shown);
        let places = [ENTER, LEAVE, b"a fault"].map(|text| memchr::memmem::find(&shown, text).unwrap());
        assert!(places.is_sorted());
    }
}
