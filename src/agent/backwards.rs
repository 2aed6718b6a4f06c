//! Reads the lines of a file from last to first, in bounded memory and time.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;

/// How much of a transcript is read.
pub const MAX_SCANNED_BYTES: u64 = 64 << 20;
const BLOCK_BYTES: u64 = 64 << 10;
/// Longer rows hold images or tool output, and are passed over.
const MAX_LINE_BYTES: u64 = 1 << 20;

/// The rows of a transcript in JSON Lines, newest first. One that cannot be read is null.
pub fn rows(file: &Path) -> Result<impl Iterator<Item = Value>> {
    let lines = Backwards::open(file, MAX_SCANNED_BYTES);
    let mut lines = lines.with_context(|| format!("cannot read the transcript {}", file.display()))?;
    Ok(std::iter::from_fn(move || Some(super::json::parse(&lines.previous_line().ok()??).unwrap_or_default())))
}

pub struct Backwards {
    file: File,
    /// Where the search for a newline gives up.
    floor: u64,
    /// The part of the file from `block_start` that is still to be searched.
    block: Vec<u8>,
    block_start: u64,
    /// Where the next line ends; `None` after the first line of the file.
    line_end: Option<u64>,
}

impl Backwards {
    /// Reads no further back than `reach` bytes from the end.
    pub fn open(path: &Path, reach: u64) -> io::Result<Self> {
        // Opening a pipe would never return.
        if !path.metadata()?.is_file() {
            return Err(io::Error::other("it is not a plain file"));
        }
        let file = File::open(path)?;
        let size = file.metadata()?.len();
        let floor = size.saturating_sub(reach);
        Ok(Self { file, floor, block: Vec::new(), block_start: size, line_end: Some(size) })
    }

    pub fn previous_line(&mut self) -> io::Result<Option<Vec<u8>>> {
        while let Some(end) = self.line_end {
            self.line_end = self.previous_newline()?;
            let start = self.line_end.map_or(self.floor, |newline| newline + 1);
            if end - start <= MAX_LINE_BYTES {
                let mut line = vec![0; (end - start) as usize];
                self.file.read_exact_at(&mut line, start)?;
                return Ok(Some(line));
            }
        }
        Ok(None)
    }

    fn previous_newline(&mut self) -> io::Result<Option<u64>> {
        loop {
            if let Some(index) = memchr::memrchr(b'\n', &self.block) {
                self.block.truncate(index);
                return Ok(Some(self.block_start + index as u64));
            }
            let length = BLOCK_BYTES.min(self.block_start - self.floor);
            if length == 0 {
                return Ok(None);
            }
            self.block_start -= length;
            self.block.resize(length as usize, 0);
            self.file.read_exact_at(&mut self.block, self.block_start)?;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn every_line_within_the_limit_comes_back_in_reverse() {
        let block = BLOCK_BYTES as usize;
        let lengths = [3, 0, block - 1, block, 2 << 20, block + 1, 1, 3 * block, 0, 7];
        let lines: Vec<_> = lengths.iter().zip(b'a'..).map(|(length, letter)| vec![letter; *length]).collect();
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(&lines.join(&b'\n')).unwrap();

        let mut reader = Backwards::open(file.path(), u64::MAX).unwrap();
        let read: Vec<_> = std::iter::from_fn(|| reader.previous_line().unwrap()).collect();
        assert!(read.iter().eq(lines.iter().rev().filter(|line| line.len() < 2 << 20)));
    }
}
