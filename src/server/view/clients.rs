//! The attached terminals, and what goes to several of them at once.

use std::collections::BTreeMap;

use super::HandedClient;
use super::link::LinkState;
use super::{Client, ClientId};
use crate::call::RequestId;
use crate::config::NotifySettings;
use crate::platform::handover::Passing;
use crate::protocol::PaneId;
use crate::server::environment::variable;
use crate::server::notifier::SHOWN_COLUMNS;
use crate::terminal::notification;
use crate::text::clip;

const BELL: &[u8] = b"\x07";

#[derive(Default)]
pub struct Clients {
    clients: BTreeMap<ClientId, Client>,
    last_id: ClientId,
    /// The one whose SSH agent the panes use.
    last_active: ClientId,
    /// What was copied last, for cube's own paste key.
    copied: String,
    /// What to tell the next client, as none was there to hear it.
    unsaid: Option<String>,
    /// Something other than a pane's screen has changed, so every client needs a whole frame.
    need_redraw: bool,
}

impl Clients {
    pub fn len(&self) -> usize {
        self.clients.len()
    }

    pub fn is_empty(&self) -> bool {
        self.clients.is_empty()
    }

    pub fn has_had_any(&self) -> bool {
        self.last_id > 0
    }

    pub fn contains(&self, id: ClientId) -> bool {
        self.clients.contains_key(&id)
    }

