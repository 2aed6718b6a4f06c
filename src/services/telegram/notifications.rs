//! Adds, changes and closes cards as requests and sessions come and go.

use anyhow::Result;

use super::buttons::{Action, Keyboard};
use super::cards::{Card, ClosedBy, Subject};
use super::chat::Chat;
use super::rich::RichText;
use super::{Notification, render};
use crate::call::{Outcome, Request, RequestId, Responder};
use crate::protocol::SessionInfo;
use crate::services::api::ServerHandles;
use crate::services::common::ending::Ending;
use crate::services::common::sessions::{self, identity};
use crate::services::judge::summaries::{plain_stop, summarize_stop};
use crate::text::count;

const MAX_MENTION_UNITS: usize = 400;
const MAX_SUMMARY_UNITS: usize = 3400;

pub fn show(chat: &mut Chat, notification: Notification) -> Result<()> {
    match notification {
        Notification::Waiting(request) => show_request(chat, request),
        Notification::Changed(request) => update_request(chat, request),
        Notification::Closed(id, outcome) => close_request(chat, id, &outcome),
        Notification::Stopped { session, ending, last_message } => show_stop(chat, session, ending, last_message)?,
        Notification::MovedOn(session) => close_stops(chat, &session),
        Notification::Mention(text) => mention(chat, &text),
    }
    Ok(())
}

fn show_request(chat: &mut Chat, request: Request) {
    let is_shown = chat.cards.iter().any(|card| card.is_request(request.id));
    if !is_shown {
        chat.cards.add(render::request_card(request, chat.server.api.paths()));
    }
}

fn update_request(chat: &mut Chat, request: Request) {
    let Some(card) = chat.cards.of_request(request.id) else { return };
    if let Subject::Request(known, _) = &mut card.subject {
        **known = request;
        render::redraw(card, chat.server.api.paths());
    }
}

fn close_request(chat: &mut Chat, id: RequestId, outcome: &Outcome) {
    let closed_by = if outcome.responder == Responder::Telegram { ClosedBy::ThisChat } else { ClosedBy::Elsewhere };
    chat.cards.close(|card| card.is_request(id), &render::outcome(outcome), closed_by);
    chat.cards.close(|card| card.is_offer_for(id), "Nothing was saved: the request no longer waits.", closed_by);
}

/// The card is added with no text, and so is not sent until its summary has been written.
fn show_stop(chat: &mut Chat, session: SessionInfo, ending: Ending, last_message: String) -> Result<()> {
    close_stops(chat, &identity(&session));
    let keyboard = Keyboard::default().row(&[("Continue", Action::Continue), ("Let stop", Action::LetStop)]);
    let subject = Subject::Stop { session: identity(&session), ending };
    let key = chat.cards.add(Card::new(subject, RichText::default(), keyboard));
    let title = format!("{} {}", session.name, ending.headline());

    let write_summary = move |server: &ServerHandles| {
        if session.host.is_some() {
            return Ok((plain_stop(&last_message), 0));
        }
        let summary = summarize_stop(&*server.api, &server.audit, session.transcript().as_ref(), &last_message);
        let changed = session.conversation.and_then(|id| server.audit.changed_in_last_turn(&id).ok());
        Ok((summary, changed.unwrap_or_default()))
    };
    chat.in_background(write_summary, move |chat, summary| {
        if let Some(card) = chat.cards.get(key) {
            let (summary, changed) = summary.unwrap_or_else(|error| (error.to_string(), 0));
            let title = if changed == 0 { title } else { format!("{title} · {} changed", count(changed, "file")) };
            card.text = RichText::title(&title).line(&summary, MAX_SUMMARY_UNITS);
            card.footer = "Or reply with what to do next.".into();
        }
        Ok(())
    })
}

/// Closes the stop of the session with this identity, and those of conversations that are gone, as after `/clear`.
fn close_stops(chat: &mut Chat, moved_on: &str) {
    let api = &*chat.server.api;
    let is_stale = |card: &Card| match &card.subject {
        Subject::Stop { session, .. } => session == moved_on || sessions::find(api, session).is_none(),
        _ => false,
    };
    chat.cards.close(is_stale, "It has moved on.", ClosedBy::Elsewhere);
}

fn mention(chat: &mut Chat, text: &str) {
    if !chat.server.api.config().telegram.notices {
        return;
    }
    let mut card = Card::note(RichText::default().line(text, MAX_MENTION_UNITS), None);
    card.silent = true;
    chat.cards.add(card);
}
