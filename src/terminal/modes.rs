//! The modes that a program can set, and the state of those that vt100 does not keep.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::scan::Csi;

/// The number of modifyOtherKeys among xterm's key modifier options.
pub const MODIFY_OTHER_KEYS_OPTION: u16 = 4;
const TAB_WIDTH: u16 = 8;

/// A mode's number. The standard modes and the private ones, which are written with `?`, are numbered separately.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Standard(u16),
    Private(u16),
}

impl Mode {
    pub const INSERT: Self = Self::Standard(4);
    /// A line feed also returns the carriage, and Enter sends both.
    pub const NEWLINE: Self = Self::Standard(20);

    pub const APPLICATION_CURSOR_KEYS: Self = Self::Private(1);
    pub const COLUMNS_132: Self = Self::Private(3);
    /// Positions count from the top margin.
    pub const ORIGIN: Self = Self::Private(6);
    pub const WRAP: Self = Self::Private(7);
    pub const CURSOR_VISIBLE: Self = Self::Private(25);
    pub const FOCUS_REPORTS: Self = Self::Private(1004);
    pub const BRACKETED_PASTE: Self = Self::Private(2004);
    pub const SYNCHRONIZED: Self = Self::Private(2026);

    pub const ALTERNATE_SCREEN: Self = Self::Private(47);
    /// The alternate screen is erased on leaving it.
    pub const ALTERNATE_SCREEN_ERASING: Self = Self::Private(1047);
    /// Setting it saves the cursor, and resetting it restores the cursor.
    pub const SAVED_CURSOR: Self = Self::Private(1048);
    /// The alternate screen starts empty, and leaving it restores the cursor.
    pub const ALTERNATE_SCREEN_SAVING_CURSOR: Self = Self::Private(1049);

    // Each kind of mouse tracking reports all that the one before it does.
    pub const MOUSE_PRESSES: Self = Self::Private(9);
    pub const MOUSE_BUTTONS: Self = Self::Private(1000);
    pub const MOUSE_DRAGS: Self = Self::Private(1002);
    pub const MOUSE_MOTION: Self = Self::Private(1003);
    pub const UTF8_MOUSE: Self = Self::Private(1005);
    pub const SGR_MOUSE: Self = Self::Private(1006);
    pub const WHEEL_AS_ARROWS: Self = Self::Private(1007);
    pub const DECIMAL_MOUSE: Self = Self::Private(1015);

    /// The mode that `number` stands for as a parameter of `csi`.
    pub fn named_in(csi: Csi<'_>, number: u16) -> Self {
        if csi.is_private() { Self::Private(number) } else { Self::Standard(number) }
    }