    pub fn ids(&self) -> Vec<ClientId> {
        self.clients.keys().copied().collect()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Client> {
        self.clients.values()
    }

    pub fn take(&mut self, id: ClientId) -> Option<Client> {
        self.clients.remove(&id)
    }

    /// One whose connection has ended is dropped instead.
    pub fn put_back(&mut self, client: Client) {
        if client.link.state() != LinkState::Gone {
            self.clients.insert(client.id, client);
        }
    }

    pub fn any_shows(&self, pane: PaneId) -> bool {
        self.iter().any(|client| client.shows(pane))
    }

    pub fn any_looks_at(&self, pane: Option<PaneId>) -> bool {
        self.iter().any(|client| client.looks_at(pane))
    }

    pub fn redraw(&mut self) {
        self.need_redraw = true;
    }

    pub fn need_redraw(&self) -> bool {
        self.need_redraw
    }

    pub fn take_redraw(&mut self) -> bool {
        std::mem::take(&mut self.need_redraw)
    }

    pub fn redraw_pane(&mut self, pane: PaneId) {
        for client in self.showing(pane) {
            client.canvas.damage_panes();
        }
    }

    /// Shows a message to every client for a few seconds, or else to the next one that attaches.
    pub fn tell(&mut self, message: String) {
        for client in self.iter_mut() {
            client.say(&message);
        }
        self.unsaid = self.is_empty().then_some(message);
    }

    pub fn replace_request(&mut self, old: RequestId, new: RequestId) {
        for client in self.iter_mut() {
            client.keyboard.overlay.replace(old, new);
        }
    }

    /// Whether a person is at one of them, rather than at another machine.
    pub fn has_any_terminal(&self) -> bool {
        self.iter().any(|client| client.only_pane.is_none())
    }

    pub fn ring(&mut self, pane: PaneId) {
        for client in self.showing(pane) {
            client.link.emit(BELL);
        }
    }

    /// A program that is out of sight cannot set the clipboard.
    pub fn copy_from(&mut self, pane: PaneId, text: String) {
        if !self.any_shows(pane) {
            return;
        }
        for client in self.showing(pane) {
            client.link.copy(&text);
        }
        self.copied = text;
    }

    /// Gets the attention of each user who is not looking at the pane. A guest does that for its own.
    pub fn notify(&mut self, pane: Option<PaneId>, title: &str, detail: &str, settings: &NotifySettings) {
        for client in self.iter_mut().filter(|client| !client.looks_at(pane) && client.only_pane.is_none()) {
            if settings.bell {
                client.link.emit(BELL);
            }
            if settings.desktop {
                let terminal = ["TERM_PROGRAM", "TERM"].iter().find_map(|name| variable(&client.environment, name));
                let detail = clip(detail, SHOWN_COLUMNS);
                client.link.emit(&notification(&format!("cube: {title}"), &detail, terminal.unwrap_or_default()));
            }
        }
    }

    pub fn hand_over(&self, passing: &mut Passing) -> Vec<HandedClient> {
        self.iter()
            .filter(|client| client.link.state() == LinkState::Open)
            .filter_map(|client| client.hand_over(passing))
            .collect()
    }

    pub fn take_over(&mut self, handed: Vec<HandedClient>) {
        for client in handed {
            if let Ok(client) = Client::take_over(self.next_id(), client) {
                self.add(client);
            }
        }
        self.redraw();
    }

    pub fn dismiss_all(&mut self, why: &str) {
        for client in self.iter_mut() {
            client.link.leave(why);
        }
    }

    pub(super) fn next_id(&mut self) -> ClientId {
        self.last_id += 1;
        self.last_id
    }

    pub(super) fn add(&mut self, mut client: Client) {
        if let Some(message) = self.unsaid.take() {
            client.say(&message);
        }
        self.last_active = client.id;
        self.clients.insert(client.id, client);
    }

    /// Notes that the user types at this client. Says whether they were last at another.
    pub(super) fn note_use_of(&mut self, client: &Client) -> bool {
        let has_moved = self.last_active != client.id || self.iter().any(|other| other.active_at > client.active_at);
        self.last_active = client.id;
        has_moved
    }

    pub(super) fn copied(&self) -> &str {
        &self.copied
    }

    pub(super) fn set_copied(&mut self, text: String) {
        self.copied = text;
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Client> {
        self.clients.values_mut()
    }

    fn showing(&mut self, pane: PaneId) -> impl Iterator<Item = &mut Client> {
        self.iter_mut().filter(move |client| client.shows(pane))
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;
    use std::os::unix::net::UnixStream;

    use ratatui::layout::Rect;

    use super::*;
    use crate::mux::Node;
    use crate::protocol::Relay;
    use crate::server::view::link::Link;

    /// Attaches a client that shows one pane, and returns its end of the connection.
    fn attach(clients: &mut Clients, pane: PaneId) -> UnixStream {
        let (near, far) = UnixStream::pair().unwrap();
        near.set_nonblocking(true).unwrap();
        let stream = tokio::net::UnixStream::from_std(near).unwrap();
        let mut client = Client::new(clients.next_id(), Link::new(stream), (80, 24), Vec::new());
        client.canvas.geometry = Node::Pane(pane).geometry(Rect::new(0, 0, 80, 24));
        clients.add(client);
        far
    }

    /// Ends every connection, and returns how many bells each of these was sent.
    async fn bells(mut clients: Clients, ends: [UnixStream; 2]) -> [usize; 2] {
        for client in clients.iter_mut() {
            std::future::poll_fn(|context| client.link.poll_flush(context)).await;
        }
        drop(clients);
        ends.map(|mut end| {
            let mut sent = Vec::new();
            end.read_to_end(&mut sent).unwrap();
            let mut rest = &sent[..];
            let frames = std::iter::from_fn(|| Relay::take(&mut rest).unwrap());
            frames.filter(|frame| *frame == Relay::Bytes(BELL)).count()
        })
    }

    #[tokio::test]
    async fn a_bell_rings_where_its_pane_shows_and_a_notification_everywhere_else() {
        let mut clients = Clients::default();
        let ends = [attach(&mut clients, 1), attach(&mut clients, 2)];
        clients.ring(1);
        clients.ring(1);
        clients.notify(Some(1), "one needs you", "", &NotifySettings::default());
        assert_eq!(bells(clients, ends).await, [2, 1]);
    }

    #[tokio::test]
    async fn a_hidden_program_cannot_set_the_clipboard() {
        let mut clients = Clients::default();
        let _end = attach(&mut clients, 1);
        clients.copy_from(1, "seen".into());
        clients.copy_from(2, "hidden".into());
        assert_eq!(clients.copied(), "seen");
    }

    #[tokio::test]
    async fn a_message_that_nobody_heard_waits_for_one_client() {
        let mut clients = Clients::default();
        clients.tell("Restored 2 panes.".into());
        let _ends = [attach(&mut clients, 1), attach(&mut clients, 1)];
        let told: Vec<_> = clients.iter().map(|client| client.message.is_some()).collect();
        assert_eq!(told, [true, false]);
    }
}
