//! The messages that are in the chat or on their way there, as plain data. The courier makes the chat match it.

use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

use super::api::{Message, MessageId};
use super::buttons::{Action, Key, Keyboard};
use super::questionnaire::Interview;
use super::rich::Rich;
use crate::call::{Request, RequestId, Suggestion};
use crate::services::common::ending::Ending;

const MAX_UNSENT_NOTES: usize = 30;
/// After a card closes, a loose reply may still be meant for it: a moment if the user closed it, and long if not.
const DOUBT_AFTER_ANSWER: Duration = Duration::from_secs(3);
const DOUBT_AFTER_LAPSE: Duration = Duration::from_secs(120);

#[derive(Debug, Clone)]
pub enum Subject {
    Request(Box<Request>, Option<Interview>),
    /// Approving a request and saving something with it, once a button confirms that.
    Offer(RequestId, Proposal),
    Stop {
        session: String,
        ending: Ending,
    },
    /// Needs no answer. A reply to it is a reply to the card that it is about.
    Note {
        about: Option<Key>,
    },
    Closed,
}

#[derive(Debug, Clone)]
pub enum Proposal {
    Grant(Vec<Suggestion>),
    Rule { yaml: String },
    Policy { sentence: String },
}

#[derive(Debug, Clone)]
pub struct Card {
    pub key: Key,
    pub subject: Subject,
    pub text: Rich,
    pub footer: String,
    pub keyboard: Keyboard,
    /// A name and contents, sent before the card, so that no button comes without all that it would approve.
    pub file: Option<(String, String)>,
    pub silent: bool,
    pub message: Option<MessageId>,
    /// The message's date, by Telegram's clock.
    pub date: Option<i64>,
    /// The chat does not show it as it now is.
    pub dirty: bool,
    /// Messages about this card.
    pub notes: Vec<MessageId>,
    /// The reply that the judge is reading. A later one overrules it.
    pub reading: Option<MessageId>,
    pub summarizing: bool,
}

#[derive(Debug, PartialEq)]
pub enum Target {
    Card(Key),
    /// The message replied to waits for nothing.
    Gone,
    Nothing,
    Ambiguous,
}

#[derive(Default)]
pub struct Board {
    pub cards: Vec<Card>,
    doubt_until: Option<Instant>,
}

impl Card {
    pub fn new(subject: Subject, text: Rich, keyboard: Keyboard) -> Self {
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
            reading: None,
            summarizing: false,
        }
    }

    pub fn note(text: Rich, about: Option<Key>) -> Self {
        Self::new(Subject::Note { about }, text, Keyboard::default())
    }

    pub fn is_open(&self) -> bool {
        !matches!(self.subject, Subject::Note { .. } | Subject::Closed)
    }

    /// Ids rise through a private chat, but a text that was held up on its way shows only by its date.
    fn was_shown_before(&self, text: &Message) -> bool {
        self.message.is_some_and(|id| id < text.message_id)
            && self.date.zip(text.date).is_none_or(|(shown, sent)| shown <= sent)
    }

    pub fn asks(&self, id: RequestId) -> bool {
        matches!(&self.subject, Subject::Request(request, _) if request.id == id)
    }

    pub fn offers(&self, id: RequestId) -> bool {
        matches!(self.subject, Subject::Offer(request, _) if request == id)
    }
}

impl Board {
    pub fn add(&mut self, card: Card) -> Key {
        let is_note = |card: &Card| matches!(card.subject, Subject::Note { .. });
        if self.cards.iter().filter(|card| is_note(card)).count() >= MAX_UNSENT_NOTES
            && let Some(oldest) = self.cards.iter().position(is_note)
        {
            self.cards.remove(oldest);
        }
        let key = card.key;
        self.cards.push(card);
        key
    }

    pub fn get(&mut self, key: Key) -> Option<&mut Card> {
        self.cards.iter_mut().find(|card| card.key == key)
    }

    /// Takes the buttons off the matching cards, and says why. One that was never sent is not sent now.
    pub fn close(&mut self, matches: impl Fn(&Card) -> bool, footer: &str, by_user: bool) {
        let mut shown = false;
        self.cards.retain_mut(|card| {
            if !card.is_open() || !matches(card) {
                return true;
            }
            (card.subject, card.keyboard) = (Subject::Closed, Keyboard::default());
            (card.footer, card.dirty) = (footer.into(), true);
            shown |= card.message.is_some();
            card.message.is_some()
        });
        if shown {
            self.doubt(if by_user { DOUBT_AFTER_ANSWER } else { DOUBT_AFTER_LAPSE });
        }
    }

