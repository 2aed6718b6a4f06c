//! The overlay: which request it shows, whether it has the keyboard, and what a key or a click then means.

mod card;
mod content;
mod prompt;
mod sheet;
mod sighting;
#[cfg(test)]
mod tests;

use std::time::{Duration, Instant};

use jiff::Timestamp;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use terminput::Event;

use self::content::Texts;
use self::prompt::Prompt;
pub use self::prompt::edited;
use self::sighting::Sighting;
use super::actions::Verb;
use super::dialog::click;
use super::keys::{Key, Keymap};
use super::pager::Pager;
use super::panel::wheel;
use super::theme::Theme;
use crate::call::{Answer, Preview, Request, RequestId, Responder, Scope, Suggestion};
use crate::config::Paths;
use crate::text::{clip, clip_start, visible};

/// How long a request must have been on screen before it can be answered.
const SETTLING_TIME: Duration = Duration::from_millis(300);
/// And how much longer if it took the card from one that the user may have been about to answer.
const AFTER_A_SWAP: Duration = Duration::from_millis(1500);

/// In fewer columns than this, too little of a call shows for it to be answered.
const FEWEST_COLUMNS: u16 = 16;

/// A waiting request, with what was worked out to show it.
#[derive(Debug, Clone)]
pub struct Item {
    pub request: Request,
    pub preview: Preview,
    /// A summary of the transcript, once somebody has asked for details.
    pub background: Option<String>,
    /// As much of the call as a card could show, and whether that is all there is to it.
    headline: (String, bool),
    texts: Texts,
}

impl Item {
    /// Takes time in proportion to the call's size, so that drawing it does not.
    pub fn new(request: Request, preview: Preview) -> Self {
        let diff = preview.diff.as_deref();
        let texts = Texts::of(&request.call, diff);
        let summary = &texts.summary;
        let line = if diff.is_some() { clip_start(summary, 200) } else { clip(summary, 200) };
        let is_whole = diff.is_none() && texts.other_fields.is_empty() && line == visible(summary);
        Self { request, preview, background: None, headline: (line, is_whole), texts }
    }

    pub fn summary(&self) -> &str {
        &self.texts.summary
    }
}

/// What the server is to do about an event that the overlay took.
#[derive(Debug, PartialEq)]
pub enum Intent {
    Nothing,
    Answer(RequestId, Answer),
    /// Say how many past calls these patterns would have covered.
    Count(RequestId, Vec<Suggestion>, Scope),
    AllowSimilar(RequestId, Vec<Suggestion>, Scope, Answer),
    SavePolicy {
        request: RequestId,
        text: String,
        everywhere: bool,
    },
    Summarize(RequestId),
    GoToPane(RequestId),
    Say(&'static str),
    /// Say that the input went nowhere, and how to go on.
    Stray,
}

pub struct Look<'a> {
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

#[derive(Default)]
struct Entered {
    /// The requests that were waiting on entry. Later ones need the key again.
    batch: Vec<RequestId>,
    current: RequestId,
    details: bool,
    /// The text of `current`, made when first drawn.
    text: Option<Pager>,
    prompt: Option<Prompt>,
    /// A key that means nothing here was typed, so the next ones may be text that is meant for a pane.
    has_strayed: bool,
}

#[derive(Default)]
pub struct Overlay {
    entered: Option<Entered>,
    /// The request on screen.
    shown: Option<RequestId>,
    sighting: Sighting,
    /// The session that had the keyboard at the last frame.
    focus: Option<String>,
    area: Rect,
    /// A button with no verb enters the overlay.
    buttons: Vec<(Rect, Option<Verb>)>,
}

fn find(queue: &[Item], id: RequestId) -> Option<&Item> {
    queue.iter().find(|item| item.request.id == id)
}

/// Whether it answers a request, or leads to a form or to a pane's own dialog that would take the text typed after it.
fn is_answer(verb: Verb) -> bool {
    use Verb::{AllowSimilar, Approve, ApproveWithReason, Deny, DenyWithReason, GoToPane, Policy};
    matches!(verb, Approve | ApproveWithReason | AllowSimilar | Deny | DenyWithReason | Policy | GoToPane)
}

impl Overlay {
    pub fn has_keyboard(&self) -> bool {
        self.entered.is_some()
    }

    /// Where it was last drawn.
    pub fn area(&self) -> Rect {
        self.area
    }

