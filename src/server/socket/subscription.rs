//! Sends a subscriber on the socket the server's state, and then each change.

use std::os::unix::net::UnixStream;
use std::sync::mpsc::{self, Receiver};
use std::thread;

use anyhow::Result;

use super::commands::{reply, write_frame};
use crate::protocol::{ServerEvent, Snapshot};
use crate::server::shared::Shared;

/// A subscriber that falls this far behind is hung up on. It misses nothing unawares, and can subscribe again.
const MOST_UNSENT_EVENTS: usize = 1024;

pub fn serve(shared: &Shared, stream: UnixStream) -> Result<()> {
    let (sender, events) = mpsc::sync_channel(MOST_UNSENT_EVENTS);
    let listener = Box::new(move |event: &ServerEvent| sender.try_send(event.clone()).is_ok());
    let snapshot = shared.ask(|server| server.subscribe_on_socket(listener))?;
    // On a thread of its own, as an event can be megabytes of JSON, and the hooks need the accepting threads.
    thread::Builder::new().name("subscriber".into()).spawn(move || relay(&stream, snapshot, events))?;
    Ok(())
}

/// Returns once the subscriber has gone.
fn relay(stream: &UnixStream, snapshot: Snapshot, events: Receiver<ServerEvent>) -> Result<()> {
    reply(stream, Ok(snapshot))?;
    for event in events {
        write_frame(stream, &event)?;
    }
    Ok(())
}
