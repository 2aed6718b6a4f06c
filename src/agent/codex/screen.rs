//! Reads the state of Codex's prompt from its screen.

use super::Codex;
use crate::agent::screen::{ScreenReader, numbered_list};
use crate::protocol::{Draft, Screen, ShownDialog};

const POINTER: char = '›';
const PLACEHOLDER: &str = "› Ask Codex to do anything";
/// Below the input box there is room for the status line and for hints.
const MOST_FOOTER_ROWS: usize = 4;
/// How much of the screen is taken for a dialog, which has no edge.
const MOST_DIALOG_ROWS: usize = 18;

impl ScreenReader for Codex {
    fn read_screen(&self, text: &str) -> Screen {
        let Some(input) = input_box(text) else {
            return Screen {
                shows_dialog: self.read_dialog(text).1.is_some() || names_keys(text),
                ..Screen::default()
            };
        };
        let is_empty = input.len() == 1 && (input[0] == PLACEHOLDER || input[0].trim().chars().count() == 1);
        Screen {
            shows_input_box: true,
            in_shell_mode: input[0].starts_with('!'),
            draft: if is_empty { Draft::None } else { Draft::InTheWay },
            ..Screen::default()
        }
    }

    fn read_dialog(&self, text: &str) -> (ShownDialog, Option<usize>) {
        let rows: Vec<_> = text.trim_end().lines().collect();
        let last_rows = &rows[rows.len().saturating_sub(MOST_DIALOG_ROWS)..];
        // Two blank rows part it from the conversation.
        let gap = last_rows.windows(2).rposition(|pair| pair.iter().all(|row| row.trim().is_empty()));
        let has_text_after = |gap: &usize| last_rows[gap + 2..].iter().take(1).all(|row| !row.contains("1. "));
        numbered_list(&last_rows[gap.filter(has_text_after).unwrap_or(0)..], POINTER)
    }

    fn lost_its_conversation(&self, text: &str) -> bool {
        text.contains("No saved session found")
    }
}

/// The rows inside the box. Nothing that Codex prints for its model starts in the first column.
fn input_box(screen: &str) -> Option<Vec<&str>> {
    let rows: Vec<_> = screen.trim_end().lines().map(str::trim_end).collect();
    let is_edge = |row: &&str| row.starts_with('─');
    let bottom = rows.iter().rposition(is_edge).filter(|edge| rows.len() - edge - 1 <= MOST_FOOTER_ROWS)?;
    let top = rows[..bottom].iter().rposition(is_edge)?;
    let inside = &rows[top + 1..bottom];
    (inside.first()?.starts_with([POINTER, '!']) && !names_keys(screen)).then(|| inside.to_vec())
}

/// Whether the last row is a dialog's, which says what Enter and Esc do.
fn names_keys(screen: &str) -> bool {
    let last_row = screen.trim_end().lines().last().unwrap_or_default().to_lowercase();
    let has_word = |key| last_row.split_whitespace().any(|word| word == key);
    has_word("enter") && (has_word("esc") || has_word("press"))
}
