//! Follows each session's turns: retries errors while the user is away, and tells Telegram of every other stop.

use std::collections::{HashMap, VecDeque};
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::conversation::{Conversation, REPEATED_DENIALS, Stop, is_retry_prompt};
use crate::agent;
use crate::call::{Call, Decision, Outcome, Request, RequestId, Responder};
use crate::config::StopSettings;
use crate::platform::process;
use crate::protocol::{Presence, SendAs, ServerEvent, SessionInfo, SessionState, TurnEnd};
use crate::services::api::ServerHandles;
use crate::services::common::ending::Ending;
use crate::services::common::sessions::{self, identity};
use crate::services::telegram::{Notification, Telegram};

const MAX_AGENT_PROMPTS: usize = 1024;

/// What the judge and the retries know of the past. A restart hands it on.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Memory {
    /// By [`identity`].
    conversations: HashMap<String, Conversation>,
    /// Hashes of prompts that agents wrote in their calls. A scheduled one comes back looking like the user's.
    agent_prompts: VecDeque<String>,
}

pub struct Stops {
    server: ServerHandles,
    memory: Memory,
}

impl Stops {
    pub fn new(server: ServerHandles) -> Self {
        let memory = server.away_memory.lock().clone();
        Self { server, memory }
    }

    /// The server gets a copy, since it could not wait for a lock that is held while this asks it something.
    pub fn publish_memory(&self) {
        self.server.away_memory.lock().clone_from(&self.memory);
    }

    /// What the user last said to the session that made this request.
    pub fn recent_prompts(&self, request: &Request) -> Vec<String> {
        let Some(session) = sessions::requester(&self.server, request.id, &request.session) else { return Vec::new() };
        match self.memory.conversations.get(&identity(&session)) {
            Some(conversation) => conversation.prompts.clone().into(),
            None => Vec::new(),
        }
    }

    pub fn handle(&mut self, event: &ServerEvent, away: bool, telegram: &Telegram) {
        let mention_if_away = |text: String| {
            if away {
                telegram.notify(Notification::Mention(text));
            }
        };
        match event {
            ServerEvent::Classified { id, session, call, outcome, .. } => {
                self.note_agent_prompt(call);
                if let Some(outcome) = outcome
                    && let Some(warning) = self.note_outcome(*id, session, call, outcome)
                {
                    mention_if_away(warning);
                }
            }
            ServerEvent::Closed { request, outcome } => {
                if let Some(warning) = self.note_outcome(request.id, &request.session, &request.call, outcome) {
                    mention_if_away(warning);
                }
            }
            ServerEvent::Prompted { session, prompt } => {
                self.note_prompt(session, prompt);
                telegram.notify(Notification::MovedOn(identity(session)));
            }
            ServerEvent::TurnEnded { session, end } => self.turn_ended(session, end, away, telegram),
            ServerEvent::SessionStarted(session) if session.has_agent() => {
                let folder = self.server.api.paths().abbreviate(&session.cwd);
                mention_if_away(format!("{} started in {folder}.", session.name));
            }
            ServerEvent::SessionEnded(session) => {
                self.memory.conversations.remove(&identity(session));
                telegram.notify(Notification::MovedOn(identity(session)));
                if session.has_agent() {
                    let how = if session.state == SessionState::Error { " after an error" } else { "" };
                    mention_if_away(format!("{} ended{how}.", session.name));
                }
            }
            ServerEvent::Away(true) => self.report_unseen(telegram),
            ServerEvent::Away(false) => {
                for conversation in self.memory.conversations.values_mut() {
                    conversation.stop = None;
                }
            }
            _ => {}
        }
    }

    pub fn next_retry(&self) -> Option<Instant> {
        let stops = self.memory.conversations.values().filter_map(|conversation| conversation.stop.as_ref());
        stops.filter_map(|stop| stop.retry_at).min()
    }

    /// Sends the retries that are due. One that a denial or the settings ruled out during its wait is reported instead.
    pub fn retry_due(&mut self, telegram: &Telegram) {
        let now = Instant::now();
        let api = &*self.server.api;
        let config = api.config();
        let settings = &config.stop;
        for (key, conversation) in &mut self.memory.conversations {
            let Some(Stop { ending, retry_at: Some(retry_at), .. }) = conversation.stop else { continue };
            let may_retry = retries_are_on(settings, telegram) && conversation.retry_delay(ending, settings).is_some();
            if may_retry && now < retry_at {
                continue;
            }
            let Some(stop) = conversation.stop.take() else { continue };
            let Some(session) = sessions::find(api, key) else { continue };
            let was_retried = may_retry && api.send(&session.key, stop.retry_prompt(), SendAs::Prompt).is_ok();
            if !was_retried {
                report(telegram, session, stop);
                continue;
            }
            conversation.retries += 1;
            let progress = format!("retry {} of {}", conversation.retries, settings.max_retries);
            telegram.notify(Notification::Mention(format!("{} {}: {progress}.", session.name, ending.headline())));
        }
    }

