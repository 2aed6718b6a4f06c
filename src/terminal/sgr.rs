//! Applies the sequences with which a program changes its pen: SGR for colours and attributes, and OSC 8 for links.

use ratatui::style::{Color, Modifier};

use super::pen::{ATTRIBUTES, EXTENDED_BACKGROUND, EXTENDED_FOREGROUND, INDEXED, Pen, RGB, UNDERLINE_COLOUR};
use super::scan::{Csi, number};

const RESET: u32 = 0;
const UNDERLINE: u32 = 4;
const DOUBLE_UNDERLINE: u32 = 21;
const DOUBLE: u32 = 2;
const NORMAL_INTENSITY: u32 = 22;
const NO_UNDERLINE: u32 = 24;
/// The code that ends an attribute is this much above the one that begins it.
const OFF: u32 = 20;
const DEFAULT_FOREGROUND: u32 = 39;
const DEFAULT_BACKGROUND: u32 = 49;
const DEFAULT_UNDERLINE_COLOUR: u32 = 59;

impl Pen {
    pub fn apply_sgr(&mut self, csi: Csi<'_>) {
        let mut fields = csi.fields();
        while let Some(field) = fields.next() {
            match number(field) {
                RESET => self.reset_all_but_link(),
                UNDERLINE => self.set_underline(field.split(|byte| *byte == b':').nth(1).map_or(1, number)),
                DOUBLE_UNDERLINE => self.set_underline(DOUBLE),
                NO_UNDERLINE => self.set_underline(0),
                NORMAL_INTENSITY => self.modifier -= Modifier::BOLD | Modifier::DIM,
                code @ 1..=9 => self.modifier |= attribute(code),
                code @ 23..=29 => self.modifier -= attribute(code - OFF),
                code @ 30..=37 => self.fg = indexed(code - 30),
                code @ 40..=47 => self.bg = indexed(code - 40),
                code @ 90..=97 => self.fg = indexed(code - 90 + 8),
                code @ 100..=107 => self.bg = indexed(code - 100 + 8),
                DEFAULT_FOREGROUND => self.fg = Color::Reset,
                DEFAULT_BACKGROUND => self.bg = Color::Reset,
                DEFAULT_UNDERLINE_COLOUR => self.change_extras(|extras| extras.underline_colour = Color::Reset),
                EXTENDED_FOREGROUND => self.fg = extended_colour(field, &mut fields).unwrap_or(self.fg),
                EXTENDED_BACKGROUND => self.bg = extended_colour(field, &mut fields).unwrap_or(self.bg),
                UNDERLINE_COLOUR if let Some(colour) = extended_colour(field, &mut fields) => {
                    self.change_extras(|extras| extras.underline_colour = colour);
                }
                _ => {}
            }
        }
    }

    /// Returns false if the command is not about a link. The link's own parameters, such as its id, are dropped.
    pub fn apply_osc(&mut self, body: &[u8]) -> bool {
        let Some(arguments) = body.strip_prefix(b"8;") else { return false };
        let address = arguments.splitn(2, |byte| *byte == b';').nth(1).unwrap_or_default();
        self.change_extras(|extras| extras.set_link(address));
        true
    }

    fn reset_all_but_link(&mut self) {
        let before = std::mem::take(self);
        if !before.link().is_empty() {
            self.change_extras(|extras| extras.set_link(before.link().as_bytes()));
        }
    }

    /// Style 0 is no underline.
    fn set_underline(&mut self, style: u32) {
        self.modifier.set(Modifier::UNDERLINED, style > 0);
        self.change_extras(|extras| extras.set_underline_style(style));
    }
}

fn attribute(code: u32) -> Modifier {
    let found = ATTRIBUTES.iter().find(|(_, its_code)| u32::from(*its_code) == code);
    found.map_or(Modifier::empty(), |(attribute, _)| *attribute)
}

fn indexed(index: u32) -> Color {
    Color::Indexed(index as u8)
}

/// A colour's values follow its code after colons, or else as fields of their own, which are then taken.
fn extended_colour<'a>(field: &[u8], later_fields: &mut impl Iterator<Item = &'a [u8]>) -> Option<Color> {
    let mut parts = field.split(|byte| *byte == b':').skip(1).map(number);
    let Some(kind) = parts.next() else {
        let mut values = later_fields.map(number);
        return colour_of(values.next()?, values);
    };
    let names_colour_space = kind == RGB && parts.clone().count() > 3;
    colour_of(kind, parts.skip(names_colour_space.into()))
}

fn colour_of(kind: u32, mut values: impl Iterator<Item = u32>) -> Option<Color> {
    let mut next_byte = || u8::try_from(values.next()?).ok();
    match kind {
        INDEXED => Some(Color::Indexed(next_byte()?)),
        RGB => {
            let [red, green, blue] = [next_byte(), next_byte(), next_byte()];
            Some(Color::Rgb(red?, green?, blue?))
        }
        _ => None,
    }
}
