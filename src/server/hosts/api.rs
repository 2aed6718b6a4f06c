//! The [`ServerApi`] for the services that work while the user is away, so that Telegram serves every host.
//!
//! The judge and the retries get it too, and leave alone whatever has a host.

use std::sync::Arc;

use anyhow::{Context, Result};
use futures_util::future::BoxFuture;

use super::routing::{self, Remote};
use crate::call::{Answer, Call, Preview, Request, RequestId, Scope, Suggestion, is_remote};
use crate::config::{Config, Paths};
use crate::protocol::{Command, HookReply, NewPane, Presence, RequestAsk, SendAs, Service, SessionInfo, Status};
use crate::remote::foreign;
use crate::server::api::LocalApi;
use crate::server::shared::Shared;
use crate::services::api::{Listener, ServerApi, Submitted};

pub struct EveryHostApi(pub LocalApi);

impl EveryHostApi {
    fn shared(&self) -> &Arc<Shared> {
        &self.0.0
    }

    fn remote_preview(&self, id: RequestId) -> Result<Preview> {
        let preview = self.shared().ask(move |server| server.requests.card(id).map(|card| card.preview.clone()))?;
        preview.context("that request no longer waits, or its host is unreachable")
    }
}

impl ServerApi for EveryHostApi {
    fn subscribe(&self, listener: Listener) {
        self.shared().post(|server| server.subscribe_to_every_host(listener));
    }

    fn sessions(&self) -> Vec<SessionInfo> {
        self.shared().ask(|server| server.every_session()).unwrap_or_default()
    }

    fn pending(&self) -> Vec<Request> {
        [self.0.pending(), self.shared().ask(|server| server.hosts.pending()).unwrap_or_default()].concat()
    }

    fn answer(&self, id: RequestId, answer: Answer) -> Result<()> {
        if !is_remote(id) {
            return self.0.answer(id, answer);
        }
        routing::ask_about(self.shared(), id, RequestAsk::Answer(answer))
    }

    fn suggestions(&self, id: RequestId) -> Result<Vec<Suggestion>> {
        if is_remote(id) { Ok(self.remote_preview(id)?.suggestions) } else { self.0.suggestions(id) }
    }

    fn wider_suggestions(&self, id: RequestId) -> Result<Vec<Suggestion>> {
        if is_remote(id) { Ok(self.remote_preview(id)?.wider_suggestions) } else { self.0.wider_suggestions(id) }
    }

    fn allow_similar(&self, id: RequestId, patterns: Vec<Suggestion>, scope: Scope, answer: Answer) -> Result<()> {
        if !is_remote(id) {
            return self.0.allow_similar(id, patterns, scope, answer);
        }
        routing::ask_about(self.shared(), id, RequestAsk::AllowSimilar { patterns, scope, answer })
    }

    fn remote_summary(&self, id: RequestId) -> Result<String> {
        routing::ask_about::<String>(self.shared(), id, RequestAsk::Summarize).map(|summary| foreign::message(&summary))
    }

    fn send(&self, session: &str, text: &str, send_as: SendAs) -> Result<()> {
        let Some(remote) = Remote::named(self.shared(), session) else { return self.0.send(session, text, send_as) };
        let (pane, text) = (session.to_owned(), text.to_owned());
        let command = match send_as {
            SendAs::Typed => Command::Send { pane, text },
            SendAs::Prompt => Command::Prompt { pane, text },
        };
        remote.carry_out(command).map(drop)
    }

    // The rest is about this host alone.

    fn paths(&self) -> &Paths {
        self.0.paths()
    }

    fn config(&self) -> Arc<Config> {
        self.0.config()
    }

    fn status(&self) -> Status {
        self.0.status()
    }

    fn cancel(&self, id: RequestId, reason: &str) -> Result<()> {
        self.0.cancel(id, reason)
    }

    fn set_judge_note(&self, id: RequestId, note: &str) {
        self.0.set_judge_note(id, note);
    }

    fn submit(&self, call: Call, session: &str) -> Result<Submitted> {
        self.0.submit(call, session)
    }

    fn hook(&self, payload: &[u8]) -> BoxFuture<'static, HookReply> {
        self.0.hook(payload)
    }

    fn open(&self, pane: NewPane) -> Result<String> {
        self.0.open(pane)
    }

    fn set_presence(&self, presence: Presence) {
        self.0.set_presence(presence);
    }

    fn set_reachable(&self, service: Service, reachable: bool) {
        self.0.set_reachable(service, reachable);
    }

    fn report(&self, service: Service, problem: Option<String>) {
        self.0.report(service, problem);
    }
}
