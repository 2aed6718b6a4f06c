//! Cuts a program's output into text, controls and whole escape sequences.

use std::ops::RangeInclusive;

use super::ansi::{BEL, CANCEL, CSI, DELETE, ESC, SUBSTITUTE};

/// The start of a string that nothing acts on.
pub const IGNORED_STRING: &[u8] = b"\x1bX";
const SEQUENCE_LIMIT: usize = 512;
/// A string opens with ESC and one byte that gives its kind.
pub const STRING_OPENING_BYTES: usize = 2;

const PRIVATE_MARKERS: RangeInclusive<u8> = b'<'..=b'?';
const INTERMEDIATE_BYTES: RangeInclusive<u8> = b' '..=b'/';

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Token<'a> {
    Text(&'a str),
    Control(u8),
    /// A short sequence, with its ESC.
    Escape(&'a [u8]),
    Csi(Csi<'a>),
    /// A control sequence with controls in the middle of it, which act first.
    Interrupted(&'a [u8]),
    /// An operating system command.
    Osc {
        body: &'a [u8],
        terminator: &'static str,
    },
    Ignored,
}

/// A whole control sequence, from `ESC [` to its final byte.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Csi<'a>(pub &'a [u8]);

impl<'a> Csi<'a> {
    /// The private marker, the intermediate byte and the final byte, which together name the function.
    pub fn name(self) -> (Option<u8>, Option<u8>, u8) {
        let final_byte = self.0[self.0.len() - 1];
        (self.marker(), self.intermediate(), final_byte)
    }

    /// Whether it is marked with `?`, as DEC's private modes and queries are.
    pub fn is_private(self) -> bool {
        self.marker() == Some(b'?')
    }

    /// Each parameter as written, with its sub-parameters.
    pub fn fields(self) -> impl Iterator<Item = &'a [u8]> {
        let start = if self.marker().is_some() { CSI.len() + 1 } else { CSI.len() };
        let parameters = &self.0[start..self.0.len() - 1];
        parameters.split(|byte| *byte == b';')
    }

    pub fn numbers(self) -> impl Iterator<Item = u16> {
        self.fields().map(|field| u16::try_from(number(field)).unwrap_or(u16::MAX))
    }

    /// A parameter, which is 0 if it was left out.
    pub fn number(self, index: usize) -> u16 {
        self.numbers().nth(index).unwrap_or(0)
    }

    /// The first parameter, as a count or a position from 1.
    pub fn count(self) -> u16 {
        self.number(0).max(1)
    }

    fn marker(self) -> Option<u8> {
        let first = self.0[CSI.len()];
        PRIVATE_MARKERS.contains(&first).then_some(first)
    }

    fn intermediate(self) -> Option<u8> {
        let before_final = self.0[self.0.len() - 2];
        INTERMEDIATE_BYTES.contains(&before_final).then_some(before_final)
    }
}

/// The value of the digits that `field` starts with.
pub fn number(field: &[u8]) -> u32 {
    let mut value: u32 = 0;
    for digit in field.iter().take_while(|byte| byte.is_ascii_digit()) {
        value = value.saturating_mul(10).saturating_add(u32::from(digit - b'0'));
    }
    value
}

/// The first token and its length, or nothing if more bytes are needed.
pub fn next(bytes: &[u8]) -> Option<(Token<'_>, usize)> {
    match *bytes.first()? {
        ESC => match *bytes.get(1)? {
            b'[' => control_sequence(bytes),
            // These open OSC, DCS, SOS, PM and APC, and the title of GNU screen.
            b']' | b'P' | b'X' | b'^' | b'_' | b'k' => string(bytes),
            _ => escape(bytes),
        },
        control @ (..b' ' | DELETE) => Some((Token::Control(control), 1)),
        _ => text(bytes),
    }
}

/// Every whole token in `bytes`.
pub fn tokens(mut bytes: &[u8]) -> impl Iterator<Item = Token<'_>> {
    std::iter::from_fn(move || {
        let (token, length) = next(bytes)?;
        bytes = &bytes[length..];
        Some(token)
    })
}

fn text(bytes: &[u8]) -> Option<(Token<'_>, usize)> {
    // The limit keeps a long run of invalid bytes from being searched once for each of them.
    let window = &bytes[..bytes.len().min(SEQUENCE_LIMIT)];
    let first_control = window.iter().position(|byte| *byte < b' ' || *byte == DELETE);
    let end = first_control.unwrap_or(window.len());
    let error = match str::from_utf8(&bytes[..end]) {
        Ok(text) => return Some((Token::Text(text), end)),
        Err(error) => error,
    };
    if error.valid_up_to() > 0 {
        return text(&bytes[..error.valid_up_to()]);
    }
    let may_be_completed = error.error_len().is_none() && end == bytes.len();
    if may_be_completed {
        return None;
    }
    let invalid_length = error.error_len().unwrap_or(end);
    Some((Token::Text("\u{fffd}"), invalid_length))
}

fn escape(bytes: &[u8]) -> Option<(Token<'_>, usize)> {
    let end = (1..bytes.len()).find(|at| !INTERMEDIATE_BYTES.contains(&bytes[*at]) || *at == SEQUENCE_LIMIT)?;
    match bytes[end] {
        b'0'..=b'~' => Some((Token::Escape(&bytes[..=end]), end + 1)),
        _ => Some((Token::Ignored, end)),
    }
}

fn control_sequence(bytes: &[u8]) -> Option<(Token<'_>, usize)> {
    let mut interrupted = false;
    for (at, byte) in bytes.iter().enumerate().skip(CSI.len()) {
        if at == SEQUENCE_LIMIT {
            return Some((Token::Ignored, at));
        }
        match *byte {
            // Parameters and intermediate bytes lead up to the final byte.
            b' '..=b'?' => {}
            b'@'..=b'~' => {
                let sequence = &bytes[..=at];
                let token = if interrupted { Token::Interrupted(sequence) } else { Token::Csi(Csi(sequence)) };
                return Some((token, sequence.len()));
            }
            ESC | CANCEL | SUBSTITUTE | DELETE.. => return Some((Token::Ignored, at)),
            _ => interrupted = true,
        }
    }
    None
}

/// Any ESC ends a string, and is left to be read next. If it is that of `ESC \`, the pair then does nothing.
fn string(bytes: &[u8]) -> Option<(Token<'_>, usize)> {
    let body_length = memchr::memchr3(ESC, BEL, CANCEL, &bytes[STRING_OPENING_BYTES..])?;
    let end = STRING_OPENING_BYTES + body_length;
    let body = &bytes[STRING_OPENING_BYTES..end];
    let is_osc = bytes[1] == b']';
    let token = match bytes[end] {
        BEL if is_osc => Token::Osc { body, terminator: "\x07" },
        ESC if is_osc => Token::Osc { body, terminator: "\x1b\\" },
        _ => Token::Ignored,
    };
    let length = if bytes[end] == ESC { end } else { end + 1 };
    Some((token, length))
}
