//! What the model is doing, for the sidebar and `cube model status`.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ModelStatus {
    pub name: String,
    pub state: ModelState,
    /// The size of the weights in memory; 0 unless they are loaded.
    pub memory_bytes: u64,
    /// How long checking and loading took, without the download.
    pub load_milliseconds: Option<u64>,
}

impl ModelStatus {
    pub(super) fn new(name: String, state: ModelState) -> Self {
        Self { name, state, memory_bytes: 0, load_milliseconds: None }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum ModelState {
    Off,
    NotBuiltIn,
    NotFetched,
    /// The model is on disk, and will be loaded when it is first needed.
    Idle,
    Fetching {
        percent: u8,
    },
    Loading,
    Ready,
    /// Holds the reason: a few words first, and then the detail after a colon.
    Unavailable(String),
}

impl fmt::Display for ModelState {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Off => formatter.write_str("off"),
            Self::NotBuiltIn => formatter.write_str("not built in"),
            Self::NotFetched => formatter.write_str("not fetched yet"),
            Self::Idle => formatter.write_str("not loaded yet"),
            Self::Fetching { percent } => write!(formatter, "fetching {percent}%"),
            Self::Loading => formatter.write_str("loading"),
            Self::Ready => formatter.write_str("ready"),
            Self::Unavailable(why) => write!(formatter, "unavailable: {why}"),
        }
    }
}
