//! The guest's end of the link to one host. It comes back by itself, and never repeats a message of the last link.

use std::collections::HashMap;
use std::convert::Infallible;
use std::ffi::OsString;
use std::net::Ipv4Addr;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use tokio::io::AsyncRead;
use tokio::net::TcpListener;
use tokio::sync::Notify;
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::channel::{self, Misbehaviour, Receiver, Sender};
use super::limits::{Holdings, Pace};
use super::ssh::{self, Cause, Failure, Prompts};
use super::{Host, Tunnels, foreign};
use crate::protocol::{Ask, Command, FromHost, GuestName, IS_UNREACHABLE, Reply, RequestAsk, ToHost};

// With these, a link is back within 20 seconds of its network.
const CONNECTING_TAKES: Duration = Duration::from_secs(14);
const SHORTEST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(4);
/// After a failure that time alone will not mend.
const PAUSE_AFTER_REFUSAL: Duration = Duration::from_secs(15);

const QUICK_ASK: Duration = Duration::from_secs(30);
/// For a set-up, an undo or a summary.
const SLOW_ASK: Duration = Duration::from_secs(600);

/// A task that ends when this is dropped.
pub struct Task(pub(super) JoinHandle<()>);

impl Task {
    pub fn spawn(work: impl Future<Output = ()> + Send + 'static) -> Self {
        Self(tokio::spawn(work))
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}

pub enum LinkEvent {
    /// With a `Session` or a `Request` for each that the host has.
    Connected(Vec<FromHost>),
    Received(FromHost),
    Lost(Failure),
}

/// What every new link starts from.
#[derive(Clone, Default)]
pub struct Standing {
    /// What `ssh` runs in, which names the user's agent for keys.
    pub environment: Vec<(OsString, OsString)>,
    pub rules: Option<String>,
    pub can_be_asked: bool,
}

/// One link, while it is up.
struct Line {
    sender: Sender<ToHost>,
    tunnels: Tunnels,
    unanswered: HashMap<u64, mpsc::Sender<Reply>>,
    last_number: u64,
}

pub struct Connection {
    name: String,
    standing: Mutex<Standing>,
    line: Mutex<Option<Line>>,
    hurry: Notify,
}

/// A port of this machine that leads to one of the host's, for as long as this lives.
pub struct Port {
    pub number: u16,
    _listening: Task,
}

impl Connection {
    /// It is kept up until the task is dropped.
    pub fn start(
        name: &str,
        host: Host,
        guest: GuestName,
        standing: Standing,
        on_event: impl Fn(LinkEvent) + Send + Sync + 'static,
    ) -> (Arc<Self>, Task) {
        let connection = Arc::new(Self {
            name: name.into(),
            standing: standing.into(),
            line: Mutex::default(),
            hurry: Notify::new(),
        });
        let keeper = Keeper {
            connection: connection.clone(),
            host,
            guest,
            pace: Pace::new(Instant::now()),
            pause: SHORTEST_PAUSE,
            on_event: Box::new(on_event),
        };
        (connection, Task::spawn(keeper.keep_up()))
    }

    /// Tells the host of whatever has changed.
    pub fn update(&self, new: &Standing) {
        let old = std::mem::replace(&mut *self.standing.lock(), new.clone());
        if let Some(rules) = new.rules.clone().filter(|_| new.rules != old.rules) {
            _ = self.send(&ToHost::Rules(rules));
        }
        if new.can_be_asked != old.can_be_asked {
            _ = self.send(&ToHost::CanBeAsked(new.can_be_asked));
        }
    }

    /// Cuts short the pause before the next attempt.
    pub fn hurry(&self) {
        self.hurry.notify_waiters();
    }

    pub fn check_is_up(&self) -> Result<()> {
        ensure!(self.line.lock().is_some(), self.unreachable());
        Ok(())
    }

    pub fn send(&self, message: &ToHost) -> Result<()> {
        self.line.lock().as_ref().with_context(|| self.unreachable())?.sender.send(message)
    }

    /// Waits for the reply, so it is not for the event loop.
    pub fn ask<T: DeserializeOwned>(&self, ask: Ask) -> Result<T> {
        let patience = if takes_long(&ask) { SLOW_ASK } else { QUICK_ASK };
        let (number, reply) = self.begin(ask)?;
        let reply = reply.recv_timeout(patience);
        if let Some(line) = &mut *self.line.lock()
            && matches!(reply, Err(mpsc::RecvTimeoutError::Timeout))
        {
            line.unanswered.remove(&number);
        }
        let name = &self.name;
        let Ok(reply) = reply else {
            bail!("{}, and did not say whether that was done. Look before you try again", self.unreachable())
        };
        let value = reply.map_err(|error| anyhow!("{name}: {}", foreign::line(&error)))?;
        serde_json::from_value(value).ok().with_context(|| format!("the reply of {name} cannot be read"))
    }

