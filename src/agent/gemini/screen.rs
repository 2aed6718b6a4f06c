//! Reads Gemini's screen, which alone tells of its dialogs, its mode, an interrupted turn and dropped hooks.

use super::Gemini;
use super::home::EXTENSION;
use crate::agent::screen::{ScreenReader, numbered_list, pasted};
use crate::protocol::{Draft, Keypress, Message, Screen, ShownDialog, Signs};

const POINTER: char = '●';
const YOLO_SIGN: char = '*';
const PLACEHOLDER: &str = "Type your message";
/// Between the rule above the input box and its first row are the mode, the box's edge and what is in the context.
const MOST_ROWS_FROM_RULE: usize = 6;
const CTRL_Y: &[u8] = b"\x19";

impl ScreenReader for Gemini {
    fn read_screen(&self, text: &str) -> Screen {
        let rows: Vec<_> = text.trim_end().lines().collect();
        let mut screen = Screen::default();
        match InputBox::find(&rows) {
            Some(input) => {
                screen.shows_input_box = true;
                screen.in_shell_mode = input.sign == '!';
                screen.draft = if input.is_empty() { Draft::None } else { Draft::InTheWay };
                screen.signs.has_prompts_on = input.has_prompts_on();
                screen.signs.has_prompts_off = input.sign == YOLO_SIGN;
            }
            None => {
                if let Some(inside) = last_box(&rows) {
                    screen.shows_dialog = true;
                    screen.signs = signs_of_dialog(&inside);
                }
            }
        }
        screen.signs.was_interrupted = was_interrupted(&rows);
        screen.signs.has_dropped_hooks = has_dropped_hooks(&rows);
        screen
    }

    fn read_dialog(&self, text: &str) -> (ShownDialog, Option<usize>) {
        let rows: Vec<_> = text.trim_end().lines().collect();
        numbered_list(&last_box(&rows).unwrap_or(rows), POINTER)
    }

    fn keystrokes(&self, message: &Message, _: Draft) -> Vec<u8> {
        pasted(message).into_bytes()
    }

    fn key_for(&self, keypress: Keypress) -> &'static [u8] {
        match keypress {
            Keypress::Submit => b"\r",
            Keypress::TogglePrompts => CTRL_Y,
            // Unlike Enter, this submits no draft if the dialog has just gone.
            Keypress::Confirm => b"1",
        }
    }

    fn lost_its_conversation(&self, text: &str) -> bool {
        text.contains("Error resuming session")
    }
}

struct InputBox<'a> {
    /// The rows between the rule and the box, which name the mode.
    above: &'a [&'a str],
    sign: char,
    text: &'a str,
}

impl<'a> InputBox<'a> {
    /// An earlier prompt is drawn in the same way, but has no rule above it. Nothing of the model's starts a row with one.
    fn find(rows: &'a [&'a str]) -> Option<Self> {
        let first = rows.iter().rposition(|row| prompt_in(row).is_some())?;
        let nearby = first.saturating_sub(MOST_ROWS_FROM_RULE);
        let rule = nearby + rows[nearby..first].iter().position(|row| row.starts_with('─'))?;
        if rows[first..].iter().any(|row| row.trim_start().starts_with('╭')) {
            return None;
        }
        let (sign, text) = prompt_in(rows[first])?;
        Some(Self { above: &rows[rule + 1..first], sign, text })
    }

    fn is_empty(&self) -> bool {
        self.text.starts_with(PLACEHOLDER) || self.text == "Type your shell command"
    }

    /// Plan mode is the user's choice, and is left alone.
    fn has_prompts_on(&self) -> bool {
        let asks = |row: &&str| row.contains("to accept edits") || row.contains("auto-accept edits");
        self.sign == '>' && self.above.iter().any(asks)
    }
}

/// The sign and the text of a row that starts a prompt.
fn prompt_in(row: &str) -> Option<(char, &str)> {
    let mut characters = row.strip_prefix(' ')?.chars();
    let sign = characters.next().filter(|sign| ['>', YOLO_SIGN, '!'].contains(sign))?;
    matches!(characters.next(), None | Some(' ')).then(|| (sign, characters.as_str().trim()))
}

fn was_interrupted(rows: &[&str]) -> bool {
    let Some(notice) = rows.iter().rposition(|row| row.starts_with("ℹ Request cancelled.")) else { return false };
    let prompts_since = rows[notice..].iter().filter(|row| prompt_in(row).is_some()).count();
    // The input box is one of them.
    prompts_since <= 1 && InputBox::find(rows).is_some()
}

/// Whether the last thing that `/hooks` or `/extensions` has said of cube's hooks is that they are off.
fn has_dropped_hooks(rows: &[&str]) -> bool {
    let our_name = format!("\"{EXTENSION}\"");
    let notices = rows.iter().filter_map(|row| row.strip_prefix("ℹ "));
    let mut about_ours = notices.filter(|notice| notice.contains(&our_name) || notice.contains(" hook(s)"));
    let Some(last) = about_ours.next_back() else { return false };
    // What follows these words may name a folder, and so say anything.
    let verbs = ["Enabled", "enabled", "Disabled", "disabled", "uninstalled"];
    let verb = last.split([' ', '.']).find(|word| verbs.contains(word));
    matches!(verb, Some("Disabled" | "disabled" | "uninstalled"))
}

/// What is inside the box that the screen ends in, if it ends in one.
fn last_box<'a>(rows: &[&'a str]) -> Option<Vec<&'a str>> {
    let is_edge = |row: &str, corner: char| row.strip_prefix(' ').unwrap_or(row).starts_with(corner);
    let bottom = rows.iter().rposition(|row| is_edge(row, '╰'))?;
    if rows[bottom..].iter().any(|row| prompt_in(row).is_some()) {
        return None;
    }
    let top = rows[..bottom].iter().rposition(|row| is_edge(row, '╭')).map_or(0, |edge| edge + 1);
    let without_sides = |row: &&'a str| {
        let row = row.trim();
        row.strip_prefix('│').and_then(|row| row.strip_suffix('│')).unwrap_or(row).trim_end()
    };
    Some(rows[top..bottom].iter().map(without_sides).collect())
}

fn signs_of_dialog(inside: &[&str]) -> Signs {
    let (dialog, _) = numbered_list(inside, POINTER);
    let question = dialog.text.lines().last().unwrap_or_default().trim();
    let is_about_call = question == "Apply this change?" || question.starts_with("Allow execution of");
    let offers_once = dialog.options.first().is_some_and(|label| label == "Allow once");
    let is_menu = inside.iter().any(|row| row.contains("Esc to close"));
    let has_choices = inside.iter().any(|row| row.trim_start().starts_with(POINTER) || row.contains("Enter to"));
    Signs {
        waits_for_answer: has_choices && !is_menu,
        asks_about_call: is_about_call && offers_once,
        ..Signs::default()
    }
}
