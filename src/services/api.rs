//! The server as its own services see it. Each service is started with [`ServerHandles`], and has nothing else.

use std::sync::Arc;

use anyhow::Result;
use futures_util::future::BoxFuture;
use jiff::Timestamp;
use parking_lot::Mutex;

use super::away::Memory;
use crate::audit::Audit;
use crate::call::{Answer, Call, Request, RequestId, Scope, Suggestion, Verdict};
use crate::config::{Config, Paths};
use crate::protocol::{HookReply, NewPane, Presence, SendAs, ServerEvent, Service, SessionInfo, Status};
use crate::release::Released;
use crate::rulebook::Rulebook;

/// What a service is given when it starts.
#[derive(Clone)]
pub struct ServerHandles {
    pub api: Arc<dyn ServerApi>,
    pub audit: Arc<Audit>,
    pub rulebook: Arc<Rulebook>,
    pub away_memory: Arc<Mutex<Memory>>,
}

/// Runs on the event loop, so it must only hand the event on. It is dropped once it returns `false`.
pub type Listener = Box<dyn FnMut(&ServerEvent) -> bool + Send>;

/// Methods may block for as long as a database commit, so call them from a thread of your own, never from a listener.
pub trait ServerApi: Send + Sync {
    fn paths(&self) -> &Paths;
    /// The settings as last saved.
    fn config(&self) -> Arc<Config>;

    /// The listener hears of the requests that wait, and then of every later event, in order.
    fn subscribe(&self, listener: Listener);
    fn status(&self) -> Status;
    fn sessions(&self) -> Vec<SessionInfo>;
    /// The requests that wait, oldest first.
    fn pending(&self) -> Vec<Request>;

    /// Returns once the answer is in the audit. Fails if the request no longer waits: the first answer wins.
    fn answer(&self, id: RequestId, answer: Answer) -> Result<()>;
    /// The narrowest patterns that would let calls like this request's through.
    fn suggestions(&self, id: RequestId) -> Result<Vec<Suggestion>>;
    /// The same, with a whole host or MCP server in place of single calls. Empty if the call has neither.
    fn wider_suggestions(&self, id: RequestId) -> Result<Vec<Suggestion>>;
    /// Approves the request, saves the grants, and settles the waiting requests that they cover.
    fn allow_similar(&self, id: RequestId, patterns: Vec<Suggestion>, scope: Scope, answer: Answer) -> Result<()>;
    fn cancel(&self, id: RequestId, reason: &str) -> Result<()>;
    fn set_judge_note(&self, id: RequestId, note: &str);
    /// What led to another host's request, in that host's words.
    fn remote_summary(&self, _id: RequestId) -> Result<String> {
        anyhow::bail!("this serves no other host")
    }

    /// Puts another program's call through the gate and into the audit, under a session name of its choosing.
    fn submit(&self, call: Call, session: &str) -> Result<Submitted>;
    /// Takes a hook's payload as the shim would bring it. Dropping the future cancels a request that is held.
    fn hook(&self, payload: &[u8]) -> BoxFuture<'static, HookReply>;

    /// Submits text to a session, as `cube send` does.
    fn send(&self, session: &str, text: &str, send_as: SendAs) -> Result<()>;
    /// Opens a pane, and returns its name.
    fn open(&self, pane: NewPane) -> Result<String>;
    fn set_presence(&self, presence: Presence);
    /// Says whether a person can answer through this service, so that questions are worth holding for it.
    fn set_reachable(&self, service: Service, reachable: bool);
    /// Shows a service's problem on screen, until it is cleared with `None`.
    fn report(&self, service: Service, problem: Option<String>);
}

#[derive(Debug)]
pub struct Submitted {
    pub id: RequestId,
    pub verdict: Arc<Verdict>,
    /// `None` while it waits for a person; [`ServerEvent::Closed`] then tells how it ended.
    pub released: Option<Released>,
    pub deadline: Option<Timestamp>,
}
