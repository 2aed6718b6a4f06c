//! Passes the user's answers on to the server, whether they were pressed or typed.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};

use super::buttons::CardKey;
use super::cards::Subject;
use super::chat::{Chat, NO_LONGER_WAITS};
use super::questionnaire::Questionnaire;
use super::render;
use crate::call::{Answer, RequestId, Responder};
use crate::protocol::{SendAs, SessionInfo};
use crate::services::api::ServerApi;
use crate::services::common::sessions;

pub fn approval(reason: Option<&str>) -> Answer {
    Answer::new(true, Responder::Telegram, reason.map(str::to_owned))
}

/// The card is not changed here. The queue takes only the first answer, and its `Closed` event then updates the card.
pub fn approve(chat: &Chat, id: RequestId, reason: Option<&str>) -> Result<()> {
    check_reason(&*chat.server.api, reason)?;
    chat.server.api.answer(id, approval(reason))
}

/// As with [`approve`], the card is updated later.
pub fn deny(chat: &Chat, id: RequestId, reason: Option<&str>) -> Result<()> {
    check_reason(&*chat.server.api, reason)?;
    let denial = Answer::new(false, Responder::Telegram, reason.map(str::to_owned));
    chat.server.api.answer(id, denial)
}

fn check_reason(api: &dyn ServerApi, reason: Option<&str>) -> Result<()> {
    let lacks_reason = reason.is_none() && api.config().permissions.require_reason;
    ensure!(!lacks_reason, "every answer needs a reason: reply “yes: why” or “no: why”");
    Ok(())
}

/// Takes one step through a card's questions, and answers the request once every question has an answer.
pub fn advance_questionnaire(chat: &mut Chat, key: CardKey, step: impl FnOnce(&mut Questionnaire)) -> Result<()> {
    let card = chat.cards.get(key).context(NO_LONGER_WAITS)?;
    let Subject::Request(request, Some(questionnaire)) = &mut card.subject else { return Ok(()) };
    step(questionnaire);
    let result = match questionnaire.choices() {
        Some(choices) => chat.server.api.answer(request.id, answer_with(choices)),
        None => Ok(()),
    };
    if result.is_err() {
        questionnaire.restart();
    }
    render::redraw(card, chat.server.api.paths());
    result
}

fn answer_with(choices: BTreeMap<String, String>) -> Answer {
    let reason = choices.values().cloned().collect::<Vec<_>>().join("; ");
    Answer { choices, ..approval(Some(&reason)) }
}

/// Prompts the stopped session with this identity, and closes its card.
pub fn resume(chat: &mut Chat, key: CardKey, identity: &str, prompt: &str) -> Result<()> {
    let session = sessions::find(&*chat.server.api, identity);
    let session = session.filter(|session| session.has_agent()).context("that session has ended")?;
    chat.server.api.send(&session.key, prompt, SendAs::Prompt)?;
    chat.cards.close_answered(key, &format!("Sent: {prompt}"));
    Ok(())
}

/// Sends a prompt only to a session that runs an agent, because a shell would run the text.
pub fn send_prompt(api: &dyn ServerApi, name: &str, text: &str) -> Result<()> {
    let session =
        sessions::named(api, name).with_context(|| format!("no session is called {name}; /status lists them"))?;
    prompt(api, &session, text)
}

pub fn prompt(api: &dyn ServerApi, session: &SessionInfo, text: &str) -> Result<()> {
    ensure!(session.has_agent(), "{} runs no agent", session.name);
    api.send(&session.key, text, SendAs::Prompt)
}
