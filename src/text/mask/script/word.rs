//! A shell word: what it means, and where each piece of that is written.

use std::ops::Range;

/// Stands in a word's value for an expansion, whose result is not known.
pub const HOLE: char = '\0';

#[derive(Default)]
pub struct Word {
    /// Where it is in the text.
    pub written: Range<usize>,
    /// Without its quotes and escapes.
    pub value: String,
    pub pieces: Vec<Piece>,
}

/// A stretch of a word that is written in one way.
pub struct Piece {
    /// Where it is in the text.
    pub written: Range<usize>,
    /// Where it is in the word's value.
    pub value: Range<usize>,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Bare,
    Quoted,
    /// A backslash and the one character that it stands for.
    Escaped,
    Expansion,
}

impl Word {
    /// Adds a piece, or lengthens the last one if the new one carries straight on from it.
    pub fn push(&mut self, written: Range<usize>, meaning: &str, kind: Kind) {
        let start = self.value.len();
        self.value.push_str(meaning);
        let value = start..self.value.len();
        if let Some(last) = self.pieces.last_mut()
            && matches!(kind, Kind::Bare | Kind::Quoted)
            && last.kind == kind
            && last.written.end == written.start
        {
            last.written.end = written.end;
            last.value.end = value.end;
        } else {
            self.pieces.push(Piece { written, value, kind });
        }
    }

    /// Whether it is written just as it reads.
    pub fn is_bare(&self) -> bool {
        self.written.len() == self.value.len() && self.pieces.iter().all(|piece| piece.kind == Kind::Bare)
    }

    /// The program that the word would name, without its folder.
    pub fn file_name(&self) -> &str {
        self.value.rsplit('/').next().unwrap_or_default()
    }

    /// The name in `NAME=value`.
    pub fn assigned_name(&self) -> Option<&str> {
        let (name, _) = self.value.split_once('=')?;
        let first = self.pieces.first()?;
        let is_unquoted = first.kind == Kind::Bare && first.value.len() > name.len();
        (is_unquoted && is_variable_name(name)).then_some(name)
    }

    /// Where a part of the value is written. Quotes and expansions are left out, so a mask keeps the word's form.
    pub fn places_of(&self, part: Range<usize>) -> Vec<Range<usize>> {
        let first = self.pieces.partition_point(|piece| piece.value.end <= part.start);
        let mut places = Vec::new();
        for piece in self.pieces[first..].iter().take_while(|piece| piece.value.start < part.end) {
            match piece.kind {
                Kind::Expansion => {}
                Kind::Escaped => places.push(piece.written.clone()),
                Kind::Bare | Kind::Quoted => {
                    let left_out_before = part.start.saturating_sub(piece.value.start);
                    let left_out_after = piece.value.end.saturating_sub(part.end);
                    places.push(piece.written.start + left_out_before..piece.written.end - left_out_after);
                }
            }
        }
        places.retain(|place| !place.is_empty());
        places
    }

    /// For each expansion, the variable that it is. `None` stands for anything else, such as a command.
    pub fn variables<'a>(&self, text: &'a str) -> impl Iterator<Item = Option<&'a str>> {
        let expansions = self.pieces.iter().filter(|piece| piece.kind == Kind::Expansion);
        expansions.map(|piece| {
            let name = text[piece.written.clone()].trim_start_matches(['$', '{']).trim_end_matches('}');
            is_variable_name(name).then_some(name)
        })
    }
}

pub fn is_variable_name(name: &str) -> bool {
    let starts_well = name.starts_with(|first: char| !first.is_ascii_digit());
    starts_well && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}
