//! The server's log, which is moved aside whenever it grows past its limit.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

use super::home::private;

const MOST_BYTES: u64 = 4 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StandardError {
    IntoLog,
    LeftAlone,
}

pub struct Log {
    path: PathBuf,
    file: File,
    standard_error: StandardError,
}

impl Log {
    pub fn open(path: PathBuf, standard_error: StandardError) -> io::Result<Self> {
        if fs::metadata(&path).is_ok_and(|log| log.len() > MOST_BYTES) {
            fs::rename(&path, path.with_added_extension("old"))?;
        }
        let file = private().open(&path)?;
        if standard_error == StandardError::IntoLog {
            nix::unistd::dup2_stderr(&file)?;
        }
        Ok(Self { path, file, standard_error })
    }
}

impl Write for Log {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        // If no new file can be opened, the line is better in the full one than lost.
        if self.file.metadata()?.len() > MOST_BYTES
            && let Ok(fresh) = Self::open(self.path.clone(), self.standard_error)
        {
            *self = fresh;
        }
        self.file.write(line)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
