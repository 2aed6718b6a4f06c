//! Spells keys, pastes, focus changes and the mouse as a pane's program asked for them.

use terminput::{Event, KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind, ScrollDirection};
use vt100::{MouseProtocolEncoding, MouseProtocolMode};

use super::Terminal;
use super::modes::{KITTY_ALTERNATE_KEYS, KITTY_DISAMBIGUATE};

const ARROWS_FOR_A_WHEEL_STEP: usize = 3;

impl Terminal {
    /// The bytes to write to the program; none if it did not ask for such events. Mouse positions count from 0.
    pub fn encode(&self, event: &Event) -> Vec<u8> {
        match event {
            Event::Key(key) => self.encode_key(*key).into_bytes(),
            Event::Paste(text) => self.encode_paste(text).into_bytes(),
            Event::Mouse(mouse) => self.encode_mouse(*mouse).unwrap_or_default(),
            Event::FocusGained if self.emulator.modes.focus_reports => b"\x1b[I".to_vec(),
            Event::FocusLost if self.emulator.modes.focus_reports => b"\x1b[O".to_vec(),
            _ => Vec::new(),
        }
    }

    fn encode_paste(&self, text: &str) -> String {
        if !self.bracketed_paste() {
            return text.replace("\r\n", "\r").replace('\n', "\r");
        }
        // ESC and CSI could end the bracket, and some programs end it at Ctrl-c.
        format!("\x1b[200~{}\x1b[201~", text.replace(['\x1b', '\u{9b}', '\x03'], ""))
    }

    fn encode_key(&self, key: KeyEvent) -> String {
        let KeyEvent { code, modifiers, .. } = key;
        let character = match code {
            KeyCode::Char(character) if modifiers.contains(KeyModifiers::SHIFT) => character.to_ascii_uppercase(),
            KeyCode::Char(character) => character,
            KeyCode::Enter => '\r',
            KeyCode::Tab => '\t',
            KeyCode::Backspace => '\x7f',
            KeyCode::Esc => '\x1b',
            _ => return self.function_key(code, modifiers).unwrap_or_default(),
        };
        // The shift that makes a character is part of it.
        let modifiers = if character.is_control() { modifiers } else { modifiers - KeyModifiers::SHIFT };
        let with_shift = if character.is_uppercase() { modifiers | KeyModifiers::SHIFT } else { modifiers };
        let flags = self.emulator.page().kitty_flags;
        if flags & KITTY_DISAMBIGUATE != 0 && (!modifiers.is_empty() || code == KeyCode::Esc) {
            return kitty_key(character, with_shift, flags & KITTY_ALTERNATE_KEYS != 0);
        }
        let legacy = legacy_key(character, modifiers);
        let spelt_out = match self.emulator.modes.modify_other_keys {
            0 => false,
            1 => legacy.is_none(),
            // From a terminal without such spellings, this is also what a quick Esc and a letter look like.
            _ if modifiers == KeyModifiers::ALT && !character.is_control() => false,
            _ => !modifiers.is_empty() && (code, modifiers) != (KeyCode::Tab, KeyModifiers::SHIFT),
        };
        match legacy {
            _ if spelt_out => format!("\x1b[27;{};{}~", with_shift.bits() + 1, u32::from(character)),
            Some(text) if code == KeyCode::Enter && self.emulator.modes.newline => text + "\n",
            Some(text) => text,
            // A shortcut of the desktop's is not text.
            None if modifiers.contains(KeyModifiers::SUPER) => String::new(),
            None => legacy_key(character, modifiers & KeyModifiers::ALT).unwrap_or_default(),
        }
    }

    fn function_key(&self, code: KeyCode, modifiers: KeyModifiers) -> Option<String> {
        let kitty = self.emulator.page().kitty_flags & KITTY_DISAMBIGUATE != 0;
        let (number, last) = match code {
            KeyCode::Up => (1, 'A'),
            KeyCode::Down => (1, 'B'),
            KeyCode::Right => (1, 'C'),
            KeyCode::Left => (1, 'D'),
            KeyCode::KeypadBegin => (1, 'E'),
            KeyCode::End => (1, 'F'),
            KeyCode::Home => (1, 'H'),
            KeyCode::Insert => (2, '~'),
            KeyCode::Delete => (3, '~'),
            KeyCode::PageUp => (5, '~'),
            KeyCode::PageDown => (6, '~'),
            KeyCode::F(3) if kitty => (13, '~'),
            KeyCode::F(key @ 1..=4) => (1, char::from(b'O' + key)),
            KeyCode::F(key @ 5..=12) => ([15, 17, 18, 19, 20, 21, 23, 24][usize::from(key - 5)], '~'),
            KeyCode::F(key @ 13..=35) if kitty => (57363 + u32::from(key), 'u'),
            KeyCode::F(key @ 13..=24) => {
                return self.function_key(KeyCode::F(key - 12), modifiers | KeyModifiers::SHIFT);
            }
            _ => return None,
        };
        Some(match number {
            _ if !modifiers.is_empty() => format!("\x1b[{number};{}{last}", modifiers.bits() + 1),
            1 if !kitty && (last >= 'P' || self.screen().application_cursor()) => format!("\x1bO{last}"),
            1 => format!("\x1b[{last}"),
            _ => format!("\x1b[{number}{last}"),
        })
    }

