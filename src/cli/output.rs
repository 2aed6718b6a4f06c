//! Prints what the subcommands have to say: lines, tables and JSON.
//!
//! Nothing here uses `println!`, which panics when the pipe is closed.

use std::io::{self, IsTerminal, Write};

use anyhow::Result;
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use crate::text::visible;

const COLUMN_GAP: usize = 2;

/// Whether a command prints for a person or for a program.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Text,
    Json,
}

impl Format {
    pub fn from_json_flag(json: bool) -> Self {
        if json { Self::Json } else { Self::Text }
    }
}

/// Prints one line, with any control characters in it made visible.
pub fn print_line(line: &str) -> Result<()> {
    writeln!(io::stdout(), "{}", visible(line))?;
    Ok(())
}

/// Prints lines as they are, but for control characters other than a tab or a line's own ending.
pub fn print_text(text: &str) -> Result<()> {
    let is_terminal = io::stdout().is_terminal();
    let mut out = io::BufWriter::new(io::stdout().lock());
    for line in text.split_terminator('\n') {
        let (line, ending) = line.strip_suffix('\r').map_or((line, "\n"), |line| (line, "\r\n"));
        // A program that reads this wants joined emoji and the like whole.
        let is_harmless = |piece: &str| !is_terminal && !piece.contains(char::is_control);
        let pieces = line.split('\t').map(|piece| if is_harmless(piece) { piece.into() } else { visible(piece) });
        write!(out, "{}{ending}", pieces.collect::<Vec<_>>().join("\t"))?;
    }
    Ok(out.flush()?)
}

/// Asks a person at a terminal. Anywhere else the answer is no.
pub fn confirm(question: &str) -> Result<bool> {
    if !io::stdin().is_terminal() || !io::stderr().is_terminal() {
        return Ok(false);
    }
    write!(io::stderr(), "{} [y/N] ", visible(question))?;
    let answer = io::stdin().lines().next().transpose()?.unwrap_or_default();
    Ok(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()))
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    write_json(&mut io::stdout().lock(), value)
}

/// Writes one line of JSON with every control character escaped.
///
/// JSON itself leaves the controls above U+007E as they are, and a terminal acts on them.
pub fn write_json(out: &mut impl Write, value: &impl Serialize) -> Result<()> {
    let json = serde_json::to_string(value)?;
    let mut rest = json.as_str();
    while let Some((at, control)) = rest.char_indices().find(|(_, character)| character.is_control()) {
        write!(out, "{}\\u{:04x}", &rest[..at], u32::from(control))?;
        rest = &rest[at + control.len_utf8()..];
    }
    writeln!(out, "{rest}")?;
    Ok(())
}

/// Prints aligned columns, and cuts no cell short. With no rows it prints `if_empty`, but only to a terminal.
pub fn print_table<const N: usize>(headings: [&str; N], rows: Vec<[String; N]>, if_empty: &str) -> Result<()> {
    if rows.is_empty() {
        if io::stdout().is_terminal() {
            writeln!(io::stdout(), "{if_empty}")?;
        }
        return Ok(());
    }

    let mut table = vec![headings.map(String::from)];
    for row in rows {
        table.push(row.map(|cell| visible(&cell).into_owned()));
    }
    let widths = column_widths(&table);
    for row in &table {
        writeln!(io::stdout(), "{}", aligned(row, &widths))?;
    }
    Ok(())
}

fn column_widths<const N: usize>(table: &[[String; N]]) -> [usize; N] {
    let mut widths = [0; N];
    for row in table {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = cell.width().max(*width);
        }
    }
    widths
}

/// The last cell is not padded, so that no line ends in spaces that were added here.
fn aligned(row: &[String], widths: &[usize]) -> String {
    let mut line = String::new();
    for (column, cell) in row.iter().enumerate() {
        line.push_str(cell);
        let is_last = column + 1 == row.len();
        if !is_last {
            let padding = widths[column] + COLUMN_GAP - cell.width();
            line.push_str(&" ".repeat(padding));
        }
    }
    line
}
