//! What each button does. A press that fits no button now on offer does nothing.

use anyhow::{Context, Result};
use serde_json::json;

use super::api::{Bot, Message, Press};
use super::buttons::{Action, CardKey, Keyboard};
use super::cards::{Card, Subject};
use super::chat::{Chat, NO_LONGER_WAITS};
use super::rich::{RichText, prose};
use super::{answers, offers, render};
use crate::call::{Request, Scope};
use crate::services::api::ServerHandles;
use crate::services::common::ending::Ending;
use crate::services::common::sessions;
use crate::services::judge::summaries::summarize;

const MAX_TOAST_UNITS: usize = 190;
const MAX_SUMMARY_UNITS: usize = 2800;
const MAX_FINDINGS_UNITS: usize = 700;

enum PressResult {
    /// The button is not on offer.
    Stale,
    Done(Action),
    Failed(anyhow::Error),
}

/// The caller has checked who pressed. `message` is the one that holds the button.
pub fn handle(chat: &mut Chat, bot: &Bot, press: &Press, message: &Message) {
    let result = match chat.cards.pressed(&press.data) {
        None => PressResult::Stale,
        Some((key, action)) => match act(chat, key, action) {
            Ok(()) => PressResult::Done(action),
            Err(error) => PressResult::Failed(error),
        },
    };
    acknowledge(bot, press, &result);

    // A message has no card if it was sent twice over a broken connection, or was left by a crash.
    let has_card = chat.cards.iter().any(|card| card.message == Some(message.message_id));
    let is_over = matches!(result, PressResult::Stale | PressResult::Done(Action::Approve | Action::Deny));
    if is_over && !has_card {
        remove_buttons(bot, message);
    }
}

fn acknowledge(bot: &Bot, press: &Press, result: &PressResult) {
    let toast = match result {
        PressResult::Stale => NO_LONGER_WAITS.into(),
        PressResult::Done(_) => String::new(),
        PressResult::Failed(error) => prose(&format!("Not done: {error:#}"), MAX_TOAST_UNITS),
    };
    let has_failed = matches!(result, PressResult::Failed(_));
    let parameters = json!({ "callback_query_id": press.id, "text": toast, "show_alert": has_failed });
    _ = bot.call("answerCallbackQuery", &parameters);
}

fn remove_buttons(bot: &Bot, message: &Message) {
    let no_buttons = Keyboard::default().markup(CardKey::default());
    let parameters =
        json!({ "chat_id": message.chat.id, "message_id": message.message_id, "reply_markup": no_buttons });
    _ = bot.call("editMessageReplyMarkup", &parameters);
}

fn act(chat: &mut Chat, key: CardKey, action: Action) -> Result<()> {
    let subject = chat.cards.get(key).context(NO_LONGER_WAITS)?.subject.clone();
    match (subject, action) {
        (Subject::Request(request, _), Action::Approve) => answers::approve(chat, request.id, None),
        (Subject::Request(request, _), Action::Deny) => answers::deny(chat, request.id, None),
        (Subject::Request(request, _), Action::Similar) => offers::offer_grant(chat, &request),
        (Subject::Request(request, _), Action::Details) => show_details(chat, key, *request),
        (_, Action::Pick { option, .. }) => {
            answers::advance_questionnaire(chat, key, |questionnaire| questionnaire.pick(option))
        }
        (_, Action::Done { .. }) => answers::advance_questionnaire(chat, key, |questionnaire| questionnaire.answer("")),
        (Subject::Offer(id, _), Action::Wider) => offers::offer_wider_grant(chat, id),
        (Subject::Offer(id, proposal), Action::Grant(scope)) => offers::accept(chat, key, id, proposal, scope),
        (Subject::Offer(id, proposal), Action::Save) => offers::accept(chat, key, id, proposal, Scope::Project),
        (Subject::Stop { session, ending }, Action::Continue) => {
            answers::resume(chat, key, &session, prompt_to_continue(ending))
        }
        (_, action) => {
            let footer = if action == Action::LetStop { "Left stopped." } else { "Nothing was saved." };
            chat.cards.close_answered(key, footer);
            Ok(())
        }
    }
}

fn prompt_to_continue(ending: Ending) -> &'static str {
    match ending {
        Ending::TimedOut => "Your last tool call timed out waiting for me. Try it again.",
        _ => "Continue.",
    }
}

fn show_details(chat: &mut Chat, key: CardKey, request: Request) -> Result<()> {
    let card = chat.cards.get(key).context(NO_LONGER_WAITS)?;
    if card.is_writing_details {
        return Ok(());
    }
    card.is_writing_details = true;
    let write_details = move |server: &ServerHandles| Ok(details(server, &request));
    chat.in_background(write_details, move |chat, text| {
        if let Some(card) = chat.cards.get(key) {
            card.is_writing_details = false;
        }
        chat.cards.add(Card::note(text?, Some(key)));
        Ok(())
    })
}

fn details(server: &ServerHandles, request: &Request) -> RichText {
    let session = sessions::requester(server, request.id, &request.session);
    let summary = match session.and_then(|session| session.transcript()) {
        Some(transcript) => summarize(&*server.api, &server.audit, &transcript),
        None if request.remote.is_some() => {
            server.api.remote_summary(request.id).unwrap_or_else(|error| format!("{error:#}"))
        }
        None => "It has no transcript.".into(),
    };
    RichText::title(&format!("What {} has been doing", request.session))
        .line(&summary, MAX_SUMMARY_UNITS)
        .block(&render::findings(request), MAX_FINDINGS_UNITS)
}
