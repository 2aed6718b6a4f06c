//! What an edit would change, as a unified diff, and the colours of any diff.

use std::time::Duration;

use ratatui::style::Style;
use similar::TextDiff;

use super::theme::Theme;
use crate::call::FileChange;

/// The input fields that [`of_change`] accounts for.
pub const SHOWN_FIELDS: [&str; 5] = ["files", "file_path", "content", "old_string", "new_string"];

/// A replacement that would grow the file past this is shown by itself.
const MAX_GROWTH_BYTES: usize = 16 << 20;
/// Past this time the diff is coarser, but still complete.
const TIME_LIMIT: Duration = Duration::from_millis(200);

/// `current` is the file's text, if it has any. Returns `None` for a change that no diff shows.
pub fn of_change(change: FileChange, current: Option<&str>) -> Option<String> {
    match change {
        FileChange::Contents(contents) => Some(unified(current.unwrap_or_default(), contents)),
        FileChange::Replace { old, new, every_match } => {
            let times = if every_match { usize::MAX } else { 1 };
            let whole_file = current.and_then(|text| replacement_in_file(text, old, new, times));
            Some(whole_file.unwrap_or_else(|| unified(old, new)))
        }
        FileChange::Hunks(hunks) => Some(hunks.to_owned()),
        FileChange::Removal => Some(format!("@ The file is removed.\n{}", unified(current.unwrap_or_default(), ""))),
        FileChange::Other => None,
    }
}

/// The diff of the file, unless it does not hold the old text or would grow too much.
fn replacement_in_file(text: &str, old: &str, new: &str, times: usize) -> Option<String> {
    if old.is_empty() || !text.contains(old) {
        return None;
    }
    let replacements = text.matches(old).take(times).count();
    if replacements.saturating_mul(new.len()) >= MAX_GROWTH_BYTES {
        return None;
    }
    Some(unified(text, &text.replacen(old, new, times)))
}

fn unified(old: &str, new: &str) -> String {
    // Split at LF alone, so that a lone CR stays inside its line and is shown there.
    let old_lines: Vec<_> = old.split_terminator('\n').collect();
    let new_lines: Vec<_> = new.split_terminator('\n').collect();
    let diff = TextDiff::configure().timeout(TIME_LIMIT).diff_slices(&old_lines, &new_lines);
    let mut text = String::new();
    for hunk in diff.unified_diff().iter_hunks() {
        text += &format!("{}\n", hunk.header());
        for change in hunk.iter_changes() {
            text += &format!("{}{}\n", change.tag(), change.value());
        }
    }
    text
}

pub fn line_style(theme: &Theme, line: &str) -> Style {
    match line.as_bytes() {
        [b'+', ..] => theme.good(),
        [b'-', ..] => theme.bad(),
        [b'@', ..] => theme.accent(),
        _ if line.starts_with("diff --git") => theme.heading(),
        _ => Style::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_is_shown_in_its_file_at_every_place_that_it_changes() {
        let edit = |every_match| FileChange::Replace { old: "a", new: "b", every_match };
        assert_eq!(of_change(edit(false), Some("a1\na2\n")).unwrap(), "@@ -1,2 +1,2 @@\n-a1\n+b1\n a2\n");
        assert_eq!(of_change(edit(true), Some("a1\na2\n")).unwrap(), "@@ -1,2 +1,2 @@\n-a1\n-a2\n+b1\n+b2\n");
        assert_eq!(of_change(edit(true), None).unwrap(), "@@ -1 +1 @@\n-a\n+b\n");
    }
}
