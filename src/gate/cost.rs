//! The cost gate: which calls are expensive, and which retry an approval also covers.

use std::sync::LazyLock;

use regex::Regex;

use super::MatchContext;
use super::format::{CostSpec, Prices};
use super::pattern::{may_split, wildcard_in_any_case};
use crate::call::Call;
use crate::shell::{Part, Word};

const DEFAULT_THRESHOLD_USD: f64 = 0.50;
const BYTES_A_TOKEN: f64 = 4.0;
/// A price is for this many tokens.
const TOKENS_PRICED: f64 = 1e6;
const MAX_WORDS_SIZED: usize = 5000;
/// Only so many are worth sizing the files for; a call that names more is suspect in itself.
const MAX_MODELS: usize = 8;
const DEFAULT_MODEL_FLAGS: [&str; 2] = ["--model", "-m"];
const CONFIRMING_FLAGS: [&str; 3] = ["--yes", "--no-confirm", "-y"];

pub const ADVICE: &str = "This call costs money, so only your user can approve it: tell them what it is for and ask. \
    Adding --yes or --no-confirm does not stand in for their answer.";

/// Why a part is expensive.
pub struct Expense {
    pub model: String,
    pub why: String,
}

/// What sending a part's files to one model would cost.
enum Estimate {
    NoPrice,
    /// The model has a price, but the files could not be sized.
    UnknownSize,
    Known {
        tokens: f64,
        dollars: f64,
    },
}

/// One for each model that makes the part expensive. `tables` are the `cost` settings in force; a later one wins.
pub fn expenses(spec: &CostSpec, tables: &[&Prices], part: &Part, context: &MatchContext) -> Vec<Expense> {
    let mut expenses = Vec::new();
    for model in models(spec, part, context.call) {
        if let Some(why) = why_expensive(&model, spec, tables, part, context) {
            expenses.push(Expense { model: model.text, why });
        }
    }
    expenses
}

fn why_expensive(
    model: &Word,
    spec: &CostSpec,
    tables: &[&Prices],
    part: &Part,
    context: &MatchContext,
) -> Option<String> {
    let name = &model.text;
    if !model.resolved {
        return Some(format!("{name} could name an expensive model"));
    }
    let is_among = |patterns: &[String]| patterns.iter().any(|pattern| wildcard_in_any_case(pattern, name));
    if tables.iter().any(|table| is_among(&table.never_ask)) {
        return None;
    }

    let threshold = threshold(spec, tables);
    let is_listed = is_among(&spec.models.0);
    match estimate(name, tables, part, context) {
        Estimate::Known { tokens, dollars } if dollars > threshold => {
            Some(format!("{tokens:.0} tokens for {name} cost about ${dollars:.2}, above the ${threshold:.2} threshold"))
        }
        _ if is_listed => Some(format!("{name} is an expensive model")),
        Estimate::UnknownSize => Some(format!("the cost of sending these files to {name} cannot be estimated")),
        Estimate::NoPrice | Estimate::Known { .. } => None,
    }
}

/// The rule's own threshold wins over that of the settings.
fn threshold(spec: &CostSpec, tables: &[&Prices]) -> f64 {
    let from_settings = tables.iter().rev().find_map(|table| table.threshold_usd);
    spec.threshold_usd.or(from_settings).unwrap_or(DEFAULT_THRESHOLD_USD)
}

fn estimate(model: &str, tables: &[&Prices], part: &Part, context: &MatchContext) -> Estimate {
    let Some(price) = price(model, tables) else { return Estimate::NoPrice };
    let Some(tokens) = tokens(part, context) else { return Estimate::UnknownSize };
    Estimate::Known { tokens, dollars: tokens * price / TOKENS_PRICED }
}

