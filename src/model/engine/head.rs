//! The small trained layer that turns embeddings into a class.
//!
//! Each word votes for the four classes, and gets a share of attention, most of which goes to the verb.
//! The traits of the statement add a vote of their own.

use std::array;
use std::rc::Rc;

use half::f16;

use super::minilm::WIDTH;
use crate::call::Class;

/// From mildest to worst.
pub const CLASSES: [Class; 4] = [Class::Read, Class::Create, Class::Update, Class::Delete];
pub const BUILT_IN: &[u8] = include_bytes!("../../../model/head.bin");

/// The chance of each of [`CLASSES`].
pub type Odds = [f32; 4];
/// A vote for each class, then a claim on attention.
pub type Row = [f32; 5];

#[derive(Clone)]
pub struct Features {
    pub embedding: Rc<[f32]>,
    pub hashes: Vec<u32>,
}

#[derive(Clone)]
pub struct Input {
    /// Hashed facts about the statement as a whole.
    pub traits: Vec<u32>,
    pub words: Vec<Features>,
    /// It names a verb that deletes, or may have lost one: only a guess of DELETE can be sure.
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
        let numbers: Vec<f32> = BUILT_IN.as_chunks().0.iter().map(|&pair| f16::from_le_bytes(pair).to_f32()).collect();
        Self { sure_from: numbers[0], rows: numbers[1..].as_chunks().0.to_vec() }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let numbers = [self.sure_from].into_iter().chain(self.rows.iter().flatten().copied());
        numbers.flat_map(|number| f16::from_f32(number).to_le_bytes()).collect()
    }

    /// The odds for the worst of several statements.
    pub fn odds(&self, inputs: &[Input]) -> Odds {
        if inputs.is_empty() {
            return [0.25; 4];
        }
        worst(inputs.iter().map(|input| self.weigh(input).0))
    }

    /// The odds for one statement, and each word's votes with its share of attention.
    #[inline]
    pub fn weigh(&self, input: &Input) -> (Odds, Vec<Row>) {
        let mut words: Vec<Row> = input.words.iter().map(|word| self.vote(&word.embedding, &word.hashes)).collect();
        let mut shares: Vec<f32> = words.iter().map(|word| word[4]).collect();
        softmax(&mut shares);
        words.iter_mut().zip(shares).for_each(|(word, share)| word[4] = share);
        let own = self.vote(&[], &input.traits);
        let mut odds = array::from_fn(|class| own[class] + words.iter().map(|word| word[class] * word[4]).sum::<f32>());
        softmax(&mut odds);
        (odds, words)
    }

    #[inline]
    pub fn bucket(&self, hash: u32) -> usize {
        Self::FIRST_BUCKET + hash as usize % (self.rows.len() - Self::FIRST_BUCKET)
    }

    #[inline]
    fn vote(&self, embedding: &[f32], hashes: &[u32]) -> Row {
        let dense = self.rows.iter().zip(embedding.iter().copied());
        let sparse = hashes.iter().map(|&hash| (&self.rows[self.bucket(hash)], 1.0));
        dense
            .chain(sparse)
            .fold([0.0; 5], |sum, (row, value)| array::from_fn(|column| sum[column] + row[column] * value))
    }
}

/// The worst is no worse than a class only if every statement is no worse than it.
fn worst(statements: impl Iterator<Item = Odds>) -> Odds {
    let at_most = statements
        .fold([1.0; 4], |all: Odds, odds| array::from_fn(|class| all[class] * odds[..=class].iter().sum::<f32>()));
    array::from_fn(|class| (at_most[class] - if class == 0 { 0.0 } else { at_most[class - 1] }).clamp(0.0, 1.0))
}

pub fn softmax(scores: &mut [f32]) {
    let highest = scores.iter().copied().fold(f32::MIN, f32::max);
    scores.iter_mut().for_each(|score| *score = (*score - highest).exp());
    let total: f32 = scores.iter().sum();
    scores.iter_mut().for_each(|score| *score /= total);
}

/// The best class and its chance. A tie goes to the worse class.
pub fn likeliest(odds: &Odds) -> (Class, f32) {
    CLASSES.into_iter().zip(*odds).max_by(|a, b| a.1.total_cmp(&b.1)).expect("there are four classes")
}

/// The lowest confidence from which at least ten of these guesses remain, and `share` of them are right.
/// Above 1 if there is none.
pub fn sure_from(mut guesses: Vec<(f32, bool)>, share: f32) -> f32 {
    guesses.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (mut seen, mut right, mut lowest) = (0, 0, 2.0);
    for equals in guesses.chunk_by(|a, b| a.0 == b.0) {
        seen += equals.len();
        right += equals.iter().filter(|guess| guess.1).count();
        if seen >= 10 && right as f32 >= share * seen as f32 {
            lowest = equals[0].0;
        }
    }
    lowest
}

/// FNV-1a. The trained weights depend on it, so it cannot be a hash that changes between releases of Rust.
pub fn hash(bytes: impl AsRef<[u8]>) -> u32 {
    bytes.as_ref().iter().fold(0x811c_9dc5, |hash, &byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_worst_statement_decides_and_doubt_adds_up() {
        let (read, delete) = ([0.75, 0.25, 0.0, 0.0], [0.0, 0.0, 0.0, 1.0]);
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
