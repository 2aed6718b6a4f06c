//! The host's end of one link, which `cube link` relays between `ssh` and the server's socket.

use std::convert::Infallible;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

use anyhow::{Result, bail};
use tokio::io::{AsyncRead, BufReader};

use super::{GuestId, asks};
use crate::protocol::{Ask, FromHost, GuestName, ToHost, TunnelMessage};
use crate::remote::Tunnels;
use crate::remote::channel::{self, Receiver, Sender};
use crate::rulebook::linked_rules;
use crate::server::environment::Environment;
use crate::server::shared::Shared;
use crate::server::view;

/// The caller has been shown to be the user. `environment` is for panes, if no terminal has brought a better one.
pub fn serve(shared: &Arc<Shared>, stream: UnixStream, environment: Environment) -> Result<()> {
    static LAST_ID: AtomicU64 = AtomicU64::new(0);
    let (shared, id) = (shared.clone(), LAST_ID.fetch_add(1, SeqCst));
    stream.set_nonblocking(true)?;
    shared.runtime.clone().spawn(async move {
        let Ok(stream) = tokio::net::UnixStream::from_std(stream) else { return };
        let (reading, writing) = stream.into_split();
        let (sender, writer) = channel::sending(writing);
        let link = Link { shared: shared.clone(), id, sender };
        let error = tokio::select! {
            error = writer => error,
            Err(error) = link.follow(Receiver::new(BufReader::new(reading)), environment) => error,
        };
        if !error.is::<std::io::Error>() {
            tracing::info!("dropped a link: {error:#}");
        }
        shared.post(move |server| {
            for client in server.guests.remove(&server.shared, id) {
                server.clients.take(client);
            }
            server.clients.redraw();
        });
    });
    Ok(())
}

struct Link {
    shared: Arc<Shared>,
    id: GuestId,
    sender: Sender<FromHost>,
}

impl Link {
    async fn follow(
        &self,
        mut receiver: Receiver<impl AsyncRead + Unpin>,
        environment: Environment,
    ) -> Result<Infallible> {
        let (Some(ToHost::Hello { guest, rules }), _) = receiver.receive().await? else {
            bail!("it did not say hello")
        };
        // They hold before the guest shows this host as connected.
        let refusal = self.keep_rules(&guest, rules).await?;
        self.greet(environment, refusal);

        let (id, for_tunnels) = (self.id, self.sender.clone());
        let tunnels = Tunnels::new(move |tunnel, message| _ = for_tunnels.send(&FromHost::Tunnel(tunnel, message)));
        loop {
            let (Some(message), _) = receiver.receive().await? else { continue };
            match message {
                ToHost::Hello { .. } => bail!("it said hello twice"),
                ToHost::Rules(rules) => {
                    let refusal = self.keep_rules(&guest, Some(rules)).await?;
                    self.sender.send(&FromHost::RulesRefused(refusal))?;
                }
                ToHost::CanBeAsked(can) => {
                    self.shared.post(move |server| server.guests.set_can_be_asked(&server.shared, id, can));
                }
                ToHost::Ask { number, ask } => self.answer(number, *ask, guest.clone()),
                ToHost::Screen(screen, input) => {
                    self.shared.post(move |server| view::on_screen_input(server, id, screen, input))
                }
                ToHost::Tunnel(tunnel, TunnelMessage::Open { port }) => tunnels.connect(tunnel, port),
                ToHost::Tunnel(tunnel, message) => tunnels.receive(tunnel, message),
            }
        }
    }

    /// Returns why they are not in force, if they are not.
    async fn keep_rules(&self, guest: &GuestName, rules: Option<String>) -> Result<Option<String>> {
        let Some(rules) = rules else { return Ok(None) };
        let (paths, guest) = (self.shared.paths.clone(), guest.clone());
        let kept = tokio::task::spawn_blocking(move || linked_rules::keep(&paths, &guest.machine, &guest.id, &rules));
        Ok(kept.await?.err().map(|error| format!("{error:#}")))
    }

    fn greet(&self, environment: Environment, rules_refusal: Option<String>) {
        let (id, sender) = (self.id, self.sender.clone());
        self.shared.post(move |server| {
            if !server.clients.has_had_any() {
                server.panes.set_environment(environment);
            }
            server.restore_layout();
            server.route();
            server.branches.measure_all(&mut server.timers);
            server.guests.add(id, sender.clone());
            server.update_guests(Some(id));
            _ = sender.send(&FromHost::Synced);
            _ = sender.send(&FromHost::RulesRefused(rules_refusal));
            server.clients.redraw();
        });
    }

    fn answer(&self, number: u64, ask: Ask, guest: GuestName) {
        let (id, sender) = (self.id, self.sender.clone());
        let carry_out = move |shared: &Arc<Shared>| asks::carry_out(shared, ask, &guest);
        self.shared.in_background(carry_out, move |server, result| {
            // The guest knows of a new pane by the time that it hears its name.
            server.update_guests(Some(id));
            let reply = result.map_err(|error| format!("{error:#}"));
            if let Err(error) = sender.send(&FromHost::Reply { number, reply }) {
                _ = sender.send(&FromHost::Reply { number, reply: Err(format!("{error:#}")) });
            }
        });
    }
}
