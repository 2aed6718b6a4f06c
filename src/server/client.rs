//! One attached terminal: its connection, and what it has of its own.

use std::collections::HashMap;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::UnixStream;

use super::chores::Chore;
use super::dialogs::Purpose;
use super::draw::Canvas;
use super::input::Grab;
use super::opening::fit;
use super::{Environment, Server, variable};
use crate::mux::{PaneId, TabId};
use crate::protocol::Relay;
use crate::terminal::{Decoder, clipboard};
use crate::ui::copy_mode::CopyMode;
use crate::ui::dialog::Dialog;
use crate::ui::keyboard::Keyboard;

pub type ClientId = u32;

/// How long the rest of an escape sequence is waited for.
const ESCAPE_TIME: Duration = Duration::from_millis(15);
/// With this much unread, a client gets no more bells or clipboards.
const MOST_UNSENT_BYTES: usize = 1 << 20;

pub struct Client {
    pub id: ClientId,
    pub size: (u16, u16),
    pub environment: Environment,
    pub tab: TabId,
    pub previous_tab: TabId,
    /// The user's choice by key, over that of the settings.
    pub sidebar: Option<bool>,
    pub focused: bool,
    pub active_at: Instant,
    pub decoder: Decoder,
    pub keyboard: Keyboard,
    pub dialog: Option<(Dialog, Purpose)>,
    pub copy_modes: HashMap<PaneId, CopyMode>,
    pub grab: Option<Grab>,
    /// With the time at which it goes.
    pub message: Option<(String, Instant)>,
    pub canvas: Canvas,
    /// Counts the things being worked out for it, so that only the newest is shown.
    pub latest_query: Arc<AtomicU64>,
    pub leaving: bool,
    gone: bool,
    stream: UnixStream,
    received: Vec<u8>,
    unsent: Vec<u8>,
}

impl Client {
    pub fn new(id: ClientId, stream: UnixStream, size: (u16, u16), environment: Environment) -> Self {
        Self {
            id,
            size: fit(size),
            tab: 0,
            previous_tab: 0,
            sidebar: None,
            focused: true,
            active_at: Instant::now(),
            decoder: Decoder::default(),
            keyboard: Keyboard::default(),
            dialog: None,
            copy_modes: HashMap::new(),
            grab: None,
            message: None,
            canvas: Canvas::new(&environment),
            latest_query: Arc::default(),
            leaving: false,
            gone: false,
            environment,
            stream,
            received: Vec::new(),
            unsent: Vec::new(),
        }
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        variable(&self.environment, name)
    }

    pub fn shows(&self, pane: PaneId) -> bool {
        self.canvas.geometry.slot(pane).is_some()
    }

    pub fn go_to(&mut self, tab: TabId) {
        if tab != self.tab {
            self.previous_tab = std::mem::replace(&mut self.tab, tab);
        }
    }

    pub fn say(&mut self, message: &str) {
        let reading_time = Duration::from_secs(3) + Duration::from_millis(30) * message.len().min(300) as u32;
        self.message = Some((message.trim().into(), Instant::now() + reading_time));
        self.canvas.all_changed = true;
    }

    /// Sends bytes to the user's terminal.
    pub fn emit(&mut self, bytes: &[u8]) {
        if self.unsent.len() < MOST_UNSENT_BYTES && !self.leaving {
            Relay::Bytes(bytes).put(&mut self.unsent);
        }
    }

    pub fn copy(&mut self, text: &str) {
        if self.unsent.len() < MOST_UNSENT_BYTES {
            self.emit(&clipboard(text));
            Relay::Copy(text).put(&mut self.unsent);
        }
    }

    pub fn leave(&mut self, why: &str) {
        if !std::mem::replace(&mut self.leaving, true) {
            Relay::Leave(why).put(&mut self.unsent);
        }
    }

    /// Writes what the socket takes. A client that is behind is drawn no frame until it has caught up.
    pub fn flush(&mut self, context: &mut Context) -> bool {
        while !self.unsent.is_empty() && !self.gone {
            match Pin::new(&mut self.stream).poll_write(context, &self.unsent) {
                Poll::Ready(Ok(written)) => drop(self.unsent.drain(..written)),
                Poll::Ready(Err(_)) => self.gone = true,
                Poll::Pending => {
                    self.canvas.all_changed = true;
                    return false;
                }
            }
        }
        self.gone |= self.leaving;
        !self.gone
    }
}

impl Server {
    /// Lends a client out of the server, so that both can be changed. A fault then costs that client alone.
    pub(super) fn with_client(&mut self, id: ClientId, work: impl FnOnce(&mut Self, &mut Client)) {
        let Some(mut client) = self.clients.remove(&id) else { return };
        self.guarded(|server| {
            work(server, &mut client);
            if !client.gone {
                server.clients.insert(id, client);
            }
        });
        self.changed |= !self.clients.contains_key(&id);
    }

    /// Whether there may be more to read.
    pub(super) fn read_client(&mut self, client: &mut Client, context: &mut Context, scratch: &mut [u8]) -> bool {
        let mut read = ReadBuf::new(scratch);
        match Pin::new(&mut client.stream).poll_read(context, &mut read) {
            Poll::Pending => return false,
            Poll::Ready(result) => client.gone |= result.is_err() || read.filled().is_empty(),
        }
        let mut received = std::mem::take(&mut client.received);
        received.extend(read.filled());
        let mut rest = &received[..];
        while !client.gone && !client.leaving {
            match Relay::take(&mut rest) {
                Ok(None) => break,
                Ok(Some(Relay::Bytes(bytes))) => {
                    let decoded = client.decoder.push(bytes);
                    self.take_input(client, decoded);
                }
                Ok(Some(Relay::Resize(columns, rows))) => {
                    (client.size, client.active_at, self.changed) = (fit((columns, rows)), Instant::now(), true);
                    client.canvas.repaint();
                }
                _ => client.gone = true,
            }
        }
        client.received = rest.to_vec();
        match client.decoder.pending() {
            true => self.chores.postpone(Chore::FlushKeys(client.id), ESCAPE_TIME),
            false => self.chores.cancel(Chore::FlushKeys(client.id)),
        }
        true
    }
}
