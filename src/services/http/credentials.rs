//! The two secrets of the HTTP API, each in a private file.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use crate::config::{Paths, create_private_folder, write_atomically};
use crate::services::common::outbound::TokenFile;

const SHORTEST: usize = 32;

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
        let (file, secret) = (self.file(paths), self.store().read(paths)?.unwrap_or_default());
        ensure!(secret.len() >= SHORTEST, "{} is too short; `cube http rotate {self}` replaces it", file.display());
        Ok(secret)
    }

    pub fn read_or_make(self, paths: &Paths) -> Result<String> {
        let file = self.file(paths);
        if !file.exists() {
            create_private_folder(&paths.tokens())?;
            let mut draft = tempfile::NamedTempFile::new_in(paths.tokens())?;
            draft.write_all(self.generate()?.as_bytes())?;
            // If the server and a command both make one, the first stands.
            match draft.persist_noclobber(&file) {
                Err(failure) if failure.error.kind() != io::ErrorKind::AlreadyExists => {
                    return Err(failure.error).with_context(|| format!("cannot write {}", file.display()));
                }
                _ => {}
            }
        }
        self.read(paths)
    }

    pub fn rotate(self, paths: &Paths) -> Result<String> {
        write_atomically(&self.file(paths), self.generate()?)?;
        self.read(paths)
    }

    fn generate(self) -> Result<String> {
        let mut random = [0; 32];
        getrandom::fill(&mut random)?;
        Ok(format!("cube_{self}_{}\n", hex::encode(random)))
    }
}
