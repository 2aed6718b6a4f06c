//! Keeps the lines that scrolled off a screen, as text with its pens' sequences, in compressed blocks.
//!
//! Wrapped rows are joined into one line. Every line starts with the default pen and ends in a newline, except that
//! the last has no newline if it continues on the screen.

use std::collections::VecDeque;
use std::fmt;

use vt100::capture::{BasicFormattedCaptureState, RowContents};

use super::ansi::{self, ESC};
use super::pen::Pen;
use super::scan::{self, Token};
use super::stand_ins::StandIns;

/// A cell that nothing was written to.
pub const GAP: u8 = 0;
/// Fills the rest of the row with the pen's background.
pub const FILL: &[u8] = ansi::ERASE_REST_OF_ROW;

const BLOCK_BYTES: usize = 32 << 10;
/// A longer line is broken, so that output without newlines can be forgotten too.
const LINE_BYTES: usize = 256 << 10;
/// If lines are longer than this on average, fewer are kept.
const MEAN_LINE_BYTES: usize = 1 << 10;

struct Block {
    compressed: Box<[u8]>,
    lines: usize,
    bytes: usize,
}

impl Block {
    fn text(&self) -> Vec<u8> {
        lz4_flex::block::decompress(&self.compressed, self.bytes).unwrap_or_default()
    }
}

#[derive(Default)]
pub struct History {
    /// How many lines to keep.
    limit: usize,
    blocks: VecDeque<Block>,
    lines_in_blocks: usize,
    bytes_in_blocks: usize,
    /// The newest lines, not yet compressed.
    tail: Vec<u8>,
    /// Where in `tail` the unfinished line starts.
    line_start: usize,
    /// How many rows have ever scrolled off.
    pub scrolled: u64,
}

impl History {
    pub fn new(limit: usize) -> Self {
        Self { limit, ..Self::default() }
    }

    pub fn clear(&mut self) {
        *self = Self::new(self.limit);
    }

    pub fn push_line(&mut self, pen: &[u8], line: &[u8]) {
        self.tail.extend_from_slice(pen);
        self.tail.extend_from_slice(line);
        self.end_line();
    }

    pub fn push_row(&mut self, row: &RowContents<'_>, stand_ins: &StandIns) {
        self.scrolled += 1;
        let row_start = self.tail.len();
        let mut state = BasicFormattedCaptureState::new();
        _ = row.write_formatted_basic(&mut RowWriter(&mut self.tail), &mut state);
        if stand_ins.may_be_in(&self.tail[row_start..]) {
            let written = self.tail.split_off(row_start);
            write_with_real_pens(&written, stand_ins, &mut self.tail);
        }

        // vt100 tells whether a row wraps only by whether it starts the next one with a newline.
        let mut next_row = FirstWrite::default();
        _ = row.write_formatted_basic(&mut next_row, &mut state);
        let is_too_long = self.tail.len() - self.line_start > LINE_BYTES;
        if next_row.is_newline || is_too_long {
            self.fill_trailing_gaps(row_start);
            self.end_line();
        } else if self.tail[row_start..].contains(&ESC) {
            // The next row will be written as if it started with the default pen.
            self.tail.extend(ansi::RESET_PEN);
        }
    }

    /// Adds what [`Self::contents`] gave.
    pub fn push_contents(&mut self, contents: &[u8]) {
        let mut lines = contents.split(|byte| *byte == b'\n');
        let unfinished = lines.next_back().unwrap_or_default();
        for line in lines {
            self.push_line(&[], line);
        }
        self.tail.extend_from_slice(unfinished);
    }

    pub fn limit(&self) -> usize {
        self.limit
    }

    /// Removes the start of the line that continues in the screen's first row.
    pub fn take_unfinished(&mut self) -> Vec<u8> {
        self.tail.split_off(self.line_start)
    }

    /// Removes the newest line. There must be no unfinished one.
    pub fn pop_line(&mut self) -> Option<Vec<u8>> {
        if self.tail.is_empty() {
            let block = self.blocks.pop_back()?;
            self.lines_in_blocks -= block.lines;
            self.bytes_in_blocks -= block.bytes;
            self.tail = block.text();
        }
        let (_newline, lines) = self.tail.split_last()?;
        let previous_newline = memchr::memrchr(b'\n', lines);
        self.line_start = previous_newline.map_or(0, |newline| newline + 1);
        Some(self.take_unfinished())
    }

