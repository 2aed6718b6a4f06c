//! The overlay: which request it shows, whether it has the keyboard, and what a key or a click then means.
//!
//! While a pane has the keyboard, the overlay is a small card. Once the user enters it, it is a larger sheet. It keeps
//! two promises: typing into a pane never answers a request, and a request cannot be answered before it has been on
//! screen.

mod buttons;
mod card;
mod content;
mod prompt;
mod review;
mod screen_time;
mod sheet;
#[cfg(test)]
mod tests;
mod waiting;

use std::time::{Duration, Instant};

use jiff::Timestamp;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use terminput::Event;

use self::buttons::ClickTarget;
pub use self::prompt::edited;
use self::prompt::{Choice, Prompt};
use self::review::Review;
use self::screen_time::ScreenTime;
pub use self::waiting::WaitingRequest;
use self::waiting::find;
use super::actions::OverlayCommand;
use super::dialog::click;
use super::keys::{Key, Keymap};
use super::panel::{ROWS_PER_NOTCH, wheel};
use super::theme::Theme;
use crate::call::{Answer, RequestId, Scope, Suggestion};
use crate::config::Paths;

/// How long a request must have been on screen before it can be answered.
const SETTLING_TIME: Duration = Duration::from_millis(300);
/// How much longer that takes if the request replaced one that the user may have been about to answer.
const EXTRA_TIME_AFTER_A_SWAP: Duration = Duration::from_millis(1500);

/// In fewer columns than this, too little of a call shows for it to be answered.
const FEWEST_COLUMNS: u16 = 16;

/// What the server is to do about an event that the overlay took.
#[derive(Debug, PartialEq)]
pub enum OverlayAction {
    Nothing,
    Answer(RequestId, Answer),
    /// Say how many past calls these patterns would have covered.
    CountCovered(RequestId, Vec<Suggestion>, Scope),
    AllowSimilar(RequestId, Vec<Suggestion>, Scope, Answer),
    SavePolicy {
        request: RequestId,
        text: String,
        everywhere: bool,
    },
    SwitchWalls(RequestId),
    Summarize(RequestId),
    GoToPane(RequestId),
    Say(&'static str),
    /// Say that the input went nowhere, and how to go on.
    InputIgnored,
}

/// Whether the user must type a reason with each answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reasons {
    Optional,
    Required,
}

/// What the overlay needs to know to draw a frame.
pub struct DrawContext<'a> {
    pub theme: &'a Theme,
    pub keymap: &'a Keymap,
    pub paths: &'a Paths,
    pub clock: Timestamp,
    pub now: Instant,
    /// The screen row being typed on, which the card keeps clear of.
    pub input_row: u16,
    /// The session that has the keyboard, whose request the card shows before older ones.
    pub focus: Option<&'a str>,
}

/// Where the card or the sheet was drawn.
#[derive(Default)]
struct Drawn {
    area: Rect,
    buttons: Vec<ClickTarget>,
}

#[derive(Default)]
pub struct Overlay {
    /// This is set for as long as the overlay has the keyboard.
    review: Option<Review>,
    /// The request on screen.
    shown: Option<RequestId>,
    screen_time: ScreenTime,
    /// The session that had the keyboard at the last frame.
    focus: Option<String>,
    drawn: Drawn,
}

impl Overlay {
    pub fn has_keyboard(&self) -> bool {
        self.review.is_some()
    }

    /// Where it was last drawn.
    pub fn area(&self) -> Rect {
        self.drawn.area
    }

    /// Takes the keyboard, at the request that the card shows. Returns false if nothing waits.
    pub fn enter(&mut self, queue: &[WaitingRequest]) -> bool {
        let batch: Vec<_> = queue.iter().map(|waiting| waiting.request.id).collect();
        let on_card = self.shown.filter(|id| batch.contains(id));
        let oldest = batch.first().copied();
        self.review = on_card.or(oldest).map(|current| Review::new(batch, current));
        self.has_keyboard()
    }

    /// The request must reach the screen and settle again before it can be answered.
    pub fn unsettle(&mut self) {
        self.screen_time.restart(SETTLING_TIME);
    }

    /// Whether the terminal must be asked to confirm the frame that was just made.
    pub fn take_query(&mut self, now: Instant) -> bool {
        self.screen_time.take_query(now)
    }

    pub fn terminal_replied(&mut self, now: Instant) {
        self.screen_time.replied(now);
    }

    pub fn unanswered_queries(&self) -> u64 {
        self.screen_time.unanswered_queries()
    }

    pub fn expect_replies(&mut self, count: u64) {
        self.screen_time.expect_replies(count);
    }

    /// When it needs another frame, even if nothing else changes.
    pub fn next_frame(&self, now: Instant) -> Option<Instant> {
        self.screen_time.next_frame(now)
    }

