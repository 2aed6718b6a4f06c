//! Spells keys, pastes, focus changes and the mouse as a pane's program asked for them.

use terminput::{Event, KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind, ScrollDirection};
use vt100::{MouseProtocolEncoding, MouseProtocolMode};

use super::ansi::{self, ESC, OTHER_KEY, PASTE_END, PASTE_START};
use super::emulator::Emulator;
use super::modes::{KittyKeyboard, Modes, ModifyOtherKeys};

const ARROWS_FOR_A_WHEEL_STEP: usize = 3;
/// ESC and CSI could end a bracketed paste early, and some programs end it at Ctrl-c.
const UNSAFE_IN_PASTE: [char; 3] = ['\x1b', '\u{9b}', '\x03'];

/// The final bytes of F1 to F4.
const F1_TO_F4: [char; 4] = ['P', 'Q', 'R', 'S'];
/// The numbers of F5 to F12.
const F5_TO_F12: [u32; 8] = [15, 17, 18, 19, 20, 21, 23, 24];
/// The number of F13 in kitty's protocol, which those up to F35 follow.
const KITTY_F13: u32 = 57376;

// The parts of the button code in a mouse report.
const NO_BUTTON: u32 = 3;
const MOVING: u32 = 32;
const WHEEL: u32 = 64;
/// The older encodings add this to each value, to make it a printable character.
const PRINTABLE_OFFSET: u32 = 32;
const OLD_MOUSE_REPORT: &str = "\x1b[M";

/// The modes of one pane that decide how its input is spelt.
pub struct Encoder<'a> {
    screen: &'a vt100::Screen,
    modes: &'a Modes,
    kitty: &'a KittyKeyboard,
}

impl<'a> Encoder<'a> {
    pub fn new(emulator: &'a Emulator) -> Self {
        Self { screen: emulator.grid.screen(), modes: &emulator.modes, kitty: &emulator.screen_modes().kitty }
    }

    pub fn encode(&self, event: &Event) -> Vec<u8> {
        match event {
            Event::Key(key) => self.key(*key).into_bytes(),
            Event::Paste(text) => self.paste(text).into_bytes(),
            Event::Mouse(mouse) => self.mouse(*mouse).unwrap_or_default(),
            Event::FocusGained if self.modes.focus_reports => ansi::FOCUS_GAINED.to_vec(),
            Event::FocusLost if self.modes.focus_reports => ansi::FOCUS_LOST.to_vec(),
            _ => Vec::new(),
        }
    }

    fn paste(&self, text: &str) -> String {
        if !self.screen.bracketed_paste() {
            return text.replace("\r\n", "\r").replace('\n', "\r");
        }
        let safe_text = text.replace(UNSAFE_IN_PASTE, "");
        format!("{PASTE_START}{safe_text}{PASTE_END}")
    }

    fn key(&self, key: KeyEvent) -> String {
        let KeyEvent { code, mut modifiers, .. } = key;
        let Some(character) = character_of(key) else {
            return self.function_key(code, modifiers).unwrap_or_default();
        };
        // The shift that makes a character is part of it.
        if !character.is_control() {
            modifiers -= KeyModifiers::SHIFT;
        }
        let is_ambiguous = !modifiers.is_empty() || code == KeyCode::Esc;
        if self.kitty.disambiguates() && is_ambiguous {
            return self.kitty_key(character, with_shift_of(character, modifiers));
        }

        let legacy = legacy_key(character, modifiers);
        let is_spelt_out = match self.modes.modify_other_keys {
            ModifyOtherKeys::Off => false,
            ModifyOtherKeys::WhereNeeded => legacy.is_none(),
            ModifyOtherKeys::All => !always_keeps_legacy_spelling(code, character, modifiers),
        };
        if is_spelt_out {
            let parameter = modifier_parameter(with_shift_of(character, modifiers));
            return format!("\x1b[{OTHER_KEY};{parameter};{}~", u32::from(character));
        }
        match legacy {
            Some(text) if code == KeyCode::Enter && self.modes.newline => text + "\n",
            Some(text) => text,
            // A shortcut of the desktop's is not text.
            None if modifiers.contains(KeyModifiers::SUPER) => String::new(),
            None => legacy_key(character, modifiers & KeyModifiers::ALT).unwrap_or_default(),
        }
    }

