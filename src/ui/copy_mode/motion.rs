//! Where each motion takes the cursor.

use std::ops::Range;

use super::view::View;

/// Each opening bracket, with its closing one.
const BRACKET_PAIRS: [(u8, u8); 3] = [(b'(', b')'), (b'[', b']'), (b'{', b'}')];
const PARAGRAPH_GAP: &str = "\n\n";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Forwards,
    Backwards,
}

impl Direction {
    pub fn repeated(self, repeat: Repeat) -> Self {
        match (repeat, self) {
            (Repeat::SameWay, _) => self,
            (Repeat::OtherWay, Self::Forwards) => Self::Backwards,
            (Repeat::OtherWay, Self::Backwards) => Self::Forwards,
        }
    }
}

/// Which way a search or a jump goes when it is repeated.
#[derive(Debug, Clone, Copy)]
pub enum Repeat {
    SameWay,
    OtherWay,
}

/// What ends a word.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WordBreak {
    /// Punctuation does, as well as blanks.
    Punctuation,
    BlanksOnly,
}

#[derive(Debug, Clone, Copy)]
pub enum Motion {
    Left,
    Right,
    Up,
    Down,
    LineStart,
    Indentation,
    LineEnd,
    NextWord(WordBreak),
    WordEnd(WordBreak),
    PreviousWord(WordBreak),
    Paragraph(Direction),
    MatchingBracket,
    Start,
    End,
    ViewTop,
    ViewMiddle,
    ViewBottom,
    Centre,
    Scroll(isize),
    HalfPages(isize),
}

/// A move to a character in the same line: vi's `f`, `F`, `t` and `T`.
#[derive(Debug, Clone, Copy)]
pub struct Jump {
    pub direction: Direction,
    pub landing: Landing,
}

#[derive(Debug, Clone, Copy)]
pub enum Landing {
    OnCharacter,
    OneShort,
}

impl Jump {
    pub fn target(self, character: char, view: &View) -> Option<usize> {
        let text = view.snapshot.text();
        let line = line_around(text, view.cursor);
        let occurrences = text[line.clone()].match_indices(character).map(|(index, _)| line.start + index);
        let mut places = occurrences.map(|at| match (self.landing, self.direction) {
            (Landing::OnCharacter, _) => at,
            (Landing::OneShort, Direction::Forwards) => previous(text, at),
            (Landing::OneShort, Direction::Backwards) => view.snapshot.after(at),
        });
        match self.direction {
            Direction::Forwards => places.find(|at| *at > view.cursor),
            Direction::Backwards => places.rfind(|at| *at < view.cursor),
        }
    }
}

pub fn apply(motion: Motion, view: &mut View) {
    let row = view.cursor_row();
    match motion {
        Motion::Up => view.move_to_row(row.saturating_sub(1)),
        Motion::Down => view.move_to_row(row + 1),
        Motion::ViewTop => view.move_to_row(view.top_row()),
        Motion::ViewMiddle => view.move_to_row(view.top_row() + (view.height - 1) / 2),
        Motion::ViewBottom => view.move_to_row(view.bottom_row()),
        Motion::Centre => view.centre_on(row),
        Motion::Scroll(rows) => view.scroll(rows),
        Motion::HalfPages(halves) => {
            let half_page = (view.height as isize / 2).max(1);
            let rows = halves * half_page;
            view.scroll(rows);
            view.move_to_row(row.saturating_add_signed(rows));
        }
        _ => {
            let target = target_in_text(motion, view).unwrap_or(view.cursor);
            let last_place = view.snapshot.text().len() - 1;
            view.move_to(target.min(last_place));
        }
    }
}

