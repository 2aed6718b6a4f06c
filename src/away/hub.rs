//! The one thread that hears the server's notices, and hands each request to the judge and then to the phone.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::time::Instant;

use anyhow::Result;

use super::stops::Stops;
use super::threads;
use crate::gate::{Decision, Request, RequestId};
use crate::judge::review::review;
use crate::protocol::{Desk, Notice, Service};
use crate::telegram::{News, Phone};

/// Each may be a whole Claude Code process.
const MAX_REVIEWS: usize = 3;

pub enum Event {
    Notice(Box<Notice>),
    Reviewed { id: RequestId, approved: bool },
}

#[derive(Clone, Copy, PartialEq)]
enum Holder {
    JudgesQueue,
    Judge,
    Person,
}

pub struct Hub {
    desk: Arc<dyn Desk>,
    sender: Sender<Event>,
    phone: Phone,
    stops: Stops,
    away: bool,
    /// Kept from notices, as `Desk::pending` can run ahead of them, and show a request that the judge is yet to get.
    waiting: BTreeMap<RequestId, (Request, Holder)>,
    reviews: usize,
}

/// Runs on the event loop for every tool call, so that most of them wake nobody.
pub fn cares_for(notice: &Notice) -> bool {
    let Notice::Classified { call, outcome, .. } = notice else { return true };
    call.field("prompt").is_some() || outcome.as_ref().is_some_and(|outcome| outcome.decision == Decision::Denied)
}

impl Hub {
    pub fn new(desk: Arc<dyn Desk>, sender: Sender<Event>) -> Self {
        let (stops, away) = (Stops::new(desk.clone()), desk.status().away);
        Self { desk, sender, phone: Phone::default(), stops, away, waiting: BTreeMap::new(), reviews: 0 }
    }

    pub fn run(mut self, events: &Receiver<Event>) {
        let mut next = Ok(Event::Notice(Box::new(Notice::Reconfigured)));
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
            Some(Event::Notice(notice)) => {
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
            self.phone.reconfigure(&self.desk);
            self.offer_waiting();
        }
        self.stops.retry_due(&self.phone);
        self.start_reviews();
        Ok(())
    }

    fn follow_queue(&mut self, notice: &Notice) {
        match notice {
            Notice::Opened(request) => {
                self.waiting.insert(request.id, (request.clone(), Holder::JudgesQueue));
                if request.judge_may_approve() && self.desk.config().judge.enabled {
                    self.desk.set_judge_note(request.id, "considering it");
                } else {
                    self.hand_to_person(request.id);
                }
            }
            Notice::Changed(request) => {
                if let Some((known, _)) = self.waiting.get_mut(&request.id) {
                    *known = request.clone();
                    self.phone.tell(News::Changed(request.clone()));
                }
            }
            Notice::Closed { request, outcome } => {
                self.waiting.remove(&request.id);
                self.phone.tell(News::Closed(request.id, outcome.clone()));
            }
            Notice::Away(away) => {
                self.away = *away;
                self.offer_waiting();
            }
            Notice::Reconfigured => {
                if !self.desk.config().judge.enabled {
                    self.desk.report(Service::Judge, None);
                }
                self.phone.reconfigure(&self.desk);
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
            let (id, request, desk, sender) = (request.id, request.clone(), self.desk.clone(), self.sender.clone());
            let prompts = self.stops.recent_prompts(&request);
            let started = threads::spawn("judge", move || {
                let result = threads::contain(|| review(&*desk, &request, &prompts));
                if let Err(why) = &result {
                    leave_to_person(&*desk, id, why);
                }
                _ = sender.send(Event::Reviewed { id, approved: result.is_ok() });
            });
            match started {
                Ok(()) => self.reviews += 1,
                Err(why) => {
                    leave_to_person(&*self.desk, id, &why);
                    self.hand_to_person(id);
                }
            }
        }
    }
}

fn leave_to_person(desk: &dyn Desk, id: RequestId, why: &anyhow::Error) {
    desk.set_judge_note(id, &format!("left to you: {why:#}"));
}
