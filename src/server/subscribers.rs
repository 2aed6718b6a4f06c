//! Those who hear the server's events: its own services, and other programs on the socket.

use crate::call::Request;
use crate::protocol::{ServerEvent, SessionInfo};
use crate::services::api::Listener;

/// Whose events a service hears.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    ThisHost,
    EveryHost,
}

#[derive(Default)]
pub struct Subscribers {
    services: Vec<(Reach, Listener)>,
    on_socket: Vec<Listener>,
    /// As those on the socket last heard of them.
    sessions: Vec<SessionInfo>,
}

impl Subscribers {
    /// It first hears of the requests that wait, as `cube run` may have asked before the services started.
    pub fn add_service(&mut self, reach: Reach, mut listener: Listener, pending: Vec<Request>) {
        for request in pending {
            if !listener(&ServerEvent::Opened(request)) {
                return;
            }
        }
        self.services.push((reach, listener));
    }

    /// `sessions` are those of the snapshot that it is sent.
    pub fn add_on_socket(&mut self, listener: Listener, sessions: Vec<SessionInfo>) {
        self.update_sessions(sessions);
        self.on_socket.push(listener);
    }

    pub fn announce(&mut self, event: &ServerEvent) {
        self.services.retain_mut(|(_, listener)| listener(event));
        self.on_socket.retain_mut(|listener| listener(event));
    }

    pub fn announce_remote(&mut self, event: &ServerEvent) {
        self.services.retain_mut(|(reach, listener)| *reach == Reach::ThisHost || listener(event));
        self.on_socket.retain_mut(|listener| listener(event));
    }

    pub fn follows_sessions(&self) -> bool {
        !self.on_socket.is_empty()
    }

    pub fn update_sessions(&mut self, sessions: Vec<SessionInfo>) {
        if sessions == self.sessions {
            return;
        }
        self.sessions.clone_from(&sessions);
        let event = ServerEvent::Sessions(sessions);
        self.on_socket.retain_mut(|listener| listener(&event));
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn a_subscriber_hears_each_change_once_and_is_dropped_when_it_has_gone() {
        let named = |name: &str| vec![SessionInfo { name: name.into(), ..SessionInfo::default() }];
        let (sender, heard) = mpsc::channel();
        let mut subscribers = Subscribers::default();
        subscribers.add_on_socket(Box::new(move |event| sender.send(event.clone()).is_ok()), named("one"));

        subscribers.update_sessions(named("one"));
        subscribers.update_sessions(named("two"));
        subscribers.announce(&ServerEvent::Away(true));
        assert_eq!(
            heard.try_iter().collect::<Vec<_>>(),
            [ServerEvent::Sessions(named("two")), ServerEvent::Away(true)]
        );

        drop(heard);
        subscribers.announce(&ServerEvent::Away(false));
        assert!(!subscribers.follows_sessions());
    }
}
