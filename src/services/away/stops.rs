//! Follows each session's turns: retries errors while the user is away, and tells the phone of every other stop.

use std::collections::{HashMap, VecDeque};
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::Instant;

use super::conversation::{Conversation, REPEATED_DENIALS, Stop, is_retry_prompt};
use crate::agent;
use crate::call::{Call, Decision, Outcome, Request, RequestId, Responder};
use crate::config::StopSettings;
use crate::platform::process;
use crate::protocol::{Presence, SendAs, ServerEvent, SessionInfo, SessionState, TurnEnd};
use crate::services::api::ServerApi;
use crate::services::common::ending::Ending;
use crate::services::common::sessions::{self, identity};
use crate::services::telegram::{News, Phone};

const MAX_AGENT_PROMPTS: usize = 1024;

pub struct Stops {
    server: Arc<dyn ServerApi>,
    /// By [`identity`].
    conversations: HashMap<String, Conversation>,
    /// Hashes of prompts that agents wrote in their calls. A scheduled one comes back looking like the user's.
    agent_prompts: VecDeque<u64>,
    hasher: RandomState,
}

impl Stops {
    pub fn new(server: Arc<dyn ServerApi>) -> Self {
        Self { server, conversations: HashMap::new(), agent_prompts: VecDeque::new(), hasher: RandomState::new() }
    }

    pub fn recent_prompts(&self, request: &Request) -> Vec<String> {
        let session = sessions::asker(&*self.server, request.id, &request.session);
        let conversation = session.and_then(|session| self.conversations.get(&identity(&session)));
        conversation.map(|conversation| conversation.prompts.clone().into()).unwrap_or_default()
    }

    pub fn hear(&mut self, notice: &ServerEvent, away: bool, phone: &Phone) {
        let mention = |text: String| self::mention(away, phone, text);
        match notice {
            ServerEvent::Classified { id, session, call, outcome, .. } => {
                self.note_agent_prompt(call);
                if let Some(outcome) = outcome {
                    self.note_outcome(*id, session, call, outcome).map(mention);
                }
            }
            ServerEvent::Closed { request, outcome } => {
                self.note_outcome(request.id, &request.session, &request.call, outcome).map(mention);
            }
            ServerEvent::Prompted { session, prompt } => {
                // An agent that another one started has its prompts from that agent.
                let nested = session.pid.is_some_and(|pid| process::lineage(pid).skip(1).any(agent::is_agent));
                let by_agent = nested || self.agent_prompts.contains(&self.hasher.hash_one(prompt.trim()));
                let conversation = self.conversation(session);
                conversation.stop = None;
                if !(by_agent || agent::default().is_own_prompt(prompt) || is_retry_prompt(prompt)) {
                    conversation.user_said(prompt);
                }
                phone.tell(News::MovedOn(identity(session)));
            }
            ServerEvent::TurnEnded { session, end } => self.turn_ended(session, end, away, phone),
            ServerEvent::SessionStarted(session) if session.has_agent => {
                mention(format!("{} started in {}.", session.name, self.server.paths().abbreviate(&session.cwd)));
            }
            ServerEvent::SessionEnded(session) => {
                self.conversations.remove(&identity(session));
                phone.tell(News::MovedOn(identity(session)));
                if session.has_agent {
                    let how = if session.state == SessionState::Error { " after an error" } else { "" };
                    mention(format!("{} ended{how}.", session.name));
                }
            }
            ServerEvent::Away(true) => self.report_unseen(phone),
            ServerEvent::Away(false) => {
                self.conversations.values_mut().for_each(|conversation| conversation.stop = None);
            }
            _ => {}
        }
    }

    pub fn next_retry(&self) -> Option<Instant> {
        self.conversations.values().filter_map(|conversation| conversation.stop.as_ref()?.retry_at).min()
    }

