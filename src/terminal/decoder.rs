//! Cuts what the user's terminal sends into events. Pasted text and replies to queries never come out as keys.

use std::time::Duration;

use memchr::memmem;
use serde::{Deserialize, Serialize};
use terminput::{Event, KeyCode, KeyEvent, KeyModifiers};

use super::ansi::{self, BEL, DELETE, ESC};
use super::host::{HostColours, Rgb};
use super::keys;
use super::scan::{self, STRING_OPENING_BYTES, Token};

const PASTE_START: &[u8] = ansi::PASTE_START.as_bytes();
const PASTE_END: &[u8] = ansi::PASTE_END.as_bytes();
/// How a paste and the replies to cube's queries begin. These are recognised even if a delay
/// made their first bytes pass for keys.
const OPENINGS: [&[u8]; 5] = [PASTE_START, b"\x1b]10;rgb", b"\x1b]11;rgb", b"\x1b[?1", b"\x1b[?6"];
/// A longer paste comes out as several.
const PASTE_LIMIT: usize = 4 << 20;
const REPLY_LIMIT: usize = 4 << 10;

/// How long the rest of a sequence is waited for, before its start counts as a key.
const ESCAPE_TIME: Duration = Duration::from_millis(50);
/// The same while the mouse is in use. Its reports come thick and fast, so a slow link is likely to cut one.
const ESCAPE_TIME_AFTER_MOUSE: Duration = Duration::from_millis(300);

const MAX_CHARACTER_BYTES: usize = 4;
/// The oldest form of mouse report is `ESC [ M` and three raw bytes.
const OLD_MOUSE_REPORT_BYTES: usize = 6;
/// The Linux console spells a function key as `ESC [ [` and a letter.
const CONSOLE_FUNCTION_KEY_BYTES: usize = 4;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Decoded {
    Event(Event),
    /// All that the terminal has told of its colours so far.
    Colours(HostColours),
    /// The reply to [`ASK_ATTRIBUTES`](super::ASK_ATTRIBUTES).
    Attributes,
}

#[derive(Default, Clone, Serialize, Deserialize)]
pub struct Decoder {
    waiting: Vec<u8>,
    /// How many of the waiting bytes have already been flushed as keys.
    flushed: usize,
    pasting: bool,
    colours: HostColours,
    #[serde(skip)]
    last_was_mouse: bool,
}

/// What the first bytes of some input meant, if anything, and how many they were.
/// The functions that return one return `None` while they need more bytes.
struct Step {
    decoded: Option<Decoded>,
    length: usize,
}

impl Step {
    fn skip(length: usize) -> Self {
        Self { decoded: None, length }
    }

    fn event(event: Option<Event>, length: usize) -> Self {
        Self { decoded: event.map(Decoded::Event), length }
    }

    fn key(key: Option<KeyEvent>, length: usize) -> Self {
        Self::event(key.map(Event::from), length)
    }
}

impl Decoder {
    pub fn push(&mut self, bytes: &[u8]) -> Vec<Decoded> {
        // A long paste arrives in many reads, and must not be searched from its start after each.
        let searched = if self.pasting { self.waiting.len().saturating_sub(PASTE_END.len()) } else { 0 };
        self.waiting.extend_from_slice(bytes);
        if self.flushed > 0 {
            if self.may_be_opening() {
                return Vec::new();
            }
            let is_opening = OPENINGS.iter().any(|opening| self.waiting.starts_with(opening));
            // A person can type the same keys, but not in one read.
            let is_rest_of_mouse_report = matches!(bytes, [b'[', b'<', b'0'..=b'9', ..] | [b'<', b'0'..=b'9', ..])
                && self.waiting.starts_with(b"\x1b[<");
            if !is_opening && !is_rest_of_mouse_report {
                self.waiting.drain(..self.flushed);
            }
            self.flushed = 0;
        }
        self.decode_waiting(searched)
    }

    /// Whether bytes are waiting that are keys if nothing follows soon: Esc, or Alt with a key that opens sequences.
    pub fn pending(&self) -> bool {
        if self.pasting {
            return false;
        }
        if self.flushed > 0 {
            return self.waiting.len() > self.flushed;
        }
        match self.waiting[..] {
            [ESC] | [ESC, ESC, _] => true,
            [ESC, second] => second.is_ascii(),
            _ => false,
        }
    }

