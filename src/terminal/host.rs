//! Sequences for the user's own terminal. No text put into one can end it early.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

/// Saves the title; turns on the alternate screen, bracketed paste, focus reports, and kitty's and xterm's
/// unambiguous keys; turns wrapping off; and asks for the foreground and background.
pub const ENTER: &[u8] =
    b"\x1b[22;0t\x1b[?1049h\x1b[?7l\x1b[?2004h\x1b[?1004h\x1b[>4;2m\x1b[>5u\x1b[m\x1b]10;?\x1b\\\x1b]11;?\x1b\\";

/// Undoes [`ENTER`], [`mouse_reporting`] and whatever a frame, even half of one, left set.
pub const LEAVE: &[u8] =
    b"\x1b[?2026l\x1b[?1003l\x1b[?1002l\x1b[?1000l\x1b[?1006l\x1b[<u\x1b[>4m\x1b[?1004l\x1b[?2004l\
    \x1b[?7h\x1b[m\x1b[0 q\x1b[?25h\x1b[?1049l\x1b[23;0t";

/// The query that every terminal answers (DA1), once it has taken in all that came before.
pub const ASK_ATTRIBUTES: &[u8] = b"\x1b[c";

const TEXT_LIMIT: usize = 512;

pub type Rgb = [u8; 3];

/// The default colours of the user's terminal, as far as it has told them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct HostColours {
    pub foreground: Option<Rgb>,
    pub background: Option<Rgb>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum MouseLevel {
    #[default]
    Off,
    /// Buttons, the wheel, and movement with a button down.
    Drag,
    /// All movement too.
    Motion,
}

pub fn mouse_reporting(level: MouseLevel) -> &'static [u8] {
    match level {
        MouseLevel::Off => b"\x1b[?1003l\x1b[?1002l\x1b[?1000l\x1b[?1006l",
        MouseLevel::Drag => b"\x1b[?1003l\x1b[?1000h\x1b[?1002h\x1b[?1006h",
        MouseLevel::Motion => b"\x1b[?1000h\x1b[?1002h\x1b[?1003h\x1b[?1006h",
    }
}

pub fn clipboard(text: &str) -> Vec<u8> {
    format!("\x1b]52;c;{}\x07", STANDARD.encode(text)).into_bytes()
}

pub fn title(text: &str) -> Vec<u8> {
    format!("\x1b]2;{}\x07", printable(text)).into_bytes()
}

/// A desktop notification in the dialect of the terminal that `TERM_PROGRAM`, or else `TERM`, names.
pub fn notification(title: &str, body: &str, term_program: &str) -> Vec<u8> {
    // A semicolon would start another field, or make one of ConEmu's commands of a leading number.
    let [title, body] = [title, body].map(|text| printable(text).replace(';', ","));
    let terminal = term_program.to_lowercase();
    let sequence = if terminal.contains("kitty") {
        format!("\x1b]99;i=cube:d=0;{title}\x1b\\\x1b]99;i=cube:p=body;{body}\x1b\\")
    } else if terminal.contains("iterm") {
        format!("\x1b]9;{title}: {body}\x07")
    } else {
        format!("\x1b]777;notify;{title};{body}\x07")
    };
    sequence.into_bytes()
}

/// The start of `text`, with spaces for its control characters.
pub fn printable(text: &str) -> String {
    text.chars().take(TEXT_LIMIT).map(|character| if character.is_control() { ' ' } else { character }).collect()
}
