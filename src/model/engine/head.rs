//! The small trained layer that turns embeddings into a class.
//!
//! Each word votes for the four classes, and gets a share of attention, most of which goes to the verb.
//! The traits of the statement add a vote of their own.

use std::array;
use std::rc::Rc;

use half::f16;

use super::minilm::WIDTH;
use crate::call::Class;

/// The classes, from mildest to worst.
pub const CLASSES: [Class; 4] = [Class::Read, Class::Create, Class::Update, Class::Delete];
/// The trained head, in the form that [`Head::to_bytes`] writes.
pub const BUILT_IN: &[u8] = include_bytes!("../../../model/head.bin");

/// The chance of each of [`CLASSES`].
pub type Odds = [f32; 4];
/// A vote for each class, then a claim on attention.
pub type Row = [f32; 5];
/// Where the claim on attention is in a [`Row`].
const ATTENTION: usize = 4;

const EVEN_ODDS: Odds = [0.25; 4];
/// Fewer guesses than this say too little of how often a confidence is right.
const MIN_SURE_GUESSES: usize = 10;
/// A threshold that no confidence reaches.
const NEVER_SURE: f32 = 2.0;

/// What the head is told of one word.
#[derive(Clone)]
pub struct Features {
    pub embedding: Rc<[f32]>,
    pub hashes: Vec<u32>,
}

/// What the head is told of one statement.
#[derive(Clone)]
pub struct Input {
    /// Hashed facts about the statement as a whole.
    pub traits: Vec<u32>,
    pub words: Vec<Features>,
    /// It names a verb that deletes, or may have lost one, so only a guess of DELETE can be sure.
    pub may_delete: bool,
}

pub struct Head {
    /// The confidence from which a guess is called sure.
    pub sure_from: f32,
    /// Weights for a word's embedding, then for the buckets that hashes fall in.
    pub rows: Vec<Row>,
}

impl Head {
    pub const FIRST_BUCKET: usize = WIDTH;

    pub(super) fn built_in() -> Self {
        let (encoded_numbers, _) = BUILT_IN.as_chunks();
        let numbers: Vec<f32> = encoded_numbers.iter().map(|&bytes| f16::from_le_bytes(bytes).to_f32()).collect();
        let (rows, _) = numbers[1..].as_chunks();
        Self { sure_from: numbers[0], rows: rows.to_vec() }
    }

    /// The threshold and then the rows, as half-precision floats.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = f16::from_f32(self.sure_from).to_le_bytes().to_vec();
        for &weight in self.rows.as_flattened() {
            bytes.extend(f16::from_f32(weight).to_le_bytes());
        }
        bytes
    }

    /// The odds for the worst of several statements.
    pub fn odds(&self, inputs: &[Input]) -> Odds {
        if inputs.is_empty() {
            return EVEN_ODDS;
        }
        worst(inputs.iter().map(|input| {
            let (odds, _words) = self.weigh(input);
            odds
        }))
    }

    /// The odds for one statement, and each word's votes with its share of attention.
    #[inline]
    pub fn weigh(&self, input: &Input) -> (Odds, Vec<Row>) {
        let mut words: Vec<Row> = input.words.iter().map(|word| self.vote(&word.embedding, &word.hashes)).collect();
        let mut shares: Vec<f32> = words.iter().map(|word| word[ATTENTION]).collect();
        softmax(&mut shares);
        for (word, share) in words.iter_mut().zip(shares) {
            word[ATTENTION] = share;
        }
        let from_traits = self.vote(&[], &input.traits);
        let mut odds = array::from_fn(|class| {
            let from_words: f32 = words.iter().map(|word| word[class] * word[ATTENTION]).sum();
            from_traits[class] + from_words
        });
        softmax(&mut odds);
        (odds, words)
    }

    /// The index of the row that holds the weights for a hash.
    #[inline]
    pub fn bucket(&self, hash: u32) -> usize {
        let buckets = self.rows.len() - Self::FIRST_BUCKET;
        Self::FIRST_BUCKET + hash as usize % buckets
    }

    #[inline]
    fn vote(&self, embedding: &[f32], hashes: &[u32]) -> Row {
        let mut sum = Row::default();
        for (row, &value) in self.rows.iter().zip(embedding) {
            add_scaled(&mut sum, row, value);
        }
        for &hash in hashes {
            add_scaled(&mut sum, &self.rows[self.bucket(hash)], 1.0);
        }
        sum
    }
}

