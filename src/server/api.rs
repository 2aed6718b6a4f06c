//! The server's side of [`ServerApi`], for the judge, Telegram and HTTP. The command line's requests use it too.

use std::path::PathBuf;
use std::sync::{Arc, mpsc};

use anyhow::{Context, Result, ensure};
use futures_util::future::BoxFuture;

use super::history::stored_problems;
use super::panes;
use super::shared::Shared;
use super::socket::admission::{self, Progress, Via};
use super::socket::hooks;
use crate::broker::{Broker, Requester};
use crate::call::{Action, Answer, Call, Origin, Request, RequestId, Responder, Scope, Suggestion, Transcript};
use crate::config::{Config, Paths};
use crate::project::Project;
use crate::protocol::{HookReply, Message, NewPane, Presence, SendAs, Service, SessionInfo, Status};
use crate::rulebook::on_large_stack;
use crate::services::api::{Listener, ServerApi, Submitted};
use crate::services::judge::{policies, summaries};

pub struct LocalApi(pub Arc<Shared>);

impl LocalApi {
    /// How many past calls these patterns would have covered, as grants for this request's caller.
    pub fn count_covered(&self, id: RequestId, patterns: &[Suggestion], scope: Scope) -> Result<usize> {
        self.0.rulebook.covered_in_history(patterns, scope, &self.requester_of(id)?.caller, &self.0.config())
    }

    /// Returns whether the judge, which reads it, is on.
    pub fn save_policy(&self, id: RequestId, text: &str, everywhere: bool) -> Result<bool> {
        let project = self.requester_of(id)?.caller.project.root;
        policies::add(&self.0.paths, text, (!everywhere).then_some(&project).map(PathBuf::as_path))?;
        Ok(self.0.config().judge.enabled)
    }

    /// What led to a request, from the transcript of whoever made it.
    pub fn summarize(&self, id: RequestId) -> Result<String> {
        let requester = self.requester_of(id)?;
        let of_session =
            requester.pane.and_then(|pane| self.0.read_broker(|broker| broker.describe(pane))?.transcript());
        let transcript = match requester.subagent {
            Some(subagent) => of_session.zip(subagent.transcript).map(|(main, file)| Transcript { file, ..main }),
            None => of_session,
        };
        Ok(match transcript {
            Some(transcript) => summaries::summarize(self, &self.0.audit, &transcript),
            None => "There is no transcript.".into(),
        })
    }

    pub fn requester_of(&self, id: RequestId) -> Result<Requester> {
        self.0.read_broker(|broker| Ok(broker.queue().get(id)?.requester.clone()))
    }

    /// Approves every waiting request that the grants now cover.
    fn approve_granted(&self) {
        let shared = &self.0;
        let held_by_cube: Vec<_> = shared.read_broker(|broker| {
            let held = broker.queue().iter().filter(|queued| !queued.request.dialog);
            held.map(|queued| (queued.request.clone(), queued.requester.caller.clone())).collect()
        });
        for (request, caller) in held_by_cube {
            let verdict = shared.rulebook.decide(&request.call, &caller, &shared.config());
            if verdict.action == Action::Allow && verdict.responder == Responder::Grant {
                shared.update_broker(|broker, now| broker.approve_by_grant(request.id, &verdict, now));
            }
        }
    }
}

impl ServerApi for LocalApi {
    fn paths(&self) -> &Paths {
        &self.0.paths
    }

    fn config(&self) -> Arc<Config> {
        self.0.config()
    }

    fn subscribe(&self, listener: Listener) {
        self.0.post(|server| server.subscribe_service(listener));
    }

    fn status(&self) -> Status {
        for problem in stored_problems(&self.0) {
            self.0.report(problem);
        }
        self.0.ask(|server| server.status()).unwrap_or_default()
    }

    fn sessions(&self) -> Vec<SessionInfo> {
        self.0.ask(|server| server.panes.list_sessions()).unwrap_or_default()
    }

