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
const MAX_WORDS_SIZED: usize = 5000;
const CONFIRMING_FLAGS: [&str; 3] = ["--yes", "--no-confirm", "-y"];

pub const ADVICE: &str = "This call costs money, so only your user can approve it: tell them what it is for and ask. \
    Adding --yes or --no-confirm does not stand in for their answer.";

/// Why a part is expensive.
pub struct Expense {
    pub model: String,
    pub why: String,
}

/// `tables` are the `cost` settings in force; a later one wins.
pub fn expenses(spec: &CostSpec, tables: &[&Prices], part: &Part, scene: &MatchContext) -> Vec<Expense> {
    let expense = |model: Word| {
        let is_among = |patterns: &[String]| patterns.iter().any(|pattern| wildcard_in_any_case(pattern, &model.text));
        let why = if !model.resolved {
            format!("{} could name an expensive model", model.text)
        } else if tables.iter().any(|table| is_among(&table.never_ask)) {
            return None;
        } else {
            let price = price(&model.text, tables);
            let estimate = price.map(|price| tokens(part, scene).map(|tokens| (tokens, tokens * price / 1e6)));
            let threshold = spec.threshold_usd.or(tables.iter().rev().find_map(|table| table.threshold_usd));
            describe(&model.text, is_among(&spec.models.0), estimate, threshold.unwrap_or(DEFAULT_THRESHOLD_USD))?
        };
        Some(Expense { model: model.text, why })
    };
    models(spec, part, scene.call).into_iter().filter_map(expense).collect()
}

/// `estimate` is `None` without a price, and holds `None` if the files could not be sized.
fn describe(model: &str, listed: bool, estimate: Option<Option<(f64, f64)>>, threshold: f64) -> Option<String> {
    match estimate {
        Some(Some((tokens, dollars))) if dollars > threshold => Some(format!(
            "{tokens:.0} tokens for {model} cost about ${dollars:.2}, above the ${threshold:.2} threshold"
        )),
        _ if listed => Some(format!("{model} is an expensive model")),
        Some(None) => Some(format!("the cost of sending these files to {model} cannot be estimated")),
        _ => None,
    }
}

/// Every model that the call names or might name, or else the default.
fn models(spec: &CostSpec, part: &Part, call: &Call) -> Vec<Word> {
    let flags = if spec.model_flag.is_empty() { vec!["--model", "-m"] } else { spec.model_flag.iter().collect() };
    let known = |text: &str| Word { text: text.to_owned(), resolved: true };
    let mut models: Vec<Word> = call.field("model").map(known).into_iter().collect();
    for (index, word) in part.words.iter().enumerate() {
        let is_short = |flag: &str| !flag.starts_with("--");
        let joined = flags.iter().find_map(|flag| {
            let rest = word.text.strip_prefix(flag)?;
            rest.strip_prefix('=').or((is_short(flag) || rest.is_empty()).then_some(rest))
        });
        match joined {
            Some("") => models.extend(part.words.get(index + 1).cloned()),
            Some(model) => models.push(Word { text: model.to_owned(), resolved: word.resolved }),
            None if may_split(word) && !models.contains(word) => models.push(word.clone()),
            None => {}
        }
    }
    if models.is_empty() {
        models.extend(spec.default_model.as_deref().map(known));
    }
    // Only so many are worth sizing the files for; a call that names more is suspect in itself.
    if models.len() > 8 {
        return vec![Word { text: "one of its many flags".into(), resolved: false }];
    }
    models
}

/// Dollars for a million tokens. Of the patterns that fit, the longest is the most particular.
fn price(model: &str, tables: &[&Prices]) -> Option<f64> {
    let fitting = tables.iter().flat_map(|table| &table.prices).filter(|(name, _)| wildcard_in_any_case(name, model));
    fitting.max_by_key(|(name, _)| (!name.contains('*'), name.len())).map(|(_, price)| *price)
}

/// The size of the call's own text and of the files that it names.
fn tokens(part: &Part, scene: &MatchContext) -> Option<f64> {
    if part.words.len() > MAX_WORDS_SIZED {
        return None;
    }
    let mut bytes = scene.call.summary().len() as u64;
    for word in part.words.iter().skip(part.name_length.max(1)) {
        word.resolved.then_some(())?;
        let value = word.text.strip_prefix('-').and_then(|flag| flag.split_once('=')).map_or(&*word.text, |it| it.1);
        bytes += scene.surroundings.bytes_named(part.folder.as_deref()?, value.trim_start_matches('@'))?;
    }
    Some(bytes as f64 / BYTES_A_TOKEN)
}

/// An expensive command, apart from the flags that tell its program not to ask.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Retry {
    without_flags: String,
    flags_in_text: usize,
    flags_given: usize,
}

impl Retry {
    pub(super) fn new<'a>(command: &str, expensive: impl Iterator<Item = &'a Part>) -> Self {
        static FLAG: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(&format!(r"[ \t]+({})(?-u:\b)", CONFIRMING_FLAGS.join("|"))).expect("the flags are plain text")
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
        self.without_flags == approved.without_flags
            && self.flags_given > approved.flags_given
            && self.flags_in_text + approved.flags_given == approved.flags_in_text + self.flags_given
    }
}
