//! Takes connections. Each is served by the thread that accepted it, so that a hook waits for no hand-over.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::os::unix::net::{UnixListener, UnixStream};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use parking_lot::{Condvar, Mutex};

use super::{commands, hooks};
use crate::platform::handover::{Passed, Passing};
use crate::platform::process;
use crate::protocol::{GREETING, wire, wrapper};
use crate::server::confine;
use crate::server::restart::Busy;
use crate::server::shared::Shared;
use crate::shell::STACK_BYTES;

const MOST_THREADS: usize = 256;
const MOST_IDLE_THREADS: usize = 8;
/// How long a peer may stall in the middle of a message.
const PATIENCE: Duration = Duration::from_secs(10);
const SPARE_DESCRIPTORS: usize = 6;
const RETRY_ACCEPT_AFTER: Duration = Duration::from_millis(50);
pub const OUT_OF_DESCRIPTORS: &str = "the server has no file descriptors left; close a pane, or raise `ulimit -n`";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Descriptors {
    Enough,
    /// The connection is being served with the spares.
    Exhausted,
}

struct Pool {
    shared: Arc<Shared>,
    listener: UnixListener,
    threads: AtomicUsize,
    idle: AtomicUsize,
    /// Given up when there are no others, so that callers get an answer rather than hang.
    spares: Mutex<Vec<File>>,
    intake: Mutex<Intake>,
    reopened: Condvar,
}

#[derive(Default)]
struct Intake {
    is_closed: bool,
    /// The threads that wait for a connection, or have one that is not counted as work yet.
    accepting: usize,
}

/// Lets a restart stop the taking of connections. New ones then wait in the socket's own queue.
#[derive(Clone)]
pub struct Door(Arc<Pool>);

/// Opens the door again when it is dropped, so that no fault leaves the server deaf.
pub struct Closed(Option<Door>);

impl Door {
    pub fn close(&self) -> Closed {
        let mut intake = self.0.intake.lock();
        if !intake.is_closed {
            // Nothing but a connection wakes a thread that waits for one.
            for _ in 0..intake.accepting {
                _ = UnixStream::connect(&self.0.shared.home.socket);
            }
        }
        intake.is_closed = true;
        Closed(Some(self.clone()))
    }

    /// Whether no thread could still take a connection.
    pub fn is_quiet(&self) -> bool {
        self.0.intake.lock().accepting == 0
    }

    pub fn hand_over(&self, passing: &mut Passing) -> Passed {
        passing.pass(&self.0.listener)
    }
}

impl Closed {
    pub fn keep_closed(mut self) {
        self.0 = None;
    }
}

impl Drop for Closed {
    fn drop(&mut self) {
        if let Some(Door(pool)) = &self.0 {
            pool.intake.lock().is_closed = false;
            pool.reopened.notify_all();
        }
    }
}

pub fn listen(shared: &Arc<Shared>, listener: UnixListener) {
    let pool = Arc::new(Pool {
        shared: shared.clone(),
        listener,
        threads: 0.into(),
        idle: 0.into(),
        spares: Mutex::default(),
        intake: Mutex::default(),
        reopened: Condvar::new(),
    });
    pool.restock();
    shared.set_door(Door(pool.clone()));
    pool.add_thread();
}

/// Makes the socket and the server's other files anew, after they were deleted.
pub fn listen_again(shared: &Arc<Shared>) -> Result<()> {
    let remake = || {
        let listener = shared.home.claim()?.context("another server has taken it")?;
        listen(shared, listener);
        shared.home.furnish()
    };
    remake().context("the socket was deleted")
}

impl Pool {
    fn add_thread(self: &Arc<Self>) {
        self.threads.fetch_add(1, SeqCst);
        self.idle.fetch_add(1, SeqCst);
        let pool = self.clone();
        let started = thread::Builder::new().name("gate".into()).stack_size(STACK_BYTES).spawn(|| pool.work());
        if started.is_err() {
            self.threads.fetch_sub(1, SeqCst);
            self.idle.fetch_sub(1, SeqCst);
        }
    }

