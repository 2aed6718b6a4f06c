//! The attached client. It only relays: keys to the server, and the server's frames to the terminal.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::{env, thread};

use anyhow::{Result, bail, ensure};
use crossterm::terminal::{disable_raw_mode, enable_raw_mode, window_size};
use futures_util::future::select_all;
use nix::sys::termios::{FlushArg, tcflush};
use nix::unistd::{getpid, getppid};
use parking_lot::Mutex;
use tokio::runtime::Runtime;
use tokio::signal::unix::{Signal, SignalKind, signal};

use super::connect::{self, Connection};
use crate::config::Paths;
use crate::platform::{clipboard, process};
use crate::protocol::{Attach, Command, Relay, SessionInfo, Status, Target};
use crate::terminal::{ENTER, LEAVE};

pub const NEEDS_TERMINAL: &str = "attaching needs a terminal; `cube new --detach` opens a pane without one";

pub fn has_terminal() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal()
}

/// The key of the pane that this process runs in, if it is one of this server's.
fn enclosing_pane(paths: &Paths) -> Result<Option<String>> {
    let Ok(key) = env::var("CUBE_PANE") else { return Ok(None) };
    let sessions: Vec<SessionInfo> = connect::call_if_running(paths, Command::List)?;
    let named = sessions.iter().find(|session| session.key == key);
    let Some(program) = named.and_then(|session| session.pid) else { return Ok(None) };

    // A terminal or an editor that was started from a pane has the variable too, but a terminal of its own.
    let is_the_program = program == getpid().as_raw();
    let runs_under_it = process::lineage(getppid().as_raw()).any(|ancestor| ancestor == program);
    Ok((is_the_program || runs_under_it).then_some(key))
}

pub fn attach(paths: &Paths, target: Target) -> Result<()> {
    if let Some(from_pane) = enclosing_pane(paths)? {
        return connect::call(paths, Command::Switch { from_pane, target });
    }
    ensure!(has_terminal(), NEEDS_TERMINAL);

    connect::offer_restart_if_needed(paths)?;
    let mut connection = Connection::start(paths)?;
    // Listening starts before the size is sent, so that no resize is missed.
    let signals = Signals::listen()?;
    let attach = Attach {
        size: size(),
        environment: env::vars_os().collect(),
        target,
        installed_at: crate::platform::installed_at(),
    };
    connection.call::<()>(Command::Attach(attach))?;

    let screen = FullScreen::enter()?;
    let farewell = relay(connection.0, signals);
    drop(screen);

    let farewell = match farewell? {
        Some(farewell) => farewell,
        // A dying server may still take a connection, so only an answer counts.
        None if connect::call::<Status>(paths, Command::Status).is_ok() => "detached".to_owned(),
        None => bail!("the server was lost. `cube` starts it again, and brings the sessions back"),
    };
    if !farewell.is_empty() {
        writeln!(io::stdout(), "[{farewell}]")?;
    }
    Ok(())
}

/// Relays both ways until either side stops. Returns the server's farewell, if it gave one.
fn relay(server: UnixStream, signals: Signals) -> Result<Option<String>> {
    let uplink = Arc::new(Uplink(Mutex::new(server.try_clone()?)));
    let for_keys = uplink.clone();
    thread::spawn(move || for_keys.relay_keys());

    // This has a handle of its own, since the keys may hold the uplink's lock while the server does not read.
    let to_close = server.try_clone()?;
    thread::spawn(move || {
        uplink.relay_resizes(signals);
        to_close.shutdown(Shutdown::Both)
    });
    relay_frames(server)
}

/// The columns and rows of the terminal, or a common size if it tells none.
fn size() -> (u16, u16) {
    match window_size() {
        Ok(size) if size.columns > 0 && size.rows > 0 => (size.columns, size.rows),
        _ => (80, 24),
    }
}

struct Signals {
    runtime: Runtime,
    resize: Signal,
    endings: Vec<Signal>,
}

#[derive(PartialEq)]
enum Signalled {
    Resize,
    End,
}

impl Signals {
    fn listen() -> io::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
        let _inside = runtime.enter();
        let resize = signal(SignalKind::window_change())?;
        let endings = [SignalKind::terminate(), SignalKind::hangup(), SignalKind::interrupt(), SignalKind::quit()];
        let endings = endings.into_iter().map(signal).collect::<io::Result<_>>()?;
        Ok(Self { runtime, resize, endings })
    }

    fn wait(&mut self) -> Signalled {
        let endings = self.endings.iter_mut().map(|ending| Box::pin(ending.recv()));
        let any_ending = select_all(endings);
        self.runtime.block_on(async {
            tokio::select! {
                _ = self.resize.recv() => Signalled::Resize,
                _ = any_ending => Signalled::End,
            }
        })
    }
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

    /// Returns at any other signal, or once the server has gone.
    fn relay_resizes(&self, mut signals: Signals) {
        while signals.wait() == Signalled::Resize {
            let (columns, rows) = size();
            if self.send(Relay::Resize(columns, rows)).is_err() {
                return;
            }
        }
    }
}

/// Returns the server's farewell, if it gave one.
fn relay_frames(mut server: UnixStream) -> Result<Option<String>> {
    let mut terminal = unbuffered_output()?;
    let mut received = Vec::new();
    let mut chunk = vec![0; 64 << 10];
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
