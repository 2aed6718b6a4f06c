//! The host's end of one link, which is the input and output that `cube link` got from `sshd`.

use std::convert::Infallible;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

use anyhow::{Result, bail};
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use tokio::io::{AsyncRead, AsyncReadExt, BufReader};
use tokio::net::unix::pipe;
use tokio::sync::oneshot;

use super::{GuestId, asks};
use crate::platform::process::hide_descriptors;
use crate::protocol::wrapper::receive_descriptor;
use crate::protocol::{Ask, FromHost, GuestName, RequestAsk, ToHost, TunnelMessage};
use crate::remote::Tunnels;
use crate::remote::channel::{self, Receiver, Sender};
use crate::rulebook::linked_rules;
use crate::server::environment::Environment;
use crate::server::shared::Shared;
use crate::server::view;

/// The caller has been shown to be the user. `environment` is for panes, if no terminal has brought a better one.
pub fn serve(shared: &Arc<Shared>, stream: UnixStream, environment: Environment) -> Result<()> {
    static LAST_ID: AtomicU64 = AtomicU64::new(0);
    let id = LAST_ID.fetch_add(1, SeqCst);
    // Whoever could write to the link's input could answer requests.
    hide_descriptors()?;
    let _inside = shared.runtime.enter();
    let reading = pipe::Receiver::from_owned_fd_unchecked(receive_unblocked(&stream)?)?;
    let writing = pipe::Sender::from_owned_fd_unchecked(receive_unblocked(&stream)?)?;
    stream.set_nonblocking(true)?;
    let mut login = tokio::net::UnixStream::from_std(stream)?;
    let shared = shared.clone();
    tokio::spawn(async move {
        let (sender, writer) = channel::sending(writing);
        let link = Link { shared: shared.clone(), id, sender };
        let error = tokio::select! {
            error = writer => error,
            _ = login.read_u8() => std::io::Error::from(std::io::ErrorKind::UnexpectedEof).into(),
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

/// `sshd` gives pipes or sockets, and both are read and written alike.
fn receive_unblocked(stream: &UnixStream) -> Result<OwnedFd> {
    let descriptor = receive_descriptor(stream)?;
    fcntl(&descriptor, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
    Ok(descriptor)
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
                ToHost::Ask { number, ask } => self.answer(number, *ask, guest.clone()).await,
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

    async fn answer(&self, number: u64, ask: Ask, guest: GuestName) {
        let (id, sender) = (self.id, self.sender.clone());
        // An approval that overtook this would run the call on the side that the user has just moved it from.
        let must_end_first = matches!(ask, Ask::Request { ask: RequestAsk::SwitchWalls, .. });
        let (tell_of_end, end) = oneshot::channel();
        let carry_out = move |shared: &Arc<Shared>| {
            let result = asks::carry_out(shared, ask, &guest);
            _ = tell_of_end.send(());
            result
        };
        self.shared.in_background(carry_out, move |server, result| {
            // The guest knows of a new pane by the time that it hears its name.
            server.update_guests(Some(id));
            let reply = result.map_err(|error| format!("{error:#}"));
            if let Err(error) = sender.send(&FromHost::Reply { number, reply }) {
                _ = sender.send(&FromHost::Reply { number, reply: Err(format!("{error:#}")) });
            }
        });
        if must_end_first {
            _ = end.await;
        }
    }
}