/// Where a motion leads that goes by the text and not by the view.
fn target_in_text(motion: Motion, view: &View) -> Option<usize> {
    let text = view.snapshot.text();
    let at = view.cursor;
    let line = line_around(text, at);
    match motion {
        Motion::Left => Some(previous(text, at)),
        Motion::Right => Some(view.snapshot.after(at)),
        Motion::LineStart => Some(line.start),
        Motion::Indentation => first_non_blank(text, line.start).filter(|found| *found < line.end),
        Motion::LineEnd => {
            let content_end = line.start + text[line.clone()].trim_end().len();
            Some(previous(text, content_end).max(line.start))
        }
        Motion::NextWord(word_break) => first_non_blank(text, word_around(text, at, word_break).end),
        Motion::WordEnd(word_break) => {
            let in_word = first_non_blank(text, view.snapshot.after(at))?;
            let word = word_around(text, in_word, word_break);
            Some(previous(text, word.end))
        }
        Motion::PreviousWord(word_break) => {
            let in_word = previous(text, text[..at].trim_end().len());
            Some(word_around(text, in_word, word_break).start)
        }
        Motion::Paragraph(Direction::Backwards) => {
            let gap = text[..at].trim_end().rfind(PARAGRAPH_GAP);
            Some(gap.map_or(0, |gap| gap + 1))
        }
        Motion::Paragraph(Direction::Forwards) => {
            let from = first_non_blank(text, at)?;
            let gap = text[from..].find(PARAGRAPH_GAP);
            Some(gap.map_or(text.len(), |gap| from + gap + 1))
        }
        Motion::MatchingBracket => matching_bracket(text, at..line.end),
        Motion::Start => Some(0),
        Motion::End => Some(view.snapshot.row(usize::MAX).start),
        _ => None,
    }
}

fn previous(text: &str, at: usize) -> usize {
    text.floor_char_boundary(at.saturating_sub(1))
}

fn first_non_blank(text: &str, from: usize) -> Option<usize> {
    let distance = text[from..].find(|character: char| !character.is_whitespace())?;
    Some(from + distance)
}

/// The unwrapped line, without its newline.
pub fn line_around(text: &str, at: usize) -> Range<usize> {
    run_around(text, at, |character| character != '\n')
}

#[derive(PartialEq)]
enum CharacterKind {
    Blank,
    Punctuation,
    Word,
}

fn kind_of(character: char, word_break: WordBreak) -> CharacterKind {
    let is_punctuation = character.is_ascii_punctuation() && character != '_';
    if character.is_whitespace() {
        CharacterKind::Blank
    } else if is_punctuation && word_break == WordBreak::Punctuation {
        CharacterKind::Punctuation
    } else {
        CharacterKind::Word
    }
}

/// The word, run of punctuation or run of blanks at a place.
pub fn word_around(text: &str, at: usize, word_break: WordBreak) -> Range<usize> {
    let Some(first) = text[at..].chars().next() else { return at..at };
    let kind = kind_of(first, word_break);
    run_around(text, at, |character| kind_of(character, word_break) == kind)
}

/// The longest stretch around a place in which every character belongs.
pub fn run_around(text: &str, at: usize, belongs: impl Fn(char) -> bool) -> Range<usize> {
    let before = text[..at].trim_end_matches(&belongs);
    let after = text[at..].trim_start_matches(&belongs);
    before.len()..text.len() - after.len()
}

/// The partner of the first bracket in a range.
fn matching_bracket(text: &str, range: Range<usize>) -> Option<usize> {
    let bytes = text.as_bytes();
    for at in range {
        for (opening, closing) in BRACKET_PAIRS {
            if bytes[at] == opening {
                return first_balanced(bytes, at..bytes.len(), opening, closing);
            }
            if bytes[at] == closing {
                return first_balanced(bytes, (0..=at).rev(), closing, opening);
            }
        }
    }
    None
}

/// The first of the places at which each `bracket` so far has met its `partner`.
fn first_balanced(bytes: &[u8], places: impl Iterator<Item = usize>, bracket: u8, partner: u8) -> Option<usize> {
    let mut depth: isize = 0;
    for at in places {
        if bytes[at] == bracket {
            depth += 1;
        } else if bytes[at] == partner {
            depth -= 1;
        }
        if depth == 0 {
            return Some(at);
        }
    }
    None
}