    /// Takes over a message of an earlier run, only to close it.
    pub fn inherit(&mut self, message: MessageId, text: Rich, footer: &str) {
        let card = Card::new(Subject::Closed, text, Keyboard::default());
        self.add(Card { message: Some(message), footer: footer.into(), ..card });
        self.doubt(DOUBT_AFTER_LAPSE);
    }

    fn doubt(&mut self, how_long: Duration) {
        self.doubt_until = self.doubt_until.max(Some(Instant::now() + how_long));
    }

    pub fn pressed(&self, data: &str) -> Option<(Key, Action)> {
        self.cards.iter().find_map(|card| Some((card.key, card.keyboard.pressed(card.key, data)?)))
    }

    /// The card that a text answers. One that quotes no message counts only where it can mean nothing else.
    pub fn target(&self, text: &Message, sent: Instant) -> Target {
        let mut seen = self.cards.iter().filter(|card| card.is_open() && card.was_shown_before(text));
        if let Some(quoted) = text.reply_to_message.as_ref().map(|quoted| quoted.message_id) {
            let card = seen.find(|card| card.message == Some(quoted) || card.notes.contains(&quoted));
            return card.map_or(Target::Gone, |card| Target::Card(card.key));
        }
        match (seen.next(), seen.next()) {
            (None, _) => Target::Nothing,
            (Some(card), None) if self.doubt_until.is_none_or(|until| until < sent) => Target::Card(card.key),
            _ => Target::Ambiguous,
        }
    }

    /// What needs an answer goes first, and notices last. A stop waits for its summary.
    pub fn next_to_deliver(&self) -> Option<Key> {
        let ready = self.cards.iter().filter(|card| card.dirty && !card.text.text.is_empty());
        ready.min_by_key(|card| (!card.is_open(), card.silent)).map(|card| card.key)
    }

    /// The chat shows the card as it is, or never will.
    pub fn settle(&mut self, key: Key) {
        let Some(card) = self.get(key) else { return };
        card.dirty = false;
        if let (&Subject::Note { about: Some(about) }, Some(message)) = (&card.subject, card.message)
            && let Some(subject) = self.get(about)
        {
            subject.notes.push(message);
        }
        self.cards.retain(|card| card.dirty || card.is_open());
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn show(board: &mut Board, message: Option<MessageId>) -> Key {
        let subject = Subject::Stop { session: "api".into(), ending: Ending::Question };
        let keyboard = Keyboard::default().row(&[("Continue", Action::Continue)]);
        board.add(Card { message, ..Card::new(subject, Rich::plain("Shall I?"), keyboard) })
    }

    fn text(id: MessageId, quoted: Option<MessageId>) -> Message {
        let quoted = quoted.map(|id| json!({ "message_id": id }));
        serde_json::from_value(json!({ "message_id": id, "chat": { "id": 1 }, "reply_to_message": quoted })).unwrap()
    }

    #[test]
    fn a_loose_reply_counts_only_where_it_can_mean_nothing_else() {
        let (mut board, now) = (Board::default(), Instant::now());
        let first = show(&mut board, Some(10));
        assert_eq!(board.target(&text(9, None), now), Target::Nothing);
        assert_eq!(board.target(&text(11, None), now), Target::Card(first));
        let second = show(&mut board, Some(12));
        assert_eq!(board.target(&text(13, None), now), Target::Ambiguous);
        assert_eq!(board.target(&text(13, Some(10)), now), Target::Card(first));

        board.close(|card| card.key == first, "Expired.", false);
        assert_eq!(board.target(&text(13, Some(10)), now), Target::Gone);
        assert_eq!(board.target(&text(13, None), now + DOUBT_AFTER_LAPSE / 2), Target::Ambiguous);
        assert_eq!(board.target(&text(13, None), now + DOUBT_AFTER_LAPSE * 2), Target::Card(second));
    }

    #[test]
    fn only_a_button_now_on_offer_can_be_pressed() {
        let mut board = Board::default();
        let key = show(&mut board, Some(1));
        let data = format!("{key:016x}:continue");
        assert_eq!(board.pressed(&data), Some((key, Action::Continue)));
        assert_eq!(board.pressed(&format!("{key:016x}:approve")), None);
        board.close(|_| true, "Done.", true);
        assert_eq!(board.pressed(&data), None);
    }

    #[test]
    fn an_outage_piles_up_no_more_than_is_worth_sending() {
        let mut board = Board::default();
        let (answered, waiting) = (show(&mut board, None), show(&mut board, None));
        (0..100).for_each(|_| _ = board.add(Card::note(Rich::plain("A session started."), None)));
        board.close(|card| card.key == answered, "Done.", false);
        assert_eq!((board.cards.len(), board.next_to_deliver()), (MAX_UNSENT_NOTES + 1, Some(waiting)));
    }
}
