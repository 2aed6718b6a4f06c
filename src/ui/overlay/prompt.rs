//! The forms inside the overlay: a reason, the patterns of similar calls, and a policy.

use terminput::Event;

use super::{Intent, Item};
use crate::call::{Answer, Responder, Scope, Suggestion};
use crate::ui::dialog::Progress;
use crate::ui::form::Form;

const SCOPES: [(&str, Scope); 3] =
    [("this session", Scope::Session), ("this project", Scope::Project), ("always", Scope::Always)];
const EVERYWHERE: &str = "everywhere";

#[derive(Clone, Copy, PartialEq)]
enum Topic {
    Reason { approve: bool },
    Similar,
    Policy,
}

pub struct Prompt {
    topic: Topic,
    pub form: Form,
}

impl Prompt {
    pub fn reason(approve: bool) -> Self {
        let label = if approve { "Approve because" } else { "Deny, and tell Claude" };
        Self { topic: Topic::Reason { approve }, form: Form::default().text(label, "") }
    }

    pub fn similar(suggestions: &[Suggestion], needs_reason: bool) -> Self {
        let form = suggestions.iter().fold(Form::default(), |form, offer| form.text(&offer.label, &offer.pattern));
        let form = form.choice("allow for", &SCOPES.map(|(label, _)| label));
        Self { topic: Topic::Similar, form: if needs_reason { form.text("reason", "") } else { form } }
    }

    pub fn policy() -> Self {
        let form = Form::default().text("Policy for the judge", "").choice("applies in", &["this project", EVERYWHERE]);
        Self { topic: Topic::Policy, form }
    }

    /// Gives the prompt back if it stays open. `item` is `None` once the request has left the queue.
    pub fn handle(mut self, event: &Event, item: Option<&Item>, needs_reason: bool) -> (Intent, Option<Self>) {
        let progress = self.form.handle(event);
        let item = match (progress, item) {
            (Progress::Cancelled, _) | (Progress::Submitted, None) => return (Intent::Nothing, None),
            (Progress::Open, _) | (_, None) => return (Intent::Nothing, Some(self)),
            (_, Some(item)) => item,
        };
        let (id, values, submitted) = (item.request.id, self.form.values(), progress == Progress::Submitted);
        if submitted && needs_reason && values.last().is_some_and(String::is_empty) {
            self.form.note = "A reason is required.".into();
            return (Intent::Nothing, Some(self));
        }
        let answer = |approve, reason: Option<&String>| Answer::new(approve, Responder::Overlay, reason.cloned());
        let intent = match self.topic {
            Topic::Similar => {
                let (patterns, rest) = values.split_at(item.preview.suggestions.len());
                let scope =
                    SCOPES.iter().find(|(label, _)| *label == rest[0]).map_or(Scope::Session, |(_, scope)| *scope);
                let patterns = edited(&item.preview.suggestions, patterns);
                match submitted {
                    true => Intent::AllowSimilar(id, patterns, scope, answer(true, rest.get(1))),
                    false => Intent::Count(id, patterns, scope),
                }
            }
            _ if !submitted => Intent::Nothing,
            Topic::Reason { approve } => Intent::Answer(id, answer(approve, values.first())),
            Topic::Policy => {
                Intent::SavePolicy { request: id, text: values[0].clone(), everywhere: values[1] == EVERYWHERE }
            }
        };
        (intent, (!submitted).then_some(self))
    }
}

/// The suggestions with their patterns as edited. One that was emptied is dropped.
pub fn edited(suggestions: &[Suggestion], patterns: &[String]) -> Vec<Suggestion> {
    let kept = suggestions.iter().zip(patterns).filter(|(_, pattern)| !pattern.is_empty());
    kept.map(|(offer, pattern)| Suggestion { pattern: pattern.clone(), ..offer.clone() }).collect()
}
