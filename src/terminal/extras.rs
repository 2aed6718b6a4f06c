//! The parts of a pen that neither vt100 nor ratatui has a place for: the underline's style and colour, and a link.

use std::fmt::Write;

use ratatui::style::Color;

/// In a cell of a frame, this parts the glyph from its extras. It is a control, so no text that is drawn can hold it.
const SEPARATOR: char = '\x1f';
/// A longer address is dropped, and its text shows without a link.
const MOST_LINK_BYTES: usize = 2048;
/// The last of single (1), double, curly, dotted and dashed.
const LAST_UNDERLINE_STYLE: u8 = 5;

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Extras {
    /// 0 for a plain underline, or for none.
    underline_style: u8,
    pub underline_colour: Color,
    /// Printable ASCII, or empty for no link.
    link: String,
}

impl Extras {
    pub fn underline_style(&self) -> u8 {
        self.underline_style
    }

    pub fn set_underline_style(&mut self, style: u32) {
        self.underline_style =
            u8::try_from(style).ok().filter(|style| (2..=LAST_UNDERLINE_STYLE).contains(style)).unwrap_or(0);
    }

    pub fn link(&self) -> &str {
        &self.link
    }

    /// Each byte that could end or begin a sequence is spelt as in an address.
    pub fn set_link(&mut self, address: &[u8]) {
        self.link.clear();
        for &byte in address.iter().take(MOST_LINK_BYTES + 1) {
            if byte.is_ascii_graphic() {
                self.link.push(byte.into());
            } else {
                _ = write!(self.link, "%{byte:02X}");
            }
        }
        if self.link.len() > MOST_LINK_BYTES {
            self.link.clear();
        }
    }

    /// The symbol of a frame's cell that shows this glyph with these extras.
    pub fn attached_to(&self, glyph: &str) -> String {
        format!("{glyph}{SEPARATOR}{};{};{}", self.underline_style, self.underline_colour, self.link)
    }

    pub fn of_symbol(symbol: &str) -> Option<Self> {
        let (_glyph, attached) = symbol.split_once(SEPARATOR)?;
        let mut fields = attached.splitn(3, ';');
        let mut extras = Self::default();
        extras.set_underline_style(fields.next()?.parse().ok()?);
        extras.underline_colour = fields.next()?.parse().ok()?;
        extras.set_link(fields.next()?.as_bytes());
        Some(extras)
    }
}

/// A cell's symbol without any extras.
pub fn glyph_of(symbol: &str) -> &str {
    if symbol.len() == 1 { symbol } else { symbol.split(SEPARATOR).next().unwrap_or_default() }
}
