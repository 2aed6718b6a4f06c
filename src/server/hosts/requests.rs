//! The requests of other hosts. One that changes in what an approval would mean gets a new id here, so no answer that
//! was meant for the old one can reach it.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use crate::call::{Decision, Outcome, Request, RequestId, RequestName, Responder, Stamp};
use crate::protocol::{HostedRequest, ServerEvent};
use crate::remote::foreign;
use crate::server::requests::Requests;
use crate::ui::overlay::WaitingRequest;

pub struct RemoteRequest {
    pub name: RequestName,
    pub stamp: Stamp,
    /// The key that its session has on its host.
    pub own_key: Option<String>,
    card: WaitingRequest,
    /// Its link is down. It is kept, so that it is not announced again when the link is back.
    is_hidden: bool,
}

#[derive(Default)]
pub struct RemoteRequests {
    /// The ids count down from -1.
    requests: BTreeMap<RequestId, RemoteRequest>,
    last_id: RequestId,
}

impl RemoteRequests {
    pub fn last_id(&self) -> RequestId {
        self.last_id
    }

    pub fn get(&self, id: RequestId) -> Result<&RemoteRequest> {
        self.requests.get(&id).context("that request is not waiting: it was answered, withdrawn or changed")
    }

    pub fn named(&self, name: &RequestName) -> Result<RequestId> {
        let found = self.requests.iter().find(|(_, request)| request.name == *name).map(|(id, _)| *id);
        found.with_context(|| format!("request {name} is not waiting: it was answered, withdrawn or timed out"))
    }

    pub fn all(&self) -> Vec<Request> {
        self.requests.values().rev().map(|request| request.card.request.clone()).collect()
    }

    pub fn pending(&self) -> Vec<Request> {
        let shown = self.requests.values().rev().filter(|request| !request.is_hidden);
        shown.map(|request| request.card.request.clone()).collect()
    }

    pub fn show(&self, id: RequestId, cards: &mut Requests) {
        if let Some(request) = self.requests.get(&id).filter(|request| !request.is_hidden) {
            cards.show_remote(request.card.clone());
        }
    }

    pub fn update(&mut self, host: &str, hosted: HostedRequest, cards: &mut Requests) -> Vec<ServerEvent> {
        let name = RequestName { host: Some(host.into()), id: hosted.request.id };
        let is_the_same = |id: &RequestId| {
            let known = &self.requests[id];
            known.stamp == hosted.stamp && known.card.request.call == hosted.request.call
        };
        let known = self.named(&name).ok().filter(is_the_same);
        let mut events = Vec::new();
        let id = known.unwrap_or_else(|| {
            events.extend(self.close(&name, gone("It has changed, and is asked anew."), cards));
            self.last_id -= 1;
            self.last_id
        });

        let request = foreign::request(host, &hosted, id);
        let card = WaitingRequest::new(request.clone(), hosted.preview);
        match self.requests.get(&id) {
            // Its card may be gone because it has just been answered.
            Some(last) if !last.is_hidden => cards.changed(&request),
            _ => cards.show_remote(card.clone()),
        }
        self.requests
            .insert(id, RemoteRequest { name, stamp: hosted.stamp, own_key: hosted.key, card, is_hidden: false });
        events.push(if known.is_some() { ServerEvent::Changed(request) } else { ServerEvent::Opened(request) });
        events
    }

    pub fn close(&mut self, name: &RequestName, outcome: Outcome, cards: &mut Requests) -> Option<ServerEvent> {
        let id = self.named(name).ok()?;
        let request = self.requests.remove(&id)?.card.request;
        cards.take_down(id);
        let outcome = Outcome { reason: foreign::line(&outcome.reason), from: None, ..outcome };
        Some(ServerEvent::Closed { request, outcome })
    }

    pub fn close_where(&mut self, is_gone: impl Fn(&RequestName) -> bool, cards: &mut Requests) -> Vec<ServerEvent> {
        let names: Vec<_> = self.requests.values().map(|request| request.name.clone()).filter(is_gone).collect();
        let why = "It is no longer shown here; its host's audit says what became of it.";
        names.iter().filter_map(|name| self.close(name, gone(why), cards)).collect()
    }

    /// For a link that is back: these have ended while it was down.
    pub fn close_hidden(&mut self, host: &str, cards: &mut Requests) -> Vec<ServerEvent> {
        let hidden = self.requests.values().filter(|request| request.is_hidden && request.name.host() == host);
        let hidden: Vec<_> = hidden.map(|request| request.name.clone()).collect();
        self.close_where(|name| hidden.contains(name), cards)
    }

    pub fn hide(&mut self, host: &str, cards: &mut Requests) {
        for (id, request) in self.requests.iter_mut().filter(|(_, request)| request.name.host() == host) {
            request.is_hidden = true;
            cards.take_down(*id);
        }
    }
}

fn gone(why: &str) -> Outcome {
    Outcome::new(Decision::Cancelled, Responder::System, why)
}
