//! The two secrets of the HTTP API, each in a private file.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use crate::config::{Paths, create_private_folder, write_atomically};
use crate::services::common::outbound::TokenFile;

const MIN_SECRET_LENGTH: usize = 32;
const RANDOM_BYTES: usize = 32;

#[derive(Debug, Clone, Copy, clap::ValueEnum, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Credential {
    /// The bearer token that asks and reads
    Ask,
    /// The key that signs answers
    Answer,
}

impl Credential {
    pub fn file(self, paths: &Paths) -> PathBuf {
        self.store().path(paths)
    }

    fn store(self) -> TokenFile {
        TokenFile(match self {
            Self::Ask => "http-ask",
            Self::Answer => "http-answer",
        })
    }

    /// The server reads it for each call, so that one which is rotated or deleted stops working at once.
    pub fn read(self, paths: &Paths) -> Result<String> {
        let file = self.file(paths);
        let secret = self.store().read(paths)?.unwrap_or_default();
        let is_long_enough = secret.len() >= MIN_SECRET_LENGTH;
        ensure!(is_long_enough, "{} is too short; `cube http rotate {self}` replaces it", file.display());
        Ok(secret)
    }

    pub fn read_or_make(self, paths: &Paths) -> Result<String> {
        if !self.file(paths).exists() {
            self.make(paths)?;
        }
        self.read(paths)
    }

    /// If the server and a command both make one, the first stands.
    fn make(self, paths: &Paths) -> Result<()> {
        let file = self.file(paths);
        create_private_folder(&paths.tokens())?;
        let mut draft = tempfile::NamedTempFile::new_in(paths.tokens())?;
        draft.write_all(self.generate()?.as_bytes())?;
        match draft.persist_noclobber(&file) {
            Ok(_) => Ok(()),
            Err(failure) if failure.error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
            Err(failure) => Err(failure.error).with_context(|| format!("cannot write {}", file.display())),
        }
    }

    pub fn rotate(self, paths: &Paths) -> Result<String> {
        write_atomically(&self.file(paths), self.generate()?)?;
        self.read(paths)
    }

    fn generate(self) -> Result<String> {
        let mut random = [0; RANDOM_BYTES];
        getrandom::fill(&mut random)?;
        Ok(format!("cube_{self}_{}\n", hex::encode(random)))
    }
}
