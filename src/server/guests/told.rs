//! What one guest has been told, so that it is sent only changes, and no more than it will hold.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::json;

use crate::broker::Broker;
use crate::call::{Call, Outcome, Preview, Request, RequestId, Stamp, Verdict};
use crate::protocol::{FromHost, HostedRequest, HostedSession, News};
use crate::remote::channel::Sender;
use crate::remote::foreign;
use crate::remote::limits::{
    LARGEST_REQUEST, LARGEST_SESSION, MOST_REQUEST_BYTES, MOST_REQUESTS, MOST_SESSIONS, is_simple_enough,
};

const TOO_LARGE: &str = "This call is too large to show on another machine. Deny it, or approve it on its host.";

#[derive(Default)]
pub struct Told {
    sessions: HashMap<String, HostedSession>,
    /// Each with the size of its message.
    requests: HashMap<RequestId, (Request, usize)>,
}

/// The oldest requests. Others follow as these are answered.
pub fn requests_in(broker: &Broker) -> Vec<HostedRequest> {
    let oldest = broker.queue().iter().take(MOST_REQUESTS);
    let hosted = oldest.map(|queued| HostedRequest {
        request: queued.request.clone(),
        preview: queued.preview.clone(),
        stamp: queued.request.stamp(),
        key: queued.requester.pane.and_then(|pane| Some(broker.directory().get(pane)?.key.clone())),
        sent_at: Timestamp::now(),
    });
    hosted.collect()
}

pub fn shortened(news: &News) -> News {
    match news {
        News::Turn { state, answer } => News::Turn { state: *state, answer: foreign::message(answer).into() },
        News::Dialog(_) => news.clone(),
    }
}

impl Told {
    pub fn update(&mut self, sender: &Sender<FromHost>, sessions: &[HostedSession], requests: &[HostedRequest]) {
        let sessions = &sessions[..sessions.len().min(MOST_SESSIONS)];
        let has_gone = |key: &String, _: &mut _| sessions.iter().all(|session| session.info.key != *key);
        for (key, _) in self.sessions.extract_if(has_gone) {
            _ = sender.send(&FromHost::SessionGone { key });
        }
        for session in sessions {
            if self.sessions.get(&session.info.key) != Some(session) {
                self.sessions.insert(session.info.key.clone(), session.clone());
                send_session(sender, session);
            }
        }
        for hosted in requests {
            let known = self.requests.get(&hosted.request.id).map(|(request, _)| request);
            let has_room = known.is_some() || self.requests.len() < MOST_REQUESTS;
            if has_room && known != Some(&hosted.request) {
                self.send_request(sender, hosted);
            }
        }
    }

    /// The agent's dialog about the same call has the same id, and may have been sent already.
    pub fn close(&mut self, sender: &Sender<FromHost>, request: &Request, outcome: &Outcome) {
        let id = request.id;
        if self.requests.get(&id).is_some_and(|(told, _)| told.asked_at == request.asked_at) {
            self.requests.remove(&id);
            let outcome = Outcome { reason: foreign::line(&outcome.reason), ..outcome.clone() };
            _ = sender.send(&FromHost::Closed { id, outcome });
        }
    }

    fn send_request(&mut self, sender: &Sender<FromHost>, hosted: &HostedRequest) {
        let id = hosted.request.id;
        self.requests.remove(&id);
        let room = MOST_REQUEST_BYTES.saturating_sub(self.requests.values().map(|(_, size)| size).sum());
        let mut message = FromHost::Request(Box::new(hosted.clone()));
        if !is_simple_enough(&hosted.request.call.input) || size_of(&message) > room.min(LARGEST_REQUEST) {
            message = FromHost::Request(Box::new(stand_in(hosted)));
        }
        self.requests.insert(id, (hosted.request.clone(), size_of(&message)));
        _ = sender.send(&message);
    }
}

fn send_session(sender: &Sender<FromHost>, session: &HostedSession) {
    let without_notice = HostedSession { info: session.info.clone(), notice: None };
    let mut forms = [session.clone(), without_notice].into_iter().map(|form| FromHost::Session(Box::new(form)));
    if let Some(message) = forms.find(|message| size_of(message) <= LARGEST_SESSION) {
        _ = sender.send(&message);
    }
}

fn size_of(message: &FromHost) -> usize {
    serde_json::to_vec(message).map_or(usize::MAX, |json| json.len())
}

/// Nobody can approve what they have not been shown, as its stamp is not the request's.
fn stand_in(hosted: &HostedRequest) -> HostedRequest {
    let Request { call, verdict, .. } = &hosted.request;
    let call = Call { tool: "Unshown".into(), input: json!({ "tool": foreign::line(&call.tool) }), cwd: "/".into() };
    let verdict = Verdict {
        reason: TOO_LARGE.into(),
        parts: Vec::new(),
        effects: Vec::new(),
        confinement: None,
        advice_if_denied: None,
        ..Verdict::clone(verdict)
    };
    HostedRequest {
        request: Request { call: Arc::new(call), verdict: Arc::new(verdict), undo: None, ..hosted.request.clone() },
        preview: Preview::default(),
        stamp: Stamp::UNSHOWN,
        ..hosted.clone()
    }
}