    /// A retry that a denial or the settings have ruled out during its wait is reported instead.
    pub fn retry_due(&mut self, phone: &Phone) {
        let (now, settings) = (Instant::now(), &self.server.config().stop);
        for (key, conversation) in &mut self.conversations {
            let may_retry = |stop: &Stop| conversation.retry_delay(stop.ending, settings).is_some();
            let wanted = retries(settings, phone) && conversation.stop.as_ref().is_some_and(may_retry);
            let Some(stop) = conversation.stop.take_if(|stop| stop.retry_at.is_some_and(|at| at <= now || !wanted))
            else {
                continue;
            };
            let Some(session) = sessions::find(&*self.server, key) else { continue };
            if wanted && self.server.send(&session.name, stop.retry_prompt(), SendAs::Prompt).is_ok() {
                conversation.retries += 1;
                let (number, most) = (conversation.retries, settings.max_retries);
                mention(true, phone, format!("{} {}: retry {number} of {most}.", session.name, stop.ending.headline()));
            } else {
                report(phone, session, stop);
            }
        }
    }

    fn turn_ended(&mut self, session: &SessionInfo, end: &TurnEnd, away: bool, phone: &Phone) {
        let config = self.server.config();
        let retries = retries(&config.stop, phone);
        if !retries && !phone.is_paired() {
            return;
        }
        let Some(ending) = Ending::of(end) else { return };
        let conversation = self.conversation(session);
        let last_message = match end {
            TurnEnd::Stopped { last_message, .. } | TurnEnd::Failed { last_message, .. } => last_message.clone(),
            TurnEnd::Interrupted | TurnEnd::TimedOut => {
                conversation.halt();
                String::new()
            }
        };
        let at = Instant::now();
        let delay = conversation.retry_delay(ending, &config.stop).filter(|_| away && retries);
        conversation.stop = Some(Stop { ending, last_message, at, retry_at: delay.map(|delay| at + delay) });
        if let Some(stop) = conversation.stop.take_if(|_| away && delay.is_none()) {
            report(phone, session.clone(), stop);
        }
    }

    /// Idleness shows late: a turn that ended since the last key did so with nobody there.
    fn report_unseen(&mut self, phone: &Phone) {
        if !phone.is_paired() {
            return;
        }
        let status = self.server.status();
        let went_idle = status.clients > 0 && status.presence == Presence::Auto;
        let unseen = |stop: &Stop| went_idle && Some(stop.at) > status.last_input && stop.ending != Ending::Interrupted;
        for (key, conversation) in &mut self.conversations {
            if let Some(stop) = conversation.stop.take_if(|stop| stop.retry_at.is_none()).filter(unseen)
                && let Some(session) = sessions::find(&*self.server, key)
            {
                report(phone, session, stop);
            }
        }
    }

    fn note_agent_prompt(&mut self, call: &Call) {
        if let Some(prompt) = call.field("prompt") {
            self.agent_prompts.truncate(MAX_AGENT_PROMPTS - 1);
            self.agent_prompts.push_front(self.hasher.hash_one(prompt.trim()));
        }
    }

    /// Returns what to tell the user, if the session keeps being denied.
    fn note_outcome(&mut self, id: RequestId, name: &str, call: &Call, outcome: &Outcome) -> Option<String> {
        if !matches!(outcome.decision, Decision::Denied | Decision::Timeout) {
            return None;
        }
        let conversation = self.conversation(&sessions::asker(&*self.server, id, name)?);
        conversation.halt();
        (outcome.responder != Responder::Telegram && conversation.count_denial()).then(|| {
            format!("{name} has been denied {REPEATED_DENIALS} times since your last prompt. Last: {}", call.summary())
        })
    }

    fn conversation(&mut self, session: &SessionInfo) -> &mut Conversation {
        if !self.conversations.contains_key(&identity(session)) {
            // `/clear` leaves a conversation behind without ending its session.
            let live = self.server.sessions();
            self.conversations.retain(|key, _| live.iter().any(|session| identity(session) == *key));
        }
        self.conversations.entry(identity(session)).or_default()
    }
}

fn retries(settings: &StopSettings, phone: &Phone) -> bool {
    settings.retry.unwrap_or(phone.is_paired())
}

fn mention(away: bool, phone: &Phone, text: String) {
    if away {
        phone.tell(News::Mention(text));
    }
}

fn report(phone: &Phone, session: SessionInfo, stop: Stop) {
    phone.tell(News::Stopped { session, ending: stop.ending, last_message: stop.last_message });
}
