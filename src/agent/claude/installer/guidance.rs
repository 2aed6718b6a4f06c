//! Adds and removes the guidance for agents: a marked section of CLAUDE.md, and a slash command.

use std::ops::Range;

use anyhow::{Result, bail, ensure};

use crate::agent::claude::settings::BYTE_ORDER_MARK;

const SECTION: &str = include_str!("../../../../hooks/guidance.md");
const BEGIN: &str = "<!-- cube:begin";
const NOTE: &str = " (`cube install --guidance` rewrites this section, and `cube uninstall` removes it) -->";
const END: &str = "<!-- cube:end -->";

const COMMAND: &str = include_str!("../../../../hooks/command.md");
const COMMAND_MARK: &str = "<!-- Written by `cube install --guidance`";

pub fn add_section(text: &str) -> Result<String> {
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let section = format!("{BEGIN}{NOTE}\n{SECTION}{END}\n").replace('\n', newline);
    Ok(match find_section(text)? {
        Some(old) => [&text[..old.start], &section, &text[old.end..]].concat(),
        None if text.is_empty() => section,
        None if text.ends_with('\n') => [text, newline, &section].concat(),
        None => [text, newline, newline, &section].concat(),
    })
}

/// `None` if the section was all that the file held.
pub fn remove_section(text: &str) -> Result<Option<String>> {
    let Some(section) = find_section(text)? else { return Ok(Some(text.to_owned())) };
    let mut above = &text[..section.start];
    let below = &text[section.end..];
    // The blank line above goes too, unless it now separates the user's paragraphs.
    if below.is_empty() {
        above = without_final_blank_line(above);
    }
    let remaining = [above, below].concat();
    if remaining.is_empty() {
        return Ok(None);
    }
    Ok(Some(remaining))
}

fn without_final_blank_line(text: &str) -> &str {
    let without_newline = text.strip_suffix("\r\n").or(text.strip_suffix('\n'));
    match without_newline {
        Some(rest) if rest.ends_with('\n') => rest,
        _ => text,
    }
}

/// The section runs from the start of the first marker's line to the end of the second's.
fn find_section(text: &str) -> Result<Option<Range<usize>>> {
    let body = text.trim_start_matches(BYTE_ORDER_MARK);
    let mut line_start = text.len() - body.len();
    let mut section_start = None;
    for line in body.split_inclusive('\n') {
        let line_end = line_start + line.len();
        match section_start {
            None if line.starts_with(BEGIN) => section_start = Some(line_start),
            Some(start) if line.trim() == END => return Ok(Some(start..line_end)),
            _ => {}
        }
        line_start = line_end;
    }
    if section_start.is_some() {
        bail!("the line `{END}` is missing");
    }
    Ok(None)
}

pub fn add_command(text: &str) -> Result<String> {
    ensure!(text.is_empty() || text.contains(COMMAND_MARK), "it holds a slash command that is not cube's");
    Ok(COMMAND.to_owned())
}

/// `None` if the file is cube's. Anyone else's stays as it is.
pub fn remove_command(text: &str) -> Result<Option<String>> {
    if text.contains(COMMAND_MARK) {
        return Ok(None);
    }
    Ok(Some(text.to_owned()))
}
