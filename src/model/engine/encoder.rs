//! Turns a command into the head's input: MiniLM's embedding of each word, and hashes of its spelling.

use std::collections::HashMap;
use std::rc::Rc;

use anyhow::Result;
use llama_cpp_2::context::LlamaContext;
use llama_cpp_2::context::params::{LlamaContextParams, LlamaPoolingType};
use llama_cpp_2::llama_batch::LlamaBatch;

use super::llama::TextKind;
use super::statements::{Statement, statements};
use super::words::{Role, Word, outline};
use super::{Features, InTime, Input, Weights, hash};

const MAX_STATEMENTS: usize = 8;
/// The most tokens in one pass of the model over several words.
const MAX_TOKENS: usize = 96;
/// The most words in such a pass.
const MAX_WORDS: usize = 24;
const REMEMBERED_WORDS: usize = 2048;
/// The lengths of the beginnings and endings of a word that are hashed.
const SHORTEST_AFFIX: usize = 2;
const LONGEST_AFFIX: usize = 6;

pub struct Encoder<'a> {
    weights: &'a Weights,
    context: LlamaContext<'a>,
    /// The embeddings of recent words, which are kept because commands share most of their words.
    remembered: HashMap<String, Rc<[f32]>>,
}

pub struct Reading {
    /// One for each statement.
    pub inputs: Vec<Input>,
    /// There was a statement, and none was left unread.
    pub whole: bool,
}

impl<'a> Encoder<'a> {
    pub fn new(weights: &'a Weights) -> Result<Self> {
        let settings = LlamaContextParams::default()
            .with_embeddings(true)
            .with_pooling_type(LlamaPoolingType::Mean)
            .with_n_batch(MAX_TOKENS as u32)
            .with_n_ubatch(MAX_TOKENS as u32)
            .with_n_seq_max(MAX_WORDS as u32)
            .with_kv_unified(true);
        let context = weights.context(MAX_TOKENS, settings)?;
        Ok(Self { weights, context, remembered: HashMap::new() })
    }

    pub fn read(&mut self, command: &str, in_time: InTime) -> Result<Reading> {
        let statements = statements(command);
        let mut inputs = Vec::new();
        for statement in statements.iter().take(MAX_STATEMENTS) {
            in_time()?;
            inputs.push(self.read_statement(statement)?);
        }
        let whole = (1..=MAX_STATEMENTS).contains(&statements.len());
        Ok(Reading { inputs, whole })
    }

    fn read_statement(&mut self, statement: &Statement) -> Result<Input> {
        let outline = outline(statement, &|word| self.is_english(word));
        self.remember(&outline.words)?;
        let mut words = Vec::new();
        for word in &outline.words {
            let embedding = self.remembered[&word.text].clone();
            let hashes = spellings(word).iter().map(hash).collect();
            words.push(Features { embedding, hashes });
        }
        let traits = outline.traits.iter().map(hash).collect();
        Ok(Input { words, traits, may_delete: outline.may_delete })
    }

    /// A word is taken for English if the model has a token for the whole of it.
    fn is_english(&self, word: &str) -> bool {
        self.weights.tokenize(word, TextKind::Plain).len() == 1
    }

    /// Makes sure that the embedding of each of `words` is remembered.
    fn remember(&mut self, words: &[Word]) -> Result<()> {
        if self.remembered.len() > REMEMBERED_WORDS {
            self.remembered.clear();
        }
        let texts = words.iter().map(|word| word.text.as_str());
        let new_texts: Vec<&str> = texts.filter(|text| !self.remembered.contains_key(*text)).collect();
        let embeddings = self.embed(&new_texts)?;
        for (text, embedding) in new_texts.into_iter().zip(embeddings) {
            self.remembered.insert(text.to_owned(), embedding);
        }
        Ok(())
    }

    /// A vector of length 1 for each word. Words are cut short enough that any one fits a pass.
    fn embed(&mut self, texts: &[&str]) -> Result<Vec<Rc<[f32]>>> {
        const OUTPUT_FOR_EVERY_TOKEN: bool = true;
        let weights = self.weights;
        let mut waiting = texts.iter().map(|text| weights.tokenize(text, TextKind::WholeInput)).peekable();
        let mut embeddings = Vec::new();
        while waiting.peek().is_some() {
            let mut batch = LlamaBatch::new(MAX_TOKENS, 1);
            let mut words_in_batch = 0;
            while words_in_batch < MAX_WORDS as i32 {
                let free_tokens = MAX_TOKENS - batch.n_tokens() as usize;
                let Some(tokens) = waiting.next_if(|tokens| tokens.len() <= free_tokens) else { break };
                batch.add_sequence(&tokens, words_in_batch, OUTPUT_FOR_EVERY_TOKEN)?;
                words_in_batch += 1;
            }
            self.context.encode(&mut batch)?;
            for sequence in 0..words_in_batch {
                let vector = self.context.embeddings_seq_ith(sequence)?;
                embeddings.push(normalised(vector));
            }
        }
        Ok(embeddings)
    }
}

fn normalised(vector: &[f32]) -> Rc<[f32]> {
    let sum_of_squares: f32 = vector.iter().map(|value| value * value).sum();
    let length = sum_of_squares.sqrt();
    vector.iter().map(|value| value / length).collect()
}

/// What an embedding misses: the word's role, and spellings such as `ls…`, `…stat` and `…del`.
/// The head was trained on the hashes of exactly these strings.
fn spellings(word: &Word) -> Vec<String> {
    let Word { text, role, place, after } = word;
    let mut spellings = vec![
        format!("{role:?}"),
        format!("{role:?} {}", place.name()),
        format!("={text}"),
        format!("{role:?}={text}"),
        format!("after {after}"),
    ];
    if matches!(role, Role::Path | Role::Prose | Role::Code) {
        return spellings;
    }
    for length in SHORTEST_AFFIX..=text.len().min(LONGEST_AFFIX) {
        let beginning = &text[..length];
        let ending = &text[text.len() - length..];
        spellings.push(format!("^{beginning}"));
        spellings.push(format!("{ending}$"));
    }
    spellings
}