    fn encode_mouse(&self, mouse: MouseEvent) -> Option<Vec<u8>> {
        let mode = self.screen().mouse_protocol_mode();
        let mut code = match (mouse.kind, mode) {
            (MouseEventKind::Scroll(direction), MouseProtocolMode::None) => return self.wheel_as_arrows(direction),
            (_, MouseProtocolMode::None) | (MouseEventKind::Up(_), MouseProtocolMode::Press) => return None,
            (MouseEventKind::Down(button) | MouseEventKind::Up(button), _) => button_code(button)?,
            (MouseEventKind::Drag(button), MouseProtocolMode::ButtonMotion | MouseProtocolMode::AnyMotion) => {
                32 + button_code(button)?
            }
            (MouseEventKind::Moved, MouseProtocolMode::AnyMotion) => 35,
            (MouseEventKind::Scroll(ScrollDirection::Up), _) => 64,
            (MouseEventKind::Scroll(ScrollDirection::Down), _) => 65,
            (MouseEventKind::Scroll(ScrollDirection::Left), _) => 66,
            (MouseEventKind::Scroll(ScrollDirection::Right), _) => 67,
            _ => return None,
        };
        if mode != MouseProtocolMode::Press {
            // Shift, Alt and Ctrl, in the order that both have them.
            code += u32::from(mouse.modifiers.bits() & 0b111) << 2;
        }
        let released = matches!(mouse.kind, MouseEventKind::Up(_));
        let (column, row) = (u32::from(mouse.column) + 1, u32::from(mouse.row) + 1);
        // Only the SGR encoding says which button was released.
        let values = [if released { code | 3 } else { code }, column, row].map(|value| value + 32);
        Some(match self.screen().mouse_protocol_encoding() {
            MouseProtocolEncoding::Sgr => {
                format!("\x1b[<{code};{column};{row}{}", if released { 'm' } else { 'M' }).into_bytes()
            }
            _ if self.emulator.modes.decimal_mouse => format!("\x1b[{};{column};{row}M", values[0]).into_bytes(),
            MouseProtocolEncoding::Utf8 => {
                format!("\x1b[M{}", values.into_iter().map(char::from_u32).collect::<Option<String>>()?).into_bytes()
            }
            MouseProtocolEncoding::Default => [*b"\x1b[M", values.map(|value| value.min(255) as u8)].concat(),
        })
    }

    fn wheel_as_arrows(&self, direction: ScrollDirection) -> Option<Vec<u8>> {
        let arrow = match direction {
            _ if !self.alternate_screen() || self.emulator.modes.no_wheel_arrows => return None,
            ScrollDirection::Up => KeyCode::Up,
            ScrollDirection::Down => KeyCode::Down,
            ScrollDirection::Left | ScrollDirection::Right => return None,
        };
        Some(self.encode_key(arrow.into()).repeat(ARROWS_FOR_A_WHEEL_STEP).into_bytes())
    }
}

fn button_code(button: MouseButton) -> Option<u32> {
    match button {
        MouseButton::Left => Some(0),
        MouseButton::Middle => Some(1),
        MouseButton::Right => Some(2),
        MouseButton::Unknown => None,
    }
}

fn kitty_key(character: char, modifiers: KeyModifiers, with_alternate: bool) -> String {
    let unshifted = character.to_lowercase().next().unwrap_or(character);
    let mut sequence = format!("\x1b[{}", u32::from(unshifted));
    if with_alternate && unshifted != character {
        sequence += &format!(":{}", u32::from(character));
    }
    if !modifiers.is_empty() {
        sequence += &format!(";{}", modifiers.bits() + 1);
    }
    sequence + "u"
}

/// The traditional spelling, if there is one that keeps the modifiers.
fn legacy_key(character: char, modifiers: KeyModifiers) -> Option<String> {
    let alt = if modifiers.intersects(KeyModifiers::ALT | KeyModifiers::META) { "\x1b" } else { "" };
    let character = match (modifiers - KeyModifiers::ALT - KeyModifiers::META, character) {
        (KeyModifiers::NONE, _) => character,
        (KeyModifiers::SHIFT, '\t') => return Some(format!("{alt}\x1b[Z")),
        (KeyModifiers::CTRL, '@'..='~') => char::from(if character == '~' { 0x1e } else { character as u8 & 0x1f }),
        (KeyModifiers::CTRL, ' ' | '2') => '\0',
        (KeyModifiers::CTRL, '3'..='7') => char::from(character as u8 - b'3' + 0x1b),
        (KeyModifiers::CTRL, '8' | '?') => '\x7f',
        (KeyModifiers::CTRL, '/' | '-') => '\x1f',
        (KeyModifiers::CTRL, '\x7f') => '\x08',
        _ => return None,
    };
    Some(format!("{alt}{character}"))
}
