//! Approving a request and saving a grant, rule or policy with it: first shown, then confirmed by a button.

use anyhow::{Context, Result, ensure};

use super::answers::approval;
use super::buttons::{Action, CardKey, Keyboard};
use super::cards::{Card, ClosedBy, Proposal, Subject};
use super::chat::{Chat, NO_LONGER_WAITS};
use super::rich::{RichText, outgoing, units};
use crate::call::{self, Request, RequestId, Scope, Suggestion};
use crate::services::api::{ServerApi, ServerHandles};
use crate::services::judge::policies;

const MAX_OFFER_UNITS: usize = 2500;
const MAX_REPLAY_UNITS: usize = 300;

struct DraftedRule {
    yaml: String,
    text: RichText,
}

pub fn offer_grant(chat: &mut Chat, request: &Request) -> Result<()> {
    let patterns = patterns(&*chat.server.api, request.id)?;
    let has_wider = !chat.server.api.wider_suggestions(request.id)?.is_empty();
    let wider_button = has_wider.then(|| (format!("Allow {} instead", request.wider_subject()), Action::Wider));
    offer_patterns(chat, request.id, patterns, wider_button)
}

pub fn offer_wider_grant(chat: &mut Chat, id: RequestId) -> Result<()> {
    let patterns = chat.server.api.wider_suggestions(id)?;
    offer_patterns(chat, id, patterns, None)
}

fn offer_patterns(
    chat: &mut Chat,
    id: RequestId,
    patterns: Vec<Suggestion>,
    other: Option<(String, Action)>,
) -> Result<()> {
    let describe = |suggestion: &Suggestion| format!("{}: {}", suggestion.label, suggestion.pattern);
    let lines: Vec<_> = patterns.iter().map(describe).collect();
    let text = offer_text("Approve, and allow from now on", &lines.join("\n"))?;
    let mut keyboard = Keyboard::default()
        .row(&[("This turn", Action::Grant(Scope::Turn)), ("An hour", Action::Grant(Scope::Hour))])
        .row(&[
            ("This session", Action::Grant(Scope::Session)),
            ("This project", Action::Grant(Scope::Project)),
            ("Always", Action::Grant(Scope::Always)),
        ]);
    if let Some((label, action)) = other {
        keyboard = keyboard.row(&[(&label, action)]);
    }
    show_offer(chat, id, Proposal::Grant(patterns), text, keyboard);
    Ok(())
}

pub fn offer_rule(chat: &Chat, request: Request) -> Result<()> {
    check_is_local(&request)?;
    let id = request.id;
    let draft = move |server: &ServerHandles| draft_rule(server, &request);
    chat.in_background(draft, move |chat, drafted| {
        let DraftedRule { yaml, text } = drafted?;
        show_offer(
            chat,
            id,
            Proposal::Rule { yaml },
            text,
            Keyboard::default().row(&[("Approve and add it", Action::Save)]),
        );
        Ok(())
    })
}

/// This is slow, as it replays past calls against the new rule.
fn draft_rule(server: &ServerHandles, request: &Request) -> Result<DraftedRule> {
    let patterns = patterns(&*server.api, request.id)?;
    let yaml = server.rulebook.project_rule_yaml(&patterns, call::Action::Allow, Some(&request.project))?;
    let replay = server.rulebook.replay(&yaml, &server.api.config())?;
    let text = offer_text("Approve, and add this rule?", &yaml)?.line(&replay.summary(), MAX_REPLAY_UNITS);
    Ok(DraftedRule { yaml, text })
}

pub fn offer_policy(chat: &mut Chat, request: &Request, sentence: &str) -> Result<()> {
    check_is_local(request)?;
    let sentence = policies::sentence(sentence).context("say it as “policy: a sentence”")?;
    let text = offer_text("Approve, and save this policy for", &sentence)?;
    let buttons = [("This project", Action::Grant(Scope::Project)), ("Everywhere", Action::Grant(Scope::Always))];
    show_offer(chat, request.id, Proposal::Policy { sentence }, text, Keyboard::default().row(&buttons));
    Ok(())
}

/// A rule or a policy is saved on this machine, where no other host's words may end up.
fn check_is_local(request: &Request) -> Result<()> {
    ensure!(request.remote.is_none(), "for another host, use “Allow similar”, which saves a grant there");
    Ok(())
}

/// Replaces any other offer for the same request.
fn show_offer(chat: &mut Chat, id: RequestId, proposal: Proposal, text: RichText, keyboard: Keyboard) {
    let is_repeat = chat.cards.iter().any(|card| card.is_offer_for(id) && card.text.text == text.text);
    let request_still_waits = chat.cards.iter().any(|card| card.is_request(id));
    if is_repeat || !request_still_waits {
        return;
    }
    chat.cards.close(|card| card.is_offer_for(id), "Nothing was saved.", ClosedBy::ThisChat);
    let keyboard = keyboard.row(&[("Cancel", Action::Cancel)]);
    chat.cards.add(Card::new(Subject::Offer(id, proposal), text, keyboard));
}

/// Approves first, so that nothing is saved for a request that someone else has just denied.
pub fn accept(chat: &mut Chat, key: CardKey, id: RequestId, proposal: Proposal, scope: Scope) -> Result<()> {
    let api = &chat.server.api;
    let request = api.pending().into_iter().find(|request| request.id == id).context(NO_LONGER_WAITS)?;
    let saved = match proposal {
        Proposal::Grant(patterns) => {
            api.allow_similar(id, patterns, scope, approval(Some("similar calls are allowed too")))?;
            Ok(())
        }
        Proposal::Rule { yaml } => {
            api.answer(id, approval(Some("made a rule")))?;
            chat.server.rulebook.append_rule(&yaml)
        }
        Proposal::Policy { sentence } => {
            api.answer(id, approval(Some("made a policy")))?;
            let project = if scope == Scope::Project { Some(request.project.as_path()) } else { None };
            policies::add(api.paths(), &sentence, project)
        }
    };
    let footer = match saved {
        Ok(()) => format!("✓ Saved ({scope})."),
        Err(error) => format!("The call was approved, but this was not saved: {error:#}"),
    };
    chat.cards.close_answered(key, &footer);
    Ok(())
}

fn patterns(api: &dyn ServerApi, id: RequestId) -> Result<Vec<Suggestion>> {
    let patterns = api.suggestions(id)?;
    ensure!(!patterns.is_empty(), "no pattern can cover this call, so it needs an answer each time");
    Ok(patterns)
}

/// Fails if what would be saved cannot be shown whole.
fn offer_text(title: &str, to_save: &str) -> Result<RichText> {
    ensure!(units(&outgoing(to_save)) <= MAX_OFFER_UNITS, "that is too long to confirm here");
    Ok(RichText::title(title).block(to_save, MAX_OFFER_UNITS))
}