    /// The sequence that turns the mode on or off.
    pub fn sequence(self, switch: Switch) -> String {
        let last = if switch == Switch::On { 'h' } else { 'l' };
        match self {
            Self::Standard(number) => format!("\x1b[{number}{last}"),
            Self::Private(number) => format!("\x1b[?{number}{last}"),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Switch {
    On,
    Off,
}

#[derive(Default, Clone, Serialize, Deserialize)]
pub struct Modes {
    pub main_screen: ScreenModes,
    pub alternate_screen: ScreenModes,
    pub charsets: Charsets,
    pub tab_stops: TabStops,
    pub insert: bool,
    pub newline: bool,
    pub no_wrap: bool,
    pub synchronized: bool,
    pub focus_reports: bool,
    pub decimal_mouse: bool,
    pub no_wheel_arrows: bool,
    pub modify_other_keys: ModifyOtherKeys,
}

impl Modes {
    /// Whether text can go to vt100 as it is.
    pub fn prints_plainly(&self) -> bool {
        !self.insert && !self.no_wrap && !self.charsets.draws_lines()
    }

    pub fn forget_margins(&mut self) {
        self.main_screen.forget_margins();
        self.alternate_screen.forget_margins();
    }
}

/// What each of the two screens has for itself. Margins and origin mirror vt100's, which cannot be read.
#[derive(Default, Clone, Serialize, Deserialize)]
pub struct ScreenModes {
    pub margins: Option<Range<u16>>,
    pub origin: bool,
    pub saved_origin: bool,
    pub saved_charsets: Charsets,
    pub kitty: KittyKeyboard,
}

impl ScreenModes {
    pub fn forget_margins(&mut self) {
        self.margins = None;
        self.origin = false;
        self.saved_origin = false;
    }
}

/// Which keys are spelt out with their modifiers, by the levels of xterm's option.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum ModifyOtherKeys {
    #[default]
    Off = 0,
    /// Only those that have no traditional spelling.
    WhereNeeded = 1,
    All = 2,
}

impl ModifyOtherKeys {
    pub fn from_level(level: u16) -> Self {
        match level {
            0 => Self::Off,
            1 => Self::WhereNeeded,
            _ => Self::All,
        }
    }
}

/// The flags of kitty's keyboard protocol. Those that cube does not support are never set.
#[derive(Default, Clone, Serialize, Deserialize)]
pub struct KittyKeyboard {
    pub flags: u16,
    stack: Vec<u16>,
}

impl KittyKeyboard {
    const DISAMBIGUATE: u16 = 1;
    const ALTERNATE_KEYS: u16 = 4;
    const SUPPORTED: u16 = Self::DISAMBIGUATE | Self::ALTERNATE_KEYS;
    const STACK_LIMIT: usize = 16;

    pub fn disambiguates(&self) -> bool {
        self.flags & Self::DISAMBIGUATE != 0
    }

    pub fn reports_alternate_keys(&self) -> bool {
        self.flags & Self::ALTERNATE_KEYS != 0
    }

    pub fn push(&mut self, flags: u16) {
        if self.stack.len() == Self::STACK_LIMIT {
            self.stack.remove(0);
        }
        self.stack.push(self.flags);
        self.flags = flags & Self::SUPPORTED;
    }

    pub fn pop(&mut self, count: u16) {
        // Popping an empty stack clears the flags, and further pops change nothing.
        let count = usize::from(count).min(Self::STACK_LIMIT + 1);
        for _ in 0..count {
            self.flags = self.stack.pop().unwrap_or(0);
        }
    }

    /// Adds, removes or replaces flags, as the protocol's number for the `operation` says.
    pub fn set(&mut self, flags: u16, operation: u16) {
        const ADD: u16 = 2;
        const REMOVE: u16 = 3;
        let flags = flags & Self::SUPPORTED;
        match operation {
            ADD => self.flags |= flags,
            REMOVE => self.flags &= !flags,
            _ => self.flags = flags,
        }
    }
}

/// The two slots for character sets, G0 and G1, and which of them is in use.
#[derive(Default, Clone, Copy, Serialize, Deserialize)]
pub struct Charsets {
    pub g0: Charset,
    pub g1: Charset,
    pub uses_g1: bool,
}

impl Charsets {
    pub fn draws_lines(self) -> bool {
        let in_use = if self.uses_g1 { self.g1 } else { self.g0 };
        in_use == Charset::LineDrawing
    }
}

#[derive(Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Charset {
    #[default]
    Ascii,
    LineDrawing,
}

impl Charset {
    /// The set that the last byte of a designation names. The national sets are all taken for ASCII.
    pub fn named(name: u8) -> Self {
        if name == b'0' { Self::LineDrawing } else { Self::Ascii }
    }
}

/// There is a stop every eight columns until a program clears them all, and it may add or remove single ones.
#[derive(Default, Clone, Serialize, Deserialize)]
pub struct TabStops {
    cleared: bool,
    /// Whether there is a stop, for each column where a program has said so.
    exceptions: BTreeMap<u16, bool>,
}

impl TabStops {
    pub fn add(&mut self, column: u16) {
        self.exceptions.insert(column, true);
    }

    pub fn remove(&mut self, column: u16) {
        self.exceptions.insert(column, false);
    }

    pub fn clear(&mut self) {
        self.cleared = true;
        self.exceptions.clear();
    }

    /// The stop that is `count` stops to the right of `column`, or else the last of the screen's `columns`.
    pub fn after(&self, column: u16, count: u16, columns: u16) -> u16 {
        let to_the_right = column + 1..columns;
        self.nth_stop(to_the_right, count).unwrap_or(columns - 1)
    }

    /// The stop that is `count` stops to the left of `column`, or else the first column.
    pub fn before(&self, column: u16, count: u16) -> u16 {
        let to_the_left = (0..column).rev();
        self.nth_stop(to_the_left, count).unwrap_or(0)
    }

    fn nth_stop(&self, columns: impl Iterator<Item = u16>, count: u16) -> Option<u16> {
        let mut stops = columns.filter(|column| self.is_stop(*column));
        stops.nth(usize::from(count) - 1)
    }

    fn is_stop(&self, column: u16) -> bool {
        match self.exceptions.get(&column) {
            Some(is_stop) => *is_stop,
            None => !self.cleared && column.is_multiple_of(TAB_WIDTH),
        }
    }
}