    /// How long to wait before a [`flush`](Self::flush).
    pub fn patience(&self) -> Duration {
        if self.last_was_mouse { ESCAPE_TIME_AFTER_MOUSE } else { ESCAPE_TIME }
    }

    /// Takes the [`pending`](Self::pending) bytes as keys. A sequence that got further goes on waiting for its end.
    pub fn flush(&mut self) -> Vec<Decoded> {
        if !self.pending() {
            return Vec::new();
        }
        let keys = match &self.waiting[self.flushed..] {
            &[ESC, last] if last != ESC => vec![with_alt(key_of_byte(last))],
            &[ESC, ESC, last] => vec![KeyCode::Esc.into(), with_alt(key_of_byte(last))],
            bytes => bytes.iter().copied().map(key_of_byte).collect(),
        };
        // The bytes are kept if they may yet turn out to be an opening, which only the last ESC can start.
        if self.waiting.starts_with(&[ESC, ESC]) {
            self.waiting.remove(0);
        }
        if !self.may_be_opening() {
            self.waiting.clear();
        }
        self.flushed = self.waiting.len();
        self.last_was_mouse = false;
        keys.into_iter().map(|key| Decoded::Event(key.into())).collect()
    }

    /// Whether the waiting bytes are the start, but not yet the whole, of one of the [`OPENINGS`].
    fn may_be_opening(&self) -> bool {
        OPENINGS.iter().any(|opening| opening.len() > self.waiting.len() && opening.starts_with(&self.waiting))
    }

    /// Decodes all that is complete. No end of a paste starts in the first `searched` bytes.
    fn decode_waiting(&mut self, mut searched: usize) -> Vec<Decoded> {
        let mut waiting = std::mem::take(&mut self.waiting);
        let mut decoded = Vec::new();
        let mut used = 0;
        loop {
            let rest = &waiting[used..];
            let step = if self.pasting { self.paste(rest, searched) } else { self.step(rest) };
            let Some(step) = step else { break };
            if let Some(Decoded::Event(event)) = &step.decoded {
                self.last_was_mouse = matches!(event, Event::Mouse(_));
            }
            decoded.extend(step.decoded);
            used += step.length;
            searched = 0;
        }
        self.waiting = if used == 0 { waiting } else { waiting.split_off(used) };
        decoded
    }

    fn paste(&mut self, bytes: &[u8], searched: usize) -> Option<Step> {
        if let Some(found) = memmem::find(&bytes[searched..], PASTE_END) {
            self.pasting = false;
            let end = searched + found;
            return Some(pasted(&bytes[..end], end + PASTE_END.len()));
        }
        if bytes.len() <= PASTE_LIMIT + PASTE_END.len() {
            return None;
        }
        let earliest_cut = PASTE_LIMIT - (MAX_CHARACTER_BYTES - 1);
        let between_characters = (earliest_cut..=PASTE_LIMIT).rfind(|at| starts_character(bytes[*at]));
        let end = between_characters.unwrap_or(PASTE_LIMIT);
        Some(pasted(&bytes[..end], end))
    }

    fn step(&mut self, bytes: &[u8]) -> Option<Step> {
        if bytes.starts_with(PASTE_START) {
            self.pasting = true;
            return Some(Step::skip(PASTE_START.len()));
        }
        match bytes {
            [] | [ESC] | [ESC, b'O' | b']' | b'P' | b'_'] | [ESC, b'[', b'['] => None,
            [ESC, b'[', b'M', ..] => fixed_length_sequence(bytes, OLD_MOUSE_REPORT_BYTES),
            [ESC, b'[', b'[', ..] => fixed_length_sequence(bytes, CONSOLE_FUNCTION_KEY_BYTES),
            // No control sequence goes on with such a byte, so this was Alt with `[`.
            [ESC, b'[', ..b' ' | DELETE.., ..] => Some(Step::key(Some(with_alt(key_of_byte(b'['))), 2)),
            [ESC, b'[', ..] => control_sequence(bytes),
            [ESC, b'O', last, ..] if let Some(key) = keys::from_single_shift(*last) => Some(Step::key(Some(key), 3)),
            // These open the strings that terminals reply with: OSC, DCS and kitty's graphics.
            [ESC, b']', b'0'..=b'9', ..] | [ESC, b'P', b'0'..=b'9' | b'>' | b'!', ..] | [ESC, b'_', b'G', ..] => {
                self.reply(bytes)
            }
            // Some terminals spell Alt with an arrow as ESC before it.
            [ESC, ESC] | [ESC, ESC, b'[' | b'O'] => None,
            [ESC, ESC, b'[' | b'O', arrow @ b'A'..=b'D', ..] => {
                let key = keys::from_single_shift(*arrow);
                Some(Step::key(key.map(with_alt), 4))
            }
            [ESC, ESC, ..] => Some(Step::key(Some(KeyCode::Esc.into()), 1)),
            [ESC, rest @ ..] => {
                let (key, length) = first_character(rest)?;
                Some(Step::key(key.map(with_alt), length + 1))
            }
            _ => {
                let (key, length) = first_character(bytes)?;
                Some(Step::key(key, length))
            }
        }
    }

