//! Colours and attributes, in the spellings of vt100, of ratatui and of SGR sequences.

use std::io::Write;
use std::num::NonZeroU16;
use std::sync::Arc;

use ratatui::buffer::{Cell, CellDiffOption, CellWidth};
use ratatui::style::{Color, Modifier};

use super::ansi::{self, CSI};
use super::extras::Extras;
use super::palette::nearest_of_256;

// The codes of SGR, the sequence that sets the pen.
pub const EXTENDED_FOREGROUND: u32 = 38;
pub const EXTENDED_BACKGROUND: u32 = 48;
pub const UNDERLINE_COLOUR: u32 = 58;
/// After the code for an extended colour, this says that red, green and blue follow.
pub const RGB: u32 = 2;
/// After the code for an extended colour, this says that an index into the 256 colours follows.
pub const INDEXED: u32 = 5;

/// The SGR codes that set either the foreground or the background.
struct ColourCodes {
    /// The first of the eight plain colours.
    plain: u8,
    /// The first of the eight bright colours.
    bright: u8,
    extended: u32,
    default: u8,
}

const FOREGROUND: ColourCodes = ColourCodes { plain: 30, bright: 90, extended: EXTENDED_FOREGROUND, default: 39 };
const BACKGROUND: ColourCodes = ColourCodes { plain: 40, bright: 100, extended: EXTENDED_BACKGROUND, default: 49 };

/// Each attribute with its SGR code, which is a single digit.
pub const ATTRIBUTES: [(Modifier, u8); 8] = [
    (Modifier::BOLD, 1),
    (Modifier::DIM, 2),
    (Modifier::ITALIC, 3),
    (Modifier::UNDERLINED, 4),
    (Modifier::SLOW_BLINK, 5),
    (Modifier::REVERSED, 7),
    (Modifier::HIDDEN, 8),
    (Modifier::CROSSED_OUT, 9),
];

/// ratatui's names for the first sixteen of the 256 colours.
const NAMED: [Color; 16] = {
    use Color::*;
    [
        Black,
        Red,
        Green,
        Yellow,
        Blue,
        Magenta,
        Cyan,
        Gray,
        DarkGray,
        LightRed,
        LightGreen,
        LightYellow,
        LightBlue,
        LightMagenta,
        LightCyan,
        White,
    ]
};

#[derive(Debug, Clone, PartialEq, Eq, Hash, Default)]
pub struct Pen {
    pub fg: Color,
    pub bg: Color,
    pub modifier: Modifier,
    /// Never the default, so that equal pens compare as equal.
    pub extras: Option<Arc<Extras>>,
}

/// vt100's cells and screens have the same accessors, but no trait for them.
macro_rules! pen_of {
    ($source:expr) => {{
        let mut modifier = Modifier::empty();
        modifier.set(Modifier::BOLD, $source.bold());
        modifier.set(Modifier::DIM, $source.dim());
        modifier.set(Modifier::ITALIC, $source.italic());
        modifier.set(Modifier::UNDERLINED, $source.underline());
        modifier.set(Modifier::REVERSED, $source.inverse());
        Pen { fg: colour($source.fgcolor()), bg: colour($source.bgcolor()), modifier, extras: None }
    }};
}

impl From<&vt100::Cell> for Pen {
    fn from(cell: &vt100::Cell) -> Self {
        // vt100 erases with the whole pen, where a terminal uses only its background.
        if cell.has_contents() { pen_of!(cell) } else { Self::background(colour(cell.bgcolor())) }
    }
}

impl From<&vt100::Screen> for Pen {
    fn from(screen: &vt100::Screen) -> Self {
        pen_of!(screen)
    }
}

impl From<&Cell> for Pen {
    fn from(cell: &Cell) -> Self {
        Self {
            fg: cell.fg,
            bg: cell.bg,
            modifier: cell.modifier,
            extras: Extras::of_symbol(cell.symbol()).map(Arc::new),
        }
    }
}

fn colour(colour: vt100::Color) -> Color {
    match colour {
        vt100::Color::Default => Color::Reset,
        vt100::Color::Idx(index) => Color::Indexed(index),
        vt100::Color::Rgb(red, green, blue) => Color::Rgb(red, green, blue),
    }
}

impl Pen {
    pub fn background(bg: Color) -> Self {
        Self { bg, ..Self::default() }
    }

    pub fn link(&self) -> &str {
        self.extras.as_deref().map_or("", Extras::link)
    }

    pub fn change_extras(&mut self, change: impl FnOnce(&mut Extras)) {
        let mut extras = self.extras.as_deref().cloned().unwrap_or_default();
        change(&mut extras);
        self.extras = (extras != Extras::default()).then(|| Arc::new(extras));
    }

