//! Cuts what the user's terminal sends into events. Pasted text and replies to queries never come out as keys.

use memchr::memmem;
use terminput::{Event, KeyCode, KeyEvent, KeyModifiers};

use super::host::{HostColours, Rgb};
use super::keys;
use super::scan::{self, BEL, ESC, Token};

const PASTE_START: &[u8] = b"\x1b[200~";
const PASTE_END: &[u8] = b"\x1b[201~";
/// These are recognised even if a delay made their first bytes pass for keys.
const OPENINGS: [&[u8]; 5] = [PASTE_START, b"\x1b]10;rgb", b"\x1b]11;rgb", b"\x1b[?1", b"\x1b[?6"];
/// A longer paste comes out as several.
const PASTE_LIMIT: usize = 4 << 20;
const REPLY_LIMIT: usize = 4 << 10;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Decoded {
    Event(Event),
    /// All that the terminal has told of its colours so far.
    Colours(HostColours),
    /// The reply to [`ASK_ATTRIBUTES`](super::ASK_ATTRIBUTES).
    Attributes,
}

#[derive(Default)]
pub struct Decoder {
    waiting: Vec<u8>,
    /// How many of the waiting bytes have already been flushed as keys.
    flushed: usize,
    pasting: bool,
    colours: HostColours,
}

/// What some bytes meant, if anything, and how many they were.
type Step = (Option<Decoded>, usize);

impl Decoder {
    pub fn push(&mut self, bytes: &[u8]) -> Vec<Decoded> {
        let mut searched = if self.pasting { self.waiting.len().saturating_sub(PASTE_END.len()) } else { 0 };
        self.waiting.extend_from_slice(bytes);
        if self.flushed > 0 {
            if self.may_be_opening() {
                return Vec::new();
            }
            if !OPENINGS.iter().any(|opening| self.waiting.starts_with(opening)) {
                self.waiting.drain(..self.flushed);
            }
            self.flushed = 0;
        }
        let mut waiting = std::mem::take(&mut self.waiting);
        let (mut decoded, mut used) = (Vec::new(), 0);
        loop {
            let rest = &waiting[used..];
            let step = if self.pasting { self.paste(rest, std::mem::take(&mut searched)) } else { self.step(rest) };
            let Some((found, length)) = step else { break };
            decoded.extend(found);
            used += length;
        }
        self.waiting = if used == 0 { waiting } else { waiting.split_off(used) };
        decoded
    }

    /// Whether bytes are waiting that are keys if nothing follows soon: Esc, or Alt with a key that opens sequences.
    pub fn pending(&self) -> bool {
        match self.waiting[..] {
            _ if self.pasting => false,
            _ if self.flushed > 0 => self.waiting.len() > self.flushed,
            [ESC] | [ESC, ..0x80] | [ESC, ESC, _] => true,
            _ => false,
        }
    }

    /// Takes the [`pending`](Self::pending) bytes as keys. A sequence that got further goes on waiting for its end.
    pub fn flush(&mut self) -> Vec<Decoded> {
        if !self.pending() {
            return Vec::new();
        }
        let typed = |byte: &u8| keys::from_character(char::from(*byte));
        let keys = match &self.waiting[self.flushed..] {
            [ESC, last] if *last != ESC => vec![with_alt(typed(last))],
            [ESC, ESC, last] => vec![KeyCode::Esc.into(), with_alt(typed(last))],
            bytes => bytes.iter().map(typed).collect(),
        };
        if self.waiting.starts_with(&[ESC, ESC]) {
            self.waiting.remove(0);
        }
        if !self.may_be_opening() {
            self.waiting.clear();
        }
        self.flushed = self.waiting.len();
        keys.into_iter().map(|key| Decoded::Event(key.into())).collect()
    }

    fn may_be_opening(&self) -> bool {
        OPENINGS.iter().any(|opening| opening.len() > self.waiting.len() && opening.starts_with(&self.waiting))
    }

    /// The first `searched` bytes are known not to start the end of the paste.
    fn paste(&mut self, bytes: &[u8], searched: usize) -> Option<Step> {
        let (end, length) = match memmem::find(&bytes[searched..], PASTE_END) {
            Some(at) => {
                self.pasting = false;
                (searched + at, searched + at + PASTE_END.len())
            }
            None if bytes.len() > PASTE_LIMIT + PASTE_END.len() => {
                let starts_character = |at: &usize| bytes[*at] & 0xc0 != 0x80;
                let end = (PASTE_LIMIT - 3..=PASTE_LIMIT).rfind(starts_character).unwrap_or(PASTE_LIMIT);
                (end, end)
            }
            None => return None,
        };
        Some((Some(Decoded::Event(Event::Paste(String::from_utf8_lossy(&bytes[..end]).into_owned()))), length))
    }