#[inline]
fn add_scaled(sum: &mut Row, row: &Row, factor: f32) {
    for (total, weight) in sum.iter_mut().zip(row) {
        *total += weight * factor;
    }
}

/// The odds for the class of the worst statement. That is no worse than a class only if every statement is no worse.
fn worst(statements: impl Iterator<Item = Odds>) -> Odds {
    let mut no_worse_than: Odds = [1.0; 4];
    for odds in statements {
        for (class, chance_for_all) in no_worse_than.iter_mut().enumerate() {
            let chance_for_this: f32 = odds[..=class].iter().sum();
            *chance_for_all *= chance_for_this;
        }
    }
    array::from_fn(|class| {
        let milder = if class == 0 { 0.0 } else { no_worse_than[class - 1] };
        (no_worse_than[class] - milder).clamp(0.0, 1.0)
    })
}

/// Turns scores into chances that add up to 1.
pub fn softmax(scores: &mut [f32]) {
    let highest = scores.iter().copied().fold(f32::MIN, f32::max);
    for score in scores.iter_mut() {
        *score = (*score - highest).exp();
    }
    let total: f32 = scores.iter().sum();
    for score in scores {
        *score /= total;
    }
}

/// The best class and its chance. A tie goes to the worse class.
pub fn likeliest(odds: &Odds) -> (Class, f32) {
    let chances = CLASSES.into_iter().zip(*odds);
    chances.max_by(|(_, one), (_, other)| one.total_cmp(other)).expect("there are four classes")
}

/// The lowest confidence from which at least ten of these guesses remain, and `share` of them are right.
/// It is above 1 if there is none. Each guess is its confidence, and whether it was right.
pub fn sure_from(mut guesses: Vec<(f32, bool)>, share: f32) -> f32 {
    guesses.sort_by(|(one, _), (other, _)| other.total_cmp(one));
    let mut seen = 0;
    let mut right = 0;
    let mut lowest = NEVER_SURE;
    for equally_confident in guesses.chunk_by(|(one, _), (other, _)| one == other) {
        let (confidence, _) = equally_confident[0];
        seen += equally_confident.len();
        right += equally_confident.iter().filter(|(_, was_right)| *was_right).count();
        let is_right_often_enough = right as f32 >= share * seen as f32;
        if seen >= MIN_SURE_GUESSES && is_right_often_enough {
            lowest = confidence;
        }
    }
    lowest
}

/// FNV-1a. The trained weights depend on it, so it cannot be a hash that changes between releases of Rust.
pub fn hash(bytes: impl AsRef<[u8]>) -> u32 {
    const OFFSET_BASIS: u32 = 0x811c_9dc5;
    const PRIME: u32 = 0x0100_0193;
    let mut hash = OFFSET_BASIS;
    for &byte in bytes.as_ref() {
        hash ^= u32::from(byte);
        hash = hash.wrapping_mul(PRIME);
    }
    hash
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_worst_statement_decides_and_doubt_adds_up() {
        let read = [0.75, 0.25, 0.0, 0.0];
        let delete = [0.0, 0.0, 0.0, 1.0];
        assert_eq!(likeliest(&worst([read, delete, read].into_iter())), (Class::Delete, 1.0));
        assert_eq!(likeliest(&worst([read, read].into_iter())), (Class::Read, 0.5625));
    }

    #[test]
    fn sureness_starts_where_guesses_are_right_often_enough() {
        let guesses =
            |confidence, right, wrong| [vec![(confidence, true); right], vec![(confidence, false); wrong]].concat();
        assert_eq!(sure_from([guesses(0.9, 10, 0), guesses(0.8, 9, 1), guesses(0.7, 5, 5)].concat(), 0.9), 0.8);
        assert!(sure_from(guesses(1.0, 10, 10), 0.9) > 1.0, "confident and often wrong");
        assert!(sure_from(guesses(0.9, 3, 0), 0.9) > 1.0, "too few to tell");
    }
}
