//! Loads a model into llama.cpp and asks it about commands, on the calling thread.

mod chat;
mod comments;
mod download;
mod encoder;
mod gguf;
mod head;
mod llama;
mod minilm;
mod statements;
mod trial;
mod words;

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use self::chat::Chat;
pub use self::download::Download;
pub use self::encoder::{Encoder, Reading};
pub use self::gguf::Gguf;
pub use self::head::{CLASSES, Features, Head, Input, Odds, Row, hash, likeliest, softmax, sure_from};
pub use self::llama::{Weights, check_processor, lower_priority};
pub use self::minilm::{TENSORS, VOCABULARY, fetch, is_intact};
pub use self::trial::try_here;
use super::{ModelState, Source};
use crate::call::{Class, Guess};

/// No more of a command than this is looked at.
pub const MAX_COMMAND_BYTES: usize = 32 << 10;

/// Hears how a fetch or a load is going, often, and stops it by returning an error.
pub type Report<'a> = &'a dyn Fn(ModelState) -> Result<()>;
/// Is asked between the steps of a guess, and stops it by returning an error.
pub type InTime<'a> = &'a dyn Fn() -> Result<()>;

pub struct Classifier<'a> {
    pub memory_bytes: u64,
    pub load_time: Duration,
    version: String,
    sure_from: f32,
    reader: Reader<'a>,
}

enum Reader<'a> {
    Encoder(Encoder<'a>, Head),
    Chat(Chat<'a>),
}

/// Fetches or tries the model as needed, loads it, and lends it to `work`.
pub fn load<T>(source: &Source, report: Report, work: impl FnOnce(&mut Classifier) -> Result<T>) -> Result<T> {
    check_processor()?;
    report(ModelState::Loading)?;
    let mut started = Instant::now();
    let weights;
    let (version, sure_from, reader) = match source {
        Source::Default(file) => {
            if fetch(file, report)? {
                started = Instant::now();
            }
            weights = Weights::load(file)?;
            let head = Head::built_in();
            let version = format!("{}+{:08x}", source.name(), hash(head::BUILT_IN));
            (version, head.sure_from, Reader::Encoder(Encoder::new(&weights)?, head))
        }
        Source::Chat(file) => {
            let sure_from = trial::try_in_child(file, report)?;
            weights = Weights::load(file)?;
            (source.name(), sure_from, Reader::Chat(Chat::new(&weights)?))
        }
    };
    work(&mut Classifier { memory_bytes: weights.bytes(), load_time: started.elapsed(), version, sure_from, reader })
}

impl Classifier<'_> {
    pub fn guess(&mut self, command: &str, in_time: InTime) -> Result<Guess> {
        let started = Instant::now();
        let seen = &command[..command.floor_char_boundary(MAX_COMMAND_BYTES)];
        let (odds, rules_out_delete) = match &mut self.reader {
            Reader::Encoder(encoder, head) => {
                let reading = encoder.read(seen, in_time)?;
                (head.odds(&reading.inputs), reading.whole && !reading.inputs.iter().any(|input| input.may_delete))
            }
            Reader::Chat(chat) => chat.odds(seen, in_time)?,
        };
        in_time()?;
        ensure!(odds.iter().all(|chance| chance.is_finite()), "the model gave no number");
        let (classification, confidence) = likeliest(&odds);
        // The costly mistake is to be sure that a DELETE is something milder.
        let seen_enough = (rules_out_delete && seen.len() == command.len()) || classification == Class::Delete;
        Ok(Guess {
            classification,
            confidence,
            sure: seen_enough && confidence >= self.sure_from,
            model: self.version.clone(),
            milliseconds: started.elapsed().as_secs_f32() * 1000.0,
        })
    }
}
