//! Reads OpenCode's screen, which alone tells of its questions and menus.

use super::OpenCode;
use crate::agent::screen::{ScreenReader, text_of};
use crate::protocol::{Draft, Screen, ShownDialog, Signs};

/// The left side of the input box and of a dialog.
const BAR: char = '┃';
const BOTTOM_EDGE: &str = "╹";
/// A dialog names its keys within this many rows of the end.
const FOOTER_ROWS: usize = 4;
const MOST_DIALOG_ROWS: usize = 18;

impl ScreenReader for OpenCode {
    fn read_screen(&self, text: &str) -> Screen {
        let rows: Vec<_> = text.trim_end().lines().collect();
        let Some(input) = InputBox::find(&rows).or_else(|| InputBox::find_in_mini(&rows)) else {
            let names_keys =
                |row: &&str| ["enter confirm", "enter submit", "esc dismiss"].iter().any(|keys| row.contains(keys));
            let waits_for_answer = rows.iter().rev().take(FOOTER_ROWS).any(names_keys);
            let signs = Signs { waits_for_answer, ..Signs::default() };
            return Screen { shows_dialog: waits_for_answer || shows_menu(&rows), signs, ..Screen::default() };
        };
        Screen {
            shows_dialog: shows_menu(&rows),
            shows_input_box: true,
            in_shell_mode: input.mode.eq_ignore_ascii_case("shell"),
            draft: if input.is_empty() { Draft::None } else { Draft::InTheWay },
            ..Screen::default()
        }
    }

    /// Only a colour shows which option is chosen, so the dialog is answered in its pane.
    fn read_dialog(&self, text: &str) -> (ShownDialog, Option<usize>) {
        let rows: Vec<_> = text.trim_end().lines().collect();
        let inside = rows.iter().rev().map_while(|row| row.trim_start().strip_prefix(BAR));
        let mut inside: Vec<_> = inside.take(MOST_DIALOG_ROWS).collect();
        inside.reverse();
        let last_rows = &rows[rows.len().saturating_sub(MOST_DIALOG_ROWS)..];
        (ShownDialog { text: text_of(if inside.is_empty() { last_rows } else { &inside }), options: Vec::new() }, None)
    }

    fn lost_its_conversation(&self, text: &str) -> bool {
        text.contains("Session not found")
    }
}

struct InputBox {
    text: String,
    /// The name of the agent that takes the text, or `Shell`.
    mode: String,
}

impl InputBox {
    fn find(rows: &[&str]) -> Option<Self> {
        let bottom = rows.iter().rposition(|row| row.trim_start().starts_with(BOTTOM_EDGE))?;
        // The model's text could hold such an edge, but a dialog or the real box would be below that.
        if rows[bottom..].iter().any(|row| row.trim_start().starts_with(BAR)) {
            return None;
        }
        // On a wide screen, a sidebar follows on the same rows.
        let width = rows[bottom].chars().filter(|character| *character == '▀').count();
        let width = if width == 0 { usize::MAX } else { width };
        let inside = rows[..bottom].iter().rev().map_while(|row| row.trim_start().strip_prefix(BAR));
        let mut inside = inside.map(|row| row.chars().take(width).collect::<String>());
        let mode = inside.next()?.split_whitespace().next()?.to_owned();
        Some(Self { mode, text: inside.collect::<String>().trim().to_owned() })
    }

    /// With `--mini`, the text stands bare above a status line.
    fn find_in_mini(rows: &[&str]) -> Option<Self> {
        let (status, above) = rows.split_last().filter(|(status, _)| status.trim_end().ends_with("ctrl+p cmd"))?;
        let text = above.iter().rev().take(2).copied().collect::<String>().trim().to_owned();
        Some(Self { mode: status.split_whitespace().next()?.to_owned(), text })
    }

    fn is_empty(&self) -> bool {
        self.text.is_empty() || self.text.starts_with("Ask anything") || self.text.starts_with("Run a command")
    }
}

/// A menu is drawn over the rest, with `esc` far to the right of its title.
fn shows_menu(rows: &[&str]) -> bool {
    rows.iter().any(|row| row.trim().split("    ").skip(1).any(|piece| piece.trim() == "esc"))
}
