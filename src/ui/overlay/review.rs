//! The overlay's state while it has the keyboard: the request being read, and any form that is open about it.

use terminput::Event;

use super::content::Detail;
use super::prompt::{Handled, Prompt};
use super::waiting::{WaitingRequest, find};
use super::{OverlayAction, Reasons};
use crate::call::{RequestId, Scope, Suggestion};
use crate::ui::pager::Pager;

pub struct Review {
    /// The requests that were waiting on entry. For later ones, the user must enter the overlay again.
    pub batch: Vec<RequestId>,
    pub current: RequestId,
    pub detail: Detail,
    /// The text of `current`, which is made when it is first drawn.
    pub text: Option<Pager>,
    pub prompt: Option<Prompt>,
    /// A key that means nothing here was typed, so the next ones may be text that is meant for a pane.
    pub may_be_typing: bool,
}

impl Review {
    pub fn new(batch: Vec<RequestId>, current: RequestId) -> Self {
        Self { batch, current, detail: Detail::Brief, text: None, prompt: None, may_be_typing: false }
    }

    /// The first request of the batch after the current one, or else the first of all.
    pub fn next_in_batch(&self) -> Option<RequestId> {
        let later = self.batch.iter().find(|&&id| id > self.current);
        later.or(self.batch.first()).copied()
    }

    pub fn turn_to(&mut self, id: RequestId) {
        self.current = id;
        self.text = None;
    }

    /// Turns to the request so many places further on in the queue, going round at its end.
    pub fn advance(&mut self, queue: &[WaitingRequest], places: usize) {
        let Some(here) = queue.iter().position(|waiting| waiting.request.id == self.current) else { return };
        let there = (here + places) % queue.len();
        self.turn_to(queue[there].request.id);
    }

    pub fn scroll(&mut self, rows: isize) {
        if let Some(text) = &mut self.text {
            text.scroll(rows);
        }
    }

    pub fn toggle_details(&mut self, waiting: &WaitingRequest) -> OverlayAction {
        self.detail = match self.detail {
            Detail::Brief => Detail::Full,
            Detail::Full => Detail::Brief,
        };
        self.text = None;
        let needs_background = self.detail == Detail::Full && waiting.background.is_none();
        if needs_background { OverlayAction::Summarize(self.current) } else { OverlayAction::Nothing }
    }

    /// Opens the form that allows similar calls, if a grant could cover this one.
    pub fn offer_similar(&mut self, suggestions: &[Suggestion], reasons: Reasons) -> OverlayAction {
        if suggestions.is_empty() {
            return OverlayAction::Say("No grant can cover this call, so it needs an answer each time.");
        }
        self.prompt = Some(Prompt::similar(suggestions, reasons));
        OverlayAction::CountCovered(self.current, suggestions.to_vec(), Scope::Session)
    }

    /// Gives the event to the open form.
    pub fn handle_in_prompt(&mut self, event: &Event, queue: &[WaitingRequest], reasons: Reasons) -> OverlayAction {
        let Some(prompt) = &mut self.prompt else { return OverlayAction::Nothing };
        match prompt.handle(event, find(queue, self.current), reasons) {
            Handled::StaysOpen(action) => action,
            Handled::Closes(action) => {
                self.prompt = None;
                action
            }
        }
    }
}