    /// Takes the keyboard, at the request that the card shows, if anything waits.
    pub fn enter(&mut self, queue: &[Item]) -> bool {
        let batch: Vec<_> = queue.iter().map(|item| item.request.id).collect();
        let current = self.shown.filter(|id| batch.contains(id)).or(batch.first().copied());
        self.entered = current.map(|current| Entered { batch, current, ..Entered::default() });
        self.has_keyboard()
    }

    /// The request must reach the screen and settle again before it can be answered.
    pub fn unsettle(&mut self) {
        self.sighting.settling_time = SETTLING_TIME;
        self.sighting.forget();
    }

    /// Whether the terminal must be asked to confirm the frame that was just made.
    pub fn take_query(&mut self, now: Instant) -> bool {
        self.sighting.take_query(now)
    }

    pub fn terminal_replied(&mut self, now: Instant) {
        self.sighting.replied(now);
    }

    /// When it needs another frame, even if nothing else changes.
    pub fn next_frame(&self, now: Instant) -> Option<Instant> {
        self.sighting.next_frame(now)
    }

    fn is_answerable(&self, id: RequestId, now: Instant) -> bool {
        self.shown == Some(id) && self.sighting.is_settled(now)
    }

    fn entered_at(&mut self, id: RequestId) -> Option<&mut Entered> {
        self.entered.as_mut().filter(|entered| entered.current == id)
    }

    /// Shows what came of a form's values, if that form is still open.
    pub fn note(&mut self, id: RequestId, note: String) {
        if let Some(prompt) = self.entered_at(id).and_then(|entered| entered.prompt.as_mut()) {
            prompt.form.note = note;
        }
    }

    /// Makes the request's text again, as it has gained its background.
    pub fn refresh(&mut self, id: RequestId) {
        if let Some(entered) = self.entered_at(id) {
            entered.text = None;
        }
    }

    /// Moves on from a request that has left the queue. An open form stays, so that the rest of what is being typed
    /// is not taken for keys.
    fn follow(&mut self, queue: &[Item]) {
        let Some(entered) = &mut self.entered else { return };
        entered.batch.retain(|&id| find(queue, id).is_some());
        if entered.prompt.is_none() && find(queue, entered.current).is_none() {
            match entered.batch.iter().find(|&&id| id > entered.current).or(entered.batch.first()) {
                Some(&next) => (entered.current, entered.text) = (next, None),
                None => self.entered = None,
            }
        }
    }

    pub fn render(&mut self, within: Rect, buffer: &mut Buffer, queue: &[Item], look: &Look) {
        self.follow(queue);
        self.buttons.clear();
        let on_card = queue.iter().find(|item| Some(item.request.session.as_str()) == look.focus).or(queue.first());
        let item = self.entered.as_ref().map_or(on_card, |entered| find(queue, entered.current));
        let id = item.map(|item| item.request.id);
        let has_moved = std::mem::replace(&mut self.focus, look.focus.map(String::from)).as_deref() != look.focus;
        let before = std::mem::replace(&mut self.shown, id);
        if before != id {
            let by_itself = !has_moved && !self.has_keyboard();
            let is_swap = by_itself && before.is_some_and(|before| find(queue, before).is_some());
            self.sighting.settling_time = if is_swap { SETTLING_TIME + AFTER_A_SWAP } else { SETTLING_TIME };
            self.sighting.forget();
        }
        self.area = match item {
            Some(item) if self.has_keyboard() => self.render_sheet(within, buffer, item, queue, look),
            Some(item) => self.render_card(within, buffer, item, queue.len(), look),
            None if self.has_keyboard() => sheet::render_gone(within, buffer, look.theme),
            None => Rect::default(),
        };
    }

    /// Takes the card off the screen, so that a click where it was answers nothing.
    pub fn hide(&mut self) {
        self.shown = None;
        self.area = Rect::default();
        self.sighting.forget();
    }

    /// `None` if the event is not the overlay's.
    pub fn handle(
        &mut self,
        event: &Event,
        keymap: &Keymap,
        queue: &[Item],
        needs_reason: bool,
        now: Instant,
    ) -> Option<Intent> {
        self.follow(queue);
        if let Some(Entered { current, prompt: open @ Some(_), .. }) = &mut self.entered {
            let intent;
            (intent, *open) = open.take()?.handle(event, find(queue, *current), needs_reason);
            return Some(intent);
        }
        let verb = match event {
            Event::Paste(_) => {
                // What follows a paste at once may be the rest of one that forged its own end.
                self.unsettle();
                return self.stray();
            }
            Event::Mouse(mouse) if self.area.contains(Position::new(mouse.column, mouse.row)) => {
                self.verb_of_mouse(event, queue, now)
            }
            Event::Mouse(_) if click(event).is_some() => {
                self.entered = None;
                return None;
            }
            Event::Key(_) => return self.handle_key(event, keymap, queue, needs_reason, now),
            _ => return None,
        };
        let intent = verb.and_then(|verb| self.act(verb, queue, needs_reason, now));
        Some(intent.unwrap_or(Intent::Nothing))
    }