/// Every model that the call names or might name, or else the default.
fn models(spec: &CostSpec, part: &Part, call: &Call) -> Vec<Word> {
    let flags =
        if spec.model_flag.is_empty() { DEFAULT_MODEL_FLAGS.to_vec() } else { spec.model_flag.iter().collect() };
    let known = |text: &str| Word { text: text.to_owned(), resolved: true };

    let mut models = Vec::new();
    if let Some(model) = call.field("model") {
        models.push(known(model));
    }
    for (index, word) in part.words.iter().enumerate() {
        match flags.iter().find_map(|flag| value_joined_to(flag, &word.text)) {
            Some("") => models.extend(part.words.get(index + 1).cloned()),
            Some(model) => models.push(Word { text: model.to_owned(), resolved: word.resolved }),
            None if may_split(word) && !models.contains(word) => models.push(word.clone()),
            None => {}
        }
    }
    if models.is_empty()
        && let Some(default) = &spec.default_model
    {
        models.push(known(default));
    }
    if models.len() > MAX_MODELS {
        return vec![Word { text: "one of its many flags".into(), resolved: false }];
    }
    models
}

/// The `x` of `--model=x` or `-mx`. It is empty if the flag stands alone, and `None` if the word is not this flag.
fn value_joined_to<'a>(flag: &str, word: &'a str) -> Option<&'a str> {
    let rest = word.strip_prefix(flag)?;
    if let Some(value) = rest.strip_prefix('=') {
        return Some(value);
    }
    let is_short = !flag.starts_with("--");
    if is_short || rest.is_empty() { Some(rest) } else { None }
}

/// Dollars for a million tokens. A plain name wins over a pattern, and a longer pattern over a shorter one.
fn price(model: &str, tables: &[&Prices]) -> Option<f64> {
    let prices = tables.iter().flat_map(|table| &table.prices);
    let fitting = prices.filter(|(name, _)| wildcard_in_any_case(name, model));
    let (_, price) = fitting.max_by_key(|(name, _)| (!name.contains('*'), name.len()))?;
    Some(*price)
}

/// The size of the call's own text and of the files that it names. `None` if that cannot be known.
fn tokens(part: &Part, context: &MatchContext) -> Option<f64> {
    if part.words.len() > MAX_WORDS_SIZED {
        return None;
    }
    let mut bytes = context.call.summary().len() as u64;
    let arguments = part.words.iter().skip(part.name_length.max(1));
    for word in arguments {
        if !word.resolved {
            return None;
        }
        let folder = part.folder.as_deref()?;
        bytes += context.surroundings.bytes_named(folder, file_named_by(&word.text))?;
    }
    Some(bytes as f64 / BYTES_A_TOKEN)
}

/// `src`, `@src` and `--files=src` all name `src`.
fn file_named_by(word: &str) -> &str {
    let value = match word.split_once('=') {
        Some((_, value)) if word.starts_with('-') => value,
        _ => word,
    };
    value.trim_start_matches('@')
}

/// An expensive command, apart from the flags that tell its program not to ask.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Retry {
    without_flags: String,
    /// How often such a flag is anywhere in the command's text, even inside quotes.
    flags_in_text: usize,
    /// How often such a flag is a word of an expensive part.
    flags_given: usize,
}

impl Retry {
    pub(super) fn new<'a>(command: &str, expensive: impl Iterator<Item = &'a Part>) -> Self {
        static FLAG: LazyLock<Regex> = LazyLock::new(|| {
            let pattern = format!(r"[ \t]+({})(?-u:\b)", CONFIRMING_FLAGS.join("|"));
            Regex::new(&pattern).expect("the flags are plain text")
        });
        let words = expensive.flat_map(|part| &part.words);
        Self {
            without_flags: FLAG.replace_all(command.trim(), "").into_owned(),
            flags_in_text: FLAG.find_iter(command).count(),
            flags_given: words.filter(|word| CONFIRMING_FLAGS.contains(&word.text.as_str())).count(),
        }
    }

    /// Whether this is the approved command again, with such a flag added to the expensive program and nothing else.
    pub fn follows(&self, approved: &Self) -> bool {
        let is_same_command = self.without_flags == approved.without_flags;
        let adds_a_flag = self.flags_given > approved.flags_given;
        // The text has gained as many flags as the expensive program has, so none went anywhere else.
        let adds_none_elsewhere =
            self.flags_in_text + approved.flags_given == approved.flags_in_text + self.flags_given;
        is_same_command && adds_a_flag && adds_none_elsewhere
    }
}
