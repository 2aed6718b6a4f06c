//! The `[keys]` table of the settings.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::section;

section!(KeySettings {
    #[serde(deserialize_with = "one_or_several")]
    prefix: Vec<String> = vec!["Ctrl-Space".into(), "Ctrl-\\".into()],
    enter_overlay: String = "Ctrl-q".into(),
    /// Key to action, laid over the defaults.
    after_prefix: BTreeMap<String, KeyAction> = BTreeMap::new(),
    /// Keys that need no prefix.
    direct: BTreeMap<String, KeyAction> = BTreeMap::new(),
    overlay: BTreeMap<String, String> = BTreeMap::new(),
});

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(
    untagged,
    expecting = r#"expected an action's name, or { run = "COMMAND", in = "popup" }; `in` may also be split, tab or background"#
)]
pub enum KeyAction {
    Named(String),
    Run(OwnCommand),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OwnCommand {
    pub run: String,
    #[serde(default, rename = "in", deserialize_with = "in_any_case")]
    pub place: RunsIn,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, strum::EnumString, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum RunsIn {
    #[default]
    Popup,
    Split,
    Tab,
    Background,
}

fn in_any_case<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<RunsIn, D::Error> {
    String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
}

fn one_or_several<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a text or a list of texts")]
    enum Texts {
        One(String),
        Several(Vec<String>),
    }
    Ok(match Texts::deserialize(deserializer)? {
        Texts::One(text) => vec![text],
        Texts::Several(texts) => texts,
    })
}