    /// The host does not choose the number here, or it could stand in for a service of the user's.
    pub fn forward(self: &Arc<Self>, port: u16) -> Result<Port> {
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let number = listener.local_addr()?.port();
        let listener = TcpListener::from_std(listener)?;
        let connection = self.clone();
        let listening = Task::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                if let Some(line) = &*connection.line.lock() {
                    line.tunnels.lead_to(port, stream);
                }
            }
        });
        Ok(Port { number, _listening: listening })
    }

    fn begin(&self, ask: Ask) -> Result<(u64, mpsc::Receiver<Reply>)> {
        let mut line = self.line.lock();
        let line = line.as_mut().with_context(|| self.unreachable())?;
        line.last_number += 1;
        let number = line.last_number;
        line.sender.send(&ToHost::Ask { number, ask: Box::new(ask) })?;
        let (sender, reply) = mpsc::channel();
        line.unanswered.insert(number, sender);
        Ok((number, reply))
    }

    fn unreachable(&self) -> String {
        format!("{} {IS_UNREACHABLE}", self.name)
    }

    fn open_line(&self, sender: Sender<ToHost>, guest: GuestName) -> Result<()> {
        let standing = self.standing.lock();
        sender.send(&ToHost::Hello { guest, rules: standing.rules.clone() })?;
        sender.send(&ToHost::CanBeAsked(standing.can_be_asked))?;
        let for_tunnels = sender.clone();
        let tunnels = Tunnels::new(move |id, message| _ = for_tunnels.send(&ToHost::Tunnel(id, message)));
        *self.line.lock() = Some(Line { sender, tunnels, unanswered: HashMap::new(), last_number: 0 });
        Ok(())
    }

    /// Gives back a message that is for the server.
    fn deliver(&self, message: FromHost) -> Option<FromHost> {
        let mut line = self.line.lock();
        let line = line.as_mut()?;
        match message {
            FromHost::Reply { number, reply } => _ = line.unanswered.remove(&number)?.send(reply),
            FromHost::Tunnel(id, message) => line.tunnels.receive(id, message),
            other => return Some(other),
        }
        None
    }
}

fn takes_long(ask: &Ask) -> bool {
    matches!(
        ask,
        Ask::Open(_)
            | Ask::Command(Command::Undo { .. } | Command::PreviewUndo(_))
            | Ask::Request { ask: RequestAsk::Summarize, .. }
    )
}

/// The task that makes one link after another.
struct Keeper {
    connection: Arc<Connection>,
    host: Host,
    guest: GuestName,
    pace: Pace,
    /// Before the next attempt.
    pause: Duration,
    on_event: Box<dyn Fn(LinkEvent) + Send + Sync>,
}

impl Drop for Keeper {
    fn drop(&mut self) {
        self.connection.line.lock().take();
    }
}

impl Keeper {
    async fn keep_up(mut self) {
        loop {
            let Err(failure) = self.link().await;
            let pause = if failure.cause == Cause::Network { self.pause } else { PAUSE_AFTER_REFUSAL };
            self.pause = (self.pause * 2).min(LONGEST_PAUSE);
            (self.on_event)(LinkEvent::Lost(failure));
            _ = timeout(pause, self.connection.hurry.notified()).await;
        }
    }

    async fn link(&mut self) -> Result<Infallible, Failure> {
        let environment = self.connection.standing.lock().environment.clone();
        let connecting = timeout(CONNECTING_TAKES, ssh::connect(&self.host, Prompts::Refused, &environment));
        let (stream, ssh) = connecting.await.map_err(|_| Failure::new(Cause::Network, "it does not answer"))??;
        let (reading, writing) = tokio::io::split(stream);
        let (sender, writer) = channel::sending(writing);
        let error = tokio::select! {
            error = writer => error,
            Err(error) = self.follow(sender, Receiver::new(reading)) => error,
        };
        self.connection.line.lock().take();
        Err(if error.is::<std::io::Error>() {
            ssh.failure().await
        } else {
            let cause = if error.is::<Misbehaviour>() { Cause::Misbehaviour } else { Cause::Network };
            Failure::new(cause, &format!("{error:#}"))
        })
    }

    async fn follow(
        &mut self,
        sender: Sender<ToHost>,
        mut receiver: Receiver<impl AsyncRead + Unpin>,
    ) -> Result<Infallible> {
        self.connection.open_line(sender, self.guest.clone())?;
        let mut holdings = Holdings::default();
        let mut snapshot = Vec::new();
        loop {
            match self.next(&mut receiver, &mut holdings).await? {
                FromHost::Synced => break,
                message @ (FromHost::Session(_) | FromHost::Request(_)) => snapshot.push(message),
                _ => bail!(Misbehaviour("news before its sessions".into())),
            }
            ensure!(snapshot.len() == holdings.count(), Misbehaviour("one thing twice".into()));
        }
        self.pause = SHORTEST_PAUSE;
        (self.on_event)(LinkEvent::Connected(snapshot));
        loop {
            let message = self.next(&mut receiver, &mut holdings).await?;
            (self.on_event)(LinkEvent::Received(message));
        }
    }

    /// The next message that is for the server.
    async fn next(
        &mut self,
        receiver: &mut Receiver<impl AsyncRead + Unpin>,
        holdings: &mut Holdings,
    ) -> Result<FromHost> {
        loop {
            // Keys and local panes get their turn between any two messages.
            tokio::task::yield_now().await;
            let (message, size) = receiver.receive::<FromHost>().await?;
            let pause = self.pace.pause_after(message.as_ref(), size, Instant::now());
            if !pause.is_zero() {
                receiver.pause(pause).await;
            }
            let Some(message) = message else { continue };
            holdings.admit(&message, size)?;
            if let Some(message) = self.connection.deliver(message) {
                return Ok(message);
            }
        }
    }
}