    fn pending(&self) -> Vec<Request> {
        // Through the loop, where a request that was just submitted is still on its way to the queue.
        self.0.ask(|server| server.shared.update_broker(Broker::pending)).unwrap_or_default()
    }

    fn answer(&self, id: RequestId, answer: Answer) -> Result<()> {
        let (sender, receipt) = mpsc::channel();
        self.0.post(move |server| server.requests.answer(id, answer, move |done| _ = sender.send(done)));
        receipt.recv().context("the server is ending")?
    }

    fn suggestions(&self, id: RequestId) -> Result<Vec<Suggestion>> {
        self.0.read_broker(|broker| Ok(broker.queue().get(id)?.preview.suggestions.clone()))
    }

    fn wider_suggestions(&self, id: RequestId) -> Result<Vec<Suggestion>> {
        self.0.read_broker(|broker| Ok(broker.queue().get(id)?.preview.wider_suggestions.clone()))
    }

    fn allow_similar(&self, id: RequestId, patterns: Vec<Suggestion>, scope: Scope, answer: Answer) -> Result<()> {
        ensure!(!patterns.is_empty(), "there is no pattern to allow");
        ensure!(answer.responder.is_person(), "only a person can make a grant");
        let caller = self
            .0
            .read_broker(|broker| broker.check_answer(id, &answer).map(|queued| queued.requester.caller.clone()))?;
        self.0.rulebook.grant(&patterns, scope, &caller)?;
        let approved = self.answer(id, answer);
        on_large_stack(|| self.approve_granted());
        approved
    }

    fn cancel(&self, id: RequestId, reason: &str) -> Result<()> {
        let reason = reason.to_owned();
        let cancel = move |broker: &mut Broker, now| -> Result<()> {
            broker.queue().get(id)?;
            broker.cancel(id, &reason, now);
            Ok(())
        };
        self.0.ask(|server| {
            let cancelled = server.shared.update_broker(cancel);
            server.route();
            cancelled
        })??;
        self.0.commits.finish();
        Ok(())
    }

    fn set_judge_note(&self, id: RequestId, note: &str) {
        self.0.update_broker(|broker, _| broker.amend(id, |request| request.judge_note = Some(note.to_owned())));
    }

    fn submit(&self, call: Call, session: &str) -> Result<Submitted> {
        // Under a session's name, it would be judged by that session's prompts.
        let is_taken = self.0.read_broker(|broker| broker.directory().is_name_taken(session));
        let name = if is_taken { format!("{session} (API)") } else { session.to_owned() };
        let requester = Requester::program(&name, Origin::Api, Project::of(&call.cwd));
        let admitted = on_large_stack(|| admission::admit(&self.0, requester, Arc::new(call), Via::Api))?;
        let released = match admitted.progress {
            Progress::Released(released) => Some(released),
            Progress::Waiting(..) => None,
        };
        Ok(Submitted { id: admitted.id, verdict: admitted.verdict, released, deadline: admitted.deadline })
    }

    fn hook(&self, payload: &[u8]) -> BoxFuture<'static, HookReply> {
        let response = on_large_stack(|| hooks::serve(&self.0, &[], payload, None));
        Box::pin(response.into_reply())
    }

    fn send(&self, session: &str, text: &str, send_as: SendAs) -> Result<()> {
        panes::send(&self.0, session, Message { text: text.to_owned(), send_as })
    }

    fn open(&self, pane: NewPane) -> Result<String> {
        self.0.ask(|server| server.open_pane(pane))?
    }

    fn set_presence(&self, presence: Presence) {
        self.0.update_broker(|broker, now| broker.set_presence(presence, now));
    }

    fn set_reachable(&self, service: Service, reachable: bool) {
        self.0.update_broker(|broker, _| broker.set_reachable(service, reachable));
    }

    fn report(&self, service: Service, problem: Option<String>) {
        self.0.report((service.into(), problem));
    }
}
