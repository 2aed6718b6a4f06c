//! Declares the format of a file of rules, as people write it.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use serde::de::{self, IgnoredAny, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_saphyr::Spanned;

use crate::call::Action;
use crate::shell::Guard;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RuleFile {
    pub version: Option<Spanned<serde_json::Value>>,
    pub defaults: Option<Defaults>,
    pub packs: Option<Vec<Spanned<String>>>,
    pub disabled: Option<Vec<Spanned<String>>>,
    pub exceptions: Option<BTreeMap<String, Spanned<List>>>,
    pub cost: Option<Spanned<Prices>>,
    pub rules: Option<Vec<Spanned<RuleSpec>>>,
    pub worktree: Option<WorktreeScripts>,
}

/// The shell commands that run in a worktree once it has been made, and before it is removed.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WorktreeScripts {
    pub setup: Option<String>,
    pub teardown: Option<String>,
}

/// ClaudeCube's settings. Its limits on agents that it starts itself have no counterpart here.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Defaults {
    pub unmatched: Option<Spanned<RuleAction>>,
    #[serde(rename = "max_budget_per_agent")]
    _budget: IgnoredAny,
    #[serde(rename = "max_turns_per_agent")]
    _turns: IgnoredAny,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Prices {
    pub threshold_usd: Option<f64>,
    /// Dollars for a million tokens of input, by model.
    pub prices: BTreeMap<String, f64>,
    pub never_ask: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RuleAction {
    Allow,
    /// Allow, but run inside the project's walls.
    Confine,
    #[default]
    Ask,
    Escalate,
    Deny,
}

impl From<RuleAction> for Action {
    fn from(action: RuleAction) -> Self {
        match action {
            RuleAction::Allow | RuleAction::Confine => Self::Allow,
            RuleAction::Ask | RuleAction::Escalate => Self::Ask,
            RuleAction::Deny => Self::Deny,
        }
    }
}

/// One rule. Grants are stored in this form too, so a key can be added but never renamed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RuleSpec {
    pub name: String,
    pub(super) action: RuleAction,
    #[serde(default, skip_serializing_if = "List::is_empty")]
    pub(super) tool: List,
    #[serde(default, skip_serializing_if = "List::is_empty")]
    pub(super) command: List,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) exact: bool,
    #[serde(default, skip_serializing_if = "List::is_empty")]
    pub(super) unless: List,
    #[serde(default, skip_serializing_if = "List::is_empty")]
    pub(super) flags: List,
    #[serde(default, skip_serializing_if = "List::is_empty")]
    pub(super) arguments: List,
    #[serde(default, skip_serializing_if = "List::is_empty")]
    pub(super) class: List,
    #[serde(default, skip_serializing_if = "List::is_empty")]
    pub(super) path: List,
    #[serde(default, skip_serializing_if = "List::is_empty")]
    pub(super) changes: List,
    #[serde(default, skip_serializing_if = "List::is_empty")]
    pub(super) folder: List,
    #[serde(default, skip_serializing_if = "List::is_empty")]
    pub(super) project: List,
    /// An opening in a `confine` rule, and a condition in any other.
    #[serde(default, skip_serializing_if = "List::is_empty")]
    pub(super) hosts: List,
    #[serde(default, skip_serializing_if = "List::is_empty")]
    pub(super) ports: List,
    #[serde(default, skip_serializing_if = "List::is_empty")]
    pub(super) sockets: List,
    #[serde(default, skip_serializing_if = "List::is_empty")]
    pub(super) reads: List,
    #[serde(default, skip_serializing_if = "List::is_empty")]
    pub(super) writes: List,
    #[serde(default, skip_serializing_if = "List::is_empty")]
    pub(super) env: List,
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "given", rename = "match")]
    pub(super) fields: Option<BTreeMap<String, Vec<PatternSpec>>>,
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "given")]
    pub(super) guard: Option<Guard>,
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "given")]
    pub(super) cost: Option<CostSpec>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) reason: Option<String>,
}

impl RuleSpec {
    /// The same rule, for one project only.
    pub fn only_in(self, project: &Path) -> Self {
        let pattern = globset::escape(&project.to_string_lossy());
        Self { project: List::of(pattern), ..self }
    }
}

/// A condition left blank must not pass for one left out, which would widen its rule.
fn given<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PatternSpec {
    pub pattern: String,
    #[serde(default, rename = "type")]
    pub kind: Option<PatternKind>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PatternKind {
    Literal,
    Glob,
    Regex,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CostSpec {
    /// These models are expensive whatever the estimate.
    #[serde(skip_serializing_if = "List::is_empty")]
    pub models: List,
    #[serde(skip_serializing_if = "List::is_empty")]
    pub model_flag: List,
    pub default_model: Option<String>,
    pub threshold_usd: Option<f64>,
}

/// One text, or a list of at least one. Empty only where the key was left out.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct List(pub Vec<String>);

impl List {
    pub fn of(text: impl Into<String>) -> Self {
        Self(vec![text.into()])
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    /// For names, which may also be written `Write|Edit`.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.iter().flat_map(|names| names.split('|')).map(str::trim)
    }
}

impl Serialize for List {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.as_slice() {
            [only] => only.serialize(serializer),
            several => several.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for List {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ListVisitor)
    }
}

struct ListVisitor;

impl<'de> Visitor<'de> for ListVisitor {
    type Value = List;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a text or a list of texts")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<List, E> {
        Ok(List::of(text))
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<List, E> {
        Ok(List::of(number.to_string()))
    }

    fn visit_unit<E: de::Error>(self) -> Result<List, E> {
        Err(E::custom("a key has no value; give it one, or remove it"))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<List, A::Error> {
        let mut texts = Vec::new();
        while let Some(text) = items.next_element::<String>()? {
            texts.push(text);
        }
        if texts.is_empty() {
            return self.visit_unit();
        }
        Ok(List(texts))
    }
}
