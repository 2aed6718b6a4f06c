//! The five classes of effect.

use crate::text::Named;

/// Ordered from mildest to worst, so a compound command has the `max` of its parts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
#[derive(strum::Display, strum::EnumString, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
#[strum(parse_err_ty = String, parse_err_fn = Self::unknown)]
pub enum Class {
    Read,
    Create,
    Update,
    Exec,
    Delete,
}

impl Class {
    /// Tells the classes apart where there is no colour.
    pub fn sign(self) -> &'static str {
        match self {
            Self::Read => "●",
            Self::Create => "◆",
            Self::Update => "▲",
            Self::Exec => "▶",
            Self::Delete => "■",
        }
    }
}
