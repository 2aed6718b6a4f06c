//! Reads the state of Claude Code's prompt from its screen, and makes the keystrokes that submit text there.

use super::Claude;
use crate::agent::screen::{ScreenReader, paste, plain, without_controls};
use crate::call::PermissionMode;
use crate::protocol::{Draft, Message, Screen, SendAs, ShownDialog};

/// A longer paste reaches the model wrapped in tags, as does one of several lines.
const PLAIN_PASTE_CHARACTERS: usize = 700;
/// A dialog names its keys within this many rows of the end.
const FOOTER_ROWS: usize = 2;
/// Ctrl-S, which puts a draft aside.
const STASH_KEY: &[u8] = b"\x13";

impl ScreenReader for Claude {
    fn read_screen(&self, text: &str) -> Screen {
        Screen {
            shows_dialog: shows_dialog(text),
            shows_input_box: InputBox::find(text).is_some(),
            in_shell_mode: in_shell_mode(text),
            draft: draft(text),
            mode: mode_shown(text),
            ..Screen::default()
        }
    }

    fn read_dialog(&self, text: &str) -> (ShownDialog, Option<usize>) {
        super::dialog::read(text)
    }

    fn keystrokes(&self, message: &Message, draft: Draft) -> Vec<u8> {
        let mut keys = if draft == Draft::None { Vec::new() } else { STASH_KEY.to_vec() };
        keys.extend(match message.send_as {
            SendAs::Typed => as_typed(&message.text),
            SendAs::Prompt => as_prompt(&message.text),
        });
        keys
    }

    fn lost_its_conversation(&self, text: &str) -> bool {
        text.contains("No conversation found")
    }
}

/// Submits the text as if the user had typed it: a leading `!` or `/` means what it would from them.
fn as_typed(text: &str) -> Vec<u8> {
    let lines: Vec<_> = without_controls(text).split('\n').map(short_pastes).collect();
    let mut keys = lines.join("\n");
    keys.push('\r');
    keys.into_bytes()
}

fn short_pastes(line: &str) -> String {
    let characters: Vec<char> = line.chars().collect();
    let mut pastes = String::new();
    for chunk in characters.chunks(PLAIN_PASTE_CHARACTERS) {
        pastes.push_str(&paste(&String::from_iter(chunk)));
    }
    pastes
}

/// Submits the text so that it can only be a prompt: one paste, which starts with a letter or a digit.
fn as_prompt(text: &str) -> Vec<u8> {
    let mut keys = paste(&plain(text));
    keys.push('\r');
    keys.into_bytes()
}

/// Whether the screen ends in a dialog, which Enter would answer. The trust dialog raises no hook to tell by.
fn shows_dialog(screen: &str) -> bool {
    let rows_with_text = screen.lines().filter(|line| !line.trim().is_empty());
    let mut footer = rows_with_text.rev().take(FOOTER_ROWS).map(str::to_lowercase);
    let names_dialogs_keys = |line: &str| line.contains("enter to confirm") || line.contains("esc to cancel");
    // While it waits for a usage limit to reset, it takes prompts as ever.
    let has_dialog_footer =
        footer.any(|line| names_dialogs_keys(&line) && !line.contains("continuing automatically at"));
    // The dialogs that slash commands open have this for their top edge.
    let has_dialog_edge = screen.lines().any(|line| line.starts_with("▔▔"));
    has_dialog_footer || has_dialog_edge
}

/// The rows of the screen from the input box down.
struct InputBox<'a> {
    /// Never empty. The first row starts with the prompt's sign.
    inside: Vec<&'a str>,
    below: Vec<&'a str>,
}