    /// The newest lines up to the limit, oldest first.
    pub fn contents(&self) -> Vec<u8> {
        let mut text = Vec::with_capacity(self.bytes_in_blocks + self.tail.len());
        for block in &self.blocks {
            text.extend(block.text());
        }
        text.extend(&self.tail);
        let last_dropped_newline = memchr::memrchr_iter(b'\n', &text).nth(self.limit);
        let start = last_dropped_newline.map_or(0, |newline| newline + 1);
        text.drain(..start);
        text
    }

    fn end_line(&mut self) {
        self.tail.push(b'\n');
        if self.tail.len() >= BLOCK_BYTES {
            self.compress_tail();
            self.drop_old_blocks();
        }
        self.line_start = self.tail.len();
    }

    fn compress_tail(&mut self) {
        let lines = memchr::memchr_iter(b'\n', &self.tail).count();
        let bytes = self.tail.len();
        let compressed = Box::from(lz4_flex::block::compress(&self.tail).as_slice());
        self.blocks.push_back(Block { compressed, lines, bytes });
        self.lines_in_blocks += lines;
        self.bytes_in_blocks += bytes;
        self.tail.clear();
        self.tail.shrink_to(2 * BLOCK_BYTES);
    }

    /// Drops the oldest block for as long as the others reach a limit without it.
    fn drop_old_blocks(&mut self) {
        let byte_limit = self.limit.saturating_mul(MEAN_LINE_BYTES);
        while let Some(oldest) = self.blocks.front() {
            let other_lines = self.lines_in_blocks - oldest.lines;
            let other_bytes = self.bytes_in_blocks - oldest.bytes;
            if other_lines < self.limit && other_bytes < byte_limit {
                return;
            }
            self.blocks.pop_front();
            self.lines_in_blocks = other_lines;
            self.bytes_in_blocks = other_bytes;
        }
    }

    /// Replaces the gaps at the end of the newest row with a fill, which suits any width.
    fn fill_trailing_gaps(&mut self, row_start: usize) {
        let row = &self.tail[row_start..];
        let gaps = row.iter().rev().take_while(|byte| **byte == GAP).count();
        if gaps > 0 {
            self.tail.truncate(self.tail.len() - gaps);
            self.tail.extend(FILL);
        }
    }
}

/// A line outlasts the stand-ins that its row had on the screen. No link stays open after the row's last glyph.
fn write_with_real_pens(row: &[u8], stand_ins: &StandIns, out: &mut Vec<u8>) {
    let mut of_vt100 = Pen::default();
    let mut written = Pen::default();
    for token in scan::tokens(row) {
        let (pen, text) = match token {
            Token::Text(text) => (stand_ins.decode(of_vt100.clone()), text.as_bytes()),
            Token::Control(_gap) => (Pen::background(of_vt100.bg), &[GAP][..]),
            Token::Csi(csi) => {
                of_vt100.apply_sgr(csi);
                continue;
            }
            _ => continue,
        };
        pen.write_after(&written, out);
        out.extend(text);
        written = pen;
    }
    written.clone().without_link().write_after(&written, out);
}

/// Appends a row with a [`GAP`] for each empty cell. Such a cell can be told from a space because vt100 writes a
/// cell's contents as a string, and an empty cell as a space character in whatever pen came before.
struct RowWriter<'a>(&'a mut Vec<u8>);

impl fmt::Write for RowWriter<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        match text.as_bytes() {
            [byte] => self.0.push(*byte),
            bytes => self.0.extend_from_slice(bytes),
        }
        Ok(())
    }

    fn write_char(&mut self, character: char) -> fmt::Result {
        let character = if character == ' ' { char::from(GAP) } else { character };
        self.write_str(character.encode_utf8(&mut [0; 4]))
    }
}

/// Looks at the first thing that is written to it, and then fails so that the writing stops.
#[derive(Default)]
struct FirstWrite {
    is_newline: bool,
}

impl fmt::Write for FirstWrite {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.is_newline = text == "\n";
        Err(fmt::Error)
    }
}
