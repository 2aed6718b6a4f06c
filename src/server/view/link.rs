//! The connection to one attached terminal, read and written without blocking.

use std::pin::Pin;
use std::task::{Context, Poll};

use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::UnixStream;

use crate::platform::handover::{Passed, Passing};
use crate::protocol::Relay;
use crate::terminal::clipboard;

/// With this much unread, a client gets no more bells or clipboards.
const MOST_UNSENT_BYTES: usize = 1 << 20;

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

pub struct Link {
    stream: UnixStream,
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
    pub fn hand_over(&self, passing: &mut Passing) -> HandedLink {
        HandedLink { stream: passing.pass(&self.stream), unread: self.unread.clone(), unsent: self.unsent.clone() }
    }

    pub fn take_over(handed: HandedLink) -> std::io::Result<Self> {
        let stream = UnixStream::from_std(handed.stream.take())?;
        Ok(Self { unread: handed.unread, unsent: handed.unsent, ..Self::new(stream) })
    }

    pub fn new(stream: UnixStream) -> Self {
        Self { stream, state: LinkState::Open, unread: Vec::new(), unsent: Vec::new() }
    }

    pub fn state(&self) -> LinkState {
        self.state
    }

    /// Sends bytes to the user's terminal.
    pub fn emit(&mut self, bytes: &[u8]) {
        if self.has_room() {
            Relay::Bytes(bytes).put(&mut self.unsent);
        }
    }

    /// Sets the clipboard, both through the terminal and on the client's machine.
    pub fn copy(&mut self, text: &str) {
        if self.has_room() {
            self.emit(&clipboard(text));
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
        while !self.unsent.is_empty() && self.state != LinkState::Gone {
            match Pin::new(&mut self.stream).poll_write(context, &self.unsent) {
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
        let mut read = ReadBuf::new(scratch);
        let result = std::task::ready!(Pin::new(&mut self.stream).poll_read(context, &mut read));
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
        self.state == LinkState::Open && self.unsent.len() < MOST_UNSENT_BYTES
    }
}
