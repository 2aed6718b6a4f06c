//! The fast path for floods: plain lines that would scroll off before anyone saw them go straight to the history.

use super::ansi::ESC;
use super::function::Function;
use super::grid::{Command, Grid};
use super::history::FILL;
use super::pen::Pen;
use super::scan::{self, Token};

const LINE_END: &[u8] = b"\r\n";

/// The whole lines, each with its CR LF, that `bytes` starts with and that the history can hold as they are.
pub fn plain_lines(bytes: &[u8]) -> Vec<&[u8]> {
    let mut lines = Vec::new();
    let mut start = 0;
    let mut end = 0;
    while let Some((token, length)) = scan::next(&bytes[end..]) {
        match token {
            Token::Text(_) => end += length,
            Token::Csi(csi) if Function::of(csi) == Function::SetPen || csi.0 == FILL => end += length,
            Token::Control(_) if bytes[end..].starts_with(LINE_END) => {
                end += LINE_END.len();
                lines.push(&bytes[start..end]);
                start = end;
            }
            _ => break,
        }
    }
    lines
}

/// Puts all but the last screenful of `lines` in the history, and returns their length in bytes.
/// The cursor must be at the start of an empty last row.
pub fn pass_to_history(grid: &mut Grid, lines: &[&[u8]]) -> usize {
    let rows_above_cursor = grid.rows - 1;
    let unseen_count = lines.len().saturating_sub(rows_above_cursor.into());
    let unseen = &lines[..unseen_count];
    if unseen.is_empty() {
        return 0;
    }
    // What is on the screen is older, and so must reach the history first.
    grid.run(Command::ScrollUp, rows_above_cursor);
    grid.set_row(0);
    let mut opening_pen = Vec::new();
    let mut pen = grid.pen();
    for line in unseen {
        opening_pen.clear();
        pen.write_after(&Pen::default(), &mut opening_pen);
        let text = &line[..line.len() - LINE_END.len()];
        grid.history_mut().push_line(&opening_pen, text);
        apply_pen_changes(&mut pen, line);
    }
    grid.set_pen(&pen);
    total_bytes(unseen)
}

pub fn total_bytes(lines: &[&[u8]]) -> usize {
    lines.iter().map(|line| line.len()).sum()
}

/// Leaves the pen as it would be after printing `line`.
fn apply_pen_changes(pen: &mut Pen, line: &[u8]) {
    for start in memchr::memchr_iter(ESC, line) {
        if let Some((Token::Csi(csi), _)) = scan::next(&line[start..])
            && csi.0 != FILL
        {
            pen.apply_sgr(csi);
        }
    }
}
