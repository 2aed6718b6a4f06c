//! How much an agent does without asking.

use crate::text::Named;

/// The names are those of `claude.permission_mode` and of the audit.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
#[derive(strum::Display, strum::EnumString, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "camelCase", ascii_case_insensitive)]
#[strum(parse_err_ty = String, parse_err_fn = Self::unknown)]
pub enum PermissionMode {
    #[default]
    #[serde(rename = "default")]
    #[strum(serialize = "default")]
    Manual,
    AcceptEdits,
    Plan,
    Auto,
    DontAsk,
    #[serde(rename = "bypassPermissions")]
    #[strum(serialize = "bypassPermissions")]
    Bypass,
}