impl<'a> InputBox<'a> {
    /// Nothing that an agent prints starts in the first column, so its output cannot pass for the box.
    fn find(screen: &'a str) -> Option<Self> {
        let is_edge = |row: &str| row.starts_with('─');
        let rows: Vec<_> = screen.lines().collect();
        let top_edge = rows.windows(2).rposition(|pair| is_edge(pair[0]) && pair[1].starts_with(['❯', '!']))?;
        let rest = &rows[top_edge + 1..];
        let bottom_edge = rest.iter().position(|row| is_edge(row)).unwrap_or(rest.len());
        let (inside, below) = rest.split_at(bottom_edge);
        Some(Self { inside: inside.to_vec(), below: below.to_vec() })
    }
}

/// Whether a `!` was left in the input box, so that what is typed next would run as a command.
fn in_shell_mode(screen: &str) -> bool {
    InputBox::find(screen).is_some_and(|input_box| input_box.inside[0].starts_with('!'))
}

/// Claude Code keeps only one draft aside.
fn draft(screen: &str) -> Draft {
    let Some(input_box) = InputBox::find(screen) else { return Draft::None };
    let holds_only_its_sign = input_box.inside.concat().trim().chars().count() <= 1;
    if holds_only_its_sign {
        Draft::None
    } else if screen.contains("draft stashed") {
        Draft::InTheWay
    } else {
        Draft::CanBePutAside
    }
}

/// The mode that Shift-Tab has chosen, which no hook tells of until the next prompt.
fn mode_shown(screen: &str) -> Option<PermissionMode> {
    use PermissionMode::{AcceptEdits, Auto, Bypass, Manual, Plan};
    let footer = InputBox::find(screen)?.below.concat();
    // The strictest comes first, as the user's own status line is down there too and could say anything.
    let signs = [
        ("⏸ manual mode on", Manual),
        ("⏸ plan mode on", Plan),
        ("⏵ accept edits on", AcceptEdits),
        ("⏵ auto mode on", Auto),
        ("⏵ bypass permissions on", Bypass),
    ];
    let (_, mode) = signs.into_iter().find(|(sign, _)| footer.contains(sign))?;
    Some(mode)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prompt_cannot_end_its_paste_or_start_a_command() {
        assert_eq!(as_prompt(" \n!ls\x1b[201~\r1"), b"\x1b[200~Message: !ls [201~ 1\x1b[201~\r");
        assert_eq!(as_prompt("go on"), b"\x1b[200~go on\x1b[201~\r");
    }

    #[test]
    fn the_input_box_is_told_from_the_conversation() {
        assert!(in_shell_mode("───\n! \n───\n") && !in_shell_mode("! ls\n───\n❯ \n───\n"));
        assert!(shows_dialog("❯ 1. Yes\n\n Enter to confirm · Esc to cancel\n\n"));
        assert!(!shows_dialog("● Press Enter to confirm.\n───\n❯ \n───\n"));
    }

    #[test]
    fn typed_text_goes_a_line_at_a_time() {
        assert_eq!(as_typed("/clear\r\ntwo"), b"\x1b[200~/clear\x1b[201~\n\x1b[200~two\x1b[201~\r");
    }

    #[test]
    fn a_draft_is_put_aside_unless_another_would_be_lost() {
        let screen =
            |hint, draft| format!("❯ an earlier prompt\n  {hint}\n────\n❯\u{a0}{draft}\n────\n  ⏸ plan mode on\n");
        assert_eq!(draft(&screen("", "")), Draft::None);
        assert_eq!(draft(&screen("draft stashed", "")), Draft::None);
        assert_eq!(draft(&screen("", "\n  a second line")), Draft::CanBePutAside);
        assert_eq!(draft(&screen("draft stashed", "x")), Draft::InTheWay);
    }

    #[test]
    fn only_the_footer_tells_the_mode() {
        assert_eq!(
            mode_shown("  ⏵⏵ auto mode on\n────\n❯ ⏸ manual mode on\n────\n  ⏸ plan mode on"),
            Some(PermissionMode::Plan)
        );
        assert_eq!(mode_shown("────\n Bash command\n  ⏵⏵ auto mode on\n ❯ 1. Yes"), None);
    }
}
