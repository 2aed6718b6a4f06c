//! The server's side of [`ServerApi`], for the judge, Telegram and HTTP. The command line's requests use it too.

use std::sync::Arc;

use anyhow::Result;
use tokio::sync::oneshot;

use super::admission::{Asker, admit};
use super::listener::Response;
use super::opening::Placement;
use super::shared::Shared;
use super::{Listener, answers, hooks, sending};
use crate::audit::Audit;
use crate::call::{Answer, Call, Origin, Request, RequestId, Scope, Suggestion};
use crate::config::{Config, Paths};
use crate::model::ModelState;
use crate::protocol::{HookReply, NewPane, Presence, ServerApi, ServerEvent, Service, SessionInfo, Status, Submitted};
use crate::rulebook::{Rulebook, on_large_stack};
use crate::text::Named;

pub struct LocalApi(pub Arc<Shared>);

impl ServerApi for LocalApi {
    fn paths(&self) -> &Paths {
        &self.0.paths
    }

    fn config(&self) -> Arc<Config> {
        self.0.config()
    }

    fn audit(&self) -> &Audit {
        &self.0.audit
    }

    fn rulebook(&self) -> &Rulebook {
        &self.0.rulebook
    }

    fn subscribe(&self, mut listener: Listener) {
        self.0.post(|server| {
            // `cube run` starts the server and asks at once, perhaps before the services have started.
            if server.pending().into_iter().all(|request| listener(&ServerEvent::Opened(request))) {
                server.listeners.push(listener);
            }
        });
    }

    fn status(&self) -> Status {
        let troubles = super::history::stored_troubles(&self.0);
        let status = self.0.ask(move |server| {
            troubles.into_iter().for_each(|(part, trouble)| server.set_trouble(part, trouble));
            server.check_presence();
            let model = server.model.status().state;
            let faults = server.troubles.iter().map(|(part, trouble)| (part.to_string(), trouble.clone()));
            let unavailable = matches!(model, ModelState::Unavailable(_)).then(|| ("model".into(), model.to_string()));
            Status {
                version: env!("CARGO_PKG_VERSION").into(),
                pid: std::process::id(),
                started_at: server.started_at,
                clients: server.clients.len(),
                sessions: server.sessions.len(),
                pending: server.queue.items.len(),
                presence: server.presence,
                away: server.away,
                last_input: Some(server.last_input),
                gate: server.gate_state().into(),
                model: model.to_string(),
                faults: faults.chain(unavailable).collect(),
                troubles: server.troubles.values().cloned().collect(),
            }
        });
        status.unwrap_or_default()
    }

    fn sessions(&self) -> Vec<SessionInfo> {
        let current = |server: &mut super::Server| {
            let all = server.describe_all().into_iter();
            all.map(|(id, info)| SessionInfo { cwd: server.folder_of(id).unwrap_or_default(), ..info }).collect()
        };
        self.0.ask(current).unwrap_or_default()
    }

    fn pending(&self) -> Vec<Request> {
        self.0.ask(|server| server.pending()).unwrap_or_default()
    }

    fn answer(&self, id: RequestId, answer: Answer) -> Result<()> {
        answers::answer(&self.0, id, answer)
    }

    fn suggestions(&self, id: RequestId) -> Result<Vec<Suggestion>> {
        self.0.ask(move |server| Ok(server.queue.get(id)?.0.suggestions.clone()))?
    }

    fn allow_similar(&self, id: RequestId, patterns: Vec<Suggestion>, scope: Scope, answer: Answer) -> Result<()> {
        on_large_stack(|| answers::allow_similar(&self.0, id, &patterns, scope, answer))
    }

    fn cancel(&self, id: RequestId, reason: &str) -> Result<()> {
        let reason = reason.to_owned();
        self.0.ask(move |server| server.queue.get(id).map(drop).map(|()| server.cancel(id, &reason)))??;
        self.0.commits.finish();
        Ok(())
    }

    fn set_judge_note(&self, id: RequestId, note: &str) {
        let note = Some(note.to_owned());
        self.0.post(move |server| server.amend(id, |request| request.judge_note = note));
    }

    fn submit(&self, call: Call, session: &str) -> Result<Submitted> {
        // Under a session's name, it would be judged by that session's prompts.
        let is_taken = self.0.directory.find(|known| known.name == session).is_some();
        let asker =
            Asker::program(&if is_taken { format!("{session} (API)") } else { session.into() }, Origin::Api, &call.cwd);
        on_large_stack(|| Ok(admit(&self.0, asker, Arc::new(call), None)?.0))
    }

    fn hook(&self, payload: &[u8]) -> oneshot::Receiver<HookReply> {
        let reply = match on_large_stack(|| hooks::serve(&self.0, &[], payload, None)) {
            Response::Later(reply) => return reply,
            Response::Now(reply) => reply,
        };
        let (sender, receiver) = oneshot::channel();
        _ = sender.send(reply);
        receiver
    }

    fn send(&self, session: &str, text: &str, as_prompt: bool) -> Result<()> {
        sending::send(&self.0, session, text, as_prompt)
    }

    fn open(&self, pane: NewPane) -> Result<String> {
        self.0.ask(move |server| {
            if !pane.environment.is_empty() && server.last_client == 0 {
                server.environment.clone_from(&pane.environment);
            }
            server.restore(&server.environment.clone());
            let id = server.open_pane(pane, Placement::Tab(None))?;
            Ok(server.sessions[&id].info.name.clone())
        })?
    }

    fn set_presence(&self, presence: Presence) {
        self.0.post(move |server| server.set_presence(presence));
    }

    fn set_reachable(&self, service: Service, reachable: bool) {
        _ = self.0.ask(move |server| {
            _ = if reachable { server.reachable.insert(service) } else { server.reachable.remove(&service) };
            server.check_presence();
            server.changed = true;
        });
    }

    fn report(&self, service: Service, trouble: Option<String>) {
        self.0.post(move |server| server.set_trouble(service.name(), trouble));
    }
}
