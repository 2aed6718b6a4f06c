//! The overlay: which item of the inbox it shows, whether it has the keyboard, and what a key or a click then means.
//!
//! While a pane has the keyboard, the overlay is a small card. Once the user enters it, it is a larger sheet. It keeps
//! two promises: typing into a pane never answers a request, and a request cannot be answered before it has been on
//! screen.

mod buttons;
mod card;
mod chooser;
mod content;
mod inbox;
mod list;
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
use terminput::{Event, KeyCode};

use self::buttons::ClickTarget;
pub use self::inbox::{Inbox, News, Notice};
use self::inbox::{Item, ItemId};
pub use self::prompt::edited;
use self::prompt::{Choice, Prompt};
use self::review::{Open, Review};
use self::screen_time::ScreenTime;
pub use self::waiting::WaitingRequest;
use super::actions::OverlayCommand;
use super::dialog::click;
use super::keys::{Key, Keymap};
use super::panel::{ROWS_PER_NOTCH, wheel};
use super::theme::Theme;
use crate::call::{Answer, MODE_AFTER_PLAN, PermissionMode, RequestId, Scope, Suggestion};
use crate::config::Paths;
use crate::protocol::{PaneId, ShownDialog};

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
    GoToRequester(RequestId),
    GoToPane(PaneId),
    /// Choose this option, provided that the pane still shows this very dialog.
    ChooseInDialog {
        pane: PaneId,
        dialog: ShownDialog,
        option: usize,
    },
    Reply(PaneId, String),
    /// The session's last turn has been read.
    Dismiss(PaneId),
    /// The user has left the overlay.
    Leave,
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

