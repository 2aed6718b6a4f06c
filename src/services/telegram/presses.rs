//! What each button does. A press that fits no button now on offer does nothing.

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::api::Press;
use super::buttons::{Action, Key, Keyboard};
use super::cards::{Card, Subject};
use super::chat::Chat;
use super::questionnaire::Interview;
use super::render;
use super::rich::{Rich, prose};
use crate::call::{Answer, Request, RequestId, Responder, Scope};
use crate::protocol::SendAs;
use crate::services::api::ServerApi;
use crate::services::away::summarize;
use crate::services::common::ending::Ending;
use crate::services::common::sessions;

pub const GONE: &str = "That no longer waits, so nothing was done.";

impl Chat {
    pub(super) fn press(&mut self, press: &Press) -> Result<()> {
        let Some(message) = press.message.as_ref().filter(|it| self.pairing.admits(Some(&press.from), &it.chat)) else {
            return Ok(());
        };
        let pressed = self.board.pressed(&press.data);
        let result = pressed.map(|(key, action)| self.act(key, action));
        let toast = match &result {
            None => GONE.into(),
            Some(Ok(())) => String::new(),
            Some(Err(error)) => prose(&format!("Not done: {error:#}"), 190),
        };
        let alert = matches!(result, Some(Err(_)));
        _ = self
            .bot
            .call("answerCallbackQuery", &json!({ "callback_query_id": press.id, "text": toast, "show_alert": alert }));
        // A message that the board does not know: one sent twice over a broken connection, or left by a crash.
        let known = self.board.cards.iter().any(|card| card.message == Some(message.message_id));
        let decided = pressed.is_none_or(|(_, action)| matches!(action, Action::Approve | Action::Deny) && !alert);
        if !known && decided {
            let bare = Keyboard::default().markup(0);
            let edit = json!({ "chat_id": self.pairing.chat, "message_id": message.message_id, "reply_markup": bare });
            _ = self.bot.call("editMessageReplyMarkup", &edit);
        }
        Ok(())
    }

    fn act(&mut self, key: Key, action: Action) -> Result<()> {
        match (self.board.get(key).context(GONE)?.subject.clone(), action) {
            (Subject::Request(request, _), Action::Approve) => self.decide(request.id, true, None),
            (Subject::Request(request, _), Action::Deny) => self.decide(request.id, false, None),
            (Subject::Request(request, _), Action::Similar) => self.offer_grant(&request),
            (Subject::Request(request, _), Action::Details) => self.show_details(key, *request),
            (_, Action::Pick { option, .. }) => self.interview(key, |interview| interview.pick(option)),
            (_, Action::Done { .. }) => self.interview(key, |interview| interview.answer("")),
            (Subject::Offer(id, proposal), Action::Grant(scope)) => self.accept(key, id, proposal, scope),
            (Subject::Offer(id, proposal), Action::Save) => self.accept(key, id, proposal, Scope::Project),
            (Subject::Stop { session, ending }, Action::Continue) => {
                let retry = "Your last tool call timed out waiting for me. Try it again.";
                self.resume(key, &session, if ending == Ending::TimedOut { retry } else { "Continue." })
            }
            (_, action) => {
                let footer = if action == Action::LetStop { "Left stopped." } else { "Nothing was saved." };
                self.board.close(|card| card.key == key, footer, true);
                Ok(())
            }
        }
    }

    /// The queue takes only the first answer, and its `Closed` notice then updates the card.
    pub(super) fn decide(&mut self, id: RequestId, approve: bool, reason: Option<&str>) -> Result<()> {
        let needs_reason = reason.is_none() && self.server.config().permissions.require_reason;
        ensure!(!needs_reason, "every answer needs a reason: reply “yes: why” or “no: why”");
        self.server.answer(id, Answer::new(approve, Responder::Telegram, reason.map(str::to_owned)))
    }

    pub(super) fn interview(&mut self, key: Key, step: impl FnOnce(&mut Interview)) -> Result<()> {
        let card = self.board.get(key).context(GONE)?;
        let Subject::Request(request, Some(interview)) = &mut card.subject else { return Ok(()) };
        step(interview);
        let answered = interview.choices().map_or(Ok(()), |choices| {
            let reason = choices.values().cloned().collect::<Vec<_>>().join("; ");
            let answer = Answer { choices, ..Answer::new(true, Responder::Telegram, Some(reason)) };
            self.server.answer(request.id, answer).inspect_err(|_| interview.restart())
        });
        render::redraw(card, self.server.paths());
        answered
    }

    pub(super) fn resume(&mut self, key: Key, session: &str, prompt: &str) -> Result<()> {
        let session =
            sessions::find(&*self.server, session).filter(|it| it.has_agent).context("that session has ended")?;
        self.server.send(&session.name, prompt, SendAs::Prompt)?;
        self.board.close(|card| card.key == key, &format!("Sent: {prompt}"), true);
        Ok(())
    }

    fn show_details(&mut self, key: Key, request: Request) -> Result<()> {
        if std::mem::replace(&mut self.board.get(key).context(GONE)?.summarizing, true) {
            return Ok(());
        }
        let write = move |server: &dyn ServerApi| {
            let session = sessions::asker(server, request.id, &request.session);
            let summary = session.and_then(|session| session.transcript).map(|path| summarize(server, &path));
            let text = Rich::title(&format!("What {} has been doing", request.session));
            let text = text.line(summary.as_deref().unwrap_or("It has no transcript."), 2800);
            Ok(text.block(&render::findings(&request), 700))
        };
        self.aside(write, move |chat, text| {
            if let Some(card) = chat.board.get(key) {
                card.summarizing = false;
            }
            chat.board.add(Card::note(text?, Some(key)));
            Ok(())
        })
    }
}
