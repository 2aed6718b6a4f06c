//! Reads one key or mouse report from the user's terminal, so that all spellings of a key give the same event.

use terminput::{Event, KeyCode, KeyEvent, KeyEventKind, KeyEventState, KeyModifiers};

use super::ansi::{ESC, OTHER_KEY};
use super::scan::{Csi, number};

/// A control character is this far below the capital that types it with Ctrl.
const CONTROL_OFFSET: u8 = 0x40;
/// The keypad's digits and signs are spelt with the letters this far above them.
const KEYPAD_OFFSET: u8 = 0x40;
const LAST_ASCII: u32 = 0x7f;

pub fn from_character(character: char) -> KeyEvent {
    match character {
        '\r' => KeyCode::Enter.into(),
        '\t' => KeyCode::Tab.into(),
        '\x1b' => KeyCode::Esc.into(),
        '\x7f' => KeyCode::Backspace.into(),
        '\0' => with_ctrl(' '),
        '\x01'..='\x1f' => {
            let capital = char::from(character as u8 + CONTROL_OFFSET);
            with_ctrl(capital.to_ascii_lowercase())
        }
        _ => KeyCode::Char(character).into(),
    }
}

fn with_ctrl(character: char) -> KeyEvent {
    KeyEvent::new(KeyCode::Char(character)).modifiers(KeyModifiers::CTRL)
}

/// The key that `ESC O` and one more byte spell.
pub fn from_single_shift(last: u8) -> Option<KeyEvent> {
    match last {
        b'M' => Some(KeyCode::Enter.into()),
        b'j'..=b'y' => Some(from_character(char::from(last - KEYPAD_OFFSET))),
        b'E' => Some(KeyCode::KeypadBegin.into()),
        _ => parse(&[ESC, b'O', last])?.as_key(),
    }
}

/// The event in a control sequence. Replies to queries and released keys give none.
pub fn from_sequence(csi: Csi<'_>) -> Option<Event> {
    let event = match csi.name() {
        // terminput overflows on a mouse report with a position of 0.
        (None | Some(b'<'), None, b'M' | b'm') if csi.number(1) == 0 || csi.number(2) == 0 => return None,
        (None, None, b'~') if csi.number(0) == OTHER_KEY => {
            let key = number(csi.fields().nth(2)?);
            parse_as_kitty_key(key, csi)?
        }
        (None, None, b'u') => match latin_key(csi) {
            Some(key) => parse_as_kitty_key(key, csi)?,
            None => parse(csi.0)?,
        },
        (None, None, b'E') => Event::Key(KeyCode::KeypadBegin.into()),
        // This reports the position of the cursor. Only on the first row does it look like F3.
        (None, None, b'R') if csi.number(0) > 1 => return None,
        (None | Some(b'<'), None, _) => parse(csi.0)?,
        _ => return None,
    };
    match event {
        Event::Key(key) => normalise(key).map(Event::Key),
        other => Some(other),
    }
}

pub fn parse(sequence: &[u8]) -> Option<Event> {
    Event::parse_from(sequence).ok().flatten()
}

/// The event for `key` with the modifiers of `csi`, by way of a spelling that terminput knows.
fn parse_as_kitty_key(key: u32, csi: Csi<'_>) -> Option<Event> {
    let sequence = format!("\x1b[{key};{}u", modifier_parameter(csi));
    parse(sequence.as_bytes())
}

/// This is 1 more than the bits of the modifiers.
fn modifier_parameter(csi: Csi<'_>) -> u16 {
    csi.number(1).max(1)
}

/// With Ctrl on a Cyrillic or Greek layout, kitty's protocol also names the key in that place on a US keyboard.
fn latin_key(csi: Csi<'_>) -> Option<u32> {
    let mut codes = csi.fields().next()?.split(|byte| *byte == b':').map(number);
    let typed = codes.next()?;
    let _shifted = codes.next()?;
    let on_us_keyboard = codes.next()?;
    let modifier_bits = modifier_parameter(csi) - 1;
    let has_ctrl = modifier_bits & u16::from(KeyModifiers::CTRL.bits()) != 0;
    if has_ctrl && typed > LAST_ASCII { Some(on_us_keyboard) } else { None }
}

/// The one form of a pressed key. Releases, modifiers on their own and lock keys give none.
fn normalise(key: KeyEvent) -> Option<KeyEvent> {
    if key.kind == KeyEventKind::Release {
        return None;
    }
    let KeyEvent { mut code, mut modifiers, .. } = key;
    match code {
        KeyCode::Modifier(..) | KeyCode::CapsLock | KeyCode::NumLock | KeyCode::ScrollLock => return None,
        // This is xterm's name for the backspace key.
        KeyCode::Char('\x08') => code = KeyCode::Backspace,
        KeyCode::Char(character) if character.is_control() => {
            let typed = from_character(character);
            code = typed.code;
            modifiers |= typed.modifiers;
        }
        KeyCode::Char(character) => {
            let is_locked = key.state.contains(KeyEventState::CAPS_LOCK) && !modifiers.contains(KeyModifiers::CTRL);
            if modifiers.contains(KeyModifiers::SHIFT) || is_locked {
                code = KeyCode::Char(capital_of(character));
            }
            modifiers -= KeyModifiers::SHIFT;
        }
        _ => {}
    }
    Some(KeyEvent::new(code).modifiers(modifiers))
}

/// A character whose capital is several characters, such as `ß`, stays as it is.
fn capital_of(character: char) -> char {
    let mut capitals = character.to_uppercase();
    match capitals.next() {
        Some(capital) if capitals.next().is_none() => capital,
        _ => character,
    }
}
