//! The server's status, once or in a stream of events with every classification and request.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::response::sse::{Event, Sse};
use futures_util::{Stream, StreamExt, stream};
use parking_lot::{Mutex, MutexGuard};
use serde_json::json;
use tokio::sync::broadcast::{self, error::RecvError};
use tokio::time::{Interval, MissedTickBehavior, interval};

use super::Credential;
use super::bodies::{ClassificationEvent, Metrics, Permission};
use super::listener::Api;
use super::refusal::Refusal;
use crate::call::Decision;
use crate::protocol::ServerEvent;
use crate::services::api::ServerApi;
use crate::text::Named;

const METRICS_EVERY: Duration = Duration::from_secs(5);
/// How far a slow reader may fall behind.
const BACKLOG: usize = 256;

/// The server's notices about calls, handed over to the handlers that wait for them.
pub struct Feed {
    notices: broadcast::Sender<Arc<ServerEvent>>,
    decisions: Mutex<BTreeMap<Decision, u64>>,
}

impl Feed {
    pub fn follow(server: &dyn ServerApi) -> Arc<Self> {
        let decisions = Mutex::new(Decision::ALL.iter().map(|decision| (*decision, 0)).collect());
        let feed = Arc::new(Self { notices: broadcast::Sender::new(BACKLOG), decisions });
        let alive = Arc::downgrade(&feed);
        server.subscribe(Box::new(move |notice| alive.upgrade().map(|feed| feed.take(notice)).is_some()));
        feed
    }

    pub fn subscribe(&self) -> broadcast::Receiver<Arc<ServerEvent>> {
        self.notices.subscribe()
    }

    fn take(&self, notice: &ServerEvent) {
        match notice {
            ServerEvent::Classified { outcome: Some(outcome), .. } | ServerEvent::Closed { outcome, .. } => {
                *self.decisions().entry(outcome.decision).or_default() += 1;
            }
            ServerEvent::Classified { .. } | ServerEvent::Opened(_) | ServerEvent::Changed(_) => {}
            _ => return,
        }
        if self.notices.receiver_count() > 0 {
            _ = self.notices.send(Arc::new(notice.clone()));
        }
    }

    fn decisions(&self) -> MutexGuard<'_, BTreeMap<Decision, u64>> {
        self.decisions.lock()
    }
}

/// Show how the server stands
#[utoipa::path(get, path = "/status", responses((status = OK, description = "The status.", body = Metrics)))]
pub async fn status(State(api): State<Arc<Api>>) -> Result<Json<Metrics>, Refusal> {
    metrics(&api).await.map(Json)
}

/// Follow calls and requests as they happen
///
/// Server-sent events: `classification` (a `ClassificationEvent`) for each call that is put through the gate;
/// `permission` (a `Permission`) when a request opens, changes or ends; `metrics` (`Metrics`) at once and every five
/// seconds; and `missed`, with a `count`, if the reader fell behind and should list the pending requests again.
#[utoipa::path(get, path = "/api/hooks/stream",
    responses((status = OK, description = "Events.", content_type = "text/event-stream")))]
pub async fn stream(State(api): State<Arc<Api>>) -> Sse<impl Stream<Item = Result<Event, axum::Error>>> {
    let mut clock = interval(METRICS_EVERY);
    clock.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let token = Credential::Ask.read(api.server.paths()).ok();
    let reader = Reader { notices: api.feed.subscribe(), clock, token, api: api.clone() };
    let events = stream::unfold(reader, |mut reader| async { Some((reader.next().await?, reader)) });
    Sse::new(events.take_until(api.stopped()))
}

struct Reader {
    api: Arc<Api>,
    notices: broadcast::Receiver<Arc<ServerEvent>>,
    clock: Interval,
    /// As it was when the reader was let in.
    token: Option<String>,
}

impl Reader {
    /// Rotating the token ends the stream.
    async fn next(&mut self) -> Option<Result<Event, axum::Error>> {
        let event = self.next_event().await;
        event.filter(|_| Credential::Ask.read(self.api.server.paths()).ok() == self.token)
    }

    async fn next_event(&mut self) -> Option<Result<Event, axum::Error>> {
        let named = |name| Event::default().event(name);
        let received = tokio::select! {
            biased;
            _ = self.clock.tick() => return Some(named("metrics").json_data(metrics(&self.api).await.ok()?)),
            received = self.notices.recv() => received,
        };
        let notice = match received {
            Ok(notice) => notice,
            Err(RecvError::Lagged(count)) => return Some(named("missed").json_data(json!({ "count": count }))),
            Err(RecvError::Closed) => return None,
        };
        Some(match &*notice {
            ServerEvent::Classified { id, session, call, verdict, outcome } => named("classification")
                .json_data(ClassificationEvent::new(*id, session, call, verdict, outcome.as_ref())),
            other => named("permission").json_data(Permission::of_event(other, self.api.address)?),
        })
    }
}

async fn metrics(api: &Arc<Api>) -> Result<Metrics, Refusal> {
    api.blocking(|api| {
        let status = api.server.status();
        Ok(Metrics::new(status, api.feed.decisions().clone()))
    })
    .await
}
