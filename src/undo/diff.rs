//! Shows what a step changed, as a unified diff.

use std::fmt::Write;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use similar::TextDiff;

use super::entry::Entry;
use super::git::Item;
use super::step::{Change, Step, Subject, Value, entry_of, notable};
use super::store::Contents;
use crate::text::{self, visible};

/// A larger file is only named.
const MOST_FILE_BYTES: u64 = 512 << 10;
/// Once this much has been compared, the other files are only named.
const MOST_COMPARED_BYTES: usize = 4 << 20;
/// Past this time a file's diff is coarser, but still complete.
const TIME_LIMIT: Duration = Duration::from_millis(200);
const SHORT_ID_LENGTH: usize = 12;

/// Takes the secrets out of the whole text of the file at a path.
pub type Mask<'a> = &'a dyn Fn(&Path, &str) -> String;

/// One side of a change to a path.
enum Side {
    Text(String),
    /// What is there in place of a text.
    Other(&'static str),
}

pub fn diff(step: &Step, contents: Contents, mask: Mask) -> Result<String> {
    let mut out = String::new();
    let mut compared_bytes = 0;
    let (files, git_items): (Vec<_>, Vec<_>) =
        notable(step.changes()).partition(|change| change.subject.path().is_some());
    for change in files {
        let name = change.subject.name(&step.project);
        let name = visible(&text::mask::mask(name.trim_start_matches('/'))).into_owned();
        writeln!(out, "diff --git a/{name} b/{name}")?;
        write_modes(&mut out, change)?;
        if compared_bytes > MOST_COMPARED_BYTES {
            writeln!(out, "Its lines are left out, as the diff is long.")?;
            continue;
        }
        let (old, new) = match (side(&change.before, contents)?, side(&change.after, contents)?) {
            (Side::Text(old), Side::Text(new)) => (old, new),
            (Side::Other(what), _) | (_, Side::Other(what)) => {
                writeln!(out, "It {what}.")?;
                continue;
            }
        };
        compared_bytes += old.len() + new.len();
        if old != new {
            let path = change.subject.path().unwrap_or(&step.project);
            write_lines(&mut out, change, &name, &mask(path, &old), &mask(path, &new))?;
        }
    }
    for change in git_items {
        writeln!(out, "{}", visible(&text::mask::mask(&describe_git(change, &step.project))))?;
    }
    Ok(out)
}

fn side(value: &Option<Value>, contents: Contents) -> Result<Side> {
    Ok(match entry_of(value) {
        None => Side::Text(String::new()),
        Some(Entry::Folder { .. }) => Side::Other("is a folder"),
        Some(Entry::Skipped { why, .. }) => Side::Other(why.explanation()),
        Some(Entry::File { size, .. }) if size > MOST_FILE_BYTES => Side::Other("is too large to show"),
        Some(Entry::File { content, .. } | Entry::Link { target: content }) => {
            match String::from_utf8(contents.read(content)?) {
                Ok(text) if !text.contains('\0') => Side::Text(text),
                _ => Side::Other("is not text"),
            }
        }
    })
}

/// As git writes it.
fn mode(value: &Option<Value>) -> Option<String> {
    match entry_of(value)? {
        Entry::File { mode, .. } => Some(format!("10{mode:04o}")),
        Entry::Folder { mode, .. } => Some(format!("04{mode:04o}")),
        Entry::Link { .. } => Some("120000".into()),
        Entry::Skipped { .. } => None,
    }
}

fn write_modes(out: &mut String, change: &Change) -> std::fmt::Result {
    match (mode(&change.before), mode(&change.after)) {
        (None, Some(new)) if change.before.is_none() => writeln!(out, "new file mode {new}"),
        (Some(old), None) if change.after.is_none() => writeln!(out, "deleted file mode {old}"),
        (Some(old), Some(new)) if old != new => writeln!(out, "old mode {old}\nnew mode {new}"),
        _ => Ok(()),
    }
}

fn write_lines(out: &mut String, change: &Change, name: &str, old: &str, new: &str) -> std::fmt::Result {
    if old == new {
        return writeln!(out, "Only masked values have changed.");
    }
    let label = |side: &str, value: &Option<Value>| match value {
        Some(_) => format!("{side}/{name}"),
        None => "/dev/null".to_owned(),
    };
    let lines = TextDiff::configure().timeout(TIME_LIMIT).diff_lines(old, new);
    write!(out, "{}", lines.unified_diff().header(&label("a", &change.before), &label("b", &change.after)))
}

fn describe_git(change: &Change, project: &Path) -> String {
    let name = change.subject.name(project);
    let short = |value: &[u8]| {
        let text = String::from_utf8_lossy(value);
        match text.strip_prefix("refs/heads/") {
            Some(branch) => branch.to_owned(),
            None => text.chars().take(SHORT_ID_LENGTH).collect(),
        }
    };
    let is_pointer = matches!(change.subject, Subject::Git { item: Item::Ref(_) | Item::Head, .. });
    match (&change.before, &change.after) {
        (Some(Value::Git(old)), Some(Value::Git(new))) if is_pointer => {
            format!("git: {name} moved from {} to {}", short(old), short(new))
        }
        _ => format!("git: {name} was {}", change.kind()),
    }
}
