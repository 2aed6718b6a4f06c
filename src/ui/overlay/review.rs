//! The overlay's state while it has the keyboard: the item being read, and any form that is open about it.

use std::sync::Arc;

use terminput::Event;

use super::chooser::{Chooser, OwnAnswers, Step};
use super::content::Detail;
use super::inbox::{Inbox, Item, ItemId, News, Notice};
use super::prompt::{Choice, Handled, Prompt};
use super::{OverlayAction, Reasons, WaitingRequest};
use crate::call::{Answer, RequestId, Scope, Suggestion};
use crate::ui::pager::Pager;

/// A form, which takes every key until it closes.
pub enum Open {
    Prompt(Prompt),
    Chooser(Chooser),
}

impl Open {
    pub fn prompt(&mut self) -> Option<&mut Prompt> {
        if let Self::Prompt(prompt) = self { Some(prompt) } else { None }
    }
}

pub struct Review {
    /// What was waiting on entry. For anything later, the user must enter the overlay again.
    batch: Vec<ItemId>,
    pub current: ItemId,
    pub detail: Detail,
    /// The text of `current`, which is made when it is first drawn.
    pub text: Option<Pager>,
    pub form: Option<Open>,
    /// `current` as it was last drawn, if it is a notice. A form goes on being about that, whatever has become of it.
    pub notice: Option<Arc<Notice>>,
}

impl Review {
    pub fn new(batch: Vec<ItemId>, current: ItemId) -> Self {
        Self { batch, current, detail: Detail::Brief, text: None, form: None, notice: None }
    }

    /// Moves on from an item that has gone, to the next of the batch. Returns false if there is none.
    pub fn follow(&mut self, inbox: Inbox) -> bool {
        // An open form stays, so that the rest of what is being typed is not taken for keys.
        if self.form.is_some() || inbox.find(self.current).is_some() {
            return true;
        }
        let position = self.batch.iter().position(|id| *id == self.current).unwrap_or(0);
        let (earlier, later) = self.batch.split_at(position);
        let Some(&next) = later.iter().chain(earlier).find(|id| inbox.find(**id).is_some()) else { return false };
        self.turn_to(next);
        true
    }

    /// Says whether that is the item that it is on.
    pub fn replace(&mut self, old: ItemId, new: ItemId) -> bool {
        for id in self.batch.iter_mut().filter(|id| **id == old) {
            *id = new;
        }
        let is_current = self.current == old;
        // A form is about the request as it was, so its answer must go there, and fail.
        if is_current && self.form.is_none() {
            self.turn_to(new);
        }
        is_current
    }

    /// Takes up a notice as it is now. Returns whether it has changed since it was drawn.
    pub fn follow_notice(&mut self, inbox: Inbox) -> bool {
        let Some(Item::Notice(latest)) = inbox.find(self.current).filter(|_| self.form.is_none()) else { return false };
        let has_changed = self.notice.replace(latest.clone()).is_some_and(|drawn| !Arc::ptr_eq(&drawn, latest));
        if has_changed {
            self.text = None;
        }
        has_changed
    }

    fn turn_to(&mut self, id: ItemId) {
        self.current = id;
        self.text = None;
        self.notice = None;
    }

    /// Turns to the item so many places further on, going round at either end.
    pub fn advance(&mut self, inbox: Inbox, places: isize) {
        let Some(here) = inbox.position(self.current) else { return };
        let items: Vec<_> = inbox.items().collect();
        let there = items[(here as isize + places).rem_euclid(items.len() as isize) as usize];
        // A run of keys for finished turns must not go on to a request.
        if there.is_blocking() != items[here].is_blocking() {
            self.batch =
                items.iter().filter(|item| item.is_blocking() == there.is_blocking()).map(|item| item.id()).collect();
        }
        self.turn_to(there.id());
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
        if needs_background { OverlayAction::Summarize(waiting.request.id) } else { OverlayAction::Nothing }
    }

    pub fn open(&mut self, prompt: Prompt) -> OverlayAction {
        self.form = Some(Open::Prompt(prompt));
        OverlayAction::Nothing
    }

    /// Opens the form that allows similar calls, if a grant could cover this one.
    pub fn offer_similar(&mut self, id: RequestId, suggestions: &[Suggestion], reasons: Reasons) -> OverlayAction {
        if suggestions.is_empty() {
            return OverlayAction::Say("No grant can cover this call, so it needs an answer each time.");
        }
        self.open(Prompt::similar(suggestions, reasons));
        OverlayAction::CountCovered(id, suggestions.to_vec(), Scope::Session)
    }

    pub fn offer_choices(&mut self, item: Item) -> OverlayAction {
        let questions = item.questions();
        if questions.is_empty() {
            return OverlayAction::Say("This can only be answered in its pane.");
        }
        let own_answers = if matches!(item, Item::Request(_)) { OwnAnswers::Taken } else { OwnAnswers::NotTaken };
        self.form = Some(Open::Chooser(Chooser::new(questions, own_answers)));
        OverlayAction::Nothing
    }

    /// Gives the event to the open form.
    pub fn handle_in_form(&mut self, event: &Event, inbox: Inbox, reasons: Reasons) -> OverlayAction {
        let waiting = match inbox.find(self.current) {
            Some(Item::Request(waiting)) => Some(waiting),
            _ => None,
        };
        let handled = match &mut self.form {
            None => return OverlayAction::Nothing,
            Some(Open::Prompt(prompt)) => prompt.handle(event, waiting, reasons),
            Some(Open::Chooser(chooser)) => match chooser.handle(event) {
                Step::Open => Handled::StaysOpen(OverlayAction::Nothing),
                Step::Cancelled => Handled::Closes(OverlayAction::Nothing),
                Step::Answered => Handled::Closes(answer_of(chooser, waiting, self.notice.as_deref())),
                Step::Stray => Handled::StaysOpen(OverlayAction::InputIgnored),
            },
        };
        match handled {
            Handled::StaysOpen(action) => action,
            Handled::Closes(action) => {
                self.form = None;
                action
            }
        }
    }
}

fn answer_of(chooser: &Chooser, waiting: Option<&WaitingRequest>, notice: Option<&Notice>) -> OverlayAction {
    match (waiting, notice, chooser.chosen_option()) {
        (Some(waiting), ..) => OverlayAction::Answer(
            waiting.request.id,
            Answer { choices: chooser.choices(), ..Choice::Approve.answer(None) },
        ),
        (_, Some(Notice { pane, news: News::Dialog(dialog), .. }), Some(option)) => {
            OverlayAction::ChooseInDialog { pane: *pane, dialog: dialog.clone(), option }
        }
        _ => OverlayAction::Nothing,
    }
}