    fn handle_key(
        &mut self,
        event: &Event,
        keymap: &Keymap,
        queue: &[Item],
        needs_reason: bool,
        now: Instant,
    ) -> Option<Intent> {
        let entered = self.entered.as_mut()?;
        let key = Key::of(event)?;
        let verb = match keymap.verbs.action(key) {
            Some(verb) if entered.has_strayed && is_answer(verb) => return Some(Intent::Stray),
            Some(verb) => verb,
            None if key == keymap.enter_overlay => {
                entered.has_strayed = false;
                return Some(Intent::Nothing);
            }
            None if keymap.prefixes.contains(&key) => {
                self.entered = None;
                return None;
            }
            None if Key::cancels(event) => Verb::Leave,
            None => return self.stray(),
        };
        Some(self.act(verb, queue, needs_reason, now).unwrap_or(Intent::Nothing))
    }

    /// Keeps input that means nothing here from the pane, which may not even be the one that asks.
    fn stray(&mut self) -> Option<Intent> {
        self.entered.as_mut()?.has_strayed = true;
        Some(Intent::Stray)
    }

    fn verb_of_mouse(&mut self, event: &Event, queue: &[Item], now: Instant) -> Option<Verb> {
        let Some(at) = click(event) else { return wheel(event).map(|notch| Verb::Scroll(notch * 3)) };
        let (_, verb) = *self.buttons.iter().find(|(area, _)| area.contains(at))?;
        if !self.has_keyboard() {
            // A click meant for the pane, on a card that has only just appeared, must not take the keyboard.
            let current =
                find(queue, self.shown?).map(|item| item.request.id).filter(|&id| self.is_answerable(id, now))?;
            self.entered = Some(Entered { batch: vec![current], current, ..Entered::default() });
        }
        verb
    }

    fn act(&mut self, verb: Verb, queue: &[Item], needs_reason: bool, now: Instant) -> Option<Intent> {
        let id = self.entered.as_ref()?.current;
        let (item, answerable) = (find(queue, id)?, self.is_answerable(id, now));
        let entered = self.entered.as_mut()?;
        let approve = matches!(verb, Verb::Approve | Verb::ApproveWithReason);
        match verb {
            Verb::Leave => self.entered = None,
            Verb::Scroll(rows) => entered.text.as_mut()?.scroll(rows as isize),
            Verb::Next | Verb::Previous => {
                let here = queue.iter().position(|item| item.request.id == id)?;
                let step = if verb == Verb::Next { 1 } else { queue.len() - 1 };
                (entered.current, entered.text) = (queue[(here + step) % queue.len()].request.id, None);
            }
            Verb::Details => {
                (entered.details, entered.text) = (!entered.details, None);
                return (entered.details && item.background.is_none()).then_some(Intent::Summarize(id));
            }
            Verb::Policy => entered.prompt = Some(Prompt::policy()),
            Verb::GoToPane => {
                self.entered = None;
                return Some(Intent::GoToPane(id));
            }
            // Going there unbidden would let the next `a` of a run of them be typed into the question.
            _ if (approve || verb == Verb::AllowSimilar) && item.request.is_question() => {
                return Some(Intent::Say("This is a question, whose options are chosen in its pane."));
            }
            _ if !answerable => {}
            Verb::Approve | Verb::Deny if !needs_reason => {
                return Some(Intent::Answer(id, Answer::new(approve, Responder::Overlay, None)));
            }
            Verb::AllowSimilar if item.preview.suggestions.is_empty() => {
                return Some(Intent::Say("No grant can cover this call, so it needs an answer each time."));
            }
            Verb::AllowSimilar => {
                entered.prompt = Some(Prompt::similar(&item.preview.suggestions, needs_reason));
                return Some(Intent::Count(id, item.preview.suggestions.clone(), Scope::Session));
            }
            _ => entered.prompt = Some(Prompt::reason(approve)),
        }
        None
    }
}
