//! The messages that are in the chat or on their way there, as plain data. Each is a card.
//!
//! Nothing here talks to Telegram: `delivery` makes the chat match the cards.

use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

use super::api::{Message, MessageId};
use super::buttons::{Action, CardKey, Keyboard};
use super::questionnaire::Questionnaire;
use super::rich::RichText;
use crate::call::{Request, RequestId, Suggestion};
use crate::services::common::ending::Ending;

const MAX_UNSENT_NOTES: usize = 30;
/// After the user closes a card, a reply that quotes no message may for a moment still be meant for that card.
const AMBIGUOUS_AFTER_ANSWER: Duration = Duration::from_secs(3);
/// The same holds for much longer if something else closed it, as the user may not have noticed.
const AMBIGUOUS_AFTER_OTHER_CLOSE: Duration = Duration::from_secs(120);

/// What a card is about.
#[derive(Debug, Clone)]
pub enum Subject {
    Request(Box<Request>, Option<Questionnaire>),
    /// Approving a request and saving something with it, once a button confirms that.
    Offer(RequestId, Proposal),
    /// A turn has ended. `session` is the identity of its session.
    Stop {
        session: String,
        ending: Ending,
    },
    /// Needs no answer. A reply to it is a reply to the card that it is about.
    Note {
        about: Option<CardKey>,
    },
    Closed,
}

/// What an offer would save.
#[derive(Debug, Clone)]
pub enum Proposal {
    Grant(Vec<Suggestion>),
    Rule { yaml: String },
    Policy { sentence: String },
}

#[derive(Debug, Clone)]
pub struct Card {
    pub key: CardKey,
    pub subject: Subject,
    pub text: RichText,
    pub footer: String,
    pub keyboard: Keyboard,
    /// It is sent before the card, so that no button comes without all that it would approve.
    pub file: Option<Attachment>,
    /// The phone makes no sound for it.
    pub silent: bool,
    /// `None` until it has been sent.
    pub message: Option<MessageId>,
    /// The message's date, by Telegram's clock.
    pub date: Option<i64>,
    /// The chat does not show it as it now is.
    pub dirty: bool,
    /// Messages about this card.
    pub notes: Vec<MessageId>,
    /// The user's last reply to it, which overrules an earlier one that the judge is still reading.
    pub latest_reply: Option<MessageId>,
    pub is_writing_details: bool,
}

#[derive(Debug, Clone)]
pub struct Attachment {
    pub name: String,
    pub contents: String,
}

#[derive(Debug, Clone, Copy)]
pub enum ClosedBy {
    /// The user closed it with a press or a reply.
    ThisChat,
    /// It was answered somewhere else, or it lapsed.
    Elsewhere,
}

/// What a typed reply is an answer to.
#[derive(Debug, PartialEq)]
pub enum Target {
    Card(CardKey),
    /// The message replied to waits for nothing.
    Gone,
    Nothing,
    Ambiguous,
}

#[derive(Default)]
pub struct Cards {
    cards: Vec<Card>,
    /// Until then, a reply that quotes no message may be meant for a card that has closed.
    ambiguous_until: Option<Instant>,
}

impl Card {
    pub fn new(subject: Subject, text: RichText, keyboard: Keyboard) -> Self {
        Self {
            key: RandomState::new().hash_one(Instant::now()),
            subject,
            text,
            footer: String::new(),
            keyboard,
            file: None,
            silent: false,
            message: None,
            date: None,
            dirty: true,
            notes: Vec::new(),
            latest_reply: None,
            is_writing_details: false,
        }
    }

    pub fn note(text: RichText, about: Option<CardKey>) -> Self {
        Self::new(Subject::Note { about }, text, Keyboard::default())
    }

    pub fn is_open(&self) -> bool {
        !matches!(self.subject, Subject::Note { .. } | Subject::Closed)
    }

    fn is_note(&self) -> bool {
        matches!(self.subject, Subject::Note { .. })
    }

    pub fn is_request(&self, id: RequestId) -> bool {
        matches!(&self.subject, Subject::Request(request, _) if request.id == id)
    }

