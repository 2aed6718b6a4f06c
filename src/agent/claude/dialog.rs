//! Reads a dialog that raises no hook, such as the one about trusting a folder, from Claude Code's screen.

use crate::agent::screen::{indent, text_of};
use crate::protocol::ShownDialog;

const POINTER: &str = "❯ ";
const POINTER_COLUMNS: usize = 2;
/// How much is taken of a screen that has no edge above its dialog.
const MOST_ROWS: usize = 20;

pub fn read(screen: &str) -> (ShownDialog, Option<usize>) {
    let rows: Vec<_> = screen.trim_end().lines().collect();
    let edge = rows.iter().rposition(|row| row.starts_with(['─', '▔']));
    let rows = &rows[edge.map_or(rows.len().saturating_sub(MOST_ROWS), |edge| edge + 1)..];
    list_in(rows).unwrap_or_else(|| (ShownDialog { text: text_of(rows), options: Vec::new() }, None))
}

/// `None` for anything but a plain list: a form, or one with boxes to tick.
fn list_in(rows: &[&str]) -> Option<(ShownDialog, Option<usize>)> {
    let footer = rows.last()?.to_lowercase();
    let pointed = rows.iter().rposition(|row| row.trim_start().starts_with(POINTER))?;
    let is_numbered = rows[pointed].trim_start()[POINTER.len()..].starts_with(|first: char| first.is_ascii_digit());
    let enter_chooses = is_numbered || footer.contains("enter to confirm") || footer.contains("enter to select");
    if !enter_chooses || footer.contains("space to") {
        return None;
    }
    let label_column = indent(rows[pointed]) + POINTER_COLUMNS;
    let is_outside_list = |row: &&str| row.trim().is_empty() || indent(row) < label_column;
    let start = rows[..pointed].iter().rposition(is_outside_list).map_or(0, |before| before + 1);
    let length_after = rows[pointed + 1..].iter().take_while(|row| !is_outside_list(row)).count();

    let mut options: Vec<String> = Vec::new();
    let mut pointer = None;
    for (index, row) in rows.iter().enumerate().take(pointed + 1 + length_after).skip(start) {
        let text = row.trim().trim_start_matches(POINTER);
        if index == pointed {
            pointer = Some(options.len());
        } else if indent(row) > label_column {
            *options.last_mut()? += &format!(" {text}");
            continue;
        }
        let unnumbered = text.split_once(". ").filter(|_| is_numbered).map(|(_, label)| label);
        options.push(unnumbered.unwrap_or(text).to_owned());
    }
    Some((ShownDialog { text: text_of(&rows[..start]), options }, pointer))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plain_list_has_options_and_a_pointer() {
        let (dialog, pointer) = read("❯ earlier\n────\n Trust it?\n\n   No, exit\n ❯ Yes\n\n enter to confirm\n");
        assert_eq!((dialog.text.as_str(), pointer), ("Trust it?", Some(1)));
        assert_eq!(dialog.options, ["No, exit", "Yes"]);
        let (dialog, _) = read("────\n Go on?\n ❯ 1. Yes\n   2. Yes, and do not\n      ask again\n\n Esc to cancel");
        assert_eq!(dialog.options, ["Yes", "Yes, and do not ask again"]);
    }

    #[test]
    fn any_other_dialog_is_only_text() {
        for rest in [" ❯ [x] one\n\n Space to select · Enter to confirm", " ❯ Name: ada\n\n Esc to cancel", " Log in."]
        {
            let (dialog, pointer) = read(&format!("────\n Title\n{rest}"));
            assert!(dialog.text.starts_with("Title\n") && dialog.options.is_empty() && pointer.is_none());
        }
    }
}
