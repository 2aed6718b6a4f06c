//! What an agent reports of its spending.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// One report of a conversation's cost so far.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Usage {
    pub conversation: String,
    pub model: String,
    /// `None` if the agent gives no cost.
    pub total_cost_usd: Option<f64>,
    /// Of the whole conversation.
    pub total_tokens: Option<u64>,
    /// No request has been made since the conversation was opened, so its total was brought along.
    pub just_opened: bool,
    pub context_percent: Option<f32>,
    /// Of the latest request.
    pub tokens: Option<Tokens>,
    /// The same for a conversation and its forks. Only transcripts give it.
    pub lineage: Option<i64>,
    /// The total by model. Only transcripts give it.
    pub by_model: BTreeMap<String, f64>,
    pub limits: Vec<UsageLimit>,
}

/// How much of a subscription's allowance for some span has been used.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct UsageLimit {
    /// As in `5h`.
    pub span: String,
    pub used_percent: f64,
    pub resets_at: Timestamp,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Tokens {
    pub input: u32,
    pub output: u32,
    pub cache_read: u32,
    pub cache_write: u32,
}
