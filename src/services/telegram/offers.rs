//! Approving a request and saving a grant, rule or policy with it: first shown, then confirmed by a button.

use anyhow::{Context, Result, ensure};

use super::buttons::{Action, Key, Keyboard};
use super::cards::{Card, Proposal, Subject};
use super::chat::Chat;
use super::presses::GONE;
use super::rich::{Rich, outgoing, units};
use crate::call::{Answer, Request, RequestId, Responder, Scope, Suggestion};
use crate::services::api::ServerApi;
use crate::services::judge::policies;

const MAX_OFFER_UNITS: usize = 2500;

impl Chat {
    pub(super) fn offer_grant(&mut self, request: &Request) -> Result<()> {
        let patterns = patterns(&*self.server, request.id)?;
        let lines: Vec<_> = patterns.iter().map(|it| format!("{}: {}", it.label, it.pattern)).collect();
        let text = offer_text("Approve, and allow from now on", &lines.join("\n"))?;
        let scopes = [("This session", Scope::Session), ("This project", Scope::Project), ("Always", Scope::Always)];
        let buttons = scopes.map(|(label, scope)| (label, Action::Grant(scope)));
        self.offer(request.id, Proposal::Grant(patterns), text, &buttons);
        Ok(())
    }

    pub(super) fn offer_rule(&mut self, request: Request) -> Result<()> {
        let id = request.id;
        let draft = move |server: &dyn ServerApi| {
            let yaml = server.rulebook().project_rule_yaml(
                &patterns(server, id)?,
                crate::call::Action::Allow,
                Some(&request.project),
            )?;
            let replay = server.rulebook().replay(&yaml, &server.config())?;
            Ok((offer_text("Approve, and add this rule?", &yaml)?.line(&replay.summary(), 300), yaml))
        };
        self.aside(draft, move |chat, draft| {
            let (text, yaml) = draft?;
            chat.offer(id, Proposal::Rule { yaml }, text, &[("Approve and add it", Action::Save)]);
            Ok(())
        })
    }

    pub(super) fn offer_policy(&mut self, request: &Request, sentence: &str) -> Result<()> {
        let sentence = policies::sentence(sentence).context("say it as “policy: a sentence”")?;
        let text = offer_text("Approve, and save this policy for", &sentence)?;
        let buttons = [("This project", Action::Grant(Scope::Project)), ("Everywhere", Action::Grant(Scope::Always))];
        self.offer(request.id, Proposal::Policy { sentence }, text, &buttons);
        Ok(())
    }

    fn offer(&mut self, id: RequestId, proposal: Proposal, text: Rich, buttons: &[(&str, Action)]) {
        let repeated = self.board.cards.iter().any(|card| card.offers(id) && card.text.text == text.text);
        if !repeated && self.board.cards.iter().any(|card| card.asks(id)) {
            self.board.close(|card| card.offers(id), "Nothing was saved.", true);
            let keyboard = Keyboard::default().row(buttons).row(&[("Cancel", Action::Cancel)]);
            self.board.add(Card::new(Subject::Offer(id, proposal), text, keyboard));
        }
    }

    /// Approves first, so that nothing is saved for a request that someone else has just denied.
    pub(super) fn accept(&mut self, key: Key, id: RequestId, proposal: Proposal, scope: Scope) -> Result<()> {
        let request = self.server.pending().into_iter().find(|request| request.id == id).context(GONE)?;
        let answer = |reason: &str| Answer::new(true, Responder::Telegram, Some(reason.into()));
        let saved = match proposal {
            Proposal::Grant(patterns) => {
                self.server.allow_similar(id, patterns, scope, answer("similar calls are allowed too"))?;
                Ok(())
            }
            Proposal::Rule { yaml } => {
                self.server.answer(id, answer("made a rule"))?;
                self.server.rulebook().append_rule(&yaml)
            }
            Proposal::Policy { sentence } => {
                self.server.answer(id, answer("made a policy"))?;
                policies::add(self.server.paths(), &sentence, (scope == Scope::Project).then_some(&request.project))
            }
        };
        let footer = match saved {
            Ok(()) => format!("✓ Saved ({scope})."),
            Err(error) => format!("The call was approved, but this was not saved: {error:#}"),
        };
        self.board.close(|card| card.key == key, &footer, true);
        Ok(())
    }
}

fn patterns(server: &dyn ServerApi, id: RequestId) -> Result<Vec<Suggestion>> {
    let patterns = server.suggestions(id)?;
    ensure!(!patterns.is_empty(), "no pattern can cover this call, so it needs an answer each time");
    Ok(patterns)
}

fn offer_text(title: &str, what: &str) -> Result<Rich> {
    ensure!(units(&outgoing(what)) <= MAX_OFFER_UNITS, "that is too long to confirm here");
    Ok(Rich::title(title).block(what, MAX_OFFER_UNITS))
}
