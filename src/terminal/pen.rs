//! Colours and attributes, in the spellings of vt100, of ratatui and of SGR sequences.

use std::borrow::Cow;
use std::io::Write;

use ratatui::buffer::Cell;
use ratatui::style::{Color, Modifier};

use super::ansi::{self, CSI};
use super::scan::{Csi, number};

// The codes of SGR, the sequence that sets the pen.
const UNDERLINE: u32 = 4;
const DOUBLE_UNDERLINE: u32 = 21;
const EXTENDED_FOREGROUND: u32 = 38;
const EXTENDED_BACKGROUND: u32 = 48;
const UNDERLINE_COLOUR: u32 = 58;
/// After the code for an extended colour, this says that red, green and blue follow.
const RGB: u32 = 2;
/// After the code for an extended colour, this says that an index into the 256 colours follows.
const INDEXED: u32 = 5;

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
const ATTRIBUTES: [(Modifier, u8); 8] = [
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

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct Pen {
    pub fg: Color,
    pub bg: Color,
    pub modifier: Modifier,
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
        Pen { fg: colour($source.fgcolor()), bg: colour($source.bgcolor()), modifier }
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
        Self { fg: cell.fg, bg: cell.bg, modifier: cell.modifier }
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

    /// Replaces all that `cell` holds.
    pub fn draw(self, symbol: &str, cell: &mut Cell) {
        cell.reset();
        if symbol != " " {
            cell.set_symbol(symbol);
        }
        cell.fg = self.fg;
        cell.bg = self.bg;
        cell.modifier = self.modifier;
    }

    /// Appends the sequence that changes `previous` into this pen.
    pub fn write_after(self, mut previous: Self, out: &mut Vec<u8>) {
        if self == previous {
            return;
        }
        if self == Self::default() {
            out.extend(ansi::RESET_PEN);
            return;
        }
        out.extend(CSI);
        let loses_attributes = !self.modifier.contains(previous.modifier);
        if loses_attributes {
            out.extend(b"0;");
            previous = Self::default();
        }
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
            // The pens differ only in an attribute that has no code here.
            _ => out.truncate(out.len() - CSI.len()),
        }
    }

    pub fn in_256_colours(self) -> Self {
        Self { fg: nearest_of_256(self.fg), bg: nearest_of_256(self.bg), ..self }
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

/// One of the 256 colours.
struct PaletteColour {
    index: u8,
    rgb: [u8; 3],
}

fn nearest_of_256(colour: Color) -> Color {
    let Color::Rgb(red, green, blue) = colour else { return colour };
    let wanted = [red, green, blue];
    let grey = nearest_grey(wanted);
    let in_cube = nearest_in_colour_cube(wanted);
    let grey_is_nearer = squared_distance(wanted, grey.rgb) < squared_distance(wanted, in_cube.rgb);
    let nearest = if grey_is_nearer { grey } else { in_cube };
    Color::Indexed(nearest.index)
}

/// The palette has a colour for each mix of six levels of red, green and blue.
fn nearest_in_colour_cube(wanted: [u8; 3]) -> PaletteColour {
    const FIRST_INDEX: u8 = 16;
    const LEVELS: [u8; 6] = [0, 95, 135, 175, 215, 255];
    // The bounds lie halfway between the levels, which are 40 apart after the first.
    let steps = wanted.map(|value| match value {
        ..48 => 0,
        48..115 => 1,
        115.. => (value - 35) / 40,
    });
    let [red, green, blue] = steps;
    PaletteColour { index: FIRST_INDEX + 36 * red + 6 * green + blue, rgb: steps.map(|step| LEVELS[usize::from(step)]) }
}

/// The palette ends with 24 evenly spaced greys.
fn nearest_grey(wanted: [u8; 3]) -> PaletteColour {
    const FIRST_INDEX: u8 = 232;
    const LAST_STEP: u8 = 23;
    const DARKEST: u8 = 8;
    const SPACING: u8 = 10;
    let sum: u16 = wanted.into_iter().map(u16::from).sum();
    let mean = (sum / 3) as u8;
    let rounded_step = mean.saturating_sub(DARKEST - SPACING / 2) / SPACING;
    let step = rounded_step.min(LAST_STEP);
    PaletteColour { index: FIRST_INDEX + step, rgb: [DARKEST + SPACING * step; 3] }
}

fn squared_distance(first: [u8; 3], second: [u8; 3]) -> u32 {
    let differences = first.into_iter().zip(second).map(|(one, other)| u32::from(one.abs_diff(other)));
    differences.map(|difference| difference.pow(2)).sum()
}

/// An SGR sequence without the forms that vt100 drops or misreads: underline styles and colours, and colour spaces.
pub fn simplify_sgr(csi: Csi<'_>) -> Cow<'_, [u8]> {
    // Most sequences have no sub-parameter, no underline colour and no double underline.
    let may_need_change = csi.0.windows(2).any(|pair| matches!(pair, [b':', _] | b"58" | b"21"));
    if !may_need_change {
        return Cow::Borrowed(csi.0);
    }
    let mut kept: Vec<&[u8]> = Vec::new();
    let mut fields = csi.fields();
    while let Some(field) = fields.next() {
        let parts = parts_of_attribute(field, &mut fields);
        keep_simplified(&parts, &mut kept);
    }
    // An SGR sequence without parameters would reset the pen.
    if kept.is_empty() {
        return Cow::Borrowed(b"");
    }
    let parameters = kept.join(&b';');
    Cow::Owned([CSI, &parameters, b"m"].concat())
}

/// An attribute's code and its arguments. Those of a colour may follow as fields of their own, and are then taken.
fn parts_of_attribute<'a>(field: &'a [u8], later_fields: &mut impl Iterator<Item = &'a [u8]>) -> Vec<&'a [u8]> {
    let mut parts: Vec<&[u8]> = field.split(|byte| *byte == b':').collect();
    let is_colour = matches!(number(field), EXTENDED_FOREGROUND | EXTENDED_BACKGROUND | UNDERLINE_COLOUR);
    if is_colour
        && parts.len() == 1
        && let Some(kind) = later_fields.next()
    {
        let values = if number(kind) == RGB { 3 } else { 1 };
        parts.push(kind);
        parts.extend(later_fields.take(values));
    }
    parts
}

/// Appends to `kept` the parameters that tell vt100 as much of one attribute as it can understand.
fn keep_simplified<'a>(parts: &[&'a [u8]], kept: &mut Vec<&'a [u8]>) {
    const UNDERLINE_ON: &[u8] = b"4";
    const UNDERLINE_OFF: &[u8] = b"24";
    match (number(parts[0]), parts) {
        (UNDERLINE_COLOUR, _) => {}
        (UNDERLINE, [_, style]) if number(style) == 0 => kept.push(UNDERLINE_OFF),
        (UNDERLINE | DOUBLE_UNDERLINE, _) => kept.push(UNDERLINE_ON),
        (EXTENDED_FOREGROUND | EXTENDED_BACKGROUND, &[code, kind, _colour_space, red, green, blue, ..]) => {
            kept.extend([code, kind, red, green, blue]);
        }
        (EXTENDED_FOREGROUND | EXTENDED_BACKGROUND, _) => kept.extend(parts),
        (_, &[code]) => kept.push(code),
        _ => {}
    }
}
