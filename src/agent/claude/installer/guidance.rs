//! The guidance for agents: a marked section of CLAUDE.md, and a slash command.

use std::ops::Range;

use anyhow::{Context, Result, ensure};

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
    let (above, below) = (&text[..section.start], &text[section.end..]);
    // The blank line above goes too, unless it now parts the user's paragraphs.
    let last = above.strip_suffix("\r\n").or(above.strip_suffix('\n'));
    let above = last.filter(|rest| rest.ends_with('\n') && below.is_empty()).unwrap_or(above);
    Ok(Some([above, below].concat()).filter(|left| !left.is_empty()))
}

/// From the start of the first marker's line to the end of the second's.
fn find_section(text: &str) -> Result<Option<Range<usize>>> {
    let body = text.trim_start_matches('\u{feff}');
    let mut lines = body.split_inclusive('\n').scan(text.len() - body.len(), |offset, line| {
        *offset += line.len();
        Some((*offset - line.len()..*offset, line))
    });
    let Some((first, _)) = lines.find(|(_, line)| line.starts_with(BEGIN)) else { return Ok(None) };
    let (last, _) =
        lines.find(|(_, line)| line.trim() == END).with_context(|| format!("the line `{END}` is missing"))?;
    Ok(Some(first.start..last.end))
}

pub fn add_command(text: &str) -> Result<String> {
    ensure!(text.is_empty() || text.contains(COMMAND_MARK), "it holds a slash command that is not cube's");
    Ok(COMMAND.to_owned())
}

pub fn remove_command(text: &str) -> Result<Option<String>> {
    Ok((!text.contains(COMMAND_MARK)).then(|| text.to_owned()))
}