    fn is_answerable(&self, id: RequestId, now: Instant) -> bool {
        self.shown == Some(id) && self.screen_time.is_settled(now)
    }

    fn review_of(&mut self, id: RequestId) -> Option<&mut Review> {
        self.review.as_mut().filter(|review| review.current == id)
    }

    /// Shows what came of a form's values, if that form is still open.
    pub fn note(&mut self, id: RequestId, note: String) {
        let Some(review) = self.review_of(id) else { return };
        if let Some(prompt) = &mut review.prompt {
            prompt.form.note = note;
        }
    }

    /// Makes the request's text again, as it has gained its background.
    pub fn refresh(&mut self, id: RequestId) {
        if let Some(review) = self.review_of(id) {
            review.text = None;
        }
    }

    /// Moves on from a request that has left the queue, and gives the keyboard back after the last one.
    fn follow_queue(&mut self, queue: &[WaitingRequest]) {
        let Some(review) = &mut self.review else { return };
        review.batch.retain(|&id| find(queue, id).is_some());
        // An open form stays, so that the rest of what is being typed is not taken for keys.
        if review.prompt.is_some() || find(queue, review.current).is_some() {
            return;
        }
        match review.next_in_batch() {
            Some(next) => review.turn_to(next),
            None => self.review = None,
        }
    }

    pub fn render(&mut self, within: Rect, buffer: &mut Buffer, queue: &[WaitingRequest], context: &DrawContext) {
        self.follow_queue(queue);
        let waiting = self.request_to_show(queue, context.focus);
        self.set_shown(waiting.map(|waiting| waiting.request.id), queue, context.focus);
        let screen_time = &mut self.screen_time;
        self.drawn = match (waiting, &mut self.review) {
            (Some(waiting), Some(review)) => {
                sheet::render(within, buffer, waiting, queue, review, screen_time, context)
            }
            (Some(waiting), None) => card::render(within, buffer, waiting, queue.len(), screen_time, context),
            (None, Some(_)) => sheet::render_gone(within, buffer, context.theme),
            (None, None) => Drawn::default(),
        };
    }

