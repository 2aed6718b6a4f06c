//! The connection to one attached terminal or to a guest's screen, read and written without blocking.

use std::pin::Pin;
use std::task::{Context, Poll};

use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::UnixStream;

use crate::platform::handover::{Passed, Passing};
use crate::protocol::{Bytes, FromHost, Relay, ScreenId};
use crate::remote::channel::Sender;
use crate::terminal::clipboard;

/// With this much unread, a client gets no more bells or clipboards.
const MOST_UNSENT_BYTES: usize = 1 << 20;
/// `ssh` would take megabytes. Beyond this a guest gets no frame, and then the newest once it has caught up.
const FRAMES_IN_FLIGHT_BYTES: usize = 16 << 10;
const LARGEST_FRAME: usize = 32 << 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LinkState {
    Open,
    /// The client has been told to leave, and that is still on its way.
    Leaving,
    Gone,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Received {
    Keys(Vec<u8>),
    Resize(u16, u16),
}

enum Carrier {
    Socket(UnixStream),
    /// Its input comes by way of the guest's link.
    Guest(GuestScreen),
}

struct GuestScreen {
    sender: Sender<FromHost>,
    id: ScreenId,
    /// Sent, and not yet taken in at the other end.
    unconfirmed: usize,
    has_dialog: bool,
}

pub struct Link {
    carrier: Carrier,
    state: LinkState,
    /// The start of a frame whose end has not come.
    unread: Vec<u8>,
    unsent: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
pub struct HandedLink {
    stream: Passed,
    unread: Vec<u8>,
    unsent: Vec<u8>,
}

impl Link {
    /// `None` for a guest's screen, which the guest asks for again.
    pub fn hand_over(&self, passing: &mut Passing) -> Option<HandedLink> {
        let Carrier::Socket(stream) = &self.carrier else { return None };
        Some(HandedLink { stream: passing.pass(stream), unread: self.unread.clone(), unsent: self.unsent.clone() })
    }

    pub fn take_over(handed: HandedLink) -> std::io::Result<Self> {
        let stream = UnixStream::from_std(handed.stream.take())?;
        Ok(Self { unread: handed.unread, unsent: handed.unsent, ..Self::new(stream) })
    }

    pub fn new(stream: UnixStream) -> Self {
        Self::over(Carrier::Socket(stream))
    }

    pub fn to_guest(sender: Sender<FromHost>, id: ScreenId) -> Self {
        Self::over(Carrier::Guest(GuestScreen { sender, id, unconfirmed: 0, has_dialog: false }))
    }

    fn over(carrier: Carrier) -> Self {
        Self { carrier, state: LinkState::Open, unread: Vec::new(), unsent: Vec::new() }
    }

    /// The guest has taken in this many more bytes.
    pub fn confirm(&mut self, bytes: usize) {
        if let Carrier::Guest(screen) = &mut self.carrier {
            screen.unconfirmed = screen.unconfirmed.saturating_sub(bytes);
        }
    }

    /// A guest is told with each frame whether its keys go to one of cube's dialogs.
    pub fn note_dialog(&mut self, has_dialog: bool) {
        if let Carrier::Guest(screen) = &mut self.carrier {
            screen.has_dialog = has_dialog;
        }
    }

    pub fn state(&self) -> LinkState {
        self.state
    }

    /// Sends bytes to the user's terminal.
    pub fn emit(&mut self, bytes: &[u8]) {
        if !self.has_room() {
            return;
        }
        let Carrier::Guest(screen) = &mut self.carrier else { return Relay::Bytes(bytes).put(&mut self.unsent) };
        screen.unconfirmed += bytes.len();
        for piece in bytes.chunks(LARGEST_FRAME) {
            let frame =
                FromHost::Frame { screen: screen.id, bytes: Bytes(piece.into()), has_dialog: screen.has_dialog };
            _ = screen.sender.send(&frame);
        }
    }

    /// Sets the clipboard, both through the terminal and on the client's machine.
    pub fn copy(&mut self, text: &str) {
        self.emit(&clipboard(text));
        if self.has_room() && matches!(self.carrier, Carrier::Socket(_)) {
            Relay::Copy(text).put(&mut self.unsent);
        }
    }

    pub fn leave(&mut self, why: &str) {
        if self.state == LinkState::Open {
            self.state = LinkState::Leaving;
            Relay::Leave(why).put(&mut self.unsent);
        }
    }

    /// Writes what the socket takes. It is pending while the client is behind.
    pub fn poll_flush(&mut self, context: &mut Context) -> Poll<()> {
        if matches!(&self.carrier, Carrier::Guest(screen) if screen.unconfirmed > FRAMES_IN_FLIGHT_BYTES) {
            return Poll::Pending;
        }
        while !self.unsent.is_empty()
            && self.state != LinkState::Gone
            && let Carrier::Socket(stream) = &mut self.carrier
        {
            match Pin::new(stream).poll_write(context, &self.unsent) {
                Poll::Ready(Ok(written)) => drop(self.unsent.drain(..written)),
                Poll::Ready(Err(_)) => self.state = LinkState::Gone,
                Poll::Pending => return Poll::Pending,
            }
        }
        if self.state == LinkState::Leaving {
            self.state = LinkState::Gone;
        }
        Poll::Ready(())
    }

    /// The frames that one read completes. A client that sends what it should not is dropped.
    pub fn poll_receive(&mut self, context: &mut Context, scratch: &mut [u8]) -> Poll<Vec<Received>> {
        let Carrier::Socket(stream) = &mut self.carrier else { return Poll::Pending };
        let mut read = ReadBuf::new(scratch);
        let result = std::task::ready!(Pin::new(stream).poll_read(context, &mut read));
        if result.is_err() || read.filled().is_empty() {
            self.state = LinkState::Gone;
        }
        self.unread.extend(read.filled());

        let mut received = Vec::new();
        let mut rest = &self.unread[..];
        while self.state == LinkState::Open {
            match Relay::take(&mut rest) {
                Ok(None) => break,
                Ok(Some(Relay::Bytes(bytes))) => received.push(Received::Keys(bytes.to_vec())),
                Ok(Some(Relay::Resize(columns, rows))) => received.push(Received::Resize(columns, rows)),
                Ok(Some(Relay::Copy(_) | Relay::Leave(_))) | Err(_) => self.state = LinkState::Gone,
            }
        }
        self.unread = rest.to_vec();
        Poll::Ready(received)
    }

    fn has_room(&self) -> bool {
        let unread = match &self.carrier {
            Carrier::Socket(_) => self.unsent.len(),
            Carrier::Guest(screen) => screen.unconfirmed,
        };
        self.state == LinkState::Open && unread < MOST_UNSENT_BYTES
    }
}
