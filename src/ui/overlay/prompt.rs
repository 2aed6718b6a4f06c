//! The forms inside the overlay: a reason, the patterns of similar calls, a policy, and a reply.

use terminput::Event;

use super::{OverlayAction, Reasons, WaitingRequest};
use crate::call::{Answer, Responder, Scope, Suggestion};
use crate::protocol::PaneId;
use crate::ui::dialog::Progress;
use crate::ui::form::Form;

/// The first is chosen at the start. The choice goes round, so the shortest spans lie just to its left.
const SCOPES: [(&str, Scope); 5] = [
    ("this session", Scope::Session),
    ("this project", Scope::Project),
    ("always", Scope::Always),
    ("this turn", Scope::Turn),
    ("an hour", Scope::Hour),
];
const EVERYWHERE: &str = "everywhere";

#[derive(Clone, Copy, PartialEq)]
pub enum Choice {
    Approve,
    Deny,
}

impl Choice {
    pub fn answer(self, reason: Option<String>) -> Answer {
        Answer::new(self == Self::Approve, Responder::Overlay, reason)
    }
}

enum Topic {
    Reason(Choice),
    /// The patterns as they were offered.
    Similar(Vec<Suggestion>),
    Policy,
    Reply(PaneId),
}

/// What an event did to the form, and what the server is to do about it.
pub enum Handled {
    StaysOpen(OverlayAction),
    Closes(OverlayAction),
}

pub struct Prompt {
    topic: Topic,
    pub form: Form,
}

impl Prompt {
    pub fn reason(choice: Choice) -> Self {
        let label = match choice {
            Choice::Approve => "Approve because",
            Choice::Deny => "Deny, and tell the agent",
        };
        Self { topic: Topic::Reason(choice), form: Form::default().text(label, "") }
    }

    pub fn similar(suggestions: &[Suggestion], reasons: Reasons) -> Self {
        let mut form = Form::default();
        for suggestion in suggestions {
            form = form.text(&suggestion.label, &suggestion.pattern);
        }
        form = form.choice("allow for", &SCOPES.map(|(label, _)| label));
        if reasons == Reasons::Required {
            form = form.text("reason", "");
        }
        Self { topic: Topic::Similar(suggestions.to_vec()), form }
    }

    pub fn policy() -> Self {
        let form = Form::default().text("Policy for the judge", "").choice("applies in", &["this project", EVERYWHERE]);
        Self { topic: Topic::Policy, form }
    }

    pub fn reply(pane: PaneId) -> Self {
        Self { topic: Topic::Reply(pane), form: Form::default().text("Reply", "") }
    }

    /// `waiting` is `None` for a reply, and once the request has left the queue.
    pub fn handle(&mut self, event: &Event, waiting: Option<&WaitingRequest>, reasons: Reasons) -> Handled {
        match (self.form.handle(event), waiting) {
            (Progress::Submitted, _) if let Topic::Reply(pane) = self.topic => match self.form.values().remove(0) {
                text if text.is_empty() => Handled::StaysOpen(OverlayAction::Nothing),
                text => Handled::Closes(OverlayAction::Reply(pane, text)),
            },
            (Progress::Cancelled, _) | (Progress::Submitted, None) => Handled::Closes(OverlayAction::Nothing),
            (Progress::Open, _) | (Progress::Changed, None) => Handled::StaysOpen(OverlayAction::Nothing),
            (Progress::Changed, Some(waiting)) => Handled::StaysOpen(self.after_change(waiting)),
            (Progress::Submitted, Some(waiting)) => self.submit(waiting, reasons),
        }
    }

    fn after_change(&self, waiting: &WaitingRequest) -> OverlayAction {
        let Topic::Similar(offered) = &self.topic else { return OverlayAction::Nothing };
        let similar = SimilarCalls::read(&self.form.values(), offered);
        OverlayAction::CountCovered(waiting.request.id, similar.patterns, similar.scope)
    }

    fn submit(&mut self, waiting: &WaitingRequest, reasons: Reasons) -> Handled {
        let id = waiting.request.id;
        let values = self.form.values();
        // In each form that takes a reason, the reason is the last field.
        if reasons == Reasons::Required && values.last().is_some_and(String::is_empty) {
            self.form.note = "A reason is required.".into();
            return Handled::StaysOpen(OverlayAction::Nothing);
        }
        let action = match &self.topic {
            Topic::Reason(choice) => OverlayAction::Answer(id, choice.answer(values.first().cloned())),
            Topic::Similar(offered) => {
                let similar = SimilarCalls::read(&values, offered);
                let answer = Choice::Approve.answer(similar.reason);
                OverlayAction::AllowSimilar(id, similar.patterns, similar.scope, answer)
            }
            Topic::Reply(_) => OverlayAction::Nothing,
            Topic::Policy => {
                OverlayAction::SavePolicy { request: id, text: values[0].clone(), everywhere: values[1] == EVERYWHERE }
            }
        };
        Handled::Closes(action)
    }
}

/// The values of the form that [`Prompt::similar`] makes.
struct SimilarCalls {
    patterns: Vec<Suggestion>,
    scope: Scope,
    reason: Option<String>,
}

impl SimilarCalls {
    fn read(values: &[String], suggestions: &[Suggestion]) -> Self {
        let (patterns, rest) = values.split_at(suggestions.len());
        let chosen_scope = SCOPES.iter().find(|(label, _)| *label == rest[0]);
        Self {
            patterns: edited(suggestions, patterns),
            scope: chosen_scope.map_or(Scope::Session, |(_, scope)| *scope),
            reason: rest.get(1).cloned(),
        }
    }
}

/// The suggestions with their patterns as edited. One that was emptied is dropped.
pub fn edited(suggestions: &[Suggestion], patterns: &[String]) -> Vec<Suggestion> {
    let kept = suggestions.iter().zip(patterns).filter(|(_, pattern)| !pattern.is_empty());
    kept.map(|(suggestion, pattern)| Suggestion { pattern: pattern.clone(), ..suggestion.clone() }).collect()
}
