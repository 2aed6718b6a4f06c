//! Names for the control characters and the fixed escape sequences that the rest of this module reads and writes.

pub const BEL: u8 = 0x07;
pub const BACKSPACE: u8 = 0x08;
pub const VERTICAL_TAB: u8 = 0x0b;
pub const FORM_FEED: u8 = 0x0c;
pub const SHIFT_OUT: u8 = 0x0e;
pub const SHIFT_IN: u8 = 0x0f;
pub const CANCEL: u8 = 0x18;
pub const SUBSTITUTE: u8 = 0x1a;
pub const ESC: u8 = 0x1b;
pub const DELETE: u8 = 0x7f;

/// Opens a control sequence.
pub const CSI: &[u8] = b"\x1b[";
pub const RESET_PEN: &[u8] = b"\x1b[m";

pub const CURSOR_UP: &[u8] = b"\x1b[A";
pub const CURSOR_RIGHT: &[u8] = b"\x1b[C";
pub const CURSOR_HOME: &[u8] = b"\x1b[H";
pub const SAVE_CURSOR: &[u8] = b"\x1b7";
pub const RESTORE_CURSOR: &[u8] = b"\x1b8";
pub const SHOW_CURSOR: &[u8] = b"\x1b[?25h";
pub const HIDE_CURSOR: &[u8] = b"\x1b[?25l";

pub const ERASE_REST_OF_ROW: &[u8] = b"\x1b[K";
pub const ERASE_ROW: &[u8] = b"\x1b[2K";
pub const ERASE_TWO_CELLS: &[u8] = b"\x1b[2X";
pub const ERASE_SCREEN: &[u8] = b"\x1b[2J";
pub const ERASE_SCROLLBACK: &[u8] = b"\x1b[3J";

pub const RESET_MARGINS: &[u8] = b"\x1b[r";
/// Makes positions count from the top of the screen, and not from the top margin.
pub const ORIGIN_MODE_OFF: &[u8] = b"\x1b[?6l";
pub const USE_ALTERNATE_SCREEN: &[u8] = b"\x1b[?47h";
pub const USE_MAIN_SCREEN: &[u8] = b"\x1b[?47l";

pub const NORMAL_CURSOR_KEYS: &[u8] = b"\x1b[?1l";
pub const NUMERIC_KEYPAD: &[u8] = b"\x1b>";
pub const ALL_MOUSE_TRACKING_OFF: &[u8] = b"\x1b[?9;1000;1002;1003l";

/// A terminal shows nothing of a synchronized frame until it has read the end of it.
pub const BEGIN_FRAME: &[u8] = b"\x1b[?2026h";
pub const END_FRAME: &[u8] = b"\x1b[?2026l";

pub const PASTE_START: &str = "\x1b[200~";
pub const PASTE_END: &str = "\x1b[201~";
pub const FOCUS_GAINED: &[u8] = b"\x1b[I";
pub const FOCUS_LOST: &[u8] = b"\x1b[O";

/// The first parameter of a key as xterm's modifyOtherKeys spells it: `CSI 27 ; modifiers ; character ~`.
pub const OTHER_KEY: u16 = 27;