    pub fn without_link(mut self) -> Self {
        self.change_extras(|extras| extras.set_link(b""));
        self
    }

    /// Replaces all that `cell` holds, with a glyph that takes this many columns.
    pub fn draw(&self, glyph: &str, width: u16, cell: &mut Cell) {
        cell.reset();
        if let Some(extras) = &self.extras {
            cell.set_symbol(&extras.attached_to(glyph));
        } else if glyph != " " {
            cell.set_symbol(glyph);
        }
        // Where ratatui and vt100 measure a glyph differently, the program laid out its screen by vt100's width.
        if self.extras.is_some() || (glyph != " " && cell.cell_width() != width) {
            cell.set_diff_option(NonZeroU16::new(width).map_or(CellDiffOption::None, CellDiffOption::ForcedWidth));
        }
        cell.fg = self.fg;
        cell.bg = self.bg;
        cell.modifier = self.modifier;
    }

    /// Appends the sequences that change `previous` into this pen.
    pub fn write_after(&self, previous: &Self, out: &mut Vec<u8>) {
        if self.link() != previous.link() {
            _ = write!(out, "\x1b]8;;{}\x1b\\", self.link());
        }
        let loses_something = !self.modifier.contains(previous.modifier) || (self.is_plain() && !previous.is_plain());
        if loses_something || self.underline() != previous.underline() {
            self.write_afresh(out);
        } else {
            self.write_additions(previous, "", out);
        }
    }

    /// Whether it has no colour and no attribute.
    fn is_plain(&self) -> bool {
        self.fg == Color::Reset && self.bg == Color::Reset && self.modifier.is_empty()
    }

    fn write_afresh(&self, out: &mut Vec<u8>) {
        // tmux ends a link at a reset that has no parameter.
        if self.is_plain() && self.link().is_empty() {
            out.extend(ansi::RESET_PEN);
        } else {
            self.write_additions(&Self::default(), "0;", out);
        }
        let (style, colour) = self.underline();
        if style != 0 {
            _ = write!(out, "\x1b[4:{style}m");
        }
        // With semicolons, a terminal that does not know this code would take its values for attributes.
        match colour {
            Color::Rgb(red, green, blue) => _ = write!(out, "\x1b[{UNDERLINE_COLOUR}:{RGB}::{red}:{green}:{blue}m"),
            Color::Indexed(index) => _ = write!(out, "\x1b[{UNDERLINE_COLOUR}:{INDEXED}:{index}m"),
            _ => {}
        }
    }

    /// Its style and its colour.
    fn underline(&self) -> (u8, Color) {
        self.extras.as_ref().map_or((0, Color::Reset), |extras| (extras.underline_style(), extras.underline_colour))
    }

    /// Appends one sequence, which starts with the parameters `first`. `previous` has no attribute that this lacks.
    fn write_additions(&self, previous: &Self, first: &str, out: &mut Vec<u8>) {
        out.extend(CSI);
        out.extend(first.as_bytes());
        let added = self.modifier - previous.modifier;
        for (attribute, code) in ATTRIBUTES {
            if added.contains(attribute) {
                out.extend([b'0' + code, b';']);
            }
        }
        if self.fg != previous.fg {
            write_colour(self.fg, &FOREGROUND, out);
        }
        if self.bg != previous.bg {
            write_colour(self.bg, &BACKGROUND, out);
        }
        match out.last_mut() {
            Some(last @ b';') => *last = b'm',
            // The pens differ in nothing that has a code here.
            _ => out.truncate(out.len() - CSI.len()),
        }
    }

    /// For a terminal without true colour, which would misread the extras too.
    pub fn simplified(self) -> Self {
        Self { fg: nearest_of_256(self.fg), bg: nearest_of_256(self.bg), extras: None, ..self }
    }
}

/// Appends the parameters that set a colour, each with a semicolon after it.
fn write_colour(colour: Color, codes: &ColourCodes, out: &mut Vec<u8>) {
    if let Color::Rgb(red, green, blue) = colour {
        _ = write!(out, "{};{RGB};{red};{green};{blue};", codes.extended);
        return;
    }
    _ = match palette_index(colour) {
        None => write!(out, "{};", codes.default),
        Some(index @ ..8) => write!(out, "{};", codes.plain + index),
        Some(index @ 8..16) => write!(out, "{};", codes.bright + (index - 8)),
        Some(index) => write!(out, "{};{INDEXED};{index};", codes.extended),
    };
}

fn palette_index(colour: Color) -> Option<u8> {
    if let Color::Indexed(index) = colour {
        return Some(index);
    }
    let index = NAMED.iter().position(|named| *named == colour)?;
    Some(index as u8)
}
