//! The connections that wait for a request's outcome, listed so that a restart can hand them on.

use std::collections::HashMap;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;

use super::admission::Progress;
use super::response::{Addition, Channel, Response};
use crate::call::RequestId;
use crate::platform::handover::{Passed, Passing};
use crate::server::requests::PendingReply;
use crate::server::shared::Shared;

/// What a caller waits for, and how the outcome is to be worded for it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Waiting {
    pub request: RequestId,
    pub channel: Channel,
    pub additions: Vec<Addition>,
}

/// By the descriptor of each connection.
#[derive(Default)]
pub struct Callers(Mutex<HashMap<RawFd, Waiting>>);

/// It must be dropped before its connection is closed.
pub struct Entry(Arc<Callers>, RawFd);

#[derive(Serialize, Deserialize)]
pub struct HandedCaller {
    stream: Passed,
    waiting: Waiting,
}

impl Callers {
    pub fn enter(self: &Arc<Self>, waiting: Waiting, stream: &UnixStream) -> Entry {
        self.0.lock().insert(stream.as_raw_fd(), waiting);
        Entry(self.clone(), stream.as_raw_fd())
    }

    pub fn awaited(&self) -> Vec<RequestId> {
        self.0.lock().values().map(|waiting| waiting.request).collect()
    }

    pub fn hand_over(&self, passing: &mut Passing) -> Vec<HandedCaller> {
        let callers = self.0.lock();
        callers
            .iter()
            .map(|(stream, waiting)| HandedCaller { stream: passing.pass(stream), waiting: waiting.clone() })
            .collect()
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        self.0.0.lock().remove(&self.1);
    }
}

impl HandedCaller {
    pub fn request(&self) -> RequestId {
        self.waiting.request
    }

    /// Goes on waiting for the outcome, which is to be sent to the result.
    pub fn resume(self, shared: &Shared) -> PendingReply {
        let Waiting { request, channel, additions } = self.waiting;
        let (reply, release) = oneshot::channel();
        let response = Response::Call(channel, Progress::Waiting(request, release));
        let response = additions.into_iter().map(Some).fold(response, Response::with);
        // If the caller has gone, this drops `release`, which withdraws the request.
        _ = response.send(shared, self.stream.take());
        reply
    }
}
