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
    /// The confidence from which a guess is called sure.
    sure_from: f32,
    reader: Reader<'a>,
}

enum Reader<'a> {
    Encoder(Encoder<'a>, Head),
    Chat(Chat<'a>),
}

/// What a model made of a command.
struct Estimate {
    odds: Odds,
    /// The model was shown all of the command, and there was no sign in it of a DELETE that the model might miss.
    rules_out_delete: bool,
}

impl Reader<'_> {
    fn estimate(&mut self, command: &str, in_time: InTime) -> Result<Estimate> {
        match self {
            Self::Encoder(encoder, head) => {
                let reading = encoder.read(command, in_time)?;
                let may_delete = reading.inputs.iter().any(|input| input.may_delete);
                Ok(Estimate { odds: head.odds(&reading.inputs), rules_out_delete: reading.whole && !may_delete })
            }
            Self::Chat(chat) => chat.estimate(command, in_time),
        }
    }
}

/// Fetches or tries the model as needed, loads it, and lends it to `work`.
pub fn load<T>(source: &Source, report: Report, work: impl FnOnce(&mut Classifier) -> Result<T>) -> Result<T> {
    check_processor()?;
    report(ModelState::Loading)?;
    let mut started = Instant::now();
    let weights;
    let version;
    let sure_from;
    let reader;
    match source {
        Source::Default(file) => {
            let was_fetched = fetch(file, report)?;
            // A download does not count towards the time that loading takes.
            if was_fetched {
                started = Instant::now();
            }
            weights = Weights::load(file)?;
            let head = Head::built_in();
            version = format!("{}+{:08x}", source.name(), hash(head::BUILT_IN));
            sure_from = head.sure_from;
            reader = Reader::Encoder(Encoder::new(&weights)?, head);
        }
        Source::Chat(file) => {
            sure_from = trial::try_in_child(file, report)?;
            weights = Weights::load(file)?;
            version = source.name();
            reader = Reader::Chat(Chat::new(&weights)?);
        }
    }
    let mut classifier =
        Classifier { memory_bytes: weights.bytes(), load_time: started.elapsed(), version, sure_from, reader };
    work(&mut classifier)
}

impl Classifier<'_> {
    pub fn guess(&mut self, command: &str, in_time: InTime) -> Result<Guess> {
        let started = Instant::now();
        let seen = &command[..command.floor_char_boundary(MAX_COMMAND_BYTES)];
        let Estimate { odds, rules_out_delete } = self.reader.estimate(seen, in_time)?;
        in_time()?;
        ensure!(odds.iter().all(|chance| chance.is_finite()), "the model gave no number");
        let (classification, confidence) = likeliest(&odds);
        // The costly mistake is to be sure that a DELETE is something milder.
        let is_whole = seen.len() == command.len();
        let may_be_sure = (is_whole && rules_out_delete) || classification == Class::Delete;
        Ok(Guess {
            classification,
            confidence,
            sure: may_be_sure && confidence >= self.sure_from,
            model: self.version.clone(),
            milliseconds: started.elapsed().as_secs_f32() * 1000.0,
        })
    }
}
