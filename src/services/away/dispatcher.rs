//! The one thread that hears the server's notices, and hands each request to the judge and then to the phone.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::time::Instant;

use anyhow::Result;

use super::stops::Stops;
use crate::call::{Decision, Request, RequestId};
use crate::protocol::{ServerEvent, Service};
use crate::services::api::ServerApi;
use crate::services::common::threads;
use crate::services::judge::review::review;
use crate::services::telegram::{News, Phone};

/// Each may be a whole Claude Code process.
const MAX_REVIEWS: usize = 3;

pub enum Event {
    Server(Box<ServerEvent>),
    Reviewed { id: RequestId, approved: bool },
}

#[derive(Clone, Copy, PartialEq)]
enum Holder {
    JudgesQueue,
    Judge,
    Person,
}

pub struct Hub {
    server: Arc<dyn ServerApi>,
    sender: Sender<Event>,
    phone: Phone,
    stops: Stops,
    away: bool,
    /// Kept from notices, as `ServerApi::pending` can run ahead of them, and show a request that the judge is yet to get.
    waiting: BTreeMap<RequestId, (Request, Holder)>,
    reviews: usize,
}

/// Runs on the event loop for every tool call, so that most of them wake nobody.
pub fn cares_for(notice: &ServerEvent) -> bool {
    let ServerEvent::Classified { call, outcome, .. } = notice else { return true };
    call.field("prompt").is_some() || outcome.as_ref().is_some_and(|outcome| outcome.decision == Decision::Denied)
}

impl Hub {
    pub fn new(server: Arc<dyn ServerApi>, sender: Sender<Event>) -> Self {
        let (stops, away) = (Stops::new(server.clone()), server.status().away);
        Self { server, sender, phone: Phone::default(), stops, away, waiting: BTreeMap::new(), reviews: 0 }
    }

    pub fn run(mut self, events: &Receiver<Event>) {
        let mut next = Ok(Event::Server(Box::new(ServerEvent::Reconfigured)));
        while !matches!(next, Err(RecvTimeoutError::Disconnected)) {
            if let Err(error) = threads::contain(|| self.step(next.ok())) {
                tracing::error!("while away: {error:#}");
            }
            let due = [self.stops.next_retry(), self.phone.next_claim()].into_iter().flatten().min();
            next = threads::receive(events, due);
        }
    }

    fn step(&mut self, event: Option<Event>) -> Result<()> {
        match event {
            Some(Event::Server(notice)) => {
                self.follow_queue(&notice);
                self.stops.hear(&notice, self.away, &self.phone);
            }
            Some(Event::Reviewed { id, approved }) => {
                self.reviews -= 1;
                if !approved {
                    self.hand_to_person(id);
                }
            }
            None => {}
        }
        if self.phone.next_claim().is_some_and(|due| due <= Instant::now()) {
            self.phone.reconfigure(&self.server);
            self.offer_waiting();
        }
        self.stops.retry_due(&self.phone);
        self.start_reviews();
        Ok(())
    }

    fn follow_queue(&mut self, notice: &ServerEvent) {
        match notice {
            ServerEvent::Opened(request) => {
                self.waiting.insert(request.id, (request.clone(), Holder::JudgesQueue));
                if request.judge_may_approve() && self.server.config().judge.enabled {
                    self.server.set_judge_note(request.id, "considering it");
                } else {
                    self.hand_to_person(request.id);
                }
            }
            ServerEvent::Changed(request) => {
                if let Some((known, _)) = self.waiting.get_mut(&request.id) {
                    *known = request.clone();
                    self.phone.tell(News::Changed(request.clone()));
                }
            }
            ServerEvent::Closed { request, outcome } => {
                self.waiting.remove(&request.id);
                self.phone.tell(News::Closed(request.id, outcome.clone()));
            }
            ServerEvent::Away(away) => {
                self.away = *away;
                self.offer_waiting();
            }
            ServerEvent::Reconfigured => {
                if !self.server.config().judge.enabled {
                    self.server.report(Service::Judge, None);
                }
                self.phone.reconfigure(&self.server);
                self.offer_waiting();
            }
            _ => {}
        }
    }

    fn hand_to_person(&mut self, id: RequestId) {
        if let Some((request, holder)) = self.waiting.get_mut(&id) {
            *holder = Holder::Person;
            if self.away {
                self.phone.tell(News::Waiting(request.clone()));
            }
        }
    }

    fn offer_waiting(&self) {
        for (request, _) in self.waiting.values().filter(|(_, holder)| self.away && *holder == Holder::Person) {
            self.phone.tell(News::Waiting(request.clone()));
        }
    }

    fn start_reviews(&mut self) {
        while self.reviews < MAX_REVIEWS
            && let Some((request, holder)) = self.waiting.values_mut().find(|(_, it)| *it == Holder::JudgesQueue)
        {
            *holder = Holder::Judge;
            let (id, request, server, sender) = (request.id, request.clone(), self.server.clone(), self.sender.clone());
            let prompts = self.stops.recent_prompts(&request);
            let started = threads::spawn("judge", move || {
                let result = threads::contain(|| review(&*server, &request, &prompts));
                if let Err(why) = &result {
                    leave_to_person(&*server, id, why);
                }
                _ = sender.send(Event::Reviewed { id, approved: result.is_ok() });
            });
            match started {
                Ok(()) => self.reviews += 1,
                Err(why) => {
                    leave_to_person(&*self.server, id, &why);
                    self.hand_to_person(id);
                }
            }
        }
    }
}

fn leave_to_person(server: &dyn ServerApi, id: RequestId, why: &anyhow::Error) {
    server.set_judge_note(id, &format!("left to you: {why:#}"));
}