    pub fn is_offer_for(&self, id: RequestId) -> bool {
        matches!(self.subject, Subject::Offer(request, _) if request == id)
    }

    /// Ids rise through a private chat. But a reply that was held up on its way gets a late id, and only its date
    /// shows that it was written before the card.
    fn was_shown_before(&self, reply: &Message) -> bool {
        let has_earlier_id = self.message.is_some_and(|id| id < reply.message_id);
        let has_later_date = match (self.date, reply.date) {
            (Some(shown), Some(replied)) => shown > replied,
            _ => false,
        };
        has_earlier_id && !has_later_date
    }

    fn close(&mut self, footer: &str) {
        self.subject = Subject::Closed;
        self.keyboard = Keyboard::default();
        self.footer = footer.into();
        self.dirty = true;
    }
}

impl Cards {
    pub fn add(&mut self, card: Card) -> CardKey {
        let note_count = self.cards.iter().filter(|card| card.is_note()).count();
        if note_count >= MAX_UNSENT_NOTES
            && let Some(oldest) = self.cards.iter().position(Card::is_note)
        {
            self.cards.remove(oldest);
        }
        let key = card.key;
        self.cards.push(card);
        key
    }

    pub fn iter(&self) -> impl Iterator<Item = &Card> {
        self.cards.iter()
    }

    pub fn get(&mut self, key: CardKey) -> Option<&mut Card> {
        self.cards.iter_mut().find(|card| card.key == key)
    }

    pub fn of_request(&mut self, id: RequestId) -> Option<&mut Card> {
        self.cards.iter_mut().find(|card| card.is_request(id))
    }

    /// Takes the buttons off the matching cards, and says why. One that was never sent is not sent now.
    pub fn close(&mut self, matches: impl Fn(&Card) -> bool, footer: &str, closed_by: ClosedBy) {
        let mut any_was_shown = false;
        let mut never_sent = Vec::new();
        for card in &mut self.cards {
            if !card.is_open() || !matches(card) {
                continue;
            }
            card.close(footer);
            if card.message.is_some() {
                any_was_shown = true;
            } else {
                never_sent.push(card.key);
            }
        }
        self.cards.retain(|card| !never_sent.contains(&card.key));
        if any_was_shown {
            self.extend_ambiguity(closed_by);
        }
    }

    /// Closes the one card that the user has just dealt with.
    pub fn close_answered(&mut self, key: CardKey, footer: &str) {
        self.close(|card| card.key == key, footer, ClosedBy::ThisChat);
    }

    /// Takes over a message of an earlier run, only to close it.
    pub fn add_closed(&mut self, message: MessageId, text: RichText, footer: &str) {
        let card = Card::new(Subject::Closed, text, Keyboard::default());
        self.add(Card { message: Some(message), footer: footer.into(), ..card });
        self.extend_ambiguity(ClosedBy::Elsewhere);
    }

    fn extend_ambiguity(&mut self, closed_by: ClosedBy) {
        let how_long = match closed_by {
            ClosedBy::ThisChat => AMBIGUOUS_AFTER_ANSWER,
            ClosedBy::Elsewhere => AMBIGUOUS_AFTER_OTHER_CLOSE,
        };
        let until = Instant::now() + how_long;
        self.ambiguous_until = self.ambiguous_until.max(Some(until));
    }

    /// The card and the action of the button, now on offer, that has this callback data.
    pub fn pressed(&self, data: &str) -> Option<(CardKey, Action)> {
        for card in &self.cards {
            if let Some(action) = card.keyboard.pressed(card.key, data) {
                return Some((card.key, action));
            }
        }
        None
    }

    /// The card that a reply answers. One that quotes no message counts only where it can mean nothing else.
    pub fn target(&self, reply: &Message, sent_at: Instant) -> Target {
        let mut candidates = self.cards.iter().filter(|card| card.is_open() && card.was_shown_before(reply));
        if let Some(quoted) = &reply.reply_to_message {
            let quoted = quoted.message_id;
            return match candidates.find(|card| card.message == Some(quoted) || card.notes.contains(&quoted)) {
                Some(card) => Target::Card(card.key),
                None => Target::Gone,
            };
        }
        let Some(card) = candidates.next() else { return Target::Nothing };
        let has_other_candidate = candidates.next().is_some();
        let may_mean_closed_card = self.ambiguous_until.is_some_and(|until| sent_at <= until);
        if has_other_candidate || may_mean_closed_card { Target::Ambiguous } else { Target::Card(card.key) }
    }

