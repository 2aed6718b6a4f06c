//! Emoji that are made of several, such as a family, a flag or a hand with a skin tone.
//!
//! vt100 would give each part a cell of its own. So each part after the first goes to it as a stand-in that has no width,
//! and that it therefore adds to the first one's cell. A cell holds up to five parts.

use std::ops::RangeInclusive;

use unicode_width::UnicodeWidthStr;

pub const JOINER: char = '\u{200d}';
const SKIN_TONES: RangeInclusive<char> = '\u{1f3fb}'..='\u{1f3ff}';
/// Two of these make a flag.
const FLAG_LETTERS: RangeInclusive<char> = '\u{1f1e6}'..='\u{1f1ff}';
/// What can be a part: arrows, symbols, squares and pictures.
const PARTS: [RangeInclusive<char>; 4] =
    ['\u{2194}'..='\u{2195}', '\u{2600}'..='\u{27bf}', '\u{2b1b}'..='\u{2b1c}', '\u{1f300}'..='\u{1faff}'];
/// These are unassigned, and have no width. They stand for the parts in order.
const STAND_INS: RangeInclusive<char> = '\u{e0200}'..='\u{e0fff}';

fn parts() -> impl Iterator<Item = char> {
    PARTS.into_iter().flatten()
}

/// Whether `next` belongs to the glyph that so far is `before`.
pub fn joins(before: &str, next: char) -> bool {
    let asks_to_join = SKIN_TONES.contains(&next) || (before.ends_with(JOINER) && is_part(next));
    asks_to_join && before.starts_with(is_part) && before.width() > 1
}

pub fn is_part(character: char) -> bool {
    PARTS.iter().any(|range| range.contains(&character))
}

/// What a cell that holds `before` holds once `next` has joined it. The stand-in takes the joiner's place too.
pub fn joined(before: &str, next: char) -> String {
    let stand_in = parts().zip(STAND_INS).find(|(part, _)| *part == next).map(|(_, stand_in)| stand_in);
    before.trim_end_matches(JOINER).chars().chain(stand_in).collect()
}

pub fn is_stand_in(character: char) -> bool {
    STAND_INS.contains(&character)
}

pub fn push_part(stand_in: char, text: &mut String) {
    let Some(part) = parts().nth(stand_in as usize - *STAND_INS.start() as usize) else { return };
    if !SKIN_TONES.contains(&part) {
        text.push(JOINER);
    }
    text.push(part);
}

pub fn is_flag_letter(glyph: &str) -> bool {
    glyph.parse::<char>().is_ok_and(|letter| FLAG_LETTERS.contains(&letter))
}
