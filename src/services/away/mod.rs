//! Keeps sessions moving while the user is away: joins the server's events to the judge, Telegram and stop handling.

mod conversation;
mod dispatcher;
mod stops;

use std::sync::mpsc;

use self::dispatcher::{Dispatcher, Event};
pub use self::stops::Memory;
use crate::services::api::ServerHandles;
use crate::services::common::threads;

/// Called once, as the server starts. With nothing set up it leaves one sleeping thread.
pub fn start(server: ServerHandles) {
    let (sender, events) = mpsc::channel();
    let forwarder = sender.clone();
    server.api.subscribe(Box::new(move |event| {
        if !dispatcher::is_relevant(event) {
            return true;
        }
        forwarder.send(Event::Server(Box::new(event.clone()))).is_ok()
    }));
    if let Err(error) = threads::spawn("away", move || Dispatcher::new(server, sender).run(&events)) {
        tracing::error!("the judge and Telegram are off: {error:#}");
    }
}
