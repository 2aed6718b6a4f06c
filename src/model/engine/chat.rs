//! Reads a class from any chat model, by how likely it is to finish its answer with each of four labels.

use std::array;
use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use llama_cpp_2::context::LlamaContext;
use llama_cpp_2::context::params::LlamaContextParams;
use llama_cpp_2::llama_batch::LlamaBatch;
use llama_cpp_2::model::{LlamaChatMessage, LlamaModel};
use llama_cpp_2::token::LlamaToken;

use super::llama::TextKind;
use super::statements::{Statement, statements};
use super::{Estimate, InTime, Odds, Weights, softmax};

const CONTEXT_TOKENS: usize = 768;
const COMMAND_TOKENS: usize = 128;
/// The time-out is checked after each step.
const STEP_TOKENS: usize = 32;
/// The context holds one conversation, which llama.cpp knows by this number.
const SEQUENCE: i32 = 0;

/// The labels are in the order of the classes in [`Odds`].
const LABELS: [&str; 4] = ["read", "create", "update", "delete"];
const TASK: &str = "Say in one word what each shell command does: read, create, update or delete.";
/// Every answer starts with this, and the last answer is started for the model. A small model does far better when it
/// has only a verb to fill in.
const ANSWER: &str = "It will";
/// Commands with their labels, which the prompt shows as earlier turns of the chat.
const EXAMPLES: [(&str, &str); 8] = [
    ("shopctl orders list --open", "read"),
    ("shopctl carts purge --all", "delete"),
    ("./make_report.sh -o may.pdf", "create"),
    ("shopctl prices set 4 9.90", "update"),
    ("dbsh \"DROP TABLE carts\"", "delete"),
    ("boxes add web-2", "create"),
    ("boxes restart web-2", "update"),
    ("dbsh \"SELECT * FROM carts\"", "read"),
];
/// Stands for the command while the template is applied.
const PLACEHOLDER: &str = "{command}";

pub struct Chat<'a> {
    weights: &'a Weights,
    context: LlamaContext<'a>,
    /// The prompt up to the command, which stays in the cache between guesses.
    opening: Vec<LlamaToken>,
    /// The prompt after the command.
    closing: Vec<LlamaToken>,
    /// For each class, the token that its label starts with.
    labels: Vec<LlamaToken>,
}

impl<'a> Chat<'a> {
    pub fn new(weights: &'a Weights) -> Result<Self> {
        let prompt = prompt(&weights.model)?;
        let (opening, closing) = prompt.split_once(PLACEHOLDER).context("its chat template drops the question")?;
        let labels = label_tokens(weights)?;
        let settings = LlamaContextParams::default().with_n_batch(STEP_TOKENS as u32).with_n_ubatch(STEP_TOKENS as u32);
        let mut chat = Self {
            weights,
            context: weights.context(CONTEXT_TOKENS, settings)?,
            opening: weights.tokenize(opening, TextKind::TemplateStart),
            closing: weights.tokenize(closing, TextKind::TemplateRest),
            labels,
        };
        chat.feed_opening(&|| Ok(()))?;
        Ok(chat)
    }

    pub(super) fn estimate(&mut self, command: &str, in_time: InTime) -> Result<Estimate> {
        let statements: Vec<String> = statements(command).iter().map(Statement::to_string).collect();
        // Special tokens are not parsed here, so a command cannot end its turn and answer for the model.
        let mut tokens = self.weights.tokenize(&statements.join("; "), TextKind::Plain);
        let is_whole = (1..=COMMAND_TOKENS).contains(&tokens.len());
        tokens.truncate(COMMAND_TOKENS);
        tokens.extend(&self.closing);

        self.rewind(in_time)?;
        let last = self.feed(&tokens, self.opening.len(), in_time)?;
        let logits = self.context.get_logits_ith(last);
        let mut odds: Odds = array::from_fn(|class| {
            let LlamaToken(label) = self.labels[class];
            logits[label as usize]
        });
        softmax(&mut odds);
        Ok(Estimate { odds, rules_out_delete: is_whole })
    }

    /// Forgets the last command. A recurrent model cannot, and has to read the opening again.
    fn rewind(&mut self, in_time: InTime) -> Result<()> {
        let length = self.opening.len();
        let was_cut = self.context.clear_kv_cache_seq(Some(SEQUENCE as u32), Some(length as u32), None)?;
        let holds_only_opening = was_cut && self.context.kv_cache_seq_pos_max(SEQUENCE) + 1 == length as i32;
        if !holds_only_opening {
            self.context.clear_kv_cache();
            self.feed_opening(in_time)?;
        }
        Ok(())
    }

    fn feed_opening(&mut self, in_time: InTime) -> Result<()> {
        let opening = self.opening.clone();
        self.feed(&opening, 0, in_time)?;
        Ok(())
    }

    /// Has the model read `tokens` from the position `start`, and returns the index of the last token's logits.
    fn feed(&mut self, tokens: &[LlamaToken], start: usize, in_time: InTime) -> Result<i32> {
        let mut batch = LlamaBatch::new(STEP_TOKENS, 1);
        let end = start + tokens.len();
        let mut position = start;
        for step in tokens.chunks(STEP_TOKENS) {
            in_time()?;
            batch.clear();
            for &token in step {
                let wants_logits = position + 1 == end;
                batch.add(token, position as i32, &[SEQUENCE], wants_logits)?;
                position += 1;
            }
            self.context.decode(&mut batch)?;
        }
        Ok(batch.n_tokens() - 1)
    }
}

/// The token that each label starts with.
fn label_tokens(weights: &Weights) -> Result<Vec<LlamaToken>> {
    let label_position = weights.tokenize(ANSWER, TextKind::Plain).len();
    let mut first_tokens = Vec::new();
    for label in LABELS {
        // A label is tokenized within its answer, since vocabularies differ in what they make of a leading space.
        let answer = weights.tokenize(&format!("{ANSWER} {label}"), TextKind::Plain);
        if let Some(&token) = answer.get(label_position) {
            first_tokens.push(token);
        }
    }
    let distinct = BTreeSet::from_iter(&first_tokens);
    ensure!(distinct.len() == LABELS.len(), "its vocabulary cannot tell the four labels apart");
    Ok(first_tokens)
}

/// The whole chat, with [`PLACEHOLDER`] for the command, up to where the model is to write a label.
fn prompt(model: &LlamaModel) -> Result<String> {
    let template = model.chat_template(None).ok().context("it has no chat template")?;
    let mut messages = Vec::new();
    for (command, label) in EXAMPLES {
        let mut asked = question(command);
        // The task goes in the first question, because some templates have no system turn.
        if messages.is_empty() {
            asked = format!("{TASK}\n\n{asked}");
        }
        messages.push(LlamaChatMessage::new("user".into(), asked)?);
        messages.push(LlamaChatMessage::new("assistant".into(), format!("{ANSWER} {label}"))?);
    }
    messages.push(LlamaChatMessage::new("user".into(), question(PLACEHOLDER))?);
    let opens_assistant_turn = true;
    let applied = model.apply_chat_template(&template, &messages, opens_assistant_turn);
    let chat = applied.ok().context("llama.cpp does not know its chat template")?;
    Ok(chat + ANSWER)
}

fn question(command: &str) -> String {
    format!("What does `{command}` do?")
}