    fn request_to_show<'a>(&self, queue: &'a [WaitingRequest], focus: Option<&str>) -> Option<&'a WaitingRequest> {
        if let Some(review) = &self.review {
            return find(queue, review.current);
        }
        let of_focused_session = queue.iter().find(|waiting| Some(waiting.request.session.as_str()) == focus);
        of_focused_session.or(queue.first())
    }

    /// Records which request this frame shows. If that has changed, its time on screen starts from nothing.
    fn set_shown(&mut self, id: Option<RequestId>, queue: &[WaitingRequest], focus: Option<&str>) {
        let focus_has_moved = self.focus.as_deref() != focus;
        self.focus = focus.map(String::from);
        let previous = std::mem::replace(&mut self.shown, id);
        if previous == id {
            return;
        }
        let changed_by_itself = !focus_has_moved && !self.has_keyboard();
        let previous_still_waits = previous.is_some_and(|previous| find(queue, previous).is_some());
        if changed_by_itself && previous_still_waits {
            self.screen_time.restart(SETTLING_TIME + EXTRA_TIME_AFTER_A_SWAP);
        } else {
            self.screen_time.restart(SETTLING_TIME);
        }
    }

    /// Takes the card off the screen, so that a click where it was answers nothing.
    pub fn hide(&mut self) {
        self.shown = None;
        self.drawn.area = Rect::default();
        self.screen_time.forget();
    }

    /// Returns `None` if the event is not the overlay's.
    pub fn handle(
        &mut self,
        event: &Event,
        keymap: &Keymap,
        queue: &[WaitingRequest],
        reasons: Reasons,
        now: Instant,
    ) -> Option<OverlayAction> {
        self.follow_queue(queue);
        if let Some(review) = &mut self.review
            && review.prompt.is_some()
        {
            return Some(review.handle_in_prompt(event, queue, reasons));
        }
        match event {
            Event::Paste(_) => {
                // What follows a paste at once may be the rest of one that forged its own end.
                self.unsettle();
                self.ignore_input()
            }
            Event::Mouse(mouse) if self.drawn.area.contains(Position::new(mouse.column, mouse.row)) => {
                match self.command_of_mouse(event, queue, now) {
                    Some(command) => Some(self.run(command, queue, reasons, now)),
                    None => Some(OverlayAction::Nothing),
                }
            }
            Event::Mouse(_) if click(event).is_some() => {
                self.review = None;
                None
            }
            Event::Key(_) => self.handle_key(event, keymap, queue, reasons, now),
            _ => None,
        }
    }

    fn handle_key(
        &mut self,
        event: &Event,
        keymap: &Keymap,
        queue: &[WaitingRequest],
        reasons: Reasons,
        now: Instant,
    ) -> Option<OverlayAction> {
        let review = self.review.as_mut()?;
        let key = Key::of(event)?;
        let command = match keymap.overlay_commands.action(key) {
            Some(command) if review.may_be_typing && leads_to_answer(command) => {
                return Some(OverlayAction::InputIgnored);
            }
            Some(command) => command,
            None if key == keymap.enter_overlay => {
                review.may_be_typing = false;
                return Some(OverlayAction::Nothing);
            }
            None if keymap.prefixes.contains(&key) => {
                self.review = None;
                return None;
            }
            None if Key::cancels(event) => OverlayCommand::Leave,
            None => return self.ignore_input(),
        };
        Some(self.run(command, queue, reasons, now))
    }

    /// Keeps input that means nothing here from the pane, which may not even be the one that asks.
    fn ignore_input(&mut self) -> Option<OverlayAction> {
        let review = self.review.as_mut()?;
        review.may_be_typing = true;
        Some(OverlayAction::InputIgnored)
    }

    /// A click on one of the card's buttons also takes the keyboard.
    fn command_of_mouse(&mut self, event: &Event, queue: &[WaitingRequest], now: Instant) -> Option<OverlayCommand> {
        let Some(position) = click(event) else {
            let notches = wheel(event)?;
            return Some(OverlayCommand::Scroll(notches * ROWS_PER_NOTCH));
        };
        let button = self.drawn.buttons.iter().find(|button| button.area.contains(position))?;
        if !self.has_keyboard() {
            let id = find(queue, self.shown?)?.request.id;
            // A click meant for the pane, on a card that has only just appeared, must not take the keyboard.
            if !self.is_answerable(id, now) {
                return None;
            }
            self.review = Some(Review::new(vec![id], id));
        }
        button.command
    }

    fn run(
        &mut self,
        command: OverlayCommand,
        queue: &[WaitingRequest],
        reasons: Reasons,
        now: Instant,
    ) -> OverlayAction {
        use OverlayCommand::{AllowSimilar, AllowWider, Approve, ApproveWithReason, Deny, DenyWithReason};

        let is_answerable = self.review.as_ref().is_some_and(|review| self.is_answerable(review.current, now));
        let Some(review) = &mut self.review else { return OverlayAction::Nothing };
        let id = review.current;
        let Some(waiting) = find(queue, id) else { return OverlayAction::Nothing };
        match command {
            OverlayCommand::Leave => self.review = None,
            OverlayCommand::Scroll(rows) => review.scroll(rows as isize),
            OverlayCommand::Next => review.advance(queue, 1),
            OverlayCommand::Previous => review.advance(queue, queue.len() - 1),
            OverlayCommand::Details => return review.toggle_details(waiting),
            OverlayCommand::Policy => review.prompt = Some(Prompt::policy()),
            OverlayCommand::GoToPane => {
                self.review = None;
                return OverlayAction::GoToPane(id);
            }
            // If this went to the pane by itself, the next `a` of a run of them would be typed into the question.
            Approve | ApproveWithReason | AllowSimilar | AllowWider if waiting.request.is_question() => {
                return OverlayAction::Say("This is a question, whose options are chosen in its pane.");
            }
            // Every command below this arm answers the request, or opens a form that does.
            _ if !is_answerable => {}
            Approve if reasons == Reasons::Optional => return OverlayAction::Answer(id, Choice::Approve.answer(None)),
            Deny if reasons == Reasons::Optional => return OverlayAction::Answer(id, Choice::Deny.answer(None)),
            AllowSimilar => return review.offer_similar(&waiting.preview.suggestions, reasons),
            AllowWider if waiting.preview.wider_suggestions.is_empty() => {
                return OverlayAction::Say("This call has no host or MCP server that a grant could cover.");
            }
            AllowWider => return review.offer_similar(&waiting.preview.wider_suggestions, reasons),
            OverlayCommand::SwitchWalls => {
                // The other side must be seen before it can be approved.
                self.unsettle();
                return OverlayAction::SwitchWalls(id);
            }
            Approve | ApproveWithReason => review.prompt = Some(Prompt::reason(Choice::Approve)),
            Deny | DenyWithReason => review.prompt = Some(Prompt::reason(Choice::Deny)),
        }
        OverlayAction::Nothing
    }
}

/// Whether it answers or changes a request, or leads to a form or to a pane's own dialog that would take the text typed after it.
fn leads_to_answer(command: OverlayCommand) -> bool {
    use OverlayCommand::{Details, Leave, Next, Previous, Scroll};
    !matches!(command, Details | Leave | Next | Previous | Scroll(_))
}
