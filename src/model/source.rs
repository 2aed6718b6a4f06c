//! Which model the settings choose, and where its file is.

use std::path::{Path, PathBuf};

use super::ModelState;
use crate::config::{ModelSettings, Paths};

#[derive(Debug, Clone)]
pub enum Source {
    /// The sentence encoder that cube fetches.
    Default(PathBuf),
    /// The user's own chat model.
    Chat(PathBuf),
}

impl Source {
    pub fn new(paths: &Paths, settings: &ModelSettings) -> Self {
        match &settings.path {
            Some(path) => Self::Chat(paths.expand(path)),
            None => Self::Default(paths.data.join("models/all-MiniLM-L6-v2.gguf")),
        }
    }

    pub fn file(&self) -> &Path {
        let (Self::Default(file) | Self::Chat(file)) = self;
        file
    }

    pub fn name(&self) -> String {
        self.file().file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// The state before anything is loaded.
    pub fn resting_state(&self) -> ModelState {
        if !cfg!(feature = "model") {
            return ModelState::NotBuiltIn;
        }
        match self {
            Self::Default(file) if !file.exists() => ModelState::NotFetched,
            _ => ModelState::Idle,
        }
    }
}
