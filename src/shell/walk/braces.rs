//! Expands braces, as in `a{b,c}` and `{1..3}`.

use crate::shell::budget::Budget;
use crate::shell::syntax::Piece;

/// Longer ranges of numbers are followed as one unknown number.
const MAX_RANGE: u64 = 32;
/// What looking for braces in a word costs, besides its length.
const COST_OF_A_WORD: usize = 10;

/// The smallest unit of a word, as far as braces go.
#[derive(Clone, Copy)]
pub enum Atom<'a> {
    /// An unquoted character.
    Letter(char),
    Piece(&'a Piece),
    /// Any number from a range that is not spelt out.
    Number,
    /// Anything from a range whose bounds are not known.
    Unknown,
}

impl Atom<'_> {
    fn letter(&self) -> Option<char> {
        match self {
            Self::Letter(letter) => Some(*letter),
            _ => None,
        }
    }

    fn is(&self, letter: char) -> bool {
        self.letter() == Some(letter)
    }
}

/// What may stand in the place of a pair of braces.
type Choices<'a> = Vec<Vec<Atom<'a>>>;

/// A pair of braces that expands.
struct Group<'a> {
    /// The positions of the two braces in the word.
    open: usize,
    close: usize,
    choices: Choices<'a>,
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
    atoms.iter().map_while(Atom::letter)
}

/// The words that a word's braces make, in the shell's order.
pub fn expand<'a>(word: Vec<Atom<'a>>, budget: &Budget) -> Vec<Vec<Atom<'a>>> {
    // The next word to look at is the last of these.
    let mut ahead = vec![word];
    let mut done = Vec::new();
    while let Some(word) = ahead.pop() {
        if !budget.spend(COST_OF_A_WORD + word.len()) {
            break;
        }
        match first_group(&word, budget) {
            Some(group) if budget.spend(group.choices.len() * word.len()) => {
                let before = &word[..group.open];
                let after = &word[group.close + 1..];
                for choice in group.choices.iter().rev() {
                    ahead.push([before, choice, after].concat());
                }
            }
            _ => done.push(word),
        }
    }
    done
}

fn first_group<'a>(word: &[Atom<'a>], budget: &Budget) -> Option<Group<'a>> {
    for (open, atom) in word.iter().enumerate() {
        if !atom.is('{') {
            continue;
        }
        if !budget.spend(word.len()) {
            return None;
        }
        if let Some(group) = group_at(word, open, budget) {
            return Some(group);
        }
    }
    None
}

fn group_at<'a>(word: &[Atom<'a>], open: usize, budget: &Budget) -> Option<Group<'a>> {
    let mut depth = 0;
    let mut choices = Vec::new();
    let mut choice_start = open + 1;
    for (index, atom) in word.iter().enumerate().skip(open + 1) {
        match (atom, depth) {
            (Atom::Letter('{'), _) => depth += 1,
            (Atom::Letter('}'), 1..) => depth -= 1,
            (Atom::Letter(','), 0) => {
                choices.push(word[choice_start..index].to_vec());
                choice_start = index + 1;
            }
            (Atom::Letter('}'), 0) if choices.is_empty() => {
                if let Some(choices) = range(&word[open + 1..index], budget) {
                    return Some(Group { open, close: index, choices });
                }
                if may_close_later(&word[index + 1..]) {
                    budget.exhaust();
                }
                return None;
            }
            (Atom::Letter('}'), 0) => {
                choices.push(word[choice_start..index].to_vec());
                return Some(Group { open, close: index, choices });
            }
            _ => {}
        }
    }
    None
}

/// bash may pass over a brace and close the group at a later one, as in `{a}b,c}`. That is not followed.
fn may_close_later(after_brace: &[Atom]) -> bool {
    let mut before_next_group = after_brace.iter().take_while(|atom| !atom.is('{'));
    before_next_group.any(|atom| atom.is('}')) && after_brace.iter().any(|atom| atom.is(','))
}

/// The choices of `{from..to}` or `{from..to..step}`, given what is between the braces.
fn range<'a>(atoms: &[Atom<'a>], budget: &Budget) -> Option<Choices<'a>> {
    // zsh fills in `{$a..$b}` before it counts. The pieces stay, so that what they run is still judged.
    let is_piece = |atom: &Atom| matches!(atom, Atom::Piece(_));
    let has_dots = atoms.array_windows().any(|[first, second]| first.is('.') && second.is('.'));
    if has_dots && atoms.iter().any(is_piece) {
        let mut choice = vec![Atom::Unknown];
        choice.extend(atoms.iter().copied().filter(is_piece));
        return Some(vec![choice]);
    }

    let text: String = atoms.iter().map(Atom::letter).collect::<Option<_>>()?;
    let bounds: Vec<_> = text.split("..").collect();
    let (&[from, to] | &[from, to, _]) = bounds.as_slice() else { return None };
    if let (Ok(low), Ok(high)) = (from.parse(), to.parse()) {
        return Some(number_range(low, high, &text));
    }
    let (&[first], &[last]) = (from.as_bytes(), to.as_bytes()) else { return None };
    let letters = letter_range(first, last);
    let has_step = bounds.len() > 2;
    // Between Z and a lie a backslash and a backquote.
    if has_step || !letters.iter().all(char::is_ascii_alphabetic) {
        budget.exhaust();
    }
    Some(letters.into_iter().map(|letter| vec![Atom::Letter(letter)]).collect())
}

fn number_range<'a>(low: i64, high: i64, written: &str) -> Choices<'a> {
    let is_short_and_rising = (0..=high).contains(&low) && low.abs_diff(high) < MAX_RANGE;
    // Leading zeros or a step would change the words.
    let is_written_plainly = written == format!("{low}..{high}");
    if !is_short_and_rising || !is_written_plainly {
        return vec![vec![Atom::Number], vec![Atom::Number]];
    }
    let spelled = |number: i64| number.to_string().chars().map(Atom::Letter).collect();
    (low..=high).map(spelled).collect()
}

fn letter_range(first: u8, last: u8) -> Vec<char> {
    if first <= last {
        (first..=last).map(char::from).collect()
    } else {
        (last..=first).rev().map(char::from).collect()
    }
}