    fn kitty_key(&self, character: char, modifiers: KeyModifiers) -> String {
        let unshifted = character.to_lowercase().next().unwrap_or(character);
        let mut sequence = format!("\x1b[{}", u32::from(unshifted));
        if self.kitty.reports_alternate_keys() && unshifted != character {
            sequence += &format!(":{}", u32::from(character));
        }
        if !modifiers.is_empty() {
            sequence += &format!(";{}", modifier_parameter(modifiers));
        }
        sequence + "u"
    }

    /// Spells a key that has no character, such as an arrow or F5.
    fn function_key(&self, code: KeyCode, modifiers: KeyModifiers) -> Option<String> {
        let uses_kitty = self.kitty.disambiguates();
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
            // The usual spelling of F3 looks like a report of the cursor's position.
            KeyCode::F(3) if uses_kitty => (13, '~'),
            KeyCode::F(key @ 1..=4) => (1, F1_TO_F4[usize::from(key - 1)]),
            KeyCode::F(key @ 5..=12) => (F5_TO_F12[usize::from(key - 5)], '~'),
            KeyCode::F(key @ 13..=35) if uses_kitty => (KITTY_F13 + u32::from(key - 13), 'u'),
            KeyCode::F(key @ 13..=24) => {
                return self.function_key(KeyCode::F(key - 12), modifiers | KeyModifiers::SHIFT);
            }
            _ => return None,
        };
        if !modifiers.is_empty() {
            return Some(format!("\x1b[{number};{}{last}", modifier_parameter(modifiers)));
        }
        if number != 1 {
            return Some(format!("\x1b[{number}{last}"));
        }
        let uses_single_shift = F1_TO_F4.contains(&last) || self.screen.application_cursor();
        if uses_single_shift && !uses_kitty {
            return Some(format!("\x1bO{last}"));
        }
        Some(format!("\x1b[{last}"))
    }

    fn mouse(&self, mouse: MouseEvent) -> Option<Vec<u8>> {
        let mode = self.screen.mouse_protocol_mode();
        if mode == MouseProtocolMode::None {
            return self.wheel_as_arrows(mouse.kind);
        }
        let mut code = mouse_code(mouse.kind, mode)?;
        if mode != MouseProtocolMode::Press {
            code += mouse_modifier_bits(mouse.modifiers);
        }
        self.mouse_report(code, mouse)
    }

    fn mouse_report(&self, code: u32, mouse: MouseEvent) -> Option<Vec<u8>> {
        let is_release = matches!(mouse.kind, MouseEventKind::Up(_));
        let column = u32::from(mouse.column) + 1;
        let row = u32::from(mouse.row) + 1;
        let encoding = self.screen.mouse_protocol_encoding();
        if encoding == MouseProtocolEncoding::Sgr {
            let last = if is_release { 'm' } else { 'M' };
            return Some(format!("\x1b[<{code};{column};{row}{last}").into_bytes());
        }

        // Only the SGR encoding says which button was released.
        let code = if is_release { code | NO_BUTTON } else { code };
        if self.modes.decimal_mouse {
            return Some(format!("\x1b[{};{column};{row}M", code + PRINTABLE_OFFSET).into_bytes());
        }
        let values = [code, column, row].map(|value| value + PRINTABLE_OFFSET);
        if encoding == MouseProtocolEncoding::Utf8 {
            let characters: Option<String> = values.into_iter().map(char::from_u32).collect();
            return Some(format!("{OLD_MOUSE_REPORT}{}", characters?).into_bytes());
        }
        let bytes = values.map(|value| u8::try_from(value).unwrap_or(u8::MAX));
        Some([OLD_MOUSE_REPORT.as_bytes(), &bytes].concat())
    }

    /// On the alternate screen, a program that does not track the mouse gets arrow keys for the wheel.
    fn wheel_as_arrows(&self, kind: MouseEventKind) -> Option<Vec<u8>> {
        if !self.screen.alternate_screen() || self.modes.no_wheel_arrows {
            return None;
        }
        let arrow = match kind {
            MouseEventKind::Scroll(ScrollDirection::Up) => KeyCode::Up,
            MouseEventKind::Scroll(ScrollDirection::Down) => KeyCode::Down,
            _ => return None,
        };
        let arrows = self.key(arrow.into()).repeat(ARROWS_FOR_A_WHEEL_STEP);
        Some(arrows.into_bytes())
    }
}

