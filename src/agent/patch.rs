//! Reads the patches that OpenAI's models write, which start with `*** Begin Patch` and may change many files.
//!
//! Agents differ in what they forgive. So a line that one of them might take for a file's header, and another not,
//! makes the whole patch unreadable.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::translate::check_path;
use crate::call::{Call, PATCH_TOOL};

const MARKER: &str = "*** ";
const FRAME: [&str; 3] = ["*** Begin Patch", "*** End Patch", "*** End of File"];
const HEADERS: [&str; 4] = ["*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"];

enum Change<'a> {
    Add,
    Update { moved_from: Option<&'a str> },
    Delete,
}

struct File<'a> {
    path: &'a str,
    change: Change<'a>,
    lines: Vec<&'a str>,
}

pub fn read(patch: &str, cwd: &Path) -> Result<Call> {
    let mut files: Vec<File> = Vec::new();
    for line in patch.lines() {
        let trimmed = line.trim_matches(|character: char| character.is_whitespace() || character == '\u{feff}');
        let is_marker = line.starts_with(MARKER);
        if is_marker && FRAME.contains(&trimmed) {
            continue;
        }
        if is_marker {
            start_file(&mut files, line, cwd)?;
            continue;
        }
        let could_be_marker = HEADERS.iter().chain(&FRAME).any(|marker| trimmed.starts_with(marker));
        let is_of_hunk = line.is_empty() || line.starts_with(['+', '-', ' ']) || line.starts_with("@@");
        match files.last_mut() {
            None if trimmed.is_empty() => {}
            Some(file) if is_of_hunk && !could_be_marker => file.lines.push(line),
            _ => bail!("{line:?} is out of place in a patch; correct the patch"),
        }
    }
    ensure!(!files.is_empty(), "the patch names no file; correct the patch");
    let files: Vec<Value> = files.iter().map(File::to_json).collect();
    Ok(Call { tool: PATCH_TOOL.into(), input: json!({ "files": files }), cwd: cwd.into() })
}

fn start_file<'a>(files: &mut Vec<File<'a>>, header: &'a str, cwd: &Path) -> Result<()> {
    let out_of_place = || format!("{header:?} is out of place in a patch; correct the patch");
    let (kind, path) = header[MARKER.len()..].split_once(": ").with_context(out_of_place)?;
    ensure!(!path.is_empty(), out_of_place());
    check_path(cwd, path)?;
    let change = match kind {
        "Add File" => Change::Add,
        "Update File" => Change::Update { moved_from: None },
        "Delete File" => Change::Delete,
        "Move to" => {
            let is_fresh_update =
                |file: &&mut File| matches!(file.change, Change::Update { .. }) && file.lines.is_empty();
            let source = files.last_mut().filter(is_fresh_update).with_context(out_of_place)?;
            source.change = Change::Delete;
            Change::Update { moved_from: Some(source.path) }
        }
        _ => bail!(out_of_place()),
    };
    files.push(File { path, change, lines: Vec::new() });
    Ok(())
}

impl File<'_> {
    fn to_json(&self) -> Value {
        let mut file = json!({ "file_path": self.path });
        match self.change {
            Change::Add => {
                let added = self.lines.iter().filter_map(|line| line.strip_prefix('+'));
                file["content"] = added.flat_map(|line| [line, "\n"]).collect::<String>().into();
            }
            Change::Update { moved_from } => {
                file["diff"] = self.lines.iter().flat_map(|line| [line, "\n"]).collect::<String>().into();
                if let Some(source) = moved_from {
                    file["moved_from"] = source.into();
                }
            }
            Change::Delete => file["deleted"] = true.into(),
        }
        file
    }
}