    fn step(&mut self, bytes: &[u8]) -> Option<Step> {
        let key = |key: Option<KeyEvent>, length| Some((key.map(|key| Decoded::Event(key.into())), length));
        match bytes {
            [] | [ESC] | [ESC, b'O' | b']' | b'P' | b'_'] | [ESC, b'[', b'['] => None,
            _ if bytes.starts_with(PASTE_START) => {
                self.pasting = true;
                Some((None, PASTE_START.len()))
            }
            // The oldest form of mouse report, and the Linux console's function keys.
            [ESC, b'[', b'M', ..] => raw_sequence(bytes, 6),
            [ESC, b'[', b'[', ..] => raw_sequence(bytes, 4),
            [ESC, b'[', ..b' ' | 0x7f.., ..] => key(Some(with_alt(keys::from_character('['))), 2),
            [ESC, b'[', ..] => Some(match scan::next(bytes)? {
                (Token::Csi(csi), length) if csi.name() == (Some(b'?'), None, b'c') => {
                    (Some(Decoded::Attributes), length)
                }
                (Token::Csi(csi), length) => (keys::from_sequence(csi).map(Decoded::Event), length),
                (_, length) => (None, length),
            }),
            [ESC, b'O', last, ..] if keys::from_single_shift(*last).is_some() => key(keys::from_single_shift(*last), 3),
            [ESC, b']', b'0'..=b'9', ..] | [ESC, b'P', b'0'..=b'9' | b'>' | b'!', ..] | [ESC, b'_', b'G', ..] => {
                self.reply(bytes)
            }
            // Some terminals spell Alt with an arrow as ESC before it.
            [ESC, ESC] | [ESC, ESC, b'[' | b'O'] => None,
            [ESC, ESC, b'[' | b'O', arrow @ b'A'..=b'D', ..] => key(keys::from_single_shift(*arrow).map(with_alt), 4),
            [ESC, ESC, ..] => key(Some(KeyCode::Esc.into()), 1),
            [ESC, rest @ ..] => character(rest).and_then(|(typed, length)| key(typed.map(with_alt), length + 1)),
            _ => character(bytes).and_then(|(typed, length)| key(typed, length)),
        }
    }

    /// A string. Any control ends it, so that one whose end was lost cannot hold the keyboard.
    fn reply(&mut self, bytes: &[u8]) -> Option<Step> {
        let end = (2..bytes.len()).find(|at| bytes[*at] < b' ' || *at == REPLY_LIMIT)?;
        let length = match bytes[end..] {
            [ESC] => return None,
            [ESC, b'\\', ..] => end + 2,
            [BEL, ..] => end + 1,
            _ => end,
        };
        match String::from_utf8_lossy(&bytes[1..end]).split_once(';') {
            Some(("]10", colour)) => self.colours.foreground = parse_colour(colour),
            Some(("]11", colour)) => self.colours.background = parse_colour(colour),
            _ => return Some((None, length)),
        }
        Some((Some(Decoded::Colours(self.colours)), length))
    }
}

/// A sequence of a fixed length, unless another one cuts in.
fn raw_sequence(bytes: &[u8], length: usize) -> Option<Step> {
    match bytes.iter().take(length).skip(1).position(|byte| *byte == ESC) {
        Some(at) => Some((None, at + 1)),
        None => Some((keys::parse(bytes.get(..length)?).map(Decoded::Event), length)),
    }
}

/// The key of the first character, and its length. Bytes that are not UTF-8 are no key.
fn character(bytes: &[u8]) -> Option<(Option<KeyEvent>, usize)> {
    let bytes = &bytes[..bytes.len().min(4)];
    match bytes.utf8_chunks().next()?.valid().chars().next() {
        Some(character) => Some((Some(keys::from_character(character)), character.len_utf8())),
        None => Some((None, str::from_utf8(bytes).err()?.error_len()?)),
    }
}

fn with_alt(key: KeyEvent) -> KeyEvent {
    key.modifiers(key.modifiers | KeyModifiers::ALT)
}

/// `rgb:` or `rgba:`, and parts of one to four hexadecimal digits.
fn parse_colour(text: &str) -> Option<Rgb> {
    let mut parts =
        text.split_once(':')?.1.split('/').map(|part| u8::from_str_radix(part.repeat(2).get(..2)?, 16).ok());
    Some([parts.next()??, parts.next()??, parts.next()??])
}