/// Who can type into a terminal that shows the inbox alone.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Typists {
    TheUser,
    /// It is a pane of another multiplexer. The key that enters the overlay is then needed first, which no agent may send.
    AnyProgram,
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
    /// The item on screen.
    shown: Option<ItemId>,
    screen_time: ScreenTime,
    /// The session that had the keyboard at the last frame.
    focus: Option<String>,
    /// A key that means nothing here was typed, so the next ones may be text that is meant for a pane.
    may_be_typing: bool,
    /// The user's last key was one that leads to another item.
    expects_next_item: bool,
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

    pub fn has_form(&self) -> bool {
        self.review.as_ref().is_some_and(|review| review.form.is_some())
    }

    /// Whether the keys that answer are off until the overlay is entered again.
    pub fn is_locked(&self) -> bool {
        self.may_be_typing
    }

    /// Takes the keyboard, at the item that the card shows. Returns false if nothing waits.
    pub fn enter(&mut self, inbox: Inbox) -> bool {
        self.may_be_typing = false;
        let has_entered = self.take_keyboard(inbox);
        self.expects_next_item = self.review.as_ref().map(|review| review.current) != self.shown;
        has_entered
    }

    fn take_keyboard(&mut self, inbox: Inbox) -> bool {
        // Finished turns can wait, so they do not keep the keyboard once the rest has been answered.
        let mut batch: Vec<_> = inbox.blocking().map(Item::id).collect();
        if batch.is_empty() {
            batch = inbox.items().map(Item::id).collect();
        }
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

    fn is_answerable(&self, id: ItemId, now: Instant) -> bool {
        self.shown == Some(id) && self.screen_time.is_settled(now)
    }

    fn review_of(&mut self, id: RequestId) -> Option<&mut Review> {
        self.review.as_mut().filter(|review| review.current == ItemId::Request(id))
    }

    /// Shows what came of a form's values, if that form is still open.
    pub fn note(&mut self, id: RequestId, note: String) {
        if let Some(prompt) = self.review_of(id).and_then(|review| review.form.as_mut()).and_then(Open::prompt) {
            prompt.form.note = note;
        }
    }

    /// Stays with a request that has changed, and so has a new id. It must be seen anew before it can be answered.
    pub fn replace(&mut self, old: RequestId, new: RequestId) {
        if self.review.as_mut().is_some_and(|review| review.replace(ItemId::Request(old), ItemId::Request(new))) {
            self.unsettle();
        }
    }

    /// Makes the request's text again, as it has gained its background.
    pub fn refresh(&mut self, id: RequestId) {
        if let Some(review) = self.review_of(id) {
            review.text = None;
        }
    }

    /// Moves on from an item that has gone, and gives the keyboard back after the last one.
    fn follow(&mut self, inbox: Inbox) {
        self.review.take_if(|review| !review.follow(inbox));
        if self.review.as_mut().is_some_and(|review| review.follow_notice(inbox)) {
            self.unsettle();
        }
    }

    pub fn render(&mut self, within: Rect, buffer: &mut Buffer, inbox: Inbox, context: &DrawContext) {
        self.follow(inbox);
        let notice = self.review.as_ref().and_then(|review| review.notice.clone());
        let item = notice.as_ref().map(Item::Notice).or_else(|| self.item_to_show(inbox, context.focus));
        self.set_shown(item.map(Item::id), inbox, context.focus);
        let screen_time = &mut self.screen_time;
        self.drawn = match (item, &mut self.review) {
            (Some(item), Some(review)) => sheet::render(within, buffer, item, inbox, review, screen_time, context),
            (Some(item), None) => card::render(within, buffer, item, inbox.blocking().count(), screen_time, context),
            (None, Some(_)) => sheet::render_gone(within, buffer, context.theme),
            (None, None) => Drawn::default(),
        };
    }

    /// Draws the whole inbox where there are no panes, and so keeps the keyboard for as long as anything waits.
    pub fn render_alone(
        &mut self,
        within: Rect,
        buffer: &mut Buffer,
        inbox: Inbox,
        typists: Typists,
        context: &DrawContext,
    ) {
        self.follow(inbox);
        if !self.has_keyboard() {
            self.may_be_typing |= typists == Typists::AnyProgram;
            self.take_keyboard(inbox);
        }
        let current = self.review.as_ref().map(|review| review.current);
        let below_list = list::render(within, buffer, inbox, current, context.theme);
        self.render(below_list, buffer, inbox, context);
    }

    fn item_to_show<'a>(&self, inbox: Inbox<'a>, focus: Option<&str>) -> Option<Item<'a>> {
        if let Some(review) = &self.review {
            return inbox.find(review.current);
        }
        let is_of_focus = |item: &Item| Some(item.session()) == focus;
        // A card would only cover a dialog that the user is looking at.
        let mut for_card = inbox.blocking().filter(|item| matches!(item, Item::Request(_)) || !is_of_focus(item));
        for_card.clone().find(is_of_focus).or_else(|| for_card.next())
    }

    /// Records which item this frame shows. If that has changed, its time on screen starts from nothing.
    fn set_shown(&mut self, id: Option<ItemId>, inbox: Inbox, focus: Option<&str>) {
        let focus_has_moved = self.focus.as_deref() != focus;
        self.focus = focus.map(String::from);
        let previous = std::mem::replace(&mut self.shown, id);
        if previous == id {
            return;
        }
        let was_expected = std::mem::take(&mut self.expects_next_item);
        let went_under_users_hands = self.has_keyboard() && previous.is_some() && !was_expected;
        let changed_by_itself = !focus_has_moved && !self.has_keyboard();
        let previous_still_waits = previous.and_then(|previous| inbox.find(previous)).is_some_and(Item::is_blocking);
        if went_under_users_hands || (changed_by_itself && previous_still_waits) {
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

    /// Keeps input that means nothing here from the pane, which may not even be the one that asks.
    pub fn ignore_input(&mut self) -> OverlayAction {
        self.may_be_typing = true;
        OverlayAction::InputIgnored
    }

    /// Returns `None` if the event is not the overlay's.
    pub fn handle(
        &mut self,
        event: &Event,
        keymap: &Keymap,
        inbox: Inbox,
        reasons: Reasons,
        now: Instant,
    ) -> Option<OverlayAction> {
        self.follow(inbox);
        let action = self.action_for(event, keymap, inbox, reasons, now)?;
        match action {
            // After a reply, the user may well go on typing for the pane.
            OverlayAction::Reply(..) => (self.may_be_typing, self.expects_next_item) = (true, true),
            OverlayAction::InputIgnored => self.may_be_typing = true,
            OverlayAction::Answer(..)
            | OverlayAction::AllowSimilar(..)
            | OverlayAction::ChooseInDialog { .. }
            | OverlayAction::Dismiss(_) => self.expects_next_item = true,
            _ => {}
        }
        Some(action)
    }

    fn action_for(
        &mut self,
        event: &Event,
        keymap: &Keymap,
        inbox: Inbox,
        reasons: Reasons,
        now: Instant,
    ) -> Option<OverlayAction> {
        if let Some(review) = &mut self.review
            && review.form.is_some()
            && !self.may_be_typing
        {
            return Some(review.handle_in_form(event, inbox, reasons));
        }
        match event {
            Event::Paste(_) => {
                // What follows a paste at once may be the rest of one that forged its own end.
                self.unsettle();
                self.has_keyboard().then_some(OverlayAction::InputIgnored)
            }
            // A click on a button is no typing, but a locked form must stay as it is.
            Event::Mouse(_) if self.has_form() => Some(OverlayAction::Nothing),
            Event::Mouse(mouse) if self.drawn.area.contains(Position::new(mouse.column, mouse.row)) => {
                let Some(command) = self.command_of_mouse(event, inbox, now) else {
                    return Some(OverlayAction::Nothing);
                };
                self.may_be_typing &= matches!(command, OverlayCommand::Scroll(_));
                Some(self.run(command, inbox, reasons, now))
            }
            Event::Mouse(_) if click(event).is_some() => {
                self.review = None;
                None
            }
            Event::Key(_) if self.has_keyboard() => self.handle_key(event, keymap, inbox, reasons, now),
            _ => None,
        }
    }

    fn handle_key(
        &mut self,
        event: &Event,
        keymap: &Keymap,
        inbox: Inbox,
        reasons: Reasons,
        now: Instant,
    ) -> Option<OverlayAction> {
        let key = Key::of(event)?;
        let is_digit = matches!(Key::plain(event), Some(KeyCode::Char('1'..='9')));
        let command = match keymap.overlay_commands.action(key) {
            Some(OverlayCommand::Leave) => OverlayCommand::Leave,
            Some(command) if self.may_be_typing && (leads_to_answer(command) || self.has_form()) => {
                return Some(OverlayAction::InputIgnored);
            }
            Some(command) => command,
            None if key == keymap.enter_overlay => {
                self.may_be_typing = false;
                return Some(OverlayAction::Nothing);
            }
            None if keymap.prefixes.contains(&key) => {
                self.review = None;
                return None;
            }
            None if Key::cancels(event) => OverlayCommand::Leave,
            None if is_digit && !self.may_be_typing => return self.choose_by_number(event, inbox, reasons, now),
            None => return Some(OverlayAction::InputIgnored),
        };
        Some(self.run(command, inbox, reasons, now))
    }

    /// A digit opens the form of an item that has options, and chooses there.
    fn choose_by_number(
        &mut self,
        event: &Event,
        inbox: Inbox,
        reasons: Reasons,
        now: Instant,
    ) -> Option<OverlayAction> {
        let current = self.review.as_ref()?.current;
        let item = inbox.find(current).filter(|item| self.is_answerable(current, now) && !item.questions().is_empty());
        let Some(item) = item else { return Some(OverlayAction::InputIgnored) };
        let review = self.review.as_mut()?;
        review.offer_choices(item);
        Some(review.handle_in_form(event, inbox, reasons))
    }

    /// A click on one of the card's buttons also takes the keyboard.
    fn command_of_mouse(&mut self, event: &Event, inbox: Inbox, now: Instant) -> Option<OverlayCommand> {
        let Some(position) = click(event) else {
            let notches = wheel(event)?;
            return Some(OverlayCommand::Scroll(notches * ROWS_PER_NOTCH));
        };
        let button = self.drawn.buttons.iter().find(|button| button.area.contains(position))?;
        if !self.has_keyboard() {
            let id = inbox.find(self.shown?)?.id();
            // A click meant for the pane, on a card that has only just appeared, must not take the keyboard.
            if !self.is_answerable(id, now) {
                return None;
            }
            self.review = Some(Review::new(vec![id], id));
            self.may_be_typing = false;
        }
        button.command
    }

    fn run(&mut self, command: OverlayCommand, inbox: Inbox, reasons: Reasons, now: Instant) -> OverlayAction {
        let is_answerable = self.review.as_ref().is_some_and(|review| self.is_answerable(review.current, now));
        let Some(review) = &mut self.review else { return OverlayAction::Nothing };
        let Some(item) = inbox.find(review.current) else { return OverlayAction::Nothing };
        self.expects_next_item |= matches!(command, OverlayCommand::Next | OverlayCommand::Previous);
        match (command, item) {
            (OverlayCommand::Scroll(rows), _) => review.scroll(rows as isize),
            (OverlayCommand::Next, _) => review.advance(inbox, 1),
            (OverlayCommand::Previous, _) => review.advance(inbox, -1),
            (OverlayCommand::Leave, _) => return self.leave(OverlayAction::Leave),
            (OverlayCommand::GoToPane, Item::Request(waiting)) => {
                return self.leave(OverlayAction::GoToRequester(waiting.request.id));
            }
            (OverlayCommand::GoToPane, Item::Notice(notice)) => {
                return self.leave(OverlayAction::GoToPane(notice.pane));
            }
            (OverlayCommand::Details, Item::Request(waiting)) => return review.toggle_details(waiting),
            (OverlayCommand::Policy, Item::Request(_)) => return review.open(Prompt::policy()),
            // The text of the reply is on its way, and must not be taken for keys.
            (OverlayCommand::Reply, _) if !is_answerable => return OverlayAction::InputIgnored,
            // Every command below this arm answers the item, or opens a form that does.
            _ if !is_answerable => {}
            (OverlayCommand::SwitchWalls, Item::Request(waiting)) => {
                // The other side must be seen before it can be approved.
                self.unsettle();
                return OverlayAction::SwitchWalls(waiting.request.id);
            }
            (OverlayCommand::Reply, Item::Notice(notice)) if !item.is_blocking() => {
                return review.open(Prompt::reply(notice.pane));
            }
            (OverlayCommand::Dismiss, Item::Notice(notice)) if !item.is_blocking() => {
                return OverlayAction::Dismiss(notice.pane);
            }
            (OverlayCommand::Approve, Item::Notice(_)) if item.is_blocking() => return review.offer_choices(item),
            (_, Item::Notice(_)) => return OverlayAction::InputIgnored,
            (_, Item::Request(waiting)) => return answer_request(review, waiting, command, reasons),
        }
        OverlayAction::Nothing
    }

    fn leave(&mut self, action: OverlayAction) -> OverlayAction {
        self.review = None;
        action
    }
}

fn answer_request(
    review: &mut Review,
    waiting: &WaitingRequest,
    command: OverlayCommand,
    reasons: Reasons,
) -> OverlayAction {
    use OverlayCommand::{AllowSimilar, AllowWider, Approve, ApproveWithReason, Deny, DenyWithReason};

    let id = waiting.request.id;
    match command {
        Approve | ApproveWithReason | AllowSimilar | AllowWider if waiting.request.is_question() => {
            review.offer_choices(Item::Request(waiting))
        }
        AllowSimilar if waiting.is_plan() && reasons == Reasons::Required => {
            OverlayAction::Say("An answer needs a reason. Approve the plan with one, and choose the mode in its pane.")
        }
        AllowSimilar if waiting.is_plan() => {
            let choices = [(MODE_AFTER_PLAN.to_owned(), PermissionMode::AcceptEdits.to_string())].into();
            OverlayAction::Answer(id, Answer { choices, ..Choice::Approve.answer(None) })
        }
        Approve if reasons == Reasons::Optional => OverlayAction::Answer(id, Choice::Approve.answer(None)),
        Deny if reasons == Reasons::Optional => OverlayAction::Answer(id, Choice::Deny.answer(None)),
        AllowSimilar => review.offer_similar(id, &waiting.preview.suggestions, reasons),
        AllowWider if waiting.preview.wider_suggestions.is_empty() => {
            OverlayAction::Say("This call has no host or MCP server that a grant could cover.")
        }
        AllowWider => review.offer_similar(id, &waiting.preview.wider_suggestions, reasons),
        Approve | ApproveWithReason => review.open(Prompt::reason(Choice::Approve)),
        Deny | DenyWithReason => review.open(Prompt::reason(Choice::Deny)),
        _ => OverlayAction::InputIgnored,
    }
}

/// Whether it answers or changes a request, or leads to a form or to a pane's own dialog that would take the text typed after it.
fn leads_to_answer(command: OverlayCommand) -> bool {
    use OverlayCommand::{Details, Leave, Next, Previous, Scroll};
    !matches!(command, Details | Leave | Next | Previous | Scroll(_))
}