    /// Reads a string. Any control ends it, so that one whose end was lost cannot hold the keyboard.
    fn reply(&mut self, bytes: &[u8]) -> Option<Step> {
        let end = (STRING_OPENING_BYTES..bytes.len()).find(|at| bytes[*at] < b' ' || *at == REPLY_LIMIT)?;
        let terminator_length = match bytes[end..] {
            [ESC] => return None,
            [ESC, b'\\', ..] => 2,
            [BEL, ..] => 1,
            _ => 0,
        };
        let length = end + terminator_length;
        let after_escape = String::from_utf8_lossy(&bytes[1..end]);
        match after_escape.split_once(';') {
            Some(("]10", colour)) => self.colours.foreground = parse_colour(colour),
            Some(("]11", colour)) => self.colours.background = parse_colour(colour),
            _ => return Some(Step::skip(length)),
        }
        Some(Step { decoded: Some(Decoded::Colours(self.colours)), length })
    }
}

fn pasted(text: &[u8], length: usize) -> Step {
    let text = String::from_utf8_lossy(text).into_owned();
    Step::event(Some(Event::Paste(text)), length)
}

/// In UTF-8, every byte of a character but its first starts with the bits 10.
fn starts_character(byte: u8) -> bool {
    byte >> 6 != 0b10
}

fn control_sequence(bytes: &[u8]) -> Option<Step> {
    let (token, length) = scan::next(bytes)?;
    let Token::Csi(csi) = token else { return Some(Step::skip(length)) };
    let is_attributes_reply = csi.name() == (Some(b'?'), None, b'c');
    if is_attributes_reply {
        return Some(Step { decoded: Some(Decoded::Attributes), length });
    }
    Some(Step::event(keys::from_sequence(csi), length))
}

/// Reads a sequence of `length` bytes, or skips what there is of it if another one cuts in.
fn fixed_length_sequence(bytes: &[u8], length: usize) -> Option<Step> {
    let arrived = length.min(bytes.len());
    if let Some(next_sequence) = (1..arrived).find(|at| bytes[*at] == ESC) {
        return Some(Step::skip(next_sequence));
    }
    let sequence = bytes.get(..length)?;
    Some(Step::event(keys::parse(sequence), length))
}

/// The key of the first character, and its length. Bytes that are not UTF-8 are no key.
fn first_character(bytes: &[u8]) -> Option<(Option<KeyEvent>, usize)> {
    let bytes = &bytes[..bytes.len().min(MAX_CHARACTER_BYTES)];
    let valid = bytes.utf8_chunks().next()?.valid();
    if let Some(character) = valid.chars().next() {
        return Some((Some(keys::from_character(character)), character.len_utf8()));
    }
    // The error has no length if the character is only unfinished.
    let invalid_length = str::from_utf8(bytes).err()?.error_len()?;
    Some((None, invalid_length))
}

fn key_of_byte(byte: u8) -> KeyEvent {
    keys::from_character(char::from(byte))
}

fn with_alt(key: KeyEvent) -> KeyEvent {
    key.modifiers(key.modifiers | KeyModifiers::ALT)
}

/// Reads `rgb:` or `rgba:`, and then parts with slashes between them.
fn parse_colour(text: &str) -> Option<Rgb> {
    let (_format, parts) = text.split_once(':')?;
    let mut parts = parts.split('/');
    let red = parse_colour_part(parts.next()?)?;
    let green = parse_colour_part(parts.next()?)?;
    let blue = parse_colour_part(parts.next()?)?;
    Some([red, green, blue])
}

/// Scales one to four hexadecimal digits to a byte. The first two count, and a single digit counts twice.
fn parse_colour_part(digits: &str) -> Option<u8> {
    let doubled = digits.repeat(2);
    u8::from_str_radix(doubled.get(..2)?, 16).ok()
}
