//! Lets only one of the servers that share a pairing use its bot. Telegram gives each update to whoever asks first.

use std::fs::{File, TryLockError};
use std::os::unix::fs::OpenOptionsExt;

use anyhow::{Context, Result};

use crate::config::Paths;

/// Lasts until it is dropped, or its process dies.
pub struct BotLock {
    _locked: File,
}

impl BotLock {
    /// `None` while another server has the bot.
    pub fn take(paths: &Paths) -> Result<Option<Self>> {
        let path = paths.data.join("telegram.lock");
        let file = File::options().append(true).create(true).mode(0o600).open(&path);
        let file = file.with_context(|| format!("cannot open {}", path.display()))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self { _locked: file })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).with_context(|| format!("cannot lock {}", path.display())),
        }
    }
}
