//! Lets vt100's cells hold pens that vt100 does not know, such as one with a link or a strikethrough.
//!
//! vt100 is given a foreground colour from a reserved range, which numbers an entry here. That colour then follows its
//! cell through every scroll and edit. A program's own colour from that range gets an entry too, so none is lost.

use std::collections::HashMap;

use ratatui::style::{Color, Modifier};
use serde::{Deserialize, Serialize};

use super::pen::Pen;
use super::scan::{self, Token};

/// Green and blue hold the entry's number.
const RESERVED_RED: u8 = 253;
/// How a reserved colour begins in vt100's own output.
const RESERVED_IN_SGR: &[u8] = b"38;2;253;";
/// Beyond this the oldest entry is forgotten, and any cell that still has it shows plain.
const MOST_ENTRIES: u16 = 4096;
const KNOWN_TO_VT100: Modifier =
    Modifier::BOLD.union(Modifier::DIM).union(Modifier::ITALIC).union(Modifier::UNDERLINED).union(Modifier::REVERSED);

#[derive(Default)]
pub struct StandIns {
    pens: HashMap<u16, Pen>,
    numbers: HashMap<Pen, u16>,
    next_number: u16,
}

/// Each pen is written as the sequences that set it.
#[derive(Default, Serialize, Deserialize)]
pub struct SavedStandIns {
    pens: Vec<(u16, String)>,
    next_number: u16,
}

impl StandIns {
    /// The pen to give vt100 in place of this one.
    pub fn encode(&mut self, pen: &Pen) -> Pen {
        let is_known = pen.extras.is_none()
            && KNOWN_TO_VT100.contains(pen.modifier)
            && !pen.modifier.contains(Modifier::BOLD | Modifier::DIM);
        if is_known && number_in(pen.fg).is_none() {
            return pen.clone();
        }
        let [green, blue] = self.number_for(pen).to_be_bytes();
        // Erasing uses the background, and a program's own cursor is found by its reverse video.
        Pen {
            fg: Color::Rgb(RESERVED_RED, green, blue),
            modifier: pen.modifier & Modifier::REVERSED,
            ..Pen::background(pen.bg)
        }
    }

    /// The pen that one of vt100's stands for.
    pub fn decode(&self, pen: Pen) -> Pen {
        match number_in(pen.fg) {
            None => pen,
            Some(number) => self.pens.get(&number).cloned().unwrap_or(Pen::background(pen.bg)),
        }
    }

    pub fn may_be_in(&self, output_of_vt100: &[u8]) -> bool {
        !self.pens.is_empty() && memchr::memmem::find(output_of_vt100, RESERVED_IN_SGR).is_some()
    }

    fn number_for(&mut self, pen: &Pen) -> u16 {
        if let Some(number) = self.numbers.get(pen) {
            return *number;
        }
        let number = self.next_number;
        self.next_number = number.wrapping_add(1);
        if let Some(oldest) = self.pens.remove(&number.wrapping_sub(MOST_ENTRIES)) {
            self.numbers.remove(&oldest);
        }
        self.insert(number, pen.clone());
        number
    }

    fn insert(&mut self, number: u16, pen: Pen) {
        self.numbers.insert(pen.clone(), number);
        self.pens.insert(number, pen);
    }

    pub fn save(&self) -> SavedStandIns {
        let written = |(number, pen): (&u16, &Pen)| {
            let mut sequences = Vec::new();
            pen.write_after(&Pen::default(), &mut sequences);
            (*number, String::from_utf8_lossy(&sequences).into_owned())
        };
        SavedStandIns { pens: self.pens.iter().map(written).collect(), next_number: self.next_number }
    }
}

impl From<SavedStandIns> for StandIns {
    fn from(saved: SavedStandIns) -> Self {
        let mut stand_ins = Self { next_number: saved.next_number, ..Self::default() };
        for (number, sequences) in saved.pens {
            let mut pen = Pen::default();
            for token in scan::tokens(sequences.as_bytes()) {
                match token {
                    Token::Csi(csi) => pen.apply_sgr(csi),
                    Token::Osc { body, .. } => _ = pen.apply_osc(body),
                    _ => {}
                }
            }
            stand_ins.insert(number, pen);
        }
        stand_ins
    }
}

fn number_in(colour: Color) -> Option<u16> {
    match colour {
        Color::Rgb(RESERVED_RED, green, blue) => Some(u16::from_be_bytes([green, blue])),
        _ => None,
    }
}