    fn note_prompt(&mut self, session: &SessionInfo, prompt: &str) {
        let is_from_user = self.is_from_user(session, prompt);
        let conversation = self.conversation(session);
        conversation.stop = None;
        if is_from_user {
            conversation.user_said(prompt);
        }
    }

    fn is_from_user(&self, session: &SessionInfo, prompt: &str) -> bool {
        // An agent that another one started has its prompts from that agent.
        let is_nested = session.pid.is_some_and(|pid| process::lineage(pid).skip(1).any(agent::is_agent));
        let was_in_a_call = self.memory.agent_prompts.contains(&hash_of(prompt));
        let is_from_agent =
            is_nested || was_in_a_call || agent::of(session.agent.unwrap_or_default()).is_own_prompt(prompt);
        !is_from_agent && !is_retry_prompt(prompt)
    }

    fn turn_ended(&mut self, session: &SessionInfo, end: &TurnEnd, away: bool, telegram: &Telegram) {
        let config = self.server.api.config();
        let retries_are_on = retries_are_on(&config.stop, telegram);
        if !retries_are_on && !telegram.is_paired() {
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
        let now = Instant::now();
        // Only its own host knows whether a session has been denied something, which rules a retry out.
        let may_retry = away && retries_are_on && session.host.is_none();
        let delay = if may_retry { conversation.retry_delay(ending, &config.stop) } else { None };
        let stop = Stop { ending, last_message, at: now, retry_at: delay.map(|delay| now + delay) };
        if away && delay.is_none() {
            conversation.stop = None;
            report(telegram, session.clone(), stop);
        } else {
            conversation.stop = Some(stop);
        }
    }

    /// cube learns only after a while that the user has left, so nobody saw a turn that ended since their last key.
    fn report_unseen(&mut self, telegram: &Telegram) {
        if !telegram.is_paired() {
            return;
        }
        let status = self.server.api.status();
        let went_idle = status.clients > 0 && status.presence == Presence::Auto;
        for (key, conversation) in &mut self.memory.conversations {
            let Some(stop) = conversation.stop.take_if(|stop| stop.retry_at.is_none()) else { continue };
            let ended_after_last_key = status.last_input.is_none_or(|last_input| stop.at > last_input);
            let is_unseen = went_idle && ended_after_last_key && stop.ending != Ending::Interrupted;
            if is_unseen && let Some(session) = sessions::find(&*self.server.api, key) {
                report(telegram, session, stop);
            }
        }
    }

    fn note_agent_prompt(&mut self, call: &Call) {
        let Some(prompt) = call.field("prompt") else { return };
        self.memory.agent_prompts.truncate(MAX_AGENT_PROMPTS - 1);
        self.memory.agent_prompts.push_front(hash_of(prompt));
    }

    /// Returns what to tell the user, if the session keeps being denied.
    fn note_outcome(&mut self, id: RequestId, name: &str, call: &Call, outcome: &Outcome) -> Option<String> {
        if !matches!(outcome.decision, Decision::Denied | Decision::Timeout) {
            return None;
        }
        let session = sessions::requester(&self.server, id, name)?;
        let conversation = self.conversation(&session);
        conversation.halt();
        if outcome.responder == Responder::Telegram {
            return None;
        }
        let seems_stuck = conversation.count_denial();
        if !seems_stuck {
            return None;
        }
        let last_call = call.summary();
        Some(format!("{name} has been denied {REPEATED_DENIALS} times since your last prompt. Last: {last_call}"))
    }

    fn conversation(&mut self, session: &SessionInfo) -> &mut Conversation {
        let key = identity(session);
        if !self.memory.conversations.contains_key(&key) {
            self.forget_ended_conversations();
        }
        self.memory.conversations.entry(key).or_default()
    }

    /// `/clear` leaves a conversation behind without ending its session.
    fn forget_ended_conversations(&mut self) {
        let live: Vec<_> = self.server.api.sessions().iter().map(identity).collect();
        self.memory.conversations.retain(|key, _| live.contains(key));
    }
}

fn hash_of(prompt: &str) -> String {
    blake3::hash(prompt.trim().as_bytes()).to_string()
}

fn retries_are_on(settings: &StopSettings, telegram: &Telegram) -> bool {
    settings.retry.unwrap_or(telegram.is_paired())
}

fn report(telegram: &Telegram, session: SessionInfo, stop: Stop) {
    telegram.notify(Notification::Stopped { session, ending: stop.ending, last_message: stop.last_message });
}
