//! Brace expansion: `a{b,c}` and `{1..3}`.

use crate::shell::budget::Budget;
use crate::shell::syntax::Piece;

/// Longer ranges of numbers are followed as one unknown number.
const MAX_RANGE: u64 = 32;

#[derive(Clone, Copy)]
pub enum Atom<'a> {
    /// An unquoted character.
    Letter(char),
    Piece(&'a Piece),
    Number,
    Unknown,
}

pub fn atoms(pieces: &[Piece]) -> Vec<Atom<'_>> {
    let mut atoms = Vec::new();
    for piece in pieces {
        match piece {
            Piece::Bare(text) => atoms.extend(text.chars().map(Atom::Letter)),
            _ => atoms.push(Atom::Piece(piece)),
        }
    }
    atoms
}

/// The unquoted text at the start.
pub fn letters(atoms: &[Atom]) -> impl Iterator<Item = char> {
    atoms.iter().map_while(|atom| if let Atom::Letter(letter) = atom { Some(*letter) } else { None })
}

pub fn expand<'a>(word: Vec<Atom<'a>>, budget: &Budget) -> Vec<Vec<Atom<'a>>> {
    let (mut ahead, mut done) = (vec![word], Vec::new());
    while let Some(word) = ahead.pop().filter(|word| budget.spend(10 + word.len())) {
        let opens = (0..word.len()).filter(|index| matches!(word[*index], Atom::Letter('{')));
        let mut groups = opens
            .take_while(|_| budget.spend(word.len()))
            .filter_map(|open| Some((open, group(&word[open + 1..], budget)?)));
        match groups.next() {
            Some((open, (length, choices))) if budget.spend(choices.len() * word.len()) => {
                ahead.extend(
                    choices.iter().rev().map(|choice| [&word[..open], choice, &word[open + length + 2..]].concat()),
                );
            }
            _ => done.push(word),
        }
    }
    done
}

/// After a `{`: how far it is to the `}`, and the choices.
fn group<'a>(atoms: &[Atom<'a>], budget: &Budget) -> Option<(usize, Vec<Vec<Atom<'a>>>)> {
    let (mut depth, mut start, mut choices) = (0, 0, Vec::new());
    for (index, atom) in atoms.iter().enumerate() {
        match (atom, depth) {
            (Atom::Letter('{'), _) => depth += 1,
            (Atom::Letter('}'), 1..) => depth -= 1,
            (Atom::Letter(','), 0) => {
                choices.push(atoms[start..index].to_vec());
                start = index + 1;
            }
            (Atom::Letter('}'), 0) if choices.is_empty() => {
                if let Some(range) = range(&atoms[..index], budget) {
                    return Some((index, range));
                }
                // bash may pass over this brace and close the group at a later one, as in `{a}b,c}`.
                let later = &atoms[index + 1..];
                let next_open = later.iter().position(|atom| matches!(atom, Atom::Letter('{'))).unwrap_or(later.len());
                if !later[..next_open].iter().any(|atom| matches!(atom, Atom::Letter('}'))) {
                    return None;
                }
                if later.iter().any(|atom| matches!(atom, Atom::Letter(','))) {
                    budget.exhaust();
                }
                return None;
            }
            (Atom::Letter('}'), 0) => {
                choices.push(atoms[start..index].to_vec());
                return Some((index, choices));
            }
            _ => {}
        }
    }
    None
}

fn range<'a>(atoms: &[Atom<'a>], budget: &Budget) -> Option<Vec<Vec<Atom<'a>>>> {
    // zsh fills in `{$a..$b}` before it counts. The pieces stay, so that what they run is still judged.
    let has_dots = atoms.windows(2).any(|pair| matches!(pair, [Atom::Letter('.'), Atom::Letter('.')]));
    if has_dots && atoms.iter().any(|atom| matches!(atom, Atom::Piece(_))) {
        let pieces = atoms.iter().filter(|atom| matches!(atom, Atom::Piece(_))).copied();
        return Some(vec![[Atom::Unknown].into_iter().chain(pieces).collect()]);
    }
    let text: String = letters(atoms).collect();
    let spelled = |text: String| text.chars().map(Atom::Letter).collect();
    let bounds: Vec<_> = text.split("..").collect();
    let (&[from, to] | &[from, to, _]) = bounds.as_slice() else { return None };
    match (from.parse::<i64>(), to.parse::<i64>(), from.as_bytes(), to.as_bytes()) {
        _ if text.chars().count() < atoms.len() => None,
        (Ok(low), Ok(high), ..)
            if (0..=high).contains(&low) && low.abs_diff(high) < MAX_RANGE && text == format!("{low}..{high}") =>
        {
            Some((low..=high).map(|number| spelled(number.to_string())).collect())
        }
        (Ok(_), Ok(_), ..) => Some(vec![vec![Atom::Number], vec![Atom::Number]]),
        (_, _, &[first], &[last]) => {
            let mut letters: Vec<_> = (first.min(last)..=first.max(last)).map(char::from).collect();
            // Between Z and a lie a backslash and a backquote.
            if bounds.len() > 2 || !letters.iter().all(char::is_ascii_alphabetic) {
                budget.exhaust();
            }
            if first > last {
                letters.reverse();
            }
            Some(letters.into_iter().map(|letter| spelled(letter.into())).collect())
        }
        _ => None,
    }
}
