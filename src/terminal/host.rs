//! Sequences for the user's own terminal. No text put into one can end it early.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use serde::{Deserialize, Serialize};

/// Sets the user's terminal up for cube.
pub const ENTER: &[u8] = concat!(
    "\x1b[22;0t",      // Save the title.
    "\x1b[?1049h",     // Switch to the alternate screen.
    "\x1b[?7l",        // Turn wrapping off.
    "\x1b[?2004h",     // Turn bracketed paste on.
    "\x1b[?1004h",     // Turn focus reports on.
    "\x1b[>4;2m",      // Turn xterm's unambiguous keys on.
    "\x1b[>5u",        // Turn kitty's unambiguous keys on.
    "\x1b[m",          // Reset the pen.
    "\x1b]10;?\x1b\\", // Ask for the foreground.
    "\x1b]11;?\x1b\\", // Ask for the background.
)
.as_bytes();

/// Undoes [`ENTER`], [`mouse_reporting`] and whatever a frame, even half of one, left set.
pub const LEAVE: &[u8] = concat!(
    "\x1b[?2026l",                       // End any synchronized frame.
    "\x1b[?1003l\x1b[?1002l\x1b[?1000l", // Turn mouse tracking off.
    "\x1b[?1006l",                       // Turn the SGR encoding of the mouse off.
    "\x1b[<u",                           // Turn kitty's unambiguous keys off.
    "\x1b[>4m",                          // Turn xterm's unambiguous keys off.
    "\x1b[?1004l",                       // Turn focus reports off.
    "\x1b[?2004l",                       // Turn bracketed paste off.
    "\x1b[?7h",                          // Turn wrapping on.
    "\x1b[m",                            // Reset the pen.
    "\x1b]8;;\x1b\\",                    // End any link.
    "\x1b[0 q",                          // Reset the cursor's shape.
    "\x1b[?25h",                         // Show the cursor.
    "\x1b[?1049l",                       // Switch to the main screen.
    "\x1b[23;0t",                        // Restore the title.
)
.as_bytes();

/// The query that every terminal answers (DA1), once it has taken in all that came before.
pub const ASK_ATTRIBUTES: &[u8] = b"\x1b[c";

/// The most characters of a title or a notification.
const TEXT_LIMIT: usize = 512;

pub type Rgb = [u8; 3];

/// The default colours of the user's terminal, as far as it has told them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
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

/// Mode 1000 reports buttons, 1002 drags and 1003 all movement. Mode 1006 chooses the SGR encoding.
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
    let title = notification_field(title);
    let body = notification_field(body);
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

/// A semicolon would start another field, or make one of ConEmu's commands of a leading number.
fn notification_field(text: &str) -> String {
    printable(text).replace(';', ",")
}

/// The start of `text`, with spaces for its control characters.
pub fn printable(text: &str) -> String {
    let start = text.chars().take(TEXT_LIMIT);
    start.map(|character| if character.is_control() { ' ' } else { character }).collect()
}
