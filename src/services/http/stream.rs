//! The server's status, once or in a stream of events with every classification and request.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::response::sse::{Event, Sse};
use futures_util::{Stream, StreamExt, stream};
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::json;
use tokio::sync::broadcast::{self, error::RecvError};
use tokio::time::{Interval, MissedTickBehavior, interval};

use super::Credential;
use super::bodies::{ClassificationEvent, Metrics, Permission};
use super::listener::HttpState;
use super::refusal::Refusal;
use crate::call::Decision;
use crate::protocol::ServerEvent;
use crate::services::api::ServerApi;
use crate::text::Named;

const METRICS_EVERY: Duration = Duration::from_secs(5);
/// How far a slow reader may fall behind.
const BACKLOG: usize = 256;

/// The server's events about calls, handed over to the handlers that wait for them.
pub struct Feed {
    events: broadcast::Sender<Arc<ServerEvent>>,
    /// How many calls have ended in each way.
    decisions: Mutex<BTreeMap<Decision, u64>>,
}

impl Feed {
    pub fn follow(api: &dyn ServerApi) -> Arc<Self> {
        let decisions = Mutex::new(Decision::ALL.iter().map(|decision| (*decision, 0)).collect());
        let feed = Arc::new(Self { events: broadcast::Sender::new(BACKLOG), decisions });
        let weak_feed = Arc::downgrade(&feed);
        api.subscribe(Box::new(move |event| {
            // The subscription ends with the feed.
            let Some(feed) = weak_feed.upgrade() else { return false };
            feed.publish(event);
            true
        }));
        feed
    }

    pub fn subscribe(&self) -> broadcast::Receiver<Arc<ServerEvent>> {
        self.events.subscribe()
    }

    fn publish(&self, event: &ServerEvent) {
        match event {
            ServerEvent::Classified { outcome: Some(outcome), .. } | ServerEvent::Closed { outcome, .. } => {
                *self.decisions.lock().entry(outcome.decision).or_default() += 1;
            }
            ServerEvent::Classified { .. } | ServerEvent::Opened(_) | ServerEvent::Changed(_) => {}
            _ => return,
        }
        if self.events.receiver_count() > 0 {
            _ = self.events.send(Arc::new(event.clone()));
        }
    }
}

/// Show how the server stands
#[utoipa::path(get, path = "/status", responses((status = OK, description = "The status.", body = Metrics)))]
pub async fn status(State(state): State<Arc<HttpState>>) -> Result<Json<Metrics>, Refusal> {
    metrics(&state).await.map(Json)
}

/// Follow calls and requests as they happen
///
/// Server-sent events: `classification` (a `ClassificationEvent`) for each call that is put through the gate;
/// `permission` (a `Permission`) when a request opens, changes or ends; `metrics` (`Metrics`) at once and every five
/// seconds; and `missed`, with a `count`, if the reader fell behind and should list the pending requests again.
#[utoipa::path(get, path = "/api/hooks/stream",
    responses((status = OK, description = "Events.", content_type = "text/event-stream")))]
pub async fn stream(State(state): State<Arc<HttpState>>) -> Sse<impl Stream<Item = Result<Event, axum::Error>>> {
    let mut clock = interval(METRICS_EVERY);
    clock.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let token = Credential::Ask.read(state.server.api.paths()).ok();
    let reader = Reader { events: state.feed.subscribe(), clock, token, state: state.clone() };
    let events = stream::unfold(reader, |mut reader| async {
        let event = reader.next().await?;
        Some((event, reader))
    });
    Sse::new(events.take_until(state.stopped()))
}

/// One client of the stream.
struct Reader {
    state: Arc<HttpState>,
    events: broadcast::Receiver<Arc<ServerEvent>>,
    clock: Interval,
    /// As it was when the reader was let in.
    token: Option<String>,
}

impl Reader {
    /// Rotating the token ends the stream.
    async fn next(&mut self) -> Option<Result<Event, axum::Error>> {
        let event = self.next_event().await?;
        let current_token = Credential::Ask.read(self.state.server.api.paths()).ok();
        if current_token != self.token {
            return None;
        }
        Some(event)
    }

    async fn next_event(&mut self) -> Option<Result<Event, axum::Error>> {
        let received = tokio::select! {
            biased;
            _ = self.clock.tick() => {
                let metrics = metrics(&self.state).await.ok()?;
                return Some(named_event("metrics", metrics));
            }
            received = self.events.recv() => received,
        };
        let server_event = match received {
            Ok(event) => event,
            Err(RecvError::Lagged(count)) => return Some(named_event("missed", json!({ "count": count }))),
            Err(RecvError::Closed) => return None,
        };
        if let ServerEvent::Classified { id, session, call, verdict, outcome } = &*server_event {
            let classification = ClassificationEvent::new(*id, session, call, verdict, outcome.as_ref());
            return Some(named_event("classification", classification));
        }
        let permission = Permission::of_event(&server_event, self.state.address)?;
        Some(named_event("permission", permission))
    }
}

fn named_event(name: &str, data: impl Serialize) -> Result<Event, axum::Error> {
    Event::default().event(name).json_data(data)
}

async fn metrics(state: &Arc<HttpState>) -> Result<Metrics, Refusal> {
    let measure = |state: &HttpState| {
        let status = state.server.api.status();
        let decisions = state.feed.decisions.lock().clone();
        Ok(Metrics::new(status, decisions))
    };
    state.blocking(measure).await
}
