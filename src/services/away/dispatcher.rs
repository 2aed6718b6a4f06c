//! The one thread that takes the server's events, and hands each request to the judge and then to Telegram.

use std::collections::BTreeMap;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::time::Instant;

use super::stops::Stops;
use crate::call::{Decision, Request, RequestId};
use crate::protocol::{ServerEvent, Service};
use crate::services::api::{ServerApi, ServerHandles};
use crate::services::common::threads;
use crate::services::judge::review::review;
use crate::services::telegram::{Notification, Telegram};

/// Each review may be a whole Claude Code process.
const MAX_RUNNING_REVIEWS: usize = 3;
const CONSIDERING: &str = "considering it";

pub enum Event {
    Server(Box<ServerEvent>),
    Reviewed { id: RequestId, approved: bool },
}

struct WaitingRequest {
    request: Request,
    stage: Stage,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    QueuedForJudge,
    WithJudge,
    WithPerson,
}

pub struct Dispatcher {
    server: ServerHandles,
    sender: Sender<Event>,
    telegram: Telegram,
    stops: Stops,
    away: bool,
    /// Built from the events. `ServerApi::pending` can run ahead of them, and show a request that the judge is yet
    /// to get.
    waiting: BTreeMap<RequestId, WaitingRequest>,
    running_reviews: usize,
}

/// Runs on the event loop for every tool call, so that most calls do not wake the dispatcher.
pub fn is_relevant(event: &ServerEvent) -> bool {
    let ServerEvent::Classified { call, outcome, .. } = event else { return true };
    let holds_prompt = call.field("prompt").is_some();
    let was_denied = outcome.as_ref().is_some_and(|outcome| outcome.decision == Decision::Denied);
    holds_prompt || was_denied
}

impl Dispatcher {
    pub fn new(server: ServerHandles, sender: Sender<Event>) -> Self {
        let stops = Stops::new(server.clone());
        let away = server.api.status().away;
        Self {
            server,
            sender,
            telegram: Telegram::default(),
            stops,
            away,
            waiting: BTreeMap::new(),
            running_reviews: 0,
        }
    }

    pub fn run(mut self, events: &Receiver<Event>) {
        // The settings are first applied in the same way as a change to them.
        let mut event = Some(Event::Server(Box::new(ServerEvent::Reconfigured)));
        loop {
            let result = threads::catch_panic(|| {
                self.step(event);
                Ok(())
            });
            if let Err(error) = result {
                tracing::error!("while away: {error:#}");
            }
            event = match threads::receive(events, self.next_deadline()) {
                Ok(event) => Some(event),
                Err(RecvTimeoutError::Timeout) => None,
                Err(RecvTimeoutError::Disconnected) => return,
            };
        }
    }

    fn next_deadline(&self) -> Option<Instant> {
        let deadlines = [self.stops.next_retry(), self.telegram.next_lock_attempt()];
        deadlines.into_iter().flatten().min()
    }

    /// Handles the event, if there is one, and then whatever is due.
    fn step(&mut self, event: Option<Event>) {
        match event {
            Some(Event::Server(event)) => {
                self.follow_queue(&event);
                self.stops.handle(&event, self.away, &self.telegram);
            }
            Some(Event::Reviewed { id, approved }) => {
                self.running_reviews -= 1;
                if !approved {
                    self.hand_to_person(id);
                }
            }
            None => {}
        }
        if self.telegram.next_lock_attempt().is_some_and(|due| due <= Instant::now()) {
            self.telegram.reconfigure(&self.server);
            self.offer_waiting();
        }
        self.stops.retry_due(&self.telegram);
        self.stops.publish_memory();
        self.start_reviews();
    }

    fn follow_queue(&mut self, event: &ServerEvent) {
        match event {
            ServerEvent::Opened(request) => self.add_request(request),
            ServerEvent::Changed(request) => {
                if let Some(waiting) = self.waiting.get_mut(&request.id) {
                    waiting.request = request.clone();
                    self.telegram.notify(Notification::Changed(request.clone()));
                }
            }
            ServerEvent::Closed { request, outcome } => {
                self.waiting.remove(&request.id);
                self.telegram.notify(Notification::Closed(request.id, outcome.clone()));
            }
            ServerEvent::Away(away) => {
                self.away = *away;
                self.offer_waiting();
            }
            ServerEvent::Reconfigured => {
                if !self.server.api.config().judge.enabled {
                    self.server.api.report(Service::Judge, None);
                }
                self.telegram.reconfigure(&self.server);
                self.offer_waiting();
            }
            _ => {}
        }
    }

    fn add_request(&mut self, request: &Request) {
        self.waiting.insert(request.id, WaitingRequest { request: request.clone(), stage: Stage::QueuedForJudge });
        // A request that outlived a restart may have been left to the user already, and gets no second chance.
        let has_been_judged = request.judge_note.as_deref().is_some_and(|note| note != CONSIDERING);
        if request.judge_may_approve() && !has_been_judged && self.server.api.config().judge.enabled {
            self.server.api.set_judge_note(request.id, CONSIDERING);
        } else {
            self.hand_to_person(request.id);
        }
    }

    fn hand_to_person(&mut self, id: RequestId) {
        let Some(waiting) = self.waiting.get_mut(&id) else { return };
        waiting.stage = Stage::WithPerson;
        if self.away {
            self.telegram.notify(Notification::Waiting(waiting.request.clone()));
        }
    }

    /// Sends Telegram every request that is the user's to answer, if they are away.
    fn offer_waiting(&self) {
        if !self.away {
            return;
        }
        for waiting in self.waiting.values() {
            if waiting.stage == Stage::WithPerson {
                self.telegram.notify(Notification::Waiting(waiting.request.clone()));
            }
        }
    }

    fn start_reviews(&mut self) {
        while self.running_reviews < MAX_RUNNING_REVIEWS {
            let queued = self.waiting.values_mut().find(|waiting| waiting.stage == Stage::QueuedForJudge);
            let Some(waiting) = queued else { return };
            waiting.stage = Stage::WithJudge;
            let request = waiting.request.clone();
            self.start_review(request);
        }
    }

    fn start_review(&mut self, request: Request) {
        let id = request.id;
        let server = self.server.clone();
        let sender = self.sender.clone();
        let prompts = self.stops.recent_prompts(&request);
        let started = threads::spawn("judge", move || {
            let result = threads::catch_panic(|| review(&server, &request, &prompts));
            if let Err(why) = &result {
                note_left_to_person(&*server.api, id, why);
            }
            _ = sender.send(Event::Reviewed { id, approved: result.is_ok() });
        });
        match started {
            Ok(()) => self.running_reviews += 1,
            Err(why) => {
                note_left_to_person(&*self.server.api, id, &why);
                self.hand_to_person(id);
            }
        }
    }
}

fn note_left_to_person(api: &dyn ServerApi, id: RequestId, why: &anyhow::Error) {
    api.set_judge_note(id, &format!("left to you: {why:#}"));
}
