//! Fits a head by gradient descent on cross-entropy, with Adam.

use std::{array, mem};

use cube::call::Class;
use cube::model::engine::{CLASSES, Head, Input, Row};

const EPOCHS: usize = 12;
const BATCH: usize = 32;
/// An embedding's numbers are small, so their weights have further to go.
const EMBEDDING_RATE: f32 = 0.05;
const BUCKET_RATE: f32 = 0.01;
const WEIGHT_DECAY: f32 = 2e-4;
/// The share of each label that is spread over all classes, since some labels are arguable.
const DOUBT: f32 = 0.02;

pub fn fit(examples: &[(&Input, Class)], buckets: usize) -> Head {
    let zeros = vec![[0.0; 5]; Head::FIRST_BUCKET + buckets];
    let mut head = Head { sure_from: 0.0, rows: zeros.clone() };
    let (mut gradient, mut mean, mut square) = (zeros.clone(), zeros.clone(), zeros);
    let mut random = fastrand::Rng::with_seed(crate::SEED);
    let mut examples = examples.to_vec();
    let (mut step, steps) = (0, EPOCHS * examples.len().div_ceil(BATCH));
    for _ in 0..EPOCHS {
        random.shuffle(&mut examples);
        for batch in examples.chunks(BATCH) {
            batch.iter().for_each(|&(input, class)| accumulate(&head, input, class, &mut gradient));
            step += 1;
            let pace = (1.0 - step as f32 / steps as f32) * (1.0 - 0.999_f32.powi(step)).sqrt();
            let weights = head.rows.as_flattened_mut().iter_mut().zip(gradient.as_flattened_mut());
            let moments = mean.as_flattened_mut().iter_mut().zip(square.as_flattened_mut());
            for (index, ((weight, slope), (mean, square))) in weights.zip(moments).enumerate() {
                // The tiny addend keeps unused weights from decaying into subnormal numbers, which are slow.
                let slope = mem::take(slope) / BATCH as f32 + WEIGHT_DECAY * *weight + 1e-12;
                *mean = 0.9 * *mean + 0.1 * slope;
                *square = 0.999 * *square + 0.001 * slope * slope;
                let rate = if index < 5 * Head::FIRST_BUCKET { EMBEDDING_RATE } else { BUCKET_RATE };
                *weight -= rate * pace * *mean / (square.sqrt() + 1e-5);
            }
        }
    }
    head
}

/// Adds one example's slope of the loss to `gradient`.
fn accumulate(head: &Head, input: &Input, class: Class, gradient: &mut [Row]) {
    let (odds, words) = head.weigh(input);
    let target = |index| DOUBT / 4.0 + if CLASSES[index] == class { 1.0 - DOUBT } else { 0.0 };
    let error: Row = array::from_fn(|column| if column < 4 { odds[column] - target(column) } else { 0.0 });
    let mut spread = |embedding: &[f32], hashes: &[u32], slope: Row| {
        let add = |row: &mut Row, value: f32| *row = array::from_fn(|column| row[column] + slope[column] * value);
        gradient.iter_mut().zip(embedding).for_each(|(row, &value)| add(row, value));
        hashes.iter().for_each(|&hash| add(&mut gradient[head.bucket(hash)], 1.0));
    };
    spread(&[], &input.traits, error);
    // Attention moves away from a word that does more harm than the average one.
    let harm = |word: &Row| (0..4).map(|column| word[column] * error[column]).sum::<f32>();
    let average: f32 = words.iter().map(|word| word[4] * harm(word)).sum();
    for (features, word) in input.words.iter().zip(&words) {
        let slope = array::from_fn(|column| word[4] * if column < 4 { error[column] } else { harm(word) - average });
        spread(&features.embedding, &features.hashes, slope);
    }
}
