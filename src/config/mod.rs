//! The user's settings: `config.toml`, with its defaults.

mod away;
#[cfg(test)]
mod documented;
mod http;
mod keys;
mod near_miss;
pub mod parse;
mod paths;
mod permission_mode;
pub mod watch;

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub use self::away::*;
pub use self::http::*;
pub use self::keys::*;
pub use self::near_miss::refuse_near_misses;
pub use self::paths::{Paths, create_private_folder, write_atomically};
pub use self::permission_mode::PermissionMode;
use crate::text::Named;

/// Declares a table of `config.toml`, each key beside its default.
macro_rules! section {
    ($(#[$meta:meta])* $name:ident { $($(#[$key_meta:meta])* $key:ident: $kind:ty = $default:expr),+ $(,)? }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct $name { $($(#[$key_meta])* pub $key: $kind,)+ }

        impl Default for $name {
            fn default() -> Self {
                Self { $($key: $default,)+ }
            }
        }
    };
}
use section;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub permissions: Permissions,
    pub audit: AuditSettings,
    pub undo: UndoSettings,
    pub confine: ConfineSettings,
    pub sidebar: SidebarSettings,
    pub model: ModelSettings,
    pub claude: ClaudeSettings,
    pub ui: UiSettings,
    pub keys: KeySettings,
    pub notify: NotifySettings,
    pub cost: CostSettings,
    pub judge: JudgeSettings,
    pub telegram: TelegramSettings,
    pub stop: StopSettings,
    pub http: HttpSettings,
}

section!(Permissions {
    enabled: bool = true,
    auto_approve_read: bool = true,
    ttl_seconds: u32 = 3600,
    require_reason: bool = false,
    dangerously_skip_confirmations: bool = false,
});

section!(AuditSettings {
    retention_records: u64 = 0,
    database_path: Option<PathBuf> = None,
});

section!(UndoSettings {
    enabled: bool = true,
    keep_days: u32 = 14,
    max_store_mb: u64 = 2000,
    max_file_mb: u64 = 50,
    max_files: u64 = 300_000,
    /// Folders that are not kept, each by its name or by the end of its path.
    skip: Vec<PathBuf> = Vec::new(),
});

impl UndoSettings {
    const MEGABYTE: u64 = 1_000_000;

    pub fn max_store_bytes(&self) -> u64 {
        self.max_store_mb.saturating_mul(Self::MEGABYTE)
    }

    pub fn max_file_bytes(&self) -> u64 {
        self.max_file_mb.saturating_mul(Self::MEGABYTE).min(self.max_store_bytes() / 2)
    }
}

section!(ConfineSettings { enabled: bool = true });

section!(SidebarSettings { show: bool = true, max_recent_items: usize = 5, show_statistics: bool = true });

section!(ModelSettings {
    enabled: bool = true,
    inference_timeout_ms: u64 = 2000,
    path: Option<PathBuf> = None,
});

section!(ClaudeSettings {
    command: String = "claude".into(),
    /// A mode of Claude Code's, or `keep` to leave the choice to it.
    #[serde(deserialize_with = "permission_mode")]
    permission_mode: Option<String> = None,
});

/// Claude Code would refuse to start with a mode that it does not know, or that is in another letter case.
fn permission_mode<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    let Some(written) = Option::<String>::deserialize(deserializer)? else { return Ok(None) };
    let mut known: Vec<_> = PermissionMode::ALL.iter().map(|mode| mode.name()).collect();
    known.extend(["manual", "keep"]);
    match known.iter().find(|name| name.eq_ignore_ascii_case(written.trim())) {
        Some(name) => Ok(Some((*name).to_owned())),
        None => {
            let hint = parse::hint(&written, known);
            Err(serde::de::Error::custom(format!("`{written}` is not a permission mode; {hint}")))
        }
    }
}

impl ClaudeSettings {
    /// `command`, with `~` for home.
    pub fn program(&self, paths: &Paths) -> String {
        match self.command.strip_prefix("~/") {
            Some(rest) => paths.home.join(rest).display().to_string(),
            None => self.command.clone(),
        }
    }
}

section!(UiSettings { theme: String = "terminal".into(), history_lines: usize = 10_000, mouse: bool = true });

section!(NotifySettings {
    bell: bool = true,
    desktop: bool = true,
    command: Option<String> = None,
});

section!(CostSettings {
    session_budget_usd: Option<f64> = None,
});

impl Config {
    /// The settings on disk; the defaults if there is no file.
    pub fn load(paths: &Paths) -> Result<Self> {
        let file = paths.config_file();
        if let Some(text) = parse::read(&file)? {
            return parse::toml(&text, &file);
        }
        Self::refuse_near_misses(paths)?;
        Ok(Self::default())
    }

    /// Fails if there are settings under a name such as `config.yaml`.
    pub fn refuse_near_misses(paths: &Paths) -> Result<()> {
        refuse_near_misses(&paths.config_file(), &["cube", "settings", "configuration"])
    }

    pub fn database(&self, paths: &Paths) -> PathBuf {
        match &self.audit.database_path {
            Some(path) => paths.expand(path),
            None => paths.data.join("audit.db"),
        }
    }
}
