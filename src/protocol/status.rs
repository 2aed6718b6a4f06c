//! How the server stands.

use std::time::Instant;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::config::Permissions;
use crate::text::Named;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Status {
    pub version: String,
    pub pid: u32,
    pub started_at: Timestamp,
    pub clients: usize,
    pub sessions: usize,
    pub pending: usize,
    pub presence: Presence,
    pub away: bool,
    /// When the user last touched the keyboard. Known only inside the server.
    #[serde(skip)]
    pub last_input: Option<Instant>,
    pub gate: GateMode,
    /// The local model's state, in words.
    pub model: String,
    #[serde(rename = "troubles")]
    pub problems: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum GateMode {
    #[default]
    On,
    /// What would be asked about runs unasked. Deny and ask rules still hold.
    Waived,
    /// Calls are only recorded.
    Paused,
}

impl GateMode {
    pub fn of(permissions: &Permissions) -> Self {
        if !permissions.enabled {
            Self::Paused
        } else if permissions.dangerously_skip_confirmations {
            Self::Waived
        } else {
            Self::On
        }
    }
}

/// The part of the server that found a problem. The status line shows the problem that comes first here.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Component {
    Http,
    Telegram,
    Audit,
    Config,
    Confinement,
    Database,
    Files,
    Hosts,
    HostsFile,
    Judge,
    Keys,
    Layout,
    Model,
    Notifier,
    Retention,
    Rules,
    Socket,
    Theme,
    Watcher,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Service {
    Judge,
    #[serde(rename = "Telegram")]
    #[strum(serialize = "Telegram")]
    Telegram,
    #[serde(rename = "HTTP")]
    #[strum(serialize = "HTTP")]
    Http,
    /// Another machine's cube, over a link.
    Guest,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[derive(strum::Display, strum::EnumString, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[strum(parse_err_ty = String, parse_err_fn = Self::unknown)]
pub enum Presence {
    /// Away when no client is attached, or the keyboard has been idle.
    #[default]
    Auto,
    Away,
    Here,
}

impl From<Service> for Component {
    fn from(service: Service) -> Self {
        match service {
            Service::Judge => Self::Judge,
            Service::Telegram => Self::Telegram,
            Service::Http => Self::Http,
            Service::Guest => Self::Hosts,
        }
    }
}