    fn restock(&self) -> Descriptors {
        let mut spares = self.spares.lock();
        while spares.len() < SPARE_DESCRIPTORS {
            match File::open("/dev/null") {
                Ok(spare) => spares.push(spare),
                Err(_) => return Descriptors::Exhausted,
            }
        }
        Descriptors::Enough
    }

    fn accept(&self) -> io::Result<(UnixStream, Busy)> {
        let mut intake = self.intake.lock();
        self.reopened.wait_while(&mut intake, |intake| intake.is_closed);
        intake.accepting += 1;
        drop(intake);
        let accepted = self.listener.accept().map(|(stream, _)| (stream, self.shared.activity.begin()));
        self.intake.lock().accepting -= 1;
        accepted
    }

    fn work(self: Arc<Self>) {
        loop {
            let Ok((stream, busy)) = self.accept() else {
                let had_spare = self.spares.lock().pop().is_some();
                if !had_spare {
                    thread::sleep(RETRY_ACCEPT_AFTER);
                }
                continue;
            };
            let was_last_idle = self.idle.fetch_sub(1, SeqCst) == 1;
            if was_last_idle && self.threads.load(SeqCst) < MOST_THREADS {
                self.add_thread();
            }
            self.serve_with_spares(stream);
            drop(busy);
            if self.idle.load(SeqCst) >= MOST_IDLE_THREADS {
                self.threads.fetch_sub(1, SeqCst);
                return;
            }
            self.idle.fetch_add(1, SeqCst);
        }
    }

    fn serve_with_spares(&self, stream: UnixStream) {
        let descriptors = self.restock();
        if descriptors == Descriptors::Exhausted {
            // Tracing a caller and reading the rules need a few.
            self.spares.lock().clear();
        }
        let served = catch_unwind(AssertUnwindSafe(|| serve(&self.shared, stream, descriptors)));
        if let Ok(Err(error)) = served {
            let kind = error.downcast_ref().map(io::Error::kind);
            let only_hung_up = kind == Some(io::ErrorKind::UnexpectedEof);
            if !only_hung_up {
                tracing::info!("dropped a connection: {error:#}");
            }
        }
        if descriptors == Descriptors::Exhausted {
            self.restock();
            self.shared.tell(OUT_OF_DESCRIPTORS.into());
        }
    }
}

fn serve(shared: &Arc<Shared>, stream: UnixStream, descriptors: Descriptors) -> Result<()> {
    let peer = process::peer(&stream)?;
    ensure!(peer.user == nix::unistd::getuid().as_raw(), "it came from another user");
    stream.set_read_timeout(Some(PATIENCE))?;
    stream.set_write_timeout(Some(PATIENCE))?;
    let mut reader = BufReader::new(&stream);
    let mut greeting = [0; 4];
    reader.read_exact(&mut greeting)?;
    if &greeting == GREETING {
        let message = wire::read_frame(&mut reader)?;
        return commands::serve(shared, stream, &message, peer.pid, descriptors);
    }

    if &greeting == wrapper::GREETING {
        let redemption = wrapper::receive(&mut reader)?;
        return confine::wrapper::serve(shared, stream, redemption, peer.pid);
    }

    ensure!(&greeting == wire::SHIM_GREETING, "it was not from cube or cube-hook");
    let arguments = wire::read_frame(&mut reader)?;
    let payload = wire::read_frame(&mut reader)?;
    let arguments: Vec<_> = String::from_utf8_lossy(&arguments).split('\0').map(str::to_owned).collect();
    let response = match descriptors {
        Descriptors::Enough => hooks::serve(shared, &arguments, &payload, Some(peer.pid)),
        Descriptors::Exhausted => hooks::refuse(&arguments, &payload, OUT_OF_DESCRIPTORS),
    };
    response.send(shared, stream)
}
