//! Slow work that a client asks for, done off the loop.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use anyhow::Result;

use super::dialogs::Purpose;
use super::{Client, View};
use crate::server::shared::Shared;
use crate::ui::dialog::Dialog;

/// How long the user must have stopped typing before what they typed is worked on.
const TYPING_PAUSE: Duration = Duration::from_millis(80);

/// Tells the client what came of the work.
pub fn and_tell(
    shared: &Arc<Shared>,
    client: &Client,
    work: impl FnOnce(&Arc<Shared>) -> Result<String> + Send + 'static,
) {
    let id = client.id;
    shared.in_background(work, move |server, result| {
        server.with_client(id, |_, client| match result {
            Ok(message) => client.say(&message),
            Err(error) => client.say_error(&error),
        });
    });
}

pub fn and_tell_of_failure(
    shared: &Arc<Shared>,
    client: &Client,
    work: impl FnOnce(&Arc<Shared>) -> Result<()> + Send + 'static,
) {
    let id = client.id;
    shared.in_background(work, move |server, result| {
        if let Err(error) = result {
            server.with_client(id, |_, client| client.say_error(&error));
        }
    });
}

/// Works out something about what a client is typing. A result that newer typing has overtaken is dropped.
pub fn latest_only<T: Send + 'static>(
    shared: &Arc<Shared>,
    client: &Client,
    work: impl FnOnce(&Arc<Shared>) -> T + Send + 'static,
    then: impl FnOnce(&mut Client, T) + Send + 'static,
) {
    let id = client.id;
    let latest = client.latest_query.clone();
    let query = latest.fetch_add(1, SeqCst) + 1;
    let work_if_latest = move |shared: &Arc<Shared>| {
        std::thread::sleep(TYPING_PAUSE);
        (latest.load(SeqCst) == query).then(|| work(shared))
    };
    shared.in_background(work_if_latest, move |server, result| {
        let Some(result) = result else { return };
        server.with_client(id, |_, client| {
            if client.latest_query.load(SeqCst) == query {
                then(client, result);
                client.canvas.damage_all();
            }
        });
    });
}

/// Shows a dialog that takes the keys while `read` runs, so that none meant for what follows reaches a pane.
pub fn wait_for<T: Send + 'static>(
    shared: &Arc<Shared>,
    client: &mut Client,
    title: String,
    read: impl FnOnce(&Arc<Shared>) -> Result<T> + Send + 'static,
    build: impl FnOnce(&View, &Client, T) -> (Dialog, Purpose) + Send + 'static,
) {
    let ticket = Arc::new(());
    client.dialog = Some((Dialog::waiting(title, "Looking…"), Purpose::Waiting(ticket.clone())));
    let id = client.id;
    shared.in_background(read, move |server, result| {
        server.with_client(id, |view, client| {
            if !client.take_dialog_waiting_for(&ticket) {
                return;
            }
            match result {
                Ok(value) => client.dialog = Some(build(view, client, value)),
                Err(error) => client.say_error(&error),
            }
        });
    });
}