fn character_of(key: KeyEvent) -> Option<char> {
    match key.code {
        KeyCode::Char(character) if key.modifiers.contains(KeyModifiers::SHIFT) => Some(character.to_ascii_uppercase()),
        KeyCode::Char(character) => Some(character),
        KeyCode::Enter => Some('\r'),
        KeyCode::Tab => Some('\t'),
        KeyCode::Backspace => Some('\x7f'),
        KeyCode::Esc => Some('\x1b'),
        _ => None,
    }
}

/// The spellings that list modifiers list Shift for a capital.
fn with_shift_of(character: char, modifiers: KeyModifiers) -> KeyModifiers {
    if character.is_uppercase() { modifiers | KeyModifiers::SHIFT } else { modifiers }
}

/// Sequences count modifiers from 1, which means none.
fn modifier_parameter(modifiers: KeyModifiers) -> u8 {
    modifiers.bits() + 1
}

/// Whether a key is not spelt out even at the highest level of modifyOtherKeys.
fn always_keeps_legacy_spelling(code: KeyCode, character: char, modifiers: KeyModifiers) -> bool {
    // From a terminal without unambiguous keys, a quick Esc and a letter look like Alt with that letter.
    let may_be_esc_and_letter = modifiers == KeyModifiers::ALT && !character.is_control();
    let is_back_tab = code == KeyCode::Tab && modifiers == KeyModifiers::SHIFT;
    modifiers.is_empty() || may_be_esc_and_letter || is_back_tab
}

/// The traditional spelling, if there is one that keeps the modifiers.
fn legacy_key(character: char, modifiers: KeyModifiers) -> Option<String> {
    const BACK_TAB: &str = "\x1b[Z";
    let alt_or_meta = KeyModifiers::ALT | KeyModifiers::META;
    let prefix = if modifiers.intersects(alt_or_meta) { "\x1b" } else { "" };
    match modifiers - alt_or_meta {
        KeyModifiers::NONE => Some(format!("{prefix}{character}")),
        KeyModifiers::SHIFT if character == '\t' => Some(format!("{prefix}{BACK_TAB}")),
        KeyModifiers::CTRL => Some(format!("{prefix}{}", with_ctrl(character)?)),
        _ => None,
    }
}

/// The control character that a key traditionally sends with Ctrl.
fn with_ctrl(character: char) -> Option<char> {
    const CONTROL_BITS: u8 = 0x1f;
    match character {
        '@'..='}' => Some(char::from(character as u8 & CONTROL_BITS)),
        '~' => Some('\x1e'),
        ' ' | '2' => Some('\0'),
        '3'..='7' => Some(char::from(ESC + (character as u8 - b'3'))),
        '8' | '?' => Some('\x7f'),
        '/' | '-' => Some('\x1f'),
        '\x7f' => Some('\x08'),
        _ => None,
    }
}

/// The button code for what the mouse did, if the program's kind of tracking reports that.
fn mouse_code(kind: MouseEventKind, mode: MouseProtocolMode) -> Option<u32> {
    let reports_releases = mode != MouseProtocolMode::Press;
    let reports_motion = mode == MouseProtocolMode::AnyMotion;
    let reports_drags = reports_motion || mode == MouseProtocolMode::ButtonMotion;
    match kind {
        MouseEventKind::Down(button) => button_code(button),
        MouseEventKind::Up(button) if reports_releases => button_code(button),
        MouseEventKind::Drag(button) if reports_drags => Some(MOVING + button_code(button)?),
        MouseEventKind::Moved if reports_motion => Some(MOVING + NO_BUTTON),
        MouseEventKind::Scroll(ScrollDirection::Up) => Some(WHEEL),
        MouseEventKind::Scroll(ScrollDirection::Down) => Some(WHEEL + 1),
        MouseEventKind::Scroll(ScrollDirection::Left) => Some(WHEEL + 2),
        MouseEventKind::Scroll(ScrollDirection::Right) => Some(WHEEL + 3),
        _ => None,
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

/// A button code has Shift, Alt and Ctrl in the same order as terminput does, above the two bits of the button.
fn mouse_modifier_bits(modifiers: KeyModifiers) -> u32 {
    let reported = modifiers & (KeyModifiers::SHIFT | KeyModifiers::ALT | KeyModifiers::CTRL);
    u32::from(reported.bits()) << 2
}