    /// What needs an answer goes first, and silent notes last. A stop has no text until its summary is written.
    pub fn next_to_deliver(&self) -> Option<CardKey> {
        let ready = self.cards.iter().filter(|card| card.dirty && !card.text.text.is_empty());
        let most_urgent = ready.min_by_key(|card| (!card.is_open(), card.silent))?;
        Some(most_urgent.key)
    }

    /// Records that the chat shows the card as it is, or never will. A card that needs no answer is then forgotten.
    pub fn mark_delivered(&mut self, key: CardKey) {
        let Some(card) = self.get(key) else { return };
        card.dirty = false;
        if let Subject::Note { about: Some(about) } = card.subject
            && let Some(message) = card.message
            && let Some(noted_card) = self.get(about)
        {
            noted_card.notes.push(message);
        }
        self.cards.retain(|card| card.dirty || card.is_open());
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn show(cards: &mut Cards, message: Option<MessageId>) -> CardKey {
        let subject = Subject::Stop { session: "api".into(), ending: Ending::Question };
        let keyboard = Keyboard::default().row(&[("Continue", Action::Continue)]);
        cards.add(Card { message, ..Card::new(subject, RichText::plain("Shall I?"), keyboard) })
    }

    fn text(id: MessageId, quoted: Option<MessageId>) -> Message {
        let quoted = quoted.map(|id| json!({ "message_id": id }));
        serde_json::from_value(json!({ "message_id": id, "chat": { "id": 1 }, "reply_to_message": quoted })).unwrap()
    }

    #[test]
    fn a_loose_reply_counts_only_where_it_can_mean_nothing_else() {
        let mut cards = Cards::default();
        let now = Instant::now();
        let first = show(&mut cards, Some(10));
        assert_eq!(cards.target(&text(9, None), now), Target::Nothing);
        assert_eq!(cards.target(&text(11, None), now), Target::Card(first));
        let second = show(&mut cards, Some(12));
        assert_eq!(cards.target(&text(13, None), now), Target::Ambiguous);
        assert_eq!(cards.target(&text(13, Some(10)), now), Target::Card(first));

        cards.close(|card| card.key == first, "Expired.", ClosedBy::Elsewhere);
        assert_eq!(cards.target(&text(13, Some(10)), now), Target::Gone);
        assert_eq!(cards.target(&text(13, None), now + AMBIGUOUS_AFTER_OTHER_CLOSE / 2), Target::Ambiguous);
        assert_eq!(cards.target(&text(13, None), now + AMBIGUOUS_AFTER_OTHER_CLOSE * 2), Target::Card(second));
    }

    #[test]
    fn only_a_button_now_on_offer_can_be_pressed() {
        let mut cards = Cards::default();
        let key = show(&mut cards, Some(1));
        let data = format!("{key:016x}:continue");
        assert_eq!(cards.pressed(&data), Some((key, Action::Continue)));
        assert_eq!(cards.pressed(&format!("{key:016x}:approve")), None);
        cards.close(|_| true, "Done.", ClosedBy::ThisChat);
        assert_eq!(cards.pressed(&data), None);
    }

    #[test]
    fn an_outage_piles_up_no_more_than_is_worth_sending() {
        let mut cards = Cards::default();
        let answered = show(&mut cards, None);
        let waiting = show(&mut cards, None);
        for _ in 0..100 {
            cards.add(Card::note(RichText::plain("A session started."), None));
        }
        cards.close(|card| card.key == answered, "Done.", ClosedBy::Elsewhere);
        assert_eq!((cards.iter().count(), cards.next_to_deliver()), (MAX_UNSENT_NOTES + 1, Some(waiting)));
    }
}
